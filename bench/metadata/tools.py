"""Each tool does a work once, and gives its cost and its answer. A checkpoint's answer is the file."""

import json
import shutil
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable
from pyspark.sql import DataFrame

from bench import spark_peer
from bench.job import ICEBERG_CATALOG, ICEBERG_TABLE, Cost
from bench.metadata import answers, delta, iceberg
from bench.metadata.answers import Answer
from bench.metadata.history import KEPT_VERSIONS
from bench.metadata.tables import Table
from bench.tools import run_dredge
from bench.worker import measure


def _arguments(table: Table, work: str) -> list[object]:
    command = {"expire": ["expire", "--dry-run"], "orphans": ["orphans", "mark", "--dry-run"]}.get(
        work, [work]
    )
    if table.format == "iceberg":
        retention = ["--retain-last", KEPT_VERSIONS] if work == "expire" else []
        return [*command, "--catalog", f"sqlite:///{table.root}/catalog.db", ICEBERG_TABLE, *retention]
    age = {"expire": "--older-than", "orphans": "--min-age"}.get(work)
    retention = [age, f"{delta.retention_hours()}h", "--allow-short-retention"] if age else []
    return [*command, table.folder, *retention]


def dredge(table: Table, work: str) -> tuple[Cost, Answer]:
    shutil.rmtree(table.job.scratch)  # It holds the state, so that no run knows of an earlier one.
    table.job.scratch.mkdir()
    options = ["--json", "--threads", table.threads, "--spill-dir", table.job.scratch]
    cost, output = run_dredge(table.job, [*_arguments(table, work), *options])
    report = json.loads(output)
    if work == "checkpoint":
        return cost, {"files": report["contents"]["data_files"]}
    if work == "inspect":
        return cost, {
            "files": report["data_files"],
            "bytes": report["data_bytes"],
            "rows": report["stored_rows"],
        }
    columns = pa.schema({"path": pa.string(), "size_bytes": pa.int64()})
    return cost, answers.of_files(table, pa.Table.from_pylist(report["files"], columns))


def delta_rs(table: Table, work: str) -> tuple[Cost, Answer]:
    loaded: list[DeltaTable] = []
    paths: list[str] = []

    def run() -> None:
        loaded.append(DeltaTable(table.folder))
        if work == "checkpoint":
            loaded[0].create_checkpoint()
        else:
            paths.extend(loaded[0].file_uris())

    cost = measure(run)
    sizes = loaded[0]._table.get_add_file_sizes()
    listed = answers.of_paths(table, paths) if work == "inspect" else {}
    return cost, {"files": len(sizes), "bytes": sum(sizes.values())} | listed


def pyiceberg(table: Table, _: str) -> tuple[Cost, Answer]:
    tasks: list[Any] = []
    with iceberg.catalog(table.folder) as catalog:
        cost = measure(lambda: tasks.extend(catalog.load_table(ICEBERG_TABLE).scan().plan_files()))
    files = {
        "path": [task.file.file_path for task in tasks],
        "size_bytes": [task.file.file_size_in_bytes for task in tasks],
        "rows": [task.file.record_count for task in tasks],
    }
    return cost, answers.of_files(table, pa.table(files))


def _spark_plan(session: Any, jvm: Any, table: Table, work: str) -> Any:
    """A Java Dataset whose first column has the paths."""
    if work == "vacuum":
        return session.sql(f"VACUUM delta.`{table.folder}` RETAIN {delta.retention_hours()} HOURS DRY RUN")
    if work == "orphans":
        procedure = f"{ICEBERG_CATALOG}.system.remove_orphan_files"
        return session.sql(f"CALL {procedure}(table => '{ICEBERG_TABLE}', dry_run => true)")
    # Iceberg's expiry has no dry run. This part of it commits the metadata, and deletes nothing.
    library = jvm.org.apache.iceberg.spark
    loaded = library.Spark3Util.loadIcebergTable(session, table.job.spark_name)
    expiry = library.actions.SparkActions.get(session).expireSnapshots(loaded).retainLast(KEPT_VERSIONS)
    return expiry.expireFiles().toDF()


def spark(table: Table, work: str) -> tuple[Cost, Answer]:
    """In the process where `spark_peer.start` ran. The clock stops before the paths pass to Python."""
    session = spark_peer.fresh_session(table.job)
    settings = {
        # The default is 10,000 tasks.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(4 * table.threads),
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        "spark.databricks.delta.vacuum.retentionWindowIgnore.enabled": "false",
    }
    for key, value in settings.items():
        session.conf.set(key, value)
    jvm: Any = session._jvm
    java_session: Any = session._jsparkSession
    jvm.org.apache.spark.sql.SparkSession.setActiveSession(java_session)
    found: list[Any] = []

    def run() -> None:
        plan = _spark_plan(java_session, jvm, table, work)
        found.extend([plan.collectAsList(), plan.schema()])

    cost = measure(run, jvm.java.lang.ProcessHandle.current().pid())
    rows = DataFrame(java_session.createDataFrame(*found), session).collect()
    return cost, answers.of_paths(table, (row[0] for row in rows))
