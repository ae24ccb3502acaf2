"""Measures what `dredge serve` costs while no table changes. docs/performance.md describes the method."""

import ctypes
import hashlib
import importlib.metadata
import inspect
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bench import idle_tables
from harness import procfs, prometheus
from harness.cache import locked
from harness.process import Child
from harness.program import BUILD
from harness.servers import answers, free_port, get_text, running

TABLES = 3000
CORE_SHARE_MAX = 0.02
MEMORY_MAX_BYTES = 150 << 20
POLL_SECONDS, DISCOVERY_SECONDS = 30, 600  # The service's defaults.
SCRAPES = 20

_PATIENCE_SECONDS = 180
_OPTIONS = ["--config=dredge.yaml", "--state=state.db"]
_IN_OPEN, _IN_OVERFLOW, _IN_ISDIR = 0x20, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")
_KINDS = {
    "manifest": r".*\.avro",
    "metadata": r".*\.metadata\.json",
    "checkpoint": r"\d+\.checkpoint\..*",
    "commit": r"\d+\.json",
}


class Opens:
    """Counts by kind the files that any process opens in the tables' metadata folders, through inotify."""

    def __init__(self, lake: Path) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        for folder in [*lake.glob("delta/*/_delta_log"), *lake.glob("*/*/metadata")]:
            if libc.inotify_add_watch(self._descriptor, bytes(folder), _IN_OPEN) < 0:
                raise OSError(ctypes.get_errno(), "inotify cannot watch it", str(folder))

    def take(self) -> Counter[str]:
        """Those since the last call."""
        kinds: Counter[str] = Counter()
        with suppress(BlockingIOError):
            while events := os.read(self._descriptor, 1 << 20):
                kinds.update(self._kinds(events))
        return kinds

    @staticmethod
    def _kinds(events: bytes) -> Iterator[str]:
        offset = 0
        while offset < len(events):
            _, mask, _, size = _EVENT.unpack_from(events, offset)
            offset += _EVENT.size + size
            if mask & _IN_OVERFLOW:
                raise RuntimeError("inotify lost events")
            name = events[offset - size : offset].rstrip(b"\0").decode()
            if not mask & _IN_ISDIR:
                yield next((kind for kind, form in _KINDS.items() if re.fullmatch(form, name)), "other")

    def close(self) -> None:
        os.close(self._descriptor)


def _cpu_seconds(pid: int) -> float:
    """Of a process and all its children, ended or not."""
    return sum(map(procfs.cpu_seconds, procfs.family(pid)))


def _peak_bytes(pid: int) -> int:
    """The peaks so far of a process and of its present children, added."""
    return sum(map(procfs.peak_rss_bytes, procfs.family(pid)))


@dataclass
class Figures:
    tables: int
    sampled_seconds: float = 0
    sampling_cpu_seconds: float = 0
    searching_cpu_seconds: float = 0
    idle_seconds: float = 0
    core_share: float = 0
    peak_bytes: int = 0
    polls: int = 0
    runs: int = 0
    metadata_opens: int = 0
    control_opens: int = 0
    scrape_cpu_seconds: float = 0
    scrape_bytes: int = 0
    scrape_series: int = 0

    def markdown(self) -> str:
        def target(text: str, is_met: bool) -> str:
            return f"{text}: {'met' if is_met else 'MISSED'}"

        share, peak, opens = self.core_share, self.peak_bytes, self.metadata_opens
        rows = [
            (f"{self.tables:,} idle tables", "Measured", "Target"),
            ("---", "---:", "---"),
            (
                "CPU, of one core",
                f"{share:.2%}",
                target(f"under {CORE_SHARE_MAX:.0%}", share < CORE_SHARE_MAX),
            ),
            (
                "Peak memory",
                f"{peak / 2**20:.0f} MiB",
                target(f"under {MEMORY_MAX_BYTES >> 20} MiB", peak < MEMORY_MAX_BYTES),
            ),
            ("Manifests, metadata files, checkpoints and commits opened", opens, target("none", not opens)),
            ("The same by `inspect` of two tables, as a control", self.control_opens, ""),
            (f"Polls and jobs in those {self.idle_seconds:.0f} s", f"{self.polls:,} and {self.runs:,}", ""),
            ("From the first start until all are sampled", f"{self.sampled_seconds:.0f} s", ""),
            ("A sample of each, as is taken once a day", f"{self.sampling_cpu_seconds:.0f} s of CPU", ""),
            (
                "A search of each for orphans, up to twice a week",
                f"{self.searching_cpu_seconds:.0f} s of CPU",
                "",
            ),
            (
                f"One scrape: {self.scrape_series:,} series, {self.scrape_bytes / 2**20:.1f} MiB",
                f"{self.scrape_cpu_seconds * 1000:.0f} ms of CPU",
                "",
            ),
        ]
        return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


@contextmanager
def cached_lake(tables: int) -> Iterator[Path]:
    """It is used in place, since Iceberg records absolute paths and nothing writes to it."""
    versions = [importlib.metadata.version(library) for library in ("deltalake", "pyiceberg")]
    recipe = hashlib.sha256(repr((inspect.getsource(idle_tables), versions)).encode()).hexdigest()
    with locked(f"bench/idle-{tables}-{recipe[:12]}") as home:
        lake = home / "lake"
        if not (lake / "complete").exists():
            print(f"Generating {lake}", file=sys.stderr)
            shutil.rmtree(lake, ignore_errors=True)
            idle_tables.write(lake, tables // 2)
            (lake / "complete").touch()
        yield lake


@contextmanager
def _serving(folder: Path, url: str, figures: Figures) -> Iterator[int]:
    """Gives the service's process id once it has a sample of every table, and nothing to do."""
    deadline = time.monotonic() + _PATIENCE_SECONDS + figures.tables
    command = [BUILD / "dredge", "serve", *_OPTIONS]
    with running(command, folder, lambda: answers(url.replace("metrics", "readyz"))) as service:
        while not _is_at_rest(prometheus.parse(get_text(url)), figures.tables):
            if time.monotonic() > deadline:
                raise RuntimeError(
                    f"the service did not come to rest:\n{(folder / 'server.log').read_text()[-4000:]}"
                )
            time.sleep(0.1 + figures.tables / 600)
        yield service.pid
        figures.peak_bytes = max(figures.peak_bytes, _peak_bytes(service.pid))
        service.terminate()
        if service.wait():
            raise RuntimeError(f"the service failed:\n{(folder / 'server.log').read_text()[-4000:]}")


def _is_at_rest(page: prometheus.Page, tables: int) -> bool:
    sampled = len(page.values("dredge_table_last_sample_timestamp_seconds"))
    busy = (page.value(f"dredge_{name}") for name in ("queued_jobs", "running_jobs", "degraded_tables"))
    return sampled == tables and not any(busy)


def _search_for_orphans(folder: Path, figures: Figures) -> None:
    """The service would spread the first searches over a day. One pass does them all now."""
    with closing(Child([BUILD / "dredge", "run", *_OPTIONS], measured=True, cwd=folder)) as child:
        end = child.wait()
    if end.status:
        raise RuntimeError(f"dredge run failed:\n{end.stderr[-4000:]}")
    figures.searching_cpu_seconds = end.cpu_seconds or 0


def _watch(pid: int, url: str, opens: Opens, seconds: float, figures: Figures) -> None:
    """A service that polled nothing would be cheap too, so this goes on until it has been round twice."""
    before = prometheus.parse(get_text(url))
    started, cpu_seconds = time.monotonic(), _cpu_seconds(pid)
    while figures.polls < 2 * figures.tables:
        if figures.idle_seconds > _PATIENCE_SECONDS:
            raise RuntimeError(f"the service made only {figures.polls} polls")
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            time.sleep(0.1)
            figures.metadata_opens += opens.take().total()
            figures.peak_bytes = max(figures.peak_bytes, _peak_bytes(pid))
        figures.idle_seconds = time.monotonic() - started
        figures.core_share = (_cpu_seconds(pid) - cpu_seconds) / figures.idle_seconds
        after = prometheus.parse(get_text(url))
        figures.polls, figures.runs = (
            int(sum(after.values(name)) - sum(before.values(name)))
            for name in ("dredge_polls_total", "dredge_runs_total")
        )


def _control(lake: Path, opens: Opens, state: Path) -> int:
    """Shows that the watch would have seen each kind of file."""
    iceberg = ["--catalog", idle_tables.catalog_uri(lake), f"{idle_tables.NAMESPACE}.table_0000"]
    for table in [[str(lake / "delta" / "table_0000")], iceberg]:
        command = [str(BUILD / "dredge"), "inspect", f"--state={state}", *table]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seen = opens.take()
    if unseen := set(_KINDS) - set(seen):
        raise RuntimeError(f"the watch is blind to {', '.join(unseen)}")
    return seen.total()


def _scrape(pid: int, url: str, figures: Figures) -> None:
    cpu_seconds = _cpu_seconds(pid)
    pages = [get_text(url) for _ in range(SCRAPES)]
    figures.scrape_cpu_seconds = (_cpu_seconds(pid) - cpu_seconds) / SCRAPES
    figures.scrape_bytes = len(pages[-1].encode())
    figures.scrape_series = sum(map(len, prometheus.parse(pages[-1]).metrics.values()))


def measure(
    lake: Path, tables: int, poll_seconds: float = POLL_SECONDS, discovery_seconds: float = DISCOVERY_SECONDS
) -> Figures:
    """The measured time is one discovery interval, so that it holds one search for new tables."""
    figures = Figures(tables)
    address = f"127.0.0.1:{free_port()}"
    url = f"http://{address}/metrics"
    with tempfile.TemporaryDirectory(prefix="dredge-idle-") as scratch:
        folder = Path(scratch)
        configuration = {
            "catalogs": {"lake": {"uri": idle_tables.catalog_uri(lake)}},
            "tables": [
                {"path": f"{lake}/delta/*"},
                {"catalog": "lake", "match": f"{idle_tables.NAMESPACE}.*"},
            ],
            "poll-interval": f"{poll_seconds * 1000:.0f}ms",
            "discovery-interval": f"{discovery_seconds * 1000:.0f}ms",
            "listen": address,
        }
        (folder / "dredge.yaml").write_text(json.dumps(configuration))
        started = time.monotonic()
        with _serving(folder, url, figures) as pid:
            figures.sampled_seconds, figures.sampling_cpu_seconds = (
                time.monotonic() - started,
                _cpu_seconds(pid),
            )
        _search_for_orphans(folder, figures)
        with _serving(folder, url, figures) as pid, closing(Opens(lake)) as opens:
            _watch(pid, url, opens, discovery_seconds, figures)
            figures.control_opens = _control(lake, opens, folder / "control.db")
            _scrape(pid, url, figures)
    return figures


def markdown(scale: float) -> str:
    tables = 2 * max(round(TABLES * scale / 2), 1)
    with cached_lake(tables) as lake:
        print(f"Waiting for the first samples, then measuring for {DISCOVERY_SECONDS} s", file=sys.stderr)
        return measure(lake, tables).markdown()
