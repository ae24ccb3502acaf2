"""How many requests the commands make, and that they do not wait for one file after another."""

import json
import threading
from collections import Counter
from datetime import timedelta
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.typedef import Record

from harness.rows import assert_same_rows
from harness.s3_tables import S3Delta, S3Hinted, S3Iceberg
from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE
from iceberg.handmade import Handmade
from tests.delta import log

COMMITS = 10
FILES = 2 * COMMITS
TOGETHER = 8  # More than one thread could send in turn.


class Gate:
    """Holds requests of one kind until TOGETHER of them wait, and then stays open."""

    def __init__(self, method, ending):
        self.method, self.ending = method, ending
        self.barrier = threading.Barrier(TOGETHER, self.open)
        self.is_open = False

    def open(self):
        self.is_open = True

    def __call__(self, request):
        if not self.is_open and request.method == self.method and request.path.endswith(self.ending):
            try:
                self.barrier.wait(10)
                self.barrier.abort()
            except threading.BrokenBarrierError:
                pass
        return request.forward()


@pytest.fixture(params=[S3Delta, S3Iceberg], ids=["delta", "iceberg"])
def table(request, dredge, s3, s3_proxy, tmp_path):
    dredge.env |= s3.via(s3_proxy.url).env
    return request.param(s3, tmp_path, partition_by=["part"]).fill(commits=COMMITS, partitions=2)


def test_files_are_read_looked_at_and_deleted_many_at_a_time(dredge, s3_proxy, table):
    def run(*args, together, **options):
        s3_proxy.requests.clear()
        gate = s3_proxy.handler = Gate(*together)
        requests = dredge.json(*args, "--threads=1", **options)["requests"]
        assert gate.is_open and requests["total"] == len(s3_proxy.requests)
        return requests

    def most_reads_of_a_file():
        gets = [
            request.path for request in s3_proxy.requests if request.method == "GET" and not request.query
        ]
        return max(Counter(gets).values())

    metadata = ("GET", ".json" if table.format == "delta" else "-m0.avro")
    history = run("history", *table.args, together=metadata)
    # Delta replays its log backwards for the newest version, and then forwards.
    assert history["head"] <= 1 and most_reads_of_a_file() <= 2
    assert run("verify", *table.args, "--files", together=("HEAD", ".parquet"))["head"] >= FILES
    if table.format == "iceberg":
        run("rewrite-manifests", *table.args, together=metadata)
    run("compact", *table.args, "--assume-safe-writers", together=("GET", ".parquet"))

    expire = ["expire", *table.args, "--assume-safe-writers", "--yes", "--retain-last=1"]
    requests = run(*expire, together=("HEAD", ".parquet"), later=timedelta(days=8))
    # Up to two batches, the intent, and the scratch file that tries conditional puts.
    assert requests["delete"] <= 4
    assert len(table.keys(ending=".parquet")) == 2

    for number in range(FILES):
        table.put(f"folder-{number}/_stray")
    assert dredge.json("orphans", "mark", *table.args)["requests"]["list"] < FILES


def test_a_small_checkpoint_costs_one_get(dredge, s3, s3_proxy, tmp_path):
    dredge.env |= s3.via(s3_proxy.url).env
    table = S3Delta(s3, tmp_path)
    folder = tmp_path / "draft"
    folder.mkdir()
    log.create(folder, files=1)
    adds = [
        {
            "add": {
                "path": f"{uuid4()}.parquet",
                "partitionValues": {},
                "size": 1,
                "modificationTime": 1,
                "dataChange": True,
            }
        }
        for _ in range(5000)
    ]
    log.commit(folder, *adds)
    DeltaTable(folder).create_checkpoint()
    (checkpoint,) = folder.glob("_delta_log/*.checkpoint.parquet")
    assert checkpoint.stat().st_size > 64 << 10  # Or the read of its footer would take it all.
    for path in folder.rglob("*.*"):
        table.put(str(path.relative_to(folder)), path.read_bytes())
    assert dredge.json("inspect", *table.args)["data_files"] == 5001
    assert sum(request.path.endswith(checkpoint.name) for request in s3_proxy.requests) <= 2


def test_a_commit_catches_up_with_many_rivals_at_once(dredge, s3, s3_proxy, tmp_path):
    dredge.env |= s3.via(s3_proxy.url).env
    table = S3Delta(s3, tmp_path).fill(commits=2)
    gate = Gate("GET", tuple(f"{version:020}.json" for version in range(9, 17)))

    def rivals(event, file):
        if event == "written" and s3_proxy.handler is not gate:
            for version in range(2, 17):
                table.put(f"_delta_log/{version:020}.json", b'{"commitInfo":{}}\n')
            table.append(sample_rows(40, 20))
            s3_proxy.handler = gate

    dredge("compact", *table.args, "--assume-safe-writers", "--min-input-files=2", hook=rivals)
    assert gate.is_open and table.version() == 18
    assert_same_rows(table.read(), sample_rows(0, 60))


def test_deletion_vectors_are_fetched_together_and_once_each(dredge, s3, s3_proxy, tmp_path):
    dredge.env |= s3.via(s3_proxy.url).env
    table, folder = S3Delta(s3, tmp_path), tmp_path / "draft"
    folder.mkdir()
    adds = log.create(folder, files=COMMITS)
    log.commit(folder, *(line for add in adds for line in log.delete_rows(folder, add, [0, 4])))
    for path in folder.rglob("*.*"):
        table.put(str(path.relative_to(folder)), path.read_bytes())
    gate = s3_proxy.handler = Gate("GET", ".bin")
    dredge("compact", *table.args, "--assume-safe-writers", "--threads=1")
    assert gate.is_open and sum(request.path.endswith(".bin") for request in s3_proxy.requests) == COMMITS
    log.assert_ids(table, [i for i in range(10 * COMMITS) if i % 10 not in (0, 4)])


def delete_positions(table, positions, monkeypatch):
    """A file for each, by having PyIceberg mark its manifest as one of deletes."""
    (source,) = table.data_files()
    monkeypatch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
    meta = ManifestWriterV2._meta.fget
    monkeypatch.setattr(ManifestWriterV2, "_meta", property(lambda self: meta(self) | {"content": "deletes"}))
    with table.load().transaction() as change, change.update_snapshot().fast_append() as snapshot:
        for position in positions:
            name, body = f"data/{position}-deletes.parquet", pa.BufferOutputStream()
            pq.write_table(pa.table({"file_path": [f"{table.location}/{source}"], "pos": [position]}), body)
            table.put(name, body.getvalue().to_pybytes())
            file = DataFile.from_args(
                content=DataFileContent.POSITION_DELETES,
                file_path=f"{table.location}/{name}",
                file_format=FileFormat.PARQUET,
                partition=Record(),
                record_count=1,
                file_size_in_bytes=len(table.get(name)),
            )
            file.spec_id = 0
            snapshot.append_data_file(file)


def test_position_deletes_are_fetched_together(dredge, s3, s3_proxy, tmp_path, monkeypatch):
    dredge.env |= s3.via(s3_proxy.url).env
    table = S3Iceberg(s3, tmp_path).fill(commits=1)
    delete_positions(table, range(COMMITS), monkeypatch)
    rows = table.read()
    assert len(rows) == 20 - COMMITS
    gate = s3_proxy.handler = Gate("GET", "-deletes.parquet")
    dredge("compact", *table.args, "--threads=1")
    assert gate.is_open and dredge.json("inspect", *table.args)["delete_files"] == 0
    assert_same_rows(table.read(), rows)


def test_icebergs_vectors_are_fetched_together_and_their_file_goes_with_the_last(
    dredge, s3, s3_proxy, tmp_path
):
    dredge.env |= s3.via(s3_proxy.url).env
    table = S3Hinted(s3, tmp_path)
    draft = Handmade(tmp_path / "draft", version=3, location=table.location)
    files = [draft.data(range(10 * n, 10 * n + 10), part=n // COMMITS) for n in range(COMMITS + 1)]
    draft.commit(*files, *draft.vectors(*((file, [n % 10]) for n, file in enumerate(files))))
    for path in draft.folder.rglob("*.*"):
        table.put(str(path.relative_to(draft.folder)), path.read_bytes())
    rows = table.read()
    assert len(rows) == 9 * len(files)
    args = [*table.args, "--assume-safe-writers"]
    gate = s3_proxy.handler = Gate("GET", ".puffin")

    for part, keeps_file in [(0, True), (1, False)]:
        dredge("compact", *args, "--where", f"part = {part}", "--min-input-files=1", "--threads=1")
        dredge("expire", *args, *AT_ONCE, "--yes")
        assert bool(table.keys(ending=".puffin")) == keeps_file
        assert_same_rows(table.read(), rows)
    assert gate.is_open


def test_a_delta_path_without_a_scheme_names_an_object(dredge, s3, tmp_path):
    """Spark completes it from the table's location, so a remove may spell an add's URL that way."""
    dredge.env |= s3.env
    table, folder = S3Delta(s3, tmp_path), tmp_path / "draft"
    adds = [log.add(folder, [n], f"{n}.parquet", path=f"/{table.prefix}{n}.parquet") for n in range(2)]
    log.commit(folder, log.protocol(), log.metadata(), *adds)
    for path in folder.rglob("*.*"):
        table.put(str(path.relative_to(folder)), path.read_bytes())
    compact = ["compact", *table.args, "--assume-safe-writers", "--min-input-files=1"]

    dredge(*compact)
    log.assert_ids(table, [0, 1])

    in_full = log.changed(adds[0], path=f"{table.location}/0.parquet")
    table.put(f"_delta_log/{2:020}.json", json.dumps(in_full).encode())
    table.put(f"_delta_log/{3:020}.json", json.dumps(log.remove(adds[0])).encode())
    assert "under another spelling" in dredge(*compact, status=1).stderr
