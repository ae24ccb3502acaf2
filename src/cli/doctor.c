#include "cli/doctor.h"

#include "action/discover.h"
#include "action/locate.h"
#include "action/writers.h"
#include "base/secrets.h"
#include "store/location.h"

static bool check_folder(Session *session, Checkup *checkup, const char *folder) {
    checkup->subject = arena_strdup(checkup->arena, folder);
    return checkup_folder(checkup, &session->env, session->stores.items[0], checkup->subject,
                          !session->arguments.dry_run && !session_table_is_read_only(session));
}

// A table that cannot be compacted may still be cleaned, and the writers can be vouched for later.
static void check_commits(Session *session, Checkup *checkup) {
    Table *table = session->table;
    Error err;
    if (table->ops->check_compaction(table, &err) &&
        (session->arguments.catalog || writers_check(table, session->arguments.assume_safe_writers, &err))) {
        checkup_add(checkup, "commit", CHECK_OK, "nothing known stands in the way; none was tried");
    } else {
        checkup_add_error(checkup, "commit", CHECK_WARNING, &err);
    }
}

// A prefix of a bucket may be checked before it has a table.
static bool check_table(Session *session, Checkup *checkup) {
    const Arguments *arguments = &session->arguments;
    checkup->subject = arena_strdup(checkup->arena, arguments->table);
    Error err;
    if (!session_open_table(session, (OpenOptions){0}, &err)) {
        bool is_bare = !session->catalog && err.cause == CAUSE_NOT_FOUND &&
                       path_is_remote(arguments->table) &&
                       !locate_catalog(&session->env, session_store(session), arguments->table,
                                       checkup->arena, &(Catalog *){NULL}, &(Error){0});
        checkup_add_error(checkup, "table", is_bare ? CHECK_WARNING : CHECK_FAILED, &err);
        return false;
    }
    const TableInfo *info = &session->table->info;
    checkup_add(checkup, "table", CHECK_OK, "%s (%s), %s %s", session->catalog ? "Iceberg" : "Delta Lake",
                info->format_version, session->catalog ? "snapshot" : "version",
                info->version ? info->version : "none");
    if (!session_table_is_read_only(session)) check_commits(session, checkup);
    return true;
}

static void check_other_folders(Session *session, Checkup *checkup) {
    const TableInfo *info = &session->table->info;
    for (size_t i = 0; i < info->other_folders.count; i++) {
        const char *folder = info->other_folders.items[i];
        if (!location_equal(folder, info->location) &&
            !location_below(folder, info->location, checkup->arena))
            check_folder(session, checkup, folder);
    }
}

// A table that is named by its folder cannot be opened unless its store answers.
static void check_named_table(Session *session, Checkup *checkup) {
    const char *name = session->arguments.table;
    bool is_folder = !session->arguments.catalog && !catalog_is_metadata_file(name);
    if ((is_folder && !check_folder(session, checkup, name)) || !check_table(session, checkup)) return;
    if (!is_folder) check_folder(session, checkup, session->table->info.location);
    check_other_folders(session, checkup);
}

// With no table to go by: a catalog's warehouse, or the folder in which a pattern's search begins.
static void check_surroundings(Session *session, Checkup *checkup, const char *pattern) {
    const char *warehouse = properties_get(&session->address.properties, "warehouse");
    if (!session->arguments.catalog) {
        const char *fixed = arena_text(checkup->arena, slice_of(pattern, strcspn(pattern, "*?[")));
        size_t size = (size_t)(path_name(fixed) - fixed);
        check_folder(session, checkup, size ? arena_text(checkup->arena, slice_of(fixed, size)) : ".");
    } else if (warehouse && (*warehouse == '/' || strstr(warehouse, ":/"))) {
        check_folder(session, checkup, warehouse);
    }
}

static bool is_taken(Session *session, const char *name) {
    return !session->entry || session_assignment(session, name, NULL).entry == session->entry;
}

// The first table stands for the rest: a fleet's tables share their store and keys, as a rule.
static void check_pattern(Session *session, Checkup *checkup, const char *pattern) {
    Discovery found = {0};
    Error err;
    session->arguments.table = pattern;
    bool ok =
        discover_tables(session_store(session), session->catalog, pattern, checkup->arena, &found, &err);
    if (ok && found.problems.count) ok = error_set(&err, CAUSE_STORAGE, "%s", found.problems.items[0]);
    size_t count = 0;
    for (size_t i = 0; i < found.names.count; i++)
        if (is_taken(session, found.names.items[i]) && !count++)
            session->arguments.table = found.names.items[i];
    if (!ok) {
        checkup_add_error(checkup, "discovery", CHECK_FAILED, &err);
    } else if (!count) {
        checkup_add(checkup, "discovery", CHECK_WARNING, "no table matches %s", pattern);
    } else {
        checkup_add(checkup, "discovery", CHECK_OK, "found %s; the first is checked",
                    display_count(count, "table", checkup->arena));
    }
    if (count) {
        check_named_table(session, checkup);
    } else {
        check_surroundings(session, checkup, pattern);
    }
}

static void check_place(Session *session, Checkup *checkup) {
    const TableEntry *entry = session->entry;
    const Arguments *arguments = &session->arguments;
    const char *name = arguments->table ? arguments->table : "*";
    checkup->subject = entry                ? config_entry_title(entry, checkup->arena)
                       : arguments->catalog ? uri_redacted(arguments->catalog, checkup->arena)
                                            : name;
    Error err;
    if (!session_connect(session, &err)) {
        checkup_add_error(checkup, arguments->catalog ? "catalog" : "store", CHECK_FAILED, &err);
        if (arguments->catalog && session->stores.count) check_surroundings(session, checkup, name);
        return;
    }
    if (arguments->catalog) checkup_add(checkup, "catalog", CHECK_OK, "connected");
    if (entry ? discover_is_pattern(name) : session_may_name_many(session, name)) {
        check_pattern(session, checkup, name);
        return;
    }
    check_named_table(session, checkup);
    if (arguments->catalog && !session->table) check_surroundings(session, checkup, name);
}

// Each entry has a store and a catalog of its own, and so a session, which borrows the rest.
static void check_entry(const Session *parent, Checkup *checkup, const TableEntry *entry) {
    Session session = {.arguments = parent->arguments,
                       .out = parent->out,
                       .log = parent->log,
                       .env = parent->env,
                       .config = parent->config,
                       .wrap_store = parent->wrap_store};
    session_take_entry(&session, entry);
    check_place(&session, checkup);
    session.config = NULL;
    session.env.pool = NULL;
    session_end(&session);
}

static void check_state(Session *session, Checkup *checkup) {
    checkup->subject = "This machine";
    Error err;
    if (session->arguments.dry_run) {
        checkup_add(checkup, "state", CHECK_SKIPPED, "opening the state file could create or migrate it");
    } else {
        bool ok = session_open_state(session, &err);
        checkup_note(checkup, "state", ok, ok ? state_path(session->state) : NULL, &err);
    }
}

void doctor_examine(Session *session, Checkup *checkup) {
    Error stop;
    if (session->arguments.table || session->arguments.catalog) {
        check_place(session, checkup);
    } else {
        for (size_t i = 0; i < session->config->entries.count && env_check_cancelled(&session->env, &stop);
             i++)
            check_entry(session, checkup, session->config->entries.items[i]);
    }
    check_state(session, checkup);
}
