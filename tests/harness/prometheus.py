"""Prometheus and promtool, and a reader for the pages that they take.

page = parse(get_text(f"{service_url}/metrics"))
page.value("dredge_table_degraded", table="/lake/events")
with server(folder, "127.0.0.1:8417") as prometheus: prometheus.query("up")
"""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from harness import PROJECT
from harness.cache import CACHE
from harness.servers import answers, free_port, get_text, running

RULES = PROJECT / "packaging" / "prometheus" / "alerts.yaml"

_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def _program(name: str) -> str:
    found = shutil.which(name, path=CACHE / "prometheus" / "usr" / "bin") or shutil.which(name)
    assert found, f"{name} is not installed: run ./dev test"
    return found


def promtool(*args: object, stdin: str = "") -> str:
    """Fails on any finding, and returns what it printed."""
    command = [_program("promtool"), *map(str, args)]
    done = subprocess.run(command, input=stdin.encode(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    return done.stdout.decode()


@dataclass
class Page:
    metrics: dict[str, list[tuple[dict[str, str], float]]] = field(default_factory=dict)

    def values(self, name: str, **labels: str) -> list[float]:
        return [value for own, value in self.metrics[name] if labels.items() <= own.items()]

    def value(self, name: str, **labels: str) -> float | None:
        """Of the one series that has these labels."""
        found = self.values(name, **labels)
        assert len(found) <= 1, f"{name} has {len(found)} series with {labels}"
        return found[0] if found else None


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


def parse(text: str) -> Page:
    page = Page()
    for line in text.split("\n"):
        if line.startswith("# TYPE "):
            page.metrics[line.split()[2]] = []
        elif line and not line.startswith("#"):
            series, _, value = line.rpartition(" ")
            name, _, labels = series.partition("{")
            own = {key: _unescape(escaped) for key, escaped in _LABEL.findall(labels)}
            page.metrics[name].append((own, float(value)))
    return page


@dataclass(frozen=True)
class Prometheus:
    url: str

    def api(self, path: str, **query: str) -> Any:
        return json.loads(get_text(f"{self.url}/api/v1/{path}?{urlencode(query)}"))["data"]

    def query(self, expression: str, **options: str) -> list[tuple[dict[str, str], float]]:
        found = self.api("query", query=expression, **options)["result"]
        return [(series["metric"], float(series["value"][1])) for series in found]

    def firing(self) -> list[Any]:
        return [alert for alert in self.api("alerts")["alerts"] if alert["state"] == "firing"]


@contextmanager
def server(folder: Path, target: str) -> Iterator[Prometheus]:
    """Scrapes `target`, a HOST:PORT, every second as the job "dredge", under the shipped rules."""
    address = f"127.0.0.1:{free_port()}"
    configuration = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "250ms"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "dredge", "static_configs": [{"targets": [target]}]}],
    }
    folder.mkdir(exist_ok=True)
    (folder / "prometheus.yml").write_text(json.dumps(configuration))
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with running([_program("prometheus"), *options], folder, lambda: answers(f"http://{address}/-/ready")):
        yield Prometheus(f"http://{address}")
