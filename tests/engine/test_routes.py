"""Each kind of input takes the cheapest route that gives a good file."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.engine import assert_same_table, read_in_order, rewrite
from harness.spark import vectorised


def unique_text(first, count):
    return pa.array(
        [None if i % 50 == 0 else f"{i * 2654435761 % 2**32:032x}" for i in range(first, first + count)]
    )


def write_files(folder, columns, **options):
    paths = [folder / f"{number}.parquet" for number in range(len(columns))]
    for path, column in zip(paths, columns, strict=True):
        pq.write_table(pa.table({"v": column}), path, **options)
    return paths


def checked_rewrite(dredge, sources, folder, **task):
    """Gives the route of most bytes, and the one output's metadata."""
    report = rewrite(dredge, sources, folder, **task)
    (output,) = report["outputs"]
    expected = read_in_order(sources)
    assert_same_table(read_in_order([output]), expected)
    with duckdb.connect() as db:
        assert db.read_parquet(output).to_arrow_table()["v"].to_pylist() == expected["v"].to_pylist()
    return max(report["routes"], key=report["routes"].get), pq.read_metadata(output)


@pytest.mark.parametrize("codec", ["zstd", "snappy", "none"])
@pytest.mark.parametrize("dictionary", [True, False])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_unique_values_are_spliced_without_recompressing(dredge, tmp_path, codec, dictionary, version):
    columns = [unique_text(5000 * i, 5000) for i in range(4)]
    sources = write_files(
        tmp_path, columns, compression=codec, use_dictionary=dictionary, data_page_version=version
    )
    route, metadata = checked_rewrite(dredge, sources, tmp_path)
    assert (route, metadata.num_row_groups) == ("spliced", 1)
    assert not metadata.row_group(0).column(0).has_dictionary_page


@pytest.mark.parametrize("dictionary", [True, False])
def test_repeated_values_get_one_merged_dictionary(dredge, tmp_path, dictionary):
    columns = [pa.array([f"kind-{(i + j) % 40 + j}" for i in range(5000)]) for j in range(4)]
    route, metadata = checked_rewrite(
        dredge, write_files(tmp_path, columns, use_dictionary=dictionary), tmp_path
    )
    assert (route, metadata.num_row_groups) == ("remapped" if dictionary else "transcoded", 1)
    assert metadata.row_group(0).column(0).has_dictionary_page


def test_tiny_pages_and_other_codecs_are_transcoded(dredge, tmp_path):
    sources = write_files(tmp_path, [unique_text(100 * i, 100) for i in range(200)], use_dictionary=False)
    assert checked_rewrite(dredge, sources, tmp_path)[0] == "transcoded"
    sources = write_files(tmp_path, [unique_text(5000 * i, 5000) for i in range(2)], compression="snappy")
    route, metadata = checked_rewrite(dredge, sources, tmp_path, codec="gzip")
    assert (route, metadata.row_group(0).column(0).compression) == ("transcoded", "GZIP")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_large_row_groups_are_copied_and_gain_a_page_index(dredge, tmp_path, version):
    sources = write_files(
        tmp_path, [np.arange(900_000) % 1000] * 2, write_page_index=False, data_page_version=version
    )
    route, metadata = checked_rewrite(dredge, sources, tmp_path)
    assert (route, metadata.num_row_groups) == ("copied", 2)
    assert metadata.row_group(1).column(0).has_column_index


def test_row_groups_are_capped_by_rows_and_come_out_even(dredge, tmp_path):
    sources = write_files(tmp_path, [np.zeros(50_000, np.int32)] * 24)
    metadata = checked_rewrite(dredge, sources, tmp_path)[1]
    assert [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)] == [600_000, 600_000]


def test_the_codec_is_the_one_that_holds_the_most_bytes(dredge, tmp_path):
    sources = write_files(tmp_path, [unique_text(0, 10)] * 3, compression="zstd")
    pq.write_table(pa.table({"v": unique_text(0, 5000)}), sources[1], compression="gzip")
    assert checked_rewrite(dredge, sources, tmp_path)[1].row_group(0).column(0).compression == "GZIP"


def test_a_large_file_is_split_into_files_near_the_target(dredge, tmp_path):
    """S4: rows were lost when a large file was split."""
    (source,) = write_files(tmp_path, [unique_text(0, 100_000)], compression="none", use_dictionary=False)
    target = source.stat().st_size // 6
    outputs = rewrite(dredge, [source], tmp_path, target_bytes=target)["outputs"]
    assert_same_table(read_in_order(outputs), read_in_order([source]))
    sizes = [pa.OSFile(path).size() / target for path in outputs]
    assert len(sizes) >= 4 and all(0.75 <= size <= 1.8 for size in sizes[:-1])


def test_a_deleted_value_does_not_linger_in_the_dictionary(dredge, tmp_path):
    (source,) = write_files(tmp_path, [pa.array(["a", "top-secret", "b"] + ["a"] * 9000)], compression="none")
    (output,) = rewrite(dredge, [source], tmp_path, {source: [1]})["outputs"]
    assert pq.read_metadata(output).row_group(0).column(0).has_dictionary_page
    assert b"top-secret" not in pa.OSFile(output).read()


def test_a_bloom_filter_rules_out_absent_values_only(dredge, tmp_path):
    sources = write_files(tmp_path, [unique_text(5000 * i, 5000) for i in range(2)])
    schema = {"name": "", "type": "struct", "children": [{"name": "v", "type": "string", "bloom": True}]}
    (output,) = rewrite(dredge, sources, tmp_path, schema=schema)["outputs"]

    def excluded(values):
        with duckdb.connect() as db:
            query = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, 'v', ?)"
            return sum(
                db.execute(query, [output, value]).fetchone()[0] for value in values.drop_null().to_pylist()
            )

    assert excluded(unique_text(4950, 100)) == 0
    assert excluded(unique_text(20_000, 100)) >= 90


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
def test_spark_reads_a_chunk_that_took_every_route(dredge, spark, tmp_path, codec):
    few = pa.array([f"kind-{i % 7}" for i in range(6000)])
    columns = [few, unique_text(0, 6000), few, unique_text(6000, 6000), unique_text(0, 50), few]
    sources = write_files(tmp_path, columns, compression=codec)
    report = rewrite(dredge, sources, tmp_path, dictionary_bytes=50_000)
    assert all(report["routes"][route] for route in ["remapped", "spliced", "transcoded"])
    for on in [True, False]:
        with vectorised(spark, on):
            rows = spark.read.parquet(*report["outputs"]).collect()
        assert [row.v for row in rows] == read_in_order(sources)["v"].to_pylist()
