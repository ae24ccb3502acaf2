"""The writers' own record of what a table holds, which never depends on reading the table.

Rows come in batches, and each write changes one batch. A batch's state is possible from when its write began
until the next write was known to have landed. After a write whose outcome is unknown both states stay
possible, and the batch is never written again. Half of a write is never possible.
"""

import functools
import math
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

IDS_PER_BATCH = 1_000_000
SLOW_PARTITION = 9
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "part": pa.int32(),
        "generation": pa.int32(),
        "name": pa.string(),
        "token": pa.string(),
        "amount": pa.float64(),
        "tags": pa.list_(pa.string()),
    }
)
_WORDS = pa.array([f"word-{number}" for number in range(13)])


class Rows(NamedTuple):
    """One state of a batch."""

    first_id: int
    end_id: int
    generation: int = 0
    is_slow: bool = False  # In the slow writer's own partition.

    def __bool__(self):
        return self.end_id > self.first_id


NO_ROWS = Rows(0, 0)


@functools.lru_cache(maxsize=256)
def values_of(rows):
    ids = np.arange(rows.first_id, rows.end_id)
    mixed = ids * 2_654_435_761 % 1_000_000_007 + rows.generation
    offsets = np.concatenate([[0], np.cumsum(ids % 3)]).astype(np.int32)
    columns = [
        ids,
        np.full(len(ids), SLOW_PARTITION) if rows.is_slow else ids % 2,
        np.full(len(ids), rows.generation),
        _WORDS.take(pa.array(mixed % 13, mask=ids % 7 == 3)),
        pc.cast(pa.array(mixed), pa.string()),
        mixed / 8,
        pa.ListArray.from_arrays(offsets, _WORDS.take(np.repeat(mixed % 5, ids % 3))),
    ]
    return pa.table(columns, names=SCHEMA.names).cast(SCHEMA)


def in_order(table):
    return table.select(SCHEMA.names).cast(SCHEMA).sort_by("id").combine_chunks()


@dataclass
class _Span:
    rows: Rows
    since: float
    until: float = math.inf


class Record:
    def __init__(self):
        self._lock = threading.Lock()
        self._batches = []

    def new_batch(self):
        with self._lock:
            self._batches.append([_Span(NO_ROWS, -math.inf)])
            return len(self._batches) - 1

    def begin(self, batch, rows):
        with self._lock:
            self._batches[batch].append(_Span(rows, time.monotonic()))

    def landed(self, batch):
        with self._lock:
            self._batches[batch][-2].until = time.monotonic()

    def rejected(self, batch):
        with self._lock:
            self._batches[batch].pop()

    def check(self, table, since, until):
        """`table` was the current version at some moment between the two, on the monotonic clock."""
        with self._lock:
            possible = [
                [span.rows for span in spans if span.since <= until and span.until >= since]
                for spans in self._batches
            ]
        table = in_order(table)
        starts = np.searchsorted(table["id"].to_numpy(), np.arange(len(possible) + 1) * IDS_PER_BATCH)
        assert (starts[0], starts[-1]) == (0, len(table)), "there are rows that nobody wrote"
        for batch, states in enumerate(possible):
            found = table[starts[batch] : starts[batch + 1]]
            assert any(found.equals(values_of(rows)) if rows else not found for rows in states), (
                f"batch {batch} should be {' or '.join(map(str, states))}, "
                f"but has {len(found)} rows, from {found[:1].to_pylist()}"
            )
