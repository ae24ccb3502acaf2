"""Writes a Delta table whose commits lie in the past, and runs the commands that clean it."""

import os
import time
from datetime import timedelta

from harness.rows import folder_snapshot
from harness.tables import Delta
from tests.delta import log

DAY = 86400
PLAIN = {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
FORCED = ["--older-than", "0s", "--allow-short-retention"]


def ms_ago(days):
    return int((time.time() - days * DAY) * 1000)


def backdate(path, days):
    os.utime(path, ns=(ms_ago(days) * 1_000_000,) * 2)


def log_names(folder):
    """The files of the log, without the zeros that pad their versions."""
    paths = [path for path in (folder / "_delta_log").rglob("*") if path.is_file()]
    return {path.name.replace("0" * 19, "").replace("0" * 18, "") for path in paths}


class Past(Delta):
    """Version 0 is 100 days old and empty. `ids[v]` are the rows of version v."""

    def __init__(self, folder, protocol=PLAIN, **properties):
        super().__init__(folder)
        self.ids, self.live, self.files = [], {}, {}
        self.commit(100, protocol, self.metadata(**properties))

    def metadata(self, **properties):
        """`delta.` may be left out of a property's name."""
        named = {key if "." in key else f"delta.{key}": value for key, value in properties.items()}
        return log.metadata(properties=named)

    def commit(self, days_ago, *lines):
        backdate(log.commit(self.folder, *lines or [{"commitInfo": {}}]), days_ago)
        self.ids.append(sorted(self.live))

    def file(self, number, name=None):
        """The add action of a file that holds this one id, and is older than any commit."""
        if number not in self.files:
            name = name or f"{number}.parquet"
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            self.files[number] = log.add(self.folder, [number], name)
            backdate(self.folder / name, 101)
        return self.files[number]

    def write(self, days_ago, add=(), remove=(), stamped_days_ago=None, also=()):
        """Adds and removes the files with these numbers."""
        stamp = ms_ago(days_ago if stamped_days_ago is None else stamped_days_ago)
        removes = [log.remove(self.live.pop(number), deletionTimestamp=stamp) for number in remove]
        self.live |= {number: self.file(number) for number in add}
        self.commit(days_ago, *also, *removes, *(self.live[number] for number in add))
        return self

    def overwrite(self, *days_ago):
        """One commit for each time. Version v holds the file v alone."""
        for days in days_ago:
            self.write(days, add=[len(self.ids)], remove=list(self.live))
        return self

    def checkpoint(self, *versions):
        """deltalake leaves out the tombstones that are past the retention by now."""
        for version in versions:
            self.load(version).create_checkpoint()
        return self

    def assert_readable(self, versions):
        for version in versions:
            assert sorted(self.read(version=version)["id"].to_pylist()) == self.ids[version]


def relative(folder, entries):
    return {os.path.relpath(entry["path"], folder): entry["reason"] for entry in entries}


def clean(dredge, command, folder, *options, **run):
    """Gives the report, with `deleted` as seen on the disk and `reasons` by spared path."""
    before = folder_snapshot(folder)
    report = dredge.json(command, folder, "--yes", *options, **run)
    deleted = set(before) - set(folder_snapshot(folder))
    assert set(relative(folder, report["files"])) == deleted
    return report | {"deleted": deleted, "reasons": relative(folder, report["spared"])}


def sweep_orphans(dredge, folder, *options, later):
    """Marks at that time ahead, sweeps after the grace, and gives what went."""
    before = folder_snapshot(folder)
    dredge("orphans", "mark", folder, *options, later=later)
    dredge("orphans", "sweep", folder, "--yes", *options, later=later + timedelta(hours=25))
    return set(before) - set(folder_snapshot(folder))


def versions(report, key):
    return [int(entry["version"]) for entry in report[f"{key}_versions"]]


def assert_refused(dredge, command, folder, status, words, options=FORCED):
    before = folder_snapshot(folder)
    assert words in dredge(command, folder, "--yes", *options, status=status).stderr
    assert folder_snapshot(folder) == before
