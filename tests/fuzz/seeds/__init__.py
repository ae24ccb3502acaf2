"""The inputs that each target starts from. They are the same on every run."""

from collections.abc import Callable, Iterator
from pathlib import Path

from fuzz.seeds import delta, iceberg, parquet, spark, texts
from fuzz.seeds.files import Files

SEEDS: dict[str, Callable[[Path], Iterator[Files]]] = {
    "parquet_footers": parquet.footers,
    "parquet_pages": parquet.pages,
    "avro": iceberg.avro_files,
    "manifests": iceberg.tables,
    "delta_commits": delta.commits,
    "delta_checkpoints": delta.checkpoints,
    "deletion_vectors": delta.vectors,
    "filters": texts.filters,
    "configuration": texts.configurations,
    "api_bodies": texts.bodies,
    "spark_messages": spark.messages,
}
"""Each takes an empty folder to work in."""
