"""What changes while a folder is listed, or after a sweep has made its plan."""

import itertools

import pytest

from cleanup.expired import after_the_plan, once, set_property
from delta import log
from harness.hooks import FAIL
from harness.leases import acquire
from iceberg.support import edit_metadata
from orphans.support import add_table, paths, plant, reasons

OTHER_UUID = "0b0e6a5e-0000-4000-8000-000000000000"
each_identity = pytest.mark.parametrize("key", ["table-uuid", "location"])


def change_identity(table, key):
    value = OTHER_UUID if key == "table-uuid" else (table.root / "moved").as_uri()
    edit_metadata(table, lambda metadata: metadata.update({key: value}))


def stopped_sweep(orphans, hook, *args, status=4):
    """Marks, and gives the message with which the sweep ends."""
    assert orphans.stray in paths(orphans.mark(*args)["files"])
    report = orphans.sweep(*args, hook=hook, all_events=True, status=status)
    assert orphans.stray.exists()
    return report["error"]["message"]


@each_identity
def test_a_table_that_is_replaced_or_moved_during_the_listing_gets_no_marks(iceberg, key):
    hook = once("list", "/data", lambda: change_identity(iceberg.table, key))
    assert (
        "while its folder was listed"
        in iceberg.mark(hook=hook, all_events=True, status=4)["error"]["message"]
    )


def test_a_neighbour_that_arrives_during_the_listing_is_seen(iceberg):
    table = iceberg.table
    hook = once(
        "list", "/data", lambda: table.catalog.register_table("shop.twin", table.load().metadata_location)
    )
    assert "shop.twin" in iceberg.mark(hook=hook, all_events=True, status=3)["error"]["message"]


@each_identity
def test_a_table_that_is_replaced_or_moved_after_the_plan_loses_no_file(iceberg, key):
    assert "replaced or moved" in stopped_sweep(
        iceberg, after_the_plan(lambda: change_identity(iceberg.table, key))
    )


@each_identity
def test_a_table_that_is_replaced_or_moved_before_a_batch_loses_no_file(iceberg, key):
    announced = after_the_plan(lambda: None)
    change = once(
        "list", "_dredge", lambda: change_identity(iceberg.table, key)
    )  # The guard has just loaded it.
    stopped_sweep(iceberg, lambda *event: (change if announced.fired else announced)(*event))


def test_a_table_that_turns_gc_off_after_the_plan_loses_no_file(iceberg):
    hook = after_the_plan(lambda: set_property(iceberg.table, "gc.enabled", "false"))
    assert "gc.enabled" in stopped_sweep(iceberg, hook, status=3)


@pytest.mark.parametrize("key", ["gc.enabled", "dredge.enabled", "table-uuid"])
def test_a_neighbour_that_objects_or_is_replaced_after_the_plan_stops_the_sweep(iceberg, key):
    other = add_table(iceberg.table, iceberg.table.folder / "sub")
    hook = after_the_plan(
        lambda: change_identity(other, key) if key == "table-uuid" else set_property(other, key, "false")
    )
    assert str(other.folder) in stopped_sweep(iceberg, hook, "--shared-with", other.name, status=(3, 4))


def test_a_neighbours_retention_that_is_raised_after_the_plan_stops_the_sweep(delta):
    other = delta.table.folder / "sub"
    log.commit(other, log.protocol(), log.metadata())
    raised = log.metadata(properties={"delta.deletedFileRetentionDuration": "90 days"})
    hook = after_the_plan(lambda: log.commit(other, raised))
    assert "retention was raised" in stopped_sweep(delta, hook, "--shared-with", other)


def test_a_late_lease_covers_its_prefix_in_a_neighbour_that_is_named_through_a_link(
    dredge, iceberg, tmp_path
):
    (tmp_path / "alias").symlink_to(iceberg.table.folder)
    other = add_table(iceberg.table, tmp_path / "alias" / "sub")
    staged = plant(iceberg.table.folder / "sub" / "staging" / "part.parquet")
    iceberg.mark("--shared-with", other.name)
    hook = after_the_plan(lambda: acquire(dredge, other, "--prefix=staging", kind="writer", ttl="3d"))

    report = iceberg.sweep("--shared-with", other.name, hook=hook)

    assert paths(report["files"]) == {iceberg.stray} and "export" in reasons(report)[staged]


@pytest.mark.parametrize("is_late", [False, True], ids=["before the plan", "after the plan"])
def test_a_lease_covers_the_manifests_that_a_neighbour_writes_outside_its_folder(dredge, iceberg, is_late):
    theirs = iceberg.table.folder / "theirs"
    other = add_table(iceberg.table, iceberg.table.root / "far", **{"write.metadata.path": theirs.as_uri()})
    manifest = plant(theirs / "uncommitted-m0.avro")
    iceberg.mark("--shared-with", other.name)

    def lease():
        acquire(dredge, other, "--prefix=data", kind="writer", ttl="3d")

    report = iceberg.sweep("--shared-with", other.name, hook=after_the_plan(lease) if is_late else lease())

    assert paths(report["files"]) == {iceberg.stray} and "export" in reasons(report)[manifest]


def test_any_failed_listing_of_the_leases_stops_a_sweep(delta):
    delta.mark()
    for failing in itertools.count():
        answers = [None] * failing + [FAIL]

        def hook(event, file, answers=answers):
            return event == "list" and "_dredge" in file and answers and answers.pop(0)

        report = delta.sweep(hook=hook, all_events=True, status=(0, 1))
        if answers:
            break
        assert "_dredge/leases" in report["error"]["message"] and delta.stray.exists()
    assert failing > 1 and not delta.stray.exists()
