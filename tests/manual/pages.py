"""The manual's pages, their fenced blocks and their headings."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from harness import PROJECT

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]
_FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks():
    for page in PAGES:
        text = page.read_text()
        for found in _FENCED.finditer(text):
            yield Block(page, text.count("\n", 0, found.start()) + 1, found[1], textwrap.dedent(found[2]))


def prose(page):
    return _FENCED.sub("", page.read_text())


def anchors(page):
    """As GitHub makes them of the headings."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = [f"{name}-{number}" for number in range(1, len(found) + 1)]
        found.add(next(each for each in [name, *repeats] if each not in found))
    return found
