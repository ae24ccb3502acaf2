"""Runs a program on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

PROMPT = b"[y/N] "


def on_terminal(
    command: Sequence[str | Path],
    env: Mapping[str, str],
    *,
    status: int = 0,
    answer: Callable[[], bytes] = lambda: b"\n",
    columns: int = 80,
    stdout: IO[str] | None = None,
) -> str:
    """What was shown, with plain line ends. `answer` gives what is typed at a question."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    shown = b""
    with subprocess.Popen(command, stdin=theirs, stdout=stdout or theirs, stderr=theirs, env=env) as child:
        os.close(theirs)
        try:
            with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
                while chunk := os.read(ours, 1 << 16):
                    was_asked = PROMPT in shown
                    shown += chunk
                    if PROMPT in shown and not was_asked:
                        os.write(ours, answer())
        finally:
            os.close(ours)
    assert child.returncode == status, shown
    return shown.decode().replace("\r\n", "\n")
