"""`vacuum`: which data, vector and change files go, on logs whose times are set by hand."""

import shutil
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from cleanup.expired import once
from harness import leases
from harness.rows import folder_snapshot
from tests.delta import log
from tests.delta.past import FORCED, assert_refused, backdate, clean, ms_ago, sweep_orphans, versions

VECTORS = log.protocol(["changeDataFeed"], both=["deletionVectors"])


def vacuum(dredge, table, *options, **run):
    return clean(dredge, "vacuum", table.folder, *options, **run)


def files(*numbers):
    return {f"{number}.parquet" for number in numbers}


def test_every_version_that_was_current_within_the_retention_stays(dredge, past):
    table = past().overwrite(30, 20, 7.01, 6.99, 1)
    log_before = folder_snapshot(table.folder / "_delta_log")
    report = vacuum(dredge, table)
    assert report["deleted"] == files(1, 2)
    assert (versions(report, "dropped"), report["oldest_version"]) == ([1, 2], "3")
    assert folder_snapshot(table.folder / "_delta_log") == log_before
    table.assert_readable([0, 3, 4, 5])
    dredge("verify", table.folder, "--files")
    again = vacuum(dredge, table)
    assert (again["outcome"], again["dropped_versions"], again["oldest_version"]) == (
        "nothing_to_do",
        [],
        "3",
    )
    table.append(pa.table({"id": [9]}))
    log.assert_ids(table, [5, 9])


@pytest.mark.parametrize(
    ("committed", "stamped", "goes"),
    [(8, 9, True), (6, 9, False), (9, 6, False), (8, None, True), (6, None, False)],
)
def test_a_remove_is_dated_by_the_later_of_its_stamp_and_its_commit(dredge, past, committed, stamped, goes):
    table = past().write(20, add=[1, 2])
    table.commit(committed, log.remove(table.file(1), deletionTimestamp=stamped and ms_ago(stamped)))
    report = vacuum(dredge, table)
    assert report["deleted"] == (files(1) if goes else set())
    spark_would_delete = not stamped or stamped > 7
    assert set(report["reasons"]) == (files(1) if spark_would_delete and not goes else set())


@pytest.mark.parametrize(("file_days", "stamp_days", "goes"), [(8, 8, True), (8, 6, False), (6, 8, False)])
def test_with_commit_timestamps_both_clocks_must_be_past_the_cutoff(
    dredge, past, file_days, stamp_days, goes
):
    table = past(log.protocol(["inCommitTimestamp"]), enableInCommitTimestamps="true").write(20, add=[1, 2])
    info = {"commitInfo": {"inCommitTimestamp": ms_ago(stamp_days)}}
    table.write(file_days, remove=[1], stamped_days_ago=9, also=[info])
    assert vacuum(dredge, table)["deleted"] == (files(1) if goes else set())


def test_a_file_that_was_written_within_the_retention_stays(dredge, past):
    table = past().overwrite(30, 20, 10)
    backdate(table.folder / "1.parquet", 6.99)
    backdate(table.folder / "2.parquet", 7.01)
    report = vacuum(dredge, table)
    assert (report["deleted"], set(report["reasons"]), versions(report, "dropped")) == (
        files(2),
        files(1),
        [2],
    )


def test_a_longer_retention_is_honoured_though_the_checkpoint_has_forgotten(dredge, past):
    table = past().overwrite(50, 40, 10, 9).checkpoint(4)
    assert not any(pq.read_table(log.log_file(table.folder, 4, "checkpoint.parquet"))["remove"].to_pylist())
    report = vacuum(dredge, table, "--older-than", "30d")
    assert (report["deleted"], set(report["reasons"])) == (files(1), files(2, 3))
    table.assert_readable([2, 3, 4])
    assert report["warnings"] == []

    for version in range(4):
        log.log_file(table.folder, version).unlink()
    report = vacuum(dredge, table, "--older-than", "30d")
    assert report["deleted"] == set()
    assert "the log starts at version 4" in report["warnings"][0]


@pytest.mark.parametrize(
    ("properties", "options", "reason"),
    [
        ({}, ["--retain-last", 3], "the last 3 versions"),
        ({"dredge.rollback-window": "25d"}, [], "rollback window"),
        ({"dredge.audit-window": "25d"}, [], "audit window"),
    ],
)
def test_counts_and_windows_keep_more_and_say_so(dredge, past, properties, options, reason):
    table = past(**properties).overwrite(40, 30, 20, 10)
    report = vacuum(dredge, table, *options, *FORCED)
    assert (report["deleted"], report["reasons"]) == (files(1), dict.fromkeys(files(2, 3), reason))
    assert [(held["version"], held["reason"]) for held in report["held_versions"]] == [
        ("2", reason),
        ("3", reason),
    ]
    table.assert_readable([2, 3, 4])


@pytest.mark.parametrize(("kind", "kept"), [("reader", [2]), ("writer", [2, 3])])
def test_a_reader_keeps_its_version_and_a_writer_the_later_ones_too(dredge, past, kind, kept):
    table = past().overwrite(40, 30)
    leases.acquire(dredge, table, kind=kind)
    table.overwrite(20, 10)
    holders = {holder["name"]: holder for holder in dredge.json("inspect", table.folder)["holders"]}
    kept_bytes = sum((table.folder / name).stat().st_size for name in files(*kept))
    assert holders[f"{kind} lease export"]["sole_bytes"] == kept_bytes
    report = vacuum(dredge, table)
    assert report["deleted"] == files(1, 2, 3) - files(*kept)
    assert report["reasons"] == dict.fromkeys(files(*kept), f"{kind} lease export")
    table.assert_readable([*kept, 4])


def test_a_file_with_two_holders_is_freed_by_neither(dredge, past):
    table = past(**{"dredge.rollback-window": "15d"}).overwrite(40, 30, 10, 5)
    size = (table.folder / "1.parquet").stat().st_size
    holders = dredge.json("inspect", table.folder)["holders"]
    shares = {holder["name"]: (holder["pinned_bytes"], holder["sole_bytes"]) for holder in holders}
    assert (shares["deleted file retention"], shares["rollback window"]) == ((size, 0), (2 * size, size))


@pytest.mark.parametrize("command", ["vacuum", "clean-metadata"])
def test_a_lease_on_a_version_that_cannot_be_rebuilt_stops_everything(dredge, past, command):
    table = past().overwrite(50, 45, 40, 35).checkpoint(2, 4)
    leases.acquire(dredge, table, "--at", 1)
    log.log_file(table.folder, 0).unlink()
    assert_refused(
        dredge, command, table.folder, 3, "reader lease export pins a version whose files are unknown"
    )


@pytest.mark.parametrize("holder", ["reader", "writer", "count"])
def test_a_held_version_of_which_only_a_checkpoint_is_left_keeps_its_files(dredge, past, holder):
    """As after a log cleanup that was cut short: commits go before checkpoints."""
    table = past().overwrite(50, 45, 40, 35).checkpoint(1, 4)
    if holder != "count":
        leases.acquire(dredge, table, "--at", 1, kind=holder)
    for version in range(4):
        log.log_file(table.folder, version).unlink()

    report = vacuum(dredge, table, "--retain-last", 4 if holder == "count" else 1)

    assert files(1) <= set(report["reasons"]) - report["deleted"]
    assert dredge.json("verify", table.folder, "--at", 1)["rows"] == 1


@pytest.mark.parametrize("first_commit", [2, 3, 4])
@pytest.mark.parametrize("holder", ["reader", "writer", "count", "window"])
def test_no_cleanup_takes_a_held_version_whose_log_was_cut_short(dredge, past, holder, first_commit):
    table = past(**{"dredge.audit-window": "46d"} if holder == "window" else {})
    table.overwrite(50, 45, 40, 35, 33).checkpoint(1, 4)
    if holder in ("reader", "writer"):
        leases.acquire(dredge, table, "--at", 1, kind=holder, ttl="90d")
    for version in range(first_commit):
        log.log_file(table.folder, version).unlink()
    options = ["--retain-last", 5 if holder == "count" else 1]

    for command in ("vacuum", "clean-metadata", "vacuum"):
        clean(dredge, command, table.folder, *options)
    sweep_orphans(dredge, table.folder, later=timedelta(days=8))

    assert dredge.json("verify", table.folder, "--at", 1)["rows"] == 1
    table.assert_readable([4, 5] if holder != "reader" else [5])


def test_an_approved_plan_drops_no_further_version(dredge, past):
    table = past().overwrite(40, 30, 6)
    approval = dredge.json("vacuum", table.folder, status=8)["approval_id"]
    dredge("approvals", "approve", approval)
    backdate(log.log_file(table.folder, 3), 8)
    table.write(7.5, add=[4], remove=[3])
    report = dredge.json("vacuum", table.folder)
    assert versions(report, "dropped") == [1]
    table.assert_readable([2, 3, 4])


@pytest.mark.parametrize("storage", ["u", "p"])
def test_data_and_vector_files_stay_while_any_kept_action_names_them(dredge, past, storage):
    table = past(VECTORS)
    plain, other = (
        log.add(table.folder, range(10), "a.parquet"),
        log.add(table.folder, range(10, 20), "b.parquet"),
    )
    dropped = log.vector(table.folder, [1], storage)
    (dropped_file,) = table.folder.glob("ab/*")
    shared, newest = log.vector(table.folder, [1, 2], storage), log.vector(table.folder, [1, 2, 3], storage)
    first, second, third = (log.changed(plain, deletionVector=vector) for vector in (dropped, shared, newest))
    table.commit(40, plain, log.changed(other, deletionVector=shared))
    for days, old, new in [(30, plain, first), (20, first, second), (10, second, third)]:
        table.commit(days, log.remove(old), new)
    for path in [*table.folder.glob("*.parquet"), *table.folder.glob("ab/*")]:
        backdate(path, 50)
    report = vacuum(dredge, table)
    assert (report["deleted"], versions(report, "dropped")) == ({f"ab/{dropped_file.name}"}, [2])
    assert report["files"][0]["kind"] == "deletes"
    assert [dredge.json("verify", table.folder, "--at", version)["rows"] for version in (1, 3, 4)] == [
        18,
        16,
        15,
    ]


def test_a_vector_file_stays_while_a_remove_names_it_as_a_data_file(dredge, past):
    """That is how Spark protects vectors once their feature has been dropped."""
    table = past(VECTORS).write(40, add=[1])
    masked = log.changed(table.file(2), deletionVector=log.vector(table.folder, [0]))
    (vector,) = table.folder.glob("ab/*")
    backdate(vector, 50)
    table.commit(30, masked)
    table.commit(20, log.remove(masked))
    table.commit(1, log.remove(table.file(1), path=f"ab/{vector.name}", deletionTimestamp=ms_ago(1)))

    assert vacuum(dredge, table)["deleted"] == files(2)
    assert vacuum(dredge, table, later=timedelta(days=7))["deleted"] == {f"ab/{vector.name}"}


def test_a_partition_column_exposes_only_its_own_folders(dredge, past):
    """`_d` is also how `_delta_log` starts."""
    table = past()
    table.commit(50, log.metadata([log.column("id"), log.column("_d")], ["_d"]))
    names = ["_d=1/a", "_data/a", "_delta_log/a", "_d=2"]
    table.commit(40, *(log.remove(table.file(number, name)) for number, name in enumerate(names)))
    for number, name in enumerate(names[:3], 10):
        table.file(number, f"{name}-untracked")

    assert vacuum(dredge, table)["deleted"] == {"_d=1/a"}
    assert sweep_orphans(dredge, table.folder, later=timedelta(seconds=1)) == {"_d=1/a-untracked"}
    assert (table.folder / "_d=1").is_dir()


def test_the_tables_own_retention_counts(dredge, past):
    table = past(deletedFileRetentionDuration="INTERVAL 2 Weeks").overwrite(30, 14.1, 13.9)
    assert vacuum(dredge, table)["deleted"] == files(1)


def test_change_data_goes_with_its_commit_unless_it_is_live_too(dredge, past):
    table = past(VECTORS).write(40, add=[1])
    changes = {
        number: {"cdc": table.file(number, f"_change_data/{number}.parquet")["add"]} for number in (2, 3)
    }
    table.commit(7.01, changes[2], {"cdc": table.file(1)["add"]})
    table.commit(6.99, changes[3])
    report = vacuum(dredge, table)
    assert (report["deleted"], set(report["reasons"])) == (
        {"_change_data/2.parquet"},
        {"_change_data/3.parquet"},
    )
    dredge("verify", table.folder, "--files")


def test_hidden_foreign_and_nested_files_stay_whatever_the_log_removes(dredge, past):
    table = past().write(40, add=[1])
    names = [
        "_stream/a",
        "x/.hidden",
        "_change_data_copy/a",
        "../lake2/a",
        "metadata/a",
        "inner/day=1/a",
        "x/a",
    ]
    removes = [log.remove(table.file(10 + number, name)) for number, name in enumerate(names)]
    (table.folder / "inner" / "_delta_log").mkdir()
    table.commit(30, *removes, log.remove(table.file(1), path=f"_delta_log/{0:020}.json"))
    report = vacuum(dredge, table)
    assert report["deleted"] == {"x/a"}
    assert set(report["reasons"]) == {"../lake2/a", "metadata/a", "inner/day=1/a"}
    assert (table.folder / "../lake2/a").exists()


@pytest.mark.parametrize("column", ["part", "_part"])
def test_s17_files_in_escaped_partitions_really_go(dredge, table, column):
    """A vacuum once reported deletions, and removed nothing where the folder's name was escaped."""
    values = ["a b", "a~b", "a%20b", "10:00"]
    for first in (0, 4):
        replaced = set(table.folder.rglob("*.parquet"))
        rows = pa.table({"id": range(first, first + 4), column: values})
        write_deltalake(table.folder, rows, mode="overwrite", partition_by=[column])
    assert vacuum(dredge, table, later=timedelta(days=6))["deleted"] == set()
    report = vacuum(dredge, table, later=timedelta(days=8))
    assert {table.folder / name for name in report["deleted"]} == replaced
    assert report["deleted_files"] == len(replaced) == 4
    log.assert_ids(table, range(4, 8))


def test_a_shallow_clone_never_deletes_in_its_source(dredge, past, tmp_path):
    source = past().write(50, add=[1, 2])
    clone = type(source)(tmp_path / "clone")
    clone.files = {
        n: log.changed(source.file(n), path=(source.folder / f"{n}.parquet").as_uri()) for n in (1, 2)
    }
    clone.write(40, add=[1, 2, 3]).write(30, remove=[1, 3])
    before = folder_snapshot(source.folder)
    report = vacuum(dredge, clone)
    assert (report["deleted"], set(report["reasons"])) == (files(3), {"../lake/1.parquet"})
    assert folder_snapshot(source.folder) == before
    clone.assert_readable([2])


def test_the_table_is_the_same_however_it_is_named(dredge, past, tmp_path):
    table = past().write(40, add=[1, 2])
    table.files[3] = log.changed(table.file(3), path=(table.folder / "3.parquet").as_uri())
    table.write(30, add=[3]).write(20, remove=[1, 3])
    (tmp_path / "link").symlink_to(table.folder)
    for name in ["lake", "./link/", f"file:{tmp_path}/link/../lake"]:
        report = dredge.json("vacuum", name, "--dry-run", cwd=tmp_path)
        assert report["location"] == str(table.folder)
        assert {file["path"] for file in report["files"]} == {
            str(table.folder / name) for name in files(1, 3)
        }


def commit_at_first_removal(commit):
    return {"hook": once("remove", ".parquet", commit), "all_events": True}


def test_a_restore_between_batches_keeps_what_it_brings_back(dredge, past):
    table = past().write(40, add=range(40)).write(30, add=[50], remove=range(40))
    last = int(Path(dredge.json("vacuum", table.folder, "--dry-run")["files"][-1]["path"]).stem)
    restore = commit_at_first_removal(lambda: table.write(0, add=[last], also=[table.metadata()]))
    report = vacuum(dredge, table, **restore)
    assert (report["deleted"], set(report["reasons"])) == (files(*range(40)) - files(last), files(last))
    log.assert_ids(table, [last, 50])


@pytest.mark.parametrize(
    "change",
    [log.metadata(properties={"delta.deletedFileRetentionDuration": "90 days"}), log.protocol(["future"])],
)
def test_a_new_retention_or_feature_between_batches_stops_the_run(dredge, past, change):
    table = past().write(40, add=range(1, 41)).write(20, remove=range(1, 41))
    report = vacuum(dredge, table, status=7, **commit_at_first_removal(lambda: table.commit(0, change)))
    assert 0 < len(report["deleted"]) < 40
    assert "the table changed" in report["error"]["message"]


@pytest.mark.parametrize("command", ["vacuum", "clean-metadata"])
@pytest.mark.parametrize(
    ("damage", "status", "words"),
    [
        (lambda folder: log.log_file(folder, 2).unlink(), 1, "commit 2 is missing"),
        (lambda folder: log.log_file(folder, 2).write_text(""), 1, "commit 2 is empty"),
        (lambda folder: log.log_file(folder, 2).write_text('{"remove":'), 1, f"{2:020}.json"),
        (lambda folder: log.log_file(folder, 4, "crc").write_text('{"numFiles":2}'), 3, "number of files"),
    ],
)
def test_damage_that_a_checkpoint_hides_from_readers_still_deletes_nothing(
    dredge, past, command, damage, status, words
):
    table = past().overwrite(60, 50, 40, 35).checkpoint(3)
    damage(table.folder)
    table.assert_readable([3])
    assert_refused(dredge, command, table.folder, status, words)


@pytest.mark.parametrize("command", ["vacuum", "clean-metadata"])
@pytest.mark.parametrize(
    ("features", "properties", "words"),
    [
        (["future"], {}, "the feature future"),
        (["coordinatedCommits-preview"], {}, "coordinator"),
        ([], {"delta.coordinatedCommits.commitCoordinator-preview": "x"}, "commitCoordinator"),
        ([], {"deletedFileRetentionDuration": "1 month"}, "deletedFileRetentionDuration"),
    ],
)
def test_what_dredge_does_not_understand_is_refused_by_name(
    dredge, past, command, features, properties, words
):
    table = past().overwrite(60, 50).checkpoint(2)
    table.commit(40, log.protocol(features), table.metadata(**properties))
    assert_refused(dredge, command, table.folder, 3, words)


@pytest.mark.parametrize("first_commit", [0, 3, 5])
def test_vacuum_and_orphans_between_them_leave_only_the_live_files(dredge, past, first_commit):
    """Whichever commits are gone, and though old checkpoints name files that no commit does."""
    table = past().write(60, add=[1, *range(20, 40)])
    for version in range(2, 7):
        table.write(60 - version, add=[version], remove=[version - 1])
    table.checkpoint(1, 5)
    for version in range(first_commit):
        log.log_file(table.folder, version).unlink()
    shutil.copy2(table.folder / "1.parquet", table.folder / "abandoned.parquet")
    orphans = sweep_orphans(dredge, table.folder, later=timedelta(seconds=1))
    tracked = vacuum(dredge, table)["deleted"]
    assert orphans == {"abandoned.parquet"} | (files(2, 3) if first_commit == 5 else set())
    assert orphans | tracked == {"abandoned.parquet"} | files(1, 2, 3, 4, 5)
    table.assert_readable([6])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_last_checkpoint", '{"version":3,"size":4}'),
        (f"{3:020}.crc", "{}"),
        (f"{3:020}.checkpoint.{1:010}.{2:010}.parquet", "PAR1"),
        (f"{1:020}.{3:020}.compacted.json", "{}"),
    ],
)
def test_a_log_that_has_lost_its_end_loses_no_file(dredge, past, name, text):
    """As in a copy that stopped early: the file of the lost commit is old, and nothing names it."""
    table = past().overwrite(60, 50, 40)
    (table.folder / "_delta_log" / name).write_text(text)
    last = log.log_file(table.folder, 3)
    aside = last.rename(last.with_name("aside"))
    assert name in dredge("orphans", "mark", table.folder, status=3).stderr
    for command in ("vacuum", "clean-metadata"):
        assert_refused(dredge, command, table.folder, 3, name)
    aside.rename(last)
    assert vacuum(dredge, table)["deleted"] == files(1, 2)


def test_a_restored_file_that_a_checkpoint_has_lost_stays(dredge, past):
    table = past().write(60, add=[1, 2]).write(55, remove=[1]).write(50, add=[1]).checkpoint(3)
    path = log.log_file(table.folder, 3, "checkpoint.parquet")
    rows = pq.read_table(path)
    kept = [i for i, add in enumerate(rows["add"].to_pylist()) if not add or add["path"] != "1.parquet"]
    pq.write_table(rows.take(kept), path)
    assert_refused(dredge, "vacuum", table.folder, 1, "a checkpoint lacks")
    path.unlink()
    path.with_name("_last_checkpoint").unlink()
    table.assert_readable([3])
