"""The benchmark of a million files runs, and neither a wrong answer nor a missed target gets past it."""

import json
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from bench import cache
from bench.job import Job
from bench.metadata import answers, report, tables, tools


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "CACHE", tmp_path)
    table = tables.Table("delta", 0.001, 1, tmp_path)
    tables.generate(table)
    tables.lay_out(table)
    table.job.scratch.mkdir()
    return table


@pytest.mark.slow
def test_every_tool_but_spark_is_measured(bench):
    cases = bench("--metadata", "--tools=dredge,delta-rs,pyiceberg", "--scale=0.001")
    assert [(case["format"], case["shape"], *case["medians"]) for case in cases] == [
        ("iceberg", "inspect", "dredge", "pyiceberg", "floor"),
        ("iceberg", "expire", "dredge", "tenth", "floor"),
        ("iceberg", "orphans", "dredge", "tenth", "floor"),
        ("delta", "inspect", "dredge", "delta-rs", "floor"),
        ("delta", "checkpoint", "dredge", "delta-rs", "floor"),
        ("delta", "expire", "dredge", "tenth", "floor"),
        ("delta", "orphans", "dredge", "tenth", "floor"),
    ]


@pytest.mark.slow
def test_wrong_answers_are_refused(table):
    def check(work):
        answers.check(table, work, tools.dredge(table, work)[1])

    check("orphans")
    orphan = table.folder / table.record("orphan")["path"][0].as_py()
    orphan.rename(orphan.with_name("other.parquet"))
    with pytest.raises(answers.WrongAnswerError, match="orphans: digest"):
        check("orphans")

    DeltaTable(table.folder).create_checkpoint()
    checkpoint = answers.new_checkpoint(table)
    actions = pq.read_table(checkpoint)
    answers.check_checkpoint(table)
    for action, complaint in [("add", "checkpoint: files is 999"), ("remove", "tombstones: files is 59")]:
        lost = pc.index(actions[action].is_valid(), True).as_py()
        pq.write_table(actions.filter([row != lost for row in range(len(actions))]), checkpoint)
        (table.metadata / "_last_checkpoint").write_text(
            json.dumps({"version": 99, "size": len(actions) - 1})
        )
        with pytest.raises(answers.WrongAnswerError, match=complaint):
            answers.check_checkpoint(table)

    tables.restore_metadata(table)
    check("inspect")
    max(table.metadata.glob("0*.json")).unlink()  # An overwrite, which changes no count of files.
    with pytest.raises(answers.WrongAnswerError, match="inspect: bytes"):
        check("inspect")


@pytest.mark.parametrize(("factor", "met"), [(0.99, True), (1.01, False)])
@pytest.mark.parametrize(
    ("work", "peak_mib", "others"),
    [
        ("inspect", 300, {"pyiceberg": 20}),
        ("inspect", 300, {"delta-rs": 3}),
        ("checkpoint", 512, {"delta-rs": 3}),
        ("expire", 512, {"tenth": 1 / 12, "spark": 10}),
        ("orphans", 512, {"tenth": 1 / 12, "spark": 10}),
    ],
)
def test_targets_are_judged_on_both_sides_of_their_limits(work, peak_mib, others, factor, met):
    case = report.Case(Job(work, "delta", 1, 2, 1, Path()))
    for tool, seconds in {"floor": 0.1, **others}.items():
        case.runs[tool].append({"seconds": seconds})
    case.runs["dredge"].append({"seconds": factor, "peak_rss_bytes": factor * (peak_mib << 20)})
    assert [target.met for target in case.targets()] == [met] * (1 + len(others))
