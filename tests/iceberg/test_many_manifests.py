"""Cleanups of a table with more manifests than one window holds, and more files than one batch."""

import os

import pytest

from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE, backdate, files_of, paths
from iceberg.manifest_support import invent_manifests
from iceberg.support import cut, edit_avro, edit_metadata, local, metadata_of, read_avro

MANIFESTS, FILES_EACH = 200, 32


def files_in(manifest):
    return [local(entry["data_file"]["file_path"]) for entry in read_avro(manifest)]


class Crowded:
    """Two snapshots. The second has lost every third manifest of the first."""

    def __init__(self, table):
        self.table = table.fill(1, rows_per_commit=1)
        invented = invent_manifests(table, [[part] * FILES_EACH for part in range(MANIFESTS)], keep=True)
        for manifest in invented:
            for path in files_in(manifest):
                path.touch()
        self.dropped = invented[::3]
        self.kept = [manifest for manifest in invented if manifest not in self.dropped]
        table.append(sample_rows(100, 1))
        edit_metadata(table, lambda metadata: backdate(metadata, 20, 19))
        self.old, self.new = metadata_of(table)["snapshots"]
        edit_avro(self.new["manifest-list"], self._drop)

    def _drop(self, rows):
        rows[:] = [row for row in rows if row["manifest_path"] not in self.dropped]

    def freed(self):
        return files_of(self.old) - files_of(self.new)


@pytest.fixture
def crowded(sql_table):
    return Crowded(sql_table(["part"]))


def plan(dredge, crowded, threads=4, **options):
    return dredge.json("expire", *crowded.table.args, *AT_ONCE, "--dry-run", "--threads", threads, **options)


def test_every_command_sorts_the_files_as_fastavro_does(dredge, crowded):
    freed = crowded.freed()
    size_bytes = read_avro(crowded.kept[0])[0]["data_file"]["file_size_in_bytes"]
    pinned_bytes = len(crowded.dropped) * FILES_EACH * size_bytes
    metadata_bytes = sum(path.stat().st_size for path in freed if path.suffix == ".avro")
    # Only a look at the last of the needed files shows that this one is needed too.
    alias, needed = files_in(crowded.dropped[0])[0], files_in(crowded.kept[-1])[-1]
    alias.unlink()
    os.link(needed, alias)
    stray = crowded.table.folder / "data" / "stray.parquet"
    stray.touch()

    alone, shared = plan(dredge, crowded, threads=1), plan(dredge, crowded)
    inspected = dredge.json("inspect", *crowded.table.args, "--threads=4")
    young = ["--min-age=0s", "--allow-short-retention"]
    marks = dredge.json("orphans", "mark", *crowded.table.args, *young, "--dry-run", "--threads=4")

    assert alone["files"] == shared["files"]
    assert (paths(shared["files"]), paths(shared["spared"])) == (freed - {alias}, {alias})
    assert inspected["data_files"] == len(crowded.kept) * FILES_EACH + 2
    assert [holder["pinned_bytes"] for holder in inspected["holders"]] == [pinned_bytes]
    assert inspected["expired_bytes"] == pinned_bytes + metadata_bytes
    assert {path for path in paths(marks["files"]) if path.suffix != ".json"} == {stray}


def test_damage_is_blamed_on_its_own_file_wherever_that_is_read(dredge, crowded):
    broken = [crowded.dropped[1], crowded.dropped[-1]]
    freed = crowded.freed() - {path for manifest in broken for path in files_in(manifest)}
    for manifest in broken:
        cut(manifest)
    report = plan(dredge, crowded)
    assert paths(report["files"]) == freed
    assert all(manifest in warning for manifest, warning in zip(broken, report["warnings"], strict=True))

    for missing in (files_in(crowded.kept[-1])[-1], files_in(crowded.kept[0])[0]):
        missing.unlink()
        assert missing.name in plan(dredge, crowded, status=3)["error"]["message"]

    cut(crowded.kept[101])
    cut(crowded.kept[100])
    assert crowded.kept[100] in plan(dredge, crowded, status=1)["error"]["message"]
