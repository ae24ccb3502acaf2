"""Folders that hold more than one table."""

import json
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from delta import log
from harness.tables import Delta, Iceberg, sample_rows
from iceberg.support import Hinted, edit_metadata, local
from orphans.support import SHORT, Orphans, add_table, age_all, commit_delta_add, paths, plant, plant_parquet


def run_sql(table, statement, rows):
    with closing(sqlite3.connect(table.root / "catalog.db")) as database, database:
        database.executemany(statement, rows)


def register(table, pointers):
    columns = "catalog_name, table_namespace, table_name, metadata_location"
    run_sql(
        table, f"INSERT INTO iceberg_tables ({columns}) VALUES ('default', 'shop', ?, ?)", pointers.items()
    )


def expire(dredge, table, *args, **options):
    return dredge.json("expire", *table.args, "--older-than", "0s", SHORT, "--yes", *args, **options)


@pytest.mark.parametrize("way", ["same", "inside", "link", "data", "metadata"])
def test_a_table_with_a_folder_in_ours_must_be_declared(iceberg, tmp_path, way):
    ours, far = iceberg.table.folder, tmp_path / "lake" / "far"
    (tmp_path / "alias").symlink_to(ours)
    location = {"same": ours, "inside": ours / "sub", "link": tmp_path / "alias" / "sub"}.get(way, far)
    properties = {f"write.{way}.path": (ours / "theirs").as_uri()} if location == far else {}
    other = add_table(iceberg.table, location, **properties)
    assert "shop.other shares" in iceberg.refusal()
    assert iceberg.clean("--shared-with", "shop.other")[0] == {iceberg.stray}
    assert other.read().num_rows == iceberg.table.read().num_rows == 20


def test_a_sibling_with_a_longer_name_is_no_neighbour(iceberg):
    add_table(iceberg.table, iceberg.table.folder.with_name("events_2"))
    assert iceberg.clean() == ({iceberg.stray}, {})


def test_other_catalogs_of_the_database_are_seen(iceberg):
    other = add_table(iceberg.table, iceberg.table.folder / "sub", name="shop.events", catalog_name="staging")
    iceberg.table.args += ["--catalog-name", "default"]
    assert "staging:shop.events shares" in iceberg.refusal()
    assert iceberg.clean("--shared-with", "staging:shop.events")[0] == {iceberg.stray}
    assert other.read().num_rows == 20


def test_a_table_that_is_registered_twice(dredge, iceberg):
    table = iceberg.table
    table.catalog.register_table("shop.twin", table.load().metadata_location)
    twin = Iceberg(table.root, name="shop.twin")
    table.delete("id < 5")
    twin.append(sample_rows(100, 5))
    age_all(table.folder)
    assert "shop.twin is this table" in iceberg.refusal()
    assert iceberg.clean("--shared-with", "shop.twin")[0] == {iceberg.stray}
    assert expire(dredge, table)["spared"]
    assert (table.read().num_rows, twin.read().num_rows) == (15, 25)


def test_a_version_hint_is_a_second_name_only_if_it_has_versions(aged, tmp_path):
    hinted = Hinted(tmp_path / "lake").fill(1)
    table = Iceberg(hinted.root)
    table.catalog.create_namespace("shop")
    table.catalog.register_table(table.name, hinted.load().metadata_location)
    hinted.append(sample_rows(100, 5))
    orphans = aged(table)
    assert "with a version hint" in orphans.refusal()
    assert orphans.clean("--shared-with", hinted.folder)[0] == {orphans.stray}
    assert (table.read().num_rows, hinted.read().num_rows) == (40, 25)

    plain = aged(Iceberg(hinted.root, name="shop.plain"))
    current = local(plain.table.load().metadata_location)
    plant(current.with_name("version-hint.text"), content=current.name.partition(".")[0].encode())
    assert plain.clean() == ({plain.stray}, {})


def test_a_table_around_ours_counts_once_it_names_our_files(iceberg):
    outer = add_table(iceberg.table, iceberg.table.folder.parent)
    borrowed = plant_parquet(iceberg.table, "borrowed.parquet")
    assert paths(iceberg.mark()["files"]) == {iceberg.stray, borrowed}
    outer.load().add_files([borrowed.as_uri()])
    assert "shop.other lies around" in iceberg.refusal()
    assert iceberg.clean("--shared-with", "shop.other")[0] == {iceberg.stray}
    assert outer.read().num_rows == 40


def test_a_delta_table_in_another_is_skipped_and_sees_the_outer_one(dredge, delta):
    inner = Delta(delta.table.folder / "archive" / "t").fill(1)
    age_all(inner.folder)
    borrowed = plant_parquet(inner, "borrowed.parquet")
    gone, spared = delta.clean()
    assert gone == {delta.stray} and set(spared) == {borrowed, *inner.data_files()}
    assert all("nested Delta table" in reason for reason in spared.values())
    assert paths(Orphans(dredge, inner).mark()["files"]) == {borrowed}
    commit_delta_add(delta.table, "archive/t/borrowed.parquet", borrowed.stat().st_size)
    assert "lies around" in Orphans(dredge, inner).refusal()


@pytest.mark.parametrize("where", ["", "sub"])
def test_a_delta_log_in_an_iceberg_folder_must_be_declared(iceberg, where):
    iceberg.mark()
    other = Delta(iceberg.table.folder / where).fill(1)
    age_all(iceberg.table.folder)
    assert f"Delta table {other.folder}" in iceberg.refusal().replace("file://", "")
    plant(iceberg.table.folder / "of-a-delta-writer", timedelta(days=5))
    assert iceberg.clean("--shared-with", other.folder)[0] == {iceberg.stray}
    assert other.read().num_rows == 20


def test_an_iceberg_table_in_a_delta_folder_must_be_declared(delta):
    delta.mark()
    other = Hinted(delta.table.folder).fill(1)
    (other.root / "catalog.db").unlink()  # The harness makes one that this table does not use.
    age_all(delta.table.folder)
    assert "belongs to another table" in delta.refusal()
    assert delta.clean("--shared-with", other.folder)[0] == {delta.stray}
    assert other.read().num_rows == 20


def test_iceberg_metadata_beside_a_delta_log_counts_unless_it_is_uniform(dredge, aged, tmp_path):
    other = Iceberg(tmp_path / "lake").fill(1)
    older = other.load().metadata_location
    other.append(sample_rows(20, 5))
    orphans = aged(Delta(other.folder))
    assert "belongs to a catalog" in orphans.refusal()
    assert "belongs to a catalog" in expire(dredge, orphans.table, status=3)["error"]["message"]
    assert "is newer" in orphans.mark("--shared-with", older, status=3)["error"]["message"]
    assert orphans.clean("--shared-with", other.load().metadata_location) == ({orphans.stray}, {})

    first = other.folder / "_delta_log" / f"{0:020}.json"
    uniform = '"configuration":{"delta.universalFormat.enabledFormats":"iceberg"}'
    first.write_text(first.read_text().replace('"configuration":{}', uniform))
    report = orphans.mark()
    assert paths(report["files"]) == set(other.data_files()) and report["spared"] == []


def test_the_metadata_of_a_table_that_the_catalog_forgot_is_refused(iceberg):
    iceberg.mark()
    other = add_table(iceberg.table, iceberg.table.folder)
    current = other.load().metadata_location
    other.catalog.drop_table(other.name)
    assert "belongs to another table" in iceberg.refusal()
    assert iceberg.clean("--shared-with", current)[0] == {iceberg.stray}


def test_a_neighbours_disabled_gc_counts(iceberg):
    add_table(iceberg.table, iceberg.table.folder / "sub", **{"gc.enabled": "false"})
    assert "gc.enabled" in iceberg.refusal("--shared-with", "shop.other")
    assert "--shared-with shop.absent" in iceberg.refusal("--shared-with", "shop.absent", status=1)


def test_a_broken_table_elsewhere_stops_orphans_but_not_expiry(dredge, iceberg, tmp_path):
    table = iceberg.table
    pointers = {"remote": "hdfs://namenode.invalid/t/metadata/1.metadata.json"}
    for number in range(40):  # Several batches, of tables that dredge could not even load.
        text = json.dumps(
            {"format-version": 9, "location": str(tmp_path / f"t{number}"), "doc": "x" * 9000 * number}
        )
        pointers[f"t{number}"] = str(plant(tmp_path / f"{number}.metadata.json", content=text.encode()))
    register(table, pointers)
    assert paths(iceberg.mark()["files"]) == {iceberg.stray}

    (tmp_path / "7.metadata.json").unlink()
    assert "shop.t7" in iceberg.refusal()
    table.delete("id < 5")
    assert expire(dredge, table, "--dry-run")["outcome"] == "planned"
    register(table, {"near": str(table.folder / "metadata" / "absent.metadata.json")})
    assert "shop.near" in expire(dredge, table, status=3)["error"]["message"]


def test_a_location_is_read_as_json_spells_it(iceberg, tmp_path):
    other = add_table(iceberg.table, tmp_path / "lake" / "far", location_hint='"location": "/"')
    edit_metadata(other, lambda metadata: metadata["properties"].update(location=str(iceberg.table.folder)))
    assert paths(iceberg.mark()["files"]) == {iceberg.stray}
    edit_metadata(other, lambda metadata: metadata.update(location=str(iceberg.table.folder / "é")))
    pointer = local(other.load().metadata_location)
    pointer.write_text(pointer.read_text().replace("/", "\\/"))
    assert "shop.other shares" in iceberg.refusal()


def test_a_table_that_moved_out_must_be_declared_to_every_sweep(aged, tmp_path):
    """Its old metadata is the only sign that it has left live files here."""
    moved = Iceberg(tmp_path / "lake", properties={"write.metadata.previous-versions-max": "1"}).fill(1)
    edit_metadata(moved, lambda metadata: metadata.update(location=(tmp_path / "new").as_uri()))
    moved.fill(3)
    moved.catalog.rename_table(moved.name, "shop.moved")
    moved.name = "shop.moved"
    orphans = aged(Iceberg(tmp_path / "lake"))

    gone, _ = orphans.clean("--shared-with", moved.name)

    assert orphans.stray in gone
    assert "belongs to another table" in orphans.mark(status=3)["error"]["message"]
    assert len(moved.read()) == 80


@pytest.mark.parametrize("key", ["dredge.enabled", "delta.coordinatedCommits.commitCoordinator-preview"])
def test_a_delta_neighbours_word_counts(delta, key):
    other = delta.table.folder / "sub"
    log.commit(other, log.protocol(), log.metadata(properties={key: "false"}))
    assert key in delta.refusal("--shared-with", other)


def test_a_neighbour_is_known_by_a_metadata_folder_that_it_has_yet_to_use(iceberg):
    other = add_table(iceberg.table, iceberg.table.root / "far")
    folder = {"write.metadata.path": str(iceberg.table.folder / "theirs")}
    edit_metadata(other, lambda metadata: metadata["properties"].update(folder))
    assert "shop.other shares" in iceberg.refusal()
