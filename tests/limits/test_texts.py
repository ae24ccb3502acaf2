"""Configurations and servers' replies past a limit."""

import pytest

from harness.proxy import Proxy, Reply

pytestmark = pytest.mark.slow
MIB = 1 << 20
LAUGHS = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(20))
CHAIN = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(1000))
CONFIGURATIONS = {
    "larger than 16 MiB": lambda: "#" * (16 * MIB + 1),
    ":1: it is nested deeper than 32 levels": lambda: "[" * MIB,
    ":33: it is nested deeper than 32 levels": lambda: CHAIN,
    "over a million values": lambda: LAUGHS,
    "over 16 MiB of text": lambda: f"allowed-hosts: [&a {'x' * MIB}, {'*a, ' * 100_000}]",
    "more than 5,000 keys": lambda: "".join(f"k{n}: 1\n" for n in range(400_000)),
}


@pytest.mark.parametrize("words", CONFIGURATIONS)
def test_a_configuration(refused, tmp_path, words):
    path = tmp_path / "dredge.yaml"
    path.write_text(CONFIGURATIONS[words]())
    refused("compact", tmp_path / "lake", "--config", path, words=[path, words], status=2)


def test_many_variables_in_one_text_take_little_memory(refused, tmp_path):
    path = tmp_path / "dredge.yaml"
    path.write_text(f'state: "{"$${" * 200_000}${{UNSET}}"')
    refused("compact", tmp_path / "lake", "--config", path, words=["UNSET is not set"], status=2)


HEADERS = {f"x-{number}": "x" * 4000 for number in range(70)}
CATALOG_REPLIES = {
    "longer than the limit of 32.0 MiB": lambda: Reply(200, bytes(33 * MIB)),
    "longer than the limit of 256.0 KiB": lambda: Reply(200, b"{}", HEADERS),
    "nested deeper than 200 levels": lambda: Reply(200, b"[" * 1000),
    "memory limit of 32.0 MiB": lambda: Reply(200, b"[" + b"{}," * MIB + b"{}]"),
}
STORE_REPLIES = {
    "longer than the limit of 16.0 MiB": lambda: bytes(17 * MIB),
    "nested deeper than 32 levels": lambda: b"<a>" * 1000,
    "more than 200000 elements": lambda: b"<ListBucketResult>" + b"<a/>" * 3 * MIB + b"</ListBucketResult>",
}


@pytest.mark.parametrize("words", CATALOG_REPLIES)
def test_a_catalogs_reply(refused, words):
    with Proxy(None) as server:
        server.handler = lambda request: CATALOG_REPLIES[words]()
        refused("compact", "--catalog", server.url, "shop.events", words=[server.url, words])
        assert len(server.requests) == 1


@pytest.mark.parametrize("words", STORE_REPLIES)
def test_a_stores_listing(refused, words):
    absent = Reply(404, headers={"x-amz-request-id": "1"})
    keys = {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1"}
    with Proxy(None) as server:
        server.handler = lambda r: Reply(200, STORE_REPLIES[words]()) if "list-type" in r.query else absent
        refused(
            "compact",
            "s3://lake/t",
            f"--set=s3.endpoint={server.url}",
            words=["s3://lake/t", words],
            env=keys,
        )
