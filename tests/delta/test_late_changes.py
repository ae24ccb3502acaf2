"""A log that changes after a cleanup's plan, or between the batches of a run."""

import shutil

import pytest

from cleanup.expired import once
from harness.rows import assert_same_rows
from harness.tables import Delta, sample_rows
from tests.delta import log
from tests.delta.checkpoints import hint_path
from tests.delta.past import FORCED, backdate, clean
from tests.delta.test_log_cleanup import make_v2

NEEDED = "a retained version needs it"


@pytest.fixture
def two_batches(past):
    """A table with more files to vacuum than one batch takes, all in the folder x."""
    table = past()
    for number in range(33):
        table.file(number, f"x/{number}.parquet")
    return table.write(40, add=range(33)).write(30, remove=range(33))


def vacuum_with(dredge, table, change, status=0):
    hook = once("remove", ".parquet", change)
    report = dredge.json("vacuum", table.folder, "--yes", hook=hook, all_events=True, status=status)
    assert report["deleted_files"] == 32
    return report


def test_a_folder_that_becomes_a_link_between_batches_is_left(dredge, two_batches, tmp_path):
    folder = two_batches.folder / "x"
    report = vacuum_with(dredge, two_batches, lambda: folder.symlink_to(folder.rename(tmp_path / "moved")))
    assert [file["reason"] for file in report["spared"]] == ["it is reached through a link"]


def test_a_new_table_id_between_batches_stops_the_run(dredge, two_batches):
    replaced = {"metaData": log.metadata()["metaData"] | {"id": "0b0e6a5e-0000-4000-8000-000000000000"}}
    vacuum_with(dredge, two_batches, lambda: two_batches.commit(0, replaced), status=7)


def test_a_log_that_is_replaced_between_batches_stops_the_run(dredge, two_batches):
    last = log.log_file(two_batches.folder, 2)
    vacuum_with(dredge, two_batches, lambda: last.write_text('{"commitInfo":{}}\n'), status=7)


def test_a_sidecar_that_a_new_checkpoint_names_after_the_plan_stays(dredge, past):
    table = past().overwrite(60, 50, 10).checkpoint(2)
    sidecar = table.folder / "_delta_log" / "_sidecars" / "old.parquet"
    sidecar.parent.mkdir()
    sidecar.touch()
    backdate(sidecar, 40)
    hook = once("after_put", "intent", lambda: make_v2(table.checkpoint(3), 3, sidecar.name))

    report = clean(dredge, "clean-metadata", table.folder, hook=hook)

    assert report["reasons"] == {"_delta_log/_sidecars/old.parquet": NEEDED}


def test_a_checkpoint_that_vanishes_after_the_plan_leaves_the_commits_needed(dredge, past):
    table = past().overwrite(60, 50).checkpoint(2)
    hint_path(table.folder).unlink()

    def lose_the_checkpoint():
        hint_path(table.folder).unlink()
        log.log_file(table.folder, 2, "checkpoint.parquet").unlink()

    hook = once("after_put", "_last_checkpoint", lose_the_checkpoint)
    report = dredge.json("clean-metadata", table.folder, "--yes", hook=hook)

    assert not report["files"] and report["spared"][0]["reason"] == NEEDED
    table.assert_readable([2])


def test_an_approved_sequence_ends_at_a_file_that_was_not_approved(dredge, past):
    table = past().overwrite(60, 50).checkpoint(1, 2)
    dredge("approvals", "approve", dredge.json("clean-metadata", table.folder, status=8)["approval_id"])
    log.log_file(table.folder, 1, "crc").write_text("{}")

    unapproved, later = dredge.json("clean-metadata", table.folder)["spared"]

    assert "approved" in unapproved["reason"] and "only in order" in later["reason"]
    assert log.log_file(table.folder, 1, "checkpoint.parquet").exists()


def move_on_and_clean_up(table):
    for _ in range(2):
        log.commit(table.folder, {"commitInfo": {}})
    table.load().create_checkpoint()
    for version in range(table.version()):
        log.log_file(table.folder, version).unlink()


def make_anew(table):
    commits = table.version() + 1
    shutil.rmtree(table.folder / "_delta_log")
    table.fill(commits, rows_per_commit=1)


@pytest.mark.parametrize("change", [move_on_and_clean_up, make_anew])
def test_no_commit_lands_in_a_log_that_changes_between_batches(dredge, tmp_path, change):
    table = Delta(tmp_path, partition_by=["part"]).fill(2, 2, partitions=2)
    first_commit = once("after_put", "_delta_log", lambda: None)
    left = []

    def names():
        return {path.name for path in table.folder.glob("_delta_log/*")}

    rival = once("written", ".parquet", lambda: change(table) or left.append(names()))
    dredge(
        *["compact", table.folder, "--min-input-files=2", "--threads=1"],
        hook=lambda *event: (rival if first_commit.fired else first_commit)(*event),
        env={"DREDGE_MS_PER_FILE": 61_000},  # Each group is a batch.
        status=7,
    )

    assert left == [names()]


def test_a_rivals_empty_commit_is_not_built_on(dredge, table):
    table.fill(2)
    rival = once("written", ".parquet", log.log_file(table.folder, 2).touch)

    assert "is empty" in dredge("compact", table.folder, "--min-input-files=2", hook=rival, status=1).stderr

    assert log.newest_version(table.folder) == 2
    assert_same_rows(table.read(version=1), sample_rows(0, 40))


def test_a_sidecar_of_the_last_day_stays_whatever_the_retention(dredge, past):
    """A checkpoint that names it may yet appear."""
    table = past().overwrite(60, 50).checkpoint(2)
    sidecar = table.folder / "_delta_log" / "_sidecars" / "new.parquet"
    sidecar.parent.mkdir()
    sidecar.touch()
    backdate(sidecar, 0.9)

    assert clean(dredge, "clean-metadata", table.folder, *FORCED)["deleted"] and sidecar.exists()
