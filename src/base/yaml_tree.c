#include "base/yaml_tree.h"

#include <yaml.h>

#include "base/map.h"
#include "base/small_file.h"

#define FILE_BYTES_MAX (16 * MIB)
// Aliases can make a short text stand for a huge tree, so these count what an alias stands for.
enum { DEPTH_MAX = 32, NODES_MAX = 1000 * 1000 };
enum { MAP_KEYS_MAX = 5000 };  // Keys are looked for one by one.

typedef struct {
    size_t nodes, text_bytes;
} Extent;

typedef struct {
    const YamlNode *node;
    Extent extent;
    size_t levels_below;
} Anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    Slice text;
    const char *name;
    Arena *arena;
    Map anchors;
    Extent extent;
    size_t deepest;  // Within the node that is being read.
} Reader;

static bool fail_at(const Reader *r, size_t line, const char *cause, const char *detail, Error *err) {
    return error_set(err, CAUSE_INVALID, "%s:%zu: %s%s", r->name, line, cause, detail);
}

static size_t event_line(const Reader *r) {
    return r->event.start_mark.line + 1;
}

static bool explain_syntax(const Reader *r, Error *err) {
    const yaml_parser_t *parser = &r->parser;
    size_t line = parser->problem_mark.line + 1, offset = 0;
    if (parser->error == YAML_READER_ERROR)
        for (line = 1; offset < MIN(parser->problem_offset, r->text.size); offset++)
            line += r->text.data[offset] == '\n';
    else
        for (size_t at = 1; offset < r->text.size && at < line; offset++) at += r->text.data[offset] == '\n';
    while (offset < r->text.size && r->text.data[offset] == ' ') offset++;
    if (offset < r->text.size && r->text.data[offset] == '\t')
        return fail_at(r, line, "the line is indented with a tab; YAML takes only spaces", "", err);
    const char *context = parser->context ? arena_printf(r->arena, " (%s from line %zu)", parser->context,
                                                         parser->context_mark.line + 1)
                                          : "";
    return fail_at(r, line, parser->problem ? parser->problem : "it is not YAML", context, err);
}

static bool advance(Reader *r, Error *err) {
    yaml_event_delete(&r->event);
    return yaml_parser_parse(&r->parser, &r->event) || explain_syntax(r, err);
}

static bool read_scalar(Reader *r, YamlNode *node, Error *err) {
    Slice text = slice_of(r->event.data.scalar.value, r->event.data.scalar.length);
    if (memchr(text.data, 0, text.size)) return fail_at(r, node->line, "the text holds a NUL", "", err);
    r->extent.text_bytes += text.size;
    node->is_quoted = r->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    bool is_null = !node->is_quoted && (!text.size || slice_is(text, "~") || slice_is(text, "null") ||
                                        slice_is(text, "Null") || slice_is(text, "NULL"));
    node->kind = is_null ? NODE_NULL : NODE_TEXT;
    if (!is_null) node->text = arena_text(r->arena, text);
    return true;
}

static bool follow_alias(Reader *r, YamlNode *node, Error *err) {
    const MapEntry *entry = map_find(&r->anchors, slice_of_text((const char *)r->event.data.alias.anchor));
    if (!entry) {
        fail_at(r, node->line, "no anchor has the name after the *", "", err);  // It may be a secret.
        return error_hint(err, "quote a text that starts with *");
    }
    const Anchor *anchor = entry->pointer;
    *node = *anchor->node;
    node->line = event_line(r);
    r->extent.nodes += anchor->extent.nodes;
    r->extent.text_bytes += anchor->extent.text_bytes;
    r->deepest += anchor->levels_below;
    return true;
}

static bool read_node(Reader *r, size_t depth, YamlNode **out, Error *err);

static bool read_list(Reader *r, size_t depth, YamlNode *list, Error *err) {
    list->kind = NODE_LIST;
    while (advance(r, err)) {
        if (r->event.type == YAML_SEQUENCE_END_EVENT) return true;
        YamlNode *item;
        if (!read_node(r, depth + 1, &item, err)) return false;
        item->key = NULL;
        LIST_PUSH(r->arena, &list->children, item);
    }
    return false;
}

// "<<: *other" brings in the members that the map does not have itself.
static bool merge_into(Reader *r, YamlNode *map, const YamlNode *other, Error *err) {
    if (other->kind != NODE_MAP) return fail_at(r, other->line, "<< takes one map", "", err);
    for (size_t i = 0; i < other->children.count; i++)
        if (!yaml_member(map, other->children.items[i]->key))
            LIST_PUSH(r->arena, &map->children, other->children.items[i]);
    return true;
}

static bool read_map(Reader *r, size_t depth, YamlNode *map, Error *err) {
    map->kind = NODE_MAP;
    const YamlNode *merged = NULL;
    while (advance(r, err)) {
        if (r->event.type == YAML_MAPPING_END_EVENT) return !merged || merge_into(r, map, merged, err);
        YamlNode *key, *value;
        if (!read_node(r, depth + 1, &key, err)) return false;
        if (map->children.count == MAP_KEYS_MAX)
            return fail_at(r, key->line, "a map has more than 5,000 keys", "", err);
        if (key->kind != NODE_TEXT) return fail_at(r, key->line, "a key must be a text", "", err);
        bool is_merge = !key->is_quoted && strcmp(key->text, "<<") == 0;
        const YamlNode *earlier = is_merge ? merged : yaml_member(map, key->text);
        if (earlier)
            return error_set(err, CAUSE_INVALID, "%s:%zu: %s was already given on line %zu", r->name,
                             key->line, key->text, earlier->line);
        if (!advance(r, err) || !read_node(r, depth + 1, &value, err)) return false;
        value->key = key->text;
        value->line = key->line;
        if (is_merge)
            merged = value;
        else
            LIST_PUSH(r->arena, &map->children, value);
    }
    return false;
}

static const char *anchor_of(const Reader *r) {
    const yaml_event_t *event = &r->event;
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                              : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                              : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                                         : NULL;
    return name ? arena_strdup(r->arena, (const char *)name) : NULL;
}

// Other tools give "!include" and the like a meaning, which would be lost unnoticed.
static bool has_own_tag(const Reader *r) {
    const yaml_event_t *event = &r->event;
    const yaml_char_t *tag = event->type == YAML_SCALAR_EVENT           ? event->data.scalar.tag
                             : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.tag
                             : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.tag
                                                                        : NULL;
    return tag && *tag == '!';
}

static bool check_limits(const Reader *r, size_t line, Error *err) {
    if (r->deepest > DEPTH_MAX) return fail_at(r, line, "it is nested deeper than 32 levels", "", err);
    if (r->extent.nodes > NODES_MAX) return fail_at(r, line, "it holds over a million values", "", err);
    return r->extent.text_bytes <= FILE_BYTES_MAX ||
           fail_at(r, line, "with its aliases it holds over 16 MiB of text", "", err);
}

static bool read_node(Reader *r, size_t depth, YamlNode **out, Error *err) {
    YamlNode *node = *out = ARENA_NEW(r->arena, YamlNode, 1);
    node->line = event_line(r);
    size_t deepest_before = r->deepest;
    r->deepest = depth;
    if (!check_limits(r, node->line, err)) return false;
    if (has_own_tag(r))
        return fail_at(r, node->line, "tags are not supported: quote a text that starts with !", "", err);
    const char *anchor = anchor_of(r);
    Extent before = r->extent;
    r->extent.nodes++;
    bool ok = r->event.type == YAML_ALIAS_EVENT            ? follow_alias(r, node, err)
              : r->event.type == YAML_SEQUENCE_START_EVENT ? read_list(r, depth, node, err)
              : r->event.type == YAML_MAPPING_START_EVENT  ? read_map(r, depth, node, err)
                                                           : read_scalar(r, node, err);
    if (anchor) {
        Anchor *noted = ARENA_NEW(r->arena, Anchor, 1);
        *noted = (Anchor){node,
                          {r->extent.nodes - before.nodes, r->extent.text_bytes - before.text_bytes},
                          r->deepest - depth};
        map_insert(&r->anchors, slice_of_text(anchor), NULL)->pointer = noted;
    }
    r->deepest = MAX(r->deepest, deepest_before);
    return ok && check_limits(r, node->line, err);
}

static bool read_stream(Reader *r, YamlNode **root, Error *err) {
    *root = ARENA_NEW(r->arena, YamlNode, 1);
    (*root)->line = 1;
    while (advance(r, err)) {
        if (r->event.type == YAML_STREAM_END_EVENT) return true;
        if (r->event.type != YAML_DOCUMENT_START_EVENT) continue;
        if (r->extent.nodes) return fail_at(r, event_line(r), "a second document starts here", "", err);
        if (!advance(r, err) || !read_node(r, 0, root, err)) return false;
    }
    return false;
}

bool yaml_tree_parse(Slice text, const char *name, Arena *arena, const YamlNode **out, Error *err) {
    Reader r = {.text = text, .name = name, .arena = arena, .anchors.arena = arena};
    if (!yaml_parser_initialize(&r.parser)) return error_set(err, CAUSE_LIMIT, "%s: out of memory", name);
    yaml_parser_set_input_string(&r.parser, text.size ? text.data : (const uint8_t *)"", text.size);
    YamlNode *root;
    bool ok = read_stream(&r, &root, err);
    *out = root;
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    return ok;
}

bool yaml_tree_read(const char *path, Arena *arena, const YamlNode **out, Error *err) {
    Slice text;
    return small_file_read(path, FILE_BYTES_MAX, arena, &text, err) &&
           yaml_tree_parse(text, path, arena, out, err);
}

const YamlNode *yaml_member(const YamlNode *map, const char *key) {
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->children.count; i++)
        if (strcmp(map->children.items[i]->key, key) == 0) return map->children.items[i];
    return NULL;
}
