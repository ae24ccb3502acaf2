"""The tools behind one interface."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from bench import inputs, peers, spark_peer
from bench.job import ICEBERG_TABLE, PLAIN_SHAPES, SORT_COLUMNS, Cost, Files, Job
from bench.worker import new_process
from harness.process import Child
from harness.program import BUILD

NAMES = ("dredge", "delta-rs", "duckdb", "arrow", "spark")
WITHOUT_COMMIT = ("duckdb", "arrow")
_PEERS = {"delta-rs": peers.delta_rs, "duckdb": peers.duckdb_copy, "arrow": peers.arrow}


def applies(name: str, job: Job) -> bool:
    if job.shape == "s3":
        return job.format == "delta" and name in ("dredge", "delta-rs")
    if job.shape == "tenfold":
        return name == "dredge"
    if name in ("dredge", "spark"):
        return True
    return job.shape in PLAIN_SHAPES and (name != "delta-rs" or job.format == "delta")


def _dredge(job: Job) -> Cost:
    iceberg = job.format == "iceberg"
    command: list[object] = ["compact"]
    command += (
        ["--catalog", f"sqlite:///{job.table}/catalog.db", ICEBERG_TABLE]
        if iceberg
        else [job.url or job.table]
    )
    command += ["--threads", job.threads, "--target-size", job.target_bytes, "--spill-dir", job.scratch]
    command += ["--min-input-files", 2]  # A small --scale leaves fewer than the default five.
    if job.shape == "recode":
        command += ["--codec", job.codec]
    if job.shape == "sort":
        command += ["--sort" if iceberg else "--zorder", SORT_COLUMNS]
    cost, _ = run_dredge(job, command)
    return cost


def run_dredge(job: Job, arguments: list[object]) -> tuple[Cost, str]:
    """Also gives the output. The whole process is timed, with its start-up, proof and commit."""
    command = [BUILD / "dredge", *arguments]
    env = os.environ | {"XDG_STATE_HOME": str(job.scratch)}
    if job.s3:
        command += ["--assume-safe-writers"]
        env |= job.s3.env
    return _timed(command, env=env)


def floor(job: Job, sources: Files, output_bytes: int) -> Cost:
    command = [BUILD / "tests/rewrite_floor", job.threads, job.scratch, output_bytes]
    cost, _ = _timed(command, stdin="".join(f"{path}\n" for day in sources.values() for path in day).encode())
    return cost


def _timed(command: Sequence[object], **options: Any) -> tuple[Cost, str]:
    start = time.perf_counter()
    with closing(Child(command, measured=True, **options)) as child:
        end = child.wait()
        seconds = time.perf_counter() - start
    if end.status:
        raise RuntimeError(f"exit status {end.status}: {end.stderr.strip() or end.stdout.strip()}")
    assert end.cpu_seconds is not None and end.peak_rss_bytes is not None
    return Cost(seconds, end.cpu_seconds, end.peak_rss_bytes), end.stdout


def _in_new_process(name: str, job: Job, sources: Files) -> Cost:
    with new_process() as process:
        return process.submit(_PEERS[name], job, sources).result()


@contextmanager
def ready(name: str, job: Job, sources: Files) -> Iterator[Callable[[], Cost]]:
    """Gives a function that rewrites the copy at `job.table` once. Spark has by then done so, untimed."""
    if name == "dredge":
        yield lambda: _dredge(job)
    elif name in _PEERS:
        yield lambda: _in_new_process(name, job, sources)
    else:
        with new_process() as process:
            process.submit(spark_peer.start, job).result()
            try:
                inputs.restore(job)
                process.submit(spark_peer.rewrite, job).result()
                yield lambda: process.submit(spark_peer.rewrite, job).result()
            finally:
                process.submit(spark_peer.stop).result()
