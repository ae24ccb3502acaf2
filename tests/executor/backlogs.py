"""Tables on S3 with 4 partitions of small files and deletes, and the ids that are live in them."""

import io
import json
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate

from delta import log
from harness.s3_tables import S3Delta, S3Iceberg
from harness.tables import sample_rows

PARTITIONS, COMMITS, ROWS_PER_COMMIT = 4, 5, 40
ROWS = sample_rows(0, COMMITS * ROWS_PER_COMMIT, PARTITIONS)


def _without(ids):
    return [row for row in ROWS.to_pylist() if row["id"] not in ids]


def delta(s3, root):
    """The first file of each partition has a deletion vector for its rows 0 and 2."""
    table = S3Delta(s3, root, partition_by=["part"]).fill(COMMITS, ROWS_PER_COMMIT, PARTITIONS)
    first = map(json.loads, table.get(f"_delta_log/{0:020}.json").splitlines())
    lines = [log.protocol(both=["deletionVectors"])]
    lines += [
        line for add in first if "add" in add for line in log.delete_rows(root, add, [0, 2], storage="i")
    ]
    table.put(f"_delta_log/{COMMITS:020}.json", "\n".join(map(json.dumps, lines)).encode())
    return table, _without({*range(4), *range(8, 12)})


class _DeleteManifest(manifest.ManifestWriterV2):
    def content(self):
        return manifest.ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def _delete_file(table, partition, content, columns, **more):
    """`columns` maps a name and a field id to the values."""
    arrays = [pa.array(values) for values in columns.values()]
    fields = [
        pa.field(name, array.type, metadata={"PARQUET:field_id": str(number)})
        for (name, number), array in zip(columns, arrays, strict=True)
    ]
    body, name = io.BytesIO(), f"data/deletes-{uuid.uuid4()}.parquet"
    pq.write_table(pa.table(arrays, schema=pa.schema(fields)), body)
    table.put(name, body.getvalue())
    return manifest.DataFile.from_args(
        content=content,
        file_path=f"{table.location}/{name}",
        file_format=manifest.FileFormat.PARQUET,
        partition=partition,
        record_count=len(arrays[0]),
        file_size_in_bytes=len(body.getvalue()),
        **more,
    )


def _commit_deletes(table, files):
    """PyIceberg has the parts, but no call for it."""
    loaded = table.load()
    parent, new_id = loaded.current_snapshot(), loaded.metadata.new_snapshot_id()
    sequence, stem = loaded.metadata.next_sequence_number(), f"{table.location}/metadata/{uuid.uuid4()}"
    output = loaded.io.new_output(f"{stem}-m0.avro")
    with _DeleteManifest(loaded.spec(), loaded.schema(), output, new_id, "deflate") as deletes:
        for file in files:
            deletes.add(manifest.ManifestEntry.from_args(snapshot_id=new_id, data_file=file))
    output = loaded.io.new_output(f"{stem}-list.avro")
    with manifest.write_manifest_list(2, output, new_id, parent.snapshot_id, sequence, "deflate") as listing:
        listing.add_manifests([deletes.to_manifest_file(), *parent.manifests(loaded.io)])
    snapshot = Snapshot(
        snapshot_id=new_id,
        parent_snapshot_id=parent.snapshot_id,
        sequence_number=sequence,
        manifest_list=output.location,
        summary=Summary(Operation.DELETE),
        schema_id=loaded.schema().schema_id,
    )
    move = SetSnapshotRefUpdate(snapshot_id=new_id, ref_name="main", type="branch")
    table.catalog.commit_table(loaded, (), (AddSnapshotUpdate(snapshot=snapshot), move))


def iceberg(s3, root):
    """Each partition has a position delete for the first row of its first file, and an equality delete."""
    table = S3Iceberg(s3, root, partition_by=["part"]).fill(COMMITS, ROWS_PER_COMMIT, PARTITIONS)
    files, kinds = [], manifest.DataFileContent
    for task in table.load().scan(f"id < {PARTITIONS}").plan_files():
        partition = task.file.partition
        positions = {("file_path", 2147483546): [task.file.file_path], ("pos", 2147483545): [0]}
        keys = {("id", 1): [100 + partition[0]]}
        files.append(_delete_file(table, partition, kinds.POSITION_DELETES, positions))
        files.append(_delete_file(table, partition, kinds.EQUALITY_DELETES, keys, equality_ids=[1]))
    _commit_deletes(table, files)
    return table, _without({*range(4), *range(100, 104)})
