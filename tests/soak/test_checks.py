"""The soak's checks can fail."""

import time

import pytest

from tests.soak import gauges, lake
from tests.soak.readers import check_retained
from tests.soak.record import Record, Rows, values_of
from tests.soak.stage import Stage
from tests.soak.terms import Terms
from tests.soak.writers import commit


def test_the_record_takes_either_side_of_an_unknown_write_and_nothing_else():
    record, old, new = Record(), Rows(0, 10), Rows(0, 12, generation=1)
    batch = record.new_batch()
    before = time.monotonic()
    record.begin(batch, old)
    record.landed(batch)
    record.begin(batch, Rows(5, 10))
    record.rejected(batch)
    record.begin(batch, new)
    now = time.monotonic()
    record.check(values_of(old)[:0], before, now)
    for right in (old, new):
        record.check(values_of(right), now, now)
    doubled = values_of(old).take([*range(10), 3])
    for wrong in [doubled, *map(values_of, [Rows(0, 0), Rows(5, 10), Rows(0, 10, 1), Rows(-1, 10)])]:
        with pytest.raises(AssertionError):
            record.check(wrong, now, now)


@pytest.mark.slow
def test_a_lost_file_of_an_earlier_version_is_found_and_fails_a_writer(s3, tmp_path):
    terms = Terms.long(minutes=1, seed=1)
    stage = Stage(terms, tmp_path)
    for table in lake.create_tables(tmp_path, terms, s3):
        table.append(values_of(Rows(0, 10)))
        earlier = table.data_files()
        table.delete("id < 4")
        check_retained(stage, table)
        table.folder.remove(min(earlier - table.data_files()))
        with pytest.raises(AssertionError, match="is broken"):
            check_retained(stage, table)
        table.folder.remove(min(table.data_files()))
        with pytest.raises(Exception, match=r"(?i)not ?found|no such file|not exist"):
            commit(
                stage,
                table,
                "delete",
                table.record.new_batch(),
                Rows(6, 10),
                lambda t=table: t.delete("id < 6"),
            )


@pytest.mark.parametrize(("gauge", "leak_per_job"), [("memory_bytes", 4096), ("descriptors", 0.01)])
def test_a_leak_shows_and_a_burst_does_not(gauge, leak_per_job):
    level = gauges.Reading(8 * gauges.MIB, 30, 12, 300, 0, 0)

    def life(extra):
        return [level._replace(**{gauge: getattr(level, gauge) + extra(job)}) for job in range(4000)]

    gauges.check_flat(life(lambda job: 10**8 * (job > 3000 and job % 3 == 0)))
    with pytest.raises(AssertionError, match=gauge):
        gauges.check_flat(life(lambda job: job * leak_per_job))
