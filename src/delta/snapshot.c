#include "delta/snapshot.h"

#include <stdlib.h>

static bool keep_file(void *context, const Action *action, Error *err) {
    Snapshot *snapshot = context;
    PackedFiles *files = &snapshot->files->live;
    const FileAction *file = &action->file;
    FileAction tombstone;
    if (action->kind == ACTION_REMOVE) {
        files = &snapshot->files->tombstones;
        tombstone = *file;
        tombstone.partition_values = tombstone.tags = (Slice){0};  // Only a live file is ever echoed.
        file = &tombstone;
    } else if (__builtin_add_overflow(snapshot->files->live_bytes, file->size_bytes,
                                      &snapshot->files->live_bytes)) {
        return error_set(err, CAUSE_CORRUPT, "the sizes of the files add up to more than 2^64 bytes");
    }
    size_t size_before = files->bytes.size;
    file_action_pack(file, &files->bytes);
    files->count++;
    budget_charge(snapshot->arena.budget, files->bytes.size - size_before);
    return budget_check(snapshot->arena.budget, err);
}

static void forget_files(SnapshotFiles *files, Budget *budget) {
    budget_refund(budget, files->live.bytes.size + files->tombstones.bytes.size);
    buffer_free(&files->live.bytes);
    buffer_free(&files->tombstones.bytes);
    *files = (SnapshotFiles){.users = files->users};
}

// A checkpoint that does not decode is dropped whole for the next older one. If none is left, its error
// stands.
static bool replay_best_segment(Snapshot *snapshot, Error *err) {
    const Log *log = &snapshot->log;
    snapshot->files = heap_alloc(sizeof *snapshot->files);
    snapshot->files->users = 1;
    while (!replay_segment(snapshot->table.env, log, snapshot->segment, keep_file, snapshot, &snapshot->arena,
                           &snapshot->state, err)) {
        Error no_other;
        if (!snapshot->state.checkpoint_failed || err->cause == CAUSE_LIMIT || err->cause == CAUSE_STORAGE ||
            !log_segment(log, snapshot->version, snapshot->segment.checkpoint, &snapshot->segment, &no_other))
            return false;
        forget_files(snapshot->files, snapshot->arena.budget);
    }
    return true;
}

// The listing does not show sidecars, so nothing is known of a checkpoint that has some.
static bool has_same_files(const Snapshot *snapshot, const Snapshot *earlier) {
    const Checkpoint *checkpoint = earlier->segment.checkpoint;
    return earlier->state.checkpoint_files.count == (checkpoint ? checkpoint->part_count : 0) &&
           strcmp(snapshot->log.folder, earlier->log.folder) == 0 &&
           segment_is_same(snapshot->segment, earlier->segment);
}

bool snapshot_load(Snapshot *snapshot, const char *at, const Snapshot *earlier, Error *err) {
    const char *root = snapshot->table.info.location;
    if (!log_list(snapshot->table.store, root, &snapshot->arena, &snapshot->log, err)) return false;
    snapshot->version = snapshot->log.newest_version;
    if (at && !log_parse_version(&snapshot->log, at, &snapshot->version, err)) return false;
    if (!log_segment(&snapshot->log, snapshot->version, NULL, &snapshot->segment, err)) return false;
    if (earlier && has_same_files(snapshot, earlier)) {
        snapshot->files = earlier->files;
        snapshot->files->users++;
        snapshot->state = log_state_copy(&earlier->state, &snapshot->arena);
    } else if (!replay_best_segment(snapshot, err)) {
        return false;
    }
    const LogState *state = &snapshot->state;
    return metadata_decode(state->protocol, state->metadata, &snapshot->arena, &snapshot->metadata, err) ||
           error_wrap(err, "%s", root);
}

void snapshot_release(Snapshot *snapshot) {
    if (snapshot->files && --snapshot->files->users == 0) {
        forget_files(snapshot->files, snapshot->arena.budget);
        free(snapshot->files);
    }
    arena_free(&snapshot->arena);
}

const char *snapshot_domain(const Snapshot *snapshot, const char *name) {
    const MapEntry *entry = map_find(&snapshot->state.domains, slice_of_text(name));
    return entry ? entry->pointer : NULL;
}

bool packed_files_each(const PackedFiles *files, FileActionVisitor *visit, void *context, Error *err) {
    Arena scratch = {0};
    Cursor packed = cursor_of(buffer_slice(&files->bytes));
    bool ok = true;
    while (ok && cursor_left(&packed)) {
        size_t start = packed.offset;
        __builtin_prefetch(files->bytes.data + MIN(start + KIB, files->bytes.size));
        __builtin_prefetch(files->bytes.data + MIN(start + KIB + 64, files->bytes.size));
        FileAction file = file_action_unpack(&packed);
        ok = visit(context, &file, slice_of(files->bytes.data + start, packed.offset - start), &scratch, err);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return ok;
}

FileAction data_file_action(const DataFile *file) {
    Cursor packed = cursor_of(file->payload);
    return file_action_unpack(&packed);
}
