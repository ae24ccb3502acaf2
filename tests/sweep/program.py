"""Drives dredge_faulty, which forks the real program for each run. faulty/main.c describes the exchange."""

import json
import os
import signal
import subprocess
import threading
from dataclasses import dataclass
from typing import NamedTuple

from harness.program import BUILD, Dredge


class Call(NamedTuple):
    layer: str
    number: int  # Within its layer, from 1.
    name: str
    path: str


class Fault(NamedTuple):
    call: Call
    kind: str

    def __str__(self):
        return f"{self.kind} at {' '.join(map(str, self.call))}"


@dataclass(frozen=True)
class Run:
    status: int
    report: dict
    stderr: str
    calls: list  # Of layer, name and path: all, or the one that was disturbed and the next few.

    @property
    def has_crashed(self):
        return self.status == -signal.SIGKILL

    def __str__(self):
        return f"status {self.status}, outcome {self.report.get('outcome')}: {self.stderr.strip()}"


class Program:
    """Its state file is `state`/dredge/state.db."""

    def __init__(self, folder, state):
        folder.mkdir()
        self._folder = folder
        self.defect = ""  # One of those in faulty/defects.c.
        self._run_id, self._has_started = None, threading.Event()
        self._process = subprocess.Popen(
            [BUILD / "tests/sweep/dredge_faulty", folder, state],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=Dredge(folder).env | {"XDG_STATE_HOME": str(state)},
            text=True,
            bufsize=1,
        )

    def run(self, words, now_ms, seed, fault=None, rival=None):
        """`rival` is called while the run waits at a fault of that kind."""
        aim = (fault.call.layer, fault.kind, fault.call.number) if fault else ("", "", 0)
        self._send(now_ms, seed, *aim, self.defect, *words, "--json")
        while True:
            word, _, number = self._process.stdout.readline().strip().partition(" ")
            if word == "started":
                self._run_id = int(number)
                self._has_started.set()
            elif word == "rival":
                rival()
                self._send()
            else:
                assert word == "ended", "dredge_faulty has gone"
                self._has_started.clear()
                return self._collect(int(number))

    def crash(self):
        """May be called from any thread."""
        self._has_started.wait()
        os.kill(self._run_id, signal.SIGKILL)

    def _send(self, *words):
        self._process.stdin.write("\t".join(map(str, words)) + "\n")

    def _collect(self, status):
        stdout, stderr, calls = ((self._folder / name).read_text() for name in ("stdout", "stderr", "calls"))
        assert status == -signal.SIGKILL or 0 <= status <= 8, f"dredge ended with status {status}: {stderr}"
        report = json.loads(stdout) if status >= 0 else {}
        return Run(status, report, stderr, [tuple(line.split("\t")) for line in calls.splitlines()])

    def close(self):
        if self._has_started.is_set():
            self.crash()
        self._process.stdin.close()
        self._process.wait()
        self._process.stdout.close()
