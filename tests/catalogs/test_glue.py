"""What is Glue's own. moto emulates it, and a proxy compares versions, pages listings and injects faults."""

import json

import pytest

from harness.moto import action, as_glue, refusal
from harness.proxy import RESET, Reply
from harness.rows import assert_same_rows
from harness.tables import sample_rows
from iceberg.expiry import AT_ONCE
from iceberg.support import EAGER


def files_in(site):
    return {path for path in site.root.rglob("*") if path.is_file()}


def answering(reply):
    return lambda request: reply


def editing(edit):
    def handler(request):
        reply = as_glue(request)
        document = json.loads(reply.body or "{}")
        edit(request, document)
        return Reply(reply.status, json.dumps(document).encode())

    return handler


def test_s12_a_commit_that_landed_without_a_reply_is_found_and_nothing_is_deleted(dredge, glue_site):
    """Glue applies the update and drops the connection. A resend would conflict with that very commit."""
    table, at_commit = glue_site.table().fill(2), set()

    def apply_and_drop(request):
        assert as_glue(request).status == 200
        assert b"ConcurrentModification" in as_glue(request).body
        at_commit.update(files_in(glue_site))
        return RESET

    glue_site.disturb("UpdateTable", apply_and_drop)
    assert dredge.json("compact", *table.args, *EAGER)["outcome"] == "done"

    assert len(glue_site.sent("UpdateTable")) == 1 and files_in(glue_site) == at_commit
    assert len(table.data_files()) == 1
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_s12_a_commit_that_a_middlebox_sends_twice_is_not_taken_for_a_rival(dredge, glue_site):
    table = glue_site.table().fill(2)
    glue_site.disturb("UpdateTable", lambda request: as_glue(request) and as_glue(request))

    assert dredge.json("compact", *table.args, *EAGER)["outcome"] == "done"

    assert len(table.load().snapshots()) == 3
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_s12_an_expiry_that_lands_after_it_was_called_a_conflict_keeps_its_metadata_file(dredge, glue_site):
    table = glue_site.table().fill(2)
    glue_site.disturb(
        "UpdateTable",
        answering(refusal("ConcurrentModificationException")),
        lambda request: as_glue(glue_site.sent("UpdateTable")[0]) and as_glue(request),
    )

    dredge("expire", *table.args, *AT_ONCE, "--yes")

    assert [request.status for request in glue_site.sent("UpdateTable")] == [400, 400]
    assert len(table.load().snapshots()) == 1
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_a_rival_between_the_last_look_and_the_update_is_caught_by_the_version(dredge, glue_site):
    table = glue_site.table().fill(2)
    glue_site.disturb("UpdateTable", lambda request: table.append(sample_rows(40, 5)) or as_glue(request))

    dredge("compact", *table.args, *EAGER)

    assert [request.status for request in glue_site.sent("UpdateTable")] == [400, 200]
    assert json.loads(glue_site.sent("UpdateTable")[0].body)["SkipArchive"] is True
    assert_same_rows(table.read(), sample_rows(0, 45))


def test_only_a_definite_refusal_is_cleaned_up_after_or_sent_again(dredge, glue_site):
    table = glue_site.table().fill(2)
    before = files_in(glue_site)
    glue_site.disturb("UpdateTable", answering(refusal("AccessDeniedException", "echo glue-secret-key")))
    error = dredge.json("compact", *table.args, *EAGER, status=1)["error"]
    assert error["cause"] == "permission" and files_in(glue_site) == before
    assert "glue:UpdateTable" in error["message"] and "echo ***" in error["message"]

    vague = [
        refusal("OperationTimeoutException"),
        refusal("ThrottlingException", status=503),
        Reply(200, b"<p>"),
        refusal("InternalServiceException", status=200),
    ]
    for count, reply in enumerate(vague, start=2):
        before = files_in(glue_site)
        glue_site.disturb("UpdateTable", answering(reply))
        assert dredge.json("compact", *table.args, *EAGER, status=5)["outcome"] == "unknown"
        assert files_in(glue_site) > before and len(glue_site.sent("UpdateTable")) == count

    glue_site.disturb("UpdateTable", answering(refusal("aws#ThrottlingException")), answering(Reply(429)))
    dredge("compact", *table.args, *EAGER)
    assert len(table.load().snapshots()) == 3
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_keys_that_expire_before_the_commit_are_fetched_again(dredge, glue_site, tmp_path):
    table, profile = glue_site.table().fill(2), tmp_path / "credentials"

    def give_keys(name):
        return profile.write_text(f"[default]\naws_access_key_id={name}\naws_secret_access_key={name}-secret")

    give_keys("first")
    glue_site.disturb("UpdateTable", lambda request: give_keys("second") and refusal("ExpiredTokenException"))
    unset = ["--set=glue.access-key-id=", "--set=glue.secret-access-key="]

    dredge("compact", *table.args, *EAGER, *unset, env={"AWS_SHARED_CREDENTIALS_FILE": profile})

    first, second = (request.headers["authorization"] for request in glue_site.sent("UpdateTable"))
    assert "Credential=first/" in first and "Credential=second/" in second
    assert_same_rows(table.read(), sample_rows(0, 40))


def test_a_commit_changes_only_the_two_pointers_of_the_definition(dredge, glue_site):
    table = glue_site.table().fill(2)
    client, database = glue_site.client, glue_site.namespace
    takes = client.meta.service_model.shape_for("TableInput").members

    def definition():
        return {
            k: v
            for k, v in client.get_table(DatabaseName=database, Name="events")["Table"].items()
            if k in takes
        }

    extras = {"Description": "größe", "Owner": "me", "Retention": 7, "LastAccessTime": 1700000000}
    extras |= {"PartitionKeys": [{"Name": "day", "Type": "date"}], "ViewOriginalText": "x"}
    extras["Parameters"] = definition()["Parameters"] | {"team": "shop", "table_type": "Iceberg"}
    client.update_table(DatabaseName=database, TableInput=definition() | extras)
    expected = definition()

    options = glue_site.args_for("glue://eu-west-1/123456789012", **{"glue.skip-archive": "false"})
    dredge("compact", *options, table.name, *EAGER)

    expected["Parameters"]["previous_metadata_location"] = expected["Parameters"]["metadata_location"]
    expected["Parameters"]["metadata_location"] = table.load().metadata_location
    assert definition() == expected and len(table.data_files()) == 1
    update = json.loads(glue_site.sent("UpdateTable")[0].body)
    assert update["TableInput"].keys() <= takes.keys()
    assert (update["SkipArchive"], update["CatalogId"]) == (False, "123456789012")


def test_a_commit_that_could_be_overwritten_or_is_anothers_to_make_is_refused(dredge, glue_site):
    table = glue_site.table().fill(2)
    before = files_in(glue_site)
    assert "lock manager" in dredge("compact", *table.args, *EAGER, "--set=lock.table=locks", status=3).stderr
    for change, words in [({"VersionId": None}, "no VersionId"), ({"FederatedTable": {}}, "federated")]:
        glue_site.proxy.handler = editing(
            lambda _, reply, change=change: reply.get("Table", {}).update(change)
        )
        assert words in dredge("compact", *table.args, *EAGER, status=3).stderr
    assert files_in(glue_site) == before and not glue_site.sent("UpdateTable")


def test_listings_are_followed_to_their_last_page_and_a_failed_one_is_not_taken_for_empty(dredge, glue_site):
    tables = [glue_site.table(name, space).fill(1) for name, space in ["xa", "xb", "yb"]]

    def page(request, reply):
        for key in reply.keys() & {"TableList", "DatabaseList"}:
            at = int(json.loads(request.body).get("NextToken", 0))
            reply |= {
                key: reply[key][at : at + 1],
                "NextToken": str(at + 1) if at < len(reply[key]) else None,
            }

    glue_site.proxy.handler = editing(page)
    assert len(dredge.json("inspect", *glue_site.args, "*")["tables"]) == 3

    glue_site.proxy.handler = editing(lambda _, reply: reply.update(NextToken="again"))
    assert "does not end" in dredge("inspect", *glue_site.args, "*", status=1).stderr

    def deny_b(request):
        is_denied = action(request) == "GetTables" and json.loads(request.body)["DatabaseName"] == "b"
        return refusal("AccessDeniedException") if is_denied else as_glue(request)

    glue_site.proxy.handler = deny_b
    report = dredge.json("inspect", *glue_site.args, "*", status=7)
    assert len(report["tables"]) == len(report["not_searched"]) == 1
    assert "database b" in dredge("orphans", "mark", *tables[0].args, status=(1, 3)).stderr


def test_a_catalog_of_pyicebergs_works_by_name_and_reads_outlast_faults(dredge, glue_site):
    table = glue_site.table().fill(1)
    settings = glue_site.properties | {"type": "glue", "glue.region": "eu-west-1", "glue.id": "42"}
    (glue_site.root / ".pyiceberg.yaml").write_text(json.dumps({"catalog": {"prod": settings}}))
    glue_site.disturb(
        "GetTable", answering(RESET), answering(refusal("InternalServiceException", status=500))
    )

    report = dredge.json("inspect", "--catalog", "prod", table.name, env={"PYICEBERG_HOME": glue_site.root})

    assert report["version"] == str(table.version())
    assert {json.loads(request.body)["CatalogId"] for request in glue_site.proxy.requests} == {"42"}


@pytest.mark.parametrize(
    ("uri", "status", "words"),
    [
        ("glue://", 2, "no region"),
        ("glue://a.b", 2, "not the name of"),
        ("glue://eu-west-1", 1, "glue.endpoint"),
    ],
)
def test_a_bad_address_says_what_to_change(dredge, uri, status, words):
    env = {"AWS_ACCESS_KEY_ID": "some-id", "AWS_SECRET_ACCESS_KEY": "some-secret"}
    options = ["--catalog", uri, "--set=glue.endpoint=http://127.0.0.1:1"]
    assert words in dredge("inspect", *options, "shop.events", env=env, status=status).stderr
