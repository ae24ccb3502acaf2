"""What each table feature and property asks of a compaction, and what is refused by name."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.rows import assert_same_rows
from tests.delta import checkpoints, log
from tests.delta.past import clean

NAME_MAPPING = {"delta.columnMapping.mode": "name"}


def mapped(name, number, kind="long", **more):
    mapping = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"col-{number}"}
    return log.column(name, kind, **mapping, **more)


def array(element):
    return {"type": "array", "elementType": element, "containsNull": True}


def widened(before, after):
    return log.column("more", after, **{"delta.typeChanges": [{"fromType": before, "toType": after}]})


def only_output(folder):
    (add,) = log.actions(folder, "add")
    return folder / add["path"]


@pytest.mark.parametrize(
    "feature", ["catalogManaged", "redirectReaderWriter-preview", "geospatial", "timestampNanos", "novel"]
)
def test_an_unknown_reader_feature_refuses_every_command(dredge, table, feature):
    log.create(table.folder, log.protocol(both=[feature]), log.metadata())
    assert feature in dredge("inspect", table.folder, status=3).stderr
    log.assert_not_compacted(dredge, table.folder, 3, feature)


CHANGING_COMMANDS = [["compact"], ["checkpoint"], ["vacuum"], ["clean-metadata"], ["orphans", "mark"]]
NOT_IMPLEMENTED = """
    catalogManaged coordinatedCommits-preview redirectReaderWriter-preview redirectWriterOnly-preview
    adaptiveMetadata geospatial icebergCompatV3 icebergWriterCompatV1 collations timestampNanos
    columnMappingUsageTracking
"""


def assert_never_changed(dredge, folder, status, words):
    for command in CHANGING_COMMANDS:
        assert words in dredge(*command, folder, status=status).stderr


@pytest.mark.parametrize("feature", NOT_IMPLEMENTED.split())
def test_a_writer_feature_that_is_not_implemented_refuses_every_change(dredge, table, feature):
    log.create(table.folder, log.protocol([feature]), log.metadata(), files=1)
    assert_never_changed(dredge, table.folder, 3, feature)


@pytest.mark.parametrize(
    ("versions", "provider", "status", "words"),
    [
        ({"minReaderVersion": 4}, "parquet", 3, "reader version 4"),
        ({"minWriterVersion": 8}, "parquet", 3, "writer version 8"),
        ({"minWriterVersion": 6}, "parquet", 1, "for readers but not for writers"),
        ({}, "orc", 3, "data files are orc"),
    ],
)
def test_a_version_or_file_format_beyond_the_protocol_refuses_every_change(
    dredge, table, versions, provider, status, words
):
    metadata = log.metadata()
    metadata["metaData"]["format"]["provider"] = provider
    log.create(table.folder, {"protocol": log.protocol()["protocol"] | versions}, metadata, files=1)
    assert_never_changed(dredge, table.folder, status, words)


@pytest.mark.parametrize(
    ("protocol", "properties"),
    [
        (log.protocol(both=["variantType", "variantShredding"]), {}),
        (log.protocol(), {"delta.universalFormat.enabledFormats": "iceberg"}),
    ],
)
def test_what_rules_out_only_compaction_allows_the_rest(dredge, past, protocol, properties):
    table = past(protocol, **properties).overwrite(60, 50)
    checkpoints.write(dredge, table.folder)
    assert clean(dredge, "vacuum", table.folder)["deleted"] == {"1.parquet"}
    assert clean(dredge, "clean-metadata", table.folder)["deleted_files"] == 2


READABLE_ONLY = {  # The words of the refusal: the protocol, more columns, properties.
    "coordinatedCommits-preview": (log.protocol(["coordinatedCommits-preview"]), [], {}),
    "icebergCompatV3": (log.protocol(["icebergCompatV3"]), [], {}),
    "collations": (log.protocol(["collations"]), [], {}),
    "variantShredding": (log.protocol(both=["variantType", "variantShredding"]), [], {}),
    "writer version 8": ({"protocol": {"minReaderVersion": 1, "minWriterVersion": 8}}, [], {}),
    "UniForm": (log.protocol(), [], {"delta.universalFormat.enabledFormats": "iceberg"}),
    "symlinkFormatManifest": (
        log.protocol(),
        [],
        {"delta.compatibility.symlinkFormatManifest.enabled": "TRUE"},
    ),
    "commitCoordinator": (log.protocol(), [], {"delta.coordinatedCommits.commitCoordinator-preview": "x"}),
    "columnMapping.mode": (log.protocol(), [], NAME_MAPPING),
    "hidden columns": (log.protocol(["rowTracking"]), [], {"delta.enableRowTracking": "true"}),
    "targetFileSize": (log.protocol(), [], {"delta.targetFileSize": "large"}),
    "NumIndexedCols": (log.protocol(), [], {"delta.dataSkippingNumIndexedCols": "-2"}),
    "type void": (log.protocol(), [log.column("more", array("void"))], {}),
    "struct of the type void": (
        log.protocol(),
        [log.column("more", {"type": "struct", "fields": [log.column("only", "void")]})],
        {},
    ),
    "dredge.enabled": (log.protocol(), [], {"dredge.enabled": "false"}),
}


@pytest.mark.parametrize("words", READABLE_ONLY)
def test_what_only_writers_must_know_refuses_only_compaction(dredge, table, words):
    protocol, columns, properties = READABLE_ONLY[words]
    log.create(table.folder, protocol, log.metadata([log.column("id"), *columns], properties=properties))
    assert dredge.json("verify", table.folder)["rows"] == 50
    log.assert_not_compacted(dredge, table.folder, 3, words)


@pytest.mark.parametrize(
    "column",
    [
        log.column("more", "interval day"),
        widened("long", "double"),
        widened("long", "integer"),
        widened("date", "timestamp"),
        widened("integer", "decimal(11,2)"),
        widened("decimal(6,2)", "decimal(7,4)"),
    ],
)
def test_a_type_or_type_change_outside_the_protocol_allows_inspection_alone(dredge, table, column):
    log.create(table.folder, log.protocol(both=["typeWidening"]), log.metadata([log.column("id"), column]))
    assert dredge.json("inspect", table.folder)["data_files"] == 5
    assert column["type"] in dredge("verify", table.folder, status=3).stderr
    log.assert_not_compacted(dredge, table.folder, 3, column["type"])


def test_features_that_ask_nothing_of_unchanged_rows(dredge, table):
    features = [
        "appendOnly",
        "invariants",
        "checkConstraints",
        "generatedColumns",
        "identityColumns",
        "allowColumnDefaults",
        "changeDataFeed",
        "domainMetadata",
        "checkpointProtection",
    ]
    columns = [log.column("id"), log.column("later", CURRENT_DEFAULT="7"), log.column("nothing", "void")]
    log.create(
        table.folder, log.protocol(features, ["v2Checkpoint", "vacuumProtocolCheck"]), log.metadata(columns)
    )
    log.commit(table.folder, log.add(table.folder, pa.table({"id": [50], "_change_type": ["insert"]})))
    dredge("compact", table.folder)
    assert_same_rows(pq.read_table(only_output(table.folder)), [{"id": i, "later": None} for i in range(51)])


def test_a_user_defined_type_is_rewritten_as_the_type_that_stores_it(dredge, table):
    point = {"type": "udt", "class": "example.Point", "sqlType": array("double")}
    adds = [log.add(table.folder, pa.table({"point": [[i, 0.5]]})) for i in range(5)]
    log.commit(table.folder, log.protocol(), log.metadata([log.column("point", point)]), *adds)
    dredge("compact", table.folder)
    assert_same_rows(pq.read_table(only_output(table.folder)), [{"point": [float(i), 0.5]} for i in range(5)])


@pytest.mark.parametrize(
    ("features", "properties"),
    [(["materializePartitionColumns"], {}), ([], {"delta.writePartitionColumnsToParquet": "true"})],
)
def test_partition_columns_are_stored_where_the_table_asks(dredge, table, features, properties):
    columns = [log.column("day", "date"), log.column("id")]
    adds = [log.add(table.folder, [i], partitionValues={"day": "1970-01-03"}) for i in range(5)]
    log.commit(table.folder, log.protocol(features), log.metadata(columns, ["day"], properties), *adds)
    rows = table.read()
    dredge("compact", table.folder)
    stored = pq.ParquetFile(only_output(table.folder)).read()
    assert stored.column_names == ["id", "day"]
    assert_same_rows(stored, rows)
    assert_same_rows(table.read(), rows)


def test_iceberg_compatibility_needs_and_gets_ids_on_every_field(dredge, table):
    protocol = log.protocol(["icebergCompatV2"], ["columnMapping"])
    properties = NAME_MAPPING | {"delta.enableIcebergCompatV2": "true"}
    adds = [
        log.add(table.folder, pa.table({"col-2": [[i]]}), partitionValues={"col-1": "7"}) for i in range(5)
    ]
    log.commit(
        table.folder,
        protocol,
        log.metadata([mapped("p", 1), mapped("l", 2, array("long"))], ["p"], properties),
        *adds,
    )
    log.assert_not_compacted(dredge, table.folder, 3, "nested.ids")

    with_ids = mapped("l", 2, array("long"), **{"delta.columnMapping.nested.ids": {"col-2.element": 3}})
    log.commit(table.folder, log.metadata([mapped("p", 1), with_ids], ["p"], properties))
    dredge("compact", table.folder)
    stored = pq.ParquetFile(only_output(table.folder)).read()
    fields = [*stored.schema, stored.schema.field(0).type.value_field]
    assert [field.metadata[b"PARQUET:field_id"] for field in fields] == [b"2", b"1", b"3"]
    assert_same_rows(stored, [{"col-1": 7, "col-2": [i]} for i in range(5)])


@pytest.mark.parametrize(("mode", "expected"), [("name", [0, 1]), ("id", [10, 11])])
@pytest.mark.parametrize("writer_version", [5, 6])
def test_the_mapping_mode_decides_which_column_is_read_and_both_keys_are_written(
    dredge, table, mode, expected, writer_version
):
    """Reader version 2 implies column mapping, without listing it."""
    ids = {"col-1": "9", "other": "1"}
    schema = pa.schema(pa.field(name, pa.int64(), metadata={"PARQUET:field_id": ids[name]}) for name in ids)
    adds = [log.add(table.folder, pa.table([[i], [10 + i]], schema)) for i in range(2)]
    protocol = {"protocol": {"minReaderVersion": 2, "minWriterVersion": writer_version}}
    metadata = log.metadata([mapped("id", 1)], properties={"delta.columnMapping.mode": mode})
    log.commit(table.folder, protocol, metadata, *adds)

    dredge("compact", table.folder, "--min-input-files", 2)

    stored = pq.read_table(only_output(table.folder))
    assert (stored.column_names, sorted(stored[0].to_pylist())) == (["col-1"], expected)
    assert stored.field(0).metadata[b"PARQUET:field_id"] == b"1"
    assert json.loads(log.actions(table.folder, "add")[0]["stats"])["maxValues"] == {"col-1": expected[1]}


def test_a_variant_is_no_key_of_an_order(dredge, table):
    columns = [log.column("id"), log.column("v", "variant")]
    log.create(table.folder, log.protocol(both=["variantType"]), log.metadata(columns))
    assert '"v"' in dredge("compact", table.folder, "--zorder", "id,v", status=2).stderr


def test_a_file_without_row_ids_is_left_alone_where_rows_must_keep_theirs(dredge, table):
    properties = {"delta.enableRowTracking": "true"}
    properties |= {f"delta.rowTracking.materializedRow{it}ColumnName": it for it in ("Id", "CommitVersion")}
    metadata = log.metadata([log.column("n")], properties=properties)
    log.create(table.folder, log.protocol(["rowTracking", "domainMetadata"]), metadata)
    log.assert_not_compacted(dredge, table.folder, 3, "no baseRowId")


def test_in_id_mode_a_file_without_ids_is_not_read_as_nulls(dredge, table):
    adds = [log.add(table.folder, pa.table({"col-1": [i]})) for i in range(5)]
    metadata = log.metadata([mapped("id", 1)], properties={"delta.columnMapping.mode": "id"})
    log.commit(table.folder, log.protocol(both=["columnMapping"]), metadata, *adds)
    log.assert_not_compacted(dredge, table.folder, (1, 3), "field ids")


def test_a_clustered_table_has_only_its_unclustered_files_packed(dredge, table):
    log.create(table.folder, log.protocol(["clustering", "domainMetadata"]), log.metadata())
    clustered = log.add(table.folder, [50], clusteringProvider="liquid")
    log.commit(table.folder, clustered)
    for option in ("--sort", "--zorder"):
        assert "clustered" in dredge("compact", table.folder, option, "id", status=3).stderr
    assert "clusteringProvider" in dredge("compact", table.folder, status=7).stdout
    assert "clusteringProvider" not in log.actions(table.folder, "add")[0]
    assert set(table.data_files()) == {table.folder / clustered["add"]["path"], only_output(table.folder)}
    log.assert_ids(table, range(51))


def test_the_first_row_id_is_zero(dredge, table):
    log.create(table.folder, log.protocol(["rowTracking", "domainMetadata"]), log.metadata())
    dredge("compact", table.folder)
    assert log.actions(table.folder, "add")[0]["baseRowId"] == 0
    assert log.actions(table.folder, "domainMetadata")[0]["configuration"] == '{"rowIdHighWaterMark":49}'


def test_suspended_row_tracking_assigns_no_ids(dredge, table):
    metadata = log.metadata(properties={"delta.rowTrackingSuspended": "true"})
    log.create(table.folder, log.protocol(["rowTracking", "domainMetadata"]), metadata)
    dredge("compact", table.folder)
    assert "baseRowId" not in log.actions(table.folder, "add")[0]
    assert not log.actions(table.folder, "domainMetadata")


def test_a_missing_commit_timestamp_is_not_guessed(dredge, table):
    metadata = log.metadata(properties={"delta.enableInCommitTimestamps": "true"})
    log.create(table.folder, log.protocol(["inCommitTimestamp"]), metadata)
    log.assert_not_compacted(dredge, table.folder, 1, "inCommitTimestamp")


def test_a_partition_value_that_does_not_parse_costs_only_its_files(dredge, table):
    adds = [log.add(table.folder, [i], partitionValues={"p": "1" if i < 5 else "one"}) for i in range(10)]
    log.commit(table.folder, log.protocol(), log.metadata([log.column("id"), log.column("p")], ["p"]), *adds)
    assert "partition column p" in dredge("compact", table.folder, status=7).stdout
    assert [r["partitionValues"] for r in log.actions(table.folder, "remove")] == [{"p": "1"}] * 5
