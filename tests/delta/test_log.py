"""Replay: which files of the log count, how their actions combine, and what damage does."""

import json
import time
import uuid

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from harness.tables import sample_rows
from tests.delta import log
from tests.delta.past import backdate


def state(dredge, folder, *options):
    report = dredge.json("verify", folder, *options)
    return report["version"], report["rows"], report["digest"]


@pytest.fixture
def checkpointed(dredge, table):
    """Ids 3 to 139 in versions 0 to 7 with a checkpoint of version 6, and the state by JSON alone."""
    table.fill()
    table.delete("id < 3")
    table.append(sample_rows(120, 20))
    from_commits = state(dredge, table.folder)
    table.load(6).create_checkpoint()
    return table, from_commits


def write_parts(folder, version, rows, parts, count):
    for part in parts:
        name = f"checkpoint.{part + 1:010}.{count:010}.parquet"
        pq.write_table(rows.take(list(range(part, len(rows), count))), log.log_file(folder, version, name))


def rewrite_checkpoint(folder, kind):
    """Replaces the classic checkpoint of version 6 by one of another kind."""
    classic = log.log_file(folder, 6, "checkpoint.parquet")
    rows = pq.read_table(classic)
    classic.unlink()
    (folder / "_delta_log" / "_last_checkpoint").unlink()
    if kind == "multi-part":
        return write_parts(folder, 6, rows, range(3), 3)
    is_file = pc.or_(rows["add"].is_valid(), rows["remove"].is_valid())
    sidecar = folder / "_delta_log" / "_sidecars" / "a b.parquet"
    sidecar.parent.mkdir()
    pq.write_table(rows.filter(is_file).select(["add", "remove"]), sidecar)
    top = [
        {"checkpointMetadata": {"version": 6}},
        {"sidecar": {"path": "a%20b.parquet", "sizeInBytes": sidecar.stat().st_size, "modificationTime": 1}},
    ]
    if kind == "v2-json":
        top += [log.protocol(both=["v2Checkpoint"]), {"metaData": log.actions(folder, "metaData", 0)[0]}]
        log.log_file(folder, 6, f"checkpoint.{uuid.uuid4()}.json").write_text("\n".join(map(json.dumps, top)))
        return None
    tables = [
        rows.filter(pc.invert(is_file)).select(["protocol", "metaData"]),
        *(pa.Table.from_pylist([line]) for line in top),
    ]
    path = (
        classic
        if kind == "v2-classic-name"
        else log.log_file(folder, 6, f"checkpoint.{uuid.uuid4()}.parquet")
    )
    return pq.write_table(pa.concat_tables(tables, promote_options="default"), path)


def delete_commits(folder, versions):
    for version in versions:
        log.log_file(folder, version).unlink()


@pytest.mark.parametrize("kind", ["classic", "multi-part", "v2-json", "v2-parquet", "v2-classic-name"])
def test_each_kind_of_checkpoint_stands_in_for_the_commits(dredge, checkpointed, kind):
    table, from_commits = checkpointed
    if kind != "classic":
        rewrite_checkpoint(table.folder, kind)
    delete_commits(table.folder, range(6))
    assert state(dredge, table.folder) == from_commits
    dredge("compact", table.folder)
    assert len(table.data_files()) == 1
    log.assert_ids(table, range(3, 140))


@pytest.mark.parametrize("hint", ['{"version":2,"size":4}', '{"vers', '{"version":99,"size":1}'])
def test_s29_rival_checkpoints_and_bad_hints_give_the_same_state(dredge, checkpointed, hint):
    table, from_commits = checkpointed
    rows = pq.read_table(log.log_file(table.folder, 6, "checkpoint.parquet"))
    write_parts(table.folder, 6, rows, range(2), 2)
    write_parts(table.folder, 6, rows, [0, 1], 3)
    write_parts(table.folder, 7, rows, [0, 2], 3)
    write_parts(table.folder, 7, rows, [1], 4)
    (table.folder / "_delta_log" / "_last_checkpoint").write_text(hint)
    delete_commits(table.folder, range(6))
    assert state(dredge, table.folder) == from_commits


def test_s30_empty_and_stray_files_in_the_log_are_passed_over(dredge, checkpointed):
    table, from_commits = checkpointed
    for version, suffix in [(7, "checkpoint.parquet"), (7, "crc"), (6, f"{7:020}.compacted.json")]:
        log.log_file(table.folder, version, suffix).touch()
    for name in [f"{8:020}.json.tmp", f".{8:020}.json", "8.json"]:
        (table.folder / "_delta_log" / name).write_text("not JSON")
    assert state(dredge, table.folder) == from_commits
    dredge("compact", table.folder)
    assert state(dredge, table.folder) == ("8", *from_commits[1:])


@pytest.mark.parametrize("damage", ["truncated", "missing sidecar", "bad last part"])
def test_a_damaged_checkpoint_is_dropped_whole_and_needs_the_commits(dredge, checkpointed, damage):
    table, from_commits = checkpointed
    if damage == "missing sidecar":
        rewrite_checkpoint(table.folder, "v2-json")
        broken = table.folder / "_delta_log" / "_sidecars" / "a b.parquet"
        broken.unlink()
    else:
        if damage == "bad last part":
            rewrite_checkpoint(table.folder, "multi-part")
        broken = max(table.folder.glob("_delta_log/*.parquet"))
        broken.write_bytes(broken.read_bytes()[:-20])
    assert state(dredge, table.folder) == from_commits
    delete_commits(table.folder, [0])
    log.assert_not_compacted(dredge, table.folder, 1, broken.name)


def test_a_compacted_log_that_has_lost_a_remove_is_not_believed(dredge, table):
    adds = log.create(table.folder)
    log.commit(table.folder, log.remove(adds[0]))
    log.commit(table.folder, newest := log.add(table.folder, [50]))
    log.log_file(table.folder, 1, f"{2:020}.compacted.json").write_text(json.dumps(newest))

    dredge("compact", table.folder)

    assert sorted(pq.read_table(table.data_files()[0])["id"].to_pylist()) == [*range(10, 51)]


@pytest.mark.parametrize("kind", ["protocol", "metaData"])
def test_a_log_without_a_protocol_or_metadata_is_an_error(dredge, table, kind):
    log.create(table.folder, *(line for line in (log.protocol(), log.metadata()) if kind not in line))
    log.assert_not_compacted(dredge, table.folder, 1, f"no {kind} action")


def test_a_table_may_drop_a_feature_that_dredge_does_not_know(dredge, table):
    log.create(table.folder, log.protocol(both=["novel"]), log.metadata())
    log.commit(table.folder, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}})

    assert dredge.json("compact", table.folder)["removed_files"] == 5
    assert "novel" in dredge("verify", table.folder, "--at", 0, status=3).stderr


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [("stats", '{"numRecords":9}', "rows where the table says"), ("size", 100, "bytes instead of 100")],
)
def test_a_source_that_is_not_as_the_log_says_is_not_rewritten(dredge, table, field, value, words):
    adds = log.create(table.folder)
    log.commit(table.folder, log.changed(adds[0], **{field: value}))
    log.assert_not_compacted(dredge, table.folder, 1, words)


def test_a_hole_in_the_log_is_not_its_end(dredge, table):
    table.fill(commits=8)
    delete_commits(table.folder, [6])
    log.assert_not_compacted(dredge, table.folder, 1, "commit 6 is missing")


@pytest.mark.parametrize("tail", [b'{"add":{"path":"x","si', b"\0\0\0\0", b'{"add":3}', b'{"txn":{}} {}'])
def test_a_malformed_commit_stops_every_command(dredge, table, tail):
    log.create(table.folder)
    path = log.commit(table.folder, log.add(table.folder, [50]))
    path.write_bytes(path.read_bytes() + tail)
    log.assert_not_compacted(dredge, table.folder, 1, path.name)
    assert path.name in dredge("inspect", table.folder, status=1).stderr


def test_an_empty_commit_can_be_read_past_but_not_built_on(dredge, table):
    log.create(table.folder)
    path = log.commit(table.folder)
    assert dredge.json("inspect", table.folder)["data_files"] == 5
    log.assert_not_compacted(dredge, table.folder, 1, f"{path.name} is empty")


@pytest.mark.parametrize(
    "wrong",
    [
        {"numFiles": 6},
        {"tableSizeBytes": 1},
        {"metadata": {"id": "x"}},
        {"protocol": {"minReaderVersion": 1}},
    ],
)
def test_a_version_checksum_that_disagrees_stops_compaction(dredge, table, wrong):
    adds = log.create(table.folder)
    right = {"numFiles": 5, "tableSizeBytes": sum(add["add"]["size"] for add in adds)}
    checksum = log.log_file(table.folder, 0, "crc")
    checksum.write_text(json.dumps(right | wrong))
    log.assert_not_compacted(dredge, table.folder, 3, f"{checksum.name} and the log disagree")
    checksum.write_text(json.dumps(right))
    dredge("compact", table.folder)
    assert log.newest_version(table.folder) == 1


@pytest.mark.parametrize("order", [1, -1])
def test_s24_line_order_means_nothing_and_a_checkpoint_agrees(dredge, table, order):
    adds = log.create(table.folder)
    log.commit(table.folder, *log.delete_rows(table.folder, adds[0], [0, 9])[::order])
    from_commits = state(dredge, table.folder)
    assert from_commits[1] == 48
    table.load().create_checkpoint()
    delete_commits(table.folder, [0])
    assert state(dredge, table.folder) == from_commits
    dredge("compact", table.folder)
    log.assert_ids(table, set(range(50)) - {0, 9})


def test_s24_no_offset_differs_from_offset_zero(dredge, table):
    adds = log.create(table.folder)
    _, with_vector = lines = log.delete_rows(table.folder, adds[0], [0], storage="i")
    log.commit(table.folder, *lines)
    log.commit(
        table.folder,
        log.remove(with_vector, deletionVector=with_vector["add"]["deletionVector"] | {"offset": 0}),
    )
    assert dredge.json("inspect", table.folder)["data_files"] == len(table.data_files()) == 5
    log.commit(table.folder, log.remove(with_vector))
    assert dredge.json("inspect", table.folder)["data_files"] == len(table.data_files()) == 4


def test_a_later_add_cancels_a_tombstone_and_schemes_do_not_hide_one(dredge, table):
    adds = log.create(table.folder)
    outside = table.folder.parent / "outside"
    absolute = log.changed(log.add(outside, [99], "a.parquet"), path=f"{outside}/a.parquet")
    log.commit(table.folder, log.remove(adds[0]), log.remove(adds[1]), absolute)
    log.commit(table.folder, adds[0], log.remove(absolute, path=f"file://{outside}/a.parquet"))
    assert [state(dredge, table.folder, "--at", version)[1] for version in range(3)] == [50, 31, 40]


def test_a_file_that_is_live_twice_is_not_compacted(dredge, table):
    adds = log.create(table.folder)
    log.commit(table.folder, log.changed(adds[0], deletionVector=log.vector(table.folder, [0])))
    log.assert_not_compacted(dredge, table.folder, 1, f"{adds[0]['add']['path']} as live twice")


@pytest.mark.parametrize("spelling", ["a%3ab.parquet", "%61%3Ab.parquet"])
def test_a_file_that_is_removed_under_another_spelling_is_not_brought_back(dredge, table, spelling):
    log.create(table.folder)
    add = log.add(table.folder, [99], "a:b.parquet", path="a%3Ab.parquet")
    log.commit(table.folder, add)
    log.commit(table.folder, log.remove(add, path=spelling))
    log.assert_not_compacted(dredge, table.folder, 1, "a:b.parquet under another spelling")


def test_a_commit_that_adds_and_removes_one_file_is_an_error(dredge, table):
    adds = log.create(table.folder)
    log.commit(table.folder, log.remove(adds[0]), adds[0])
    log.assert_not_compacted(dredge, table.folder, 1, "both adds and removes")


def test_commits_of_any_size_and_number_replay_in_order(dredge, table):
    def add(number):
        return {"add": {"path": str(number), "partitionValues": {}, "size": number, "modificationTime": 1,
                        "dataChange": True, "tags": {"padding": "x" * 997}}}  # fmt: skip

    log.commit(table.folder, log.protocol(), log.metadata(), *map(add, range(100)))
    log.commit(table.folder, *map(add, range(100, 5000)), log.remove(add(0)))  # Past what is read at once.
    for number in range(1, 80):
        log.commit(table.folder, log.remove(add(number)), add(number - 1))
    report = dredge.json("inspect", table.folder)
    assert (report["data_files"], report["data_bytes"]) == (4999, sum(range(5000)) - 79)


def test_verify_files_wants_what_the_retention_keeps_and_no_more(dredge, table):
    adds = log.create(table.folder)
    week_ago_ms = int(time.time() - 7 * 86400) * 1000
    expired, kept = (
        log.remove(adds[i], deletionTimestamp=week_ago_ms + shift)
        for i, shift in enumerate([-600_000, 600_000])
    )
    backdate(log.log_file(table.folder, 0), 9)
    backdate(log.commit(table.folder, expired, kept, *log.delete_rows(table.folder, adds[2], [1])), 8)
    holders = {h["name"]: h["pinned_bytes"] for h in dredge.json("inspect", table.folder)["holders"]}
    assert holders["deleted file retention"] == kept["remove"]["size"]

    (table.folder / expired["remove"]["path"]).unlink()
    dredge("verify", table.folder, "--files")
    for needed in [table.folder / kept["remove"]["path"], *table.folder.glob("ab/*.bin")]:
        needed.unlink()
        result = dredge("verify", table.folder, "--files", status=1)
        assert needed.name in result.stdout + result.stderr


def test_a_retention_that_does_not_parse_is_not_replaced_by_the_default(dredge, table):
    log.create(
        table.folder,
        log.protocol(),
        log.metadata(properties={"delta.deletedFileRetentionDuration": "1 month"}),
    )
    assert "deletedFileRetentionDuration" in dredge("verify", table.folder, "--files", status=3).stderr
