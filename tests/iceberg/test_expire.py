"""Expiry of tables that PyIceberg writes and judges: files, commits, rivals and damage."""

import os
import shutil
import signal
import sqlite3

import pytest

from harness.hooks import FAIL
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE, backdate, files_of, files_on_disk, paths
from iceberg.support import (
    DELETED,
    EAGER,
    IMPATIENT,
    Hinted,
    LateCommit,
    cut,
    edit_avro,
    edit_metadata,
    local,
    manifests,
    metadata_of,
    on_each,
    read_avro,
    unreferenced_files,
)


def churned(table):
    """Four snapshots: ids 0-19, 0-39, 20-39 and 20-59. Gives their ids."""
    table.fill(2).delete("id < 20")
    table.append(sample_rows(40, 20))
    return snapshot_ids(table)


def snapshot_ids(table):
    return [snapshot.snapshot_id for snapshot in table.load().snapshots()]


def expire(dredge, table, *args, **options):
    return dredge.json("expire", *table.args, *AT_ONCE, "--yes", *args, **options)


def before_commit(*actions):
    """One action in each attempt, once it has been built."""
    return on_each(lambda event, name: event != "after_put" and name.endswith(".metadata.json"), *actions)


def after_commit(action):
    return on_each(lambda event, name: event == "after_put" and name.endswith(".metadata.json"), action)


def tag(table, snapshot_id, name="audit", **settings):
    table.load().manage_snapshots().create_tag(snapshot_id, name, **settings).commit()


@pytest.mark.parametrize("version", ["1", "2"])
def test_expiry_deletes_just_what_only_dropped_snapshots_reach(dredge, either_catalog, version):
    table = either_catalog(properties={"format-version": version})
    ids = churned(table)
    tag(table, ids[2])

    def embellish(metadata):
        metadata["x-unknown"] = [2**62 + 1]
        metadata["schemas"].append(metadata["schemas"][0] | {"schema-id": 7})
        metadata["partition-specs"].append({"spec-id": 7, "fields": []})

    edit_metadata(table, embellish)
    before, base, on_disk = metadata_of(table), table.load().metadata_location, files_on_disk(table.folder)
    reached = [files_of(snapshot) for snapshot in before["snapshots"]]

    report = expire(dredge, table)

    doomed = (reached[0] | reached[1]) - reached[2] - reached[3]
    assert paths(report["files"]) == on_disk - files_on_disk(table.folder) == doomed
    assert [file["kind"] for file in report["files"]] == [
        "data",
        "manifest",
        "manifest_list",
        "manifest_list",
    ]
    after = metadata_of(table)
    assert after.pop("last-updated-ms") > before["last-updated-ms"]
    *logged, previous = after.pop("metadata-log")
    assert logged == before.pop("metadata-log") and local(previous["metadata-file"]) == local(base)
    assert previous["timestamp-ms"] == before.pop("last-updated-ms")
    assert after == before | {key: before[key][2:] for key in ("snapshots", "snapshot-log")}
    assert_same_rows(table.read(version=ids[2]), sample_rows(20, 20))
    assert expire(dredge, table)["outcome"] == "nothing_to_do"
    table.append(sample_rows(60, 20))
    assert_same_rows(table.read(), sample_rows(20, 60))


def test_a_statistics_file_stays_while_either_list_names_it(dredge, handmade):
    table = handmade()
    shared, own = (table.folder / "metadata" / f"{name}.stats" for name in ("shared", "own"))
    for path in (shared, own):
        path.touch()
    ids = [table.commit(table.data([number])) for number in range(3)]
    sizes = {"file-size-in-bytes": 0, "file-footer-size-in-bytes": 0, "blob-metadata": []}
    listed = [
        {"snapshot-id": id, "statistics-path": path.as_uri(), **sizes}
        for id, path in zip(ids, [own, shared, shared], strict=True)
    ]
    table.document |= {"statistics": listed[:2], "partition-statistics": listed[2:]}
    table.publish()

    expire(dredge, table)

    assert shared.exists() and not own.exists()
    assert (table.metadata()["statistics"], table.metadata()["partition-statistics"]) == ([], listed[2:])


def test_the_snapshot_log_is_left_without_a_gap(dredge, sql_table):
    table = sql_table()
    ids = churned(table)
    tag(table, ids[0])

    expire(dredge, table, "--retain-last", 2)

    assert snapshot_ids(table) == [ids[0], *ids[2:]]
    assert [entry.snapshot_id for entry in table.load().history()] == ids[2:]


def test_a_v1_snapshot_that_lists_its_own_manifests_keeps_them(dredge, tmp_path):
    table = Hinted(tmp_path, properties={"format-version": "1"})
    ids = churned(table)
    tag(table, ids[0])
    kept = files_of(metadata_of(table)["snapshots"][0])

    def inline(metadata):
        for snapshot in metadata["snapshots"][:2]:
            snapshot["manifests"] = [m["manifest_path"] for m in read_avro(snapshot.pop("manifest-list"))]

    edit_metadata(table, inline)

    assert len(expire(dredge, table)["dropped_versions"]) == 2
    assert all(path.exists() for path in kept)


def test_S9_a_deleted_entry_with_the_wrong_snapshot_id_condemns_no_file(dredge, sql_table):
    """Some writers leave the adding snapshot's id in the entry that deletes a file. A tag still needs it."""
    table = sql_table()
    ids = churned(table)
    tag(table, ids[1])
    faulty = []

    def misattribute(entries):
        for entry in entries:
            if entry["status"] == DELETED:
                entry["snapshot_id"] = ids[0]
                faulty.append(entry)

    for listed in read_avro(metadata_of(table)["snapshots"][2]["manifest-list"]):
        edit_avro(listed["manifest_path"], misattribute)

    expire(dredge, table)

    assert faulty and snapshot_ids(table) == [ids[1], ids[3]]
    assert_same_rows(table.read(version=ids[1]), sample_rows(0, 40))


def test_S10_a_tag_that_ages_out_with_the_history_takes_no_live_file(dredge, either_catalog):
    """A and B are appended together and A is deleted, so the manifest that added B goes, and B must stay."""
    table = either_catalog(["part"]).fill(1, partitions=2)
    tag(table, table.version(), "early", max_ref_age_ms=1)
    table.append(sample_rows(20, 20, 2))
    table.delete("part = 0")
    rows = table.read()

    report = expire(dredge, table)

    assert report["dropped_refs"] == ["early"] and list(table.load().refs()) == ["main"]
    assert len(rows) == 20 and len(snapshot_ids(table)) == 1
    assert report["spared"] == []  # The plan knew it, and did not leave it to the guard.
    assert_same_rows(table.read(), rows)
    assert sorted(table.folder.rglob("*.parquet")) == table.data_files()


def test_S11_flink_finds_its_marker_after_compaction_and_expiry(dredge, sql_table):
    """A restored sink walks the parents from the tip, and commits again if it finds nothing."""
    table = sql_table().fill(1)
    for checkpoint in (1, 2):
        marker = {"flink.job-id": "5f" * 16, "flink.max-committed-checkpoint-id": str(checkpoint)}
        table.load().append(sample_rows(20 * checkpoint, 20), snapshot_properties=marker)
    table.append(sample_rows(60, 20))
    dredge("compact", *table.args, *EAGER)
    table.append(sample_rows(80, 20))
    assert dredge.json("rewrite-manifests", *table.args)["outcome"] == "done"

    def last_checkpoint():
        loaded = table.load()
        snapshot = loaded.current_snapshot()
        while snapshot and not snapshot.summary["flink.job-id"]:
            snapshot = loaded.snapshot_by_id(snapshot.parent_snapshot_id)
        return snapshot and snapshot.summary["flink.max-committed-checkpoint-id"]

    assert len(expire(dredge, table, "--retain-last", 1)["dropped_versions"]) == 2
    assert last_checkpoint() == "2"
    expire(dredge, table, "--writer-marker-retention", "0s")
    assert last_checkpoint() is None


def test_a_file_that_a_kept_snapshot_spells_differently_stays(dredge, sql_table):
    table = sql_table().fill(1)
    [file] = table.data_files()
    table.delete("id < 20")
    table.load().add_files([f"{file.parent}//{file.name}"])

    assert "data" not in {file["kind"] for file in expire(dredge, table)["files"]}
    assert_same_rows(table.read(), sample_rows(0, 20))


def test_files_in_the_folders_that_properties_name_are_the_tables_own(dredge, sql_table, tmp_path):
    folders = {"write.data.path": (tmp_path / "d").as_uri(), "write.metadata.path": (tmp_path / "m").as_uri()}
    table = sql_table(properties=folders)
    churned(table)

    report = expire(dredge, table)

    assert {path.parent.name for path in paths(report["files"])} == {"d", "m"} and report["spared"] == []
    assert_same_rows(table.read(), sample_rows(20, 40))


def test_a_table_that_cannot_be_compacted_can_be_expired(dredge, sql_table):
    table = sql_table()
    churned(table)
    edit_metadata(table, lambda metadata: metadata["properties"].update({"write.format.default": "orc"}))

    assert len(expire(dredge, table)["dropped_versions"]) == 3


def empty(path):
    edit_avro(str(path), list.clear)


def test_an_unreadable_manifest_of_a_kept_snapshot_stops_everything(dredge, sql_table):
    table = sql_table()
    churned(table)
    metadata = metadata_of(table)
    for location in (manifests(metadata)[-1]["manifest_path"], metadata["snapshots"][-1]["manifest-list"]):
        path = local(location)
        whole = path.read_bytes()
        for damage in (cut, empty, os.unlink):
            damage(path)
            before = folder_snapshot(table.root)

            assert path.name in expire(dredge, table, status=1)["error"]["message"]

            assert folder_snapshot(table.root) == before
            path.write_bytes(whole)


def test_a_manifest_list_cut_between_two_blocks_stops_everything(dredge, sql_table):
    table = sql_table().fill(3)
    location = metadata_of(table)["snapshots"][-1]["manifest-list"]
    edit_avro(location, list.pop)
    before = folder_snapshot(table.root)

    assert f"{location} may be cut short" in expire(dredge, table, status=1)["error"]["message"]

    assert folder_snapshot(table.root) == before


def test_an_unreadable_manifest_of_a_dropped_snapshot_only_leaves_its_files(dredge, sql_table):
    table = sql_table().fill(3)
    files, listed = table.data_files(), manifests(metadata_of(table))
    table.delete("id < 60")
    leaked = local(read_avro(listed[1]["manifest_path"])[0]["data_file"]["file_path"])
    cut(local(listed[1]["manifest_path"]))

    [warning] = expire(dredge, table)["warnings"]

    assert listed[1]["manifest_path"] in warning
    assert len(files) == 3 and list(table.folder.rglob("*.parquet")) == [leaked]


def test_a_copy_of_a_table_cannot_delete_the_originals_files(dredge, either_catalog, tmp_path):
    table = either_catalog()
    churned(table)
    copy = shutil.copytree(table.folder, tmp_path / "copy", copy_function=os.link)
    args = [copy]
    if not isinstance(table, Hinted):
        moved = copy / "metadata" / local(table.load().metadata_location).name
        with sqlite3.connect(table.root / "catalog.db") as database:
            database.execute("UPDATE iceberg_tables SET metadata_location = ?", [moved.as_uri()])
        args = table.args
    before = folder_snapshot(tmp_path)

    for command in ("expire", "clean-metadata"):
        assert "says that its metadata is in" in dredge(command, *args, *AT_ONCE, "--yes", status=3).stderr

    assert folder_snapshot(tmp_path) == before


def test_a_table_opened_through_a_link_by_a_relative_path_logs_its_own_location(dredge, tmp_path):
    table = Hinted(tmp_path / "lake")
    churned(table)
    base = local(table.load().metadata_location)
    (tmp_path / "link").symlink_to(table.folder)

    assert dredge.json("expire", "link", *AT_ONCE, "--yes", cwd=tmp_path)["deleted_files"]

    assert metadata_of(table)["metadata-log"][-1]["metadata-file"] == base.as_uri()
    assert not unreferenced_files(table)


def test_a_leased_snapshot_stays_and_a_writers_lease_keeps_the_later_ones_too(dredge, sql_table):
    table = sql_table()
    ids = churned(table)
    table.append(sample_rows(60, 20))
    lease = ["lease", "acquire", *table.args, "--ttl", "1h"]
    dredge(*lease, "--reader", "--holder", "export", "--at", ids[0])
    dredge(*lease, "--writer", "--holder", "backfill", "--at", ids[2])

    report = expire(dredge, table)

    reasons = ["reader lease export", "writer lease backfill", "writer lease backfill"]
    assert [version["reason"] for version in report["held_versions"]] == reasons
    assert [version["version"] for version in report["dropped_versions"]] == [str(ids[1])]
    assert_same_rows(table.read(version=ids[0]), sample_rows(0, 20))


def test_a_leased_snapshot_that_another_program_expired_keeps_its_files(dredge, sql_table):
    table = sql_table()
    ids = churned(table)
    dredge("lease", "acquire", *table.args, "--ttl", "1h", "--reader", "--holder", "export", "--at", ids[0])
    table.load().maintenance.expire_snapshots().by_id(ids[0]).commit()
    before = files_on_disk(table.root)

    message = expire(dredge, table, status=3)["error"]["message"]

    assert "reader lease export" in message and str(ids[0]) in message
    assert files_on_disk(table.root) == before


def test_a_rivals_append_is_kept_and_no_more_goes_than_was_planned(dredge, either_catalog):
    table = either_catalog(properties=IMPATIENT)
    ids = churned(table)

    expire(dredge, table, hook=before_commit(lambda: table.append(sample_rows(60, 20))))

    assert snapshot_ids(table) == [ids[3], table.version()]
    assert_same_rows(table.read(), sample_rows(20, 60))
    assert_same_rows(table.read(version=ids[3]), sample_rows(20, 40))
    assert not unreferenced_files(table)


def test_a_rivals_tag_saves_a_doomed_snapshot_and_its_files(dredge, either_catalog):
    table = either_catalog(properties=IMPATIENT)
    ids = churned(table)

    report = expire(dredge, table, hook=before_commit(lambda: tag(table, ids[0])))

    assert [int(version["version"]) for version in report["dropped_versions"]] == ids[1:3]
    assert paths(report["spared"]) == files_of(metadata_of(table)["snapshots"][0])
    assert_same_rows(table.read(version=ids[0]), sample_rows(0, 20))
    assert not unreferenced_files(table)


def test_a_rivals_rollback_saves_both_its_target_and_the_snapshot_that_it_left(dredge, either_catalog):
    table = either_catalog(properties=IMPATIENT)
    ids = churned(table)

    def roll_back():
        table.load().manage_snapshots().rollback_to_snapshot(ids[1]).commit()

    expire(dredge, table, hook=before_commit(roll_back))

    assert snapshot_ids(table) == [ids[1], ids[3]]
    assert_same_rows(table.read(), sample_rows(0, 40))
    assert_same_rows(table.read(version=ids[3]), sample_rows(20, 40))


@pytest.mark.parametrize("key, value", [("gc.enabled", "false"), ("dredge.audit-window", "1d")])
def test_a_rival_that_changes_the_rules_stops_the_expiry(dredge, sql_table, key, value):
    table = sql_table(properties=IMPATIENT)
    ids = churned(table)
    hook = before_commit(lambda: table.load().transaction().set_properties({key: value}).commit_transaction())

    assert key in expire(dredge, table, hook=hook, status=4)["error"]["message"]

    assert snapshot_ids(table) == ids and not unreferenced_files(table)
    assert_same_rows(table.read(version=ids[0]), sample_rows(0, 20))


def test_an_expiry_that_keeps_losing_deletes_nothing(dredge, either_catalog):
    table = either_catalog(properties=IMPATIENT | {"commit.retry.num-retries": "1"})
    ids = churned(table)
    hook = before_commit(lambda: tag(table, ids[3], "a"), lambda: tag(table, ids[3], "b"))

    assert "2 attempts" in expire(dredge, table, hook=hook, status=4)["error"]["message"]

    assert snapshot_ids(table) == ids and not unreferenced_files(table)
    assert_same_rows(table.read(version=ids[0]), sample_rows(0, 20))


def test_a_doomed_file_that_a_rival_adds_again_during_the_deletion_stays(dredge, sql_table):
    table = sql_table(["part"]).fill(1, 40, partitions=40)
    table.delete("id < 40")
    last = dredge.json("expire", *table.args, *AT_ONCE, "--dry-run")["files"][39]["path"]
    hook = on_each(lambda event, _: event == "remove", lambda: table.load().add_files([last]))

    report = expire(dredge, table, hook=hook, all_events=True)

    assert paths(report["spared"]) == {local(last)} and len(table.read()) == 1


def test_S12_an_expiry_whose_answer_is_lost_finds_its_own_commit(dredge, tmp_path):
    table = Hinted(tmp_path, properties=IMPATIENT)
    ids = churned(table)

    report = expire(dredge, table, hook=after_commit(lambda: FAIL))

    table.catalog.advance_hint()
    assert len(report["dropped_versions"]) == 3 and snapshot_ids(table) == ids[3:]
    assert_same_rows(table.read(), sample_rows(20, 40))
    assert not unreferenced_files(table)


@pytest.mark.parametrize("lands", [True, False])
def test_S13_nothing_is_deleted_while_the_commit_may_still_land(dredge, tmp_path, lands):
    table = Hinted(tmp_path / "lake", properties=IMPATIENT)
    churned(table)
    late, before = LateCommit(table, tmp_path / "request"), files_on_disk(table.folder)

    expire(dredge, table, hook=after_commit(late.delay), status=5)

    assert files_on_disk(table.folder) == before
    if lands:
        late.land()
    assert expire(dredge, table)["deleted_files"]
    assert_same_rows(table.read(), sample_rows(20, 40))
    assert len(snapshot_ids(table)) == 1 and not unreferenced_files(table)


def test_S14_an_expiry_killed_just_after_its_commit_is_finished_and_not_repeated(dredge, tmp_path):
    table = Hinted(tmp_path)
    churned(table)
    hook = after_commit(lambda: run.signal(signal.SIGKILL))
    run = dredge.start("expire", *table.args, *AT_ONCE, "--yes", hook=hook)
    run.wait(status=-signal.SIGKILL)
    table.catalog.advance_hint()
    version = table.catalog.hinted_version()
    assert unreferenced_files(table)

    assert expire(dredge, table)["dropped_versions"] == []

    assert table.catalog.hinted_version() == version
    assert {path for path in unreferenced_files(table) if "_dredge" not in path.parts} == set()
    assert_same_rows(table.read(), sample_rows(20, 40))


def test_S14_of_two_expiries_with_the_same_plan_one_commits(dredge, either_catalog, tmp_path):
    table = either_catalog(properties=IMPATIENT)
    churned(table)
    versions = len(metadata_of(table)["metadata-log"])
    other_host = ["--state", tmp_path / "other.db"]

    expire(dredge, table, hook=before_commit(lambda: expire(dredge, table, *other_host)))

    assert len(metadata_of(table)["metadata-log"]) == versions + 1
    assert_same_rows(table.read(), sample_rows(20, 40))


def test_holders_tell_what_each_pins_and_what_releasing_it_would_free(dredge, sql_table):
    table = sql_table().fill(1, 1)
    for number in range(1, 4):
        table.load().overwrite(sample_rows(1000 * number, 50 * number))
    appends = [s for s in table.load().snapshots() if s.summary["added-files-size"]]
    ids, sizes = [s.snapshot_id for s in appends], [int(s.summary["added-files-size"]) for s in appends]
    for snapshot_id, name in [(ids[0], "a"), (ids[0], "b"), (ids[1], "c")]:
        tag(table, snapshot_id, name)
    dredge("lease", "acquire", *table.args, "--ttl", "1h", "--reader", "--holder", "export", "--at", ids[2])

    def holders():
        found = dredge.json("inspect", *table.args)["holders"]
        return {holder["name"]: (holder["pinned_bytes"], holder["sole_bytes"]) for holder in found}

    assert {sole for _, sole in holders().values()} == {0}
    edit_metadata(table, lambda metadata: backdate(metadata, *range(20, 13, -1)))
    assert holders() == {
        "tag a": (sizes[0], 0),
        "tag b": (sizes[0], 0),
        "tag c": (sizes[1], sizes[1]),
        "reader lease export": (sizes[2], sizes[2]),
        "snapshot history": (sizes[2], 0),
    }


def test_history_tells_listed_rebuildable_and_readable_snapshots_apart(dredge, sql_table):
    table = sql_table()
    ids = churned(table)
    first, second, third, _ = metadata_of(table)["snapshots"]
    [data] = (path for path in files_of(first) if path.suffix == ".parquet")
    [manifest] = (
        m["manifest_path"] for m in read_avro(third["manifest-list"]) if m["deleted_files_count"] == 1
    )
    for path in (local(first["manifest-list"]), data):
        path.unlink()
    cut(local(manifest))

    history = dredge.json("history", *table.args)

    versions = {int(version["version"]): version for version in history["versions"]}
    assert [versions[id]["state"] for id in ids] == ["listed", "rebuildable", "listed", "readable"]
    for id, file in zip(ids, [first["manifest-list"], data.name, manifest], strict=False):
        assert file in versions[id]["obstacle"]
    assert versions[ids[3]]["obstacle"] is None and history["oldest_rebuildable"] == str(
        second["snapshot-id"]
    )
