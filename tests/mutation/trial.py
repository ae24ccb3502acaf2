"""Runs each guard's test with the guard and without it.

This is a plugin that takes over pytest's loop, so that all runs share one start-up and one set of servers.
"""

import re
import subprocess
from collections.abc import Sequence
from typing import NamedTuple, cast

import pytest
from _pytest.runner import runtestprotocol

from mutation.catalogue import Guard
from mutation.scratch import BuildError, Scratch

BITES = "bites"

# A crash or a hang shows that the replacement is unsound, and not that the test misses the guard.
_BROKEN = re.compile(r"ended with status -(4|6|7|8|11)$|\] hangs$|Test failed with exception", re.MULTILINE)


class Outcome(NamedTuple):
    word: str  # "passed", "failed", or why the run shows neither.
    detail: str = ""


def _failure(message: str) -> Outcome:
    return Outcome("crashed" if _BROKEN.search(message) else "failed", message)


def outcome_of_reports(reports: Sequence[pytest.TestReport]) -> Outcome:
    for report in reports:
        if report.skipped:
            return Outcome("was skipped", report.longreprtext)
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            message = crash.message if crash else report.longreprtext
            return _failure(message) if report.when == "call" else Outcome(f"broke in {report.when}", message)
    return Outcome("passed")


def outcome_of_cmocka(output: str, name: str) -> Outcome:
    ending = re.search(rf"^\[ RUN +\] {name}\n(.*?)^\[ +(OK|FAILED|SKIPPED) +\] {name}$", output, re.M | re.S)
    if not ending or ending[2] == "SKIPPED":
        return Outcome("did not run to its end", output)
    return Outcome("passed") if ending[2] == "OK" else _failure(ending[1])


def _targets(guard: Guard) -> list[str]:
    if guard.is_unit_tested:
        return [guard.test_file.removeprefix("unit/").removesuffix(".c")]
    return ["store_call"] if guard.test_file.startswith("store/") else ["dredge", "dredge_hooked"]


class Trial:
    def __init__(self, guards: Sequence[Guard], scratch: Scratch, is_verbose: bool) -> None:
        self.verdicts: dict[Guard, str] = {}
        self._guards = guards
        self._scratch = scratch
        self._is_verbose = is_verbose
        self._items: dict[str, pytest.Item] = {}

    def _run(self, guard: Guard) -> Outcome:
        try:
            self._scratch.build(_targets(guard))
        except BuildError as error:
            return Outcome("did not build", str(error))
        if guard.is_unit_tested:
            program = self._scratch.build_folder / "tests" / _targets(guard)[0]
            done = subprocess.run(program, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600)
            return outcome_of_cmocka(done.stdout.decode(errors="replace"), guard.test_name)
        item = self._items.get(f"tests/{guard.test}")
        if not item:
            return Outcome(
                "was not collected", "Its id needs the parameters that pytest --collect-only shows."
            )
        # Only the session's fixtures outlive the run, so no test meets a table that another has damaged.
        return outcome_of_reports(runtestprotocol(item, log=False, nextitem=cast(pytest.Item, item.session)))

    def _judge(self, guard: Guard, unchanged: Outcome) -> tuple[str, str]:
        if unchanged.word != "passed":
            return f"with the guard, its test {unchanged.word}", unchanged.detail
        with self._scratch.without(guard):
            outcome = self._run(guard)
        if outcome.word == "failed":
            return BITES, outcome.detail if self._is_verbose else ""
        return f"without the guard, its test {outcome.word}", outcome.detail

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self._items = {item.nodeid: item for item in session.items}
        one_for_each_test = {guard.test: guard for guard in self._guards}
        print(f"Running {len(one_for_each_test)} tests with every guard in place", flush=True)
        unchanged = {test: self._run(guard) for test, guard in one_for_each_test.items()}
        for guard in self._guards:
            verdict, detail = self._judge(guard, unchanged[guard.test])
            self.verdicts[guard] = verdict
            lines = [f"{'ok' if verdict == BITES else 'FAILED':6} {guard.area}: {guard.name}"]
            if verdict != BITES:
                lines.append(f"       {verdict}: {guard.test}")
            lines += [f"       | {line[-300:]}" for line in detail.splitlines()[:4]]
            print("\n".join(lines), flush=True)
        return True
