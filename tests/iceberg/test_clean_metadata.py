"""Old metadata JSON: what goes, and each thing that keeps a file."""

import gzip
import json
import os
import sqlite3
from datetime import timedelta

from harness.hooks import FAIL
from harness.rows import assert_same_rows
from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE, days_ago, files_on_disk, paths
from iceberg.support import Hinted, edit_metadata, local, read_json

SHORT_LOG = {"write.metadata.previous-versions-max": "2"}


def versions(table, count=7):
    """Commits until the table has that many metadata files, and gives them in order."""
    table.fill(1)
    while len(files := list(table.folder.glob("metadata/*.metadata.json"))) < count:
        table.load().transaction().set_properties({"n": str(len(files))}).commit_transaction()
    return sorted(files)


def rewrite(path, days_old, changes=(), to=None):
    target = to or path
    target.write_text(json.dumps(read_json(path) | {"last-updated-ms": days_ago(days_old)} | dict(changes)))
    os.utime(target, (days_ago(days_old) / 1000,) * 2)
    return target


def aged(files, *days):
    for path, days_old in zip(files, days, strict=False):
        rewrite(path, days_old)


def plan(dredge, table, *args, **options):
    return dredge.json("clean-metadata", *table.args, "--dry-run", *args, **options)


def going(report):
    return [local(file["path"]) for file in report["files"]]


def reasons(report):
    return {local(file["path"]): file["reason"] for file in report["spared"]}


def test_files_outside_the_log_go_oldest_first_and_the_table_lives_on(dredge, either_catalog):
    table = either_catalog(properties=SHORT_LOG)
    files = versions(table)
    before = files_on_disk(table.folder)
    command = ["clean-metadata", *table.args, "--yes"]
    assert dredge.json(*command, later=timedelta(days=4.9))["outcome"] == "nothing_to_do"

    report = dredge.json(*command, later=timedelta(days=5.1))

    assert going(report) == files[:4] and files_on_disk(table.folder) == before - set(files[:4])
    assert plan(dredge, table, *AT_ONCE)["outcome"] == "nothing_to_do"
    table.append(sample_rows(20, 20))
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_a_files_age_counts_from_when_the_next_version_was_written(dredge, either_catalog):
    table = either_catalog(properties=SHORT_LOG)
    files = versions(table)
    aged(files, 90, 80, 5.1, 4.9)

    assert going(plan(dredge, table)) == files[:2]
    assert going(plan(dredge, table, "--older-than", "79d")) == files[:1]
    assert going(plan(dredge, table, "--retain-last", 6)) == files[:1]
    edit_metadata(table, lambda metadata: metadata["properties"].update({"dredge.rollback-window": "6d"}))
    assert reasons(plan(dredge, table)) == {files[1]: "rollback window"}
    edit_metadata(table, lambda metadata: metadata["properties"].update({"dredge.audit-window": "81d"}))
    assert reasons(plan(dredge, table)) == {files[1]: "audit window"}


def test_a_failed_commit_does_not_end_the_version_before_it(dredge, sql_table):
    table = sql_table(properties=SHORT_LOG)
    files = versions(table)
    aged(files, 90, 80, 1)
    failed = rewrite(files[2], 70, to=files[2].with_name("00002-failed.metadata.json"))

    assert going(plan(dredge, table)) == files[:1]
    assert failed in going(plan(dredge, table, *AT_ONCE))


def test_only_this_tables_older_files_go_from_a_shared_folder(dredge, sql_table):
    table = sql_table(properties=SHORT_LOG)
    files = versions(table)

    def plant(name, days_old=30, **changes):
        spelled = {key.replace("_", "-"): value for key, value in changes.items()}
        return rewrite(files[0], days_old, spelled, to=files[0].with_name(f"{name}.metadata.json"))

    spared = {
        plant("00001-a", table_uuid="0b0e6a5e-0000-4000-8000-000000000000"): "another table",
        plant("00001-b", location="file:///elsewhere"): "another table",
        plant("00001-c", last_updated_ms=days_ago(-1)): "newer than the current",
        plant("00006-d"): "not older than the current",
        plant("00007-e"): "not older than the current",
        (half_written := plant("00001-f")): "cannot be read",
    }
    half_written.write_text('{"location": "')
    zipped = files[0].with_name("00001-g.gz.metadata.json")
    zipped.write_bytes(gzip.compress(json.dumps(read_json(files[0]), sort_keys=True).encode()))
    temporary = plant("12345678-0000-4000-8000-000000000000")

    report = dredge.json("clean-metadata", *table.args, *AT_ONCE, "--yes")

    assert paths(report["files"]) == {*files[:4], zipped}
    assert reasons(report).keys() == spared.keys() and temporary.exists()
    for path, reason in spared.items():
        assert path.exists() and reason in reasons(report)[path]


def test_the_catalogs_previous_file_stays_even_outside_the_log(dredge, sql_table):
    table = sql_table(properties=SHORT_LOG)
    files = versions(table)
    with sqlite3.connect(table.root / "catalog.db") as database:
        database.execute("UPDATE iceberg_tables SET previous_metadata_location = ?", [files[1].as_uri()])

    assert going(plan(dredge, table, *AT_ONCE)) == [files[0], *files[2:4]]


def test_a_stale_hint_still_leads_to_the_newest_version(dredge, tmp_path):
    table = Hinted(tmp_path, properties=SHORT_LOG)
    files = versions(table)
    table.catalog.hint.write_text("3")

    report = dredge.json("clean-metadata", *table.args, *AT_ONCE, "--yes")

    assert going(report) == files[:2] and files[2].name in report["warnings"][0]
    assert all(path.exists() for path in files[2:])


def test_versions_that_are_found_by_counting_are_left_without_a_hole(dredge, tmp_path):
    table = Hinted(tmp_path, properties=SHORT_LOG)
    files = versions(table)

    def refuse_second(event, file):
        return FAIL if event == "remove" and local(file) == files[1] else None

    dredge("clean-metadata", *table.args, *AT_ONCE, "--yes", hook=refuse_second, all_events=True, status=7)
    assert [path for path in files if path.exists()] == files[1:]

    files[2].write_text("{")
    report = plan(dredge, table, *AT_ONCE)
    assert going(report) == files[1:2] and "hole" in reasons(report)[files[3]]


def test_a_failed_listing_deletes_nothing(dredge, sql_table):
    table = sql_table(properties=SHORT_LOG)
    files = versions(table)

    def hook(event, file):
        return FAIL if event == "list" and file.endswith("metadata") else None

    result = dredge("clean-metadata", *table.args, *AT_ONCE, "--yes", hook=hook, all_events=True, status=1)

    assert str(files[0].parent) in result.stderr and all(path.exists() for path in files)


def test_named_metadata_is_not_even_planned(dredge, sql_table):
    report = plan(dredge, sql_table().fill(2, 1), *AT_ONCE)
    assert report["files"] == report["spared"] == []
