"""The benchmark runs, and neither wrong output nor a missed target gets past it."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import appends, judge, lineitem, report, wide, workloads
from bench.job import Job
from harness.servers import PROGRAMS


@pytest.mark.slow
def test_every_tool_but_spark_is_measured(bench):
    cases = bench("--shapes=stream,tenfold", "--tools=dredge,delta-rs,duckdb,arrow", "--scale=0.01")
    assert [{tool: figures.get("files") for tool, figures in case["medians"].items()} for case in cases] == [
        {"dredge": 8, "floor": None, "duckdb": 8, "arrow": 8},
        {"dredge": 8, "floor": None, "delta-rs": 8, "duckdb": 8, "arrow": 8},
        {"dredge": 8},
        {"dredge": 8},
    ]
    sizes = [case["medians"]["dredge"]["size_bytes"] for case in cases]
    assert sizes[2] > 7 * sizes[0] and sizes[3] > 7 * sizes[1]


def test_the_floor_decompresses_every_page_and_writes_its_bytes(dredge, tmp_path):
    sources = [tmp_path / f"{codec}.parquet" for codec in ("zstd", "snappy")]
    for path in sources:
        rows = pa.table({"v": pa.array(range(30_000))}, pa.schema([pa.field("v", pa.int64(), False)]))
        pq.write_table(rows, path, compression=path.stem, use_dictionary=False, row_group_size=20_000)
    paths = "".join(f"{path}\n" for path in sources).encode()
    assert int(dredge.run_tool("rewrite_floor", 2, tmp_path, 1_000_000, stdin=paths).stdout) == 2 * 30_000 * 8
    assert sum(path.stat().st_size for path in tmp_path.glob("floor-*")) == 1_000_000


@pytest.mark.slow
def test_every_tool_but_spark_changes_the_codec(bench, tmp_path):
    (case,) = bench(
        "--shapes=recode", "--formats=delta", "--tools=dredge,delta-rs,duckdb,arrow", "--scale=0.01"
    )
    snappy_bytes = sum(path.stat().st_size for path in tmp_path.glob("dredge/bench/*/day=*/*.parquet"))
    del case["medians"]["floor"]
    assert [figures["size_bytes"] < 0.8 * snappy_bytes for figures in case["medians"].values()] == [True] * 4


@pytest.mark.slow
def test_the_requests_to_a_distant_store_are_counted(bench, tmp_path):
    (tmp_path / "dredge").mkdir()
    (tmp_path / "dredge/servers").symlink_to(PROGRAMS.parent)
    (case,) = bench("--shapes=s3", "--scale=0.01")
    for tool in ("dredge", "delta-rs"):
        figures = case["medians"][tool]
        assert figures["files"] == 8 and figures["sources"] < figures["gets"] < figures["requests"]


@pytest.mark.parametrize(
    ("shape", "change", "complaint"),
    [
        ("stream", lambda rows: rows.slice(1), "rows differ"),
        ("stream", lambda rows: rows.set_column(2, "user_id", rows["id"]), "rows differ"),
        ("sort", lambda rows: rows, "not ordered"),
    ],
)
def test_wrong_output_is_refused(tmp_path, shape, change, complaint):
    job = Job(shape, "delta", 1, 1, 1 << 20, tmp_path)
    workloads.write_delta(job.table, workloads.Shape(1, 1, 200), seed=1)
    referee = judge.Judge(job)
    ((day, (source,)),) = referee.sources.items()
    rows, output = pq.ParquetFile(source).read(), tmp_path / "output.parquet"
    pq.write_table(rows.sort_by("user_id"), output)
    assert referee.examine({day: [output]}).files == 1
    pq.write_table(change(rows), output)
    with pytest.raises(judge.WrongOutputError, match=complaint):
        referee.examine({day: [output]})
    with pytest.raises(judge.WrongOutputError, match="not rewritten"):
        referee.examine(referee.sources)


def test_a_column_left_in_the_old_codec_is_refused(tmp_path):
    job = Job("recode", "delta", 1, 1, 1 << 20, tmp_path)
    workloads.write_delta(job.table, workloads.Shape(1, 1, 200), seed=1)
    referee = judge.Judge(job)
    ((day, (source,)),) = referee.sources.items()
    file, output = pq.ParquetFile(source), tmp_path / "output.parquet"
    pq.write_table(file.read(), output, compression="zstd")
    assert referee.examine({day: [output]}).files == 1
    codecs = {column.path: "zstd" for column in file.schema} | {"trace": "snappy"}
    pq.write_table(file.read(), output, compression=codecs)
    with pytest.raises(judge.WrongOutputError, match="trace is not in zstd"):
        referee.examine({day: [output]})


def test_values_in_the_wrong_rows_are_refused_in_each_kind_of_wide_column(tmp_path):
    job = Job("wide", "delta", 1, 1, 1 << 20, tmp_path)
    (written,) = wide.commits(workloads.Shape(1, 1, 200))
    assert written.num_columns == 300
    appends.write(job, [written])
    referee = judge.Judge(job)
    (day,) = referee.sources
    rows, output = written.drop_columns("day"), tmp_path / "output.parquet"
    pq.write_table(rows, output)
    assert referee.examine({day: [output]}).files == 1
    for index in {type: index for index, type in enumerate(rows.schema.types)}.values():
        pq.write_table(rows.set_column(index, rows.field(index), rows[index][::-1]), output)
        with pytest.raises(judge.WrongOutputError, match="rows differ"):
            referee.examine({day: [output]})


def test_lineitem_is_cut_into_commits_and_days_without_loss(tmp_path):
    comments = [f"line {number}" for number in range(23)]
    rows = pa.table({"l_comment": pa.array(comments, pa.string_view())})
    pq.write_table(rows, tmp_path / "lineitem.parquet", row_group_size=5)
    commits = list(lineitem.commits(tmp_path / "lineitem.parquet", workloads.Shape(3, 2, 4)))
    assert pa.concat_tables(commits)["l_comment"].to_pylist() == comments
    files = [rows["day"].value_counts().field("counts").to_pylist() for rows in commits]
    assert files == [[4, 4], [4, 4], [4, 3]]


@pytest.mark.parametrize(("factor", "met"), [(0.99, True), (1.01, False)])
@pytest.mark.parametrize(("shape", "speedup"), [("spark", 3), ("wide", 3), ("lineitem", 3), ("recode", 1.3)])
def test_the_general_shapes_are_also_held_to_scan_times(shape, speedup, factor, met):
    case = report.Case(Job(shape, "delta", 1, 2, 1, Path()))
    output = {"size_bytes": 100, "scan_seconds": 10, "range_seconds": 1}
    for tool, seconds in [("duckdb", speedup), ("arrow", 4), ("delta-rs", 4), ("spark", 4)]:
        case.runs[tool].append({"seconds": seconds, **output})
    limits = {"seconds": 1, "peak_rss_bytes": 300 << 20} | {name: 1.1 * peer for name, peer in output.items()}
    case.runs["dredge"].append({name: limit * factor for name, limit in limits.items()})
    assert [target.met for target in case.targets()] == [met] * 8


@pytest.mark.parametrize(("factor", "met"), [(0.99, True), (1.01, False)])
def test_targets_are_judged_on_both_sides_of_their_limits(factor, met):
    case = report.Case(Job("stream", "iceberg", 1, 2, 1, Path()))
    output = {"size_bytes": 100, "scan_seconds": 10, "range_seconds": 1}
    for tool, seconds in [("floor", 0.5), ("duckdb", 4.5), ("arrow", 4), ("spark", 5)]:
        case.runs[tool].append({"seconds": seconds, **output})
    limits = {"seconds": 1, "peak_rss_bytes": 300 << 20} | {name: 1.1 * peer for name, peer in output.items()}
    case.runs["dredge"].append({name: limit * factor for name, limit in limits.items()})
    assert [target.met for target in case.targets()] == [met] * 6
