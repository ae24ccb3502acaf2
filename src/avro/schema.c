#include "avro/schema.h"

#include "base/json.h"
#include "base/units.h"

#define DEPTH_MAX 32
#define NODES_MAX 10000
#define SCHEMA_BYTES_MAX (4 * MIB)

typedef struct {
    Arena *arena;
    Map named;  // By name without the namespace. A type is entered once it is complete.
    Error *err;
} Parser;

static const char *const PRIMITIVES[] = {"null",  "boolean", "int",   "long",
                                         "float", "double",  "bytes", "string"};

static const AvroType *parse_type(Parser *parser, json_object *json, size_t depth);

static const AvroType *fail(Parser *parser, const char *reason) {
    error_set(parser->err, CAUSE_CORRUPT, "%s", reason);
    return NULL;
}

static const AvroType *exceed(Parser *parser, int limit, const char *unit) {
    error_set(parser->err, CAUSE_LIMIT, "it is too large: the limit is %d %s", limit, unit);
    return NULL;
}

static Slice short_name(const char *name) {
    const char *dot = strrchr(name, '.');
    return slice_of_text(dot ? dot + 1 : name);
}

static AvroType *type_new(Parser *parser, AvroKind kind) {
    AvroType *type = ARENA_NEW(parser->arena, AvroType, 1);
    *type = (AvroType){.kind = kind, .depth = 1, .node_count = 1};
    type->takes_no_bytes = kind == AVRO_NULL || kind == AVRO_RECORD;
    return type;
}

static const AvroType *parse_name(Parser *parser, const char *name) {
    for (AvroKind kind = AVRO_NULL; kind <= AVRO_STRING; kind++)
        if (strcmp(name, PRIMITIVES[kind]) == 0) return type_new(parser, kind);
    const MapEntry *entry = map_find(&parser->named, short_name(name));
    if (entry) return entry->pointer;
    error_set(parser->err, CAUSE_CORRUPT, "the type \"%s\" is undefined or recursive", name);
    return NULL;
}

// `json` is the array of a record's fields or a union's branches, or the item type of an array or a map.
static const AvroType *parse_composite(Parser *parser, AvroKind kind, json_object *json, size_t depth) {
    bool has_many = kind == AVRO_RECORD || kind == AVRO_UNION;
    if (has_many && !json_object_is_type(json, json_type_array))
        return fail(parser, "a record has no fields");
    AvroType *type = type_new(parser, kind);
    type->member_count = has_many ? json_length(json) : 1;
    AvroMember *members = ARENA_NEW(parser->arena, AvroMember, type->member_count);
    type->members = members;
    for (size_t i = 0; i < type->member_count; i++) {
        json_object *item = has_many ? json_object_array_get_idx(json, i) : json;
        int64_t id;
        bool has_id = kind == AVRO_RECORD && json_integer(item, "field-id", &id) && id == (int32_t)id;
        const AvroType *member =
            parse_type(parser, kind == AVRO_RECORD ? json_member(item, "type") : item, depth + 1);
        if (!member) return NULL;
        members[i] = (AvroMember){has_id ? (int32_t)id : AVRO_NO_ID, member};
        type->depth = MAX(type->depth, member->depth + 1);
        type->node_count += member->node_count;
        type->takes_no_bytes &= member->takes_no_bytes;
        if (type->depth > DEPTH_MAX) return exceed(parser, DEPTH_MAX, "levels");
        if (type->node_count > NODES_MAX) return exceed(parser, NODES_MAX, "types");
        if (kind == AVRO_ARRAY && member->takes_no_bytes) return fail(parser, "an array holds empty items");
        if (kind == AVRO_UNION && member->kind == AVRO_UNION) return fail(parser, "a union holds a union");
    }
    return type;
}

static const AvroType *parse_fixed(Parser *parser, json_object *json) {
    int64_t size;
    if (!json_integer(json, "size", &size) || size < 0) return fail(parser, "a fixed type has no size");
    AvroType *type = type_new(parser, AVRO_FIXED);
    type->fixed_size = (size_t)size;
    type->takes_no_bytes = size == 0;
    return type;
}

static const AvroType *parse_object(Parser *parser, json_object *json, size_t depth) {
    const char *kind = json_text(json, "type");
    if (!kind) return parse_type(parser, json_member(json, "type"), depth + 1);
    if (strcmp(kind, "array") == 0)
        return parse_composite(parser, AVRO_ARRAY, json_member(json, "items"), depth);
    if (strcmp(kind, "map") == 0)
        return parse_composite(parser, AVRO_MAP, json_member(json, "values"), depth);

    const AvroType *type;
    if (strcmp(kind, "record") == 0)
        type = parse_composite(parser, AVRO_RECORD, json_member(json, "fields"), depth);
    else if (strcmp(kind, "fixed") == 0)
        type = parse_fixed(parser, json);
    else if (strcmp(kind, "enum") == 0)
        type = type_new(parser, AVRO_ENUM);
    else
        return parse_name(parser, kind);
    const char *name = json_text(json, "name");
    if (type && name) map_insert(&parser->named, short_name(name), NULL)->pointer = (void *)type;
    return type;
}

static const AvroType *parse_type(Parser *parser, json_object *json, size_t depth) {
    if (depth > DEPTH_MAX) return exceed(parser, DEPTH_MAX, "levels");
    switch (json_object_get_type(json)) {
    case json_type_string: return parse_name(parser, json_object_get_string(json));
    case json_type_array: return parse_composite(parser, AVRO_UNION, json, depth);
    case json_type_object: return parse_object(parser, json, depth);
    default: return fail(parser, "a type is missing");
    }
}

bool avro_schema_parse(Slice text, Arena *arena, const AvroType **out, Error *err) {
    if (text.size > SCHEMA_BYTES_MAX)
        return error_set(err, CAUSE_LIMIT, "the Avro schema is larger than the limit of %s",
                         size_format(SCHEMA_BYTES_MAX).text);
    json_object *json;
    if (!json_parse(text, &json, err)) return error_wrap(err, "Avro schema");
    Parser parser = {.arena = arena, .named = {.arena = arena}, .err = err};
    *out = parse_type(&parser, json, 0);
    json_object_put(json);
    return *out || error_wrap(err, "Avro schema");
}

bool avro_same_encoding(const AvroType *a, const AvroType *b) {
    if (a == b) return true;
    if (a->kind != b->kind || a->fixed_size != b->fixed_size || a->member_count != b->member_count)
        return false;
    for (size_t i = 0; i < a->member_count; i++)
        if (a->members[i].id != b->members[i].id ||
            !avro_same_encoding(a->members[i].type, b->members[i].type))
            return false;
    return true;
}

void avro_schemas_init(AvroSchemas *schemas, Budget *budget) {
    *schemas = (AvroSchemas){.arena = {.budget = budget}, .by_text = {.arena = &schemas->arena}};
    pthread_mutex_init(&schemas->lock, NULL);
}

void avro_schemas_free(AvroSchemas *schemas) {
    pthread_mutex_destroy(&schemas->lock);
    arena_free(&schemas->arena);
}

bool avro_schemas_get(AvroSchemas *schemas, Slice text, const AvroType **out, Error *err) {
    pthread_mutex_lock(&schemas->lock);
    const MapEntry *entry = map_find(&schemas->by_text, text);
    bool ok = entry || avro_schema_parse(text, &schemas->arena, out, err);
    if (entry)
        *out = entry->pointer;
    else if (ok)
        map_insert(&schemas->by_text, text, NULL)->pointer = (void *)*out;
    pthread_mutex_unlock(&schemas->lock);
    return ok;
}
