#include "policy/config_reader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/secrets.h"
#include "base/suggest.h"
#include "base/text.h"
#include "policy/values.h"
#include "store/place.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
enum { CHOICES_SHOWN_MAX = 8 };

bool reader_fail(Reader *reader, const YamlNode *node, const char *format, ...) {
    char cause[sizeof reader->err->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return error_set(reader->err, CAUSE_INVALID, "%s:%zu: %s", reader->name, node->line, cause);
}

bool reader_fail_value(Reader *reader, const char *key, const YamlNode *node) {
    // A filter's parser quotes from its text.
    bool may_quote = strstr(node->text, "${") && text_starts_with(reader->err->message, "is not a filter");
    return reader_fail(reader, node, "%s: \"%s\" %s", key, node->text,
                       may_quote ? "is not a filter" : reader->err->message);
}

// It is not quoted, since it may be a secret that lacks its key, or what a comma has cut off one.
bool reader_fail_stray(Reader *reader, const YamlNode *node) {
    return reader_fail(reader, node, "a word here is no `key: value` pair; quote a text that holds a comma");
}

bool reader_fail_unknown(Reader *reader, const YamlNode *node, const char *what, const char *typed,
                         TextList valid) {
    Suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < valid.count; i++) suggestion_offer(&suggestion, valid.items[i]);
    if (!suggestion.nearest && node->kind == NODE_NULL) return reader_fail_stray(reader, node);
    // "retention" is near "snapshot-retention", though not by its letters.
    for (size_t i = 0; !suggestion.nearest && strlen(typed) > 3 && i < valid.count; i++)
        if (strstr(valid.items[i], typed) || strstr(typed, valid.items[i]))
            suggestion.nearest = valid.items[i];
    if (suggestion.nearest)
        return reader_fail(reader, node, "unknown %s \"%s\"; did you mean %s?", what, typed,
                           suggestion.nearest);
    if (valid.count && valid.count <= CHOICES_SHOWN_MAX)
        return reader_fail(reader, node, "unknown %s \"%s\"; there are: %s", what, typed,
                           value_list_text(valid, reader->arena));
    reader_fail(reader, node, "unknown %s \"%s\"", what, typed);
    return error_hint(reader->err, "check its indentation, and docs/configuration.md");
}

static bool check_characters(Reader *reader, const YamlNode *node, const char *text) {
    static const char *const QUOTES[] = {"\u201c", "\u201d", "\u201e", "\u2018", "\u2019", "\u00ab"};
    for (size_t i = 0; i < COUNT_OF(QUOTES); i++)
        if (text_starts_with(text, QUOTES[i]) || text_ends_with(text, QUOTES[i]))
            return reader_fail(reader, node, "typographic quotes would be part of the text: use \" or '");
    if (strstr(text, "\u00a0") || strstr(text, "\u202f") || strstr(text, "\u200b"))
        return reader_fail(reader, node,
                           "a no-break or zero-width space would be part of the text: retype the line");
    return true;
}

// Between braces, "a: 1,5" is a value and another key.
static bool is_split_number(const YamlNode *before, const YamlNode *node) {
    return node->key && isdigit((uint8_t)*node->key) && node->kind == NODE_NULL &&
           before->kind == NODE_TEXT && before->line == node->line;
}

bool reader_check_typing(Reader *reader, const YamlNode *node) {
    if (node->key && !check_characters(reader, node, node->key)) return false;
    // The rest of such a key is a value, and may be a secret.
    if (node->key && node->kind == NODE_NULL && strchr(node->key, ':'))
        return reader_fail(reader, node, "%.*s: a space must follow the colon", (int)strcspn(node->key, ":"),
                           node->key);
    if (node->kind == NODE_TEXT && !node->is_quoted) return check_characters(reader, node, node->text);
    EACH_CHILD (child, node) {
        if (child > node->children.items && is_split_number(child[-1], *child))
            return reader_fail(reader, *child, "%s: a comma splits this number: write 1.5 or 1500",
                               child[-1]->key);
        if (!reader_check_typing(reader, *child)) return false;
    }
    return true;
}

bool reader_map(Reader *reader, const YamlNode *node, const char *what, const char *const *keys) {
    if (!node || node->kind == NODE_NULL) return true;
    if (node->kind != NODE_MAP)
        return reader_fail(reader, node, "%s must be a map of `key: value` pairs", what);
    TextList valid = {.items = (const char **)keys};
    while (keys && keys[valid.count]) valid.count++;
    EACH_CHILD (child, node) {
        bool is_known = !keys;
        for (size_t i = 0; i < valid.count; i++) is_known |= strcmp(keys[i], (*child)->key) == 0;
        if (!is_known) return reader_fail_unknown(reader, *child, "key", (*child)->key, valid);
    }
    return true;
}

bool reader_list(Reader *reader, const YamlNode *node, const char *what) {
    return !node || node->kind == NODE_NULL || node->kind == NODE_LIST ||
           reader_fail(reader, node, "%s must be a list, with \"- \" before each item", what);
}

// A variable's value is not searched for further variables. "$${" stands for "${".
static bool expand_into(Reader *reader, const YamlNode *node, Buffer *out) {
    const char *rest = node->text;
    for (const char *mark; (mark = strstr(rest, "${"));) {
        if (mark > rest && mark[-1] == '$') {
            buffer_printf(out, "%.*s{", (int)(mark - rest), rest);
            rest = mark + 2;
            continue;
        }
        size_t size = strspn(mark + 2, NAME_LETTERS);
        if (!size || mark[size + 2] != '}')
            return reader_fail(reader, node, "a variable is written ${NAME}, and the text \"${\" as $${");
        const char *name = arena_text(reader->arena, slice_of(mark + 2, size)), *value = getenv(name);
        if (!value) return reader_fail(reader, node, "the environment variable %s is not set", name);
        if (!*value && mark[size + 3] == '/')
            return reader_fail(reader, node, "the environment variable %s is empty, and a / follows it",
                               name);
        buffer_printf(out, "%.*s%s", (int)(mark - rest), rest, value);
        rest = mark + size + 3;
    }
    buffer_append(out, slice_of_text(rest));
    return true;
}

static bool expand(Reader *reader, const YamlNode *node, const char **out) {
    Buffer text = {0};
    bool ok = expand_into(reader, node, &text);
    if (ok) *out = arena_text(reader->arena, buffer_slice(&text));
    buffer_free(&text);
    return ok;
}

bool reader_text(Reader *reader, const YamlNode *node, const char *key, const char **out) {
    if (!node) return true;
    if (node->kind == NODE_LIST || node->kind == NODE_MAP)
        return reader_fail(reader, node, "%s takes one value, not a %s", key,
                           node->kind == NODE_LIST ? "list" : "map");
    if (node->kind == NODE_TEXT && !expand(reader, node, out)) return false;
    return (node->kind == NODE_TEXT && **out) || reader_fail(reader, node, "%s has no value", key);
}

bool reader_required(Reader *reader, const YamlNode *map, const char *key, const char **out) {
    const YamlNode *node = yaml_member(map, key);
    *out = "";
    return node ? reader_text(reader, node, key, out) : reader_fail(reader, map, "%s is missing here", key);
}

static bool add_text(Reader *reader, const YamlNode *node, const char *key, TextList *out) {
    const char *text = "";
    if (!reader_text(reader, node, key, &text)) return false;
    LIST_PUSH(reader->arena, out, text);
    return true;
}

bool reader_texts(Reader *reader, const YamlNode *node, const char *key, TextList *out) {
    *out = (TextList){0};
    if (node && node->kind != NODE_LIST) {
        if (node->kind == NODE_TEXT && !node->is_quoted && strstr(node->text, ", "))
            return reader_fail(reader, node, "%s: this may be one text or several: write [a, b], or quote it",
                               key);
        return add_text(reader, node, key, out);
    }
    EACH_CHILD (child, node) {
        if (!add_text(reader, *child, key, out)) return false;
    }
    return true;
}

const YamlNode *reader_item(const YamlNode *node, size_t index) {
    return node->kind == NODE_LIST ? node->children.items[index] : node;
}

static bool check_no_tilde(Reader *reader, const YamlNode *node, const char *key, const char *path) {
    return *path != '~' || reader_fail(reader, node, "%s: only a shell knows ~: write ${HOME}", key);
}

// A pattern that matches nothing lets its tables fall to a later entry, or fails to exclude them.
bool reader_check_pattern(Reader *reader, const YamlNode *node, const char *key, const char *pattern) {
    const char *brace = strchr(pattern, '{'), *comma = brace ? strchr(brace, ',') : NULL;
    if (comma && strchr(comma, '}'))
        return reader_fail(reader, node, "%s: a pattern takes no {a,b}: write one for each", key);
    bool is_split = strchr(node->text, ',') || (!strchr(pattern, '/') && strchr(node->text, ' '));
    return node->is_quoted || !is_split ||
           reader_fail(reader, node, "%s: this may be one pattern or several: quote it if it is one", key);
}

bool reader_patterns(Reader *reader, const YamlNode *node, const char *key, TextList *out) {
    if (!reader_texts(reader, node, key, out)) return false;
    for (size_t i = 0; i < out->count; i++) {
        if (!reader_check_pattern(reader, reader_item(node, i), key, out->items[i])) return false;
        if (!strchr(out->items[i], '/') && strcmp(key, "path") != 0) continue;
        if (!check_no_tilde(reader, node, key, out->items[i])) return false;
        out->items[i] = match_path_pattern(out->items[i], reader->folder, reader->arena);
    }
    return true;
}

bool reader_path(Reader *reader, const YamlNode *node, const char *key, const char **path) {
    if (!check_no_tilde(reader, node, key, *path)) return false;
    *path = place_absolute(*path, reader->folder, reader->arena);
    return true;
}

static bool names_a_file(const char *key) {
    return strcmp(key, "ssl.cabundle") == 0 || strcmp(key, "ssl.client.cert") == 0 ||
           strcmp(key, "ssl.client.key") == 0;
}

static bool add_properties(Reader *reader, const YamlNode *map, const char *scope, const char *prefix,
                           Properties *out) {
    EACH_CHILD (child, map) {
        const char *key = arena_printf(reader->arena, "%s%s", prefix, (*child)->key), *value = "";
        if ((*child)->kind == NODE_MAP) {
            if (!add_properties(reader, *child, scope, arena_printf(reader->arena, "%s.", key), out))
                return false;
            continue;
        }
        if ((*child)->kind == NODE_NULL) return reader_fail_stray(reader, *child);
        if (properties_get(out, key)) return reader_fail(reader, *child, "%s is given twice", key);
        if (!reader_text(reader, *child, key, &value) ||
            (names_a_file(key) && !reader_path(reader, *child, key, &value)))
            return false;
        properties_set(out, key, value, reader->arena);
        (void)uri_redacted(value, reader->arena);  // To note its password.
        // As it is written, so that nothing from the environment is stored.
        bool is_secret = property_is_secret(key) || text_starts_with(key, "header.");
        reader_note(reader, arena_printf(reader->arena, "%s.%s", scope, key),
                    is_secret ? "***" : uri_redacted((*child)->text, reader->arena));
    }
    return true;
}

bool reader_properties(Reader *reader, const YamlNode *node, const char *scope, Properties *out) {
    return reader_map(reader, node, scope, NULL) && add_properties(reader, node, scope, "", out);
}

void reader_note(Reader *reader, const char *key, const char *shown) {
    LIST_PUSH(reader->arena, &reader->settings, (Property){key, shown});
}
