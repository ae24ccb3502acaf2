#include "store/store.h"

#include <stdlib.h>

#include "base/units.h"

#define REMOTE_FIRST_READ_BYTES MIB  // A second request costs more than room that stays untouched.

void store_close(Store *store) {
    if (store) store->ops->close(store);
}

bool store_read(Store *store, StoreRead *reads, size_t count, Error *err) {
    ReadBatch batch = {.reads = reads, .count = count};
    store->ops->read_submit(store, &batch);
    return store->ops->read_wait(store, &batch, err);
}

// The first read tells the size, and is all that a small file needs. A larger one is read again from its
// start, so that a file that is replaced meanwhile never comes out as a mix of two.
static bool read_whole(Store *store, StoreRead read, uint64_t limit_bytes, Arena *arena, Slice *out,
                       Error *err) {
    const char *path = read.path;
    enum { ATTEMPTS_MAX = 4 };
    for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
        if (!store_read(store, &read, 1, err)) return false;
        if (read.file_size > limit_bytes)
            return error_set(err, CAUSE_LIMIT, "%s is %s, more than the limit of %s", path,
                             size_format(read.file_size).text, size_format(limit_bytes).text);
        if (read.got == read.file_size) {
            *out = slice_of(read.into, read.got);
            if (attempt == 0) *out = arena_copy(arena, *out);
            return true;
        }
        if (read.file_size > MAX(budget_left(arena->budget), MIB)) {
            error_set(err, CAUSE_LIMIT, "%s is %s, more than is left of the memory limit of %s", path,
                      size_format(read.file_size).text, size_format(arena->budget->limit_bytes).text);
            return error_hint(err, "raise --memory");
        }
        read.size = read.file_size;
        read.into = ARENA_NEW(arena, uint8_t, read.size);
    }
    return error_set(err, CAUSE_STORAGE, "%s keeps changing while it is read", path);
}

bool store_read_all(Store *store, const char *path, uint64_t limit_bytes, Arena *arena, Slice *out,
                    Error *err) {
    uint8_t first[32 * KIB];
    StoreRead read = {.path = path, .size = sizeof first, .into = first};
    if (!path_is_remote(path) || limit_bytes <= read.size)
        return read_whole(store, read, limit_bytes, arena, out, err);
    read.size = MIN(limit_bytes, REMOTE_FIRST_READ_BYTES);
    read.into = heap_resize(NULL, read.size);
    bool ok = read_whole(store, read, limit_bytes, arena, out, err);
    free(read.into);
    return ok;
}

bool store_stat(Store *store, const char *path, FileInfo *out, Error *err) {
    return store->ops->stat(store, path, out, err);
}

bool store_exists(Store *store, const char *path, bool *exists, Error *err) {
    FileInfo info;
    Error failure;  // A plain "no" leaves the caller's error alone.
    *exists = store_stat(store, path, &info, &failure);
    if (*exists || failure.cause == CAUSE_NOT_FOUND) return true;
    *err = failure;
    return false;
}

bool store_list(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err) {
    return store->ops->list(store, folder, visit, context, err);
}

const char *store_resolve(Store *store, const char *path, Arena *arena) {
    return store->ops->resolve ? store->ops->resolve(store, path, arena) : path;
}

void store_item_fail(StoreItem *item, const Error *err, Arena *arena) {
    item->failure = memcpy(ARENA_NEW(arena, Error, 1), err, sizeof *err);
}

static void note_result(StoreItem *item, bool ok, const Error *err, Arena *arena) {
    item->failure = NULL;
    if (!ok) store_item_fail(item, err, arena);
}

void store_stat_many(Store *store, StoreItem *items, size_t count, Arena *arena) {
    if (store->ops->stat_many) {
        store->ops->stat_many(store, items, count, arena);
        return;
    }
    Error err;
    for (size_t i = 0; i < count; i++)
        note_result(&items[i], store_stat(store, items[i].path, &items[i].info, &err), &err, arena);
}

void store_remove_many(Store *store, StoreItem *items, size_t count, Arena *arena) {
    if (store->ops->remove_many) {
        store->ops->remove_many(store, items, count, arena);
        return;
    }
    Error err;
    for (size_t i = 0; i < count; i++)
        note_result(&items[i], store->ops->remove(store, items[i].path, &err), &err, arena);
}

bool store_list_tree(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err) {
    if (store->ops->list_tree) return store->ops->list_tree(store, folder, visit, context, err);
    return error_set(err, CAUSE_UNSUPPORTED, "%s can only be listed folder by folder", folder);
}

bool store_check_exclusive(Store *store, const char *folder, Error *err) {
    return !store->ops->check_exclusive || store->ops->check_exclusive(store, folder, err);
}

bool store_now_ms(Store *store, const char *location, int64_t *now_ms, Error *err) {
    if (store->ops->now_ms) return store->ops->now_ms(store, location, now_ms, err);
    *now_ms = system_clock()->now_ms(system_clock());
    return true;
}

bool store_grant(Store *store, const StoreGrant *grant, Error *err) {
    return !store->ops->grant || store->ops->grant(store, grant, err);
}

// An object store finds that a name is taken only when the file is finished. What has that name is then
// another's, and must not be deleted as this run's.
typedef struct {
    StoreWriter base;
    StoreWriter *inner;
    TextList *paths;
    const char *path;  // The very pointer that `paths` holds.
} RemoteWriter;

static bool remote_append(StoreWriter *base, Slice bytes, Error *err) {
    StoreWriter *inner = ((RemoteWriter *)base)->inner;
    return inner->append(inner, bytes, err);
}

static void forget_path(TextList *paths, const char *path) {
    size_t kept = 0;
    for (size_t i = 0; i < paths->count; i++)
        if (paths->items[i] != path) paths->items[kept++] = paths->items[i];
    paths->count = kept;
}

static bool remote_finish(StoreWriter *base, Error *err) {
    RemoteWriter *writer = (RemoteWriter *)base;
    bool ok = writer->inner->finish(writer->inner, err);
    if (!ok && err->cause == CAUSE_CONFLICT) forget_path(writer->paths, writer->path);
    free(writer);
    return ok;
}

static void remote_abort(StoreWriter *base) {
    StoreWriter *inner = ((RemoteWriter *)base)->inner;
    free(base);
    inner->abort(inner);
}

bool store_create(Store *store, const char *path, CreatedFiles *created, StoreWriter **out, Error *err) {
    if (!store->ops->create(store, path, out, err)) return false;
    const char *recorded = arena_strdup(created->arena, path);
    LIST_PUSH(created->arena, &created->paths, recorded);
    if (path_local(path)) return true;
    RemoteWriter *writer = heap_alloc(sizeof *writer);
    *writer = (RemoteWriter){{remote_append, remote_finish, remote_abort}, *out, &created->paths, recorded};
    *out = &writer->base;
    return true;
}

bool store_write_new(Store *store, const char *path, Slice bytes, CreatedFiles *created, Error *err) {
    StoreWriter *writer;
    if (!store_create(store, path, created, &writer, err)) return false;
    if (writer->append(writer, bytes, err)) return writer->finish(writer, err);
    writer->abort(writer);
    return false;
}

CommitOutcome store_put(Store *store, const char *path, Slice bytes, PutMode mode, Error *err) {
    return store->ops->put(store, path, bytes, mode, err);
}

CommitOutcome store_publish(Store *store, const char *draft, const char *path, Error *err) {
    return store->ops->publish(store, draft, path, err);
}

char *path_join(Arena *arena, const char *folder, const char *name) {
    size_t size = strlen(folder);
    if (size == 0) return arena_strdup(arena, name);
    while (size > 0 && folder[size - 1] == '/') size--;
    while (*name == '/') name++;
    size_t name_size = strlen(name);
    char *path = ARENA_NEW(arena, char, size + 1 + name_size + 1), *slash = mempcpy(path, folder, size);
    *slash = '/';
    memcpy(slash + 1, name, name_size + 1);
    return path;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_remote(const char *location) {
    return !path_local(location);
}
