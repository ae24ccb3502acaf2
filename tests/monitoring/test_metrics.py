"""What a real service exports, as Prometheus and promtool read it."""

import json
import os
import re
import shutil
from datetime import timedelta
from urllib.request import Request, urlopen

import pytest

from harness import PROJECT, grafana, prometheus
from harness.program import Dredge
from harness.servers import get_text
from harness.service import Service, write_config
from harness.tables import Delta, Iceberg

MANUAL = (PROJECT / "docs" / "monitoring.md").read_text()
METRIC = r"\b(?:dredge|process)_[a-z_]+"
ODD_NAME = 'a "b" \\n\n{c="d"} 1\nup é'
OWNER = 'the "shop"\\team'
PARTITIONS = 3


def scrape(service):
    return prometheus.parse(get_text(f"{service.url}/metrics"))


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return tmp_path_factory.mktemp("lake")


@pytest.fixture(scope="module")
def service(lake, tmp_path_factory):
    """At rest, with a table in debt that it may only observe, one that it compacted, and a damaged one."""
    observed = Iceberg(lake / "iceberg", partition_by=["part"]).fill(partitions=PARTITIONS)
    Delta(lake / "delta" / "compacted").fill()
    plain = Delta(lake / "delta" / "plain").fill(commits=1).folder
    for name in (ODD_NAME, os.fsdecode(b"latin-\xe9"), "damaged"):
        shutil.copytree(plain, plain.with_name(name))
    (lake / "delta/damaged/_delta_log" / f"{1:020}.json").write_text('{"add": ]\n')
    config = {
        "catalogs": {"prod": {"uri": observed.args[1]}},
        "tables": [
            {"catalog": "prod", "match": "*", "tier": "p1"},
            {"path": lake / "delta/*", "owner": OWNER},
        ],
        "tiers": {
            "p1": {"modes": "observe", "small-file-debt-within": "1s"},
            "p2": {"triggers": {"commits": 2}},
        },
        "budgets": {
            "threads": 2,
            "memory": "1GiB",
            "commits-per-minute": 600,
            "io-per-second": "1GiB",
            "requests-per-second": 1000,
            "extra-storage": "1TiB",
        },
    }
    dredge = Dredge(tmp_path_factory.mktemp("home"))

    def is_settled():
        page = scrape(running)
        return (
            page.value("dredge_degraded_tables") == 1
            and len(page.values("dredge_table_data_files")) == 5
            and page.value("dredge_table_data_files", table=str(lake / "delta/compacted")) == 1
            and page.value(
                "dredge_table_objective_breached", table="prod:shop.events", objective="small_file_debt"
            )
        )

    try:
        with Service(dredge, write_config(lake / "dredge.yaml", config)) as running:
            running.wait_until(is_settled)
            yield running
    finally:
        dredge.close()


def test_promtool_finds_no_fault(service):
    assert prometheus.promtool("check", "metrics", stdin=get_text(f"{service.url}/metrics")) == ""


def test_the_manual_and_the_rules_name_what_is_exported(service):
    exported = set(scrape(service).metrics)
    assert set(re.findall(METRIC, MANUAL)) == exported
    assert {"dredge_table_degraded"} < set(re.findall(METRIC, prometheus.RULES.read_text())) <= exported


def test_a_tables_series_are_bounded_and_name_no_partition(service):
    metrics = {
        name: series for name, series in scrape(service).metrics.items() if name.startswith("dredge_table_")
    }
    labels = {name: {key for own, _ in series for key in own} for name, series in metrics.items()}
    assert set().union(*labels.values()) == {"table", "objective", "tier", "owner", "format"}
    assert f"at most {sum(4 if 'objective' in own else 1 for own in labels.values())} series" in MANUAL


def test_the_figures_are_those_of_the_tables(service, lake):
    page = scrape(service)
    observed = Iceberg(lake / "iceberg")
    files = observed.data_files()

    def of_observed(name, **labels):
        return page.value(f"dredge_table_{name}", table="prod:shop.events", **labels)

    assert of_observed("info", tier="p1", format="iceberg") == 1
    assert of_observed("data_files") == len(files)
    assert of_observed("debt_files") == len(files) - PARTITIONS
    assert (
        of_observed("debt_bytes") == of_observed("data_bytes") == sum(file.stat().st_size for file in files)
    )
    assert of_observed("snapshots") == len(observed.load().snapshots())
    assert 1 <= of_observed("debt_age_seconds") < timedelta(hours=1).seconds
    assert of_observed("objective_attainment_ratio", objective="small_file_debt") < 1
    assert of_observed("objective_attainment_ratio", objective="history") == 1
    assert of_observed("objective_breached", objective="planning_time") is None
    assert of_observed("log_bytes") is None and of_observed("degraded") == 0
    assert page.value("dredge_backlog_bytes") == of_observed("debt_bytes")

    compacted = Delta(lake / "delta/compacted")
    sources = set(compacted.folder.glob("*.parquet")) - set(compacted.data_files())
    assert page.value("dredge_runs_total", action="compact", outcome="done") >= 1
    assert sum(page.values("dredge_rewritten_bytes_total")) == sum(file.stat().st_size for file in sources)
    assert page.value("dredge_table_last_success_timestamp_seconds", table=str(compacted.folder))
    assert page.value("dredge_table_consecutive_failures", table=str(lake / "delta/damaged")) >= 1
    assert (page.value("dredge_tables"), page.value("dredge_budget_commits_per_second")) == (6, 10)


def test_prometheus_scrapes_it_and_the_shipped_rules_fire_on_the_degraded_table(service, lake, tmp_path):
    with prometheus.server(tmp_path, service.url.removeprefix("http://")) as server:
        [alert] = service.wait_until(server.firing, "an alert")
        names = {labels["table"] for labels, _ in server.query("last_over_time(dredge_table_degraded[1h])")}
    wanted = {
        "alertname": "DredgeTableDegraded",
        "table": str(lake / "delta/damaged"),
        "tier": "p2",
        "owner": OWNER,
    }
    assert wanted.items() <= alert["labels"].items()
    folders = ["compacted", "plain", "damaged", ODD_NAME, "latin-\\xe9"]
    assert names == {"prod:shop.events", *(f"{lake}/delta/{folder}" for folder in folders)}


def test_prometheus_has_data_for_each_query_of_the_dashboard(service, lake, tmp_path):
    assert set(re.findall(METRIC, json.dumps(grafana.DASHBOARD))) <= set(scrape(service).metrics)
    report = json.dumps({"table": "prod:shop.events", "planning_ms": 120, "opened_files": 14}).encode()
    urlopen(Request(f"{service.url}/api/v1/queries", report, {"Content-Type": "application/json"})).close()
    Iceberg(lake / "iceberg").fill(commits=1)  # The next sample takes the report in.
    service.wait_until(lambda: scrape(service).values("dredge_table_query_opened_files"), "a sample")

    with prometheus.server(tmp_path, service.url.removeprefix("http://")) as server:
        # As of a scrape that succeeded: a later one may time out.
        second_scrape = "timestamp(dredge_polls_total) and rate(dredge_polls_total[5m])"
        [(_, time)] = service.wait_until(lambda: server.query(second_scrape), "two scrapes")
        everything, owned = grafana.draw(server, time), grafana.draw(server, time, owner=OWNER)
        odd = grafana.draw(server, time, table=f"{lake}/delta/{ODD_NAME}")
    assert [query for query, series in everything.items() if not series] == []
    for (title, legend), series in everything.items():
        assert all(set(re.findall(r"{{(\w+)}}", legend)) <= set(labels) for labels, _ in series), title

    def stat(page, title):
        [(_, value)] = page[title, title]
        return value

    assert [stat(everything, title) for title in ("Service", "Degraded", "Problems")] == [1, 1, 0]
    assert [stat(page, "Tables") for page in (everything, owned, odd)] == [6, 5, 1]
    assert [stat(page, "In breach") for page in (everything, owned)] == [1, 0]
    assert everything["Planning time of queries", "{{table}}"] == [({"table": "prod:shop.events"}, 0.12)]
