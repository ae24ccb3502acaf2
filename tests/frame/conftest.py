import json
import sys
from pathlib import Path

import pytest

from harness import PROJECT


@pytest.fixture
def bench(dredge, tmp_path):
    """Runs each tool of the benchmark once, with a cache in the test's folder, and gives the cases."""

    def run(*options):
        figures = tmp_path / "figures.json"
        usual = ["--repeats=1", "--threads=1", f"--work={tmp_path}", f"--json={figures}"]
        env = {"XDG_CACHE_HOME": tmp_path, "PYTHONPATH": f"{PROJECT}:{PROJECT}/tests"}
        env["DREDGE_SERVER"] = "http://127.0.0.1:1"  # A user's own service must not be asked.
        dredge("-m", "bench", *options, *usual, program=Path(sys.executable), env=env)
        return json.loads(figures.read_text())["cases"]

    return run
