"""Races and faults around the commit. The hook lets a rival act after dredge's last look at the log."""

import os
import shutil
import signal

import pytest

from harness.hooks import FAIL
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, sample_rows
from tests.delta import log


def once(event, act):
    """A hook that acts at the first such event."""
    pending = [act]
    return lambda seen, _: pending.pop()() if seen == event and pending else None


def unreferenced_files(table):
    added = [add["path"] for v in range(table.version() + 1) for add in log.actions(table.folder, "add", v)]
    return set(table.folder.rglob("*.parquet")) - {table.folder / path for path in added}


@pytest.mark.parametrize("event", ["written", "before_put"])
def test_s32_an_append_keeps_its_version_and_the_compaction_follows(dredge, table, event):
    table.fill()
    dredge("compact", table.folder, hook=once(event, lambda: table.append(sample_rows(120, 5))))
    (info,) = table.load().history(1)
    assert (info["operation"], info["readVersion"]) == ("OPTIMIZE", 5)
    assert (table.version(), len(table.data_files())) == (7, 2)
    assert_same_rows(table.read(), sample_rows(0, 125))


@pytest.mark.parametrize("event", ["written", "before_put"])
def test_s21_a_rewrite_between_two_appends_is_noticed(dredge, table, event):
    def rivals():
        table.append(sample_rows(120, 5))
        table.delete("id < 3")
        table.append(sample_rows(125, 5))

    table.fill()
    dredge("compact", table.folder, "--zorder", "id,amount", hook=once(event, rivals), status=4)
    assert table.version() == 8
    assert_same_rows(table.read(), sample_rows(3, 127))
    assert not unreferenced_files(table)


def test_a_conflict_costs_only_its_partition(dredge, tmp_path):
    table = Delta(tmp_path, partition_by=["part"]).fill(partitions=2)
    result = dredge(
        "compact",
        table.folder,
        hook=once("before_put", lambda: table.delete("part = 0 AND id = 0")),
        status=7,
    )
    assert "version 6 removed or changed" in result.stdout
    assert [path.parent.name for path in table.data_files()] == ["part=0"] * 6 + ["part=1"]
    assert_same_rows(table.read(), sample_rows(1, 119, 2))
    assert not unreferenced_files(table)


def test_s20_a_concurrent_deletion_vector_is_not_undone(dredge, table):
    adds = log.create(table.folder)
    rival = log.delete_rows(table.folder, adds[1], [2])
    dredge(
        "compact", table.folder, hook=once("before_put", lambda: log.commit(table.folder, *rival)), status=4
    )
    log.assert_ids(table, set(range(50)) - {12})


RIVALS = {
    "new statistics": lambda adds: log.changed(adds[0], dataChange=False),
    "another spelling": lambda adds: log.remove(adds[0], path=adds[0]["add"]["path"].replace("-", "%2D")),
    "metadata": lambda _: log.metadata([log.column("id"), log.column("more")]),
    "protocol": lambda _: log.protocol(["rowTracking", "domainMetadata"]),
    "clustering": lambda _: log.domain("delta.clustering"),
}


@pytest.mark.parametrize("rival", RIVALS)
def test_other_changes_that_void_the_rewrite(dredge, table, rival):
    line = RIVALS[rival](log.create(table.folder))
    dredge("compact", table.folder, hook=once("before_put", lambda: log.commit(table.folder, line)), status=4)
    assert log.lines(table.folder) == [line]
    assert len(list(table.folder.glob("*.parquet"))) == 5


def test_s32_of_two_compactions_one_wins(dredge, table, tmp_path_factory):
    table.fill()
    elsewhere = ["--state", tmp_path_factory.mktemp("rival") / "state.db"]
    rival = once("before_put", lambda: dredge("compact", table.folder, *elsewhere))
    dredge("compact", table.folder, hook=rival, status=4)
    assert (table.version(), len(table.data_files())) == (6, 1)
    assert_same_rows(table.read(), sample_rows(0, 120))
    assert not unreferenced_files(table)


def test_s32_a_commit_whose_reply_is_lost_is_recognised(dredge, table):
    table.fill()
    dredge("compact", table.folder, hook=once("after_put", lambda: FAIL))
    assert (table.version(), len(table.data_files())) == (6, 1)
    assert_same_rows(table.read(), sample_rows(0, 120))


def test_outputs_are_kept_while_the_outcome_is_unknown(dredge, table):
    table.fill()
    landed, in_flight = log.log_file(table.folder, 6), table.folder / "in flight"

    def delay_and_lose_the_reply():
        landed.rename(in_flight)
        return FAIL

    dredge("compact", table.folder, hook=once("after_put", delay_and_lose_the_reply), status=5)
    in_flight.rename(landed)
    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), sample_rows(0, 120))


def test_a_commit_that_fails_leaves_the_table_as_it_was(dredge, table):
    table.fill()
    before = folder_snapshot(table.folder)
    dredge("compact", table.folder, hook=once("before_put", lambda: FAIL), status=1)
    assert folder_snapshot(table.folder) == before


@pytest.mark.parametrize("event", ["written", "before_put", "after_put"])
def test_s30_after_a_kill_at_any_step_the_next_run_carries_on(dredge, table, event):
    table.fill()
    run = dredge.start(
        "compact", table.folder, hook=once(event, lambda: os.kill(run.process.pid, signal.SIGKILL))
    )
    run.wait(-signal.SIGKILL)
    assert_same_rows(table.read(), sample_rows(0, 120))
    dredge("compact", table.folder)
    assert (table.version(), len(table.data_files())) == (6, 1)
    assert_same_rows(table.read(), sample_rows(0, 120))


def test_no_commit_lands_at_a_version_that_log_cleanup_has_freed(dredge, table):
    def move_on_and_clean_up():
        table.append(sample_rows(120, 5))
        table.append(sample_rows(125, 5))
        table.load().create_checkpoint()
        for version in range(7):
            log.log_file(table.folder, version).unlink()

    table.fill()
    dredge("compact", table.folder, hook=once("written", move_on_and_clean_up), status=4)
    assert not log.log_file(table.folder, 6).exists()
    assert_same_rows(table.read(), sample_rows(0, 130))


@pytest.mark.parametrize("commits", [6, 7])
def test_no_commit_lands_in_a_table_that_was_made_anew(dredge, table, commits):
    def recreate():
        shutil.rmtree(table.folder / "_delta_log")
        table.fill(commits, rows_per_commit=1)

    table.fill()
    dredge("compact", table.folder, hook=once("written", recreate), status=4)
    assert_same_rows(table.read(), sample_rows(0, commits))


def test_row_ids_and_the_commit_timestamp_are_assigned_after_the_rival(dredge, table):
    def mark(highest):
        return log.domain("delta.rowTracking", f'{{"rowIdHighWaterMark":{highest}}}')

    far_future_ms = 4_000_000_000_000
    log.create(
        table.folder,
        {"commitInfo": {"inCommitTimestamp": 1}},
        log.protocol(["rowTracking", "domainMetadata", "inCommitTimestamp"]),
        log.metadata(properties={"delta.enableInCommitTimestamps": "true"}),
        mark(49),
    )
    rival = [
        {"commitInfo": {"inCommitTimestamp": far_future_ms}},
        {"txn": {"appId": "stream", "version": 1}},
        log.add(table.folder, [50], baseRowId=50, defaultRowCommitVersion=1),
        mark(50),
    ]
    dredge("compact", table.folder, hook=once("before_put", lambda: log.commit(table.folder, *rival)))
    info, *_, add, domain = log.lines(table.folder, 2)
    assert info["commitInfo"]["inCommitTimestamp"] == far_future_ms + 1
    assert (add["add"]["baseRowId"], add["add"]["defaultRowCommitVersion"]) == (51, 2)
    assert domain == mark(100)
    log.assert_ids(table, range(51))
