"""Avro files and Iceberg tables, in PyIceberg's schemas. It writes no deletes and no version 3 itself."""

import gzip
import io
import json
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fastavro
import pyarrow as pa
from pyiceberg.manifest import (
    MANIFEST_LIST_FILE_SCHEMAS,
    data_file_with_partition,
    manifest_entry_schema_with_data_file,
)
from pyiceberg.types import DateType, IntegerType, NestedField, StructType
from pyiceberg.utils.schema_conversion import AvroSchemaConversion

from fuzz.seeds.files import Files, in_every_way, plain_parquet
from harness.tables import sample_rows
from tests.delta import log

FOLDER = "/t/metadata"
SYNC = b"0123456789abcdef"
PARTITION = StructType(NestedField(1000, "part", IntegerType()), NestedField(1001, "at_day", DateType()))
DATA = plain_parquet(sample_rows(0, 3).select(["id", "name"]))
Json = dict[str, Any]


def _without_remarks(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {key: _without_remarks(value) for key, value in schema.items() if key != "doc"}
    return [_without_remarks(item) for item in schema] if isinstance(schema, list) else schema


def _avro_schema(schema: Any) -> Any:
    return _without_remarks(AvroSchemaConversion().iceberg_to_avro(schema, "entry"))


def entry_schema(version: Any) -> Any:
    return _avro_schema(
        manifest_entry_schema_with_data_file(version, data_file_with_partition(PARTITION, version))
    )


def list_schema(version: Any) -> Any:
    return _avro_schema(MANIFEST_LIST_FILE_SCHEMAS[version])


def _records(schema: Any, records: list[Any]) -> bytes:
    out = io.BytesIO()
    for record in records:
        fastavro.schemaless_writer(out, schema, record)
    return out.getvalue()


def container(schema: Any, records: list[Json], codec: str) -> bytes:
    out = io.BytesIO()
    fastavro.writer(out, schema, records, codec, sync_marker=SYNC)
    return out.getvalue()


def _sized(data: bytes) -> bytes:
    return _records("bytes", [data])


def _block_in(codec: str, schema: Any, records: list[Json]) -> bytes:
    """fastavro needs further packages for these."""
    plain = _records(schema, records)
    block = pa.compress(plain, "zstd" if codec == "zstandard" else codec, asbytes=True)
    block += struct.pack(">I", zlib.crc32(plain)) if codec == "snappy" else b""
    header = container(schema, [], "null").replace(
        b"codec" + _sized(b"null"), b"codec" + _sized(codec.encode())
    )
    return header + _records("long", [len(records)]) + _sized(block) + SYNC


def entry(path: str, status: int = 1, **fields: Any) -> Json:
    counts = [{"key": column, "value": 3} for column in range(1, 9)]
    bounds = [{"key": 1, "value": bytes(8)}, {"key": 2147483546, "value": b"/t/data"}]
    file = {
        "content": 0,
        "file_path": path,
        "file_format": "PARQUET",
        "partition": {"part": 1, "at_day": 20456},
    }
    file |= {
        "record_count": 3,
        "file_size_in_bytes": len(DATA),
        "block_size_in_bytes": 1,
        "value_counts": counts,
    }
    file |= {"lower_bounds": bounds, "upper_bounds": bounds, "split_offsets": [4], "sort_order_id": 1}
    numbers = {"snapshot_id": 2, "sequence_number": 1, "file_sequence_number": 1}
    return {"status": status, **numbers, "data_file": file | fields}


def avro_files(folder: Path) -> Iterator[Files]:
    def record(name: str, kinds: list[Any]) -> Json:
        fields = [{"name": f"f{i}", "field-id": i, "type": kind} for i, kind in enumerate(kinds)]
        return {"type": "record", "name": name, "fields": fields}

    def every_kind(number: str) -> Json:
        inner = record("inner", ["int", number])
        named = [{"type": "fixed", "name": "two", "size": 2}, {"type": "enum", "name": "e", "symbols": ["a"]}]
        collections = [{"type": "array", "items": "inner"}, {"type": "map", "values": ["null", number]}]
        return record("all", ["boolean", ["null", "string"], inner, "float", "double", *named, *collections])

    pair = {"f0": 1, "f1": 300}
    values = [True, "text", pair, 0.5, 1e300, b"ab", "a", [pair] * 6, {"key": 1}]
    row = {f"f{i}": value for i, value in enumerate(values)}
    schema = every_kind("long")
    for codec in ("null", "deflate", "bzip2"):
        yield {"file": container(schema, [row] * 3, codec)}
    for codec in ("snappy", "zstandard"):
        yield {"file": _block_in(codec, schema, [row] * 3)}
    yield {"schema": schema, "other": every_kind("int"), "records": _records(schema, [row] * 2)}
    entries = _records(entry_schema(2), [entry("/t/data")] * 2)
    yield {"schema": entry_schema(2), "other": entry_schema(1), "records": entries}


def _metadata(version: int) -> Json:
    def field(number: int, name: str, kind: Any, **rest: Any) -> Json:
        return {"id": number, "name": name, "required": False, "type": kind, **rest}

    tags = {"type": "list", "element-id": 20, "element": "uuid", "element-required": False}
    inner = {"type": "struct", "fields": [field(23, "x", "fixed[2]", **{"initial-default": "00ff"})]}
    pairs = {
        "type": "map",
        "key-id": 21,
        "key": "string",
        "value-id": 22,
        "value": inner,
        "value-required": False,
    }
    kinds = {"id": "long", "name": "string", "part": "int", "at": "timestamptz", "tags": tags, "pairs": pairs}
    fields = [field(number, name, kind) for number, (name, kind) in enumerate(kinds.items(), 1)]
    fields.append(field(7, "price", "decimal(9, 2)", **{"initial-default": "1.50"}))
    spec = [
        {"name": "part", "transform": "identity", "source-id": 3, "field-id": 1000},
        {"name": "at_day", "transform": "day", "source-id": 4, "field-id": 1001},
    ]
    key = {"transform": "bucket[4]", "source-id": 1, "direction": "desc", "null-order": "nulls-last"}
    summary = {"operation": "append", "added-data-files": "1", "total-data-files": "1", "flink.job-id": "a"}
    snapshot = {"timestamp-ms": 1000, "manifest-list": f"{FOLDER}/list", "summary": summary, "schema-id": 0}
    return {
        "format-version": version,
        "table-uuid": "8b7ad9a4-3c0f-4f0e-9c55-0d1f6f6f0001",
        "location": "/t",
        "last-sequence-number": 2,
        "last-updated-ms": 2000,
        "next-row-id": 6,
        "current-schema-id": 0,
        "schemas": [{"type": "struct", "schema-id": 0, "fields": fields}],
        "default-spec-id": 0,
        "partition-specs": [{"spec-id": 0, "fields": spec}],
        "default-sort-order-id": version - 1,
        "sort-orders": [{"order-id": 1, "fields": [key]}],
        "properties": {
            "schema.name-mapping.default": json.dumps(
                [{"field-id": f["id"], "names": [f["name"]]} for f in fields]
            ),
            "write.metadata.metrics.default": "truncate(16)",
            "write.parquet.compression-codec": "snappy",
            "write.parquet.page-size-bytes": "1024",
            "write.parquet.bloom-filter-enabled.column.id": "true",
            "history.expire.min-snapshots-to-keep": "1",
        },
        "current-snapshot-id": 2,
        "snapshots": [
            snapshot | {"snapshot-id": 1, "sequence-number": 1},
            snapshot | {"snapshot-id": 2, "sequence-number": 2, "parent-snapshot-id": 1},
        ],
        "refs": {
            "main": {"snapshot-id": 2, "type": "branch", "max-snapshot-age-ms": 5},
            "audit": {"snapshot-id": 1, "type": "tag", "max-ref-age-ms": 5},
        },
        "snapshot-log": [{"snapshot-id": 2, "timestamp-ms": 1000}],
        "metadata-log": [{"metadata-file": f"{FOLDER}/v1.metadata.json", "timestamp-ms": 1}],
        "statistics": [{"snapshot-id": 1, "statistics-path": f"{FOLDER}/stats", "file-size-in-bytes": 1}],
    }


def _deletes(version: int) -> tuple[list[Json], Files]:
    bitmap = log.bitmap([1])
    vector = struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    positions = vector if version == 3 else plain_parquet(pa.table({"file_path": ["/t/data"], "pos": [1]}))
    keys = plain_parquet(
        pa.table([[2]], pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})]))
    )
    place = {"file_format": "PUFFIN", "content_offset": 0, "content_size_in_bytes": len(vector)}
    own: Json = place | {"referenced_data_file": "/t/data"} if version == 3 else {}
    entries = [
        entry("/t/positions", content=1, record_count=1, file_size_in_bytes=len(positions), **own),
        entry("/t/keys", content=2, record_count=1, file_size_in_bytes=len(keys), equality_ids=[1]),
    ]
    return [each | {"sequence_number": 2} for each in entries], {"/t/positions": positions, "/t/keys": keys}


def listed(path: str, content: int, entries: list[Json]) -> Json:
    summaries = [{"contains_null": False, "lower_bound": bytes(4), "upper_bound": b"\xff\xff\0\0"}] * 2
    row = {"manifest_path": path, "manifest_length": 4000, "partition_spec_id": 0, "content": content}
    row |= {"sequence_number": 2, "min_sequence_number": 1, "added_snapshot_id": 2, "partitions": summaries}
    for status, word in enumerate(["existing", "added", "deleted"]):
        files = [each["data_file"] for each in entries if each["status"] == status]
        row |= {
            f"{word}_files_count": len(files),
            f"{word}_rows_count": sum(f["record_count"] for f in files),
        }
    return row | {"first_row_id": 0}


def tables(folder: Path) -> Iterator[Files]:
    for version in (1, 2, 3):
        deletes, delete_files = _deletes(version)
        manifests = {"data": [entry("/t/data"), entry("/t/gone", status=2)]}
        manifests |= {name: [entry(f"/t/{name}", partition={"part": 2, "at_day": None})] for name in "ab"}
        manifests |= {"deletes": deletes} if version > 1 else {}
        rows = [listed(f"{FOLDER}/{name}", int(name == "deletes"), each) for name, each in manifests.items()]
        of_list, of_entries = list_schema(version), entry_schema(version)
        files: Files = {f"{FOLDER}/version-hint.text": "2", f"{FOLDER}/v2.metadata.json": _metadata(version)}
        files |= {"list.schema": of_list}
        files |= {f"{FOLDER}/list.records": bytes([len(rows)]) + _records(of_list, rows)}
        files |= {"entry.schema": of_entries}
        for name, entries in manifests.items():
            files[f"{FOLDER}/{name}.records"] = bytes([len(entries)]) + _records(of_entries, entries)
        yield from in_every_way(files)
        yield files | {"way": b"\4", "/t/data": DATA} | (delete_files if version > 1 else {})
    empty = {key: value for key, value in _metadata(2).items() if "snapshot" not in key and key != "refs"}
    yield {f"{FOLDER}/version-hint.text": "1", f"{FOLDER}/v1.metadata.json": empty}
    packed = gzip.compress(json.dumps(empty).encode(), mtime=0)
    yield {f"{FOLDER}/version-hint.text": "1", f"{FOLDER}/v1.gz.metadata.json": packed}
