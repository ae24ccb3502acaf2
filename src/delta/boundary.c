#include "delta/boundary.h"

#include "base/hash.h"
#include "delta/uri.h"
#include "table/path_set.h"

// Finds the removes that only the log below a cut records.
typedef struct {
    const Snapshot *snapshot;
    const Hold *retention;
    PathSet *remembered;
    int64_t highest_cut;  // That would keep all those found so far.
} Records;

static bool remember(void *context, const Mention *mention, Error *err) {
    Records *records = context;
    return !hold_keeps_mention(records->retention, mention) ||
           mention_collect(records->remembered, mention, err);
}

static bool remember_tombstone(void *context, const Action *action, Error *err) {
    Records *records = context;
    return action->kind != ACTION_REMOVE ||
           mentions_of_action(records->snapshot, action, remember, records, err);
}

static bool check_remembered(void *context, const Mention *mention, Error *err) {
    Records *records = context;
    if (mention->role != ROLE_REMOVED || !hold_keeps_mention(records->retention, mention)) return true;
    bool found = false;
    if (!path_set_has(records->remembered, mention->file.path, &found, err)) return false;
    if (!found) records->highest_cut = MIN(records->highest_cut, mention->commit);
    return true;
}

// A checkpoint drops tombstones by their stamps, and by the retention that held when it was written. A file
// that nothing names any more would pass for an orphan.
static bool find_highest_cut(const Holds *files, const Checkpoint *checkpoint, int64_t *highest_cut,
                             Error *err) {
    const Snapshot *snapshot = files->timeline.snapshot;
    const Hold *retention = &files->list.items[0];
    int64_t cut = *highest_cut = checkpoint->version;
    if (cut <= retention->version + 1) return true;
    Records records = {snapshot, retention, path_set_new(snapshot->table.env), cut};
    Arena arena = {.budget = snapshot->arena.budget};
    SizedPathList read;
    bool ok = mentions_live(snapshot, mention_collect, records.remembered, err) &&
              mentions_after(&files->timeline, cut - 1, remember, &records, err) &&
              checkpoint_read(snapshot->table.env, &snapshot->log, checkpoint, remember_tombstone, &records,
                              &arena, &read, err) &&
              mentions_after(&files->timeline, retention->version, check_remembered, &records, err);
    *highest_cut = records.highest_cut;
    arena_free(&arena);
    path_set_free(records.remembered);
    return ok;
}

static bool find_limits(const Snapshot *snapshot, int64_t now_ms, Arena *arena, Holds *files,
                        int64_t *protected_below, Error *err) {
    Retention retention = {.now_ms = now_ms};
    *protected_below = 0;
    return holds_own_age(snapshot, CLEANUP_VERSIONS, &retention.age_ms, err) &&
           holds_find(snapshot, CLEANUP_VERSIONS, &retention, arena, files, err) &&
           metadata_integer(&snapshot->metadata, PROTECTION_PROPERTY, 0, protected_below, err);
}

bool boundary_find(const Holds *holds, int64_t now_ms, Arena *arena, Boundary *out, Error *err) {
    const Snapshot *snapshot = holds->timeline.snapshot;
    const Log *log = &snapshot->log;
    *out = (Boundary){.version = NOT_GIVEN};
    Holds files;
    int64_t highest_cut = holds_oldest(holds)->version, protected_below = 0;
    if (!find_limits(snapshot, now_ms, arena, &files, &protected_below, err)) return false;
    for (size_t i = log->checkpoints.count; i-- > 0;) {
        const Checkpoint *checkpoint = &log->checkpoints.items[i];
        const LogFile *commit = log_commit(log, checkpoint->version);
        if (checkpoint->version > highest_cut || !commit) continue;
        if (checkpoint->version < protected_below) {
            out->why_lower =
                arena_printf(arena, "checkpoint protection: all before version %" PRId64 " must go at once",
                             protected_below);
            break;
        }
        if (timeline_leans_on_earlier(&holds->timeline, commit)) {
            out->why_lower = arena_printf(arena, "version %" PRId64 " takes its time from an earlier commit",
                                          commit->version);
            continue;
        }
        if (!find_highest_cut(&files, checkpoint, &highest_cut, err)) return false;
        if (highest_cut == checkpoint->version) {
            out->version = checkpoint->version;
            break;
        }
        out->why_lower = "the only record of files that the deleted file retention keeps";
    }
    return true;
}

typedef struct {
    const char *root;
    uint64_t files, digest;
    Arena scratch;
} Tally;

static bool tally_add(void *context, const Action *action, Error *err) {
    (void)err;
    Tally *tally = context;
    const FileAction *file = &action->file;
    if (action->kind != ACTION_ADD) return true;
    arena_reset(&tally->scratch);
    uint64_t path = hash_bytes(slice_of_text(uri_resolve(tally->root, file->path, &tally->scratch)));
    tally->files++;
    tally->digest += hash_mix(
        path + hash_mix(hash_bytes(file->vector.path_or_bytes) + (uint64_t)file->vector.cardinality));
    return true;
}

// `is_damaged` says that the failure lay in the segment's checkpoint.
static bool tally_segment(const Snapshot *snapshot, Segment segment, Tally *out, bool *is_damaged,
                          Error *err) {
    *out = (Tally){.root = snapshot->table.info.location};
    Arena arena = {.budget = snapshot->arena.budget};
    LogState state;
    bool ok =
        replay_segment(snapshot->table.env, &snapshot->log, segment, tally_add, out, &arena, &state, err);
    *is_damaged =
        !ok && state.checkpoint_failed && (err->cause == CAUSE_CORRUPT || err->cause == CAUSE_NOT_FOUND);
    if (ok && !(state.protocol.size && state.metadata.size)) {
        ok = error_set(err, CAUSE_CORRUPT, "%s lacks a protocol or metaData action",
                       segment.checkpoint ? log_file_path(&snapshot->log, segment.checkpoint->parts, &arena)
                                          : snapshot->log.folder);
        *is_damaged = true;
    }
    arena_free(&out->scratch);
    arena_free(&arena);
    return ok;
}

static bool prove_checkpoint(const Snapshot *snapshot, const Checkpoint *checkpoint, const Tally *expected,
                             Tally *out, Error *err) {
    bool is_damaged = false;
    if (!tally_segment(snapshot, (Segment){.checkpoint = checkpoint}, out, &is_damaged, err))
        return error_wrap(err, "the log cannot be cut at version %" PRId64, checkpoint->version);
    if (!expected || (out->files == expected->files && out->digest == expected->digest)) return true;
    return error_set(err, CAUSE_CORRUPT,
                     "%s/%s has %" PRIu64 " files, which are not the %" PRIu64
                     " that the rest of the log gives",
                     snapshot->log.folder, checkpoint->parts[0].info.name, out->files, expected->files);
}

bool boundary_prove(const Snapshot *snapshot, int64_t version, Error *err) {
    const Log *log = &snapshot->log;
    const Checkpoint *checkpoint = log->checkpoints.items, *end = checkpoint + log->checkpoints.count;
    while (checkpoint->version < version) checkpoint++;
    Segment earlier;
    Tally expected, found;
    bool is_damaged = false, is_expected = log_segment(log, version, checkpoint, &earlier, err);
    // A damaged checkpoint below the cut is no witness, and no reason to keep it for ever.
    if (is_expected && !tally_segment(snapshot, earlier, &expected, &is_damaged, err) && !is_damaged)
        return false;
    is_expected = is_expected && !is_damaged;
    for (; checkpoint < end && checkpoint->version == version; checkpoint++) {
        if (!prove_checkpoint(snapshot, checkpoint, is_expected ? &expected : NULL, &found, err))
            return false;
        expected = found;
        is_expected = true;
    }
    return true;
}
