"""The buttons that change something, and a service with nothing to show."""

import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from api.client import SECRETS, TOKENS, Client
from console.steps import EAGER, HELD, card, confirm, go, sign_in, table_page
from harness.gate import Gate
from harness.service import Service, write_config
from harness.tables import Delta, Iceberg

pytestmark = pytest.mark.slow


def configure(folder, tier, **rest):
    (folder / "lake").mkdir(exist_ok=True)
    config = {"tiers": {"p2": tier}, "tables": [{"path": folder / "lake/*"}], "discovery-interval": "200ms"}
    return write_config(folder / "dredge.yaml", config | rest)


def test_a_decision_in_bulk_reaches_exactly_the_plans_that_were_shown(browser, dredge, tmp_path):
    model = Delta(tmp_path / "model").fill(commits=5)
    with Service(dredge, configure(tmp_path, HELD)) as service:
        api = Client(service.url)

        def add(*names):
            for name in names:
                folder = shutil.copytree(model.folder, tmp_path / name).rename(tmp_path / "lake" / name)
                service.wait_for("job_ended", table=str(folder), outcome="awaiting_approval")

        def plans(*statuses):
            listed = api.get("approvals", all=True)["plans"]
            return {Path(plan["table"]).name: plan["id"] for plan in listed if plan["status"] in statuses}

        add("a", "b", "c", "d")
        browser.open(f"{service.url}/#/approvals")
        browser.click("input", "Select all on this page")
        browser.click("input", "lake/d")
        browser.click("button", "Approve selected")
        browser.wait_for_count("dialog tbody tr", 3)

        # One closes while the question stands, and so none is approved.
        api.post("approvals/{id}/reject", id=plans("pending")["c"])
        browser.click("dialog button", "Approve 3 plans")
        browser.wait_for("dialog [role=alert]", "is rejected, and can no longer be approved")
        assert set(plans("pending")) == {"a", "b", "d"}
        browser.click("dialog button", "Cancel")

        # One arrives while the question stands, and is left alone.
        browser.wait_for_count("main tbody tr", 3)
        browser.click("input", "Select all on this page")
        browser.click("button", "Approve selected")
        add("e", "f")
        browser.wait_for_count("main tbody tr", 5)
        confirm(browser, "Approve 3 plans")
        assert set(plans("approved", "applied")) == {"a", "b", "d"} and set(plans("pending")) == {"e", "f"}

        # One that a filter hides is no longer selected.
        service.wait_for("job_ended", count=3, action="compact", outcome="done")
        browser.wait_for_count("main tbody tr", 2)
        browser.click("input", "Select all on this page")
        browser.type("input[type=search]", "lake/e")
        browser.wait_for_count("main tbody tr", 1)
        browser.click("button", "Reject selected")
        confirm(browser, "Reject 1 plan")
        assert set(plans("rejected")) == {"c", "e"} and set(plans("pending")) == {"f"}
    files = {name: len(Delta(tmp_path / "lake" / name).data_files()) for name in "abcdef"}
    assert files == {"a": 1, "b": 1, "c": 5, "d": 1, "e": 5, "f": 5}


def test_a_sweep_shows_its_candidates_beside_referenced_files(browser, dredge, tmp_path):
    config = configure(tmp_path, {})
    table = Delta(tmp_path / "lake/events").fill(commits=1)
    (live,) = table.data_files()
    orphan = shutil.copy(live, live.with_name("failed-job.parquet"))
    state = ["--state", tmp_path / "state.db"]
    dredge("orphans", "mark", table.folder, *state, later=timedelta(days=10))
    later = timedelta(days=12)
    plan = dredge.json("orphans", "sweep", table.folder, *state, later=later, status=8)["approval_id"]
    dredge("pause", "--all", *state)  # Or the service would replace the plan with one of its own.
    with Service(dredge, config, later=later) as service:
        service.wait_for("ready")
        browser.open(f"{service.url}/#/approvals/{plan}")
        browser.wait_for(f"{card('Files to delete')} li", str(orphan))
        browser.wait_for(f"{card('Referenced files')} li", str(live))


def test_a_job_is_stopped_and_a_table_a_tier_and_everything_are_paused_and_resumed(browser, dredge, tmp_path):
    config = configure(tmp_path, EAGER)
    table = Delta(tmp_path / "lake/events").fill(commits=5)
    gate = Gate(tmp_path, dredge.tool("dredge_hooked"))
    gate.shut()
    with Service(dredge, config, **gate.at("written")) as service:
        browser.open(service.url)
        with gate.expecting_sigterm():
            browser.click(f"{card('Running now')} button", "Stop compact")
            confirm(browser, "Stop")
        assert (
            service.wait_for("job_ended", action="compact")["message"] == "it was stopped by a local caller"
        )
        go(browser, "#/runs")
        browser.wait_for("tbody tr", "cancelled")
        browser.wait_for("tbody tr", "Data files 5 → 1")
        assert not service.lines("paused")

        scopes = [("#/", "everything"), ("#/", "tier p2"), (table_page(table.folder), table.folder)]
        for count, (page, scope) in enumerate(scopes, 1):
            go(browser, page)
            browser.click("button", f"Pause {scope}")
            confirm(browser, "Pause", "migrating")
            assert "migrating" in service.wait_for("paused", count)["message"]
            assert "migrating" in browser.wait_for(".notice", "is paused by a local caller")
            assert Client(service.url).get("tables")["tables"][0]["paused"]
            browser.click("button", f"Resume {scope}")
            confirm(browser, "Resume")
            browser.wait_for_count(".notice.warn", 0)
            service.wait_until(lambda: not Client(service.url).get("tables")["tables"][0]["paused"])


def test_resume_lifts_no_pause_that_came_while_its_question_stood(browser, dredge, tmp_path):
    config = configure(tmp_path, {})
    table = Delta(tmp_path / "lake/events").fill(commits=1)
    with Service(dredge, config) as service:
        service.wait_for("job_ended", action="sample")
        api = Client(service.url)
        browser.open(service.url)

        def reasons():
            return {pause["reason"] for pause in api.get("tables/{table}", table=table.folder)["pauses"]}

        for page, name, first, second in [
            ("#/", "everything", ["--all"], ["--tier", "p2"]),
            (table_page(table.folder, "profile"), table.folder, [table.folder], [table.folder]),
        ]:
            dredge("pause", *first, "--reason", "the first", "--config", config)
            go(browser, page)
            browser.click("button", f"Resume {name}")
            browser.wait_for("dialog .notice", "the first")
            dredge("pause", *second, "--reason", "the second", "--config", config)
            service.wait_until(lambda: "the second" in reasons())
            browser.click("dialog button", "Resume")
            browser.wait_for("dialog [role=alert]", "a new pause has come")
            dredge("compact", table.folder, "--config", config, status=3)

            browser.click("dialog button", "Cancel")
            browser.wait_for(".notice", "the second")
            browser.click("button", f"Resume {name}")
            confirm(browser, "Resume")
            browser.wait_for_count(".notice.warn", 0)


def test_a_later_pause_does_not_hide_an_alarm_from_whoever_resumes(browser, dredge, tmp_path):
    config = configure(tmp_path, {})
    table = Delta(tmp_path / "lake/events").fill(commits=1)
    (table.folder / "_dredge/leases").mkdir(parents=True)
    (table.folder / "_dredge/leases/pause.json").write_text('{"alarm": true, "reason": "rows are missing"}')
    dredge("pause", table.folder, "--reason", "migrating", "--config", config)
    with Service(dredge, config) as service:
        service.wait_for("job_ended", action="sample")
        browser.open(f"{service.url}/{table_page(table.folder, 'profile')}")
        browser.click("main button", "Resume")
        assert "rows are missing" in browser.wait_for(
            "dialog .notice.bad", "a commit or deletion failed its check"
        )


def test_a_plan_leads_to_its_own_table_through_a_link_and_never_to_a_namesake(browser, dredge, tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "link").symlink_to("disk")
    served, namesake = (Iceberg(tmp_path / name).fill(commits=2) for name in ("link/prod", "staging"))
    state = ["--state", tmp_path / "state.db"]
    now = ["--older-than", "0s", "--allow-short-retention", "--retain-last", "1"]
    plans = [
        dredge.json("expire", *t.args, *now, *state, status=8)["approval_id"] for t in (served, namesake)
    ]
    dredge("pause", "--all", *state)
    config = {"catalogs": {"prod": {"uri": served.args[1]}}, "tables": [{"catalog": "prod", "match": "*"}]}
    with Service(dredge, write_config(tmp_path / "dredge.yaml", config)) as service:
        service.wait_for("job_ended", action="sample")
        browser.open(f"{service.url}/#/approvals/{plans[0]}")
        browser.wait_for(f"{card('Referenced files')} li", served.data_files()[0].name)
        go(browser, f"#/approvals/{plans[1]}")
        browser.wait_for(card("Referenced files"), f"does not look after shop.events at {namesake.folder}")
        browser.click("h1 a")
        browser.wait_for_count(".card", 0)
        browser.wait_for("main [role=alert]", "does not look after")


def test_an_empty_service_says_so_and_its_troubles_and_end_are_told(browser, dredge, tmp_path):
    with Service(dredge, configure(tmp_path, {}, tokens=TOKENS)) as service:
        sign_in(browser, service.url)
        for page, text in [
            ("#/tables", "looks after no table yet"),
            ("#/runs", "Nothing has run yet"),
            ("#/approvals", "Nothing waits for approval"),
            ("#/runs/beef", "no run"),
            ("#/approvals/beef", "no plan"),
            ("#/tables/%zz", "No such page"),
            ("#/", "No table was found"),
        ]:
            go(browser, page)
            browser.wait_for("main", text)

        service.config.write_text("tabels: []")
        service.reload()
        assert "tabels" in browser.wait_for(".banners", "not the one in force")

        configure(tmp_path, {}, tokens=TOKENS[:2])
        service.reload()
        browser.wait_for(".sign-in", "does not know this token")
        browser.type("input[type=password]", SECRETS["lease"] + "\n")
        browser.wait_for("main button:disabled", "Pause everything")
    browser.wait_for(".banners", "the service cannot be reached")
    browser.wait_for("h1", "Fleet")
