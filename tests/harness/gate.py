"""Holds runs of `dredge_hooked` in the middle of their work."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from signal import SIGCONT, SIGSTOP, SIGTERM
from typing import Any

from harness.procfs import status_of
from harness.service import until


class Gate:
    """While it is shut, each process that comes to one point of its work waits there."""

    def __init__(self, folder: Path, hooked: Path) -> None:
        self._shut, self._arrivals = folder / "shut", folder / "arrivals"
        self._arrivals.touch()
        self._hooked = hooked

    def at(self, event: str, files: str = "*") -> dict[str, Any]:
        """The options of a run or a service, whose children have the gate too."""
        shut, arrivals = shlex.quote(str(self._shut)), shlex.quote(str(self._arrivals))
        script = f"""case $EVENT:$FILE in {event}:{files}) [ -e {shut} ] && echo $PPID >>{arrivals}
            while [ -e {shut} ] && kill -0 $PPID 2>/dev/null; do sleep 0.05; done;; esac; true"""
        return {"program": self._hooked, "env": {"DREDGE_HOOK": script}}

    def shut(self) -> None:
        self._shut.touch()

    def open(self) -> None:
        self._shut.unlink(missing_ok=True)

    def arrivals(self) -> list[int]:
        return [int(line) for line in self._arrivals.read_text().split()]

    @contextmanager
    def expecting_sigterm(self) -> Iterator[None]:
        """Lets the last arrival go on only once the body has brought it SIGTERM."""
        child = until(self.arrivals)[-1]
        os.kill(child, SIGSTOP)  # While it is stopped, the signal can be seen to wait for it.
        until(lambda: status_of(child, "State") == "T")
        yield
        until(lambda: int(status_of(child, "ShdPnd"), 16) & 1 << SIGTERM - 1)
        os.kill(child, SIGCONT)
        self.open()
