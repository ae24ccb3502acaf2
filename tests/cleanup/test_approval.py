"""The prompt, and plans that wait for approval while the table moves on."""

import signal
from datetime import timedelta

import pytest

from cleanup.expired import LATER, contents, existing, paths, reasons, retire, revive, set_property
from cleanup.terminal import converse
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, sample_rows


def test_only_a_yes_at_the_prompt_deletes(dredge, table):
    before = folder_snapshot(table.root)
    for answer in [
        lambda child: b"n\n",
        lambda child: b"\n",
        lambda child: b"yes, but\n",
        lambda child: b"\x04",
        lambda child: child.send_signal(signal.SIGINT) or b"",
    ]:
        status, shown, _ = converse(dredge, table.args, answer)
        assert status == 1 and "cannot be undone" in shown and "cancelled" in shown
    assert folder_snapshot(table.root) == before
    status, shown, report = converse(dredge, [*table.args, "--json"], lambda child: b"Y\n")
    assert status == 0 and all(file.name in shown for file in table.retired)
    assert report.count('"files"') == 1 and not existing(table.retired)


def test_what_expires_while_somebody_thinks_is_not_part_of_the_answer(dredge, table):
    newly_retired = set()
    status, _, _ = converse(
        dredge, table.args, lambda child: newly_retired.update(retire(table, 2000)) or b"y\n"
    )
    assert status == 0 and not existing(table.retired)
    assert len(existing(newly_retired)) == 3


def test_a_retention_that_is_raised_while_somebody_thinks_stops_the_run(dredge, table):
    status, shown, _ = converse(
        dredge, table.args, lambda child: set_property(table, "dredge.rollback-window", "30d") or b"y\n"
    )
    assert status == 4 and "retention was raised" in shown
    assert table.read(version=table.old_version).num_rows == 23


def propose(dredge, table, *options):
    report = dredge.json("expire", *table.args, *options, later=LATER, status=8)
    assert report["outcome"] == "awaiting_approval"
    return report["approval_id"]


def decide(dredge, decision, plan):
    dredge("approvals", decision, plan, later=LATER)


def test_an_approval_covers_what_was_planned_and_no_more(dredge, table):
    before = folder_snapshot(table.root)
    waiting = dredge.json("expire", *table.args, later=LATER, status=8)
    plan = waiting["approval_id"]
    assert f"dredge approvals approve {plan}" in dredge("vacuum", *table.args, later=LATER, status=8).stderr
    assert folder_snapshot(table.root) == before

    newly_retired = retire(table, 2000)
    assert propose(dredge, table) == plan
    decide(dredge, "approve", plan)
    newly_retired |= retire(table, 3000)
    rows = table.read()
    report = dredge.json("vacuum", *table.args, later=LATER)
    assert table.retired <= paths(report["files"]) <= paths(waiting["files"])
    assert all(version in waiting["dropped_versions"] for version in report["dropped_versions"])
    assert existing(newly_retired | table.retired) == newly_retired
    assert_same_rows(table.read(), rows)
    assert propose(dredge, table) != plan


def test_an_approved_file_that_is_needed_again_stays(dredge, table):
    decide(dredge, "approve", propose(dredge, table))
    revive(table, min(table.retired), table.old_version)
    rows = table.read()
    dredge("expire", *table.args, later=LATER)
    assert min(table.retired).exists()
    assert_same_rows(table.read(), rows)


@pytest.mark.parametrize("change", ["rejection", "option", "property"])
def test_a_plan_that_was_rejected_or_whose_policy_changed_is_never_applied(dredge, table, change):
    plan = propose(dredge, table)
    decide(dredge, "reject" if change == "rejection" else "approve", plan)
    if change == "property":
        set_property(table, "dredge.audit-window", "1h")
    before = contents(table)
    assert propose(dredge, table, *(["--older-than", "7d 1s"] if change == "option" else [])) != plan
    assert propose(dredge, table) != plan
    assert contents(table) == before


def test_a_checksum_that_was_not_approved_is_spared_for_that_reason(dredge, table):
    decide(dredge, "approve", propose(dredge, table))
    file = min(table.retired)
    checksum = file.with_name(f".{file.name}.crc")
    checksum.write_bytes(b"crc")
    report = dredge.json("expire", *table.args, later=LATER)
    assert reasons(report["spared"]) == {checksum: "it is not in the plan that was approved"}
    assert existing([file, checksum]) == {checksum}


def test_a_run_with_yes_voids_the_plan_that_was_approved(dredge, table):
    decide(dredge, "approve", propose(dredge, table))
    dredge("expire", *table.args, "--yes", later=LATER)
    retire(table, 2000)
    propose(dredge, table)


def test_a_log_that_has_grown_is_cut_where_it_was_approved(dredge, tmp_path):
    table, month = Delta(tmp_path / "lake").fill(commits=3), timedelta(days=32)
    table.load().create_checkpoint()
    waiting = dredge.json("clean-metadata", *table.args, later=month, status=8)
    dredge("approvals", "approve", waiting["approval_id"], later=month)
    table.append(sample_rows(60, 20))
    table.load().create_checkpoint()
    report = dredge.json("clean-metadata", *table.args, later=month)
    assert report["files"] == waiting["files"] != [] and report["oldest_version"] == "2"
    assert_same_rows(table.read(version=2), sample_rows(0, 60))
    assert dredge.json("clean-metadata", *table.args, later=month, status=8)["oldest_version"] == "3"
