// soundness.c: the reasons that a log can give to doubt a snapshot.
#include "base/hash.h"
#include "delta/hashed_map.h"
#include "delta/snapshot.h"
#include "delta/uri.h"

#define CHECKSUM_BYTES_MAX (64 * MIB)

static bool differs(json_object *object, const char *key, int64_t replayed) {
    int64_t recorded = 0;
    return json_integer(object, key, &recorded) && recorded != replayed;
}

static const char *checksum_mismatch(const Snapshot *snapshot, json_object *checksum) {
    const Metadata *metadata = &snapshot->metadata;
    json_object *protocol = json_member(checksum, "protocol");
    const char *id = json_text(json_member(checksum, "metadata"), "id");
    if (differs(checksum, "numFiles", (int64_t)snapshot->files->live.count)) return "the number of files";
    if (differs(checksum, "tableSizeBytes", (int64_t)snapshot->files->live_bytes))
        return "the size of the table";
    if (differs(protocol, "minReaderVersion", metadata->protocol.reader_version) ||
        differs(protocol, "minWriterVersion", metadata->protocol.writer_version))
        return "the protocol";
    return id && strcmp(id, metadata->id) != 0 ? "the table's id" : NULL;
}

// The version checksum is its writer's own summary of the state. It is optional, so a torn one counts as
// none.
static bool check_checksum(const Snapshot *snapshot, Arena *arena, Error *err) {
    const char *path = arena_printf(arena, "%s/%020" PRId64 ".crc", snapshot->log.folder, snapshot->version);
    Slice text;
    if (!store_read_all(snapshot->table.store, path, CHECKSUM_BYTES_MAX, arena, &text, err))
        return err->cause == CAUSE_NOT_FOUND;
    json_object *checksum = NULL;
    if (!json_parse(text, &checksum, err)) return err->cause != CAUSE_LIMIT || error_wrap(err, "%s", path);
    const char *mismatch = checksum_mismatch(snapshot, checksum);
    json_object_put(checksum);
    return !mismatch || error_set(err, CAUSE_REFUSED, "%s and the log disagree on %s", path, mismatch);
}

static bool check_commits(const Snapshot *snapshot, Arena *arena, Error *err) {
    const Log *log = &snapshot->log;
    if (!log_commit(log, snapshot->version))
        return error_set(err, CAUSE_CORRUPT, "%s is missing, though it has a checkpoint",
                         log_commit_path(log, snapshot->version, arena));
    for (size_t i = 0; i < snapshot->segment.commit_count; i++) {
        const LogFile *commit = &snapshot->segment.commits[i];
        if (!commit->info.size_bytes)
            return error_set(err, CAUSE_CORRUPT, "%s is empty, so what it committed may be lost",
                             log_commit_path(log, commit->version, arena));
    }
    return true;
}

// A live file whose place in the map is being fetched.
typedef struct {
    Slice path;
    KeyHash location;
    uint64_t vector;
} Arrival;

typedef struct {
    const char *root;
    HashedMap seen;  // The vector_hash of each live file.
    Arrival arrivals[16];
    size_t arrival_count;
} Locations;

static uint64_t vector_hash(const FileAction *file) {
    return hash_mix(hash_bytes(file->vector.path_or_bytes) + (uint64_t)file->vector.offset);
}

static bool check_arrivals(Locations *locations, Arena *arena, Error *err) {
    for (size_t i = 0; i < locations->arrival_count; i++) {
        const Arrival *file = &locations->arrivals[i];
        bool is_new = false;
        *hashed_map_insert(&locations->seen, file->location, &is_new) = file->vector;
        if (!is_new)
            return error_set(err, CAUSE_CORRUPT, "the log lists %s as live twice",
                             uri_resolve(locations->root, file->path, arena));
    }
    locations->arrival_count = 0;
    return budget_check(locations->seen.budget, err);
}

static bool check_unique(void *context, const FileAction *file, Slice packed, Arena *scratch, Error *err) {
    (void)packed;
    Locations *locations = context;
    KeyHash location = key_hash(slice_of_text(uri_resolve(locations->root, file->path, scratch)));
    hashed_map_foresee(&locations->seen, location);
    locations->arrivals[locations->arrival_count++] = (Arrival){file->path, location, vector_hash(file)};
    return locations->arrival_count < COUNT_OF(locations->arrivals) ||
           check_arrivals(locations, scratch, err);
}

// Engines differ on which spellings of a path are equal, so for some of them such a file's rows are gone.
static bool check_not_live(void *context, const FileAction *tombstone, Slice packed, Arena *scratch,
                           Error *err) {
    (void)packed;
    const Locations *locations = context;
    const char *location = uri_resolve(locations->root, tombstone->path, scratch);
    const uint64_t *live = hashed_map_find(&locations->seen, key_hash(slice_of_text(location)));
    return !live || *live != vector_hash(tombstone) ||
           error_set(err, CAUSE_CORRUPT, "the log lists as live, and also removes, %s under another spelling",
                     location);
}

static bool check_distinct(SnapshotFiles *files, const char *root, Arena *arena, Error *err) {
    if (files->are_distinct) return true;
    Locations locations = {.root = root, .seen = {.budget = arena->budget}};
    hashed_map_reserve(&locations.seen,
                       MIN(files->live.count, budget_left(arena->budget) / HASHED_KEY_BYTES_MAX));
    files->are_distinct = packed_files_each(&files->live, check_unique, &locations, err) &&
                          check_arrivals(&locations, arena, err) &&
                          packed_files_each(&files->tombstones, check_not_live, &locations, err);
    hashed_map_free(&locations.seen);
    return files->are_distinct;
}

bool snapshot_check_sound(const Snapshot *snapshot, Error *err) {
    Arena arena = {.budget = snapshot->arena.budget};
    bool ok = check_commits(snapshot, &arena, err) &&
              check_distinct(snapshot->files, snapshot->table.info.location, &arena, err) &&
              check_checksum(snapshot, &arena, err);
    arena_free(&arena);
    return ok;
}
