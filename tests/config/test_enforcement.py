"""What a configuration means to the commands that act."""

import json
import subprocess
from datetime import timedelta

import pytest

from cleanup.expired import LATER, NOW, contents, existing, once, set_property
from cleanup.terminal import converse
from harness.rows import assert_same_rows
from harness.tables import Delta, Iceberg, sample_rows

ONE = {"min-snapshots": 1}
AUTO = ONE | {"modes": "auto"}


def days(count, hours=0):
    return timedelta(days=count, hours=hours)


def audited(dredge, report):
    return {batch["approved_by"] for batch in dredge.json("ledger", report["run_id"])["batches"]}


@pytest.mark.parametrize("key", ["snapshot-retention", "audit-window", "rollback-window"])
def test_the_tier_keeps_history_for_longer_than_the_table_asks(dredge, table, configure, key):
    config = configure(table, AUTO | {key: "20d"})
    dredge("expire", *table.args, *config, later=days(20, -1))
    assert existing(table.retired) == table.retired and table.read(version=table.old_version).num_rows == 23
    report = dredge.json("expire", *table.args, *config, later=days(20, 1))
    assert not existing(table.retired) and table.read().num_rows == 20
    assert (report["tier"], report["mode"], audited(dredge, report)) == ("p2", "auto", {"auto"})


def test_the_table_keeps_history_for_longer_than_the_tier_asks(dredge, table, configure):
    if table.format == "delta":
        set_property(table, "delta.deletedFileRetentionDuration", "interval 20 days")
    else:
        set_property(table, "history.expire.max-snapshot-age-ms", str(days(20) // timedelta(milliseconds=1)))
    config = configure(table, AUTO)
    dredge("expire", *table.args, *config, later=days(20, -1))
    assert existing(table.retired) == table.retired
    dredge("expire", *table.args, *config, later=days(20, 1))
    assert not existing(table.retired)


def test_the_tier_keeps_a_count_of_versions(dredge, table, configure):
    dredge("expire", *table.args, *configure(table, AUTO | {"min-snapshots": 2}), later=LATER)
    assert existing(table.retired) == table.retired
    dredge("expire", *table.args, *configure(table, AUTO), later=LATER)
    assert not existing(table.retired)


def test_no_branch_setting_undercuts_the_tier(dredge, configure, tmp_path):
    table = Iceberg(tmp_path / "lake").fill(commits=3)
    short = {"max_snapshot_age_ms": 1000, "min_snapshots_to_keep": 1}
    table.load().manage_snapshots().create_branch(table.version(), "main", **short).commit()
    for tier, later, left in [(AUTO, days(6), 3), (AUTO | {"min-snapshots": 2}, LATER, 2)]:
        dredge("expire", *table.args, *configure(table, tier), later=later)
        assert len(table.load().snapshots()) == left


def test_the_tier_bounds_the_cleaning_of_a_delta_log(dredge, configure, tmp_path):
    table = Delta(tmp_path / "lake").fill(commits=3)
    table.load().create_checkpoint()
    for tier, kept in [({"snapshot-retention": "50d"}, True), ({"min-snapshots": 3}, True), ({}, False)]:
        dredge("clean-metadata", *table.args, *configure(table, AUTO | tier), later=days(49))
        assert (table.folder / f"_delta_log/{0:020}.json").exists() == kept


def test_going_below_the_tier_takes_the_flag_and_a_persons_word(dredge, table, configure):
    args = ["expire", *table.args, *configure(table, {"modes": "auto", "snapshot-retention": "20d"})]
    assert "20d" in dredge(*args, "--older-than", "19d", status=3).stderr
    assert "10" in dredge(*args, "--retain-last", "9", status=3).stderr
    dredge(*args, *NOW, "--retain-last", "1", later=days(1), status=8)
    assert existing(table.retired) == table.retired
    dredge(*args, *NOW, "--retain-last", "1", "--yes", later=days(1))
    assert not existing(table.retired)


def test_the_tier_sets_how_long_a_writers_marker_holds(dredge, table, configure):
    args = ["expire", *table.args, *configure(table, {"writer-marker-retention": "3d"}), "--dry-run"]
    assert "writer markers 3d" in dredge.json(*args)["policy"]
    set_property(table, "dredge.writer-marker-retention", "4d")
    assert "writer markers 4d" in dredge.json(*args)["policy"]


def test_an_orphan_is_older_than_the_longest_job_and_its_retry(dredge, table, configure):
    stray = table.folder / "stray.parquet"
    stray.write_bytes(b"PAR1")
    dredge("orphans", "mark", *table.args, later=LATER)  # Under a shorter age than the tier's.
    args = [*table.args, *configure(table, AUTO | {"longest-job": "10d"})]
    dredge("orphans", "sweep", *args, later=days(10))
    assert "21d" in dredge("orphans", "mark", *args, "--min-age", "20d", status=3).stderr
    assert dredge.json("orphans", "mark", *args, later=days(21, -1))["outcome"] == "nothing_to_do"
    assert dredge.json("orphans", "mark", *args, later=days(21, 1))["outcome"] == "done"
    assert stray.exists()
    dredge("orphans", "sweep", *args, later=days(23))
    assert not stray.exists()


def test_the_profile_lengthens_the_grace_of_orphans(dredge, configure, tmp_path):
    table = Delta(tmp_path / "lake").fill(commits=1)
    stray = table.folder / "stray.parquet"
    stray.write_bytes(b"PAR1")
    short = configure(table, {"orphan-grace": "23h"})
    assert "less than 1d" in dredge("orphans", "mark", *table.args, *short, status=2).stderr
    args = [*table.args, *configure(table, AUTO | {"orphan-grace": "3d"})]
    dredge("orphans", "mark", *args, later=days(8))
    (mark,) = dredge.json("orphans", "list", *args)["files"]
    assert mark["grace_ends_ms"] - mark["marked_ms"] == 3 * 86_400_000
    assert (
        dredge.json("inspect", *args, later=days(8))["indicators"]["candidates_due_ms"]
        == mark["grace_ends_ms"]
    )
    assert "grace of 3d" in dredge("orphans", "sweep", *args, "--grace", "2d", status=3).stderr
    for later, kept in [(days(10, 23), True), (days(11, 1), False)]:
        dredge("orphans", "sweep", *args, later=later)
        assert stray.exists() == kept


def test_foreign_paths_are_neither_marked_nor_swept(dredge, new_table, configure):
    table = new_table().fill(commits=1)
    foreign = [table.folder / name for name in ["checkpoints/offsets/7", "data/a/job.lock", "README"]]
    stray = table.folder / "checkpoints-old/7"
    for file in [*foreign, stray]:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"v1")
    told = configure(table, AUTO | {"foreign-paths": ["checkpoints/", "**/*.lock", "README"]}, "told.yaml")
    report = dredge.json("orphans", "mark", *table.args, *told, later=days(8))
    assert report["candidate_files"] == 1 and report["spared_files"] == 3
    assert "foreign-paths names checkpoints" in [file["reason"] for file in report["spared"]]
    assert dredge.json("orphans", "mark", *table.args, later=days(8))["candidate_files"] == 4
    dredge("orphans", "sweep", *table.args, *told, later=days(10))
    assert all(file.exists() for file in foreign) and not stray.exists()


@pytest.mark.parametrize("path", ["/lake/t/state", "s3://lake/t/state", "./state", "a/../b", "{a,b}"])
def test_a_foreign_path_that_could_match_nothing_is_refused(dredge, write, path):
    config = write(f'tiers: {{p2: {{foreign-paths: ["{path}"]}}}}')
    assert "foreign-paths" in dredge("config", "check", config, status=2).stderr


def test_writers_that_outrun_the_profile_get_a_diagnosis(dredge, new_table, configure):
    table = new_table().fill(commits=10, rows_per_commit=1)
    dredge("compact", *table.args)
    for rate, later, commits, kinds in [
        (0.1, None, 10, ["frequent_commits"]),
        (1, None, 10, []),
        (0.1, days(1, 1), 0, []),
    ]:
        report = dredge.json(
            "inspect", *table.args, *configure(table, {"commits-per-hour": rate}), later=later
        )
        assert report["indicators"]["day_commits"] == commits
        assert [one["kind"] for one in report["diagnoses"]] == kinds


def test_the_profile_declares_a_neighbour(dredge, configure, tmp_path):
    table = Iceberg(tmp_path / "lake").fill(commits=1)
    Delta(table.folder).fill(commits=1)
    dredge("orphans", "mark", *table.args, *configure(table), later=LATER, status=3)
    config = configure(table, override={"shared-with": ["lake/shop/events"]})
    assert dredge.json("orphans", "mark", *table.args, *config, later=LATER)["outcome"] == "nothing_to_do"


def test_a_sweep_heeds_the_terms_of_a_table_that_shares_the_folder(dredge, write, tmp_path):
    table = Iceberg(tmp_path / "lake").fill(commits=1)
    other = Delta(table.folder / "inner").fill(commits=1)
    stray = other.folder / "stray.parquet"
    stray.write_bytes(b"PAR1")

    def args(stricter, both="modes: auto"):
        config = write(
            f"""
            catalogs: {{prod: {{uri: "{table.args[1]}"}}}}
            tiers: {{p2: {{{both}}}, p3: {{{both}}}}}
            tables:
              - {{catalog: prod, match: "*", override: {{shared-with: [{other.folder}]}}}}
              - {{path: {other.folder}, tier: p3, override: {{{stricter}}}}}
            """
        )
        return [*table.args, "--config", config]

    dredge("orphans", "mark", *args(""), later=days(8))
    for stricter in ["longest-job: 10d", "orphan-grace: 2d", "modes: observe", "modes: approve"]:
        assert "stricter" in dredge("orphans", "sweep", *args(stricter), later=days(10), status=3).stderr
    for stricter in ["auto-below: {bytes: 1MiB}", "auto-below: {share: 1%}"]:
        wary = args(stricter, both="auto-below: {bytes: 1GiB}")
        assert "stricter" in dredge("orphans", "sweep", *wary, later=days(10), status=3).stderr
    for paused in [other.args, ["--tier", "p3"]]:
        dredge("pause", *paused)
        error = dredge.json("orphans", "sweep", *args(""), later=days(10), status=3)["error"]
        assert error["cause"] == "paused" and "the other table" in error["message"]
        dredge("resume", *paused)
    plan = dredge.json("orphans", "sweep", *args("foreign-paths: stray.*"), "--dry-run", later=days(10))
    assert not plan["files"] and stray.exists()
    dredge("orphans", "sweep", *args(""), later=days(10))
    assert not stray.exists()


def test_any_value_but_true_opts_out(dredge, table, configure):
    set_property(table, "dredge.enabled", "no")
    result = dredge("expire", *table.args, *configure(table, AUTO), later=LATER, status=3)
    assert "dredge.enabled is no" in result.stderr and existing(table.retired) == table.retired


def test_a_table_that_opts_out_during_a_compaction_gets_no_commit(dredge, new_table):
    table = new_table().fill(commits=5, rows_per_commit=1)
    files = set(table.data_files())
    hook = once("written", ".parquet", lambda: set_property(table, "dredge.enabled", "false"))
    dredge("compact", *table.args, hook=hook, status=4)
    assert set(table.data_files()) == files


def test_trying_a_draft_leaves_a_table_in_its_paused_tier(dredge, configure, tmp_path):
    table = Delta(tmp_path / "lake").fill(commits=1)
    dredge("compact", *table.args, *configure(table, tier="p1"))
    dredge("pause", "--tier", "p1")
    for look in [["compact", "--dry-run"], ["orphans", "list"], ["inspect"]]:
        dredge(*look, *table.args, *configure(table, tier="p3"))
    assert dredge.json("compact", *table.args, status=3)["outcome"] == "paused"


def test_a_checkpoint_has_no_size_to_be_below(dredge, configure, tmp_path):
    table = Delta(tmp_path / "lake").fill(commits=2)
    config = configure(table, {"modes": "approve", "auto-below": {"bytes": "1GiB"}})
    dredge("checkpoint", *table.args, *config, "--force", status=8)


def test_observe_plans_and_records_only(dredge, table, configure):
    before = contents(table)
    config = configure(table, ONE | {"modes": "observe", "auto-below": {"bytes": "1GiB"}})
    report = dredge.json("expire", *table.args, *config, "--yes", later=LATER)
    assert (report["outcome"], report["mode"]) == ("planned", "observe") and contents(table) == before
    (run,) = dredge.json("ledger")["runs"]
    assert run["dry_run"] and run["config"] == report["config"]
    assert dredge.json("approvals", "list", "--all")["plans"] == []


def test_approve_heeds_neither_yes_nor_a_terminal(dredge, table, configure):
    args = [*table.args, *configure(table, ONE)]
    plan = dredge.json("expire", *args, "--yes", later=LATER, status=8)["approval_id"]
    status, shown, _ = converse(dredge, args, lambda child: b"y\n")
    assert status == 8 and "[y/N]" not in shown and existing(table.retired) == table.retired
    dredge("approvals", "approve", plan, later=LATER)
    report = dredge.json("expire", *args, later=LATER)
    assert not existing(table.retired) and audited(dredge, report) == {plan}


def test_a_plan_below_both_limits_needs_no_approval(dredge, table, configure):
    table.append(sample_rows(2000, 5000))
    size = dredge.json("expire", *table.args, *configure(table, ONE), later=LATER, status=8)["planned_bytes"]
    percent = 100 * size / sum(file.stat().st_size for file in table.data_files())

    def expire(limit, share, *options, status):
        below = {"auto-below": {"bytes": f"{limit}B", "share": f"{share:.3f}%"}}
        config = configure(table, ONE | below)
        return dredge.json("expire", *table.args, *config, *options, later=LATER, status=status)

    expire(size, percent + 0.01, status=8)
    expire(size + 1, percent - 0.01, status=8)
    expire(size + 1, percent + 0.01, "--allow-short-retention", status=8)
    assert existing(table.retired) == table.retired
    assert audited(dredge, expire(size + 1, percent + 0.01, status=0)) == {"auto-below"}
    assert not existing(table.retired)


def test_a_table_that_no_entry_matches_gets_the_strictest_terms(dredge, table, write):
    config = write(
        """
        tiers: {p2: {modes: auto, min-snapshots: 1, auto-below: {bytes: 1GiB}}}
        tables: [{path: elsewhere, override: {snapshot-retention: 20d}}]
        """
    )
    args = ["expire", *table.args, "--config", config, "--yes", "--json"]
    early = dredge(*args, later=days(19))
    assert early.json["outcome"] == "nothing_to_do" and "no entry" in early.stderr
    assert dredge(*args, later=days(21), status=8).json["tier"] == "unlisted"
    assert existing(table.retired) == table.retired


def test_an_approved_compaction_takes_only_the_files_of_its_plan(dredge, new_table, configure):
    table = new_table().fill(commits=5)
    planned = set(table.data_files())
    args = ["compact", *table.args, *configure(table, {"modes": {"compact": "approve"}})]
    plan = dredge.json(*args, "--yes", status=8)["approval_id"]
    assert dredge.json("approvals", "show", plan)["planned_files"] == 5 and set(table.data_files()) == planned
    assert "to delete" not in dredge("approvals", "approve", plan).stdout
    table.append(sample_rows(1000, 20))
    rows, newer = table.read(), set(table.data_files()) - planned
    dredge(*args)
    assert len(table.data_files()) == 2 and newer < set(table.data_files())
    assert_same_rows(table.read(), rows)
    assert dredge.json(*args)["outcome"] == "nothing_to_do"


@pytest.mark.parametrize(
    ("kind", "command"),
    [(Delta, ["checkpoint", "--force"]), (Iceberg, ["rewrite-manifests"]), (Delta, ["orphans", "mark"])],
)
def test_the_other_harmless_actions_obey_their_modes(dredge, configure, tmp_path, kind, command):
    table = kind(tmp_path / "lake").fill(commits=12 if kind is Iceberg else 2, rows_per_commit=1)
    (table.folder / "stray.parquet").write_bytes(b"PAR1")
    before = contents(table)

    def run(mode, status=0):
        return dredge.json(
            *command, *table.args, *configure(table, {"modes": mode}), later=LATER, status=status
        )

    assert run("observe")["outcome"] == "planned"
    plan = run("approve", status=8)["approval_id"]
    assert contents(table) == before
    dredge("approvals", "approve", plan, later=LATER)
    assert run("approve")["outcome"] == "done"


def test_the_profile_and_budgets_stand_in_for_options(dredge, configure, tmp_path):
    table = Delta(tmp_path / "lake").fill(commits=3)
    budgets = {"budgets": {"threads": 8, "memory": "64MiB"}}
    config = configure(table, {"target-file-size": "20MiB", "min-input-files": 3}, rest=budgets)
    args = ["compact", *table.args, *config, "--dry-run", "--json"]
    result = dredge(*args)
    assert (result.json["outcome"], result.json["target_bytes"]) == ("planned", 20 << 20)
    assert "using 2 threads, not 8" in result.stderr
    result = dredge(*args, "--target-size", "1MiB", "--min-input-files", "4", "--threads", "1")
    assert (result.json["outcome"], result.json["target_bytes"]) == ("nothing_to_do", 1 << 20)
    assert not result.stderr
    commands = [step["command"] for step in dredge.json("inspect", *table.args, *config)["next"]]
    assert commands and all(f"--config {config[1]}" in command for command in commands)


def test_inspect_judges_by_the_tiers_retention(dredge, table, configure):
    def expired(retention):
        config = configure(table, ONE | {"snapshot-retention": retention})
        return dredge.json("inspect", *table.args, *config, later=LATER)["expired_bytes"]

    assert expired("9d") == 0 < expired("7d")


def test_a_descriptor_stands_for_the_file_on_disk(dredge, write, tmp_path):
    table = Delta(tmp_path / "lake").fill(commits=1)
    on_disk = write("tabels: [")
    with write("tables: [{path: lake, tier: p1}]", "loaded.yaml").open() as loaded:
        command = [dredge.path, "compact", *table.args, "--json", "--config", on_disk, "--config-fd"]
        for _ in range(2):
            output = subprocess.check_output(
                [*command, str(loaded.fileno())], pass_fds=[loaded.fileno()], env=dredge.env, cwd="/"
            )
            assert json.loads(output)["tier"] == "p1"
    dredge(*command[1:], "77", status=2)
