"""Servers' replies past a limit."""

import json

import pytest

from harness.proxy import Proxy, Reply
from harness.service import write_config
from tests.delta import log

pytestmark = pytest.mark.slow
MIB = 1 << 20
KEYS = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1"}
HEADERS = {f"x-{number}": "x" * 4000 for number in range(70)}
DEEP_JSON = {"nested deeper than 200 levels": lambda: Reply(200, b"[" * 1000)}
HUGE_ONCE_PARSED = {"memory limit of 32.0 MiB": lambda: Reply(200, b"[" + b"{}," * MIB + b"{}]")}
DEEP_XML = {"nested deeper than 32 levels": lambda: Reply(200, b"<a>" * 1000)}


def longer_than(limit_mib):
    return {f"longer than the limit of {limit_mib}.0 MiB": lambda: Reply(200, bytes(limit_mib * MIB + 1))}


def each_reply(replies):
    return pytest.mark.parametrize(("words", "reply"), replies.items(), ids=replies)


@pytest.fixture
def server():
    with Proxy(None) as mock:
        yield mock


@each_reply(
    longer_than(32)
    | {"longer than the limit of 256.0 KiB": lambda: Reply(200, b"{}", HEADERS)}
    | DEEP_JSON
    | HUGE_ONCE_PARSED
)
def test_a_rest_catalogs_reply(refused, server, words, reply):
    server.handler = lambda request: reply()
    refused("compact", "--catalog", server.url, "shop.events", words=[server.url, words])
    assert len(server.requests) == 1


def test_a_rest_catalogs_reply_past_any_memory(refused, server):
    server.handler = lambda request: Reply(200, bytes(512 * MIB + 1))
    words = [server.url, "longer than the limit of 512.0 MiB"]
    refused("compact", "--catalog", server.url, "shop.events", words=words, memory_mib=1024, peak_mib=96)


def test_a_reply_that_does_not_announce_its_length(refused, server):
    server.handler = lambda request: Reply(200, bytes(512 * MIB), is_framed=False)
    words = [server.url, "longer than the limit of 32.0 MiB"]
    refused("compact", "--catalog", server.url, "shop.events", words=words)


def test_a_deep_namespace(refused, dredge, server):
    def list_one_of(levels):
        top = json.dumps({"namespaces": [["a"] * levels]}).encode()
        server.handler = lambda request: Reply(200, top if request.path.endswith("/namespaces") else b"{}")

    list_one_of(32)
    dredge("inspect", "--catalog", server.url, "*", status=None)
    assert any(request.path.endswith("/tables") for request in server.requests)
    list_one_of(33)
    refused("inspect", "--catalog", server.url, "*", words=["a namespace has more than 32 levels"])


@each_reply(longer_than(64) | DEEP_JSON | HUGE_ONCE_PARSED)
def test_glues_reply(refused, server, words, reply):
    server.handler = lambda request: reply()
    catalog = ["--catalog=glue://us-east-1", f"--set=glue.endpoint={server.url}"]
    refused("compact", *catalog, "shop.events", words=["glue:GetTable", words], env=KEYS)
    assert len(server.requests) == 1


@each_reply(
    longer_than(16)
    | DEEP_XML
    | {"more than 200000 elements": lambda: Reply(200, b"<ListBucketResult>" + b"<a/>" * 3 * MIB)}
)
def test_a_stores_listing(refused, server, words, reply):
    absent = Reply(404, headers={"x-amz-request-id": "1"})
    server.handler = lambda request: reply() if "list-type" in request.query else absent
    store = f"--set=s3.endpoint={server.url}"
    refused("compact", "s3://lake/t", store, words=["s3://lake/t", words], env=KEYS)


@each_reply(longer_than(1) | DEEP_XML)
def test_the_reply_of_sts(refused, server, words, reply):
    server.handler = lambda request: reply()
    role = "arn:aws:iam::1:role/lake"
    env = KEYS | {"AWS_ENDPOINT_URL": server.url}
    refused("compact", "s3://lake/t", f"--set=client.role-arn={role}", words=[role, words], env=env)
    assert all(b"Action=AssumeRole" in request.body for request in server.requests)


@pytest.mark.parametrize(
    "source", ["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_EC2_METADATA_SERVICE_ENDPOINT"]
)
def test_the_keys_of_a_container_or_a_host(refused, server, source):
    server.handler = lambda request: Reply(200, b"token" if request.method == "PUT" else bytes(MIB + 1))
    env = {source: server.url, "AWS_ENDPOINT_URL": server.url, "AWS_REGION": "us-east-1"}
    if "EC2" in source:
        env["AWS_EC2_METADATA_DISABLED"] = "false"
    refused("compact", "s3://lake/t", words=[server.url, "longer than the limit of 1.0 MiB"], env=env)


@each_reply(longer_than(256) | DEEP_JSON)
def test_the_services_reply(dredge, server, words, reply):
    server.handler = lambda request: reply()
    result = dredge("ledger", "--server", server.url, status=3)
    assert server.url in result.stderr and words in result.stderr
    assert len(server.requests) == 1 and result.peak_rss_bytes < 64 * MIB


def test_a_webhooks_long_reply_is_cut_off_and_its_status_counts(dredge, server, tmp_path):
    log.create(tmp_path / "lake")
    log.commit(tmp_path / "lake").write_text('{"add": ]\n')
    settings = {"tables": [{"path": tmp_path / "lake"}], "alert-webhook": {"url": server.url}}
    config = write_config(tmp_path / "dredge.yaml", settings)
    server.handler = lambda request: Reply(200, bytes(512 * MIB), is_framed=False)
    for _ in range(2):
        result = dredge("run", "--config", config, status=None)
        assert "alert_undelivered" not in result.stderr and result.peak_rss_bytes < 64 * MIB
        assert len(server.requests) == 1
