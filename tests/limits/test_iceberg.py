"""Iceberg metadata and Avro files past a limit."""

import bz2
import gzip
import json
import os
import struct
import zlib

import pyarrow as pa
import pytest

from bench.metadata.avro import long
from fuzz.seeds import iceberg as seeds
from iceberg.support import Hinted, edit_metadata, local, metadata_of, read_avro, tip

pytestmark = pytest.mark.slow
MIB = 1 << 20
SYNC = b"0123456789abcdef"
BYTES = {"type": "record", "name": "r", "fields": [{"name": "b", "type": "bytes"}]}
COMPRESSORS = {
    "deflate": lambda plain: zlib.compress(plain, 1, wbits=-15),
    "snappy": lambda plain: pa.compress(plain, "snappy", asbytes=True) + struct.pack(">I", zlib.crc32(plain)),
    "zstandard": lambda plain: pa.compress(plain, "zstd", asbytes=True),
    "bzip2": lambda plain: bz2.compress(plain, 1),
}


@pytest.fixture
def table(tmp_path):
    table = Hinted(tmp_path / "lake").fill(1)
    table.metadata_file = local(table.load().metadata_location)
    table.list = local(tip(metadata_of(table))["manifest-list"])
    return table


def sized(data):
    return long(len(data)) + data


def avro_file(schema, codec="null", blocks=()):
    """Each block is one record."""
    header = [b"avro.schema", json.dumps(schema).encode(), b"avro.codec", codec.encode()]
    start = b"Obj\1" + long(2) + b"".join(map(sized, header)) + long(0) + SYNC
    return start + b"".join(long(1) + sized(block) + SYNC for block in blocks)


@pytest.mark.parametrize("codec", COMPRESSORS)
def test_an_avro_block_that_expands_past_the_memory(refused, table, codec):
    table.list.write_bytes(avro_file(BYTES, codec, [COMPRESSORS[codec](sized(bytes(33 * MIB)))]))
    refused(
        "compact", *table.args, words=[table.list, "expands past the limit of 32.0 MiB", "raise --memory"]
    )


def test_an_avro_block_that_expands_past_any_memory(refused, table):
    table.list.write_bytes(avro_file(BYTES, "zstandard", [COMPRESSORS["zstandard"](bytes(MIB)) * 100_000]))
    words = [table.list, "expands past the limit of 256.0 MiB"]
    refused("compact", *table.args, words=words, memory_mib=1024, peak_mib=320)


def test_avro_blocks_without_end(refused, table):
    schema = BYTES | {"fields": [{"name": "path", "type": "string", "field-id": 500}, *BYTES["fields"]]}
    block = COMPRESSORS["zstandard"](sized(b"path") + sized(bytes(4 * MIB)))
    table.list.write_bytes(avro_file(schema, "zstandard", [block] * 600))
    refused("compact", *table.args, words=[table.list, "blocks expand past the limit of 2.0 GiB"])


def test_avro_schemas(refused, table):
    deep = "long"
    for _ in range(33):
        deep = {"type": "array", "items": deep}
    for schema, words in [
        (deep, "the limit is 32 levels"),
        (BYTES | {"fields": BYTES["fields"] * 10_000}, "the limit is 10000 types"),
        (BYTES | {"doc": "x" * 4 * MIB}, "limit of 4.0 MiB"),
        (BYTES | {"more": [{}] * 500_000}, "memory limit of 32.0 MiB"),
    ]:
        table.list.write_bytes(avro_file(schema))
        refused("compact", *table.args, words=[table.list, "Avro schema", words])


@pytest.mark.parametrize(
    ("file", "size_mib", "words"),
    [
        ("list", 200, "memory limit of 32.0 MiB"),
        ("list", 1025, "limit of 1.0 GiB"),
        ("metadata_file", 200, "memory limit of 32.0 MiB"),
        ("metadata_file", 513, "limit of 512.0 MiB"),
    ],
)
def test_a_large_file_is_not_read(refused, table, file, size_mib, words):
    path = getattr(table, file)
    os.truncate(path, size_mib * MIB)
    refused("compact", *table.args, words=[path, words])


def test_metadata_that_expands_past_the_memory(refused, table):
    table.metadata_file.write_bytes(gzip.compress(b" " * 100 * MIB, 1))
    words = [table.metadata_file, "expands past the limit of 16.0 MiB", "raise --memory"]
    refused("compact", *table.args, words=words)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("[" * 200 + "]" * 200, "nested deeper than 200 levels"),
        *(
            (f"[{f'{item},' * 1_000_000}0]", "memory limit of 32.0 MiB")
            for item in ("{}", "[]", '""', "0", "true")
        ),
    ],
    ids=range(6),
)
def test_metadata_that_is_deep_or_huge_once_parsed(refused, table, more, words):
    table.metadata_file.write_text(f'{{"more": {more}, {table.metadata_file.read_text()[1:]}')
    refused("compact", *table.args, words=[table.metadata_file, words])


def test_ten_thousand_snapshots_fit_in_128_mib(dredge, table):
    def lengthen(metadata):
        metadata["snapshots"] += [metadata["snapshots"][0] | {"snapshot-id": i} for i in range(10_000)]

    edit_metadata(table, lengthen)
    assert dredge.json("verify", *table.args, "--memory=128MiB")["rows"] == 20


def test_many_partition_fields(refused, table):
    field = {"name": "id", "transform": "identity", "source-id": 1}
    edit_metadata(
        table, lambda metadata: metadata["partition-specs"].append({"spec-id": 7, "fields": [field] * 257})
    )
    refused("compact", *table.args, words=[table.metadata_file, "spec 7 has more than 256 fields"])


def test_a_deep_schema(refused, table):
    kind = "long"
    for number in range(100, 160):
        kind = {"type": "list", "element-id": number, "element": kind, "element-required": False}
    field = {"id": 99, "name": "deep", "required": False, "type": kind}
    edit_metadata(table, lambda metadata: metadata["schemas"][0]["fields"].append(field))
    refused("compact", *table.args, "--min-input-files=1", words=["deeper than 100 levels"], status=(3, 7))


def test_a_large_deletion_vector(refused, table):
    def write(path, schema, records):
        path.write_bytes(seeds.container(schema, records, "null"))

    target = str(table.data_files()[0].as_uri())
    rows = read_avro(str(table.list))
    place = {"file_format": "PUFFIN", "content_offset": 4, "content_size_in_bytes": 400 * MIB}
    entry = seeds.entry("/vectors.puffin", content=1, referenced_data_file=target, **place)
    write(table.folder / "deletes", seeds.entry_schema(3), [entry])
    rows.append(seeds.listed(str(table.folder / "deletes"), 1, [entry]))
    write(table.list, seeds.list_schema(2), rows)
    refused(
        "verify",
        *table.args,
        words=["/vectors.puffin takes 400.0 MiB, more than the limit of", "raise --memory"],
    )
