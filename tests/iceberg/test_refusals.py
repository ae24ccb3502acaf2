"""Damaged metadata, and tables that dredge does not understand: a clear line, and nothing changed."""

import random

import pyarrow.parquet as pq
import pytest

from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Iceberg, sample_rows
from iceberg.expiry import AT_ONCE
from iceberg.support import EAGER, edit_avro, edit_metadata, local, manifests, metadata_of, tip


@pytest.fixture(scope="module")
def shared_table(tmp_path_factory):
    return Iceberg(tmp_path_factory.mktemp("lake"), ["part"]).fill(2, partitions=2)


@pytest.fixture
def table(shared_table):
    """A table whose files are put back after the test."""
    contents = {path: path.read_bytes() for path in shared_table.root.rglob("*") if path.is_file()}
    yield shared_table
    for path, data in contents.items():
        path.write_bytes(data)


def assert_refused(dredge, table, status, *words):
    before = folder_snapshot(table.root)
    result = dredge("compact", *table.args, *EAGER, status=status)
    for word in words:
        assert word in result.stderr + result.stdout
    assert folder_snapshot(table.root) == before


def metadata_file(table, kind):
    metadata = metadata_of(table)
    paths = {
        "json": table.load().metadata_location,
        "list": tip(metadata)["manifest-list"],
        "manifest": manifests(metadata)[0]["manifest_path"],
    }
    return local(paths[kind])


@pytest.mark.parametrize("kind", ["json", "list", "manifest"])
def test_a_truncated_or_missing_file_is_named(dredge, table, kind):
    path = metadata_file(table, kind)
    whole = path.read_bytes()
    # A file that is cut right after a sync marker is valid Avro.
    boundaries = [] if kind == "json" else [whole.index(whole[-16:]) + 16]
    for size in [0, 3, len(whole) // 2, len(whole) - 17, len(whole) - 1, *boundaries]:
        path.write_bytes(whole[:size])
        assert_refused(dredge, table, 1, path.name, "corrupt")
    path.unlink()
    assert_refused(dredge, table, 1, path.name, "No such file")


@pytest.mark.parametrize("kind", ["json", "list", "manifest"])
def test_random_damage_never_crashes_a_reader(dredge, table, kind):
    path = metadata_file(table, kind)
    if kind != "json":
        edit_avro(str(path), codec="null")
    whole, chance = path.read_bytes(), random.Random(kind)
    start = 0 if kind == "json" else whole.index(whole[-16:])
    statuses = set()
    for _ in range(40):
        damaged = bytearray(whole)
        damaged[chance.randrange(start, len(whole))] = chance.choice(b'019"-\x00\x01\x02\x7f\x80\xff')
        path.write_bytes(damaged)
        statuses.add(dredge(chance.choice(["inspect", "verify"]), *table.args, status=[0, 1, 3]).status)
    assert 1 in statuses


def with_property(key, value):
    return lambda metadata: metadata["properties"].update({key: value})


def with_column(kind):
    column = {"id": 99, "name": "new", "type": kind, "required": False}
    return lambda metadata: metadata["schemas"][-1]["fields"].append(column)


def with_sort(metadata):
    key = {"source-id": 1, "transform": "zorder", "direction": "asc", "null-order": "nulls-first"}
    metadata.update({"sort-orders": [{"order-id": 1, "fields": [key]}], "default-sort-order-id": 1})


def from_the_future(metadata):
    metadata["last-updated-ms"] += 3_600_000


OTHER_COMMANDS = [["inspect"], ["rewrite-manifests"], ["expire"], ["clean-metadata"], ["orphans", "mark"]]
UNREADABLE = {
    "format version 4": lambda metadata: metadata.update({"format-version": 4}),
    "table uses encryption": with_property("encryption.key-id", "k"),
    "uses encryption": lambda metadata: tip(metadata).update({"key-id": "k"}),
    "encryption, which": lambda metadata: metadata.update({"encryption-keys": [{"key-id": "k"}]}),
}
UNWRITABLE = {
    "geometry(srid:4326)": (3, with_column("geometry(srid:4326)")),
    "write.format.default=orc": (3, with_property("write.format.default", "orc")),
    "write.location-provider.impl": (3, with_property("write.location-provider.impl", "a.B")),
    "compression-codec=lzo": (3, with_property("write.parquet.compression-codec", "lzo")),
    '"zorder"': (3, with_sort),
    "check the clocks": (3, from_the_future),
    "target-file-size-bytes=1 GB": (2, with_property("write.target-file-size-bytes", "1 GB")),
    "truncate(0)": (2, with_property("write.metadata.metrics.column.id", "truncate(0)")),
}


@pytest.mark.parametrize("words", UNREADABLE)
def test_what_cannot_be_read_safely_refuses_every_command(dredge, table, words):
    edit_metadata(table, UNREADABLE[words])
    assert_refused(dredge, table, 3, words)
    for command in OTHER_COMMANDS:
        assert words in dredge(*command, *table.args, status=3).stderr


@pytest.mark.parametrize(
    ("key", "value"), [("gc.enabled", False), ("history.expire.max-snapshot-age-ms", 10**12)]
)
def test_a_property_that_is_no_string_is_not_replaced_by_the_default(dredge, table, key, value):
    edit_metadata(table, with_property(key, value))
    assert f"property {key} is not" in dredge("expire", *table.args, "--dry-run", status=1).stderr


@pytest.mark.parametrize(
    ("fields", "words"), [({"key_metadata": b"key"}, "uses encryption"), ({"content": 2}, "unknown content")]
)
def test_a_listed_manifest_that_cannot_be_understood_refuses_every_command(dredge, table, fields, words):
    edit_avro(tip(metadata_of(table))["manifest-list"], lambda rows: rows[0].update(fields))
    assert_refused(dredge, table, 3, words)
    for command in (["inspect"], ["rewrite-manifests"], ["expire", *AT_ONCE, "--yes"], ["orphans", "mark"]):
        assert words in dredge(*command, *table.args, status=3).stderr


@pytest.mark.parametrize("words", UNWRITABLE)
def test_what_cannot_be_written_refuses_only_compaction(dredge, table, words):
    status, edit = UNWRITABLE[words]
    edit_metadata(table, edit)
    assert_refused(dredge, table, status, words)
    assert dredge.json("inspect", *table.args)["data_files"] == 4


def test_an_unknown_partition_transform_refuses_that_specs_files(dredge, table):
    edit_metadata(
        table, lambda metadata: metadata["partition-specs"][-1]["fields"][0].update(transform="zodiac")
    )
    assert_refused(dredge, table, 3, "zodiac")
    assert dredge.json("inspect", *table.args)["data_files"] == 4


def edit_entry(table, edit, manifest=0):
    edit_avro(manifests(metadata_of(table))[manifest]["manifest_path"], lambda entries: edit(entries[0]))


@pytest.mark.parametrize(
    ("edit", "status", "words"),
    [
        (lambda entry: entry["data_file"].update(key_metadata=b"key"), 3, "uses encryption"),
        (lambda entry: entry.update(status=7), 3, "unknown status"),
        (lambda entry: entry["data_file"].update(content=3), 3, "unknown status or content"),
        (lambda entry: entry.update(status=0, sequence_number=None), 1, "no sequence number"),
        (lambda entry: entry["data_file"].update(content=1), 1, "its content"),
        (lambda entry: entry["data_file"].update(record_count=-1), 1, "malformed"),
    ],
)
def test_an_entry_that_cannot_be_trusted_stops_the_run(dredge, table, edit, status, words):
    edit_entry(table, edit)
    assert_refused(dredge, table, status, words, "-m0.avro")


def test_a_file_that_is_live_twice_refuses_the_table(dredge, table):
    path = str(table.data_files()[0])
    for manifest in (0, 1):
        edit_entry(table, lambda entry: entry["data_file"].update(file_path=path), manifest)
    assert_refused(dredge, table, 3, "live twice", path)


def test_a_file_of_another_format_is_skipped_and_the_rest_goes_on(dredge, sql_table):
    table = sql_table().fill(3)
    edit_entry(table, lambda entry: entry["data_file"].update(file_format="ORC"))

    report = dredge.json("compact", *table.args, *EAGER, status=7)

    assert ["ORC" in skip["message"] for skip in report["skipped"]] == [True]
    files = [task.file for task in table.load().scan().plan_files()]
    assert sorted((file.file_format.value, file.record_count) for file in files) == [
        ("ORC", 20),
        ("PARQUET", 40),
    ]
    assert_same_rows(table.read("id < 40"), sample_rows(0, 40))


def test_an_imported_file_is_not_guessed_at_without_a_name_mapping(dredge, sql_table, tmp_path):
    table = sql_table().fill(2)
    pq.write_table(sample_rows(40, 5), tmp_path / "imported.parquet")
    table.load().add_files([str(tmp_path / "imported.parquet")])
    edit_metadata(table, lambda metadata: metadata["properties"].pop("schema.name-mapping.default"))

    report = dredge.json("compact", *table.args, *EAGER, status=7)

    assert [skip["path"] for skip in report["skipped"]] == [str(tmp_path / "imported.parquet")]
    assert report["removed_files"] == 2


def test_a_file_that_contradicts_its_partition_is_skipped(dredge, sql_table):
    table = sql_table(["part"]).fill(2)
    table.append(sample_rows(41, 1, 2))
    edit_entry(table, lambda entry: entry["data_file"].update(partition={"part": 0}))

    report = dredge.json("compact", *table.args, *EAGER, status=7)

    assert ["/part=1/" in skip["path"] for skip in report["skipped"]] == [True]
    assert report["removed_files"] == 2
