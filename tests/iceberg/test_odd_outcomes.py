"""Commits whose answer is wrong, that lose part of the table, or that meet an unusual rival."""

import gzip
import json
import sqlite3
from contextlib import closing

import pytest

from cleanup.expired import once
from harness.hooks import FAIL
from harness.rows import assert_same_rows
from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE, files_on_disk
from iceberg.support import EAGER, IMPATIENT, Hinted, before_commit, edit_metadata, metadata_of


@pytest.mark.parametrize(
    ("retries", "answer"),
    [("1", None), ("0", None), ("1", FAIL)],
    ids=["conflict", "last conflict", "failure"],
)
def test_a_commit_that_is_refused_but_has_landed_is_found(dredge, sql_table, retries, answer):
    """As when a proxy sends it twice, and passes on the second answer."""
    table = sql_table(properties=IMPATIENT | {"commit.retry.num-retries": retries}).fill(2, 1)

    def land(event, file):
        if event == "written" and file.endswith(".metadata.json"):
            with closing(sqlite3.connect(table.root / "catalog.db")) as database, database:
                database.execute("UPDATE iceberg_tables SET metadata_location = ?", [file])
            return answer

    (commit,) = dredge.json("compact", *table.args, *EAGER, hook=land)["commits"]

    assert commit["version"] == str(table.version()) and len(table.load().snapshots()) == 3
    assert_same_rows(table.read(), sample_rows(0, 2))


def test_an_expiry_of_a_ref_alone_has_not_landed_while_the_ref_is_there(dredge, tmp_path):
    table = Hinted(tmp_path, properties=IMPATIENT).fill(1, 1)
    table.load().manage_snapshots().create_tag(table.version(), "brief", max_ref_age_ms=1).commit()
    target = table.catalog.next_version_path()
    lost = once("after_put", ".metadata.json", lambda: target.unlink() or FAIL)

    assert dredge.json("expire", *table.args, "--yes", hook=lost, status=5)["dropped_refs"] == []


def test_an_expiry_that_lost_any_end_of_what_was_to_stay_deletes_nothing(dredge, tmp_path):
    table = Hinted(tmp_path / "lake").fill(4, 1)
    tagged, _, oldest, newest = (snapshot.snapshot_id for snapshot in table.load().snapshots())
    table.load().manage_snapshots().create_tag(tagged, "audit").commit()
    target, before = table.catalog.next_version_path(), files_on_disk(table.folder)

    for lost, survivor in [(tagged, newest), (oldest, newest), (newest, oldest)]:

        def lose(lost=lost, survivor=survivor):
            metadata = json.loads(target.read_text())
            metadata["snapshots"] = [one for one in metadata["snapshots"] if one["snapshot-id"] != lost]
            metadata["refs"] = {"main": {"snapshot-id": survivor, "type": "branch"}}
            target.write_text(json.dumps(metadata | {"current-snapshot-id": survivor}))

        args = [*table.args, *AT_ONCE, "--retain-last=2", "--yes", "--state", tmp_path / f"{lost}.db"]
        result = dredge("expire", *args, hook=once("after_put", ".metadata.json", lose), status=1)
        assert f"version {lost} was to stay" in result.stderr
        target.unlink()
        assert files_on_disk(table.folder) == before


def test_a_rival_that_compresses_its_version_keeps_it(dredge, tmp_path):
    table = Hinted(tmp_path, properties=IMPATIENT).fill(2, 1)
    taken = table.catalog.next_version_path()

    def rival():
        table.append(sample_rows(2, 1))
        zipped = taken.with_name(taken.name.replace(".metadata", ".gz.metadata"))
        zipped.write_bytes(gzip.compress(taken.read_bytes()))
        taken.unlink()

    dredge("compact", *table.args, *EAGER, hook=before_commit(rival))

    assert_same_rows(table.read(), sample_rows(0, 3))


def test_a_hint_before_a_gap_stops_every_cleanup(dredge, tmp_path):
    table = Hinted(tmp_path).fill(1, 1)
    newest = table.catalog.version_path(table.catalog.hinted_version())
    table.catalog.version_path(9).write_bytes(newest.read_bytes())
    for command in ("expire", "clean-metadata"):
        assert "after a gap" in dredge(command, *table.args, *AT_ONCE, "--yes", status=3).stderr


def test_manifests_are_not_rewritten_on_what_became_a_tag(dredge, sql_table):
    table = sql_table().fill(2, 1)
    table.load().manage_snapshots().create_branch(table.version(), "side").commit()
    hook = once(
        "written",
        ".avro",
        lambda: edit_metadata(table, lambda metadata: metadata["refs"]["side"].update(type="tag")),
    )

    dredge("rewrite-manifests", *table.args, "--branch=side", hook=hook, status=4)

    assert metadata_of(table)["refs"]["side"] == {"snapshot-id": table.version(), "type": "tag"}


def test_manifests_are_not_committed_once_paused(dredge, sql_table):
    table = sql_table().fill(2, 1)
    dredge("rewrite-manifests", *table.args, hook=before_commit(lambda: dredge("pause", "--all")), status=3)
    assert len(table.load().snapshots()) == 2


def test_a_stale_hint_is_moved_on_before_the_files_that_it_leads_to_go(dredge, tmp_path):
    table = Hinted(tmp_path).fill(1, 1)
    stale = table.catalog.hinted_version()
    table.load().overwrite(sample_rows(1, 1))
    kept = lambda event, file: event == "remove" and file.endswith(".parquet") and FAIL  # noqa: E731
    dredge("expire", *table.args, *AT_ONCE, "--yes", hook=kept, all_events=True, status=7)
    table.catalog.hint.write_text(str(stale))

    assert dredge.json("expire", *table.args, *AT_ONCE, "--yes")["deleted_files"] == 1

    assert_same_rows(table.read(), sample_rows(1, 1))
