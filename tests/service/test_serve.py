"""The service as it runs: its children, its signals, and what others do meanwhile."""

import os
import re
import resource
import shutil
import signal
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from api.client import Client
from harness.procfs import status_of
from harness.proxy import RESET, Proxy
from harness.rows import assert_same_rows
from harness.s3 import S3
from harness.servers import answers
from harness.service import Service, until
from harness.tables import Delta, Iceberg, sample_rows


def compacted(service, table, count=1):
    return service.wait_for("job_ended", count, table=table.id, action="compact", outcome="done")


def is_running(pid):
    try:
        return status_of(pid, "State") != "Z"
    except OSError:
        return False


def test_an_idle_table_is_polled_and_nothing_more_and_a_restart_remembers(dredge, lake, format):
    table = lake.table(format).fill()
    config = lake.configure({"orphans-cleaned-within": "3650d", "small-file-debt-within": "1s"})
    with Service(dredge, config) as service:
        assert compacted(service, table)["message"].startswith("rewrote 6 files")
        service.wait_for("decision", table=table.id, action="compact", message="there is no debt")
    with Service(dredge, config) as service:
        service.wait_for("decision", table=table.id, action="sample", message="the table has not changed")
        assert not service.lines("job_started", action="sample")
        table.fill(5)
        compacted(service, table)
    assert table.read().num_rows == 220


def test_a_child_has_its_share_a_low_priority_and_no_secret_and_dies_with_the_service(dredge, lake, gate):
    table = lake.table().fill()
    budgets = {"threads": 2, "memory": "1GiB", "requests-per-second": 100, "commits-per-minute": 40}
    entry = {"path": table.folder, "properties": {"s3.secret-access-key": "the-secret-key"}}
    gate.shut()
    config = lake.configure(first=[entry], rest={"budgets": budgets})
    with Service(dredge, config, **gate.at("written")) as service:
        child = service.wait_until(gate.arrivals)[0]
        words = service.children()[child]
        shares = ["--threads=1", f"--memory={2**29}", "--requests-per-second=40", "--commits-per-minute=10"]
        assert set(shares) < set(words) and words[-2:] == ["--", table.id]
        assert "the-secret-key" not in "".join(words)
        assert status_of(child, "Name") == "dredge"
        own = os.getpriority(os.PRIO_PROCESS, service.pid)
        assert os.getpriority(os.PRIO_PROCESS, child) == min(own + 10, 19)
        service.stop(signal.SIGKILL)
        until(lambda: not is_running(child))
    assert not any(b"the-secret-key" in path.read_bytes() for path in lake.root.glob("state.db*"))
    assert_same_rows(table.read(), sample_rows(0, 120))


def test_names_stay_operands_and_forge_no_line(dredge, lake):
    forged = '\n2026-01-01T00:00:00.000Z error   forged"\x1b[2J\u2028'
    odd = lake.table(name="plain").fill()
    odd.id = f"{odd.folder}{forged}"
    odd.folder.rename(odd.id)
    dashed = Iceberg(lake.table("iceberg").root, name="--dry-run.events").fill()
    dashed.id = "prod:--dry-run.events"
    entries = [{"catalog": "prod", "match": "--*"}]
    with Service(dredge, lake.configure(first=entries)) as service:
        compacted(service, odd), compacted(service, dashed)
    assert len(dashed.data_files()) == 1

    config = lake.configure(first=entries, rest={"log-format": "text"})
    run = dredge.start("serve", "--config", config, "--listen=127.0.0.1:0")
    until(lambda: "forged" in run.stderr())
    run.signal(signal.SIGINT)
    lines = run.wait().stderr.splitlines()
    assert all(re.match(r"\S+Z (info|warning) +[a-z_]+[: ]", line) and line.isprintable() for line in lines)


def test_crashes_and_a_corrupt_table_cost_only_their_own_tables(dredge, lake, hooked):
    crashing, corrupt, sound = (lake.table(name=name).fill() for name in ["crashing", "corrupt", "sound"])
    (corrupt.folder / "_delta_log/00000000000000000003.json").write_bytes(b"\xff{")
    crash = hooked("case $FILE in */crashing/*) kill -KILL $PPID;; esac")
    with Service(dredge, lake.configure(), **crash) as service:
        ended = service.wait_for("job_ended", table=crashing.id, outcome="crashed")
        assert "signal 9" in ended["message"]
        assert "corrupt" in service.wait_for("degraded", table=corrupt.id)["message"]
        compacted(service, sound)
        service.wait_for("job_started", table=crashing.id, message="a commit's outcome may be unknown")
        assert len(service.lines("job_started", table=corrupt.id)) == 1
    assert_same_rows(crashing.read(), sample_rows(0, 120))


def test_after_a_storage_failure_the_store_is_probed_and_the_work_done(dredge, lake, hooked, format):
    table = lake.table(format).fill()
    once = hooked(f"! mkdir {lake.root}/failed 2>/dev/null")
    with Service(dredge, lake.configure(), **once) as service:
        compacted(service, table)
        ends = [(line["action"], line["outcome"]) for line in service.lines("job_ended")]
        assert (
            ends.index(("compact", "failed"))
            < ends.index(("probe", "done"))
            < ends.index(("compact", "done"))
        )


def test_a_store_that_hangs_holds_up_neither_other_tables_nor_the_end(dredge, lake):
    table = lake.table().fill()
    over = threading.Event()
    with Proxy(None, lambda request: over.wait() and RESET) as store:
        try:
            entry = {"path": "s3://lake/*", "properties": S3(store.url).properties}
            with Service(dredge, lake.configure(first=[entry])) as service:
                service.wait_until(lambda: store.requests)
                compacted(service, table)
        finally:
            over.set()


def test_a_sample_that_the_end_of_the_service_stops_has_not_failed(dredge, lake, gate):
    table = lake.table().fill(1)
    gate.shut()
    options = gate.at("list")
    options["env"]["DREDGE_HOOK_ALL"] = "1"
    with Service(dredge, lake.configure(), **options) as service:
        with gate.expecting_sigterm():
            service.signal(signal.SIGTERM)
        ended = service.wait_for("job_ended", table=table.id, action="sample")
    assert (ended["outcome"], ended["level"], ended["message"]) == ("cancelled", "info", "dredge is stopping")


@pytest.mark.slow
def test_a_child_that_passes_its_time_and_ignores_the_signal_is_killed(dredge, lake, gate):
    table = lake.table().fill()
    gate.shut()
    with Service(dredge, lake.configure({"run-limits": {"time": "5s"}}), **gate.at("written")) as service:
        child = service.wait_until(gate.arrivals)[0]
        service.wait_until(lambda: not is_running(child))
        service.wait_for("job_ended", table=table.id, action="compact", outcome="timed_out")
        gate.open()
        compacted(service, table)
    assert_same_rows(table.read(), sample_rows(0, 120))


def test_a_pause_stops_running_work_and_a_resume_brings_it_back(dredge, lake, gate, format):
    table = lake.table(format).fill()
    gate.shut()
    with Service(dredge, lake.configure(), **gate.at("written")) as service:
        service.wait_until(gate.arrivals)
        dredge("pause", *table.args, *lake.state, "--reason=moving")
        assert "moving" in service.wait_for("paused")["message"]
        gate.open()
        service.wait_for("decision", table=table.id, stage="paused")
        assert service.wait_for("job_ended", action="compact")["outcome"] in {"paused", "cancelled"}
        assert len(table.data_files()) == 6
        dredge("resume", *table.args, *lake.state)
        compacted(service, table)
        assert not service.lines("degraded")


def test_an_approval_by_another_process_is_noticed(dredge, lake):
    table = lake.table().fill()
    with Service(dredge, lake.configure({"modes": {"compact": "approve"}})) as service:
        service.wait_for("decision", table=table.id, action="compact", stage="awaiting_approval")
        assert len(table.data_files()) == 6
        dredge("approvals", "approve", "--all", "--yes", *lake.state)
        compacted(service, table)
    assert len(table.data_files()) == 1


def test_a_reload_takes_a_good_file_and_children_never_see_a_bad_one(dredge, lake):
    table, dropped = lake.table().fill(), lake.table("iceberg").fill(1)
    config = lake.configure({"modes": "observe"})
    with Service(dredge, config) as service:
        service.wait_for("job_ended", table=table.id, action="compact", outcome="planned")
        service.wait_for("job_ended", table=dropped.id, action="sample")
        config.write_text("tables:\n  - {path: /lake, teir: p1}\n")
        refusal = service.reload()
        assert refusal["event"] == "reload_failed" and "dredge.yaml:2" in refusal["message"]
        table.append(sample_rows(120, 20))
        service.wait_for("job_ended", 2, table=table.id, action="sample", outcome="done")
        assert len(table.data_files()) == 7

        lake.configure(rest={"tables": [{"path": table.folder}]})
        assert service.reload()["event"] == "reloaded"
        service.wait_for("table_removed", table=dropped.id)
        compacted(service, table)
    newest, _ = dredge.json("ledger", "--changes", *lake.state)["changes"]
    assert [runs["gaining_runs"] for runs in newest["runs"] if runs["action"] == "compact"] == [1]


def test_a_reload_that_lengthens_the_retention_stops_a_deletion_under_way(dredge, lake, gate):
    table = lake.table().fill(2)
    doomed = table.data_files()
    table.delete("amount >= 0")
    trusting = {"min-snapshots": 1, "modes": {"expire": "auto", "clean-metadata": "observe"}}
    options = gate.at("after_put", "*/intent-*")
    gate.shut()
    with Service(dredge, lake.configure(trusting), later=timedelta(days=31), **options) as service:
        with gate.expecting_sigterm():
            lake.configure(trusting | {"snapshot-retention": "90d"})
            assert service.reload()["event"] == "reloaded"
        ended = service.wait_for("job_ended", action="expire")
        assert (ended["outcome"], ended["message"]) == ("cancelled", "its profile or access has changed")
        service.wait_for("decision", action="expire", message="nothing is past its retention")
    assert all(path.exists() for path in doomed)


def test_searches_find_new_tables_and_drop_one_only_when_they_succeed(dredge, lake):
    old = lake.table(name="old").fill(1)
    with Service(dredge, lake.configure(rest={"discovery-interval": "200ms"})) as service:
        service.wait_for("job_ended", table=old.id, action="sample")
        (lake.root / "delta").rename(lake.root / "unmounted")
        service.wait_for("search_failed")
        service.wait_for("poll_failed", table=old.id)
        assert not service.lines("table_removed")

        new = lake.table(name="new")
        Delta(lake.root / "unmounted/new").fill()
        shutil.rmtree(lake.root / "unmounted/old")
        (lake.root / "unmounted").rename(lake.root / "delta")
        service.wait_for("table_removed", table=old.id)
        compacted(service, new)
    with closing(sqlite3.connect(lake.root / "state.db")) as state:
        assert state.execute("SELECT name FROM standings").fetchall() == [(new.id,)]
        retired = "SELECT name FROM health JOIN tables ON id = table_id WHERE retired_ms"
        assert state.execute(retired).fetchall() == [(old.id,)]


def test_a_search_that_fails_at_the_start_is_soon_repeated(dredge, lake):
    table = lake.table().fill()
    (lake.root / "delta").rename(lake.root / "unmounted")
    with Service(dredge, lake.configure(rest={"discovery-interval": "1d"})) as service:
        service.wait_for("search_failed")
        (lake.root / "unmounted").rename(lake.root / "delta")
        compacted(service, table)
        assert len(service.lines("search_failed")) == 1


def test_a_full_state_file_makes_it_unready_and_idle_until_there_is_room(dredge, lake):
    table = lake.table().fill(1)
    with Service(dredge, lake.configure()) as service:
        service.wait_for("decision", table=table.id, action="compact", message="there is no debt")
        # The log is a file too, and a far shorter one.
        limit = (lake.root / "state.db-wal").stat().st_size
        assert limit > 8 * len(service.run.stderr())
        before = resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        table.fill()
        assert "state.db" in service.wait_for("state_failed")["message"]
        assert answers(f"{service.url}/healthz") and not answers(f"{service.url}/readyz")
        assert not service.lines("job_started", action="compact")
        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, before)
        service.wait_for("state_recovered")
        compacted(service, table)
        assert answers(f"{service.url}/readyz") and not service.lines("degraded")


def test_a_state_file_that_is_lost_is_begun_anew_and_lifts_no_pause(dredge, lake):
    table = lake.table().fill()
    config = lake.configure()
    dredge("pause", "--all", *lake.state)

    def samples():
        return Client(service.url).get("tables/{table}", table=table.id, role=None)["samples"]

    with Service(dredge, config) as service:
        service.wait_for("job_ended", action="sample")
        (lost,) = samples()
        service.signal(signal.SIGSTOP)
        for path in lake.root.glob("state.db*"):
            path.unlink()
        service.signal(signal.SIGCONT)
        service.wait_for("state_replaced")
        service.wait_for("job_ended", 2, action="sample")
        assert dredge.json("compact", *table.args, *lake.state, status=3)["outcome"] == "paused"
        assert not service.lines("job_started", action="compact")
        dredge("resume", "--all", *lake.state)
        run_id = compacted(service, table)["run_id"]
        service.wait_for("decision", action="compact", message="there is no debt")
        assert samples()[0]["at_ms"] > lost["at_ms"]
    assert dredge.json("ledger", run_id, *lake.state)["outcome"] == "done"


def test_a_service_stays_paused_when_its_database_is_lost(dredge, lake):
    table = lake.table().fill()
    dredge("pause", "--all", *lake.state)
    (lake.root / "state.db").unlink()
    with Service(dredge, lake.configure()) as service:
        service.wait_for("decision", table=table.id, stage="paused")
        dredge("resume", "--all", *lake.state)
        compacted(service, table)
