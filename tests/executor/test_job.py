"""How a job is chosen, started and ended, with a spark-submit that is not Spark's."""

import os
import platform
import signal
import time
from pathlib import Path

import pytest

from harness.procfs import family, proc_file
from harness.rows import assert_same_rows, folder_snapshot
from harness.service import Service, until, write_config
from harness.tables import sample_rows

ROWS = sample_rows(0, 100, partitions=2)


def tier_config(tmp_path, table, **spark):
    tier = {"executor": "spark", "spark": spark}
    return write_config(tmp_path / "dredge.yaml", {"tables": [{"path": table.folder}], "tiers": {"p2": tier}})


def have_ended(pids):
    return not any(proc_file(pid, "cmdline") for pid in pids)


def test_options_come_after_the_tiers_and_stay_single_words(dredge, fake, delta, tmp_path):
    submit = os.path.relpath(fake.submit, tmp_path)
    config = tier_config(tmp_path, delta, submit=submit, master="yarn", conf=["a=1"], args=["--queue", "etl"])
    options = ["--spark-conf=a=$(b c)", "--spark-arg=--verbose", "--spark-master=k8s://x", "--executor=spark"]
    text = dredge("compact", *delta.args, "--config", config, *options).stdout
    assert fake.submitted["args"][:-1] == [
        *[
            "--name",
            f"dredge compact {delta.folder}",
            "--deploy-mode",
            "client",
            "--queue",
            "etl",
            "--verbose",
        ],
        *["--master", "k8s://x", "--conf", "a=1", "--conf", "a=$(b c)"],
    ]
    assert "2 tasks in app-fake on fake" in text
    assert_same_rows(delta.read(), ROWS)


def test_a_tier_starts_no_job_for_a_small_backlog(dredge, fake, delta, tmp_path):
    size = sum(file.stat().st_size for file in delta.data_files())
    for least, executor in [(size, "spark"), (size + 1, "local")]:
        config = tier_config(tmp_path, delta, submit=fake.submit, **{"min-bytes": f"{least}B"})
        assert dredge.json("compact", *delta.args, "--config", config, "--dry-run")["executor"] == executor
    assert "No Spark job: work below" in dredge("compact", *delta.args, "--config", config).stdout
    assert not fake.submitted and len(delta.data_files()) == 2


def test_bad_options_and_keys_are_named_and_secrets_are_not(dredge, fake, delta, tmp_path):
    for options, words in [
        (["--spark-master=yarn"], "need --executor spark"),
        (["--executor=spark", "--spark-submit=/no/such"], "cannot run /no/such: No such file"),
        ([*fake.args, "--spark-arg=--deploy-mode", "--spark-arg=cluster"], "cannot be cluster"),
        ([*fake.args, "--spark-conf=spark.hadoop.fs.s3a.secret.key=hunter22"], "--properties-file"),
        ([*fake.args, "--spark-arg=--conf=spark.executorEnv.AWS_SESSION_TOKEN=hunter22"], "sets a secret"),
        (
            [*fake.args, "--set=s3.secret-access-key=hunter22", "--spark-conf=a=hunter22"],
            "a secret of dredge's",
        ),
        ([*fake.args, "--spark-conf=spark.sql.catalog.lake.s3.sse.key=hunter22"], "sets a secret"),
        ([*fake.args, "--spark-conf=javaOptions=-Da=b -DkeyStorePassword=hunter22 -Dc=d"], "sets a secret"),
        ([*fake.args, "--set=s3.session-token=hunter22==", "--spark-conf=a=hunter22=="], "a secret of"),
        ([*fake.args, "--set=token=hunter22", "--spark-conf=a=-Db=hunter22 -Dc=d"], "a secret of"),
        ([*fake.args, "--set=token=hunter22", "--spark-arg=hunter22"], "a secret of"),
        ([*fake.args, "--set=token=hunter22", "--spark-master=k8s://me:hunter22@x"], "a secret of"),
        ([*fake.args, "--spark-worker-memory=1MiB"], "at least 32MiB"),
        ([*fake.args, "--spark-log=/no/such/log"], "/no/such/log"),
    ]:
        result = dredge("compact", *delta.args, *options, f"--spill-dir={tmp_path}", status=2)
        assert words in result.stderr and "hunter22" not in result.stdout + result.stderr
    for spark, words in [
        ({"conf": ["x"]}, "KEY=VALUE"),
        ({"conf": ["ssl.keyPassword=hunter22"]}, "a secret"),
    ]:
        message = dredge("config", "check", tier_config(tmp_path, delta, **spark), status=2).stderr
        assert words in message and "hunter22" not in message
    assert not fake.submitted and not list(tmp_path.glob("dredge-spark-*"))


def test_spark_inherits_no_variable_with_a_secret_inside(dredge, fake, delta):
    holders = {"WHOLE": "hunter22", "LAKE_URI": "postgresql://me:hunter22@db/lake", "H": "Bearer hunter22"}
    env = holders | {"TOOLS": "/opt/hunter22/bin"}  # A weak password may be any word.
    dredge("compact", *delta.args, *fake.args, "--set=password=hunter22", env=env)
    assert env.keys() & fake.submitted["env"].keys() == {"TOOLS"}


def test_a_submit_that_fails_is_quoted(dredge, fake, delta, tmp_path):
    fake.replace_with("echo starting; echo 'Error: no queue etl' >&2; echo '  at Main'; echo bye; exit 3")
    result = dredge("compact", *delta.args, *fake.args, f"--spark-log={tmp_path}/log", status=1)
    assert "ended with status 3 before the work was done: Error: no queue etl\n" in result.stderr
    assert (tmp_path / "log").read_text().startswith("starting\n")


def test_another_architecture_is_refused_by_name(dredge, fake, delta):
    @fake.does
    def run_elsewhere(task):
        platform.machine = lambda: "sparc64"
        return task.run()

    message = dredge("compact", *delta.args, *fake.args, status=3).stderr
    assert f"is Linux sparc64, and this dredge is built for Linux {platform.machine()}" in message


def test_what_came_before_the_job_failed_is_committed(dredge, fake, delta):
    @fake.does
    def spoil_the_second(task):
        task.order = task.order[: -1 if task.number == 2 else None]
        return task.run()

    report = dredge.json("compact", *delta.args, *fake.args, status=7)
    assert "the Spark job failed: dredge worker on" in report["error"]["message"]
    assert "ended with status 1. dredge: corrupt: standard input" in report["error"]["message"]
    assert report["removed_files"] == 5 and [skip["cause"] for skip in report["skipped"]] == ["storage"]
    assert_same_rows(delta.read(), ROWS)


def test_a_cluster_that_runs_nothing_is_given_up(dredge, fake, delta):
    fake.replace_with("exec sleep 1000")
    message = dredge("compact", *delta.args, *fake.args, "--spark-wait=300ms", status=1).stderr
    assert "Spark has not started the application for 300 ms" in message


@pytest.mark.slow
def test_the_wait_is_for_a_task_to_run_and_not_for_it_to_end(dredge, fake, delta):
    @fake.does
    def work_long_then_starve(task):
        time.sleep(8)
        task.mark("starved")
        task.wait_for("never")

    message = dredge("compact", *delta.args, *fake.args, "--spark-wait=6s", status=1).stderr
    assert "Spark has run no task for 6" in message and fake.has("starved")


def start_stubborn(fake):
    @fake.does
    def finish_one(task):
        if task.number == 1:
            return task.run()
        os.system("trap '' TERM; cd $FAKE_SPARK; setsid sleep 1000 & echo $! >pid; mv pid daemon")
        task.wait_for("never")


def processes_of(fake, pid):
    fake.wait_for("daemon")
    pids = family(pid)
    assert {fake.submitted["pid"], int((fake.folder / "daemon").read_text())} < set(pids)
    return pids


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_of_the_job_outlives_dredge(dredge, fake, delta, tmp_path, number):
    start_stubborn(fake)
    run = dredge.start("compact", *delta.args, *fake.args, f"--spill-dir={tmp_path}")
    pids = processes_of(fake, run.process.pid)
    assert [folder.stat().st_mode & 0o777 for folder in tmp_path.glob("dredge-spark-*")] == [0o700]
    run.signal(number)
    if number == signal.SIGTERM:
        assert "cancelled" in run.wait(status=1).stderr and have_ended(pids) and fake.has("stopped")
    until(lambda: have_ended(pids) and not list(tmp_path.glob("dredge-spark-*")))
    assert delta.version() == 4


@pytest.mark.slow
def test_a_pause_stops_the_job_without_waiting_for_a_batch(dredge, fake, delta):
    @fake.does
    def never_end(task):
        task.mark("running")
        task.wait_for("never")

    before = folder_snapshot(delta.folder / "_delta_log")
    run = dredge.start("compact", *delta.args, *fake.args, "--json")
    fake.wait_for("running")
    dredge("pause", *delta.args)
    assert run.wait(status=3).json["outcome"] == "paused" and fake.has("stopped")
    assert folder_snapshot(delta.folder / "_delta_log") == before


def test_the_service_uses_the_tiers_executor_and_takes_the_job_with_it(dredge, fake, delta, tmp_path):
    config = tier_config(tmp_path, delta, submit=fake.submit, **{"min-bytes": 0})
    start_stubborn(fake)
    with Service(dredge, config) as service:
        pids = processes_of(fake, service.pid)
        descriptors = Path(f"/proc/{fake.submitted['pid']}/fd").iterdir()
        assert not any("memfd" in str(d.resolve()) for d in descriptors)  # The configuration's.
        service.stop(signal.SIGKILL)
    until(lambda: have_ended(pids))

    @fake.does
    def work(task):
        return task.run()

    with Service(dredge, config) as service:
        service.wait_for("job_ended", action="compact", outcome="done")
    assert fake.submitted["pid"] not in pids and len(delta.data_files()) == 2
    assert_same_rows(delta.read(), ROWS)
