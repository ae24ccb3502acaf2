"""The manual's links lead somewhere, its configurations are valid, and its runbook covers the alerts."""

import re

import pytest
import yaml

from harness import PROJECT
from manual.pages import PAGES, anchors, blocks, prose

OTHER_PROGRAMS_YAML = ("# ~/.pyiceberg.yaml", "rule_files:")
CONFIGURATIONS = [b for b in blocks() if b.language == "yaml" and not b.text.startswith(OTHER_PROGRAMS_YAML)]


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"https?://", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.name}: {file.name}#{anchor}"
        for page in PAGES
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_no_fence_escapes_these_tests():
    assert [page.name for page in PAGES if re.search("```|~~~", prose(page))] == []
    assert {block.language for block in blocks()} <= {
        *("", "sh", "console", "yaml"),
        *("ini", "json", "nginx", "python", "toml"),
    }


def test_the_runbook_has_a_section_for_each_shipped_alert():
    groups = yaml.safe_load((PROJECT / "packaging/prometheus/alerts.yaml").read_text())["groups"]
    sections = re.findall(r"^### (Dredge\w+)\n\n[^#\s]", prose(PROJECT / "docs/runbook.md"), re.MULTILINE)
    assert sections == [rule["alert"] for group in groups for rule in group["rules"]] != []


@pytest.mark.parametrize("block", CONFIGURATIONS, ids=str)
def test_a_configuration_passes_its_check(dredge, tmp_path, block):
    text = re.sub(r"(https?://)[\w.-]+", r"\g<1>127.0.0.1", block.text)
    if text.startswith("# values.yaml"):
        text = yaml.safe_dump(yaml.safe_load(text)["config"])
    (tmp_path / "dredge.yaml").write_text(text)
    secrets = {name: f"{name}:0123456789abcdef" for name in re.findall(r"\$\{(\w+)\}", text)}
    report = dredge.json("config", "check", tmp_path / "dredge.yaml", env=secrets)
    assert len(report["entries"]) == len(yaml.safe_load(text).get("tables", []))
