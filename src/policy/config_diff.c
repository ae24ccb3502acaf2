// config_diff.c: what changes from one normal form to another.
#include "base/units.h"
#include "policy/config_form.h"

typedef struct {
    const char *catalog, *pattern;  // Without a pattern, the tables that no entry matches.
    bool has_excludes;
    json_object *json;
} FormEntry;

typedef struct {
    json_object *json;
    LIST(FormEntry) entries;
    Map titles;  // To the first entry with each.
} Form;

typedef struct {
    Form before, after;
    Arena *arena;
    FormChanges *changes;
} Differ;

static bool same_text(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static const char *title_of(const FormEntry *entry, Arena *arena) {
    if (!entry->pattern) return "unlisted tables";
    return entry->catalog ? arena_printf(arena, "%s in %s", entry->pattern, entry->catalog)
                          : arena_strdup(arena, entry->pattern);
}

static bool form_open(const char *text, Arena *arena, Form *out, Error *err) {
    if (!json_parse(slice_of_text(text), &out->json, err)) return error_wrap(err, "a recorded configuration");
    out->titles.arena = arena;
    json_object *entries = json_member(out->json, "entries");
    for (size_t i = 0; i <= json_length(entries); i++) {
        json_object *json = i < json_length(entries) ? json_object_array_get_idx(entries, i)
                                                     : json_member(out->json, "unlisted");
        FormEntry entry = {json_text(json, "catalog"), json_text(json, "pattern"), json_text(json, "exclude"),
                           json};
        LIST_PUSH(arena, &out->entries, entry);
        bool is_first;
        MapEntry *title = map_insert(&out->titles, slice_of_text(title_of(&entry, arena)), &is_first);
        if (is_first) title->number = i;
    }
    return true;
}

// The entry that the tables of `wanted` fall under, as far as the patterns alone tell.
static const FormEntry *governing(const Form *form, const FormEntry *wanted) {
    const FormEntry *entry = form->entries.items, *last = entry + form->entries.count - 1;
    for (; entry < last && wanted->pattern; entry++) {
        if (!entry->pattern || !same_text(entry->catalog, wanted->catalog)) continue;
        if (strcmp(entry->pattern, wanted->pattern) == 0) return entry;
        if (match_covers(entry->pattern, wanted->pattern, !entry->catalog) &&
            !(entry->has_excludes &&
              map_find(&form->titles, slice_of_text(title_of(wanted, form->titles.arena)))))
            return entry;
    }
    return last;
}

static bool is_looser(const Key *key, const char *before, const char *after, Arena *arena) {
    Profile earlier = {0}, later = {0};
    Error ignored;
    if (!key || !key->looser || !before || !after) return false;
    // A form spells minutes in a way that a file may not.
    int64_t earlier_ms, later_ms;
    if (key->kind == KEY_DURATION)
        return duration_parse(before, &earlier_ms, &ignored) && duration_parse(after, &later_ms, &ignored) &&
               key_is_looser(key, (double)later_ms, (double)earlier_ms);
    return key_parse(key, before, &earlier, arena, &ignored) &&
           key_parse(key, after, &later, arena, &ignored) &&
           key_is_looser(key, key_number(key, &later), key_number(key, &earlier));
}

static void add_change(Differ *differ, FormChange change, const Key *key) {
    if (same_text(change.before, change.after)) return;
    Arena *arena = differ->arena;
    change.key = arena_strdup(arena, change.key);
    change.before = arena_strdup_or_null(arena, change.before);
    change.after = arena_strdup_or_null(arena, change.after);
    change.is_looser = is_looser(key, change.before, change.after, arena);
    LIST_PUSH(arena, differ->changes, change);
}

static json_object *profile_of(const Form *form, const FormEntry *entry, bool of_canary) {
    const char *fingerprint = of_canary ? json_text(entry->json, "canary_profile") : NULL;
    if (!fingerprint) fingerprint = json_text(entry->json, "profile");
    return fingerprint ? json_member(json_member(form->json, "profiles"), fingerprint) : NULL;
}

static void compare_profiles(Differ *differ, const char *scope, const FormEntry *old, const FormEntry *new) {
    json_object *before = profile_of(&differ->before, old, false),
                *after = profile_of(&differ->after, new, false);
    json_object *tried = profile_of(&differ->before, old, true),
                *trying = profile_of(&differ->after, new, true);
    add_change(differ,
               (FormChange){scope, .key = "tier", json_text(before, "tier"), json_text(after, "tier")}, NULL);
    EACH_KEY (key) {
        add_change(
            differ,
            (FormChange){scope, .key = key->name, json_text(before, key->name), json_text(after, key->name)},
            key);
    }
    EACH_KEY (key) {
        const char *from = json_text(tried, key->name), *to = json_text(trying, key->name);
        bool is_own =
            !same_text(from, json_text(before, key->name)) || !same_text(to, json_text(after, key->name));
        if (is_own) add_change(differ, (FormChange){scope, true, .key = key->name, from, to}, key);
    }
}

static void compare_scope(Differ *differ, const FormEntry *wanted) {
    const char *scope = title_of(wanted, differ->arena);
    const FormEntry *old = governing(&differ->before, wanted), *new = governing(&differ->after, wanted);
    add_change(
        differ,
        (FormChange){scope, .key = "entry", title_of(old, differ->arena), title_of(new, differ->arena)},
        NULL);
    static const char *const KEYS[] = {"exclude", "owner", "canary"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        add_change(
            differ,
            (FormChange){scope, .key = KEYS[i], json_text(old->json, KEYS[i]), json_text(new->json, KEYS[i])},
            NULL);
    compare_profiles(differ, scope, old, new);
}

// Patterns that overlap in part can trade tables when only their order changes.
static void compare_entries(Differ *differ) {
    const Form *before = &differ->before, *after = &differ->after;
    const MapEntry *latest = NULL;
    for (size_t i = 0; i < after->titles.entries.count; i++) {
        const MapEntry *title = &after->titles.entries.items[i], *old = map_find(&before->titles, title->key);
        if (old && latest && old->number < latest->number)
            add_change(differ,
                       (FormChange){(const char *)title->key.data, .key = "order",
                                    arena_printf(differ->arena, "before %s", (const char *)latest->key.data),
                                    "after it"},
                       NULL);
        else if (old)
            latest = old;
        compare_scope(differ, &after->entries.items[title->number]);
    }
    for (size_t i = 0; i < before->titles.entries.count; i++) {
        const MapEntry *title = &before->titles.entries.items[i];
        if (!map_find(&after->titles, title->key))
            compare_scope(differ, &before->entries.items[title->number]);
    }
}

static void compare_settings(Differ *differ) {
    json_object *before = json_member(differ->before.json, "settings"),
                *after = json_member(differ->after.json, "settings");
    if (!json_object_is_type(before, json_type_object) || !json_object_is_type(after, json_type_object))
        return;
    json_object_iter setting;
    json_object_object_foreachC (after, setting) {
        add_change(
            differ,
            (FormChange){.key = setting.key, json_text(before, setting.key), json_text(after, setting.key)},
            NULL);
    }
    json_object_object_foreachC (before, setting) {
        if (!json_member(after, setting.key))
            add_change(differ, (FormChange){.key = setting.key, json_text(before, setting.key)}, NULL);
    }
}

bool config_form_diff(const char *before, const char *after, Arena *arena, FormChanges *out, Error *err) {
    *out = (FormChanges){0};
    Differ differ = {.arena = arena, .changes = out};
    bool ok = form_open(before, arena, &differ.before, err) && form_open(after, arena, &differ.after, err);
    if (ok) {
        compare_settings(&differ);
        compare_entries(&differ);
    }
    json_object_put(differ.before.json);
    json_object_put(differ.after.json);
    return ok;
}
