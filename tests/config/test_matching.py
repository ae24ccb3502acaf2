"""Which entry a table falls under, however it is named."""

import pytest

from harness.s3_tables import S3Delta
from harness.tables import Delta, Iceberg


@pytest.fixture
def explain(dredge):
    def explain(config, *args, **options):
        return dredge.json("config", "explain", "--config", config, *args, **options)

    return explain


def test_a_path_matches_in_any_spelling(explain, write, tmp_path):
    home = tmp_path / "odd [1]"
    Delta(tmp_path / "plain/lake/events").fill(commits=1)
    (tmp_path / "plain").rename(home)
    table = Delta(home / "lake/events")
    (tmp_path / "door").symlink_to(home / "lake")
    config = write("tables: [{path: 'lake/*', tier: p1}, {path: '/**', tier: p3}]", "odd [1]/dredge.yaml")
    for name in [
        f"{table.folder}/",
        f"file://{table.folder}",
        "odd [1]/./lake//events",
        "door/events",
        "door/../lake/events",
    ]:
        assert explain(config, name, cwd=tmp_path)["tier"] == "p1", name
    assert explain("../../dredge.yaml", ".", cwd=table.folder)["tier"] == "p1"

    (tmp_path / "links").mkdir()
    (tmp_path / "links/alias").symlink_to(table.folder)
    for pattern, tier in [
        ("door/ev*", "p1"),
        ("links/*", "p1"),
        ("links/alias", "p1"),
        ("'**/events'", "p1"),
        ("'*/events'", "p1"),  # Through the door.
        ("'odd*/*'", "unlisted"),
        ("door/events/*", "unlisted"),
    ]:
        assert explain(write(f"tables: [{{path: {pattern}, tier: p1}}]"), table.folder)["tier"] == tier, (
            pattern
        )


def test_the_first_entry_that_does_not_exclude_it_wins(explain, write, tmp_path):
    table = Delta(tmp_path / "lake/events_tmp").fill(commits=1)
    for exclude, line in [("other", 2), ("'*_tmp'", 3), ("lake/events*", 3)]:
        config = write(f"tables:\n- {{path: lake/*, exclude: [{exclude}]}}\n- path: lake/e*\n- path: lake/*")
        assert explain(config, *table.args)["entry_line"] == line


def test_a_link_is_excluded_by_its_path(explain, write, tmp_path):
    Delta(tmp_path / "disk/legal").fill(commits=1)
    link = tmp_path / "lake/legal"
    link.parent.mkdir()
    link.symlink_to(tmp_path / "disk/legal")
    assert explain(write(f"tables: [{{path: lake/*, exclude: {link}}}]"), link)["tier"] == "unlisted"


def test_a_catalog_matches_by_its_name_or_its_uri(dredge, explain, write, tmp_path):
    table = Iceberg(tmp_path / "lake").fill(commits=1)
    other = Iceberg(tmp_path / "other").fill(commits=1)
    (tmp_path / "door").symlink_to(table.root)
    (tmp_path / ".pyiceberg.yaml").write_text(
        f"catalog: {{prod: {{uri: '{other.args[1]}'}}, default: {{uri: '{table.args[1]}'}}}}"
    )
    config = write(
        """
        catalogs: {prod: {uri: "sqlite:///lake/catalog.db", catalog-name: default}}
        tables: [{catalog: prod, match: "shop.*", tier: p1}]
        """
    )
    for args in [
        ["--catalog", "prod", "shop.events"],
        ["--catalog", "default", "shop.events"],
        ["--catalog", "sqlite:///../door/catalog.db", "shop.events"],
        ["--catalog", table.args[1], "default:shop.events"],
    ]:
        report = explain(config, *args, cwd=other.root, env={"PYICEBERG_HOME": tmp_path})
        assert (report["tier"], report["version"]) == ("p1", str(table.version())), args
    assert explain(config, *other.args)["tier"] == "unlisted"
    assert explain(write("tables: [{path: other/shop/*, tier: p3}]"), *other.args)["tier"] == "p3"


def test_a_path_entry_brings_its_stores_properties(dredge, write, s3, tmp_path):
    table = S3Delta(s3, tmp_path).fill()
    entry = f"path: 's3a://{table.bucket}/shop/*/', properties: {s3.properties}"
    dredge("compact", *table.args, "--config", write(f"tables: [{{{entry}}}]"), status=3)
    config = write(f"tables: [{{{entry}, assume-safe-writers: true}}]")
    assert dredge.json("compact", f"{table.location}/", "--config", config)["tier"] == "p2"
    assert len(table.data_files()) == 1


def test_each_entry_is_searched_with_its_own_stores_properties(dredge, write, s3, tmp_path):
    table = S3Delta(s3, tmp_path).fill(commits=1)
    config = write(f"tables: [{{path: 's3://{table.bucket}/shop/[a-z]*', properties: {s3.properties}}}]")
    assert [one["table"] for one in dredge.json("inspect", "--config", config)["tables"]] == [table.location]
    assert dredge.json("doctor", "--config", config, "--dry-run")["failed_checks"] == 0


def test_explain_says_where_each_value_comes_from(dredge, explain, write, tmp_path):
    properties = {"history.expire.min-snapshots-to-keep": "50", "write.target-file-size-bytes": str(1 << 26)}
    table = Iceberg(tmp_path / "lake", properties=properties).fill(commits=1)
    table.load().manage_snapshots().create_tag(table.version(), "audit").commit()
    table.load().manage_snapshots().create_branch(table.version(), "staging").commit()
    config = write(
        """\
        catalogs: {prod: {uri: "sqlite:///lake/catalog.db"}}
        tiers:
          gold:
            based-on: p3
            longest-job: 5d
            canary: {match: shop.events, set: {priority: 7, active-within: 2d}}
          p3: {windows: ["Fri-Mon 23:00-01:30"]}
        tables:
          - {catalog: prod, match: "*", tier: gold, owner: shop, override: {active-within: 8d}}
        """
    )
    report = explain(config, "--catalog", "prod", "shop.events")
    assert [report[key] for key in ["tier", "owner", "canary", "entry_line"]] == ["gold", "shop", True, 9]
    assert (report["branches"], report["tags"]) == (["staging"], ["audit"])
    values = {key: (one["value"], one["source"], one["line"]) for key, one in report["values"].items()}
    expected = {
        "small-file-debt-within": ("7d", "built_in", None),
        "windows": ("Mon,Fri-Sun 23:00-01:30", "tier", 7),
        "longest-job": ("5d", "tier", 5),
        "priority": ("7", "canary", 6),
        "active-within": ("8d", "override", 9),
        "min-snapshots": ("50", "table_property", None),
        "target-file-size": ("64MiB", "table_property", None),
        "snapshot-retention": ("5d", "format_default", None),
        "orphan-min-age": ("11d", "derived", None),
    }
    assert {key: values[key] for key in expected} == expected
    text = dredge("config", "explain", "--config", config, *table.args).stdout
    assert "table property, history.expire.min-snapshots-to-keep; the profile has 5" in text
