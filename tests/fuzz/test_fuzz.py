"""Each target for a few seconds, from a fixed seed, and every input that ever showed a fault."""

import re
import subprocess

import pytest

from fuzz import runner
from harness import PROJECT

pytestmark = pytest.mark.slow

# Executions that take about two seconds, and the share of its decoders' lines that a target must reach.
TARGETS = {
    "parquet_footers": (20_000, 0.7),
    "parquet_pages": (30_000, 0.7),
    "avro": (6000, 0.6),
    "manifests": (1500, 0.5),
    "delta_commits": (2500, 0.6),
    "delta_checkpoints": (2000, 0.6),
    "deletion_vectors": (50_000, 0.6),
    "filters": (10_000, 0.7),
    "configuration": (6000, 0.7),
    "api_bodies": (20_000, 0.7),
    "spark_messages": (10_000, 0.6),
}


@pytest.fixture(scope="module", autouse=True)
def fuzzer():
    subprocess.run([PROJECT / "dev", "fuzz", "--build"], check=True)


def assert_no_finding(outcome):
    assert outcome.status == 0, re.sub(r"(?m)^#\d+\t.*\n", "", outcome.log)[-8000:]


@pytest.mark.parametrize("target", runner.DECODERS)
def test_a_short_run_reaches_the_decoders_and_finds_nothing(target, tmp_path):
    executions, least_share = TARGETS[target]
    corpus = runner.write_seeds(target, tmp_path / "corpus")
    words = runner.write_dictionary(target, tmp_path / "words")
    options = ["-seed=1", f"-runs={executions}", "-reload=0", f"-dict={words}"]
    outcome = runner.run(target, [*options, corpus], tmp_path / "log")
    assert_no_finding(outcome)
    assert outcome.executions >= executions
    covered, count = map(sum, zip(*runner.covered_lines(target, [corpus], tmp_path).values(), strict=True))
    assert covered / count >= least_share


@pytest.mark.parametrize(
    "case", sorted(runner.CASES.glob("*/*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_a_kept_case_does_no_harm(case, tmp_path):
    outcome = runner.run(case.parent.name, [case], tmp_path / "log")
    assert_no_finding(outcome)
    assert f"Executed {case}" in outcome.log
