"""A real standalone cluster against MinIO. A job costs three JVMs, so each of the few shows much."""

import base64
import io
import json
import re
import threading

import pyarrow.parquet as pq
import pytest

from executor import backlogs
from harness.procfs import family, proc_file
from harness.rows import assert_same_rows
from harness.servers import free_port, get_text
from harness.service import PATIENCE_SECONDS, until
from harness.spark_cluster import HOSTS, dredge_workers, standalone

pytestmark = pytest.mark.spark

SAFE = "--assume-safe-writers"
OUTPUT = re.compile(r"(dredge-.*-\d+)-([0-9a-f]{16})-\d+\.parquet$")  # The task, and the attempt.
BOTH_EXECUTORS_FIRST = {
    "spark.cores.max": 2,
    "spark.scheduler.minRegisteredResourcesRatio": 1,
    "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{PATIENCE_SECONDS}s",
}


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    with standalone(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    shared_cluster.mend()
    return shared_cluster


class Gate:
    """Holds the first `count` attempts in their proof: each has written its file, and wants it back."""

    def __init__(self, proxy, count):
        self.held, self._count, self._opened, self._lock = set(), count, threading.Event(), threading.Lock()
        proxy.handler = self._handle

    def _handle(self, request):
        if request.method == "GET" and (output := OUTPUT.search(request.path)):
            with self._lock:
                if len(self.held) < self._count:
                    self.held.add(output.groups())
            if output.groups() in self.held:
                self._opened.wait()
        return request.forward()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._opened.set()


def attempts(names):
    return {found.groups() for name in names if (found := OUTPUT.search(str(name)))}


def compacted_locally(dredge, make, s3, root, *options):
    """The digest of a twin."""
    twin, _ = make(s3, root / "twin")
    assert dredge.json("compact", *twin.args, SAFE, *options, env=s3.env)["executor"] == "local"
    return dredge.json("verify", *twin.args, env=s3.env)["digest"]


def assert_compacted(dredge, table, rows, digest, report):
    assert (report["outcome"], report["executor"]) == ("done", "spark")
    assert report["spark"]["application_id"].startswith("app-") and report["deleted_rows"] == 8
    assert dredge.json("verify", *table.args, env=table.s3.env)["digest"] == digest
    assert dredge.json("inspect", *table.args, env=table.s3.env)["delete_files"] == 0
    assert len(attempts(table.data_files())) == len(table.data_files()) == backlogs.PARTITIONS
    assert_same_rows(table.read(), rows)
    assert_same_rows(table.read("id >= 190"), [row for row in rows if row["id"] >= 190])  # By the statistics.


def spellings(secret):
    """As it is, and as the middle of any Base64 text that holds it."""
    encoded = [base64.b64encode(bytes(shift) + secret.encode())[4:-4] for shift in range(3)]
    return [secret.encode(), *encoded]


def assert_no_secret(keys, places):
    wanted = [spelling for secret in (keys.secret, keys.token, keys.key_id) for spelling in spellings(secret)]
    assert [name for name, content in places.items() if any(w in content for w in wanted)] == []


def files_below(*folders):
    return {path: path.read_bytes() for top in folders for path in top.rglob("*") if path.is_file()}


def pages_of_ui(port):
    root = f"http://127.0.0.1:{port}/api/v1/applications"
    (application,) = json.loads(get_text(root))
    routes = ["environment", "jobs", "stages?details=true", "allexecutors", "storage/rdd"]
    return {route: get_text(f"{root}/{application['id']}/{route}").encode() for route in routes}


@pytest.mark.parametrize(("make", "options"), [(backlogs.delta, []), (backlogs.iceberg, ["--sort=id desc"])])
def test_a_worker_is_killed_midway_and_no_secret_shows(
    dredge, cluster, s3, s3_proxy, tmp_path, make, options
):
    table, rows = make(s3, tmp_path)
    digest = compacted_locally(dredge, make, s3, tmp_path, *options)
    keys, ui_port, traces = s3.allowed("*").via(s3_proxy.url), free_port(), tmp_path / "traces"
    traces.mkdir()
    conf = BOTH_EXECUTORS_FIRST | {
        "spark.ui.enabled": "true",
        "spark.ui.port": ui_port,
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.dir": traces.as_uri(),
        "spark.redaction.regex": "nothing-at-all",  # Spark's own masking must not be what hides them.
    }
    places = [f"--spark-log={traces}/spark.log", f"--spill-dir={traces}"]
    command = ["compact", *table.args, SAFE, "--json", *options, *places, *cluster.args(conf)]
    with Gate(s3_proxy, count=2) as gate:
        run = dredge.start(*command, env=keys.env | cluster.env)
        until(lambda: len(gate.held) == 2 or run.process.poll() is not None)
        assert gate.held and gate.held == attempts(table.keys()), run.stderr()

        (victim,) = dredge_workers(cluster.workers[HOSTS[1]])
        mapped = {
            line.split()[-1] for line in proc_file(victim, "maps").decode().splitlines() if ".so" in line
        }
        assert len(mapped) > 10 and all(path.startswith(str(cluster.folder)) for path in mapped)

        dredge_pid, warden, *submitted = family(run.process.pid)
        others = [
            *submitted,
            *(pid for top in [cluster.master, *cluster.workers.values()] for pid in family(top)),
        ]
        assert keys.secret.encode() in proc_file(dredge_pid, "environ")  # The search can find them.
        assert_no_secret(keys, {pid: proc_file(pid, "cmdline") for pid in [dredge_pid, warden, *others]})
        assert_no_secret(keys, {pid: proc_file(pid, "environ") for pid in others})
        pages = pages_of_ui(ui_port)
        assert table.location.encode() in pages["environment"]
        assert_no_secret(keys, pages | files_below(cluster.folder, traces))
        cluster.kill(HOSTS[1])
    result = run.wait()

    assert_compacted(dredge, table, rows, digest, result.json)
    ((lost_task, _),) = attempts(table.keys()) - attempts(table.data_files())
    assert lost_task in {task for task, _ in gate.held} & {task for task, _ in attempts(table.data_files())}
    written = files_below(cluster.folder, traces)
    assert any(
        b"ExecutorLostFailure" in content for path, content in written.items() if "events" in path.name
    )
    assert_no_secret(keys, written | {"output": (result.stdout + result.stderr).encode()})
    assert not any(proc_file(pid, "cmdline") for pid in [warden, *submitted])
    assert not list(traces.glob("dredge-spark-*"))
    for path in table.data_files() if options else []:
        ids = pq.read_table(io.BytesIO(table.get(str(path))))["id"].to_pylist()
        assert ids == sorted(ids, reverse=True)


def test_a_speculative_copy_overtakes_a_slow_task(dredge, cluster, s3, s3_proxy, tmp_path):
    table, rows = backlogs.delta(s3, tmp_path)
    digest = compacted_locally(dredge, backlogs.delta, s3, tmp_path, "--zorder=id,amount")
    conf = BOTH_EXECUTORS_FIRST | {"spark.speculation": "true", "spark.speculation.quantile": 0.5}
    conf |= {"spark.speculation.multiplier": 1.1, "spark.speculation.efficiency.enabled": "false"}
    with Gate(s3_proxy, count=1) as gate:
        command = ["compact", *table.args, SAFE, "--zorder=id,amount", *cluster.args(conf)]
        report = dredge.json(*command, env=s3.via(s3_proxy.url).env | cluster.env)
    assert_compacted(dredge, table, rows, digest, report)
    ((slow_task, _),) = gate.held
    committed = attempts(table.data_files())
    assert slow_task in {task for task, _ in committed} and not gate.held & committed
    # The loser is stopped, and takes its file with it.
    until(lambda: attempts(table.keys()) == committed, lambda: str(table.keys()))
