"""Commits on an object store: beside other writers, and through a faulty network."""

import json
import random
import re
import threading
import time
from datetime import timedelta

import pyarrow as pa
import pytest

from harness.proxy import RESET, Reply
from harness.rows import assert_same_rows
from harness.s3_tables import S3Delta, S3Hinted, S3Iceberg
from harness.tables import sample_rows
from iceberg.support import IMPATIENT

VOUCH = "--assume-safe-writers"
EAGER = "--min-input-files=2"
LATER = timedelta(days=8)
SLOW_DOWN = Reply(503, b"<Error><Code>SlowDown</Code></Error>")
BROKEN = Reply(500, b"<Error><Code>InternalError</Code></Error>")
DENIED = Reply(403, b"<Error><Code>AccessDenied</Code></Error>")


@pytest.fixture(autouse=True)
def through_the_proxy(dredge, s3, s3_proxy):
    dredge.env |= s3.via(s3_proxy.url).env


@pytest.fixture(params=[S3Delta, S3Hinted], ids=["delta", "hinted"])
def table(request, s3, tmp_path):
    """One whose commit is a conditional put."""
    properties = IMPATIENT if request.param is S3Hinted else None
    return request.param(s3, tmp_path, properties=properties).fill(commits=2)


def is_commit(request):
    return request.method == "PUT" and re.search(r"/(\d{20}|v\d+\.metadata)\.json$", request.path)


def is_deletion(request):
    return request.method == "DELETE" or "delete" in request.query


def on_commits(proxy, *faults):
    """Each attempt to commit meets the next fault, or the last."""
    waiting = list(faults)
    proxy.handler = lambda request: (
        (waiting.pop(0) if len(waiting) > 1 else waiting[0])(request)
        if is_commit(request)
        else request.forward()
    )


def passed(request):
    return request.forward()


def reply_lost(request):
    assert request.forward().status == 200
    return RESET


def deletions_since_commit(proxy):
    first = next(i for i, request in enumerate(proxy.requests) if is_commit(request))
    return [request.target for request in proxy.requests[first:] if is_deletion(request)]


def test_changes_need_the_operators_word_for_other_writers(dredge, s3_proxy, table):
    own = "checkpoint" if table.format == "delta" else "rewrite-manifests"
    for command in (["compact"], [own], ["expire"], ["clean-metadata"], ["orphans", "sweep"]):
        assert VOUCH in dredge(*command, *table.args, "--yes", status=3).stderr
    planned = dredge("compact", *table.args, EAGER, "--dry-run", "--json")
    assert planned.json["outcome"] == "planned" and "would be refused" in planned.stderr
    assert "refused" not in dredge("compact", *table.args, EAGER, "--dry-run", VOUCH).stderr
    dredge("orphans", "mark", *table.args)
    assert {request.method for request in s3_proxy.requests} <= {"GET", "HEAD"}


def test_a_catalogs_table_needs_neither_that_word_nor_conditional_puts(dredge, s3, s3_proxy, tmp_path):
    table = S3Iceberg(s3, tmp_path).fill(commits=2)
    dredge("compact", *table.args, EAGER)
    assert len(table.data_files()) == 1
    assert not [request for request in s3_proxy.requests if ".dredge-" in request.path]


def test_no_word_is_taken_for_writers_that_commit_through_dynamodb(dredge, s3, tmp_path):
    table = S3Delta(s3, tmp_path).fill(commits=2)
    table.put(f"_delta_log/.tmp/{2:020}.json.1f0c")
    assert "DynamoDB" in dredge("compact", *table.args, EAGER, VOUCH, status=3).stderr
    assert table.version() == 1


def test_a_store_that_ignores_the_condition_is_refused_before_any_work(dredge, s3, s3_proxy, table):
    """S32: on such a store one writer would overwrite another's commit."""

    def overwrite(request):
        reply = request.forward()
        return Reply(200, headers={"etag": '"1"'}) if reply.status == 412 else reply

    s3_proxy.handler = overwrite
    before = table.keys()
    assert "conditional puts" in dredge("compact", *table.args, EAGER, VOUCH, status=3).stderr
    assert table.keys() == before
    assert not [request for request in s3_proxy.requests if request.path.endswith(".parquet")]


def test_a_rival_that_takes_the_version_wins_and_dredge_follows_it(dredge, s3_proxy, table):
    """S32: two committers race for one version."""
    rows, extra = table.read(), sample_rows(1000, 5)
    on_commits(s3_proxy, lambda request: table.append(extra) or request.forward(), passed)
    dredge("compact", *table.args, EAGER, VOUCH)
    assert [request.status for request in s3_proxy.requests if is_commit(request)] == [412, 200]
    assert len(table.data_files()) == 2
    assert_same_rows(table.read(), pa.concat_tables([rows, extra.cast(rows.schema)]))


def test_a_rival_that_deletes_rows_keeps_them_deleted(dredge, s3_proxy, table):
    rows = table.read("id >= 5")
    on_commits(s3_proxy, lambda request: table.delete("id < 5") or request.forward(), passed)
    dredge("compact", *table.args, EAGER, VOUCH, status=4)
    assert_same_rows(table.read(), rows)
    assert len(table.keys(ending=".parquet")) == 3


def test_a_rival_is_seen_to_remove_a_source_under_another_scheme(dredge, s3, s3_proxy, tmp_path):
    table = S3Delta(s3, tmp_path).fill(commits=2)
    path = f"{table.location.replace('s3://', 's3a://')}/{table.data_files()[0]}"
    commit = json.dumps({"remove": {"path": path, "deletionTimestamp": 1, "dataChange": True}}).encode()
    on_commits(
        s3_proxy, lambda request: table.put(f"_delta_log/{2:020}.json", commit) or request.forward(), passed
    )
    assert "removed or changed" in dredge("compact", *table.args, EAGER, VOUCH, status=4).stderr


@pytest.mark.parametrize("then", [passed, lambda request: DENIED], ids=["resent", "denied"])
def test_a_commit_whose_reply_is_lost_is_recognised(dredge, s3_proxy, table, then):
    """S32: the reply to a put that succeeded is dropped."""
    rows = table.read()
    on_commits(s3_proxy, reply_lost, then)
    assert len(dredge.json("compact", *table.args, EAGER, VOUCH)["commits"]) == 1
    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), rows)


def test_a_commit_that_a_proxy_sends_again_is_not_undone_when_the_copy_is_denied(dredge, s3_proxy, table):
    rows = table.read()
    on_commits(s3_proxy, lambda request: request.forward() and DENIED)
    assert len(dredge.json("compact", *table.args, EAGER, VOUCH)["commits"]) == 1
    assert_same_rows(table.read(), rows)


def test_a_commit_that_lands_after_dredge_has_looked_finds_its_files(dredge, s3_proxy, table):
    rows, delayed = table.read(), []
    on_commits(s3_proxy, lambda request: delayed.append(request) or RESET, lambda request: DENIED)
    dredge("compact", *table.args, EAGER, VOUCH, status=5)
    assert deletions_since_commit(s3_proxy) == []
    assert delayed[0].forward().status == 200
    if table.format == "iceberg":
        table.put("metadata/version-hint.text", re.findall(r"/v(\d+)\.", delayed[0].path)[0].encode())
    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), rows)
    assert dredge.json("compact", *table.args, EAGER, VOUCH)["outcome"] == "nothing_to_do"


def test_an_expiry_whose_outcome_is_unknown_deletes_nothing(dredge, s3, s3_proxy, tmp_path):
    table = S3Hinted(s3, tmp_path, properties=IMPATIENT).fill(commits=2)
    table.delete("id < 5")
    before = table.keys()
    on_commits(s3_proxy, lambda request: RESET, lambda request: DENIED)
    dredge("expire", *table.args, VOUCH, "--yes", "--retain-last=1", later=LATER, status=5)
    assert deletions_since_commit(s3_proxy) == []
    assert before < table.keys() and table.keys("_dredge/leases/intent-")


def test_a_commit_that_is_overwritten_at_once_is_not_built_upon(dredge, s3, s3_proxy, tmp_path):
    table = S3Delta(s3, tmp_path).fill(commits=2)
    rows = table.read()

    def overwritten(request):
        reply = request.forward()
        table.put(f"_delta_log/{2:020}.json", b'{"commitInfo":{"operation":"WRITE"}}\n')
        return reply

    on_commits(s3_proxy, overwritten)
    assert "its check failed" in dredge("compact", *table.args, EAGER, VOUCH, status=[1, 7]).stderr
    assert deletions_since_commit(s3_proxy) == []
    assert_same_rows(table.read(), rows)


def test_no_row_is_lost_or_doubled_in_a_storm_of_faults(dredge, s3_proxy, new_s3_table):
    table = new_s3_table(partition_by=["part"]).fill(commits=3, partitions=2)
    if table.format == "delta":
        time.sleep(1)  # S3 keeps whole seconds, and a log is not cut at a commit that shares its time.
        table.append(sample_rows(1000, 1))
    else:
        few = {"write.metadata.previous-versions-max": "1"}
        table.load().transaction().set_properties(few).commit_transaction()
    rows, sources = table.read(), set(map(str, table.data_files()))
    table.put("stray.parquet")
    chance, lock, struck = random.Random(32), threading.Lock(), set()

    def storm(request):
        # A request is struck once at most, so that every run can succeed.
        with lock:
            fault = chance.randrange(16)
            if (request.method, request.target) in struck or fault > 4:
                fault = None
            else:
                struck.add((request.method, request.target))
        if fault is None:
            return request.forward()
        if fault < 3:
            return [SLOW_DOWN, BROKEN, RESET][fault]
        reply = request.forward()
        if fault == 3 or not reply.body:
            return RESET
        reply.cut_at = len(reply.body) // 2
        return reply

    s3_proxy.handler = storm
    tidy = ["checkpoint", "--force"] if table.format == "delta" else ["rewrite-manifests"]
    reports = [
        dredge.json(*tidy, *table.args, VOUCH),
        dredge.json("compact", *table.args, EAGER, VOUCH),
        dredge.json("expire", *table.args, VOUCH, "--yes", "--retain-last=1", later=LATER),
        dredge.json("clean-metadata", *table.args, VOUCH, "--yes", later=5 * LATER),
        dredge.json("orphans", "mark", *table.args, later=5 * LATER),
        dredge.json("orphans", "sweep", *table.args, VOUCH, "--yes", later=6 * LATER),
    ]
    assert [report["outcome"] for report in reports] == ["done"] * 6
    assert sum(report["requests"]["retries"] for report in reports) >= 5
    assert len(table.data_files()) == 2 and not table.keys() & (sources | {"stray.parquet"})
    assert_same_rows(table.read(), rows)
