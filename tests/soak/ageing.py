"""Lets days pass for files and marks, so that the shipped program needs no other clock.

No configuration shortens three periods: an orphan is at least 3 days old, its mark at least a day, and a
Delta log is kept by whole days. So every file, needed or not, is dated back by days once it is as old as the
retention, and so is every mark after a short grace. From then on only references and leases keep a file.
Nothing is dated back that is newer than a write under way, since no write may take days without a lease.
"""

import re
import sqlite3
import time
from contextlib import closing

from tests.soak.stage import PATIENCE_SECONDS

DAY_SECONDS = 86_400
LEAP_SECONDS = 5 * DAY_SECONDS
_LEFT_ALONE = re.compile(r"^_dredge/|_last_checkpoint")  # They are replaced, and their times mean nothing.


def age_files(stage, table, abandoned):
    """`abandoned` has the names of abandoned files, which must not go while they are young."""
    aged = set()
    while stage.rest(max(stage.terms.retention_seconds / 4, 1), table):
        awaited = set(abandoned)
        before = stage.quiet_until(table) - stage.terms.retention_seconds
        times = table.folder.times()
        for name in awaited - times.keys():
            assert name in aged, f"{name} was deleted while it was young"
            abandoned.remove(name)
            stage.count("abandoned files swept", table)
        aged &= times.keys()
        for seconds, name in sorted((seconds, name) for name, seconds in times.items()):
            if before - DAY_SECONDS < seconds < before and not _LEFT_ALONE.search(name):
                aged.add(name)
                table.folder.set_time(name, seconds - LEAP_SECONDS)


def age_marks(stage, state_file):
    while stage.rest(stage.terms.grace_seconds):
        before_ms = (time.time() - stage.terms.grace_seconds) * 1000
        with closing(sqlite3.connect(state_file, timeout=PATIENCE_SECONDS)) as state, state:
            state.execute(
                "UPDATE marks SET marked_ms = marked_ms - ? WHERE marked_ms BETWEEN ? AND ?",
                (LEAP_SECONDS * 1000, before_ms - DAY_SECONDS * 1000, before_ms),
            )
