"""The Spark application behind `dredge compact --executor spark`. docs/spark.md is its manual.

dredge writes this file into a private folder, beside the socket `link`, and runs it with spark-submit. It
understands nothing of tables: it carries orders to `dredge worker` on the executors, and their replies back.
It keeps to Python 3.7, and to calls that every Spark 3 has.

A frame on the link is a letter, a number, a size, and that many bytes.

    From dredge                                      To dredge
    J  the job, as JSON; comes first                 S  the status, as JSON; each second
    K  the accesses of the order with that number    R  the reply to the order with that number
    O  the order                                     F  why the job has failed
    G  the orders so far are to start                U  why an executor cannot run the program

When dredge closes the link, the application ends.
"""

import json
import os
import platform
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import traceback
import zipfile
from typing import Any, Dict, Iterator, List, NamedTuple, Tuple

from pyspark import AccumulatorParam, SparkContext, SparkFiles

Frame = Tuple[bytes, int, bytes]

HEADER = "<cQQ"
BUNDLE = "dredge-program.zip"
SUMMARY_CHARACTERS_MAX = 1200


class Program(NamedTuple):
    platform: str
    options: List[str]


class UnfitError(Exception):
    """No retry on this executor would help."""


# On an executor


def unpack() -> str:
    """The program's folder. Several tasks may ask at once, and the first to finish wins."""
    bundle = SparkFiles.get(BUNDLE)
    folder = os.path.abspath(os.path.splitext(bundle)[0])
    if os.path.isdir(folder):
        return folder
    draft = tempfile.mkdtemp(dir=os.path.dirname(folder))
    try:
        with zipfile.ZipFile(bundle) as archive:
            for name in archive.namelist():
                os.chmod(archive.extract(name, draft), 0o700)
        os.rename(draft, folder)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        if not os.path.isdir(folder):
            raise
    return folder


def start_worker(program: Program) -> "subprocess.Popen[bytes]":
    host, here = platform.node(), f"{platform.system()} {platform.machine()}"
    if here != program.platform:
        raise UnfitError(f"the executor on {host} is {here}, and this dredge is built for {program.platform}")
    folder = unpack()
    loader, authorities = os.path.join(folder, "loader"), os.path.join(folder, "ca.pem")
    command = [loader, "--library-path", os.path.join(folder, "lib")] if os.path.exists(loader) else []
    spill_dir = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or os.path.dirname(folder)
    command += [os.path.join(folder, "dredge"), "worker", f"--spill-dir={spill_dir}", *program.options]
    # What the executor preloads was built for another C library.
    env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    if os.path.exists(authorities):
        env.setdefault("AWS_CA_BUNDLE", authorities)
    try:
        # In a session of its own it outlives Python by the moment that it needs to delete what it wrote.
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=env, start_new_session=True
        )
    except OSError as error:
        raise UnfitError(
            f"the executor on {host} cannot run programs in {folder}: {error.strerror}"
        ) from None


def work(program: Program, accesses: bytes, number: int, order: bytes) -> Frame:
    """A worker that ends without a reply raises, so that Spark tries the order again."""
    try:
        worker = start_worker(program)
    except UnfitError as error:
        return b"U", number, str(error).encode(errors="replace")
    reply, remarks = worker.communicate(accesses + order)
    status = worker.returncode
    if status:
        how = f"by signal {-status}" if status < 0 else f"with status {status}"
        last_line = remarks.decode(errors="replace").strip().rpartition("\n")[2]
        raise RuntimeError(f"dredge worker on {platform.node()} ended {how}. {last_line}")
    return b"R", number, reply


# On the driver


class Link:
    def __init__(self, folder: str) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        handle = os.open(folder, os.O_RDONLY)  # The folder's own path may be too long for an address.
        self._socket.connect(f"/proc/self/fd/{handle}/link")
        os.close(handle)
        self._input = self._socket.makefile("rb")
        self._sending = threading.Lock()

    def frames(self) -> Iterator[Frame]:
        try:
            while True:
                kind, number, size = struct.unpack(HEADER, self._input.read(struct.calcsize(HEADER)))
                content = self._input.read(size)
                if len(content) < size:
                    return
                yield kind, number, content
        except (struct.error, OSError):
            return

    def extend(self, frames: List[Frame]) -> None:
        """Sends them. The name lets the link stand in for a list, as the value of an accumulator."""
        with self._sending:
            try:
                for kind, number, content in frames:
                    self._socket.sendall(struct.pack(HEADER, kind, number, len(content)) + content)
            except OSError:
                return  # dredge has hung up, as `frames` will see.

    def report(self, error: BaseException) -> None:
        """Tells dredge the lines that are no part of a stack, and the log all of it."""
        traceback.print_exc()
        lines = str(error).partition("Driver stacktrace:")[0].splitlines()
        telling = [
            line.strip(": ") for line in lines if line[:1].strip() and not line.startswith("An error occ")
        ]
        summary = " ".join(telling).replace("Traceback (most recent call last)", "") or repr(error)
        self.extend([(b"F", 0, summary[:SUMMARY_CHARACTERS_MAX].encode(errors="replace"))])


class Gathering(AccumulatorParam):  # type: ignore[type-arg]  # It is generic only from Spark 3.3.
    """Spark merges an accumulator as each task ends, whereas a job's results come only when all have."""

    def zero(self, value: Any) -> List[Frame]:
        return []

    def addInPlace(self, value1: Any, value2: List[Frame]) -> Any:
        value1.extend(value2)
        return value1


def pack(files: Dict[str, str], path: str) -> str:
    with zipfile.ZipFile(path, "w") as archive:
        for name, source in files.items():
            with open(source, "rb") as content, archive.open(name, "w") as copy:
                shutil.copyfileobj(content, copy)
    return path


class Driver:
    def __init__(self, context: SparkContext, link: Link, job: Dict[str, Any]) -> None:
        self._context = context
        self._link = link
        self._job = job
        self._threads = int(context.getConf().get("spark.task.cpus") or 1)
        self._replies: Any = context.accumulator(link, Gathering())
        self._has_ended = threading.Event()

    def _slots(self) -> int:
        return max(self._context.defaultParallelism // self._threads, 1)

    def _program(self) -> Program:
        sharers = min(self._slots(), self._job["order_count"])
        options = [f"--{name}={max(rate // sharers, 1)}" for name, rate in self._job["rates"].items() if rate]
        options += [f"--threads={self._threads}", f"--memory={self._job['memory_bytes']}"]
        return Program(self._job["platform"], options)

    def _run_stage(self, accesses: Dict[int, bytes], orders: List[Tuple[int, bytes]]) -> None:
        """The keys go in the function, since PySpark hands the data to its JVM through a file."""
        replies = self._replies
        try:
            program = self._program()

            def run(item: Tuple[int, bytes]) -> None:
                replies.add([work(program, accesses[item[0]], *item)])

            self._context.parallelize(orders, len(orders)).foreach(run)
        except Exception as error:
            if not self._has_ended.is_set():
                self._link.report(error)

    def _take_orders(self, frames: Iterator[Frame]) -> None:
        accesses: Dict[int, bytes] = {}
        orders: List[Tuple[int, bytes]] = []
        distinct: Dict[bytes, bytes] = {}  # Equal accesses become one object, which is pickled once.
        for kind, number, content in frames:
            if kind == b"K":
                accesses[number] = distinct.setdefault(content, content)
            elif kind == b"O":
                orders.append((number, content))
            elif orders:
                threading.Thread(target=self._run_stage, args=(accesses, orders), daemon=True).start()
                accesses, orders, distinct = {}, [], {}
        self._has_ended.set()

    def _send_status(self) -> None:
        tracker = self._context.statusTracker()
        stages = map(tracker.getStageInfo, tracker.getActiveStageIds())
        status = {
            "id": self._context.applicationId,
            "master": self._context.master,
            "slots": self._slots(),
            "is_busy": any(stage and stage.numActiveTasks for stage in stages),
        }
        self._link.extend([(b"S", 0, json.dumps(status).encode())])

    def serve(self, frames: Iterator[Frame]) -> None:
        threading.Thread(target=self._take_orders, args=(frames,), daemon=True).start()
        self._send_status()
        while not self._has_ended.wait(1):
            self._send_status()


def main() -> int:
    folder = os.path.dirname(os.path.abspath(sys.argv[0]))
    link = Link(folder)
    frames = link.frames()
    try:
        job = json.loads(os.fsdecode(next(frames)[2]))
        with SparkContext() as context:
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # dredge gets it too, and does the reporting.
            context.addFile(pack(job["files"], os.path.join(folder, BUNDLE)))
            Driver(context, link, job).serve(frames)
    except Exception as error:
        link.report(error)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
