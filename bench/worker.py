"""A fresh process to run a peer in, and the measuring of it."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from bench.job import Cost
from harness import procfs


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def measure(work: Callable[[], object], pid: int | None = None) -> Cost:
    """Times `work`, which this process or `pid` carries out."""
    pid = pid or os.getpid()
    cpu_before, start = procfs.cpu_seconds(pid), time.perf_counter()
    work()
    return Cost(time.perf_counter() - start, procfs.cpu_seconds(pid) - cpu_before, procfs.peak_rss_bytes(pid))
