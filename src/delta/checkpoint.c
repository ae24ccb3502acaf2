#include "delta/checkpoint.h"

#include "base/json.h"
#include "base/text.h"
#include "delta/uri.h"

// A checkpoint has dozens of columns, and read one by one each would cost a round trip.
#define WHOLE_FILE_BYTES_MAX (32 * MIB)

typedef struct {
    const Env *env;
    const Log *log;
    int64_t version;
    Depth depth;
    ActionVisitor *visit;
    void *context;
    Arena *arena;
    SizedPathList *files;
    bool in_sidecar;
    void *const *stripe_contexts;  // NULL if the actions are wanted in order.
    size_t stripe_count;
} CheckpointReader;

static bool check_own_version(const CheckpointReader *reader, Slice body, Error *err) {
    json_object *metadata = NULL;
    if (!json_parse(body, &metadata, err)) return false;
    int64_t version = 0;
    bool agrees = json_integer(metadata, "version", &version) && version == reader->version;
    json_object_put(metadata);
    return agrees || error_set(err, CAUSE_CORRUPT, "checkpointMetadata names another version");
}

static bool route_action(void *context, const Action *action, Error *err) {
    CheckpointReader *reader = context;
    if (reader->in_sidecar && action->kind != ACTION_ADD && action->kind != ACTION_REMOVE)
        return error_set(err, CAUSE_CORRUPT, "a sidecar holds something other than adds and removes");
    if (action->kind == ACTION_CHECKPOINT_METADATA && !check_own_version(reader, action->body, err))
        return false;
    if (action->kind != ACTION_SIDECAR) return reader->visit(reader->context, action, err);
    const char *folder = path_join(reader->arena, reader->log->folder, SIDECAR_FOLDER);
    LIST_PUSH(reader->arena, reader->files,
              (SizedPath){uri_resolve(folder, action->file.path, reader->arena), PARQUET_SIZE_UNKNOWN});
    return budget_check(reader->arena->budget, err);
}

typedef struct {
    const CheckpointReader *reader;
    const ParquetFile *file;
} Stripes;

// The list of sidecars is one thread's. Only dredge's own files are read in stripes, and their rows name
// none.
static bool route_striped_action(void *context, const Action *action, Error *err) {
    return action->kind == ACTION_SIDECAR ? error_set(err, CAUSE_CORRUPT, "a row names a sidecar")
                                          : route_action(context, action, err);
}

static bool read_stripe(void *context, size_t index, Error *err) {
    const Stripes *stripes = context;
    CheckpointReader reader = *stripes->reader;
    reader.context = reader.stripe_contexts[index];
    return action_rows_read(reader.env, stripes->file, reader.depth, (Stripe){index, reader.stripe_count},
                            route_striped_action, &reader, err);
}

static bool read_rows(CheckpointReader *reader, const ParquetFile *file, Error *err) {
    if (!reader->stripe_contexts)
        return action_rows_read(reader->env, file, reader->depth, (Stripe){0, 1}, route_action, reader, err);
    return pool_for(reader->env->pool, reader->stripe_count, read_stripe, &(Stripes){reader, file}, err);
}

static bool read_file(CheckpointReader *reader, size_t index, Error *err) {
    SizedPath file = reader->files->items[index];
    Store *store = reader->log->store;
    if (!reader->in_sidecar && text_ends_with(file.path, ".json"))
        return actions_read(store, file.path, file.size_bytes, route_action, reader, err);
    Arena arena = {.budget = reader->env->budget};
    ParquetFile parquet = {0};
    uint64_t whole_bytes_max = MIN(env_memory_share(reader->env) / 16, WHOLE_FILE_BYTES_MAX);
    bool ok = parquet_open_whole(store, file.path, file.size_bytes, whole_bytes_max, &arena, &parquet, err) &&
              read_rows(reader, &parquet, err);
    reader->files->items[index].size_bytes = parquet.size_bytes;
    arena_free(&arena);
    return ok;
}

bool checkpoint_read(const Env *env, const Log *log, const Checkpoint *checkpoint, ActionVisitor *visit,
                     void *context, Arena *arena, SizedPathList *files, Error *err) {
    return checkpoint_read_to_depth(env, log, checkpoint, DEPTH_FILES, visit, context, arena, files, err);
}

static bool read_files(CheckpointReader *reader, const Checkpoint *checkpoint, Error *err) {
    SizedPathList *files = reader->files;
    *files = (SizedPathList){0};
    for (size_t i = 0; i < checkpoint->part_count; i++) {
        const LogFile *part = &checkpoint->parts[i];
        LIST_PUSH(reader->arena, files,
                  (SizedPath){log_file_path(reader->log, part, reader->arena), part->info.size_bytes});
    }
    // The list grows as the parts name their sidecars.
    for (size_t i = 0; i < files->count; i++) {
        reader->in_sidecar = i >= checkpoint->part_count;
        if (!read_file(reader, i, err)) return false;
    }
    return true;
}

bool checkpoint_read_to_depth(const Env *env, const Log *log, const Checkpoint *checkpoint, Depth depth,
                              ActionVisitor *visit, void *context, Arena *arena, SizedPathList *files,
                              Error *err) {
    CheckpointReader reader = {env, log, checkpoint->version, depth, visit, context, arena, .files = files};
    return read_files(&reader, checkpoint, err);
}

bool checkpoint_read_back(const Env *env, const Log *log, const Checkpoint *checkpoint, ActionVisitor *visit,
                          void *const *contexts, size_t context_count, Error *err) {
    Arena arena = {.budget = env->budget};
    SizedPathList files;
    CheckpointReader reader = {env,
                               log,
                               checkpoint->version,
                               DEPTH_ALL,
                               visit,
                               contexts[0],
                               &arena,
                               &files,
                               .stripe_contexts = contexts,
                               .stripe_count = context_count};
    bool ok = read_files(&reader, checkpoint, err);
    arena_free(&arena);
    return ok;
}

bool checkpoint_sidecars(const Env *env, const Log *log, const Checkpoint *checkpoint, Arena *arena,
                         SizedPathList *out, Error *err) {
    *out = (SizedPathList){0};
    for (size_t i = 0; i < checkpoint->part_count; i++) {
        const LogFile *part = &checkpoint->parts[i];
        SizedPathList files = {0};
        LIST_PUSH(arena, &files, (SizedPath){log_file_path(log, part, arena), part->info.size_bytes});
        CheckpointReader reader = {
            env, log, checkpoint->version, .visit = action_ignore, .arena = arena, .files = &files};
        if (!read_file(&reader, 0, err)) return false;
        for (size_t s = 1; s < files.count; s++) LIST_PUSH(arena, out, files.items[s]);
    }
    return true;
}
