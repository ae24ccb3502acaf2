"""A copy of the sources with an unoptimised build, in which one guard at a time is taken out."""

import fcntl
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from mutation.catalogue import Guard

_NOT_SOURCES = {"__pycache__", "node_modules"}
_OPTIONS = [
    "-DCMAKE_BUILD_TYPE=None",
    "-DCMAKE_C_FLAGS=-w",  # Taking a check out leaves names unused.
    "-DCMAKE_C_ARCHIVE_CREATE=gcc-ar qcT <TARGET> <OBJECTS>",  # A thin archive copies nothing.
    "-DCMAKE_C_ARCHIVE_FINISH=",
    "-DCMAKE_SUPPRESS_REGENERATION=ON",  # Or each build would search the tree for new files.
    *(["-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=gold"] if shutil.which("ld.gold") else []),
    *(["-DCMAKE_C_COMPILER_LAUNCHER=ccache"] if shutil.which("ccache") else []),
]


class BuildError(Exception):
    pass


def _run(*command: object) -> None:
    done = subprocess.run(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode:
        errors = [line for line in done.stdout.splitlines() if "error" in line.lower()]
        raise BuildError("\n".join(errors) or done.stdout)


def _files(folder: Path, below: Path = Path()) -> Iterator[Path]:
    """All but what is hidden, built or installed."""
    for path in (folder / below).iterdir():
        is_built = path.name in _NOT_SOURCES or (path.parent == folder and path.name.startswith("build"))
        if is_built or path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _files(folder, below / path.name)
        elif path.is_file():
            yield below / path.name


class Scratch:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.build_folder = root / "build"

    @contextmanager
    def copied_from(self, project: Path) -> Iterator[None]:
        """Writes only what differs, so that the next run builds little. That undoes a killed run's change."""
        self.root.mkdir(parents=True, exist_ok=True)
        with open(self.root / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            wanted = set(_files(project))
            for stale in set(_files(self.root)) - wanted:
                (self.root / stale).unlink()
            for name in wanted:
                copy, contents = self.root / name, (project / name).read_bytes()
                if not copy.exists() or copy.read_bytes() != contents:
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(contents)
            _run("cmake", "-S", self.root, "-B", self.build_folder, "-G", "Ninja", *_OPTIONS)
            yield

    def build(self, targets: Sequence[str]) -> None:
        _run("env", f"CCACHE_BASEDIR={self.root}", "ninja", "-C", self.build_folder, *targets)

    @contextmanager
    def without(self, guard: Guard) -> Iterator[None]:
        path = self.root / guard.file
        original = path.read_text()
        path.write_text(original.replace(guard.code, guard.without))
        try:
            yield
        finally:
            path.write_text(original)
