"""Stands in for spark-submit: runs dredge's real driver and real workers, on a PySpark made of threads.

$FAKE_SPARK names a folder. This writes `submitted.json` there, and runs each task through the function
`behave(task)` of `behaviour.py`, which gives the frames to deliver.
"""

import json
import os
import runpy
import shutil
import sys
import threading
import time
import types
from pathlib import Path

FOLDER = Path(os.environ["FAKE_SPARK"])
gathered = threading.local()


class Task:
    def __init__(self, function, item):
        self.function, (self.number, self.order), self.folder = function, item, FOLDER

    def run(self):
        """One attempt, and its frames."""
        gathered.frames = []
        self.function((self.number, self.order))
        return gathered.frames

    def mark(self, name):
        (FOLDER / name).touch()

    def wait_for(self, name):
        while not (FOLDER / name).exists():
            time.sleep(0.02)


class Context:
    applicationId, master, defaultParallelism = "app-fake", "fake", int(os.environ.get("FAKE_SLOTS", 2))
    stages = 0

    def __enter__(self):
        modules = {
            name: __import__(name) for name in ("inspect", "os", "platform", "shutil", "signal", "time")
        }
        self.behave = runpy.run_path(str(FOLDER / "behaviour.py"), modules | {"Path": Path})["behave"]
        return self

    def __exit__(self, *_):
        (FOLDER / "stopped").touch()

    def getConf(self):
        return {}

    def addFile(self, path):
        shutil.rmtree(FOLDER / "dredge-program", ignore_errors=True)
        shutil.copy(path, FOLDER)

    def accumulator(self, value, how):
        self.deliver = lambda frames: how.addInPlace(value, frames)
        return types.SimpleNamespace(add=lambda frames: gathered.frames.extend(frames))

    def statusTracker(self):
        stage = types.SimpleNamespace(numActiveTasks=int(not (FOLDER / "starved").exists()))
        return types.SimpleNamespace(getActiveStageIds=lambda: [0], getStageInfo=lambda _: stage)

    def parallelize(self, items, _):
        return types.SimpleNamespace(foreach=lambda function: self._run([Task(function, i) for i in items]))

    def _run(self, tasks):
        failures = []

        def run(task):
            try:
                self.deliver(self.behave(task))
            except Exception as error:
                failures.append(error)

        threads = [threading.Thread(target=run, args=[task], daemon=True) for task in tasks]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        if failures:
            raise failures[0]


if __name__ == "__main__":
    record = {"args": sys.argv[1:], "env": dict(os.environ), "pid": os.getpid()}
    (FOLDER / "submitted.json").write_text(json.dumps(record))
    files = types.SimpleNamespace(get=lambda name: str(FOLDER / name))
    sys.modules["pyspark"] = types.SimpleNamespace(
        AccumulatorParam=object, SparkContext=Context, SparkFiles=files
    )
    sys.argv = sys.argv[-1:]
    runpy.run_path(sys.argv[0], run_name="__main__")
