"""When a checkpoint is written and what it holds, judged by pyarrow and deltalake."""

import hashlib
import json
import time
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import CommitProperties, Transaction, write_deltalake

from harness import corpus as corpora
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, Iceberg, sample_rows
from tests.delta import checkpoints, log
from tests.delta.checkpoints import TYPED, TYPED_ONLY, V2
from tests.delta.test_corpus import UNREADABLE

HOUR_MS = 3_600_000
FEATURES = log.protocol(["domainMetadata", "rowTracking"], ["deletionVectors", "v2Checkpoint"])
both_kinds = pytest.mark.parametrize("policy", [{}, V2], ids=["classic", "v2"])


def hours_ago(hours):
    return int(time.time() * 1000) - hours * HOUR_MS


def txn(app, version, **fields):
    return {"txn": {"appId": app, "version": version, **fields}}


@pytest.mark.parametrize(("properties", "interval"), [({}, 10), ({"delta.checkpointInterval": "3"}, 3)])
def test_a_checkpoint_is_due_after_the_interval_and_written_once(dredge, table, properties, interval):
    folder = table.folder
    log.create(folder, log.protocol(), log.metadata(properties=properties))
    for commits_since in (1, 0):
        checkpoints.pass_commits(folder, interval - 1 - commits_since)
        before = folder_snapshot(folder)
        assert "due after 1 more commit; --force" in dredge("checkpoint", folder).stdout
        assert dredge.json("checkpoint", folder)["outcome"] == "nothing_to_do"
        assert "dredge checkpoint" not in dredge("inspect", folder).stdout
        assert folder_snapshot(folder) == before

        checkpoints.pass_commits(folder)
        before = folder_snapshot(folder)
        advice = [step["command"] for step in dredge.json("inspect", folder)["next"]]
        assert f"dredge checkpoint {folder}" in advice
        assert dredge.json("checkpoint", folder, "--dry-run")["outcome"] == "planned"
        assert folder_snapshot(folder) == before
        assert "Wrote and verified a classic checkpoint" in dredge("checkpoint", folder).stdout
        assert checkpoints.hint(folder)["version"] == log.newest_version(folder)

        before = folder_snapshot(folder)
        assert dredge.json("checkpoint", folder, "--force")["outcome"] == "nothing_to_do"
        assert folder_snapshot(folder) == before
    assert len(checkpoints.names(folder)) == 3


def test_a_run_is_in_the_ledger(dredge, table):
    log.create(table.folder)
    report = checkpoints.write(dredge, table.folder)
    assert "checkpoint_lag_commits" in dredge("ledger", report["run_id"], "--json").stdout
    assert report["run_id"] in dredge("ledger", "--file", report["files"][0]["path"], "--json").stdout


def test_iceberg_is_sent_to_rewrite_manifests(dredge, tmp_path):
    table = Iceberg(tmp_path).fill(commits=1)
    assert "rewrite-manifests" in dredge("checkpoint", *table.args, status=3).stderr


@both_kinds
def test_every_action_and_field_survives_two_checkpoints(dredge, table, policy):
    """S27: domains, row ids and transactions were lost. The second checkpoint is made from the first."""
    folder = table.folder
    metadata = log.metadata(
        [log.column("id"), log.column("p", "string"), log.column("q")], ["p", "q"], policy | {"é\n": '"\\'}
    )
    metadata["metaData"] |= {"name": "n", "description": "", "createdTime": 2**53 + 1}
    metadata["metaData"]["format"]["options"] = {"a": "b"}
    odd_stats = '{ "minValues": {"id": 1.50, "x": "\\u00e9\\\\"}, "numRecords": 10, "tightBounds": false }'
    fields = [
        {"tags": {"a": "1", "null": None, "": "😀"}, "clusteringProvider": "liquid"},
        {"tags": {}, "stats": odd_stats, "name": "a b%.parquet", "path": "a%20b%25.parquet"},
        {"stats": None, "baseRowId": 2**40, "defaultRowCommitVersion": 0},
        {"baseRowId": 0, "defaultRowCommitVersion": 0},
        {},
    ]
    adds = [
        log.add(folder, range(10 * i, 10 * i + 10), partitionValues={"q": None, "p": "x" * i}, **extra)
        for i, extra in enumerate(fields)
    ]
    rows_domain = log.domain("delta.rowTracking", '{"rowIdHighWaterMark":99}')
    log.commit(
        folder,
        FEATURES,
        metadata,
        *adds,
        txn("a", 7),
        log.domain("gone"),
        log.domain("mine", "1"),
        rows_domain,
    )
    masked = log.changed(adds[3], deletionVector=log.vector(folder, [1, 2]))
    recent = {"deletionTimestamp": hours_ago(1), "extendedFileMetadata": True}
    log.commit(folder, log.remove(adds[3], **recent), masked, log.remove(adds[4], **recent))
    log.commit(
        folder,
        txn("a", 3, lastUpdated=5),
        txn("b", 1),
        log.domain("gone", removed=True),
        log.domain("mine", "2"),
    )
    checkpoints.assert_holds_the_state(folder, checkpoints.write(dredge, folder))

    inline = log.changed(adds[3], deletionVector=log.vector(folder, [1, 2, 3], "i"))
    log.commit(folder, log.remove(masked, deletionTimestamp=hours_ago(0)), inline, txn("b", 2))
    report = checkpoints.write(dredge, folder)
    assert (report["kind"], report["previous_checkpoint_version"]) == ("v2" if policy else "classic", "2")
    checkpoints.assert_holds_the_state(folder, report)
    checkpoints.leave_alone(folder, report)
    log.assert_ids(table, set(range(40)) - {31, 32, 33})
    assert [table.load().transaction_version(app) for app in "ab"] == [3, 2]


@pytest.mark.parametrize("order", [1, -1])
def test_a_file_is_known_by_its_path_and_its_vector(dredge, table, order):
    """S24: a checkpoint lost live files. Line order means nothing, and no offset differs from offset 0."""
    adds = log.create(table.folder, files=2)
    now = {"deletionTimestamp": hours_ago(0)}
    inline = log.vector(table.folder, [0], "i")
    at_zero = log.changed(adds[0], deletionVector=inline | {"offset": 0})
    log.commit(table.folder, *[log.remove(adds[0], **now), at_zero][::order])
    log.commit(
        table.folder, *[log.remove(at_zero, **now), log.changed(adds[0], deletionVector=inline)][::order]
    )
    report = checkpoints.write(dredge, table.folder)
    checkpoints.assert_holds_the_state(table.folder, report)
    assert (report["contents"]["data_files"], report["contents"]["tombstones"]) == (2, 2)
    checkpoints.leave_alone(table.folder, report)
    log.assert_ids(table, range(1, 20))


def test_a_later_add_replaces_the_whole_record_and_change_data_is_no_state(dredge, table):
    folder, now = table.folder, {"deletionTimestamp": hours_ago(0)}
    tagged, restored = log.add(folder, [1], tags={"a": "b"}, baseRowId=4), log.add(folder, [2])
    log.commit(folder, {"protocol": {"minReaderVersion": 1, "minWriterVersion": 4}}, log.metadata(), tagged)
    checkpoints.write(dredge, folder)
    unseen = log.remove(restored, path="never-added.parquet", **now)
    log.commit(folder, log.remove(restored, **now), unseen, {"cdc": log.add(folder, [3])["add"]})
    log.commit(folder, log.changed(tagged, tags=None, baseRowId=None, stats=None), restored)

    report = checkpoints.write(dredge, folder)

    checkpoints.assert_holds_the_state(folder, report)
    assert (report["contents"]["data_files"], report["contents"]["tombstones"]) == (2, 1)


def test_rows_stay_deleted_after_vectors_are_switched_off(dredge, table):
    """S25: delete by a vector, checkpoint, switch vectors off, checkpoint, purge, checkpoint."""
    adds = log.create(table.folder)
    steps = [
        lambda: log.commit(table.folder, *log.delete_rows(table.folder, adds[0], [0, 1, 2, 3, 4])),
        lambda: log.commit(table.folder, log.metadata(properties={"delta.enableDeletionVectors": "false"})),
        lambda: dredge("compact", table.folder),
    ]
    for step in steps:
        step()
        checkpoints.leave_alone(table.folder, checkpoints.write(dredge, table.folder))
        log.assert_ids(table, range(5, 50))
    assert len(table.data_files()) == 1


def test_a_checkpoint_is_whole_after_partial_work_and_others_go_on_from_it(dredge, tmp_path):
    """S26: after a filtered compaction or a change of metadata alone, a checkpoint dropped earlier files.

    S28: after a checkpoint, another engine's rewrites doubled rows or tripped over an empty vector.
    """
    table = Delta(tmp_path / "lake", partition_by=["part"]).fill(commits=5, partitions=2)
    rows = table.read()
    dredge("compact", table.folder, "--where", "part = 0")
    assert len(checkpoints.actions(checkpoints.write(dredge, table.folder), "add")) == 6
    table.load().alter.set_table_properties({"delta.appendOnly": "false"})
    report = checkpoints.write(dredge, table.folder)
    adds = pq.read_table(report["files"][0]["path"])["add"].drop_null().to_pylist()
    assert [add["deletionVector"] for add in adds] == [None] * 6

    checkpoints.leave_alone(table.folder, report)
    for _ in range(2):
        table.load().optimize.compact()
        assert len(table.data_files()) == 2
        assert_same_rows(table.read(), rows)
    table.load().create_checkpoint()
    assert_same_rows(table.read(), rows)


@pytest.mark.parametrize(
    ("properties", "hours"),
    [
        ({}, 168),
        ({"delta.deletedFileRetentionDuration": "interval 2 days"}, 48),
        ({"dredge.audit-window": "30d", "dredge.rollback-window": "1d"}, 720),
        ({"dredge.rollback-window": "10d"}, 240),
    ],
)
def test_a_tombstone_stays_for_the_longest_retention(dredge, table, properties, hours):
    adds = log.create(table.folder, log.protocol(), log.metadata(properties=properties), files=4)
    times = [hours_ago(hours + 1), hours_ago(hours - 1), None]
    log.commit(
        table.folder, *(log.remove(add, deletionTimestamp=at) for add, at in zip(adds, times, strict=False))
    )
    report = checkpoints.write(dredge, table.folder)
    assert [remove.get("deletionTimestamp") for remove in checkpoints.actions(report, "remove")] == times[1:]
    assert report["contents"]["expired_tombstones"] == 1
    checkpoints.leave_alone(table.folder, report)
    log.assert_ids(table, range(30, 40))


def test_under_a_lease_every_tombstone_stays(dredge, table):
    adds = log.create(table.folder)
    dredge("lease", "acquire", table.folder, "--reader", "--holder", "export", "--ttl", "1h")
    log.commit(table.folder, log.remove(adds[0]))
    assert len(checkpoints.actions(checkpoints.write(dredge, table.folder), "remove")) == 1
    checkpoints.pass_commits(table.folder)
    assert not checkpoints.actions(checkpoints.write(dredge, table.folder, later=timedelta(days=1)), "remove")


@pytest.mark.parametrize(
    ("properties", "kept"),
    [
        ({}, {"old", "new", "undated"}),
        ({"delta.setTransactionRetentionDuration": "2 days"}, {"new", "undated"}),
    ],
)
def test_a_transaction_expires_only_if_the_table_says_so(dredge, table, properties, kept):
    dated = [txn("old", 1, lastUpdated=hours_ago(49)), txn("new", 1, lastUpdated=hours_ago(47))]
    log.create(table.folder, log.protocol(), log.metadata(properties=properties), *dated, txn("undated", 1))
    report = checkpoints.write(dredge, table.folder)
    assert {action["appId"] for action in checkpoints.actions(report, "txn")} == kept


def set_properties(folder, metadata, properties):
    log.commit(folder, {"metaData": metadata | {"configuration": metadata["configuration"] | properties}})


@both_kinds
def test_statistics_go_from_text_to_types_and_back(dredge, table, policy):
    folder = table.folder
    moment = datetime(2026, 1, 3, 4, 5, 6, 7000)
    bounds = {  # The type, the bound in JSON, and as Arrow reads it.
        "long": (2**62 + 1, 2**62 + 1),
        "byte": (-128, -128),
        "float": (1.5, 1.5),
        "double": ("Infinity", float("inf")),
        "decimal(5,2)": (Decimal("-1.25"), Decimal("-1.25")),
        "decimal(38,1)": (Decimal(f"{10**36}.5"), Decimal(f"{10**36}.5")),
        "string": ('é"\n', 'é"\n'),
        "boolean": (True, True),
        "date": ("0001-01-01", date(1, 1, 1)),
        "timestamp": ("2026-01-03T04:05:06.007Z", moment.replace(tzinfo=UTC)),
        "timestamp_ntz": ("2026-01-03T04:05:06.007", moment),
    }
    text = ",".join(
        f'"{kind}":{bound if isinstance(bound, Decimal) else json.dumps(bound)}'
        for kind, (bound, _) in bounds.items()
    )
    counts = {"long": 0, "nested": {"n": 1}, "list": 2}
    stats = f'{{"numRecords":3,"minValues":{{{text}}},"maxValues":{{"nested":{{"n":7}},"byte":999}},'
    stats += f'"nullCount":{json.dumps(counts)},"tightBounds":false}}'
    columns = [
        *(log.column(kind, kind) for kind in bounds),
        log.column("nested", {"type": "struct", "fields": [log.column("n")]}),
        log.column("list", {"type": "array", "elementType": "long", "containsNull": True}),
        log.column("day", "date"),
        log.column("n", "integer"),
    ]
    metadata = log.metadata(columns, ["day", "n"], policy)["metaData"]
    values = {"partitionValues": {"day": "2026-01-03", "n": ""}}
    adds = [log.add(folder, [1], name, stats=it, **values) for name, it in [("a", stats), ("b", None)]]
    adds.append(log.add(folder, [1], "c", stats='{"numRecords":1,"minValues":{"double":NaN}}', **values))
    log.commit(folder, log.protocol(both=["timestampNtz", "v2Checkpoint"]), {"metaData": metadata}, *adds)

    typed = {"numRecords": 3, "minValues": {kind: value for kind, (_, value) in bounds.items()}}
    typed |= {"maxValues": {"nested": {"n": 7}}, "nullCount": counts, "tightBounds": False}
    for properties in (TYPED, TYPED_ONLY, {"delta.checkpoint.writeStatsAsJson": "false"}):
        set_properties(folder, metadata, properties)
        a, b, c = checkpoints.actions(checkpoints.write(dredge, folder), "add")
        assert a.get("stats") == (stats if properties is TYPED else None)
        assert [add.get("stats_parsed") for add in (a, b, c)] == [typed, None, {"numRecords": 1}]
        assert a["partitionValues_parsed"] == {"day": date(2026, 1, 3)}

    set_properties(folder, metadata, {})
    a, b, _ = checkpoints.actions(checkpoints.write(dredge, folder), "add")
    expected = json.loads(stats.replace(',"byte":999', ""), parse_float=Decimal)
    assert json.loads(a["stats"], parse_float=Decimal) == expected
    assert "stats_parsed" not in a and "stats" not in b


@pytest.mark.parametrize("properties", [{}, V2, TYPED_ONLY], ids=["classic", "v2", "typed"])
def test_deltalake_reads_skips_and_writes_from_the_checkpoint_alone(dredge, tmp_path, properties):
    table = Delta(tmp_path / "lake", partition_by=["part"]).fill(commits=3, partitions=2)
    marker = CommitProperties(app_transactions=[Transaction("stream", 41)])
    write_deltalake(table.folder, sample_rows(60, 20, 2), mode="append", commit_properties=marker)
    table.delete("id = 5")
    rows, some_rows = table.read(), table.read("id >= 70 AND part = 1")
    unwanted = [path for path in table.data_files() if pq.read_table(path)["id"][0].as_py() < 60]
    set_properties(table.folder, log.actions(table.folder, "metaData", 0)[0], properties)
    if properties is V2:
        log.commit(table.folder, log.protocol(both=["v2Checkpoint"]))
    checkpoints.leave_alone(table.folder, checkpoints.write(dredge, table.folder))

    assert_same_rows(table.read(), rows)
    assert table.load().transaction_version("stream") == 41
    table.append(sample_rows(-10, 10, 2))
    assert len(table.read()) == len(rows) + 10
    for path in unwanted:  # Only a reader that has the statistics gets by without these.
        path.unlink()
    assert_same_rows(table.read("id >= 70 AND part = 1"), some_rows)


@both_kinds
def test_the_hint_describes_the_checkpoint_and_has_its_checksum(dredge, table, policy):
    log.create(table.folder, FEATURES, log.metadata(properties=policy))
    report = checkpoints.write(dredge, table.folder)
    size_bytes = sum(file["size_bytes"] for file in report["files"])
    facts = {
        "numOfAddFiles": 5,
        "size": len(checkpoints.lines_of(report)),
        "sizeInBytes": size_bytes,
        "version": 0,
    }
    canonical = ",".join(f'"{key}"={value}' for key, value in facts.items())
    expected = facts | {"checksum": hashlib.md5(canonical.encode()).hexdigest()}
    assert checkpoints.hint(table.folder) == expected
    checkpoints.hint_path(table.folder).unlink()
    assert "Repaired _last_checkpoint" in dredge("checkpoint", table.folder).stdout
    assert checkpoints.hint(table.folder) == expected


@pytest.mark.parametrize(
    ("features", "files", "kind", "file_count"),
    [(["v2Checkpoint"], 1, "v2", 2), (["v2Checkpoint"], 0, "v2", 1), ([], 0, "classic", 1)],
)
def test_v2_needs_its_feature_and_a_sidecar_needs_files(dredge, table, features, files, kind, file_count):
    properties = V2 | {"delta.parquet.compression.codec": "zstd"}
    log.create(table.folder, log.protocol(both=features), log.metadata(properties=properties), files=files)
    report = checkpoints.write(dredge, table.folder)
    assert (report["kind"], len(report["files"])) == (kind, file_count)
    for file in report["files"]:
        if file["path"].endswith(".parquet"):
            assert pq.read_metadata(file["path"]).row_group(0).column(0).compression == "ZSTD"
    checkpoints.leave_alone(table.folder, report)
    log.assert_ids(table, range(10 * files))


PROTECTED = "delta.requireCheckpointProtectionBeforeVersion"


@pytest.mark.parametrize(
    ("protocol", "properties", "words"),
    [
        (log.protocol(["futureFeature"]), {}, "futureFeature"),
        (log.protocol(["coordinatedCommits-preview"]), {}, "coordinatedCommits-preview"),
        ({"protocol": {"minReaderVersion": 1, "minWriterVersion": 8}}, {}, "writer version 8"),
        (log.protocol(), {"delta.coordinatedCommits.commitCoordinator-preview": "x"}, "commitCoordinator"),
        (log.protocol(["checkpointProtection"]), {PROTECTED: "1"}, PROTECTED),
        (log.protocol(both=["variantShredding"]), TYPED_ONLY, "variantShredding"),
        (FEATURES, dict.fromkeys(TYPED_ONLY, "false"), "deletionVectors"),
        (log.protocol(), {"delta.checkpointPolicy": "v3"}, "delta.checkpointPolicy"),
        (log.protocol(), {"delta.checkpointInterval": "0"}, "delta.checkpointInterval"),
        (log.protocol(), {"delta.checkpoint.writeStatsAsJson": "no"}, "writeStatsAsJson"),
        (log.protocol(), {"delta.deletedFileRetentionDuration": "1 month"}, "deletedFileRetentionDuration"),
        (log.protocol(), {"dredge.audit-window": "long"}, "dredge.audit-window"),
        (log.protocol(), {"dredge.enabled": "false"}, "dredge.enabled"),
    ],
)
def test_what_rules_a_checkpoint_out_is_named(dredge, table, protocol, properties, words):
    log.create(table.folder, protocol, log.metadata(properties=properties), files=1)
    assert words in dredge("checkpoint", table.folder, "--force", status=3).stderr
    assert not checkpoints.names(table.folder)
    if words == PROTECTED:
        checkpoints.pass_commits(table.folder)
        checkpoints.write(dredge, table.folder)


def test_a_partition_value_is_never_typed_by_a_guess(dredge, table):
    metadata = log.metadata([log.column("id"), log.column("p")], ["p"], TYPED)
    log.commit(
        table.folder, log.protocol(), metadata, log.add(table.folder, [1], "f", partitionValues={"p": "1.0"})
    )
    message = dredge("checkpoint", table.folder, "--force", status=3).stderr
    assert 'f: a checkpoint\'s column add.partitionValues_parsed.p cannot hold "1.0"' in message
    assert not checkpoints.names(table.folder)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"txn": {"appId": "a", "version": "007"}}, 'txn.version cannot hold "007"'),
        ({"txn": {"appId": "a", "version": "+7"}}, 'txn.version cannot hold "+7"'),
        ({"txn": {"appId": 10**20, "version": 7}}, f"txn.appId cannot hold {10**20}"),
        (log.metadata(properties={"limit": 10**20}), f"value cannot hold {10**20}"),
    ],
)
def test_a_value_that_readers_take_differently_is_refused_by_name(dredge, table, line, words):
    log.create(table.folder)
    log.commit(table.folder, line)
    assert words in dredge("checkpoint", table.folder, "--force", status=3).stderr
    assert not checkpoints.names(table.folder)


def test_a_compacted_log_keeps_all_that_cancels_earlier_commits(dredge, table):
    folder = table.folder
    properties = {"delta.setTransactionRetentionDuration": "1 hour"}
    adds = log.create(
        folder, FEATURES, log.metadata(properties=properties), log.domain("gone"), log.domain("stays")
    )
    checkpoints.write(dredge, folder)
    passing, staying = log.add(folder, [100]), log.add(folder, [101], future={"x": 1})
    log.commit(folder, {"commitInfo": {}}, passing, log.remove(adds[0]), txn("a", 1), log.metadata())
    assert dredge.json("checkpoint", folder, "--compact-log", "--force")["outcome"] == "nothing_to_do"

    newest = [staying, log.remove(passing), txn("a", 2, lastUpdated=1), log.domain("gone", removed=True)]
    newest.append(log.metadata(properties=properties))
    log.commit(folder, *newest)
    hint = checkpoints.hint(folder)
    report = dredge.json("checkpoint", folder, "--compact-log")
    path = log.log_file(folder, 1, f"{2:020}.compacted.json")
    assert [file["path"] for file in report["files"]] == [str(path)]
    written = [json.loads(line) for line in path.read_text().splitlines()]
    assert sorted(written, key=json.dumps) == sorted([*newest, log.remove(adds[0])], key=json.dumps)
    assert checkpoints.hint(folder) == hint
    log.assert_ids(table, [*range(10, 50), 101])

    before = folder_snapshot(folder)
    assert "Nothing to do" in dredge("checkpoint", folder, "--compact-log", "--force").stdout
    assert folder_snapshot(folder) == before


@pytest.mark.slow
def test_statistics_that_exceed_the_memory_are_streamed(dredge, table):
    files, commits, memory_mib = 20_000, 20, 32
    log.create(table.folder, files=0)
    for commit in range(commits):
        with log.commit(table.folder).open("w") as text:
            for number in range(commit, files, commits):
                stats = json.dumps({"numRecords": number, "minValues": {"note": f"{number:08}" * 700}})
                add = {
                    "path": f"{number}",
                    "partitionValues": {},
                    "size": 1,
                    "modificationTime": 1,
                    "stats": stats,
                }
                print(json.dumps({"add": add}), file=text)
    for _ in range(2):  # From the commits, and from a checkpoint.
        result = dredge("checkpoint", table.folder, "--force", "--json", "--memory", f"{memory_mib}MiB")
        assert result.peak_rss_bytes < (memory_mib + 64) * 2**20 < files * 8 * 700
        checkpoints.pass_commits(table.folder)
    adds = pq.read_table(result.json["files"][0]["path"], columns=["add.path", "add.stats"]).drop_null()
    assert len(adds) == files
    for add in adds.take([*range(0, files, 97)]).to_pylist():
        assert json.loads(add["stats"])["numRecords"] == int(add["path"])


NOT_CHECKPOINTED = {"collations-table": "collations", "table_with_liquid_clustering": "liquid"}
UNLISTED_BY_DELTALAKE = ("type-widening", "dv-partitioned-with-checkpoint")  # As they come, already.


def files_by_deltalake(folder):
    adds = pa.table(Delta(folder).load().get_add_actions(flatten=True))
    return adds.sort_by("path").to_pylist() if len(adds) else []


@corpora.each("delta")
def test_a_corpus_table_keeps_its_digest_or_is_refused_by_name(dredge, corpus, item, tmp_path):
    folder = corpus.copy(item, tmp_path)
    if words := (UNREADABLE | NOT_CHECKPOINTED).get(item.name):
        before = folder_snapshot(folder)
        assert words in dredge("checkpoint", folder, "--force", status=(1, 3)).stderr
        assert folder_snapshot(folder) == before
        return
    before = dredge.json("verify", folder)
    files = None if item.name in UNLISTED_BY_DELTALAKE else files_by_deltalake(folder)
    log.log_file(folder, int(before["version"]) + 1).write_text(
        '{"commitInfo":{"inCommitTimestamp":4000000000000}}\n'
    )
    checkpoints.leave_alone(folder, checkpoints.write(dredge, folder))
    after = dredge.json("verify", folder)
    assert (after["rows"], after["digest"]) == (before["rows"], before["digest"])
    assert files is None or files_by_deltalake(folder) == files
