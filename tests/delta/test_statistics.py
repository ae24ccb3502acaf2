"""The statistics of new files. Readers skip by them, so a bound must hold or be left out."""

import json
from decimal import Decimal

import pyarrow as pa
import pytest

from tests.delta import log

MICROS = pa.timestamp("us", "UTC")
YEAR_10000_MICROS = 253402300800 * 10**6
BOUNDS = {  # The Delta type, two values, and the bounds that they must get.
    "long": ("long", pa.array([-(2**63), 2**63 - 1]), -(2**63), 2**63 - 1),
    "decimal": (
        "decimal(38,2)",
        pa.array([Decimal("-0.05"), Decimal("9" * 36 + ".99")]),
        Decimal("-0.05"),
        Decimal("9" * 36 + ".99"),
    ),
    "float": ("float", pa.array([0.1, 2], pa.float32()), Decimal("0.10000000149011612"), 2),
    "nan": ("double", pa.array([1, float("nan")]), None, None),
    "infinity": ("double", pa.array([1, float("inf")]), None, None),
    "nulls": ("long", pa.array([None, None], pa.int64()), None, None),
    "binary": ("binary", pa.array([b"a", b"b"]), None, None),
    "exact": ("string", pa.array(["", "b" * 32]), "", "b" * 32),
    "cut": ("string", pa.array(["a" * 33, "b" * 33]), "a" * 32, "b" * 32 + "\x7f"),
    "cut_wide": ("string", pa.array(["é" * 33, "😀" * 33]), "é" * 32, "😀" * 32 + "\U0010ffff"),
    "unbeatable": ("string", pa.array(["a", "b" * 32 + "\U0010ffff"]), "a", None),
    "rounded": (
        "timestamp",
        pa.array([-1, 1], MICROS),
        "1969-12-31T23:59:59.999Z",
        "1970-01-01T00:00:00.001Z",
    ),
    "wall": (
        "timestamp_ntz",
        pa.array([0, 2000], pa.timestamp("us")),
        "1970-01-01T00:00:00.000",
        "1970-01-01T00:00:00.002",
    ),
    "last_moment": (
        "timestamp",
        pa.array([0, YEAR_10000_MICROS - 1], MICROS),
        "1970-01-01T00:00:00.000Z",
        None,
    ),
    "date": ("date", pa.array([-719163, 2932896], pa.date32()), None, "9999-12-31"),
}


def compacted_statistics(dredge, folder, rows, *first_lines):
    log.commit(folder, *first_lines, *(log.add(folder, rows.slice(i, 1)) for i in range(len(rows))))
    dredge("compact", folder, "--min-input-files", 2)
    (add,) = log.actions(folder, "add")
    return json.loads(add["stats"], parse_float=Decimal)


def test_bounds_hold_for_every_reader_or_are_left_out(dredge, table):
    rows = pa.table({name: case[1] for name, case in BOUNDS.items()})
    columns = [log.column(name, case[0]) for name, case in BOUNDS.items()]
    found = compacted_statistics(
        dredge, table.folder, rows, log.protocol(both=["timestampNtz"]), log.metadata(columns)
    )
    assert found == {
        "numRecords": 2,
        "minValues": {name: case[2] for name, case in BOUNDS.items() if case[2] is not None},
        "maxValues": {name: case[3] for name, case in BOUNDS.items() if case[3] is not None},
        "nullCount": {name: case[1].null_count for name, case in BOUNDS.items()},
    }


@pytest.mark.parametrize(
    ("properties", "clustering", "null_counts"),
    [
        ({}, None, {"a": 0, "s": {"x": 1, "y.z": 2}, "b": 1}),
        ({"delta.dataSkippingNumIndexedCols": "3"}, None, {"a": 0, "s": {"x": 1}}),
        ({"delta.dataSkippingNumIndexedCols": "0"}, None, None),
        ({"delta.dataSkippingStatsColumns": "B, s.`y.z`,gone"}, None, {"s": {"y.z": 2}, "b": 1}),
        ({"delta.dataSkippingStatsColumns": "s"}, None, {"s": {"x": 1, "y.z": 2}}),
        ({"delta.dataSkippingNumIndexedCols": "0"}, [["s", "y.z"], "b"], {"s": {"y.z": 2}, "b": 1}),
    ],
)
def test_the_table_chooses_the_columns(dredge, table, properties, clustering, null_counts):
    inner = pa.struct([("x", pa.int64()), ("y.z", pa.int64())])
    rows = pa.table({"a": [1, 2], "l": [[], [1]], "s": pa.array([{"x": 1}, None], inner), "b": [None, 1]})
    columns = [
        log.column("a"),
        log.column("l", {"type": "array", "elementType": "long", "containsNull": True}),
        log.column("s", {"type": "struct", "fields": [log.column("x"), log.column("y.z")]}),
        log.column("b"),
    ]
    first_lines = [
        log.protocol(["clustering", "domainMetadata"]),
        log.metadata(columns, properties=properties),
    ]
    if clustering:
        first_lines.append(log.domain("delta.clustering", json.dumps({"clusteringColumns": clustering})))
    found = compacted_statistics(dredge, table.folder, rows, *first_lines)
    assert (found["numRecords"], found.get("nullCount")) == (2, null_counts)


def test_the_table_chooses_where_strings_are_cut_and_how_many_columns_count(dredge, table):
    rows = pa.table({f"c{number}": ["abc", "xyz"] for number in range(33)})
    columns = [log.column(name, "string") for name in rows.column_names]
    for count, properties in [(32, {}), (33, {"delta.dataSkippingNumIndexedCols": "-1"})]:
        metadata = log.metadata(
            columns, properties=properties | {"delta.dataSkippingStringPrefixLength": "2"}
        )
        found = compacted_statistics(dredge, table.folder / str(count), rows, log.protocol(), metadata)
        assert found["maxValues"] == dict.fromkeys(rows.column_names[:count], "xy\x7f")
