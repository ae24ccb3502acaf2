"""A local Spark with Iceberg and Delta, on loopback only.

Iceberg: `hadoop_catalog(spark, folder)` or `sql_catalog(spark, folder)` names a catalog, and the table
`catalog.db.t` then lives in folder/db/t. Delta: the table delta.`/path`.
"""

import itertools
import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, Row, SparkSession

from harness import jars
from harness.rows import assert_same_rows

_COMMON = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.artifact.isolation.enabled": "false",  # Sessions share generated code.
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
}

TINY_TABLES = {
    "spark.driver.memory": "3g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m "
    "-XX:+UseSerialGC -Xms1g -XX:MetaspaceSize=512m -XX:+UnlockDiagnosticVMOptions "
    "-XX:-BytecodeVerificationRemote -Djdk.lang.Process.launchMechanism=VFORK",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.ui.retainedExecutions": "1",
    "spark.ui.retainedJobs": "1",
    "spark.ui.retainedStages": "1",
    "spark.ui.retainedTasks": "1",
    "spark.broadcast.compress": "false",
    "spark.shuffle.compress": "false",
}
"""Settings for tests, where planning and code generation cost far more than the data."""

_catalog_numbers = itertools.count()


@contextmanager
def session(scratch: Path, threads: int, settings: Mapping[str, str]) -> Iterator[SparkSession]:
    """Starts the JVM, which a process can do once, and waits for it to end."""
    os.environ.pop("SPARK_HOME", None)
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, TZ="UTC")
    time.tzset()  # PySpark gives timestamps in the process's zone.
    logging = Path(__file__).with_name("log4j2.properties")
    places = {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars.fetch())),
        "spark.driver.defaultJavaOptions": f"-Dlog4j2.configurationFile={logging.as_uri()}",
        "spark.local.dir": str(scratch / "local"),
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
    }
    builder = SparkSession.builder.master(f"local[{threads}]").config(map={**_COMMON, **places, **settings})
    spark = builder.getOrCreate()
    gateway: Any = spark.sparkContext._gateway
    try:
        yield spark
    finally:
        spark.stop()
        gateway.shutdown()
        gateway.proc.stdin.close()
        gateway.proc.wait()


def add_catalog(spark: SparkSession, name: str | None, options: Mapping[str, str]) -> str:
    name = name or f"lake{next(_catalog_numbers)}"
    spark.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in {"cache-enabled": "false", **options}.items():  # A cache would hide others' commits.
        spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)
    return name


def hadoop_catalog(spark: SparkSession, warehouse: Path) -> str:
    """Adds an Iceberg catalog of version-hint tables, and gives its name."""
    return add_catalog(spark, None, {"type": "hadoop", "warehouse": str(warehouse)})


def sql_catalog(spark: SparkSession, root: Path, name: str | None = None) -> str:
    """Adds the SQLite catalog `root`/catalog.db, and gives its name.

    The name is also the one inside the database, for `tables.Iceberg(root, catalog_name=name)`.
    A session binds a name once.
    """
    root.mkdir(parents=True, exist_ok=True)
    options = {"type": "jdbc", "uri": f"jdbc:sqlite:{root}/catalog.db", "jdbc.schema-version": "V1"}
    return add_catalog(spark, name, {**options, "warehouse": root.as_uri()})


def rest_catalog(spark: SparkSession, url: str, warehouse: str) -> str:
    """Adds a REST catalog of tables on the local disk, and gives its name."""
    files = "org.apache.iceberg.hadoop.HadoopFileIO"
    return add_catalog(spark, None, {"type": "rest", "uri": url, "warehouse": warehouse, "io-impl": files})


@contextmanager
def configured(spark: SparkSession, settings: Mapping[str, str]) -> Iterator[None]:
    """Changes settings for a while; tests share the session."""
    before = {key: spark.conf.get(key, None) for key in settings}
    for key, value in settings.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, old in before.items():
            if old is None:
                spark.conf.unset(key)
            else:
                spark.conf.set(key, old)


@contextmanager
def vectorised(spark: SparkSession, on: bool) -> Iterator[None]:
    """Switches Spark's own vectorised Parquet reader, which Delta uses, and Iceberg's."""
    keys = [
        "spark.sql.parquet.enableVectorizedReader",
        "spark.sql.parquet.enableNestedColumnVectorizedReader",
        "spark.sql.iceberg.vectorization.enabled",
        "spark.sql.codegen.wholeStage",  # Without it, Spark takes no batches from its own reader.
    ]
    with configured(spark, dict.fromkeys(keys, str(on).lower())):
        yield


def read_both_ways(spark: SparkSession, query: str | Callable[[], DataFrame]) -> list[Row]:
    """A query's rows, which must be the same with vectorised reading and without."""
    results = []
    for on in (True, False):
        with vectorised(spark, on):
            results.append((spark.sql(query) if isinstance(query, str) else query()).collect())
    assert_same_rows(*results)
    return results[0]


def streamed_ids(stream: DataFrame, scratch: Path) -> list[int]:
    """The ids that a stream gives, from where the last one with this scratch folder stopped."""
    seen = set(scratch.glob("*.json"))
    writer = stream.select("id").writeStream.format("json").trigger(availableNow=True)
    writer.option("checkpointLocation", str(scratch / "_checkpoint")).start(str(scratch)).awaitTermination()
    lines = [line for path in set(scratch.glob("*.json")) - seen for line in path.read_text().splitlines()]
    return sorted(json.loads(line)["id"] for line in lines)
