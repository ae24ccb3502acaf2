"""The man page, as mandoc reads it."""

import re

import pytest

from harness import PROJECT
from install.support import listed_commands, run

pytestmark = pytest.mark.slow


@pytest.fixture
def page(deb):
    file = deb / "usr/share/man/man1/dredge.1.gz"
    assert run("mandoc", "-T", "lint", "-W", "warning", file) == ""
    return re.sub(".\b", "", run("mandoc", "-T", "ascii", "-O", "width=300", file))


def options_in(text):
    return set(re.findall(r"^ {7}(--[a-z-]+)", text, re.MULTILINE))


def test_it_has_what_the_help_of_each_command_has(dredge, page):
    commands, shared = page.split("\nOPTIONS\n")
    sections = dict(re.findall(r"^   dredge ([a-z -]+) \[OPTIONS\](.*?)(?=^   \S|\Z)", commands, re.M | re.S))
    listed = listed_commands(dredge)
    assert list(sections) == list(listed)
    for name, options in listed.items():
        assert options_in(sections[name]) == options - options_in(shared), name
    for example in dredge("compact", "--help").stdout.split("\nExamples\n")[1].splitlines():
        assert example in sections["compact"]


def test_it_has_each_exit_status(page):
    table = (PROJECT / "docs/commands.md").read_text().split("## Exit status")[1].split("\n## ")[0]
    statuses = re.findall(r"^ {7}(\d+) ", page.split("\nEXIT STATUS\n")[1], re.MULTILINE)
    assert statuses == sorted(set(re.findall(r"^\| (\d+) \|", table, re.MULTILINE))) != []
