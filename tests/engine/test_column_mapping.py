"""Files with older schemas become files with the table's."""

import copy
import datetime
import decimal
import itertools
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import corpus as corpus_module
from harness import random_tables
from harness.engine import read_in_order, rewrite

ARROW_TYPES = {
    "int8": pa.int8(),
    "int32": pa.int32(),
    "int64": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "boolean": pa.bool_(),
}
WIDER = {"int8": ["int32", "int64", "double"], "int32": ["int64", "double"], "float": ["double"]}
DEFAULTS = {"string": ("x", "x"), "int64": ("-7", -7), "boolean": ("true", True)}


def struct(*children, name="", **more):
    return {"name": name, "type": "struct", "children": list(children), **more}


def leaf(name, kind, **more):
    return {"name": name, "type": kind, **more}


def random_field(rng, ids, depth):
    field = {"id": next(ids), "required": rng.random() < 0.3}
    field["name"] = f"f{field['id']}"
    field["type"] = rng.choice([*ARROW_TYPES, *["struct", "struct", "list", "map"] * (3 - depth)])
    if field["type"] in ("struct", "list", "map"):
        count = rng.randint(1, 3) if field["type"] == "struct" else 1
        field["children"] = [random_field(rng, ids, depth + 1) for _ in range(count)]
    if field["type"] == "map":
        field["children"].insert(0, leaf("key", "string", id=next(ids), required=True))
    return field


def arrow_field(field):
    children = [arrow_field(child) for child in field.get("children", [])]
    kind = {
        "struct": lambda: pa.struct(children),
        "list": lambda: pa.list_(*children),
        "map": lambda: pa.map_(*children),
    }.get(field["type"], lambda: ARROW_TYPES[field["type"]])()
    return pa.field(field["name"], kind, not field.get("required"), {"PARQUET:field_id": str(field["id"])})


def evolve(rng, field, ids):
    """Renames, widens, relaxes, drops, adds and reorders, at every depth."""
    if field["name"] != "key" and rng.random() < 0.3:
        field["name"] += "_renamed"
        field["required"] = False
    if field["type"] in WIDER and rng.random() < 0.4:
        field["type"] = rng.choice(WIDER[field["type"]])
    for child in field.get("children", []):
        evolve(rng, child, ids)
    if field["type"] != "struct":
        return
    old_names = [child["name"] for child in field["children"]]
    field["children"] = [child for child in field["children"] if rng.random() < 0.8]
    while not field["children"] or rng.random() < 0.4:
        added = random_field(rng, ids, 2) | {"required": False}
        free_names = set(old_names) - {child["name"] for child in field["children"]}
        added["name"] = min(free_names, default=added["name"])  # A dropped name comes back, with a new id.
        if added["type"] in DEFAULTS and rng.random() < 0.7:
            added["default"] = DEFAULTS[added["type"]][0]
        field["children"].append(added)
    rng.shuffle(field["children"])


def as_seen(value, old, new):
    """What a reader with the new schema makes of a value written with the old."""
    if value is None:
        return None
    if new["type"] == "list":
        return [as_seen(item, old["children"][0], new["children"][0]) for item in value]
    if new["type"] == "map":
        return [(key, as_seen(item, old["children"][1], new["children"][1])) for key, item in value]
    if new["type"] != "struct":
        return float(value) if new["type"] == "double" else value
    stored = {child["id"]: child for child in old["children"]}
    return {
        child["name"]: as_seen(value[stored[child["id"]]["name"]], stored[child["id"]], child)
        if child["id"] in stored
        else (DEFAULTS[child["type"]][1] if "default" in child else None)
        for child in new["children"]
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("DREDGE_SEEDS", "60"))))
def test_random_schema_changes_keep_what_readers_see(dredge, tmp_path, seed):
    rng, ids = random.Random(seed), itertools.count(1)
    old = struct(*(random_field(rng, ids, 0) for _ in range(3)))
    new = copy.deepcopy(old)
    evolve(rng, new, ids)
    sources, deleted, expected = [], {}, []
    for number, schema in enumerate([old, new, old]):
        table = random_tables.random_table(rng, pa.schema(map(arrow_field, schema["children"])), 200)
        sources.append(tmp_path / f"{number}.parquet")
        random_tables.write_randomly(rng, table, sources[-1], "zstd")
        deleted[sources[-1]] = rng.sample(range(200), rng.choice([0, 40]))
        rows = enumerate(table.to_pylist())
        expected += [
            as_seen(row, schema, new) for position, row in rows if position not in deleted[sources[-1]]
        ]

    report = rewrite(dredge, sources, tmp_path, deleted, schema=new, by_id=True)
    output = read_in_order(report["outputs"])
    assert repr(output.to_pylist()) == repr(expected)
    assert [int(field.metadata[b"PARQUET:field_id"]) for field in output.schema] == [
        child["id"] for child in new["children"]
    ]
    assert rewrite(dredge, report["outputs"], tmp_path, schema=new, by_id=True)["digest"] == report["digest"]


def test_runs_of_files_with_one_schema_are_each_matched_by_their_own(dredge, tmp_path):
    sources, expected = [], []
    for number, names in enumerate(["ab"] * 18 + ["ba"] * 5 + ["b"] * 4 + ["ab", "ba"]):
        row = {name: ord(name) * 100 + number for name in names}
        sources.append(tmp_path / f"{number}.parquet")
        pq.write_table(pa.Table.from_pylist([row]), sources[-1])
        expected.append({"a": None} | row)

    schema = struct(leaf("a", "int64"), leaf("b", "int64"))
    report = rewrite(dredge, sources, tmp_path, schema=schema)
    assert read_in_order(report["outputs"]).to_pylist() == expected
    assert rewrite(dredge, report["outputs"], tmp_path, schema=schema)["digest"] == report["digest"]


def convert(dredge, folder, column, field, status=0, metadata=None, **options):
    pq.write_table(pa.table({"v": column}, metadata=metadata), folder / "in.parquet", **options)
    report = rewrite(
        dredge, [folder / "in.parquet"], folder, schema=struct({"name": "v", **field}), status=status
    )
    return report if status else read_in_order(report["outputs"])["v"].to_pylist()


MOMENT = datetime.datetime(1969, 12, 31, 23, 59, 58, 123000)
DECIMALS = [decimal.Decimal("-99999.99"), None, decimal.Decimal("0.01")]


@pytest.mark.parametrize(
    ("column", "field", "expected", "options"),
    [
        (
            pa.array(DECIMALS, pa.decimal128(7, 2)),
            {"type": "decimal", "precision": 7, "scale": 2},
            DECIMALS,
            {},
        ),
        (
            pa.array(DECIMALS, pa.decimal128(7, 2)),
            {"type": "decimal", "precision": 30, "scale": 9},
            DECIMALS,
            {"store_decimal_as_integer": True},
        ),
        (pa.array([-(2**63), 5]), {"type": "decimal", "precision": 22, "scale": 2}, [-(2**63), 5], {}),
        (pa.array([2**32 - 1], pa.uint32()), {"type": "int64"}, [2**32 - 1], {}),
        (pa.array([MOMENT], pa.timestamp("ms")), {"type": "timestamp"}, [MOMENT], {}),
        (pa.array([MOMENT], pa.timestamp("ns")), {"type": "timestamp"}, [MOMENT], {}),
        (pa.array([MOMENT]), {"type": "timestamp"}, [MOMENT], {"use_deprecated_int96_timestamps": True}),
        (pa.array([MOMENT.date()]), {"type": "timestamp"}, [datetime.datetime(1969, 12, 31)], {}),
        (pa.array([MOMENT.time()], pa.time32("ms")), {"type": "time"}, [MOMENT.time()], {}),
        (pa.nulls(2), {"type": "string"}, [None, None], {}),
        (pa.array([1, 2]), {"type": "int64", "required": True}, [1, 2], {}),
    ],
)
def test_a_stored_type_becomes_the_tables_exactly(dredge, tmp_path, column, field, expected, options):
    assert convert(dredge, tmp_path, column, field, **options) == expected


@pytest.mark.parametrize(
    ("column", "field", "why"),
    [
        (pa.array([1]), {"type": "int32"}, "cannot be read exactly"),
        (pa.array([1]), {"type": "double"}, "cannot be read exactly"),
        (pa.array([1.5]), {"type": "float"}, "cannot be read exactly"),
        (pa.array(["1"]), {"type": "int64"}, "cannot be read exactly"),
        (
            pa.array(DECIMALS, pa.decimal128(7, 2)),
            {"type": "decimal", "precision": 9, "scale": 1},
            "cannot be read exactly",
        ),
        (pa.array([1], pa.timestamp("ns")), {"type": "timestamp"}, "too precise"),
        (pa.array([datetime.date(9999, 1, 1)]), {"type": "timestamp", "nanos": True}, "too large"),
        (pa.array([1, None]), {"type": "int64", "required": True}, "holds a null"),
        (pa.array([[1]]), {"type": "int64"}, "nests"),
        (pa.array([[1]]), struct(leaf("a", "int64"), name="v"), "nests"),
        (pa.array([1]), {"type": "list", "children": [leaf("element", "int64")]}, "nests"),
        (pa.array([1]), {"name": "other", "type": "int64", "required": True}, "is required"),
        (pa.array([1, 2]), {"type": "int64", "partition": True, "default": "1"}, "partition"),
    ],
)
def test_what_cannot_be_kept_exactly_is_refused_by_name(dredge, tmp_path, column, field, why):
    report = convert(dredge, tmp_path, column, field, status=1)
    assert report["cause"] == "unsupported"
    assert why in report["message"] and "in.parquet" in report["message"]


@pytest.mark.parametrize(
    ("stored", "wanted"),
    [
        ([("v", None), ("v", None)], leaf("v", "int64")),
        ([("a", 1), ("b", 1)], leaf("v", "int64", id=1)),
        ([("old", None), ("b", 2)], leaf("v", "int64", id=1, mapped_name="old")),
        ([("ÉTÉ", None), ("b", None)], leaf("été", "int64")),
    ],
    ids=["name twice", "id twice", "mapped name among ids", "case beyond ASCII"],
)
def test_a_column_that_readers_would_find_differently_is_refused(dredge, tmp_path, stored, wanted):
    fields = [
        pa.field(name, pa.int64(), True, id_ and {"PARQUET:field_id": str(id_)}) for name, id_ in stored
    ]
    source = tmp_path / "in.parquet"
    pq.write_table(pa.table([[1], [2]], schema=pa.schema(fields)), source)
    report = rewrite(dredge, [source], tmp_path, status=1, schema=struct(wanted), by_id=True)
    assert report["cause"] == "unsupported" and "not certain which" in report["message"]

    other = {"name": "ète", "type": "int64"}
    outputs = rewrite(dredge, [source], tmp_path, schema=struct(other))["outputs"]
    assert read_in_order(outputs).to_pylist() == [{"ète": None}]


@pytest.mark.parametrize("version", ["3.0.3", "3.5.1"])
def test_old_dates_in_sparks_legacy_calendar_are_refused_and_modern_ones_stay_marked(
    dredge, tmp_path, version
):
    first, before = datetime.date(1582, 10, 15), datetime.date(1582, 10, 14)
    modern = {"org.apache.spark.version": version}
    for legacy in [{"org.apache.spark.version": "2.4.8"}, modern | {"org.apache.spark.legacyDateTime": ""}]:
        assert convert(dredge, tmp_path, [first], {"type": "date"}, metadata=legacy) == [first]
        assert (
            "legacy calendar" in convert(dredge, tmp_path, [before], {"type": "date"}, 1, legacy)["message"]
        )
    pq.write_table(pa.table({"v": [before]}, metadata=modern), tmp_path / "in.parquet")
    (output,) = rewrite(dredge, [tmp_path / "in.parquet"], tmp_path, schema=struct(leaf("v", "date")))[
        "outputs"
    ]
    assert pq.read_metadata(output).metadata == {b"org.apache.spark.version": version.encode()}


@pytest.mark.parametrize(
    ("version", "marker", "is_legacy"),
    [("3.0.3", {}, True), ("3.5.1", {"org.apache.spark.legacyINT96": ""}, True), ("3.1.0", {}, False)],
)
def test_old_int96_timestamps_have_a_calendar_of_their_own(dredge, tmp_path, version, marker, is_legacy):
    moment, metadata = datetime.datetime(1899, 12, 31), {"org.apache.spark.version": version} | marker
    options = {"use_deprecated_int96_timestamps": True}
    result = convert(dredge, tmp_path, [moment], {"type": "timestamp"}, int(is_legacy), metadata, **options)
    assert "legacy calendar" in result["message"] if is_legacy else result == [moment]


def field_of_arrow(field):
    kind = field.type
    if pa.types.is_list(kind):
        return {"name": field.name, "type": "list", "children": [field_of_arrow(kind.value_field)]}
    if pa.types.is_map(kind):
        return {
            "name": field.name,
            "type": "map",
            "children": [field_of_arrow(kind.key_field), field_of_arrow(kind.item_field)],
        }
    if pa.types.is_struct(kind):
        return struct(*map(field_of_arrow, kind), name=field.name)
    return leaf(field.name, next(name for name, known in ARROW_TYPES.items() if known == kind))


@pytest.mark.parametrize(
    "name",
    [
        "old_list_structure",
        "repeated_no_annotation",
        "repeated_primitive_no_list",
        "nullable.impala",
        "nested_lists.snappy",
    ],
)
def test_legacy_list_layouts_become_standard_ones(dredge, corpus, tmp_path, name):
    path = corpus.path(
        next(item for item in corpus_module.items("parquet") if item.name == f"{name}.parquet")
    )
    table = read_in_order([path])
    (output,) = rewrite(dredge, [path], tmp_path, schema=struct(*map(field_of_arrow, table.schema)))[
        "outputs"
    ]
    assert read_in_order([output]).to_pylist() == table.to_pylist()
    assert any(".list.element" in column.path for column in pq.ParquetFile(output).schema)
