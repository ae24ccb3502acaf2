"""Commands with --server, beside the same commands on the service's own files."""

import json
import os
import re
import ssl
from pathlib import Path
from signal import SIGCONT, SIGSTOP, SIGTERM

import pytest

from api.client import SECRETS
from api.lake import serving
from harness import terminal
from harness.proxy import RESET, Proxy, Reply
from harness.servers import self_signed

ORDERS = ["--catalog", "prod", "shop.orders"]
READER = ["--reader", "--holder", "export"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("site"), ["ann", "bob"]) as site:
        yield site


@pytest.fixture
def remote(dredge, site):
    """The program on another host: it has the service's URL and a token, and no files."""
    dredge.env |= {"DREDGE_SERVER": site.service.url, "DREDGE_TOKEN": SECRETS["admin"]}
    dredge.env["DREDGE_CONFIG"] = "absent.yaml"
    yield dredge
    assert not os.listdir(dredge.env["HOME"])


def steady(text):
    """Without what differs from run to run."""
    return re.sub(r'"run_id": "[^"]*"', "", text)


def timeless(text):
    return re.sub(r"[\d.]+( ?m?s\b)?| +", "", text)


def on_terminal(dredge, *args, typed=b"\n", status=0):
    env = dredge.env | {"TERM": "xterm", "NO_COLOR": ""}
    return terminal.on_terminal([dredge.path, *args], env, status=status, answer=lambda: typed, columns=100)


def test_output_and_status_are_those_of_the_command_itself(site, remote):
    plan = site.plan("ann")["id"]
    run = site.api.get("runs", tier="p1", action="compact")["runs"][-1]["run_id"]
    absent = "00000000-0000-4000-8000-000000000000"
    for status, *command in [
        (0, "ledger", "--action=compact", "--limit=3", "--offset=1"),
        (0, "ledger", run[:8]),
        (0, "ledger", "--file", site.events.data_files()[0].name),
        (0, "ledger", "--changes", "--action=compact"),
        (1, "ledger", "ffffffff"),
        (2, "ledger", "--action=polish"),
        (0, "approvals", "list", "--owner=ann"),
        (0, "approvals", "show", plan),
        (0, "approvals", "approve", plan, "--dry-run"),
        (8, "approvals", "reject", "--owner=ann"),
        (2, "approvals", "reject"),
        (0, "lease", "list", site.held["ann"]),
        (0, "lease", "acquire", *ORDERS, *READER, "--ttl=1h", "--dry-run"),
        (2, "lease", "acquire", *ORDERS, *READER),
        (3, "lease", "renew", *ORDERS, absent),
        (0, "lease", "release", site.events.folder, absent),
        (0, "pause", *ORDERS, "--dry-run"),
        (2, "pause", "--tier=p9"),
        (0, "resume", "--all", "--dry-run"),
    ]:
        for form in [[], ["--json"]]:
            here, there = site.local(*command, *form, status=status), remote(*command, *form, status=status)
            assert (steady(there.stdout), there.stderr) == (steady(here.stdout), here.stderr), command


@pytest.mark.parametrize("form", [[], ["--csv"], ["--json"]])
def test_a_report_is_the_same_but_for_the_time(site, remote, form):
    command = ["report", "--by=table", "--since=7d", "--tier=p1", *form]
    there = remote(*command).stdout
    assert timeless(there) == timeless(site.local(*command).stdout) and str(site.events.folder) in there


def test_a_terminal_gets_the_same_colours_and_widths(site, remote):
    command = ["approvals", "list", "--owner=ann"]
    shown = on_terminal(remote, *command)
    assert shown == on_terminal(site.dredge, *command, "--config", site.service.config)
    assert "\x1b[2m" in shown and "..." in shown and "\x1b[2J" not in shown


def test_a_decision_in_bulk_asks_first(site, remote):
    command, plan = ["approvals", "reject", "--owner=bob", "--reason=not now"], site.plan("bob")["id"]
    shown = on_terminal(remote, *command, typed=b"n\n", status=1)
    assert plan[:8] in shown and "Would reject 1 plan" in shown and site.plan("bob")["status"] == "pending"
    assert "Rejected 1 plan" in on_terminal(remote, *command, typed=b"y\n")
    decided = site.plan("bob")
    assert (decided["status"], decided["decided_by"], decided["reason"]) == (
        "rejected",
        "the admin token",
        "not now",
    )


def leases(site):
    return site.dredge.json("lease", "list", site.events.folder)["leases"]


def test_a_lease_is_named_by_any_spelling_of_its_table(site, remote):
    folder = site.events.folder
    lease = remote("lease", "acquire", "events", *READER, "--ttl=1h", cwd=folder.parent).stdout.strip()
    assert [each["id"] for each in leases(site)] == [lease]
    assert "Renewed" in remote("lease", "renew", f"{folder}/", lease).stdout
    assert remote.json("lease", "release", ".", lease, cwd=folder)["outcome"] == "done" and not leases(site)
    assert remote.json("lease", "list", "prod:shop.orders")["format"] == "iceberg"


def test_a_program_runs_under_a_lease_and_gives_its_status(site, remote):
    script = (
        'echo "$DREDGE_LEASE_VERSION"; ls "$0"/_dredge/leases/lease-"$DREDGE_LEASE_ID".json >&2 && exit 42'
    )
    folder = site.events.folder
    result = remote("lease", "exec", folder, *READER, "--", "sh", "-c", script, folder, status=42)
    assert result.stdout == f"{site.events.version()}\n" and not leases(site)
    assert (
        "lease exec needs --holder"
        in remote("lease", "exec", folder, "--reader", "--", "true", status=125).stderr
    )


def start_program(site, remote, *options):
    """The run, its lease, and the program's folder in /proc."""
    program = ["sh", "-c", "echo $$ >&2; exec sleep 600"]
    run = remote.start("lease", "exec", site.events.folder, *READER, "--ttl=5s", *options, "--", *program)
    pid = site.service.wait_until(run.stderr, "the program")
    return run, leases(site)[0], Path(f"/proc/{int(pid.split()[0])}")


@pytest.mark.slow
def test_a_program_keeps_its_lease_through_a_failure_until_someone_releases_it(site, remote):
    def fail_once(request):
        return Reply(502) if len(proxy.requests) == 2 else request.forward()

    with Proxy(site.service.url, fail_once) as proxy:
        run, lease, program = start_program(site, remote, "--server", proxy.url)
        site.service.wait_until(lambda: leases(site)[0]["expires_ms"] > lease["expires_ms"], "a renewal")
        assert program.exists() and "will retry" in run.stderr()
        site.dredge("lease", "release", site.events.folder, lease["id"])
        assert re.search("there is no lease|was released", run.wait(status=125).stderr)
    assert not program.exists()


def test_a_signal_goes_to_the_program_and_the_lease_is_released(site, remote):
    run, _, _ = start_program(site, remote, "--ttl=1h")
    run.signal(SIGTERM)
    run.wait(status=128 + SIGTERM)
    assert not leases(site)


@pytest.mark.slow
def test_a_service_that_hangs_cannot_keep_the_program_past_its_lease(site, remote):
    run, _, program = start_program(site, remote)
    site.service.signal(SIGSTOP)
    try:
        site.service.wait_until(lambda: not program.exists(), "the program's end")
    finally:
        site.service.signal(SIGCONT)
    assert "stopped sh" in run.wait(status=125).stderr and not leases(site)


def test_each_failure_to_get_through_says_what_to_change(site, remote):
    for env, status, words in [
        ({"DREDGE_SERVER": "http://127.0.0.1:1"}, 1, ["storage", "127.0.0.1:1", "dredge serve runs there"]),
        ({"DREDGE_SERVER": f"{site.service.url}/x"}, 1, ["there is no route /x/api"]),
        ({"DREDGE_SERVER": "127.0.0.1:1"}, 2, ["DREDGE_SERVER must be like http://"]),
        ({"DREDGE_SERVER": "http://me:hunter2@127.0.0.1:1"}, 2, ["a token goes in DREDGE_TOKEN"]),
        ({"DREDGE_TOKEN": ""}, 1, ["permission", "needs a token", "set DREDGE_TOKEN"]),
        ({"DREDGE_TOKEN": "hunter2"}, 1, ["permission", "does not know this token", "set DREDGE_TOKEN"]),
        ({"DREDGE_TOKEN": "hunter2\n"}, 2, ["no space or line end"]),
        ({"DREDGE_TOKEN": SECRETS["lease"]}, 1, ["has the role lease, and this needs admin"]),
    ]:
        stderr = remote("pause", "--all", env=env, status=status).stderr
        assert all(word in stderr for word in words) and "hunter2" not in stderr and stderr.count("\n") == 1
        assert remote.json("pause", "--all", env=env, status=status)["error"]["message"] in stderr


def test_what_a_service_cannot_take_is_refused_by_name(site, remote):
    for command, words in [
        (["ledger", "--state=x.db"], "--state cannot be passed to a service"),
        (["lease", "list", *ORDERS, "--set=s3.secret-access-key=hunter2"], "--set cannot be passed"),
        (["lease", "list", "--catalog=postgresql://me:hunter2@127.0.0.1:1/db", "t"], "and no URI"),
        (["pause", "--all", "--decided-by=me"], "--decided-by cannot be passed"),
        (["ledger", "abc", "--all"], "--all does not go with"),
        (["approvals", "show", ""], "the id is empty"),
        (["report", "--csv", "--json"], "cannot be used together"),
        (["inspect", site.events.folder, "--server", site.service.url], "inspect does not take --server"),
    ]:
        stderr = remote(*command, status=2).stderr
        assert words in stderr and "hunter2" not in stderr, command
    assert remote.json("verify", site.events.folder, env={"DREDGE_CONFIG": ""})["rows"] == 100
    assert remote(
        "ledger", "--server", f"{site.service.url}/", env={"DREDGE_SERVER": "http://127.0.0.1:1"}
    ).stdout


def test_a_proxy_can_add_tls_and_a_path(site, remote, tmp_path):
    def strip_path(request):
        request.target = request.target.removeprefix("/dredge")
        return request.forward()

    certificate, key = self_signed(tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Proxy(site.service.url, strip_path, tls=context) as proxy:
        command = ["lease", "list", site.held["ann"], "--server", f"{proxy.url}/dredge"]
        assert "DREDGE_CA_FILE" in remote(*command, status=1).stderr and not proxy.requests
        assert remote.json(*command, env={"DREDGE_CA_FILE": certificate})["leases"] == []


def test_a_change_whose_reply_is_lost_is_not_sent_again(site, remote):
    with Proxy(site.service.url, lambda request: request.forward() and RESET) as proxy:
        result = remote("resume", "--all", "--server", proxy.url, status=1)
    assert "may have been made" in result.stderr and len(proxy.requests) == 1


@pytest.fixture
def answers(dredge):
    """A list of (status, body, headers), which a server that is no service gives in turn."""
    queue = []

    def answer(_):
        status, body, headers = queue.pop(0)
        return Reply(status, (body if isinstance(body, str) else json.dumps(body)).encode(), headers)

    with Proxy(None, answer) as server:
        dredge.env["DREDGE_SERVER"] = server.url
        yield queue
    assert not queue


def test_a_servers_text_cannot_drive_the_terminal(dredge, answers):
    codes = "a\x1b[2J\x1b]0;title\x07\x9b\r\u202e\x1b[8mb"
    failure = {"error": {"cause": codes, "message": codes, "hint": codes}}
    for command, status, body in [
        (["ledger"], 200, {"text": codes, "notices": codes}),
        (["report", "--csv"], 200, {"text": codes}),
        (["ledger"], 500, failure),
        (["ledger", "--json"], 200, {codes.replace("\u202e", ""): [codes.replace("\u202e", "")]}),
    ]:
        answers.append((status, body, {}))
        shown = on_terminal(dredge, *command, status=int(status != 200)).replace("\n", "")
        assert "title" in shown and shown.isprintable(), shown


def test_a_reply_that_no_service_gives_is_a_failure(dredge, answers):
    for status, body, headers in [
        (200, "<html>", {}),
        (200, "[]", {}),
        (200, '{"a":' * 20 + "1" + "}" * 20, {}),
        (502, {"message": "bad gateway"}, {}),
        (307, "", {"location": "/elsewhere"}),
    ]:
        answers.append((status, body, headers))
        assert f"HTTP status {status}" in dredge.json("ledger", status=1)["error"]["message"]


def test_a_busy_service_is_asked_again_a_few_times(dredge, answers):
    busy = (503, {"error": {"cause": "limit", "message": "busy", "hint": None}}, {"retry-after": "0"})
    answers += [busy, (200, {"runs": []}, {})]
    assert dredge.json("ledger") == {"runs": []}
    answers += [busy] * 4
    assert "busy" in dredge("ledger", status=3).stderr
