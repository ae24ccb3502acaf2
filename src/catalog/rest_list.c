#include "catalog/rest_list.h"

#include <fnmatch.h>

#include "base/map.h"
#include "base/text.h"
#include "catalog/rest_url.h"

#define DEPTH_MAX 32

typedef struct {
    const char *name;  // NULL at the top.
    TextList levels;
} Namespace;

typedef struct {
    RestClient *client;
    const char *prefix;
    Arena scratch, *arena;
    TextList skipped;
    bool is_nested;
    LIST(Namespace) namespaces;
    Map seen_namespaces, seen_tables;  // A server that knows no nesting may give the top ones again.
    TextList *names;
} Walk;

typedef bool ItemVisitor(Walk *walk, const Namespace *parent, json_object *item, Error *err);

static bool is_skipped(const Walk *walk, const char *name) {
    for (size_t i = 0; i < walk->skipped.count; i++)
        if (fnmatch(walk->skipped.items[i], name, FNM_NOESCAPE) == 0) return true;
    return false;
}

static bool is_first_sight(Map *seen, const char *text) {
    bool is_new;
    map_insert(seen, slice_of_text(text), &is_new);
    return is_new;
}

static bool refuse_reply(Error *err) {
    return error_set(err, CAUSE_CORRUPT, "the catalog's listing is malformed");
}

static bool add_table(Walk *walk, const Namespace *parent, json_object *item, Error *err) {
    const char *table = json_text(item, "name");
    if (!table) return refuse_reply(err);
    const char *name = rest_name_child(parent->name, table, walk->arena);
    if (!is_skipped(walk, name) && is_first_sight(&walk->seen_tables, name))
        LIST_PUSH(walk->arena, walk->names, name);
    return true;
}

static bool add_namespace(Walk *walk, const Namespace *parent, json_object *item, Error *err) {
    (void)parent;
    Arena *scratch = &walk->scratch;
    Namespace child = {0};
    size_t depth = json_length(item);
    if (!depth) return refuse_reply(err);
    // Not CAUSE_LIMIT, which would end the listing of the other namespaces too.
    if (depth > DEPTH_MAX)
        return error_set(err, CAUSE_UNSUPPORTED, "a namespace has more than %d levels", DEPTH_MAX);
    for (size_t i = 0; i < depth; i++) {
        json_object *level = json_object_array_get_idx(item, i);
        if (!json_object_is_type(level, json_type_string)) return refuse_reply(err);
        LIST_PUSH(scratch, &child.levels, arena_strdup(scratch, json_object_get_string(level)));
        child.name = rest_name_child(child.name, child.levels.items[i], scratch);
    }
    const char *start = arena_printf(scratch, "%s.", child.name);
    bool is_wanted = text_starts_with(start, walk->prefix) || text_starts_with(walk->prefix, start);
    if (is_wanted && !is_skipped(walk, child.name) && is_first_sight(&walk->seen_namespaces, child.name))
        LIST_PUSH(scratch, &walk->namespaces, child);
    return true;
}

// Gives the next page's token, or NULL after the last.
static bool read_page(Walk *walk, const Namespace *parent, const char *url, const char *key,
                      ItemVisitor *visit, const char **token, Error *err) {
    RestRequest request = {.url = url};
    json_object *reply;
    bool ok = rest_send(walk->client, &request, &reply, err);
    json_object *items = json_member(reply, key);
    // An empty page may leave its list out, but so does a gateway's complaint that comes with 200.
    bool is_complaint = json_member(reply, "error") || json_member(reply, "message");
    if (ok && (items ? !json_object_is_type(items, json_type_array) : is_complaint)) ok = refuse_reply(err);
    for (size_t i = 0; ok && i < json_length(items); i++)
        ok = visit(walk, parent, json_object_array_get_idx(items, i), err);
    const char *next = json_object_get_string(json_member(reply, "next-page-token"));
    *token = next && *next ? arena_strdup(&walk->scratch, next) : NULL;
    json_object_put(reply);
    rest_request_free(&request);
    return ok && budget_check(walk->scratch.budget, err) && env_check_cancelled(walk->client->env, err);
}

// `url` ends where a parameter may follow.
static bool read_pages(Walk *walk, const Namespace *parent, const char *url, const char *key,
                       ItemVisitor *visit, Error *err) {
    Arena *scratch = &walk->scratch;
    const char *size = properties_get(&walk->client->properties, "rest-page-size");
    if (size) url = arena_printf(scratch, "%spageSize=%s&", url, url_encode(size, "", scratch));
    Map tokens = {.arena = scratch};
    for (const char *token = ""; token;) {
        if (!is_first_sight(&tokens, token))
            return error_set(err, CAUSE_CORRUPT, "the catalog's listing gives the same page again");
        const char *page = arena_printf(scratch, "%spageToken=%s", url, url_encode(token, "", scratch));
        if (!read_page(walk, parent, page, key, visit, &token, err)) return false;
    }
    return true;
}

static bool list_namespace(Walk *walk, const Namespace *parent, Error *err) {
    const RestClient *client = walk->client;
    Arena *scratch = &walk->scratch;
    const char *root = client->namespaces_url;
    const TextList *levels = &parent->levels;
    const char *path = rest_levels_encode(levels->items, levels->count, client->separator, scratch);
    const char *query = rest_levels_encode(levels->items, levels->count, client->query_separator, scratch);
    if (!read_pages(walk, parent, arena_printf(scratch, "%s/%s/tables?", root, path), "identifiers",
                    add_table, err)) {
        error_wrap(err, "listing the tables of %s", parent->name);
        return error_hint(err, "if none of its tables matters here, name it in the property dredge.skip");
    }
    if (!walk->is_nested || read_pages(walk, parent, arena_printf(scratch, "%s?parent=%s&", root, query),
                                       "namespaces", add_namespace, err))
        return true;
    error_wrap(err, "listing the namespaces in %s", parent->name);
    return error_hint(err, "if this catalog's namespaces do not nest, set dredge.nested-namespaces=false");
}

static bool walk_namespaces(Walk *walk, TextList *problems, Error *err) {
    const char *url = arena_printf(&walk->scratch, "%s?", walk->client->namespaces_url);
    if (!read_pages(walk, &(Namespace){0}, url, "namespaces", add_namespace, err))
        return error_wrap(err, "listing the namespaces");
    for (size_t i = 0; i < walk->namespaces.count; i++) {
        Namespace next = walk->namespaces.items[i];  // The list moves as it grows.
        if (list_namespace(walk, &next, err)) continue;
        if (!problems || err->cause == CAUSE_CANCELLED || err->cause == CAUSE_LIMIT) return false;
        LIST_PUSH(walk->arena, problems, arena_strdup(walk->arena, err->message));
    }
    return true;
}

static TextList split_patterns(const char *text, Arena *arena) {
    TextList patterns = {0};
    while (text && *(text += strspn(text, ", "))) {
        size_t size = strcspn(text, ",");
        LIST_PUSH(arena, &patterns, arena_text(arena, slice_of(text, size)));
        text += size;
    }
    return patterns;
}

bool rest_list_tables(RestClient *client, const char *prefix, Arena *arena, TextList *names,
                      TextList *problems, Error *err) {
    Walk walk = {client, prefix, {.budget = client->env->budget}, arena, .is_nested = true, .names = names};
    walk.seen_namespaces.arena = walk.seen_tables.arena = &walk.scratch;
    walk.skipped = split_patterns(properties_get(&client->own, "dredge.skip"), &walk.scratch);
    bool ok = properties_flag(&client->own, "dredge.nested-namespaces", &walk.is_nested, err) &&
              rest_check_offers(client, ROUTE_NAMESPACES, err) &&
              rest_check_offers(client, ROUTE_TABLES, err) && walk_namespaces(&walk, problems, err);
    arena_free(&walk.scratch);
    return ok;
}
