"""Takes images of a table's folder, its catalog and dredge's state, and puts them back in a millisecond."""

import hashlib
import itertools
import os
import sqlite3
from contextlib import closing
from typing import NamedTuple

COUNTERS = (slice(24, 28), slice(92, 96))  # Where a SQLite file counts its changes.
# What differs between equal runs, and what no later run reads.
UNSTEADY_COLUMNS = {"process_id", "cpu_ms", "peak_memory_bytes", "error_message"}
UNSTEADY_TABLES = {"figures"}


class Image(NamedTuple):
    files: dict  # Each file's digest, by its path in the table's folder.
    inodes: dict
    folders: frozenset
    catalog: bytes


class Shelf:
    """Keeps files as hard links, since dredge knows a file by its inode and time too."""

    def __init__(self, folder, catalog, shelf):
        shelf.mkdir()
        self._folder, self._catalog, self._shelf = f"{folder}/", catalog, shelf
        self._kept = {}
        self._changes = itertools.count(1000, 1000)

    def take(self):
        files, inodes, folders, waiting = {}, {}, set(), [""]
        while waiting:
            folder = waiting.pop()
            for entry in list(os.scandir(self._folder + folder)):
                path = folder + entry.name
                if entry.is_dir():
                    folders.add(path)
                    waiting.append(path + "/")
                    continue
                inodes[path] = entry.inode()
                stamp, digest = self._kept.get(inodes[path], (None, None))
                assert stamp in (None, entry.stat().st_mtime_ns), f"{path} was changed in place"
                files[path] = digest or self._digest(path)
        return Image(files, inodes, frozenset(folders), self._read_catalog())

    def keep(self, image=None):
        """Only the files of such an image can be put back."""
        image = image or self.take()
        for path, inode in image.inodes.items():
            if inode not in self._kept:
                os.link(self._folder + path, f"{self._shelf}/{inode}")
                self._kept[inode] = os.stat(self._folder + path).st_mtime_ns, image.files[path]
        return image

    def put_back(self, image, present=None):
        """Turns the `present` image into the other. Files that are in neither stay."""
        present = present or self.take()
        for path, _ in present.inodes.items() - image.inodes.items():
            os.unlink(self._folder + path)
        for folder in sorted(present.folders - image.folders, reverse=True):
            os.rmdir(self._folder + folder)
        for folder in image.folders - present.folders:
            os.makedirs(self._folder + folder, exist_ok=True)
        for path, inode in image.inodes.items() - present.inodes.items():
            os.link(f"{self._shelf}/{inode}", self._folder + path)
        if image.catalog != present.catalog:
            self._write_catalog(image.catalog, next(self._changes))

    def _digest(self, path):
        if "/intent-" in path:
            return b"its process differs"
        with open(self._folder + path, "rb") as file:
            return hashlib.sha1(file.read()).digest()

    def _read_catalog(self):
        return with_counter(self._catalog.read_bytes(), 0) if self._catalog else b""

    def _write_catalog(self, content, changes):
        """In place and under a new count, which makes open connections forget what they have read."""
        with open(self._catalog, "r+b") as file:
            file.write(with_counter(content, changes))
            file.truncate()


def with_counter(database, changes):
    content = bytearray(database)
    for counter in COUNTERS:
        content[counter] = changes.to_bytes(4, "big")
    return bytes(content)


class StateShelf:
    def __init__(self, state):
        self._folder, self._scratch = state / "dredge", state.with_name(f"copy-of-{state.name}")
        self._folder.mkdir(parents=True)
        self._scratch.mkdir()
        self._queries = None

    def take(self):
        paths = self._folder.iterdir()
        return {path.name: path.read_bytes() for path in paths if not path.name.endswith("-shm")}

    def put_back(self, image, folder=None):
        folder = folder or self._folder
        for name in os.listdir(folder):
            os.unlink(f"{folder}/{name}")
        for name, content in image.items():
            with open(f"{folder}/{name}", "wb", buffering=0) as file:
                file.write(content)

    def records(self):
        """Read from a copy, so that it is dredge that recovers from a crash. None if there are no tables."""
        image = self.take()
        self.put_back(image, self._scratch)
        with closing(sqlite3.connect(self._scratch / "state.db")) as state:
            try:
                state.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF")
                self._queries = self._queries or list(steady_queries(state))
                rows = tuple(tuple(state.execute(query)) for query in self._queries)
            except sqlite3.OperationalError:
                return None
        return (rows, image.get("state.db-pauses")) if rows else None


def steady_queries(state):
    for (table,) in state.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        columns = {name for (name,) in state.execute("SELECT name FROM pragma_table_info(?)", [table])}
        if table not in UNSTEADY_TABLES:
            yield f"SELECT {', '.join(sorted(columns - UNSTEADY_COLUMNS))} FROM {table}"
