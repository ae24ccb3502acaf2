"""Plans from their proposal to the audit of what they deleted."""

import os
import pwd
import re
import shutil
import signal
from datetime import timedelta

import pytest

from harness.hooks import FAIL
from harness.rows import assert_same_rows, folder_snapshot
from harness.terminal import on_terminal

SHORT = ["--older-than", "0s", "--allow-short-retention"]
HOUR = timedelta(hours=1)


@pytest.fixture
def replaced(dredge, delta):
    """The five files of `delta` that a compaction has left to be vacuumed."""
    files = delta.data_files()
    dredge("compact", *delta.args)
    return files


def propose(dredge, *table, **options):
    return dredge.json("vacuum", *table, *SHORT, status=8, **{"later": HOUR} | options)["approval_id"]


def statuses(dredge, *args, **options):
    return {
        plan["id"]: plan["status"] for plan in dredge.json("approvals", "list", *args, **options)["plans"]
    }


def test_a_plan_is_shown_approved_applied_and_audited(dredge, new_table):
    table = new_table().fill(commits=5)
    sources, rows = table.data_files(), table.read()
    compaction = dredge.json("compact", *table.args)["run_id"]
    files = {str(file) for file in table.root.rglob("*")}
    plan_id = propose(dredge, *table.args)
    assert propose(dredge, *table.args) == plan_id and statuses(dredge) == {plan_id: "pending"}

    plan = dredge.json("approvals", "show", plan_id[:5])
    assert (plan["action"], plan["table"], plan["version"]) == (
        "expire",
        table.args[-1],
        str(table.version()),
    )
    assert {"kind": "data", "files": 5, "bytes": sum(file.stat().st_size for file in sources)} in plan[
        "kinds"
    ]
    assert plan["expires_ms"] - plan["created_ms"] == 7 * 24 * 3600_000 and len(plan["versions"]) == 5
    text = dredge("approvals", "show", plan_id).stdout
    assert all(line in text for line in plan["summary"]) and plan["files"][0]["path"] in text

    assert "the same command, run again, applies it" in dredge("approvals", "approve", plan_id[:8]).stdout
    assert "already approved" in dredge("approvals", "approve", plan_id).stdout
    assert all(file.exists() for file in sources)
    run_id = dredge.json("expire", *table.args, *SHORT, later=HOUR)["run_id"]
    gone = {file for file in files if not os.path.exists(file)}
    assert gone == {file["path"].removeprefix("file://") for file in plan["files"]}
    assert_same_rows(table.read(), rows)

    [closed] = dredge.json("approvals", "list", "--all")["plans"]
    assert (closed["status"], closed["closing_run_id"], statuses(dredge)) == ("applied", run_id, {})
    assert closed["decided_by"] == pwd.getpwuid(os.getuid()).pw_name
    assert "applied" in dredge("approvals", "reject", plan_id, status=3).stderr
    run = dredge.json("ledger", run_id)
    assert (run["deleted_files"], run["deleted_bytes"]) == (len(gone), plan["planned_bytes"])
    assert {batch["approved_by"] for batch in run["batches"]} == {plan_id}
    assert [commit["outcome"] for commit in run["commits"]] == ["landed"] * (table.format == "iceberg")
    events = dredge.json("ledger", "--file", sources[0].name)["events"]
    assert [(event["run_id"], event["event"]) for event in events] == [
        (compaction, "replaced"),
        (run_id, "deleted"),
    ]


def test_an_approval_can_be_withdrawn_and_a_reason_stays_text(dredge, delta, replaced):
    plan_id = propose(dredge, *delta.args)
    dredge("approvals", "approve", plan_id)
    reason = os.fsdecode(b'it\'s "no"); DROP TABLE plans; %n\n\x1b[2J\xff')
    dredge("approvals", "reject", plan_id, "--reason", reason)
    assert dredge.json("approvals", "show", plan_id)["reason"] == reason.replace("\udcff", "\ufffd")
    assert "plans; %n\\x0a\\x1b[2J\\xff\n" in dredge("approvals", "show", plan_id).stdout
    dredge("approvals", "approve", plan_id, status=3)
    assert propose(dredge, *delta.args) != plan_id and all(file.exists() for file in replaced)


def test_a_plan_expires_after_seven_days_and_later_loses_its_list(dredge, delta, replaced):
    plan_id = propose(dredge, *delta.args)
    just_before, just_after = timedelta(days=7, minutes=55), timedelta(days=7, minutes=65)
    dredge("approvals", "approve", plan_id, later=just_after, status=3)
    dredge("approvals", "approve", plan_id, later=just_before)
    assert statuses(dredge, later=just_before) == {plan_id: "approved"}
    assert statuses(dredge, "--all", later=just_after) == {plan_id: "expired"}
    assert propose(dredge, *delta.args, later=timedelta(days=15)) != plan_id
    plan = dredge.json("approvals", "show", plan_id)
    assert (plan["status"], plan["files"], plan["planned_files"]) == ("expired", None, 5)
    assert "no longer kept" in dredge("approvals", "show", plan_id).stdout
    assert all(file.exists() for file in replaced)


@pytest.fixture
def plans(dredge, delta, replaced, tmp_path):
    """A pending plan for each of three tables."""
    names = ["shop-a", "shop-b", "other"]
    return {name: propose(dredge, shutil.copytree(delta.folder, tmp_path / name)) for name in names}


def test_a_decision_in_bulk_shows_what_it_covers_and_needs_a_yes(dredge, plans):
    shops = ["--match", "*/shop-?", "--action", "vacuum"]
    asked = dredge.json("approvals", "approve", *shops, status=8)
    assert {plan["id"] for plan in asked["plans"]} == {plans["shop-a"], plans["shop-b"]}
    assert (
        "Would approve 2 plans to delete 10 files" in dredge("approvals", "approve", *shops, status=8).stdout
    )
    dredge("approvals", "approve", "--all", "--yes", "--dry-run")
    dredge("approvals", "reject", plans["other"], "--dry-run")
    assert dredge.json("approvals", "approve", "--action", "orphans")["plans"] == []
    for mistake in [[], [""], [plans["other"], "--all"], ["--action", "expir"]]:
        dredge("approvals", "approve", *mistake, "--yes", status=2)
    for option in ["--tier", "--owner"]:
        assert dredge.json("approvals", "approve", "--all", "--yes", option, "x")["plans"] == []
    assert set(statuses(dredge).values()) == {"pending"}

    dredge("approvals", "approve", *shops, "--yes")
    assert [statuses(dredge)[plan] for plan in plans.values()] == ["approved", "approved", "pending"]
    dredge("approvals", "reject", "--all", "--yes")
    assert statuses(dredge, "--all") == dict.fromkeys(plans.values(), "rejected")


def test_an_answer_decides_only_the_plans_that_were_shown(dredge, delta, plans):
    def approve_all(reply, status, meanwhile=lambda: None):
        def answer():
            meanwhile()
            return reply

        command = [dredge.path, "approvals", "approve", "--all"]
        return on_terminal(command, dredge.env, status=status, answer=answer)

    shown = approve_all(b"\n", status=1)
    assert all(plan[:8] in shown for plan in plans.values())
    approve_all(b"y\n", status=4, meanwhile=lambda: dredge("approvals", "reject", plans["shop-a"]))
    assert set(statuses(dredge).values()) == {"pending"}
    approve_all(b"y\n", status=0, meanwhile=lambda: propose(dredge, *delta.args))
    assert list(statuses(dredge).values()) == ["pending", "approved", "approved"]


def test_the_audit_has_each_files_result(dredge, delta, replaced):
    def refuse_one(event, file):
        return FAIL if event == "remove" and file == str(replaced[2]) else None

    options = {"hook": refuse_one, "all_events": True, "later": HOUR}
    run_id = dredge.json("vacuum", *delta.args, *SHORT, "--yes", status=7, **options)["run_id"]
    [batch] = dredge.json("ledger", run_id)["batches"]
    assert {file["path"]: file["event"] for file in batch["files"]} == {
        str(file): "kept" if file.exists() else "deleted" for file in replaced
    }
    assert re.search(r"kept .* the test hook failed", dredge("ledger", "--file", replaced[2]).stdout)


def test_a_batch_is_on_record_before_its_first_file_goes(dredge, delta, replaced):
    def kill(event, file):
        if event == "remove" and file.endswith(".parquet"):
            victim.signal(signal.SIGKILL)

    victim = dredge.start("vacuum", *delta.args, *SHORT, "--yes", hook=kill, all_events=True, later=HOUR)
    victim.wait(status=-signal.SIGKILL)
    run = dredge.json("ledger", dredge.json("ledger")["runs"][0]["run_id"])
    assert run["outcome"] == "died" and run["batches"][0]["deleted_files"] is None
    assert {file["path"]: file["event"] for file in run["batches"][0]["files"]} == {
        str(file): "unknown" for file in replaced
    }


def test_nothing_is_deleted_without_a_state_file(dredge, delta, state):
    dredge("compact", *delta.args, "--state", state.with_name("other.db"))
    state.write_text("not a database\n" * 50)
    before = folder_snapshot(delta.root)
    assert str(state) in dredge("vacuum", *delta.args, *SHORT, "--yes", later=HOUR, status=1).stderr
    assert folder_snapshot(delta.root) == before


def test_a_plan_holds_however_its_table_is_named(dredge, delta, replaced, tmp_path):
    (tmp_path / "link").symlink_to(delta.folder)
    plan_id = propose(dredge, "link", cwd=tmp_path)
    dredge("approvals", "approve", plan_id)
    dredge("vacuum", *delta.args, *SHORT, later=HOUR)
    assert not any(file.exists() for file in replaced)
