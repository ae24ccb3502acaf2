"""One soak, from the first table to the verdict.

The service is killed again and again in the first third. It then has one long life, in which only its jobs
are killed, so that a leak has time to show.
"""

import itertools
import signal
import time
from contextlib import ExitStack

from tests.soak import ageing, gauges, lake
from tests.soak.callers import Caller
from tests.soak.readers import check_retained, read_under_leases
from tests.soak.spark_tables import read_with_spark, spark_session
from tests.soak.stage import PATIENCE_SECONDS, Stage
from tests.soak.supervisor import Supervisor
from tests.soak.tables import between
from tests.soak.writers import FIRST_ROWS, Writer, write_slowly

SABOTAGES = {
    "rows": "delete a row behind the writers' backs",
    "file": "remove a live data file",
    "lease": "release each lease at once",
}
MEMORY_SETTLES_SECONDS = 240  # A shorter life is all warming up.


class Soak:
    def __init__(self, dredge, s3, folder, terms):
        self.stage = Stage(terms, folder)
        self.tables, self.readings = [], []
        self._dredge, self._s3, self._terms = dredge, s3, terms
        self._spark = None
        is_settled = terms.seconds * 2 / 3 >= MEMORY_SETTLES_SECONDS and not dredge.sanitized
        self.flat_gauges = list(gauges.GROWTH_MAX) if is_settled else ["descriptors", "threads"]

    def run(self):
        """Gives the failures."""
        stage, terms, root = self.stage, self._terms, self.stage.folder
        stage.tell("terms", terms=terms)
        with stage.judged("the end"), ExitStack() as stack, stage.judged("the soak"):
            stack.callback(self._dredge.check_reports)
            if terms.has_spark:
                session = spark_session(root / "spark", lake.databases_in(root), self._s3)
                self._spark = stack.enter_context(session)
            self.tables = lake.create_tables(root, terms, self._s3, self._spark)
            config = lake.configure(root, terms, self._s3, self.tables, lake.BUDGETS[0])
            lake.configure(root, terms, self._s3, self.tables, lake.BUDGETS[0], "clients.yaml")
            writers = [Writer(stage, table) for table in self.tables]
            self._supervisor = Supervisor(stage, self._dredge, config, self.tables)
            stack.callback(stage.stop)
            stack.callback(lambda: self._supervisor.life.end(signal.SIGKILL))
            stack.callback(stage.stopping.set)
            self._start_actors(writers)
            self._kill_until_done()
            self._supervisor.watch(0)  # Its death would explain the others' failures.
            if not stage.failures:
                stage.stop()
                self._supervisor.stop()
                self._judge()
        return stage.failures

    def _start_actors(self, writers):
        stage, supervisor = self.stage, self._supervisor
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not supervisor.life.is_ready:
            assert time.monotonic() < deadline, "the service is not ready"
            supervisor.watch(0.05)
        stage.start("marks", ageing.age_marks, stage, stage.folder / "state.db")
        for name in ("first caller", "second caller"):
            stage.start(name, Caller(stage, supervisor, self.tables, name).run)
        for table, writer in zip(self.tables, writers, strict=True):
            stage.start(f"writer of {table.name}", writer.run)
            stage.start(f"files of {table.name}", ageing.age_files, stage, table, writer.abandoned)
            stage.start(f"reader of {table.name}", read_under_leases, stage, self._dredge, table)
            if table.has_slow_writer:
                stage.start(f"slow writer of {table.name}", write_slowly, stage, self._dredge, table)

    def _kill_until_done(self):
        stage, terms, supervisor = self.stage, self._terms, self._supervisor
        choose, began = stage.random("pauses"), time.monotonic()
        budgets = itertools.cycle(reversed(lake.BUDGETS))

        def kill_jobs_for(seconds):
            end = time.monotonic() + seconds
            while time.monotonic() < end and not stage.failures:
                supervisor.watch(choose.uniform(0, min(terms.kill_job_every_seconds, seconds)))
                self._dredge.check_reports()
                if time.monotonic() < end:
                    supervisor.kill_a_job()
                if choose.random() < 0.5:
                    self._reconfigure(next(budgets))

        while time.monotonic() < began + terms.seconds / 3 and not stage.failures:
            kill_jobs_for(choose.uniform(0, 2 * terms.kill_service_every_seconds))
            supervisor.kill_the_service()
        self._sabotage(self.tables[choose.randrange(len(self.tables))])
        stage.start("gauges", gauges.follow, stage, supervisor.life.process.pid, self.readings)
        kill_jobs_for(terms.seconds * 2 / 3)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (stage.counted("kills of jobs") and supervisor.life.is_ready) and not stage.failures:
            assert time.monotonic() < deadline, "no job could be killed"
            supervisor.kill_a_job()
        self._await_the_rest()
        stage.count("seconds", amount=round(time.monotonic() - began))

    def _await_the_rest(self):
        """On a slow machine some things take longer. Tables that have seen them all are dropped."""
        stage = self.stage
        stage.is_overtime = True
        served, lacked, deadline = None, None, 0
        while not stage.failures:
            lacking = {table: names for table in self.tables if (names := self._lacking(table))}
            is_measured = len(self.readings) >= gauges.SAMPLES_MIN
            if not lacking and is_measured and stage.counted("HTTP requests"):
                return
            if lacking != lacked:
                lacked, deadline = lacking, time.monotonic() + PATIENCE_SECONDS
                stage.tell("overtime", lacking=list(lacking.values()))
            assert time.monotonic() < deadline, f"too seldom: {list(lacking.values())}"
            if lacking and is_measured and set(lacking) != served:
                served = set(lacking)
                stage.finished_tables = set(self.tables) - served
                self._reconfigure(lake.BUDGETS[0])
            self._supervisor.watch(0.5)

    def _reconfigure(self, budgets):
        tables = [table for table in self.tables if table not in self.stage.finished_tables]
        lake.configure(self.stage.folder, self._terms, self._s3, tables, budgets)
        self._supervisor.reload()

    def _sabotage(self, table):
        if self._terms.sabotage == "rows":
            table.delete(between(FIRST_ROWS - 1, FIRST_ROWS))
        elif self._terms.sabotage == "file":
            table.folder.remove(min(table.data_files()))

    def _lacking(self, table):
        wanted = [*table.actions, "abandoned files swept", "leased reads past the retention"]
        wanted += ["slow writes that outlived a sweep"] * table.has_slow_writer
        counts = {what: self.stage.counted(what, table) for what in wanted}
        return [f"{what} on {table.name}: {n}" for what, n in counts.items() if n < self._terms.least_times]

    def _judge(self):
        stage = self.stage
        for table in self.tables:
            with stage.judged(f"at the end, {table.name}"):
                rows, now = table.read(), time.monotonic()
                table.record.check(rows, now, now)
                again = self._spark and read_with_spark(self._spark, table, stage.folder / "spark")
                if again is not None:
                    table.record.check(again, now, now)
                check_retained(stage, table)
                stage.count("final rows", table, len(rows))
        gauges.check_flat(self.readings, self.flat_gauges)
