"""Each route of a real service, held to the OpenAPI file and to the command that it stands for."""

import csv
import json
import os
import shutil
from datetime import timedelta

import pytest
from jsonschema import Draft202012Validator

from api.client import DESCRIPTION, JSON, OPERATIONS, ROLES, SPEC, TEXT, Client, resolve, role_of
from api.lake import serving
from harness import PROJECT
from harness.rows import assert_same_rows, folder_snapshot
from harness.service import Service, write_config
from harness.tables import Delta

ORDERS = "prod:shop.orders"
CONSOLE_FILES = {"text/css": "console.css", "image/svg+xml": "icon.svg"}
READER = {"reader": True, "holder": "export", "ttl_ms": 3_600_000}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("site"), ["ann", "bob", "cy", "dee"]) as site:
        yield site


@pytest.fixture
def api(site):
    return site.api


def ids(page):
    return [table["id"] for table in page["tables"]]


def test_the_file_has_exactly_the_services_routes_roles_and_parameters(api):
    def parameters(operation):
        names = [
            each["name"] for each in map(resolve, operation.get("parameters", [])) if each["in"] == "query"
        ]
        body = (
            resolve(operation["requestBody"]["content"][JSON]["schema"]) if "requestBody" in operation else {}
        )
        return sorted([*names, *body.get("properties", [])])

    served = api.call("GET", "/api/v1").json["routes"]
    assert {
        (each["method"], each["path"]): (each["role"], sorted(each["parameters"])) for each in served
    } == {route: (role_of(operation), parameters(operation)) for route, operation in OPERATIONS.items()}
    assert api.call("GET", "/api/v1/openapi.yaml").text == DESCRIPTION
    for schema in SPEC["components"]["schemas"].values():
        Draft202012Validator.check_schema(schema)


@pytest.fixture(scope="module")
def examples(site):
    """For each operation that needs more than its path, the rest of a request that changes little."""
    api, trial = site.api, {"dry_run": True}
    table = {"table": site.events.folder}
    plan, everything = {"id": site.plan("ann")["id"]}, {"body": trial | {"all": True}}
    lease = table | {"id": api.post("tables/{table}/leases", READER, **table)["id"]}
    run = api.get("runs", action="compact", **table)["runs"][-1]["run_id"]
    yield {
        "getConsoleFile": {"id": "chart.min.js"},
        **dict.fromkeys(["getTable", "inspectTable", "getHistory", "explainProfile"], table),
        "getRun": {"id": run},
        "listFileEvents": {"file": site.events.data_files()[0].name},
        "getPlan": plan,
        **dict.fromkeys(["approvePlan", "rejectPlan"], plan | {"body": trial}),
        **dict.fromkeys(["approvePlans", "rejectPlans", "pause", "resume"], everything),
        **dict.fromkeys(["pauseTable", "resumeTable", "stopJob"], table | {"body": trial}),
        "listLeases": table,
        "acquireLease": table | {"body": READER | trial},
        **dict.fromkeys(["renewLease", "releaseLease"], lease | {"body": trial}),
        "reportQuery": {"body": {"table": str(site.events.folder), "planning_ms": 1}},
        "reportTableQuery": table | {"body": {"planning_ms": 1}},
    }
    api.post("tables/{table}/leases/{id}/release", **lease)


@pytest.mark.parametrize("route", OPERATIONS, ids=" ".join)
def test_a_route_answers_its_role_in_each_of_its_types_and_no_lesser_role(api, examples, route):
    operation = OPERATIONS[route]
    role, example = role_of(operation), examples.get(operation["operationId"], {})
    for media_type in operation["responses"]["200"]["content"]:
        file = {"id": CONSOLE_FILES[media_type]} if media_type in CONSOLE_FILES else {}
        reply = api.call(*route, role=role, headers={"Accept": media_type}, **example | file)
        assert reply.headers.get_content_type() == media_type
    for lesser in [None, *ROLES[: ROLES.index(role)]] if role else []:
        refusal = api.call(*route, role=lesser, status=403 if lesser else 401, **example)
        assert refusal.error["cause"] == "permission"


def test_the_status_counts_the_fleet(api):
    status = api.get("status", role="read")
    assert status["caller"] == "the read token" and status["ready"] and status["reload_failure"] is None
    assert status["fleet"]["tables"] == 6 and status["load"]["started_jobs"] >= 12
    assert status["role"] == "read" and api.get("status")["role"] == "admin"
    tables = api.get("tables")["tables"]
    assert [(tier["name"], tier["tables"], tier["target_ppm"]) for tier in status["tiers"]] == [
        ("p1", 1, 990_000),
        ("p2", 1, 950_000),
        ("p3", 4, 900_000),
    ]
    assert status["tiers"][2]["debt_files"] == sum(table["indicators"]["debt_files"] for table in tables) > 0
    assert 'tier="p1"' in api.call("GET", "/metrics").text


def test_a_breach_shows_when_its_alert_fires_though_no_sample_has_seen_it(dredge, tmp_path):
    table = Delta(tmp_path / "events").fill()
    tier = {"small-file-debt-within": "1h", "modes": "observe"}
    settings = {"tables": [{"path": table.folder}], "tiers": {"p2": tier}}
    config = write_config(tmp_path / "dredge.yaml", settings)
    with Service(dredge, config) as service:
        service.wait_for("job_ended", action="sample")
        before = Client(service.url).get("tables")["tables"][0]
    with Service(dredge, config, later=timedelta(hours=2)) as service:
        service.wait_for("alert_firing")
        api = Client(service.url)
        (after,) = api.get("tables", breached=True)["tables"]
        assert api.get("status")["tiers"][0]["breaches"]["small_file_debt"] == 1
    assert after["indicators"] == before["indicators"] and not before["breached"]
    assert after["breached"] and after["objectives"]["small_file_debt"]["verdict"] == "breached"


def test_tables_are_filtered_sorted_and_paged(site, api):
    events, held = str(site.events.folder), [str(folder) for folder in site.held.values()]
    assert ids(api.get("tables")) == [events, *held, ORDERS]
    page = api.get("tables", limit=2, offset=1)
    assert (ids(page), page["total_tables"]) == (held[:2], 6)
    assert ids(api.get("tables", offset=6)) == []
    for query, expected in [
        ({"tier": "p3"}, held),
        ({"owner": "=web"}, [events]),
        ({"match": "shop.*"}, [ORDERS]),
        ({"match": held[1]}, held[1:2]),
        ({"search": "SHOP.ORD"}, [ORDERS]),
        ({"degraded": True}, []),
        ({"degraded": False, "paused": False, "tier": "p1"}, [events]),
        ({"sort": "tier"}, [events, ORDERS, *held]),
        ({"sort": "data_files", "descending": True}, [*held, events, ORDERS]),
        ({"sort": "id", "descending": True, "limit": 1}, [ORDERS]),
    ]:
        assert ids(api.get("tables", **query)) == expected, query
    breached = [table["id"] for table in api.get("tables")["tables"] if table["breached"]]
    assert ids(api.get("tables", breached=True)) == breached
    assert ids(api.get("tables", breached=False)) == [i for i in [events, *held, ORDERS] if i not in breached]


def test_a_table_in_full_agrees_with_its_reader_and_says_why_it_waits(site, api):
    table = api.get("tables/{table}", table=site.held["ann"])
    files = site.held["ann"].glob("*.parquet")
    assert table["indicators"]["data_bytes"] == sum(file.stat().st_size for file in files)
    compact = table["actions"]["compact"]
    assert (compact["stage"], compact["mode"]) == ("awaiting_approval", "approve") and compact["reason"]
    assert table["profile"]["small-file-debt-within"] == "1s"
    assert table["samples"][-1]["data_files"] == 5 and table["objectives"]["history"]["budget_ms"] > 0
    orders = api.get("tables/{table}", table=ORDERS)
    assert (orders["catalog"], orders["name"], orders["format"]) == ("prod", "shop.orders", "iceberg")


def test_bodies_are_the_commands_json(site, api):
    run = api.get("runs", table=ORDERS, action="compact")["runs"][-1]["run_id"]
    file, plan = site.orders.data_files()[0].name, site.plan("ann")["id"]
    for body, command in [
        (api.get("runs", tier="p2", action="compact"), ["ledger", "--tier=p2", "--action=compact"]),
        (api.get("runs/{id}", id=run[:8]), ["ledger", run]),
        (api.get("file-events", file=file), ["ledger", "--file", file]),
        (api.get("approvals/{id}", id=plan), ["approvals", "show", plan]),
        (api.get("tables/{table}/leases", table=ORDERS), ["lease", "list", "--catalog=prod", "shop.orders"]),
    ]:
        assert body == site.local(*command, "--json").json, command
    assert [event["run_id"] for event in api.get("file-events", file=file)["events"]] == [run]


def test_a_table_is_opened_for_its_inspection_history_and_profile(site, api):
    inspection = api.get("tables/{table}/inspection", table=ORDERS, partitions=600)
    assert inspection["file_sample"] == [path.as_uri() for path in site.orders.data_files()]
    api.get("tables/{table}/inspection", table=ORDERS, partitions=1001, status=400)
    history = api.get("tables/{table}/history", table=ORDERS, limit=1)
    assert [version["version"] for version in history["versions"]] == [str(site.orders.version())]
    assert history["total_versions"] == len(site.orders.load().snapshots())
    values = api.get("tables/{table}/profile", table=site.held["ann"])["values"]
    assert (values["modes.compact"]["source"], values["priority"]["source"]) == ("tier", "built_in")
    for part in ["inspection", "history", "profile"]:
        api.get(f"tables/{{table}}/{part}", table=site.events.folder.with_name("unlisted"), status=404)


def test_the_console_is_served_from_the_program_under_a_strict_policy(api):
    page = api.call("GET", "/", role=None)
    policy = dict(rule.split(" ", 1) for rule in page.headers["Content-Security-Policy"].split("; "))
    assert policy.pop("require-trusted-types-for") == "'script'"
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'"}
    for file in [*(PROJECT / "web").glob("*.js"), PROJECT / "web/console.css"]:
        assert api.call("GET", "/console/{id}", id=file.name, role=None).text == file.read_text()
    for name in ["index.html", "package.json", "../CMakeLists.txt"]:
        api.call("GET", "/console/{id}", id=name, status=404)
    for headers in [{"Host": "other.example"}, {"Sec-Fetch-Site": "cross-site"}]:
        api.call("GET", "/", headers=headers, status=403)


def test_lists_come_in_pages(site, api):
    runs = api.get("runs", action="compact", all=True)
    page = api.get("runs", action="compact", limit=2, offset=3)
    assert page["runs"] == runs["runs"][3:5] and page["total_runs"] == len(runs["runs"]) >= 6
    plans, page = api.get("approvals", all=True)["plans"], api.get("approvals", all=True, limit=2, offset=1)
    assert page["plans"] == plans[1:3] and page["total_plans"] == len(plans) >= 4
    run = api.get("runs", table=ORDERS, action="compact")["runs"][-1]["run_id"]
    for path, name in [("runs/{id}", run), ("approvals/{id}", site.plan("ann")["id"])]:
        files = api.get(path, id=name)["files"]
        assert len(files) >= 5 and api.get(path, id=name, limit=2, offset=2)["files"] == files[2:4]
    own = api.get("runs", table=site.held["bob"])["runs"]
    assert {run["owner"] for run in own} == {"bob"}


def test_a_report_as_csv_keeps_text_text(site, api):
    text = api.call("GET", "/api/v1/report", by="owner", headers={"Accept": "text/csv"}).text
    assert {row["owner"] for row in csv.DictReader(text.splitlines())} == {"", "'=web", *site.held}


def test_an_approval_names_its_token_and_the_service_applies_it(site, api):
    table = Delta(site.held["bob"])
    rows, plan = site.events.read(), site.plan("bob")["id"]
    (decided,) = api.post("approvals/{id}/approve", {"reason": "--all; $(x)"}, id=plan)["plans"]
    assert (decided["decided_by"], decided["reason"]) == ("the admin token", "--all; $(x)")
    site.service.wait_for("job_ended", table=str(table.folder), action="compact", outcome="done")
    assert api.get("approvals/{id}", id=plan)["status"] == "applied"
    plain = Delta(shutil.copytree(table.folder, site.events.folder.with_name("copy")))  # For the reader.
    assert len(plain.data_files()) == 1
    assert_same_rows(plain.read(), rows)

    others = [site.plan("cy")["id"], site.plan("dee")["id"]]
    assert api.post("approvals/reject", {"ids": [*others, plan]}, status=409)["error"]["cause"] == "refused"
    unsure = api.post("approvals/reject", {"owner": "cy"}, status=409)
    assert unsure["error"]["cause"] == "unapproved" and [each["id"] for each in unsure["plans"]] == others[:1]
    assert site.plan("cy")["status"] == site.plan("dee")["status"] == "pending"
    api.post("approvals/reject", {"owner": "cy", "yes": True})
    assert len(api.post("approvals/reject", {"ids": [*others, others[1][:8]]})["plans"]) == 1
    assert [site.plan(owner)["status"] for owner in ["ann", "cy", "dee"]] == [
        "pending",
        "rejected",
        "rejected",
    ]


def test_a_lease_is_taken_renewed_and_released_on_the_table_itself(site, api):
    def on_table():
        return site.dredge.json("lease", "list", *site.orders.args)["leases"]

    lease = api.post("tables/{table}/leases", READER, table=ORDERS, role="lease")
    assert lease["version"] == str(site.orders.version()) and [each["id"] for each in on_table()] == [
        lease["id"]
    ]
    own = {"table": ORDERS, "id": lease["id"], "role": "lease"}
    api.post("tables/{table}/leases/{id}/renew", {"ttl_ms": 7_200_000}, **own)
    assert on_table()[0]["expires_ms"] >= lease["expires_ms"] + 3_600_000
    assert api.post("tables/{table}/leases/{id}/release", **own)["outcome"] == "done" and on_table() == []
    assert api.post("tables/{table}/leases/{id}/renew", status=409, **own)["error"]["cause"] == "refused"


def test_pauses_reach_the_scheduler_and_name_their_token(site, api):
    def wait_for_paused(expected):
        site.service.wait_until(lambda: ids(api.get("tables", paused=True)) == expected, expected)

    api.post("tables/{table}/pause", {"reason": "moving"}, table=ORDERS)
    wait_for_paused([ORDERS])
    refusal = site.dredge("compact", *site.orders.args, status=3).stderr
    assert "the admin token" in refusal and "moving" in refusal
    api.post("pause", {"tier": "p2"})
    assert "the admin token" in api.post("tables/{table}/resume", table=ORDERS)["still_paused"]
    api.post("resume", {"all": True})
    wait_for_paused([])


def test_queries_are_found_by_any_name_and_become_indicators(site, api):
    scan = {"report-type": "scan-report", "metrics": {"result-data-files": {"unit": "count", "value": 7}}}
    for name in ["shop.orders", "spark_catalog.shop.orders", "prod.shop.orders", ORDERS]:
        assert api.post("queries", scan | {"table-name": name}, role="lease")["table"] == ORDERS
    api.post("tables/{table}/queries", {"scanned_files": 2}, table=ORDERS)
    indicators = site.local("inspect", "--catalog=prod", "shop.orders", "--json").json["indicators"]
    assert (indicators["queries"], indicators["query_scanned_files"]) == (5, 6)
    by_uri = api.post("queries", scan | {"table-name": site.events.folder.as_uri()})
    assert by_uri["table"] == str(site.events.folder)
    for body, status in [
        (scan, 400),
        (scan | {"table-name": "shop.absent"}, 404),
        (scan | {"table-name": "shop.orders", "report-type": "commit-report"}, 422),
        ({"table": ORDERS, "planning_ms": -1}, 400),
    ]:
        api.post("queries", body, status=status)


def test_only_the_services_tables_can_be_named(site, api):
    unlisted = site.events.folder.with_name("unlisted")
    before = folder_snapshot(unlisted)
    names = [unlisted, f"{site.events.folder}/../unlisted", unlisted.as_uri(), "prod:absent", "--all", ".."]
    for name in names:
        assert (
            api.post("tables/{table}/leases", READER, table=name, status=404)["error"]["cause"] == "not_found"
        )
        api.post("tables/{table}/pause", table=name, status=404)
        api.get("runs", table=name, status=404)
    assert folder_snapshot(unlisted) == before


def test_no_value_becomes_an_option_or_a_path(site, api, tmp_path):
    option = f"--state={tmp_path}/state.db"
    api.get("runs/{id}", id=option, status=404)
    api.post("approvals/approve", {"ids": ["--all", "--yes"]}, status=404)
    assert api.get("runs", match=option)["runs"] == []
    api.post("tables/{table}/leases/{id}/release", table=ORDERS, id="../../metadata/x", status=400)
    writer = READER | {"reader": False, "writer": True, "prefix": "../.."}
    api.post("tables/{table}/leases", writer, table=ORDERS, status=400)
    assert os.listdir(tmp_path) == [] and site.plan("ann")["status"] == "pending"


def test_a_bad_request_is_told_what_is_wrong(site, api):
    for path, query, words in [
        ("tables", {"teir": "p1"}, "did you mean tier?"),
        ("tables", {"limit": "many"}, "limit must be a whole number"),
        ("tables", {"limit": 501}, "500 at most"),
        ("tables", {"offset": -1}, "offset must be"),
        ("tables", {"degraded": "yes"}, "true or false"),
        ("tables", {"sort": "colour"}, "cannot sort by"),
        ("tables", {"tier": ""}, "tier must be a text"),
        ("tables", {"tier": "a\0b"}, "malformed"),
        ("runs", {"state": "x.db"}, 'unknown parameter "state"'),
        ("runs", {"action": "polish"}, "is not an action"),
        ("file-events", {}, "needs the parameter file"),
    ]:
        assert words in api.get(path, status=400, **query)["error"]["message"], query
    for body, words in [
        ("{", "the body"),
        ("[]", "must be a JSON object"),
        ("[" * 100_000, "the body"),
        ("{}", "one of a table"),
        ('{"all": "true"}', "true or false"),
        ('{"all": true, "dry_run": null}', "true or false"),
        ('{"all": true, "reason": "a\\u0000b"}', "reason must be a text"),
        ('{"all": true, "decided_by": "me"}', "unknown parameter"),
        (json.dumps({"tier": "p" * 5000}), "4096 bytes"),
    ]:
        assert words in api.post("pause", body, status=400)["error"]["message"], body[:40]
    assert "no query" in api.post("pause", {"all": True}, dry_run=True, status=400)["error"]["message"]
    api.post("tables/{table}/leases", READER | {"wait_ms": 60_001}, table=ORDERS, status=400)
    api.get("runs", headers={"Accept": f"{TEXT}; columns=0"}, status=400)
    assert "\ufffd" in api.get("tables", sort=b"\xff", status=400)["error"]["message"]
    assert ids(api.get("tables", paused=True)) == []


def test_a_deletion_and_its_plan_are_as_described(site, api, tmp_path):
    folder = shutil.copytree(site.events.folder, tmp_path / "copy")
    state = site.service.config.with_name("state.db")
    vacuum = ["vacuum", folder, "--older-than=0s", "--allow-short-retention", "--state", state]
    plan = site.dredge.json(*vacuum, status=8, later=timedelta(hours=1))["approval_id"]
    planned = {file["path"] for file in api.get("approvals/{id}", id=plan)["files"]}
    api.post("approvals/{id}/approve", id=plan)
    run = site.dredge.json(*vacuum, later=timedelta(hours=1))["run_id"]
    (batch,) = api.get("runs/{id}", id=run)["batches"]
    assert {file["path"] for file in batch["files"]} == planned and len(planned) == 5


def test_a_damaged_table_is_listed_as_degraded_and_fails_alone(dredge, tmp_path):
    sound = Delta(tmp_path / "lake/sound").fill(commits=1)
    damaged = shutil.copytree(sound.folder, tmp_path / "lake/damaged")
    next(damaged.glob("_delta_log/*.json")).write_text("{")
    settings = {"tables": [{"path": tmp_path / "lake/*"}]}
    with Service(dredge, write_config(tmp_path / "dredge.yaml", settings)) as service:
        api = Client(service.url)
        (table,) = service.wait_until(lambda: api.get("tables", degraded=True)["tables"])
        assert (table["id"], table["indicators"], table["sampling"]["stage"]) == (
            str(damaged),
            None,
            "blocked",
        )
        assert api.get("tables/{table}", table=damaged)["samples"] == []
        assert api.get("status")["fleet"]["degraded_tables"] == 1
        assert api.get("tables/{table}/leases", table=damaged, status=500)["error"]["cause"] == "corrupt"
        api.post("tables/{table}/queries", {"planning_ms": 1}, table=damaged, status=409)
        assert api.get("tables/{table}/leases", table=sound.folder)["leases"] == []

        write_config(service.config, settings | {"tiers": {"p2": {"min-snapshots": 11}}})
        service.reload()
        differences = service.wait_until(lambda: api.get("config-changes")["changes"][0]["differences"])
        assert ("min-snapshots", "11") in [(each["key"], each["after"]) for each in differences]
