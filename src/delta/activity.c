#include "delta/activity.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/json.h"
#include "delta/commit_time.h"
#include "delta/uri.h"
#include "table/origin.h"

// Of a longer commit only the start is read, which has its commitInfo, and the rest is taken to be alike.
#define COMMIT_START_BYTES (128 * KIB)
#define CLAIM_MAX ((int64_t)1 << 40)
// A commit's file may be dated by a coarser clock than its actions.
#define CLOCK_TICK_MS 10

typedef struct {
    bool is_own;
    int64_t files, bytes;
} CommitSummary;

static bool summarise(void *context, const Action *action, Error *err) {
    CommitSummary *summary = context;
    if (action->kind == ACTION_ADD) {
        summary->files++;
        summary->bytes += MIN(action->file.size_bytes, CLAIM_MAX);
    }
    if (action->kind != ACTION_COMMIT_INFO) return true;
    json_object *info;
    if (!json_parse(action->body, &info, err)) return false;
    summary->is_own = json_text(info, RUN_ID_KEY) != NULL;
    json_object_put(info);
    return true;
}

static bool summarise_start(const StoreRead *read, Arena *arena, CommitSummary *out, Error *err) {
    size_t size = read->got;
    while (read->got < read->file_size && size && read->into[size - 1] != '\n') size--;
    *out = (CommitSummary){0};
    if (!actions_decode(slice_of(read->into, size), arena, summarise, out, err))
        return error_wrap(err, "%s", read->path);
    if (!size) return true;
    out->files = (int64_t)((Uint128)out->files * read->file_size / size);
    out->bytes = (int64_t)MIN((Uint128)out->bytes * read->file_size / size, (Uint128)CLAIM_MAX << 10);
    return true;
}

static void count_commit(const CommitSummary *summary, int64_t time_ms, Activity *out) {
    if (summary->is_own) {
        if (!out->last_compaction_ms) out->last_compaction_ms = time_ms;
        return;
    }
    out->last_write_ms = MAX(out->last_write_ms, time_ms);
    out->recent_commits++;
    out->recent_files += summary->files;
    if (out->last_compaction_ms) return;
    out->new_commits++;
    out->new_files += summary->files;
    out->new_bytes += summary->bytes;
}

// `end` is the number of commits up to the open version.
static bool count_recent(const Timeline *timeline, size_t end, Arena *arena, Activity *out, Error *err) {
    const Log *log = &timeline->snapshot->log;
    StoreRead reads[ACTIVITY_RECENT_COMMITS];
    size_t count = MIN(end, ACTIVITY_RECENT_COMMITS);
    for (size_t i = 0; i < count; i++) {
        const LogFile *commit = &log->commits.items[end - 1 - i];
        size_t size = MAX(MIN(commit->info.size_bytes, COMMIT_START_BYTES), 1);
        reads[i] = (StoreRead){log_file_path(log, commit, arena), .size = size,
                               .into = ARENA_NEW(arena, uint8_t, size)};
    }
    if (count && !store_read(log->store, reads, count, err)) return false;
    int64_t day_ago_ms = env_now_ms(timeline->snapshot->table.env) - DAY_MS;
    for (size_t i = 0; i < end; i++) out->day_commits += timeline->file_times_ms[i] > day_ago_ms;
    for (size_t i = 0; i < count; i++) {
        CommitSummary summary;
        if (!summarise_start(&reads[i], arena, &summary, err)) return false;
        int64_t time_ms = timeline->file_times_ms[end - 1 - i];
        count_commit(&summary, time_ms, out);
        out->day_commits -= summary.is_own && time_ms > day_ago_ms;
    }
    return true;
}

static bool note_own_file(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)packed, (void)err;
    Activity *activity = context;
    if (file->time_ms > activity->last_compaction_ms && origin_decode(arena_text(scratch, file->path)).run)
        activity->last_compaction_ms = file->time_ms;
    return true;
}

static bool note_new_file(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)packed, (void)scratch, (void)err;
    Activity *activity = context;
    if (file->time_ms <= activity->last_compaction_ms) return true;
    activity->new_files++;
    activity->new_bytes += MIN(file->size_bytes, CLAIM_MAX);
    return true;
}

// The commits after the one whose actions have that time.
static int64_t count_commits_after(const Timeline *timeline, size_t end, int64_t time_ms) {
    const int64_t *times_ms = timeline->file_times_ms;
    size_t own = 0;
    while (own < end && times_ms[own] < time_ms) own++;
    bool is_dated_early = own > 0 && times_ms[own - 1] >= time_ms - CLOCK_TICK_MS &&
                          (own == end || time_ms - times_ms[own - 1] < times_ms[own] - time_ms);
    return (int64_t)(end - own) - !is_dated_early;
}

// None of the last commits is dredge's, so its newest file stands in for its last one.
static bool count_by_files(const Timeline *timeline, size_t end, Activity *out, Error *err) {
    const PackedFiles *live = &timeline->snapshot->files->live;
    if (!packed_files_each(live, note_own_file, out, err)) return false;
    int64_t later_commits =
        out->last_compaction_ms ? count_commits_after(timeline, end, out->last_compaction_ms) : (int64_t)end;
    out->new_commits = MAX(out->new_commits, later_commits);
    out->new_files = out->new_bytes = 0;
    return packed_files_each(live, note_new_file, out, err);
}

// The files that have a vector, by the hash of their path, with the time of their newest tombstone. Giving a
// file a vector removes it and adds it again under its old time, so only the tombstone tells when that was.
static bool note_vector(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)packed, (void)scratch;
    Map *vectors = context;
    if (!file->vector_json.size) return true;
    uint64_t hash = hash_bytes(file->path);
    map_insert(vectors, slice_of(&hash, sizeof hash), NULL);
    return budget_check(vectors->arena->budget, err);
}

static MapEntry *find_vector(const Map *vectors, const FileAction *file) {
    uint64_t hash = vectors->entries.count ? hash_bytes(file->path) : 0;
    return map_find(vectors, slice_of(&hash, sizeof hash));
}

static bool date_vector(void *context, const FileAction *tombstone, Slice packed, Arena *scratch,
                        Error *err) {
    (void)packed, (void)scratch, (void)err;
    MapEntry *vector = find_vector(context, tombstone);
    if (vector && tombstone->time_ms > (int64_t)vector->number) vector->number = (uint64_t)tombstone->time_ms;
    return true;
}

static bool find_vectors(const Snapshot *snapshot, Map *out, Error *err) {
    bool has_vectors = false;
    for (size_t i = 0; i < snapshot->table.partitions.count; i++)
        has_vectors |= snapshot->table.partitions.items[i]->delete_files > 0;
    return !has_vectors || (packed_files_each(&snapshot->files->live, note_vector, out, err) &&
                            packed_files_each(&snapshot->files->tombstones, date_vector, out, err));
}

typedef struct {
    int64_t time_ms;
    const uint8_t *packed;
} Removal;

typedef struct {
    Map vectors;
    LIST(Removal) list;
} Removals;

static bool note_removal(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)scratch;
    Removals *removals = context;
    Arena *arena = removals->vectors.arena;
    if (file->time_ms > 0 && !find_vector(&removals->vectors, file))
        LIST_PUSH(arena, &removals->list, (Removal){file->time_ms, packed.data});
    return budget_check(arena->budget, err);
}

static int earliest_first(const void *left, const void *right) {
    const Removal *a = left, *b = right;
    return (a->time_ms > b->time_ms) - (a->time_ms < b->time_ms);
}

// A vacuum leaves no trace in the log. It takes all that was removed before some time, so a few looks find
// the last removal whose file is gone. The first look is at the oldest, since mostly none is.
static bool find_vacuumed(const Snapshot *snapshot, Arena *arena, int64_t *removed_ms, Error *err) {
    Removals removals = {.vectors.arena = arena};
    if (!snapshot->files->tombstones.count) return true;
    if (!find_vectors(snapshot, &removals.vectors, err) ||
        !packed_files_each(&snapshot->files->tombstones, note_removal, &removals, err))
        return false;
    if (removals.list.count) qsort(removals.list.items, removals.list.count, sizeof(Removal), earliest_first);
    const uint8_t *end = snapshot->files->tombstones.bytes.data + snapshot->files->tombstones.bytes.size;
    for (size_t low = 0, high = removals.list.count; low < high;) {
        size_t middle = low ? low + (high - low) / 2 : 0;
        const Removal *removal = &removals.list.items[middle];
        Cursor packed = cursor_of(slice_of(removal->packed, (size_t)(end - removal->packed)));
        const char *path =
            uri_resolve(snapshot->table.info.location, file_action_unpack(&packed).path, arena);
        bool exists;
        if (!store_exists(snapshot->table.store, path, &exists, err)) return false;
        if (exists) {
            high = middle;
        } else {
            low = middle + 1;
            *removed_ms = removal->time_ms;
        }
    }
    return true;
}

static bool trace_line(const Timeline *timeline, size_t end, Arena *scratch, Arena *arena, Activity *out,
                       Error *err) {
    const Snapshot *snapshot = timeline->snapshot;
    const LogFile *commits = snapshot->log.commits.items;
    int64_t removed_ms = 0, oldest_version = log_oldest_rebuildable(&snapshot->log, snapshot->version);
    if (!find_vacuumed(snapshot, scratch, &removed_ms, err)) return false;
    size_t first = 0;
    while (first + 1 < end && (commits[first].version < oldest_version ||
                               timeline->file_times_ms[first] < removed_ms - CLOCK_TICK_MS))
        first++;
    for (size_t i = first; i < end; i++) LIST_PUSH(arena, &out->line_ms, timeline->file_times_ms[i]);
    out->is_cut = removed_ms || commits[first].version > 0;
    return true;
}

static bool measure(Table *table, Arena *arena, Activity *out, Error *err) {
    const Snapshot *snapshot = snapshot_of(table);
    const LogFiles *commits = &snapshot->log.commits;
    size_t end = commits->count;
    while (end && commits->items[end - 1].version > snapshot->version) end--;
    *out = (Activity){.listed_versions = (int64_t)commits->count};
    if (!end) return true;
    Arena scratch = {.budget = table->env->budget};
    Timeline timeline;
    bool ok = timeline_make(snapshot, &scratch, &timeline, err) &&
              count_recent(&timeline, end, &scratch, out, err) &&
              (out->last_compaction_ms || end <= ACTIVITY_RECENT_COMMITS ||
               count_by_files(&timeline, end, out, err)) &&
              trace_line(&timeline, end, &scratch, arena, out, err);
    if (ok) out->oldest_listed_ms = timeline.file_times_ms[0];
    arena_free(&scratch);
    return ok;
}

typedef struct {
    Snapshot *snapshot;
    Map vectors;
    DeleteTimeVisitor *visit;
    void *context;
} VectorWalk;

static bool visit_vector(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)packed, (void)scratch, (void)err;
    VectorWalk *walk = context;
    if (file->vector_json.size)
        walk->visit(walk->context, partition_index_find(&walk->snapshot->partitions, file->partition_values),
                    (int64_t)find_vector(&walk->vectors, file)->number);
    return true;
}

static bool delete_times(Table *table, DeleteTimeVisitor *visit, void *context, Error *err) {
    Arena arena = {.budget = table->env->budget};
    VectorWalk walk = {snapshot_of(table), {.arena = &arena}, visit, context};
    bool ok = find_vectors(walk.snapshot, &walk.vectors, err) &&
              (!walk.vectors.entries.count ||
               packed_files_each(&walk.snapshot->files->live, visit_vector, &walk, err));
    arena_free(&arena);
    return ok;
}

const ActivityOps DELTA_ACTIVITY_OPS = {measure, delete_times};
