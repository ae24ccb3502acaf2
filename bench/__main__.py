"""Measures `dredge compact` against its peers. docs/performance.md describes the method."""

import argparse
import fcntl
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bench import executor, idle, inputs, judge, remote, report, scheduling, tools
from bench.job import FLOOR, FORMATS, PLAIN_SHAPES, SHAPES, Job
from bench.metadata import runs as metadata
from harness.isolation import isolate


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError(text)
        return kind(text)

    return positive_number


def _some_of(names: Sequence[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(names):
            raise argparse.ArgumentTypeError(f"{', '.join(unknown)}: choose from {','.join(names)}")
        return list(dict.fromkeys(text.split(",")))

    return parse


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    add = parser.add_argument
    choices = {"--shapes": SHAPES, "--formats": FORMATS, "--tools": (*tools.NAMES, "pyiceberg")}
    for option, names in (choices | {"--works": metadata.WORKS}).items():
        add(option, type=_some_of(names), default=names, metavar="A,B", help=f"some of {','.join(names)}")
    add("--repeats", type=_positive(int), default=3, metavar="N", help="runs behind each median (3)")
    add("--scale", type=_positive(float), default=1, metavar="X", help="multiplies the commits (1)")
    add("--threads", type=_positive(int), default=2, metavar="N", help="threads and cores per tool (2)")
    add("--target-mib", type=_positive(int), default=512, metavar="N", help="target file size (512)")
    add("--work", type=Path, default=Path("/dev/shm"), metavar="DIR", help="a tmpfs (/dev/shm)")
    add("--generate-only", action="store_true", help="fill the cache of inputs, and stop")
    add("--scheduling", action="store_true", help="only compare the scheduler with fixed timetables")
    add("--idle", action="store_true", help="only measure the service over 3,000 idle tables, times --scale")
    add("--executor", action="store_true", help="only measure what --executor spark costs")
    add("--metadata", action="store_true", help="only measure --works on 1,000,000 files, times --scale")
    add("--slow-repeats", type=_positive(int), default=1, metavar="N", help="for Spark and PyIceberg (1)")
    add("--json", type=Path, metavar="FILE", help="also write every run's figures here")
    add("--markdown", type=Path, metavar="FILE", help="also write the tables here")
    options = parser.parse_args()
    if options.threads > len(os.sched_getaffinity(0)):
        parser.error(f"--threads: only {len(os.sched_getaffinity(0))} cores are available")
    return options


@contextmanager
def _work_folder(parent: Path) -> Iterator[Path]:
    """The user's own folder, for one benchmark at a time."""
    work = parent.resolve() / f"dredge-bench-{os.getuid()}"
    work.mkdir(mode=0o700, exist_ok=True)
    if work.lstat().st_uid != os.getuid():
        sys.exit(f"{work} belongs to another user; choose another --work")
    with open(work / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"another benchmark is running in {work}")
        yield work


def _run_case(job: Job, names: list[str], repeats: int, slow_repeats: int) -> report.Case:
    """The tools take turns, so that a change in the machine's speed falls on all of them."""
    case = report.Case(job)
    inputs.restore(job)
    referee = judge.Judge(job)
    with ExitStack() as stack:
        bucket = stack.enter_context(remote.bucket(job)) if job.shape == "s3" else None
        job = bucket.job if bucket else job
        ready = {}
        for turn, name in itertools.product(range(max(repeats, slow_repeats)), names):
            if name in case.failures or turn >= (slow_repeats if name == "spark" else repeats):
                continue
            try:
                if name not in ready:
                    ready[name] = stack.enter_context(tools.ready(name, job, referee.sources))
                inputs.restore(job)
                if bucket:
                    bucket.restore()
                cost = ready[name]()
                requests = bucket.collect() if bucket else {}
                files = judge.loose_files(job) if name in tools.WITHOUT_COMMIT else judge.live_files(job)
                case.runs[name].append(cost._asdict() | referee.examine(files)._asdict() | requests)
                print(f"{job.shape} {job.format} {name}: {cost.seconds:.2f} s", file=sys.stderr)
            except Exception as error:  # One tool's failure must not cost the others' figures.
                case.failures[name] = str(error)[:2000]
            if name == "dredge" and name not in case.failures and job.shape in PLAIN_SHAPES:
                inputs.restore(job)
                output_bytes = int(case.runs[name][-1]["size_bytes"])
                case.runs[FLOOR].append(tools.floor(job, referee.sources, output_bytes)._asdict())
    return case


def _compactions(options: argparse.Namespace, work: Path) -> Iterator[report.Case]:
    for shape in options.shapes:
        for format in options.formats:
            job = Job(shape, format, options.scale, options.threads, options.target_mib << 20, work)
            names = [name for name in options.tools if name in tools.NAMES and tools.applies(name, job)]
            if not names:
                continue
            try:
                inputs.generate(job)
                if not options.generate_only:
                    yield _run_case(job, names, options.repeats, options.slow_repeats)
            finally:
                inputs.clear(job)


def main() -> int:
    options = _options()
    isolate()
    if options.scheduling:
        print(scheduling.markdown())
        return 0
    if options.idle:
        print(idle.markdown(options.scale))
        return 0
    # Libraries size their thread pools by the affinity, which every child inherits.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    if options.executor:
        with _work_folder(options.work) as work:
            print(executor.markdown(work, options.scale, options.repeats))
        return 0
    setup = {name: getattr(options, name) for name in ("scale", "threads", "repeats", "target_mib")}
    setup |= report.machine()
    heading = ", ".join(f"{name} {value}" for name, value in setup.items())
    heading += ".\nMedians; speed is against the fastest peer. Every output was checked.\n"
    print(heading, flush=True)
    cases = []
    with _work_folder(options.work) as work:
        for case in (metadata.cases if options.metadata else _compactions)(options, work):
            cases.append(case)
            print(case.text(), flush=True)
    if options.json:
        options.json.write_text(json.dumps(setup | {"cases": [case.json() for case in cases]}, indent=1))
    if options.markdown:
        options.markdown.write_text("\n".join([heading, *(case.markdown() for case in cases)]))
    if targets := [target.met for case in cases for target in case.targets()]:
        print(f"{sum(targets)} of {len(targets)} targets met")
    return 1 if any(case.failures for case in cases) else 0


if __name__ == "__main__":
    sys.exit(main())
