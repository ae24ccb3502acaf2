"""What the file may hold, how it may be written, and what is said of a fault."""

import os
import re
import time

import pytest

from harness import PROJECT
from harness.tables import Delta

MANUAL = (PROJECT / "docs/configuration.md").read_text()
SECRETS = {
    "CATALOG_SECRET": "client:catalog-hunter2",
    "GRAFANA_TOKEN": "grafana-hunter2-0123456789",
    "ALERT_TOKEN": "alert-hunter2",
}
SAMPLE = """\
tiers:
  p1:
    snapshot-retention: 14d
    min-snapshots: 30
    auto-below: {bytes: 10GiB, share: 5%}
    windows: ["Mon-Fri 22:00-06:00"]
tables:
  - {path: "lake/*", tier: p1, assume-safe-writers: true}
budgets: {threads: 2}
"""


def test_the_manuals_examples_are_valid(dredge, write):
    examples = re.findall(r"^```yaml\n(.*?)^```", MANUAL, re.MULTILINE | re.DOTALL)
    reports = [dredge.json("config", "check", write(text), env=SECRETS) for text in examples]
    assert len({report["config"] for report in reports}) == 4
    assert [(entry["pattern"], entry["tier"], entry["overrides"]) for entry in reports[0]["entries"]] == [
        ("shop.*", "p1", []),
        ("s3://lake/delta/*", "p2", ["target-file-size: 256MiB", "assume-safe-writers: true"]),
    ]


def test_the_manual_has_every_key_with_its_built_in_values(dredge, write, tmp_path):
    rows = MANUAL.partition("| Key | p1 |")[2].partition("\n\n")[0].splitlines()[2:]
    cells = [[cell.strip() for cell in row.split("|")[1:5]] for row in rows]
    table = Delta(tmp_path / "t", properties={"delta.deletedFileRetentionDuration": "interval 1 hours"})
    table.fill(commits=1)
    for column, tier in enumerate(["p1", "p2", "p3"], 1):
        stated = {key: row[column] for row in cells for key in re.findall("`(.*?)`", row[0])}
        config = write(f"tables: [{{path: t, tier: {tier}}}]")
        values = dredge.json("config", "explain", *table.args, "--config", config)["values"]
        del values["metadata-retention"], values["orphan-min-age"]
        defaults = {"target-file-size": "512MiB", "min-input-files": "5"}
        assert {key: value["value"] for key, value in values.items()} == stated | defaults
        # Each is a key that the file takes, in the spelling that is shown.
        tiers = {}
        for key, value in stated.items():
            group, _, member = key.rpartition(".")
            (tiers.setdefault(group, {}) if group else tiers)[member] = value or []
        del tiers["hot-partitions"], tiers["spark"]["submit"], tiers["spark"]["master"], tiers["spark"]["log"]
        restated = write(f"tables: [{{path: t, tier: {tier}}}]\ntiers: {{{tier}: {tiers}}}", "same.yaml")
        assert dredge.json("config", "diff", config, restated)["differences"] == []


def test_other_spellings_read_the_same(dredge, write):
    def fingerprint(text):
        return dredge.json("config", "check", write(text))["config"]

    expected = fingerprint(SAMPLE)
    for variant in [
        SAMPLE.replace("\n", "\r\n"),
        "\ufeff" + SAMPLE,
        SAMPLE.encode("utf-16"),
        "# Ours.\n---\n" + SAMPLE,
        SAMPLE.replace("30", '"30"').replace("true", "'TRUE'"),
        SAMPLE.replace("14d", "2 WEEKS").replace("10GiB", "10240 mib").replace("5%", "5.0 %"),
        SAMPLE.replace('["Mon-Fri 22:00-06:00"]', '"monday,TUE,Wed-Fri 22:00 - 6:00 utc"'),
        SAMPLE.replace("lake/*", "./lake//*/"),
    ]:
        assert fingerprint(variant) == expected, variant
    assert fingerprint(SAMPLE.replace("14d", "15d")) != expected


def tier(text):
    return f"tiers:\n  p1:\n    {text}\n"


def entry(text):
    return f"tables:\n  - path: t\n    {text}\n"


FAULTS = [
    ("\n\ntabels: []", 'unknown key "tabels"; did you mean tables?'),
    (tier("snapshot_retention: 7d"), "did you mean snapshot-retention?"),
    (tier("modes: {vacuum: auto}"), "did you mean expire?"),
    (tier("triggers: {comits: 1}"), "did you mean commits?"),
    (tier("snapshot-retention: 7"), '"7" has no unit'),
    (tier("snapshot-retention: 6M"), "minutes or months"),
    (tier("snapshot-retention: 6m"), "minutes or months"),
    (tier("audit-window: 1M 2d"), "minutes or months"),
    (tier("snapshot-retention: 6M 15 days"), "minutes or months"),
    (tier("snapshot-retention: interval 6 M"), "minutes or months"),
    (tier("snapshot-retention: -1d"), "is not a duration"),
    (tier("snapshot-retention:"), "has no value"),
    (tier("target-file-size: 256"), "has no unit"),
    (tier("auto-below: {bytes: 1GiB, share: 5}"), "fraction or a percentage"),
    (tier("auto-below: {share: 5%}"), "needs bytes"),
    (tier("planning-time-factor: 1,5"), "has a comma"),
    (tier("auto-below: {bytes: 1,5GiB}"), "a comma splits"),
    (tier("planning-time-factor: 0.9"), "is less than 1"),
    (tier("min-snapshots: 010"), "octal"),
    (tier("min-snapshots: 0"), "is less than 1"),
    (tier("modes: {expire: automatic}"), "not one of: observe, approve, auto"),
    (tier("windows: [Sat,Sun 01:00-02:00]"), '"Sat" is not a window'),
    (tier("windows: 01:00-02:00 CET"), "must be in UTC"),
    (tier("windows: 01:00-01:00"), "no time or a whole day"),
    (tier("hot-partitions: day >"), "is not a filter"),
    (tier("based-on: p2"), "built in"),
    (tier("canary: {match: a}"), "needs match"),
    (tier("bounds: {snapshot-retention: {max: 1d}}"), "the least, 7d, is above the most, 1d"),
    (
        tier("canary: {match: a, set: {min-snapshots: 1}}\n    bounds: {min-snapshots: {min: 2}}"),
        "past the bounds",
    ),
    ("\ntiers:\n  P1: {priority: 1}", "needs based-on"),
    ("\ntiers:\n  a: {based-on: b}\n  b: {based-on: a}", "based on itself"),
    (entry("assume-safe-writers: yes"), "not true or false"),
    (entry("path: u"), "already given on line 2"),
    (entry("owner: \u201cshop\u201d"), "typographic quotes"),
    (entry("owner: shop\u00a0"), "no-break"),
    (entry("exclude: a*, b*"), "one text or several"),
    (entry("exclude: a*,b*"), "one pattern or several"),
    (entry("exclude:\n      a\n      b"), "one pattern or several"),
    (entry("exclude: '{a,b}'"), "takes no {a,b}"),
    (entry("exclude: !include list.txt"), "tags are not supported"),
    ("tables:\n  - path: s3://lake/**\n    exclude: [legal/*]", "lies outside s3://lake/**"),
    ("tables:\n  - path: lake/*\n    exclude: [legal/]", "lies outside"),
    ("catalogs: {a: {uri: 'glue://'}}\ntables:\n  - {catalog: a, match: a, exclude: /a}", "not by path"),
    ("catalogs: {a: {uri: 'glue://'}}\ntables:\n  - {catalog: a, match: '{a,b}.*'}", "takes no {a,b}"),
    ("tables:\n\n  - path: ${EMPTY}/**", "EMPTY is empty"),
    ("tables:\n\n  - path: s3a://key:hunter2@lake/*", "keys go in properties"),
    ("tokens:\n\n  - {name: a, secret:hunter2, role: read}", "secret: a space must follow"),
    (entry("tier: p4"), 'unknown tier "p4"'),
    (entry("owner: ${NOT_SET}"), "NOT_SET is not set"),
    (entry("owner: ${HOME:-x}"), "is written ${NAME}"),
    ("tables:\n  - path: t\n\ttier: p1\n", "tab"),
    ("tables:\n\n  - path: ~/lake", "write ${HOME}"),
    ("tables:\n\n  - match: shop.*", "either catalog and match, or path"),
    ("catalogs: {prod: {uri: 'glue://'}}\ntables:\n  - {catalog: prd, match: a}", "did you mean prod?"),
    ("catalogs:\n\n  prod: {url: 'glue://'}", "uri is missing"),
    ("budgets:\n\n  memory: 31MiB", "is less than 32MiB"),
    ("\n\npoll-interval: 30", "has no unit"),
    ("\n\nlisten: 8417", "HOST:PORT"),
    ("tokens:\n\n  - {name: a, hunter2, role: read}", "no `key: value` pair"),
    ("tokens:\n\n  - {name: a, secret hunter2, role: read}", "no `key: value` pair"),
    ("tokens:\n\n  - {name: a, secret: *hunter2, role: read}", "no anchor"),
    ("catalogs:\n\n  a: {uri: x, credential: id,hunter2}", "holds a comma"),
    ("\n\nalert-webhook: {url: 'http://127.0.0.1:1', headers: {Key: a,hunter2}}", "holds a comma"),
    ("tokens:\n\n  - {name: a, secret: short, role: read}", "at least 16"),
    ("tokens:\n\n  - {name: a, secret: 0123456789abcdef, role: root}", "read, lease, admin"),
    ("\n\nallowed-origins: ['*']", "no path or wildcard"),
    ('\n\nalert-webhook: {url: "https://a.example", headers: {A: "b\\r\\nC: d"}}', "one line"),
]


def test_a_fault_gets_its_line_and_cause(dredge, write):
    for text, words in FAULTS:
        config = write(text)
        message = dredge.json("config", "check", config, env={"EMPTY": ""}, status=2)["error"]["message"]
        assert message.startswith(f"{config}:3: ") and words in message and "hunter2" not in message, message


def test_a_file_is_not_read_while_it_is_saved(dredge, tmp_path):
    with (tmp_path / "dredge.yaml").open("w", buffering=1) as file:
        file.write("tables:\n  - path: t\n")
        # A date in the future, so that a slow machine cannot make the file look as if it had been left.
        os.utime(file.name, (time.time() + 600,) * 2)
        run = dredge.start("config", "check", file.name, "--json")
        time.sleep(0.3)
        file.write("    tier: p1\n")
    assert run.wait().json["entries"][0]["tier"] == "p1"


def test_a_bad_or_missing_file_stops_any_command(dredge, write, tmp_path):
    assert "tabels" in dredge("ledger", env={"DREDGE_CONFIG": write("tabels: []")}, status=2).stderr
    assert "absent.yaml" in dredge("expire", "t", "--config", tmp_path / "absent.yaml", status=2).stderr
    assert "is empty" in dredge("ledger", "--config", write("# Soon.\n"), status=2).stderr
    assert "quote a text" in dredge("ledger", "--config", write("tables: [{path: ${HOME}}]"), status=2).stderr
    assert "needs a configuration" in dredge("config", "check", status=2).stderr


@pytest.mark.parametrize(
    ("bounds", "allowed", "refused"),
    [
        ("", "snapshot-retention: 7d", "snapshot-retention: 6d 23h"),
        ("", "min-snapshots: 1000", "min-snapshots: 9"),
        ("", "longest-job: 1440m 1s", "longest-job: 23h"),
        ("", "modes: observe", "modes: auto"),
        ("", "modes: {compact: approve}", "modes: {orphans-sweep: auto}"),
        ("", "auto-below: {bytes: 0}", "auto-below: {bytes: 1B}"),
        ("", "target-file-size: 16MiB", "target-file-size: 15MiB"),
        ("", "small-file-debt-within: 4d", "small-file-debt-within: 97h"),
        ("snapshot-retention: {min: 2d}", "snapshot-retention: 2d", "snapshot-retention: 47h"),
        ("modes: {expire: {max: auto}}", "modes: {expire: auto}", "modes: {clean-metadata: auto}"),
    ],
)
def test_an_override_stays_within_its_tiers_bounds(dredge, write, bounds, allowed, refused):
    def config(override):
        return write(f"tiers: {{p2: {{bounds: {{{bounds}}}}}}}\n" + entry(f"override: {{{override}}}"))

    dredge("config", "check", config(allowed))
    assert ":4: " in (stderr := dredge("config", "check", config(refused), status=2).stderr)
    assert "past the bounds of tier p2" in stderr


def test_overrides_are_few(dredge, write):
    three = "priority: 1, write-pattern: batch, modes: observe"
    four = entry(f"override: {{{three}, branches: [a]}}")
    dredge("config", "check", write(entry(f"override: {{{three}}}")))
    assert "override number 4" in dredge("config", "check", write(four), status=2).stderr
    dredge("config", "check", write(four + "max-overrides: 4"))


def test_a_variable_stays_one_text(dredge, write):
    value = 'a", tier: p3}\n- {path: "${HOME}'
    config = write('tables:\n  - {path: t, owner: "${WHO} $${WHO}"}')
    (found,) = dredge.json("config", "check", config, env={"WHO": value})["entries"]
    assert (found["owner"], found["tier"]) == (value + " ${WHO}", "p2")


def test_secrets_are_neither_shown_nor_stored(dredge, write, tmp_path):
    table = Delta(tmp_path / "t").fill(commits=1)
    config = write(
        """
        state: kept/state.db
        catalogs:
          a: {uri: "postgresql://me:uri-hunter2@127.0.0.1:1", x: "${ALERT_TOKEN}", header.X-Key: h-hunter2}
          b: {uri: "http://127.0.0.1:1", credential: "${CATALOG_SECRET}", s3: {secret-access-key: s3-hunter2}}
        tables: [{path: t, properties: {s3.session-token: token-hunter2}}]
        tokens: [{name: grafana, secret: "${GRAFANA_TOKEN}", role: read}]
        alert-webhook: {url: "http://127.0.0.1:1/hook-hunter2", headers: {X-Key: key-hunter2}}
        """
    )
    env = SECRETS | {"DREDGE_CONFIG": config}
    runs = [
        dredge("config", "diff", config, env=env),
        dredge("compact", *table.args, env=env),
        dredge("config", "diff", config, write("{}", "empty.yaml"), "--json", env=env),
        dredge("config", "check", "--json", env=env),
        dredge("config", "explain", *table.args, env=env),
        dredge("ledger", "--changes", "--json", env=env),
        dredge("config", "check", write("poll-interval: ${ALERT_TOKEN}", "bad.yaml"), env=env, status=2),
    ]
    assert "catalogs.b.s3.secret-access-key" in runs[0].stdout
    assert not [run for run in runs if "hunter2" in run.stdout + run.stderr]
    stored = b"".join(file.read_bytes() for file in (tmp_path / "kept").glob("state.db*") if file.is_file())
    assert b"catalogs.b.credential" in stored and b"hunter2" not in stored


def test_check_warns_of_entries_that_cannot_apply(dredge, write, tmp_path):
    (tmp_path / "lake/a").mkdir(parents=True)
    config = write("tables:\n- path: lake/*\n- path: lake/a\n- path: lake/**\n- path: laek/*")
    assert dredge.json("config", "check", config)["warnings"] == [
        "the entry on line 3 never applies: that on line 2 takes its tables first",
        f"the entry on line 5 is for {tmp_path}/laek/, which does not exist here",
    ]
    config = write(
        "catalogs: {a: {uri: 'http://127.0.0.1:1'}, b: {uri: 'http://127.0.0.1:1', header.Realm: b}}\n"
        "tables:\n- {catalog: a, match: shop.*}\n- {catalog: b, match: web.*}\n- {catalog: b, match: '*'}"
    )
    (warning,) = dredge.json("config", "check", config)["warnings"]
    assert "cannot be told apart" in warning and "lines 3 and 5" in warning
