"""Mistakes, help and the documented examples."""

import itertools
import os
import re
import shlex
import socket
import subprocess

import pytest

from harness import PROJECT
from harness.rows import folder_snapshot

MANUAL = "\n".join(page.read_text() for page in sorted((PROJECT / "docs").glob("*.md")))


@pytest.fixture
def nowhere():
    """An address that refuses connections. Its port is held, so that it is nobody else's."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unused.getsockname()[1]}"


@pytest.fixture
def helps(dredge):
    """The help of each command that the overview lists, by its name of one word or two."""
    listing = dredge("--help").stdout.partition("\nCommands\n")[2].partition("\n\n")[0]
    names = [re.split(" {2,}", line.strip())[0] for line in listing.splitlines()]
    assert {"inspect", "compact", "ledger"} <= set(names)
    return {name: dredge(*name.split(), "--help").stdout for name in names}


def test_a_mistake_is_one_line_or_one_document_and_changes_nothing(dredge, delta):
    before = folder_snapshot(delta.root)
    for options, words in [
        (["--dryrun"], "did you mean --dry-run?"),
        (["--where", "id = 1"], '"id" is not a partition field: the table has part'),
        (["--where", "part = 'one'"], "partition field part"),
        (["--where", "part = 1 OR part = 2"], "expected AND"),
        (["--sort", "part"], "is a partition field"),
        (["--sort", "nmae"], "the table has id, part, name"),
        (["--zorder", "id, tags.element"], "inside a list"),
        (["--sort", "id", "--zorder", "id"], "together"),
        (["--codec", "zip"], "zip"),
        (["--executor", "flink"], "flink"),
        (["--memory", "31MiB"], "at least 32MiB"),
        (["--spill-dir", delta.root / "absent"], "absent"),
        (["--branch", "audit"], "no branches"),
        (["--map-prefix", "a=b"], "read-only"),
    ]:
        text = dredge("compact", *delta.args, *options, status=2)
        assert text.stdout == "" and text.stderr.count("\n") == 1 and words in text.stderr
        report = dredge.json("compact", *delta.args, *options, status=2)
        assert report["outcome"] == "invalid" and report["run_id"]
        assert set(report["error"]) == {"cause", "message", "hint"}
    assert folder_snapshot(delta.root) == before


def test_what_is_not_implemented_is_refused_by_name(dredge):
    error = dredge.json("compact", "gs://lake/t", status=3)["error"]
    assert error["cause"] == "unsupported" and "gs://lake/t" in error["message"]


def test_threads_are_lowered_to_fit_memory_with_a_notice(dredge, delta):
    result = dredge("verify", *delta.args, "--threads=8", "--memory=64MiB", "--yes", "--json")
    assert "using 2 threads, not 8" in result.stderr
    assert result.json["rows"] == 150


def test_the_value_of_a_property_is_never_shown(dredge, delta):
    result = dredge("inspect", *delta.args, "--set", "credential=hunter2")
    assert "hunter2" not in result.stdout + result.stderr


def test_version_and_help(dredge):
    assert dredge("--version").stdout == f"dredge {dredge.json('--version')['version']}\n"
    overview = dredge("--help").stdout
    assert dredge(status=2).stdout == overview == dredge.json("--help")["help"]


def test_the_manual_has_every_command_and_option(helps):
    for name, text in helps.items():
        assert name in MANUAL
        for option in re.findall(r"^  (--[a-z-]+)", text, re.MULTILINE):
            assert re.search(f"{option}(?![a-z-])", MANUAL), f"{name} {option}"


def test_every_example_gets_as_far_as_looking_for_what_it_names(dredge, helps, nowhere, tmp_path):
    """Those of --help. tests/manual runs the manual's."""
    texts = "\n".join(text.partition("\nExamples\n")[2] for text in helps.values()).replace("\\\n", " ")
    examples = re.findall(r"^ *dredge ([a-z][^\[\n]*)$", texts, re.MULTILINE)
    assert len(examples) > 20
    (tmp_path / "scratch").mkdir()
    for name in ["dredge.yaml", "draft.yaml"]:
        (tmp_path / name).write_text("catalogs: {prod: {uri: 'sqlite:///catalog.db'}}")
    for example in sorted(set(examples)):
        # Into the test's own folder, in case this machine has a /lake.
        line = re.sub(r"(?<!:/)(?<![\w.])/(lake|copy|var|scratch)\b", rf"{tmp_path}/\1", example)
        line = re.sub(r"\b(https?|postgresql)://[^/ ]+", rf"\1://{nowhere}", line)
        words = shlex.split(line, comments=True)
        words = list(itertools.takewhile(lambda word: word not in {"|", ">", "&&"}, words))
        name = " ".join(words[:2]) if " ".join(words[:2]) in helps else words[0]
        usage = re.search(r"^  dredge .*\[OPTIONS\](.*)$", helps[name], re.MULTILINE)[1]
        names_an_id = any(re.fullmatch(r"[0-9a-f]{8}[0-9a-f-]*", word) for word in words)
        status = 125 if name == "lease exec" else 1
        if name == "serve":  # It would never end, and might listen beyond loopback.
            assert "absent.yaml" in dredge(*words, "--config=absent.yaml", status=2, cwd=tmp_path).stderr, (
                example
            )
        elif name == "worker":  # Only Spark has an order for it.
            assert "standard input" in dredge(*words, status=status).stderr, example
        elif nowhere in line or re.search(r" (s3|glue)://(?!\S*=)", line):
            stderr = dredge(*words, status=status, cwd=tmp_path, env={"DREDGE_TOKEN": "t" * 16}).stderr
            assert re.search("dredge: (storage|permission): ", stderr), example
        elif ("TABLE" in usage and not {"--all", "--tier"} & set(words)) or names_an_id:
            assert "dredge: not_found: " in dredge(*words, status=status, cwd=tmp_path).stderr, example
        else:
            assert dredge(*words, cwd=tmp_path).stdout, example


def test_a_reader_that_leaves_is_no_failure_but_a_lost_report_is(dredge):
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run([dredge.path, "--help"], stdout=writing, env=dredge.env).returncode == 0
    os.close(writing)
    with open("/dev/full", "w") as full:
        lost = subprocess.run([dredge.path, "--help"], stdout=full, stderr=subprocess.PIPE, env=dredge.env)
    assert lost.returncode == 1 and b"No space left" in lost.stderr
