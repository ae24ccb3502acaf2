"""Reads and writes a Delta log directly, for the states that no engine produces on request."""

import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq

from harness.rows import assert_same_rows, folder_snapshot

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"


def log_file(folder, version, suffix="json"):
    return folder / "_delta_log" / f"{version:020}.{suffix}"


def newest_version(folder):
    return max(int(path.name[:20]) for path in (folder / "_delta_log").glob("?" * 20 + ".json"))


def lines(folder, version=None):
    path = log_file(folder, newest_version(folder) if version is None else version)
    return [json.loads(line) for line in path.read_text().splitlines()]


def actions(folder, kind, version=None):
    """The actions of one kind in a commit; by default in the newest."""
    return [line[kind] for line in lines(folder, version) if kind in line]


def commit(folder, *new_lines):
    version = newest_version(folder) + 1 if (folder / "_delta_log").exists() else 0
    path = log_file(folder, version)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in new_lines))
    return path


def column(name, kind="long", **metadata):
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def protocol(writer=(), both=()):
    """A protocol action with features for writers alone, and for readers too."""
    features = {"readerFeatures": [*both], "writerFeatures": [*writer, *both]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}


def metadata(columns=None, partition_by=(), properties=None):
    return {
        "metaData": {
            "id": "8b7ad9a4-3c0f-4f0e-9c55-0d1f6f6f0001",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": columns or [column("id")]}),
            "partitionColumns": [*partition_by],
            "configuration": properties or {},
        }
    }


def domain(name, configuration="{}", removed=False):
    return {"domainMetadata": {"domain": name, "configuration": configuration, "removed": removed}}


def add(folder, rows, name=None, row_group_size=None, **fields):
    """Writes a data file, of these ids if `rows` is no Arrow table, and gives its add action."""
    rows = rows if isinstance(rows, pa.Table) else pa.table({"id": pa.array(rows, pa.int64())})
    name = name or f"{uuid.uuid4()}.parquet"
    folder.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, folder / name, row_group_size=row_group_size)
    size = (folder / name).stat().st_size
    usual = {"path": name, "partitionValues": {}, "size": size, "modificationTime": 1, "dataChange": True}
    return {"add": {**usual, "stats": json.dumps({"numRecords": len(rows)}), **fields}}


def changed(action, **fields):
    return {"add": action["add"] | fields}


def remove(action, **fields):
    return {"remove": {"deletionTimestamp": 1, **action["add"], **fields}}


def create(folder, *first_lines, files=5):
    """Commits those lines and files that hold ten ids each, from 0. Gives the add actions."""
    adds = [add(folder, range(10 * i, 10 * i + 10)) for i in range(files)]
    commit(folder, *(first_lines or [protocol(both=["deletionVectors"]), metadata()]), *adds)
    return adds


def z85(data):
    words = struct.unpack(f">{-(-len(data) // 4)}I", data + bytes(-len(data) % 4))
    return "".join(Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def bitmap(positions, native=False):
    """At most 4096 positions below 65536, as one Roaring array container in either of Delta's layouts."""
    count = len(positions)
    roaring = struct.pack(f"<IIHHI{count}H", 12346, 1, 0, count - 1, 16, *sorted(positions))
    if native:
        return struct.pack("<III", 1681511376, 1, len(roaring)) + roaring
    return struct.pack("<IQI", 1681511377, 1, 0) + roaring


def vector(folder, positions, storage="u", native=False):
    """Stores a deletion vector, and gives its descriptor."""
    data = bitmap(positions, native)
    descriptor = {"storageType": storage, "sizeInBytes": len(data), "cardinality": len(positions)}
    if storage == "i":
        return descriptor | {"pathOrInlineDv": z85(data)}
    name = uuid.uuid4()
    path = folder / "ab" / f"deletion_vector_{name}.bin"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data)))
    return descriptor | {
        "offset": 1,
        "pathOrInlineDv": path.as_uri() if storage == "p" else "ab" + z85(name.bytes),
    }


def delete_rows(folder, action, positions, **options):
    """The lines that give a file a deletion vector."""
    return [remove(action), changed(action, deletionVector=vector(folder, positions, **options))]


def assert_ids(table, ids):
    assert_same_rows(table.read().select(["id"]), [{"id": i} for i in ids])


def assert_not_compacted(dredge, folder, status, words):
    """The command ends with that status and those words, and the folder is as it was."""
    before = folder_snapshot(folder)
    result = dredge("compact", folder, status=status)
    assert words in result.stdout + result.stderr
    assert folder_snapshot(folder) == before
