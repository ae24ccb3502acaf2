"""An output that is damaged between writing and the proof is never committed.

Each fault keeps the file a valid Parquet file of the same size, so that only a comparison can find it.
"""

import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness.rows import assert_same_rows, folder_snapshot

ROWS = 60


def rows(first, count):
    ids = range(first, first + count)
    return pa.table(
        {
            "left": [7_000_000 + i for i in ids],
            "right": [7_000_000 + {20: 21, 21: 20}.get(i, i) for i in ids],  # The same statistics as `left`.
            "kind": [["kind-a", "kind-m", "kind-n", "kind-z"][i % 4] for i in ids],
        }
    )


def long(row):
    return struct.pack("<q", 7_000_000 + row)


def total_rows(count):
    """As the footer has it, before a list of one row group."""
    return bytes([0x16, 2 * count, 0x19, 0x1C])


def swapped(data, a, b):
    assert a in data and b in data
    return b.join(part.replace(b, a) for part in data.split(a))


def with_last_replaced(data, old, new, skip=0):
    at = len(data)
    for _ in range(skip + 1):
        at = data.rindex(old, 0, at)
    return data[:at] + new + data[at + len(old) :]


def swap_columns(data, path):
    chunks = pq.read_metadata(path).row_group(0)
    left, right = (data[c.data_page_offset :][: c.total_compressed_size] for c in map(chunks.column, [0, 1]))
    return swapped(data, left, right)


FAULTS = {
    "a changed value": (lambda data, _: data.replace(long(30), long(31), 1), "values differ"),
    "two swapped rows": (lambda data, _: swapped(data, long(30), long(34)), "values differ"),
    "two swapped columns": (swap_columns, "values differ"),
    "a wrong dictionary": (lambda data, _: swapped(data, b"kind-m", b"kind-n"), "values differ"),
    "a wrong bound in the footer": (
        lambda data, _: with_last_replaced(data, long(ROWS - 1), long(ROWS - 2)),
        "footer's statistics",
    ),
    "a wrong bound in the page index": (
        lambda data, _: with_last_replaced(data, b"kind-a", b"kind-b", skip=1),
        "page's statistics",
    ),
    "a wrong total of rows in the footer": (
        lambda data, _: with_last_replaced(data, total_rows(ROWS), total_rows(ROWS - 1)),
        "not as written",
    ),
    "a renamed column": (lambda data, _: data.replace(b"\x05right", b"\x05wrong"), "schema"),
}


def compact(dredge, table, damage, *options, status):
    def hook(event, file):
        path = Path(file.removeprefix("file:"))
        if event == "written" and path.suffix == ".parquet":
            data = path.read_bytes()
            damaged = damage(data, path)
            assert len(damaged) == len(data)
            path.write_bytes(damaged)
            assert len(pq.ParquetFile(path).read()) == ROWS

    return dredge.json("compact", *table.args, "--codec", "none", *options, hook=hook, status=status)


def test_a_damaged_output_is_not_committed(dredge, new_table):
    table = new_table()
    for first in range(0, ROWS, 10):
        table.append(rows(first, 10))
    version, files = table.version(), folder_snapshot(table.folder)

    for name, (damage, finding) in FAULTS.items():
        error = compact(dredge, table, damage, status=1)["error"]
        assert error["cause"] == "unproven" and finding in error["message"], name
        assert (table.version(), folder_snapshot(table.folder)) == (version, files), name

    compact(dredge, table, lambda data, _: data, status=0)
    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), rows(0, ROWS))
