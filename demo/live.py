"""A lake whose writers never stop, and `dredge serve` looking after it."""

import itertools
import json
import signal
import subprocess
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyiceberg.exceptions import CommitFailedException

from harness.program import BUILD
from harness.tables import Delta, Iceberg, Table

REGIONS = ["amer", "apac", "emea", "latam"]
FIRST_COMMITS = 6
SECONDS_BETWEEN_COMMITS = 0.5
# Minutes stand in for days, so that there is something to watch.
CONFIG = """\
state: state.db
log-format: json
poll-interval: 1s
budgets: {{threads: 2, memory: 1GiB, io-per-second: 200MiB, commits-per-minute: 120}}
catalogs:
  prod: {{uri: {catalog}}}
tiers:
  p1: {{small-file-debt-within: 3min, snapshot-retention: 10s, min-snapshots: 3, triggers: {{commits: 20}}}}
  p2: {{small-file-debt-within: 6min, snapshot-retention: 10s, min-snapshots: 3, triggers: {{commits: 20}}}}
  p3: {{small-file-debt-within: 1min, modes: {{compact: approve}}}}
tables:
  - {{catalog: prod, match: shop.orders, tier: p1, owner: checkout, override: {{target-file-size: 64MiB}}}}
  - {{catalog: prod, match: "shop.*", tier: p1, owner: checkout}}
  - {{catalog: prod, match: "ads.*", tier: p2, owner: growth}}
  - {{path: "web/*", tier: p2, owner: web}}
  - {{path: "archive/*", tier: p3, owner: platform}}
"""
SHORT_HISTORY = {"history.expire.max-snapshot-age-ms": "10000"}


@dataclass
class Stream:
    """Writes to the last `days` days, and most to the newest."""

    table: Table
    days: int

    def commit(self, rng: np.random.Generator) -> None:
        count = int(rng.lognormal(7.5, 1.2)) + 1
        ages = rng.choice(np.minimum(rng.geometric(3 / (self.days + 2), 5), self.days) - 1, count)
        rows = {
            "id": rng.integers(0, 2**40, count),
            "day": [date.today() - timedelta(int(age)) for age in ages],
            "region": rng.choice(rng.choice(REGIONS, 3, p=[0.4, 0.15, 0.35, 0.1]), count),
            "amount": rng.gamma(2, 20, count).round(2),
        }
        with suppress(CommitFailedException):  # dredge came first. These rows are made up, so they can go.
            self.table.append(pa.table(rows))


def write_lake(lake: Path, rng: np.random.Generator) -> list[Stream]:
    orders = Iceberg(lake, ["day", "region"], SHORT_HISTORY, name="shop.orders")
    streams = [
        Stream(orders, 21),
        Stream(Iceberg(lake, ["day"], SHORT_HISTORY, name="shop.payments"), 5),
        Stream(Iceberg(lake, [], SHORT_HISTORY, name="ads.impressions"), 1),
        Stream(Delta(lake / "web/clicks", ["day", "region"], {"delta.checkpointInterval": "10"}), 7),
        Stream(Delta(lake / "web/sessions", ["region"]), 1),
        Stream(Delta(lake / "archive/audit_log", ["day"]), 3),
    ]
    damaged = Stream(Delta(lake / "archive/legacy_export"), 1)
    for stream in [*streams, damaged] * FIRST_COMMITS:
        stream.commit(rng)
    orders.load().manage_snapshots().create_tag(orders.version(), "quarter-end").commit()
    max(damaged.table.folder.glob("_delta_log/*.json")).write_text('{"add": {"path": "part-')
    return streams


def follow_log(service: subprocess.Popen[str], opens_browser: bool) -> None:
    assert service.stderr
    for text in service.stderr:
        if not text.startswith("{"):
            print(text, end="", file=sys.stderr)
            continue
        line = json.loads(text)
        if line["event"] == "started":
            print(f"\nThe console is at {line['url']}/ until you press Ctrl-C.\n", flush=True)
            if opens_browser:
                webbrowser.open(line["url"])
        elif line["event"] == "job_ended" and line["action"] != "sample":
            print(f"{line['table']}  {line['action']}  {line['outcome']}  {line['message']}", flush=True)


def serve(lake: Path, listen: str, opens_browser: bool) -> None:
    """Returns after SIGINT or SIGTERM, once the service has ended."""
    print(f"Writing seven tables in {lake}. One is damaged on purpose.", flush=True)
    rng = np.random.default_rng(2)
    streams = write_lake(lake, rng)
    config = lake / "dredge.yaml"
    config.write_text(CONFIG.format(catalog=json.dumps(f"sqlite:///{lake}/catalog.db")))
    command = [str(BUILD / "dredge"), "serve", "--config", str(config), "--listen", listen]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: service.terminate())
        follower = threading.Thread(target=follow_log, args=(service, opens_browser))
        follower.start()
        try:
            for stream in itertools.takewhile(lambda _: service.poll() is None, itertools.cycle(streams)):
                stream.commit(rng)
                time.sleep(SECONDS_BETWEEN_COMMITS)
        finally:
            service.terminate()
            follower.join()
    if service.returncode:
        sys.exit(f"dredge ended with status {service.returncode}")
