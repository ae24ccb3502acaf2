"""One small table in each format and catalog, which deltalake and PyIceberg write and read.

Over a month ago FIRST was written, replaced by other rows, and added to; two appends have followed today. So
the first version is past every retention, and the last three are not. A failed job has left two files.
"""

import copy
import json
import os
import re
import time
import uuid
from contextlib import contextmanager
from datetime import datetime
from types import SimpleNamespace
from typing import NamedTuple
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
    clear_manifest_cache,
)
from pyiceberg.table import StaticTable

from delta import log
from harness.tables import Iceberg
from iceberg.support import HintCatalog, local, read_json
from tests.model.writers import HOUR_MS, PARTITIONS, DeltaWriter, IcebergWriter, among, rows_of

DAY_MS = 24 * HOUR_MS
FIRST, STRAY = range(4), range(30, 34)


class Outline(NamedTuple):
    """What the metadata lists."""

    head: int
    parents: dict  # Of each version.
    tags: dict


class Reading(NamedTuple):
    rows: list
    data_files: int
    delete_files: int
    manifests: int


def sorted_rows(table):
    return sorted(table.to_pylist(), key=lambda row: row["id"])


class Lake:
    catalog_file = None

    def __init__(self):
        self._start_ms = int(time.time() * 1000)
        self._readings = {}

    def now_ms(self):
        """It stands still, so that equal runs write equal files."""
        return self._start_ms

    def fill(self):
        """Gives the versions, oldest first."""
        versions = []
        steps = [
            (40 * DAY_MS, "append", FIRST),
            (39 * DAY_MS, "overwrite", range(10, 16)),
            (38 * DAY_MS, "append", range(16, 20)),
            (2 * HOUR_MS, "append", range(20, 24)),
            (HOUR_MS, "append", [24]),
        ]
        with self.ago(41 * DAY_MS):
            self.create()
            self.strays = self.write_files(STRAY)
        for age_ms, mode, ids in steps:
            with self.ago(age_ms):
                self.write(mode, ids)
                if age_ms > DAY_MS:
                    self.write_checkpoint()
            versions.append(self.version())
        return versions

    @contextmanager
    def ago(self, age_ms):
        """What is written inside is dated that long ago."""
        self.seconds = seconds = (self.now_ms() - age_ms) / 1000
        then = SimpleNamespace(now=lambda: datetime.fromtimestamp(seconds))
        before = {(path, path.stat().st_ino) for path in self.folder.rglob("*")}
        with (
            mock.patch("pyiceberg.table.snapshots.time", SimpleNamespace(time=lambda: seconds)),
            mock.patch("pyiceberg.table.update.datetime", then),
            mock.patch("pyiceberg.table.metadata.datetime", SimpleNamespace(datetime=then)),
        ):
            clear_manifest_cache()  # Runs reuse names.
            yield
        for path in self.folder.rglob("*"):
            if (path, path.stat().st_ino) not in before:
                os.utime(path, (seconds, seconds))

    def read(self, image, version):
        """A version is read again unless all that the reader used for it is still the same."""
        known = self._readings.setdefault(self.identify(image, version), [])
        for used, reading in known:
            if used.items() <= image.files.items():
                return reading
        try:
            reading, paths = self.read_afresh(image, version)
            known.append(({path: image.files[path] for path in paths}, reading))
        except Exception as error:
            raise AssertionError(f"version {version} cannot be read: {error!r}") from error
        return reading

    def relative(self, location):
        return str(local(location)).removeprefix(f"{self.folder}/")

    def write_checkpoint(self):
        pass

    def has_stale_hint(self, image):
        return False


class DeltaLake(Lake):
    name = "delta"
    LOG_NAME = re.compile(r"_delta_log/(\d{20})\.(.*)")

    def __init__(self, root):
        super().__init__()
        self.folder = root / "table"
        self.args = [str(self.folder)]
        self._quiet = {"post_commithook_properties": DeltaWriter.QUIET}

    def create(self):
        DeltaTable.create(self.folder, rows_of([]).schema, partition_by=["part"])
        self._date_commit()

    def _date_commit(self):
        lines = log.lines(self.folder)
        for action in (action for line in lines for action in line.values()):
            for key in {"timestamp", "modificationTime", "deletionTimestamp"} & set(action):
                action[key] = int(self.seconds * 1000)
        log.log_file(self.folder, self.version()).write_text("".join(json.dumps(x) + "\n" for x in lines))

    def version(self):
        return log.newest_version(self.folder)

    def write(self, mode, ids):
        write_deltalake(self.folder, rows_of(ids), mode=mode, **self._quiet)
        self._date_commit()

    def write_checkpoint(self):
        DeltaTable(self.folder).create_checkpoint()

    def write_files(self, ids):
        actions = []
        for part in range(PARTITIONS):
            (self.folder / f"part={part}").mkdir(exist_ok=True)
            rows = rows_of([i for i in ids if i % PARTITIONS == part]).drop_columns("part")
            name = f"part={part}/{uuid.uuid4()}.parquet"
            actions.append(log.add(self.folder, rows, name, partitionValues={"part": str(part)}))
        return actions

    def stray_paths(self):
        return {action["add"]["path"] for action in self.strays}

    def commit_strays(self):
        log.commit(self.folder, *self.strays)

    def rewrite_without(self, ids):
        DeltaTable(self.folder).delete(among(ids), **self._quiet)
        self._date_commit()

    def roll_back(self, version):
        DeltaTable(self.folder).restore(version, **self._quiet)
        self._date_commit()

    def enable(self, feature, properties):
        (metadata,) = log.actions(self.folder, "metaData", 0)
        changed = {"metaData": metadata | {"configuration": properties}}
        log.commit(self.folder, log.protocol(both=[feature]), changed)

    def allow_row_deletes(self):
        self.enable("deletionVectors", {"delta.enableDeletionVectors": "true"})

    def delete_row(self, row_id):
        """deltalake writes no vectors."""
        path, position = find_row([self.folder / path for path in self._live(self.version())], row_id)
        adds = [add for v in range(self.version() + 1) for add in log.actions(self.folder, "add", v)]
        add = next(add for add in reversed(adds) if self.folder / add["path"] == path)
        assert not add.get("deletionVector")
        log.commit(
            self.folder, *log.delete_rows(self.folder, {"add": add | {"dataChange": True}}, [position])
        )
        self._date_commit()

    def _live(self, version):
        return pa.table(DeltaTable(self.folder, version=version).get_add_actions())["path"].to_pylist()

    def outline(self, image):
        names = filter(None, map(self.LOG_NAME.fullmatch, image.files))
        versions = sorted(int(name[1]) for name in names if name[2] == "json")
        assert versions == list(range(versions[0], versions[-1] + 1)), f"the log has a hole: {versions}"
        return Outline(versions[-1], {version: version - 1 for version in versions}, {})

    def identify(self, image, version):
        """By all of the log that a reader might choose from."""
        first, end = "_delta_log/0", f"_delta_log/{version + 1:020}"
        is_head = f"{end}.json" not in image.files
        files = (file for file in image.files.items() if first < file[0] < end or "_delta_log/_" in file[0])
        return version, is_head, frozenset(files)

    def read_afresh(self, image, version):
        is_head = version == self.outline(image).head
        table = DeltaTable(self.folder, version=None if is_head else version)
        assert table.version() == version
        rows = pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all())
        adds = pa.table(table.get_add_actions())
        paths, deleted = adds["path"].to_pylist(), sum(adds["num_records"].to_pylist()) - len(rows)
        vectors = [path for path in image.files if path.endswith(".bin")]
        return Reading(sorted_rows(rows), len(paths), deleted, 0), paths + vectors


def find_row(paths, row_id):
    for path in paths:
        ids = pq.ParquetFile(path).read(["id"])["id"].to_pylist()
        if row_id in ids:
            return path, ids.index(row_id)
    raise AssertionError(f"no live file has row {row_id}")


class DeleteManifestWriter(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


class SqlLake(Lake):
    name = "sql"

    def __init__(self, root):
        super().__init__()
        table = Iceberg(root)
        self.catalog, self.folder, self.args, self._name = table.catalog, table.folder, table.args, table.name
        self.catalog_file = root / "catalog.db"
        self._tables = {}

    write_files = IcebergWriter.write_files

    def load(self):
        return self.catalog.load_table(self._name)

    def create(self):
        self.catalog.create_namespace_if_not_exists("shop")
        properties = {"write.metadata.previous-versions-max": "3"}
        table = self.catalog.create_table(self._name, rows_of([]).schema, properties=properties)
        table.update_spec().add_identity("part").commit()

    def version(self):
        return self.load().metadata.current_snapshot_id

    def write(self, mode, ids):
        getattr(self.load(), mode)(rows_of(ids))

    def stray_paths(self):
        return {self.relative(file.file_path) for file in self.strays}

    def commit_strays(self):
        IcebergWriter.commit_files(self, self.strays)

    def rewrite_without(self, ids):
        self.load().delete(among(ids))

    def roll_back(self, version):
        self.load().manage_snapshots().rollback_to_snapshot(version).commit()

    def tag(self, version):
        self.load().manage_snapshots().create_tag(version, "audit").commit()

    def allow_row_deletes(self):
        pass

    def delete_row(self, row_id):
        """PyIceberg writes no delete files, but commits one if it is handed a manifest for it."""
        table = self.load()
        files = {local(task.file.file_path): task.file for task in table.scan().plan_files()}
        path, position = find_row(files, row_id)
        columns = [("file_path", pa.string(), 2147483546), ("pos", pa.int64(), 2147483545)]
        schema = pa.schema(pa.field(n, kind, False, {"PARQUET:field_id": str(i)}) for n, kind, i in columns)
        deletes = path.with_name(f"{uuid.uuid4()}-deletes.parquet")
        pq.write_table(pa.table([[files[path].file_path], [position]], schema=schema), deletes)
        entry = DataFile.from_args(
            content=DataFileContent.POSITION_DELETES,
            file_path=f"file://{deletes}",
            file_format=FileFormat.PARQUET,
            partition=files[path].partition,
            record_count=1,
            file_size_in_bytes=deletes.stat().st_size,
        )
        with table.transaction() as transaction, transaction.update_snapshot().overwrite() as snapshot:
            snapshot.new_manifest_writer = lambda spec: DeleteManifestWriter(
                spec, table.schema(), snapshot.new_manifest_output(), snapshot.snapshot_id, "deflate"
            )
            snapshot.append_data_file(entry)

    def _loaded(self, key, find_location, image):
        """`key` is what decides which metadata file is the current one."""
        path, digest, table = self._tables.get(key, (None, None, None))
        if not table or image.files.get(path) != digest:
            try:
                table = StaticTable.from_metadata(find_location())
            except Exception as error:
                raise AssertionError(f"the table cannot be loaded: {error!r}") from error
            path = self.relative(table.metadata_location)
            self._tables[key] = path, image.files[path], table
        return table

    def current(self, image):
        return self._loaded(image.catalog, lambda: self.load().metadata_location, image)

    def outline(self, image):
        metadata = self.current(image).metadata
        parents = {snapshot.snapshot_id: snapshot.parent_snapshot_id for snapshot in metadata.snapshots}
        tags = {name: ref.snapshot_id for name, ref in metadata.refs.items() if name != "main"}
        return Outline(metadata.current_snapshot_id, parents, tags)

    def identify(self, image, version):
        snapshot = self.current(image).snapshot_by_id(version)
        assert snapshot, f"snapshot {version} was dropped"
        return version, snapshot.manifest_list

    def read_afresh(self, image, version):
        clear_manifest_cache()
        table = self.current(image)
        scan, snapshot = table.scan(snapshot_id=version), table.snapshot_by_id(version)
        tasks = scan.plan_files()
        scan.plan_files = lambda: tasks
        data = {task.file.file_path for task in tasks}
        deletes = {file.file_path for task in tasks for file in task.delete_files}
        manifests = [manifest.manifest_path for manifest in snapshot.manifests(table.io)]
        reading = Reading(sorted_rows(scan.to_arrow()), len(data), len(deletes), len(manifests))
        return reading, map(self.relative, [snapshot.manifest_list, *manifests, *data, *deletes])


class CountingCatalog(HintCatalog):
    """As Java does, it counts on from the hint, and replaces the hint's file."""

    def hinted_version(self):
        version = super().hinted_version()
        while self.version_path(version + 1).exists():
            version += 1
        return version

    def load_table(self, identifier):
        table = super().load_table(identifier)
        newest = StaticTable.from_metadata(str(self.version_path(self.hinted_version())))
        table.metadata, table.metadata_location = newest.metadata, newest.metadata_location
        return table

    def _publish(self, metadata, version):
        self.hint.unlink(missing_ok=True)
        return super()._publish(metadata, version)


class HintLake(SqlLake):
    name = "hint"
    HINT = "metadata/version-hint.text"

    def __init__(self, root):
        super().__init__(root)
        self.catalog, self.args, self.catalog_file = CountingCatalog(self.folder), [str(self.folder)], None

    def current(self, image):
        newest = max(
            int(path[10:].partition(".")[0]) for path in image.files if re.match(r"metadata/v\d", path)
        )
        path = self.catalog.version_path(newest)
        return self._loaded(image.files[self.relative(str(path))], lambda: str(path), image)

    def _hinted(self, image):
        """PyIceberg and DuckDB believe the hint, even if it is behind."""
        return self._loaded(image.files[self.HINT], lambda: str(self.folder), image)

    def has_stale_hint(self, image):
        return self.relative(self._hinted(image).metadata_location) != self.relative(
            self.current(image).metadata_location
        )

    def read_as_hinted(self, image):
        view = copy.copy(self)
        view.current = self._hinted
        return view.read(image, view.outline(image).head)

    def set_hint_back(self, snapshot_id):
        version = self.catalog.hinted_version()
        while read_json(self.catalog.version_path(version))["current-snapshot-id"] != snapshot_id:
            version -= 1
        self.catalog.hint.unlink()
        self.catalog.hint.write_text(str(version))


class RestLake(SqlLake):
    """Iceberg's own server takes no backdated commit, so the table is registered there once it is written."""

    name = "rest"

    def __init__(self, root, server, proxy):
        super().__init__(root)
        self._server, self.proxy = server, proxy

    def now_ms(self):
        return int(time.time() * 1000)

    def fill(self):
        versions = super().fill()
        location, others = self.load().metadata_location, set(self._server.folder.glob("*.db"))
        warehouse = self._server.warehouse(self.catalog_file.parent.as_uri())
        self.catalog = warehouse.catalog
        self.catalog.create_namespace("shop")
        self.catalog.register_table(self._name, location)
        (self.catalog_file,) = set(self._server.folder.glob("*.db")) - others
        self.args = ["--catalog", self.proxy.url, f"--set=warehouse={warehouse.location}", self._name]
        return versions
