"""Failed deletes, reads and commits, signals and crashes."""

import itertools
import json
import signal
from datetime import timedelta

import pytest

from cleanup.expired import LATER, contents, existing, once, paths, reasons, restore, retire, revive
from harness.hooks import FAIL
from harness.rows import assert_same_rows
from harness.tables import Delta, sample_rows
from iceberg.support import IMPATIENT, Hinted, local


def expire(dredge, table, *args, **options):
    return dredge.json("expire", *table.args, "--yes", *args, later=LATER, all_events=True, **options)


def refuse_to_remove(files):
    return lambda event, file: FAIL if event == "remove" and local(file) in files else None


def lose_the_tombstones(table):
    """Leaves a Delta log that names no retired file, as an Iceberg table does once it has expired them."""
    if table.format == "delta":
        table.load().alter.set_table_properties({"delta.deletedFileRetentionDuration": "interval 0 seconds"})
        table.load().create_checkpoint()
        for commit in sorted((table.folder / "_delta_log").glob("*.json"))[:-1]:
            commit.unlink()


def test_a_failed_delete_is_reported_remembered_and_retried(dredge, table, tmp_path):
    stuck = set(sorted(table.retired)[:2])
    report = expire(dredge, table, hook=refuse_to_remove(stuck), status=7)
    assert report["outcome"] == "partial" and "2 files could not be deleted" in report["error"]["message"]
    assert existing(table.retired) == stuck == paths(report["failed"])
    assert all("hook failed" in reason for reason in reasons(report["failed"]).values())
    assert expire(dredge, table, hook=refuse_to_remove(stuck), status=1)["outcome"] == "failed"

    lose_the_tombstones(table)
    assert expire(dredge, table, "--state", tmp_path / "new.db")["outcome"] == "nothing_to_do"
    assert paths(expire(dredge, table)["files"]) == stuck and not existing(stuck)
    assert expire(dredge, table)["outcome"] == "nothing_to_do"


def test_a_remembered_file_that_is_referenced_again_is_spared_and_forgotten(dredge, table):
    file = min(table.retired)
    expire(dredge, table, hook=refuse_to_remove(table.retired), status=(1, 7))
    revive(table, file, table.old_version)
    rows = table.read()
    assert reasons(expire(dredge, table)["spared"])[file] == "a retained version needs it"
    assert_same_rows(table.read(), rows)
    assert not expire(dredge, table)["spared"]


def test_a_log_is_deleted_only_in_order(dredge, tmp_path):
    table = Delta(tmp_path / "lake").fill(commits=5)
    table.load().create_checkpoint()
    commits = sorted((table.folder / "_delta_log").glob("*.json"))
    run, month = ["clean-metadata", *table.args, "--yes"], timedelta(days=32)
    report = dredge.json(*run, later=month, hook=refuse_to_remove({commits[1]}), all_events=True, status=7)
    assert paths(report["failed"]) == {commits[1]} and paths(report["spared"]) == set(commits[2:4])
    assert existing(commits) == set(commits[1:])

    commits[2].symlink_to(commits[2].rename(tmp_path / "commit"))
    planned = dredge.json(*run, "--dry-run", later=month)
    assert (
        paths(planned["files"]) == {commits[1]} and "only in order" in reasons(planned["spared"])[commits[3]]
    )
    assert dredge.json(*run, later=month)["files"] == planned["files"]
    assert_same_rows(table.read(), sample_rows(0, 100))


def test_a_signal_stops_before_the_next_file(dredge, table):
    hook = once("remove", ".parquet", lambda: run.signal(signal.SIGTERM))
    run = dredge.start("expire", *table.args, "--yes", "--json", later=LATER, hook=hook, all_events=True)
    report = run.wait(status=7).json
    assert report["error"]["cause"] == "cancelled" and len(existing(table.retired)) == 2
    assert paths(report["files"]) == table.retired - existing(table.retired)
    expire(dredge, table)
    assert not existing(table.retired)


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["crash", "failure"])
def test_whatever_step_goes_wrong_the_table_stays_whole_and_the_next_run_finishes(
    dredge, table, tmp_path, fault
):
    planned = paths(expire(dredge, table, "--dry-run")["files"])
    everything = {table.root / name for name in contents(table)}
    for step in itertools.count():
        events = []

        def hook(event, file):
            events.append(event)  # noqa: B023
            if len(events) == step + 1:  # noqa: B023
                return FAIL if fault == "failure" else run.signal(signal.SIGKILL)  # noqa: B023

        state = ["--state", tmp_path / f"{step}.db"]
        run = dredge.start("expire", *table.args, "--yes", *state, later=LATER, hook=hook, all_events=True)
        result = run.wait(status=(0, 1, 5, 7) if fault == "failure" else (0, -signal.SIGKILL))
        if len(events) <= step:
            break
        assert everything - existing(everything) <= planned
        if fault == "failure" and result.status:
            assert "hook failed" in result.stderr
        if fault == "failure" and events[step] == "list" and "remove" not in events[:step]:
            assert result.status and existing(planned) == planned
        expire(dredge, table, *state)
        assert everything - existing(everything) == planned
        assert_same_rows(table.read(), sample_rows(0, 20))
        restore(table)
    assert {"list", "before_put", "after_put", "remove"} <= set(events)


@pytest.mark.parametrize("damaged", ["metadata", "lease"])
def test_what_cannot_be_read_is_named_and_nothing_is_deleted(dredge, table, damaged):
    if damaged == "lease":
        dredge("lease", "acquire", *table.args, "--reader", "--holder=export", "--ttl=1h", later=LATER)
        (file,) = (table.folder / "_dredge/leases").iterdir()
    elif table.format == "delta":
        file = table.folder / "_delta_log" / f"{1:020}.json"
    else:
        file = local(table.load().current_snapshot().manifest_list)
    file.write_bytes(file.read_bytes()[:-40])
    before = contents(table)
    assert file.name in expire(dredge, table, status=1)["error"]["message"]
    assert contents(table) == before


@pytest.fixture
def hinted(tmp_path):
    """An Iceberg table whose commit is a file, `hinted.next_metadata`, which a hook can get at."""
    table = Hinted(tmp_path / "lake", partition_by=["part"], properties=IMPATIENT).fill(commits=1)
    table.retired = retire(table)
    table.next_metadata = table.catalog.version_path(table.catalog.hinted_version() + 1)
    return table


@pytest.mark.parametrize("lands", [True, False])
def test_after_an_unknown_outcome_nothing_goes_until_the_next_run(dredge, hinted, tmp_path, lands):
    planned = paths(expire(dredge, hinted, "--dry-run")["files"])
    on_its_way = tmp_path / "request"
    delay = once("after_put", ".metadata.json", lambda: hinted.next_metadata.rename(on_its_way) and FAIL)
    report = expire(dredge, hinted, hook=delay, status=5)
    assert report["unknown_commit_id"] and not report["files"] and existing(planned) == planned
    if lands:
        on_its_way.rename(hinted.next_metadata)
        hinted.catalog.advance_hint()
    report = expire(dredge, hinted)
    assert paths(report["files"]) == planned and bool(report["dropped_versions"]) != lands
    assert_same_rows(hinted.read(), sample_rows(0, 20))


def test_a_commit_that_lost_a_snapshot_which_was_to_stay_deletes_nothing(dredge, hinted):
    retire(hinted, 2000)
    hinted.next_metadata = hinted.catalog.version_path(hinted.catalog.hinted_version() + 1)

    def lose_a_snapshot():
        metadata = json.loads(hinted.next_metadata.read_text())
        del metadata["snapshots"][0]
        hinted.next_metadata.write_text(json.dumps(metadata))

    hook = once("after_put", ".metadata.json", lose_a_snapshot)
    report = expire(dredge, hinted, "--retain-last=2", hook=hook, status=1)
    assert "was to stay" in report["error"]["message"] and existing(hinted.retired) == hinted.retired
