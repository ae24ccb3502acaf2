"""What each command says about tables that deltalake and PyIceberg wrote."""

import json
import os
import re
import shutil
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import PROJECT
from harness.corpus import items as corpus_items
from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import Delta, Iceberg, sample_rows


def keys_of(value):
    if isinstance(value, list):
        return set().union(*map(keys_of, value))
    if not isinstance(value, dict):
        return set()
    described_apart = ("metadata", "details", "indicators", "objectives")
    return set(value) | keys_of([item for key, item in value.items() if key not in described_apart])


def test_the_keys_of_the_reports_are_those_of_the_manual(dredge, table):
    first_version, lost_file = table.version(), table.data_files()[0]
    if table.format == "delta":
        table.load().create_checkpoint()  # So that its history has a mark.
    reports = [dredge.json(command, *table.args) for command in ("inspect", "history", "verify")]
    reports.append(dredge.json("history", *table.args, "--at", first_version))
    lost_file.unlink()
    reports.append(dredge.json("compact", *table.args, status=7))
    reports.append(dredge.json("verify", *table.args, "--files", status=1))
    reports.append(dredge.json("inspect", *table.args))

    manual = (PROJECT / "docs/commands.md").read_text()
    key_tables = "".join(re.findall(r"^\| Key.*?(?:\n\n|\Z)", manual, re.MULTILINE | re.DOTALL))
    values = {"iceberg", "delta", "v2", "compact", "missing", "wrong_size"}
    for_the_service = {"lock_held", "branch_missing", "state_failed"}  # Its tests bring these about.
    assert keys_of(reports) == set(re.findall(r"`([a-z0-9_]+)`", key_tables)) - values - for_the_service
    assert all(f"`{key}`" in manual for key in reports[0]["metadata"])
    health = keys_of([reports[0]["indicators"], reports[0]["objectives"]])
    assert health <= set(re.findall(r"`(\w+)`", (PROJECT / "docs/objectives.md").read_text()))


def test_inspect_agrees_with_the_files_on_disk(dredge, table):
    sizes = sorted(file.stat().st_size for file in table.data_files())
    report = dredge.json("inspect", *table.args)
    assert report["format"] == table.format and report["version"] == str(table.version())
    assert (report["data_files"], report["data_bytes"], report["stored_rows"]) == (15, sum(sizes), 150)
    assert (report["partitions"], report["delete_files"], report["debt_files"]) == (3, 0, 12)
    assert [report["file_sizes"][f"{key}_bytes"] for key in ("min", "p50", "max")] == sizes[::7]
    assert sum(bucket["data_bytes"] for bucket in report["histogram"]) == sum(sizes)

    dredge("compact", *table.args)
    report = dredge.json("inspect", *table.args)
    assert report["debt_files"] == 0 and report["next"] == []
    assert sum(holder["pinned_bytes"] for holder in report["holders"]) >= sum(sizes)


def test_the_advice_of_inspect_can_be_pasted_into_a_shell(dredge, tmp_path):
    table = Delta(tmp_path / "it's a $lake; really", partition_by=["shop"])
    for commit in range(12):
        shops = ["Bob's `shop`", "plain"][: 2 if commit < 5 else 1]
        table.append(pa.table({"id": [commit] * len(shops), "shop": shops}))
    report = dredge.json("inspect", *table.args)
    assert [worst["debt_files"] for worst in report["worst_partitions"]] == [11, 4]

    env = dredge.env | {"PATH": f"{dredge.path.parent}:{os.environ['PATH']}"}
    everything, worst_only, checkpoint = report["next"]
    for advice, files_left in [(worst_only, 6), (everything, 2), (checkpoint, 2)]:
        subprocess.run(["bash", "-c", advice["command"]], env=env, check=True, capture_output=True)
        assert len(table.data_files()) == files_left
    assert dredge.json("inspect", *table.args)["next"] == []


def test_compact_reports_what_the_table_then_shows(dredge, table):
    rows, old_version, old_digest = (
        table.read(),
        str(table.version()),
        dredge.json("verify", *table.args)["digest"],
    )
    report = dredge.json("compact", *table.args)
    version, new_bytes = str(table.version()), sum(file.stat().st_size for file in table.data_files())
    assert_same_rows(table.read(), rows)
    assert report["outcome"] == "done" and "error" not in report and report["skipped"] == []
    assert report["commits"] == [
        {"version": version, "previous_version": old_version, "groups": 3, "attempts": 1}
    ]
    assert (report["before"]["version"], report["before"]["data_files"]) == (old_version, 15)
    assert (report["after"]["version"], report["after"]["data_files"]) == (version, 3)
    assert report["after"]["data_bytes"] == report["added_bytes"] == new_bytes
    assert (report["removed_files"], report["added_files"], report["written_rows"]) == (15, 3, 150)
    assert 0 < sum(report["routes"].values()) <= report["removed_bytes"]

    newest = dredge.json("history", *table.args)["versions"][-1]
    assert (newest["version"], newest["run_id"], newest["removed_files"]) == (version, report["run_id"], 15)
    changes = dredge.json("history", *table.args, "--at", version)["changes"]
    assert (
        sorted(change["action"] for change in changes if change["partition"]) == ["add"] * 3 + ["remove"] * 15
    )
    assert not any(change["data_change"] for change in changes)
    assert dredge.json("verify", *table.args)["digest"] == old_digest
    assert dredge.json("compact", *table.args)["outcome"] == "nothing_to_do"
    assert str(table.version()) == version


def test_looking_and_dry_runs_change_nothing(dredge, table):
    before = folder_snapshot(table.root)
    for command in (["inspect"], ["history"], ["verify"], ["verify", "--files"], ["compact", "--dry-run"]):
        assert dredge(*command, *table.args).stderr == ""
    plan = dredge.json("compact", *table.args, "--dry-run", "--sort", "id")
    assert plan["outcome"] == "planned" and [group["data_files"] for group in plan["groups"]] == [5, 5, 5]
    assert folder_snapshot(table.root) == before


def test_the_digest_follows_the_rows_of_each_version(dredge, table):
    old_version, old = table.version(), dredge.json("verify", *table.args)
    table.delete("id = 7")
    new = dredge.json("verify", *table.args, "--threads", 1)
    assert (old["rows"], new["rows"]) == (150, 149) and new["digest"] != old["digest"]
    assert dredge.json("verify", *table.args, "--at", old_version)["digest"] == old["digest"]
    table.append(sample_rows(7, 1, partitions=3))
    assert dredge.json("verify", *table.args)["digest"] == old["digest"]
    assert dredge.json("verify", *table.args, "--at", 99, status=1)["error"]["cause"] == "not_found"


def test_verify_files_finds_damage_to_files_that_only_old_versions_need(dredge, table):
    missing, short = table.data_files()[:2]
    dredge("compact", *table.args)
    missing.unlink()
    os.truncate(short, 10)
    assert dredge.json("verify", *table.args)["rows"] == 150
    problems = dredge.json("verify", *table.args, "--files", status=1)["problems"]
    found = {os.path.basename(item["path"]): item["problem"] for item in problems}
    assert found == {missing.name: "missing", short.name: "wrong_size"}


def test_a_metadata_file_and_a_copy_can_be_read_but_not_changed(dredge, tmp_path):
    table = Iceberg(tmp_path / "lake").fill(commits=5)
    metadata = table.load().metadata_location
    assert dredge.json("compact", metadata, status=3)["outcome"] == "refused"
    assert dredge.json("inspect", metadata)["next"][0]["command"] is None
    shutil.move(table.root, tmp_path / "copy")
    mapping = ["--map-prefix", "/other=/unused", "--map-prefix", f"{table.root}={tmp_path}/copy"]
    assert dredge.json("verify", metadata, *mapping)["rows"] == 100


def test_a_table_that_opts_out_is_refused(dredge, tmp_path):
    table = Iceberg(tmp_path / "lake", properties={"dredge.enabled": "false"}).fill(commits=5)
    assert "dredge.enabled" in dredge("compact", *table.args, status=3).stderr
    [advice] = dredge.json("inspect", *table.args)["next"]
    assert "dredge.enabled" in advice["reason"] and advice["command"] is None


def test_json_is_valid_whatever_the_path_holds(dredge, delta, tmp_path):
    odd = os.fsencode(tmp_path) + b'/caf\xe9 "\n\\'
    os.rename(delta.root, odd)
    for path, status in [(odd, 0), (odd + b"/absent", 1)]:
        done = subprocess.run([dredge.path, "compact", path, "--json"], env=dredge.env, capture_output=True)
        report = json.loads(done.stdout.decode("utf-8"))
        assert done.returncode == status and done.stderr.count(b"\n") == status
        assert 'caf\ufffd "\n\\' in (report["error"]["message"] if status else report["location"])


def test_codec_and_target_size_reach_the_files_and_a_second_run_does_nothing(dredge, new_table):
    table = new_table().fill(commits=2, rows_per_commit=20_000)
    options = ["--codec", "gzip", "--target-size", "16KiB"]
    assert dredge.json("compact", *table.args, *options)["added_files"] > 4
    codecs = {pq.read_metadata(file).row_group(0).column(0).compression for file in table.data_files()}
    assert codecs == {"GZIP"}
    assert dredge.json("compact", *table.args, *options)["outcome"] == "nothing_to_do"


def test_a_sort_is_done_once_and_survives_a_plain_run(dredge, table):
    sort = ["compact", *table.args, "--sort", "id desc"]
    assert dredge.json(*sort)["removed_files"] == 15
    sorted_files = table.data_files()
    for file in sorted_files:
        ids = pq.ParquetFile(file).read(["id"])["id"].to_pylist()
        assert ids == sorted(ids, reverse=True) and len(ids) == 50
    assert dredge.json(*sort)["outcome"] == "nothing_to_do"

    for row in (1000, 1001):
        table.append(sample_rows(row, 1))
    assert dredge.json("compact", *table.args, "--min-input-files", 2)["removed_files"] == 2
    assert set(sorted_files) < set(table.data_files())
    assert [group["partition"] for group in dredge.json(*sort)["groups"]] == ["part=0"]


@pytest.mark.parametrize("kind", ["delta", "iceberg"])
def test_every_corpus_table_can_be_shown_as_text(dredge, corpus, kind):
    for item in corpus_items(kind):
        if item.refused:
            continue
        args, folder = corpus.table_args(item), corpus.path(item)
        assert re.search(rf"Data files +{item.live_files:,} ", dredge("inspect", *args, cwd=folder).stdout)
        version = dredge.json("history", *args, cwd=folder)["version"]
        assert version in dredge("history", *args, cwd=folder).stdout


def test_each_column_of_history_stands_under_its_own_heading(dredge, new_table):
    table = new_table().fill(commits=1)
    lines = dredge("history", *table.args).stdout.splitlines()
    header, row = (next(line for line in lines if word in line) for word in ("operation", "KiB"))
    assert header.index("size") + len("size") == row.index("KiB") + len("KiB")


def test_inspect_lists_as_many_of_the_worst_partitions_as_asked_and_some_live_files(dredge, new_table):
    table = new_table(partition_by=["part"]).fill(commits=1, partitions=12)
    usual, more = (dredge.json("inspect", *table.args, *options) for options in ([], ["--partitions=50"]))
    assert len(more["worst_partitions"]) == 12 and usual["worst_partitions"] == more["worst_partitions"][:10]
    sampled = {path.removeprefix("file://") for path in usual["file_sample"]}
    assert len(sampled) == 10 and sampled <= {str(path) for path in table.data_files()}
    assert "1000 at most" in dredge("inspect", *table.args, "--partitions=1001", status=2).stderr


def test_history_comes_in_pages_from_the_newest_version(dredge, new_table):
    table = new_table().fill(commits=4)
    whole, page = (dredge.json("history", *table.args, *more) for more in ([], ["--limit=2", "--offset=1"]))
    assert page["versions"] == whole["versions"][1:3] and page["total_versions"] == 4
    assert page["marks"] == whole["marks"] and page["oldest_readable_ms"] == whole["versions"][0]["time_ms"]
    assert "and 3 older versions" in dredge("history", *table.args, "--limit=1").stdout
    assert "not for --at" in dredge("history", *table.args, "--limit=1", "--at=0", status=2).stderr
