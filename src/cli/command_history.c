// dredge history: a table's versions, or the changes of one.
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/records.h"

enum { VERSIONS_SHOWN_MAX = 40, CHANGES_SHOWN_MAX = 100 };

static const char *const STATE_NAMES[] = {
    [VERSION_LISTED] = "listed", [VERSION_REBUILDABLE] = "rebuildable", [VERSION_READABLE] = "readable"};

// How far back the main line can be read without a break.
typedef struct {
    const Version *oldest;   // NULL if not even the newest can be.
    const Version *blocked;  // The one before it, if that is listed.
} Range;

// A Delta commit's `parent` is the version that it read, which need not be the one before it.
static const char *predecessor(const Version *version, bool is_delta, Arena *arena) {
    int64_t number;
    if (!is_delta || !text_to_int64(slice_of_text(version->version), &number)) return version->parent;
    return arena_printf(arena, "%" PRId64, number - 1);
}

static Range readable_range(Session *session, const History *history) {
    Map unvisited = {.arena = &session->arena};
    for (size_t i = 0; i < history->versions.count; i++) {
        Version *version = &history->versions.items[i];
        map_insert(&unvisited, slice_of_text(version->version), NULL)->pointer = version;
    }
    Range range = {0};
    for (const char *next = session->table->info.version; next;) {
        MapEntry *entry = map_insert(&unvisited, slice_of_text(next), NULL);
        const Version *version = entry->pointer;
        if (!version || version->state != VERSION_READABLE) return (Range){range.oldest, version};
        entry->pointer = NULL;  // Damaged metadata may have a cycle.
        range.oldest = version;
        next = predecessor(version, !session->catalog, &session->arena);
    }
    return range;
}

static void write_version(Session *session, const Version *version) {
    Document *json = session->json;
    document_open_object(json, NULL);
    document_text(json, "version", version->version);
    document_text(json, "state", STATE_NAMES[version->state]);
    document_text(json, "obstacle", version->obstacle);
    document_text(json, "parent", version->parent);
    document_integer(json, "time_ms", version->time_ms);
    document_text(json, "operation", version->operation);
    document_text(json, "run_id", version->run_id);
    document_known_count(json, "added_files", version->added_files);
    document_known_count(json, "removed_files", version->removed_files);
    document_known_count(json, "added_bytes", version->added_bytes);
    document_known_count(json, "removed_bytes", version->removed_bytes);
    document_texts(json, "marks", version->marks.items, version->marks.count);
    document_open_object(json, "details");
    for (size_t i = 0; i < version->details.count; i++)
        document_text(json, version->details.items[i].key, version->details.items[i].value);
    document_close(json);
    document_close(json);
}

// Those of every version, whichever page is asked for.
static void write_marks(Document *json, const History *history) {
    document_open_array(json, "marks");
    for (size_t i = 0; i < history->versions.count; i++) {
        const Version *version = &history->versions.items[i];
        for (size_t j = 0; j < version->marks.count; j++) {
            document_open_object(json, NULL);
            document_text(json, "mark", version->marks.items[j]);
            document_text(json, "version", version->version);
            document_integer(json, "time_ms", version->time_ms);
            document_text(json, "state", STATE_NAMES[version->state]);
            document_close(json);
        }
    }
    document_close(json);
}

static void write_versions(Session *session, const History *history, Range range) {
    Document *json = session->json;
    size_t count = history->versions.count;
    document_text(json, "oldest_rebuildable", history->oldest_rebuildable);
    document_text(json, "oldest_readable", range.oldest ? range.oldest->version : NULL);
    document_known_count(json, "oldest_readable_ms", range.oldest ? range.oldest->time_ms : -1);
    document_known_count(json, "oldest_listed_ms", count ? history->versions.items[0].time_ms : -1);
    document_text(json, "obstacle", range.blocked ? range.blocked->obstacle : NULL);
    document_count(json, "total_versions", count);
    write_marks(json, history);
    document_open_array(json, "versions");
    for (size_t i = 0; i < count; i++)
        if (records_page_has(&session->arguments, count - 1 - i))
            write_version(session, &history->versions.items[i]);
    document_close(json);
}

static UnitText describe_files(int64_t files) {
    if (files > 0) return count_format((uint64_t)files);
    return files ? (UnitText){"?"} : (UnitText){""};
}

static const char *describe_growth(const Version *version, Arena *arena) {
    if (version->added_bytes < 0 || version->removed_bytes < 0) return NULL;
    int64_t growth_bytes = version->added_bytes - version->removed_bytes;
    if (!growth_bytes) return NULL;
    return arena_printf(arena, "%c%s", growth_bytes < 0 ? '-' : '+',
                        size_format((uint64_t)imaxabs(growth_bytes)).text);
}

static const char *describe_marks(const Version *version, Arena *arena) {
    const char *marks = version->run_id ? "dredge" : "";
    for (size_t i = 0; i < version->marks.count; i++)
        marks = arena_printf(arena, "%s%s%s", marks, *marks ? ", " : "", version->marks.items[i]);
    return marks;
}

static const char *find_detail(const Version *version, const char *key) {
    for (size_t i = 0; i < version->details.count; i++)
        if (strcmp(version->details.items[i].key, key) == 0) return version->details.items[i].value;
    return NULL;
}

static void print_states(Session *session, const History *history, Range range) {
    static const char *const MEANINGS[] = {
        [VERSION_LISTED] = "only listed: the metadata no longer says which files it had",
        [VERSION_REBUILDABLE] = "rebuildable from the metadata, but some of its files are gone",
    };
    const Screen *out = &session->out;
    if (range.oldest)
        screen_line(out, STYLE_PLAIN, "Time travel works back to %s, of %s UTC.", range.oldest->version,
                    display_time(range.oldest->time_ms, &session->arena));
    else if (!range.blocked)
        screen_line(out, STYLE_PLAIN, "There is no version to travel back to.");
    if (range.blocked)
        screen_line(out, range.oldest ? STYLE_PLAIN : STYLE_WARNING, "%s %s cannot be read: %s",
                    session->catalog ? "Snapshot" : "Version", range.blocked->version,
                    range.blocked->obstacle ? range.blocked->obstacle : "some of its files are gone");
    uint64_t counts[COUNT_OF(STATE_NAMES)] = {0};
    for (size_t i = 0; i < history->versions.count; i++) counts[history->versions.items[i].state]++;
    for (size_t state = COUNT_OF(MEANINGS); state-- > 0;)
        if (counts[state])
            screen_line(out, STYLE_FAINT, "%s of %s: %s.", count_format(counts[state]).text,
                        count_format(history->versions.count).text, MEANINGS[state]);
}

// Older versions are shown only where something stands at them.
static void print_versions(Session *session, const History *history) {
    Arena *arena = &session->arena;
    bool is_delta = !session->catalog;
    Grid grid = grid_new(arena, "rlelrroroe");
    GRID_HEADER(&grid, is_delta ? "version" : "snapshot", "time (UTC)", "operation", "state", "added",
                "removed", "size", "read", "isolation", "");
    size_t count = history->versions.count, marked = 0;
    for (size_t i = 0; i < count; i++) {
        const Version *version = &history->versions.items[i];
        if (!records_page_has(&session->arguments, count - 1 - i)) continue;
        bool is_old = !session->arguments.limit && count - i - session->arguments.offset > VERSIONS_SHOWN_MAX;
        if (is_old && (!version->marks.count || marked++ >= VERSIONS_SHOWN_MAX)) continue;
        GRID_ROW(&grid, version->version, display_time(version->time_ms, arena), version->operation,
                 version->state == VERSION_READABLE ? NULL : STATE_NAMES[version->state],
                 describe_files(version->added_files).text, describe_files(version->removed_files).text,
                 describe_growth(version, arena), is_delta ? version->parent : NULL,
                 find_detail(version, "isolation_level"), describe_marks(version, arena));
    }
    const Screen *out = &session->out;
    screen_newline(out);
    if (count) grid_print(&grid, out);
    size_t hidden = count - (grid.rows.count - 1);
    if (hidden)
        screen_line(
            out, STYLE_FAINT, "  and %s; --json lists all",
            display_count(hidden, session->arguments.offset ? "other version" : "older version", arena));
    if (count) screen_newline(out);
}

static bool show_versions(Session *session, Error *err) {
    Table *table = session->table;
    History history = {0};
    if (!table->ops->history(table, &session->arena, &history, err)) return false;
    session_introduce_table(session, table->info.version);
    Range range = readable_range(session, &history);
    if (!session->json) {
        print_versions(session, &history);
        print_states(session, &history, range);
        return true;
    }
    write_versions(session, &history, range);
    return true;
}

static bool write_change(void *context, const Change *change, Error *err) {
    Session *session = context;
    Document *json = session->json;
    document_open_object(json, NULL);
    document_text(json, "action", change->action);
    document_text(json, "path", change->path);
    document_text(json, "partition", change->partition);
    document_known_count(json, "size_bytes", change->size_bytes);
    document_known_count(json, "rows", change->rows);
    document_flag(json, "data_change", change->data_change);
    document_close(json);
    return env_check_cancelled(&session->env, err);
}

typedef struct {
    const Env *env;
    Grid grid;
    Map counts;  // By action.
    uint64_t hidden;
} ChangeListing;

static bool list_change(void *context, const Change *change, Error *err) {
    ChangeListing *listing = context;
    if (map_insert(&listing->counts, slice_of_text(change->action), NULL)->number++ >= CHANGES_SHOWN_MAX) {
        listing->hidden++;
    } else {
        UnitText size = change->size_bytes < 0 ? (UnitText){""} : size_format((uint64_t)change->size_bytes);
        UnitText rows = change->rows < 0 ? (UnitText){""} : count_format((uint64_t)change->rows);
        GRID_ROW(&listing->grid, change->action, change->data_change ? "yes" : "no", size.text, rows.text,
                 change->path);
    }
    return env_check_cancelled(listing->env, err);
}

static bool print_changes(Session *session, Error *err) {
    Table *table = session->table;
    const Screen *out = &session->out;
    ChangeListing listing = {&session->env, grid_new(&session->arena, "llrre"),
                             .counts = {.arena = &session->arena}};
    GRID_HEADER(&listing.grid, "action", "data change", "size", "rows", "path");
    if (!table->ops->changes(table, session->arguments.at, list_change, &listing, err)) return false;

    session_introduce_table(session, session->arguments.at);
    screen_newline(out);
    if (listing.counts.entries.count) {
        grid_print(&listing.grid, out);
        screen_more(out, listing.hidden);
        screen_newline(out);
    }
    screen_print(out, STYLE_PLAIN, "Actions:%s", listing.counts.entries.count ? "" : " none");
    for (size_t i = 0; i < listing.counts.entries.count; i++) {
        const MapEntry *entry = &listing.counts.entries.items[i];
        screen_print(out, STYLE_PLAIN, "%s %s %.*s", i ? "," : "", count_format(entry->number).text,
                     SLICE_ARGS(entry->key));
    }
    screen_newline(out);
    return true;
}

static bool write_changes(Session *session, Error *err) {
    Table *table = session->table;
    session_introduce_table(session, session->arguments.at);
    document_open_array(session->json, "changes");
    bool ok = table->ops->changes(table, session->arguments.at, write_change, session, err);
    document_close(session->json);
    return ok;
}

// The newest version is opened even for --at: a commit can be listed when its state cannot be rebuilt.
static bool run(Session *session, Error *err) {
    if (session->arguments.at && (session->arguments.limit || session->arguments.offset))
        return error_set(err, CAUSE_INVALID,
                         "--limit and --offset are for the list of versions, not for --at");
    if (!session_open_table(session, (OpenOptions){0}, err)) return false;
    if (!session->arguments.at) return show_versions(session, err);
    return session->json ? write_changes(session, err) : print_changes(session, err);
}

const Command COMMAND_HISTORY = {
    .name = "history",
    .summary = "list a table's versions, or what one of them changed",
    .description =
        (const char *const[]){
            "Lists Iceberg's snapshots and refs, or Delta's commits and checkpoints, and says",
            "how far back time travel really works, by looking for each version's files.",
            "With --at, lists what one version changed.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge history /lake/events",
            "dredge history /lake/events --at 42",
            "dredge history --catalog sqlite:////lake/catalog.db shop.events --json",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_COPY | OPTIONS_AT | OPTIONS_PAGE,
    .run = run,
};
