"""One pass: what it does, what it says, and its exit status."""

import json
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from harness.rows import assert_same_rows, folder_snapshot
from harness.s3_tables import S3Delta
from harness.service import Service, until
from harness.tables import sample_rows

MONTH = timedelta(days=31)


def by_id(report):
    return {table["id"]: table for table in report["tables"]}


def jobs(report, table, action):
    return [job for job in by_id(report)[table.id]["jobs"] if job["action"] == action]


def outcomes(report, table, action):
    return [job["outcome"] for job in jobs(report, table, action)]


def decision(report, table, action="compact"):
    return by_id(report)[table.id]["decisions"][action]


def test_a_pass_pays_the_debt_and_the_next_starts_no_job(dredge, lake):
    tables = [lake.table(format).fill() for format in ["delta", "iceberg"]]
    healthy = lake.table(name="healthy").fill(1)
    config = lake.configure()
    report = dredge.json("run", "--config", config)
    assert report["outcome"] == "done" and report["backlog_bytes"] == 0
    for table in tables:
        assert len(table.data_files()) == 1
        assert_same_rows(table.read(), sample_rows(0, 120))
        (job,) = jobs(report, table, "compact")
        run = dredge.json("ledger", job["run_id"], *lake.state)
        assert (run["outcome"], run["config"]) == ("done", report["config"])
        assert job["rewritten_bytes"] == run["after"]["rewritten_bytes"] > 0 and job["reason"]
    assert decision(report, healthy) == {
        "stage": "idle",
        "reason": "there is no debt",
        "next_ms": None,
        "failures": 0,
    }

    again = dredge.json("run", "--config", config)
    assert again["outcome"] == "nothing_to_do" and not any(table["jobs"] for table in again["tables"])
    healthy.append(sample_rows(20, 20))
    text = dredge("run", "--config", config).stdout
    assert "3 tables, 0 actions" in text and text.count("there is no debt") == 3


def test_a_dry_run_changes_no_table_and_no_later_pass(dredge, lake):
    table = lake.table().fill()
    config = lake.configure()
    before = folder_snapshot(table.root)
    report = dredge.json("run", "--config", config, "--dry-run")
    assert report["outcome"] == "planned" and outcomes(report, table, "compact") == ["planned"]
    assert folder_snapshot(table.root) == before
    assert dredge.json("ledger", "--changes", *lake.state)["total_changes"] == 0
    assert outcomes(dredge.json("run", "--config", config), table, "compact") == ["done"]


def test_options_narrow_a_pass_and_cost_the_rest_nothing(dredge, lake):
    ours, theirs = lake.table(name="ours").fill(1), lake.table(name="theirs").fill(1)
    config = lake.configure(first=[{"path": ours.folder, "tier": "p1", "owner": "shop"}])
    dredge("run", "--config", config)
    for option, table in [("--tier=p1", ours), ("--owner=shop", ours), ("--match=*/the*", theirs)]:
        assert list(by_id(dredge.json("run", "--config", config, option))) == [table.id]
    assert not any(table["jobs"] for table in dredge.json("run", "--config", config)["tables"])
    assert "no tier p9" in dredge("run", "--config", config, "--tier=p9", status=2).stderr


def test_bad_usage_is_explained(dredge, lake):
    config = lake.configure()
    for words, said in [
        (["run"], "--config"),
        (["serve"], "--config"),
        (["run", "--config", config, "--yes"], "modes"),
        (["serve", "--config", config, "--dry-run"], "observe"),
    ]:
        assert said in dredge(*words, status=2).stderr


def test_a_plan_waits_and_the_pass_after_its_approval_applies_it(dredge, lake, format):
    table = lake.table(format).fill(2)
    doomed = table.data_files()
    table.delete("amount >= 0")
    table.append(sample_rows(40, 20))
    config = lake.configure({"min-snapshots": 1, "modes": {"clean-metadata": "observe"}})

    def run():
        return dredge.json("run", "--config", config, later=MONTH)

    (job,) = jobs(run(), table, "expire")
    assert job["outcome"] == "awaiting_approval"
    waiting = run()
    plan = dredge.json("approvals", "show", job["approval_id"], *lake.state, later=MONTH)
    assert not jobs(waiting, table, "expire") and all(path.exists() for path in doomed)
    assert decision(waiting, table, "expire")["stage"] == "awaiting_approval"
    assert decision(waiting, table, "expire")["next_ms"] == plan["expires_ms"]

    dredge("approvals", "approve", plan["id"], *lake.state, later=MONTH)
    (applied,) = jobs(run(), table, "expire")
    assert (applied["outcome"], applied["reason"]) == ("done", "its plan was approved")
    assert applied["reclaimed_bytes"] == plan["planned_bytes"] and not any(path.exists() for path in doomed)
    assert_same_rows(table.read(), sample_rows(40, 20))
    assert not jobs(run(), table, "expire")


def test_a_rejected_plan_is_not_proposed_again_at_once(dredge, lake):
    table = lake.table().fill()
    config = lake.configure({"modes": {"compact": "approve"}})
    (job,) = jobs(dredge.json("run", "--config", config), table, "compact")
    dredge("approvals", "reject", job["approval_id"], *lake.state)
    report = dredge.json("run", "--config", config)
    assert not jobs(report, table, "compact") and decision(report, table)["reason"] == "its plan was rejected"


def test_observe_plans_and_records_and_opting_out_keeps_all_off(dredge, lake):
    observed = lake.table().fill()
    aloof = lake.table("iceberg", properties={"dredge.enabled": "false"}).fill()
    config = lake.configure({"modes": "observe"})
    before = [folder_snapshot(table.root) for table in [observed, aloof]]
    report = dredge.json("run", "--config", config)
    assert [folder_snapshot(table.root) for table in [observed, aloof]] == before
    assert outcomes(report, observed, "compact") == ["planned"]
    runs = dredge.json("ledger", *lake.state)["runs"]
    assert runs and all(run["dry_run"] and run["format"] == "delta" for run in runs)
    assert decision(report, aloof)["stage"] == "opted_out"


def test_work_waits_for_its_window(dredge, lake):
    table = lake.table().fill()
    start = datetime.now(UTC) + timedelta(hours=3)
    config = lake.configure({"windows": [f"Mon-Sun {start:%H:%M}-{start + timedelta(hours=2):%H:%M}"]})
    report = dredge.json("run", "--config", config)
    waiting = decision(report, table)
    assert "outside the allowed windows" in waiting["reason"] and len(table.data_files()) == 6
    assert waiting["next_ms"] == start.replace(second=0, microsecond=0).timestamp() * 1000
    dredge("run", "--config", config, later=timedelta(hours=4))
    assert len(table.data_files()) == 1


def test_a_resume_on_another_host_is_noticed(dredge, lake):
    table = lake.table().fill(1)
    config = lake.configure()
    dredge("run", "--config", config)
    dredge("pause", table.folder, *lake.state)
    assert decision(dredge.json("run", "--config", config), table)["stage"] == "paused"
    dredge("resume", table.folder, "--state", lake.root / "elsewhere.db")
    assert decision(dredge.json("run", "--config", config), table)["stage"] == "idle"


@pytest.mark.parametrize("scope", ["table", "--tier=p2", "--all"])
def test_a_pause_is_no_failure_and_a_resume_between_passes_counts(dredge, lake, scope):
    table = lake.table().fill()
    config = lake.configure()
    what = [table.folder if scope == "table" else scope, *lake.state]
    dredge("pause", *what)
    assert decision(dredge.json("run", "--config", config), table)["stage"] == "paused"
    assert len(table.data_files()) == 6
    dredge("resume", *what)
    dredge("run", "--config", config)
    assert len(table.data_files()) == 1


def test_branches_are_compacted_too_and_need_not_exist(dredge, lake):
    table, plain = lake.table("iceberg").fill(1), lake.table("iceberg", "plain").fill()
    table.load().manage_snapshots().create_branch(table.version(), "staging").commit()
    for commit in range(1, 7):
        table.load().append(sample_rows(20 * commit, 20), branch="staging")
    plain.load().manage_snapshots().create_tag(plain.version(), "staging").commit()
    lake.table().fill(1)
    dredge("run", "--config", lake.configure({"branches": ["absent", "staging"]}))
    staging = table.load().scan(snapshot_id=table.load().refs()["staging"].snapshot_id)
    assert len(staging.plan_files()) == 1 and len(plain.data_files()) == 1
    assert_same_rows(staging.to_arrow(), sample_rows(0, 140))
    assert_same_rows(table.read(), sample_rows(0, 20))


def test_the_exit_status_is_that_of_the_gravest_end(dredge, lake, hooked):
    names = ["unknown", "failed", "refused", "partial", "conflict"]
    tables = {name: lake.table(name=name, partition_by=["part"]).fill(5, partitions=2) for name in names}
    (tables["failed"].folder / "_delta_log/00000000000000000002.json").write_text("{")
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["fromTheFuture"]}
    (tables["refused"].folder / "_delta_log/00000000000000000005.json").write_text(
        json.dumps({"protocol": protocol})
    )
    for path in tables["partial"].data_files()[:5]:
        path.write_bytes(bytes(path.stat().st_size))
    rival = lake.root / "rival.json"
    removals = [
        {"remove": {"path": str(path.relative_to(tables["conflict"].folder)), "dataChange": True}}
        for path in tables["conflict"].data_files()
    ]
    rival.write_text("\n".join(map(json.dumps, removals)))
    landed = tables["conflict"].folder / "_delta_log/00000000000000000005.json"
    faults = hooked(f"""case $EVENT:$FILE in
        after_put:*/unknown/*) rm $FILE; exit 1;;
        written:*/conflict/*) cp {rival} {landed};; esac""")

    snapshot = lake.root / "pristine"
    shutil.copytree(lake.root / "delta", snapshot)
    for status, name in zip([5, 1, 3, 7, 4], names, strict=True):
        config = lake.configure(rest={"state": lake.root / f"{name}.db"})
        report = dredge.json("run", "--config", config, status=status, **faults)
        assert report["outcome"] == name and tables[name].id in report["error"]["message"]
        shutil.rmtree(snapshot / name)
        shutil.rmtree(lake.root / "delta")
        shutil.copytree(snapshot, lake.root / "delta")


def test_an_entry_that_cannot_be_searched_fails_the_pass_and_stops_no_other(dredge, lake):
    table = lake.table().fill()
    report = dredge.json(
        "run", "--config", lake.configure(first=[{"path": lake.root / "absent/*"}]), status=1
    )
    assert "absent" in report["discovery_problems"][0] and len(table.data_files()) == 1


def test_an_entry_that_is_left_without_tables_is_told_of(dredge, lake):
    table = lake.table().fill(1)
    result = dredge("run", "--config", lake.configure(first=[{"path": table.folder}]))
    assert "delta/*, but for some that are excluded, or that another entry claims" in result.stderr


def test_a_table_that_two_entries_may_claim_is_left_alone_and_told_of(dredge, lake):
    table = lake.table("iceberg").fill(1)
    catalogs = {name: {"uri": table.args[1]} for name in ["prod", "twin"]}
    config = lake.configure(first=[{"catalog": "twin", "match": "*.events"}], rest={"catalogs": catalogs})
    result = dredge("run", "--config", config, "--json")
    lines = [json.loads(line) for line in result.stderr.splitlines()]
    skipped = {line["table"] for line in lines if line["event"] == "table_skipped"}
    assert skipped == {table.id, "twin:shop.events"} and not result.json["tables"]


def test_jobs_have_the_services_variables_and_follow_none_elsewhere(dredge, lake):
    table = lake.table().fill()
    config = lake.configure(first=[{"path": table.folder, "owner": "${DREDGE_SERVER}"}])
    env = {"DREDGE_SERVER": "http://127.0.0.1:1", "DREDGE_CONFIG": "absent", "DREDGE_STATE": "absent/\n"}
    report = dredge.json("run", "--config", config, *lake.state, env=env, cwd=lake.root)
    (job,) = jobs(report, table, "compact")
    assert dredge.json("ledger", job["run_id"], *lake.state)["outcome"] == "done"


def test_no_job_reaches_an_excluded_table_by_a_name_like_a_pattern_or_by_a_link(dredge, lake):
    starred, excluded = lake.table(name="plain").fill(), lake.table(name="other").fill()
    starred.id = str(starred.folder.rename(starred.folder.with_name("*")))
    config = lake.configure(rest={"tables": [{"path": lake.root / "delta/*", "exclude": ["other"]}]})
    assert outcomes(dredge.json("run", "--config", config), starred, "compact") == ["done"]

    shutil.rmtree(starred.id)
    as_a_job = ["sh", "-c", 'exec "$@" --config-fd=3 3<"$0"', config]
    result = dredge("inspect", starred.id, "--json", "--config", config, wrapper=as_a_job, status=1)
    assert result.json["error"]["cause"] == "not_found"
    (lake.root / "delta/*").symlink_to(excluded.folder)
    assert "no entry" in dredge("compact", starred.id, "--config", config, wrapper=as_a_job, status=3).stderr
    assert len(excluded.data_files()) == 6


def test_a_block_outlasts_the_pass_until_a_resume(dredge, lake):
    table = lake.table().fill()
    intact = {path: path.read_bytes() for path in table.data_files()}
    for path, content in intact.items():
        path.write_bytes(bytes(len(content)))
    config = lake.configure()
    assert dredge.json("run", "--config", config, status=1)["error"]["cause"] == "corrupt"
    for path, content in intact.items():
        path.write_bytes(content)
    report = dredge.json("run", "--config", config)
    assert report["degraded_tables"] == 1 and not jobs(report, table, "compact")
    assert decision(report, table)["stage"] == "blocked" and "corrupt" in decision(report, table)["reason"]
    dredge("resume", table.folder, *lake.state)
    assert dredge.json("run", "--config", config)["degraded_tables"] == 0 and len(table.data_files()) == 1


def test_a_damaged_standing_is_started_afresh(dredge, lake):
    table = lake.table().fill(1)
    config = lake.configure()
    dredge("run", "--config", config)
    with closing(sqlite3.connect(lake.root / "state.db")) as state, state:
        state.execute("UPDATE standings SET standing = substr(standing, 1, 90)")
    result = dredge("run", "--config", config, "--json")
    assert "standing_damaged" in result.stderr and outcomes(result.json, table, "sample") == ["done"]


def test_a_diagnosis_is_in_the_report_and_the_log(dredge, lake):
    table = lake.table().fill(1)
    config = lake.configure()
    dredge("run", "--config", config)
    with closing(sqlite3.connect(lake.root / "state.db")) as state, state:
        state.execute(
            "UPDATE standings SET standing = json_set(standing, '$.schedule.sample.log_bytes', 11000000000)"
        )
    (diagnosis,) = by_id(dredge.json("run", "--config", config))[table.id]["diagnoses"]
    assert diagnosis["kind"] == "large_log" and diagnosis["text"] in dredge("run", "--config", config).stdout
    with Service(dredge, config) as service:
        assert diagnosis["text"] in service.wait_for("diagnosis", table=table.id)["message"]


def test_a_signal_ends_a_pass_and_its_child(dredge, lake, gate):
    table = lake.table().fill()
    gate.shut()
    run = dredge.start("run", "--config", lake.configure(), "--json", **gate.at("written"))
    until(gate.arrivals)
    run.signal(signal.SIGTERM)
    until(lambda: '"stopping"' in run.stderr())
    gate.open()
    assert run.wait(status=1).json["outcome"] == "cancelled"
    assert_same_rows(table.read(), sample_rows(0, 120))


def test_on_s3_an_unchanged_table_costs_no_read(dredge, lake, s3, s3_proxy):
    table = S3Delta(s3, lake.root).fill()
    properties = s3.via(s3_proxy.url).properties
    entry = {"path": f"s3://{table.bucket}/shop/*", "properties": properties, "assume-safe-writers": True}
    config = lake.configure(first=[entry])
    assert dredge.json("run", "--config", config)["requests"]["total"] == len(s3_proxy.requests)
    assert len(table.data_files()) == 1
    s3_proxy.requests.clear()
    assert not dredge.json("run", "--config", config)["tables"][0]["jobs"]
    assert all(request.method == "HEAD" or "list-type" in request.query for request in s3_proxy.requests)
    assert_same_rows(table.read(), sample_rows(0, 120))


def test_a_failure_of_the_state_file_is_not_held_against_the_table(dredge, lake):
    table = lake.table().fill()
    config, beside = lake.configure(), lake.root / "state.db-runs"
    beside.symlink_to(lake.root / "absent/runs")
    assert dredge.json("compact", *table.args, *lake.state, status=1)["state_failed"]
    dredge("run", "--config", config, status=1)
    beside.unlink()
    dredge("run", "--config", config, later=timedelta(seconds=5))
    assert len(table.data_files()) == 1
