"""The features that a task must carry, and the statistics that its reply must, as other readers see them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from executor import backlogs
from harness.iceberg_java import JavaTable
from harness.rows import assert_same_rows
from harness.spark import hadoop_catalog
from harness.tables import FORMATS


def test_iceberg_lineage_renames_and_the_tables_order(dredge, fake, spark, tmp_path):
    name = f"{hadoop_catalog(spark, tmp_path)}.db.t"
    spark.sql(
        f"CREATE TABLE {name} (id INT, old STRING) USING iceberg TBLPROPERTIES ('format-version' = '3')"
    )
    table = JavaTable(spark, name)
    for first in range(0, 12, 3):
        ids = pa.array(range(first, first + 4), pa.int32())
        table.upsert(pa.table({"id": ids, "old": [f"from {first}"] * 4}), ["id"])
    for change in ["RENAME COLUMN old TO new", "ALTER COLUMN id TYPE BIGINT", "WRITE ORDERED BY id DESC"]:
        spark.sql(f"ALTER TABLE {name} {change}")
    query = f"SELECT *, _row_id, _last_updated_sequence_number FROM {name}"
    before = spark.sql(query).collect()
    assert dredge.json("compact", tmp_path / "db/t", *fake.args)["deleted_rows"] == 3
    after = spark.sql(query).collect()
    assert_same_rows(after, before)
    assert [row.id for row in after] == list(range(12, -1, -1))


EDGES = pa.table(
    {
        "flag": [False, True, None],
        "long": [-(2**63), 2**63 - 1, None],
        "single": pa.array([-0.0, 0.1, None], pa.float32()),
        "double": [float("nan"), float("-inf"), 5e-324],
        "wide": pa.array([Decimal("-" + "9" * 36 + ".99"), Decimal("0.01"), None], pa.decimal128(38, 2)),
        "day": [date(1, 1, 1), date(9999, 12, 31), None],
        "instant": [datetime(1969, 12, 31, 23, 59, 59, 999999, UTC), datetime(2038, 1, 20, tzinfo=UTC), None],
        "text": ["", "\U0010ffff" * 3 + "é" * 3000, None],
        "blank": ["", "", ""],
        "bytes": [b"", b"\0\xff", None],
        "nulls": pa.array([None] * 3, pa.int32()),
        "nested": [{"inner": "", "list": [1]}, {"inner": None, "list": []}, None],
    }
)


def committed_statistics(table):
    if table.format == "delta":
        (add,) = pa.table(table.load().get_add_actions(flatten=True)).to_pylist()
        return {key: value for key, value in add.items() if key not in ("path", "modification_time")}
    (task,) = table.load().scan().plan_files()
    kinds = ["column_sizes", "value_counts", "null_value_counts", "nan_value_counts"]
    maps = {kind: dict(getattr(task.file, kind)) for kind in [*kinds, "lower_bounds", "upper_bounds"]}
    return maps | {"size": task.file.file_size_in_bytes, "splits": task.file.split_offsets}


@pytest.mark.parametrize("name", FORMATS)
def test_a_workers_file_and_statistics_are_those_of_a_local_run(dredge, fake, tmp_path, name):
    results = []
    for place, options in {"here": [], "there": fake.args}.items():
        table = FORMATS[name](tmp_path / place)
        for _ in range(2):
            table.append(EDGES)
        dredge("compact", *table.args, "--min-input-files=2", *options)
        assert_same_rows(table.read(), pa.concat_tables([EDGES, EDGES]))
        results.append((committed_statistics(table), table.data_files()[0].read_bytes()))
    assert fake.submitted and results[0] == results[1]


@pytest.mark.parametrize("make", [backlogs.delta, backlogs.iceberg])
def test_deletes_hold_while_only_one_part_of_a_cut_partition_is_committed(dredge, fake, s3, tmp_path, make):
    @fake.does
    def fail_the_second(task):
        task.order = task.order[: -1 if task.number == 2 else None]
        return task.run()

    table, rows = make(s3, tmp_path)
    digest = dredge.json("verify", *table.args, env=s3.env)["digest"]
    command = ["compact", *table.args, "--assume-safe-writers", "--min-input-files=2"]
    report = dredge.json(*command, "--where=part = 0", "--target-size=512B", *fake.args, env=s3.env, status=7)
    assert report["spark"]["tasks"] == 2 and report["removed_files"] == 3
    assert dredge.json("verify", *table.args, env=s3.env)["digest"] == digest
    assert dredge.json(*command, env=s3.env)["outcome"] == "done"
    assert_same_rows(table.read(), rows)
