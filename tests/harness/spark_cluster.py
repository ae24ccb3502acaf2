"""A standalone Spark cluster on loopback: a master and two workers of one core each, from the pinned PySpark.

with standalone(folder) as cluster:
    dredge("compact", table, *cluster.args(), env=cluster.env)
"""

import json
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyspark

from harness.procfs import family, proc_file
from harness.servers import free_port, get_text, running

HOME = Path(pyspark.__file__).parent
QUICK_START = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xms400m -XX:MetaspaceSize=256m "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
HOSTS = ("127.0.0.1", "127.0.0.2")
"""Spark speculates only on another host."""


def dredge_workers(pid: int) -> list[int]:
    """Those among the process's family."""
    return [member for member in family(pid) if b"/dredge\0worker\0" in proc_file(member, "cmdline")]


class Cluster:
    def __init__(self, folder: Path, java_options: str, stack: ExitStack) -> None:
        self.folder = folder  # Has the daemons' logs, and all work folders.
        self.workers: dict[str, int] = {}  # Process ids, by host.
        self._java_options = java_options
        self._stack = stack
        port, self._ui_port = free_port(), free_port()
        self.url = f"spark://127.0.0.1:{port}"
        self.env = {
            "SPARK_HOME": str(HOME),
            "SPARK_CONF_DIR": str(folder),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LOCAL_DIRS": str(folder / "local"),
            "SPARK_LAUNCHER_OPTS": "-XX:TieredStopAtLevel=1",
            "PYSPARK_PYTHON": sys.executable,
            "PYSPARK_DRIVER_PYTHON": sys.executable,
        }
        self.master = self._start("master.Master", "127.0.0.1", 0, "-p", port, "--webui-port", self._ui_port)
        self.mend()

    def _has_workers(self, count: int) -> bool:
        with suppress(OSError, ValueError):
            state = json.loads(get_text(f"http://127.0.0.1:{self._ui_port}/json/"))
            return bool(state["aliveworkers"] == count)
        return False

    def _start(self, daemon: str, host: str, workers_then: int, *options: object) -> int:
        folder = self.folder / f"{daemon.partition('.')[0]}-{len(list(self.folder.iterdir()))}"
        folder.mkdir()
        env = self.env | {
            "SPARK_LOCAL_IP": host,
            "SPARK_LOCAL_HOSTNAME": host,
            "SPARK_WORKER_DIR": str(folder / "work"),
            "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_START} -Dspark.master.rest.enabled=false",
        }
        command = [HOME / "bin/spark-class", f"org.apache.spark.deploy.{daemon}", "-h", host, *options]
        server = running(command, folder, lambda: self._has_workers(workers_then), env)
        pid = self._stack.enter_context(server).pid
        self._stack.callback(_kill_family, pid)
        return pid

    def mend(self) -> None:
        """Starts the workers that are missing."""
        for host in HOSTS:
            if host not in self.workers:
                options = ["-c", 1, "-m", "1g", "--webui-port", free_port(), self.url]
                self.workers[host] = self._start("worker.Worker", host, len(self.workers) + 1, *options)

    def kill(self, host: str) -> None:
        """As if the machine had lost its power."""
        _kill_family(self.workers.pop(host))

    def args(self, conf: Mapping[str, Any] | None = None) -> list[str]:
        """For dredge compact."""
        usual = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.driver.extraJavaOptions": self._java_options,
            "spark.executor.extraJavaOptions": self._java_options,
        }
        pairs = [f"--spark-conf={key}={value}" for key, value in (usual | dict(conf or {})).items() if value]
        return ["--executor=spark", f"--spark-master={self.url}", *pairs]


def _kill_family(pid: int) -> None:
    """All are stopped first, so that none can act on another's end."""
    members = family(pid)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for member in members:
            with suppress(ProcessLookupError):
                os.kill(member, number)


@contextmanager
def standalone(folder: Path, java_options: str = QUICK_START) -> Iterator[Cluster]:
    """`java_options` are for drivers and executors."""
    with ExitStack() as stack:
        yield Cluster(folder, java_options, stack)
