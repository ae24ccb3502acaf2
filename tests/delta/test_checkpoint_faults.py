"""Checkpoints and compacted logs under damage, crashes and rivals."""

import json
import shutil
import signal
import struct
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.hooks import FAIL
from harness.rows import folder_snapshot
from tests.delta import checkpoints, log
from tests.delta.checkpoints import TYPED, V2

KINDS = {"classic": ({}, []), "v2": (V2, []), "compacted_log": ({}, ["--compact-log"])}
each_kind = pytest.mark.parametrize("kind", KINDS)
IDS = [*range(1, 20)]


def prepare(folder, kind="classic", properties=None):
    """A table of two commits that has every field, and the arguments that write this kind of file for it."""
    policy, options = KINDS[kind]
    metadata = log.metadata([log.column("id"), log.column("p")], ["p"], policy | (properties or {}))
    fields = {"partitionValues": {"p": "1"}, "tags": {"a": "b"}, "clusteringProvider": "liquid"}
    fields |= {"baseRowId": 0, "defaultRowCommitVersion": 0}
    fields["stats"] = '{"numRecords":10,"minValues":{"id":0},"maxValues":{"id":19},"tightBounds":false}'
    adds = [log.add(folder, range(first, first + 10), **fields) for first in (0, 10)]
    log.commit(folder, log.protocol(["domainMetadata"], ["deletionVectors", "v2Checkpoint"]), metadata, *adds)
    log.commit(
        folder,
        log.remove(adds[0], deletionTimestamp=2**42, extendedFileMetadata=True),
        log.changed(adds[0], deletionVector=log.vector(folder, [0])),
        {"txn": {"appId": "stream", "version": 1, "lastUpdated": 1}},
        log.domain("mine", "x"),
    )
    return ["checkpoint", folder, "--force", *options]


def when_written(change):
    return lambda event, file: change(Path(file)) if event == "written" else None


def assert_never_published(dredge, args, change, words):
    error = dredge.json(*args, hook=when_written(change), status=1)["error"]
    assert error["cause"] == "unproven" and words in error["message"]
    assert not checkpoints.names(args[1])


@each_kind
@pytest.mark.parametrize("place", [0, 0.02, 0.3, 0.6, 0.9, 0.9999])
def test_a_flipped_bit_is_never_published(dredge, table, kind, place):
    def flip(path):
        if kind != "v2" or path.suffix == ".parquet":
            data = bytearray(path.read_bytes())
            data[int(place * len(data))] ^= 1
            path.write_bytes(data)

    assert_never_published(dredge, prepare(table.folder, kind), flip, "was not published")


def leaves(value, path=()):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from leaves(member, (*path, key))
    elif value is not None:
        yield path


def test_the_proof_sees_a_change_to_any_value(dredge, table):
    """Each value of a sidecar in turn is changed, in a file that is otherwise sound."""
    args = prepare(table.folder, "v2", TYPED)
    report = dredge.json(*args)
    sound = pq.read_table(report["files"][0]["path"])
    for name in checkpoints.names(table.folder):
        (table.folder / "_delta_log" / name).unlink()
    places = {path: number for number, row in enumerate(sound.to_pylist()) for path in leaves(row)}
    assert len(places) >= 27

    def replace_sidecar(rows):
        changed = pa.Table.from_pylist(rows, sound.schema)
        return lambda path: path.suffix == ".parquet" and pq.write_table(changed, path)

    for (*parents, name), number in places.items():
        rows = sound.to_pylist()
        parent = rows[number]
        for key in parents:
            parent = parent[key]
        old = parent[name]
        additions = {str: "x", int: 1, list: [("k", "v")]}
        parent[name] = not old if isinstance(old, bool) else old + additions[type(old)]
        assert_never_published(dredge, args, replace_sidecar(rows), f"its {parents[0]} actions differ")
    assert_never_published(dredge, args, replace_sidecar(sound.to_pylist()[1:]), "actions, not")
    assert_never_published(dredge, args, replace_sidecar(sound.to_pylist()), "does not hold the bytes")


@pytest.mark.parametrize(
    ("old", "new", "action"),
    [
        ("stream", "strean", "txn"),
        ('"x"', '"y"', "domainMetadata"),
        ("deletionVectors", "deletionVector_", "protocol"),
        ('["p"]', '["q"]', "metaData"),
    ],
)
def test_the_proof_sees_a_change_to_any_other_action(dredge, table, old, new, action):
    def change(path):
        if path.suffix == ".json":
            path.write_text(path.read_text().replace(old, new))

    assert_never_published(dredge, prepare(table.folder, "v2"), change, f"its {action} actions differ")


def visible(folder):
    return [name for name in checkpoints.names(folder) if name[0].isdigit()]


@each_kind
@pytest.mark.parametrize("fault", ["kill", "fail"])
def test_a_fault_at_any_step_leaves_no_partial_name(dredge, table, kind, fault):
    """S30: an empty file under a final name made a table unreadable."""
    for step in range(20):
        shutil.rmtree(table.folder, ignore_errors=True)
        args = prepare(table.folder, kind)
        events, runs = [], []

        def disturb(event, file, step=step, events=events, runs=runs):
            events.append((event, Path(file)))
            if len(events) == step + 1:
                return FAIL if fault == "fail" else runs[0].signal(signal.SIGKILL)
            return None

        runs.append(dredge.start(*args, hook=disturb))
        runs[0].wait(status=(0, -signal.SIGKILL) if fault == "kill" else (0, 1, 7))
        published = [path.name for event, path in events if event == "after_put"]
        assert visible(table.folder) == published[:1]
        if fault == "fail":
            assert not [name for name in checkpoints.names(table.folder) if name.startswith(".")]
            assert published or not checkpoints.names(table.folder)
        log.assert_ids(table, IDS)

        dredge(*args)
        assert len(visible(table.folder)) == 1
        assert kind == "compacted_log" or checkpoints.hint(table.folder)["version"] == 1
        log.assert_ids(table, IDS)
        if len(events) <= step:
            break
    steps = [
        (event, path.parent.name if path.parent.name == "_sidecars" else path.name[0])
        for event, path in events
    ]
    expected = [("written", "_sidecars")] * (kind == "v2") + [
        ("written", "."),
        ("before_put", "0"),
        ("after_put", "0"),
    ]
    assert steps == expected + [("before_put", "_"), ("after_put", "_")] * (kind != "compacted_log")


@pytest.mark.parametrize("kind", ["classic", "compacted_log"])
def test_an_empty_file_under_the_name_is_reported_and_passed_by_the_next_version(dredge, table, kind):
    """S30: empty checkpoints, compacted logs and checksums that others left."""
    args = prepare(table.folder, kind)
    planted = [log.log_file(table.folder, 1, suffix) for suffix in ("checkpoint.parquet", "crc")]
    planted.append(log.log_file(table.folder, 0, f"{1:020}.compacted.json"))
    for path in planted:
        path.touch()
    before = folder_snapshot(table.folder)
    assert "is empty" in dredge(*args, status=3).stderr
    assert folder_snapshot(table.folder) == before
    checkpoints.pass_commits(table.folder)
    report = dredge.json(*args)
    assert (report["outcome"], report["contents"]["data_files"]) == ("done", 2)
    log.assert_ids(table, IDS)


def test_a_damaged_checkpoint_is_neither_counted_nor_built_on(dredge, table):
    args = prepare(table.folder, properties={"delta.checkpointInterval": "3"})
    Path(dredge.json(*args)["files"][0]["path"]).write_bytes(b"PAR1 torn")
    assert "a damaged file has the name" in dredge(*args, status=3).stderr
    checkpoints.pass_commits(table.folder)
    report = dredge.json("checkpoint", table.folder)
    assert report["checkpoint_lag_commits"] == 3
    checkpoints.assert_holds_the_state(table.folder, report)


def test_a_log_in_doubt_gets_no_checkpoint(dredge, table):
    args = prepare(table.folder)
    log.log_file(table.folder, 1, "crc").write_text('{"numFiles": 3}')
    assert "disagree on the number of files" in dredge(*args, status=3).stderr
    log.commit(table.folder)
    assert "is empty" in dredge(*args, status=1).stderr
    assert visible(table.folder) == [f"{1:020}.crc"]


@pytest.mark.parametrize(
    "text", [None, "", '{"version":1,"si', '{"version":0,"size":4}', '{"version":1,"size":7,"parts":3}']
)
def test_a_bad_hint_is_repaired_among_several_checkpoints(dredge, table, text):
    """S29: two checkpoints of one version, an incomplete newer one, and an old, torn or dangling hint."""
    folder = table.folder
    rows = pq.read_table(dredge.json(*prepare(folder))["files"][0]["path"])
    checkpoints.pass_commits(folder)
    for version, number, part in [(1, 1, rows[:3]), (1, 2, rows[3:]), (2, 1, rows[:3])]:
        pq.write_table(part, log.log_file(folder, version, f"checkpoint.{number:010}.{2:010}.parquet"))
    checkpoints.hint_path(folder).unlink()
    if text is not None:
        checkpoints.hint_path(folder).write_text(text)

    assert dredge.json("checkpoint", folder, "--dry-run")["outcome"] == "planned"
    report = dredge.json("checkpoint", folder)
    assert (report["outcome"], report["files"], report["moved_last_checkpoint"]) == ("done", [], True)
    assert checkpoints.hint(folder).items() >= {"version": 1, "parts": 2, "size": len(rows)}.items()
    log.assert_ids(table, IDS)
    assert dredge.json("checkpoint", folder)["outcome"] == "nothing_to_do"
    checkpoints.assert_holds_the_state(folder, checkpoints.write(dredge, folder))


def test_a_hint_that_is_ahead_stays_with_a_warning(dredge, table):
    args = prepare(table.folder)
    checkpoints.hint_path(table.folder).write_text('{"version":2,"size":1}')
    assert "version 2 that was not found" in dredge.json(*args)["warnings"][0]
    assert checkpoints.hint(table.folder) == {"version": 2, "size": 1}


def test_hadoops_checksums_never_contradict_their_files(dredge, table):
    args = prepare(table.folder)
    hint = checkpoints.hint_path(table.folder)
    checksum, leftover = (
        hint.with_name(f".{name}.crc") for name in (hint.name, f"{1:020}.checkpoint.parquet")
    )

    def of_hint():
        return b"crc\0" + struct.pack(">II", 512, zlib.crc32(hint.read_bytes()))

    def check(event, file):
        assert checksum.read_bytes() in (b"", of_hint())

    hint.write_text('{"version":0,"size":1}')
    checksum.write_bytes(old := of_hint())
    leftover.write_bytes(old)
    dredge(*args, hook=check)
    assert (checksum.read_bytes(), leftover.read_bytes()) == (of_hint(), b"")
    checksum.write_bytes(old)
    assert dredge.json(*args)["moved_last_checkpoint"]
    assert checksum.read_bytes() == of_hint()


def once(event, name_part, act):
    done = []

    def hook(seen, file):
        if seen == event and name_part in Path(file).name and not done:
            done.append(act())

    return hook


def test_a_rivals_checkpoint_of_the_same_version_stands(dredge, table):
    args = prepare(table.folder)
    theirs = []

    def rival():
        table.load().create_checkpoint()
        theirs.append(log.log_file(table.folder, 1, "checkpoint.parquet").read_bytes())

    assert "Another writer was first" in dredge(*args, hook=once("before_put", ".checkpoint.", rival)).stdout
    assert [log.log_file(table.folder, 1, "checkpoint.parquet").read_bytes()] == theirs
    assert len(checkpoints.names(table.folder)) == 2


@pytest.mark.parametrize("moment", [".checkpoint.", "_last_checkpoint"])
def test_a_rivals_newer_checkpoint_keeps_the_hint(dredge, table, moment):
    args = prepare(table.folder)

    def rival():
        checkpoints.pass_commits(table.folder)
        table.load().create_checkpoint()

    assert dredge.json(*args, hook=once("before_put", moment, rival))["outcome"] == "done"
    assert checkpoints.hint(table.folder)["version"] == 2
    log.assert_ids(table, IDS)


@each_kind
def test_a_table_that_was_made_anew_gets_nothing_of_the_old_one(dredge, table, kind):
    args = prepare(table.folder, kind)
    commit = log.log_file(table.folder, 1)
    dredge(
        *args,
        hook=once("written", ".tmp.", lambda: commit.write_text(json.dumps({"commitInfo": {}}))),
        status=4,
    )
    assert not checkpoints.names(table.folder)


def test_a_checkpoint_that_may_still_land_keeps_its_sidecar(dredge, table):
    args = prepare(table.folder, "v2")

    dredge(*args, hook=lambda event, file: event == "after_put" and (Path(file).unlink() or FAIL), status=5)

    assert len(list(table.folder.glob("_delta_log/_sidecars/*.parquet"))) == 1
