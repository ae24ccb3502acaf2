"""Changing the configuration: before, with `config diff`, and after, in the ledger."""

from datetime import timedelta

from cleanup.expired import LATER, existing
from harness.tables import Delta

OLD = """
catalogs: {prod: {uri: "glue://"}}
tables:
  - {catalog: prod, match: "shop.*", tier: p1, owner: shop}
  - {catalog: prod, match: "*.logs", tier: p3}
"""


def differences(report):
    return {
        (one["tables"], one["key"]): (one["before"], one["after"], one["looser"])
        for one in report["differences"]
    }


def test_diff_gives_each_entrys_values_and_what_becomes_looser(dredge, write):
    tiers = "tiers: {p1: {snapshot-retention: 8d, min-snapshots: 19, modes: {expire: auto}, priority: 2}}\n"
    files = [write(OLD, "old.yaml"), write(OLD + tiers + "poll-interval: 1m")]
    assert differences(dredge.json("config", "diff", *files)) == {
        (None, "poll-interval"): ("30s", "1m", False),
        ("shop.* in prod", "priority"): ("1", "2", False),
        ("shop.* in prod", "snapshot-retention"): ("7d", "8d", False),
        ("shop.* in prod", "min-snapshots"): ("20", "19", True),
        ("shop.* in prod", "modes.expire"): ("approve", "auto", True),
        ("unlisted tables", "snapshot-retention"): ("7d", "8d", False),
        ("unlisted tables", "min-snapshots"): ("20", "19", True),
    }
    assert "7 differences, 3 of them looser" in dredge("config", "diff", *files).stdout


def test_diff_shows_what_adding_removing_or_moving_an_entry_does(dredge, write):
    old = write(OLD, "old.yaml")
    carts = '  - {catalog: prod, match: "shop.carts", tier: p3}\n'
    added = write(OLD.replace("tables:\n", "tables:\n" + carts))
    key = ("shop.carts in prod", "snapshot-retention")
    assert differences(dredge.json("config", "diff", old, added))[key] == ("7d", "3d", True)
    assert differences(dredge.json("config", "diff", added, old))[key] == ("3d", "7d", False)
    assert dredge.json("config", "diff", old, write(OLD + carts))["differences"] == []
    lines = OLD.splitlines()
    swapped = write("\n".join([*lines[:3], lines[4], lines[3]]))
    assert list(differences(dredge.json("config", "diff", old, swapped))) == [("shop.* in prod", "order")]


def test_a_change_of_profile_voids_an_approved_plan(dredge, table, configure):
    tier = {"min-snapshots": 1}
    plan = dredge.json("expire", *table.args, *configure(table, tier), later=LATER, status=8)["approval_id"]
    dredge("approvals", "approve", plan, later=LATER)

    def voided(config):
        return [one["id"] for one in dredge.json("config", "diff", config[1], later=LATER)["voided_plans"]]

    assert voided(configure(table, tier, owner="new", rest={"poll-interval": "1m"})) == []
    changed = configure(table, tier | {"longest-job": "2d"})
    assert voided(changed) == [plan]
    dredge("expire", *table.args, *changed, "--dry-run", later=LATER)
    assert dredge.json("approvals", "show", plan, later=LATER)["status"] == "approved"
    dredge("compact", *table.args, *changed, later=LATER)
    assert dredge.json("approvals", "show", plan, later=LATER)["status"] == "void"
    assert dredge.json("expire", *table.args, *changed, later=LATER, status=8)["approval_id"] != plan
    assert existing(table.retired) == table.retired


def test_tier_and_owner_select_plans_and_runs(dredge, write, tmp_path):
    config = write(
        """
        tiers: {p1: {modes: approve}, p3: {modes: approve}}
        tables: [{path: a, tier: p1, owner: shop}, {path: b, tier: p3, owner: "o'neil"}]
        """
    )
    for name in "ab":
        dredge("compact", *Delta(tmp_path / name).fill(commits=5).args, "--config", config, status=8)
    dredge("compact", tmp_path / "b", "--dry-run")  # Without the configuration, which leaves the labels.

    def names(*args, key):
        return {one["table"][-1] for one in dredge.json(*args)[key]}

    for selection, expected in [
        (["--tier", "p1"], {"a"}),
        (["--owner", "o'neil"], {"b"}),
        (["--tier", "p1", "--owner", "o'neil"], set()),
    ]:
        assert names("ledger", *selection, key="runs") == expected
        assert names("approvals", "list", *selection, key="plans") == expected
    assert names("approvals", "approve", "--tier", "p3", "--yes", key="plans") == {"b"}


def test_the_ledger_has_each_change_with_its_runs_and_the_canarys_gain(dredge, write, tmp_path):
    tables = [Delta(tmp_path / "lake" / name).fill(commits=3) for name in ["early", "late"]]
    plain = "tables: [{path: lake/*}]\n"
    canary = plain + "tiers: {p2: {canary: {match: [early], set: {min-input-files: 3}}}}"
    dredge("compact", *tables[0].args, "--config", write(plain))
    (tried,) = [one for one in dredge.json("config", "diff", write(canary))["differences"] if one["canary"]]
    assert (tried["key"], tried["after"]) == ("min-input-files", "3")
    dredge("compact", *tables[0].args, "--config", write(canary, "draft.yaml"), "--dry-run")
    for text in [canary, plain]:
        for table in tables:
            dredge("compact", *table.args, "--config", write(text))
    assert [len(table.data_files()) for table in tables] == [1, 3]

    back, trial, first = dredge.json("ledger", "--changes")["changes"]
    assert back["config"] == first["config"] == trial["previous_config"] != trial["config"]
    assert first["previous_config"] is None and tried in trial["differences"]
    gains = [
        [one[key] for key in ["canary", "runs", "gaining_runs", "before", "after"]] for one in trial["runs"]
    ]
    assert gains == [[False, 1, 0, 3, 3], [True, 1, 1, 3, 1]]
    runs = dredge.json("ledger")["runs"]
    assert [run["config_change"] for run in runs] == [3, 3, 2, 2, None, 1]
    assert runs[4]["config"] == trial["config"] and runs[3]["canary"]
    assert "67%: 3 to 1 data files" in dredge("ledger", "--changes").stdout


def test_the_ledger_judges_each_canary(dredge, write, tmp_path):
    tables = [Delta(tmp_path / "lake" / name) for name in ["early", "late"]]
    text = """
        tables: [{path: idle/*, tier: p1}, {path: lake/*}]
        tiers:
          p1: {canary: {match: [any], set: {min-input-files: 9}}}
          p2: {min-input-files: 9, canary: {match: [early], set: {min-input-files: 2}}}
        """
    config = write(text)

    def canaries(*options):
        changes = dredge.json("ledger", "--changes", *options)["changes"]
        return [{one["tier"]: one for one in change["canaries"]} for change in changes]

    for day in range(3):
        for table in tables:
            dredge("compact", *table.fill(commits=2).args, "--config", config, later=timedelta(days=day))
        (found,) = canaries()
        assert found["p2"]["verdict"] == ("steady_gain" if day == 2 else "too_early")
    assert found["p1"]["verdict"] == "too_early" and "3 of 3 days" in found["p2"]["finding"]
    assert canaries("--tier", "p2", "--match", "*late") == [{"p2": found["p2"]}]
    shown = dredge("ledger", "--changes").stdout
    assert "Canary of p2: steady gain" in shown and "values into the tier" in shown

    dredge("compact", *tables[1].args, "--config", write("tables: [{path: lake/*}]"), later=timedelta(days=3))
    now, before = canaries()
    assert not now and before["p2"] == found["p2"] | {"advice": None}


def test_an_approval_under_a_configuration_does_not_serve_a_run_without_it(dredge, tmp_path, configure):
    table = Delta(tmp_path / "lake").fill(commits=1)
    table.delete("id = 0")
    under = dredge.json("expire", *table.args, *configure(table, {"min-snapshots": 1}), later=LATER, status=8)
    dredge("approvals", "approve", under["approval_id"], later=LATER)

    without = dredge.json("expire", *table.args, later=LATER, status=8)

    assert without["policy"] == under["policy"] and without["approval_id"] != under["approval_id"]
