"""What the service holds during its one long life, and whether that grows.

The first quarter of the life is for caches to fill. The second is compared with the last. Jobs and requests
come and go, so counts are compared by their least values: what was never given back raises those.
"""

import os
import statistics
import time
from pathlib import Path
from typing import NamedTuple

MIB = 2**20
SAMPLES_MIN = 20


class Reading(NamedTuple):
    memory_bytes: int  # Resident or swapped, without files.
    descriptors: int
    threads: int
    mappings: int  # A thread that is never joined leaves its stack.
    jobs: int  # So far, as are the requests.
    requests: int


GROWTH_MAX = {"memory_bytes": 4 * MIB, "descriptors": 8, "threads": 4, "mappings": 40}
"""Pools of threads, stacks and heaps may fill late, and SQLite's caches grow with the state file."""


def measure(process_id, jobs, requests):
    folder = Path(f"/proc/{process_id}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    memory_kib = sum(int(status[key].split()[0]) for key in ("RssAnon", "VmSwap"))
    mappings = (folder / "maps").read_bytes().count(b"\n")
    descriptors = len(os.listdir(folder / "fd"))
    return Reading(memory_kib * 1024, descriptors, int(status["Threads"]), mappings, jobs, requests)


def follow(stage, process_id, readings):
    with open(stage.folder / "gauges.csv", "w", buffering=1) as file:
        print("time", *Reading._fields, sep=",", file=file)
        # What a dropped table frees would hide a leak.
        while stage.rest(0.25) and not stage.finished_tables:
            readings.append(measure(process_id, stage.counted("jobs"), stage.counted("HTTP requests")))
            print(f"{time.time():.1f}", *readings[-1], sep=",", file=file)


def early_and_late(readings):
    assert len(readings) >= SAMPLES_MIN, "too few readings"
    quarter = len(readings) // 4

    def sum_up(part):
        middle = Reading(*map(statistics.median_low, zip(*part, strict=True)))
        least = Reading(*map(min, zip(*part, strict=True)))
        return middle._replace(descriptors=least.descriptors, threads=least.threads, mappings=least.mappings)

    return sum_up(readings[quarter : 2 * quarter]), sum_up(readings[-quarter:])


def check_flat(readings, gauges=tuple(GROWTH_MAX)):
    early, late = early_and_late(readings)
    for gauge in gauges:
        before, after = getattr(early, gauge), getattr(late, gauge)
        assert after - before <= GROWTH_MAX[gauge], f"{gauge} grew from {before} to {after}"
