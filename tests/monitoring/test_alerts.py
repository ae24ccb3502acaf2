"""Alerts of `run` and `serve`, at a webhook of the test's own."""

import json
import os
import threading

import pytest

from harness import prometheus
from harness.proxy import RESET, Proxy, Reply
from harness.servers import get_text
from harness.service import Service, write_config
from harness.tables import Delta

PATH, TOKEN = "/hooks/path-that-is-secret", "token-that-is-secret"


class Webhook(Proxy):
    def __init__(self):
        self.taken = []
        super().__init__(None, self.take)

    def take(self, request):
        assert (request.method, request.path, request.headers["x-key"]) == ("POST", PATH, TOKEN)
        assert request.headers["content-type"] == "application/json"
        self.taken += json.loads(request.body.decode())["alerts"]
        return Reply(200)

    def story(self):
        return [(alert["alert"], alert["status"]) for alert in self.taken]

    def config(self, folder, table, **entry):
        hook = {"url": self.url + PATH, "headers": {"X-Key": TOKEN}}
        return write_config(
            folder / "dredge.yaml", {"tables": [{"path": table, **entry}], "alert-webhook": hook}
        )

    def assert_unnamed_in(self, text):
        assert "secret" not in text and f"127.0.0.1:{self.port}" not in text


@pytest.fixture
def webhook():
    with Webhook() as receiver:
        yield receiver


def damage(table):
    commit = table.folder / "_delta_log" / f"{table.version() + 1:020}.json"
    commit.write_text('{"add": ]\n')
    return commit


def test_runs_from_cron_tell_once_that_a_table_is_degraded_and_once_that_it_is_over(
    dredge, webhook, tmp_path
):
    table = Delta(tmp_path / "lake" / "t").fill(commits=1)
    commit = damage(table).relative_to(table.folder)
    folder = table.folder.rename(table.folder.with_name(os.fsdecode(b'"a"\n\xff')))
    config = webhook.config(tmp_path, tmp_path / "lake/*", tier="p1", owner="shop")
    for _ in range(2):
        dredge("run", "--config", config, status=None)
    [firing] = webhook.taken
    assert "corrupt" in firing.pop("summary")
    assert firing == {
        "alert": "table_degraded",
        "status": "firing",
        "severity": "warning",
        "table": f'{tmp_path}/lake/"a"\n\\xff',
        "tier": "p1",
        "owner": "shop",
        "objective": None,
        "started_ms": firing["started_ms"],
    }
    (folder / commit).unlink()
    dredge("resume", folder, "--config", config)
    for _ in range(2):
        dredge("run", "--config", config)
    assert webhook.story() == [("table_degraded", "firing"), ("table_degraded", "resolved")]
    assert webhook.taken[1]["ended_ms"] > webhook.taken[1]["started_ms"] == firing["started_ms"]


def test_the_alarm_of_a_failed_check_is_kept_until_it_is_delivered(dredge, webhook, tmp_path):
    table = Delta(tmp_path / "t").fill()
    config = webhook.config(tmp_path, table.folder, owner="shop")
    (tmp_path / "link").symlink_to(table.folder)

    def lose_the_output(event, file):
        if event == "after_put" and "_delta_log" in file:
            with open(file) as commit:
                kept = [line for line in commit if "add" not in json.loads(line)]
            with open(file, "w") as commit:
                commit.writelines(kept)

    dredge("compact", tmp_path / "link", "--config", config, hook=lose_the_output, status=1)
    webhook.handler = lambda request: Reply(503, f"{request.target} {request.headers}".encode())
    with Service(dredge, config) as service:
        assert "503" in service.wait_for("alert_undelivered")["message"]
        page = prometheus.parse(get_text(f"{service.url}/metrics"))
        assert page.value("dredge_table_failed_check", table=str(table.folder)) == 1
        assert page.value("dredge_queued_alerts") == 1 and page.value("dredge_alerts_failed_total") >= 1
        dredge("resume", *table.args, "--config", config)
        service.wait_for("alert_resolved")
        webhook.assert_unnamed_in(service.stop().stderr)
    webhook.handler = webhook.take
    dredge("run", "--config", config)
    assert webhook.story() == [("failed_check", "firing"), ("failed_check", "resolved")]
    assert [webhook.taken[0][key] for key in ("table", "owner", "severity")] == [
        str(table.folder),
        "shop",
        "critical",
    ]
    assert all(b"secret" not in file.read_bytes() for file in tmp_path.glob("state.db*"))


def test_a_webhook_that_hangs_holds_up_nothing_and_gets_its_alerts_later(dredge, webhook, tmp_path):
    table = Delta(tmp_path / "t").fill(commits=1)
    config = webhook.config(tmp_path, table.folder)
    good, released = config.read_text(), threading.Event()
    webhook.handler = lambda request: released.wait(300) and RESET
    with Service(dredge, config) as service:
        service.wait_for("ready")
        config.write_text("tabels: []")
        assert service.reload()["event"] == "reload_failed"
        service.wait_until(lambda: webhook.requests, "a request")
        config.write_text(good)
        assert service.reload()["event"] == "reloaded"
        service.wait_for("alert_resolved")
        assert not webhook.taken
        webhook.handler = webhook.take
        released.set()
        metrics = f"{service.url}/metrics"
        service.wait_until(lambda: prometheus.parse(get_text(metrics)).value("dredge_alerts_sent_total") == 2)
        assert service.lines("alert_undelivered")
        webhook.assert_unnamed_in(service.stop().stderr)
    assert webhook.story() == [("reload_failed", "firing"), ("reload_failed", "resolved")]
    assert "tabels" in webhook.taken[0]["summary"] and webhook.taken[0]["table"] is None


def test_without_a_webhook_a_large_log_and_a_breach_are_logged(dredge, tmp_path):
    table = Delta(tmp_path / "t").fill()
    table.load().create_checkpoint()
    with open(table.folder / "_delta_log" / f"{0:020}.crc", "wb") as sparse:
        sparse.truncate(10**10)
    tiers = {"p2": {"modes": "observe", "small-file-debt-within": "1s"}}
    config = write_config(tmp_path / "dredge.yaml", {"tables": [{"path": table.folder}], "tiers": tiers})
    with Service(dredge, config) as service:
        service.wait_for("alert_firing", 2, table=str(table.folder))
        alerts = {line["message"].partition(":")[0] for line in service.lines("alert_firing")}
        assert alerts == {"large_log", "objective_breached small_file_debt"}
        write_config(config, {"tables": [{"path": table.folder, "exclude": ["t"]}], "tiers": tiers})
        service.reload()
        assert "no longer looked after" in service.wait_for("alert_resolved", 2)["message"]
