"""Deleting files of tables whose metadata a server builds, and of whose neighbours only it can tell."""

import json
import re
from datetime import timedelta

import pytest

from harness.rows import assert_same_rows
from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE, files_on_disk
from iceberg.support import EAGER, local
from rest.front import is_commit, is_load, refusal

EXPIRE = ["expire", *AT_ONCE, "--yes"]
CLEANUPS = [EXPIRE, ["clean-metadata", *AT_ONCE, "--yes"], ["orphans", "mark"]]


def retire(table):
    """Leaves the first of two files to the two old snapshots alone."""
    table.old = table.load().snapshots()[0].snapshot_id
    before = set(table.data_files())
    table.delete("id < 20")
    (table.retired,) = before - set(table.data_files())
    return table


@pytest.fixture
def table(table):
    return retire(table)


def before_the_commit(front, action, reply=None):
    def handle(request, inner):
        action()
        own = inner(request)
        return reply or own

    front.once(is_commit, handle)


def tag(table, snapshot_id, name="audit", **options):
    table.load().manage_snapshots().create_tag(snapshot_id, name, **options).commit()


def test_an_expiry_asserts_every_ref_and_drops_those_that_are_past_their_age(dredge, front, table):
    tag(table, table.old, "brief", max_ref_age_ms=1)
    tag(table, table.version(), "kept")

    report = dredge.json(*EXPIRE, *table.args)

    (commit,) = (json.loads(request.body) for request in front.commits)
    assert {r["ref"] for r in commit["requirements"] if "ref" in r} == {"main", "brief", "kept"}
    assert [len(update["snapshot-ids"]) for update in commit["updates"][1:]] == [1, 1]
    assert report["dropped_refs"] == ["brief"] and set(table.load().refs()) == {"main", "kept"}
    assert len(table.load().snapshots()) == 1 and not table.retired.exists()
    assert_same_rows(table.read(), sample_rows(20, 20))


def test_a_rollback_during_an_expiry_keeps_main(dredge, front, table):
    before_the_commit(front, lambda: table.load().manage_snapshots().rollback_to_snapshot(table.old).commit())

    dredge(*EXPIRE, *table.args)

    assert front.commits[0].status == 409
    assert_same_rows(table.read(), sample_rows(0, 20))


def test_a_tag_that_the_server_drops_is_reported_and_can_be_recovered(dredge, front, table):
    before = files_on_disk(table.folder)
    before_the_commit(front, lambda: tag(table, table.old))

    failure = dredge(*EXPIRE, *table.args, status=4).stderr

    assert "audit" not in table.load().refs(), "the server no longer drops it"
    assert "dropped tag audit" in failure and "register that metadata file" in failure
    assert dredge.json(*EXPIRE, *table.args)["outcome"] == "nothing_to_do"
    assert files_on_disk(table.folder) > before
    rescued = table.catalog.register_table("shop.rescued", re.search(r"(\S+) still has both", failure)[1])
    assert_same_rows(rescued.scan().use_ref("audit").to_arrow(), sample_rows(0, 20))
    assert "shop.rescued" in dredge("orphans", "mark", *table.args, status=3).stderr


@pytest.mark.parametrize("is_tagged", [True, False])
def test_s13_the_run_after_an_expiry_that_landed_late_looks_for_dropped_refs(dredge, front, table, is_tagged):
    before = files_on_disk(table.folder)
    front.once(is_commit, lambda request, inner: refusal(503))
    dredge(*EXPIRE, *table.args, status=5)
    assert files_on_disk(table.folder) == before
    if is_tagged:
        tag(table, table.old)
    assert front.commits[0].forward().status == 200

    result = dredge(*EXPIRE, *table.args, status=4 if is_tagged else 0)

    assert table.retired.exists() == is_tagged == ("dropped tag audit" in result.stderr)


def test_s13_an_expiry_that_lands_with_a_failure_and_a_harmless_rival_goes_on(dredge, front, table):
    before_the_commit(front, lambda: tag(table, table.version()), refusal(502))

    dredge(*EXPIRE, *table.args)

    assert len(front.commits) == 1 and "audit" in table.load().refs() and not table.retired.exists()


@pytest.mark.parametrize("has_rival", [True, False])
def test_nothing_is_deleted_if_the_version_that_would_show_a_dropped_ref_is_gone(dredge, front, has_rival):
    log = {"write.metadata.previous-versions-max": "1", "write.metadata.delete-after-commit.enabled": "true"}
    table = retire(front.table(**log).fill(2))

    def between_rivals(request, inner):
        tag(table, table.old)
        reply = inner(request)
        table.append(sample_rows(40, 1))
        return reply

    if has_rival:
        front.once(is_commit, between_rivals)

    result = dredge(*EXPIRE, *table.args, status=7 if has_rival else 0)

    assert table.retired.exists() == has_rival == ("may have dropped a new branch or tag" in result.stderr)


@pytest.mark.parametrize(
    "hidden, status, skip",
    [("/tables/pay", 403, "hr.pay"), ("/tables/pay", 404, "x, h?.*"), ("/hr/tables", 403, "hr")],
)
def test_what_cannot_be_loaded_or_listed_stops_every_cleanup(dredge, front, table, hidden, status, skip):
    front.table("hr.pay").fill(1)
    before = files_on_disk(table.folder)
    front.on(lambda request: request.path.endswith(hidden), lambda request, inner: refusal(status))

    for command in CLEANUPS:
        failure = dredge(*command, *table.args, status=(1, 3)).stderr
        assert re.search(r"\bhr\b", failure) and "dredge.skip" in failure
    assert files_on_disk(table.folder) == before

    dredge(*EXPIRE, *table.args, f"--set=dredge.skip={skip}")
    assert not table.retired.exists()


def test_a_table_deep_in_the_catalog_keeps_the_files_that_it_shares(dredge, front, table):
    twin = front.table("a.b.c.twin")
    table.catalog.create_namespace("a.b.c")
    table.catalog.register_table(twin.name, table.load().metadata_location)
    front.table("a.stranger").fill(1)

    dredge(*EXPIRE, *table.args)

    assert_same_rows(twin.read(version=table.old), sample_rows(0, 20))
    (look,) = (request for request in front.requests if request.path.endswith("/stranger"))
    assert look.query == {"snapshots": "refs"} and "x-iceberg-access-delegation" not in look.headers


def test_without_a_metadata_location_a_table_is_compacted_but_not_cleaned_up(dredge, front, table):
    table.append(sample_rows(40, 5))
    front.edit(lambda r: is_load(r) or is_commit(r), lambda reply: reply.pop("metadata-location"))

    assert dredge.json("compact", *table.args, *EAGER)["outcome"] == "done"
    dredge("inspect", *table.args)
    dredge("verify", *table.args, "--files")

    for command in CLEANUPS:
        failure = dredge(*command, *table.args, status=3, later=timedelta(days=30)).stderr
        assert "does not say which metadata file" in failure
    assert table.retired.exists() and local(table.load().metadata_location).exists()
    assert_same_rows(table.read(), sample_rows(20, 25))
