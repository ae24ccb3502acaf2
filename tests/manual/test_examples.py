"""Runs the manual's example commands. Those of one block run in order, on a fresh lake."""

import re
import shlex
import shutil
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from signal import SIGTERM

import pytest

from harness.service import until
from manual.lake import Lake
from manual.pages import blocks
from manual.stand_ins import StandIns

pytestmark = pytest.mark.slow

# What builds, installs or deploys; tests/install covers that. Any other line must run here.
NOT_EXAMPLES = re.compile(
    r"(\./dev|sudo(?! (-\S+ \S+ )?dredge)|sudoedit|journalctl|cmake|docker|kubectl|helm|FUZZ_SHOW_ERRORS=1) "
)
LOG_OR_REPORT = re.compile(r"\d{4}-\d\d-\d\dT|/lake/events  tier")

# Every other example ends with 0. With no terminal, a command that would ask stores its plan.
STATUSES = {
    "dredge expire /lake/events --older-than 30d --retain-last 20 # shows the plan and asks": 8,
    "dredge expire /lake/events # from cron: status 8, and the plan's id": 8,
    "dredge clean-metadata /lake/events": 8,
}


def examples(block):
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language == "console":
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    elif block.language not in ("sh", "") or LOG_OR_REPORT.match(block.text):
        return []
    lines = [" ".join(line.split()) for line in lines]
    return [line for line in lines if line and not line.startswith("#") and not NOT_EXAMPLES.match(line)]


BLOCKS = [block for block in blocks() if examples(block)]


def run(stand_ins, example):
    dredge = stand_ins.dredge
    if "# after `dredge approvals approve ID`" in example:
        stand_ins.approve_all()
    if example.endswith("# a day later"):
        stand_ins.later = timedelta(hours=25)
    line = stand_ins.put_into(example.partition(" # ")[0])
    unquoted = re.sub(r"'[^']*'|\"[^\"$`]*\"", "", line)
    assert not re.search(r"[|&;<>$`*(]", unquoted), f"this needs a shell: {example}"
    words, variables = shlex.split(line), {}
    while re.match(r"[A-Z_]+=", words[0]):
        variables.update([words.pop(0).split("=", 1)])
    program, *args = words
    options = {"env": stand_ins.env | variables, "cwd": stand_ins.folder}
    if program == "export":
        stand_ins.env.update(arg.split("=", 1) for arg in args)
    elif program == "curl":
        assert args[0].startswith("http://127.0.0.1:"), f"a host has no stand-in: {example}"
        assert dredge("--fail-with-body", *args, program=Path(shutil.which("curl")), **options).json
    elif words[:2] == ["dredge", "serve"]:
        service = dredge.start(*args, **options)
        until(lambda: '"ready"' in service.stderr() or service.process.poll() is not None, service.stderr)
        service.signal(SIGTERM)
        assert '"ready"' in service.wait().stderr
    else:
        assert program == "dredge", f"no way to run this is known: {example}"
        (stand_ins.folder / "submitted.json").unlink(missing_ok=True)
        dredge(*args, status=STATUSES.get(example, 0), later=stand_ins.later, **options)
        assert bool(stand_ins.spark.submitted) == ("--executor spark" in line)


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    return Lake(tmp_path_factory.mktemp("manual"))


@pytest.fixture
def stand_ins(dredge, lake, tmp_path, request):
    lake.reset()
    with ExitStack() as stack:
        yield StandIns(dredge, lake, tmp_path, request.getfixturevalue, stack)


@pytest.mark.parametrize("block", BLOCKS, ids=str)
def test_the_examples_end_as_expected(stand_ins, block):
    for example in examples(block):
        run(stand_ins, example)


def test_each_expected_status_has_its_example():
    assert set(STATUSES) <= {example for block in BLOCKS for example in examples(block)}


@pytest.mark.parametrize(
    ("example", "complaint"),
    [
        ("dredge compact /lake/events --no-such-option", "ended with status 2"),
        ("dredge inspect /lake/unheard-of", "ended with status 1"),
        ("dredge inspect /srv/events", "has no stand-in"),
        ("dredge inspect /lake/events | head", "needs a shell"),
        ("time dredge inspect /lake/events", "no way to run"),
    ],
)
def test_an_example_that_cannot_run_fails(stand_ins, example, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run(stand_ins, example)


def test_an_unknown_host_is_never_passed_on(stand_ins):
    with pytest.raises(AssertionError, match="has no stand-in"):
        stand_ins.put_into("dredge ledger --server https://other.example")
