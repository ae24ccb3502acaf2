"""What users type and servers answer: the texts of the unit tests, and the examples of the manual."""

import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from fuzz.seeds.files import Files
from harness import PROJECT

ANCHORS = """
tiers:
  p1: &usual {snapshot-retention: 10d, modes: {expire: auto}}
  p3: {<<: *usual, windows: ["Mon-Fri 22:00-06:00"], hot-partitions: "day >= '2026-01-03'"}
catalogs:
  db: {uri: "postgresql://me:${SECRET}@localhost/lake?currentSchema=a", name: main}
  aws: {uri: "glue://eu-west-1/123456789012"}
  file: {uri: "sqlite:///catalog.db"}
tables:
  - {path: "/lake/**/events", tier: p3}
"""
PROFILES = """
[default]
region = a
# A remark.
[profile "lake"]
services: local
[services local]
s3 =
  endpoint_url = c
"""
ADDRESSES = [
    "postgresql+psycopg2://me:p%40ss@[::1]:5432,b:1/lake?sslmode=require&password=x",
    "jdbc:postgresql://db/lake?user=me&currentSchema=a",
    "https://catalog.example:8443/api?token=x",
    "s3a://lake/t/./data//a",
    "file:///lake/t/../u",
    "shop.`v1.``2`.events",
]
REPLIES = [
    '<?xml version="1.0"?><Error xmlns:a="b"><Code>Slow&amp;Down</Code><a:B><![CDATA[x]]></a:B></Error>',
    '{"error": {"type": "NoSuchTableException", "message": "gone\\n", "code": 404}, "files": [{"a": "]"}]}',
]


def _texts_of_unit_tests(*names: str) -> list[str]:
    source = "".join((PROJECT / "tests" / "unit" / f"{name}_test.c").read_text() for name in names)
    return sorted({text.replace('\\"', '"') for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', source)})


def filters(folder: Path) -> Iterator[Files]:
    for text in _texts_of_unit_tests("filter", "field", "text"):
        yield {"text": text}
    for command in re.findall(
        r"^dredge ([^#\n]*)", (PROJECT / "docs" / "commands.md").read_text(), re.MULTILINE
    ):
        yield {"text": "\n".join(command.split())}


def configurations(folder: Path) -> Iterator[Files]:
    manual = (PROJECT / "docs" / "configuration.md").read_text()
    examples = [
        re.sub(r"\$\{\w+\}", "${SECRET}", text)
        for text in re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    ]
    for text in [*examples, ANCHORS]:
        yield {"yaml": text}
        yield {"yaml": yaml.safe_load(text)}  # JSON is YAML too, and can be changed without breaking it.
    for key, value in re.findall(r"^\| `([a-z.-]+)` \| ([^|]*?) \|", manual, re.MULTILINE):
        outer, _, inner = key.partition(".")
        yield {
            "yaml": {
                "tiers": {"p2": {outer: {inner: value} if inner else value}},
                "tables": [{"path": "/a/*"}],
            }
        }
    yield {"profiles": PROFILES}
    for address in ADDRESSES:
        yield {"address": address}


def bodies(folder: Path) -> Iterator[Files]:
    fields = [
        {"ids": ["a1"], "yes": True, "reason": "x"},
        {"holder": "me", "ttl_ms": 1, "reader": True},
        {"all": True},
    ]
    for path, methods in yaml.safe_load((PROJECT / "docs" / "openapi.yaml").read_text())["paths"].items():
        target = path.replace("{table}", "%2Flake%2Fevents").replace("{id}", "a1")
        yield {"target": f"{target}?limit=10&match=shop.%2A+&descending=true"}
        for body in fields if "post" in methods else ():
            yield {target: body}
    recent = {"type": "gt-eq", "term": "written", "value": "(timestamp-3-days-ago)"}
    among = {"type": "in", "term": {"type": "reference", "term": "hour"}, "values": [1, "(date-today)"]}
    both = {
        "type": "or",
        "left": {"type": "and", "left": recent, "right": among},
        "right": recent | {"term": "at"},
    }
    timer = {"time-unit": "nanoseconds", "total-duration": 5}
    metrics = {"result-data-files": {"value": 7}, "total-planning-duration": timer}
    yield {"report": {"report-type": "scan-report", "table-name": "a.b", "filter": both, "metrics": metrics}}
    yield {
        "report": {"table": "a.b", "planning_ms": 1.5, "scanned_bytes": 9, "partitions": ["day=1970-01-02"]}
    }
    for reply in REPLIES:
        yield {"reply": reply}
    numbers = dict.fromkeys(["file_version", "expires_ms", "ttl_ms", "acquired_ms", "process_id"], 1)
    words = dict.fromkeys(["purpose", "holder", "table_format", "table_uuid", "process_space"], "reader")
    yield {"lease": numbers | words | {"version": "1", "prefix": None}}
