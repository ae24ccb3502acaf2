"""Generates each input once, keeps it in the user's cache, and lays out fresh copies."""

import shutil
import subprocess
import sys
from pathlib import Path

from bench import appends, cache, cdc, lineitem, spark_written, tenfold, wide, workloads
from bench.job import Job
from bench.worker import new_process

# Inputs with generators of their own: the modules, the last of which has `write`, and further libraries.
_GENERATORS = {
    "cdc": ([cdc], []),
    "spark": ([appends, spark_written], ["pyspark"]),
    "wide": ([appends, wide], []),
    "lineitem": ([appends, lineitem], ["tpchgen-cli"]),
}


def cached(job: Job) -> Path:
    modules, libraries = _GENERATORS.get(job.input_shape, ([], []))
    return cache.folder_for(job.table, [workloads, *modules], libraries)


def _remove(*folders: Path) -> None:
    for folder in folders:
        if folder.exists():
            shutil.rmtree(folder)


def clear(job: Job) -> None:
    _remove(job.table, job.scratch)


def generate(job: Job) -> None:
    home = cached(job)
    if home.exists():
        return
    print(f"Generating {home}", file=sys.stderr)
    partial = home.with_name(f"{home.name}.partial")
    _remove(job.table, job.scratch, partial)
    job.scratch.mkdir()
    if job.input_shape in _GENERATORS:
        modules, _ = _GENERATORS[job.input_shape]
        with new_process() as process:
            process.submit(modules[-1].write, job).result()
    else:
        arguments = [job.input_shape, job.format, str(job.table), f"--scale={job.scale}"]
        subprocess.run([sys.executable, "-m", "bench.workloads", *arguments], check=True)
    shutil.copytree(job.table, partial)
    partial.rename(home)


def restore(job: Job) -> None:
    clear(job)
    shutil.copytree(cached(job), job.table)
    job.scratch.mkdir()
    if job.shape == "tenfold":
        tenfold.multiply(job)
