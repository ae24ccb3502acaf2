"""Writes a small messy lake with PyIceberg and deltalake, and has dredge tidy it."""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from bench.workloads import events
from demo import live
from demo.lake import claim_empty
from harness import PROJECT
from harness.program import BUILD
from harness.tables import Delta, Iceberg, Table

COMMITS, DAYS, ROWS_PER_FILE = 30, 6, 400
SCHEMA = events(np.random.default_rng(0), 0, 1, 0).schema
QUERY = "kind = 'buy'"
NOW = ["--older-than", "0s", "--allow-short-retention"]
AWAITS_APPROVAL = 8
ICEBERG_PROPERTIES = {"write.metadata.previous-versions-max": "5"}  # So that some metadata files get old.


class State(NamedTuple):
    files: int
    size_bytes: int
    files_on_disk: int
    bytes_on_disk: int
    query_seconds: float
    rows: pa.Table


def bold(text: str) -> str:
    return f"\033[1m{text}\033[0m" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def heading(text: str) -> None:
    print(f"\n{bold(text)}", flush=True)


def as_typed(*args: object) -> str:
    """The command as one would type it in the project's folder."""
    return shlex.join(str(word).replace(f"{PROJECT}/", "") for word in (BUILD / "dredge", *args))


def run(*args: object, status: int = 0) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in (BUILD / "dredge", *args)]
    ended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if ended.returncode != status:
        sys.exit(f"{ended.stdout}{ended.stderr}dredge ended with status {ended.returncode}")
    return ended


def ask(*args: object) -> Any:
    return json.loads(run(*args, "--json").stdout)


def dredge(*args: object, status: int = 0, brief: bool = False) -> str:
    """Shows the command and its output, or just the last paragraph if `brief`. Gives the output."""
    print(f"\n$ {bold(as_typed(*args))}", flush=True)
    ended = run(*args, status=status)
    shown = "...\n" + ended.stdout.rpartition("\n\n")[2] if brief else ended.stdout
    print(shown + ended.stderr, end="", flush=True)
    return ended.stdout


def suggest(purpose: str, *commands: list[str]) -> None:
    print(f"\n  # {purpose}")
    for command in commands:
        print(f"  {as_typed(*command)}")


def stream_into(tables: list[Table]) -> None:
    rng = np.random.default_rng(1)
    for commit in range(COMMITS):
        first_ids = [(commit * DAYS + day) * ROWS_PER_FILE for day in range(DAYS)]
        rows = pa.concat_tables(events(rng, first, ROWS_PER_FILE, day) for day, first in enumerate(first_ids))
        for table in tables:
            table.append(rows)


def size_of(files: list[Path]) -> int:
    return sum(file.stat().st_size for file in files)


def observe(table: Table) -> State:
    """Asks the format's own library, not dredge."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        table.read(QUERY)
        seconds.append(time.perf_counter() - start)
    files = table.data_files()
    rows = table.read().select(SCHEMA.names).cast(SCHEMA).sort_by("id")  # Arrow cannot sort string views.
    on_disk = [path for path in table.folder.rglob("*") if path.is_file()]
    return State(len(files), size_of(files), len(on_disk), size_of(on_disk), min(seconds), rows)


def compare(title: str, before: State, after: State) -> None:
    if not after.rows.equals(before.rows):
        sys.exit(f"{title}: the rows have changed")
    lines = [
        (title, "before", "after"),
        ("  data files", *(f"{state.files}" for state in (before, after))),
        ("  their size", *(f"{state.size_bytes / 2**20:.1f} MiB" for state in (before, after))),
        ("  all files on disk", *(f"{state.files_on_disk}" for state in (before, after))),
        ("  their size", *(f"{state.bytes_on_disk / 2**20:.1f} MiB" for state in (before, after))),
        (f"  query {QUERY}", *(f"{state.query_seconds * 1000:.0f} ms" for state in (before, after))),
        ("  rows, equal by value", *(f"{len(state.rows):,}" for state in (before, after))),
    ]
    print("".join(f"\n{label:<28}{old:>10}{new:>10}" for label, old, new in lines))


def clean_up(iceberg: Table, delta: Table) -> None:
    heading("4. A reader leases the version before the compaction, so vacuum spares its files")
    print("\nOld versions keep their files for days. The demo cannot wait, and shortens that.")
    acquire = ["lease", "acquire", *delta.args, "--reader", "--holder", "export", "--ttl", "1h"]
    lease = dredge(*acquire, "--at", COMMITS - 1).strip()
    dredge("vacuum", *delta.args, *NOW, "--yes", brief=True)
    dredge("lease", "release", *delta.args, lease)
    dredge("vacuum", *delta.args, *NOW, "--yes", brief=True)

    heading("5. Without --yes or a terminal, a plan that deletes waits for approval")
    dredge("expire", *iceberg.args, *NOW, status=AWAITS_APPROVAL, brief=True)
    [plan] = ask("approvals", "list")["plans"]
    dredge("approvals", "approve", plan["id"])
    dredge("expire", *iceberg.args, *NOW, brief=True)

    heading("6. Old metadata goes too")
    for table in (iceberg, delta):
        dredge("clean-metadata", *table.args, *NOW, "--yes", brief=True)


def sweep_orphan(table: Table) -> None:
    heading("7. A job failed last week and left a file. It is marked, and swept after a grace")
    live = table.data_files()[0]
    orphan = shutil.copy(live, live.with_name("failed-job.parquet"))
    last_week = time.time() - timedelta(weeks=1).total_seconds()
    os.utime(orphan, (last_week, last_week))
    dredge("orphans", "mark", *table.args, brief=True)
    dredge("orphans", "list", *table.args)
    dredge("orphans", "sweep", *table.args, "--grace", "0s", "--allow-short-retention", "--yes", brief=True)


def main() -> None:
    parser = argparse.ArgumentParser("./dev demo", description=__doc__)
    parser.add_argument("lake", type=Path, nargs="?", default=BUILD / "demo", help="where (build/demo)")
    parser.add_argument("--serve", action="store_true", help="keep writing, and open the service's console")
    parser.add_argument("--listen", default="127.0.0.1:8417", metavar="HOST:PORT", help="with --serve")
    options = parser.parse_args()
    lake = options.lake.resolve()
    claim_empty(lake)
    for name in ("DREDGE_SERVER", "DREDGE_CONFIG"):  # They would lead to the user's real tables and plans.
        os.environ.pop(name, None)
    os.environ["DREDGE_STATE"] = str(lake / "state.db")
    if options.serve:
        # Without a display, Python would start a text browser in this terminal.
        has_display = sys.platform == "darwin" or bool({"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ))
        live.serve(lake, options.listen, opens_browser=has_display and sys.stdout.isatty())
        return

    heading("1. A stream writes two tables, and dredge finds their debts")
    print(f"\nEach of {COMMITS} commits leaves a small file in each of {DAYS} daily partitions.", flush=True)
    iceberg, delta = Iceberg(lake, ["day"], ICEBERG_PROPERTIES), Delta(lake / "clicks", ["day"])
    tables: dict[str, Table] = {"Iceberg, read by PyIceberg": iceberg, "Delta, read by deltalake": delta}
    stream_into([*tables.values()])
    spare = shutil.copytree(delta.folder, lake / "clicks-messy")
    before = {title: observe(table) for title, table in tables.items()}
    dredge("inspect", *iceberg.args)

    heading("2. It merges manifests and small files, reads the result back as proof, and commits")
    dredge("rewrite-manifests", *iceberg.args)
    dredge("compact", *iceberg.args)
    dredge("compact", *delta.args, brief=True)

    heading("3. A checkpoint saves Delta's readers from replaying the log")
    dredge("checkpoint", *delta.args)

    clean_up(iceberg, delta)
    sweep_orphan(iceberg)

    heading("8. What was done, and which versions are left")
    dredge("ledger")
    dredge("history", *delta.args)

    heading("9. What readers see, and what is on disk")
    for title, table in tables.items():
        compare(title, before[title], observe(table))

    heading("Try next")
    state = ["--state", os.environ["DREDGE_STATE"]]
    suggest("The ledger knows who deleted a file.", ["ledger", "--file", "failed-job.parquet", *state])
    suggest("A second run does nothing.", ["compact", *delta.args, *state])
    suggest("A copy was left messy for you.", ["inspect", str(spare)], ["compact", str(spare), *state])
    suggest(
        "Its rows have the same digest as the tidy table's.", ["verify", str(spare)], ["verify", *delta.args]
    )


if __name__ == "__main__":
    main()
