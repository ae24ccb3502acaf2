"""Runs `dredge serve` on a free port of loopback, and follows its log."""

import json
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from signal import SIGHUP, SIGKILL, SIGTERM
from typing import Any, Self, TypeVar

from harness import procfs
from harness.program import SANITIZER_REPORT, Dredge, Result

Found = TypeVar("Found")
Line = dict[str, Any]

PATIENCE_SECONDS = 180


def until(condition: Callable[[], Found | None], explain: Callable[[], str] = lambda: "") -> Found:
    """Returns what the condition gives once that is true."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited in vain: {explain()}"
        time.sleep(0.05)
    return found


def write_config(path: Path, config: Mapping[str, Any]) -> Path:
    """Adds a JSON log, quick polls and a state file beside it, unless `config` says otherwise."""
    defaults = {"log-format": "json", "poll-interval": "200ms", "state": str(path.with_name("state.db"))}
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(defaults | dict(config), indent=1, default=str, ensure_ascii=False))
    return draft.replace(path)


class Service:
    """A service that has logged that it started. A sanitizer's report from it or a child fails the test.

    config = write_config(tmp_path / "dredge.yaml", {"tables": [{"path": table.folder}]})
    with Service(dredge, config) as service:
        service.wait_for("ready")
        service.wait_for("job_ended", action="compact", outcome="done")
        service.wait_until(lambda: "dredge_tables 1" in get(f"{service.url}/metrics"))
    """

    def __init__(
        self, dredge: Dredge, config: Path, *args: object, listen: str | None = "127.0.0.1:0", **options: Any
    ) -> None:
        """`options` are those of `Dredge.start`."""
        self.config = config
        self._lines: list[Line] = []
        self._is_over = False
        address = ["--listen", listen] if listen else []
        self.run = dredge.start("serve", "--config", config, *address, *args, **options)
        self.pid = self.run.process.pid
        self.url: str = self.wait_for("started").get("url", "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            print(self.run.stderr()[-20_000:])
        elif not self._is_over:
            self.stop()

    def lines(self, event: str | None = None, **fields: object) -> list[Line]:
        """The lines of the log so far that have these values."""
        for text in self.run.stderr().split("\n")[len(self._lines) : -1]:
            assert text.startswith("{"), f"not a line of the log: {text}\n{self.run.stderr()[-8000:]}"
            self._lines.append(json.loads(text))
        wanted = fields | ({"event": event} if event else {})
        return [line for line in self._lines if all(line.get(key) == wanted[key] for key in wanted)]

    def wait_until(self, condition: Callable[[], Found | None], what: object = "a condition") -> Found:
        """As `until`, while the service runs."""

        def check() -> Found | None:
            has_ended = self.run.process.poll() is not None
            found, log = condition(), self.run.stderr()
            assert not SANITIZER_REPORT.search(log), log[-20_000:]
            assert found or not has_ended, f"the service ended before {what}\n{log[-8000:]}"
            return found

        return until(check, lambda: f"{what}\n{self.run.stderr()[-8000:]}")

    def wait_for(self, event: str, count: int = 1, **fields: object) -> Line:
        """The `count`th such line."""
        return self.wait_until(lambda: self.lines(event, **fields)[count - 1 :], (event, count, fields))[0]

    def children(self) -> dict[int, list[str]]:
        """The command line of each child, by its process id."""
        return {child: procfs.command_line(child) for child in procfs.children(self.pid)}

    def signal(self, number: int) -> None:
        self.run.signal(number)

    def reload(self) -> Line:
        """Sends SIGHUP, and returns the line "reloaded" or "reload_failed" that follows."""
        before = len(self.lines())
        self.signal(SIGHUP)
        return self.wait_until(
            lambda: [line for line in self.lines()[before:] if line["event"].startswith("reload")], "a reload"
        )[0]

    def stop(self, number: int = SIGTERM) -> Result:
        self._is_over = True
        self.signal(number)
        return self.run.wait(-number if number == SIGKILL else 0)
