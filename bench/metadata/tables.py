"""Generates each table's metadata once, keeps it in the user's cache, and lays the table out."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import cache
from bench.job import Job
from bench.metadata import avro, delta, history, iceberg
from bench.worker import new_process

_RECORD = "record.parquet"


@dataclass(frozen=True)
class Table:
    format: str
    scale: float
    threads: int
    work: Path

    @property
    def job(self) -> Job:
        """For what this benchmark shares with that of compaction."""
        return Job("million", self.format, self.scale, self.threads, 512 << 20, self.work)

    @property
    def root(self) -> Path:
        """Holds the table's folder and its catalog. Always the same path, since Iceberg records it."""
        return self.job.table

    @property
    def folder(self) -> Path:
        return self.root / "events"

    @property
    def metadata(self) -> Path:
        return self.folder / ("metadata" if self.format == "iceberg" else "_delta_log")

    def record(self, *fates: str) -> pa.Table:
        """The generator's account of the files with those fates; paths start at the table's folder."""
        return pq.read_table(self.root / _RECORD, filters=pc.field("fate").isin(fates))


def _write(table: Table) -> None:
    rng = np.random.default_rng(1)
    writer = iceberg if table.format == "iceberg" else delta
    commits = list(history.commits(rng, table.scale))
    files = history.data_files(rng, table.scale, commits)
    record = files.select(["rows", "size_bytes", "modified_ms", "fate"]).append_column(
        "path", writer.paths(files)
    )
    freed = [
        {
            "path": str(path.relative_to(table.folder)),
            "size_bytes": path.stat().st_size,
            "fate": "expired metadata",
        }
        for path in writer.write(rng, table.folder, commits)
    ]
    pq.write_table(
        pa.concat_tables([record, pa.Table.from_pylist(freed, record.schema)]), table.root / _RECORD
    )


def _cached(table: Table) -> Path:
    return cache.folder_for(table.root, [history, avro, iceberg, delta, _write])


def clear(table: Table) -> None:
    if table.root.exists():
        shutil.rmtree(table.root)


def generate(table: Table) -> None:
    home = _cached(table)
    if home.exists():
        return
    print(f"Generating {home}", file=sys.stderr)
    partial = home.with_name(f"{home.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    clear(table)
    with new_process() as process:
        process.submit(_write, table).result()
    home.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(table.root, partial)
    partial.rename(home)


def restore_metadata(table: Table) -> None:
    """Undoes a checkpoint or a commit. No work of this benchmark touches a data file."""
    if table.metadata.exists():
        shutil.rmtree(table.metadata)
    shutil.copytree(_cached(table), table.root, dirs_exist_ok=True)


def lay_out(table: Table) -> None:
    """Data files are holes of the recorded size and age: no tool reads them."""
    clear(table)
    restore_metadata(table)
    files = table.record("live", "retained", "expired", "orphan", "young").sort_by("path")
    for partition in pc.unique(pc.replace_substring_regex(files["path"], "/[^/]*$", "")).to_pylist():
        (table.folder / partition).mkdir(parents=True)
    folder = str(table.folder)
    for batch in files.select(["path", "size_bytes", "modified_ms"]).to_batches(10_000):
        for path, size_bytes, modified_ms in zip(*batch.to_pydict().values(), strict=True):
            file = os.open(f"{folder}/{path}", os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o644)
            os.ftruncate(file, size_bytes)
            if modified_ms is not None:
                os.utime(file, ns=(modified_ms * 1_000_000,) * 2)
            os.close(file)
