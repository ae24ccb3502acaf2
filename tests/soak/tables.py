"""The soak's tables, as deltalake and PyIceberg write and read them."""

import io
import itertools
import json
import time
import uuid
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, PostCommitHookProperties, QueryBuilder, write_deltalake
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction
from pyiceberg.exceptions import CommitFailedException, ValidationException
from pyiceberg.io.pyarrow import _dataframe_to_data_files

from tests.soak.record import SCHEMA, SLOW_PARTITION, Record
from tests.soak.terms import KEPT_VERSIONS

SHARED_ACTIONS = ["compact", "expire", "clean-metadata", "orphans mark", "orphans sweep"]


def parquet_bytes(values):
    sink = io.BytesIO()
    pq.write_table(values, sink)
    return sink.getvalue()


def between(first_id, end_id):
    return f"id >= {first_id} AND id < {end_id}"


class SoakTable:
    """`id` is the service's name for it, and `args` the command line's."""

    has_slow_writer = True
    pace = 1  # Times the pause between writes.

    def __init__(self, kind, folder, retention_seconds):
        self.name = f"{kind}-{folder.store}"
        self.folder = folder
        self.retention_seconds = retention_seconds
        self.record = Record()

    def abandon(self, values):
        """Leaves a file as a failed job would, and gives its name."""
        name = f"{self.data_folder}part=0/abandoned-{uuid.uuid4()}.parquet"
        self.folder.put(name, parquet_bytes(values))
        return name

    def is_named_in(self, words):
        """In the command line of one of the service's jobs."""
        catalogs = [f"--catalog={name}" for name in self.args[1:-1]]
        return words[-1] == self.args[-1] and all(catalog in words for catalog in catalogs)

    @property
    def slow_prefix(self):
        return f"{self.data_folder}part={SLOW_PARTITION}"


class DeltaSoakTable(SoakTable):
    data_folder = ""
    actions = (*SHARED_ACTIONS, "checkpoint")

    def __init__(self, folder, retention_seconds, storage_options=None):
        super().__init__("delta", folder, retention_seconds)
        self.id = folder.location
        self.args = [folder.location]
        self._storage = storage_options
        # Checkpoints are left to dredge, and deltalake's own log cleanup knows nothing of leases.
        self._commit = {
            "post_commithook_properties": PostCommitHookProperties(
                create_checkpoint=False, cleanup_expired_logs=False
            ),
            "commit_properties": CommitProperties(max_commit_retries=10_000),
        }
        properties = {
            "delta.deletedFileRetentionDuration": f"interval {retention_seconds} seconds",
            "delta.logRetentionDuration": "interval 1 days",  # Kept by whole days: see ageing.py.
            "delta.checkpointInterval": "5",
        }
        DeltaTable.create(
            self.id, SCHEMA, partition_by=["part"], configuration=properties, storage_options=self._storage
        )

    def load(self, version=None):
        return DeltaTable(self.id, version=version, storage_options=self._storage)

    def is_conflict(self, error):
        return isinstance(error, CommitFailedError) and "concurrent" in str(error).lower()

    def append(self, values):
        write_deltalake(self.load(), values, mode="append", **self._commit)

    def delete(self, where):
        self.load().delete(where, **self._commit)

    def overwrite(self, where, values):
        write_deltalake(self.load(), values, mode="overwrite", predicate=where, **self._commit)

    def merge(self, where, values):
        merger = self.load().merge(values, "t.id = s.id", "s", "t", **self._commit)
        merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def stage(self, values):
        """Writes the files of an append, and gives the function that commits them."""
        name, body = f"{self.slow_prefix}/{uuid.uuid4()}.parquet", parquet_bytes(values.drop_columns("part"))
        self.folder.put(name, body)
        stats = json.dumps({"numRecords": len(values)})
        add = AddAction(name, len(body), {"part": str(SLOW_PARTITION)}, int(time.time() * 1000), True, stats)

        def commit():
            table = self.load()  # To deltalake this is no blind append, so any delete since would conflict.
            table.create_write_transaction([add], "append", table.schema(), ["part"], **self._commit)

        return commit

    def read(self, version=None):
        query = QueryBuilder().register("t", self.load(version))
        return pa.table(query.execute("SELECT * FROM t").read_all())

    def data_files(self, version=None):
        return {unquote(path) for path in pa.table(self.load(version).get_add_actions())["path"].to_pylist()}

    def retained(self):
        """The newest versions, and those that were current within the retention."""
        table = self.load()
        newest = table.version()
        # S3 gives times in whole seconds.
        since_ms = (time.time() - self.retention_seconds + 1) * 1000
        commits = itertools.takewhile(lambda commit: commit["timestamp"] > since_ms, table.history())
        young = [commit["version"] for commit in commits]
        return range(max(min([newest + 2 - KEPT_VERSIONS, *young]) - 1, 0), newest + 1)

    def files_of(self, versions):
        return set().union(*map(self.data_files, versions))


class IcebergSoakTable(SoakTable):
    data_folder = "data/"
    actions = (*SHARED_ACTIONS, "rewrite-manifests")

    def __init__(self, folder, retention_seconds, catalog, kind="iceberg", properties=None):
        super().__init__(kind, folder, retention_seconds)
        self._catalog = catalog
        self._name = f"soak.{kind}"
        self.id = f"{catalog.name}:{self._name}"
        self.args = ["--catalog", catalog.name, self._name]
        properties = {
            "history.expire.max-snapshot-age-ms": str(retention_seconds * 1000),
            "write.metadata.previous-versions-max": "3",
        } | (properties or {})
        table = catalog.create_table(self._name, SCHEMA, location=folder.location, properties=properties)
        with table.update_spec() as spec:
            spec.add_identity("part")

    def load(self):
        return self._catalog.load_table(self._name)

    def is_conflict(self, error):
        return isinstance(error, CommitFailedException | ValidationException)

    def append(self, values):
        self.load().append(values)

    def delete(self, where):
        self.load().delete(where)

    def overwrite(self, where, values):
        self.load().overwrite(values, where)

    merge = overwrite  # PyIceberg's upsert takes no lists.

    def stage(self, values):
        table = self.load()
        files = list(_dataframe_to_data_files(table.metadata, values, table.io))

        def commit():
            with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
                for file in files:
                    append.append_data_file(file)

        return commit

    def read(self, version=None):
        return self.load().scan(snapshot_id=version).to_arrow()

    def _name_of(self, location):
        return location.removeprefix("file://").removeprefix("file:").removeprefix(f"{self.folder.location}/")

    def data_files(self, version=None):
        tasks = self.load().scan(snapshot_id=version).plan_files()
        return {self._name_of(task.file.file_path) for task in tasks}

    def retained(self):
        """All that are listed, which must include the newest and those current within the retention."""
        table = self.load()
        since_ms = (time.time() - self.retention_seconds) * 1000
        snapshot, count = table.current_snapshot(), 1
        while snapshot.parent_snapshot_id and (count < KEPT_VERSIONS or snapshot.timestamp_ms > since_ms):
            parent = table.snapshot_by_id(snapshot.parent_snapshot_id)
            assert parent, f"snapshot {snapshot.parent_snapshot_id} was dropped too soon"
            snapshot, count = parent, count + 1
        return [snapshot.snapshot_id for snapshot in table.snapshots()]

    def files_of(self, versions):
        table = self.load()
        snapshots = [snapshot for snapshot in table.snapshots() if snapshot.snapshot_id in versions]
        manifests = {item.manifest_path: item for one in snapshots for item in one.manifests(table.io)}
        entries = [entry for item in manifests.values() for entry in item.fetch_manifest_entry(table.io)]
        locations = [snapshot.manifest_list for snapshot in snapshots] + list(manifests)
        return set(map(self._name_of, locations + [entry.data_file.file_path for entry in entries]))
