#include "delta/metadata.h"

#include <strings.h>

#include "base/calendar.h"
#include "base/text.h"
#include "base/units.h"
#include "table/partition_limit.h"

#define MAPPING_PROPERTY "delta.columnMapping.mode"

const char *metadata_property(const Metadata *metadata, const char *key) {
    const MapEntry *entry = map_find(&metadata->properties, slice_of_text(key));
    return entry ? entry->pointer : NULL;
}

bool metadata_is_set(const Metadata *metadata, const char *key) {
    const char *text = metadata_property(metadata, key);
    return text && *text;
}

static bool property_is(const Metadata *metadata, const char *key, const char *value) {
    const char *text = metadata_property(metadata, key);
    return text && strcasecmp(text, value) == 0;
}

bool metadata_flag(const Metadata *metadata, const char *key) {
    return property_is(metadata, key, "true");
}

// The fault lies with the table, not with the command line.
static bool invalid_property(const Metadata *metadata, const char *key, Error *err) {
    return error_set(err, CAUSE_UNSUPPORTED,
                     "the table property %s has a value that dredge cannot use: \"%s\"", key,
                     metadata_property(metadata, key));
}

bool metadata_integer(const Metadata *metadata, const char *key, int64_t least, int64_t *out, Error *err) {
    const char *text = metadata_property(metadata, key);
    return !text || (text_to_int64(slice_of_text(text), out) && *out >= least) ||
           invalid_property(metadata, key, err);
}

bool metadata_duration(const Metadata *metadata, const char *key, int64_t *out_ms, Error *err) {
    const char *text = metadata_property(metadata, key);
    return !text || duration_parse(text, out_ms, err) || invalid_property(metadata, key, err);
}

bool metadata_file_retention(const Metadata *metadata, int64_t *out_ms, Error *err) {
    *out_ms = 7 * DAY_MS;
    return metadata_duration(metadata, "delta.deletedFileRetentionDuration", out_ms, err);
}

bool metadata_log_retention(const Metadata *metadata, int64_t *out_ms, Error *err) {
    *out_ms = 30 * DAY_MS;
    return metadata_duration(metadata, "delta.logRetentionDuration", out_ms, err);
}

bool metadata_codec(const Metadata *metadata, WriterOptions *out, Error *err) {
    static const char KEY[] = "delta.parquet.compression.codec";
    const char *codec = metadata_property(metadata, KEY);
    out->has_codec = codec != NULL;
    return !codec || codec_parse(codec, &out->codec, err) || invalid_property(metadata, KEY, err);
}

bool metadata_writer_options(const Metadata *metadata, WriterOptions *out, Error *err) {
    static const char KEY[] = "delta.targetFileSize";
    const char *size = metadata_property(metadata, KEY);
    if (size && !size_parse(size, &out->target_bytes, err)) return invalid_property(metadata, KEY, err);
    return metadata_codec(metadata, out, err);
}

static void decode_properties(json_object *configuration, Arena *arena, Map *out) {
    *out = (Map){.arena = arena};
    if (!json_object_is_type(configuration, json_type_object)) return;
    json_object_object_foreach(configuration, key, value) {
        if (value)
            map_insert(out, slice_of_text(key), NULL)->pointer =
                arena_strdup(arena, json_object_get_string(value));
    }
}

static bool asks_for_mapping(const Metadata *metadata) {
    return metadata_property(metadata, MAPPING_PROPERTY) && !property_is(metadata, MAPPING_PROPERTY, "none");
}

static bool decode_mapping(Metadata *metadata, Error *err) {
    if (!asks_for_mapping(metadata) || !protocol_supports_column_mapping(&metadata->protocol)) return true;
    if (property_is(metadata, MAPPING_PROPERTY, "name")) metadata->mapping = MAPPING_NAME;
    if (property_is(metadata, MAPPING_PROPERTY, "id")) metadata->mapping = MAPPING_ID;
    return metadata->mapping != MAPPING_NONE || invalid_property(metadata, MAPPING_PROPERTY, err);
}

static bool decode_partition_columns(json_object *names, Arena *arena, Metadata *metadata, Error *err) {
    if (json_length(names) > PARTITION_FIELDS_MAX)
        return error_set(err, CAUSE_LIMIT, "the table has more than %d partition columns",
                         PARTITION_FIELDS_MAX);
    for (size_t i = 0; i < json_length(names); i++) {
        const char *name = json_object_get_string(json_object_array_get_idx(names, i));
        const Field *column = name ? schema_child(&metadata->schema.root, name, false) : NULL;
        if (!column || !field_is_leaf(column))
            return error_set(err, CAUSE_CORRUPT,
                             "the partition column %s is not a primitive column of the schema",
                             name ? name : "null");
        LIST_PUSH(arena, &metadata->partition_columns, column);
    }
    return true;
}

static bool is_enabled(const Metadata *metadata, const char *feature, const char *property) {
    return protocol_lists(&metadata->protocol, feature) && metadata_flag(metadata, property);
}

static bool has_iceberg_compat_v2(const Metadata *metadata) {
    return is_enabled(metadata, "icebergCompatV2", "delta.enableIcebergCompatV2");
}

static bool decode_metadata(json_object *json, Arena *arena, Metadata *out, Error *err) {
    const char *provider = json_text(json_member(json, "format"), "provider");
    if (provider && strcasecmp(provider, "parquet") != 0)
        return error_set(err, CAUSE_UNSUPPORTED, "the table's data files are %s, and dredge reads Parquet",
                         provider);
    const char *id = json_text(json, "id"), *schema = json_text(json, "schemaString");
    if (!schema) return error_set(err, CAUSE_CORRUPT, "the metaData action has no schema");
    out->id = arena_strdup(arena, id ? id : "");
    decode_properties(json_member(json, "configuration"), arena, &out->properties);

    out->assigns_row_ids =
        protocol_lists(&out->protocol, "rowTracking") && !metadata_flag(out, "delta.rowTrackingSuspended");
    out->preserves_row_ids = is_enabled(out, "rowTracking", "delta.enableRowTracking");
    out->has_commit_timestamps = is_enabled(out, "inCommitTimestamp", "delta.enableInCommitTimestamps");
    out->is_iceberg_compatible =
        is_enabled(out, "icebergCompatV1", "delta.enableIcebergCompatV1") || has_iceberg_compat_v2(out);
    return decode_mapping(out, err) &&
           schema_decode(slice_of_text(schema), out->mapping, arena, &out->schema, err) &&
           decode_partition_columns(json_member(json, "partitionColumns"), arena, out, err);
}

bool metadata_decode(Slice protocol, Slice metadata, Arena *arena, Metadata *out, Error *err) {
    *out = (Metadata){0};
    if (!protocol.size) return error_set(err, CAUSE_CORRUPT, "the log has no protocol action");
    if (!protocol_decode(protocol, arena, &out->protocol, err)) return false;
    if (!metadata.size) return error_set(err, CAUSE_CORRUPT, "the log has no metaData action");
    json_object *json = NULL;
    if (!json_parse(metadata, &json, err)) return error_wrap(err, "metaData action");
    bool ok = decode_metadata(json, arena, out, err);
    json_object_put(json);
    return ok;
}

static const char *why_not_compacted(const Metadata *metadata) {
    const Schema *schema = &metadata->schema;
    if (schema->unreadable) return schema->unreadable;
    if (schema->unwritable) return schema->unwritable;
    if (schema->root.child_count <= metadata->partition_columns.count)
        return "it has no column other than partition columns";
    if (metadata_is_set(metadata, "delta.universalFormat.enabledFormats"))
        return "delta.universalFormat.enabledFormats is set, and the UniForm metadata would go stale";
    if (metadata_flag(metadata, "delta.compatibility.symlinkFormatManifest.enabled"))
        return "delta.compatibility.symlinkFormatManifest.enabled is set, and the manifests would go stale";
    if (metadata_is_set(metadata, COORDINATOR_PROPERTY))
        return COORDINATOR_PROPERTY " is set, so commits must go through it";
    if (asks_for_mapping(metadata) && metadata->mapping == MAPPING_NONE)
        return MAPPING_PROPERTY " is set without the protocol for it, so readers disagree on its columns";
    if (metadata->is_iceberg_compatible && metadata->mapping == MAPPING_NONE)
        return "icebergCompat is enabled without column mapping";
    if (has_iceberg_compat_v2(metadata) && schema->lacks_nested_ids)
        return "icebergCompatV2 is enabled, but a list or map has no delta.columnMapping.nested.ids";
    if (metadata->preserves_row_ids && !metadata->assigns_row_ids)
        return "row tracking is both enabled and suspended";
    if (metadata->preserves_row_ids && !(metadata_is_set(metadata, ROW_ID_COLUMN_PROPERTY) &&
                                         metadata_is_set(metadata, ROW_VERSION_COLUMN_PROPERTY)))
        return "row tracking is enabled, but its hidden columns have no names";
    return NULL;
}

bool metadata_check_compaction(const Metadata *metadata, Error *err) {
    if (!protocol_check_compaction(&metadata->protocol, err)) return false;
    const char *reason = why_not_compacted(metadata);
    if (reason) return error_set(err, CAUSE_UNSUPPORTED, "cannot compact this table: %s", reason);
    return metadata_writer_options(metadata, &(WriterOptions){0}, err);
}

bool metadata_is_partition_column(const Metadata *metadata, const Field *field) {
    for (size_t i = 0; i < metadata->partition_columns.count; i++)
        if (metadata->partition_columns.items[i] == field) return true;
    return false;
}
