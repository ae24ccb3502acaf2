#include "delta/statistics.h"

#include <math.h>

#include "base/calendar.h"
#include "base/text.h"
#include "delta/scanner.h"

#define INDEXED_COLUMNS_DEFAULT 32
#define PREFIX_LENGTH_DEFAULT 32
#define CODE_POINT_MAX 0x10FFFF

static Slice address_key(const Field *const *field) {
    return slice_of((const void *)field, sizeof(void *));
}

static void index_field(StatisticsPlan *plan, const Field *field) {
    if (field) map_insert(&plan->indexed, address_key(&field), NULL);
}

bool statistics_indexes(const StatisticsPlan *plan, const Field *field) {
    return map_find(&plan->indexed, address_key(&field)) != NULL;
}

// Structs are expanded; a list or a map counts as one column.
static void index_first_columns(StatisticsPlan *plan, const Field *parent, int64_t *left) {
    for (size_t i = 0; i < parent->child_count && *left != 0; i++) {
        const Field *field = &parent->children[i];
        if (field->type == TYPE_STRUCT) {
            index_first_columns(plan, field, left);
        } else if (!metadata_is_partition_column(plan->metadata, field)) {
            index_field(plan, field);
            --*left;
        }
    }
}

static const Field *step_into(const Field *parent, const char *name, bool is_physical) {
    return parent && name && parent->type == TYPE_STRUCT ? schema_child(parent, name, is_physical) : NULL;
}

// Takes one name of "a.b, `c.d`" and stops at the dot, the comma or the end. A doubled backtick is one.
static const char *take_name(const char **text, Arena *arena) {
    char *name = ARENA_NEW(arena, char, strlen(*text) + 1);
    size_t size = 0;
    bool is_quoted = false;
    for (; **text && (is_quoted || (**text != '.' && **text != ',')); ++*text) {
        if (**text == '`' && is_quoted && (*text)[1] == '`')
            name[size++] = *++*text;
        else if (**text == '`')
            is_quoted = !is_quoted;
        else if (is_quoted || **text != ' ')
            name[size++] = **text;
    }
    return name;
}

static void index_named_columns(StatisticsPlan *plan, const char *text, bool is_physical) {
    const Field *root = &plan->metadata->schema.root;
    for (const Field *field = root; *text;) {
        field = step_into(field, take_name(&text, plan->indexed.arena), is_physical);
        if (*text != '.') {
            index_field(plan, field);
            field = root;
        }
        if (*text) text++;
    }
}

// The protocol spells a clustering column as a string, and Spark as an array of names.
static bool index_clustering_columns(StatisticsPlan *plan, const char *configuration, Error *err) {
    json_object *json = NULL;
    if (!json_parse(slice_of_text(configuration), &json, err))
        return error_wrap(err, "the clustering columns");
    json_object *columns = json_member(json, "clusteringColumns");
    for (size_t i = 0; i < json_length(columns); i++) {
        json_object *column = json_object_array_get_idx(columns, i);
        if (json_object_is_type(column, json_type_string))
            index_named_columns(plan, json_object_get_string(column), true);
        const Field *field = &plan->metadata->schema.root;
        for (size_t part = 0; part < json_length(column); part++)
            field = step_into(field, json_object_get_string(json_object_array_get_idx(column, part)), true);
        if (json_length(column)) index_field(plan, field);
    }
    json_object_put(json);
    return true;
}

bool statistics_plan(const Metadata *metadata, const char *clustering, Arena *arena, StatisticsPlan *out,
                     Error *err) {
    *out = (StatisticsPlan){
        .metadata = metadata, .indexed = {.arena = arena}, .prefix_length = PREFIX_LENGTH_DEFAULT};
    int64_t count = INDEXED_COLUMNS_DEFAULT;  // -1 never counts down to 0, and so means all.
    if (!metadata_integer(metadata, "delta.dataSkippingNumIndexedCols", -1, &count, err) ||
        !metadata_integer(metadata, "delta.dataSkippingStringPrefixLength", 0, &out->prefix_length, err))
        return false;
    const char *names = metadata_property(metadata, "delta.dataSkippingStatsColumns");
    if (names)
        index_named_columns(out, names, false);
    else
        index_first_columns(out, &metadata->schema.root, &count);
    return !clustering || index_clustering_columns(out, clustering, err);
}

typedef enum { SECTION_MIN, SECTION_MAX, SECTION_NULLS } Section;

typedef struct {
    const StatisticsPlan *plan;
    const Output *output;
    Arena *arena;
    Buffer text;
    Section section;
    size_t leaf;
} Encoder;

// A cut maximum gets one more character, above the first that was cut off.
static bool encode_string_bound(Encoder *encoder, Slice value) {
    if (!utf8_is_valid(value)) return false;
    Slice prefix = utf8_prefix(value, (size_t)encoder->plan->prefix_length);
    if (encoder->section == SECTION_MAX && prefix.size < value.size) {
        uint32_t next = 0;
        utf8_decode(slice_of(value.data + prefix.size, value.size - prefix.size), &next);
        if (next == CODE_POINT_MAX) return false;
        uint8_t *raised = ARENA_NEW(encoder->arena, uint8_t, prefix.size + 4);
        memcpy(raised, value.data, prefix.size);
        prefix = slice_of(raised, prefix.size +
                                      utf8_encode(next < 0x7F ? 0x7F : CODE_POINT_MAX, raised + prefix.size));
    }
    token_encode_text(prefix, &encoder->text);
    return true;
}

static bool has_four_digit_year(int64_t days) {
    int64_t year = calendar_date(days).year;
    return year >= 1 && year <= 9999;
}

// Readers keep milliseconds only, and not all of them allow for a maximum that was rounded down.
static bool encode_timestamp_bound(Encoder *encoder, const Field *field, int64_t micros) {
    int64_t millis = floor_divide(micros, 1000) + (encoder->section == SECTION_MAX && micros % 1000 != 0);
    if (!has_four_digit_year(floor_divide(millis, DAY_MS))) return false;
    TimeText time = calendar_format_timestamp(floor_divide(millis, 1000),
                                              (int32_t)floor_remainder(millis, 1000) * 1000000, 3);
    buffer_printf(&encoder->text, "\"%s%s\"", time.text, field->is_utc ? "Z" : "");
    return true;
}

static bool encode_bound(Encoder *encoder, const Field *field, const ColumnStats *column) {
    // A float is printed as the double that it equals, which still holds once the column has been widened.
    static const Field AS_DOUBLE = {.type = TYPE_DOUBLE};
    Scalar value = encoder->section == SECTION_MIN ? column->min : column->max;
    if (value.kind == SCALAR_NULL) return false;
    switch (field->type) {
    case TYPE_STRING: return encode_string_bound(encoder, value.bytes);
    case TYPE_TIMESTAMP: return encode_timestamp_bound(encoder, field, (int64_t)value.integer);
    case TYPE_DATE:
        if (!has_four_digit_year((int64_t)value.integer)) return false;
        buffer_printf(&encoder->text, "\"%s\"", calendar_format_date((int64_t)value.integer).text);
        return true;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        // Spark sorts NaN above everything, and JSON has no infinity.
        if (column->nan_count || !isfinite(column->min.real) || !isfinite(column->max.real)) return false;
        buffer_printf(&encoder->text, "%s", scalar_format(&AS_DOUBLE, value, encoder->arena));
        return true;
    case TYPE_BINARY: return false;
    default: buffer_printf(&encoder->text, "%s", scalar_format(field, value, encoder->arena)); return true;
    }
}

static size_t count_leaves(const Field *field) {
    size_t count = field_is_leaf(field);
    for (size_t i = 0; i < field->child_count; i++) count += count_leaves(&field->children[i]);
    return count;
}

static bool encode_member(Encoder *encoder, const char *key, const Field *field, bool is_indexed);

// Returns whether there was anything to say. If not, the caller takes back what was written.
static bool encode_value(Encoder *encoder, const Field *field, bool is_indexed) {
    is_indexed = is_indexed || statistics_indexes(encoder->plan, field);
    if (field->type == TYPE_STRUCT) {
        bool has_members = false;
        buffer_u8(&encoder->text, '{');
        for (const Field *child = field->children; child < field->children + field->child_count; child++)
            if (!metadata_is_partition_column(encoder->plan->metadata, child))
                has_members |= encode_member(encoder, child->name, child, is_indexed);
        buffer_u8(&encoder->text, '}');
        return has_members;
    }
    assert(encoder->leaf < encoder->output->column_count);
    const ColumnStats *column = &encoder->output->columns[encoder->leaf];
    encoder->leaf += count_leaves(field);
    // The leaves of a list or a map cannot tell a null one from an empty one.
    if (!is_indexed || field->type == TYPE_LIST || field->type == TYPE_MAP) return false;
    if (encoder->section != SECTION_NULLS)
        return field_is_leaf(field) && encode_bound(encoder, field, column);
    buffer_printf(&encoder->text, "%" PRIu64, column->null_count);
    return true;
}

static bool encode_member(Encoder *encoder, const char *key, const Field *field, bool is_indexed) {
    size_t start = encoder->text.size;
    if (encoder->text.data[start - 1] != '{') buffer_u8(&encoder->text, ',');
    token_encode_text(slice_of_text(key), &encoder->text);
    buffer_u8(&encoder->text, ':');
    if (encode_value(encoder, field, is_indexed)) return true;
    encoder->text.size = start;
    return false;
}

Slice statistics_encode(const StatisticsPlan *plan, const Output *output, Arena *arena) {
    static const char *const SECTION_KEYS[] = {"minValues", "maxValues", "nullCount"};
    Encoder encoder = {.plan = plan, .output = output, .arena = arena};
    buffer_printf(&encoder.text, "{\"numRecords\":%" PRIu64, output->rows);
    for (encoder.section = SECTION_MIN; encoder.section <= SECTION_NULLS; encoder.section++) {
        encoder.leaf = 0;
        encode_member(&encoder, SECTION_KEYS[encoder.section], &plan->metadata->schema.root, false);
    }
    buffer_u8(&encoder.text, '}');
    Slice text = arena_copy(arena, buffer_slice(&encoder.text));
    buffer_free(&encoder.text);
    return text;
}
