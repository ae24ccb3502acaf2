"""Tables that Spark wrote, with the features that a task must carry, as Spark reads them afterwards."""

import pyarrow as pa

from harness.iceberg_java import JavaTable
from harness.rows import assert_same_rows
from harness.spark import hadoop_catalog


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
