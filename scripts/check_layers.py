"""Checks that a folder of src/ includes only folders before it, and that only a few files delete.

Run from the project's root, with the files to check. Files outside src/ are passed over.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders that share a layer may not include each other.
LAYERS = (
    "base net store parquet avro rewrite spark table catalog iceberg,delta policy state action service cli"
)
RANKS = {folder: rank for rank, layer in enumerate(LAYERS.split()) for folder in layer.split(",")}

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
COMMENT_OR_LITERAL = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
STORE_REMOVAL = re.compile(r"(->|\.)\s*remove(_many)?\b|\bstore_remove(_many)?\b")
SYSTEM_REMOVAL = re.compile(r"(?<![>.\w])(unlink|unlinkat|rmdir|remove)\s*\(")
# The guarded deletion, a run's own uncommitted files, and leases and intents.
MAY_REMOVE = ("src/action/deletion.c", "src/action/discard.c", "src/action/claim.c", "src/store/")
# Spill files and scratch folders are dredge's own.
MAY_UNLINK = ("src/store/", "src/base/spill.c", "src/base/scratch_folder.c")


def include_problem(folder: str, line: str) -> str | None:
    include = INCLUDE.match(line)
    if not include:
        return None
    bracket, header = include.groups()
    other = header.partition("/")[0]
    if bracket == "<" and not (Path("src") / header).exists():
        return None
    if other not in RANKS or ".." in header:
        return f'spell {header} from src/, as "folder/file.h"'
    if other != folder and RANKS[other] >= RANKS[folder]:
        return f"src/{folder} may not include src/{other}"
    return None


def problems(path: Path, text: str) -> Iterator[str]:
    folder = path.parts[1]
    if folder not in RANKS:
        yield f"{path}:1: src/{folder} has no place in the order of folders: {LAYERS}"
        return
    code = COMMENT_OR_LITERAL.sub(lambda found: "\n" * found[0].count("\n"), text)
    for number, (line, bare) in enumerate(zip(text.split("\n"), code.split("\n"), strict=True), 1):
        if problem := include_problem(folder, line):
            yield f"{path}:{number}: {problem}"
        if not str(path).startswith(MAY_REMOVE) and STORE_REMOVAL.search(bare):
            yield f"{path}:{number}: only {', '.join(MAY_REMOVE)} may remove files through the store"
        if not str(path).startswith(MAY_UNLINK) and SYSTEM_REMOVAL.search(bare):
            yield f"{path}:{number}: files are removed only through the store"


def main() -> int:
    paths = [path for path in map(Path, sys.argv[1:]) if path.parts[0] == "src"]
    found = [problem for path in paths for problem in problems(path, path.read_text(encoding="utf-8"))]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
