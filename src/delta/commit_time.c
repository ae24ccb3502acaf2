#include "delta/commit_time.h"

bool timeline_make(const Snapshot *snapshot, Arena *arena, Timeline *out, Error *err) {
    const LogFiles *commits = &snapshot->log.commits;
    *out = (Timeline){snapshot, ARENA_NEW(arena, int64_t, commits->count), 0};
    int64_t time_ms = INT64_MIN;
    for (size_t i = 0; i < commits->count; i++)
        out->file_times_ms[i] = time_ms = MAX(time_ms + 1, commits->items[i].info.modified_ms);
    if (!metadata_integer(&snapshot->metadata, "delta.inCommitTimestampEnablementVersion", 0,
                          &out->first_stamped_version, err))
        return false;
    if (!snapshot->metadata.has_commit_timestamps) out->first_stamped_version = INT64_MAX;
    return true;
}

bool commit_info_decode(Slice body, Arena *arena, CommitInfo *out, Error *err) {
    json_object *json = NULL;
    if (!json_parse(body, &json, err)) return false;
    const char *operation = json_text(json, "operation");
    out->operation = arena_strdup_or_null(arena, operation);
    if (!json_integer(json, "inCommitTimestamp", &out->timestamp_ms)) out->timestamp_ms = NOT_GIVEN;
    json_object_put(json);
    return true;
}

typedef struct {
    Arena *arena;
    CommitInfo *info;
    bool is_found;
} InfoSearch;

// Ends the reading at the commitInfo, which most writers put first.
static bool stop_at_info(void *context, const Action *action, Error *err) {
    InfoSearch *search = context;
    if (action->kind != ACTION_COMMIT_INFO) return true;
    search->is_found = commit_info_decode(action->body, search->arena, search->info, err);
    return search->is_found && error_set(err, CAUSE_CANCELLED, "the rest is not needed");
}

static bool read_info(const Log *log, const LogFile *commit, Arena *arena, CommitInfo *out, Error *err) {
    *out = (CommitInfo){.timestamp_ms = NOT_GIVEN};
    InfoSearch search = {arena, out, false};
    return log_read(log, commit, stop_at_info, &search, err) || search.is_found;
}

static int64_t file_time(const Timeline *timeline, const LogFile *commit) {
    return timeline->file_times_ms[commit - timeline->snapshot->log.commits.items];
}

static bool is_stamped(const Timeline *timeline, const LogFile *commit) {
    return commit->version >= timeline->first_stamped_version;
}

int64_t timeline_travel_time(const Timeline *timeline, const LogFile *commit, CommitInfo info) {
    return is_stamped(timeline, commit) && info.timestamp_ms != NOT_GIVEN ? info.timestamp_ms
                                                                          : file_time(timeline, commit);
}

bool timeline_latest_time(const Timeline *timeline, const LogFile *commit, int64_t *time_ms, Error *err) {
    Arena arena = {0};
    CommitInfo info = {.timestamp_ms = NOT_GIVEN};
    bool ok =
        !is_stamped(timeline, commit) || read_info(&timeline->snapshot->log, commit, &arena, &info, err);
    *time_ms = MAX(file_time(timeline, commit), timeline_travel_time(timeline, commit, info));
    arena_free(&arena);
    return ok;
}

bool timeline_leans_on_earlier(const Timeline *timeline, const LogFile *commit) {
    return !is_stamped(timeline, commit) && file_time(timeline, commit) != commit->info.modified_ms;
}

bool timeline_describe(const Timeline *timeline, const Log *log, const LogFile *commit, Arena *arena,
                       PlannedVersion *out, Error *err) {
    CommitInfo info;
    if (!read_info(log, commit, arena, &info, err)) return false;
    *out = (PlannedVersion){.version = arena_printf(arena, "%" PRId64, commit->version),
                            .time_ms = timeline_travel_time(timeline, commit, info),
                            .operation = info.operation};
    return budget_check(arena->budget, err) && env_check_cancelled(timeline->snapshot->table.env, err);
}

bool timeline_version_before(const Timeline *timeline, int64_t time_ms, int64_t *version, Error *err) {
    const Snapshot *snapshot = timeline->snapshot;
    const LogFiles *commits = &snapshot->log.commits;
    size_t older = 0;
    while (older < commits->count && timeline->file_times_ms[older] < time_ms) older++;
    // The clocks seldom differ by much, so this reads few commits.
    for (; older; older--) {
        int64_t latest_ms = 0;
        if (!timeline_latest_time(timeline, &commits->items[older - 1], &latest_ms, err)) return false;
        if (latest_ms < time_ms) break;
    }
    *version = older            ? commits->items[older - 1].version
               : commits->count ? commits->items[0].version - 1
                                : snapshot->version;
    return true;
}
