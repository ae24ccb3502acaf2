"""Races and faults while committing. The rival is PyIceberg."""

import gzip
import signal
import threading
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.types import LongType, StringType

from harness.hooks import FAIL
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import sample_rows
from iceberg.support import (
    EAGER,
    IMPATIENT,
    Hinted,
    LateCommit,
    after_planning,
    assert_sound_commit,
    at,
    before_commit,
    edit_metadata,
    metadata_of,
    on_each,
    recreate,
    roll_back,
    unreferenced_files,
)


def operations(table):
    return [snapshot.summary.operation.value for snapshot in table.load().snapshots()]


def appender(table, first_id, partitions=1):
    return lambda: table.append(sample_rows(first_id, 20, partitions))


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_commit_is_rebased_over_appends_that_win_the_race(dredge, either_catalog, version):
    table = either_catalog(["part"], IMPATIENT | {"format-version": version}).fill(2, partitions=2)
    hook = before_commit(appender(table, 40, 2), appender(table, 60, 2))

    report = dredge.json("compact", *table.args, *EAGER, hook=hook)

    assert [commit["attempts"] for commit in report["commits"]] == [3]
    assert_same_rows(table.read(), sample_rows(0, 80, 2))
    assert len(table.data_files()) == 2 + 4
    assert_sound_commit(metadata_of(table))
    assert not unreferenced_files(table)


def test_the_version_is_not_taken_from_a_writer_that_gets_there_at_the_last_moment(dredge, tmp_path):
    table = Hinted(tmp_path, properties=IMPATIENT).fill(2)

    dredge("compact", *table.args, *EAGER, hook=at("before_put", appender(table, 40)))

    assert operations(table) == ["append"] * 3 + ["replace"]
    assert_same_rows(table.read(), sample_rows(0, 60))


@pytest.mark.parametrize("spelling", ["gz.metadata.json", "metadata.json.gz"])
def test_a_version_that_a_rival_took_under_another_spelling_is_not_taken_again(dredge, tmp_path, spelling):
    table = Hinted(tmp_path, properties=IMPATIENT).fill(2)
    version = table.catalog.hinted_version() + 1
    plain = table.catalog.version_path(version)

    def append_compressed():
        table.append(sample_rows(40, 20))
        plain.with_name(f"v{version}.{spelling}").write_bytes(gzip.compress(plain.read_bytes()))
        plain.unlink()

    dredge("compact", *table.args, *EAGER, hook=before_commit(append_compressed))

    assert not plain.exists()
    assert_same_rows(table.read(), sample_rows(0, 60))


def test_a_hint_that_cannot_be_moved_is_no_failed_commit(dredge, tmp_path):
    table = Hinted(tmp_path).fill(2)
    hook = on_each(lambda *event: event == ("before_put", "version-hint.text"), lambda: FAIL)

    assert dredge.json("compact", *table.args, *EAGER, hook=hook)["outcome"] == "done"

    table.catalog.advance_hint()
    assert operations(table) == ["append", "append", "replace"]
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_no_commit_lands_at_a_version_that_metadata_cleanup_has_freed(dredge, tmp_path):
    table = Hinted(tmp_path, properties=IMPATIENT).fill(2)

    def commit_and_clean():
        for first_id in (40, 60, 80):
            table.append(sample_rows(first_id, 20))
        for version in range(1, table.catalog.hinted_version()):
            table.catalog.version_path(version).unlink()

    dredge("compact", *table.args, *EAGER, hook=before_commit(commit_and_clean))

    assert_same_rows(table.read(), sample_rows(0, 100))
    assert operations(table) == ["append"] * 5 + ["replace"]


def test_no_commit_lands_in_a_hinted_table_that_was_made_anew(dredge, tmp_path):
    table = Hinted(tmp_path, properties=IMPATIENT).fill(2)

    def make_anew():
        version = table.catalog.hinted_version()
        table.catalog.hint.unlink()
        for path in table.folder.glob("metadata/v*.json"):
            path.unlink()
        for first_id in (100, 120):
            table.append(sample_rows(first_id, 20))
        assert table.catalog.hinted_version() == version

    dredge("compact", *table.args, *EAGER, hook=before_commit(make_anew), status=4)

    assert_same_rows(table.read(), sample_rows(100, 40))


def test_a_retry_rewrites_its_manifests_if_the_rival_merged_them(dredge, sql_table):
    table = sql_table(["part"], IMPATIENT).fill(2, partitions=2)
    merging = {"commit.manifest-merge.enabled": "true", "commit.manifest.min-count-to-merge": "2"}
    edit_metadata(table, lambda metadata: metadata["properties"].update(merging))

    dredge("compact", *table.args, *EAGER, hook=before_commit(appender(table, 40, 2)))

    assert metadata_of(table)["snapshots"][-1]["summary"]["manifests-replaced"] == "1"
    assert_same_rows(table.read(), sample_rows(0, 60, 2))
    rivals_manifest = (
        Path(table.load().snapshots()[-2].manifest_list).stem[-36:] + "-m0.avro"
    )  # Merged at once.
    assert [path.name for path in unreferenced_files(table)] == [rivals_manifest]


def test_a_conflict_costs_only_the_group_that_it_touches(dredge, either_catalog):
    table = either_catalog(["part"], IMPATIENT).fill(2, partitions=2)

    report = dredge.json(
        "compact", *table.args, *EAGER, hook=before_commit(lambda: table.delete("id = 3")), status=7
    )

    assert [(skip["partition"], skip["cause"]) for skip in report["skipped"]] == [("part=1", "conflict")]
    assert sorted(table.read()["id"].to_pylist()) == [i for i in range(40) if i != 3]
    assert [path.parent.name for path in table.data_files()] == ["part=0", "part=1", "part=1"]
    assert_sound_commit(metadata_of(table))
    assert not unreferenced_files(table)


RIVALS = {
    "removed": lambda table: table.delete("id < 20"),
    "rolled the branch back": roll_back,
    "dropped and created again": recreate,
    "format version": lambda table: table.load().transaction().upgrade_table_version(2).commit_transaction(),
}


@pytest.mark.parametrize("what", RIVALS)
def test_dredge_gives_way_and_leaves_no_trace(dredge, sql_table, what):
    table = sql_table(["part"], {"format-version": "1"}).fill(2)
    table.append(sample_rows(101, 1, 2))  # So that a rollback leaves every source live.
    before = folder_snapshot(table.root)
    left_by_rival = {}

    def rival():
        own = folder_snapshot(table.root).keys() - before.keys()
        RIVALS[what](table)
        left_by_rival.update(
            {name: digest for name, digest in folder_snapshot(table.root).items() if name not in own}
        )

    result = dredge("compact", *table.args, *EAGER, hook=after_planning(rival), status=4)

    assert what in result.stdout + result.stderr
    assert folder_snapshot(table.root) == left_by_rival


def test_schema_and_spec_changes_by_a_rival_are_kept(dredge, sql_table):
    table = sql_table(["part"]).fill(2, partitions=2)

    def evolve():
        with table.load().update_schema() as schema:
            schema.add_column("extra", StringType()).update_column("part", LongType())
        with table.load().update_spec() as spec:
            spec.add_identity("name")

    dredge("compact", *table.args, *EAGER, hook=after_planning(evolve))

    loaded = table.load()
    assert loaded.current_snapshot().schema_id == loaded.schema().schema_id == 1
    assert len(loaded.spec().fields) == len(table.data_files()) == 2
    assert_same_rows(table.read(), sample_rows(0, 40, 2).append_column("extra", pa.nulls(40)))
    assert len(table.read("part = 1")) == 20


def test_dredge_stops_after_the_tables_number_of_retries(dredge, either_catalog):
    table = either_catalog(properties=IMPATIENT | {"commit.retry.num-retries": "1"}).fill(2)
    hook = before_commit(appender(table, 40), appender(table, 60))

    result = dredge("compact", *table.args, *EAGER, hook=hook, status=4)

    assert "2 attempts" in result.stdout + result.stderr
    assert operations(table) == ["append"] * 4
    assert not unreferenced_files(table)


def test_waits_are_capped_and_end_at_the_tables_timeout(dredge, handmade):
    limits = {"num-retries": 1000, "min-wait-ms": 10**9, "max-wait-ms": 1, "total-timeout-ms": 10**9}
    table = handmade(properties={f"commit.retry.{key}": str(value) for key, value in limits.items()})
    table.commit(table.data([1]), table.data([2]))

    dredge("compact", *table.args, *EAGER, hook=before_commit(table.commit), timeout_seconds=60)
    table.document["properties"]["commit.retry.total-timeout-ms"] = "0"
    table.commit()  # Without the compaction.
    dredge("compact", *table.args, *EAGER, hook=before_commit(table.commit), status=4)


def test_S14_of_two_runs_with_the_same_plan_one_commits(dredge, either_catalog, tmp_path):
    table = either_catalog(properties=IMPATIENT).fill(3)
    command = ["compact", *table.args, *EAGER]

    dredge(*command, hook=before_commit(lambda: dredge(*command, "--state", tmp_path / "rival.db")), status=4)

    assert operations(table).count("replace") == 1
    assert_same_rows(table.read(), sample_rows(0, 60))
    assert not unreferenced_files(table)


def test_S14_a_run_killed_just_after_its_commit_is_not_repeated(dredge, tmp_path):
    table = Hinted(tmp_path).fill(3)
    run = dredge.start(
        "compact", *table.args, *EAGER, hook=at("after_put", lambda: run.signal(signal.SIGKILL))
    )
    run.wait(status=-signal.SIGKILL)

    assert dredge.json("compact", *table.args, *EAGER)["commits"] == []

    table.catalog.advance_hint()
    assert operations(table).count("replace") == 1
    assert_same_rows(table.read(), sample_rows(0, 60))


SNAPSHOT_COMMANDS = pytest.mark.parametrize(
    "command", [["compact", *EAGER], ["rewrite-manifests"]], ids=lambda words: words[0]
)


@SNAPSHOT_COMMANDS
def test_a_commit_whose_answer_is_lost_is_found_again(dredge, tmp_path, command):
    table = Hinted(tmp_path).fill(2)

    report = dredge.json(*command, *table.args, hook=at("after_put", lambda: FAIL))

    table.catalog.advance_hint()
    assert [commit["version"] for commit in report["commits"]] == [str(table.version())]
    assert_same_rows(table.read(), sample_rows(0, 40))
    assert not unreferenced_files(table)


@SNAPSHOT_COMMANDS
def test_a_commit_that_may_still_land_keeps_all_its_files(dredge, tmp_path, command):
    table = Hinted(tmp_path, properties=IMPATIENT).fill(2)
    late = LateCommit(table, tmp_path / "request")

    report = dredge.json(*command, *table.args, hook=at("after_put", late.delay), status=5)

    late.land()
    assert (report["unknown_commit_id"], report["commits"]) == (str(table.version()), [])
    assert_same_rows(table.read(), sample_rows(0, 40))
    assert dredge.json(*command, *table.args)["outcome"] == "nothing_to_do"


@pytest.mark.parametrize(("retries", "wait_ms", "status"), [(0, 10**9, 5), (10**6, 10, 0)])
def test_a_late_commit_is_looked_for_as_often_as_the_table_says(dredge, tmp_path, retries, wait_ms, status):
    limits = {"num-retries": retries, "min-wait-ms": wait_ms, "max-wait-ms": wait_ms}
    properties = {f"commit.status-check.{key}": str(value) for key, value in limits.items()}
    table = Hinted(tmp_path, properties=properties).fill(2)
    late = LateCommit(table, tmp_path / "request")

    def delay():
        failure = late.delay()
        if retries:  # Long after the default three looks.
            threading.Timer(1, late.arrive).start()
        return failure

    dredge("compact", *table.args, *EAGER, hook=at("after_put", delay), status=status, timeout_seconds=60)


@pytest.mark.parametrize("retries", ["0", "1"])
def test_a_taken_version_that_cannot_be_read_may_be_dredges_own(dredge, tmp_path, retries):
    table = Hinted(tmp_path, properties=IMPATIENT | {"commit.retry.num-retries": retries}).fill(2)
    target = table.catalog.next_version_path()

    dredge("compact", *table.args, *EAGER, hook=at("before_put", target.touch), status=5)

    assert list(table.folder.rglob("dredge-*.parquet"))


def test_a_failure_to_write_any_metadata_file_leaves_the_table_as_it_was(dredge, either_catalog):
    table = either_catalog().fill(2)
    before = folder_snapshot(table.root)

    for name in ["-m0.avro", "-m1.avro", "/snap-", ".metadata.json"]:
        result = dredge(
            "compact", *table.args, *EAGER, hook=lambda _, file, name=name: name in file and FAIL, status=1
        )
        assert name in result.stderr + result.stdout
        assert folder_snapshot(table.root) == before
