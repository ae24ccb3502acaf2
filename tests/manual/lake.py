"""The tiny local tables that stand in for those which the manual names."""

import os
import re
import shutil
import time
from datetime import date

import pyarrow as pa
from deltalake import write_deltalake

from harness.tables import Delta, Iceberg

_AGE_SECONDS = 60 * 86400


def rows(number):
    row = {"day": date(2026, 1, 3), "region": "eu", "country": "fr", "user_id": number, "ts": number}
    return pa.Table.from_pylist([row])


def filled(table, commits=5):
    """With just enough small files for a compaction."""
    for number in range(commits):
        table.append(rows(number))
    return table


def _age(folder):
    def earlier(found):
        return f"{found[1]}{int(found[2]) - _AGE_SECONDS * 1000}"

    for commit in folder.glob("_delta_log/*.json"):
        commit.write_text(re.sub(r'((?:imestamp|modificationTime)":)(\d+)', earlier, commit.read_text()))
    start = time.time() - _AGE_SECONDS
    for number, file in enumerate(sorted(folder.rglob("*"))):
        os.utime(file, (start + number, start + number))


class Lake:
    """`root` stands for "/". Each command finds work in lake/events, whose 43 versions are two months old."""

    def __init__(self, folder):
        self.root, self._pristine = folder / "root", folder / "pristine"
        events = filled(Delta(self.root / "lake/events", ["day", "region"]), 3)
        events.load().create_checkpoint()
        write_deltalake(events.folder, rows(0), mode="overwrite")
        filled(events, 39)
        (events.folder / "left-by-a-failed-job.parquet").write_bytes(b"PAR1")
        _age(events.folder)
        filled(Delta(self.root / "lake/web/events_eu"), 1)
        shop = filled(Iceberg(self.root / "lake", ["day"]))
        shop.load().manage_snapshots().create_branch(shop.version(), "staging").commit()
        self.metadata_file = shop.load().metadata_location.removeprefix("file://")
        shop.catalog.engine.dispose()
        (self.root / "scratch").mkdir()
        shutil.copytree(self.root, self._pristine)

    def reset(self):
        """In the same place, since Iceberg's metadata holds full paths."""
        shutil.rmtree(self.root)
        shutil.copytree(self._pristine, self.root)
