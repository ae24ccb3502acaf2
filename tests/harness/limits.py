"""Ways to make the system say no."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
"""A `wrapper` under which root keeps its files, but loses the power to ignore their permissions."""


@contextmanager
def one_mebibyte(folder: Path) -> Iterator[Path]:
    """Makes the folder as a disk of that size, or skips the test."""
    folder.mkdir()
    mount = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder], capture_output=True)
    if mount.returncode:
        pytest.skip("not allowed to mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def memory_cap(size_bytes: int) -> list[str]:
    """A `wrapper` under which allocations fail beyond that. The sanitizers cannot start under it."""
    return ["prlimit", f"--data={size_bytes}"]
