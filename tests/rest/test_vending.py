"""Tables on S3, with no keys but those that the catalog vends."""

import time
from datetime import timedelta

import pytest

from harness.proxy import Proxy
from harness.rows import assert_same_rows
from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE
from iceberg.support import EAGER, after_planning
from rest.front import Front, Tokens, assert_no_leak, is_config, is_load, refusal
from rest.vendor import Vendor

CREDENTIALS_ROUTE = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"


@pytest.fixture
def front(rest, s3, tmp_path):
    with Front(tmp_path, rest.warehouse(f"s3://{s3.new_bucket()}", s3)) as proxy:
        yield proxy


@pytest.fixture
def vendor(front, s3, s3_proxy):
    return Vendor(front, s3, s3_proxy)


def offer_route(front, is_offered):
    def edit(config):
        others = [route for route in config["endpoints"] if route != CREDENTIALS_ROUTE]
        config["endpoints"] = others + [CREDENTIALS_ROUTE] * is_offered

    front.edit(is_config, edit)


def refreshes(front):
    """By the route, and by loading again."""
    by_route = [request for request in front.requests if request.path.endswith("/credentials")]
    return len(by_route), sum(request.query == {"snapshots": "refs"} for request in front.requests)


def test_every_action_works_with_vended_keys_alone(dredge, front, vendor, s3):
    table = front.table(**{"write.metadata.previous-versions-max": "1"}).fill(3)
    bucket, tokens = front.warehouse.location.removeprefix("s3://"), Tokens(front)
    s3.client.put_object(Bucket=bucket, Key="shop/events/data/stray.parquet", Body=b"stray")
    results = []

    def act(*command, days=0):
        args = [*command, *table.args, tokens.credential, "--json"]
        results.append(dredge(*args, later=timedelta(days=days)))
        return results[-1].json

    def count(suffix):
        return sum(key.endswith(suffix) for key in s3.keys(bucket) if "_dredge" not in key)

    digest = act("verify")["digest"]
    assert act("inspect")["data_files"] == 3
    assert act("rewrite-manifests")["outcome"] == act("compact", *EAGER)["outcome"] == "done"
    act("history")
    act("expire", *AT_ONCE, "--yes")
    assert count(".parquet") == 2
    act("clean-metadata", *AT_ONCE, "--yes")
    assert count(".metadata.json") == 2
    act("orphans", "mark", days=30)
    act("orphans", "sweep", "--yes", days=32)
    assert count(".parquet") == 1 and act("verify")["digest"] == digest
    assert_same_rows(table.read(), sample_rows(0, 60))
    assert_no_leak(dredge, [*vendor.secrets, *tokens.issued, tokens.secret], *results)


def test_doctor_checks_a_table_with_the_keys_that_are_vended_for_it(dredge, front, vendor):
    front.table().fill(1)
    tokens = Tokens(front)

    result = dredge("doctor", *front.args, tokens.credential, "--json")

    passed = {check["check"]: check["detail"] for check in result.json["checks"] if check["status"] == "ok"}
    assert {"catalog", "discovery", "table", "commit", "list", "write", "conditional_put"} <= set(passed)
    assert passed["credentials"] == "from the catalog" and not front.commits
    assert_no_leak(dredge, [*vendor.secrets, *tokens.issued, tokens.secret], result)


@pytest.mark.parametrize("way", ["route", "reload", "failing route"])
def test_keys_and_a_token_that_expire_in_the_middle_of_a_rewrite_are_renewed(
    dredge, front, vendor, table, way
):
    offer_route(front, way != "reload")
    vendor.in_config = way == "reload"
    if way == "failing route":
        front.on(lambda request: request.path.endswith("/credentials"), lambda request, inner: refusal(404))
    tokens = Tokens(front)

    hook = after_planning(lambda: (vendor.expire(), tokens.live.clear()))
    result = dredge("compact", *table.args, *EAGER, tokens.credential, hook=hook)

    assert [count > 0 for count in refreshes(front)] == [way != "reload", way != "route"]
    assert len(table.data_files()) == 1 and len(tokens.issued) == 2
    assert_same_rows(table.read(), sample_rows(0, 40))
    assert_no_leak(dredge, vendor.secrets, result)


@pytest.mark.slow
@pytest.mark.parametrize("lifetime_ms", [1000, 3_600_000])
def test_keys_are_renewed_when_their_time_is_up_and_no_sooner(dredge, front, vendor, table, lifetime_ms):
    offer_route(front, True)
    vendor.lifetime_ms = lifetime_ms

    dredge("compact", *table.args, *EAGER, hook=after_planning(lambda: time.sleep(1)))

    assert [count > 0 for count in refreshes(front)] == [lifetime_ms == 1000, False]


def test_when_no_more_keys_are_vended_the_run_fails_and_commits_nothing(dredge, front, vendor, table):
    def revoke():
        vendor.expire()
        front.on(lambda request: True, lambda request, inner: refusal(404, vendor.secrets[-2]))

    result = dredge("compact", *table.args, *EAGER, "--json", hook=after_planning(revoke), status=1)

    assert result.json["error"]["cause"] == "permission" and not front.commits
    assert_no_leak(dredge, vendor.secrets, result)


def test_two_tables_in_one_run_each_use_their_own_keys(dredge, front, vendor, table):
    other = front.table("shop.events2").fill(1)
    table.delete("id < 20")

    report = dredge.json("expire", *table.args, *AT_ONCE, "--yes", "--shared-with", other.name)

    assert report["outcome"] == "done"
    used = {
        (r.path.split("/")[3], vendor.key_of(r)) for r in vendor.store.requests if r.path.endswith(".avro")
    }
    assert {folder for folder, _ in used} == {"events", "events2"}
    assert len({key for _, key in used}) == len(used)


def test_no_token_goes_to_a_credentials_route_at_another_origin(dredge, front, vendor, table):
    offer_route(front, False)
    with Proxy(None, lambda request: refusal(404)) as other:
        for url, by_route in [(other.url, False), ("/v1/any/shop/tables/events/credentials", True)]:
            vendor.config["client.refresh-credentials-endpoint"] = url
            front.requests.clear()
            table.append(sample_rows(40, 1))
            dredge("compact", *table.args, *EAGER, "--set=token=my-token", hook=after_planning(vendor.expire))
            assert [count > 0 for count in refreshes(front)] == [by_route, not by_route]
    assert not other.requests


def test_remote_signing_is_refused_unless_the_user_has_keys(dredge, front, table, s3, s3_proxy):
    config = {"s3.remote-signing-enabled": "true", "s3.endpoint": s3_proxy.url}
    front.edit(is_load, lambda reply: reply.update(config=config))

    assert "remote signing" in dredge("inspect", *table.args, status=3).stderr

    dredge("compact", *table.args, *EAGER, env=s3.env)
    assert len(table.data_files()) == 1
    assert not s3_proxy.requests, "the user's keys are for the user's endpoint"


def test_vending_can_be_declined_and_the_configuration_may_name_the_store(dredge, front, table, s3):
    front.configure("defaults", **s3.properties)

    dredge("verify", *table.args, "--set=header.X-Iceberg-Access-Delegation=")

    assert not any("x-iceberg-access-delegation" in request.headers for request in front.requests)
