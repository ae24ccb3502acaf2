"""Runs `dredge serve`, judges each line of its log, and kills it and its jobs."""

import json
import os
import re
import signal
import subprocess
import time
from collections import deque
from contextlib import suppress
from datetime import datetime

from harness import procfs
from tests.soak.stage import PATIENCE_SECONDS

_GOOD_OUTCOMES = {"done", "nothing_to_do", "conflict"}
_BAD_EVENTS = {
    "child_output",
    "reload_failed",
    "standing_damaged",
    "state_replaced",
    "table_skipped",
}
_EXCUSES = {
    "lost in part to a writer": r"^partial .*(concurrent|another writer|meanwhile)",
    "refused while a commit was on its way": r"^refused .* is newer than the version that was loaded",
    "failed on a stalled store or database": r"database is locked|timed out|Timeout was reached",
}
EXCUSED = [f"runs {name}" for name in _EXCUSES]
_KILLED = "ended by signal 9"


class Life:
    """One process of the service. It ends with the thread that started it."""

    def __init__(self, dredge, config, log):
        self.url = None
        self.is_ready = self.is_ending = False
        self.killed_jobs = 0
        command = [*dredge.launcher, dredge.path, "serve", "--config", config, "--listen", "127.0.0.1:0"]
        with open(log, "wb") as output:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig=KILL", *command],
                env=dredge.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        self._log, self._offset = log, 0

    def new_lines(self):
        with open(self._log, "rb") as log:
            log.seek(self._offset)
            whole, end, _ = log.read().rpartition(b"\n")
        self._offset += len(whole + end)
        for text in whole.splitlines():
            assert text.startswith(b"{"), f"not a line of the log, in {self._log}: {text}"
            yield json.loads(text)

    def _job_words(self, process_id):
        """Requests have children too, but only jobs get a share of the memory."""
        words = procfs.command_line(process_id) if procfs.is_child(process_id, self.process.pid) else []
        return words if any(word.startswith("--memory=") for word in words) else None

    def jobs(self):
        """The command line of each, by its process id."""
        ids = procfs.children(self.process.pid)
        return {process_id: words for process_id in ids if (words := self._job_words(process_id))}

    def kill_job(self, process_id):
        """Gives whether it still ran. The handle makes sure that the id has not gone to another process."""
        with suppress(ProcessLookupError):
            handle = os.pidfd_open(process_id)
            try:
                if self._job_words(process_id):
                    signal.pidfd_send_signal(handle, signal.SIGKILL)
                    self.killed_jobs += 1
                    return True
            finally:
                os.close(handle)
        return False

    def end(self, number):
        self.is_ending = True
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_SECONDS)


class Supervisor:
    def __init__(self, stage, dredge, config, tables):
        self._stage, self._dredge, self._config = stage, dredge, config
        self._tables = {table.id: table for table in tables}
        self._random = stage.random("kills")
        self._lives = 0
        self._action_seconds = {table: deque([0.05], 10) for table in tables}  # Of the latest actions.
        self._started_actions = {}
        self._begin_life()

    def _begin_life(self):
        self._lives += 1
        self.life = Life(self._dredge, self._config, self._stage.folder / f"serve-{self._lives:03}.log")
        self._started_actions.clear()

    def watch(self, seconds, until_an_action_on=()):
        """Gives the table, if an action starts on one of those."""
        deadline = time.monotonic() + seconds
        while True:
            status = self.life.process.poll()
            started = [table for table in self._follow() if table in until_an_action_on]
            assert status is None, f"the service ended by itself, with status {status}"
            if started:
                return started[-1]
            pause_seconds = 0.01 if until_an_action_on else min(seconds, 0.2)
            if time.monotonic() >= deadline or not self._stage.rest(pause_seconds):
                return None

    def _aim(self):
        """Waits for a random moment of an action on a table that has had few kills, and gives its job."""
        self._follow()
        tables = sorted(self._tables.values(), key=lambda table: self._stage.counted("kills of jobs", table))
        table = self.watch(self._stage.terms.kill_job_every_seconds, tables[: len(tables) // 2])
        if not table:
            return {}
        delay_seconds = self._random.uniform(0, min(self._random.choice(self._action_seconds[table]), 2))
        moment = time.monotonic() + delay_seconds
        jobs = {job: words for job, words in self.life.jobs().items() if table.is_named_in(words)}
        time.sleep(max(moment - time.monotonic(), 0))
        return jobs

    def kill_a_job(self):
        """Any job, if the one that was aimed at is over."""
        for find in (self._aim, self.life.jobs):
            for job, words in find().items():
                if self.life.kill_job(job):
                    self._stage.tell("job killed", command=words)
                    return

    def kill_the_service(self):
        if self._random.random() < 0.8:
            self._aim()
        assert self.life.end(signal.SIGKILL) == -signal.SIGKILL
        self._stage.tell("service killed", life=self._lives)
        self._stage.count("kills of the service")
        self._follow()
        self._begin_life()

    def reload(self):
        if self.life.is_ready:
            self.life.process.send_signal(signal.SIGHUP)

    def stop(self):
        status = self.life.end(signal.SIGTERM)
        self._follow()
        assert status == 0, f"the service ended with status {status} when asked to"

    def _follow(self):
        """Gives the tables on which an action has started."""
        started = []
        for line in self.life.new_lines():
            event = line["event"]
            assert event not in _BAD_EVENTS, line
            if event == "table_removed":
                assert self._tables[line["table"]] in self._stage.finished_tables, line
            elif event == "started":
                self.life.url = line["url"]
            elif event == "ready":
                self.life.is_ready = True
            elif event == "job_started" and line["action"] not in ("sample", "probe"):
                self._started_actions[line["table"]] = datetime.fromisoformat(line["time"])
                started.append(self._tables[line["table"]])
            elif event == "reloaded":
                self._stage.count("reloads")
            elif event == "job_ended":
                self._judge_job(line)
            elif event.endswith("_failed"):
                self._excuse(line)
        return started

    def _judge_job(self, line):
        stage, table, action = self._stage, self._tables[line["table"]], line["action"]
        stage.count("jobs", table)
        began = self._started_actions.pop(line["table"], None)
        if line["outcome"] == "crashed":
            self.life.killed_jobs -= 1
            assert _KILLED in line["message"] and self.life.killed_jobs >= 0, f"a job crashed: {line}"
            stage.count("kills of jobs", table)
            return
        was_stopped = (self.life.is_ending or table in stage.finished_tables) and line["level"] == "info"
        if line["outcome"] not in _GOOD_OUTCOMES and not was_stopped:
            self._excuse(line)
        if line["outcome"] == "conflict":
            stage.count("runs lost to a writer", table)
        if began and line["outcome"] == "done":
            took = datetime.fromisoformat(line["time"]) - began
            self._action_seconds[table].append(took.total_seconds())
            deleted = re.search(r"files deleted: ([\d,]+)", line["message"])
            files = int(deleted[1].replace(",", "")) if deleted else 0
            stage.count(action, table, bool(files if deleted else line["message"]))
            stage.count(f"files deleted by {action}", table, files)

    def _excuse(self, line):
        text = f"{line.get('outcome')} {line['message']}"
        excuses = [name for name, pattern in _EXCUSES.items() if re.search(pattern, text)]
        assert excuses, f"nothing in the soak explains {line}"
        self._stage.count(f"runs {excuses[0]}", self._tables.get(line.get("table")))
