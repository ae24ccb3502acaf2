"""The demo, and the commands that it suggests."""

import re
import shlex
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest

from api.client import Client
from demo.lake import MARK, claim_empty
from harness import PROJECT
from harness.servers import answers, free_port
from harness.service import until

PYTHON = {"program": Path(sys.executable), "env": {"PYTHONPATH": f"{PROJECT}:{PROJECT}/tests"}}


def assert_a_later_demo_replaces(lake):
    claim_empty(lake)
    assert [path.name for path in lake.iterdir()] == [MARK]


@pytest.mark.slow
def test_the_demo_tidies_both_tables_and_its_suggestions_work(dredge, tmp_path):
    users_own = {"DREDGE_SERVER": f"http://127.0.0.1:{free_port()}", "DREDGE_CONFIG": tmp_path / "real.yaml"}
    options = PYTHON | {"env": PYTHON["env"] | users_own}
    story, suggestions = dredge("-m", "demo", tmp_path / "lake", **options).stdout.split("Try next")
    assert len(re.findall(r"data files +180 +6\n", story)) == 2
    on_disk = re.findall(r"all files on disk +(\d+) +(\d+)\n", story)
    assert len(on_disk) == 2 and all(int(before) > 180 and int(after) < 20 for before, after in on_disk)
    runs = dredge.json("ledger", "--state", tmp_path / "lake/state.db")["runs"]
    assert Counter(run["action"] for run in runs if run["outcome"] == "done") == {
        **dict.fromkeys(["rewrite-manifests", "checkpoint", "orphans mark", "orphans sweep"], 1),
        **dict.fromkeys(["compact", "expire", "clean-metadata"], 2),
    }
    assert [run["outcome"] for run in runs if run["outcome"] != "done"] == [
        "awaiting_approval",
        "nothing_to_do",
    ]
    assert not list((tmp_path / "lake").rglob("failed-job.parquet"))
    commands = [words for line in suggestions.splitlines() if (words := shlex.split(line, comments=True))]
    assert commands
    for _, *args in commands:
        dredge(*args)
    assert not Path(dredge.env["XDG_STATE_HOME"]).exists()
    assert_a_later_demo_replaces(tmp_path / "lake")


@pytest.mark.slow
def test_the_live_demo_serves_a_lake_that_keeps_changing_until_it_is_interrupted(dredge, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    demo = dredge.start("-m", "demo", tmp_path / "lake", "--serve", "--listen", address, **PYTHON)
    until(lambda: answers(f"http://{address}/readyz"), demo.stderr)
    api = Client(f"http://{address}")
    assert "<title>dredge" in api.call("GET", "/").text
    until(lambda: api.get("status")["fleet"]["degraded_tables"] and api.get("approvals")["plans"])
    log = tmp_path / "lake/archive/audit_log/_delta_log"  # dredge commits nothing here without approval.
    commits = len([*log.glob("*.json")])
    until(lambda: len([*log.glob("*.json")]) > commits)
    with pytest.raises(SystemExit, match="a demo that still runs"):
        claim_empty(tmp_path / "lake")
    demo.signal(signal.SIGINT)
    assert f"The console is at http://{address}/" in demo.wait().stdout
    with pytest.raises(ConnectionError):
        api.get("status")
    assert_a_later_demo_replaces(tmp_path / "lake")


def test_the_demo_does_not_replace_a_folder_that_is_not_its_own(dredge, tmp_path):
    (tmp_path / "thesis.txt").touch()
    assert "in use" in dredge("-m", "demo", tmp_path, status=1, **PYTHON).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


@pytest.mark.parametrize("added", ["notes.txt", "web/mine/part-0.parquet", "state.db.copy"])
def test_the_demo_does_not_replace_its_folder_once_something_was_added(tmp_path, added):
    files = [tmp_path / name for name in (MARK, "web/clicks/part-0.parquet", added)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    with pytest.raises(SystemExit, match=f"did not write {tmp_path}/{added[:8]}"):
        claim_empty(tmp_path)
    assert all(file.exists() for file in files)
