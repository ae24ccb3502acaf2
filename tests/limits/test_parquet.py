"""Parquet files past a limit, as the one data file or the checkpoint of a Delta table."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.delta import log

pytestmark = pytest.mark.slow
MIB = 1 << 20


def varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)


def structs(count):
    """In Thrift, the start of a list."""
    return b"\xfc" + varint(count)


def group(children):
    return b"\x48\x01g\x15" + varint(2 * children) + b"\0"


LEAF = b"\x15\x04\x25\x00\x18\x02id\0"
SCHEMA = b"\x29" + structs(2) + group(1) + LEAF
MANY_ROWS = varint(2 * (2**36 + 1))
FOOTERS = {
    "more than 100000 fields": lambda: b"\x29" + structs(100_001) + group(100_000) + LEAF * 100_000,
    "deeper than 100 levels": lambda: b"\x29" + structs(5001) + group(1) * 5000 + LEAF,
    "footer needs more than is left of the memory limit of 32.0 MiB": (
        lambda: SCHEMA + b"\x39" + structs(3 * MIB) + b"\x18\0\0" * 3 * MIB
    ),
    "needs more than is left of the memory limit": (
        lambda: SCHEMA + b"\x29" + structs(MIB) + b"\x19\x1c\x3c\x15\x04\0\0\0" * MIB
    ),
    "more than 2^36 rows": (
        lambda: SCHEMA + b"\x29\x1c\x19\x1c\x3c\x15\x04\x46" + MANY_ROWS + b"\0\0\x26" + MANY_ROWS + b"\0\0"
    ),
}


@pytest.fixture
def refuse_file(refused, tmp_path):
    """Makes `file` the table's data, and expects both a read and a rewrite to be refused."""
    folder = tmp_path / "lake"
    folder.mkdir()

    def check(words, column="long", **options):
        add = {"path": "file", "partitionValues": {}, "size": (folder / "file").stat().st_size}
        log.commit(folder, log.protocol(), log.metadata([log.column("id", column)]), {"add": add})
        refused("verify", folder, words=[folder / "file", *words], **options)
        refused(
            "compact",
            folder,
            "--min-input-files=1",
            words=[folder / "file", *words],
            status=(3, 7),
            **options,
        )

    check.path = folder / "file"
    return check


@pytest.mark.parametrize("words", FOOTERS)
def test_a_footer_that_lists_too_much(refuse_file, words):
    footer = FOOTERS[words]()
    refuse_file.path.write_bytes(b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    refuse_file([words])


@pytest.mark.parametrize(
    ("size", "words"), [(17 * MIB, "memory limit of 32.0 MiB"), (257 * MIB, "over 256 MiB")]
)
def test_a_long_footer_is_not_read(refuse_file, size, words):
    with refuse_file.path.open("wb") as file:
        file.seek(4 + size)
        file.write(size.to_bytes(4, "little") + b"PAR1")
    refuse_file([words])


@pytest.mark.parametrize("codec", ["snappy", "gzip", "brotli", "zstd", "lz4"])
def test_a_page_that_would_expand_past_the_memory(refuse_file, codec):
    rows = pa.table({"id": [bytes(40 * MIB)]})
    level = {"compression_level": 1} if codec in ("gzip", "brotli") else {}
    pq.write_table(rows, refuse_file.path, compression=codec, write_statistics=False, **level)
    refuse_file(["a page needs 4", "MiB to decode, and the limit is", "raise --memory"], "binary")


def test_values_that_share_a_long_prefix(refuse_file):
    rows = pa.table({"id": [bytes(100_000)] * 1000})
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "write_statistics": False}
    pq.write_table(rows, refuse_file.path, **options)
    refuse_file(["values need more than the limit of"], "binary")


@pytest.mark.parametrize(("count", "size"), [(2_000_000, 0), (2000, 100_000)])
def test_a_checkpoints_row_that_repeats_one_value(refused, tmp_path, count, size):
    folder = tmp_path / "lake"
    log.create(folder, files=0)
    names = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), count), ["x" * size])
    protocol = pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, count], names)], ["readerFeatures"])
    path = log.log_file(folder, 0, "checkpoint.parquet")
    pq.write_table(pa.table({"protocol": protocol}), path, write_statistics=False)
    refused("compact", folder, words=[path, "a row of column protocol.readerFeatures", "limit of 16.0 MiB"])
