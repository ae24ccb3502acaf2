"""Deletion vectors in every layout, applied by dredge and judged by deltalake."""

import struct
import zlib

import pytest
from pyroaring import BitMap

from tests.delta import log


def test_s19_removes_repeat_the_vector_so_that_no_row_doubles(dredge, table):
    adds = log.create(table.folder)
    options = [{"storage": "u"}, {"storage": "p"}, {"storage": "i"}, {"native": True}]
    lines = [
        line
        for add, how in zip(adds, options, strict=False)
        for line in log.delete_rows(table.folder, add, [0, 4, 9], **how)
    ]
    log.commit(table.folder, *lines)
    assert dredge.json("inspect", table.folder)["delete_files"] == 4
    dredge("compact", table.folder)
    vectors = {line["add"]["path"]: line["add"]["deletionVector"] for line in lines if "add" in line}
    assert {
        r["path"]: r["deletionVector"] for r in log.actions(table.folder, "remove") if "deletionVector" in r
    } == vectors
    log.assert_ids(table, [i for i in range(50) if i >= 40 or i % 10 not in (0, 4, 9)])
    assert dredge.json("inspect", table.folder)["delete_files"] == 0


@pytest.mark.parametrize("order", [[], ["--zorder", "id"]])
def test_s22_positions_run_on_across_row_groups(dredge, table, order):
    edges = [position for start in range(0, 3000, 500) for position in (start, start + 499)]
    adds = [
        log.add(table.folder, range(first, first + 3000), row_group_size=500)
        for first in range(0, 15_000, 3000)
    ]
    adds = [
        log.changed(add, deletionVector=log.vector(table.folder, edges[i:])) for i, add in enumerate(adds)
    ]
    log.commit(table.folder, log.protocol(both=["deletionVectors"]), log.metadata(), *adds)
    rows = table.read()["id"].to_pylist()
    assert len(rows) == 15_000 - 50
    dredge("compact", table.folder, "--threads", 8, *order)
    assert len(table.data_files()) == 1
    log.assert_ids(table, rows)


def test_s25_vectors_count_after_the_property_is_switched_off(dredge, table):
    adds = log.create(table.folder)
    log.commit(table.folder, *log.delete_rows(table.folder, adds[0], [1]))
    table.load().create_checkpoint()
    log.commit(table.folder, log.metadata(properties={"delta.enableDeletionVectors": "false"}))
    dredge("compact", table.folder)
    table.load().create_checkpoint()
    log.assert_ids(table, set(range(50)) - {1})
    assert dredge.json("verify", table.folder)["rows"] == 49


def test_one_file_holds_many_vectors_of_every_kind_of_container(dredge, table):
    """Bitsets, a run and an array. The last two start past what is read along with the file's first byte."""
    rows, content, adds = 70_000, b"\1", []
    masks = [*(range(first, rows, 2) for first in (0, 1, 0, 1)), range(3, rows - 3), [0, rows - 1]]
    path = table.folder / "vectors.bin"
    for number, mask in enumerate(masks):
        bitmap = BitMap(mask)
        bitmap.run_optimize()
        data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap.serialize()
        vector = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": len(content)}
        vector |= {"sizeInBytes": len(data), "cardinality": len(mask)}
        content += struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
        adds.append(log.add(table.folder, range(number * rows, (number + 1) * rows), deletionVector=vector))
    path.write_bytes(content)
    log.commit(table.folder, log.protocol(both=["deletionVectors"]), log.metadata(), *adds)
    before = table.read().sort_by("id")
    assert len(before) == sum(rows - len(mask) for mask in masks) and vector["offset"] > 32 << 10

    dredge("compact", table.folder)

    assert len(table.data_files()) == 1 and table.read().sort_by("id").equals(before)


def test_a_file_without_surviving_rows_is_only_removed(dredge, table):
    (add,) = log.create(table.folder, files=1)
    log.commit(table.folder, *log.delete_rows(table.folder, add, range(10)))
    dredge("compact", table.folder)
    assert [next(iter(line)) for line in log.lines(table.folder)] == ["commitInfo", "remove"]
    log.assert_ids(table, [])


@pytest.mark.parametrize(
    ("positions", "fields", "damage", "words"),
    [
        ([1, 2], {}, lambda data: data[:-6] + b"\3" + data[-5:], "fails its checksum"),
        ([1, 2], {}, lambda data: data[:-1], "ends early"),
        ([1, 2], {}, lambda data: b"\2" + data[1:], "format version 2"),
        ([1, 2], {"cardinality": 1}, bytes, "deletes 2 rows where the log says 1"),
        ([1, 2], {"sizeInBytes": 30}, bytes, "disagree on its size"),
        ([1, 2], {"sizeInBytes": 2**40}, bytes, "larger than"),
        ([1, 10], {}, bytes, "beyond the file's 10"),
    ],
)
def test_a_vector_that_cannot_be_trusted_is_never_applied(dredge, table, positions, fields, damage, words):
    (add,) = log.create(table.folder, files=1)
    log.commit(
        table.folder,
        log.remove(add),
        log.changed(add, deletionVector=log.vector(table.folder, positions) | fields),
    )
    (path,) = table.folder.glob("ab/*.bin")
    path.write_bytes(damage(path.read_bytes()))
    assert words in dredge("verify", table.folder, status=(1, 3)).stderr
    dredge("compact", table.folder, "--min-input-files", 1, status=(1, 3))
    assert log.newest_version(table.folder) == 1
