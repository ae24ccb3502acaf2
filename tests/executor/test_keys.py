"""Which keys reach the workers, and what happens when those lapse or the store lies."""

import inspect
import re
import ssl

import pytest

from executor import backlogs
from harness.proxy import Proxy, Reply
from harness.rows import assert_same_rows
from harness.s3_tables import S3Delta
from harness.servers import self_signed
from harness.service import write_config
from harness.tables import sample_rows
from rest.front import Front
from rest.vendor import Vendor

SAFE = "--assume-safe-writers"


@pytest.fixture
def table(s3, tmp_path):
    return S3Delta(s3, tmp_path).fill(5)


def is_output(request, method):
    return request.method == method and "/dredge-" in request.path and request.path.endswith(".parquet")


def writers(proxy):
    """The ids of the keys that wrote data files."""
    return {Vendor.key_of(request) for request in proxy.requests if is_output(request, "PUT")}


def test_deletes_of_every_kind_reach_the_workers(dredge, fake, s3, tmp_path):
    for make in (backlogs.delta, backlogs.iceberg):
        table, rows = make(s3, tmp_path)
        report = dredge.json("compact", *table.args, SAFE, *fake.args, env=s3.env)
        assert report["deleted_rows"] == 8 and report["requests"]["written_bytes"] > report["added_bytes"]
        assert_same_rows(table.read(), rows)


def test_a_pass_hands_on_the_keys_of_the_configuration(dredge, fake, s3, tmp_path):
    table, rows = backlogs.iceberg(s3, tmp_path)
    config = {
        "catalogs": {"lake": {"uri": table.args[1], **s3.properties, "s3.secret-access-key": "${LAKE_KEY}"}},
        "tables": [{"catalog": "lake", "match": "shop.*", "tier": "p1"}],
        "tiers": {"p1": {"executor": "spark", "spark": {"submit": fake.submit, "min-bytes": 0}}},
    }
    dredge("run", "--config", write_config(tmp_path / "dredge.yaml", config), env={"LAKE_KEY": s3.secret})
    assert fake.submitted and s3.secret not in str(fake.submitted)
    assert len(table.data_files()) == backlogs.PARTITIONS
    assert_same_rows(table.read(), rows)


def test_vended_keys_that_lapse_during_the_job_are_renewed(dredge, fake, rest, s3, s3_proxy, tmp_path):
    @fake.does
    def wait_in_the_queue(task):
        task.mark("queued")
        task.wait_for("go")
        return task.run()

    with Front(tmp_path, rest.warehouse(f"s3://{s3.new_bucket()}", s3)) as front:
        vendor = Vendor(front, s3, s3_proxy)
        table = front.table().fill(5)
        run = dredge.start("compact", *table.args, *fake.args, "--json")
        fake.wait_for("queued")
        vendor.expire()
        fake.mark("go")
        assert run.wait().json["spark"]["tasks"] == 2
        assert writers(s3_proxy) and writers(s3_proxy) <= {
            keys["s3.access-key-id"] for keys in vendor.vended[1:]
        }
        assert not any(secret in str(fake.submitted) for secret in vendor.secrets)
        assert_same_rows(table.read(), sample_rows(0, 100))


def test_workers_with_their_own_keys_are_sent_none(dredge, fake, s3, s3_proxy, table):
    @fake.does
    def record_what_is_sent(task):
        (accesses,) = inspect.getclosurevars(task.function).nonlocals["accesses"].values()
        (task.folder / "sent").write_bytes(accesses)
        return task.run()

    env = s3.via(s3_proxy.url).env | {"ANOTHER_NAME": s3.secret}
    command = ["compact", *table.args, SAFE, *fake.args, "--spark-own-credentials"]
    error = dredge.json(*command, env=env, status=1)["error"]
    assert error["cause"] == "permission" and re.match("the worker on .*AWS credentials", error["message"])
    assert s3.secret not in str(fake.submitted) and s3.key_id not in str(fake.submitted)

    own = s3.allowed("*")
    variables = [f"export {name}={value}" for name, value in own.env.items() if "ENDPOINT" not in name]
    fake.replace_with("\n".join([*variables, fake.submit.read_text()]))
    dredge(*command, env=env)
    sent = (fake.folder / "sent").read_bytes()
    assert s3_proxy.url.encode() in sent and s3.secret.encode() not in sent and s3.key_id.encode() not in sent
    assert writers(s3_proxy) == {own.key_id}
    assert_same_rows(table.read(), sample_rows(0, 100))


def test_a_private_authority_and_the_stores_settings_go_along(dredge, fake, s3, table, tmp_path):
    certificate, key = self_signed(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with Proxy(s3.url, tls=tls) as proxy:
        settings = [f"--set=s3.ca-file={certificate}", "--set=s3.write.storage-class=REDUCED_REDUNDANCY"]
        dredge("compact", *table.args, SAFE, *fake.args, *settings, env=s3.via(proxy.url).env)
        (put,) = [request for request in proxy.requests if is_output(request, "PUT")]
    assert put.headers["x-amz-storage-class"] == "REDUCED_REDUNDANCY"


def test_a_failed_proof_stays_unproven_and_leaves_nothing(dredge, fake, s3, s3_proxy, table):
    def change_a_name(request):
        reply = request.forward()
        changed = reply.body.replace(b"name-5", b"name-X")
        return Reply(reply.status, changed, reply.headers) if is_output(request, "GET") else reply

    s3_proxy.handler, before = change_a_name, table.keys()
    command = ["compact", *table.args, SAFE, *fake.args, "--codec=none"]
    error = dredge.json(*command, env=s3.via(s3_proxy.url).env, status=1)["error"]
    assert error["cause"] == "unproven" and error["message"].startswith("the worker on ")
    assert table.keys() == before


def test_an_output_that_dredge_may_not_look_at_is_not_committed(dredge, fake, s3, s3_proxy, table):
    s3_proxy.handler = lambda request: Reply(403) if is_output(request, "HEAD") else request.forward()
    before = table.keys()
    command = ["compact", *table.args, SAFE, *fake.args]
    error = dredge.json(*command, env=s3.via(s3_proxy.url).env, status=1)["error"]
    assert error["cause"] == "permission" and "/dredge-" in error["message"]
    assert writers(s3_proxy) and table.keys() == before
