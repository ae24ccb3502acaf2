"""Sorts and Spark's orders past a limit."""

import pyarrow as pa
import pytest

from tests.delta import log

pytestmark = pytest.mark.slow
MIB = 1 << 20


def test_a_z_order_of_many_columns(refused, dredge, tmp_path):
    folder, names = tmp_path / "lake", [f"c{number}" for number in range(33)]
    adds = [log.add(folder, pa.table({name: [row] for name in names})) for row in range(5)]
    log.commit(folder, log.protocol(), log.metadata([log.column(name) for name in names]), *adds)
    refused("compact", folder, f"--zorder={','.join(names)}", words=["at most 32 columns"], status=2)
    dredge("compact", folder, f"--zorder={','.join(names[:32])}")
    assert len(log.actions(folder, "remove")) == 5


def test_a_long_row_in_a_sort_that_spills(refused, tmp_path):
    folder, names = tmp_path / "lake", ["a", "b", "c"]
    adds = [
        log.add(folder, pa.table({name: [bytes([row]) * 3 * (MIB // 2)] for name in names}))
        for row in range(5)
    ]
    log.commit(folder, log.protocol(), log.metadata([log.column(name, "binary") for name in names]), *adds)
    words = [folder, "a row of more than 4.0 MiB is too large to sort", "raise --memory"]
    refused("compact", folder, "--sort=a", words=words)


def test_a_large_order_for_a_worker(refused):
    words = ["more than half of the worker's memory", "raise --spark-worker-memory"]
    refused("worker", stdin=bytes(16 * MIB + 1), words=words)
