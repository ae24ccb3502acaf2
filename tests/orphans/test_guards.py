"""What a search passes over, what it spares, and when it refuses."""

import json
import os
import shutil
from datetime import timedelta

import pyarrow as pa
import pytest

from harness.hooks import FAIL
from harness.rows import assert_same_rows
from harness.tables import Delta, Iceberg, sample_rows
from iceberg.support import Hinted, edit_avro, edit_metadata, local, manifests, metadata_of
from orphans.support import (
    OLD,
    Orphans,
    age_all,
    commit_delta_add,
    commit_file,
    paths,
    plant,
    plant_flink_checkpoint,
    plant_parquet,
    set_age,
)


def test_s16_fresh_timeless_and_hidden_files_stay(either):
    """Beside a fresh file, one whose time is 0 and hidden ones, only the old orphan goes."""
    folder = either.table.folder
    plant(folder / "data" / "fresh.parquet", timedelta(0))
    timeless = plant(folder / "data" / "timeless.parquet")
    os.utime(timeless, (0, 0))
    for name in ["_SUCCESS", ".part-1.tmp", "_checkpoints/offsets/0", "data/_temporary/0/a", "_dredge/x"]:
        plant(folder / name)
    checksum = plant(either.stray.with_name(".stray.parquet.crc"))
    sibling = plant(folder.with_name(folder.name + "_2") / "other.parquet")
    gone, spared = either.clean()
    assert gone == {either.stray, checksum} and sibling.exists() and (folder / "_dredge/x").exists()
    assert spared == {timeless: "it has no modification time"}


def test_s11_a_stopped_flink_job_keeps_its_pending_files(iceberg):
    """An old manifest that only a Flink checkpoint knows survives a sweep, with its data file."""
    pending = plant_flink_checkpoint(iceberg.table.folder, metadata_of(iceberg.table))
    gone, spared = iceberg.clean()
    assert gone == {iceberg.stray} and set(spared) == set(pending)
    assert all("Flink" in reason for reason in spared.values())


def test_s15_odd_partition_values_are_not_orphans(dredge, new_table):
    """Values with a space, %, +, # and /, in folders that look hidden. Only a planted orphan goes."""
    values = ["a b", "100%", "%2F", "a+b", "#1", "a/b", "é?"]
    table = new_table(partition_by=["_kind"])
    table.append(pa.table({"id": range(len(values)), "_kind": values}))
    rows = table.read()
    age_all(table.folder)
    strays = {plant(folder / "stray #1 %41.parquet") for folder in table.folder.rglob("_kind=*")}
    assert len(strays) == len(values)
    assert Orphans(dredge, table).clean() == (strays, {})
    assert_same_rows(table.read(), rows)


def respell_data_files(table, respell):
    def edit(records):
        for record in records:
            record["data_file"]["file_path"] = respell(local(record["data_file"]["file_path"]))

    listed = manifests(metadata_of(table))
    for manifest in listed:
        edit_avro(manifest["manifest_path"], edit)

    def fix_lengths(records):
        for record in records:
            record["manifest_length"] = local(record["manifest_path"]).stat().st_size

    for snapshot in metadata_of(table)["snapshots"]:
        edit_avro(snapshot["manifest-list"], fix_lengths)
    age_all(table.folder)


def test_s15_three_spellings_of_a_local_path_agree(aged, tmp_path):
    """/x, file:/x and file:///x, and a doubled slash."""
    orphans = aged(Iceberg(tmp_path / "lake"), commits=4)
    prefixes = iter(["", "file:", "file://", "file:///"])
    respell_data_files(orphans.table, lambda path: f"{next(prefixes)}{path}")
    assert orphans.clean() == ({orphans.stray}, {})
    assert orphans.table.read().num_rows == 80


@pytest.mark.parametrize("prefix", ["hdfs://namenode.invalid", "file://elsewhere.invalid"])
def test_s15_the_same_path_in_another_store_is_refused(iceberg, prefix):
    iceberg.mark()
    respell_data_files(iceberg.table, lambda path: f"{prefix}{path}")
    assert "another scheme or authority" in iceberg.refusal()


def test_a_live_file_that_the_listing_does_not_find_is_refused(either):
    either.mark()
    live = either.table.data_files()[0]
    renamed = live.rename(live.with_name(live.name.upper()))
    assert live.name in either.refusal()
    renamed.rename(live)
    assert either.clean()[0] == {either.stray}


def test_a_live_file_that_the_listing_has_under_another_name_is_refused(delta):
    listed = plant_parquet(delta.table, "listed.parquet")

    def rename_and_commit(event, file):
        if event == "list" and file.endswith("/data"):
            commit_file(delta.table, listed.rename(listed.with_name("LISTED.parquet")))

    error = delta.mark(hook=rename_and_commit, all_events=True, status=3)["error"]
    assert f"{listed}, which the metadata spells in another way" in error["message"]
    assert paths(delta.mark()["files"]) == {delta.stray}


def test_a_removed_file_that_is_gone_protects_its_name(delta):
    removed = delta.table.data_files()[0]
    delta.table.delete("id < 5")
    moved = removed.rename(delta.stray.with_name(removed.name))
    gone, spared = delta.clean()
    assert gone == {delta.stray} and "same name" in spared[moved]


def test_a_file_that_is_needed_under_another_path_stays(delta, tmp_path):
    inside = plant_parquet(delta.table, "inside.parquet")
    (tmp_path / "outside.parquet").symlink_to(inside)
    commit_delta_add(delta.table, (tmp_path / "outside.parquet").as_uri(), inside.stat().st_size)
    assert delta.clean() == ({delta.stray}, {inside: "the table needs it under another path"})


def test_links_and_what_they_lead_to_stay(either, tmp_path):
    folder = either.table.folder
    outside = plant(tmp_path / "outside" / "a")
    targets = [plant(folder / "target"), plant(folder / "deep" / "er" / "b")]
    neighbour = plant(folder / "deep" / "er2" / "c")
    links = {
        "out": outside.parent,
        "file": "target",
        "folder": "deep/er",
        "broken": "nowhere",
        "loop": "loop",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    for path in [*(folder / name for name in links), outside.parent, targets[1].parent]:
        set_age(path, OLD)
    gone, spared = either.clean()
    assert gone == {either.stray, neighbour} and outside.exists()
    assert set(spared) == {*targets, *(folder / name for name in links)}
    assert all("link" in reason for reason in spared.values())


def test_a_data_folder_that_is_a_link_is_not_searched(iceberg, tmp_path):
    data = iceberg.table.folder / "data"
    data.rename(iceberg.table.folder / "moved")
    data.symlink_to("moved")
    stray = plant(iceberg.table.folder / "stray")
    assert iceberg.clean()[0] == {stray}
    assert iceberg.table.read().num_rows == 20


def test_a_data_folder_elsewhere_is_not_searched(aged, tmp_path):
    orphans = aged(
        Iceberg(tmp_path / "lake", properties={"write.data.path": (tmp_path / "lake/far").as_uri()})
    )
    plant(tmp_path / "lake" / "far" / "stray.parquet")
    assert orphans.clean() == ({orphans.stray}, {})


def test_the_catalogs_own_database_stays(iceberg):
    table = iceberg.table
    database = shutil.copy(table.root / "catalog.db", table.folder / "catalog.db")
    set_age(database, OLD)
    table.args = ["--catalog", f"sqlite:///{database}", table.name]
    gone, spared = iceberg.clean()
    assert gone == {iceberg.stray} and "catalog" in spared[database]


def test_a_failed_listing_deletes_nothing_and_keeps_the_marks(either):
    either.mark()
    fail = lambda event, file: FAIL if event == "list" and file.endswith("/data") else None  # noqa: E731
    assert "/data" in either.refusal(hook=fail, all_events=True, status=1)
    assert either.marked() == {either.stray}


def test_hundreds_of_folders_are_searched_alike_on_any_number_of_threads(either):
    data = either.table.folder / "data"
    strays = {plant(data / f"{number}" / ("deeper/" * (number % 3)) / "stray") for number in range(300)}
    plant(data / "7" / "_hidden" / "stray")
    options = ["--dry-run", "--max-share=100"]

    alone, shared = (either.mark(*options, "--threads", threads)["files"] for threads in (1, 4))

    assert alone == shared and paths(shared) == strays | {either.stray}
    fail = lambda event, file: FAIL if event == "list" and file.endswith("/200/deeper") else None  # noqa: E731
    failed = either.mark(*options, "--threads=4", hook=fail, all_events=True, status=1)
    assert "/200/deeper" in failed["error"]["message"]


def test_unreadable_history_deletes_nothing(aged, new_table):
    orphans = aged(new_table(), commits=2)
    orphans.mark()
    pattern = {"delta": "_delta_log/*0.json", "iceberg": "metadata/snap-*.avro"}[orphans.table.format]
    damaged = min(orphans.table.folder.glob(pattern))
    if orphans.table.format == "delta":
        orphans.table.load().create_checkpoint()
    damaged.write_bytes(damaged.read_bytes()[:-30])
    assert damaged.name in orphans.refusal(status=1)


def test_disabled_gc_is_refused(iceberg):
    iceberg.mark()
    edit_metadata(iceberg.table, lambda metadata: metadata["properties"].update({"gc.enabled": "false"}))
    assert "gc.enabled" in iceberg.refusal()


def test_the_root_of_a_disk_is_refused_before_anything_is_listed(iceberg):
    edit_metadata(iceberg.table, lambda metadata: metadata.update(location="file:///"))
    fail = lambda event, file: FAIL if event in ("list", "remove") else None  # noqa: E731
    assert "root of a bucket" in iceberg.mark(hook=fail, all_events=True, status=3)["error"]["message"]


def test_newer_metadata_is_refused_and_older_metadata_goes(iceberg):
    iceberg.mark()
    metadata, folder = metadata_of(iceberg.table), iceberg.table.folder / "metadata"

    def plant_version(name, later_ms):
        changed = metadata | {"last-updated-ms": metadata["last-updated-ms"] + later_ms}
        return plant(folder / f"{name}.metadata.json", content=json.dumps(changed, indent=1).encode())

    for name, later_ms in [("00001-later", 1), ("00002-higher", 0)]:
        newer = plant_version(name, later_ms)
        assert f"{newer.name} is newer" in iceberg.refusal()
        newer.unlink()
    lost_race = plant_version("00001-lost", 0)
    torn = plant(folder / "00001-torn.metadata.json", content=json.dumps(metadata).encode()[:-1])
    gone, spared = iceberg.clean()
    assert gone == {iceberg.stray, lost_race} and set(spared) == {torn}


def test_a_version_beyond_a_gap_after_the_hint_is_refused(aged, tmp_path):
    orphans = aged(Hinted(tmp_path / "lake"))
    assert paths(orphans.mark()["files"]) == {orphans.stray}
    catalog = orphans.table.catalog
    shutil.copy2(catalog.version_path(catalog.hinted_version()), catalog.version_path(9))
    assert "9" in orphans.refusal()


def test_an_implausible_share_on_both_sides(dredge, tmp_path):
    table = Delta(tmp_path / "t", partition_by=["part"]).fill(1, 4, partitions=4)
    orphans = Orphans(dredge, table)
    for number in range(20):
        plant(table.folder / f"stray-{number}")
    assert orphans.mark()["candidate_files"] == 20
    plant(table.folder / "stray-20")
    assert "21 of the 25 files" in orphans.mark(status=3)["error"]["message"]
    orphans.mark("--max-share", "83", status=3)
    assert orphans.mark("--max-share", "84%")["candidate_files"] == 21
    assert "21 of the 25 files" in orphans.refusal()
    for bad in ["101", "-1", "0.5", "%"]:
        orphans.mark(f"--max-share={bad}", status=2)
    table.append(sample_rows(0, 16, partitions=16))
    orphans.sweep(status=3)
    table.append(sample_rows(0, 1))
    assert orphans.sweep()["deleted_files"] == 21
