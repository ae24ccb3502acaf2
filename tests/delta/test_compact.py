"""Tables that deltalake wrote, compacted, and read by deltalake again."""

import datetime
import re
import time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, sample_rows
from tests.delta import log

START = datetime.datetime(2026, 1, 1)
POINT = pa.struct([("x", pa.int32()), pa.field("label", pa.string(), nullable=False)])
EVERY_TYPE = {
    "flag": (pa.bool_(), lambda i: i > 30),
    "tiny": (pa.int8(), lambda i: i - 40),
    "small": (pa.int16(), lambda i: i * 300),
    "whole": (pa.int32(), lambda i: -i),
    "big": (pa.int64(), lambda i: 2**53 + i),
    "single": (pa.float32(), lambda i: i / 10),
    "twice": (pa.float64(), lambda i: i / 7),
    "price": (pa.decimal128(9, 2), lambda i: Decimal(i) / 4),
    "total": (pa.decimal128(18, 3), lambda i: Decimal(i - 9) / 8),
    "wide": (pa.decimal128(38, 2), lambda i: Decimal(10**24 + i) / 4),
    "words": (pa.string(), lambda i: f'é"\\\n{i:02}' + "z" * i),
    "raw": (pa.binary(), lambda i: bytes([i, 255])),
    "day": (pa.date32(), lambda i: START.date() + datetime.timedelta(i)),
    "instant": (pa.timestamp("us", "UTC"), lambda i: START + datetime.timedelta(microseconds=1001 * i)),
    "wall": (pa.timestamp("us"), lambda i: START + datetime.timedelta(microseconds=1001 * i)),
    "point": (POINT, lambda i: {"x": i, "label": str(i)}),
    "path": (pa.list_(POINT), lambda i: [{"x": None, "label": "p"}] * (i % 3)),
    "groups": (
        pa.map_(pa.string(), pa.list_(pa.int64())),
        lambda i: [("a", [i, None]), ("b", None)][: i % 3],
    ),
}


def every_type(ids):
    schema = pa.schema(
        [pa.field("id", pa.int64(), False), *((name, t) for name, (t, _) in EVERY_TYPE.items())]
    )
    columns = {name: [None if i % 9 == 4 else make(i) for i in ids] for name, (_, make) in EVERY_TYPE.items()}
    return pa.table({"id": list(ids), **columns}, schema=schema)


def test_every_type_reads_the_same_with_and_without_filters(dredge, table):
    for first in range(0, 60, 10):
        table.append(every_type(range(first, first + 10)))
    # Each picks the row at one end of its column, which a bound that is too tight would lose.
    filters = [
        None, "id = 0", "id >= 59", "flag", "NOT flag", "tiny <= -40", "small >= 17700", "whole < -58",
        "big > 9007199254741050", "single > 5.85", "twice <= 0", "price >= 14.75", "total < -1.1",
        "wide >= CAST('250000000000000000000014.75' AS DECIMAL(38, 2))", "words IS NULL", "raw IS NOT NULL",
        "words > 'é\"\\\n59" + "z" * 58 + "'", "day >= '2026-03-01'",
        "instant > '2026-01-01T00:00:00.059058Z'",
        "wall > '2026-01-01T00:00:00.059058'",
        "point.x = 59", "point IS NULL", "path IS NULL",
    ]  # fmt: skip
    before = [table.read(where) for where in filters]
    dredge("compact", table.folder)
    assert len(table.data_files()) == 1
    for where, rows in zip(filters, before, strict=True):
        assert len(rows), where
        assert_same_rows(table.read(where), rows)
    assert_same_rows(pq.read_table(table.data_files()[0]), before[0])


def test_the_table_goes_on_as_before(dredge, tmp_path):
    table = Delta(tmp_path, partition_by=["part"]).fill(partitions=3)
    version, rows, older_rows = table.version(), table.read(), table.read(version=2)
    dredge("compact", table.folder)
    assert [path.parent.name for path in table.data_files()] == ["part=0", "part=1", "part=2"]
    assert_same_rows(table.read(), rows)
    assert_same_rows(
        table.read("part = 1 AND id > 100"), [r for r in rows.to_pylist() if r["part"] == 1 and r["id"] > 100]
    )
    assert_same_rows(table.read(version=version), rows)
    assert_same_rows(table.read(version=2), older_rows)

    compacted = folder_snapshot(table.folder)
    dredge("compact", table.folder)
    assert folder_snapshot(table.folder) == compacted

    table.append(sample_rows(120, 10, 3))
    table.delete("id < 5")
    assert_same_rows(table.read(), sample_rows(5, 125, 3))


def test_the_commit_says_that_no_data_changed(dredge, tmp_path):
    table = Delta(
        tmp_path,
        partition_by=["part"],
        properties={"delta.enableChangeDataFeed": "true", "delta.appendOnly": "true"},
    )
    table.fill(partitions=2)
    report = dredge.json("compact", table.folder, "--where", "part = 1")
    assert [next(iter(line)) for line in log.lines(table.folder)] == ["commitInfo", *["remove"] * 6, "add"]
    (add,), removes = log.actions(table.folder, "add"), log.actions(table.folder, "remove")
    assert {(a["dataChange"], a["partitionValues"]["part"]) for a in [add, *removes]} == {(False, "1")}
    assert all(
        r["extendedFileMetadata"] and r["size"] == (table.folder / r["path"]).stat().st_size for r in removes
    )

    (info,) = table.load().history(1)
    assert (info["operation"], info["readVersion"], info["isolationLevel"]) == (
        "OPTIMIZE",
        5,
        "SnapshotIsolation",
    )
    assert info["dredge.run-id"] == report["run_id"]
    assert info["operationParameters"] == {"predicate": '["part = 1"]', "zOrderBy": "[]"}
    assert info["operationMetrics"]["numRemovedFiles"] == "6"
    assert info["operationMetrics"]["numAddedBytes"] == str(add["size"])
    assert len(pa.table(table.load().load_cdf(starting_version=6).read_all())) == 0


def test_a_remove_repeats_its_add_and_is_dated_by_the_commit(dredge, table):
    """A stamp from the start of a long job would shorten the retention."""
    fields = {"tags": {"a": "b"}, "baseRowId": 0, "defaultRowCommitVersion": 0}
    adds = [
        log.add(table.folder, [i], f"{i} ~.parquet", path=f"{i}%20%7e.parquet", **fields) for i in range(5)
    ]
    log.commit(table.folder, log.protocol(), log.metadata(), *adds)
    start_ms, hour_ms = time.time() * 1000, 3_600_000

    dredge("compact", table.folder, hook=lambda *_: None, env={"DREDGE_MS_PER_FILE": hour_ms})

    (info,), (add,) = log.actions(table.folder, "commitInfo"), log.actions(table.folder, "add")
    assert info["timestamp"] >= start_ms + hour_ms and add["size"] == table.data_files()[0].stat().st_size
    assert info["isBlindAppend"] is False and info["engineInfo"].startswith("dredge/") and info["txnId"]
    own = {"dataChange": False, "extendedFileMetadata": True, "deletionTimestamp": info["timestamp"]}
    assert sorted(log.actions(table.folder, "remove"), key=lambda remove: remove["path"]) == [
        {key: line["add"][key] for key in ["path", "partitionValues", "size", *fields]} | own for line in adds
    ]


def test_partition_values_come_from_the_log_and_keep_their_spelling(dredge, table):
    """The log does not record the zone of the first spelling. A folder `_at=...` would be a hidden one."""
    spellings = ["1970-01-01 00:00:00", "1970-01-01T00:00:00.000000Z", None]
    stored = pa.array([10**15], pa.timestamp("us", "UTC"))
    adds = [
        log.add(table.folder, pa.table({"id": [i], "_at": stored}), partitionValues={"_at": spellings[i % 3]})
        for i in range(6)
    ]
    columns = [log.column("id"), log.column("_at", "timestamp")]
    log.commit(table.folder, log.protocol(), log.metadata(columns, ["_at"]), *adds)
    rows, digest = table.read(), dredge.json("verify", table.folder)["digest"]

    dredge("compact", table.folder, "--min-input-files", 2)

    added = log.actions(table.folder, "add")
    assert_same_rows([add["partitionValues"]["_at"] for add in added], spellings)
    assert all(re.fullmatch(r"[0-9a-z]{2}/[-.0-9a-z]+", add["path"]) for add in added)
    assert_same_rows(table.read(), rows)
    assert dredge.json("verify", table.folder)["digest"] == digest


ODD_VALUES = {
    "text": pa.array(["a b", "a+b", "a%20b", "a/b=c", "ü#?:", "..", "null", 'q"\\', None]),
    "instant": pa.array([START, START.replace(microsecond=1), None], pa.timestamp("us", "UTC")),
    "number": pa.array([-1.5, 1e-7, None]),
    "price": pa.array([Decimal("1.50"), Decimal("0.05")], pa.decimal128(5, 2)),
    "flag": pa.array([True, False, None]),
}


@pytest.mark.parametrize("kind", ODD_VALUES)
def test_rows_stay_in_partitions_with_odd_values(dredge, tmp_path, kind):
    values = ODD_VALUES[kind]
    table = Delta(tmp_path, partition_by=["key", "day"])
    for commit in range(2):
        ids = range(commit * len(values), (commit + 1) * len(values))
        table.append(pa.table({"id": ids, "key": values, "day": [START.date()] * len(values)}))
    rows, digest = table.read(), dredge.json("verify", table.folder)["digest"]
    assert dredge.json("inspect", table.folder)["data_files"] == 2 * len(values)
    dredge("compact", table.folder, "--min-input-files", 2)
    assert len(table.data_files()) == len(values)
    assert_same_rows(table.read(), rows)
    assert len(table.read("key IS NULL")) == 2 * values.null_count
    assert dredge.json("verify", table.folder)["digest"] == digest


def test_an_empty_partition_value_stays_apart_from_null_and_the_folder_is_no_evidence(dredge, table):
    spellings = [{"p": None}, {"p": ""}, {}, {"p": "x"}, {"p": "x"}]
    (table.folder / "p=y").mkdir(parents=True)
    adds = [
        log.add(table.folder, [i], f"p=y/{i}.parquet", partitionValues=v) for i, v in enumerate(spellings)
    ]
    log.commit(
        table.folder,
        log.protocol(),
        log.metadata([log.column("id"), log.column("p", "string")], ["p"]),
        *adds,
    )
    dredge("compact", table.folder, "--min-input-files", 2)
    removed = {remove["path"] for remove in log.actions(table.folder, "remove")}
    assert removed == {f"p=y/{i}.parquet" for i in (0, 2, 3, 4)} and len(table.data_files()) == 3
    assert_same_rows(table.read(), [{"id": i, "p": v.get("p")} for i, v in enumerate(spellings)])


@pytest.mark.parametrize(("kind", "value", "label"), [("string", "", "p="), ("long", None, "p=null")])
def test_an_empty_partition_value_is_selected_stored_and_hashed_as_it_is_read(
    dredge, table, tmp_path, kind, value, label
):
    columns = [log.column("id"), log.column("p", kind)]
    adds = [log.add(table.folder, [i], partitionValues={"p": ""}) for i in range(2)]
    log.commit(
        table.folder, log.protocol(["materializePartitionColumns"]), log.metadata(columns, ["p"]), *adds
    )
    rows = pa.table({"id": [0, 1], "p": pa.array([value] * 2, "string" if kind == "string" else "int64")})
    plain = tmp_path / "plain"
    log.commit(plain, log.protocol(), log.metadata(columns), log.add(plain, rows))
    assert dredge.json("verify", table.folder)["digest"] == dredge.json("verify", plain)["digest"]

    where = "p IS NULL" if value is None else "p = ''"
    report = dredge.json("compact", table.folder, "--min-input-files", 2, "--where", where)

    assert [group["partition"] for group in report["groups"]] == [label]
    (added,) = log.actions(table.folder, "add")
    assert added["partitionValues"] == {"p": ""}
    assert_same_rows(pq.ParquetFile(table.folder / added["path"]).read(), rows)


def test_files_from_before_a_column_was_added_get_nulls(dredge, table):
    log.create(table.folder, log.protocol(), log.metadata())
    newer = log.add(table.folder, pa.table({"note": ["new"], "id": [50]}))
    log.commit(table.folder, log.metadata([log.column("id"), log.column("note", "string")]), newer)
    rows = table.read()
    dredge("compact", table.folder)
    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), rows)


def test_a_shallow_clone_gets_its_own_files_and_leaves_the_source_alone(dredge, table, tmp_path):
    source = tmp_path / "the source"
    adds = [log.add(source, [i]) for i in range(5)]
    adds = [log.changed(add, path=(source / add["add"]["path"]).as_uri()) for add in adds]
    log.commit(table.folder, log.protocol(), log.metadata(), *adds)
    before = folder_snapshot(source)
    dredge("compact", table.folder)
    assert {r["path"] for r in log.actions(table.folder, "remove")} == {add["add"]["path"] for add in adds}
    assert [path.parent for path in table.data_files()] == [table.folder]
    log.assert_ids(table, range(5))
    assert folder_snapshot(source) == before


def test_the_writer_properties_are_honoured(dredge, table):
    properties = {
        "delta.parquet.compression.codec": "GZIP",
        "delta.randomizeFilePrefixes": "true",
        "delta.randomPrefixLength": "5",
        "delta.targetFileSize": "200000",
    }
    ids = [i * 0x9E3779B97F4A7C15 % 2**63 for i in range(75_000)]
    adds = [log.add(table.folder, ids[i::15]) for i in range(15)]
    log.commit(table.folder, log.protocol(), log.metadata(properties=properties), *adds)
    dredge("compact", table.folder)
    assert 2 <= len(table.data_files()) <= 5
    for path in table.data_files():
        assert len(path.parent.name) == 5 and path.parent.parent == table.folder
        assert pq.read_metadata(path).row_group(0).column(0).compression == "GZIP"
    assert sorted(table.read()["id"].to_pylist()) == sorted(ids)


def test_s28_deltalake_checkpoints_and_compacts_after_dredge(dredge, table):
    table.fill()
    for first_id in (120, 130):
        table.load().create_checkpoint()
        dredge("compact", table.folder, "--min-input-files", 2)
        table.load().create_checkpoint()
        table.append(sample_rows(first_id, 5))
        table.load().optimize.compact()
        table.append(sample_rows(first_id + 5, 5))
        assert dredge.json("inspect", table.folder)["data_files"] == 2
        assert_same_rows(table.read(), sample_rows(0, first_id + 10))
