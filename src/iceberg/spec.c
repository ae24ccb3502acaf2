#include "iceberg/spec.h"

#include <ctype.h>
#include <math.h>

#include "base/calendar.h"
#include "base/text.h"
#include "table/partition_limit.h"

#define FIRST_PARTITION_FIELD_ID 1000
#define FOLDER_NAME_BYTES_MAX 200

static const char *const TRANSFORMS[] = {"identity", "bucket", "truncate", "year",
                                         "month",    "day",    "hour",     "void"};

bool transform_parse(const char *text, Transform *out, int32_t *parameter) {
    *parameter = 0;
    for (*out = TRANSFORM_IDENTITY; text && *out <= TRANSFORM_VOID; (*out)++) {
        bool has_parameter = *out == TRANSFORM_BUCKET || *out == TRANSFORM_TRUNCATE;
        if (has_parameter ? name_with_number(text, TRANSFORMS[*out], "[]", parameter)
                          : strcmp(text, TRANSFORMS[*out]) == 0)
            return true;
    }
    return false;
}

// False if the type depends on a source column that there is not.
static bool set_result_type(SpecField *field, const Field *source) {
    Transform transform = field->transform;
    bool needs_source = transform == TRANSFORM_IDENTITY || transform == TRANSFORM_TRUNCATE;
    bool has_source = source && field_is_leaf(source);
    if (has_source && (needs_source || transform == TRANSFORM_VOID))
        field->type = *source;
    else
        field->type.type = transform == TRANSFORM_DAY ? TYPE_DATE : TYPE_INT32;
    return has_source || !needs_source;
}

bool spec_decode(int32_t id, json_object *fields, const Schema *schemas, size_t schema_count, Arena *arena,
                 Spec *out, Error *err) {
    if (!json_object_is_type(fields, json_type_array))
        return error_set(err, CAUSE_CORRUPT, "partition spec %" PRId32 " has no list of fields", id);
    if (json_length(fields) > PARTITION_FIELDS_MAX)
        return error_set(err, CAUSE_LIMIT, "partition spec %" PRId32 " has more than %d fields", id,
                         PARTITION_FIELDS_MAX);
    *out = (Spec){.id = id, .field_count = json_length(fields), .is_unpartitioned = true, .json = fields};
    out->fields = ARENA_NEW(arena, SpecField, out->field_count);
    for (size_t i = 0; i < out->field_count; i++) {
        json_object *json = json_object_array_get_idx(fields, i);
        const char *name = json_text(json, "name"), *transform = json_text(json, "transform");
        if (!name || !transform)
            return error_set(err, CAUSE_CORRUPT,
                             "a field of partition spec %" PRId32 " has no name or transform", id);
        int64_t field_id = FIRST_PARTITION_FIELD_ID + (int64_t)i, source_id = -1;
        (void)json_integer(json, "field-id", &field_id);
        (void)json_integer(json, "source-id", &source_id);
        SpecField *field = &out->fields[i];
        *field = (SpecField){.name = name, .id = (int32_t)field_id, .source_id = (int32_t)source_id};

        const Field *source = NULL;
        for (size_t s = 0; s < schema_count && !source && field->source_id >= 0; s++)
            source = field_by_id(schemas[s].root, field->source_id);
        field->source_name = source ? field_display_name(source) : NULL;
        int32_t parameter;
        field->is_understood =
            transform_parse(transform, &field->transform, &parameter) && set_result_type(field, source);
        if (!field->is_understood)
            out->refusal =
                arena_printf(arena, "partition field %s is %s of column %" PRId64 ", which is unknown", name,
                             transform, source_id);
        out->is_unpartitioned &= field->transform == TRANSFORM_VOID;
    }
    return true;
}

static ScalarKind kind_of(Type type) {
    if (type == TYPE_FLOAT || type == TYPE_DOUBLE) return SCALAR_REAL;
    return type >= TYPE_STRING ? SCALAR_BYTES : SCALAR_INTEGER;
}

// `uuid` is room for a UUID that was stored as text.
static bool scalar_from_avro(const SpecField *field, const AvroValue *value, uint8_t uuid[16], Scalar *out) {
    Type type = field->is_understood ? field->type.type : TYPE_BINARY;
    *out = (Scalar){0};
    if (value->kind == AVRO_NULL) return true;
    if (avro_is_integer(value) || value->kind == AVRO_BOOLEAN) {
        *out = (Scalar){.kind = SCALAR_INTEGER, .integer = value->integer};
    } else if (value->kind == AVRO_FLOAT || value->kind == AVRO_DOUBLE) {
        *out = (Scalar){.kind = SCALAR_REAL, .real = isnan(value->real) ? (double)NAN : value->real};
    } else if (!avro_is_bytes(value)) {
        return false;
    } else if (type == TYPE_DECIMAL) {
        out->kind = SCALAR_INTEGER;
        return decimal_decode(value->bytes, &out->integer);
    } else {
        bool is_text_uuid = type == TYPE_UUID && text_to_uuid(value->bytes, uuid);
        *out = (Scalar){.kind = SCALAR_BYTES, .bytes = is_text_uuid ? slice_of(uuid, 16) : value->bytes};
        if (type == TYPE_UUID) return out->bytes.size == 16;
        if (type == TYPE_FIXED) return out->bytes.size == (size_t)field->type.fixed_size;
    }
    return !field->is_understood || out->kind == kind_of(type);
}

static void tuple_append(Buffer *tuple, Scalar value) {
    buffer_u8(tuple, (uint8_t)value.kind);
    if (value.kind == SCALAR_INTEGER) buffer_append(tuple, slice_of(&value.integer, sizeof value.integer));
    if (value.kind == SCALAR_REAL) buffer_append(tuple, slice_of(&value.real, sizeof value.real));
    if (value.kind != SCALAR_BYTES) return;
    buffer_varint(tuple, value.bytes.size);
    buffer_append(tuple, value.bytes);
}

Scalar tuple_next(Cursor *tuple) {
    Scalar value = {.kind = cursor_u8(tuple)};
    if (value.kind == SCALAR_BYTES) {
        value.bytes = cursor_take(tuple, cursor_varint(tuple));
    } else if (value.kind != SCALAR_NULL) {
        Slice bytes =
            cursor_take(tuple, value.kind == SCALAR_REAL ? sizeof value.real : sizeof value.integer);
        assert(bytes.data);
        memcpy(&value.integer, bytes.data, bytes.size);
    }
    return value;
}

// By id, else by position: in v1, writers numbered the fields of every spec from 1000, whatever it said.
static size_t member_of(const Spec *spec, size_t field, const AvroType *record) {
    bool all_ids_known = true;
    size_t found = SIZE_MAX;
    for (size_t m = 0; m < record->member_count; m++) {
        bool is_known = false;
        for (size_t f = 0; f < spec->field_count; f++)
            is_known |= record->members[m].id == spec->fields[f].id;
        all_ids_known &= is_known;
        if (record->members[m].id == spec->fields[field].id) found = m;
    }
    return !all_ids_known && record->member_count == spec->field_count ? field : found;
}

bool tuple_from_avro(const Spec *spec, const AvroValue *record, Buffer *out) {
    if (record->kind != AVRO_RECORD) return spec->field_count == 0;
    for (size_t i = 0; i < spec->field_count; i++) {
        const SpecField *field = &spec->fields[i];
        Scalar scalar = {0};
        uint8_t uuid[16];
        if (field->transform != TRANSFORM_VOID) {
            size_t member = member_of(spec, i, record->type);
            if (member == SIZE_MAX) return false;
            Cursor bytes = cursor_of(record->bytes);
            AvroValue value = {0};
            for (size_t m = 0; m <= member; m++)
                value = avro_value_read(&bytes, record->type->members[m].type);
            if (!scalar_from_avro(field, &value, uuid, &scalar)) return false;
        }
        tuple_append(out, scalar);
    }
    return true;
}

// Years, months and hours are stored as counts from 1970. Users know them as their folders spell them, and
// that text sorts in the same order.
static const char *period_text(Transform transform, int64_t count, Arena *arena) {
    if (transform == TRANSFORM_YEAR) return arena_printf(arena, "%04" PRId64, 1970 + count);
    int64_t per_whole = transform == TRANSFORM_MONTH ? 12 : 24;
    int64_t whole = floor_divide(count, per_whole), part = count - whole * per_whole;
    if (transform == TRANSFORM_MONTH)
        return arena_printf(arena, "%04" PRId64 "-%02" PRId64, 1970 + whole, part + 1);
    return arena_printf(arena, "%s-%02" PRId64, calendar_format_date(whole).text, part);
}

static PartitionValue describe_value(const SpecField *field, Scalar value, Arena *arena) {
    static const Field TEXT = {.name = "text", .type = TYPE_STRING};
    static const Field BY_KIND[] = {{.name = "null", .type = TYPE_STRING},
                                    {.name = "integer", .type = TYPE_INT64},
                                    {.name = "real", .type = TYPE_DOUBLE},
                                    {.name = "bytes", .type = TYPE_BINARY}};
    if (!field->is_understood)
        return (PartitionValue){field->name, &BY_KIND[value.kind], value, NULL, TRANSFORM_VOID};
    Transform transform = field->transform;
    if (transform != TRANSFORM_YEAR && transform != TRANSFORM_MONTH && transform != TRANSFORM_HOUR)
        return (PartitionValue){field->name, &field->type, value, field->source_name, transform};
    if (value.kind != SCALAR_NULL) {
        Slice text = slice_of_text(period_text(transform, (int32_t)value.integer, arena));
        value = (Scalar){.kind = SCALAR_BYTES, .bytes = text};
    }
    return (PartitionValue){field->name, &TEXT, value, field->source_name, transform};
}

void tuple_describe(const Spec *spec, Slice tuple, Arena *arena, Partition *out) {
    PartitionValue *values = ARENA_NEW(arena, PartitionValue, spec->field_count);
    out->values = values;
    out->label = "";
    Cursor cursor = cursor_of(tuple);
    for (size_t i = 0; i < spec->field_count; i++) {
        Scalar scalar = tuple_next(&cursor);
        if (spec->fields[i].transform == TRANSFORM_VOID) continue;
        PartitionValue value = describe_value(&spec->fields[i], scalar, arena);
        out->label = arena_printf(arena, "%s%s%s=%s", out->label, out->value_count ? "/" : "", value.name,
                                  scalar_format(value.type, value.value, arena));
        values[out->value_count++] = value;
    }
}

static void append_escaped(Buffer *out, const char *text, size_t end) {
    for (const unsigned char *c = (const unsigned char *)text; *c && out->size < end; c++) {
        if (isalnum(*c) || strchr("-._", *c))
            buffer_u8(out, *c);
        else
            buffer_printf(out, "%%%02X", *c);
    }
}

const char *partition_folder(const Partition *partition, Arena *arena) {
    Buffer text = {0};
    for (size_t i = 0; i < partition->value_count; i++) {
        const PartitionValue *value = &partition->values[i];
        if (i) buffer_u8(&text, '/');
        size_t end = text.size + FOLDER_NAME_BYTES_MAX;
        append_escaped(&text, value->name, end);
        buffer_u8(&text, '=');
        append_escaped(&text, scalar_format(value->type, value->value, arena), end);
    }
    const char *folder = arena_text(arena, buffer_slice(&text));
    buffer_free(&text);
    return folder;
}
