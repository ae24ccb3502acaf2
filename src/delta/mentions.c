#include "delta/mentions.h"

#include "delta/commit_walk.h"
#include "delta/uri.h"
#include "delta/vector.h"

typedef struct {
    const Snapshot *snapshot;
    MentionVisitor *visit;
    void *context;
    int64_t commit;
    // The time of the first listed commit, which is the latest at which an unlisted one can have been made.
    int64_t unlisted_ms;
    Arena scratch;
} Walk;

static Walk walk_of(const Snapshot *snapshot, MentionVisitor *visit, void *context) {
    return (Walk){snapshot, visit, context, .commit = NOT_GIVEN, .unlisted_ms = INT64_MIN};
}

// A checkpoint can outlive its commits, and its version may still be held.
static int64_t last_unlisted_commit(const Walk *walk) {
    return walk->snapshot->log.commits.items[0].version - 1;
}

static int64_t removal_time(const Walk *walk, const FileAction *file, Role role) {
    if (role == ROLE_STRAY) return walk->unlisted_ms;
    if (role != ROLE_REMOVED) return INT64_MIN;
    return file->time_ms == NOT_GIVEN ? walk->unlisted_ms : file->time_ms;
}

static bool visit_file(Walk *walk, const FileAction *file, Role role, Error *err) {
    const char *root = walk->snapshot->table.info.location, *vector_path = NULL;
    arena_reset(&walk->scratch);
    Mention mention = {
        .file = {.path = uri_resolve(root, file->path, &walk->scratch),
                 .kind = role == ROLE_CHANGES ? FILE_CHANGES : FILE_DATA,
                 .size_bytes = file->size_bytes},
        .role = role,
        .commit = role == ROLE_STRAY ? last_unlisted_commit(walk) : walk->commit,
        .removed_ms = removal_time(walk, file, role),
    };
    if (!env_check_cancelled(walk->snapshot->table.env, err) || !walk->visit(walk->context, &mention, err))
        return false;
    if (file->vector_json.size && !vector_location(root, &file->vector, &walk->scratch, &vector_path, err))
        return error_wrap(err, "%s", mention.file.path);
    mention.file = (ListedFile){.path = vector_path, .kind = FILE_DELETES, .size_bytes = NOT_GIVEN};
    return !vector_path || walk->visit(walk->context, &mention, err);
}

static bool visit_action(void *context, const Action *action, Error *err) {
    static const Role ROLES[] = {
        [ACTION_ADD] = ROLE_ADDED, [ACTION_REMOVE] = ROLE_REMOVED, [ACTION_CHANGE_DATA] = ROLE_CHANGES};
    return action->kind > ACTION_CHANGE_DATA || visit_file(context, &action->file, ROLES[action->kind], err);
}

static bool visit_add(void *context, const Action *action, Error *err) {
    return action->kind != ACTION_ADD || visit_action(context, action, err);
}

static bool visit_stray(void *context, const Action *action, Error *err) {
    return action->kind > ACTION_CHANGE_DATA || visit_file(context, &action->file, ROLE_STRAY, err);
}

static bool visit_live(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)packed;
    (void)scratch;
    return visit_file(context, file, ROLE_ADDED, err);
}

static bool visit_tombstone(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)packed;
    (void)scratch;
    return visit_file(context, file, ROLE_REMOVED, err);
}

static bool finish(Walk *walk, bool ok) {
    arena_free(&walk->scratch);
    return ok;
}

bool mentions_of_action(const Snapshot *snapshot, const Action *action, MentionVisitor *visit, void *context,
                        Error *err) {
    Walk walk = walk_of(snapshot, visit, context);
    return finish(&walk, visit_action(&walk, action, err));
}

bool mentions_live(const Snapshot *snapshot, MentionVisitor *visit, void *context, Error *err) {
    Walk walk = walk_of(snapshot, visit, context);
    return finish(&walk, packed_files_each(&snapshot->files->live, visit_live, &walk, err));
}

static bool add_to_batch(void *context, const Mention *mention, Error *err) {
    return path_batch_add(context, mention->file.path, err);
}

bool mentions_collect_live(const Snapshot *snapshot, PathSet *set, Error *err) {
    PathBatch batch = {.set = set};
    return mentions_live(snapshot, add_to_batch, &batch, err) && path_batch_flush(&batch, err);
}

bool mentions_tombstones(const Snapshot *snapshot, MentionVisitor *visit, void *context, Error *err) {
    Walk walk = walk_of(snapshot, visit, context);
    return finish(&walk, packed_files_each(&snapshot->files->tombstones, visit_tombstone, &walk, err));
}

bool mentions_of_version(const Snapshot *snapshot, int64_t version, MentionVisitor *visit, void *context,
                         Error *err) {
    if (version == snapshot->version) return mentions_live(snapshot, visit, context, err);
    Walk walk = walk_of(snapshot, visit, context);
    Arena arena = {.budget = snapshot->arena.budget};
    Segment segment;
    LogState state;
    bool ok =
        log_segment(&snapshot->log, version, NULL, &segment, err) &&
        replay_segment(snapshot->table.env, &snapshot->log, segment, visit_add, &walk, &arena, &state, err);
    arena_free(&arena);
    return finish(&walk, ok);
}

static bool visit_checkpoint(Walk *walk, const Checkpoint *checkpoint, ActionVisitor *visit, Error *err) {
    const Snapshot *snapshot = walk->snapshot;
    Arena arena = {.budget = snapshot->arena.budget};
    SizedPathList files;
    bool ok =
        checkpoint == snapshot->segment.checkpoint ||
        checkpoint_read(snapshot->table.env, &snapshot->log, checkpoint, visit, walk, &arena, &files, err);
    arena_free(&arena);
    return ok;
}

// Later checkpoints are built from the first that the commits continue, and name nothing new.
static bool visit_unlisted_past(Walk *walk, int64_t first_commit, Error *err) {
    const Log *log = &walk->snapshot->log;
    for (size_t i = 0; i < log->compacted_logs.count && log->compacted_logs.items[i].version < first_commit;
         i++)
        if (!log_read(log, &log->compacted_logs.items[i], visit_stray, walk, err)) return false;
    for (size_t i = 0; i < log->checkpoints.count; i++) {
        const Checkpoint *checkpoint = &log->checkpoints.items[i];
        if (checkpoint->version >= first_commit - 1)
            return visit_checkpoint(walk, checkpoint, visit_action, err);
        if (!visit_checkpoint(walk, checkpoint, visit_stray, err)) return false;
    }
    return true;
}

static bool begin_commit(void *context, const LogFile *commit, Error *err) {
    (void)err;
    ((Walk *)context)->commit = commit->version;
    return true;
}

static bool visit_commits(Walk *walk, int64_t version, int64_t last, Error *err) {
    const Log *log = &walk->snapshot->log;
    const LogFile *commits = log->commits.items;
    size_t first = 0, end = log->commits.count;
    while (end && commits[end - 1].version > last) end--;
    while (first < end && commits[first].version <= version) first++;
    if (first == end) return true;
    CommitWalk run = {&commits[first], end - first, .begin = begin_commit, .visit = visit_action,
                      .context = walk};
    return commit_walk(walk->snapshot->table.env, log, &run, err);
}

static bool visit_after(Walk *walk, const Timeline *timeline, int64_t version, int64_t last, Error *err) {
    const Snapshot *snapshot = walk->snapshot;
    const LogFiles *commits = &snapshot->log.commits;
    if (commits->count && commits->items[0].version > 0) {
        if (!timeline_latest_time(timeline, &commits->items[0], &walk->unlisted_ms, err)) return false;
        if (version < commits->items[0].version && !visit_unlisted_past(walk, commits->items[0].version, err))
            return false;
    }
    return packed_files_each(&snapshot->files->tombstones, visit_tombstone, walk, err) &&
           visit_commits(walk, version, last, err);
}

bool mentions_after(const Timeline *timeline, int64_t version, MentionVisitor *visit, void *context,
                    Error *err) {
    Walk walk = walk_of(timeline->snapshot, visit, context);
    return finish(&walk, visit_after(&walk, timeline, version, timeline->snapshot->version, err));
}

bool mentions_until(const Timeline *timeline, int64_t version, MentionVisitor *visit, void *context,
                    Error *err) {
    Walk walk = walk_of(timeline->snapshot, visit, context);
    return finish(&walk, visit_after(&walk, timeline, -1, version, err));
}

bool mention_collect(void *context, const Mention *mention, Error *err) {
    return path_set_add(context, mention->file.path, NULL, err);
}
