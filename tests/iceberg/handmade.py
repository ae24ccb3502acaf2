"""Writes an Iceberg table directly, for the deletes and entries that no engine produces on request."""

import json
import struct
import time
import uuid
import zlib

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable
from pyiceberg.utils.schema_conversion import AvroSchemaConversion
from pyroaring import BitMap

from iceberg.support import ADDED, DELETED, EXISTING, IMPATIENT, HintCatalog, read_json

DELETED_PATH, DELETED_POSITION = 2147483546, 2147483545


def column(number, name, kind="long", **more):
    return {"id": number, "name": name, "type": kind, "required": False, **more}


def by_part(transform="identity", name="part"):
    return [{"source-id": 2, "field-id": 1000, "name": name, "transform": transform}]


def with_ids(rows, *ids):
    """Gives the leading columns these field ids."""
    fields = list(rows.schema)
    for index, number in enumerate(ids):
        fields[index] = fields[index].with_metadata({"PARQUET:field_id": str(number)})
    return pa.table(rows.columns, pa.schema(fields))


def vector_blob(positions, magic=b"\xd1\xd3\x39\x64"):
    body = magic + struct.pack("<QI", 1, 0) + BitMap(positions).serialize()
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


class Handmade:
    """A version-hint table with the columns `id` and `part`. Spec 0 is unpartitioned, and spec 1 by `part`.

    A file is its manifest entry's `data_file`, with its `spec`. All commits come before dredge's first.
    """

    def __init__(self, folder, version=2, part_type="int", location=None, properties=()):
        self.folder, self.args, self.location = folder, [folder], location or folder.as_uri()
        self.hint = HintCatalog(folder)
        self.live = []  # Manifest entries.
        for name in ("data", "metadata"):
            (folder / name).mkdir(parents=True)
        self.columns = [column(1, "id"), column(2, "part", part_type)]
        self.specs = [{"spec-id": 0, "fields": []}, {"spec-id": 1, "fields": by_part()}]
        self.document = {
            "format-version": version,
            "table-uuid": str(uuid.uuid4()),
            "location": self.location,
            "last-sequence-number": 0,
            "last-column-id": 99,
            "schemas": [{"type": "struct", "schema-id": 0, "fields": self.columns}],
            "current-schema-id": 0,
            "partition-specs": self.specs,
            "default-spec-id": 0,
            "last-partition-id": 1000,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": IMPATIENT | dict(properties),
            "snapshots": [],
            "refs": {},
        } | ({"next-row-id": 0} if version == 3 else {})

    def file(self, rows, spec=0, row_group_size=None, **partition):
        """Writes Arrow rows as they are. A keyword gives the partition, by default of spec 1."""
        name = f"data/{uuid.uuid4()}.parquet"
        pq.write_table(rows, self.folder / name, row_group_size=row_group_size)
        return self._describe(name, len(rows), partition, spec or len(partition))

    def data(self, ids, **options):
        return self.file(with_ids(pa.table({"id": ids}), 1), **options)

    def equality_deletes(self, ids, **options):
        return self.data(ids, **options) | {"content": 2, "equality_ids": [1]}

    def position_deletes(self, pairs, more_columns=(), **options):
        """Of (data file, row) pairs."""
        rows = {"file_path": [file["file_path"] for file, _ in pairs], "pos": [row for _, row in pairs]}
        rows = with_ids(pa.table(rows | dict(more_columns)), DELETED_PATH, DELETED_POSITION)
        return self.file(rows, **options) | {"content": 1}

    def vectors(self, *pairs, encode=vector_blob):
        """One Puffin file, with a vector for each (data file, rows) pair."""
        name, content, blobs, vectors = f"data/{uuid.uuid4()}.puffin", b"PFA1", [], []
        for file, rows in pairs:
            blob, target = encode(rows), file["file_path"]
            blobs.append(
                {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
                | {"offset": len(content), "length": len(blob)}
                | {"properties": {"referenced-data-file": target, "cardinality": str(len(rows))}}
            )
            vectors.append(
                {"content": 1, "file_format": "PUFFIN", "referenced_data_file": target}
                | {"content_offset": len(content), "content_size_in_bytes": len(blob)}
            )
            content += blob
        footer = json.dumps({"blobs": blobs}).encode()
        (self.folder / name).write_bytes(
            content + b"PFA1" + footer + struct.pack("<II4s", len(footer), 0, b"PFA1")
        )
        return [
            self._describe(name, len(rows), file["partition"], file["spec"]) | vector
            for (file, rows), vector in zip(pairs, vectors, strict=True)
        ]

    def commit(self, *files, remove=(), operation="overwrite", branch="main", **entry_fields):
        """Every snapshot has manifests of its own. Its id is its sequence number. Gives that."""
        document = self.document
        number = document["last-sequence-number"] = document["last-sequence-number"] + 1
        stamps = {"snapshot_id": number, "sequence_number": number, "file_sequence_number": number}
        removal = {"status": DELETED, "snapshot_id": number}
        entries = [e | (removal if e["data_file"] in remove else {"status": EXISTING}) for e in self.live]
        entries += [{"status": ADDED, "data_file": file, **stamps, **entry_fields} for file in files]
        self.live = [entry for entry in entries if entry["status"] != DELETED]
        snapshot = {"snapshot-id": number, "sequence-number": number, "timestamp-ms": int(time.time() * 1000)}
        if document["format-version"] == 3:
            snapshot |= {"first-row-id": document["next-row-id"], "added-rows": 0}
            for file in (file for file in files if not file["content"]):
                file["first_row_id"] = document["next-row-id"]
                document["next-row-id"] += file["record_count"]
                snapshot["added-rows"] += file["record_count"]
        if "main" in document["refs"]:
            snapshot["parent-snapshot-id"] = document["refs"]["main"]["snapshot-id"]
        snapshot |= {"summary": {"operation": operation}, "manifest-list": self._write_list(number, entries)}
        document["snapshots"].append(snapshot)
        document["refs"][branch] = {"snapshot-id": number, "type": "branch"}
        document["current-snapshot-id"] = document["refs"]["main"]["snapshot-id"]
        self.publish()
        return number

    def publish(self):
        """Commits `document` as it is now."""
        version = self.hint.hinted_version() + 1 if self.hint.table_exists(None) else 1
        self.document["last-updated-ms"] = int(time.time() * 1000)
        self.hint.version_path(version).write_text(json.dumps(self.document))
        self.hint.hint.write_text(str(version))

    def metadata(self):
        return read_json(self.hint.version_path(self.hint.hinted_version()))

    def read(self, where="true"):
        """By PyIceberg, which fails while there are equality deletes."""
        return StaticTable.from_metadata(str(self.folder)).scan(where).to_arrow()

    def ids(self, where="true"):
        return sorted(self.read(where)["id"].to_pylist())

    def _describe(self, name, rows, partition, spec):
        sizes = {"record_count": rows, "file_size_in_bytes": (self.folder / name).stat().st_size}
        place = {"file_path": f"{self.location}/{name}", "partition": partition, "spec": spec}
        return {"content": 0, "file_format": "PARQUET", **sizes, **place}

    def _write_avro(self, schema, records, header):
        name = f"metadata/{uuid.uuid4()}.avro"
        with (self.folder / name).open("wb") as file:
            fastavro.writer(
                file, AvroSchemaConversion().iceberg_to_avro(schema, "row"), records, metadata=header
            )
        return f"{self.location}/{name}", (self.folder / name).stat().st_size

    def _write_list(self, number, entries):
        def kind(entry):
            return entry["data_file"]["spec"], min(entry["data_file"]["content"], 1), entry["status"] == ADDED

        rows, schema = [], Schema.model_validate({"fields": self.columns[:2]})
        for spec, content, is_new in sorted(set(map(kind, entries))):
            own = [entry for entry in entries if kind(entry) == (spec, content, is_new)]
            partition = PartitionSpec.model_validate(self.specs[spec]).partition_type(schema)
            layout = manifest.manifest_entry_schema_with_data_file(
                3, manifest.data_file_with_partition(partition, 3)
            )
            path, size = self._write_avro(layout, own, {"partition-spec-id": str(spec)})
            row = {
                "manifest_path": path,
                "manifest_length": size,
                "partition_spec_id": spec,
                "content": content,
            }
            row |= {"added_snapshot_id": number, "sequence_number": number}
            row["min_sequence_number"] = min(entry["sequence_number"] for entry in own)
            row["first_row_id"] = None if content else self.document.get("next-row-id")
            for status, name in enumerate(["existing", "added", "deleted"]):
                counts = [entry["data_file"]["record_count"] for entry in own if entry["status"] == status]
                row |= {f"{name}_files_count": len(counts), f"{name}_rows_count": sum(counts)}
            rows.append(row)
        return self._write_avro(manifest.MANIFEST_LIST_FILE_SCHEMAS[3], rows, {})[0]
