#include "cli/fleet.h"

#include <stdlib.h>

#include "action/locate.h"
#include "cli/health_report.h"
#include "cli/sampling.h"

bool fleet_is_named(Session *session) {
    const char *name = session->arguments.table;
    if (!session_may_name_many(session, name)) return false;
    // Servers refuse such a name in many ways. If the trouble is another, the search meets it too.
    Error why;
    Catalog *catalog;
    if (session->catalog)
        return !discover_peek(session_store(session), session->catalog, name, &(Peek){0}, &why);
    return !locate_catalog(&session->env, session_store(session), name, &session->arena, &catalog, &why);
}

static FleetTable row_of(Session *session, const Health *health) {
    const Inspection *inspection = &health->inspection;
    FleetTable row = {
        .name = session->arguments.table,
        .catalog = session->arguments.catalog,
        .format = arena_strdup_or_null(&session->arena, session->table->info.format),
        .version = arena_strdup_or_null(&session->arena, session->table->info.version),
        .data_files = inspection->census.data_files,
        .data_bytes = inspection->census.data_bytes,
        .delete_files = inspection->census.delete_files,
        .partitions = inspection->partitions,
        .small_files = inspection->small_files,
        .debt_files = inspection->debt_files,
        .due_partitions = inspection->due_partitions,
        .due_bytes = inspection->work.bytes,
        .obstacle = arena_strdup_or_null(&session->arena, inspection->obstacle),
        .tier = health->tier,
        .breaches = health_breaches(&health->sample, &health->promises, &session->arena),
    };
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        row.verdicts[objective] = objective_verdict(objective, &health->sample, &health->promises);
    return row;
}

// The session stands for this table meanwhile.
static bool survey_table(Session *session, const char *name, Arena *scratch, FleetTable *out, Error *err) {
    Arguments *arguments = &session->arguments;
    Store *store = session_store(session);
    Catalog *catalog = session->catalog;
    if ((!catalog && !locate_catalog(&session->env, store, name, scratch, &catalog, err)) ||
        !locate_open(&session->env, store, catalog, name, (OpenOptions){.branch = arguments->branch},
                     &session->table, err))
        return false;
    Arguments given = *arguments;
    arguments->table = name;
    session_take_profile(session);
    Health health;
    bool ok = sampling_take(session, scratch, &health, err);
    if (ok) *out = row_of(session, &health);
    session->table->ops->close(session->table);
    session->table = NULL;
    session->profile = NULL;
    *arguments = given;
    return ok;
}

// The line is left empty once all are done.
static void show_progress(const Screen *screen, size_t done, size_t total) {
    if (!screen->columns) return;
    fputs("\r\033[K", screen->file);
    if (done < total) fprintf(screen->file, "Table %zu of %zu", done + 1, total);
    fflush(screen->file);
}

static bool survey(Session *session, const TextList *names, Fleet *fleet, Error *err) {
    for (size_t i = 0; i < names->count && env_check_cancelled(&session->env, err); i++) {
        show_progress(&session->log, i, names->count);
        Arena scratch = {.budget = &session->budget};
        FleetTable table;
        Error failure = {0};
        if (survey_table(session, names->items[i], &scratch, &table, &failure))
            LIST_PUSH(&session->arena, &fleet->tables, table);
        else
            LIST_PUSH(&session->arena, &fleet->failures,
                      (FleetFailure){names->items[i], failure.cause,
                                     arena_strdup_or_null(&session->arena, failure.message), failure.hint});
        arena_free(&scratch);
    }
    show_progress(&session->log, names->count, names->count);
    return env_check_cancelled(&session->env, err);
}

static int compare_worst_first(const void *left, const void *right) {
    const FleetTable *a = left, *b = right;
    if (!a->breaches != !b->breaches) return a->breaches ? -1 : 1;
    if (a->debt_files != b->debt_files) return a->debt_files > b->debt_files ? -1 : 1;
    if (a->due_bytes != b->due_bytes) return a->due_bytes > b->due_bytes ? -1 : 1;
    if (a->small_files != b->small_files) return a->small_files > b->small_files ? -1 : 1;
    return strcmp(a->name, b->name);
}

static bool explain_no_match(const Session *session, const Fleet *fleet, Error *err) {
    if (fleet->discovery.of_catalogs.count) {
        error_set(err, CAUSE_REFUSED, "%s matches only Iceberg tables that belong to a catalog, such as %s",
                  fleet->pattern, fleet->discovery.of_catalogs.items[0]);
        return error_hint(err, "give --catalog, and a pattern for their names");
    }
    error_set(err, CAUSE_NOT_FOUND, "no table matches %s", fleet->pattern);
    return error_hint(
        err,
        session->catalog
            ? "the pattern '*' shows every table"
            : "* matches one level of folders, and ** any number; for names in a catalog, add --catalog");
}

static bool report_failures(Session *session, const Fleet *fleet, Error *err) {
    const TextList *problems = &fleet->discovery.problems;
    if (!fleet->failures.count && !problems->count) return true;
    session->is_partial = fleet->tables.count > 0;
    if (!fleet->failures.count)
        return error_set(err, CAUSE_STORAGE, "some tables may be missing: %s", problems->items[0]);
    const FleetFailure *first = &fleet->failures.items[0];
    return error_set(err, first->cause, "%zu of %s could not be read, such as %s", fleet->failures.count,
                     display_count(fleet->discovery.names.count, "table", &session->arena), first->name);
}

// Those in breach come first.
static void check_objectives(Session *session, const Fleet *fleet) {
    size_t breached = 0;
    while (breached < fleet->tables.count && fleet->tables.items[breached].breaches) breached++;
    if (!breached || !session->arguments.check) return;
    const FleetTable *worst = &fleet->tables.items[0];
    sampling_fail_check(session,
                        arena_printf(&session->arena, "%s of %s, in %zu of %s", worst->breaches, worst->name,
                                     breached, display_count(fleet->tables.count, "table", &session->arena)));
}

static bool conclude(Session *session, Fleet *fleet, Error *err) {
    if (fleet->tables.count)
        qsort(fleet->tables.items, fleet->tables.count, sizeof(FleetTable), compare_worst_first);
    fleet_report(session, fleet);
    check_objectives(session, fleet);
    return report_failures(session, fleet, err);
}

bool fleet_inspect(Session *session, Error *err) {
    Fleet fleet = {.pattern = session->arguments.table};
    if (!discover_tables(session_store(session), session->catalog, fleet.pattern, &session->arena,
                         &fleet.discovery, err))
        return false;
    if (!fleet.discovery.names.count && !fleet.discovery.problems.count)
        return explain_no_match(session, &fleet, err);
    return survey(session, &fleet.discovery.names, &fleet, err) && conclude(session, &fleet, err);
}

static void add_texts(TextList *all, const TextList *more, Arena *arena) {
    for (size_t i = 0; i < more->count; i++) LIST_PUSH(arena, all, more->items[i]);
}

// An entry that cannot be searched does not keep the others from being.
static bool survey_entry(Session *session, const TableEntry *entry, Fleet *fleet, Error *err) {
    Arena *arena = &session->arena;
    const char *title = config_entry_title(entry, arena);
    session_disconnect(session);
    session_take_entry(session, entry);
    Discovery found;
    if (!session_connect(session, err) ||
        !discover_tables(session_store(session), session->catalog, entry->pattern, arena, &found, err)) {
        LIST_PUSH(arena, &fleet->discovery.problems, arena_printf(arena, "%s: %s", title, err->message));
        return env_check_cancelled(&session->env, err);
    }
    TextList own = {0};
    for (size_t i = 0; i < found.names.count; i++)
        if (session_assignment(session, found.names.items[i], NULL).entry == entry)
            LIST_PUSH(arena, &own, found.names.items[i]);
    if (!own.count && !found.problems.count) LIST_PUSH(arena, &fleet->idle_entries, title);
    add_texts(&fleet->discovery.names, &own, arena);
    add_texts(&fleet->discovery.problems, &found.problems, arena);
    add_texts(&fleet->discovery.of_catalogs, &found.of_catalogs, arena);
    return survey(session, &own, fleet, err);
}

bool fleet_inspect_configured(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    const Config *config = session->config;
    if (!config || arguments->catalog || arguments->prefix_maps.count) {
        error_set(err, CAUSE_INVALID, "inspect needs a table");
        return error_hint(
            err, "give its folder, or --catalog URI and its name; --config FILE alone takes all its tables");
    }
    Fleet fleet = {.pattern = session_config_path(session)};
    if (!sampling_prepare(session, err)) return false;
    for (size_t i = 0; i < config->entries.count; i++)
        if (!survey_entry(session, config->entries.items[i], &fleet, err)) return false;
    if (!fleet.discovery.names.count && !fleet.discovery.problems.count)
        return error_set(err, CAUSE_NOT_FOUND, "no table matches an entry of %s", fleet.pattern);
    return conclude(session, &fleet, err);
}
