"""Every command on an object store, judged by deltalake and PyIceberg."""

import time
from datetime import timedelta

import pyarrow as pa
import pytest

from harness.rows import assert_same_rows
from harness.s3 import seaweedfs
from harness.s3_tables import S3Delta, S3Iceberg
from harness.tables import sample_rows

VOUCH = "--assume-safe-writers"
AWKWARD = ["a b", "50%", "x+y", "#1?", "a/b", "%2F", "é="]
FEW_OLD_VERSIONS = {"write.metadata.previous-versions-max": "2"}


def awkward_rows(commit):
    rows = sample_rows(commit * len(AWKWARD), len(AWKWARD))
    return rows.set_column(1, "part", pa.array(AWKWARD))


def as_s3a(table):
    return [argument.replace("s3://", "s3a://") for argument in table.args]


def test_a_table_is_maintained_under_mixed_schemes_and_awkward_names(dredge, s3, new_s3_table):
    maintain(dredge, s3, new_s3_table(partition_by=["part"]))


@pytest.mark.slow
def test_both_formats_are_maintained_on_seaweedfs_too(dredge, tmp_path):
    with seaweedfs(tmp_path) as s3:
        for kind in (S3Delta, S3Iceberg):
            maintain(dredge, s3, kind(s3, tmp_path, partition_by=["part"]))


def maintain(dredge, s3, table):
    """S15: only the planted orphans go, though s3 and s3a are mixed and partition values need escapes."""
    dredge.env |= s3.env
    table.append(awkward_rows(0))
    is_delta = table.format == "delta"
    if not is_delta:
        data_path = {"write.data.path": table.location.replace("s3://", "s3a://") + "/data"}
        table.load().transaction().set_properties(data_path | FEW_OLD_VERSIONS).commit_transaction()
    for commit in (1, 2):
        table.append(awkward_rows(commit))
    rows, sources = table.read(), set(map(str, table.data_files()))
    assert dredge.json("inspect", *table.args)["data_files"] == 3 * len(AWKWARD)
    digest = dredge.json("verify", *table.args)["digest"]

    if is_delta:
        time.sleep(1)  # S3 keeps whole seconds, and a log is not cut at a commit that shares its time.
    else:
        assert dredge.json("rewrite-manifests", *table.args, VOUCH)["outcome"] == "done"
    dredge("compact", *as_s3a(table), VOUCH, "--min-input-files=2", "--sort=id")
    assert len(table.data_files()) == len(AWKWARD)
    assert_same_rows(table.read(), rows)
    assert dredge.json("verify", *table.args)["digest"] == digest
    assert {version["state"] for version in dredge.json("history", *table.args)["versions"]} == {"readable"}
    if is_delta:
        dredge("checkpoint", *table.args, VOUCH, "--force")

    later = timedelta(days=40)
    reader = [
        "--reader",
        "--holder=export",
        "--ttl=1h",
        "--at",
        dredge.json("history", *table.args)["versions"][-2]["version"],
    ]
    lease = dredge.json("lease", "acquire", *as_s3a(table), *reader, later=later)["id"]
    expire = ["expire", *table.args, VOUCH, "--yes", "--retain-last=1"]
    dredge(*expire, later=later)
    assert sources <= table.keys()
    dredge("lease", "release", *table.args, lease, later=later)
    report = dredge.json(*expire, later=later)
    assert not sources & table.keys() and report["deleted_files"] >= len(sources)
    assert dredge.json("clean-metadata", *table.args, VOUCH, "--yes", later=later)["deleted_files"] > 0

    kept = table.keys()
    planted = {"data/part=a b/50%25 +#?.parquet", "stray.parquet"}
    for name in planted | {"_hidden/x", "data/.y"}:
        table.put(name)
    assert dredge.json("orphans", "mark", *as_s3a(table), later=later)["new_marks"] == len(planted)
    dredge("orphans", "sweep", *table.args, VOUCH, "--yes", later=later + timedelta(days=2))
    assert table.keys() == kept | {"_hidden/x", "data/.y"}
    assert dredge.json("verify", *table.args, "--files", later=later)["missing_files"] == 0
    assert_same_rows(table.read(), rows)


def test_a_table_at_the_root_of_a_bucket_is_maintained(dredge, s3, tmp_path):
    dredge.env |= s3.env
    table = S3Delta(s3, tmp_path, prefix="").fill(commits=2)
    rows, later = table.read(), timedelta(days=8)
    dredge("compact", table.location + "/", VOUCH, "--min-input-files=2")
    assert dredge.json("vacuum", *table.args, VOUCH, "--yes", later=later)["deleted_files"] == 2
    assert_same_rows(table.read(), rows)


def test_history_names_a_file_that_is_gone(dredge, s3, new_s3_table):
    dredge.env |= s3.env
    table = new_s3_table().fill(commits=1)
    (first,) = table.data_files()
    table.delete("id < 5")
    table.remove(str(first))
    versions = dredge.json("history", *table.args)["versions"]
    assert (versions[0]["state"], versions[-1]["state"]) == ("rebuildable", "readable")
    assert first.name in versions[0]["obstacle"]
