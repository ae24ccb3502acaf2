"""Shares the guards out among processes, each with a copy of the sources."""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat

import pytest

from harness import PROJECT
from mutation.catalogue import Guard
from mutation.scratch import Scratch
from mutation.trial import Trial


def _share_out(guards: Sequence[Guard], jobs: int) -> list[list[Guard]]:
    """By test file, so that few jobs need the same server and no test is run with its guards twice."""
    shares: list[list[Guard]] = [[] for _ in range(jobs)]
    for file, _ in Counter(guard.test_file for guard in guards).most_common():
        min(shares, key=len).extend(guard for guard in guards if guard.test_file == file)
    return [sorted(share, key=lambda guard: guard.file) for share in shares if share]


def _try_share(guards: Sequence[Guard], scratch: Scratch, is_verbose: bool) -> dict[Guard, str]:
    """Runs in a process of its own."""
    os.environ["DREDGE_BUILD_DIR"] = str(scratch.build_folder)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    trial = Trial(guards, scratch, is_verbose)
    files = {guard.test_file for guard in guards if not guard.is_unit_tested} or {"mutation"}
    with scratch.copied_from(PROJECT), tempfile.TemporaryDirectory(prefix="dredge-guards-") as tables:
        options = ["-qq", "--tb=line", "-p", "no:cacheprovider", f"--basetemp={tables}/tests"]
        pytest.main([*options, *(str(PROJECT / "tests" / file) for file in sorted(files))], [trial])
    return trial.verdicts


def try_all(guards: Sequence[Guard], jobs: int, is_verbose: bool) -> dict[Guard, str]:
    shares = _share_out(guards, jobs)
    scratches = [Scratch(PROJECT / "build" / "guards" / str(number)) for number in range(len(shares))]
    print(f"Building a copy in {scratches[0].root}", flush=True)
    with scratches[0].copied_from(PROJECT):  # Alone, so that ccache can serve the others.
        scratches[0].build(["dredge_core"])
    with ProcessPoolExecutor(len(shares), max_tasks_per_child=1) as pool:
        parts = list(pool.map(_try_share, shares, scratches, repeat(is_verbose)))
    return {guard: verdict for part in parts for guard, verdict in part.items()}
