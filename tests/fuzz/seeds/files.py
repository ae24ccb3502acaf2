"""An input is a few files in one string of bytes, as fuzz.h describes."""

import io
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

Files = dict[str, Any]
"""By path: bytes, a text, or what is to be written as JSON."""

WAYS = range(6)
"""What exercise_table does with a table."""


def join(files: Files) -> bytes:
    def encode(contents: Any) -> bytes:
        if isinstance(contents, bytes):
            return contents
        return (contents if isinstance(contents, str) else json.dumps(contents)).encode()

    return b"".join(f"\n@@@ {path}\n".encode() + encode(contents) for path, contents in files.items())


def in_every_way(table: Files) -> Iterator[Files]:
    for way in WAYS:
        yield table | {"way": bytes([way])}


def plain_parquet(rows: pa.Table, **options: Any) -> bytes:
    """Without compression, which would turn most changes into one and the same failure."""
    file = io.BytesIO()
    pq.write_table(
        rows, file, **{"compression": "none", "store_schema": False, "write_statistics": False} | options
    )
    return file.getvalue()
