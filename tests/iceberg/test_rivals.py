"""Rivals that change what a compaction's source means without removing it."""

import pytest

from iceberg.support import after_planning, live_files


def move_to_a_partition(table, source):
    table.live[0]["data_file"] = source | {"spec": 1, "partition": {"part": 0}}
    table.commit()


def renumber(table, source):
    source["first_row_id"] = 100
    table.commit()


def delete_in_orc(table, source):
    table.commit(table.position_deletes([(source, 0)]) | {"file_format": "ORC"})


def delete_by_another_column(table, source):
    table.commit(table.equality_deletes([1]) | {"equality_ids": [50]})


RIVALS = {
    "live twice": (2, lambda table, source: table.commit(source, sequence_number=1), "added again"),
    "other partition": (2, move_to_a_partition, "added again"),
    "new row ids": (3, renumber, "gave row ids to"),
    "new vector": (3, lambda table, source: table.commit(*table.vectors((source, [0]))), "deleted rows of"),
    "deletes in ORC": (2, delete_in_orc, "deleted rows of"),
    "unknown column": (2, delete_by_another_column, "a column that the new files lack"),
}


@pytest.mark.parametrize("kind", RIVALS)
def test_a_rival_that_touches_a_source_wins(dredge, handmade, kind):
    version, rival, words = RIVALS[kind]
    table = handmade(version=version)
    source = table.data([1, 2])
    table.commit(source, table.data([3]))

    hook = after_planning(lambda: rival(table, source))
    report = dredge.json("compact", *table.args, "--min-input-files=2", hook=hook, status=4)

    assert words in report["error"]["message"] and table.metadata() == table.document


def test_an_equality_delete_that_lands_meanwhile_outlives_the_sources(dredge, handmade):
    table = handmade()
    table.commit(table.data([1, 2]), table.data([3]))
    deletes = table.equality_deletes([1])

    dredge("compact", *table.args, "--min-input-files=2", hook=after_planning(lambda: table.commit(deletes)))

    output, kept = sorted(live_files(table.metadata()), key=lambda file: file["content"])
    assert (output["record_count"], kept["file_path"]) == (3, deletes["file_path"])
