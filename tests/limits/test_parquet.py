"""Parquet files past a limit, as the one data file or the checkpoint of a Delta table."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from limits.thrift import LEAF, SCHEMA, footer_of_rows, group, structs, varint, with_tail
from tests.delta import log

pytestmark = pytest.mark.slow
MIB = 1 << 20
FOOTERS = {
    "more than 100000 fields": lambda: b"\x29" + structs(100_001) + group(100_000) + LEAF * 100_000,
    "deeper than 100 levels": lambda: b"\x29" + structs(5001) + group(1) * 5000 + LEAF,
    "footer needs more than is left of the memory limit of 32.0 MiB": (
        lambda: SCHEMA + b"\x39" + structs(3 * MIB) + b"\x18\0\0" * 3 * MIB
    ),
    "needs more than is left of the memory limit": (
        lambda: SCHEMA + b"\x29" + structs(MIB) + b"\x19\x1c\x3c\x15\x04\0\0\0" * MIB
    ),
    "more than 2^36 rows": lambda: footer_of_rows(2**36 + 1),
}


def commit_file(path, column="long"):
    add = {"path": path.name, "partitionValues": {}, "size": path.stat().st_size}
    log.commit(path.parent, log.protocol(), log.metadata([log.column("id", column)]), {"add": add})


@pytest.fixture
def refuse_file(refused, tmp_path):
    """Makes the file at `.path` the table's data, and expects both a read and a rewrite to be refused."""
    folder = tmp_path / "lake"
    folder.mkdir()

    def check(words, column="long", status=3):
        commit_file(check.path, column)
        words = [check.path, *words]
        refused("verify", folder, words=words, status=status)
        refused("compact", folder, "--min-input-files=1", words=words, status=(status, 7))

    check.path = folder / "file"
    return check


@pytest.mark.parametrize("words", FOOTERS)
def test_a_footer_that_lists_too_much(refuse_file, words):
    refuse_file.path.write_bytes(b"PAR1" + with_tail(FOOTERS[words]()))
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


def nested_structs(levels):
    """In Thrift, a field that Parquet does not define."""
    return b"\x0c" + varint(2 * 999) + b"\x1c" * (levels - 1) + b"\0" * levels


def test_unknown_fields_that_nest_deeply(refuse_file, dredge):
    def write(levels):
        pq.write_table(pa.table({"id": [1]}), refuse_file.path)
        whole = refuse_file.path.read_bytes()
        start = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
        refuse_file.path.write_bytes(
            whole[:start] + with_tail(whole[start:-9] + nested_structs(levels) + b"\0")
        )

    write(33)
    refuse_file(["the Parquet footer is damaged"], status=1)
    write(32)
    commit_file(refuse_file.path)
    assert dredge.json("verify", refuse_file.path.parent)["rows"] == 1


def test_a_long_page_header(refuse_file, dredge):
    def write(header_mib):
        page = b"\x15\x00\x15\x10\x15\x10\x2c\x15\x02\x15\x00\x15\x06\x15\x06\0"  # Of one PLAIN value.
        page += (
            b"\x08" + varint(2 * 999) + varint(header_mib * MIB) + bytes(header_mib * MIB) + b"\0" + bytes(8)
        )
        size = b"\x16" + varint(2 * len(page))
        chunk = b"\x3c\x15\x04\x35\x00\x16\x02" + size + size + b"\x26\x08\0\0"
        footer = SCHEMA + b"\x16\x02\x19\x1c\x19\x1c" + chunk + b"\x26\x02\0\0"
        refuse_file.path.write_bytes(b"PAR1" + page + with_tail(footer))

    write(16)
    refuse_file(["a page header is damaged"], status=1)
    write(15)
    commit_file(refuse_file.path)
    assert dredge.json("verify", refuse_file.path.parent)["rows"] == 1


def test_a_checkpoints_page(refused, tmp_path):
    folder = tmp_path / "lake"
    log.create(folder, files=0)
    path = log.log_file(folder, 0, "checkpoint.parquet")
    rows = pa.table({"metaData": [{"id": "x" * 64 * MIB}]})
    pq.write_table(rows, path, compression="zstd", use_dictionary=False, write_statistics=False)
    refused("compact", folder, words=[path, "to decode, and the limit is 64.0 MiB"])


@pytest.mark.parametrize(("count", "size"), [(2_000_000, 0), (2000, 100_000)])
def test_a_checkpoints_row_that_repeats_one_value(refused, tmp_path, count, size):
    folder = tmp_path / "lake"
    log.create(folder, files=0)
    names = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), count), ["x" * size])
    protocol = pa.StructArray.from_arrays([pa.ListArray.from_arrays([0, count], names)], ["readerFeatures"])
    path = log.log_file(folder, 0, "checkpoint.parquet")
    pq.write_table(pa.table({"protocol": protocol}), path, write_statistics=False)
    refused("compact", folder, words=[path, "a row of column protocol.readerFeatures", "limit of 16.0 MiB"])
