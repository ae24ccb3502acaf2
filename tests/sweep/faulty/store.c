// The store's calls. It has no calls for many files, so that each file of a batch meets its own fate.
#include <stdlib.h>

#include "faults.h"

typedef struct {
    StoreWriter base;
    StoreWriter *inner;
    char path[];
} FaultyWriter;

static Store *real;
static struct {
    Arena arena;
    const char *path;
    Slice bytes;
} late;

static bool append(StoreWriter *base, Slice bytes, Error *err) {
    FaultyWriter *writer = (FaultyWriter *)base;
    Fate fate = faults_meet(LAYER_STORE, "append", writer->path);
    return (fate == FATE_FAIL || writer->inner->append(writer->inner, bytes, err)) &&
           faults_reply(fate, writer->path, err);
}

static bool finish(StoreWriter *base, Error *err) {
    FaultyWriter *writer = (FaultyWriter *)base;
    Fate fate = faults_meet(LAYER_STORE, "finish", writer->path);
    if (fate == FATE_FAIL) writer->inner->abort(writer->inner);
    bool ok = (fate == FATE_FAIL || writer->inner->finish(writer->inner, err)) &&
              faults_reply(fate, writer->path, err);
    free(writer);
    return ok;
}

static void abandon(StoreWriter *base) {
    StoreWriter *inner = ((FaultyWriter *)base)->inner;
    inner->abort(inner);
    free(base);
}

static bool create(Store *store, const char *path, StoreWriter **out, Error *err) {
    (void)store;
    Fate fate = faults_meet(LAYER_STORE, "create", path);
    if (fate == FATE_FAIL) return faults_reply(fate, path, err);
    StoreWriter *inner;
    if (!real->ops->create(real, path, &inner, err)) return false;
    if (!faults_reply(fate, path, err)) {
        inner->abort(inner);
        return false;
    }
    size_t size = strlen(path) + 1;
    FaultyWriter *writer = heap_alloc(sizeof *writer + size);
    writer->base = (StoreWriter){append, finish, abandon};
    writer->inner = inner;
    memcpy(writer->path, path, size);
    *out = &writer->base;
    return true;
}

static CommitOutcome put(Store *store, const char *path, Slice bytes, PutMode mode, Error *err) {
    (void)store;
    Fate fate = faults_meet(LAYER_STORE, mode == PUT_IF_ABSENT ? "put" : "replace", path);
    if (fate == FATE_LATE) {
        late.path = arena_strdup(&late.arena, path);
        late.bytes = arena_copy(&late.arena, bytes);
    }
    bool is_sent = fate != FATE_FAIL && fate != FATE_LATE;
    CommitOutcome outcome = is_sent ? store_put(real, path, bytes, mode, err) : COMMIT_REJECTED;
    return faults_commit_reply(fate, outcome, path, err);
}

static CommitOutcome publish(Store *store, const char *draft, const char *path, Error *err) {
    (void)store;
    Fate fate = faults_meet(LAYER_STORE, "publish", path);
    if (fate == FATE_LATE && store_read_all(real, draft, MIB, &late.arena, &late.bytes, err))
        late.path = arena_strdup(&late.arena, path);
    bool is_sent = fate != FATE_FAIL && fate != FATE_LATE;
    CommitOutcome outcome = is_sent ? store_publish(real, draft, path, err) : COMMIT_REJECTED;
    return faults_commit_reply(fate, outcome, path, err);
}

static void read_submit(Store *store, ReadBatch *batch) {
    (void)store;
    real->ops->read_submit(real, batch);
}

static bool read_wait(Store *store, ReadBatch *batch, Error *err) {
    (void)store;
    const char *path = batch->count ? batch->reads[0].path : NULL;
    Fate fate = path ? faults_meet(LAYER_STORE, "read", path) : FATE_PASS;
    bool ok = real->ops->read_wait(real, batch, err);
    for (size_t i = 0; fate != FATE_PASS && i < batch->count; i++) {
        StoreRead *read = &batch->reads[i];
        if (read->got) memset(read->into, 0, read->got);  // So that nothing can rely on a failed read.
        read->got = 0;
    }
    return faults_reply(fate, path, err) && ok;
}

static bool look(Store *store, const char *path, FileInfo *out, Error *err) {
    (void)store;
    return faults_reply(faults_meet(LAYER_STORE, "stat", path), path, err) &&
           store_stat(real, path, out, err);
}

typedef struct {
    FileVisitor *visit;
    void *context;
    bool skips;
} Gaps;

static bool visit_every_other(void *context, const FileInfo *file, Error *err) {
    Gaps *gaps = context;
    gaps->skips = !gaps->skips;
    return gaps->skips || gaps->visit(gaps->context, file, err);
}

// A listing whose reply is lost has shown half of its entries by then.
static bool list(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err) {
    (void)store;
    Fate fate = faults_meet(LAYER_STORE, "list", folder);
    if (fate == FATE_PASS) return store_list(real, folder, visit, context, err);
    if (fate == FATE_LOSE)
        (void)real->ops->list(real, folder, visit_every_other, &(Gaps){visit, context, false}, err);
    return faults_reply(fate, folder, err);
}

static bool remove_file(Store *store, const char *path, Error *err) {
    (void)store;
    Fate fate = faults_meet(LAYER_STORE, "remove", path);
    return (fate == FATE_FAIL || real->ops->remove(real, path, err)) && faults_reply(fate, path, err);
}

static const char *resolve(Store *store, const char *path, Arena *arena) {
    (void)store;
    return store_resolve(real, path, arena);
}

static void close_store(Store *store) {
    (void)store;
    Error err;
    if (late.path && store_put(real, late.path, late.bytes, PUT_IF_ABSENT, &err) != COMMIT_LANDED)
        assert(err.cause == CAUSE_CONFLICT);
    arena_free(&late.arena);
}

Store *faulty_store_new(Store *inner) {
    static const StoreOps OPS = {.read_submit = read_submit,
                                 .read_wait = read_wait,
                                 .stat = look,
                                 .list = list,
                                 .create = create,
                                 .put = put,
                                 .publish = publish,
                                 .remove = remove_file,
                                 .resolve = resolve,
                                 .close = close_store};
    static Store store = {&OPS};
    real = inner;
    return &store;
}
