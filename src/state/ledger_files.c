// ledger_files.c: what runs did to files.
#include "base/map.h"
#include "base/text.h"
#include "state/chunks.h"
#include "state/ledger.h"
#include "state/sql.h"
#include "store/location.h"
#include "store/place.h"

typedef struct {
    const char *name;  // Of the only files wanted, or NULL.
    FileEventVisitor *visit;
    void *context;
} Audience;

typedef struct {
    Audience audience;
    FileEvent event;
    Arena scratch;
    Map kept;  // By path, to the reason.
} Reading;

static bool note_kept(void *context, const ListedFile *file, Error *err) {
    (void)err;
    Map *kept = context;
    const char *reason = arena_strdup_or_null(kept->arena, file->note);
    map_insert(kept, slice_of_text(file->path), NULL)->pointer = (void *)reason;
    return true;
}

static bool tell_file(void *context, const ListedFile *file, Error *err) {
    Reading *reading = context;
    FileEvent event = reading->event;
    const MapEntry *kept = map_find(&reading->kept, slice_of_text(file->path));
    if (kept) event.event = "kept";
    arena_reset(&reading->scratch);
    event.file = *file;
    event.file.path = place_absolute(file->path, event.run->working_folder, &reading->scratch);
    event.file.note = kept ? kept->pointer : NULL;
    return reading->audience.visit(reading->audience.context, &event, err);
}

static FileEvent event_of(const LedgerRun *run, ChunkList list, int64_t number) {
    FileEvent event = {.run = run, .event = list == CHUNKS_WROTE ? "wrote" : "replaced"};
    size_t index = (size_t)number - 1;
    if (list != CHUNKS_DELETING) {
        if (index < run->commits.count) event.commit = &run->commits.items[index];
        return event;
    }
    if (index < run->batches.count) event.batch = &run->batches.items[index];
    event.event = event.batch && event.batch->ended_ms ? "deleted" : "unknown";
    return event;
}

static bool tell_list(State *state, const LedgerRun *run, ChunkList list, int64_t number, Audience audience,
                      Error *err) {
    Arena arena = {.budget = state->env->budget};
    Reading reading = {audience, event_of(run, list, number), .kept = {.arena = &arena}};
    ChunkKey files = {run->row, 0, list, number}, kept = {run->row, 0, CHUNKS_KEPT, number};
    bool ok =
        env_check_cancelled(state->env, err) &&
        (list != CHUNKS_DELETING || chunks_read(state, kept, audience.name, note_kept, &reading.kept, err)) &&
        chunks_read(state, files, audience.name, tell_file, &reading, err);
    arena_free(&reading.scratch);
    arena_free(&arena);
    return ok;
}

// Number 0 has the files that belong to no commit.
bool ledger_commit_files(State *state, const LedgerRun *run, FileEventVisitor *visit, void *context,
                         Error *err) {
    Audience audience = {NULL, visit, context};
    for (int64_t number = 0; number <= (int64_t)run->commits.count; number++)
        if (!tell_list(state, run, CHUNKS_WROTE, number, audience, err) ||
            !tell_list(state, run, CHUNKS_REPLACED, number, audience, err))
            return false;
    return true;
}

bool ledger_batch_files(State *state, const LedgerRun *run, const LedgerBatch *batch, FileEventVisitor *visit,
                        void *context, Error *err) {
    return tell_list(state, run, CHUNKS_DELETING, batch->number, (Audience){NULL, visit, context}, err);
}

typedef struct {
    Audience audience;
    Arena *scratch;
    const char *resolved;
    const char *ending;  // Of a relative path: "/" and that path. Otherwise NULL.
} Search;

static bool tell_if_same(void *context, const FileEvent *event, Error *err) {
    const Search *search = context;
    const char *path = event->file.path;
    bool is_same = location_equal(place_resolved(path, search->scratch), search->resolved) ||
                   (search->ending && text_ends_with(location_path(path, search->scratch), search->ending));
    return !is_same || search->audience.visit(search->audience.context, event, err);
}

static bool search_list(State *state, ChunkKey key, Selection selection, Search *search, Error *err) {
    int64_t is_selected;
    LedgerRun run = {0};
    arena_reset(search->scratch);
    if (!sql_number(state,
                    "SELECT 1 FROM runs JOIN tables ON tables.id = table_id"
                    " WHERE runs.id = ?1 AND " IS_SELECTED,
                    ARGS(sql_int(key.run), SELECTION_ARGS(selection)), &is_selected, err) ||
        (is_selected && !ledger_load(state, key.run, search->scratch, &run, err)))
        return false;
    return !run.id || tell_list(state, &run, key.list, key.number,
                                (Audience){search->audience.name, tell_if_same, search}, err);
}

bool ledger_search(State *state, const char *path, Selection selection, FileEventVisitor *visit,
                   void *context, Error *err) {
    Arena arena = {.budget = state->env->budget}, scratch = arena;
    const char *bare = location_path(path, &arena);
    Search search = {{path_name(bare), visit, context}, &scratch, .resolved = place_resolved(path, &arena)};
    if (*bare != '/') search.ending = arena_printf(&arena, "/%s", bare);
    ChunkKeys keys;
    bool ok = chunks_search(state, search.audience.name, &arena, &keys, err);
    for (size_t i = 0; ok && i < keys.count; i++)
        ok = keys.items[i].list == CHUNKS_KEPT || search_list(state, keys.items[i], selection, &search, err);
    arena_free(&scratch);
    arena_free(&arena);
    return ok;
}
