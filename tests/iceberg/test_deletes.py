"""Which deletes apply to which rows, when they are dropped, and which spoil a compaction under way."""

import math

import pyarrow as pa
import pytest

from harness.rows import folder_snapshot
from iceberg.handmade import DELETED_PATH, by_part, vector_blob
from iceberg.support import (
    ADDED,
    after_planning,
    assert_sound_commit,
    before_commit,
    entries,
    live_files,
    local,
    tip,
)


def compact(dredge, table, *args, **options):
    return dredge.json("compact", *table.args, "--min-input-files", 1, *args, **options)


def live_deletes(table):
    return {file["file_path"] for file in live_files(table.metadata()) if file["content"]}


def paths(*files):
    return {file["file_path"] for file in files}


def test_positions_count_across_row_groups_in_any_order_and_match_by_the_exact_path(dredge, handmade):
    table = handmade()
    data = table.data(range(30), row_group_size=10)
    respelled = {"file_path": str(local(data["file_path"]))}
    pairs = [(data, 29), (data, 0), (respelled, 5), (data, 10), (data, 9), (data, 29)]
    table.commit(data, table.position_deletes(pairs, {"row": pa.array([{"id": 1}] * len(pairs))}))
    expected = sorted(set(range(30)) - {0, 9, 10, 29})
    assert table.ids() == expected

    compact(dredge, table)

    assert table.ids() == expected and not live_deletes(table)


def test_position_deletes_spare_newer_files_and_other_partitions(dredge, handmade):
    """So say the specification and Java. PyIceberg applies a file that it has read to all that it names."""
    table = handmade()
    old, new, beside = (table.data([first, first + 1], part=first // 20) for first in (0, 10, 20))
    table.commit(old, beside)
    table.commit(table.position_deletes([(old, 0), (new, 0), (beside, 0)], part=0))
    for_old_alone = table.position_deletes([(new, 1)], part=0) | {"referenced_data_file": old["file_path"]}
    table.commit(new, for_old_alone, table.position_deletes([(old, 0)], part=0))

    assert compact(dredge, table)["removed_files"] == 3

    assert table.ids() == [1, 10, 11, 20, 21]


def test_a_vector_replaces_position_deletes_and_equality_deletes_come_on_top(dredge, handmade):
    table = handmade(version=3)
    masked, plain = table.data(range(5)), table.data(range(10, 13))
    own = table.position_deletes([(masked, 1)]) | {"referenced_data_file": masked["file_path"]}
    table.commit(masked, plain, own, table.position_deletes([(masked, 0), (plain, 0)]))
    table.commit(*table.vectors((masked, [2])), table.equality_deletes([3]))

    compact(dredge, table)

    assert table.ids() == [0, 1, 4, 11, 12] and not live_deletes(table)
    summary = tip(table.metadata())["summary"]
    assert {key: value for key, value in summary.items() if "delete" in key or "dvs" in key} == {
        "deleted-data-files": "2",
        "deleted-records": "8",
        "removed-delete-files": "4",
        "removed-position-delete-files": "2",
        "removed-equality-delete-files": "1",
        "removed-dvs": "1",
        "removed-position-deletes": "4",
        "removed-equality-deletes": "1",
        "total-delete-files": "0",
        "total-position-deletes": "0",
        "total-equality-deletes": "0",
    }


@pytest.mark.parametrize(
    ("rows", "encode", "fields", "words"),
    [
        ([1], lambda rows: vector_blob(rows, magic=b"\x64\x39\xd3\xd1"), {}, "its magic is wrong"),
        ([1], vector_blob, {"record_count": 2}, "the manifest says 2"),
        ([1], vector_blob, {"referenced_data_file": None}, "no size or no data file"),
        ([3], vector_blob, {}, "which has 3 rows"),
    ],
)
def test_a_vector_that_cannot_be_trusted_is_never_applied(dredge, handmade, rows, encode, fields, words):
    table = handmade(version=3)
    data = table.data(range(3))
    table.commit(data, table.vectors((data, rows), encode=encode)[0] | fields)
    before = folder_snapshot(table.folder)

    assert words in compact(dredge, table, status=1)["error"]["message"]
    assert folder_snapshot(table.folder) == before


def test_a_source_without_a_surviving_row_is_only_removed(dredge, handmade):
    table = handmade()
    table.commit(table.data([1, 2]))
    table.commit(table.equality_deletes([1, 2]))

    compact(dredge, table)

    assert live_files(table.metadata()) == [] and table.ids() == []


def test_equality_deletes_of_a_spec_of_void_fields_are_global(dredge, handmade):
    """Such a spec is what is left when a v1 table drops its partition fields."""
    table = handmade()
    table.specs.append({"spec-id": 2, "fields": by_part("void")})
    table.commit(table.data([1, 2], part=0), table.data([1, 3], part=1))
    deletes = table.equality_deletes([1], spec=2, part=None)
    table.commit(deletes)

    compact(dredge, table, "--where", "part = 0")
    assert live_deletes(table) == paths(deletes)
    compact(dredge, table)

    assert table.ids() == [2, 3]


def test_partitions_are_equal_by_their_bits_and_their_spec(dredge, handmade):
    table = handmade(part_type="double")
    table.specs.append({"spec-id": 2, "fields": by_part()})
    values = [0.0, -0.0, math.nan, None]
    table.commit(*(table.data([1, 10 + n], part=value) for n, value in enumerate(values)))
    table.commit(table.data([1, 14], spec=2, part=None))
    table.commit(*(table.equality_deletes([1], part=value) for value in (-0.0, -math.nan, None)))

    compact(dredge, table)

    kept = [(row["id"], repr(row["part"])) for row in table.read().to_pylist() if row["id"] == 1]
    assert sorted(kept) == [(1, "0.0"), (1, "None")] and table.ids("id > 1") == [10, 11, 12, 13, 14]


def test_a_delete_file_is_dropped_just_when_no_live_file_can_be_its_subject(dredge, handmade):
    """The oldest data of partition 0 has the sequence number 2, and that of the table 1."""
    table = handmade()
    live, gone = table.data([1, 2], part=0), {"file_path": "file:///gone.parquet"}

    def positions(target, lower=None, upper=None, part=0, **fields):
        bounds = {"lower_bounds": lower, "upper_bounds": upper}
        for name, file in bounds.items():
            fields[name] = file and [{"key": DELETED_PATH, "value": file["file_path"].encode()}]
        return table.position_deletes([(target, 0)], part=part) | fields

    table.commit(table.data([5], part=1), positions(gone), table.equality_deletes([9]))
    staying = [positions(gone), table.equality_deletes([9])]
    table.commit(live, *staying, table.equality_deletes([9], part=0))
    later = [table.equality_deletes([9], part=0), positions(live, live, live), positions(gone, gone, live)]
    targetless = [positions(gone, gone, gone), positions(gone, referenced_data_file=gone["file_path"])]
    table.commit(*later, *targetless, positions(gone, part=7), table.equality_deletes([9], part=7))

    report = dredge.json("compact", *table.args, "--max-bytes", 1)

    assert (report["removed_files"], report["removed_delete_files"]) == (0, 7)
    assert live_deletes(table) == paths(*staying, *later)
    assert_sound_commit(table.metadata())


def test_a_dangling_delete_stays_if_a_rival_gives_it_a_subject(dredge, handmade):
    table = handmade()
    table.commit(table.data([5], part=1))
    deletes = table.equality_deletes([1], part=0)
    table.commit(deletes, table.equality_deletes([1], part=2))
    hook = before_commit(lambda: table.commit(table.data([1, 2], part=0), sequence_number=1))

    assert dredge.json("compact", *table.args, hook=hook)["removed_delete_files"] == 1
    assert live_deletes(table) == paths(deletes)


def test_outputs_take_their_snapshots_sequence_number_and_the_commit_the_next_of_any_branch(dredge, handmade):
    """With the table's last number, the outputs would escape the deletes if main moved on to that branch."""
    table = handmade()
    base = table.commit(table.data([1]), table.data([2]))
    last = table.commit(table.equality_deletes([1]), branch="side")

    compact(dredge, table)

    metadata = table.metadata()
    assert [entry["sequence_number"] for entry in entries(metadata) if entry["status"] == ADDED] == [base]
    assert (tip(metadata)["parent-snapshot-id"], tip(metadata)["sequence-number"]) == (base, last + 1)
    assert metadata["last-sequence-number"] == last + 1 and table.ids() == [1, 2]


def add_again(table, source):
    table.commit(remove=[source])
    table.commit(source)


def leave_a_gap(table, _):
    table.commit()
    table.commit()
    del table.document["snapshots"][1]


def map_names(table, _):
    table.document["properties"]["schema.name-mapping.default"] = "[]"


RIVALS = {
    "added again": add_again,
    "deleted rows of": lambda table, source: table.commit(
        table.position_deletes([(source, 0)]), operation="append"
    ),
    "rewrote the equality deletes of": lambda table, _: table.commit(
        table.equality_deletes([1]), operation="replace", sequence_number=2
    ),
    "expired its history": leave_a_gap,
    "name mapping": map_names,
    "replaced it": lambda table, _: table.document["refs"]["main"].update(type="tag"),
}


@pytest.mark.parametrize("words", RIVALS)
def test_a_rival_is_judged_by_the_state_that_it_leaves_and_not_by_its_label(dredge, handmade, words):
    table = handmade()
    source = table.data([1, 2])
    table.commit(source)
    table.commit(table.data([3]))
    del table.document["snapshots"][0]

    def rival():
        RIVALS[words](table, source)
        table.publish()

    assert words in compact(dredge, table, hook=after_planning(rival), status=4)["error"]["message"]
    assert table.metadata() == table.document


def test_a_base_that_is_expired_meanwhile_is_still_known_as_a_parent(dredge, handmade):
    table = handmade()
    table.commit(table.data([1]), table.data([2]))

    def append_and_expire():
        table.commit(table.data([3]))
        del table.document["snapshots"][0]
        table.publish()

    assert compact(dredge, table, hook=after_planning(append_and_expire))["removed_files"] == 2
    assert table.ids() == [1, 2, 3]


def test_a_tag_is_not_compacted(dredge, handmade):
    table = handmade()
    table.document["refs"]["audit"] = {"snapshot-id": 1, "type": "tag"}
    table.commit(table.data([1]), table.data([2]))
    assert "audit is a tag" in compact(dredge, table, "--branch", "audit", status=2)["error"]["message"]
