"""rewrite-manifests under damage, rivals and lost answers. The rival is PyIceberg."""

import signal
from pathlib import Path

import pytest

from harness.hooks import FAIL
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import sample_rows
from iceberg.support import (
    ADDED,
    IMPATIENT,
    Hinted,
    assert_sound_commit,
    at,
    before_commit,
    cut,
    edit_avro,
    edit_metadata,
    local,
    manifests,
    metadata_of,
    recreate,
    roll_back,
    tip,
    unreferenced_files,
)

UNCOMPRESSED = {"write.manifest.compression-codec": "uncompressed"}


def rewrite(dredge, table, **options):
    return dredge.json("rewrite-manifests", *table.args, **options)


def once_written(part_of_name, action):
    return lambda event, file: event == "written" and part_of_name in Path(file).name and action(file)


def editing(edit):
    """Edits the first record. Without compression the file keeps its size, so only its values can tell."""

    def damage(file):
        data = local(file).read_bytes()
        sync = data[-16:]
        header_size = data.index(sync) + 16
        edit_avro(file, lambda records: edit(records[0]), codec="null")
        edited = local(file).read_bytes()
        blocks = edited[edited.index(edited[-16:]) + 16 : -16]
        local(file).write_bytes(data[:header_size] + blocks + sync)
        assert local(file).stat().st_size == len(data)

    return damage


def flip(*keys):
    """Changes the lowest bit of the number, or of the last byte or letter, that the keys lead to."""

    def edit(record):
        for key in keys[:-1]:
            record = record[key]
        value = record[keys[-1]]
        if isinstance(value, str):
            value = value[:-1] + chr(ord(value[-1]) ^ 1)
        else:
            value = value[:-1] + bytes([value[-1] ^ 1]) if isinstance(value, bytes) else value ^ 1
        record[keys[-1]] = value

    return editing(edit)


DAMAGE = [
    ("-m0", cut),
    ("-m0", lambda file: local(file).unlink()),
    ("-m0", editing(lambda entry: entry.update(status=ADDED))),
    *(("-m0", flip(key)) for key in ("snapshot_id", "sequence_number", "file_sequence_number")),
    *(("-m0", flip("data_file", key)) for key in ("file_path", "record_count", "file_size_in_bytes")),
    ("-m0", flip("data_file", "partition", "part")),
    ("-m0", flip("data_file", "split_offsets", 0)),
    ("-m0", flip("data_file", "null_value_counts", 0, "value")),
    ("-m0", flip("data_file", "upper_bounds", 0, "key")),
    ("-m0", flip("data_file", "lower_bounds", 0, "value")),
    ("snap-", cut),
    ("snap-", flip("min_sequence_number")),
    ("snap-", flip("partitions", 0, "upper_bound")),
]


def test_a_new_manifest_or_list_that_reads_back_wrong_is_not_committed(dredge, sql_table):
    table = sql_table(["part"]).fill(2, partitions=2)
    edit_metadata(table, lambda metadata: metadata["properties"].update(UNCOMPRESSED))
    before = folder_snapshot(table.root)

    for name, damage in DAMAGE:
        report = rewrite(dredge, table, hook=once_written(name, damage), status=1)
        assert (report["error"]["cause"], report["commits"]) == ("unproven", [])
        assert folder_snapshot(table.root) == before

    assert rewrite(dredge, table, hook=once_written("-m0", editing(lambda entry: None)))["outcome"] == "done"


def test_damage_after_the_commit_is_reported_with_the_version_before(dredge, tmp_path):
    table = Hinted(tmp_path).fill(2)
    edit_metadata(table, lambda metadata: metadata["properties"].update(UNCOMPRESSED))
    old_version, old_files = table.version(), set(table.folder.glob("metadata/*-m0.avro"))

    def damage():
        [new] = set(table.folder.glob("metadata/*-m0.avro")) - old_files
        flip("data_file", "lower_bounds", 0, "value")(str(new))

    error = rewrite(dredge, table, hook=at("after_put", damage), status=1)["error"]

    assert error["cause"] == "unproven" and f"on top of {old_version}" in error["message"]


def test_a_damaged_old_manifest_is_named_and_nothing_is_written(dredge, sql_table):
    table = sql_table().fill(2)
    path = manifests(metadata_of(table))[0]["manifest_path"]
    cut(path)
    before = folder_snapshot(table.root)

    error = rewrite(dredge, table, status=1)["error"]

    assert error["cause"] == "corrupt" and path in error["message"]
    assert folder_snapshot(table.root) == before


def test_the_commit_is_rebased_over_appends(dredge, either_catalog):
    table = either_catalog(["part"], IMPATIENT).fill(2, partitions=2)
    appends = (lambda first=first: table.append(sample_rows(first, 20, 2)) for first in (40, 60))

    report = rewrite(dredge, table, hook=before_commit(*appends))

    metadata = metadata_of(table)
    assert [commit["attempts"] for commit in report["commits"]] == [3]
    assert [tip(metadata)["summary"][f"manifests-{key}"] for key in ("created", "kept", "replaced")] == [
        *"122"
    ]
    assert_same_rows(table.read(), sample_rows(0, 80, 2))
    assert_sound_commit(metadata)
    assert not unreferenced_files(table)


RIVALS = {
    "delete": lambda _, table: table.delete("id < 20"),
    "compaction": lambda dredge, table: dredge("compact", *table.args, "--min-input-files", 2),
    "rollback": lambda _, table: roll_back(table),
    "new table": lambda _, table: recreate(table),
    "upgrade": lambda _, table: table.load().transaction().upgrade_table_version(2).commit_transaction(),
    "the same run": lambda dredge, table: rewrite(dredge, table, env={"XDG_STATE_HOME": table.root.parent}),
}


@pytest.mark.parametrize("what", RIVALS)
def test_dredge_gives_way_and_revives_no_file(dredge, sql_table, what):
    table = sql_table(["part"], IMPATIENT | {"format-version": "1"}).fill(2)
    before = folder_snapshot(table.root)
    left_by_rival = {}

    def rival():
        own = folder_snapshot(table.root).keys() - before.keys()
        RIVALS[what](dredge, table)
        left_by_rival.update({k: v for k, v in folder_snapshot(table.root).items() if k not in own})

    assert rewrite(dredge, table, hook=before_commit(rival), status=4)["outcome"] == "conflict"
    assert folder_snapshot(table.root) == left_by_rival


def test_a_failed_write_or_a_signal_leaves_the_table_as_it_was(dredge, either_catalog):
    table = either_catalog().fill(2)
    before = folder_snapshot(table.root)

    for name in ["-m0.avro", "/snap-", ".metadata.json"]:
        report = rewrite(dredge, table, hook=lambda _, file, name=name: name in file and FAIL, status=1)
        assert name in report["error"]["message"]
    run = dredge.start(
        "rewrite-manifests", *table.args, hook=at("written", lambda: run.signal(signal.SIGTERM))
    )
    assert "cancelled" in run.wait(status=1).stderr

    assert folder_snapshot(table.root) == before
