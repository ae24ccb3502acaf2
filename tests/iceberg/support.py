"""What the Iceberg tests share: version-hint tables for PyIceberg, races, and a look inside metadata."""

import gzip
import json
from collections import Counter
from pathlib import Path

import fastavro
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import load_file_io
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.serializers import ToOutputFile
from pyiceberg.table import CommitTableResponse, StaticTable, Table
from pyiceberg.table.metadata import new_table_metadata
from pyiceberg.table.sorting import UNSORTED_SORT_ORDER
from pyiceberg.table.update import update_table_metadata

from harness.hooks import FAIL
from harness.tables import Iceberg

EXISTING, ADDED, DELETED = range(3)
EAGER = ["--min-input-files", 2]
IMPATIENT = {"commit.retry.min-wait-ms": "1", "commit.status-check.min-wait-ms": "1"}


class HintCatalog(NoopCatalog):
    """Lets PyIceberg, which can only read version-hint tables, write one."""

    def __init__(self, folder):
        super().__init__("hint")
        self.folder = folder
        self.hint = folder / "metadata" / "version-hint.text"

    def table_exists(self, identifier):
        return self.hint.exists()

    def create_namespace_if_not_exists(self, namespace):
        pass

    def create_table(self, identifier, schema, properties):
        schema = self._convert_schema_if_needed(schema)
        layout = UNPARTITIONED_PARTITION_SPEC, UNSORTED_SORT_ORDER
        self._publish(new_table_metadata(schema, *layout, self.folder.as_uri(), dict(properties)), 1)
        return self.load_table(identifier)

    def load_table(self, identifier):
        static = StaticTable.from_metadata(str(self.folder))
        return Table(("hint", "table"), static.metadata, static.metadata_location, static.io, self)

    def commit_table(self, table, requirements, updates):
        base = self.load_table(None)
        for requirement in requirements:
            requirement.validate(base.metadata)
        metadata = update_table_metadata(base.metadata, updates, metadata_location=base.metadata_location)
        location = self._publish(metadata, self.hinted_version() + 1)
        return CommitTableResponse(metadata=metadata, metadata_location=location)

    def hinted_version(self):
        return int(self.hint.read_text())

    def version_path(self, version):
        return self.hint.with_name(f"v{version}.metadata.json")

    def next_version_path(self):
        return self.version_path(self.hinted_version() + 1)

    def advance_hint(self):
        """PyIceberg believes the hint, and does not look for newer versions."""
        while self.next_version_path().exists():
            self.hint.write_text(str(self.hinted_version() + 1))

    def _publish(self, metadata, version):
        location = str(self.version_path(version))
        ToOutputFile.table_metadata(metadata, load_file_io().new_output(location))
        self.hint.write_text(str(version))
        return location


class Hinted(Iceberg):
    def __init__(self, root, *args, **options):
        super().__init__(root, *args, **options)
        self.catalog = HintCatalog(self.folder)
        self.args = [str(self.folder)]


def on_each(matches, *actions):
    """A hook that runs the next action at each event for which `matches(event, file name)` holds."""
    waiting = list(actions)
    return lambda event, file: waiting and matches(event, Path(file).name) and waiting.pop(0)()


def at(wanted, action):
    return on_each(lambda event, _: event == wanted, action)


def before_commit(*actions):
    """One action in each attempt to commit, after dredge has loaded the table for it."""
    return on_each(lambda event, name: event == "written" and name.startswith("snap-"), *actions)


def after_planning(action):
    return on_each(lambda _, name: name.endswith(".parquet"), action)


class LateCommit:
    """A hinted table's next commit, whose request is still on its way when dredge gives up waiting."""

    def __init__(self, table, aside):
        self.catalog, self.aside = table.catalog, aside
        self.target = table.catalog.next_version_path()

    def delay(self):
        """For the event "after_put"."""
        self.target.rename(self.aside)
        return FAIL

    def arrive(self):
        self.aside.rename(self.target)

    def land(self):
        """So that PyIceberg sees it too."""
        self.arrive()
        self.catalog.advance_hint()


def roll_back(table):
    table.load().manage_snapshots().rollback_to_snapshot(table.load().snapshots()[-2].snapshot_id).commit()


def recreate(table):
    table.catalog.drop_table(table.name)
    table.fill(1)


def local(location):
    return Path(location.removeprefix("file:").replace("///", "/", 1))


def cut(location):
    path = local(str(location))
    path.write_bytes(path.read_bytes()[:-20])


def read_json(path):
    data = path.read_bytes()
    return json.loads(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data)


def metadata_of(table):
    return read_json(local(table.load().metadata_location))


def edit_metadata(table, edit):
    """Changes the current metadata file in place."""
    path = local(table.load().metadata_location)
    metadata = read_json(path)
    edit(metadata)
    path.write_text(json.dumps(metadata))


def read_avro(location):
    with local(location).open("rb") as file:
        return list(fastavro.reader(file))


def edit_avro(location, edit=None, codec="deflate"):
    """Writes the file again, after `edit(records)`."""
    with local(location).open("rb") as file:
        reader = fastavro.reader(file)
        records = list(reader)
    if edit:
        edit(records)
    header = {key: value for key, value in reader.metadata.items() if not key.startswith("avro.")}
    with local(location).open("wb") as file:
        fastavro.writer(file, json.loads(reader.metadata["avro.schema"]), records, codec, metadata=header)


def tip(metadata, branch="main"):
    snapshot_id = metadata["refs"][branch]["snapshot-id"]
    return next(snapshot for snapshot in metadata["snapshots"] if snapshot["snapshot-id"] == snapshot_id)


def manifests(metadata, branch="main"):
    return read_avro(tip(metadata, branch)["manifest-list"])


def entries(metadata, branch="main"):
    return [entry for listed in manifests(metadata, branch) for entry in read_avro(listed["manifest_path"])]


def live_files(metadata, branch="main"):
    return [entry["data_file"] for entry in entries(metadata, branch) if entry["status"] != DELETED]


def assert_sound_commit(metadata, branch="main"):
    """Checks what no scan shows, but what other writers rely on in dredge's newest snapshot."""
    snapshot = tip(metadata, branch)
    summary = snapshot["summary"]
    assert summary["operation"] == "replace" and summary["dredge.run-id"]
    removed = Counter()
    for listed in manifests(metadata, branch):
        if listed["added_snapshot_id"] != snapshot["snapshot-id"]:
            continue
        assert listed["manifest_length"] == local(listed["manifest_path"]).stat().st_size
        own = read_avro(listed["manifest_path"])
        for status, name in enumerate(["existing", "added", "deleted"]):
            files = [entry["data_file"] for entry in own if entry["status"] == status]
            assert listed[f"{name}_files_count"] == len(files)
            assert listed[f"{name}_rows_count"] == sum(file["record_count"] for file in files)
        for entry in own:
            assert (entry["snapshot_id"] == snapshot["snapshot-id"]) == (entry["status"] != EXISTING)
            removed[listed.get("content", 0)] += entry["status"] == DELETED
        if metadata["format-version"] > 1:
            sequences = [entry["sequence_number"] for entry in own if entry["status"] != DELETED]
            assert listed["sequence_number"] == snapshot["sequence-number"]
            assert listed["min_sequence_number"] == min(sequences, default=snapshot["sequence-number"])
    assert int(summary.get("deleted-data-files", 0)) == removed[0]
    assert int(summary.get("removed-delete-files", 0)) == removed[1]

    live = live_files(metadata, branch)
    data, positions, equality = ([f for f in live if f.get("content", 0) == kind] for kind in range(3))
    totals = {
        "total-data-files": len(data),
        "total-delete-files": len(positions) + len(equality),
        "total-files-size": sum(f.get("content_size_in_bytes") or f["file_size_in_bytes"] for f in live),
        "total-records": sum(file["record_count"] for file in data),
        "total-position-deletes": sum(file["record_count"] for file in positions),
        "total-equality-deletes": sum(file["record_count"] for file in equality),
    }
    assert {key: int(summary[key]) for key in totals} == totals


def unreferenced_files(table):
    """The files in the table's folder that neither a snapshot nor the metadata log names."""
    metadata = metadata_of(table)
    named = {table.load().metadata_location, *(entry["metadata-file"] for entry in metadata["metadata-log"])}
    for snapshot in metadata["snapshots"]:
        named.add(snapshot["manifest-list"])
        for path in {listed["manifest_path"] for listed in read_avro(snapshot["manifest-list"])} - named:
            named |= {path, *(entry["data_file"]["file_path"] for entry in read_avro(path))}
    present = {
        path for path in table.folder.rglob("*") if path.is_file() and path.name != "version-hint.text"
    }
    return present - set(map(local, named))
