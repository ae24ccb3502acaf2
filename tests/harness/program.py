"""Runs dredge and the test tools. A crash, a sanitizer's report or an unexpected status fails the test."""

import functools
import json
import os
import re
import subprocess
import time
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from harness import PROJECT
from harness.hooks import Hook, HookServer
from harness.process import Child

BUILD = PROJECT / os.environ.get("DREDGE_BUILD_DIR", "build")

Status = int | Container[int] | None
"""The exit status to expect, or several; None takes any but a crash. Signal N is -N."""

_SANITIZER_STATUS = 99
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING): \w+Sanitizer|:\d+:\d+: runtime error: ")


@functools.cache
def _without_random_addresses() -> list[str]:
    """ThreadSanitizer before GCC 14 cannot start where mappings are as random as newer systems make them.

    A container may forbid the change. Then the program starts as it is, and says so if it cannot.
    """
    launcher = ["setarch", "--addr-no-randomize"]
    return [] if subprocess.run([*launcher, "true"], capture_output=True).returncode else launcher


@dataclass(frozen=True)
class Result:
    status: int
    stdout: str
    stderr: str
    peak_rss_bytes: int | None  # None for a run in the background.

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


class Running:
    """A program that has been started. Its hook is served inside `wait`, on the caller's thread."""

    def __init__(self, child: Child, hooks: HookServer | None) -> None:
        self._child = child
        self._hooks = hooks
        self.process = child.process

    def stderr(self) -> str:
        return self._child.output("stderr")

    def signal(self, number: int) -> None:
        self.process.send_signal(number)

    def wait(self, status: Status = 0, timeout_seconds: float = 300) -> Result:
        deadline = time.monotonic() + timeout_seconds
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"{self.process.args!r} hangs\n{self.stderr()}"
            if self._hooks:
                self._hooks.serve(0.01)
            else:
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(0.02)
        end = self._child.wait()
        story = f"{self.process.args!r} ended with status {end.status}\n{end.stdout[-4000:]}\n{end.stderr}"
        assert end.status != _SANITIZER_STATUS and not SANITIZER_REPORT.search(end.stderr), story
        if status is None:
            assert end.status >= 0, story
        else:
            assert end.status in ([status] if isinstance(status, int) else status), story
        return Result(end.status, end.stdout, end.stderr, end.peak_rss_bytes)

    def close(self) -> None:
        self._child.close()
        if self._hooks:
            self._hooks.close()


class Dredge:
    """The program under test, cut off from the user's own configuration and state.

    dredge("compact", table, status=3).stderr
    dredge.json("inspect", table)["data_files"]
    dredge("compact", table, hook=lambda event, file: FAIL if event == "before_put" else None, status=1)
    run = dredge.start("compact", table); run.signal(SIGINT); run.wait(status=None)
    dredge.run_tool("parquet_dump", file).stdout
    """

    def __init__(self, home: Path) -> None:
        self.path = BUILD / "dredge"
        settings = (BUILD / "CMakeCache.txt").read_text()
        watches_threads = "DREDGE_SANITIZE_THREADS:BOOL=ON" in settings
        self.sanitized = watches_threads or "DREDGE_SANITIZE:BOOL=ON" in settings
        self.launcher = _without_random_addresses() if watches_threads else []
        self._reports = home / "thread-sanitizer"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("DREDGE_")} | {
            "HOME": str(home),
            "XDG_STATE_HOME": str(home / "state"),
            "XDG_CONFIG_HOME": str(home / "config"),
            "ASAN_OPTIONS": f"exitcode={_SANITIZER_STATUS}",
            "UBSAN_OPTIONS": f"exitcode={_SANITIZER_STATUS}:print_stacktrace=1",
            # To files, so that the report of a child, or of a process that is killed later, is not lost.
            "TSAN_OPTIONS": f"exitcode={_SANITIZER_STATUS}:log_path={self._reports}:atexit_sleep_ms=0",
        }
        self._started: list[Running] = []

    def __call__(
        self, *args: object, status: Status = 0, timeout_seconds: float = 300, **options: Any
    ) -> Result:
        """Runs to the end. The options are those of `start`."""
        run = self.start(*args, measured=True, **options)
        try:
            return run.wait(status, timeout_seconds)
        finally:
            self._started.remove(run)
            run.close()

    def json(self, *args: object, **options: Any) -> Any:
        return self(*args, "--json", **options).json

    def tool(self, name: str) -> Path:
        """The program built from tests/tools/`name`.c."""
        return BUILD / "tests" / name

    def run_tool(self, name: str, *args: object, **options: Any) -> Result:
        return self(*args, program=self.tool(name), **options)

    def start(
        self,
        *args: object,
        hook: Hook | None = None,
        all_events: bool = False,
        later: timedelta | None = None,
        env: Mapping[str, object] | None = None,
        cwd: Path | None = None,
        stdin: bytes = b"",
        wrapper: Sequence[object] = (),
        program: Path | None = None,
        measured: bool = False,
    ) -> Running:
        """Starts in the background. `wrapper` is a command that runs the program, such as prlimit.

        With `all_events` the hook also gets "list" and "remove". `later` puts dredge's clock ahead.
        """
        program = program or (self.tool("dredge_hooked") if hook or later else self.path)
        assert program.exists(), f"{program} is not built: run ./dev build"
        environment = self.env | {name: str(value) for name, value in (env or {}).items()}
        if all_events:
            environment["DREDGE_HOOK_ALL"] = "1"
        if later:
            environment["DREDGE_CLOCK_LEAD_MS"] = str(later // timedelta(milliseconds=1))
        hooks = HookServer(hook) if hook else None
        if hooks:
            environment["DREDGE_HOOK"] = hooks.command
        command = [*self.launcher, *wrapper, program, *args]
        run = Running(Child(command, measured=measured, env=environment, cwd=cwd, stdin=stdin), hooks)
        self._started.append(run)
        return run

    def check_reports(self) -> None:
        """Fails if ThreadSanitizer has reported on any process so far."""
        reports = sorted(self._reports.parent.glob(f"{self._reports.name}.*"))
        assert not reports, (
            f"{len(reports)} reports, such as {reports[0]}:\n{reports[0].read_text()[:12_000]}"
        )

    def close(self) -> None:
        """Ends whatever still runs."""
        for run in self._started:
            run.close()
