"""What keeps a file from being deleted holds on an object store as it does on a disk."""

import json
import re
import time
from datetime import timedelta
from email.utils import formatdate

import pytest

from cleanup.expired import after_the_plan
from harness.leases import acquire, foreign_intent
from harness.proxy import Reply, Request
from harness.rows import assert_same_rows
from harness.s3_tables import S3Delta, S3Iceberg
from harness.tables import sample_rows

VOUCH = "--assume-safe-writers"
LATER = timedelta(days=8)
DENIED = Reply(403, b"<Error><Code>AccessDenied</Code><Message>Access Denied.</Message></Error>")


@pytest.fixture
def compacted(dredge, s3, s3_proxy, tmp_path):
    """A Delta table with three files to vacuum, which dredge reaches through the proxy."""
    dredge.env |= s3.via(s3_proxy.url).env
    table = S3Delta(s3, tmp_path).fill(commits=3)
    table.sources = sorted(map(str, table.data_files()))
    dredge("compact", *table.args, VOUCH, "--min-input-files=2")
    return table


def store_ahead_by(seconds):
    def answer(request):
        reply = request.forward()
        reply.headers["date"] = formatdate(time.time() + seconds, usegmt=True)
        return reply

    return answer


def test_nothing_is_deleted_by_a_clock_that_is_ahead_of_the_stores(dredge, compacted):
    vacuum = ["vacuum", *compacted.args, VOUCH, "--yes", "--older-than=1m", "--allow-short-retention"]
    stays = {"DREDGE_STORE_CLOCK_STAYS": 1}
    before = compacted.keys()
    assert "ahead of the store's" in dredge(*vacuum, later=timedelta(minutes=2), env=stays, status=3).stderr
    assert compacted.keys() == before
    assert dredge.json(*vacuum, later=timedelta(minutes=2))["deleted_files"] == 3


def test_a_clock_that_is_ahead_within_the_margin_is_no_obstacle(dredge, compacted):
    vacuum = ["vacuum", *compacted.args, VOUCH, "--yes", "--older-than=0s", "--allow-short-retention"]
    report = dredge.json(*vacuum, later=timedelta(seconds=5), env={"DREDGE_STORE_CLOCK_STAYS": 1})
    assert report["deleted_files"] == 3


def test_a_lease_is_honoured_by_a_deleter_whose_clock_is_ahead(dredge, s3_proxy, compacted):
    acquire(dredge, compacted, "--at=2", ttl="3m")
    vacuum = ["vacuum", *compacted.args, VOUCH, "--yes"]
    # Eight days on, by the store's clock the lease has just been taken.
    (lease,) = compacted.keys("_dredge/leases/lease-")
    claim = json.loads(compacted.get(lease))
    claim["expires_ms"] += LATER // timedelta(milliseconds=1)
    compacted.put(lease, json.dumps(claim).encode())
    ahead = timedelta(minutes=4)
    s3_proxy.handler = store_ahead_by(-ahead.total_seconds())
    assert dredge.json(*vacuum, later=LATER + ahead)["deleted_files"] == 0
    s3_proxy.handler = Request.forward
    assert dredge.json(*vacuum, later=LATER + ahead)["deleted_files"] == 3


def test_no_lease_is_granted_that_would_lapse_early_by_the_stores_clock(dredge, compacted):
    behind = {"later": timedelta(minutes=-4), "env": {"DREDGE_STORE_CLOCK_STAYS": 1}}
    assert (
        "behind the store's" in acquire(dredge, compacted, ttl="3m", status=3, **behind)["error"]["message"]
    )
    assert not compacted.keys("_dredge/leases/")
    acquire(dredge, compacted, ttl="1h", **behind)


def test_a_clock_that_is_behind_cannot_renew_a_lease_that_deleters_have_passed_over(dredge, compacted):
    lease = acquire(dredge, compacted, "--at=2", ttl="1m", later=timedelta(minutes=-4))
    vacuum = ["vacuum", *compacted.args, VOUCH, "--yes", "--older-than=0s", "--allow-short-retention"]
    assert dredge.json(*vacuum, later=timedelta(seconds=5))["deleted_files"] == 3
    behind = {"later": timedelta(minutes=-4), "env": {"DREDGE_STORE_CLOCK_STAYS": 1}}
    refused = dredge("lease", "renew", *compacted.args, lease["id"], "--ttl=1h", status=3, **behind)
    assert "behind the store's" in refused.stderr


def test_nothing_is_deleted_under_an_intent_that_would_lapse_early(dredge, s3_proxy, compacted):
    vacuum = ["vacuum", *compacted.args, VOUCH, "--yes"]
    before = compacted.keys()
    s3_proxy.handler = store_ahead_by(240)
    assert "behind the store's" in dredge(*vacuum, later=LATER, status=3).stderr
    assert compacted.keys() == before
    s3_proxy.handler = store_ahead_by(30)
    assert dredge.json(*vacuum, later=LATER)["deleted_files"] == 3


def test_an_acquirer_whose_clock_is_ahead_still_sees_a_deleter(dredge, compacted):
    intent = foreign_intent(compacted, expires_in_seconds=120)
    compacted.put("_dredge/leases/intent-1.json", intent.encode())
    ahead = timedelta(minutes=10)
    stays = {"DREDGE_STORE_CLOCK_STAYS": 1}
    refused = acquire(dredge, compacted, "--wait=0s", status=3, later=ahead, env=stays)
    assert "is deleting files" in refused["error"]["message"]
    acquire(dredge, compacted, "--wait=0s", later=ahead)


def test_old_files_stay_while_a_live_one_is_missing(dredge, compacted):
    (live,) = compacted.data_files()
    compacted.remove(str(live))
    result = dredge("vacuum", *compacted.args, VOUCH, "--yes", later=LATER, status=3)
    assert f"{live}, which does not exist" in result.stderr and set(compacted.sources) <= compacted.keys()


def test_a_key_that_only_looks_as_if_it_were_in_the_table_stays(dredge, s3, compacted):
    outside = f"s3://{compacted.bucket}/shop//events/{compacted.sources[0]}x"
    remove = {"path": outside, "deletionTimestamp": 1, "dataChange": True}
    compacted.put(f"_delta_log/{4:020}.json", json.dumps({"remove": remove}).encode())
    report = dredge.json("vacuum", *compacted.args, VOUCH, "--yes", later=LATER)
    assert report["deleted_files"] == 3
    assert [(file["path"], file["reason"]) for file in report["spared"]] == [
        (outside, "it lies outside the table's folders")
    ]


def test_a_key_that_a_bulk_deletion_fails_for_is_reported_and_tried_again(dredge, s3_proxy, compacted):
    locked = compacted.sources[1]

    def refuse_one(request):
        if "delete" not in request.query:
            return (
                DENIED if request.method == "DELETE" and request.path.endswith(locked) else request.forward()
            )
        results = []
        for key in re.findall("<Key>(.*?)</Key>", request.body.decode()):
            if key.endswith(locked):
                results.append(
                    f"<Error><Key>{key}</Key><Code>AccessDenied</Code><Message>No</Message></Error>"
                )
            else:
                compacted.remove(key.removeprefix(compacted.prefix))
                results.append(f"<Deleted><Key>{key}</Key></Deleted>")
        return Reply(200, f"<DeleteResult>{''.join(results)}</DeleteResult>".encode())

    vacuum = ["vacuum", *compacted.args, VOUCH, "--yes"]
    s3_proxy.handler = refuse_one
    report = dredge.json(*vacuum, later=LATER, status=7)
    assert report["deleted_files"] == 2
    assert [file["path"] for file in report["failed"]] == [f"{compacted.location}/{locked}"]
    for name in compacted.sources:
        events = dredge.json("ledger", "--file", f"{compacted.location}/{name}")["events"]
        assert ("deleted" in [event["event"] for event in events]) == (name != locked)
    s3_proxy.handler = lambda request: request.forward()
    assert dredge.json(*vacuum, later=LATER)["deleted_files"] == 1


def test_a_log_is_left_without_a_hole_when_one_commit_cannot_be_deleted(dredge, s3_proxy, compacted):
    time.sleep(1)  # S3 keeps whole seconds, and a log is not cut at a commit that shares its time.
    compacted.append(sample_rows(60, 1))
    rows = compacted.read()
    dredge("checkpoint", *compacted.args, VOUCH, "--force")
    s3_proxy.handler = lambda request: (
        DENIED if request.method == "DELETE" and request.path.endswith("01.json") else request.forward()
    )
    dredge("clean-metadata", *compacted.args, VOUCH, "--yes", later=timedelta(days=40), status=7)
    commits = {key for key in compacted.keys("_delta_log/") if key.endswith(".json")}
    assert commits == {f"_delta_log/{version:020}.json" for version in (1, 2, 3, 4)}
    assert_same_rows(compacted.read(), rows)


def test_a_sweep_spares_nested_tables_and_a_file_that_was_written_again(dredge, compacted):
    spared = {"again.parquet", "inner/part.parquet", f"inner/_delta_log/{0:020}.json", "metadata/a.avro"}
    for name in spared | {"stray.parquet"}:
        compacted.put(name)
    before = compacted.keys()
    assert dredge.json("orphans", "mark", *compacted.args, later=LATER)["new_marks"] == 2
    time.sleep(1)  # The store tells the time to the second, and the bytes are the same.
    compacted.put("again.parquet")
    report = dredge.json("orphans", "sweep", *compacted.args, VOUCH, "--yes", later=2 * LATER)
    assert before - compacted.keys() == {"stray.parquet"}
    assert [file["reason"] for file in report["spared"]] == ["it changed after it was marked"]


def test_a_table_in_another_bucket_may_have_files_in_this_one(dredge, s3, s3_proxy, tmp_path):
    dredge.env |= s3.via(s3_proxy.url).env
    table = S3Iceberg(s3, tmp_path).fill(commits=1)
    lodging = {"write.data.path": f"{table.location}/lodger"}
    other = S3Iceberg(s3, tmp_path, name="shop.other", properties=lodging).fill(commits=1)
    mark = ["orphans", "mark", *table.args]
    assert "shop.other shares" in dredge(*mark, later=LATER, status=3).stderr
    assert dredge.json(*mark, "--shared-with", other.name, later=LATER)["new_marks"] == 0
    s3_proxy.handler = lambda request: DENIED if other.bucket in request.path else request.forward()
    assert "cannot tell whether the table shop.other" in dredge(*mark, later=LATER, status=3).stderr


def test_an_expiry_stops_if_the_store_fails_to_give_another_tables_metadata(dredge, s3, s3_proxy, tmp_path):
    dredge.env |= s3.via(s3_proxy.url).env
    table = S3Iceberg(s3, tmp_path).fill(commits=1)
    rows, pointer = table.read(), f"s3://{table.bucket}/twin.metadata.json"
    source = table.load().metadata_location.removeprefix("s3://")
    s3.client.copy_object(Bucket=table.bucket, Key="twin.metadata.json", CopySource=source)
    twin = table.catalog.register_table("shop.twin", pointer)
    table.delete("id >= 0")
    busy = Reply(503, b"<Error><Code>SlowDown</Code></Error>")
    s3_proxy.handler = lambda request: busy if "twin" in request.path else request.forward()

    expire = ["expire", *table.args, "--yes", "--retain-last=1", "--set=s3.retry.num-retries=0"]
    assert "cannot tell whether the table shop.twin" in dredge(*expire, later=LATER, status=3).stderr

    assert_same_rows(twin.scan().to_arrow(), rows)


def test_an_object_that_is_written_again_after_the_plan_stays(dredge, compacted):
    again = compacted.sources[0]

    def write_again():
        time.sleep(2)  # The store tells the time to the second, and the bytes are the same.
        compacted.put(again, compacted.get(again))

    hook = after_the_plan(write_again)
    dredge("vacuum", *compacted.args, VOUCH, "--yes", later=LATER, hook=hook)

    assert compacted.keys() & set(compacted.sources) == {again}


@pytest.mark.parametrize(
    ("denied_later", "status"),
    [([], 7), (["DELETE"], 1), (["HEAD", "GET"], 7)],
    ids=["plain", "reply", "stat"],
)
def test_a_restore_that_lands_as_its_files_go_is_reported(dredge, s3_proxy, compacted, denied_later, status):
    deletions = []

    def restore_first(request):
        if deletions and request.method in denied_later and request.path.endswith(".parquet"):
            return DENIED
        if "delete" not in request.query:
            return request.forward()
        compacted.load().restore(2)
        deletions.append(request.forward())
        return DENIED if "DELETE" in denied_later else deletions[-1]

    s3_proxy.handler = restore_first
    error = dredge.json("vacuum", *compacted.args, VOUCH, "--yes", later=LATER, status=status)["error"]
    assert error["cause"] == "corrupt" and "just as a commit named it again" in error["message"]
    assert "_dredge/leases/pause.json" in " ".join(compacted.keys())


def test_the_root_of_a_bucket_is_not_searched_for_orphans(dredge, s3, tmp_path):
    table = S3Delta(s3, tmp_path, prefix="").fill(commits=1)
    assert "root of a bucket" in dredge("orphans", "mark", *table.args, env=s3.env, status=3).stderr
