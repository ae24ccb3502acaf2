"""Compaction of tables that PyIceberg wrote, judged by PyIceberg."""

import datetime
import json
import math
import struct
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import EqualTo, IsNull

from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import sample_rows
from iceberg.support import (
    DELETED,
    EAGER,
    EXISTING,
    assert_sound_commit,
    edit_avro,
    edit_metadata,
    entries,
    live_files,
    local,
    manifests,
    metadata_of,
    tip,
    unreferenced_files,
)


def planned_files(table, condition="true"):
    return [task.file for task in table.load().scan(condition).plan_files()]


def layout(table):
    return [(file.spec_id, repr(file.partition)) for file in planned_files(table)]


@pytest.mark.parametrize("version", ["1", "2"])
def test_rows_history_and_writers_survive_and_a_second_run_does_nothing(dredge, either_catalog, version):
    table = either_catalog(["part"], {"format-version": version}).fill(5, partitions=2)
    filters = [None, "part = 1", "id >= 37 AND id < 41", "name = 'name-4'", "name IS NULL"]
    before, old_version = [table.read(where) for where in filters], table.version()

    report = dredge.json("compact", *table.args)

    assert [path.parent.name for path in table.data_files()] == ["part=0", "part=1"]
    for where, rows in zip(filters, before, strict=True):
        assert_same_rows(table.read(where), rows)
    assert_same_rows(table.read(version=old_version), before[0])
    metadata = metadata_of(table)
    assert_sound_commit(metadata)
    assert tip(metadata)["summary"]["dredge.run-id"] == report["run_id"]
    assert not unreferenced_files(table)

    files = folder_snapshot(table.root)
    assert dredge.json("compact", *table.args)["commits"] == []
    assert folder_snapshot(table.root) == files
    table.append(sample_rows(100, 4, 2))
    assert_same_rows(table.read(), sample_rows(0, 104, 2))


def test_S9_removed_files_name_the_new_snapshot_and_kept_ones_are_unchanged(dredge, sql_table):
    table = sql_table(["part"]).fill(2, partitions=2)
    table.append(sample_rows(40, 5))  # A manifest that loses all its files.
    before = {entry["data_file"]["file_path"]: entry for entry in entries(metadata_of(table))}
    sequences = {snapshot.snapshot_id: snapshot.sequence_number for snapshot in table.load().snapshots()}

    dredge("compact", *table.args, *EAGER, "--where", "part = 0")

    metadata = metadata_of(table)
    assert_sound_commit(metadata)
    old = [entry for entry in entries(metadata) if entry["data_file"]["file_path"] in before]
    assert sorted(entry["status"] for entry in old) == [EXISTING] * 2 + [DELETED] * 3
    for entry in old:
        original = before[entry["data_file"]["file_path"]]
        assert entry["sequence_number"] == entry["file_sequence_number"] == sequences[original["snapshot_id"]]
        if entry["status"] == EXISTING:
            assert entry["snapshot_id"] == original["snapshot_id"]
            assert original["data_file"].items() <= entry["data_file"].items()
        else:
            assert entry["snapshot_id"] == table.version()
    [added] = [entry for entry in entries(metadata) if entry not in old]
    assert (added["sequence_number"], added["file_sequence_number"]) == (3, None)


def test_each_batch_builds_on_the_one_before(dredge, sql_table):
    table = sql_table(["part"]).fill(2, 40, partitions=40)

    report = dredge.json("compact", *table.args, *EAGER, "--memory", "32MiB")

    assert len(report["commits"]) > 1 and len(table.data_files()) == 40
    assert {
        entry["sequence_number"] for entry in entries(metadata_of(table)) if entry["status"] != DELETED
    } == {2}
    assert_sound_commit(metadata_of(table))
    assert_same_rows(table.read(), sample_rows(0, 80, 40))


def test_manifests_without_a_source_are_kept_as_they_are(dredge, sql_table):
    table = sql_table(["part"]).fill(2)
    table.append(sample_rows(101, 1, 2))
    untouched = manifests(metadata_of(table))[0]

    dredge("compact", *table.args, *EAGER)

    assert untouched in manifests(metadata_of(table)) and len(table.data_files()) == 2


DAY = datetime.datetime(2026, 1, 3, 4, 5, 6, 789)
VALUES = {
    "flag": (pa.bool_(), [False, True]),
    "small": (pa.int32(), [-(2**31), 17]),
    "big": (pa.int64(), [-5, 2**62]),
    "single": (pa.float32(), [-1.5, 2.25]),
    "wide": (pa.float64(), [-(2.0**100), 0.5]),
    "price": (pa.decimal128(9, 2), [Decimal("-1.29"), Decimal("1.28")]),
    "wealth": (pa.decimal128(38, 3), [Decimal("-0.001"), Decimal(f"{10**22}.000")]),
    "day": (pa.date32(), [datetime.date(1969, 12, 31), DAY.date()]),
    "clock": (pa.time64("us"), [datetime.time(0), DAY.time()]),
    "naive": (pa.timestamp("us"), [datetime.datetime(1969, 12, 31, 23, 30), DAY]),
    "zoned": (pa.timestamp("us", "UTC"), [DAY.replace(year=y, tzinfo=datetime.UTC) for y in (1901, 2026)]),
    "text": (pa.string(), ["a/b c%+#=", "é" * 300]),
    "blob": (pa.binary(), [b"\x00\x01", b"\xff" * 3]),
    "four": (pa.binary(4), [b"\x00abc", b"\xffabc"]),
    "key": (pa.uuid(), [uuid.UUID(int=1), uuid.UUID(int=2**127)]),
}


def typed_rows(columns):
    """Each column's low value, its high value and a null."""
    arrays = {}
    for name in columns:
        kind, values = VALUES[name]
        arrays[name] = pa.array([v.bytes if name == "key" else v for v in values] + [None], kind)
    return pa.table(arrays)


def test_every_type_keeps_its_values_and_gets_true_metrics(dredge, sql_table):
    rows = typed_rows(VALUES)
    rows = rows.append_column("nest", pa.array([{"x": 1, "y": [1.0]}, {"x": 9, "y": []}, None]))
    rows = rows.append_column("pairs", pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int32())))
    table = sql_table(properties={"write.metadata.metrics.default": "full"})
    for index in range(3):
        table.append(rows.slice(index, 1))
    before = table.read()

    dredge("compact", *table.args, *EAGER)

    assert_same_rows(table.read(), before)
    schema = table.load().schema()
    [file] = planned_files(table)
    for name, (_, (low, high)) in VALUES.items():
        field = schema.find_field(name)
        assert (file.value_counts[field.field_id], file.null_value_counts[field.field_id]) == (3, 1)
        if name == "key":
            assert field.field_id not in file.lower_bounds
            continue
        for bounds, value in [(file.lower_bounds, low), (file.upper_bounds, high)]:
            expected = EqualTo(name, value).bind(schema).literal.value
            assert from_bytes(field.field_type, bounds[field.field_id]) == expected, name
    in_list = schema.find_field("nest.y.element").field_id
    assert in_list in file.column_sizes and in_list not in file.value_counts
    assert planned_files(table, "nest.x = 9") and not planned_files(table, "nest.x > 9")
    assert file.split_offsets == [4]


IDENTITY = transforms.IdentityTransform()
SPECS = {
    "numbers": dict.fromkeys(["flag", "small", "big", "single", "wide", "price", "wealth"], IDENTITY),
    "times": dict.fromkeys(["day", "clock", "naive", "zoned"], IDENTITY),
    "bytes": dict.fromkeys(["blob", "four"], IDENTITY) | {"text": transforms.TruncateTransform(9)},
    "year_month": {"day": transforms.YearTransform(), "naive": transforms.MonthTransform()},
    "day_hour": {"zoned": transforms.DayTransform(), "naive": transforms.HourTransform()},
    "bucket_truncate_void": {
        "text": transforms.BucketTransform(7),
        "big": transforms.TruncateTransform(10),
        "small": transforms.VoidTransform(),
    },
}


def twice_partitioned(table, rows, fields):
    table.append(rows.slice(0, 0))
    with table.load().update_spec() as update:
        for name, (column, transform) in fields.items():
            update.add_field(column, transform, name)
    for _ in range(2):
        table.append(rows)
    return table


@pytest.mark.parametrize("spec", SPECS)
def test_partitions_of_every_type_and_transform_are_found_by_filters(dredge, sql_table, spec):
    fields = {f"1 {column}.p": (column, transform) for column, transform in SPECS[spec].items()}
    table = twice_partitioned(sql_table(), typed_rows(SPECS[spec]), fields)
    partitions, before = set(layout(table)), table.read()

    dredge("compact", *table.args, *EAGER)

    assert sorted(layout(table)) == sorted(partitions)
    assert_same_rows(table.read(), before)
    for column in SPECS[spec]:
        for condition in [IsNull(column), *(EqualTo(column, value) for value in VALUES[column][1])]:
            assert len(table.read(condition)) == 2, condition


def test_where_takes_months_as_their_folders_spell_them(dredge, sql_table):
    table = twice_partitioned(
        sql_table(), typed_rows(["naive"]), {"month": ("naive", transforms.MonthTransform())}
    )

    report = dredge.json("compact", *table.args, *EAGER, "--where", "month < '1970-01'")

    assert [group["partition"] for group in report["groups"]] == ["month=1969-12"]


@pytest.mark.parametrize("version", ["1", "2"])
def test_S8_files_stay_in_their_own_spec_when_a_partition_field_is_replaced(dredge, sql_table, version):
    table = sql_table(["part"], {"format-version": version}).fill(2, partitions=2)
    with table.load().update_spec() as update:
        update.remove_field("part")
        update.add_field("id", transforms.TruncateTransform(100))
    for first in (90, 95):
        table.append(sample_rows(first, 12, 2))
    filters = ["part = 0", "part = 1", "id < 100", "id >= 100"]
    before, partitions = [table.read(where) for where in filters], set(layout(table))

    dredge("compact", *table.args, *EAGER)

    assert sorted(layout(table)) == sorted(partitions) and len(partitions) == 4
    for where, rows in zip(filters, before, strict=True):
        assert_same_rows(table.read(where), rows)


@pytest.mark.parametrize("small_files", [0, 2])
def test_S4_a_large_file_of_several_row_groups_keeps_its_rows_when_it_is_split(
    dredge, sql_table, small_files
):
    table = sql_table(properties={"write.parquet.row-group-limit": "2000"}).fill(1, 20_000)
    size = table.data_files()[0].stat().st_size
    for index in range(small_files):
        table.append(sample_rows(-10 * (index + 1), 10))
    before = table.read().sort_by("id")

    dredge("compact", *table.args, "--target-size", size // 5)

    assert_sound_commit(metadata_of(table))
    assert len(table.data_files()) > 1
    assert table.read().sort_by("id").equals(before)


def test_bounds_are_truncated_outwards_and_leave_out_nans(dredge, sql_table):
    table = sql_table(properties={"write.metadata.metrics.default": "truncate(2)"})
    for text, top, blob, real in [
        ("ébc", "\U0010ffff" * 3, b"\x01\xff\xff", math.nan),
        ("abc", "a", b"\0", -0.0),
    ]:
        table.append(pa.table({"text": [text], "top": [top], "blob": [blob], "real": [real]}))

    dredge("compact", *table.args, *EAGER)

    [file] = planned_files(table)
    zero = struct.pack("<d", -0.0)
    assert dict(file.lower_bounds) == {1: b"ab", 2: b"a", 3: b"\0", 4: zero}
    assert dict(file.upper_bounds) == {1: "éc".encode(), 3: b"\x02", 4: zero}
    assert dict(file.nan_value_counts) == {4: 1}
    assert len(table.read("text = 'ébc'")) == 1 and planned_files(table, "real IS NAN")


def test_only_values_give_bounds_and_zeroes_keep_their_signs(dredge, sql_table):
    table = sql_table()
    for zero in (0.0, -0.0):
        table.append(
            pa.table({"zero": [zero], "nan": [math.nan], "null": pa.nulls(1, pa.int64()), "text": [""]})
        )

    dredge("compact", *table.args, *EAGER)

    [file] = planned_files(table)
    assert dict(file.lower_bounds) == {1: struct.pack("<d", -0.0), 4: b""}
    assert dict(file.upper_bounds) == {1: struct.pack("<d", 0.0), 4: b""}
    assert dict(file.value_counts) == dict.fromkeys([1, 2, 3, 4], 2)
    assert dict(file.nan_value_counts) == {1: 0, 2: 2}


def test_a_sort_column_gets_bounds_unless_its_own_mode_forbids_them(dredge, sql_table):
    modes = {"write.metadata.metrics.default": "none", "write.metadata.metrics.column.amount": "counts"}
    table = sql_table(properties=modes).fill(2)
    with table.load().update_sort_order() as order:
        order.asc("name", IDENTITY).asc("amount", IDENTITY).asc("id", transforms.BucketTransform(2))

    dredge("compact", *table.args, *EAGER)

    [file] = planned_files(table)
    assert (dict(file.lower_bounds), set(file.value_counts)) == ({3: b"name-0"}, {3, 4})


def test_metrics_modes_go_by_column_and_stop_at_the_limit(dredge, sql_table):
    prefix = "write.metadata.metrics."
    modes = {
        "max-inferred-column-defaults": "3",
        "column.a": "none",
        "column.b": "counts",
        "column.e": "full",
    }
    table = sql_table(properties={prefix + key: value for key, value in modes.items()})
    for _ in range(2):
        table.append(pa.table({"nest": [{"x": 1}], **{name: ["v" * 20] for name in "abcde"}}))

    dredge("compact", *table.args, *EAGER)

    [file] = planned_files(table)
    name = table.load().schema().find_column_name
    assert set(map(name, file.column_sizes)) == set(map(name, file.value_counts)) == {"b", "c", "e"}
    assert {name(field): len(bound) for field, bound in file.lower_bounds.items()} == {"c": 16, "e": 20}


def test_the_tables_properties_decide_how_and_where_files_are_written(dredge, sql_table, tmp_path):
    table = sql_table(["part"]).fill(3)
    properties = {
        "write.parquet.compression-codec": "gzip",
        "write.parquet.dict-encoding-enabled.column.name": "false",
        "write.data.path": (tmp_path / "shared").as_uri(),
        "write.object-storage.enabled": "true",
        "write.metadata.path": (tmp_path / "books").as_uri(),
        "write.metadata.compression-codec": "gzip",
        "write.metadata.previous-versions-max": "2",
        "write.manifest.compression-codec": "zstd",
    }
    edit_metadata(table, lambda metadata: metadata["properties"].update(properties))
    before, previous = table.read(), table.load().metadata_location

    dredge("compact", *table.args, *EAGER)

    assert_same_rows(table.read(), before)
    [path] = table.data_files()
    *hashed, database, name, partition, _ = path.relative_to(tmp_path / "shared").parts
    assert [len(digits) for digits in hashed] == [4, 4, 4, 8]
    assert (database, name, partition) == ("shop", "events", "part=0")
    column = pq.read_metadata(path).row_group(0).column(2)
    assert (column.path_in_schema, column.compression, column.has_dictionary_page) == ("name", "GZIP", False)
    location = local(table.load().metadata_location)
    assert location.parent == tmp_path / "books" and location.name.endswith(".gz.metadata.json")
    assert int(location.name[:5]) == int(local(previous).name[:5]) + 1
    metadata = metadata_of(table)
    assert [entry["metadata-file"] for entry in metadata["metadata-log"]][1:] == [previous]
    assert b"zstandard" in local(tip(metadata)["manifest-list"]).read_bytes()


def test_the_tables_properties_shape_the_file_and_its_entry_lists_the_row_groups(dredge, sql_table):
    table = sql_table(["part"])
    moments = {
        name: pa.array(range(5000), pa.timestamp("us", zone)) for name, zone in [("a", None), ("b", "UTC")]
    }
    for _ in range(2):
        table.append(pa.table({"part": [0] * 5000, **moments}))
    properties = {
        "write.parquet.row-group-size-bytes": "20000",
        "write.parquet.stats-enabled.column.a": "false",
        "write.object-storage.enabled": "true",
        "write.object-storage.partitioned-paths": "false",
    }
    edit_metadata(table, lambda metadata: metadata["properties"].update(properties))

    dredge("compact", *table.args, *EAGER)

    [path], [file] = table.data_files(), planned_files(table)
    assert [len(digits) for digits in path.parent.relative_to(table.folder / "data").parts] == [4, 4, 4, 8]
    footer = pq.read_metadata(path)
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    starts = [group.column(0).dictionary_page_offset or group.column(0).data_page_offset for group in groups]
    assert len(starts) > 1 and file.split_offsets == starts
    assert (file.record_count, file.file_size_in_bytes) == (10_000, path.stat().st_size)
    assert [
        bool(chunk.statistics and chunk.statistics.has_min_max) for chunk in map(groups[0].column, (1, 2))
    ] == [
        False,
        True,
    ]
    assert json.loads(footer.metadata[b"iceberg.schema"]) == metadata_of(table)["schemas"][0]
    assert pq.read_schema(path).types[1:] == [column.type for column in moments.values()]


@pytest.mark.parametrize(
    ("key", "one", "another"),
    [
        ("compression-level", 9, 1),
        ("page-size-bytes", 2**20, 100),
        ("page-row-limit", 20_000, 100),
        ("bloom-filter-max-bytes", 32, 2**20),
        ("bloom-filter-fpp.column.id", 0.1, 0.0001),
        ("dict-size-bytes", 2**20, 100),
    ],
)
def test_a_parquet_option_shows_in_the_size_of_the_file(dredge, handmade, key, one, another):
    table = handmade(
        properties={
            "write.parquet.compression-codec": "gzip",
            "write.parquet.bloom-filter-enabled.column.id": "true",
        }
    )
    distinct = 200 if key == "dict-size-bytes" else 4000
    values = [(n % distinct) ** 2 for n in range(4000)]
    table.commit(table.data(values[:2000]), table.data(values[2000:]))
    sizes = []
    for value in (one, another):
        table.document["properties"][f"write.parquet.{key}"] = str(value)
        table.publish()
        sizes.append(dredge.json("compact", *table.args, *EAGER)["added_bytes"])
    assert sizes[0] != sizes[1]


def test_a_commit_changes_nothing_in_the_metadata_but_its_own_parts(dredge, sql_table):
    def embellish(metadata):
        metadata["x-vendor"] = {"huge": 2**63 - 1, "huger": 2**70, "exact": 0.1, "text": "é/\u0000"}
        metadata["refs"]["main"]["min-snapshots-to-keep"] = 7
        tip(metadata)["summary"]["flink.job-id"] = "abc"

    table = sql_table().fill(2)
    edit_metadata(table, embellish)
    before = metadata_of(table)

    dredge("compact", *table.args, *EAGER)

    after = metadata_of(table)
    assert "flink.job-id" not in tip(after)["summary"]
    assert after["last-updated-ms"] == tip(after)["timestamp-ms"] > before["last-updated-ms"]
    assert after["snapshot-log"][-1]["snapshot-id"] == after["current-snapshot-id"] == table.version()
    assert after["metadata-log"][-1]["timestamp-ms"] == before["last-updated-ms"]
    for grown in ["snapshots", "snapshot-log", "metadata-log"]:
        after[grown].pop()
    for key in ["last-updated-ms", "last-sequence-number", "current-snapshot-id"]:
        after[key] = before[key]
    after["refs"]["main"]["snapshot-id"] = before["current-snapshot-id"]
    assert after == before


def test_large_manifests_roll_at_the_tables_target(dredge, sql_table):
    table = sql_table(["part"], {"commit.manifest.target-size-bytes": "1"}).fill(2, partitions=3)
    before = table.read()

    dredge("compact", *table.args, *EAGER, "--where", "part IN (0, 1)")

    assert len(manifests(metadata_of(table))) == 2 + 6
    assert_sound_commit(metadata_of(table))
    assert_same_rows(table.read(), before)


def test_manifests_in_other_avro_codecs_are_read(dredge, sql_table):
    table = sql_table(properties={"write.avro.compression-codec": "zstd"}).fill(1)
    assert b"zstandard" in next(table.folder.glob("metadata/*-m0.avro")).read_bytes()
    edit_metadata(table, lambda metadata: metadata["properties"].clear())
    for codec in ["null", "bzip2"]:
        table.append(sample_rows(100, 5))
        edit_avro(manifests(metadata_of(table))[0]["manifest_path"], codec=codec)
    before = table.read()

    dredge("compact", *table.args, *EAGER)

    assert len(live_files(metadata_of(table))) == 1
    assert_same_rows(table.read(), before)


def test_an_early_v1_snapshot_that_lists_its_manifests_itself_is_compacted(dredge, sql_table):
    def inline(metadata):
        tip(metadata)["manifests"] = [listed["manifest_path"] for listed in manifests(metadata)]
        del tip(metadata)["manifest-list"], metadata["refs"]

    table = sql_table(["part"], {"format-version": "1"}).fill(2)
    table.append(sample_rows(101, 1, 2))
    before, kept, old = table.read(), manifests(metadata_of(table))[0], tip(metadata_of(table))
    edit_metadata(table, inline)

    dredge("compact", *table.args, *EAGER)

    # PyIceberg cannot load such a snapshot, so it gets its list back.
    newest = max(table.folder.glob("metadata/*.metadata.json"))
    newest.write_text(
        newest.read_text().replace('"manifests":', f'"manifest-list":"{old["manifest-list"]}","manifests":')
    )
    assert_same_rows(table.read(), before)
    assert kept | {"partitions": None} in manifests(metadata_of(table))


def test_a_branch_is_compacted_without_moving_main(dredge, sql_table):
    table = sql_table().fill(2)
    main = table.version()
    table.load().manage_snapshots().create_branch(main, "staging").commit()
    table.load().append(sample_rows(100, 5), branch="staging")
    edit_metadata(table, lambda metadata: metadata["refs"]["staging"].update({"min-snapshots-to-keep": 3}))
    before = metadata_of(table)
    rows = table.read(version=tip(before, "staging")["snapshot-id"])

    dredge("compact", *table.args, *EAGER, "--branch", "staging")

    after = metadata_of(table)
    assert_sound_commit(after, "staging")
    assert len(live_files(after, "staging")) == 1
    assert_same_rows(table.read(version=tip(after, "staging")["snapshot-id"]), rows)
    assert (table.version(), after["snapshot-log"]) == (main, before["snapshot-log"])
    assert after["refs"]["staging"]["min-snapshots-to-keep"] == 3
    assert "no branch nowhere" in dredge("compact", *table.args, "--branch", "nowhere", status=1).stderr
