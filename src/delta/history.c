#include "delta/history.h"

#include "delta/travel.h"
#include "delta/uri.h"
#include "table/path_set.h"
#include "table/roster.h"

typedef struct {
    const Snapshot *snapshot;
    Arena *arena;
    History *history;
    Version version;  // Of the commit that is being read.
    const char *obstacle;
    size_t next_checkpoint;
    Roster roster;
    PathSet *looked_at[FATE_COUNT];
} Summary;

// A commitInfo may hold anything, so whatever has an unexpected type is passed over.
static bool summarise_commit_info(Summary *summary, Slice body, Error *err) {
    static const Detail DETAILS[] = {
        {"isolation_level", "isolationLevel"}, {"engine", "engineInfo"}, {"txn_id", "txnId"}};
    Version *version = &summary->version;
    json_object *info = NULL;
    if (!json_parse(body, &info, err)) return false;
    version->operation = json_copy_text(info, "operation", summary->arena);
    version->run_id = json_copy_text(info, RUN_ID_KEY, summary->arena);
    int64_t number = 0;
    if (json_integer(info, "readVersion", &number))
        version->parent = arena_printf(summary->arena, "%" PRId64, number);
    for (size_t i = 0; i < COUNT_OF(DETAILS); i++) {
        const char *value = json_copy_text(info, DETAILS[i].value, summary->arena);
        if (value) LIST_PUSH(summary->arena, &version->details, (Detail){DETAILS[i].key, value});
    }
    json_object_put(info);
    return true;
}

// One unknown size makes the sum unknown.
static void count_file(const FileAction *file, int64_t *files, int64_t *size_bytes) {
    ++*files;
    if (*size_bytes == NOT_GIVEN || file->size_bytes == NOT_GIVEN ||
        __builtin_add_overflow(*size_bytes, file->size_bytes, size_bytes))
        *size_bytes = NOT_GIVEN;
}

static bool summarise_action(void *context, const Action *action, Error *err) {
    Summary *summary = context;
    Version *version = &summary->version;
    if (action->kind == ACTION_ADD) count_file(&action->file, &version->added_files, &version->added_bytes);
    if (action->kind == ACTION_REMOVE)
        count_file(&action->file, &version->removed_files, &version->removed_bytes);
    return action->kind != ACTION_COMMIT_INFO || summarise_commit_info(summary, action->body, err);
}

static bool has_checkpoint(const Log *log, int64_t version, size_t *next) {
    while (*next < log->checkpoints.count && log->checkpoints.items[*next].version < version) ++*next;
    return *next < log->checkpoints.count && log->checkpoints.items[*next].version == version;
}

// A file that cannot be looked at makes its versions unreadable, and is no reason to withhold the history.
static bool look_at_file(void *context, const char *path, Fate *fate, Error *err) {
    Summary *summary = context;
    RosterAnswer answer;
    if (!roster_find(&summary->roster, path, &answer, err)) return false;
    *fate = answer == ROSTER_PRESENT ? FATE_PRESENT : FATE_MISSING;
    if (answer != ROSTER_UNKNOWN) return true;
    for (*fate = 0; *fate < FATE_COUNT; ++*fate) {
        bool found = false;
        if (!path_set_has(summary->looked_at[*fate], path, &found, err)) return false;
        if (found) return true;
    }
    const Table *table = &summary->snapshot->table;
    bool exists = false;
    bool is_known = store_exists(table->store, path, &exists, err);
    if (!is_known && err->cause == CAUSE_STORAGE) return false;  // That says nothing about the file.
    *fate = !is_known ? FATE_OUT_OF_REACH : exists ? FATE_PRESENT : FATE_MISSING;
    return path_set_add(summary->looked_at[*fate], path, NULL, err) && env_check_cancelled(table->env, err);
}

static bool add_version(void *context, const Stop *stop, Error *err) {
    Summary *summary = context;
    Arena *arena = summary->arena;
    Version version = summary->version;
    summary->version = (Version){0};
    version.version = arena_printf(arena, "%" PRId64, stop->version);
    version.time_ms = stop->time_ms;
    version.state = stop->state;
    if (stop->obstacle && (!summary->obstacle || strcmp(summary->obstacle, stop->obstacle) != 0))
        summary->obstacle = arena_strdup(arena, stop->obstacle);
    version.obstacle = stop->obstacle ? summary->obstacle : NULL;
    if (has_checkpoint(&summary->snapshot->log, stop->version, &summary->next_checkpoint))
        LIST_PUSH(arena, &version.marks, "checkpoint");
    LIST_PUSH(arena, &summary->history->versions, version);
    // The listing alone does not show that a checkpoint is damaged.
    if (stop->state == VERSION_LISTED)
        summary->history->oldest_rebuildable = NULL;
    else if (!summary->history->oldest_rebuildable)
        summary->history->oldest_rebuildable = version.version;
    return budget_check(arena->budget, err);
}

bool delta_history(Table *table, Arena *arena, History *out, Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    *out = (History){.oldest_rebuildable = arena_printf(
                         arena, "%" PRId64, log_oldest_rebuildable(&snapshot->log, snapshot->version))};
    Summary summary = {.snapshot = snapshot, .arena = arena, .history = out};
    summary.roster = roster_take(table->env, table->store, table->info.location);
    for (Fate fate = 0; fate < FATE_COUNT; fate++) summary.looked_at[fate] = path_set_new(table->env);
    Traveller traveller = {look_at_file, summarise_action, add_version, &summary, .wants_obstacles = true};
    bool ok = travel_forward(snapshot, &traveller, err);
    if (!out->oldest_rebuildable) out->oldest_rebuildable = arena_strdup(arena, table->info.version);
    for (Fate fate = 0; fate < FATE_COUNT; fate++) path_set_free(summary.looked_at[fate]);
    roster_free(&summary.roster);
    return ok;
}

typedef struct {
    const Snapshot *snapshot;
    ChangeVisitor *visit;
    void *context;
    Arena scratch;
} ChangeReader;

static const char *text_of(json_object *object, const char *key) {
    const char *text = json_object_get_string(json_member(object, key));
    return text ? text : "?";
}

static const char *describe(ActionKind kind, json_object *body, Arena *arena) {
    switch (kind) {
    case ACTION_PROTOCOL:
        return arena_printf(arena, "reader %s, writer %s", text_of(body, "minReaderVersion"),
                            text_of(body, "minWriterVersion"));
    case ACTION_TRANSACTION:
        return arena_printf(arena, "%s at %s", text_of(body, "appId"), text_of(body, "version"));
    case ACTION_DOMAIN:
        return arena_printf(arena, "%s%s", text_of(body, "domain"),
                            json_flag(body, "removed") ? " removed" : "");
    default: return "schema and properties";
    }
}

static bool visit_change(void *context, const Action *action, Error *err) {
    static const char *const NAMES[ACTION_UNKNOWN] = {
        [ACTION_ADD] = "add",
        [ACTION_REMOVE] = "remove",
        [ACTION_CHANGE_DATA] = "add_change_data",
        [ACTION_METADATA] = "metadata",
        [ACTION_PROTOCOL] = "protocol",
        [ACTION_TRANSACTION] = "transaction",
        [ACTION_DOMAIN] = "domain",
    };
    ChangeReader *reader = context;
    Arena *arena = &reader->scratch;
    arena_reset(arena);
    Change change = {
        .action = NAMES[action->kind], .partition = "", .size_bytes = NOT_GIVEN, .rows = NOT_GIVEN};
    if (!change.action) return true;
    if (action->kind <= ACTION_CHANGE_DATA) {
        const FileAction *file = &action->file;
        change.path = uri_resolve(reader->snapshot->table.info.location, file->path, arena);
        change.partition = partition_describe(&reader->snapshot->metadata, file->partition_values, arena);
        change.size_bytes = file->size_bytes;
        change.rows = file->rows;
        change.data_change = file->data_change;
    } else {
        json_object *body = NULL;
        if (!json_parse(action->body, &body, err)) return false;
        change.path = describe(action->kind, body, arena);
        json_object_put(body);
    }
    return reader->visit(reader->context, &change, err);
}

bool delta_changes(Table *table, const char *version, ChangeVisitor *visit, void *context, Error *err) {
    ChangeReader reader = {.snapshot = snapshot_of(table), .visit = visit, .context = context};
    const Log *log = &reader.snapshot->log;
    int64_t number = 0;
    if (!log_parse_version(log, version, &number, err)) return false;
    const LogFile *commit = log_commit(log, number);
    if (!commit) return error_set(err, CAUSE_NOT_FOUND, "%s no longer holds commit %s", log->folder, version);
    bool ok = log_read(log, commit, visit_change, &reader, err);
    arena_free(&reader.scratch);
    return ok;
}
