"""The configuration, names, listings and ETags, and replies that make no sense."""

from catalogs.sites import peeking
from harness.proxy import Proxy, Reply
from harness.servers import free_port
from harness.tables import sample_rows
from iceberg.support import EAGER
from rest.front import answer, edited, is_config, is_load, refusal


def listed(dredge, front, *args, **options):
    report = dredge.json("inspect", *front.args, *args, **options)
    return sorted(table["table"] for table in report["tables"])


def is_listing(request):
    return "pageToken" in request.query


def test_the_user_comes_after_the_defaults_and_before_the_overrides(dredge, front, table):
    front.configure("defaults", **{"header.A": "default", "header.B": "default", "header.C": "default"})
    front.configure("overrides", **{"header.C": "override"})

    dredge("inspect", *table.args, "--set=header.B=mine", "--set=header.C=mine", "--set=prefix=mine")

    config, load, *_ = front.requests
    assert config.query == {"warehouse": front.warehouse.location} and config.headers["c"] == "mine"
    assert [load.headers[name] for name in "abc"] == ["default", "mine", "override"]
    assert load.query == {"snapshots": "all"}
    assert load.headers["x-iceberg-access-delegation"] == "vended-credentials"


def test_a_base_path_a_prefix_of_several_segments_and_the_default_separator(dredge, front):
    table, prefix = front.table("shop.eu.events").fill(2), front.warehouse.catalog.properties["prefix"]

    def translate(request, inner):
        assert request.target.startswith("/api/v1/") and "%2E" not in request.target
        target = request.target.removeprefix("/api").replace("/lakes/arn%3Aa%2Fb/", f"/{prefix}/")
        request.target = target.replace("%1F", "%2E")
        return inner(request)

    front.edit(is_config, lambda config: config.update(overrides={"prefix": "lakes/arn%3Aa%2Fb"}))
    front.on(lambda request: True, translate)
    front.args[1] += "/api/"

    dredge("compact", *front.args, table.name, *EAGER)

    assert len(table.data_files()) == 1 and listed(dredge, front, "*") == [table.name]


def test_a_dot_in_a_name_takes_backquotes(dredge, front, table):
    table.catalog.create_table(("shop", "v1.`2"), sample_rows(0, 1).schema).append(sample_rows(0, 3))

    assert listed(dredge, front, "shop.*") == ["shop.`v1.``2`", "shop.events"]
    assert dredge.json("verify", *front.args, "`shop`.`v1.``2`")["rows"] == 3
    dredge("orphans", "mark", *front.args, "shop.`events`")
    for name in ["events", "shop.", "shop..events", "shop.`events", "shop.`a`b", "shop.`..`"]:
        assert "is not a table's name" in dredge("verify", *front.args, name, status=2).stderr


def test_listings_follow_pages_and_nesting_and_enter_only_what_may_match(dredge, front):
    names = ["a.t1", "a.t2", "a.t3", "a.x.t", "a.y.deep.t", "b.t", "c.t"]
    for name in names:
        front.warehouse.catalog.create_namespace_if_not_exists(name.rpartition(".")[0])
        front.warehouse.catalog.create_table(name, sample_rows(0, 1).schema)
    front.configure("defaults", **{"rest-page-size": "1"})

    assert listed(dredge, front, "*") == names
    pages = [request.query["pageToken"] for request in front.requests if request.path.endswith("/a/tables")]
    assert pages == ["", "1", "2"]

    front.requests.clear()
    assert listed(dredge, front, "a.y.*") == ["a.y.deep.t"]
    assert not [request for request in front.requests if request.path.endswith(("/b/tables", "/a.x/tables"))]

    front.on(lambda request: request.path.endswith("/b/tables"), lambda request, inner: refusal(403))
    result = dredge("inspect", *front.args, "*", status=7)
    assert "listing the tables of b" in result.stdout + result.stderr and "c.t" in result.stdout


def test_servers_that_know_no_nesting(dredge, front, table):
    def ignore_parent(request, inner):
        request.target = request.target.replace("parent=", "ignored=")
        return inner(request)

    front.on(is_listing, ignore_parent)
    assert listed(dredge, front, "*") == [table.name]

    front.on(lambda request: "parent" in request.query, lambda request, inner: refusal(400))
    assert "dredge.nested-namespaces=false" in dredge("orphans", "mark", *table.args, status=1).stderr
    dredge("orphans", "mark", *table.args, "--set=dredge.nested-namespaces=false")


def test_a_version_that_has_not_changed_is_not_sent_again(dredge, front, table):
    dredge("compact", *table.args, *EAGER)
    statuses = [request.status for request in front.requests if is_load(request)]
    assert statuses.count(200) == 2 and 304 in statuses

    front.requests.clear()
    with peeking(dredge, table.name, front.url, {"warehouse": front.warehouse.location}) as look:
        first = look().mark
        assert look().mark == first
        table.append(sample_rows(40, 1))
        assert look().mark != first
    looks = [(r.status, r.query, r.headers.get("x-iceberg-access-delegation")) for r in front.requests[1:]]
    assert looks == [(status, {"snapshots": "refs"}, None) for status in (200, 304, 200)]


def test_a_catalog_that_offers_no_commits_is_refused_before_any_work(dredge, front, table):
    commit = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}"
    front.edit(is_config, lambda config: config["endpoints"].remove(commit))

    assert f"does not offer {commit}" in dredge("compact", *table.args, *EAGER, status=3).stderr

    front.reset()
    front.edit(is_config, lambda config: config.pop("endpoints"))
    dredge("compact", *table.args, *EAGER)


def test_a_table_that_only_the_server_may_plan_is_refused(dredge, front, table):
    """The table's own word comes before the catalog's."""

    def demand(mode):
        front.edit(is_load, lambda reply: reply.update(config={"scan-planning-mode": mode}))

    def assert_refused():
        for command in (["inspect"], ["compact", *EAGER], ["expire", "--yes"], ["orphans", "mark"]):
            assert "scan-planning-mode" in dredge(*command, *table.args, status=3).stderr
        assert not front.commits

    demand("SERVER")
    assert_refused()
    front.reset()
    front.configure("overrides", **{"scan-planning-mode": "server"})
    assert_refused()
    demand("client")
    assert dredge.json("compact", *table.args, *EAGER)["outcome"] == "done"


def test_replies_that_make_no_sense_fail_and_say_so(dredge, front, table):
    for condition, reply, words in [
        (is_config, Reply(200, b"<html>"), "not a JSON object"),
        (is_config, Reply(404), "ends just before /v1"),
        (is_load, Reply(304), "answered 304"),
        (is_load, answer(200, {"metadata": []}), "holds no metadata"),
        (is_load, refusal(403, "\x1b[2J" + "x" * 5000), "answered 403: RESTException:  [2Jxxx"),
        (is_listing, answer(200, {"namespaces": [[1]]}), "malformed"),
        (is_listing, answer(200, {"namespaces": {}}), "malformed"),
        (is_listing, answer(200, {"error": {"message": "try later"}}), "malformed"),
        (is_listing, answer(200, {"namespaces": [], "next-page-token": "a"}), "the same page again"),
    ]:
        front.reset()
        front.on(condition, lambda request, inner, reply=reply: reply)
        assert words in dredge("orphans", "mark", *table.args, status=(1, 2)).stderr


def test_a_server_that_is_down_and_a_uri_with_a_password(dredge):
    address = f"127.0.0.1:{free_port()}"

    failure = dredge("inspect", "--catalog", f"http://{address}", "a.b", status=1).stderr
    assert address in failure and "the server is up" in failure
    failure = dredge("inspect", "--catalog", f"http://me:hunter22@{address}", "a.b", status=2).stderr
    assert "as a property" in failure and "hunter22" not in failure


def test_no_token_follows_a_server_to_another_origin(dredge, front, table):
    with Proxy(front.upstream) as other:
        front.on(is_config, lambda r, inner: edited(inner(r), lambda c: c["overrides"].update(uri=other.url)))
        for secret in ["token=my-own-token", "header.X-Key=my-own-key"]:
            assert "another origin" in dredge("inspect", *table.args, f"--set={secret}", status=3).stderr
        assert not other.requests
        dredge("inspect", *table.args)
        assert other.requests

        front.reset()
        other.requests.clear()
        front.on(is_load, lambda request, inner: Reply(307, headers={"location": other.url + request.target}))
        assert "redirects" in dredge("inspect", *table.args, "--set=token=my-own-token", status=1).stderr
        assert not other.requests
