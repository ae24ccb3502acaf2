"""The three outcomes of a commit, and what Iceberg's server makes of dredge's requirements and updates."""

import json
import time
import uuid

import pytest

from harness.proxy import RESET, Reply
from harness.rows import assert_same_rows
from harness.tables import sample_rows
from iceberg.expiry import files_of, files_on_disk
from iceberg.support import EAGER, local, read_json
from rest.front import is_commit, is_config, is_load, refusal

IN_DOUBT = [
    *(refusal(status) for status in (500, 502, 503, 504, 408)),
    RESET,
    Reply(200, b"<html>Please sign in</html>"),
    Reply(303, headers={"location": "/elsewhere"}),
    refusal(400, kind="CommitStateUnknownException"),
]


def operations(table):
    return [snapshot.summary.operation.value for snapshot in table.load().snapshots()]


def sent_files(request):
    """Those of the snapshot that a commit adds. Reading them fails if any metadata is gone."""
    return files_of(json.loads(request.body)["updates"][0]["snapshot"])


def applying_then(reply):
    return lambda request, inner: (inner(request), reply)[1]


def answering(reply):
    return lambda request, inner: reply


def after(action):
    return lambda request, inner: (action(), inner(request))[1]


def test_s13_a_commit_that_lands_but_is_answered_with_a_failure_is_found(dredge, front):
    table = front.table().fill(1, 1)
    for rows, reply in enumerate(IN_DOUBT, 1):
        table.append(sample_rows(rows, 1))
        front.reset()
        front.once(is_commit, applying_then(reply))

        assert dredge.json("compact", *table.args, *EAGER)["outcome"] == "done", reply

        (commit,) = front.commits
        assert sent_files(commit) <= files_on_disk(table.folder)
    assert operations(table).count("replace") == len(IN_DOUBT)
    assert_same_rows(table.read(), sample_rows(0, len(IN_DOUBT) + 1))


def test_s13_a_commit_that_never_lands_is_unknown_and_is_neither_resent_nor_cleaned_up(dredge, front, table):
    for reply in IN_DOUBT:
        front.reset()
        front.once(is_commit, answering(reply))

        assert dredge.json("compact", *table.args, *EAGER, status=5)["outcome"] == "unknown", reply

        (commit,) = front.commits
        assert sent_files(commit) <= files_on_disk(table.folder)
    assert operations(table) == ["append", "append"]


@pytest.mark.parametrize("command", [["compact", *EAGER], ["rewrite-manifests"]], ids=lambda words: words[0])
def test_s13_a_commit_that_lands_only_after_dredge_gave_up_has_all_its_files(dredge, front, command):
    table = front.table().fill(1, 1)
    for rows, reply in enumerate(IN_DOUBT[:4], 1):
        table.append(sample_rows(rows, 1))
        front.reset()
        front.once(is_commit, answering(reply))
        dredge(*command, *table.args, status=5)

        assert front.commits[0].forward().status == 200

        assert operations(table)[-1] == "replace"
        assert_same_rows(table.read(), sample_rows(0, rows + 1))


@pytest.mark.slow
def test_a_commit_that_times_out_is_looked_for(dredge, front, table):
    def apply_and_stall(request, inner):
        reply, loads = inner(request), len(front.requests)
        while len(front.requests) == loads:
            time.sleep(0.01)
        return reply

    front.once(is_commit, apply_and_stall)

    dredge("compact", *table.args, *EAGER, "--set=rest.client.socket-timeout-ms=1000")

    assert len(front.commits) == 1 and operations(table) == ["append", "append", "replace"]


@pytest.mark.parametrize("second", [None, refusal(400, "Snapshot already exists")], ids=["409", "400"])
def test_a_commit_that_a_proxy_sends_twice_is_not_taken_for_a_rival(dredge, front, table, second):
    front.once(is_commit, lambda request, inner: inner(request) and (second or inner(request)))

    assert dredge.json("compact", *table.args, *EAGER)["outcome"] == "done"

    assert [commit.status for commit in front.commits] == [400 if second else 409]
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_a_refusal_that_cannot_be_confirmed_keeps_the_files(dredge, front, table):
    """Access is withdrawn between a proxy's two copies of the commit."""
    front.on(lambda request: is_load(request) and front.commits, answering(refusal(403)))
    front.once(is_commit, lambda request, inner: inner(request) and refusal(403))

    assert dredge.json("compact", *table.args, *EAGER, status=5)["outcome"] == "unknown"

    front.reset()
    assert operations(table) == ["append", "append", "replace"]
    assert_same_rows(table.read(), sample_rows(0, 40))


@pytest.mark.parametrize("command", [["compact", *EAGER], ["rewrite-manifests"]], ids=lambda words: words[0])
def test_an_attempt_that_lands_after_it_was_called_a_conflict_has_all_its_files(
    dredge, front, table, command
):
    """A proxy's second copy is refused while its first is still being applied."""
    front.once(is_commit, answering(refusal(409)), after(lambda: front.commits[0].forward()))

    assert dredge.json(*command, *table.args)["outcome"] == "done"

    assert [commit.status for commit in front.commits] == [409, 409]
    assert operations(table) == ["append", "append", "replace"]
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_a_refused_commit_is_not_repeated_and_leaves_no_file(dredge, front, table):
    before = files_on_disk(table.folder)
    for status, cause in [(400, "storage"), (401, "permission"), (403, "permission"), (404, "not_found")]:
        front.reset()
        front.once(is_commit, answering(refusal(status, "not today")))

        error = dredge.json("compact", *table.args, *EAGER, status=1)["error"]

        assert error["cause"] == cause and f"{status}: RESTException: not today" in error["message"]
        assert len(front.commits) == 1 and files_on_disk(table.folder) == before


def test_throttled_requests_are_sent_again(dredge, front, table):
    front.once(is_commit, answering(refusal(429)))
    front.once(is_load, *map(answering, [refusal(429), refusal(503), Reply(200, b"{}" * 9, cut_at=3)]))

    dredge("compact", *table.args, *EAGER)

    assert [commit.status for commit in front.commits] == [429, 200]
    assert "idempotency-key" not in front.commits[0].headers


def test_an_idempotency_key_is_reused_only_for_the_same_request(dredge, front, table):
    front.edit(is_config, lambda config: config.update({"idempotency-key-lifetime": "PT30M"}))
    rival = after(lambda: table.append(sample_rows(40, 5)))
    front.once(is_commit, rival, answering(refusal(503)), applying_then(RESET))

    dredge("compact", *table.args, *EAGER)

    lost, *won = front.commits
    assert [commit.status for commit in front.commits] == [409, 503, 0, 200]
    ((key, _),) = {(commit.headers["idempotency-key"], commit.body) for commit in won}
    assert key != lost.headers["idempotency-key"] and uuid.UUID(key).version == 7
    assert operations(table).count("replace") == 1
    assert_same_rows(table.read(), sample_rows(0, 45))


@pytest.mark.parametrize("lifetime, statuses", [("PT1S", [503]), ("P1DT1H", [503, 403])])
def test_a_doubt_outlasts_the_key_and_any_later_refusal(dredge, front, table, lifetime, statuses):
    front.edit(is_config, lambda config: config.update({"idempotency-key-lifetime": lifetime}))
    front.once(is_commit, answering(Reply(503, headers={"retry-after": "1"})), answering(refusal(403)))

    dredge("compact", *table.args, *EAGER, status=5)

    assert [commit.status for commit in front.commits] == statuses
    assert sent_files(front.commits[0]) <= files_on_disk(table.folder)


@pytest.mark.parametrize("status", [409, 400], ids=["today's server", "an older one"])
def test_a_commit_on_another_branch_makes_the_sequence_number_stale(dredge, front, table, status):
    table.load().manage_snapshots().create_branch(table.version(), "side").commit()

    def rival(request, inner):
        table.load().append(sample_rows(100, 1), branch="side")
        return Reply(status, inner(request).body)

    front.once(is_commit, rival)

    dredge("compact", *table.args, *EAGER)

    assert [commit.status for commit in front.commits] == [status, 200]
    assert [snapshot.sequence_number for snapshot in table.load().snapshots()] == [1, 2, 3, 4]


def test_a_new_schema_makes_the_commit_start_over(dredge, front, table):
    front.once(is_commit, after(lambda: table.load().update_schema().rename_column("name", "label").commit()))

    dredge("compact", *table.args, *EAGER)

    assert [commit.status for commit in front.commits] == [409, 200]
    assert table.load().current_snapshot().schema_id == table.load().schema().schema_id == 1


@pytest.mark.parametrize("version", ["1", "2"])
def test_a_branch_keeps_its_retention_and_main_stays(dredge, front, version):
    table = front.table(**{"format-version": version}).fill(2)
    main = table.version()
    table.load().manage_snapshots().create_branch(main, "side", 10**12, 10**11, 3).commit()

    dredge("compact", *table.args, *EAGER, "--branch", "side")

    metadata = read_json(local(table.load().metadata_location))
    side = metadata["refs"]["side"]
    assert (side["max-ref-age-ms"], side["max-snapshot-age-ms"]) == (10**12, 10**11)
    assert side["min-snapshots-to-keep"] == 3 and side["snapshot-id"] != main == table.version()
    assert metadata["format-version"] == int(version)
    assert_same_rows(table.read(version=side["snapshot-id"]), sample_rows(0, 40))


def test_a_commit_requires_all_that_it_was_built_on(dredge, front, table):
    base, identity = table.version(), str(table.load().metadata.table_uuid)

    dredge("compact", *table.args, *EAGER)

    assert json.loads(front.commits[0].body)["requirements"] == [
        {"type": "assert-table-uuid", "uuid": identity},
        {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": base},
        {"type": "assert-current-schema-id", "current-schema-id": 0},
        {"type": "assert-default-spec-id", "default-spec-id": 0},
    ]


def test_a_reply_without_a_table_is_no_landing(dredge, front, table):
    front.once(is_commit, answering(Reply(200, b'{"status": "queued"}')))
    assert dredge.json("compact", *table.args, *EAGER, status=5)["outcome"] == "unknown"
