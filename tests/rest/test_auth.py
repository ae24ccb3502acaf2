"""Tokens, passwords, signatures and certificates, and that none of them leaks."""

import base64
import hashlib
import ssl
import time
from urllib.parse import quote

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness.proxy import Proxy
from harness.rows import assert_same_rows
from harness.servers import self_signed
from harness.tables import sample_rows
from iceberg.support import EAGER, before_commit
from rest.front import Front, Tokens, answer, assert_no_leak, is_commit, is_config, is_load, refusal


def settings(**properties):
    return [f"--set={key}={value}" for key, value in properties.items()]


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


@pytest.mark.parametrize("form", ["token={}", "header.Authorization=Bearer {}"])
def test_a_fixed_token_works_until_it_expires_and_is_never_shown(dredge, front, table, form):
    tokens = Tokens(front)
    args = [*table.args, "--set", form.format(tokens.issue())]
    assert "check the catalog's token" in dredge("inspect", *table.args, status=1).stderr

    expired = dredge("compact", *args, *EAGER, "--json", hook=before_commit(tokens.live.clear), status=5)

    # Without a token the refusal cannot be confirmed.
    assert expired.json["error"]["cause"] == "commit_unknown" and len(table.data_files()) == 2
    assert "the token *** is not valid" in expired.json["error"]["message"]
    assert_no_leak(dredge, tokens.issued, expired)


@pytest.mark.parametrize("status", [401, 419])
def test_a_token_that_expires_before_the_commit_is_renewed(dredge, front, table, status):
    tokens = Tokens(front)
    tokens.status = status

    result = dredge("compact", *table.args, *EAGER, tokens.credential, hook=before_commit(tokens.live.clear))

    assert [commit.status for commit in front.commits] == [status, 200] and len(tokens.issued) == 2
    assert (tokens.forms[0]["grant_type"], tokens.forms[0]["scope"]) == ("client_credentials", "catalog")
    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), sample_rows(0, 40))
    assert_no_leak(dredge, [*tokens.issued, tokens.secret], result)


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [1, 3600])
def test_a_token_is_renewed_when_its_time_is_up_and_no_sooner(dredge, front, table, seconds):
    tokens = Tokens(front, expires_in=seconds)

    dredge("compact", *table.args, *EAGER, tokens.credential, hook=before_commit(lambda: time.sleep(1)))

    is_first = front.commits[0].headers["authorization"] == f"Bearer {tokens.issued[0]}"
    assert is_first == (seconds == 3600) and 401 not in [request.status for request in front.requests]


def test_a_wrong_secret_fails_at_once_and_is_not_shown_though_the_server_repeats_it(dredge, front, table):
    tokens, secret = Tokens(front), "wrong & secret"

    result = dredge("compact", *table.args, f"--set=credential=robot:{secret}", status=1)

    assert "invalid_client" in result.stderr and "oauth2-server-uri" in result.stderr
    assert len(tokens.forms) == 1
    assert_no_leak(dredge, [secret, quote(secret)], result)


def test_a_token_server_and_the_catalog_each_get_only_their_own_secrets(dredge, front, table):
    tokens = Tokens(front)
    with Proxy(None, tokens.serve) as issuer, Proxy(None, tokens.serve) as impostor:
        front.configure("overrides", **{"oauth2-server-uri": impostor.url})
        front.once(is_load, lambda request, inner: refusal(401))
        own = {"oauth2-server-uri": f"{issuer.url}/t?realm=a", "header.X-Key": "key", "scope": "A:b c"}

        dredge("inspect", *table.args, tokens.credential, *settings(**own, audience="lake", token="stale"))

    assert [request.target for request in issuer.requests] == ["/t?realm=a"] * 2 and not impostor.requests
    assert not {"authorization", "x-key"} & set(issuer.requests[1].headers)
    assert (tokens.forms[0]["scope"], tokens.forms[0]["audience"]) == ("A:b c", "lake")
    assert all(request.method == "GET" for request in front.requests)


def test_the_auth_sections_of_pyiceberg(dredge, front, table, tmp_path):
    def inspect(auth, **options):
        lake = f"{{uri: '{front.url}', warehouse: '{front.warehouse.location}', auth: {auth}}}"
        (tmp_path / ".pyiceberg.yaml").write_text(f"catalog:\n  lake: {lake}\n")
        return dredge("inspect", "--catalog", "lake", table.name, env={"PYICEBERG_HOME": tmp_path}, **options)

    inspect("{type: basic, basic: {username: me, password: pässword}}")
    assert {request.headers["authorization"] for request in front.requests} == {basic("me:pässword")}

    tokens = Tokens(front)
    with Proxy(None, lambda request: answer(200, {"access_token": tokens.issue()})) as issuer:
        section = f"{{client_id: me, client_secret: my-secret, token_url: '{issuer.url}', scope: read}}"
        inspect(f"{{type: oauth2, oauth2: {section}}}")
    (request,) = issuer.requests
    assert request.headers["authorization"] == basic("me:my-secret")
    assert request.body == b"grant_type=client_credentials&scope=read"

    assert "type google is not supported" in inspect("{type: google}", status=3).stderr
    assert "token_url" in inspect("{type: oauth2}", status=2).stderr


@pytest.mark.parametrize("expires", [False, True])
def test_a_commit_bears_the_token_of_its_table(dredge, front, table, expires):
    tokens = Tokens(front)
    own, tables = tokens.issue(), tokens.issue()
    front.edit(is_load, lambda reply: reply.update(config={"token": tables}))
    hook = before_commit(lambda: expires and tokens.live.remove(tables))

    result = dredge("compact", *table.args, *EAGER, f"--set=token={own}", hook=hook)

    borne = [(is_commit(r), r.headers["authorization"].split()[1]) for r in front.requests]
    assert [token for commits, token in borne if commits] == [tables, own][: 1 + expires]
    assert {token for commits, token in borne if not commits} == {own}
    assert_no_leak(dredge, tokens.issued, result)


def test_the_configuration_may_hand_out_a_token(dredge, front, table):
    front.configure("overrides", token="from-the-server")

    dredge("inspect", *table.args)

    assert {r.headers["authorization"] for r in front.requests if not is_config(r)} == {
        "Bearer from-the-server"
    }


def signature_by_botocore(front, request, service):
    names = request.headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    headers = {name: request.headers[name] for name in names}
    digest = hashlib.sha256(request.body).hexdigest()
    assert headers.get("x-amz-content-sha256", digest) == digest
    same = AWSRequest(request.method, front.url + request.target, headers, request.body)
    same.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("my-key-id", "my-secret-key"), service, "eu-west-1")
    return signer.signature(signer.string_to_sign(same, signer.canonical_request(same)), same)


@pytest.mark.parametrize(
    "service, keys_in, properties",
    [
        ("glue", "client", {"rest.sigv4-enabled": "true", "rest.signing-name": "glue"}),
        ("execute-api", "rest", {"rest.auth.type": "sigv4", "token": "my-token"}),
    ],
    ids=["pyiceberg", "java"],
)
def test_signatures_are_those_of_botocore(dredge, front, service, keys_in, properties):
    table = front.table("shop.eu.events").fill(2)
    keys = {f"{keys_in}.access-key-id": "my-key-id", f"{keys_in}.secret-access-key": "my-secret-key"}
    args = [*table.args, *settings(**properties, **keys), "--set=rest.signing-region=eu-west-1"]

    dredge("compact", *args, *EAGER)
    dredge("orphans", "mark", *args)

    assert front.commits
    for request in front.requests:
        assert request.headers["authorization"].endswith(signature_by_botocore(front, request, service))
        assert request.headers.get("original-authorization") == (
            "Bearer my-token" if "token" in properties else None
        )


def test_a_private_authority_and_a_client_certificate(dredge, front, table, tmp_path):
    certificate, key = self_signed(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.load_cert_chain(certificate, key)
    tls.verify_mode = ssl.CERT_REQUIRED
    trust, identity = (
        f"--set=ssl.cabundle={certificate}",
        {"ssl.client.cert": certificate, "ssl.client.key": key},
    )

    with Front(front.root, front.warehouse, tls=tls) as secure:
        args = ["inspect", *secure.args, table.name]
        assert "certificate" in dredge(*args, *settings(**identity), status=(1, 2)).stderr
        dredge(*args, trust, status=1)
        assert "always checked" in dredge(*args, "--set=ssl.cabundle=False", status=3).stderr
        assert not secure.requests
        dredge(*args, trust, *settings(**identity))
