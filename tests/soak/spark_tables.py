"""Iceberg tables that Spark writes through a catalog, with position deletes or deletion vectors.

Spark is no writer of Delta or version-hint tables here. On a disk and on S3 alike it checks that a version's
name is free and then writes, so it can overwrite another's commit.
"""

import os
from contextlib import contextmanager

import pyarrow.parquet as pq

from harness import jars
from harness import spark as spark_module
from harness.s3 import REGION
from tests.soak.tables import IcebergSoakTable, parquet_bytes

_CONFLICTS = ("iceberg.exceptions.CommitFailedException", "iceberg.exceptions.ValidationException")


@contextmanager
def spark_session(folder, databases, s3):
    """With a catalog for each store, in the SQLite files `databases`."""
    folder.mkdir()
    aws = [jar for jar in jars.fetch(jars.REST_PINS) if "aws" in jar.name]
    settings = {"spark.driver.extraClassPath": os.pathsep.join(map(str, [*jars.fetch(), *aws]))}
    on_s3 = s3.properties | {
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "client.region": REGION,
        "s3.path-style-access": "true",
    }
    with spark_module.session(folder, 1, spark_module.TINY_TABLES | settings) as spark:
        for store, database in databases.items():
            options = {
                "type": "jdbc",
                "uri": f"jdbc:sqlite:{database}?busy_timeout=600000",
                "jdbc.schema-version": "V1",
                "warehouse": str(folder),
            }
            spark_module.add_catalog(spark, store, options | (on_s3 if store == "s3" else {}))
        yield spark


class SparkSoakTable(IcebergSoakTable):
    has_slow_writer = False
    pace = 3

    def __init__(self, folder, retention_seconds, catalog, spark, scratch, format_version):
        modes = {f"write.{kind}.mode": "merge-on-read" for kind in ("delete", "merge")}
        super().__init__(folder, retention_seconds, catalog, "spark", modes)
        self._spark = spark
        self._source = scratch / f"{self.name}.parquet"
        self._target = self.id.replace(":", ".")
        spark.sql(f"ALTER TABLE {self._target} SET TBLPROPERTIES ('format-version' = '{format_version}')")

    def is_conflict(self, error):
        return any(name in str(error) for name in _CONFLICTS)

    def _offer(self, values):
        self._source.write_bytes(parquet_bytes(values))
        return self._spark.read.schema(self._spark.table(self._target).schema).parquet(str(self._source))

    def append(self, values):
        self._offer(values).writeTo(self._target).append()

    def delete(self, where):
        self._spark.sql(f"DELETE FROM {self._target} WHERE {where}")

    def merge(self, where, values):
        self._offer(values).createOrReplaceTempView(self.folder.store)
        self._spark.sql(
            f"MERGE INTO {self._target} t USING {self.folder.store} s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )

    overwrite = merge  # Spark overwrites only whole files.


def read_with_spark(spark, table, scratch):
    """The rows; or None for Delta on S3, for which it has no connector here."""
    if isinstance(table, IcebergSoakTable):
        rows = spark.table(table.id.replace(":", "."))
    elif table.folder.store == "disk":
        rows = spark.read.format("delta").load(table.id)
    else:
        return None
    rows.write.parquet(str(scratch / table.name))
    return pq.read_table(scratch / table.name)
