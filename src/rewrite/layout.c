#include "rewrite/layout.h"

#include "base/calendar.h"

static void set_decimal_type(const Field *field, ParquetNode *node) {
    node->physical = field->precision <= 9    ? PHYSICAL_INT32
                     : field->precision <= 18 ? PHYSICAL_INT64
                                              : PHYSICAL_FIXED;
    node->fixed_size = decimal_size(field->precision);
    node->annotation =
        (Annotation){.kind = LOGICAL_DECIMAL, .precision = field->precision, .scale = field->scale};
}

static void set_type(const Field *field, ParquetNode *node) {
    static const struct {
        Physical physical;
        Annotation annotation;
    } STORED[] = {
        [TYPE_BOOLEAN] = {PHYSICAL_BOOLEAN, {0}},
        [TYPE_INT8] = {PHYSICAL_INT32, {.kind = LOGICAL_INTEGER, .bit_width = 8}},
        [TYPE_INT16] = {PHYSICAL_INT32, {.kind = LOGICAL_INTEGER, .bit_width = 16}},
        [TYPE_INT32] = {PHYSICAL_INT32, {0}},
        [TYPE_INT64] = {PHYSICAL_INT64, {0}},
        [TYPE_FLOAT] = {PHYSICAL_FLOAT, {0}},
        [TYPE_DOUBLE] = {PHYSICAL_DOUBLE, {0}},
        [TYPE_DATE] = {PHYSICAL_INT32, {.kind = LOGICAL_DATE}},
        [TYPE_TIME] = {PHYSICAL_INT64, {.kind = LOGICAL_TIME, .unit = UNIT_MICROS}},
        [TYPE_TIMESTAMP] = {PHYSICAL_INT64, {.kind = LOGICAL_TIMESTAMP}},
        [TYPE_STRING] = {PHYSICAL_BYTE_ARRAY, {.kind = LOGICAL_STRING}},
        [TYPE_BINARY] = {PHYSICAL_BYTE_ARRAY, {0}},
        [TYPE_FIXED] = {PHYSICAL_FIXED, {0}},
        [TYPE_UUID] = {PHYSICAL_FIXED, {.kind = LOGICAL_UUID}},
        [TYPE_STRUCT] = {PHYSICAL_GROUP, {0}},
        [TYPE_LIST] = {PHYSICAL_GROUP, {.kind = LOGICAL_LIST}},
        [TYPE_MAP] = {PHYSICAL_GROUP, {.kind = LOGICAL_MAP}},
        [TYPE_VARIANT] = {PHYSICAL_GROUP, {.kind = LOGICAL_VARIANT}},
    };
    node->physical = STORED[field->type].physical;
    if (!field->no_annotation) node->annotation = STORED[field->type].annotation;
    node->fixed_size = field->type == TYPE_UUID ? 16 : field->fixed_size;
    if (field->type == TYPE_DECIMAL) set_decimal_type(field, node);
    if (field->type == TYPE_TIMESTAMP) {
        node->annotation.unit = field->is_nanos ? UNIT_NANOS : UNIT_MICROS;
        node->annotation.is_utc = field->is_utc;
    }
}

// The group that holds the field's children: itself, or the repeated middle level of a list or map.
static ParquetNode *holder_of_children(const Field *field, ParquetNode *node) {
    return field->type == TYPE_LIST || field->type == TYPE_MAP ? node->children : node;
}

static bool build_node(const Field *field, const char *name, Arena *arena, ParquetNode *node, Error *err) {
    node->name = name;
    node->field_id = field->id;
    node->repetition = field->required ? REPETITION_REQUIRED : REPETITION_OPTIONAL;
    set_type(field, node);
    if (field_is_leaf(field)) return true;
    if (field->child_count == 0)
        return error_set(err, CAUSE_UNSUPPORTED, "Parquet cannot store \"%s\", which has no fields", name);
    if (field->type == TYPE_LIST || field->type == TYPE_MAP) {
        node->child_count = 1;
        node->children = ARENA_NEW(arena, ParquetNode, 1);
        *node->children = (ParquetNode){.name = field->type == TYPE_LIST ? "list" : "key_value",
                                        .field_id = PARQUET_NO_ID,
                                        .repetition = REPETITION_REPEATED,
                                        .physical = PHYSICAL_GROUP};
    }
    ParquetNode *holder = holder_of_children(field, node);
    holder->child_count = field->child_count;
    holder->children = ARENA_NEW(arena, ParquetNode, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) {
        const char *child_name = field->children[i].name;
        if (field->type == TYPE_LIST) child_name = "element";
        if (field->type == TYPE_MAP) child_name = i ? "value" : "key";
        if (!build_node(&field->children[i], child_name, arena, &holder->children[i], err)) return false;
    }
    if (field->type == TYPE_MAP) holder->children->repetition = REPETITION_REQUIRED;
    return true;
}

static void list_columns(const Field *group, ParquetNode *node, PathStep *path, size_t depth, Arena *arena,
                         Column *columns) {
    for (size_t i = 0; i < group->child_count; i++) {
        const Field *field = &group->children[i];
        ParquetNode *child = &holder_of_children(group, node)->children[i];
        path[depth] = (PathStep){field, child};
        if (!field_is_leaf(field)) {
            list_columns(field, child, path, depth + 1, arena, columns);
            continue;
        }
        PathStep *kept = ARENA_NEW(arena, PathStep, depth + 1);
        memcpy(kept, path, (depth + 1) * sizeof *kept);
        columns[child->leaf] = (Column){field, child, kept, depth + 1};
    }
}

bool layout_of_fields(const Field *root, Arena *arena, Layout *out, Error *err) {
    *out = (Layout){.root = root};
    ParquetNode *node = ARENA_NEW(arena, ParquetNode, 1);
    if (!build_node(root, "schema", arena, node, err)) return false;
    node->field_id = PARQUET_NO_ID;
    if (!parquet_schema_finish(node, arena, &out->schema, err)) return false;
    Column *columns = ARENA_NEW(arena, Column, out->schema.leaf_count);
    PathStep path[PARQUET_DEPTH_MAX];
    list_columns(root, node, path, 0, arena, columns);
    out->columns = columns;
    out->column_count = out->schema.leaf_count;
    return true;
}

bool layout_of_file(const ParquetSchema *schema, Arena *arena, Layout *out, Error *err) {
    Column *columns = ARENA_NEW(arena, Column, schema->leaf_count);
    for (size_t i = 0; i < schema->leaf_count; i++) columns[i].leaf = schema->leaves[i];
    *out = (Layout){.schema = *schema, .columns = columns, .column_count = schema->leaf_count};
    return schema->leaf_count || error_set(err, CAUSE_UNSUPPORTED, "the file has no columns");
}

// Nanoseconds of the day, then the Julian day.
static Int128 int96_nanos(Slice stored) {
    const int64_t julian_day_of_epoch = 2440588;
    int64_t days = (int32_t)load_u32(stored.data + 8) - julian_day_of_epoch;
    return (Int128)days * SECONDS_PER_DAY * 1000000000 + (int64_t)load_u64(stored.data);
}

bool scalar_of_stored(const ParquetNode *leaf, Slice stored, Scalar *out) {
    bool is_unsigned = leaf->annotation.is_unsigned;
    float single;
    out->kind = SCALAR_INTEGER;
    switch (leaf->physical) {
    case PHYSICAL_BOOLEAN: out->integer = stored.data[0]; return true;
    case PHYSICAL_INT32:
        out->integer = is_unsigned ? (Int128)load_u32(stored.data) : (int32_t)load_u32(stored.data);
        return true;
    case PHYSICAL_INT64:
        out->integer = is_unsigned ? (Int128)load_u64(stored.data) : (int64_t)load_u64(stored.data);
        return true;
    case PHYSICAL_INT96: out->integer = int96_nanos(stored); return true;
    case PHYSICAL_FLOAT:
        memcpy(&single, stored.data, sizeof single);
        *out = (Scalar){.kind = SCALAR_REAL, .real = single};
        return true;
    case PHYSICAL_DOUBLE:
        out->kind = SCALAR_REAL;
        memcpy(&out->real, stored.data, sizeof out->real);
        return true;
    default:
        if (leaf->annotation.kind == LOGICAL_DECIMAL) return decimal_decode(stored, &out->integer);
        *out = (Scalar){.kind = SCALAR_BYTES, .bytes = stored};
        return true;
    }
}

static bool store_integer(const ParquetNode *leaf, Int128 value, ValueBuffer *out) {
    size_t size = out->value_size;
    bool is_decimal_bytes = leaf->physical == PHYSICAL_FIXED && leaf->annotation.kind == LOGICAL_DECIMAL;
    if (leaf->physical > PHYSICAL_INT64 && !is_decimal_bytes) return false;
    if (!integer_fits(value, size)) return false;
    uint8_t bytes[sizeof value];
    if (is_decimal_bytes)
        decimal_encode(value, size, bytes);
    else
        memcpy(bytes, &value, sizeof value);
    value_buffer_add(out, slice_of(bytes, size));
    return true;
}

bool scalar_store(const ParquetNode *leaf, Scalar value, ValueBuffer *out) {
    if (value.kind == SCALAR_INTEGER) return store_integer(leaf, value.integer, out);
    float single;
    Slice stored;
    if (value.kind == SCALAR_REAL && leaf->physical == PHYSICAL_DOUBLE) {
        stored = slice_of(&value.real, sizeof value.real);
    } else if (value.kind == SCALAR_REAL && leaf->physical == PHYSICAL_FLOAT) {
        single = (float)value.real;
        stored = slice_of(&single, sizeof single);
    } else if (value.kind == SCALAR_BYTES && leaf->physical >= PHYSICAL_BYTE_ARRAY &&
               leaf->annotation.kind != LOGICAL_DECIMAL &&
               (!out->value_size || out->value_size == value.bytes.size)) {
        stored = value.bytes;
    } else {
        return false;
    }
    value_buffer_add(out, stored);
    return true;
}
