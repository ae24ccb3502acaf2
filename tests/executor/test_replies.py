"""What dredge makes of its workers' replies. The driver and the workers are real, and Spark is not."""

import inspect
import os
import shutil
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from delta import log
from harness.rows import assert_same_rows, folder_snapshot
from harness.service import until
from harness.tables import Delta, Iceberg, sample_rows

ROWS = sample_rows(0, 100, partitions=2)


def strays(table):
    return set(table.folder.rglob("dredge-*.parquet")) - set(table.data_files())


def test_of_two_attempts_and_a_repeated_reply_only_the_first_counts(dredge, fake, new_table):
    @fake.does
    def answer_thrice(task):
        first, second = task.run(), task.run()
        return first + first + second

    table = new_table(partition_by=["part"]).fill(5, partitions=2)
    report = dredge.json("compact", *table.args, *fake.args, env={"FAKE_SLOTS": 1})
    assert (report["added_files"], report["spark"]["tasks"]) == (2, 2)
    assert report["spark"]["ignored_replies"] >= 2
    assert_same_rows(table.read(), ROWS)
    assert len(strays(table)) == 2 and fake.has("stopped")
    output = table.data_files()[0]
    assert report["run_id"] in dredge("ledger", "--file", output, "--json").stdout

    (fake.folder / "submitted.json").unlink()
    assert dredge.json("compact", *table.args, *fake.args)["outcome"] == "nothing_to_do"
    assert not fake.submitted


def test_a_repeated_reply_does_not_answer_the_groups_next_task(dredge, fake, tmp_path):
    @fake.does
    def answer_twice(task):
        return task.run() * 2

    table = Delta(tmp_path / "lake").fill(6)
    refused = table.data_files()[0]
    rows, whole = table.read(), refused.read_bytes()
    refused.write_bytes(whole[:-4] + b"PARE")
    report = dredge.json("compact", *table.args, *fake.args, status=7)
    assert (report["spark"]["tasks"], report["removed_files"], report["added_files"]) == (2, 5, 1)
    refused.write_bytes(whole)
    assert_same_rows(table.read(), rows)


def test_results_are_committed_while_others_are_awaited(dredge, fake, tmp_path):
    @fake.does
    def hold_the_first(task):
        if task.number == 1:
            task.wait_for("go")
        return task.run()

    table = Delta(tmp_path / "lake", ["part"]).fill(2, rows_per_commit=34, partitions=34)
    options = ["--min-input-files=2", "--memory=32MiB", "--json"]  # A batch then has 32 groups at most.
    run = dredge.start("compact", *table.args, *fake.args, *options)
    until(lambda: log.newest_version(table.folder) >= 2, run.stderr)
    fake.mark("go")
    batches = [commit["groups"] for commit in run.wait().json["commits"]]
    assert len(batches) > 1 and sum(batches) == 34
    assert_same_rows(table.read(), sample_rows(0, 68, partitions=34))


def test_a_large_partition_is_cut_for_the_cluster(dredge, fake, tmp_path):
    table = Delta(tmp_path / "lake").fill(24, rows_per_commit=10)
    target = f"--target-size={2 * table.data_files()[0].stat().st_size + 100}"
    assert len(dredge.json("compact", *table.args, target, "--dry-run")["groups"]) == 1
    assert dredge.json("compact", *table.args, target, *fake.args)["spark"]["tasks"] == 3
    assert_same_rows(table.read(), sample_rows(0, 240))
    assert dredge.json("compact", *table.args, target, *fake.args)["outcome"] == "nothing_to_do"


def test_no_cut_leaves_an_earlier_runs_files_for_a_second_run(dredge, fake, tmp_path):
    """Alone they gain nothing, so a part that has only them must join its neighbour."""
    table, ids = Delta(tmp_path / "lake"), iter(range(0, 20, 2))
    command = ["compact", *table.args, "--target-size=12KiB", "--codec=zstd", "--min-input-files=2"]
    for appends, sources in [(8, 8), (2, 4 + 2)]:
        for _ in range(appends):  # Twice the target in Snappy, and small in zstd.
            table.append(sample_rows(next(ids), 2).set_column(2, "name", [["x" * 600_000, None]]))
        rows = table.read()
        assert dredge.json(*command, *fake.args)["removed_files"] == sources
        assert dredge.json(*command, *fake.args)["outcome"] == "nothing_to_do"
        assert_same_rows(table.read(), rows)


def test_a_table_may_be_named_relative_to_a_folder_that_workers_are_not_in(dredge, fake, delta):
    fake.replace_with(f"cd /\n{fake.submit.read_text()}")
    assert dredge.json("compact", delta.folder.name, *fake.args, cwd=delta.folder.parent)["added_files"] == 2
    assert_same_rows(delta.read(), ROWS)


def test_a_writer_wins_against_the_cluster(dredge, fake, new_table):
    @fake.does
    def dawdle(task):
        frames = task.run()
        task.mark(f"ran-{task.number}")
        task.wait_for("go")
        return frames

    table = new_table(partition_by=["part"]).fill(5, partitions=2)
    run = dredge.start("compact", *table.args, *fake.args, "--json")
    fake.wait_for("ran-1")
    table.delete("id = 1")
    fake.mark("go")
    (skip,) = run.wait(status=7).json["skipped"]
    assert (skip["partition"], skip["cause"]) == ("part=1", "conflict") and not strays(table)
    assert_same_rows(table.read(), [row for row in ROWS.to_pylist() if row["id"] != 1])


def test_refusals_and_damage_are_reported_as_they_are_locally(dredge, fake, tmp_path):
    endings = []
    for name, options in {"here": [], "there": fake.args}.items():
        table = Iceberg(tmp_path / name, ["part"]).fill(6, rows_per_commit=30, partitions=3)
        files = {
            part: [f for f in table.data_files() if f.parent.name == f"part={part}"] for part in range(3)
        }
        for encrypted in files[0][:2]:
            encrypted.write_bytes(encrypted.read_bytes()[:-4] + b"PARE")
        files[1][0].write_bytes(bytes(files[1][0].stat().st_size))
        files[2][0].unlink()
        report = dredge.json("compact", *table.args, *options, status=7)
        skips = sorted((s["partition"], s["cause"], s["data_files"]) for s in report["skipped"])
        endings.append((skips, report["removed_files"], report["outcome"]))
        assert {s["path"] for s in report["skipped"]} == {None, *(f"file://{f}" for f in files[0][:2])}
        assert not strays(table)
    causes = [cause for _, cause, _ in endings[0][0]]
    assert endings[0] == endings[1] and causes == ["unsupported", "unsupported", "corrupt", "not_found"]


def test_a_reply_to_another_task_is_not_believed(dredge, fake, delta):
    @fake.does
    def swap(task):
        return [(kind, 3 - number, reply) for kind, number, reply in task.run()]

    error = dredge.json("compact", *delta.args, *fake.args, status=1)["error"]
    assert error["cause"] == "unproven" and "is that of another task" in error["message"]
    assert delta.version() == 4


def fails_after_a_sound_reply(dredge, fake, delta, second):
    """Gives the error, once it is clear that the first reply was not committed either."""

    @fake.does
    def deliver_both_in_order(task):
        ((kind, number, reply),) = task.run()
        if number == 1:
            (task.folder / "reply").write_bytes(reply)
            task.mark("first")
            return []
        task.wait_for("first")
        flipped = reply[:-9] + bytes([reply[-9] ^ 1]) + reply[-8:]
        second = {"damaged": (kind, 2, flipped), "unknown": (b"?", 2, reply)}[os.environ["SECOND"]]
        return [(kind, 1, (task.folder / "reply").read_bytes()), second]

    error = dredge.json("compact", *delta.args, *fake.args, env={"SECOND": second}, status=1)["error"]
    assert delta.version() == 4
    assert len(strays(delta)) == 1  # dredge never learnt the name of the second.
    return error


def test_a_damaged_reply_takes_the_sound_ones_of_its_batch_with_it(dredge, fake, delta):
    error = fails_after_a_sound_reply(dredge, fake, delta, "damaged")
    assert error["cause"] == "unproven" and "checksum" in error["message"]


def test_a_message_of_an_unknown_kind_takes_the_open_batch_with_it(dredge, fake, delta):
    error = fails_after_a_sound_reply(dredge, fake, delta, "unknown")
    assert error["cause"] == "corrupt" and "a message of kind" in error["message"]


def test_an_output_that_changed_after_its_proof_is_not_committed(dredge, fake, tmp_path):
    @fake.does
    def shorten_the_second_output(task):
        frames = task.run()
        (output,) = Path(os.environ["LAKE"]).glob("dredge-*-00001.parquet")
        output.write_bytes(output.read_bytes()[:-1])
        return frames

    table = Delta(tmp_path / "lake").fill(2, rows_per_commit=2000)
    before = folder_snapshot(table.folder)
    command = ["compact", *table.args, *fake.args, "--sort=id", "--target-size=4KiB"]
    error = dredge.json(*command, env={"LAKE": table.folder}, status=1)["error"]
    assert error["cause"] == "unproven" and "where the worker on" in error["message"]
    assert folder_snapshot(table.folder) == before


@pytest.mark.parametrize(("has_copy", "words"), [("", "does not see the files"), ("1", "finds no such file")])
def test_a_disk_that_the_workers_do_not_share_is_named(dredge, fake, delta, has_copy, words):
    @fake.does
    def work_on_another_disk(task):
        lake = Path(os.environ["LAKE"])
        for partition in lake.glob("part=*"):
            partition.rename(task.folder / partition.name)
            if os.environ["HAS_COPY"]:
                shutil.copytree(task.folder / partition.name, partition)
        frames = task.run()
        for partition in task.folder.glob("part=*"):
            shutil.rmtree(lake / partition.name, ignore_errors=True)
            partition.rename(lake / partition.name)
        return frames

    before, env = folder_snapshot(delta.folder), {"LAKE": delta.folder, "HAS_COPY": has_copy}
    result = dredge("compact", *delta.args, *fake.args, "--where=part = 0", env=env, status=2)
    assert words in result.stderr and "mounted at the same path on every worker" in result.stderr
    assert folder_snapshot(delta.folder) == before


def test_groups_that_would_start_after_the_deadline_are_left(dredge, fake, delta):
    @fake.does
    def queue_for_a_while(task):
        time.sleep(3)
        return task.run()

    report = dredge.json("compact", *delta.args, *fake.args, "--max-time=3s")
    assert (report["removed_files"], report["left_files"], report["skipped"]) == (5, 5, [])
    assert_same_rows(delta.read(), ROWS)


def test_the_workers_follow_the_options_and_share_the_rates(dredge, fake, delta):
    @fake.does
    def record_the_program(task):
        options = inspect.getclosurevars(task.function).nonlocals["program"].options
        (task.folder / "options").write_text(" ".join(options))
        return task.run()

    options = ["--codec=gzip", "--sort=id desc", "--io-per-second=1GiB", "--spark-worker-memory=64MiB"]
    dredge("compact", *delta.args, *fake.args, *options)
    assert (fake.folder / "options").read_text() == f"--io-per-second={2**29} --threads=1 --memory={2**26}"
    for file in map(pq.ParquetFile, delta.data_files()):
        ids = file.read()["id"].to_pylist()
        assert file.metadata.row_group(0).column(0).compression == "GZIP" and ids == sorted(ids, reverse=True)


def test_a_worker_refuses_what_is_no_order(dredge):
    for stdin, words in [(b"", "ends early"), (b"\1" + bytes(7) + b"x" + bytes(8), "checksum")]:
        result = dredge("worker", stdin=stdin, status=1)
        assert words in result.stderr and not result.stdout
