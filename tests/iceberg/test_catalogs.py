"""Finding a table: the SQLite catalog, version hints and metadata files."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Iceberg, sample_rows
from iceberg.support import EAGER, Hinted, edit_metadata, local


def run_sql(table, statement):
    with closing(sqlite3.connect(table.root / "catalog.db")) as database, database:
        return database.execute(statement).fetchall()


def test_a_missing_database_is_named_and_not_created(dredge, tmp_path):
    path = tmp_path / "catalog.db"
    assert str(path) in dredge("inspect", "--catalog", f"sqlite:///{path}", "a.b", status=1).stderr
    assert not path.exists()


@pytest.mark.parametrize(
    ("size", "status", "words"), [(0, 2, "not an Iceberg catalog"), (999, 1, "not a database")]
)
def test_a_file_that_is_no_catalog_is_named_and_left_alone(dredge, tmp_path, size, status, words):
    path = tmp_path / "catalog.db"
    path.write_bytes(b"x" * size)
    message = dredge("compact", "--catalog", f"sqlite:///{path}", "a.b", status=status).stderr
    assert str(path) in message and words in message
    assert path.read_bytes() == b"x" * size


def test_an_unknown_kind_of_catalog_is_refused_without_showing_its_password(dredge):
    message = dredge("inspect", "--catalog", "abacus://me:secret@/db", "a.b", status=3).stderr
    assert "abacus" in message and "secret" not in message


def test_names_are_text_and_namespaces_nest(dredge, tmp_path):
    table = Iceberg(tmp_path, name="a.b.it's").fill(2)
    previous = table.load().metadata_location

    dredge("compact", "--catalog", "sqlite:///catalog.db", table.name, *EAGER, cwd=tmp_path)

    assert len(table.data_files()) == 1
    assert run_sql(table, "SELECT previous_metadata_location FROM iceberg_tables") == [(previous,)]
    assert (
        "no table a.b.x' OR '1'='1" in dredge("inspect", *table.args[:2], "a.b.x' OR '1'='1", status=1).stderr
    )
    assert "namespace.table" in dredge("inspect", *table.args[:2], "bare", status=2).stderr


def test_a_database_of_several_catalogs_needs_the_name(dredge, tmp_path):
    first, second = (Iceberg(tmp_path, catalog_name=name).fill(2) for name in ("first", "second"))

    assert "first, second" in dredge("compact", *first.args, status=2).stderr
    assert (
        "no catalog named third" in dredge("compact", *first.args, "--catalog-name", "third", status=1).stderr
    )
    dredge("compact", *second.args, "--catalog-name", "second", *EAGER)

    assert (len(first.data_files()), len(second.data_files())) == (2, 1)


def test_both_layouts_of_the_database_work_and_a_view_is_no_table(dredge, sql_table):
    table = sql_table().fill(2)
    run_sql(table, "UPDATE iceberg_tables SET iceberg_type = 'VIEW'")
    assert "no table" in dredge("inspect", *table.args, status=1).stderr
    run_sql(table, "UPDATE iceberg_tables SET iceberg_type = NULL")
    assert dredge.json("rewrite-manifests", *table.args)["outcome"] == "done"
    run_sql(table, "ALTER TABLE iceberg_tables DROP COLUMN iceberg_type")
    assert dredge.json("compact", *table.args, *EAGER)["added_files"] == 1


def test_metadata_files_count_from_zero_after_one_without_a_number(dredge, sql_table):
    table = sql_table().fill(2)
    current = local(table.load().metadata_location)
    renamed = current.rename(current.with_name("registered.metadata.json"))
    run_sql(table, f"UPDATE iceberg_tables SET metadata_location = '{renamed}'")

    dredge("compact", *table.args, *EAGER)

    assert local(table.load().metadata_location).name.startswith("00000-")


def test_a_catalogs_table_is_read_by_metadata_file_but_never_written_behind_its_back(dredge, sql_table):
    table = sql_table().fill(2)
    location, before = table.load().metadata_location, folder_snapshot(table.root)

    assert dredge.json("verify", location)["rows"] == 40
    assert "read-only" in dredge("compact", location, *EAGER, status=3).stderr
    for command in ["inspect", "compact"]:
        assert "--catalog" in dredge(command, table.folder, status=3).stderr
    assert folder_snapshot(table.root) == before


def test_the_newest_version_is_found_whatever_the_hint_says(dredge, tmp_path):
    table = Hinted(tmp_path).fill(3)
    version, newest = str(table.version()), local(table.load().metadata_location)
    newest.with_suffix(".json.gz").write_bytes(gzip.compress(newest.read_bytes()))
    newest.unlink()

    for hint in ["1\n", "99", "", "junk"]:
        table.catalog.hint.write_text(hint)
        assert dredge.json("inspect", *table.args)["version"] == version, hint
    table.catalog.hint.unlink()
    dredge("compact", *table.args, *EAGER)

    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), sample_rows(0, 60))


def copied(table):
    return shutil.copytree(table.folder, table.root / "copy")


def with_a_metadata_path(table):
    elsewhere = {"write.metadata.path": (table.root / "elsewhere").as_uri()}
    edit_metadata(table, lambda metadata: metadata["properties"].update(elsewhere))
    return table.folder


def with_a_gap(table):
    newest = table.catalog.hinted_version()
    table.catalog.version_path(newest - 1).unlink()
    table.catalog.hint.write_text(str(newest - 2))
    return table.folder


def adopted_by_a_catalog(table, number=0):
    shutil.copy(table.load().metadata_location, table.folder / "metadata" / f"{number:05}-abc.metadata.json")
    return table.folder


def adopted_long_ago(table):
    """The catalog's numbers have outgrown five digits, and its older files were cleaned away."""
    return adopted_by_a_catalog(table, 100_000)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (copied, "says that its metadata is in"),
        (with_a_metadata_path, "says that its metadata is in"),
        (with_a_gap, "after a gap"),
        (adopted_by_a_catalog, "a catalog has committed"),
        (adopted_long_ago, "a catalog has committed"),
    ],
)
def test_a_hinted_table_whose_commit_would_go_astray_is_refused(dredge, tmp_path, spoil, words):
    folder = spoil(Hinted(tmp_path).fill(4))
    before = folder_snapshot(tmp_path)

    assert words in dredge("compact", folder, *EAGER, status=3).stderr
    assert folder_snapshot(tmp_path) == before
