"""An operator's pause, dredge's own after a failed check, and commits whose outcome was never heard."""

import json
import signal
from datetime import timedelta
from pathlib import Path

import pytest

from harness.hooks import FAIL
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, sample_rows

LATER = timedelta(days=40)


def is_commit(file):
    return "_delta_log" in file or file.endswith(".metadata.json")


def test_a_paused_table_is_left_alone_on_every_host_until_it_is_resumed(dredge, new_table, tmp_path):
    table = new_table().fill()
    dredge("pause", *table.args, "--reason", "audit")
    before = folder_snapshot(table.folder)
    own = "checkpoint" if table.format == "delta" else "rewrite-manifests"
    for action in ["compact", own, "expire", "clean-metadata", "orphans mark", "orphans sweep"]:
        options = ["--yes", "--state", tmp_path / "another-host.db"]
        report = dredge.json(*action.split(), *table.args, *options, later=LATER, status=3)
        assert report["outcome"] == report["error"]["cause"] == "paused"
        assert report["error"]["message"].endswith(": audit")
    assert "would be refused" in dredge("compact", *table.args, "--dry-run").stderr
    assert dredge.json("inspect", *table.args)["indicators"]["is_paused"]
    assert folder_snapshot(table.folder) == before
    dredge("resume", *table.args)
    assert dredge.json("compact", *table.args)["outcome"] == "done"


def test_a_pause_is_no_failure_of_a_cleanup(dredge, tmp_path):
    table = Delta(tmp_path / "t").fill(commits=1)
    dredge("pause", *table.args)
    dredge("vacuum", *table.args, status=3)
    assert dredge.json("inspect", *table.args)["indicators"]["cleanup_failures"] == 0


def test_a_pause_that_cannot_be_understood_still_holds(dredge, tmp_path):
    table = Delta(tmp_path / "t").fill()
    dredge("pause", *table.args)
    (table.folder / "_dredge/leases/pause.json").write_bytes(b"\xff")
    assert dredge.json("compact", *table.args, status=3)["outcome"] == "paused"


def test_a_tier_or_everything_is_paused(dredge, tmp_path):
    gold, plain = Delta(tmp_path / "gold").fill(), Delta(tmp_path / "plain").fill()
    config = tmp_path / "dredge.yaml"
    config.write_text(json.dumps({"tables": [{"path": "gold", "tier": "p1"}, {"path": "plain"}]}))
    env = {"DREDGE_CONFIG": config}
    assert "no tier P1" in dredge("pause", "--tier", "P1", env=env, status=2).stderr
    dredge("pause", env=env, status=2)
    assert "knows no table" in dredge("pause", "--tier", "p1", env=env).stderr
    assert "tier p1 was paused" in dredge("compact", *gold.args, env=env, status=3).stderr
    assert "tier p1 was paused" in dredge("resume", *gold.args, env=env).stdout
    dredge("compact", *plain.args, env=env)
    assert not dredge("pause", "--all").stderr
    assert "everything was paused" in dredge("checkpoint", *plain.args, status=3).stderr
    dredge("resume", "--all")
    assert dredge.json("compact", *gold.args, env=env)["outcome"] == "done"


def test_wider_pauses_outlive_the_database(dredge, tmp_path):
    table = Delta(tmp_path / "t").fill()
    config = tmp_path / "dredge.yaml"
    config.write_text(json.dumps({"tables": [{"path": "t", "tier": "p1"}]}))
    state = Path(dredge.json("ledger")["state"])

    def refusal(*options):
        error = dredge.json("compact", *table.args, *options, status=3)["error"]
        assert error["cause"] == "paused"
        return error["message"]

    def lose():
        for suffix in ["", "-wal", "-shm"]:
            Path(f"{state}{suffix}").unlink(missing_ok=True)

    for scope, options in [(["--all"], []), (["--tier", "p1"], ["--config", config])]:
        dredge("pause", *scope, "--reason", "audit")
        told = refusal(*options)
        lose()
        state.write_text("not a database\n" * 50)
        assert refusal() == told
        lose()
        assert refusal(*options) == told
        dredge("resume", *scope)
        lose()
        assert "refused" not in dredge("compact", *table.args, *options, "--dry-run").stderr

    for damage in ["", '[{"tier":"p', "{}"]:
        Path(f"{state}-pauses").write_text(damage)
        dredge("resume", "--tier", "p1")
        assert f"{state}-pauses" in refusal()
        dredge("resume", "--all")
    assert dredge.json("compact", *table.args)["outcome"] == "done"


def test_a_compaction_under_way_commits_nothing_once_paused(dredge, new_table):
    table = new_table().fill()
    files = sorted(table.folder.rglob("*.parquet"))
    version = table.version()

    def pause(event, file):
        if event == "written" and file.endswith(".parquet"):
            dredge("pause", "--all")

    assert dredge.json("compact", *table.args, hook=pause, status=3)["outcome"] == "paused"
    assert (table.version(), sorted(table.folder.rglob("*.parquet"))) == (version, files)


def test_a_deletion_under_way_stops_at_its_next_batch(dredge, tmp_path):
    table = Delta(tmp_path / "t", partition_by=["part"]).fill(commits=5, partitions=10)
    rows = table.read()
    dredge("compact", *table.args)
    removed = []

    def pause(event, file):
        if event == "remove" and file.endswith(".parquet"):
            removed.append(file)
            if len(removed) == 1:
                dredge("pause", *table.args)

    report = dredge.json("vacuum", *table.args, "--yes", hook=pause, all_events=True, later=LATER, status=7)
    assert report["error"]["cause"] == "paused" and 0 < len(removed) < 50
    assert_same_rows(table.read(), rows)


def test_a_commit_that_fails_its_check_pauses_the_table_and_pins_the_version_before(dredge, tmp_path):
    table = Delta(tmp_path / "t").fill()
    rows, version = table.read(), table.version()

    def lose_the_output(event, file):
        if event == "after_put" and is_commit(file):
            with open(file) as commit:
                kept = [line for line in commit if "add" not in json.loads(line)]
            with open(file, "w") as commit:
                commit.writelines(kept)

    report = dredge.json("compact", *table.args, hook=lose_the_output, status=1)
    assert "the table is now paused" in report["error"]["message"]
    assert "paused by dredge" in dredge("vacuum", *table.args, "--yes", later=LATER, status=3).stderr
    dredge("resume", *table.args)
    dredge("vacuum", *table.args, "--yes", later=LATER)
    assert_same_rows(table.read(version=version), rows)


@pytest.mark.parametrize("is_wrong", [False, True])
def test_the_next_action_checks_the_commit_of_a_run_that_was_killed(dredge, tmp_path, is_wrong):
    table = Delta(tmp_path / "t").fill()
    rows, version = table.read(), table.version()

    def kill(event, file):
        if event == "written" and table.version() == version:
            table.append(sample_rows(1000, 1))  # So that the commit is not on top of the version it read.
        if event == "after_put" and is_commit(file):
            lines = Path(file).read_text().splitlines(keepends=True)
            Path(file).write_text("".join(x for x in lines if not (is_wrong and "add" in json.loads(x))))
            run.signal(signal.SIGKILL)

    run = dredge.start("compact", *table.args, hook=kill)
    run.wait(status=-signal.SIGKILL)

    result = dredge("vacuum", *table.args, "--yes", later=LATER, status=3 if is_wrong else 0)
    assert ("its check failed" in result.stderr) == is_wrong
    assert outcomes(dredge) == ["landed"]
    if is_wrong:
        dredge("resume", *table.args)
        assert "check" not in dredge("vacuum", *table.args, "--yes", later=LATER).stderr
        assert_same_rows(table.read("id < 1000", version=version + 1), rows)


def outcomes(dredge):
    runs = dredge.json("ledger", "--action", "compact")["runs"]
    return [commit["outcome"] for commit in dredge.json("ledger", runs[-1]["run_id"])["commits"]]


@pytest.mark.parametrize(("event", "outcome"), [("before_put", "rejected"), ("after_put", "landed")])
def test_the_next_run_settles_the_commit_of_one_that_was_killed(dredge, tmp_path, event, outcome):
    table = Delta(tmp_path / "t").fill()

    def kill(seen, file):
        if seen == event and is_commit(file):
            run.signal(signal.SIGKILL)
            return FAIL

    run = dredge.start("compact", *table.args, hook=kill)
    run.wait(status=-signal.SIGKILL)
    assert outcomes(dredge) == ["unknown"]
    table.append(sample_rows(1000, 1))
    dredge("checkpoint", *table.args)
    assert outcomes(dredge) == [
        "landed" if outcome == "landed" else "unknown"
    ]  # It could still be on its way.
    dredge("checkpoint", *table.args, later=timedelta(minutes=16))
    assert outcomes(dredge) == [outcome]
