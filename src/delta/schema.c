#include "delta/schema.h"

#include <strings.h>

#include "base/text.h"

#define DEPTH_MAX 32  // With three Parquet levels for each, this stays within what the engine takes.

typedef struct {
    ColumnMapping mapping;
    Arena *arena;
    Schema *schema;
    Error *err;
} Decoder;

// Where in the schema a type stands.
typedef struct {
    const char *column;     // The nearest struct field, for messages.
    json_object *metadata;  // Its metadata.
    const char *path;       // From its physical name down, as nested ids are keyed: "tags.element".
    int depth;
} Place;

typedef enum { DECODED_FIELD, DECODED_VOID, DECODED_FAILURE } Decoded;

static bool parse_decimal(const char *name, Field *field) {
    if (!text_starts_with(name, "decimal(") || !text_ends_with(name, ")")) return false;
    const char *precision_text = name + strlen("decimal(");
    const char *comma = strchr(precision_text, ',');
    if (!comma) return false;
    const char *scale_text = comma + 1 + strspn(comma + 1, " ");
    int64_t precision = 0, scale = 0;
    if (!text_to_int64(slice_of(precision_text, (size_t)(comma - precision_text)), &precision) ||
        !text_to_int64(slice_of(scale_text, strlen(scale_text) - 1), &scale) || precision < 1 ||
        precision > DECIMAL_PRECISION_MAX || scale < 0 || scale > precision)
        return false;
    field->type = TYPE_DECIMAL;
    field->precision = (int32_t)precision;
    field->scale = (int32_t)scale;
    return true;
}

static bool parse_primitive(const char *name, Field *field) {
    static const struct {
        const char *name;
        Type type;
    } PRIMITIVES[] = {
        {"boolean", TYPE_BOOLEAN}, {"byte", TYPE_INT8},     {"short", TYPE_INT16},
        {"integer", TYPE_INT32},   {"long", TYPE_INT64},    {"float", TYPE_FLOAT},
        {"double", TYPE_DOUBLE},   {"date", TYPE_DATE},     {"timestamp", TYPE_TIMESTAMP},
        {"string", TYPE_STRING},   {"binary", TYPE_BINARY}, {"timestamp_ntz", TYPE_TIMESTAMP},
    };
    for (size_t i = 0; i < COUNT_OF(PRIMITIVES); i++) {
        if (strcmp(name, PRIMITIVES[i].name) != 0) continue;
        field->type = PRIMITIVES[i].type;
        field->is_utc = strcmp(name, "timestamp") == 0;
        return true;
    }
    return parse_decimal(name, field);
}

// The changes that the typeWidening feature allows.
static bool is_widening(const Field *from, const Field *to) {
    bool from_integer = from->type >= TYPE_INT8 && from->type <= TYPE_INT64;
    int32_t integral_digits = to->precision - to->scale;
    switch (to->type) {
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64: return from_integer && from->type < to->type;
    case TYPE_DOUBLE: return from->type == TYPE_FLOAT || (from_integer && from->type != TYPE_INT64);
    case TYPE_TIMESTAMP: return from->type == TYPE_DATE && !to->is_utc;
    case TYPE_DECIMAL:
        if (from_integer) return integral_digits >= (from->type == TYPE_INT64 ? 20 : 10);
        return from->type == TYPE_DECIMAL && to->scale >= from->scale &&
               integral_digits >= from->precision - from->scale;
    default: return false;
    }
}

static void check_type_changes(Decoder *decoder, Place place) {
    json_object *changes = json_member(place.metadata, "delta.typeChanges");
    for (size_t i = 0; i < json_length(changes); i++) {
        json_object *change = json_object_array_get_idx(changes, i);
        const char *from_name = json_text(change, "fromType"), *to_name = json_text(change, "toType");
        Field from = {0}, to = {0};
        if (from_name && to_name && parse_primitive(from_name, &from) && parse_primitive(to_name, &to) &&
            is_widening(&from, &to))
            continue;
        decoder->schema->unreadable =
            arena_printf(decoder->arena, "column %s changed from %s to %s, which is not a type widening",
                         place.column, from_name ? from_name : "?", to_name ? to_name : "?");
    }
}

static Decoded malformed(Decoder *decoder, Place place, const char *what) {
    error_set(decoder->err, CAUSE_CORRUPT, "column %s %s", place.column, what);
    return DECODED_FAILURE;
}

// The protocol forbids new data files while a void column cannot simply be left out of them.
static Decoded void_container(Decoder *decoder, Place place) {
    decoder->schema->unwritable =
        arena_printf(decoder->arena, "column %s is a list, map or struct of the type void", place.column);
    return DECODED_VOID;
}

static bool decode_id(json_object *object, const char *key, int32_t *out) {
    int64_t id = 0;
    if (!json_integer(object, key, &id) || id <= FIELD_NO_ID || id > INT32_MAX) return false;
    *out = (int32_t)id;
    return true;
}

static Decoded decode_type(Decoder *decoder, json_object *type, Place place, Field *field);

static Decoded decode_struct_field(Decoder *decoder, json_object *json, Place parent, Field *field) {
    const char *name = json_text(json, "name");
    if (!name) return malformed(decoder, parent, "has a field without a name");
    *field = (Field){.name = arena_strdup(decoder->arena, name), .id = FIELD_NO_ID};
    field->required = json_member(json, "nullable") && !json_flag(json, "nullable");
    Place place = {.column = name, .metadata = json_member(json, "metadata"), .depth = parent.depth + 1};
    if (decoder->mapping != MAPPING_NONE) {
        const char *physical_name = json_text(place.metadata, "delta.columnMapping.physicalName");
        if (!physical_name || !decode_id(place.metadata, "delta.columnMapping.id", &field->id))
            return malformed(decoder, place, "lacks the physical name or id that column mapping needs");
        field->display_name = field->name;
        field->name = arena_strdup(decoder->arena, physical_name);
    }
    place.path = field->name;
    check_type_changes(decoder, place);
    return decode_type(decoder, json_member(json, "type"), place, field);
}

static Decoded decode_struct(Decoder *decoder, json_object *type, Place place, Field *field) {
    json_object *fields = json_member(type, "fields");
    if (!json_object_is_type(fields, json_type_array)) return malformed(decoder, place, "lists no fields");
    field->type = TYPE_STRUCT;
    field->children = ARENA_NEW(decoder->arena, Field, json_length(fields));
    for (size_t i = 0; i < json_length(fields); i++) {
        Field *child = &field->children[field->child_count];
        Decoded decoded = decode_struct_field(decoder, json_object_array_get_idx(fields, i), place, child);
        if (decoded == DECODED_FAILURE) return decoded;
        field->child_count += decoded == DECODED_FIELD;
    }
    return field->child_count ? DECODED_FIELD : void_container(decoder, place);
}

typedef struct {
    const char *name, *type_key, *nullable_key;
} Member;

static Decoded decode_collection(Decoder *decoder, json_object *type, const Member *members, Place parent,
                                 Field *field) {
    json_object *ids = json_member(parent.metadata, "delta.columnMapping.nested.ids");
    field->children = ARENA_NEW(decoder->arena, Field, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) {
        Field *child = &field->children[i];
        *child = (Field){.name = members[i].name, .id = FIELD_NO_ID};
        const char *nullable_key = members[i].nullable_key;
        child->required =
            !nullable_key || (json_member(type, nullable_key) && !json_flag(type, nullable_key));
        Place place = parent;
        place.path = arena_printf(decoder->arena, "%s.%s", parent.path, child->name);
        place.depth++;
        if (decoder->mapping == MAPPING_NONE || !decode_id(ids, place.path, &child->id))
            decoder->schema->lacks_nested_ids = true;
        Decoded decoded = decode_type(decoder, json_member(type, members[i].type_key), place, child);
        if (decoded != DECODED_FIELD)
            return decoded == DECODED_VOID ? void_container(decoder, place) : decoded;
    }
    return DECODED_FIELD;
}

static Decoded decode_named_type(Decoder *decoder, const char *name, Place place, Field *field) {
    if (strcmp(name, "void") == 0) return DECODED_VOID;
    if (strcmp(name, "variant") == 0) {
        // Stored as Spark 4.0 stores it, the first to have variants: the value first, and no annotation.
        field->type = TYPE_VARIANT;
        field->no_annotation = true;
        field->child_count = 2;
        field->children = ARENA_NEW(decoder->arena, Field, 2);
        field->children[1] =
            (Field){.name = "metadata", .id = FIELD_NO_ID, .type = TYPE_BINARY, .required = true};
        field->children[0] =
            (Field){.name = "value", .id = FIELD_NO_ID, .type = TYPE_BINARY, .required = true};
    } else if (!parse_primitive(name, field)) {
        field->type = TYPE_STRING;  // Good enough to show it as a partition value.
        decoder->schema->unreadable = arena_printf(
            decoder->arena, "column %s has the type %s, which dredge does not implement", place.column, name);
    }
    return DECODED_FIELD;
}

static Decoded decode_type(Decoder *decoder, json_object *type, Place place, Field *field) {
    static const Member LIST_MEMBERS[] = {{"element", "elementType", "containsNull"}};
    static const Member MAP_MEMBERS[] = {{"key", "keyType", NULL},
                                         {"value", "valueType", "valueContainsNull"}};
    if (place.depth > DEPTH_MAX) {
        field->type = TYPE_STRING;
        decoder->schema->unreadable = arena_printf(
            decoder->arena, "column %s is nested deeper than %d levels", place.column, DEPTH_MAX);
        return DECODED_FIELD;
    }
    if (json_object_is_type(type, json_type_string))
        return decode_named_type(decoder, json_object_get_string(type), place, field);
    const char *kind = json_text(type, "type");
    if (!kind) return malformed(decoder, place, "has no type");
    if (strcmp(kind, "struct") == 0) return decode_struct(decoder, type, place, field);
    // Spark stores a user-defined type, such as an ML vector, as the type that it names.
    if (strcmp(kind, "udt") == 0) return decode_type(decoder, json_member(type, "sqlType"), place, field);
    bool is_map = strcmp(kind, "map") == 0;
    if (!is_map && strcmp(kind, "array") != 0) return decode_named_type(decoder, kind, place, field);
    field->type = is_map ? TYPE_MAP : TYPE_LIST;
    field->child_count = is_map ? COUNT_OF(MAP_MEMBERS) : COUNT_OF(LIST_MEMBERS);
    return decode_collection(decoder, type, is_map ? MAP_MEMBERS : LIST_MEMBERS, place, field);
}

bool schema_decode(Slice text, ColumnMapping mapping, Arena *arena, Schema *out, Error *err) {
    *out = (Schema){.root = {.name = "table", .id = FIELD_NO_ID, .required = true}};
    json_object *json = NULL;
    if (!json_parse(text, &json, err)) return error_wrap(err, "schema");
    Decoder decoder = {mapping, arena, out, err};
    Decoded decoded = decode_struct(&decoder, json, (Place){.column = "(top level)"}, &out->root);
    json_object_put(json);
    return decoded != DECODED_FAILURE || error_wrap(err, "schema");
}

const Field *schema_child(const Field *parent, const char *name, bool is_physical) {
    const Field *found = NULL;
    for (size_t i = 0; i < parent->child_count; i++) {
        const Field *child = &parent->children[i];
        const char *own_name = is_physical ? child->name : field_display_name(child);
        if (strcmp(own_name, name) == 0) return child;
        if (!found && strcasecmp(own_name, name) == 0) found = child;
    }
    return found;
}
