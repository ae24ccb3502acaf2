"""Iceberg metadata and Avro files past a limit."""

import bz2
import gzip
import json
import os
import struct
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench.metadata.avro import long
from fuzz.seeds import iceberg as seeds
from iceberg.support import Hinted, edit_metadata, local, metadata_of, tip
from limits.thrift import footer_of_rows, with_tail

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
    table.manifest = local(table.load().current_snapshot().manifests(table.load().io)[0].manifest_path)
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
        ("manifest", 1025, "limit of 1.0 GiB"),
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


def test_metadata_that_expands_past_any_memory(refused, table):
    packer = zlib.compressobj(wbits=31)
    first, piece = (packer.compress(b" " * MIB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    # So long a file is given all the room at once, which spares the attempts with less.
    table.metadata_file.write_bytes((first + piece * 513).ljust(64 * MIB, b"\0"))
    words = [table.metadata_file, "expands past the limit of 512.0 MiB"]
    refused("compact", *table.args, words=words, memory_mib=2048, peak_mib=640)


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


def test_a_long_version_hint_counts_as_absent(dredge, table):
    os.truncate(table.folder / "metadata" / "version-hint.text", 512 * MIB)
    result = dredge("verify", *table.args, "--json")
    assert result.json["rows"] == 20 and result.peak_rss_bytes < 64 * MIB


def set_files(table, *entries):
    """Makes each entry a manifest, and those all that the table has."""
    rows = []
    for number, entry in enumerate(entries):
        path = table.folder / f"manifest-{number}"
        path.write_bytes(seeds.container(seeds.entry_schema(3), [entry], "null"))
        rows.append(seeds.listed(str(path), min(entry["data_file"]["content"], 1), [entry]))
    table.list.write_bytes(seeds.container(seeds.list_schema(2), rows, "null"))


def entry_of(path, **fields):
    return seeds.entry(str(path), file_size_in_bytes=path.stat().st_size, **fields)


@pytest.mark.parametrize(
    ("size_mib", "memory_mib", "words"),
    [(400, 32, ["more than the limit of", "raise --memory"]), (514, 1024, ["limit of 513.0 MiB"])],
)
def test_a_large_deletion_vector(refused, table, size_mib, memory_mib, words):
    (data,) = table.data_files()
    place = {"file_format": "PUFFIN", "content_offset": 4, "content_size_in_bytes": size_mib * MIB}
    vector = seeds.entry("/vectors.puffin", content=1, referenced_data_file=str(data), **place)
    set_files(table, entry_of(data, record_count=20), vector)
    words = [f"/vectors.puffin takes {size_mib}.0 MiB", *words]
    refused("verify", *table.args, words=words, memory_mib=memory_mib, peak_mib=96)


def delete_positions(table, data, rows, paths, position=0):
    """`rows` is what the manifest claims of the data file."""
    path = table.folder / "positions.parquet"
    deletes = pa.table({"file_path": paths, "pos": pa.repeat(position, len(paths))})
    pq.write_table(deletes, path, compression="zstd", use_dictionary=False, write_statistics=False)
    bounds = {"lower_bounds": None, "upper_bounds": None}
    set_files(table, entry_of(data, record_count=rows), entry_of(path, content=1, **bounds))
    return path


def test_a_page_of_position_deletes(refused, table):
    path = delete_positions(table, *table.data_files(), 20, ["x" * 17 * MIB])
    refused("verify", *table.args, words=[path, "a page needs 17.0 MiB to decode, and the limit is 16.0"])


def test_position_deletes_that_name_more_files_than_fit(refused, table):
    path = delete_positions(table, *table.data_files(), 20, pa.array(range(1_000_000)).cast("string"))
    refused("verify", *table.args, words=[path, "memory limit of 32.0 MiB", "raise --memory"])


def test_a_position_delete_past_row_2_to_the_32(refused, table):
    (data,) = table.data_files()
    delete_positions(table, data, 2**33, [str(data)], position=2**32)
    refused("verify", *table.args, words=[data, "has deletes past row 2^32"])


def test_equality_deletes_of_a_file_of_2_to_the_32_rows(refused, table):
    data, keys = table.folder / "data.parquet", table.folder / "keys.parquet"
    data.write_bytes(b"PAR1" + with_tail(footer_of_rows(2**32)))
    field = pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})
    pq.write_table(pa.table([[2]], pa.schema([field])), keys)
    deletes = entry_of(keys, content=2, record_count=1, equality_ids=[1]) | {"sequence_number": 2}
    set_files(table, entry_of(data, record_count=2**32), deletes)
    refused("verify", *table.args, words=[data, "deletes cannot be applied to 2^32 rows or more"])
