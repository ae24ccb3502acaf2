"""What the guard spares, whatever a plan says."""

import os
import signal
import time
from datetime import timedelta

import pyarrow.parquet as pq
import pytest

from cleanup.expired import LATER, NOW, contents, existing, once, paths, reasons, retire, revive, set_property
from delta import log
from harness.hooks import FAIL
from harness.rows import assert_same_rows
from harness.tables import Delta, Iceberg, sample_rows
from iceberg.support import Hinted, local


def expire(dredge, table, **options):
    options.setdefault("later", LATER)
    return dredge.json("expire", *table.args, "--yes", all_events="hook" in options, **options)


def test_links_and_what_is_no_regular_file_are_spared(dredge, table, tmp_path):
    linked, behind_link, piped = sorted(table.retired)
    linked.symlink_to(linked.rename(tmp_path / "target"))
    behind_link.parent.symlink_to(behind_link.parent.rename(tmp_path / "folder"))
    piped.unlink()
    os.mkfifo(piped)
    assert reasons(expire(dredge, table)["spared"]) == {
        linked: "it is a link",
        behind_link: "it is reached through a link",
        piped: "it is not a regular file",
    }
    assert existing(table.retired) == table.retired


def test_the_table_itself_may_be_a_link(dredge, table, tmp_path):
    table.folder.symlink_to(table.folder.rename(tmp_path / "moved"))
    assert not expire(dredge, table)["spared"] and not existing(table.retired)


def test_a_needed_link_protects_its_target(dredge, table):
    (live,), target = table.data_files(), min(table.retired)
    live.replace(target)
    live.symlink_to(target)
    assert reasons(expire(dredge, table)["spared"]) == {target: "it is needed under another path"}
    assert existing(table.retired) == {target}
    assert_same_rows(table.read(), sample_rows(0, 20))


@pytest.mark.parametrize("spelling", ["{tmp}/mount/{name}", "sub/../{name}", "alias/{name}"])
def test_a_needed_file_in_doubt_protects_all_of_its_name(dredge, tmp_path, spelling):
    table = Delta(tmp_path / "lake")
    twin, other, _ = log.create(table.folder, files=3)
    name = twin["add"]["path"]
    (table.folder / "sub").mkdir()
    (tmp_path / "mount").mkdir()
    (table.folder / "alias").symlink_to(tmp_path / "mount")
    log.add(tmp_path / "mount", range(10), name)
    log.commit(table.folder, log.remove(twin), log.remove(other))
    log.commit(table.folder, log.changed(twin, path=spelling.format(tmp=tmp_path, name=name)))
    report = expire(dredge, table)
    assert paths(report["files"]) == {table.folder / other["add"]["path"]}
    assert "same name" in reasons(report["spared"])[table.folder / name]


def test_nothing_is_deleted_outside_the_table_or_in_dredges_folder(dredge, new_table, tmp_path):
    table = new_table().fill(commits=1)
    outside = "it lies outside the table's folders"
    places = {
        tmp_path / "elsewhere/a.parquet": outside,
        table.folder.with_name(table.folder.name + "2") / "b.parquet": outside,
        table.folder / ".." / "c.parquet": outside,
        table.folder / "_dredge/d.parquet": "it lies in _dredge",
        table.folder / "imported/e.parquet": None,
    }
    for file in places:
        file.parent.mkdir(exist_ok=True)
        pq.write_table(sample_rows(1000, 1), file)
    if table.format == "iceberg":
        table.load().add_files([str(file) for file in places])
        table.delete("id >= 1000")
    else:
        adds = [log.changed(log.add(tmp_path, [1]), path=str(file)) for file in places]
        log.commit(table.folder, *adds)
        log.commit(table.folder, *map(log.remove, adds))
    report = expire(dredge, table)
    spared = {file: reason for file, reason in places.items() if reason}
    assert existing(places) == spared.keys()
    if table.format == "delta":  # Its vacuum passes over hidden folders by itself.
        del spared[table.folder / "_dredge/d.parquet"]
    assert reasons(report["spared"]) == spared


def test_the_folder_that_a_table_writes_to_is_its_own(dredge, tmp_path):
    properties = {"write.data.path": str(tmp_path / "data")}
    table = Iceberg(tmp_path / "lake", partition_by=["part"], properties=properties).fill(commits=1)
    retired = retire(table)
    assert (
        paths(expire(dredge, table)["files"], "data") == retired and tmp_path / "data" in min(retired).parents
    )


def test_a_checksum_is_listed_and_goes_only_with_its_file(dredge, table):
    stuck, free, _ = sorted(table.retired)
    checksums = {file: file.with_name(f".{file.name}.crc") for file in [stuck, free, *table.data_files()]}
    for checksum in checksums.values():
        checksum.write_bytes(b"crc")
    planned = dredge.json("expire", *table.args, "--dry-run", later=LATER)
    assert paths(planned["files"], "checksum") == {checksums[stuck], checksums[free]}
    report = expire(dredge, table, hook=once("remove", stuck.name, lambda: FAIL), status=7)
    assert paths(report["files"], "checksum") == {checksums[free]}
    assert reasons(report["spared"]) == {checksums[stuck]: "it is the checksum of a file that stays"}
    assert paths(expire(dredge, table)["files"]) == {stuck, checksums[stuck]}


def test_a_file_that_changes_or_vanishes_after_the_plan_is_not_reported_deleted(dredge, table):
    others = []

    def hook(event, file):
        if event == "remove" and file.endswith(".parquet") and not others:
            others.extend(other for other in table.retired if not file.endswith(other.name))
            others[0].write_bytes(b"somebody's new file")
            others[1].unlink()

    report = expire(dredge, table, hook=hook)
    assert reasons(report["spared"]) == {others[0]: "it has changed since it was planned"}
    assert existing(table.retired) == {others[0]} and report["gone_files"] == 1
    assert paths(report["files"], "data") == table.retired - set(others)


def test_a_delta_file_that_was_written_within_the_retention_is_spared(dredge, tmp_path):
    table = Delta(tmp_path / "lake", partition_by=["part"]).fill(commits=1)
    young, old = retire(table, files=2)
    for file, minutes in [(young, 10), (old, -10)]:
        os.utime(file, (0, time.time() + timedelta(days=1, minutes=minutes).total_seconds()))
    report = expire(dredge, table)
    assert reasons(report["spared"]) == {young: "it was modified too recently"}
    assert paths(report["files"]) == {old}


def test_a_table_that_lacks_a_live_file_loses_no_other(dredge, table):
    (live,) = table.data_files()
    live.unlink()
    before = contents(table)
    assert live.name in expire(dredge, table, status=3)["error"]["message"]
    assert contents(table) == before


def test_a_commit_between_the_plan_and_the_deletion_is_seen(dredge, table):
    file = min(table.retired)
    hook = once("after_put", "_dredge", lambda: revive(table, file, table.old_version))
    report = expire(dredge, table, hook=hook)
    assert hook.fired and reasons(report["spared"])[file] == "a retained version needs it"
    assert table.read().num_rows > 20


def with_two_batches(dredge, new_table):
    """A table, and the data files that an expiry deletes, in order."""
    table = new_table(partition_by=["part"]).fill(commits=1)
    retire(table, files=34)
    planned = dredge.json("expire", *table.args, *NOW, "--dry-run")["files"]
    return table, [local(file["path"]) for file in planned if file["kind"] == "data"]


def revive_alone(table, file):
    if table.format == "iceberg":
        return revive(table, file, None)
    adds = [line for line in log.lines(table.folder, 1) if file.name in line.get("add", {}).get("path", "")]
    return log.commit(table.folder, *adds)


def test_a_commit_between_batches_is_seen(dredge, new_table):
    table, (*_, last) = with_two_batches(dredge, new_table)
    hook = once("remove", ".parquet", lambda: revive_alone(table, last))
    report = dredge.json("expire", *table.args, *NOW, "--yes", hook=hook, all_events=True)
    assert report["batches"] == 2 and reasons(report["spared"]) == {last: "a retained version needs it"}
    assert table.read().num_rows == 21


def assert_loss_reported(table, report, file):
    assert report["error"]["cause"] == "corrupt"
    assert f"{file.name} was deleted just as a commit named it again" in report["error"]["message"]
    assert (table.folder / "_dredge/leases/pause.json").exists()


@pytest.mark.parametrize(("index", "batches"), [(0, 1), (-1, 2)], ids=["first", "last"])
def test_a_file_that_is_named_again_as_it_goes_is_reported(dredge, new_table, index, batches):
    table, doomed = with_two_batches(dredge, new_table)
    file, saved = doomed[index], doomed[index].read_bytes()
    hook = once("remove", file.name, lambda: revive_alone(table, file))
    report = dredge.json("expire", *table.args, *NOW, "--yes", hook=hook, all_events=True, status=7)
    assert_loss_reported(table, report, file)
    assert report["batches"] == batches
    assert file.name in dredge("verify", *table.args, "--files", status=1).stderr

    file.write_bytes(saved)
    assert dredge.json("expire", *table.args, *NOW, "--yes", status=3)["outcome"] == "paused"
    dredge("resume", *table.args)
    dredge("expire", *table.args, *NOW, "--yes")
    assert table.read().num_rows == 21


def revive_unchecked(table, file, saved):
    """As a job that saw the file before it went, and commits only now."""
    file.write_bytes(saved)
    revive_alone(table, file)
    file.unlink()


def test_a_file_that_is_named_again_a_batch_after_it_went_is_reported(dredge, new_table):
    table, (first, *_, last) = with_two_batches(dredge, new_table)
    saved = first.read_bytes()
    hook = once("remove", last.name, lambda: revive_unchecked(table, first, saved))
    report = dredge.json("expire", *table.args, *NOW, "--yes", hook=hook, all_events=True, status=7)
    assert_loss_reported(table, report, first)


@pytest.mark.parametrize("ending", ["signal", "lapsed intent", "new property"])
def test_a_loss_is_reported_however_the_run_ends(dredge, new_table, ending):
    table, (first, *_) = with_two_batches(dredge, new_table)

    def revive_and_end():
        if ending == "new property":
            set_property(table, "dredge.audit-window", "30d")
        revive_alone(table, first)
        if ending == "signal":
            run.signal(signal.SIGTERM)

    hook = once("remove", first.name, revive_and_end)
    env = {"DREDGE_MS_PER_REMOVE": 16 * 60_000} if ending == "lapsed intent" else {}
    run = dredge.start("expire", *table.args, *NOW, "--yes", "--json", hook=hook, all_events=True, env=env)
    assert_loss_reported(table, run.wait(status=7).json, first)


def test_a_file_that_is_written_again_once_it_has_gone_is_no_loss(dredge, new_table):
    table, (first, second, *_) = with_two_batches(dredge, new_table)
    saved = first.read_bytes()

    def write_again():
        assert not first.exists()
        first.write_bytes(saved)
        revive_alone(table, first)

    dredge(
        "expire", *table.args, *NOW, "--yes", hook=once("remove", second.name, write_again), all_events=True
    )
    assert table.read().num_rows == 21


@pytest.mark.parametrize(("key", "value"), [("dredge.audit-window", "30d"), ("dredge.enabled", "false")])
def test_a_table_that_changes_its_mind_after_the_plan_loses_no_file(dredge, table, key, value):
    hook = once("after_put", "_dredge", lambda: set_property(table, key, value))
    expire(dredge, table, hook=hook, status=4)
    assert table.read(version=table.old_version).num_rows == 23


def test_a_lease_that_comes_just_before_the_intent_is_honoured(dredge, table):
    lease = ["--reader", "--holder=export", "--ttl=1h", f"--at={table.old_version}"]
    hook = once("before_put", "_dredge", lambda: dredge("lease", "acquire", *table.args, *lease, later=LATER))
    report = expire(dredge, table, hook=hook)
    assert hook.fired and any("export" in held["reason"] for held in report["held_versions"])
    assert table.read(version=table.old_version).num_rows == 23
    assert table.retired <= paths(expire(dredge, table, later=LATER + timedelta(days=1))["files"])


def test_a_slow_deletion_renews_its_intent(dredge, table):
    report = expire(dredge, table, env={"DREDGE_MS_PER_REMOVE": 8 * 60_000})
    assert table.retired <= paths(report["files"]) and not existing(table.retired)


def test_a_deletion_stops_once_its_intent_has_lapsed(dredge, table):
    """A lease may have been granted during the stall."""
    report = expire(dredge, table, env={"DREDGE_MS_PER_REMOVE": 16 * 60_000}, status=7)
    assert "intent" in report["error"]["message"] and report["deleted_files"] == 1
    assert len(existing(table.retired)) >= 2
    expire(dredge, table, later=LATER + timedelta(hours=1))
    assert not existing(table.retired)


def test_a_neighbours_files_are_spared(dredge, table, tmp_path):
    shared = min(table.retired)
    neighbour = Delta(tmp_path / "clone")
    borrowed = log.changed(log.add(tmp_path, [1]), path=str(shared))
    log.commit(neighbour.folder, log.protocol(), log.metadata(), borrowed)
    report = dredge.json("expire", *table.args, "--shared-with", neighbour.folder, "--yes", later=LATER)
    assert reasons(report["spared"]) == {shared: "a neighbouring table needs it"}
    assert existing(table.retired) == {shared}


def test_each_file_is_in_the_audit_before_it_goes(dredge, table):
    file, audits = min(table.retired), []
    hook = once("remove", file.name, lambda: audits.append(dredge("ledger", "--file", file, "--json").stdout))
    assert expire(dredge, table, hook=hook)["run_id"] in audits[0]


def test_a_neighbour_keeps_what_only_its_history_names(dredge, table, tmp_path):
    shared, clone = min(table.retired), tmp_path / "clone"
    borrowed = log.changed(log.add(tmp_path, [1]), path=str(shared))
    log.commit(clone, log.protocol(), log.metadata(), borrowed)
    log.commit(clone, log.remove(borrowed))

    dredge("expire", *table.args, "--shared-with", clone, "--yes", later=LATER)

    assert existing(table.retired) == {shared}


@pytest.mark.parametrize("where", ["", "data"], ids=["beside", "above"])
def test_a_table_with_a_version_hint_keeps_its_files_from_a_vacuum(dredge, tmp_path, where):
    other = Hinted(tmp_path / "lake").fill(commits=1)
    (shared,), table = other.data_files(), Delta(other.folder / where)
    borrowed = log.changed(log.add(tmp_path, [1]), path=str(shared))
    log.commit(table.folder, log.protocol(), log.metadata(), borrowed)
    log.commit(table.folder, log.remove(borrowed))

    assert reasons(expire(dredge, table)["spared"]) == {shared: "a neighbouring table needs it"}


def test_a_delta_file_without_a_time_may_be_new(dredge, tmp_path):
    table = Delta(tmp_path / "lake")
    (add,) = log.create(table.folder, files=1)
    log.commit(table.folder, log.remove(add))
    file = table.folder / add["add"]["path"]
    os.utime(file, (0, 0))

    assert reasons(expire(dredge, table)["spared"]) == {file: "it was modified too recently"}
