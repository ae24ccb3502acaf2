"""The guard's own walk, apart from any plan: a backlog may name any file."""

import sqlite3
from contextlib import closing

from cleanup.expired import paths, reasons
from harness.leases import acquire
from harness.tables import Iceberg
from iceberg.expiry import files_on_disk
from iceberg.support import edit_metadata
from tests.delta import log
from tests.delta.past import Past

NEEDED = "a retained version needs it"


def expire_with_backlog(dredge, table, files):
    dredge("expire", *table.args, "--dry-run")  # The state now knows the table.
    with closing(sqlite3.connect(dredge.json("ledger")["state"])) as state, state:
        state.executemany(
            "INSERT INTO backlog (table_id, path, kind, size_bytes, modified_ms, identity, number, added_ms) "
            "SELECT id, ?, 0, 0, 0, 0, 0, 0 FROM tables",
            [[str(file)] for file in files],
        )
    return dredge.json("expire", *table.args, "--yes")


def test_whatever_is_remembered_an_iceberg_table_keeps_what_it_needs(dredge, tmp_path):
    table = Iceberg(tmp_path).fill(commits=1)
    table.delete("id = 0")
    statistics, stray, nested = (table.folder / name for name in ["a.stats", "stray", "inner/_dredge/lease"])
    nested.parent.mkdir(parents=True)
    for file in (statistics, stray, nested):
        file.touch()
    entry = {"snapshot-id": table.version(), "statistics-path": statistics.as_uri(), "file-size-in-bytes": 0}
    edit_metadata(table, lambda metadata: metadata.update({"partition-statistics": [entry]}))
    needed = files_on_disk(table.folder) - {stray}

    report = expire_with_backlog(dredge, table, [*needed, stray, nested])

    assert paths(report["files"]) == {stray}
    assert reasons(report["spared"]) == dict.fromkeys(needed, NEEDED) | {nested: "it lies in _dredge"}


def test_whatever_is_remembered_a_delta_table_keeps_what_it_needs(dredge, tmp_path):
    live, leased, stamped_late, committed_late, expired = range(5)
    table = Past(tmp_path / "lake", log.protocol(both=["deletionVectors"]))
    table.files[live] = log.changed(table.file(live), deletionVector=log.vector(table.folder, [0]))
    table.write(60, add=[leased])
    acquire(dredge, table)
    table.write(50, add=[live, stamped_late, committed_late, expired], remove=[leased])
    table.write(40, remove=[expired])
    table.write(30, remove=[stamped_late], stamped_days_ago=1)
    table.write(1, remove=[committed_late], stamped_days_ago=30)
    files = {*table.folder.glob("*.parquet"), *table.folder.glob("ab/*.bin")}

    report = expire_with_backlog(dredge, table, files)

    assert paths(report["files"]) == {table.folder / f"{expired}.parquet"}
    spared = {file for file, reason in reasons(report["spared"]).items() if reason == NEEDED}
    assert spared == files - paths(report["files"])
