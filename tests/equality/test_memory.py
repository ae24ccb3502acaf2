import numpy as np
import pyarrow as pa
import pytest

MIB = 1 << 20
MEMORY_BYTES = 256 * MIB
KEY_BYTES = 64


def keys_of(numbers):
    """Each number's eight hexadecimal digits, repeated."""
    digits = np.frombuffer(numbers.astype(">u4").tobytes().hex().encode(), np.uint64)
    text = pa.py_buffer(np.repeat(digits, KEY_BYTES // 8))
    offsets = pa.py_buffer(np.arange(len(numbers) + 1, dtype=np.int32) * KEY_BYTES)
    return pa.StringArray.from_buffers(len(numbers), offsets, text)


@pytest.mark.slow
def test_keys_four_times_the_memory_compact_within_it(dredge, upsert_table, tmp_path):
    """S6: equality deletes ran a compaction out of memory."""
    table = upsert_table("key string, number long, version int")
    folder = table.lake.folder / "data"
    folder.mkdir()
    rng = np.random.default_rng(6)
    versions = np.full(20_000_000, -1, np.int8)  # The record: each number's live version.

    def commit(version, deleted, inserted):
        files = []
        if len(deleted):
            keys = pa.table({"key": keys_of(deleted)})
            files.append(table.bulk_file(keys, folder / f"{version}-deletes.parquet", is_deletes=True))
        if len(inserted):
            stamps = np.full(len(inserted), version, np.int32)
            rows = pa.table({"key": keys_of(inserted), "number": inserted, "version": stamps})
            files.append(table.bulk_file(rows, folder / f"{version}.parquet", is_deletes=False))
        table.commit(*files)
        versions[deleted] = -1
        versions[inserted] = version

    numbers = rng.permutation(len(versions))
    commit(0, [], rng.choice(numbers, 2_000_000, replace=False))
    distinct_keys = numbers[: 4 * MEMORY_BYTES // KEY_BYTES]
    for version, deleted in enumerate(np.array_split(distinct_keys, 16), start=1):
        commit(version, deleted, deleted[:20_000])
    inserted_again = np.flatnonzero(versions == 1)
    commit(17, inserted_again[::2], [])
    commit(18, np.full(3_000_000, inserted_again[1]), inserted_again[1:2])

    limits = ("--memory", MEMORY_BYTES, "--threads", 2, "--spill-dir", tmp_path)
    run = dredge("compact", *table.args, *limits)

    assert dredge.sanitized or run.peak_rss_bytes <= MEMORY_BYTES + 64 * MIB
    rows = table.lake.read().sort_by("number")  # PyIceberg reads no table that still has equality deletes.
    live = np.flatnonzero(versions >= 0)
    assert np.array_equal(rows["number"], live)
    assert np.array_equal(rows["version"], versions[live])
    assert rows["key"].cast(pa.string()).combine_chunks().equals(keys_of(live))


@pytest.mark.slow
def test_long_keys_and_one_long_key_repeated_stay_within_the_memory(dredge, upsert_table):
    def long_keys(numbers):
        return [f"{number:>16384}" for number in numbers]

    table = upsert_table("key string, number long")
    table.append(pa.table({"key": long_keys(range(-50, 50)), "number": range(-50, 50)}))
    for first in range(0, 16_000, 4000):  # 250 MiB on each side.
        table.append(pa.table({"key": long_keys([7]) * 4000, "number": [7] * 4000}))
        table.delete(pa.table({"key": long_keys(range(first, first + 4000))}))
    table.upsert(pa.table({"key": long_keys([7]), "number": [70]}), ["key"])

    run = dredge("compact", *table.args, "--memory", "128MiB", "--threads", 2)

    assert dredge.sanitized or run.peak_rss_bytes <= (128 + 64) * MIB
    assert sorted(table.lake.read()["number"].to_pylist()) == [*range(-50, 0), 70]
