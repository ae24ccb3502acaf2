"""What dredge writes in manifests and metadata that no scan shows, and the old forms that it reads."""

import json
import time

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.rows import assert_same_rows, folder_snapshot
from harness.tables import sample_rows
from iceberg.handmade import column, with_ids
from iceberg.support import (
    ADDED,
    DELETED,
    EAGER,
    EXISTING,
    Hinted,
    assert_sound_commit,
    edit_metadata,
    entries,
    live_files,
    local,
    manifests,
    metadata_of,
    read_json,
    tip,
)

COMMANDS = pytest.mark.parametrize(
    "command", [["compact", *EAGER, "--where", "part = 0"], ["rewrite-manifests"]], ids=lambda words: words[0]
)


def header_of(location):
    with local(location).open("rb") as file:
        return fastavro.reader(file).metadata


def outputs(metadata):
    added = [entry["data_file"]["file_path"] for entry in entries(metadata) if entry["status"] == ADDED]
    return pa.concat_tables(pq.ParquetFile(local(path)).read() for path in added)


def assert_has_ids(kind):
    """Every field and list has its id, and every optional field is null by default."""
    if isinstance(kind, list):
        assert kind[0] == "null"
        kind = kind[1]
    if isinstance(kind, str):
        return
    if kind["type"] == "array":
        assert ("element-id" in kind) != (kind.get("logicalType") == "map")
        assert_has_ids(kind["items"])
    for field in kind.get("fields", []):
        assert "field-id" in field and ("default" in field) == isinstance(field["type"], list)
        assert_has_ids(field["type"])


@pytest.mark.parametrize("version", [1, 2, 3])
def test_headers_and_schemas_are_those_of_the_format_version(dredge, tmp_path, version):
    table = Hinted(tmp_path, ["part"], {"format-version": str(min(version, 2))}).fill(2, partitions=2)

    def edit(metadata):
        metadata.update({"format-version": version} | ({"next-row-id": 7} if version == 3 else {}))
        metadata["partition-specs"][-1]["fields"][0]["name"] = "1.part"
        metadata["properties"]["write.manifest.compression-codec"] = "uncompressed"

    edit_metadata(table, edit)
    parent = table.version()
    report = dredge.json("compact", *table.args, *EAGER, "--threads", 1)

    metadata = metadata_of(table)
    snapshot, spec = tip(metadata), metadata["partition-specs"][-1]
    header = header_of(snapshot["manifest-list"])
    schema = json.loads(header.pop("avro.schema"))
    assert_has_ids(schema)
    assert schema["name"] == "manifest_file"
    assert header == {
        "avro.codec": "null",
        "snapshot-id": str(table.version()),
        "parent-snapshot-id": str(parent),
        "format-version": str(version),
        **({"sequence-number": "3"} if version >= 2 else {}),
        **({"first-row-id": "7"} if version == 3 else {}),
    }
    assert ("sequence-number" in snapshot) == (version >= 2)

    for listed in manifests(metadata):
        header = header_of(listed["manifest_path"])
        schema = json.loads(header.pop("avro.schema"))
        assert_has_ids(schema)
        file = schema["fields"][-1]["type"]
        fields = {field["name"]: field for field in file["fields"]}
        partition = fields["partition"]["type"]
        assert (schema["name"], file["name"], partition["name"]) == ("manifest_entry", "r2", "r102")
        assert [(f["name"], f["field-id"], f["iceberg-field-name"]) for f in partition["fields"]] == [
            ("_1_x2Epart", 1000, "1.part")
        ]
        assert ("block_size_in_bytes" in fields) == (schema["fields"][1]["type"] == "long") == (version == 1)
        assert json.loads(header.pop("schema")) == metadata["schemas"][0]
        assert json.loads(header.pop("partition-spec")) == spec["fields"]
        assert header == {
            "avro.codec": "null",
            "schema-id": "0",
            "partition-spec-id": str(spec["spec-id"]),
            "format-version": str(version),
            **({"content": "data"} if version >= 2 else {}),
        }
        # Java prunes by these also when it looks for the files that a rival has removed.
        [summary] = listed["partitions"]
        assert (summary["lower_bound"], summary["upper_bound"]) == (b"\0\0\0\0", b"\1\0\0\0")

    expected = {
        "added-data-files": 2,
        "added-records": 40,
        "deleted-records": 40,
        "changed-partition-count": 2,
    }
    expected |= {"added-files-size": report["added_bytes"], "removed-files-size": report["removed_bytes"]}
    expected |= {
        "manifests-created": 2,
        "manifests-kept": 0,
        "manifests-replaced": 2,
        "engine-name": "dredge",
    }
    assert {key: snapshot["summary"][key] for key in expected} == {k: str(v) for k, v in expected.items()}
    assert snapshot["summary"]["engine-version"] in dredge("--version").stdout


@COMMANDS
def test_a_missing_file_sequence_number_stays_missing_and_old_removals_are_not_copied(
    dredge, handmade, command
):
    table = handmade()
    removed = table.data([9], part=1)
    table.commit(*(table.data([n], part=n // 3) for n in (1, 2, 3)), removed, file_sequence_number=None)
    table.commit(table.data([4], part=1), remove=[removed])

    assert dredge.json(command[0], *table.args, *command[1:])["outcome"] == "done"

    found = entries(table.metadata())
    assert removed["file_path"] not in {entry["data_file"]["file_path"] for entry in found}
    assert [entry["file_sequence_number"] for entry in found if entry["sequence_number"] == 1] == [None] * 3
    assert_sound_commit(table.metadata())
    assert table.ids() == [1, 2, 3, 4]


def test_rows_keep_their_lineage_and_entries_their_first_row_ids(dredge, handmade):
    """A row's version is its file's data sequence number, which an earlier compaction set below the other."""
    table = handmade(version=3)
    stored = pa.table({"id": [3, 4], "_row_id": [None, 77], "_last_updated_sequence_number": [1, None]})
    plain, mixed = (
        table.data([0, 1, 2], part=0),
        table.file(with_ids(stored, 1, 2147483540, 2147483539), part=0),
    )
    table.commit()
    table.commit()
    table.commit(table.data([9], part=1), plain, mixed, *table.vectors((plain, [1])), sequence_number=2)

    dredge("compact", *table.args, *EAGER, "--where", "part = 0")

    metadata = table.metadata()
    rows = outputs(metadata).drop_columns("part")
    assert_same_rows(
        (tuple(row.values()) for row in rows.to_pylist()), [(0, 1, 2), (2, 3, 2), (3, 4, 1), (4, 77, 2)]
    )
    assert [field.metadata[b"PARQUET:field_id"] for field in rows.schema] == [
        b"1",
        b"2147483540",
        b"2147483539",
    ]
    assert {
        (e["status"], e["data_file"]["content"], e["data_file"]["first_row_id"]) for e in entries(metadata)
    } == {
        (ADDED, 0, None),
        (EXISTING, 0, 0),
        (DELETED, 0, 1),
        (DELETED, 0, 4),
        (DELETED, 1, None),
    }
    assert (tip(metadata)["first-row-id"], tip(metadata)["added-rows"], metadata["next-row-id"]) == (6, 5, 11)
    assert {listed["first_row_id"] for listed in manifests(metadata) if listed["content"]} == {None}


@pytest.mark.parametrize("command", [["compact", *EAGER], ["rewrite-manifests"]], ids=lambda words: words[0])
@pytest.mark.parametrize(
    ("version", "fields", "edit", "status", "words"),
    [
        (3, {}, {"next-row-id": 0}, 3, "row ids past the table's next-row-id of 0"),
        (2, {"content_offset": 4}, {}, 1, "fields of format version 3, but the table has version 2"),
    ],
    ids=["row ids", "later field"],
)
def test_entries_that_contradict_their_table_stop_a_commit(
    dredge, handmade, command, version, fields, edit, status, words
):
    table = handmade(version=version)
    table.commit(table.data([1], part=0), table.data([9], part=1) | fields)
    table.commit(table.data([2], part=0))
    table.document |= edit
    table.publish()
    before = folder_snapshot(table.folder)

    assert words in dredge(*command, table.folder, status=status).stderr

    assert folder_snapshot(table.folder) == before


def test_an_empty_file_may_have_the_next_row_id(dredge, handmade):
    table = handmade(version=3)
    table.commit(table.data([1]))
    table.commit(table.data([2]) | {"record_count": 0})

    assert dredge.json("rewrite-manifests", table.folder)["outcome"] == "done"

    assert sorted(entry["data_file"]["first_row_id"] for entry in entries(table.metadata())) == [0, 1]


def test_a_commit_that_assigns_no_row_id_still_says_so(dredge, handmade):
    table = handmade(version=3)
    table.commit(table.data([1]), table.equality_deletes([1]))

    assert dredge.json("compact", *table.args)["removed_delete_files"] == 1

    metadata = table.metadata()
    assert (tip(metadata)["first-row-id"], tip(metadata)["added-rows"], metadata["next-row-id"]) == (1, 0, 1)


@pytest.mark.parametrize("keeps_old_schema", [True, False])
def test_a_spec_whose_source_column_was_dropped_needs_an_older_schema(dredge, handmade, keeps_old_schema):
    table = handmade(part_type="string")
    table.commit(table.data([1], part="a"), table.data([2], part="a"))
    current = {"type": "struct", "schema-id": 1, "fields": table.columns[:1]}
    table.document.update({"schemas": table.document["schemas"] * keeps_old_schema + [current]})
    table.document["current-schema-id"] = 1
    table.publish()

    if not keeps_old_schema:
        assert "column 2, which is unknown" in dredge("compact", *table.args, *EAGER, status=3).stderr
        return
    dredge("compact", *table.args, *EAGER)
    metadata = table.metadata()
    assert [file["partition"] for file in live_files(metadata)] == [{"part": "a"}]
    assert outputs(metadata).to_pydict() == {"id": [1, 2]}
    # Java rebuilds the spec from the manifest's header.
    assert json.loads(header_of(manifests(metadata)[0]["manifest_path"])["schema"])["fields"] == table.columns


def test_a_missing_column_takes_its_partition_then_its_mapping_then_its_default(dredge, handmade):
    table = handmade(version=3)
    inner = [column(11, "x", **{"initial-default": 7}), column(12, "y")]
    listed = {"type": "list", "element-id": 13, "element-required": False}
    table.columns[1]["initial-default"] = 99
    table.columns += [
        column(3, "a.b", **{"initial-default": 5, "write-default": 6}),
        column(4, "nest", {"type": "struct", "fields": inner}, **{"initial-default": {}}),
        column(5, "items", listed | {"element": {"type": "struct", "fields": [column(14, "new")]}}),
        column(6, "nothing", "unknown"),
    ]
    element = {"field-id": 13, "names": ["element"], "fields": [{"field-id": 14, "names": ["old"]}]}
    mapping = [{"field-id": 1, "names": ["id", "key"]}, {"field-id": 3, "names": ["a.b"]}]
    mapping.append({"field-id": 5, "names": ["items"], "fields": [element]})
    table.document["properties"]["schema.name-mapping.default"] = json.dumps(mapping)
    imported = [{"key": [1, 2], "a.b": [8, None], "items": [[{"old": 3}], []]}, {"id": [3]}]
    table.commit(*(table.file(pa.table(columns), part=4) for columns in imported))

    dredge("compact", *table.args, *EAGER)

    assert_same_rows(
        outputs(table.metadata()).drop_columns(["_row_id", "_last_updated_sequence_number"]),
        [
            {"id": number, "part": 4, "a_x2Eb": value, "nest": {"x": 7, "y": None}, "items": items}
            for number, value, items in [(1, 8, [{"new": 3}]), (2, None, []), (3, 5, None)]
        ],
    )


def test_a_variant_gets_no_bounds(dredge, handmade):
    table = handmade(version=3)
    rows = pa.table({"id": [1], "v": [{"metadata": b"\1\0\0", "value": b"\0"}]})
    table.commit(*(table.file(with_ids(rows, 1, 3)) for _ in range(2)))
    table.columns.append(column(3, "v", "variant"))
    table.publish()

    dredge("compact", *table.args, *EAGER)

    [file] = live_files(table.metadata())
    assert {bound["key"] for bound in file["lower_bounds"] + file["upper_bounds"] if bound["key"] < 99} == {1}


def test_a_shredded_variant_is_refused(dredge, handmade):
    table = handmade(version=3)
    shredded = pa.table({"id": [1], "v": [{"metadata": b"\1\0\0", "value": b"\0", "typed_value": 7}]})
    table.commit(*(table.file(with_ids(shredded, 1, 3)) for _ in range(2)))
    table.columns.append(column(3, "v", "variant"))
    table.publish()
    assert "shredded" in dredge("compact", *table.args, *EAGER, status=3).stderr


def rewrite_avro(location, edit_schema, edit_record):
    with local(location).open("rb") as file:
        reader = fastavro.reader(file)
        records, schema = list(reader), json.loads(reader.metadata["avro.schema"])
    edit_schema(schema)
    with local(location).open("wb") as file:
        fastavro.writer(file, schema, map(edit_record, records))


@COMMANDS
@pytest.mark.parametrize("version", [1, 2])
def test_the_forms_of_the_first_writers_are_read(dredge, tmp_path, command, version):
    """No counts, other field names, and in v1 one schema and spec, and no ids, UUID, refs or summaries."""
    table = Hinted(tmp_path, ["part"], {"format-version": "1"}).fill(2)
    table.append(sample_rows(41, 1, 2))
    rows, metadata = table.read(), metadata_of(table)

    def loosen_counts(schema):
        for field in schema["fields"]:
            if field["name"].endswith("_count"):
                name = field["name"].replace("files", "data_files")
                field.update(name=name, type=["null", "long"], default=None)

    def in_lower_case(entry):
        return entry | {"data_file": entry["data_file"] | {"file_format": "parquet"}}

    def without_counts(listed):
        path = local(listed["manifest_path"])
        path = path.rename(path.with_stem(f"{path.stem}-old"))  # PyIceberg remembers a manifest by its path.
        listed |= {"manifest_path": str(path), "manifest_length": path.stat().st_size, "partition_spec_id": 0}
        return {name: value for name, value in listed.items() if not name.endswith("_count")}

    for listed in manifests(metadata):
        rewrite_avro(listed["manifest_path"], lambda schema: None, in_lower_case)
    rewrite_avro(tip(metadata)["manifest-list"], loosen_counts, without_counts)

    def age(metadata):
        [field] = metadata["partition-specs"][-1]["fields"]
        metadata.update({"format-version": version, "default-spec-id": 0})
        metadata["partition-specs"] = [{"spec-id": 0, "fields": [field]}]
        if version == 2:
            metadata["last-sequence-number"] = 0
            return
        del field["field-id"]
        metadata["partition-spec"] = [field]
        for key in (
            "schemas",
            "current-schema-id",
            "partition-specs",
            "table-uuid",
            "refs",
            "last-partition-id",
        ):
            del metadata[key]
        for snapshot in metadata["snapshots"]:
            del snapshot["summary"]

    edit_metadata(table, age)
    assert dredge.json(command[0], *table.args, *command[1:])["outcome"] == "done"

    path = table.catalog.version_path(table.catalog.hinted_version())
    after = read_json(path)
    assert_sound_commit(after)
    assert (
        sum(listed["added_rows_count"] + listed["existing_rows_count"] for listed in manifests(after)) == 41
    )
    if version == 1:  # PyIceberg wants the id.
        after["partition-spec"][0]["field-id"] = 1000
        path.write_text(json.dumps(after))
    assert_same_rows(table.read(), rows)
    assert len(table.read("part = 1")) == 1


def test_a_current_snapshot_of_minus_one_is_none(dredge, handmade):
    table = handmade()
    table.document["current-snapshot-id"] = -1
    table.publish()
    assert dredge.json("inspect", *table.args)["version"] is None


@pytest.mark.parametrize("command", [["compact", *EAGER], ["expire", "--yes"]], ids=lambda words: words[0])
def test_a_commit_is_dated_after_a_writer_whose_clock_is_ahead_and_logs_its_file(dredge, sql_table, command):
    """Java does not load a table whose times step back by a minute. The log keeps one file at least."""
    table = sql_table().fill(2)
    ahead_ms = int(time.time() + 300) * 1000

    def edit(metadata):
        metadata["last-updated-ms"] = ahead_ms
        metadata["properties"]["write.metadata.previous-versions-max"] = "0"
        metadata["properties"]["history.expire.max-snapshot-age-ms"] = "0"

    edit_metadata(table, edit)
    previous = table.load().metadata_location
    dredge(command[0], *table.args, *command[1:])

    metadata = metadata_of(table)
    assert metadata["last-updated-ms"] > ahead_ms
    assert metadata["metadata-log"] == [{"metadata-file": previous, "timestamp-ms": ahead_ms}]


@pytest.mark.parametrize(("field", "words"), [("record_count", "rows"), ("file_size_in_bytes", "bytes")])
def test_a_source_that_is_not_as_its_entry_says_is_not_rewritten(dredge, handmade, field, words):
    table = handmade()
    source = table.data([1, 2])
    table.commit(source | {field: source[field] - 1}, table.data([3]))
    before = folder_snapshot(table.folder)

    message = dredge("compact", *table.args, *EAGER, status=1).stderr

    assert local(source["file_path"]).name in message and words in message
    assert folder_snapshot(table.folder) == before
