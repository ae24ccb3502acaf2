"""Batches, bounds, conflicts, signals and crashes: what was committed stays, and the next run finishes."""

import os
import signal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.hooks import FAIL
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Iceberg, sample_rows

ROWS = sample_rows(0, 150, partitions=3)
# With one thread and a minute for each file, every group is a batch of its own.
SLOWLY = {"DREDGE_MS_PER_FILE": 60_000}


def on_output(number, action):
    """A hook that calls `action(file)` when the run has written that many data files."""
    outputs = []

    def hook(event, file):
        if event == "written" and file.endswith(".parquet"):
            outputs.append(file)
            if len(outputs) == number:
                return action(Path(file.removeprefix("file:")))

    return hook


def start_slowly(dredge, table, hook):
    return dredge.start("compact", *table.args, "--threads", 1, "--json", env=SLOWLY, hook=hook)


def assert_no_stray_outputs(table):
    assert set(table.folder.rglob("dredge-*.parquet")) <= set(table.data_files())


def assert_next_run_finishes(dredge, table):
    assert_same_rows(table.read(), ROWS)
    dredge("compact", *table.args)
    assert len(table.data_files()) == 3
    assert_same_rows(table.read(), ROWS)
    dredge("verify", *table.args, "--files")


def test_a_long_run_commits_in_batches(dredge, table):
    report = start_slowly(dredge, table, lambda event, file: None).wait().json
    assert [commit["groups"] for commit in report["commits"]] == [1, 1, 1]
    assert report["after"]["data_files"] == len(table.data_files()) == 3
    for commit in report["commits"]:
        assert_same_rows(table.read(version=int(commit["version"])), ROWS)


def test_where_touches_only_the_partitions_that_match(dredge, table):
    untouched = {file for file in table.data_files() if file.parent.name == "part=1"}
    report = dredge.json("compact", *table.args, "--where", "part < 10 AND part IN (0, 2, 5)")
    assert sorted(group["partition"] for group in report["groups"]) == ["part=0", "part=2"]
    assert len(untouched) == 5 and untouched < set(table.data_files())
    assert dredge.json("compact", *table.args, "--where", "part IS NULL")["outcome"] == "nothing_to_do"
    assert_next_run_finishes(dredge, table)


def test_max_bytes_bounds_a_run_and_what_it_leaves_is_no_failure(dredge, table):
    total_bytes = sum(file.stat().st_size for file in table.data_files())
    report = dredge.json("compact", *table.args, "--max-bytes", total_bytes // 2)
    assert report["outcome"] == "done" and total_bytes // 3 < report["removed_bytes"] <= total_bytes // 2
    assert report["removed_bytes"] + report["left_bytes"] == total_bytes
    assert "higher limit" in dredge("compact", *table.args, "--max-bytes", 1).stdout
    assert_same_rows(table.read(), ROWS)


def test_a_conflict_costs_only_its_group(dredge, table):
    """S20: a compaction undid a concurrent delete."""
    hook = on_output(1, lambda file: table.delete("id = 4"))
    report = dredge.json("compact", *table.args, hook=hook, status=7)
    [lost] = report["skipped"]
    assert (lost["partition"], lost["cause"], lost["data_files"], lost["path"]) == (
        "part=1",
        "conflict",
        5,
        None,
    )
    assert report["outcome"] == "partial" and report["commits"][0]["groups"] == 2
    assert len(table.data_files()) == 7
    assert_same_rows(table.read(), [row for row in ROWS.to_pylist() if row["id"] != 4])
    assert_no_stray_outputs(table)


def test_a_batch_that_is_lost_whole_does_not_stop_the_later_ones(dredge, table):
    hook = on_output(1, lambda file: table.delete(f"id = {file.parent.name.removeprefix('part=')}"))
    report = start_slowly(dredge, table, hook).wait(status=7).json
    assert len(report["commits"]) == 2 and [skip["cause"] for skip in report["skipped"]] == ["conflict"]
    assert table.read().num_rows == 149


def test_losing_every_group_to_another_run_is_a_conflict(dredge, table, tmp_path):
    """S14: a repeated commit deleted its own live outputs."""
    hook = on_output(1, lambda file: dredge("compact", *table.args, "--state", tmp_path / "rival.db"))
    report = dredge.json("compact", *table.args, hook=hook, status=4)
    assert report["outcome"] == "conflict" and report["commits"] == [] and len(report["skipped"]) == 3
    assert_no_stray_outputs(table)
    assert_next_run_finishes(dredge, table)


def test_an_append_meanwhile_costs_nothing(dredge, table):
    hook = on_output(1, lambda file: table.append(sample_rows(150, 3, partitions=3)))
    report = dredge.json("compact", *table.args, hook=hook)
    assert report["after"]["data_files"] == 6 and report["after"]["stored_rows"] == 153
    assert_same_rows(table.read(), sample_rows(0, 153, partitions=3))


def test_a_damaged_file_costs_only_its_group(dredge, table):
    damaged = table.data_files()[0]
    os.truncate(damaged, 100)
    result = dredge("compact", *table.args, status=7)
    assert result.stderr.count("\n") == 1 and str(damaged) in result.stderr
    assert "part=0, 5 files" in result.stdout and len(table.data_files()) == 7
    assert dredge.json("compact", *table.args, status=1)["outcome"] == "failed"
    assert_no_stray_outputs(table)


@pytest.mark.parametrize("shown_by", ["footer", "values"])
def test_files_that_the_engine_cannot_take_are_named_and_their_group_goes_on(dredge, tmp_path, shown_by):
    table = Iceberg(tmp_path / "lake")
    for day in (1, 2):
        table.append(pa.table({"day": pa.array([day], pa.date32())}))
    odd_files = [str(table.folder / f"imported-{number}.parquet") for number in range(5)]
    for path in odd_files:
        # Spark 2 wrote ancient dates in another calendar.
        rows = pa.table({"day": pa.array([-500_000], pa.date32())})
        pq.write_table(rows.replace_schema_metadata({"org.apache.spark.version": "2.4.8"}), path)
    table.load().add_files(odd_files)
    if shown_by == "footer":  # They have no field ids, and now no mapping either.
        table.load().transaction().remove_properties("schema.name-mapping.default").commit_transaction()

    report = dredge.json("compact", *table.args, status=7)
    assert sorted(skip["path"] for skip in report["skipped"]) == odd_files
    assert {skip["cause"] for skip in report["skipped"]} == {"unsupported"}
    assert (report["removed_files"], report["added_files"], len(table.data_files())) == (2, 1, 6)
    (output,) = table.folder.rglob("dredge-*.parquet")
    assert int(output.stem.split("-")[-2]) <= 2, "each odd file cost an attempt of its own"
    before = folder_snapshot(table.root)
    assert dredge.json("compact", *table.args, status=3)["outcome"] == "refused"
    assert folder_snapshot(table.root) == before


def test_a_failed_proof_stops_the_run_with_nothing_more_committed(dredge, table):
    report = (
        start_slowly(dredge, table, on_output(2, lambda file: os.truncate(file, 100))).wait(status=7).json
    )
    assert len(report["commits"]) == 1 and report["error"]["cause"] == "unproven"
    assert [skip["message"].startswith("not started") for skip in report["skipped"]] == [False, True]
    assert_no_stray_outputs(table)
    assert_next_run_finishes(dredge, table)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_stops_the_run_and_keeps_what_was_committed(dredge, table, number):
    before = folder_snapshot(table.root)
    run = start_slowly(dredge, table, on_output(1, lambda file: run.signal(number)))
    assert run.wait(status=1).json["outcome"] == "cancelled"
    assert folder_snapshot(table.root) == before

    run = start_slowly(dredge, table, on_output(2, lambda file: run.signal(number)))
    report = run.wait(status=7).json
    assert [commit["version"] for commit in report["commits"]] == [str(table.version())]
    assert [skip["cause"] for skip in report["skipped"]] == ["cancelled"] * 2
    assert len(table.data_files()) == 11
    assert_no_stray_outputs(table)
    assert_next_run_finishes(dredge, table)


def test_a_signal_during_the_last_commit_is_too_late_to_matter(dredge, delta):
    def interrupt(event, file):
        if event == "after_put":
            run.signal(signal.SIGTERM)

    run = dredge.start("compact", *delta.args, "--json", hook=interrupt)
    assert run.wait().json["after"]["data_files"] == 3


def test_a_kill_just_before_a_commit_and_after_one_is_repaired_by_the_next_run(dredge, table):
    """S14, S30: after a crash, a rerun deleted live outputs, or a partial file spoiled the table."""

    def kill_before_commit(event, file):
        if event == "before_put" or file.endswith(".metadata.json"):
            run.signal(signal.SIGKILL)
            return FAIL

    version = table.version()
    run = start_slowly(dredge, table, kill_before_commit)
    run.wait(status=-signal.SIGKILL)
    assert table.version() == version

    run = start_slowly(dredge, table, on_output(2, lambda file: run.signal(signal.SIGKILL)))
    run.wait(status=-signal.SIGKILL)
    assert len(table.data_files()) == 11
    assert_next_run_finishes(dredge, table)


def test_a_kill_between_a_commit_and_its_check_leaves_nothing_to_do(dredge, delta):
    """S14: a repeated commit deleted its own live outputs."""

    def kill(event, file):
        if event == "after_put":
            run.signal(signal.SIGKILL)

    run = dredge.start("compact", *delta.args, hook=kill)
    run.wait(status=-signal.SIGKILL)
    assert dredge.json("compact", *delta.args)["outcome"] == "nothing_to_do"
    assert_next_run_finishes(dredge, delta)


def test_after_an_unknown_outcome_no_file_is_deleted(dredge, delta, tmp_path):
    """S13: after a failed reply, the files of a commit that had landed were cleaned up."""
    in_flight = tmp_path / "in-flight"

    def delay_the_commit(event, file):
        if event == "after_put":
            os.rename(file, in_flight)
            return FAIL

    report = dredge.json("compact", *delta.args, hook=delay_the_commit, status=5)
    assert report["outcome"] == "unknown" and report["leftover_files"] == 3
    assert report["unknown_commit_id"] in in_flight.read_text()
    in_flight.rename(delta.folder / f"_delta_log/{5:020}.json")
    assert len(delta.data_files()) == 3
    assert_same_rows(delta.read(), ROWS)


def test_a_commit_that_reads_back_wrong_is_a_failure_and_nothing_is_deleted(dredge, delta):
    def drop_a_remove(event, file):
        if event == "after_put" and Path(file).parent.name == "_delta_log":
            lines = Path(file).read_text().splitlines(keepends=True)
            lines.remove(next(line for line in lines if line.startswith('{"remove"')))
            Path(file).write_text("".join(lines))

    report = start_slowly(dredge, delta, drop_a_remove).wait(status=1).json
    assert report["outcome"] == "failed" and report["error"]["cause"] == "unproven"
    assert "on top of 4" in report["error"]["message"] and "still live" in report["error"]["message"]
    assert delta.version() == 5 and all(file.exists() for file in delta.data_files())
