"""The writers of one table. Each notes a write in the record before it begins."""

import re

import pyarrow as pa

from tests.soak.leases import lease
from tests.soak.record import IDS_PER_BATCH, NO_ROWS, Rows, values_of
from tests.soak.tables import between

FIRST_ROWS = 30_000
BATCHES_MAX = 25  # Keeps the table's size, and so the cost of the soak, level.
ABANDON_EVERY_WRITES = 5
_MISSING_FILE = re.compile(r"not ?found|no such file|NoSuchKey|does not exist", re.IGNORECASE)


def is_missing_file(error):
    return bool(_MISSING_FILE.search(f"{type(error).__name__} {error}"))


def new_rows(table, count, is_slow=False):
    batch = table.record.new_batch()
    return batch, Rows(batch * IDS_PER_BATCH, batch * IDS_PER_BATCH + count, is_slow=is_slow)


def commit(stage, table, kind, batch, rows, write, has_outlasted=lambda: False):
    """Gives "landed", "rejected" or "unknown". Only a conflict or a stall past the retention may fail it."""
    stage.tell("write", table, kind=kind, rows=rows)
    table.record.begin(batch, rows)
    try:
        write()
    except Exception as error:
        stage.tell("write failed", table, rows=rows, error=repr(error), text=str(error))
        if table.is_conflict(error):
            table.record.rejected(batch)
            stage.count("writers' conflicts", table)
            return "rejected"
        if not (has_outlasted() and is_missing_file(error)):
            raise
        stage.count("writes that stalled past the retention", table)
        return "unknown"
    table.record.landed(batch)
    stage.tell("write landed", table, rows=rows)
    stage.count("writers' commits", table)
    stage.count(f"  {kind}", table)
    return "landed"


class Writer:
    """Appends, deletes, overwrites and merges, and now and then abandons a file."""

    def __init__(self, stage, table):
        self._stage, self._table = stage, table
        self._random = stage.random(f"writer of {table.name}")
        self._batches = {}
        self.abandoned = set()
        self._append(FIRST_ROWS)

    def run(self):
        pause_seconds = self._stage.terms.write_every_seconds * self._table.pace
        writes = 0
        while self._stage.rest(self._random.uniform(0, 2 * pause_seconds), self._table):
            if writes % ABANDON_EVERY_WRITES == 0:
                self.abandoned.add(self._table.abandon(values_of(Rows(-10, 0))))
            writes += 1
            self.write()
            if self._stage.is_overtime:
                self._let_the_service_catch_up()

    def _let_the_service_catch_up(self):
        """On a crowded machine it would otherwise do nothing but compact."""
        stage, table = self._stage, self._table
        jobs = stage.counted("jobs", table)
        stage.wait_for(table, lambda: stage.counted("jobs", table) >= jobs + 2)

    def write(self):
        table, choose = self._table, self._random
        kind = choose.choices(["append", "delete", "overwrite", "merge"], [11, 3, 2, 2])[0]
        if len(self._batches) > BATCHES_MAX:
            batch = choose.choice(list(self._batches)[1:])
            old = self._batches[batch]
            self._write("delete", batch, NO_ROWS, table.delete, between(old.first_id, old.end_id))
        elif kind == "append" or len(self._batches) < 3:
            self._append(choose.randint(20, 400))
        elif kind == "delete":
            batch, old = choose.choice(list(self._batches.items()))
            new = old._replace(first_id=old.first_id + choose.randint(1, 15))
            self._write(kind, batch, new, table.delete, between(old.first_id, new.first_id))
        else:
            batch, old = choose.choice(list(self._batches.items())[1:])
            new = old._replace(end_id=old.end_id + choose.randint(0, 20), generation=old.generation + 1)
            where = between(new.first_id, new.end_id)
            self._write(kind, batch, new, getattr(table, kind), where, values_of(new))

    def _append(self, count):
        batch, rows = new_rows(self._table, count)
        self._write("append", batch, rows, self._table.append, values_of(rows))

    def _write(self, kind, batch, rows, method, *args):
        stage, table = self._stage, self._table
        with stage.without_lease(table) as has_outlasted:
            outcome = commit(stage, table, kind, batch, rows, lambda: method(*args), has_outlasted)
        if outcome == "landed" and isinstance(args[-1], pa.Table):
            stage.count("rows written", table, len(args[-1]))
        if outcome == "landed" and rows:
            self._batches[batch] = rows
        elif outcome != "rejected":
            self._batches.pop(batch, None)


def write_slowly(stage, dredge, table):
    """Commits its files only once a file that it abandoned after them, outside its lease, has been swept."""
    while stage.rest(stage.terms.retention_seconds / 2, table):
        with lease(stage, dredge, table, "--writer", "--prefix", table.slow_prefix):
            batch, rows = new_rows(table, 50, is_slow=True)
            write = table.stage(values_of(rows))
            decoy = table.abandon(values_of(rows))
            has_outlived = stage.wait_for(table, lambda decoy=decoy: not table.folder.has(decoy))
            if commit(stage, table, "slow append", batch, rows, write) == "landed":
                stage.count("rows written", table, len(values_of(rows)))
                stage.count("slow writes that outlived a sweep", table, has_outlived)
