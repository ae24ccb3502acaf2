// dredge config check and explain.
#include <unistd.h>

#include "action/explain.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "policy/values.h"

static bool fail_for_no_file(const Session *session, Error *err) {
    error_set(err, CAUSE_INVALID, "%s needs a configuration", session->arguments.command->name);
    return error_hint(err, "name the file with --config or DREDGE_CONFIG");
}

static const TableEntry *find_shadow(const Config *config, size_t index) {
    const TableEntry *entry = config->entries.items[index];
    for (size_t i = 0; i < index; i++) {
        const TableEntry *earlier = config->entries.items[i];
        if (earlier->catalog == entry->catalog && !earlier->exclude.count &&
            match_covers(earlier->pattern, entry->pattern, !entry->catalog))
            return earlier;
    }
    return NULL;
}

static const TableEntry *find_rival(const Config *config, size_t index) {
    const TableEntry *entry = config->entries.items[index];
    for (size_t i = 0; entry->catalog && i < index; i++) {
        const TableEntry *earlier = config->entries.items[i];
        if (earlier->catalog && earlier->catalog != entry->catalog &&
            match_catalog(earlier->catalog->key, entry->catalog->key) &&
            match_may_overlap(earlier->pattern, entry->pattern))
            return earlier;
    }
    return NULL;
}

// The local folder that all of the entry's tables would lie in, if it is missing.
static const char *find_missing_folder(const TableEntry *entry, Arena *arena) {
    if (entry->catalog || *entry->pattern != '/') return NULL;
    char *folder = arena_text(arena, slice_of(entry->pattern, strcspn(entry->pattern, "*?[")));
    if (entry->pattern[strlen(folder)]) strrchr(folder, '/')[1] = '\0';
    return access(folder, F_OK) == 0 ? NULL : folder;
}

static TextList find_warnings(const Config *config, Arena *arena) {
    TextList warnings = {0};
    if (!config->entries.count) LIST_PUSH(arena, &warnings, "it lists no tables");
    for (size_t i = 0; i < config->entries.count; i++) {
        const TableEntry *entry = config->entries.items[i], *shadow = find_shadow(config, i);
        const char *missing = find_missing_folder(entry, arena);
        const TableEntry *rival = find_rival(config, i);
        if (rival)
            LIST_PUSH(
                arena, &warnings,
                arena_printf(arena,
                             "the catalogs %s and %s cannot be told apart, so a table that the entries on "
                             "lines %zu and %zu both take is unlisted",
                             rival->catalog->name, entry->catalog->name, rival->line, entry->line));
        if (shadow)
            LIST_PUSH(
                arena, &warnings,
                arena_printf(arena,
                             "the entry on line %zu never applies: that on line %zu takes its tables first",
                             entry->line, shadow->line));
        if (missing)
            LIST_PUSH(arena, &warnings,
                      arena_printf(arena, "the entry on line %zu is for %s, which does not exist here",
                                   entry->line, missing));
    }
    return warnings;
}

static TextList overrides_of(const Terms *terms, Arena *arena) {
    TextList texts = {0};
    EACH_KEY (key) {
        if (terms->sources[key_index(key)].kind == SOURCE_OVERRIDE)
            LIST_PUSH(arena, &texts,
                      arena_printf(arena, "%s: %s", key->name, key_text(key, &terms->profile, arena)));
    }
    return texts;
}

static void write_check(Session *session, TextList warnings) {
    const Config *config = session->config;
    Document *json = session->json;
    document_text(json, "path", config->path);
    document_text(json, "config", config->fingerprint.text);
    document_texts(json, "tiers", config->tiers.items, config->tiers.count);
    document_open_array(json, "entries");
    for (size_t i = 0; i < config->entries.count; i++) {
        const TableEntry *entry = config->entries.items[i];
        TextList overrides = overrides_of(&entry->terms, &session->arena);
        document_open_object(json, NULL);
        document_count(json, "line", entry->line);
        document_text(json, "catalog", entry->catalog ? entry->catalog->name : NULL);
        document_text(json, "pattern", entry->pattern);
        document_text(json, "tier", entry->terms.profile.tier);
        document_text(json, "owner", entry->terms.profile.owner);
        document_texts(json, "overrides", overrides.items, overrides.count);
        document_close(json);
    }
    document_close(json);
    document_texts(json, "warnings", warnings.items, warnings.count);
}

static void print_check(Session *session, const char *path, TextList warnings) {
    const Config *config = session->config;
    const Screen *out = &session->out;
    Arena *arena = &session->arena;
    screen_line(out, STYLE_GOOD, "%s is valid. Its fingerprint is %s.", path, config->fingerprint.text);
    Grid grid = grid_new(arena, "rellll");
    GRID_HEADER(&grid, "line", "tables", "tier", "owner", "expire", "overrides");
    for (size_t i = 0; i < config->entries.count; i++) {
        const TableEntry *entry = config->entries.items[i];
        const Profile *profile = &entry->terms.profile;
        GRID_ROW(&grid, arena_printf(arena, "%zu", entry->line), config_entry_title(entry, arena),
                 profile->tier, profile->owner,
                 arena_printf(arena, "%s, after %s", mode_name(profile->modes[ACTION_EXPIRE]),
                              value_duration_text(profile->snapshot_retention_ms, arena)),
                 value_list_text(overrides_of(&entry->terms, arena), arena));
    }
    if (config->entries.count) {
        screen_newline(out);
        grid_print(&grid, out);
    }
    if (warnings.count) screen_newline(out);
    for (size_t i = 0; i < warnings.count; i++)
        screen_line(out, STYLE_WARNING, "Warning: %s.", warnings.items[i]);
}

static bool run_check(Session *session, Error *err) {
    const TextList *operands = &session->arguments.operands;
    const char *path = operands->count ? operands->items[0] : session_config_path(session);
    if (!path) return fail_for_no_file(session, err);
    if (!config_load(path, -1, &session->config, err)) return false;
    TextList warnings = find_warnings(session->config, &session->arena);
    if (session->json)
        write_check(session, warnings);
    else
        print_check(session, path, warnings);
    return true;
}

static void write_explanation(Session *session, const Explanation *explanation) {
    Document *json = session->json;
    const TableEntry *entry = session->assignment.entry;
    document_text(json, "config", session->config->fingerprint.text);
    document_text(json, "profile", profile_fingerprint(session->profile).text);
    document_known_count(json, "entry_line", entry ? (int64_t)entry->line : -1);
    document_text(json, "tier", session->profile->tier);
    document_text(json, "owner", session->profile->owner);
    document_flag(json, "canary", session->profile->is_canary);
    document_flag(json, "opted_out", session->table->info.opted_out);
    document_open_object(json, "values");
    for (size_t i = 0; i < explanation->values.count; i++) {
        const ExplainedValue *value = &explanation->values.items[i];
        document_open_object(json, value->key);
        document_text(json, "value", value->value);
        document_text(json, "source", value->source);
        document_known_count(json, "line", value->line ? (int64_t)value->line : -1);
        document_text(json, "property", value->property);
        document_text(json, "outweighed", value->outweighed);
        document_close(json);
    }
    document_close(json);
    document_texts(json, "branches", explanation->branches.items, explanation->branches.count);
    document_texts(json, "tags", explanation->tags.items, explanation->tags.count);
}

static const char *describe_source(const ExplainedValue *value, Arena *arena) {
    const char *text = display_words(value->source, arena);
    if (value->line) text = arena_printf(arena, "%s, line %zu", text, value->line);
    if (value->property) text = arena_printf(arena, "%s, %s", text, value->property);
    return value->outweighed ? arena_printf(arena, "%s; the profile has %s", text, value->outweighed) : text;
}

static void print_explanation(Session *session, const Explanation *explanation) {
    Arena *arena = &session->arena;
    const TableEntry *entry = session->assignment.entry;
    const Profile *profile = session->profile;
    Grid grid = grid_new(arena, "ll");
    GRID_ROW(&grid, "Entry",
             entry ? arena_printf(arena, "%s, at %s:%zu", config_entry_title(entry, arena),
                                  session_config_path(session), entry->line)
                   : "none: it gets the file's longest retentions, and every deletion needs approval");
    GRID_ROW(&grid, "Tier",
             arena_printf(arena, "%s%s", profile->tier, profile->is_canary ? ", as a canary" : ""));
    if (profile->owner) GRID_ROW(&grid, "Owner", profile->owner);
    if (explanation->branches.count)
        GRID_ROW(&grid, "Has branches", value_list_text(explanation->branches, arena));
    if (explanation->tags.count) GRID_ROW(&grid, "Has tags", value_list_text(explanation->tags, arena));
    if (session->table->info.opted_out)
        GRID_ROW(&grid, "Opted out", "dredge.enabled is false, so no action runs");
    screen_newline(&session->out);
    grid_print(&grid, &session->out);

    grid = grid_new(arena, "lel");
    GRID_HEADER(&grid, "key", "value", "from");
    for (size_t i = 0; i < explanation->values.count; i++) {
        const ExplainedValue *value = &explanation->values.items[i];
        GRID_ROW(&grid, value->key, *value->value ? value->value : "-", describe_source(value, arena));
    }
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

static bool run_explain(Session *session, Error *err) {
    Explanation explanation;
    if (!session->config) return fail_for_no_file(session, err);
    if (!session_open_table(session, (OpenOptions){0}, err) ||
        !explain_table(session->table, session->assignment.terms, &session->arena, &explanation, err))
        return false;
    session_introduce_table(session, session->table->info.version);
    (session->json ? write_explanation : print_explanation)(session, &explanation);
    return true;
}

const Command COMMAND_CONFIG_CHECK = {
    .name = "config check",
    .summary = "check a configuration file, and list its entries",
    .description =
        (const char *const[]){
            "Reads the file, or the one that --config names, as every command would. A fault is",
            "given with its line, and status 2. It contacts no catalog or store.",
            NULL,
        },
    .examples = (const char *const[]){"dredge config check dredge.yaml", NULL},
    .option_sets = OPTIONS_GENERAL,
    .operands = "[FILE]",
    .operands_max = 1,
    .loads_own_config = true,
    .run = run_check,
};

const Command COMMAND_CONFIG_EXPLAIN = {
    .name = "config explain",
    .summary = "show the values that govern a table, and where each comes from",
    .description =
        (const char *const[]){
            "Shows the entry that a table falls under, and each value in force with its source:",
            "built in, a line of a tier, canary or override, or a property of the table.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge config explain /lake/events --config dredge.yaml",
            "dredge config explain --catalog prod shop.events --config dredge.yaml --json",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE,
    .run = run_explain,
};
