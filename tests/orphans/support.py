"""What the orphan tests share: planting files, ageing them, and the three commands."""

import os
import time
from datetime import timedelta

import pyarrow.parquet as pq

from harness.tables import Iceberg, sample_rows
from iceberg.support import edit_avro, local, manifests

OLD = timedelta(days=40)
PAST_GRACE = timedelta(hours=25)
SHORT = "--allow-short-retention"


def set_age(path, age):
    then = time.time() - age.total_seconds()
    os.utime(path, (then, then), follow_symlinks=False)


def age_all(folder):
    """So that only references keep a table's files."""
    for path in folder.rglob("*"):
        set_age(path, OLD)


def plant(path, age=OLD, content=b"stray"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    set_age(path, age)
    return path


def files_in(folder):
    return {path for path in folder.rglob("*") if not path.is_dir() and "_dredge" not in path.parts}


def paths(entries):
    return {local(entry["path"]) for entry in entries}


def reasons(report):
    return {local(entry["path"]): entry["reason"] for entry in report["spared"]}


def commit_file(table, path):
    """Commits a Parquet file that lies in the table's folder already."""
    if table.format == "iceberg":
        table.load().add_files([path.as_uri()])
    else:
        commit_delta_add(table, str(path.relative_to(table.folder)), path.stat().st_size)


def commit_delta_add(table, spelled, size):
    add = f'"path":"{spelled}","size":{size},"partitionValues":{{}},"modificationTime":1,"dataChange":true'
    log = table.folder / "_delta_log"
    (log / f"{len(list(log.glob('*.json'))):020}.json").write_text(f'{{"add":{{{add}}}}}\n')


def plant_parquet(table, name, age=OLD):
    """A file that the table could commit: 20 rows, without field ids."""
    path = table.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(sample_rows(1000, 20), path)
    set_age(path, age)
    return path


def plant_flink_checkpoint(folder, metadata):
    """A manifest as Flink writes one before it commits, and the data file that only it lists."""
    data = plant(folder / "data" / "pending.parquet")
    source = next(listed for listed in manifests(metadata) if listed["content"] == 0)
    name = f"{'1f' * 16}-{'2e' * 16}-00000-0-7-00001.avro"
    manifest = plant(folder / "metadata" / name, content=local(source["manifest_path"]).read_bytes())

    def name_the_file(records):
        del records[1:]
        records[0]["data_file"]["file_path"] = data.as_uri()

    edit_avro(str(manifest), name_the_file)
    set_age(manifest, OLD)
    return manifest, data


def add_table(table, location, /, name="shop.other", catalog_name="default", **properties):
    """Another table in the same database, with 20 rows."""
    other = Iceberg(table.root, name=name, catalog_name=catalog_name)
    other.catalog.create_namespace_if_not_exists("shop")
    other.catalog.create_table(name, sample_rows(0, 1).schema, location.as_uri(), properties=properties)
    other.folder = location
    other.fill(1)
    age_all(location)
    age_all(table.folder)
    return other


class Orphans:
    def __init__(self, dredge, table):
        self.dredge, self.table = dredge, table

    def mark(self, *args, **options):
        return self.dredge.json("orphans", "mark", *self.table.args, *args, **options)

    def sweep(self, *args, later=PAST_GRACE, **options):
        return self.dredge.json("orphans", "sweep", *self.table.args, "--yes", *args, later=later, **options)

    def marked(self):
        return paths(self.dredge.json("orphans", "list", *self.table.args)["files"])

    def refusal(self, *args, status=3, **options):
        """The message with which both rounds end, having deleted nothing."""
        before = files_in(self.table.root)
        message = self.mark(*args, status=status, **options)["error"]["message"]
        assert self.sweep(*args, status=status, **options)["error"]["message"] == message
        assert files_in(self.table.root) == before
        return message

    def clean(self, *args):
        """Both rounds. Gives the files that are gone from the disk, and what marking spared."""
        before = files_in(self.table.root)
        marks = self.mark(*args)
        swept = self.sweep(*args)
        gone = before - files_in(self.table.root)
        assert gone == paths(swept["files"])
        assert paths(marks["files"]) == {path for path in gone if path.suffix != ".crc"}
        return gone, reasons(marks)
