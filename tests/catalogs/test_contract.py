"""What holds for every catalog. PyIceberg writes the tables, races dredge, and judges the result."""

from datetime import timedelta

import pytest

from catalogs.sites import CATALOGS, peeking
from harness.rows import assert_same_rows
from harness.tables import sample_rows
from iceberg.support import EAGER, before_commit, local


def on(*kinds):
    return pytest.mark.parametrize("site", kinds, indirect=True)


everywhere, in_catalogs = on(*CATALOGS, "hint"), on(*CATALOGS)
over_networks = [kind for kind in CATALOGS if kind != "sqlite"]


def operations(table):
    snapshots = sorted(table.load().snapshots(), key=lambda snapshot: snapshot.sequence_number)
    return [snapshot.summary.operation.value for snapshot in snapshots]


def files_of(table):
    return {path for path in local(table.load().location()).rglob("*") if path.is_file()}


def listed(dredge, site, pattern):
    return sorted(table["table"] for table in dredge.json("inspect", *site.args, pattern)["tables"])


@everywhere
def test_a_table_loads_at_its_newest_version_and_what_is_missing_is_not_found(dredge, site):
    table = site.table().fill(2)

    report = dredge.json("inspect", *table.args)

    assert (report["version"], report["data_files"]) == (str(table.version()), 2)
    assert report["uuid"] == str(table.load().metadata.table_uuid)
    for missing in [site.table("absent"), site.table(namespace="absent")]:
        error = dredge.json("compact", *missing.args, status=1)["error"]
        assert error["cause"] == "not_found" and "absent" in error["message"]


@in_catalogs
def test_awkward_names_are_only_text(dredge, site):
    site.catalog.create_namespace(site.namespace)
    for number, name in enumerate(site.awkward_names):
        table = site.table(name)
        location = (site.root / f"plain-{number}").as_uri()  # PyIceberg takes it for a URL.
        site.catalog.create_table(table.name, sample_rows(0, 1).schema, location=location)
        table.fill(2)

        assert dredge.json("inspect", *table.args)["version"] == str(table.version()), name
        dredge("compact", *table.args, *EAGER)

        assert len(table.data_files()) == 1, name
    assert listed(dredge, site, f"{site.namespace}.*") == sorted(
        f"{site.namespace}.{name}" for name in site.awkward_names
    )


@in_catalogs
def test_a_pattern_lists_tables_and_passes_over_whatever_else_the_catalog_holds(dredge, site):
    tables = [site.table("events"), site.table("orders"), site.table(namespace=f"{site.namespace}_old")]
    if site.nests_namespaces:
        tables.append(site.table(namespace=f"{site.namespace}.eu"))
    names = [table.fill(1).name for table in tables]
    others = site.add_non_tables()

    assert listed(dredge, site, f"{site.namespace}*") == sorted(names)
    assert listed(dredge, site, f"{site.namespace}.*") == sorted(names[:2] + names[3:])
    assert listed(dredge, site, f"{site.namespace}.[o]rder?") == [names[1]]
    assert dredge.json("inspect", *site.args, "absent.*", status=1)["error"]["cause"] == "not_found"
    for name in others:
        assert name.rpartition(".")[2] in dredge("compact", *site.args, name, status=(1, 3)).stderr


@everywhere
def test_a_peek_changes_when_the_table_does_and_reads_no_file(dredge, site):
    table, other = site.table().fill(1), site.table("other").fill(1)
    with peeking(dredge, table.args[-1], site.uri, site.properties) as look:
        first = look()
        other.append(sample_rows(20, 1))
        again = look()
        assert (again.mark, again.listings, again.reads) == (first.mark, 0, 0)
        assert again.stats + again.requests <= 2

        with table.load().transaction() as transaction:
            transaction.set_properties(comment="no new snapshot")
        assert look().mark != first.mark
    with peeking(dredge, site.table("absent").args[-1], site.uri, site.properties) as look:
        assert look() == "not_found"


@everywhere
def test_a_rival_that_commits_first_keeps_its_rows(dredge, site):
    table = site.table().fill(2)

    dredge("compact", *table.args, *EAGER, hook=before_commit(lambda: table.append(sample_rows(40, 5))))

    assert operations(table) == ["append", "append", "append", "replace"]
    assert len(table.data_files()) == 2
    assert_same_rows(table.read(), sample_rows(0, 45))


@everywhere
def test_a_rival_that_deletes_the_same_files_first_is_not_undone(dredge, site):
    table = site.table().fill(2)

    dredge("compact", *table.args, *EAGER, hook=before_commit(lambda: table.delete("id >= 20")), status=4)

    assert "replace" not in operations(table)
    assert_same_rows(table.read(), sample_rows(0, 20))


@in_catalogs
def test_a_table_that_is_made_anew_meanwhile_is_left_alone(dredge, site):
    table = site.table().fill(2)

    def replace():
        site.catalog.drop_table(table.name)
        table.fill(2, 1)  # As many commits, so that a count of versions cannot tell.

    dredge("compact", *table.args, *EAGER, hook=before_commit(replace), status=4)

    assert operations(table) == ["append", "append"]
    assert_same_rows(table.read(), sample_rows(0, 2))


@on(*over_networks, "hint")
def test_a_commit_whose_reply_is_lost_is_found_and_not_repeated(dredge, site):
    table = site.table().fill(2)

    with site.losing(table, "reply") as (args, options):
        report = dredge.json("compact", *args, *EAGER, **options)

    assert report["outcome"] == "done"
    if not site.catalog:
        table.catalog.advance_hint()
    assert operations(table) == ["append", "append", "replace"]
    assert_same_rows(table.read(), sample_rows(0, 40))


@on(*over_networks)
def test_a_commit_that_is_lost_on_its_way_stays_unknown_and_nothing_is_deleted(dredge, site):
    table = site.table().fill(2)
    before = files_of(table)

    with site.losing(table, "request") as (args, options):
        report = dredge.json("compact", *args, *EAGER, status=5, **options)

    assert report["outcome"] == "unknown" and operations(table) == ["append", "append"]
    assert files_of(table) > before
    assert {".parquet", ".avro"} <= {path.suffix for path in files_of(table) - before}
    dredge("compact", *table.args, *EAGER)
    assert_same_rows(table.read(), sample_rows(0, 40))


@everywhere
def test_every_action_works(dredge, site):
    table = site.table(properties={"write.metadata.previous-versions-max": "1"}).fill(3)
    sources, digest = table.data_files(), dredge.json("verify", *table.args)["digest"]
    stray = sources[0].with_name("stray.parquet")
    stray.write_bytes(b"left by a writer that failed")

    def act(*command, days=0):
        report = dredge.json(*command, *table.args, later=timedelta(days=days))
        assert report["outcome"] == "done", command
        assert_same_rows(table.read(), sample_rows(0, 60))

    act("rewrite-manifests")
    assert len(table.load().current_snapshot().manifests(table.load().io)) == 1
    act("compact", *EAGER)
    assert len(table.data_files()) == 1
    assert str(table.version()) in dredge("history", *table.args).stdout

    lease = dredge.json("lease", "acquire", *table.args, "--reader", "--holder", "me", "--ttl", "1h")["id"]
    dredge("lease", "release", *table.args, lease)

    act("expire", "--yes", days=30)
    assert operations(table) == ["replace"] and not any(path.exists() for path in sources)
    before = {path for path in files_of(table) if path.suffix == ".json"}
    act("clean-metadata", "--yes", days=30)
    assert before - files_of(table)
    act("orphans", "mark", days=30)
    act("orphans", "sweep", "--yes", days=32)
    assert not stray.exists()
    assert dredge.json("verify", *table.args)["digest"] == digest


@in_catalogs
def test_another_table_of_the_catalog_in_the_same_folder_stops_a_search_for_orphans(dredge, site):
    table, lodger = site.table().fill(1), site.table("lodger")
    site.catalog.create_table(lodger.name, sample_rows(0, 1).schema, location=f"{table.load().location()}/in")

    assert lodger.name in dredge("orphans", "mark", *table.args, status=3).stderr


@in_catalogs
def test_doctor_finds_nothing_wrong(dredge, site):
    checks = dredge.json("doctor", *site.table().fill(1).args)["checks"]

    assert {check["status"] for check in checks} == {"ok"}
    assert {"catalog", "table", "commit", "write"} <= {check["check"] for check in checks}
