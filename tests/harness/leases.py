"""Takes leases, and looks at their files."""

import json
import time
from pathlib import Path
from typing import Any

from harness.program import Dredge
from harness.tables import Table


def acquire(
    dredge: Dredge, table: Table, *options: object, kind: str = "reader", ttl: str = "1h", **run: Any
) -> Any:
    """The report of `lease acquire` for the holder "export"."""
    asked = [f"--{kind}", "--holder", "export", "--ttl", ttl, *options]
    return dredge.json("lease", "acquire", *table.args, *asked, **run)


def listed_ids(dredge: Dredge, table: Table, **run: Any) -> list[str]:
    return [lease["id"] for lease in dredge.json("lease", "list", *table.args, **run)["leases"]]


def lease_folder(table: Table) -> Path:
    return table.folder / "_dredge" / "leases"


def lease_files(table: Table) -> list[str]:
    return sorted(path.name for path in lease_folder(table).glob("*"))


def foreign_intent(table: Table, expires_in_seconds: int) -> str:
    """The intent of a deleter on another host, under a process id that no process here has."""
    now_ms = int(time.time() * 1000)
    intent = {
        "file_version": 1,
        "acquired_ms": now_ms,
        "expires_ms": now_ms + expires_in_seconds * 1000,
        "ttl_ms": 900_000,
        "purpose": "expire",
        "holder": "run-7",
        "table_format": table.format,
        "table_uuid": "",
        "process_space": "elsewhere",
        "process_id": 2**30,
    }
    return json.dumps(intent)


def announce_deletion(table: Table, expires_in_seconds: int = 900) -> Path:
    path = lease_folder(table) / "intent-1.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(foreign_intent(table, expires_in_seconds))
    return path
