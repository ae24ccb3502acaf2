// session_config.c: what a configuration means to a run.

#include "cli/command.h"

const char *session_config_path(const Session *session) {
    return session->arguments.config ? session->arguments.config : system_variable("DREDGE_CONFIG");
}

static void fill_in(uint64_t *given, uint64_t configured) {
    if (!*given) *given = configured;
}

bool session_load_config(Session *session, Error *err) {
    Arguments *arguments = &session->arguments;
    const char *path = session_config_path(session);
    if (arguments->config_fd && (!path || arguments->config_fd > INT32_MAX))
        return error_set(err, CAUSE_INVALID, "--config-fd needs an open descriptor, and --config to name it");
    if (!path || arguments->command->loads_own_config) return true;
    if (!config_load(path, arguments->config_fd ? (int)arguments->config_fd : -1, &session->config, err))
        return false;
    const Budgets *budgets = &session->config->budgets;
    fill_in(&arguments->threads, budgets->threads);
    fill_in(&arguments->memory_bytes, budgets->memory_bytes);
    fill_in(&arguments->io_bytes_per_second, budgets->io_bytes_per_second);
    fill_in(&arguments->requests_per_second, budgets->requests_per_second);
    fill_in(&arguments->commits_per_minute, budgets->commits_per_minute);
    return true;
}

void session_take_entry(Session *session, const TableEntry *entry) {
    session->entry = entry;
    session->arguments.catalog = entry->catalog ? entry->catalog->name : NULL;
    session->arguments.table = entry->pattern;
}

// An entry's pattern need not match itself, and may match an earlier entry's.
static const Properties *store_properties(const Session *session) {
    const Arguments *arguments = &session->arguments;
    if (!session->config || arguments->catalog || !arguments->table) return NULL;
    return session->entry ? &session->entry->properties
                          : config_store_properties(session->config, arguments->table);
}

CatalogAddress session_configured_address(const Session *session) {
    const Arguments *arguments = &session->arguments;
    const Config *config = session->config;
    const ConfigCatalog *catalog =
        config && arguments->catalog ? config_catalog(config, arguments->catalog) : NULL;
    CatalogAddress address = catalog ? catalog->address : (CatalogAddress){.uri = arguments->catalog};
    if (arguments->catalog_name) address.name = arguments->catalog_name;
    const Properties *of_store = store_properties(session);
    if (of_store) address.properties = *of_store;
    return address;
}

static const char *catalog_key(Session *session) {
    return session->address.uri ? match_catalog_key(&session->address, &session->arena) : NULL;
}

Assignment session_assignment(Session *session, const char *name, const char *location) {
    if (!session->config) return (Assignment){0};
    return config_find(session->config, (TableName){catalog_key(session), name, location});
}

const Profile *session_profile_or_default(const Session *session) {
    return session->profile ? session->profile : profile_built_in(DEFAULT_TIER);
}

static void add_neighbours(Session *session, TextList names) {
    TextList *declared = &session->arguments.shared_with;
    for (size_t i = 0; i < names.count; i++) {
        bool is_known = strcmp(names.items[i], session->arguments.table) == 0;
        for (size_t j = 0; j < declared->count; j++)
            is_known |= strcmp(declared->items[j], names.items[i]) == 0;
        if (!is_known) LIST_PUSH(&session->arena, declared, names.items[i]);
    }
}

void session_take_profile(Session *session) {
    Arguments *arguments = &session->arguments;
    if (!session->config) return;
    session->assignment = session_assignment(session, arguments->table, session->table->info.location);
    const Profile *profile = session->profile = &session->assignment.terms->profile;
    if (arguments->command->option_sets & OPTIONS_TARGET)
        fill_in(&arguments->target_bytes, profile->target_file_bytes);
    fill_in(&arguments->min_input_files, profile->min_input_files);
    arguments->assume_safe_writers |= profile->assumes_safe_writers;
    add_neighbours(session, profile->shared_with);
}

void session_label_table(Session *session, TableKey *key) {
    if (!session->profile) return;
    key->tier = session->profile->tier;
    key->owner = session->profile->owner;
    key->catalog = catalog_key(session);
}

void session_take_mode(Session *session, const char *action_text, RunStart *start) {
    Action action;
    if (!session->profile || !action_find(action_text, &action)) return;
    session->has_mode = true;
    session->mode = session->profile->modes[action];
    start->config = session->config;
    start->profile = session->profile;
    start->is_trial = session->arguments.dry_run;
    if (!session->assignment.entry)
        screen_line(
            &session->log, STYLE_PLAIN,
            "dredge: no entry of %s clearly matches %s: it gets the file's longest retentions, and every "
            "deletion needs approval",
            session_config_path(session), session->arguments.table);
    if (session->mode != MODE_OBSERVE || start->is_trial) return;
    screen_line(&session->log, STYLE_PLAIN, "dredge: the mode of %s is observe for this table: it only plans",
                action_text);
    start->is_dry_run = session->arguments.dry_run = true;
}

void session_write_mode(Session *session) {
    if (!session->has_mode) return;
    document_text(session->json, "config", session->config->fingerprint.text);
    document_text(session->json, "tier", session->profile->tier);
    document_text(session->json, "mode", mode_name(session->mode));
}

bool session_check_tier(const Session *session, const char *tier, Error *err) {
    if (!tier || (!session->config && profile_built_in(tier))) return true;
    for (size_t i = 0; session->config && i < session->config->tiers.count; i++)
        if (strcmp(session->config->tiers.items[i], tier) == 0) return true;
    error_set(err, CAUSE_INVALID, "there is no tier %s", tier);
    return error_hint(err, session->config ? NULL : "give the --config that defines it");
}
