"""Delta logs and deletion vectors, from the helpers of the Delta tests."""

import json
import shutil
import struct
import subprocess
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap

from fuzz.seeds.files import Files, in_every_way, plain_parquet
from harness import PROJECT
from harness.tables import sample_rows
from tests.delta import log
from tests.delta.checkpoints import TYPED, TYPED_ONLY, V2

LOG = "/t/_delta_log"
FAR_MS = 4_000_000_000_000  # Tombstones of this time have not expired when a checkpoint is written.
DATA = plain_parquet(sample_rows(0, 3).drop_columns(["part", "amount"]))
PLAIN: dict[str, str] = {}
Lines = list[dict[str, Any]]


def _inline_vector() -> dict[str, Any]:
    bitmap = log.bitmap([1])
    return {
        "storageType": "i",
        "pathOrInlineDv": log.z85(bitmap),
        "sizeInBytes": len(bitmap),
        "cardinality": 1,
    }


def _add(path: str, **fields: Any) -> dict[str, Any]:
    bounds = {"id": 0, "name": "a\u00e9", "at": "2026-01-03T04:05:06.000Z", "day": "2026-01-03", "ratio": 0.5}
    stats = {"numRecords": 3, "minValues": bounds, "maxValues": bounds, "nullCount": {"id": 0}}
    usual = {"path": path, "partitionValues": {"part": "1"}, "size": len(DATA), "modificationTime": 1}
    return {"add": usual | {"dataChange": True, "stats": json.dumps(stats)} | fields}


def _logs(properties: dict[str, str]) -> Iterator[list[Lines]]:
    """A plain table and one with most features, as their commits."""
    tags = {"type": "array", "elementType": "string", "containsNull": True}
    columns = [
        log.column("id"),
        log.column("part", "integer"),
        log.column("name", "string"),
        log.column("tags", tags),
    ]
    info = {"commitInfo": {"timestamp": 1, "operation": "WRITE", "readVersion": 0, "inCommitTimestamp": 5}}
    protocol = log.protocol(both=["v2Checkpoint"] if properties.keys() & V2 else [])
    yield [
        [info, protocol, log.metadata(columns, ["part"], properties), _add("data"), _add("old%20one")],
        [log.remove(_add("old%20one"), deletionTimestamp=FAR_MS), {"txn": {"appId": "stream", "version": 7}}],
    ]
    pairs = {"type": "map", "keyType": "string", "valueType": "variant", "valueContainsNull": True}
    kinds = {"at": "timestamp", "day": "date", "ratio": "float", "price": "decimal(9,2)", "pairs": pairs}
    columns += [log.column(name, kind) for name, kind in kinds.items()]
    columns.append(log.column("inner", {"type": "struct", "fields": []}))
    columns[-1]["type"]["fields"].append(log.column("x", "boolean"))
    for number, column in enumerate([*columns, *columns[-1]["type"]["fields"]]):
        column["metadata"] = {
            "delta.columnMapping.id": number,
            "delta.columnMapping.physicalName": column["name"],
        }
    columns[0]["metadata"]["delta.typeChanges"] = [{"fromType": "integer", "toType": "long"}]
    features = log.protocol(
        ["domainMetadata", "rowTracking", "inCommitTimestamp"],
        ["deletionVectors", "v2Checkpoint", "columnMapping", "typeWidening", "variantType"],
    )
    properties = properties | {
        "delta.columnMapping.mode": "name",
        "delta.enableInCommitTimestamps": "true",
        "delta.enableRowTracking": "true",
        "delta.rowTracking.materializedRowIdColumnName": "_id",
        "delta.rowTracking.materializedRowCommitVersionColumnName": "_version",
        "delta.logRetentionDuration": "interval 2 days",
        "delta.targetFileSize": "1mb",
    }
    tracked = {"baseRowId": 0, "defaultRowCommitVersion": 0, "tags": {"a": "b"}}
    tracked["partitionValues"] = {"part": None, "day": "2026-01-03"}
    domain = {"domain": "delta.rowTracking", "configuration": '{"rowIdHighWaterMark":2}', "removed": False}
    first = _add("data", **tracked)
    yield [
        [
            info,
            features,
            log.metadata(columns, ["part", "day"], properties),
            first,
            {"domainMetadata": domain},
        ],
        [
            info,
            log.remove(first, deletionTimestamp=FAR_MS, extendedFileMetadata=True),
            _add("data", deletionVector=_inline_vector(), **tracked),
            {"cdc": {"path": "_change_data/c", "partitionValues": {}, "size": 1, "dataChange": False}},
        ],
    ]


def _text(lines: Lines) -> str:
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def commits(folder: Path) -> Iterator[Files]:
    checksum = {"numFiles": 1, "tableSizeBytes": len(DATA), "protocol": {"minReaderVersion": 3}}
    for properties in (PLAIN, TYPED | V2):
        for versions in _logs(properties):
            files: Files = {
                f"{LOG}/{version:020}.json": _text(lines) for version, lines in enumerate(versions)
            }
            yield from in_every_way(files | {f"{LOG}/{1:020}.crc": checksum, "/t/data": DATA})
            yield {f"{LOG}/{0:020}.json": _text(versions[0])}
    yield {"line": '{"a":[1,-2.5e3,true,null,{"\\u00e9\\ud83d\\ude00\\n":"more than sixteen bytes \\""}]}'}


def _checkpoint(table: Path, versions: list[Lines]) -> Files:
    """As dredge writes it, with fixed names and without compression."""
    for lines in versions:
        log.commit(table, *lines)
    command: list[str | Path] = [
        PROJECT / "build-asan" / "dredge",
        "checkpoint",
        table,
        "--force",
        "--state",
        table / "state.db",
    ]
    subprocess.run(command, check=True, capture_output=True, env={"HOME": str(table)})
    files: Files = {f"{LOG}/{1:020}.json": _text([{"commitInfo": {"inCommitTimestamp": 5}}])}
    for path in (table / "_delta_log").rglob("*.parquet"):
        name = "_sidecars/a.parquet" if path.parent.name == "_sidecars" else path.name
        files[f"{LOG}/{name}"] = plain_parquet(pq.read_table(path))
    for path in (table / "_delta_log").glob("*.checkpoint.*.json"):
        lines = [json.loads(line) for line in path.read_text().splitlines()]
        sidecar = {"path": "a.parquet", "sizeInBytes": 1, "modificationTime": 1}
        files[f"{LOG}/{1:020}.checkpoint.{uuid.UUID(int=1)}.json"] = _text(
            [{"sidecar": sidecar} if "sidecar" in line else line for line in lines]
        )
    shutil.rmtree(table)
    return files | {f"{LOG}/_last_checkpoint": {"version": 1, "size": 5}}


def checkpoints(folder: Path) -> Iterator[Files]:
    for properties in (PLAIN, TYPED, TYPED_ONLY | V2):
        for versions in _logs(properties):
            files = _checkpoint(folder / "table", versions)
            yield from in_every_way(files)
    # Runs of like rows take paths of their own.
    many = [*next(_logs({}))[0], *(_add(f"f{i}", stats='{"numRecords":3}') for i in range(40))]
    yield from in_every_way(_checkpoint(folder / "table", [many, [_add("last")]]))


def vectors(folder: Path) -> Iterator[Files]:
    for native in (False, True):
        bitmap = log.bitmap([1, 5, 9], native)
        yield {"bitmap": bitmap}
        yield {"i": log.z85(bitmap)}
        yield {
            "framed": b"\1" + struct.pack(">I", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
        }
    yield {"u": "ab" + log.z85(bytes(range(16)))}
    yield {"p": "file:///t/a%20b.bin"}
    for positions in ([], range(0, 10_000, 2), [*range(5, 500), 1 << 20], range(65_000, 400_000)):
        roaring = BitMap(positions)
        roaring.run_optimize()
        yield {"bitmap": struct.pack("<IQI", 1681511377, 1, 0) + roaring.serialize()}
    deletes = pa.table(
        {"file_path": ["/t/data.parquet"] * 3 + ["/t/other.parquet"], "pos": [0, 2, 70_000, 1]}
    )
    yield {"/t/deletes": plain_parquet(deletes)}
    yield {"/t/deletes": plain_parquet(deletes, use_dictionary=False)}
