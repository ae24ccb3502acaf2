"""An expiry that asks at a terminal."""

import contextlib
import os
import pty
import subprocess
from datetime import timedelta

from cleanup.expired import LATER

PROMPT = b"[y/N] "


def converse(dredge, args, answer):
    """Runs on a terminal, with the report in a pipe. `answer(child)` gives what is typed at the prompt."""
    ours, theirs = pty.openpty()
    env = dredge.env | {"NO_COLOR": "1", "DREDGE_CLOCK_LEAD_MS": str(LATER // timedelta(milliseconds=1))}
    command = [dredge.tool("dredge_hooked"), "expire", *args]
    shown = b""
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, env=env) as child:
        os.close(theirs)
        try:
            with contextlib.suppress(OSError):  # The end of a terminal's output is an error.
                while chunk := os.read(ours, 1 << 16):
                    shown += chunk
                    if shown.endswith(PROMPT):
                        os.write(ours, answer(child))
        finally:
            os.close(ours)
        report = child.stdout.read().decode()
    return child.returncode, shown.decode(), report
