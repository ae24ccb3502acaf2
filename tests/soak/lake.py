"""Creates the tables, and the configuration under which dredge may do everything to them."""

from pyiceberg.catalog.sql import SqlCatalog

from harness.service import write_config
from tests.soak.folders import DiskFolder, S3Folder
from tests.soak.spark_tables import SparkSoakTable
from tests.soak.stage import PATIENCE_SECONDS
from tests.soak.tables import DeltaSoakTable, IcebergSoakTable
from tests.soak.terms import KEPT_VERSIONS

BUDGETS = [{"threads": 10, "memory": "1GiB"}, {"threads": 4, "memory": "256MiB"}]
"""Four jobs at once, most with one thread; and one job at a time, with four threads."""


def databases_in(root):
    """Of each store's Iceberg catalog."""
    return {store: root / f"catalog-{store}.db" for store in ("disk", "s3")}


def create_tables(root, terms, s3, spark=None):
    bucket, seconds, tables = s3.new_bucket(), terms.retention_seconds, []
    for store, database in databases_in(root).items():

        def folder(name, store=store):
            return DiskFolder(root / "lake" / name) if store == "disk" else S3Folder(s3, bucket, name)

        uri = f"sqlite:///{database}?timeout={PATIENCE_SECONDS}"
        catalog = SqlCatalog(store, uri=uri, **s3.properties)
        catalog.create_namespace("soak")
        tables.append(DeltaSoakTable(folder("delta"), seconds, s3.storage_options if store == "s3" else None))
        tables.append(IcebergSoakTable(folder("iceberg"), seconds, catalog))
        if spark:
            version = 2 if store == "disk" else 3
            tables.append(SparkSoakTable(folder("spark"), seconds, catalog, spark, root / "spark", version))
    return tables


def _entry_of(table, s3):
    if isinstance(table, DeltaSoakTable):
        return {"path": table.id, "properties": s3.properties, "assume-safe-writers": True}
    return dict(zip(["catalog", "match"], table.id.split(":"), strict=True))


def configure(root, terms, s3, tables, budgets, name="dredge.yaml"):
    seconds = terms.retention_seconds
    tier = {
        "modes": "auto",
        "snapshot-retention": f"{seconds}s",
        "min-snapshots": KEPT_VERSIONS,
        "small-file-debt-within": f"{3 * seconds}s",
        "orphans-cleaned-within": f"{max(seconds, 8)}s",
        "triggers": {"commits": 4, "manifests": 2, "max-interval": f"{max(seconds * 3 // 4, 4)}s"},
    }
    databases = databases_in(root)
    config = {
        "catalogs": {store: {"uri": f"sqlite:///{databases[store]}"} | s3.properties for store in databases},
        "tables": [_entry_of(table, s3) for table in tables],
        "tiers": {"p2": tier},
        "budgets": budgets,
        "poll-interval": "1s",
        "discovery-interval": "10s",
    }
    return write_config(root / name, config)
