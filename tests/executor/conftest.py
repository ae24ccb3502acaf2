import inspect
import json
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

from harness.service import until
from harness.tables import Delta


class FakeSpark:
    """See fake_spark_submit.py. `@fake.does` sets the behaviour, which runs there: it is no closure."""

    def __init__(self, folder):
        self.folder = folder
        self.submit = folder / "spark-submit"
        self.args = ["--executor=spark", f"--spark-submit={self.submit}"]
        script = Path(__file__).with_name("fake_spark_submit.py")
        self.replace_with(f'exec {shlex.join([sys.executable, "-I", "-S", str(script)])} "$@"')
        (folder / "behaviour.py").write_text("def behave(task): return task.run()")

    def replace_with(self, shell_text):
        self.submit.write_text(
            f"#!/bin/sh\nexport FAKE_SPARK={shlex.quote(str(self.folder))}\n{shell_text}\n"
        )
        self.submit.chmod(0o700)

    def does(self, function):
        source = textwrap.dedent(inspect.getsource(function)).partition("\n")[2]
        (self.folder / "behaviour.py").write_text(f"{source}\nbehave = {function.__name__}")

    @property
    def submitted(self):
        """The `args`, `env` and `pid` of the last spark-submit, if there was one."""
        record = self.folder / "submitted.json"
        return json.loads(record.read_text()) if record.exists() else None

    def mark(self, name):
        (self.folder / name).touch()

    def has(self, name):
        return (self.folder / name).exists()

    def wait_for(self, name):
        until(lambda: self.has(name), lambda: name)


@pytest.fixture
def fake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fake-spark")
    yield FakeSpark(folder)
    shutil.rmtree(folder)  # It holds two copies of the program.


@pytest.fixture
def delta(tmp_path):
    """Two partitions of five files, at version 4."""
    return Delta(tmp_path / "lake", ["part"]).fill(5, partitions=2)
