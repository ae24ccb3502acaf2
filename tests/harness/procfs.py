"""What /proc tells of other processes."""

import os
import re
from contextlib import suppress
from pathlib import Path


def proc_file(pid: int, name: str) -> bytes:
    """Empty once the process has ended."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def status_of(pid: int, key: str) -> str:
    """Raises OSError once the process has ended."""
    return str(re.findall(rf"^{key}:\s+(\S+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)[0])


def _stat_fields(pid: int) -> list[bytes]:
    """From the state on. The name before it may hold spaces and brackets."""
    return proc_file(pid, "stat").rpartition(b")")[2].split()


def is_child(pid: int, parent: int) -> bool:
    return _stat_fields(pid)[1:2] == [b"%d" % parent]


def command_line(pid: int) -> list[str]:
    return os.fsdecode(proc_file(pid, "cmdline")).split("\0")[:-1]


def children(parent: int) -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and is_child(int(name), parent)]


def family(pid: int) -> list[int]:
    """The process and all that it has started. Cheaper than `children`, but it may miss one as others end."""
    started = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            started += listing.read_text().split()
    return [pid, *(member for child in started for member in family(int(child)))]


def cpu_seconds(pid: int) -> float:
    """Its own, and that of the children that it has waited for."""
    return sum(map(int, _stat_fields(pid)[11:15])) / os.sysconf("SC_CLK_TCK")


def peak_rss_bytes(pid: int) -> int:
    """This peak starts afresh at exec, whereas getrusage gives the parent's if that is larger."""
    return 1024 * sum(map(int, re.findall(rb"VmHWM:\s*(\d+)", proc_file(pid, "status"))))
