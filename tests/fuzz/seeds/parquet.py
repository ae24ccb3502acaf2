"""Parquet files, of the random tables that the engine's tests use."""

import io
import random
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fuzz.seeds.files import Files, plain_parquet
from harness import random_tables
from harness.tables import sample_rows

BYTES_MAX = 8000
PHYSICAL_TYPES = [
    pa.bool_(),
    pa.int32(),
    pa.int64(),
    None,
    pa.float32(),
    pa.float64(),
    pa.binary(),
    pa.binary(5),
]
ENCODINGS = {
    "PLAIN": 0,
    "RLE": 3,
    "DELTA_BINARY_PACKED": 5,
    "DELTA_LENGTH_BYTE_ARRAY": 6,
    "DELTA_BYTE_ARRAY": 7,
    "BYTE_STREAM_SPLIT": 9,
}


def _random_files(folder: Path, count: int, columns: int, rows: int, codecs: list[str]) -> Iterator[bytes]:
    for seed in range(count):
        rng = random.Random(seed)
        fields = (random_tables.random_field(rng, f"c{i}", random_tables.ALL_LEAVES) for i in range(columns))
        table = random_tables.random_table(rng, pa.schema(fields), rows)
        random_tables.write_randomly(
            rng, table, folder / "file", codecs[seed % len(codecs)], store_schema=False
        )
        if (folder / "file").stat().st_size <= BYTES_MAX:
            yield (folder / "file").read_bytes()


def footers(folder: Path) -> Iterator[Files]:
    indexed = {"write_statistics": True, "write_page_index": True, "bloom_filter_options": {"id": {"ndv": 4}}}
    times = pa.table({"at": pa.array([0, 1 << 50], pa.timestamp("ns"))})
    files = [
        *_random_files(folder, 24, columns=2, rows=2, codecs=["none"]),
        plain_parquet(sample_rows(0, 4), store_schema=True, **indexed),
        plain_parquet(sample_rows(0, 4), use_compliant_nested_type=False, row_group_size=2),
        plain_parquet(times, use_deprecated_int96_timestamps=True),
    ]
    for file in files:
        yield {"/file": file}
        yield {"/file.rewritten": file}


def _bare_values(kind: pa.DataType, encoding: str) -> bytes:
    """The one page of a required column, without its header."""
    schema = pa.schema([pa.field("v", kind, nullable=False)])
    rows = random_tables.random_table(random.Random(1), schema, 40)
    file = plain_parquet(rows, use_dictionary=False, column_encoding=encoding)
    page = file[4 : 4 + pq.read_metadata(io.BytesIO(file)).row_group(0).column(0).total_compressed_size]
    size = page[3] // 2 if page[3] < 128 else (page[3] % 128 + page[4] * 128) // 2
    return page[-size:]


def pages(folder: Path) -> Iterator[Files]:
    codecs = ["none"] * 8 + ["snappy", *random_tables.CODECS]
    for number, file in enumerate(_random_files(folder, 75, columns=1, rows=40, codecs=codecs)):
        yield {["/file", "/file.windowed", "/file.rewritten", "/file"][number % 4]: file}
    # Pages from 16 KiB on are spliced, and these compress to little.
    long = pa.table({"v": [f"{i:02}" * 1000 for i in range(10)]})
    for codec in ("snappy", "zstd"):
        for options in ({}, {"use_dictionary": False}, {"use_dictionary": False, "data_page_version": "2.0"}):
            yield {"/file.rewritten": plain_parquet(long, compression=codec, **options)}
    for physical, kind in enumerate(PHYSICAL_TYPES):
        for name, encoding in ENCODINGS.items() if kind else ():
            try:
                yield {"values": bytes([physical, encoding, 40]) + _bare_values(kind, name)}
            except (OSError, pa.ArrowException):  # The type has no such encoding.
                continue
    for text in (b"", b"ab" * 300, plain_parquet(sample_rows(0, 60)), random.Random(0).randbytes(300) * 3):
        yield {"snappy": pa.compress(text, "snappy", asbytes=True)}
