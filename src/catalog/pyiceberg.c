#include "catalog/pyiceberg.h"

#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/map.h"
#include "base/text.h"
#include "base/yaml_tree.h"

#define FILE_NAME ".pyiceberg.yaml"
#define VARIABLE_PREFIX "pyiceberg_catalog__"
#define KEYS_MAX 10000  // Aliases can make a small file spell any number of them.

typedef struct {
    Arena *arena;
    const char *wanted;
    const char *path;  // Of the file that counts, or NULL.
    Map known;
    Properties *properties;
    size_t key_count;
} Search;

static char *lower_case(Slice text, Arena *arena) {
    char *lower = arena_text(arena, text);
    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c = (char)(*c - 'A' + 'a');
    return lower;
}

static const char *key_of(const YamlNode *node, Arena *arena) {
    return lower_case(slice_of_text(node->key), arena);
}

static bool note_catalog(Search *search, const char *name) {
    map_insert(&search->known, slice_of_text(name), NULL);
    return strcmp(name, search->wanted) == 0;
}

// No setting that dredge reads is a list.
static bool flatten(Search *search, const YamlNode *map, const char *prefix, Error *err) {
    for (size_t i = 0; i < map->children.count; i++) {
        const YamlNode *child = map->children.items[i];
        if (++search->key_count > KEYS_MAX)
            return error_set(err, CAUSE_INVALID, "%s:%zu: the catalog has more than %d keys", search->path,
                             child->line, KEYS_MAX);
        const char *key = arena_printf(search->arena, "%s%s", prefix, key_of(child, search->arena));
        if (child->kind == NODE_TEXT) properties_set(search->properties, key, child->text, search->arena);
        if (child->kind == NODE_MAP && !flatten(search, child, arena_printf(search->arena, "%s.", key), err))
            return false;
    }
    return true;
}

static bool check_map(const Search *search, const YamlNode *node, const char *what, Error *err) {
    return node->kind == NODE_MAP || error_set(err, CAUSE_INVALID, "%s:%zu: %s must hold keys with values",
                                               search->path, node->line, what);
}

static bool read_catalogs(Search *search, const YamlNode *catalogs, Error *err) {
    if (!check_map(search, catalogs, "catalog", err)) return false;
    for (size_t i = 0; i < catalogs->children.count; i++) {
        const YamlNode *catalog = catalogs->children.items[i];
        if (note_catalog(search, key_of(catalog, search->arena)) &&
            !(check_map(search, catalog, catalog->key, err) && flatten(search, catalog, "", err)))
            return false;
    }
    return true;
}

static const char *home_folder(void) {
    const char *home = getenv("HOME");
    const struct passwd *user = home ? NULL : getpwuid(getuid());
    return user ? user->pw_dir : home;
}

static bool read_file(Search *search, Error *err) {
    const char *folders[] = {getenv("PYICEBERG_HOME"), home_folder(), "."};
    const YamlNode *root = NULL;
    for (size_t i = 0; i < COUNT_OF(folders) && !search->path; i++) {
        if (!folders[i] || !*folders[i]) continue;
        const char *path = arena_printf(search->arena, "%s/" FILE_NAME, folders[i]);
        struct stat status;
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) continue;
        if (!yaml_tree_read(path, search->arena, &root, err)) return false;
        if (root->kind != NODE_NULL) search->path = path;
    }
    if (!search->path) return true;
    if (!check_map(search, root, "the file", err)) return false;
    for (size_t i = 0; i < root->children.count; i++)
        if (strcmp(key_of(root->children.items[i], search->arena), "catalog") == 0)
            return read_catalogs(search, root->children.items[i], err);
    return true;
}

// "__" stands for a dot, and "_" for a hyphen.
static void respell(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++) {
        bool is_dot = text_starts_with(from, "__");
        *to++ = (char)(is_dot ? '.' : *from == '_' ? '-' : *from);
        from += is_dot;
    }
    *to = '\0';
}

static void read_variables(Search *search) {
    for (char **variable = environ; *variable; variable++) {
        size_t size = strcspn(*variable, "=");
        char *name = lower_case(slice_of(*variable, size), search->arena);
        if (!text_starts_with(name, VARIABLE_PREFIX) || !(*variable)[size]) continue;
        name += strlen(VARIABLE_PREFIX);
        char *key = strstr(name, "__");
        if (!key) continue;
        *key = '\0';
        key += strlen("__");
        respell(name);
        respell(key);
        if (note_catalog(search, name))
            properties_set(search->properties, key, *variable + size + 1, search->arena);
    }
}

static bool explain_unknown(const Search *search, const char *name, Error *err) {
    const char *known = "";
    for (size_t i = 0; i < search->known.entries.count && strlen(known) < sizeof err->message / 2; i++)
        known = arena_printf(search->arena, "%s%s%.*s", known, i ? ", " : "",
                             SLICE_ARGS(search->known.entries.items[i].key));
    const char *place = search->path ? search->path : FILE_NAME;
    error_set(err, CAUSE_INVALID,
              "the catalog %s is not a URI, and is not named in %s or in the environment%s%s", name, place,
              *known ? "; known are " : "", known);
    return error_hint(err, *known ? NULL : "give a URI, such as sqlite:////absolute/catalog.db");
}

bool pyiceberg_find_catalog(const char *name, Arena *arena, Properties *out, Error *err) {
    *out = (Properties){0};
    Search search = {arena, lower_case(slice_of_text(name), arena), .known = {.arena = arena},
                     .properties = out};
    if (!read_file(&search, err)) return false;
    read_variables(&search);
    return map_find(&search.known, slice_of_text(search.wanted)) || explain_unknown(&search, name, err);
}
