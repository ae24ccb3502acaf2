"""The guards in guards/AREA.toml. docs/development.md describes an entry."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from harness import PROJECT

FOLDER = Path(__file__).with_name("guards")
_DEFINITIONS = [("\ndef ", "("), ("\nTEST(", ")"), ("\nstatic void ", "(void **")]


@dataclass(frozen=True)
class Guard:
    area: str
    file: str
    name: str
    code: str
    without: str
    test: str = ""  # Below tests/: pytest's id, or unit/PROGRAM.c::NAME.
    redundant: str = ""  # In place of a test: why no outcome depends on this check.

    @property
    def test_file(self) -> str:
        return self.test.partition("::")[0]

    @property
    def test_name(self) -> str:
        return self.test.partition("::")[2].partition("[")[0]

    @property
    def is_unit_tested(self) -> bool:
        return self.test_file.endswith(".c")

    def _has_test(self, path: Path) -> bool:
        text = _text(path)
        for header in re.findall(r'^#include "(\w+\.h)"', text, re.MULTILINE):
            text += _text(path.with_name(header))
        return any(f"{start}{self.test_name}{end}" in text for start, end in _DEFINITIONS)

    def faults(self, project: Path = PROJECT) -> list[str]:
        """What keeps the entry from being tried, each with its remedy."""
        found = []
        count = _text(project / self.file).count(self.code)
        if count == 0:
            found.append(
                f"{self.file} no longer has `{self.code}`; give the guard's new `code` and `without`"
            )
        elif count > 1:
            found.append(f"{self.file} has `{self.code}` {count} times; lengthen `code` and `without`")
        if self.code == self.without:
            found.append("`without` changes nothing; write the code as it would be without the guard")
        if bool(self.test) == bool(self.redundant):
            found.append("give either a `test`, or the reason why it is `redundant`")
        if self.test and not self._has_test(project / "tests" / self.test_file):
            found.append(f"there is no test {self.test}; name the one that now fails without the guard")
        entry = f'tests/mutation/guards/{self.area}.toml, "{self.name}"'
        return [f'{entry}: {fault}, then run ./dev guards "{self.name}"' for fault in found]


def _text(path: Path) -> str:
    return path.read_text() if path.is_file() else ""


def load() -> list[Guard]:
    return [
        Guard(path.stem, file, name, **entry)
        for path in sorted(FOLDER.glob("*.toml"))
        for file, entries in tomllib.loads(path.read_text()).items()
        for name, entry in entries.items()
    ]
