"""The hidden files that a crash of dredge leaves go with the orphans, and nothing beside them does."""

import os
from datetime import timedelta

from harness.rows import assert_same_rows
from harness.s3_tables import S3Delta
from orphans.support import plant

LEFT = ["_delta_log/.dredge-7-0.tmp", "_delta_log/.dredge-1f2e.tmp.parquet", ".dredge-1f2e.tmp"]
OTHERS = [
    "_delta_log/.00000000000000000001.json.1f2e.tmp",
    "_delta_log/_sidecars/.dredge-7-1.tmp",
    "_delta_log/.dredge-7-2.tmp/inside",
    "_checkpoints/.dredge-7-3.tmp",
    ".dredge-notes",
]


def test_old_ones_go_also_from_a_delta_log(delta):
    folder, rows = delta.table.folder, delta.table.read()
    left = {plant(folder / name) for name in LEFT}
    for name in OTHERS:
        plant(folder / name)
    plant(folder / "_delta_log/.dredge-8-0.tmp", timedelta(hours=1))
    second_name = folder / "_delta_log/.dredge-9-0.tmp"  # Of a commit, if the crash came just after it.
    os.link(folder / f"_delta_log/{0:020}.json", second_name)
    left.add(second_name)

    delta.mark()
    delta.sweep()

    assert not any(path.exists() for path in left)
    kept = [*OTHERS, "_delta_log/.dredge-8-0.tmp"]
    assert all((folder / name).exists() for name in kept)
    assert_same_rows(delta.table.read(), rows)


def test_old_ones_go_from_among_iceberg_metadata(iceberg):
    left = plant(iceberg.table.folder / "metadata/.dredge-7-0.tmp")
    assert iceberg.clean()[0] == {iceberg.stray, left}


def test_they_go_from_an_object_store(dredge, s3, tmp_path):
    dredge.env |= s3.env
    table = S3Delta(s3, tmp_path).fill(commits=1)
    for name in LEFT + OTHERS:
        table.put(name)
    before = table.keys()
    dredge("orphans", "mark", *table.args, later=timedelta(days=8))
    dredge("orphans", "sweep", *table.args, "--assume-safe-writers", "--yes", later=timedelta(days=10))
    assert before - table.keys() == set(LEFT)
