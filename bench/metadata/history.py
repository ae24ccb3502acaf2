"""The life of a large table, apart from its format: which files each commit adds and removes.

Columns are made a whole commit at a time, since a loop over a million files' statistics takes minutes.
"""

import datetime
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LIVE_FILES = 1_000_000
PARTITIONS = 1_000
COMMITS = 100  # One a day.
OVERWRITE_EVERY = 5
OVERWRITTEN_SHARE = 0.003  # Of the final files, by each overwrite.
STRAY_SHARE = 0.006  # Files that no commit names. One in six is too young to be an orphan.
OLDEST_KEPT = 92  # Expiry keeps the versions from this commit on.
KEPT_VERSIONS = COMMITS - OLDEST_KEPT
DAY_MS = 86_400_000
FIRST_DAY = (datetime.date(2022, 1, 1) - datetime.date(1970, 1, 1)).days

# In Iceberg's names. The last is the partition column.
COLUMNS = {
    "id": "long",
    "ts": "timestamptz",
    "user_id": "long",
    "kind": "string",
    "country": "string",
    "url": "string",
    "trace": "string",
    "amount": "double",
    "latency_ms": "int",
    "is_bot": "boolean",
    "os": "string",
    "os_version": "int",
    "day": "date",
}

Numbers = np.ndarray[Any, Any]


class Commit(NamedTuple):
    number: int
    added: pa.Table  # `file` (its number), `day`, `uuid`, `rows` and `size_bytes`, in the order of the days.
    removed: pa.Table


class Statistics(NamedTuple):
    lower: pa.Array
    upper: pa.Array
    nulls: Numbers


def time_ms(commit: int) -> int:
    return (FIRST_DAY + PARTITIONS + commit) * DAY_MS


def joined(*parts: Any) -> pa.Array:
    """Concatenates arrays and constants, all text or all bytes, row by row."""
    is_text = any(isinstance(part, str) for part in parts)
    return pc.binary_join_element_wise(*parts, "" if is_text else b"")


def text(values: Any) -> pa.Array:
    return pc.cast(values, pa.string())


def random_uuid(rng: np.random.Generator) -> str:
    return str(uuid.UUID(bytes=rng.bytes(16), version=4))


def _random_hex(rng: np.random.Generator, count: int, digits: int) -> pa.Array:
    letters = np.frombuffer(b"0123456789abcdef", "S1")[rng.integers(0, 16, count * digits)]
    return text(pa.array(letters.view(f"S{digits}")))


def _new_files(rng: np.random.Generator, first: int, days: Numbers) -> pa.Table:
    count = len(days)
    rows = rng.lognormal(12, 1, count).astype(np.int64) + 100
    a, b, c, d, e = (_random_hex(rng, count, digits) for digits in (8, 4, 3, 3, 12))
    return pa.table(
        {
            "file": np.arange(first, first + count),
            "day": pa.array(np.sort(days).astype(np.int32) + FIRST_DAY, pa.date32()),
            "uuid": joined(a, "-", b, "-4", c, "-a", d, "-", e),
            "rows": rows,
            "size_bytes": (rows * rng.uniform(45, 55, count)).astype(np.int64),
        }
    )


def _partitions(scale: float) -> int:
    return max(10, round(PARTITIONS * scale))


def commits(rng: np.random.Generator, scale: float) -> Iterator[Commit]:
    """Appends move through the days, with some late data. An overwrite replaces the files of a few days."""
    files = max(COMMITS, round(LIVE_FILES * scale))
    appends = COMMITS - COMMITS // OVERWRITE_EVERY
    shares = iter(np.array_split(np.arange(files) * _partitions(scale) // files, appends))
    live = nothing = _new_files(rng, 0, np.zeros(1)).slice(0, 0)
    written = 0
    for number in range(COMMITS):
        if (number + 1) % OVERWRITE_EVERY:
            days, removed = next(shares), nothing
            delays = rng.geometric(0.3, len(days)) * (rng.random(len(days)) < 0.1)
            days = np.maximum(days - delays, 0)
        else:
            live = live.sort_by("day")
            count = max(1, round(files * OVERWRITTEN_SHARE))
            start = int(rng.integers(len(live) - count))
            removed = live.slice(start, count)
            live = pa.concat_tables([live.slice(0, start), live.slice(start + count)])
            days = removed["day"].cast(pa.int32()).to_numpy() - FIRST_DAY
        added = _new_files(rng, written, days)
        live, written = pa.concat_tables([live, added]), written + len(added)
        # A slice would hold all of `live`.
        yield Commit(number, added, removed.take(np.arange(len(removed))))


def statistics(rng: np.random.Generator, files: pa.Table) -> dict[str, Statistics]:
    count, rows = len(files), files["rows"].to_numpy()
    day = files["day"].combine_chunks()
    first_id = files["file"].to_numpy() * 20_000_000 + rng.integers(0, 1_000_000, count)
    start_us = (day.cast(pa.int32()).to_numpy().astype(np.int64) * DAY_MS * 1000) + rng.integers(
        0, 80_000_000_000, count
    )

    def between(low: int, high: int, kind: type = np.int64) -> Numbers:
        return rng.integers(low, high, count).astype(kind)

    def one_of(*words: str) -> pa.Array:
        return pa.array(words).take(between(0, len(words)))

    def url(low: int, high: int) -> pa.Array:
        return joined("https://shop.example/item/", text(between(low, high)))

    bounds: dict[str, tuple[Any, Any]] = {
        "id": (first_id, first_id + rows),
        "ts": (start_us, start_us + between(1_000_000, 6_000_000_000)),
        "user_id": (between(1, 500), between(4_990_000, 5_000_000)),
        "kind": (one_of("buy", "cart", "click"), one_of("share", "view")),
        "country": (one_of("AD", "AE", "AR", "AT"), one_of("US", "VN", "ZA", "ZW")),
        "url": (url(100_000, 101_000), url(990_000, 999_999)),
        "trace": (joined("000", _random_hex(rng, count, 29)), joined("fff", _random_hex(rng, count, 29))),
        "amount": (between(1, 200) / 100, between(20_000, 90_000) / 100),
        "latency_ms": (between(0, 9, np.int32), between(700, 30_000, np.int32)),
        "is_bot": (np.zeros(count, bool), rng.random(count) < 0.9),
        "os": (one_of("android"), one_of("macos", "windows")),
        "os_version": (between(7, 10, np.int32), between(16, 19, np.int32)),
        "day": (day, day),
    }
    null_shares = {"amount": 0.7, "user_id": 0.1, "country": 0.01}
    return {
        name: Statistics(pa.array(lower), pa.array(upper), rng.binomial(rows, null_shares.get(name, 0)))
        for name, (lower, upper) in bounds.items()
    }


def data_files(rng: np.random.Generator, scale: float, history: list[Commit]) -> pa.Table:
    """Every data file on the disk, with its `modified_ms` (null: just now) and its `fate`.

    That is `live`, `retained` (removed, but a kept version has it), `expired`, `orphan` or `young`.
    """
    files = pa.concat_tables(commit.added for commit in history)
    modified = np.concatenate([np.full(len(c.added), time_ms(c.number) - 60_000) for c in history])
    fates = np.full(len(files), "live", object)
    for commit in history:
        fates[commit.removed["file"].to_numpy()] = "expired" if commit.number <= OLDEST_KEPT else "retained"
    count = max(6, round(LIVE_FILES * scale * STRAY_SHARE))
    strays = _new_files(rng, len(files), rng.integers(0, _partitions(scale), count))
    young = np.arange(count) % 6 == 0
    stray_times = pa.array(rng.integers(time_ms(0), time_ms(OLDEST_KEPT), count), mask=young)
    return (
        pa.concat_tables([files, strays])
        .append_column("modified_ms", pa.chunked_array([pa.array(modified), stray_times]))
        .append_column("fate", pa.array([*fates, *np.where(young, "young", "orphan").tolist()]))
    )
