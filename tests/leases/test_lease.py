"""Acquiring, renewing, releasing and listing."""

import json
import os
import shutil
import time
from datetime import timedelta

import pytest

from delta import log
from harness.hooks import FAIL
from harness.leases import acquire, announce_deletion, lease_files, lease_folder, listed_ids
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, Iceberg, sample_rows
from iceberg.support import edit_metadata


def test_a_lease_is_listed_until_it_is_released_and_disturbs_no_engine(dredge, table):
    rows = table.read()
    assert listed_ids(dredge, table) == [] and not lease_folder(table).exists()
    id = dredge("lease", "acquire", *table.args, "--writer", "--holder=löad", "--ttl=2h").stdout.strip()
    [lease] = dredge.json("lease", "list", *table.args)["leases"]
    assert lease.pop("expires_ms") - lease.pop("acquired_ms") == 7_200_000
    assert lease == {
        "id": id,
        "kind": "writer",
        "holder": "löad",
        "version": str(table.version()),
        "prefix": None,
        "ttl_ms": 7_200_000,
        "lapsed": False,
        "other_table": False,
    }
    shown = dredge("lease", "list", *table.args).stdout
    assert id in shown and f"{table.version()} and later" in shown and "all files" in shown

    assert_same_rows(table.read(), rows)
    table.append(sample_rows(100, 1))
    dredge("lease", "renew", *table.args, id)
    assert dredge.json("lease", "release", *table.args, id)["outcome"] == "done"
    assert lease_files(table) == []
    assert dredge.json("lease", "release", *table.args, id)["outcome"] == "nothing_to_do"
    assert "released" in dredge("lease", "renew", *table.args, id, status=3).stderr


def test_a_dry_run_changes_nothing(dredge, delta):
    id = acquire(dredge, delta)["id"]
    before = folder_snapshot(delta.root)
    planned = acquire(dredge, delta, "--dry-run", "--at", 0)
    assert (planned["outcome"], planned["id"], planned["version"]) == ("planned", None, "0")
    for command in ["renew", "release"]:
        assert dredge.json("lease", command, *delta.args, id, "--dry-run")["outcome"] == "planned"
    assert folder_snapshot(delta.root) == before


def test_a_ref_is_resolved_to_its_snapshot(dredge, tmp_path):
    table = Iceberg(tmp_path).fill(commits=1)
    tagged = table.version()
    table.load().manage_snapshots().create_tag(tagged, "audit").commit()
    table.append(sample_rows(100, 1))
    assert acquire(dredge, table, "--at", "audit")["version"] == str(tagged)
    assert "adit" in acquire(dredge, table, "--at", "adit", status=3)["error"]["message"]
    one_version = [table.load().metadata_location, "--reader", "--holder=x", "--ttl=1h"]
    assert "read-only" in dredge("lease", "acquire", *one_version, status=3).stderr


def test_a_version_whose_files_are_gone_is_refused(dredge, table):
    old, [first, *_] = table.version(), table.data_files()
    table.delete("id >= 0")
    id = acquire(dredge, table, "--at", old)["id"]
    first.unlink()
    assert first.name in acquire(dredge, table, "--at", old, status=3)["error"]["message"]
    assert lease_files(table) == [f"lease-{id}.json"]


def test_mistakes_are_named_and_write_nothing(dredge, delta):
    before = folder_snapshot(delta.root)
    for options, words in [
        ("--holder=x --ttl=1h", "--reader or --writer"),
        ("--reader --writer --holder=x --ttl=1h", "--reader or --writer"),
        ("--reader --ttl=1h", "--holder"),
        ("--reader --holder=x", "--ttl"),
        ("--reader --holder=x --ttl=999ms", "from 1s to 90d"),
        ("--reader --holder=x --ttl=2161h", "from 1s to 90d"),
        ("--reader --holder=\udcff --ttl=1h", "UTF-8"),
        (f"--reader --holder={'x' * 201} --ttl=1h", "200 bytes"),
        ("--reader --holder=x --ttl=1h --prefix=a", "--writer"),
        ("--writer --holder=x --ttl=1h --prefix=a/../..", "not below"),
        (f"--writer --holder=x --ttl=1h --prefix={delta.folder}2/a", "not below"),
    ]:
        assert words in dredge("lease", "acquire", *delta.args, *options.split(), status=2).stderr
    for id in ["../../_delta_log/00000000000000000000", "a/b", "", "a" * 65]:
        for command in ["renew", "release"]:
            assert "not the id" in dredge("lease", command, *delta.args, id, status=2).stderr
    assert folder_snapshot(delta.root) == before
    acquire(dredge, delta, ttl="90d")


def test_a_prefix_is_kept_relative_to_the_table(dredge, delta):
    for given, kept in [("./a//b/", "a/b"), (f"file://{delta.folder}/a", "a"), (".", None)]:
        assert acquire(dredge, delta, "--prefix", given, kind="writer")["prefix"] == kept


@pytest.mark.parametrize(("ttl_minutes", "margin_minutes"), [(30, 3), (600, 5)])
def test_others_honour_a_lease_a_little_longer_than_its_holder(dredge, delta, ttl_minutes, margin_minutes):
    id = acquire(dredge, delta, ttl=f"{ttl_minutes}m")["id"]
    expiry, margin = timedelta(minutes=ttl_minutes), timedelta(minutes=margin_minutes)
    early = timedelta(seconds=45)
    dredge("lease", "renew", *delta.args, id, "--dry-run", later=expiry - early)
    assert "lapsed" in dredge("lease", "renew", *delta.args, id, later=expiry, status=3).stderr
    [lease] = dredge.json("lease", "list", *delta.args, later=expiry + margin - early)["leases"]
    assert lease["lapsed"]
    assert listed_ids(dredge, delta, later=expiry + margin) == []


def test_a_renewal_counts_from_now_and_never_shortens(dredge, delta):
    id = acquire(dredge, delta)["id"]
    dredge("lease", "renew", *delta.args, id, later=timedelta(minutes=50))
    assert listed_ids(dredge, delta, later=timedelta(minutes=110)) == [id]
    assert listed_ids(dredge, delta, later=timedelta(minutes=120)) == []
    longer = dredge.json("lease", "renew", *delta.args, id, "--ttl=5h")
    assert dredge.json("lease", "renew", *delta.args, id, "--ttl=1m")["expires_ms"] == longer["expires_ms"]
    assert listed_ids(dredge, delta, later=timedelta(hours=5)) == [id]


@pytest.mark.slow
def test_a_lease_that_lapses_during_its_renewal_stays_lapsed(dredge, delta):
    lease = acquire(dredge, delta)
    lead = timedelta(hours=1) - timedelta(seconds=2)
    stalled = []

    def stall(event, file):
        if event == "before_put":
            stalled.append(file)
            time.sleep(max(0, lease["expires_ms"] / 1000 - lead.total_seconds() - time.time()) + 0.01)

    result = dredge("lease", "renew", *delta.args, lease["id"], later=lead, hook=stall, status=3)
    assert stalled and "lapsed" in result.stderr
    assert lease_files(delta) == []


@pytest.mark.parametrize("moment", ["before_put", "after_put"])
def test_a_renewal_that_races_a_release_never_revives_the_lease(dredge, delta, moment):
    id = acquire(dredge, delta)["id"]
    seen = []

    def release(event, file):
        if event == moment:
            dredge("lease", "release", *delta.args, id)
        if event == "after_put":
            seen.append(listed_ids(dredge, delta))

    assert "released" in dredge("lease", "renew", *delta.args, id, hook=release, status=3).stderr
    assert seen == [[]] and lease_files(delta) == []


def test_a_failed_acquisition_leaves_no_lease(dredge, delta):
    events = []
    id = acquire(dredge, delta, hook=lambda *event: events.append(event), all_events=True)["id"]
    dredge("lease", "release", *delta.args, id)
    assert {event for event, _ in events} == {"list", "before_put", "after_put"}
    for failing in range(len(events)):
        answers = iter([None] * failing + [FAIL])
        acquire(dredge, delta, hook=lambda *_, rest=answers: next(rest, None), all_events=True, status=1)
        assert lease_files(delta) == []


def test_an_acquirer_waits_for_a_deletion_or_withdraws(dredge, delta):
    intent = announce_deletion(delta)
    assert "expire is deleting" in acquire(dredge, delta, "--wait=300ms", status=3)["error"]["message"]
    assert lease_files(delta) == [intent.name]
    assert dredge.json("lease", "list", *delta.args)["deletions"][0]["run_id"] == "run-7"

    looks = []

    def end_at_the_fourth_look(event, file):
        looks.extend([file] if event == "list" and "_dredge" in file else [])
        if len(looks) == 4:
            intent.unlink(missing_ok=True)

    id = acquire(dredge, delta, hook=end_at_the_fourth_look, all_events=True)["id"]
    assert len(looks) == 4 and lease_files(delta) == [f"lease-{id}.json"]


def test_an_intent_blocks_for_its_life_and_margin(dredge, delta):
    announce_deletion(delta, expires_in_seconds=-30)
    acquire(dredge, delta, "--wait=0s", status=3)
    announce_deletion(delta, expires_in_seconds=-90)
    acquire(dredge, delta, "--wait=0s")
    announce_deletion(delta).write_text("{")
    assert "intent-1.json" in acquire(dredge, delta, status=1)["error"]["message"]


def test_what_lapsed_a_day_ago_is_tidied_away(dredge, delta):
    old = acquire(dredge, delta)["id"]
    dredge("lease", "renew", *delta.args, old, "--ttl=2h")
    announce_deletion(delta, expires_in_seconds=7200)
    folder = lease_folder(delta)
    shutil.copy(folder / f"renewal-{old}.json", folder / "renewal-stray.json")
    (folder / "notes.txt").touch()
    kept = {f"lease-{old}.json", f"renewal-{old}.json", "intent-1.json", "notes.txt"}
    new = acquire(dredge, delta, later=timedelta(hours=26))["id"]
    assert set(lease_files(delta)) == kept | {f"lease-{new}.json"}
    (folder / ".dredge-1-0.tmp").touch()
    newer = acquire(dredge, delta, later=timedelta(hours=26, minutes=6))["id"]
    assert set(lease_files(delta)) == {"notes.txt", f"lease-{new}.json", f"lease-{newer}.json"}


def test_a_lease_that_cannot_be_read_is_an_error_until_it_is_released(dredge, delta):
    id = acquire(dredge, delta)["id"]
    path = lease_folder(delta) / f"lease-{id}.json"
    sound = json.loads(path.read_text())
    damaged = ["", "[]", path.read_text()[:-9]]
    damaged += [json.dumps({key: sound[key] for key in sound if key != absent}) for absent in sound]
    changes = [{"purpose": "both"}, {"version": 1}, {"expires_ms": 2**63 - 1}, {"file_version": 2}]
    for text in damaged + [json.dumps(sound | change) for change in changes]:
        path.write_text(text)
        assert path.name in dredge("lease", "list", *delta.args, status=(1, 3)).stderr
    other = acquire(dredge, delta, later=timedelta(days=9))["id"]
    assert path.exists()
    dredge("lease", "release", *delta.args, id)
    assert listed_ids(dredge, delta) == [other]

    shutil.rmtree(lease_folder(delta))
    lease_folder(delta).touch()
    assert "not a folder" in dredge("lease", "list", *delta.args, status=1).stderr


@pytest.mark.parametrize("damage", ["broken link", "torn renewal"])
def test_a_lease_whose_file_or_renewal_is_damaged_is_not_taken_for_released(dredge, delta, damage):
    id = acquire(dredge, delta)["id"]
    path = lease_folder(delta) / f"{'lease' if damage == 'broken link' else 'renewal'}-{id}.json"
    path.unlink(missing_ok=True)
    path.symlink_to("nowhere") if damage == "broken link" else path.write_text("{")

    assert path.name in dredge("vacuum", *delta.args, "--yes", status=1).stderr


def test_a_lease_that_is_released_while_it_is_acquired_is_refused(dredge, delta):
    report = acquire(
        dredge, delta, hook=lambda event, file: event == "after_put" and os.unlink(file), status=3
    )
    assert "was released" in report["error"]["message"]


def test_no_lease_is_granted_on_a_table_that_moves_meanwhile(dredge, tmp_path):
    table = Iceberg(tmp_path).fill(commits=1)

    def move(event, file):
        edit_metadata(table, lambda metadata: metadata.update(location=str(tmp_path / "moved")))

    assert "replaced or moved" in acquire(dredge, table, hook=move, status=3)["error"]["message"]
    assert lease_files(table) == []


def test_a_checkpoint_keeps_every_tombstone_while_the_leases_are_unknown(dredge, tmp_path):
    table = Delta(tmp_path / "lake")
    log.commit(table.folder, *map(log.remove, log.create(table.folder, files=1)))
    lease_folder(table).mkdir(parents=True)
    (lease_folder(table) / "lease-1.json").write_text("{")

    assert dredge.json("checkpoint", *table.args, "--force")["contents"]["tombstones"] == 1
