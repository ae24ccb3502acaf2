"""The counts of a soak, as text."""

from tests.soak import gauges
from tests.soak.supervisor import EXCUSED

_ACTIONS = [
    "compact",
    "rewrite-manifests",
    "checkpoint",
    "expire",
    "clean-metadata",
    "orphans mark",
    "orphans sweep",
]
_SECTIONS = {
    "Writers": [
        "writers' commits",
        *(f"  {kind}" for kind in ["append", "delete", "overwrite", "merge", "slow append"]),
        "writers' conflicts",
        "writes that stalled past the retention",
        "slow writes that outlived a sweep",
        "rows written",
        "final rows",
    ],
    "Readers": ["leased reads", "leased reads past the retention", "retained versions checked"],
    "Runs that did work": _ACTIONS,
    "Deletions": [
        *(f"files deleted by {action}" for action in ["expire", "clean-metadata", "orphans sweep"]),
        "abandoned files swept",
    ],
    "Jobs, with samples": ["jobs", "kills of jobs", "runs lost to a writer", *EXCUSED],
}


def _line(label, cells):
    return f"{label:<48}" + "".join(f"{cell:>13}" for cell in cells)


def describe(soak):
    stage, lines = soak.stage, [_line("", [*(table.name for table in soak.tables), "all"])]
    for title, names in _SECTIONS.items():
        lines.append(title)
        for name in names:
            lines.append(
                _line(f"  {name}", [f"{stage.counted(name, one):,}" for one in [*soak.tables, None]])
            )
    lines.append("")
    for name in ["seconds", "kills of the service", "HTTP requests", "reloads"]:
        lines.append(_line(name, [f"{stage.counted(name):,}"]))
    if len(soak.readings) >= gauges.SAMPLES_MIN:
        lines += ["", _line("The service's long life", ["early", "late", "may grow by"])]
        for name, *values in zip(gauges.Reading._fields, *gauges.early_and_late(soak.readings), strict=True):
            values += [gauges.GROWTH_MAX[name]] if name in soak.flat_gauges else []
            lines.append(_line(f"  {name}", [f"{value:,}" for value in values]))
    return "\n".join(lines)
