"""What `--executor spark` costs beside a local run, on two one-core workers. See docs/spark.md."""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.compute as pc
from deltalake import DeltaTable

from bench import inputs, report
from bench.job import Job
from harness.process import Child
from harness.program import BUILD, Dredge
from harness.spark_cluster import Cluster, standalone
from harness.tables import Delta

FEW_GROUPS, MORE_GROUPS, FILES_PER_GROUP = 2, 200, 5


def _dredge(words: Sequence[object], env: dict[str, str]) -> tuple[Any, float]:
    started = time.perf_counter()
    child = Child([BUILD / "dredge", *words, "--json"], measured=False, env=env)
    try:
        end = child.wait()
    finally:
        child.close()
    if end.status:
        sys.exit(f"dredge failed: {end.stderr}")
    return json.loads(end.stdout), time.perf_counter() - started


def _contents(folder: Path, env: dict[str, str]) -> tuple[object, ...]:
    """By dredge's digest, and by what deltalake reads."""
    ids = DeltaTable(folder).to_pyarrow_table(columns=["id"])["id"]
    return _dredge(["verify", folder], env)[0]["digest"], len(ids), pc.sum(ids).as_py()


def _measure(source: Path, cluster: Cluster, repeats: int) -> tuple[Any, float, float]:
    """A report, and the median seconds here and on the cluster."""
    table, env = cluster.folder.parent / "table", Dredge(cluster.folder.parent).env | cluster.env
    ways = {"local": ["--threads=2"], "spark": cluster.args()}
    seconds: dict[str, list[float]] = {way: [] for way in ways}
    before = _contents(source, env)
    for turn in range(repeats):
        for way, options in ways.items():
            shutil.rmtree(table, ignore_errors=True)
            shutil.copytree(source, table)
            result, elapsed = _dredge(["compact", table, *options], env)
            if result["executor"] != way or result["added_files"] != len(result["groups"]):
                sys.exit(f"{way}: the run did other work than was meant: {result}")
            if not turn and _contents(table, env) != before:
                sys.exit(f"{way}: the rows of {source} have changed")
            seconds[way].append(elapsed)
            print(f"{source.name} {way}: {elapsed:.2f} s", file=sys.stderr)
    return result, statistics.median(seconds["local"]), statistics.median(seconds["spark"])


def _tiny_groups(folder: Path, count: int) -> Path:
    return Delta(folder / f"groups-{count}", ["part"]).fill(FILES_PER_GROUP, 10 * count, count).folder


def markdown(work: Path, scale: float, repeats: int) -> str:
    folder, stream = work / "executor", Job("stream", "delta", scale, 2, 512 << 20, work)
    more = max(round(MORE_GROUPS * scale), 1)
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "cluster").mkdir(parents=True)
    try:
        inputs.generate(stream)
        sources = [_tiny_groups(folder, FEW_GROUPS), _tiny_groups(folder, FEW_GROUPS + more)]
        with standalone(folder / "cluster", java_options="") as cluster:
            cases = [_measure(source, cluster, repeats) for source in [*sources, inputs.cached(stream)]]
    finally:
        inputs.clear(stream)
        shutil.rmtree(folder)
    lines = [", ".join(f"{name} {value}" for name, value in report.machine().items()), ""]
    lines += ["| Groups | Files | MiB | Local, s | Spark, s |", "|---:|---:|---:|---:|---:|"]
    for result, here, there in cases:
        amounts = (
            f"{len(result['groups'])} | {result['removed_files']:,} | {result['removed_bytes'] / 2**20:.1f}"
        )
        lines.append(f"| {amounts} | {here:.2f} | {there:.1f} |")
    few, many, large = (there - here for _, here, there in cases)
    per_second = cases[2][0]["removed_bytes"] / cases[2][1] / 2**20
    return "\n".join(
        [
            *lines,
            "",
            f"A job costs {few:.1f} s, and each task {2000 * (many - few) / more:.0f} ms of a core.",
            f"The large case took {large:.1f} s longer than locally, where it ran at {per_second:.0f} MiB/s.",
        ]
    )
