"""rewrite-manifests, judged by PyIceberg and fastavro: what it keeps, and what it chooses to rewrite."""

import json
import random
import shlex
import sqlite3
from collections import Counter
from contextlib import closing

import fastavro
import pyarrow as pa
import pytest

from harness import corpus as corpus_module
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, sample_rows
from iceberg.manifest_support import (
    assert_same_entries,
    invent_manifests,
    live_entries,
    opened_for_one_partition,
    parts_by_manifest,
)
from iceberg.support import (
    DELETED,
    edit_avro,
    edit_metadata,
    local,
    manifests,
    metadata_of,
    read_avro,
    read_json,
    tip,
    unreferenced_files,
)

TARGET = 12_000  # Room for about 250 invented entries.


def rewrite(dredge, table, *args, **options):
    return dredge.json("rewrite-manifests", *table.args, *args, **options)


def assert_nothing_to_do(dredge, table, *args):
    """Not even a plan, so no manifest is written only to be thrown away."""
    report = rewrite(dredge, table, *args)
    assert (report["outcome"], report["planned_manifests"], report["commits"]) == ("nothing_to_do", 0, [])


def paths(metadata):
    return {listed["manifest_path"] for listed in manifests(metadata)}


@pytest.fixture
def seed_table(sql_table):
    """One commit, for invent_manifests."""
    return sql_table(["part"]).fill(1, rows_per_commit=1)


@pytest.mark.parametrize("version", ["1", "2"])
def test_every_snapshot_branch_and_tag_keeps_its_rows(dredge, either_catalog, version):
    table = either_catalog(["part"], {"format-version": version}).fill(2, partitions=3)
    table.load().manage_snapshots().create_tag(table.version(), "audit").commit()
    table.load().manage_snapshots().create_branch(table.version(), "staging").commit()
    table.append(sample_rows(40, 20, 3))
    table.delete("id = 3")
    before = metadata_of(table)
    rows = {s["snapshot-id"]: table.read(version=s["snapshot-id"]) for s in before["snapshots"]}

    report = rewrite(dredge, table)

    after = metadata_of(table)
    assert_same_entries(after, before)
    assert len(manifests(after)) == report["after"]["manifests"] == report["added_manifests"] == 1
    assert report["before"]["manifests"] == len(manifests(before))
    assert report["after"]["manifest_bytes"] == manifests(after)[0]["manifest_length"]
    assert (report["outcome"], report["version"]) == ("done", str(table.version()))
    assert tip(after)["summary"]["dredge.run-id"] == report["run_id"]
    assert tip(after)["summary"]["entries-processed"] == str(len(table.data_files()))
    assert {**after["refs"], "main": None} == {**before["refs"], "main": None}
    for snapshot_id, expected in rows.items():
        assert_same_rows(table.read(version=snapshot_id), expected)
    for part in range(3):
        expected = [row for row in rows[before["current-snapshot-id"]].to_pylist() if row["part"] == part]
        assert_same_rows(table.read(f"part = {part}"), expected)
    assert_nothing_to_do(dredge, table)
    assert not unreferenced_files(table)

    rewrite(dredge, table, "--branch", "staging")
    assert_same_entries(metadata_of(table), before, "staging")
    assert tip(metadata_of(table)) == tip(after)
    table.append(sample_rows(60, 20, 3))
    table.delete("id = 4")
    assert sorted(table.read()["id"].to_pylist()) == [i for i in range(80) if i not in (3, 4)]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([None, -300, -2, 0, 9, 10, 256], pa.int32()),
        pa.array([None, "", "10", "9", "Z", "a", "é"]),
    ],
    ids=["int", "string"],
)
def test_entries_follow_the_order_of_their_type_and_filters_find_each_partition(dredge, sql_table, values):
    table = sql_table(["part"])
    for commit in range(4):
        table.append(pa.table({"id": [commit] * len(values), "part": values[::-1]}))

    rewrite(dredge, table, "--target-size", 1)

    layout = parts_by_manifest(metadata_of(table))
    assert len(layout) > 1
    assert [part for parts in layout for part in parts] == [v for v in values.to_pylist() for _ in range(4)]
    for value in values.to_pylist():
        assert len(table.read("part IS NULL" if value is None else f"part = {value!r}")) == 4
    assert_nothing_to_do(dredge, table, "--target-size", 1)


def test_a_spec_with_a_uuid_is_merged_and_gets_no_summaries(dredge, seed_table):
    invent_manifests(seed_table, [[0], [1]])

    def retype(entries):
        entries[0]["data_file"]["partition"]["part"] = None

    def relabel(metadata):
        metadata["schemas"][0]["fields"][1]["type"] = "uuid"

    for listed in manifests(metadata_of(seed_table)):
        edit_avro(listed["manifest_path"], retype)
    edit_metadata(seed_table, relabel)
    before = metadata_of(seed_table)

    rewrite(dredge, seed_table)

    assert_same_entries(metadata_of(seed_table), before)
    assert [listed["partitions"] for listed in manifests(metadata_of(seed_table))] == [None]
    assert_nothing_to_do(dredge, seed_table)


def test_a_dry_run_shows_the_plan_that_inspect_recommends(dredge, sql_table):
    table = sql_table(["part"]).fill(3, partitions=2)
    before = folder_snapshot(table.root)

    plan = rewrite(dredge, table, "--dry-run")
    text = dredge("rewrite-manifests", *table.args, "--dry-run").stdout
    [advice] = dredge.json("inspect", *table.args)["next"]

    assert (plan["outcome"], plan["planned_manifests"], plan["planned_entries"]) == ("planned", 3, 6)
    assert (plan["before"]["partition_manifests"], plan["expected"]["partition_manifests"]) == (3, 1)
    assert plan["target_bytes"] == 8 << 20 and "Would rewrite 3 manifests" in text
    assert folder_snapshot(table.root) == before
    assert "3 manifests" in dredge(*shlex.split(advice["command"])[1:]).stdout
    assert dredge.json("inspect", *table.args)["next"] == []


def test_the_ledger_has_the_run_and_its_files(dredge, sql_table):
    table = sql_table().fill(3)
    old = paths(metadata_of(table))

    report = rewrite(dredge, table)

    [new] = paths(metadata_of(table))
    assert "manifest_bytes" in dredge("ledger", report["run_id"], "--json").stdout
    for path, role in [(new, "wrote"), (old.pop(), "replaced")]:
        found = dredge("ledger", "--file", path).stdout
        assert report["run_id"][:8] in found and role in found


def test_mixed_manifests_are_sorted_up_to_the_tables_target_and_then_left_alone(dredge, seed_table):
    table = seed_table
    edit_metadata(table, lambda m: m["properties"].update({"commit.manifest.target-size-bytes": str(TARGET)}))
    invent_manifests(table, [range(-100, 100)] * 15)
    before = metadata_of(table)

    report = rewrite(dredge, table)

    clustered = metadata_of(table)
    assert_same_entries(clustered, before)
    sizes = [listed["manifest_length"] for listed in manifests(clustered)]
    assert len(sizes) > 5 and all(TARGET * 0.7 < size <= TARGET for size in sizes[:-1])
    assert report["before"]["partition_manifests"] == opened_for_one_partition(before) == 15
    assert report["after"]["partition_manifests"] == round(opened_for_one_partition(clustered)) == 1
    assert_nothing_to_do(dredge, table)

    invent_manifests(table, [range(-100, 100, 40)] * 4, keep=True, seed=1)
    rewrite(dredge, table)
    full = {listed["manifest_path"] for listed in manifests(clustered)[4:-1]}
    assert len(full) == len(sizes) - 1 and full <= paths(metadata_of(table))
    assert_nothing_to_do(dredge, table)


LAYOUTS = {
    "one huge partition": ([[0] * 200] * 6, False),
    "one huge partition in small pieces": ([[0] * 20] * 40, True),
    "ranges that follow each other": ([range(i * 200, i * 200 + 201) for i in range(5)], False),
    "two partitions, two deep": ([[0, 1] * 100] * 2, False),
    "two partitions, four deep": ([[0, 1] * 100] * 4, True),
    "an oversized manifest": ([range(2000)], True),
    "an oversized manifest of one partition": ([[0] * 2000], False),
    "a gain of one in eight": ([[0] * 200] * 6 + [[0]] * 2, True),
    "a gain of one in twelve": ([[0] * 200] * 10 + [[0]] * 2, False),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_there_is_a_commit_only_if_planning_gains(dredge, seed_table, name):
    layout, gains = LAYOUTS[name]
    invent_manifests(seed_table, layout)

    report = rewrite(dredge, seed_table, "--target-size", TARGET)

    assert report["outcome"] == ("done" if gains else "nothing_to_do")
    assert len(seed_table.load().snapshots()) == 1 + gains
    assert_nothing_to_do(dredge, seed_table, "--target-size", TARGET)


@pytest.mark.parametrize("seed", range(4))
def test_a_second_run_does_nothing_whatever_the_layout_and_the_target(dredge, seed_table, seed):
    rng = random.Random(seed)
    partitions, target = [(1, 1), (3, 7000), (40, 1), (300, 9000)][seed]
    commits = 0
    for step in range(5):
        layout = []
        for _ in range(rng.randint(1, 6)):
            low, high = sorted(rng.choices(range(partitions), k=2))
            layout.append([rng.randint(low, high) for _ in range(rng.choice([1, 5, 30, 120]))])
        invent_manifests(seed_table, layout, keep=True, seed=step)
        expected = live_entries(metadata_of(seed_table))

        commits += len(rewrite(dredge, seed_table, "--target-size", target)["commits"])

        assert_same_rows(live_entries(metadata_of(seed_table)), expected)
        assert rewrite(dredge, seed_table, "--target-size", target)["commits"] == []
    assert commits


def test_entries_that_exceed_their_share_of_the_memory_are_spilled(dredge, seed_table, tmp_path):
    invent_manifests(seed_table, [range(1100)] * 4)
    before = metadata_of(seed_table)

    failed = rewrite(dredge, seed_table, "--memory=32MiB", env={"TMPDIR": tmp_path / "absent"}, status=1)
    rewrite(dredge, seed_table, "--memory=64MiB", "--threads=2")

    assert "absent" in failed["error"]["message"]
    assert_same_entries(metadata_of(seed_table), before)
    assert parts_by_manifest(metadata_of(seed_table)) == [sorted([*range(1100)] * 4)]


@pytest.mark.slow
def test_a_new_manifest_too_large_to_hold_is_still_checked(dredge, seed_table):
    invent_manifests(seed_table, [range(500)] * 28, folder="deep/" * 500)

    result = dredge("rewrite-manifests", *seed_table.args, "--memory=32MiB", "--json")

    after = result.json["after"]
    assert (result.json["outcome"], after["manifests"], after["planning_ms"]) == ("done", 1, None)
    assert manifests(metadata_of(seed_table))[0]["existing_files_count"] == 14_000
    assert dredge.sanitized or result.peak_rss_bytes < (32 + 64) << 20


def add_field(location, choose_record):
    with local(location).open("rb") as file:
        reader = fastavro.reader(file)
        records, header = list(reader), dict(reader.metadata)
    schema = json.loads(header.pop("avro.schema"))
    choose_record(schema)["fields"].append({"name": "new", "type": "int", "field-id": 199, "default": 7})
    with local(location).open("wb") as file:
        fastavro.writer(file, schema, records, header.pop("avro.codec"), metadata=header)


def add_entry_field(location):
    add_field(location, lambda schema: schema["fields"][-1]["type"])


def test_a_manifest_with_an_unknown_field_is_left_alone_by_name(dredge, sql_table):
    table = sql_table().fill(3)
    odd = manifests(metadata_of(table))[1]["manifest_path"]
    add_entry_field(odd)
    before = metadata_of(table)

    report = rewrite(dredge, table)

    assert report["spared"] == [{"path": odd, "reason": "its entries have the unknown field 199"}]
    assert_same_entries(metadata_of(table), before)
    assert len(paths(metadata_of(table)) - {odd}) == 1
    assert odd in dredge("rewrite-manifests", *table.args).stdout


def test_a_list_whose_summaries_have_an_unknown_field_keeps_the_known_ones(dredge, sql_table):
    table = sql_table(partition_by=["part"]).fill(3, partitions=2)
    odd = manifests(metadata_of(table))[1]
    add_entry_field(odd["manifest_path"])
    add_field(
        tip(metadata_of(table))["manifest-list"],
        lambda schema: next(f for f in schema["fields"] if f["name"] == "partitions")["type"][1]["items"],
    )

    assert rewrite(dredge, table)["outcome"] == "done"

    assert odd in manifests(metadata_of(table))


def test_a_table_that_compact_refuses_for_its_data_format_is_served(dredge, sql_table):
    table = sql_table().fill(2)
    edit_metadata(table, lambda metadata: metadata["properties"].update({"write.format.default": "orc"}))

    assert rewrite(dredge, table)["outcome"] == "done"
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_refusals_name_their_reason_and_change_nothing(dredge, sql_table, tmp_path):
    delta, table = Delta(tmp_path / "delta").fill(1), sql_table().fill(2)

    def assert_refused(words, *args):
        before = folder_snapshot(tmp_path)
        assert words in dredge("rewrite-manifests", *args, status=3).stderr
        assert folder_snapshot(tmp_path) == before

    assert_refused("dredge checkpoint", *delta.args)
    assert_refused("read", table.load().metadata_location)
    edit_avro(tip(metadata_of(table))["manifest-list"], lambda rows: rows.append(rows[0]))
    assert_refused("live twice", *table.args)
    edit_metadata(table, lambda metadata: metadata["properties"].update({"dredge.enabled": "false"}))
    assert_refused("dredge.enabled", *table.args)


def test_a_table_without_a_snapshot_has_nothing_to_do(dredge, sql_table):
    table = sql_table()
    table.catalog.create_namespace("shop")
    table.catalog.create_table(table.name, sample_rows(0, 1).schema)
    assert_nothing_to_do(dredge, table)


def adopt(corpus, item, into):
    """Makes a copy writable: its metadata moves, and its data files keep their paths.

    It is db.t in catalog.db. Gives its folder, its metadata, and the options that find the data files.
    """
    folder = corpus.copy(item, into)
    path, *mapping = (word.replace(str(corpus.path(item)), str(folder)) for word in corpus.table_args(item))
    metadata = read_json(local(path))
    metadata["location"] = str(local(path).parent.parent)

    def moved(location):
        return f"{metadata['location']}/metadata/{location.rpartition('/')[2]}"

    def move_manifests(rows):
        for row in rows:
            row["manifest_path"] = moved(row["manifest_path"])

    [current] = (s for s in metadata["snapshots"] if s["snapshot-id"] == metadata["current-snapshot-id"])
    current["manifest-list"] = moved(current["manifest-list"])
    edit_avro(current["manifest-list"], move_manifests)
    metadata.setdefault("refs", {})["main"] = {"snapshot-id": current["snapshot-id"], "type": "branch"}
    local(moved("/adopted.metadata.json")).write_text(json.dumps(metadata))
    with closing(sqlite3.connect(into / "catalog.db")) as catalog, catalog:
        columns = "catalog_name, table_namespace, table_name, metadata_location, previous_metadata_location"
        catalog.execute(f"CREATE TABLE iceberg_tables ({columns})")
        catalog.execute(
            "INSERT INTO iceberg_tables VALUES ('c', 'db', 't', ?, NULL)", [moved("/adopted.metadata.json")]
        )
    return folder, metadata, mapping


@corpus_module.each("iceberg")
def test_corpus_tables_keep_their_entries_and_their_digest(dredge, corpus, item, tmp_path):
    folder, before, mapping = adopt(corpus, item, tmp_path)
    args = ["--catalog", f"sqlite:///{tmp_path}/catalog.db", "db.t"]
    groups = Counter(
        (listed["partition_spec_id"], listed.get("content", 0))
        for listed in manifests(before)
        if any(entry["status"] != DELETED for entry in read_avro(listed["manifest_path"]))
    )

    report = dredge.json("rewrite-manifests", *args, cwd=folder)

    assert (report["after"]["full_plan_manifests"], report["spared"]) == (len(groups), [])
    if groups.total() == len(groups):
        assert report["outcome"] == "nothing_to_do"
        return
    with closing(sqlite3.connect(tmp_path / "catalog.db")) as catalog:
        [[location]] = catalog.execute("SELECT metadata_location FROM iceberg_tables")
    assert_same_entries(read_json(local(location)), before)
    if "ORC" not in item.exercises:
        old = dredge.json("verify", *corpus.table_args(item), cwd=corpus.path(item))
        new = dredge.json("verify", *args, *mapping, cwd=folder)
        assert (new["rows"], new["digest"]) == (item.rows, old["digest"])
