"""The shipped dashboard's queries, with its variables filled in as Grafana fills them in."""

import json
import re
from typing import Any

from harness import PROJECT
from harness.prometheus import Prometheus

DASHBOARD = json.loads((PROJECT / "packaging" / "grafana" / "dashboard.json").read_text())


def _pattern(values: list[str]) -> str:
    return json.dumps("|".join(re.sub(r"[\\^$*+?.()|{}\[\]]", r"\\\g<0>", value) for value in values))[1:-1]


def draw(server: Prometheus, time: float, **chosen: str) -> dict[tuple[str, str], list[Any]]:
    """The series of each query, by its panel's title and its legend. What is not chosen stands at "All"."""
    variables = {"__rate_interval": "5m"}

    def fill(query: str) -> str:
        return re.sub(r"\$(\w+)", lambda match: variables[match[1]], query)

    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] != "query":
            continue
        name = variable["name"]
        [(selector, label)] = re.findall(r"^label_values\((.*), (\w+)\)$", variable["query"])
        offered = server.api(f"label/{label}/values", **{"match[]": fill(selector)})
        if name in chosen:
            assert chosen[name] in offered, f"{name} offers only {offered}"
            variables[name] = _pattern([chosen[name]])
        else:
            variables[name] = variable.get("allValue") or _pattern(offered)
    return {
        (panel["title"], target["legendFormat"]): server.query(fill(target["expr"]), time=f"{time:.3f}")
        for panel in DASHBOARD["panels"]
        for target in panel.get("targets", [])
    }
