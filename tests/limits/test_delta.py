"""Delta logs past a limit."""

import json
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.delta import log

pytestmark = pytest.mark.slow
MIB = 1 << 20
MANY_OBJECTS = "[" + "{}," * MIB + "{}]"  # 800 MiB as a tree.


@pytest.fixture
def folder(tmp_path):
    log.create(tmp_path / "lake")
    return tmp_path / "lake"


def test_a_long_line(refused, folder):
    path = log.commit(folder, {"commitInfo": {"note": "x" * 65 * MIB}})
    refused("compact", folder, words=[path, "a line of more than 64 MiB"])


@pytest.mark.parametrize("line", ['{"commitInfo":%s}', '{"add":{"path":"a[","size":1,"tags":%s}}'])
def test_a_deep_line(refused, dredge, folder, line):
    path = log.commit(folder)
    path.write_text(line % ('{"a":' * 100 + "1" + "}" * 100))
    dredge("inspect", folder)
    path.write_text(line % ('{"a":' * 100_000))
    refused("compact", folder, words=[path, "nested deeper than 100 levels"])


def test_an_action_that_is_huge_once_parsed(refused, folder):
    log.commit(folder, {"metaData": log.metadata()["metaData"] | {"more": json.loads(MANY_OBJECTS)}})
    refused("compact", folder, words=[folder, "metaData", "memory limit of 32.0 MiB", "raise --memory"])


def test_a_checksum_that_is_huge_once_parsed_does_not_count_as_absent(refused, folder):
    path = log.log_file(folder, 0, "crc")
    path.write_text(f'{{"numFiles": 6, "more": {MANY_OBJECTS}}}')
    refused("compact", folder, words=[path, "memory limit of 32.0 MiB"])


@pytest.mark.parametrize(
    ("name", "command"), [(f"{0:020}.crc", ["compact"]), ("_last_checkpoint", ["checkpoint", "--force"])]
)
def test_a_large_file_beside_the_commits(refused, folder, name, command):
    with (folder / "_delta_log" / name).open("wb") as file:
        file.truncate(65 * MIB)
    refused(*command, folder, words=[name, "limit of 64.0 MiB"])


def test_a_deep_schema(refused, folder):
    kind = "long"
    for _ in range(33):
        kind = {"type": "array", "elementType": kind, "containsNull": True}
    log.commit(folder, log.metadata([log.column("id"), log.column("deep", kind)]))
    refused("compact", folder, words=["column deep is nested deeper than 32 levels"])


def test_many_partition_columns(refused, folder):
    log.commit(folder, log.metadata(partition_by=["id"] * 257))
    refused("compact", folder, words=[folder, "more than 256 partition columns"])


def test_a_large_deletion_vector(refused, tmp_path):
    folder = tmp_path / "lake"
    (add,) = log.create(folder, files=1)
    vector = log.vector(folder, [1]) | {"sizeInBytes": 65 * MIB}
    log.commit(folder, log.remove(add), log.changed(add, deletionVector=vector))
    refused("verify", folder, words=[add["add"]["path"], "larger than 64 MiB"])


@pytest.mark.parametrize("is_native", [False, True])
def test_a_deletion_vector_past_row_2_to_the_32(refused, tmp_path, is_native):
    folder = tmp_path / "lake"
    (add,) = log.create(folder, files=1)
    usual = log.bitmap([1], is_native)
    if is_native:
        data = usual[:4] + struct.pack("<I", 2) + usual[8:] * 2
    else:
        data = usual[:12] + struct.pack("<I", 1) + usual[16:]
    vector = {"storageType": "i", "pathOrInlineDv": log.z85(data), "sizeInBytes": len(data), "cardinality": 1}
    log.commit(folder, log.remove(add), log.changed(add, deletionVector=vector))
    refused("verify", folder, words=[add["add"]["path"], "2^32 or more"])


def test_more_live_files_than_fit(refused, folder):
    add = {"partitionValues": {}, "size": 1}
    log.commit(folder, *({"add": add | {"path": f"{number:04000}"}} for number in range(10_000)))
    refused("compact", folder, words=[folder, "memory limit of 32.0 MiB", "raise --memory"])


def test_a_checkpoint_that_names_one_sidecar_without_end(refused, folder):
    names = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int32()), 1_000_000), ["x" * 200])
    path = log.log_file(folder, 0, "checkpoint.parquet")
    pq.write_table(pa.table({"sidecar": pa.StructArray.from_arrays([names], ["path"])}), path)
    refused("compact", folder, words=[path, "memory limit of 32.0 MiB"])
