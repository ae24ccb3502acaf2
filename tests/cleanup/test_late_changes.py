"""What changes between an expiry's plan and its commit, or between its commit and its deletions."""

import json
from datetime import timedelta

import pytest

from cleanup.expired import LATER, after_the_plan, existing, once, reasons, set_property
from cleanup.terminal import converse
from harness.hooks import FAIL
from harness.leases import acquire, lease_folder

of_iceberg = pytest.mark.parametrize("written_once", ["iceberg"], indirect=True)
of_delta = pytest.mark.parametrize("written_once", ["delta"], indirect=True)


def expire(dredge, table, **options):
    return dredge.json("expire", *table.args, "--yes", later=LATER, all_events=True, **options)


def snapshot_ids(table):
    return {snapshot.snapshot_id for snapshot in table.load().snapshots()}


def tag(table, **settings):
    table.load().manage_snapshots().create_tag(table.old_version, "audit", **settings).commit()


@of_delta
@pytest.mark.parametrize(
    "key",
    [
        "delta.deletedFileRetentionDuration",
        "dredge.audit-window",
        "dredge.rollback-window",
        "dredge.writer-marker-retention",
    ],
)
def test_a_retention_that_is_raised_after_the_plan_stops_the_deletion(dredge, table, key):
    hook = after_the_plan(lambda: set_property(table, key, "interval 30 days"))
    assert "retention was raised" in expire(dredge, table, hook=hook, status=4)["error"]["message"]
    assert existing(table.retired) == table.retired


@of_iceberg
def test_a_count_that_is_raised_after_the_plan_stops_the_deletion_of_a_backlog(dredge, table):
    expire(
        dredge, table, hook=lambda event, file: event == "remove" and ".parquet" in file and FAIL, status=7
    )
    hook = after_the_plan(lambda: set_property(table, "history.expire.min-snapshots-to-keep", "9"))
    assert "retention was raised" in expire(dredge, table, hook=hook, status=4)["error"]["message"]
    assert existing(table.retired) == table.retired


@of_iceberg
@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("history.expire.max-snapshot-age-ms", str(10**12)),
        ("history.expire.min-snapshots-to-keep", "9"),
        ("dredge.rollback-window", "30d"),
        ("dredge.writer-marker-retention", "30d"),
    ],
)
def test_a_retention_that_is_raised_before_the_commit_costs_no_snapshot(dredge, table, key, value):
    before = snapshot_ids(table)
    report = expire(
        dredge, table, hook=after_the_plan(lambda: set_property(table, key, value)), status=(4, 7)
    )
    assert snapshot_ids(table) == before and key in report["error"]["message"]


@of_iceberg
def test_a_plan_that_was_waited_for_is_made_again(dredge, table):
    status, _, report = converse(dredge, [*table.args, "--json"], lambda child: tag(table) or b"y\n")
    assert status == 0 and [held["reason"] for held in json.loads(report)["held_versions"]] == ["tag audit"]


@of_iceberg
def test_a_rivals_tag_that_is_past_its_age_waits_for_the_next_plan(dredge, table):
    expire(dredge, table, hook=after_the_plan(lambda: tag(table, max_ref_age_ms=1)))
    assert "audit" in table.load().refs()


@of_iceberg
def test_a_snapshot_that_a_rival_releases_waits_for_the_next_plan(dredge, table):
    tag(table)
    hook = after_the_plan(lambda: table.load().manage_snapshots().remove_tag("audit").commit())
    assert expire(dredge, table, hook=hook)["dropped_versions"] and table.old_version in snapshot_ids(table)


@of_iceberg
def test_a_rival_that_expires_a_leased_snapshot_stops_the_commit(dredge, table):
    acquire(dredge, table, "--at", table.old_version, ttl="30d")
    rest = snapshot_ids(table) - {table.old_version}
    hook = after_the_plan(
        lambda: table.load().maintenance.expire_snapshots().by_id(table.old_version).commit()
    )
    expire(dredge, table, hook=hook, status=3)
    assert snapshot_ids(table) == rest


@of_iceberg
def test_a_leased_snapshot_that_is_gone_stops_plans_and_searches(dredge, table):
    acquire(dredge, table, "--at", table.old_version)
    table.load().maintenance.expire_snapshots().by_id(table.old_version).commit()
    for command in (["expire", "--dry-run"], ["orphans", "mark"]):
        assert "another program has expired" in dredge(*command, *table.args, status=3).stderr


@of_iceberg
def test_a_lease_from_before_the_table_had_a_uuid_holds(dredge, table):
    acquire(dredge, table, "--at", table.old_version, ttl="30d")
    (path,) = lease_folder(table).iterdir()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"table_uuid": ""}))
    expire(dredge, table)
    assert table.read(version=table.old_version).num_rows == 23


@of_iceberg
def test_an_expiry_commits_nothing_once_paused(dredge, table):
    before = snapshot_ids(table)
    expire(dredge, table, hook=after_the_plan(lambda: dredge("pause", "--all")), status=3)
    assert snapshot_ids(table) == before


@of_iceberg
def test_an_expiry_commits_nothing_once_its_intent_has_lapsed(dredge, table):
    """Its first attempt stalls and loses, and a lease may have been granted before the second."""
    before = snapshot_ids(table)
    rival = once("written", ".metadata.json", lambda: set_property(table, "comment", "first"))
    report = expire(dredge, table, hook=rival, env={"DREDGE_MS_PER_FILE": 16 * 60_000}, status=4)
    assert "lapsed" in report["error"]["message"] and snapshot_ids(table) == before


@of_delta
def test_a_deletion_that_has_lost_its_lock_stops(dredge, table):
    idle = ["expire", *table.args, "--older-than=900d"]
    rival = once("remove", ".parquet", lambda: dredge(*idle, later=LATER + timedelta(minutes=61)))
    report = expire(dredge, table, hook=rival, env={"DREDGE_MS_PER_REMOVE": 10 * 60_000}, status=7)
    assert "took over" in report["error"]["message"] and len(existing(table.retired)) == 2


@of_delta
def test_a_file_that_cannot_be_looked_at_stays(dredge, table):
    file = min(table.retired)
    report = expire(
        dredge, table, hook=after_the_plan(lambda: file.unlink() or file.symlink_to(file)), status=7
    )
    assert set(reasons(report["failed"])) == {file} and file.is_symlink()


@of_delta
def test_a_lease_that_appears_after_the_last_plan_is_honoured(dredge, table, tmp_path):
    acquire(dredge, table, "--at", table.old_version, ttl="30d")
    (lease,) = lease_folder(table).iterdir()
    aside = lease.rename(tmp_path / "lease")
    steps = [
        after_the_plan(lambda: None),
        once("list", "_dredge", lambda: None),  # The plan is found to be fresh.
        once("list", "_dredge", lambda: aside.rename(lease)),
    ]

    report = expire(
        dredge, table, hook=lambda *event: next((s for s in steps if not s.fired), steps[0])(*event)
    )

    assert reasons(report["spared"]) == dict.fromkeys(table.retired, "a retained version needs it")
