"""The demo's folder. Only what an earlier demo wrote there is ever removed."""

import fcntl
import os
import shutil
import sys
from pathlib import Path

MARK = ".dredge-demo"
TABLES = [
    *("clicks", "clicks-messy", "shop/events", "shop/orders", "shop/payments", "ads/impressions"),
    *("web/clicks", "web/sessions", "archive/audit_log", "archive/legacy_export"),
]
FILES = [
    *(MARK, "dredge.yaml", "catalog.db", "catalog.db-journal"),
    *(f"state.db{suffix}" for suffix in ("", "-wal", "-shm", "-runs", "-pauses", "-pauses.new")),
]


def strangers(lake: Path) -> list[Path]:
    """What someone has put beside the demo's own tables and files."""
    own = {lake / name for name in TABLES + FILES}
    parents = {path.parent for path in own}
    folders = [folder for folder in parents if folder.is_dir() and not folder.is_symlink()]
    return sorted({path for folder in folders for path in folder.iterdir()} - own - set(folders))


def claim_empty(lake: Path) -> None:
    """Ends the process if the folder is not the demo's alone. The claim lasts as long as the process."""
    if not (lake / MARK).exists() and lake.exists() and (not lake.is_dir() or any(lake.iterdir())):
        sys.exit(f"{lake} is in use, and is not a lake from an earlier demo")
    lake.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(lake / MARK, os.O_RDWR | os.O_CREAT, 0o666), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        sys.exit(f"{lake} is in use by a demo that still runs: end that one, or name another folder")
    for path in strangers(lake):
        sys.exit(f"{lake} is in use: the demo did not write {path}. Move that away, or name another folder")
    for path in lake.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.name != MARK:
            path.unlink()
