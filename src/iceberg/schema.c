#include "iceberg/schema.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/text.h"

typedef struct {
    const Map *names_by_id;
    Arena *arena;
    Schema *schema;
    Error *err;
} Decoder;

typedef enum { FIELD_FAILED, FIELD_KEPT, FIELD_LEFT_OUT } Decoded;

static const struct {
    const char *name;
    Type type;
    bool is_utc, is_nanos;
} PRIMITIVES[] = {
    {"boolean", TYPE_BOOLEAN, false, false},
    {"int", TYPE_INT32, false, false},
    {"long", TYPE_INT64, false, false},
    {"float", TYPE_FLOAT, false, false},
    {"double", TYPE_DOUBLE, false, false},
    {"date", TYPE_DATE, false, false},
    {"time", TYPE_TIME, false, false},
    {"timestamp", TYPE_TIMESTAMP, false, false},
    {"timestamptz", TYPE_TIMESTAMP, true, false},
    {"timestamp_ns", TYPE_TIMESTAMP, false, true},
    {"timestamptz_ns", TYPE_TIMESTAMP, true, true},
    {"string", TYPE_STRING, false, false},
    {"uuid", TYPE_UUID, false, false},
    {"binary", TYPE_BINARY, false, false},
};

const char *name_sanitise(const char *name, bool keep_non_ascii, Arena *arena) {
    Buffer text = {0};
    if (isdigit((unsigned char)name[0])) buffer_u8(&text, '_');
    for (Cursor rest = cursor_of(slice_of_text(name)); cursor_left(&rest);) {
        uint32_t point = 0xFFFD;
        size_t size = utf8_decode(slice_of(name + rest.offset, cursor_left(&rest)), &point);
        Slice character = cursor_take(&rest, size ? size : 1);
        if (point < 0x80 ? isalnum((int)point) || point == '_' : keep_non_ascii)
            buffer_append(&text, character);
        else if (point < 0x10000)
            buffer_printf(&text, "_x%X", point);
        else
            buffer_printf(&text, "_x%X_x%X", 0xD7C0 + (point >> 10), 0xDC00 + (point & 0x3FF));
    }
    if (!slice_is(buffer_slice(&text), name)) name = arena_text(arena, buffer_slice(&text));
    buffer_free(&text);
    return name;
}

// Reads a number with any spaces around it, and then `end`. Returns what follows, or NULL.
static const char *take_number(const char *text, char end, int32_t *out) {
    if (!text) return NULL;
    char *after;
    long number = strtol(text, &after, 10);
    if (after == text || number < 0 || number > INT32_MAX) return NULL;
    *out = (int32_t)number;
    after += strspn(after, " ");
    return *after == end ? after + 1 : NULL;
}

bool name_with_number(const char *text, const char *word, const char *brackets, int32_t *number) {
    size_t size = strlen(word);
    if (!text_starts_with(text, word) || text[size] != brackets[0]) return false;
    const char *rest = take_number(text + size + 1, brackets[1], number);
    return rest && !*rest && *number > 0;
}

static bool parse_primitive(const char *name, Field *field) {
    for (size_t i = 0; i < COUNT_OF(PRIMITIVES); i++) {
        if (strcmp(name, PRIMITIVES[i].name) != 0) continue;
        field->type = PRIMITIVES[i].type;
        field->is_utc = PRIMITIVES[i].is_utc;
        field->is_nanos = PRIMITIVES[i].is_nanos;
        return true;
    }
    field->type = TYPE_FIXED;
    if (name_with_number(name, "fixed", "[]", &field->fixed_size)) return true;
    if (!text_starts_with(name, "decimal(")) return false;
    field->type = TYPE_DECIMAL;
    const char *rest =
        take_number(take_number(name + strlen("decimal("), ',', &field->precision), ')', &field->scale);
    return rest && !*rest && field->precision >= 1 && field->precision <= DECIMAL_PRECISION_MAX &&
           field->scale <= DECIMAL_PRECISION_MAX;
}

static bool parse_hex(Slice text, Arena *arena, Scalar *out) {
    uint8_t *bytes = ARENA_NEW(arena, uint8_t, text.size / 2);
    for (size_t i = 0; i + 1 < text.size; i += 2) {
        if (!isxdigit(text.data[i]) || !isxdigit(text.data[i + 1])) return false;
        bytes[i / 2] = (uint8_t)strtol((char[]){(char)text.data[i], (char)text.data[i + 1], 0}, NULL, 16);
    }
    *out = (Scalar){.kind = SCALAR_BYTES, .bytes = slice_of(bytes, text.size / 2)};
    return text.size % 2 == 0;
}

static bool parse_default(json_object *json, Arena *arena, Field *field) {
    if (field->type == TYPE_STRUCT) {
        field->fill_value.kind = SCALAR_INTEGER;
        return json_object_is_type(json, json_type_object) && json_object_object_length(json) == 0;
    }
    if (!field_is_leaf(field)) return false;
    Slice text = json_object_is_type(json, json_type_string)
                     ? slice_of(json_object_get_string(json), (size_t)json_object_get_string_len(json))
                     : json_encode(json, arena);
    if (field->type == TYPE_BINARY) return parse_hex(text, arena, &field->fill_value);
    if (field->type == TYPE_FIXED)
        return text.size == 2 * (size_t)field->fixed_size && parse_hex(text, arena, &field->fill_value);
    Error ignored;
    return scalar_parse(field, text, arena, &field->fill_value, &ignored);
}

static Decoded refuse(Decoder *decoder, const Field *field, const char *what) {
    if (!decoder->schema->refusal)
        decoder->schema->refusal = arena_printf(decoder->arena, "column %s has the unsupported type %s",
                                                field_display_name(field), what);
    return FIELD_LEFT_OUT;
}

static Decoded fail(Decoder *decoder, const char *name, const char *what) {
    error_set(decoder->err, CAUSE_CORRUPT, "the schema gives %s no %s", name, what);
    return FIELD_FAILED;
}

static Decoded decode_type(Decoder *decoder, json_object *json, Field *field);

// The keys under which an object holds a child's id, type and whether it is required (NULL: it always is).
typedef struct {
    const char *id, *type, *required;
} ChildKeys;

static Decoded decode_child(Decoder *decoder, json_object *json, const char *name, ChildKeys keys,
                            Field *parent) {
    int64_t id;
    if (!json_integer(json, keys.id, &id) || id < 0 || id > INT32_MAX) return fail(decoder, name, "id");
    Field *field = &parent->children[parent->child_count];
    *field = (Field){.name = name_sanitise(name, true, decoder->arena), .id = (int32_t)id};
    field->display_name = field->name == name ? NULL : name;
    field->required = !keys.required || json_flag(json, keys.required);
    const MapEntry *names = map_find(decoder->names_by_id, slice_of(&field->id, sizeof field->id));
    if (names) field->mapped_names = *(const TextList *)names->pointer;

    Decoded decoded = decode_type(decoder, json_member(json, keys.type), field);
    if (decoded != FIELD_KEPT) return decoded;
    json_object *initial = json_member(json, "initial-default");
    if (initial && !parse_default(initial, decoder->arena, field)) field->fill = FILL_REFUSE;
    parent->child_count++;
    return FIELD_KEPT;
}

static Decoded decode_struct(Decoder *decoder, json_object *json, Field *field) {
    json_object *members = json_member(json, "fields");
    if (!json_object_is_type(members, json_type_array)) return fail(decoder, field->name, "fields");
    field->type = TYPE_STRUCT;
    field->children = ARENA_NEW(decoder->arena, Field, json_length(members));
    for (size_t i = 0; i < json_length(members); i++) {
        json_object *member = json_object_array_get_idx(members, i);
        const char *name = json_text(member, "name");
        if (!name) return fail(decoder, "a field", "name");
        if (!decode_child(decoder, member, name, (ChildKeys){"id", "type", "required"}, field))
            return FIELD_FAILED;
    }
    return field->child_count ? FIELD_KEPT : refuse(decoder, field, "struct without stored fields");
}

static Decoded decode_collection(Decoder *decoder, json_object *json, Type type, Field *field) {
    static const ChildKeys ELEMENT[] = {{"element-id", "element", "element-required"}};
    static const ChildKeys ENTRY[] = {{"key-id", "key", NULL}, {"value-id", "value", "value-required"}};
    const ChildKeys *keys = type == TYPE_LIST ? ELEMENT : ENTRY;
    size_t count = type == TYPE_LIST ? COUNT_OF(ELEMENT) : COUNT_OF(ENTRY);
    field->type = type;
    field->children = ARENA_NEW(decoder->arena, Field, count);
    for (size_t i = 0; i < count; i++)
        if (!decode_child(decoder, json, keys[i].type, keys[i], field)) return FIELD_FAILED;
    return field->child_count == count ? FIELD_KEPT : refuse(decoder, field, "list or map of unknown");
}

static Decoded decode_named_type(Decoder *decoder, const char *name, Field *field) {
    if (strcmp(name, "unknown") == 0) return FIELD_LEFT_OUT;
    if (strcmp(name, "variant") != 0)
        return parse_primitive(name, field) ? FIELD_KEPT : refuse(decoder, field, name);
    field->type = TYPE_VARIANT;
    field->child_count = 2;
    field->children = ARENA_NEW(decoder->arena, Field, 2);
    for (size_t i = 0; i < 2; i++)
        field->children[i] = (Field){
            .name = i ? "value" : "metadata", .id = FIELD_NO_ID, .type = TYPE_BINARY, .required = true};
    return FIELD_KEPT;
}

static Decoded decode_type(Decoder *decoder, json_object *json, Field *field) {
    if (json_object_is_type(json, json_type_string))
        return decode_named_type(decoder, json_object_get_string(json), field);
    const char *kind = json_text(json, "type");
    if (!kind) return fail(decoder, field->name, "type");
    if (strcmp(kind, "struct") == 0) return decode_struct(decoder, json, field);
    if (strcmp(kind, "list") == 0) return decode_collection(decoder, json, TYPE_LIST, field);
    if (strcmp(kind, "map") == 0) return decode_collection(decoder, json, TYPE_MAP, field);
    return refuse(decoder, field, kind);
}

bool iceberg_schema_decode(json_object *json, const Map *names_by_id, Arena *arena, Schema *out, Error *err) {
    *out = (Schema){.root = ARENA_NEW(arena, Field, 1), .json = json};
    *out->root = (Field){.name = "table", .id = FIELD_NO_ID, .required = true};
    (void)json_integer(json, "schema-id", &out->id);
    return decode_struct(&(Decoder){names_by_id, arena, out, err}, json, out->root) != FIELD_FAILED;
}

static void add_mapped_fields(json_object *fields, Map *names_by_id) {
    Arena *arena = names_by_id->arena;
    for (size_t i = 0; i < json_length(fields); i++) {
        json_object *field = json_object_array_get_idx(fields, i), *names = json_member(field, "names");
        add_mapped_fields(json_member(field, "fields"), names_by_id);
        int64_t id;
        if (!json_integer(field, "field-id", &id) || id != (int32_t)id) continue;
        TextList *list = ARENA_NEW(arena, TextList, 1);
        for (size_t n = 0; n < json_length(names); n++) {
            const char *name = json_object_get_string(json_object_array_get_idx(names, n));
            if (name) LIST_PUSH(arena, list, arena_strdup(arena, name));
        }
        map_insert(names_by_id, slice_of(&(int32_t){(int32_t)id}, sizeof(int32_t)), NULL)->pointer = list;
    }
}

bool name_mapping_decode(const char *text, Map *names_by_id, Error *err) {
    json_object *json;
    if (!json_parse(slice_of_text(text), &json, err)) return false;
    bool ok = json_object_is_type(json, json_type_array) || error_set(err, CAUSE_CORRUPT, "it is not a list");
    add_mapped_fields(json, names_by_id);
    json_object_put(json);
    return ok;
}

const Field *schema_plain_leaf(const Field *group, int32_t id) {
    const Field *found = NULL;
    for (size_t i = 0; i < group->child_count && !found; i++) {
        const Field *child = &group->children[i];
        if (child->type == TYPE_STRUCT) found = schema_plain_leaf(child, id);
        if (field_is_leaf(child) && child->id == id) found = child;
    }
    return found;
}
