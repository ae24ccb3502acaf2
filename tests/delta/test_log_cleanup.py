"""`clean-metadata`: where the log is cut, and what goes with it."""

import json
import os
import time
import uuid
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from harness import leases
from harness.hooks import FAIL
from tests.delta import log
from tests.delta.checkpoints import hint_path
from tests.delta.past import (
    DAY,
    FORCED,
    assert_refused,
    backdate,
    clean,
    log_names,
    ms_ago,
    sweep_orphans,
    versions,
)


def clean_log(dredge, table, *options, **run):
    report = clean(dredge, "clean-metadata", table.folder, *options, **run)
    assert all(name.startswith("_delta_log/") for name in report["deleted"])
    return report


def first_commit(table):
    return min(int(path.name[:20]) for path in table.folder.glob("_delta_log/" + "?" * 20 + ".json"))


@pytest.mark.parametrize(
    ("checkpoints", "expired_up_to", "boundary"), [([10, 20], 15, 10), ([20], 15, 0), ([10, 20], 22, 20)]
)
def test_s31_every_retained_version_still_loads(dredge, past, checkpoints, expired_up_to, boundary):
    """Cleaning up to the cutoff, and not to the checkpoint before it, once left tables unreadable."""
    table = past()
    for version in range(1, 23):
        table.write((60 if version <= expired_up_to else 25) - version, add=[version])
    table.checkpoint(*checkpoints)
    report = clean_log(dredge, table)
    assert log_names(table.folder) == {
        *(f"{version}.json" for version in range(boundary, 23)),
        *(f"{version}.checkpoint.parquet" for version in checkpoints if version >= boundary),
        "_last_checkpoint",
    }
    assert (versions(report, "dropped"), report["oldest_version"]) == ([*range(boundary)], str(boundary))
    assert versions(report, "held") == [*range(boundary, expired_up_to)]
    table.assert_readable(range(boundary, 23))
    assert clean_log(dredge, table)["outcome"] == "nothing_to_do"
    table.append(pa.table({"id": [23]}))
    log.assert_ids(table, range(1, 24))


@pytest.mark.parametrize(
    ("after_midnight_s", "options", "boundary"),
    [
        (-1, [], 2),
        (1, [], 1),
        (1, ["--older-than", "721h"], 1),
        (1, ["--older-than", "719h", *FORCED[2:]], 2),
    ],
)
def test_the_cutoff_is_a_midnight_unless_a_shorter_age_is_forced(
    dredge, past, after_midnight_s, options, boundary
):
    next_noon = (time.time() // DAY + 1.5) * DAY
    table = past().overwrite(50, 40).checkpoint(1, 2)
    os.utime(log.log_file(table.folder, 2), (next_noon - 30.5 * DAY + after_midnight_s,) * 2)
    clean_log(dredge, table, *options, later=timedelta(seconds=next_noon - time.time()))
    assert first_commit(table) == boundary


@pytest.mark.parametrize(("checkpoints", "boundary"), [([1, 3], 1), ([1, 4], 1), ([1, 2], 2), ([1, 5], 5)])
def test_commits_that_take_their_time_from_an_earlier_one_go_with_it(dredge, past, checkpoints, boundary):
    table = past().overwrite(*(100 - day for day in [5, 10, 7, 8, 14])).checkpoint(*checkpoints)
    before = dredge.json("history", table.folder)["versions"]
    clean_log(dredge, table)
    after = dredge.json("history", table.folder)["versions"]
    assert [version["time_ms"] for version in after] == [version["time_ms"] for version in before[boundary:]]


@pytest.mark.parametrize(("stamp_days", "boundary"), [(40, 2), (20, 1)])
def test_with_commit_timestamps_both_clocks_must_be_past_the_cutoff(dredge, past, stamp_days, boundary):
    table = past().overwrite(50, 40).checkpoint(1, 2)
    with open(log.log_file(table.folder, 2), "a") as commit:
        commit.write(json.dumps({"commitInfo": {"inCommitTimestamp": ms_ago(stamp_days)}}))
    backdate(log.log_file(table.folder, 2), 40)
    stamped = table.metadata(enableInCommitTimestamps="true", inCommitTimestampEnablementVersion="2")
    table.commit(
        1, {"commitInfo": {"inCommitTimestamp": ms_ago(1)}}, log.protocol(["inCommitTimestamp"]), stamped
    )
    clean_log(dredge, table)
    assert first_commit(table) == boundary


@pytest.mark.parametrize(("protected_below", "boundary"), [(2, 2), (3, 0)])
def test_protected_checkpoints_go_all_at_once_or_not_at_all(dredge, past, protected_below, boundary):
    table = past().overwrite(60, 50, 10).checkpoint(1, 2, 3)
    protection = table.metadata(requireCheckpointProtectionBeforeVersion=str(protected_below))
    table.commit(5, log.protocol(["checkpointProtection"]), protection)
    report = clean_log(dredge, table)
    assert first_commit(table) == boundary
    assert ["checkpoint protection" in held["reason"] for held in report["held_versions"]] == [True] * (
        2 - boundary
    )


@pytest.mark.parametrize(
    ("holder", "boundary"),
    [
        (None, 4),
        ("reader lease export", 2),
        ("the last 3 versions", 2),
        ("rollback window", 2),
        ("audit window", 2),
    ],
)
def test_a_holder_keeps_the_log_from_the_checkpoint_before_its_version(dredge, past, holder, boundary):
    windows = {f"dredge.{holder.replace(' ', '-')}": "55d"} if "window" in str(holder) else {}
    table = past(**windows).overwrite(80, 70, 60, 50, 40).checkpoint(1, 2, 4)
    if "lease" in str(holder):
        leases.acquire(dredge, table, "--at", 3)
    report = clean_log(dredge, table, *(["--retain-last", 3] if "last" in str(holder) else []))
    assert first_commit(table) == boundary
    assert {held["version"]: held["reason"] for held in report["held_versions"]}.get("3") == holder
    table.assert_readable(range(boundary, 6))


@pytest.mark.parametrize(("stamped_days_ago", "boundary"), [(5, 4), (8, 2)])
def test_the_only_record_of_a_retained_file_stays(dredge, past, stamped_days_ago, boundary):
    """A checkpoint forgets a remove by its stamp, and the file would then pass for an old orphan."""
    table = past().overwrite(60, 50).write(5, add=[3], remove=[2], stamped_days_ago=stamped_days_ago)
    table.write(4, add=[4]).checkpoint(2, 4)
    clean_log(dredge, table, *FORCED)
    assert first_commit(table) == boundary
    orphans = sweep_orphans(dredge, table.folder, later=timedelta(seconds=1))
    assert orphans == ({"1.parquet"} if boundary == 4 else set())
    assert "2.parquet" in clean(dredge, "vacuum", table.folder, later=timedelta(days=3))["deleted"]


def test_checksums_compacted_logs_and_staged_commits_go_and_other_names_stay(dredge, past):
    table = past().overwrite(60, 50, 40, 10).checkpoint(1, 2)
    folder = table.folder / "_delta_log"
    (folder / "_staged_commits").mkdir()
    compacted = [f"{first:020}.{first + 1:020}.compacted.json" for first in (1, 2, 3)]
    staged = [f"_staged_commits/{version:020}.{uuid.uuid4()}.json" for version in (2, 3)]
    part = f"{1:020}.checkpoint.{1:010}.{2:010}.parquet"
    going = [f"{1:020}.crc", f".{1:020}.json.crc", part, *compacted[:2], staged[0]]
    staying = [f"{2:020}.crc", compacted[2], staged[1], f"{1:020}.json.bak", "_last_vacuum_info", "notes.txt"]
    for name in going + staying:
        (folder / name).write_text("{}")
    usual = [f"{0:020}.json", f"{1:020}.json", f"{1:020}.checkpoint.parquet"]
    assert clean_log(dredge, table)["deleted"] == {f"_delta_log/{name}" for name in going + usual}


@pytest.mark.parametrize("failing", range(6))
def test_a_failed_delete_leaves_no_hole_and_the_next_run_carries_on(dredge, past, failing):
    table = past().overwrite(80, 70, 60, 50, 40).checkpoint(1, 2, 4)
    asked = []

    def hook(event, file):
        if event == "remove" and "_delta_log/0" in file:
            asked.append(file)
            return FAIL if len(asked) == failing + 1 else None

    clean_log(dredge, table, hook=hook, all_events=True, status=(1, 7))
    assert len(asked) == failing + 1
    assert first_commit(table) == min(failing, 4)
    table.assert_readable([4, 5])
    clean_log(dredge, table)
    assert log_names(table.folder) == {"4.checkpoint.parquet", "4.json", "5.json", "_last_checkpoint"}


@pytest.mark.parametrize("damage", ["truncated", "a file is left out", "no protocol"])
def test_the_log_is_not_cut_at_a_checkpoint_that_is_damaged_or_wrong(dredge, past, damage):
    table = past().write(60, add=[1, 2]).write(50, add=[3]).write(0, add=[4]).checkpoint(2, 3)
    path = log.log_file(table.folder, 2, "checkpoint.parquet")
    rows = pq.read_table(path)
    if damage == "truncated":
        path.write_bytes(path.read_bytes()[:-9])
    elif damage == "no protocol":
        pq.write_table(rows.filter(rows["protocol"].is_null()), path)
    else:
        pq.write_table(
            rows.take([i for i, add in enumerate(rows["add"].to_pylist()) if "2.parquet" not in str(add)]),
            path,
        )
    assert path.name in dredge("clean-metadata", table.folder, "--yes", status=1).stderr
    assert first_commit(table) == 0


def test_a_damaged_checkpoint_below_the_cut_goes_with_the_rest(dredge, past):
    table = past().overwrite(60, 50).checkpoint(1, 2)
    log.log_file(table.folder, 1, "checkpoint.parquet").write_text("torn")
    clean_log(dredge, table)
    assert log_names(table.folder) == {"2.checkpoint.parquet", "2.json", "_last_checkpoint"}


@pytest.mark.parametrize("hint", ['{"version":1,"size":3}', '{"vers', None])
def test_s29_rival_checkpoints_stay_and_a_bad_hint_is_mended(dredge, past, hint):
    """Two checkpoints at one version, an incomplete newer one, and a hint that is old, torn or absent."""
    table = past().overwrite(70, 60, 50, 40).checkpoint(1, 3)
    rows = pq.read_table(log.log_file(table.folder, 3, "checkpoint.parquet"))
    for version, part in [(3, 1), (3, 2), (4, 1)]:
        path = log.log_file(table.folder, version, f"checkpoint.{part:010}.{2:010}.parquet")
        pq.write_table(rows.take(list(range(part - 1, len(rows), 2))), path)
    hint_path(table.folder).write_text(hint) if hint else hint_path(table.folder).unlink()
    report = clean_log(dredge, table)
    assert (first_commit(table), len(report["deleted"])) == (3, 4)
    assert json.loads(hint_path(table.folder).read_text())["version"] == 3
    table.assert_readable([3, 4])


def make_v2(table, version, sidecar_name):
    """Turns a classic checkpoint into one with a unique name and a sidecar."""
    classic = log.log_file(table.folder, version, "checkpoint.parquet")
    rows = pq.read_table(classic)
    classic.unlink()
    sidecar = table.folder / "_delta_log" / "_sidecars" / sidecar_name
    sidecar.parent.mkdir(exist_ok=True)
    pq.write_table(rows.filter(pc.is_valid(rows["add"])).select(["add"]), sidecar)
    backdate(sidecar, 40)
    named = {"sidecar": {"path": sidecar_name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 1}}
    top = [
        {"checkpointMetadata": {"version": version}},
        named,
        log.protocol(both=["v2Checkpoint"]),
        log.metadata(),
    ]
    log.log_file(table.folder, version, f"checkpoint.{uuid.uuid4()}.json").write_text(
        "\n".join(map(json.dumps, top))
    )
    return sidecar


def test_a_sidecar_goes_once_it_is_old_and_no_remaining_checkpoint_names_it(dredge, past):
    table = past().write(70, add=[1]).write(60, add=[2]).write(50).write(10, add=[4]).checkpoint(1, 2, 3, 4)
    for version, name in enumerate(["old", "shared", "shared", "new"], 1):
        sidecars = make_v2(table, version, f"{name}.parquet").parent
    hint_path(table.folder).unlink()
    for name, days in [("abandoned", 31.1), ("in-progress", 29.9)]:
        (sidecars / f"{name}.parquet").touch()
        backdate(sidecars / f"{name}.parquet", days)
    report = clean_log(dredge, table)
    assert [file["kind"] for file in report["files"]] == ["commit"] * 3 + ["checkpoint"] * 2 + ["sidecar"] * 2
    assert {path.stem for path in sidecars.iterdir()} == {"shared", "new", "in-progress"}
    assert set(report["reasons"]) == {"_delta_log/_sidecars/in-progress.parquet"}
    assert "4.checkpoint.parquet" in log_names(table.folder)
    table.assert_readable([3, 4])


@pytest.mark.parametrize("is_torn", [False, True])
def test_a_checkpoint_under_the_classic_name_keeps_its_sidecar_and_a_torn_one_keeps_all(
    dredge, past, is_torn
):
    table = past().write(70, add=[1]).write(60, add=[2]).write(10).write(5).checkpoint(2, 3, 4)
    sidecar = make_v2(table, 3, "named.parquet")
    (unique,) = table.folder.glob(f"_delta_log/{3:020}.checkpoint.*.json")
    classic = log.log_file(table.folder, 3, "checkpoint.parquet")
    pq.write_table(pa.Table.from_pylist([json.loads(unique.read_text().splitlines()[1])]), classic)
    unique.unlink()

    if is_torn:
        classic.write_text("torn")
        assert_refused(dredge, "clean-metadata", table.folder, 1, classic.name, options=[])
    else:
        assert versions(clean_log(dredge, table), "dropped") == [0, 1]
    assert sidecar.exists()


def test_the_tables_own_retention_counts_and_must_parse(dredge, past):
    table = past(logRetentionDuration="interval 55 days").overwrite(70, 60, 50).checkpoint(1, 2, 3)
    clean_log(dredge, table)
    assert first_commit(table) == 2

    table.commit(1, table.metadata(logRetentionDuration="interval 2 months"))
    assert_refused(dredge, "clean-metadata", table.folder, 3, "delta.logRetentionDuration")


@pytest.mark.parametrize("value", ["false", "no"])
def test_a_table_can_turn_log_cleanup_off_and_still_be_vacuumed(dredge, past, value):
    table = past().overwrite(60, 50).checkpoint(2)
    table.commit(40, table.metadata(enableExpiredLogCleanup=value))
    assert_refused(dredge, "clean-metadata", table.folder, 3, "delta.enableExpiredLogCleanup")
    assert clean(dredge, "vacuum", table.folder)["deleted"] == {"1.parquet"}


def test_an_approved_plan_cuts_no_higher(dredge, past):
    table = past().overwrite(60, 50, 40).checkpoint(1)
    dredge("approvals", "approve", dredge.json("clean-metadata", table.folder, status=8)["approval_id"])
    table.checkpoint(3)
    assert versions(dredge.json("clean-metadata", table.folder), "dropped") == [0]
    table.assert_readable([1, 2, 3])
