"""Who may call a service, from where, and how much."""

import contextlib
import itertools
import select
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from api.client import JSON, SECRETS, TOKENS, Client
from harness.leases import announce_deletion
from harness.program import Dredge
from harness.service import Service, write_config
from harness.tables import Delta

CONSOLE = "https://console.example"
SETTINGS = {
    "tokens": TOKENS,
    "allowed-hosts": ["dredge.example", "exact.example:8417"],
    "allowed-origins": [CONSOLE],
}
TRIAL = {"all": True, "dry_run": True}
SOURCES = (f"127.0.0.{number}" for number in itertools.count(2))


def closes(connection):
    with contextlib.suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def open_socket(api):
    connection = api.connect()
    connection.connect()
    return connection.sock


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return Delta(tmp_path_factory.mktemp("lake")).fill(commits=1)


@pytest.fixture(scope="module")
def service(tmp_path_factory, table):
    root = tmp_path_factory.mktemp("service")
    config = write_config(root / "dredge.yaml", SETTINGS | {"tables": [{"path": table.folder}]})
    with contextlib.closing(Dredge(root)) as dredge, Service(dredge, config) as service:
        service.wait_for("ready")
        yield service


@pytest.fixture
def api(service):
    """From an address of its own, so that no test uses up another's limits."""
    return Client(service.url, next(SOURCES))


@pytest.fixture(scope="module", autouse=True)
def dawdlers(service):
    """Three connections that never finish a request. Their time runs while the other tests do."""

    def dawdle(start, drop):
        began = time.monotonic()
        with open_socket(Client(service.url)) as connection, contextlib.suppress(ConnectionError):
            connection.sendall(start)
            while not select.select([connection], [], [], 0.2)[0] and time.monotonic() < began + 180:
                connection.sendall(drop)
        return time.monotonic() - began

    body = b"POST /api/v1/pause HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n"
    with ThreadPoolExecutor() as pool:
        yield [
            pool.submit(dawdle, *each)
            for each in [(b"", b""), (b"GET / HTTP/1.1\r\nA: ", b"a"), (body, b" ")]
        ]


@pytest.mark.parametrize("address", ["0.0.0.0:0", "[::]:0"])
def test_an_address_beyond_loopback_is_refused_without_tokens(dredge, tmp_path, address):
    config = write_config(tmp_path / "dredge.yaml", {"listen": address})
    assert "needs tokens" in dredge("serve", "--config", config, status=2).stderr


def test_an_address_that_is_malformed_or_taken_is_named(dredge, tmp_path, service):
    config = write_config(tmp_path / "dredge.yaml", {})
    for address in ["8417", "127.0.0.1", ":8417", "127.0.0.1:70000", "::1:8417"]:
        assert "is not HOST:PORT" in dredge("serve", "--config", config, "--listen", address, status=2).stderr
    taken = service.url.removeprefix("http://")
    assert (
        f"cannot listen on {taken}" in dredge("serve", "--config", config, "--listen", taken, status=1).stderr
    )


def test_tokens_come_and_go_with_a_reload(dredge, tmp_path):
    def status(**options):
        return api.call("GET", "/api/v1/status", status=None, **options).status

    config = write_config(tmp_path / "dredge.yaml", {})
    with Service(dredge, config) as service:
        api = Client(service.url)
        assert api.post("pause", TRIAL, role=None)["paused"]
        assert status(role=None, headers={"X-Forwarded-For": "127.0.0.9"}) == 403
        assert status(role=None, headers={"Origin": "https://other.example"}) == 403

        write_config(config, {"tokens": TOKENS[:1]})
        service.reload()
        assert (status(role=None), status(role="read"), status(role="admin")) == (401, 200, 401)
        write_config(config, {"tokens": [TOKENS[0] | {"secret": SECRETS["admin"]}]})
        service.reload()
        assert (status(role="read"), status(role="admin")) == (401, 200)

        config.write_text("tokens: [")
        service.reload()
        assert "dredge.yaml" in api.get("status")["reload_failure"] and status(role=None) == 401
        assert not any(secret in service.run.stderr() for secret in SECRETS.values())


def test_only_a_whole_bearer_secret_is_a_token(api):
    secret = SECRETS["admin"]
    for wrong in [
        f"Bearer {secret[:-1]}",
        f"Bearer {secret}0",
        f"Bearer {secret.upper()}",
        secret,
        "Bearer ",
    ]:
        reply = api.call("GET", "/metrics", headers={"Authorization": wrong}, status=401)
        assert reply.headers["WWW-Authenticate"].startswith("Bearer") and secret[:-1] not in reply.text
    api.call("GET", "/metrics", headers={"Authorization": f"bearer {secret}"})


def offer(api, secret):
    return api.call("GET", "/metrics", headers={"Authorization": f"Bearer {secret}"}, status=None)


def test_wrong_tokens_shut_an_address_out_and_no_reply_tells_a_right_one(service, api):
    guesses = (offer(api, f"guess-{number}") for number in itertools.count())
    api.get("status", role="lease")
    assert [next(guesses).status for _ in range(10)] == [401] * 10

    def replies_while_shut_out():
        began, refusal = time.monotonic(), next(guesses)
        replies = [offer(api, secret) for secret in [SECRETS["lease"], SECRETS["admin"], "guess-0"]]
        is_in_time = time.monotonic() < began + int(refusal.headers["Retry-After"] or 0) - 1
        return is_in_time and {(reply.status, reply.text) for reply in [refusal, *replies]}

    assert [status for status, _ in service.wait_until(replies_while_shut_out)] == [429]
    Client(service.url, next(SOURCES)).get("status", role="admin")
    assert any(api.source in line["message"] for line in service.lines("login_failed"))


def test_a_client_that_repeats_a_stale_token_shuts_nobody_out(api):
    assert {offer(api, "stale").status for _ in range(30)} == {401}
    api.get("status", role="lease")


def test_a_name_that_was_pointed_at_the_service_is_refused(api):
    for host in ["localhost:1", "[::1]:1", "127.0.0.1", "Dredge.Example:443", "exact.example:8417"]:
        api.get("status", headers={"Host": host})
    for host in ["other.example", "exact.example:1", "localhost.other.example", "127.0.0.1.other.example:80"]:
        same_origin = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert "allowed-hosts" in api.get("status", headers=same_origin, status=403)["error"]["hint"]


def test_other_origins_can_neither_read_nor_change(service, api):
    for headers in [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": f"{CONSOLE}.other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        api.post("pause", {"all": True}, headers=headers, status=403)
        assert (
            "Access-Control-Allow-Origin"
            not in api.call("GET", "/metrics", headers=headers, status=403).headers
        )
        assert api.send("OPTIONS", "/api/v1/pause", headers).status == 403
    for form in ["text/plain", "application/x-www-form-urlencoded", f"text/plain; {JSON}", None]:
        api.post("pause", {"all": True}, headers={"Content-Type": form}, status=415)
    assert api.post("resume", {"tier": "p1"})["still_paused"] is None
    own = {"Origin": service.url, "Sec-Fetch-Site": "same-origin", "Content-Type": f"{JSON}; charset=utf-8"}
    api.post("pause", TRIAL, headers=own)


def test_a_link_on_another_site_opens_the_consoles_page_and_nothing_else(api):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", "Sec-Fetch-Dest": "document"}
    assert api.send("GET", "/", link).status == 200
    for method, target, headers in [
        *(("GET", path, {}) for path in ["/console/main.js", "/healthz", "/api/v1", "/api/v1/status"]),
        ("POST", "/", {}),
        ("GET", "/", {"Sec-Fetch-Dest": "iframe"}),
        ("GET", "/", {"Sec-Fetch-Mode": "no-cors"}),
        ("GET", "/", {"Origin": "https://other.example"}),
        ("GET", "/", {"Host": "other.example"}),
    ]:
        assert api.send(method, target, link | headers).status == 403, (method, target, headers)


def test_an_allowed_origin_gets_cors_and_still_needs_its_token(api):
    origin = {"Origin": CONSOLE, "Sec-Fetch-Site": "cross-site"}
    preflight = api.send("OPTIONS", "/api/v1/pause", origin | {"Access-Control-Request-Method": "POST"})
    assert preflight.status == 204 and "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    for reply in [
        preflight,
        api.call("POST", "/api/v1/pause", TRIAL, headers=origin),
        api.call("POST", "/api/v1/pause", TRIAL, headers=origin, role=None, status=401),
    ]:
        assert (reply.headers["Access-Control-Allow-Origin"], reply.headers["Vary"]) == (CONSOLE, "Origin")


def test_other_paths_and_methods_fail_as_json(api):
    for target in ["//", "/api/v1/", "/api/v2/tables", "/api/v1/tables//leases", "/api/v1/tables/%zz", "*"]:
        reply = api.send("GET", target, {})
        assert (reply.status, reply.error["cause"]) == (404, "not_found"), target
    reply = api.send("GET", "/api/v1/pause", {})
    assert (reply.status, reply.headers["Allow"], reply.error["cause"]) == (405, "POST", "invalid")
    head = api.send("HEAD", "/healthz", {})
    assert (head.status, head.text, head.headers["X-Content-Type-Options"]) == (200, "", "nosniff")


def test_bodies_and_headers_have_their_limits(api):
    body = b'{"all": true, "dry_run": true}'.ljust(1 << 20)
    api.post("pause", body)
    api.post("pause", iter([body[:9], body[9:]]))
    for too_long in [body + b" ", iter([body, b" "])]:
        assert api.post("pause", too_long, status=413)["error"]["cause"] == "limit"
    api.post("pause", headers={"Content-Length": str(1 << 40)}, status=413)
    api.get("status", headers={"Padding": "a" * 16_000})
    api.get("status", headers={"Padding": "a" * 16_400}, status=431)


def test_requests_have_a_rate_for_each_address(service, api):
    statuses = []
    with open_socket(api) as connection, connection.makefile("rb") as replies:
        while 429 not in statuses:
            assert len(statuses) < 100_000
            connection.sendall(b"HEAD /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n" * 50)
            lines = (line for line in replies if line.startswith(b"HTTP/"))
            statuses += [int(line.split()[1]) for line in itertools.islice(lines, 50)]
    assert statuses.index(429) >= 500 and set(statuses) == {200, 429}
    api.get("status")  # A token has a rate of its own.
    Client(service.url, next(SOURCES)).call("GET", "/healthz")


def test_query_reports_cannot_use_up_the_rate_of_renewals(api):
    def post(path):
        headers = f"Host: localhost\r\nAuthorization: Bearer {SECRETS['lease']}\r\nContent-Type: {JSON}"
        return f"POST /api/v1/tables/absent/{path} HTTP/1.1\r\n{headers}\r\n\r\n".encode()

    reports = []
    with open_socket(api) as connection, connection.makefile("rb") as replies:
        while reports.count(429) < 100:
            assert len(reports) < 100_000
            connection.sendall(post("queries") * 49 + post("leases/1/renew"))
            lines = (line for line in replies if line.startswith(b"HTTP/"))
            reports += [int(line.split()[1]) for line in itertools.islice(lines, 50)]
            assert reports.pop() == 404


def test_one_address_cannot_take_all_connections(service, api):
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(open_socket(api)) for _ in range(129)]
        assert closes(connections[128]) and not select.select(connections[127:128], [], [], 0)[0]
        Client(service.url, next(SOURCES)).call("GET", "/healthz")


def test_those_who_wait_for_a_lease_take_four_children_and_hold_up_no_renewal(service, api, table):
    def acquire(status):
        body = {"reader": True, "holder": "h", "ttl_ms": 600_000, "wait_ms": 60_000}
        return api.call("POST", "/api/v1/tables/{table}/leases", body, table=table.folder, status=status)

    def waiting():
        return [words for words in service.children().values() if "acquire" in words]

    lease = acquire(200).json["id"]
    with ThreadPoolExecutor() as pool:
        intent = announce_deletion(table, expires_in_seconds=600)
        waiters = [pool.submit(acquire, 200) for _ in range(4)]
        service.wait_until(lambda: len(waiting()) == 4)
        api.post("tables/{table}/leases/{id}/renew", table=table.folder, id=lease)
        assert acquire(503).headers["Retry-After"] == "1"
        intent.unlink()
        assert len({waiter.result().json["id"] for waiter in waiters}) == 4


def test_a_connection_that_idles_or_trickles_is_cut(dawdlers):
    assert all(9.9 < dawdler.result() < 180 for dawdler in dawdlers)
