"""Where generated inputs are kept."""

import ast
import hashlib
import importlib.metadata
import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.cache import CACHE


def folder_for(table: Path, generators: Sequence[Any], libraries: Sequence[str] = ()) -> Path:
    """The name changes with the generators' code, the writers' versions and the recorded location."""
    writers = ["deltalake", "numpy", "pyarrow", "pyiceberg", *libraries]
    recipe = (
        [ast.unparse(ast.parse(inspect.getsource(generator))) for generator in generators],
        [importlib.metadata.version(writer) for writer in writers],
        str(table),
    )
    return CACHE / "bench" / f"{table.name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
