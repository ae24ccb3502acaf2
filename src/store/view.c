// Read-only views of another store: as it is, or with one prefix read as another.
#include <stdlib.h>

#include "store/store.h"

typedef struct {
    Store base;
    Store *inner;
    const char *from, *to;  // NULL if nothing is mapped.
    bool is_lifted;         // Writes pass through.
    Arena arena;
} View;

typedef struct {
    Arena arena;
    ReadBatch batch;
    bool any_mapped;
} MappedBatch;

static const char *plain_spelling(const char *location) {
    const char *path = path_local(location);
    return path ? path : location;
}

// What follows `prefix` in `location`: nothing, or a slash and more. NULL if it does not lie under it.
static const char *rest_after(const char *location, const char *prefix) {
    location = plain_spelling(location);
    prefix = plain_spelling(prefix);
    size_t size = strlen(prefix);
    while (size > 0 && prefix[size - 1] == '/') size--;
    if (strncmp(location, prefix, size) != 0) return NULL;
    return location[size] == '/' || location[size] == '\0' ? location + size : NULL;
}

// Returns `location` itself if it is not mapped.
static const char *view_map(const View *view, const char *location, Arena *arena) {
    const char *rest = view->from ? rest_after(location, view->from) : NULL;
    if (!rest || (rest_after(view->to, view->from) && rest_after(location, view->to))) return location;
    return *rest ? path_join(arena, view->to, rest) : view->to;
}

// The inner error names the file that was tried; this adds why it was.
static void explain_mapping(const View *view, Error *err) {
    error_wrap(err, "with %s read as %s", view->from, view->to);
}

static void view_read_submit(Store *store, ReadBatch *batch) {
    const View *view = (View *)store;
    MappedBatch *mapped = heap_alloc(sizeof(MappedBatch));
    StoreRead *reads = ARENA_NEW(&mapped->arena, StoreRead, batch->count);
    for (size_t i = 0; i < batch->count; i++) {
        reads[i] = batch->reads[i];
        reads[i].path = view_map(view, reads[i].path, &mapped->arena);
        mapped->any_mapped |= reads[i].path != batch->reads[i].path;
    }
    mapped->batch = (ReadBatch){.reads = reads, .count = batch->count};
    batch->pending = mapped;
    view->inner->ops->read_submit(view->inner, &mapped->batch);
}

static bool view_read_wait(Store *store, ReadBatch *batch, Error *err) {
    const View *view = (View *)store;
    MappedBatch *mapped = batch->pending;
    mapped->batch.is_unwanted = batch->is_unwanted;
    bool ok = view->inner->ops->read_wait(view->inner, &mapped->batch, err);
    if (!ok && mapped->any_mapped) explain_mapping(view, err);
    for (size_t i = 0; i < batch->count; i++) {
        batch->reads[i].got = mapped->batch.reads[i].got;
        batch->reads[i].file_size = mapped->batch.reads[i].file_size;
    }
    arena_free(&mapped->arena);
    free(mapped);
    batch->pending = NULL;
    return ok;
}

static bool view_stat(Store *store, const char *path, FileInfo *out, Error *err) {
    const View *view = (View *)store;
    Arena scratch = {0};
    const char *mapped = view_map(view, path, &scratch);
    bool ok = store_stat(view->inner, mapped, out, err);
    if (ok) out->name = path_name(path);
    if (!ok && mapped != path) explain_mapping(view, err);
    arena_free(&scratch);
    return ok;
}

static bool view_list(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err) {
    const View *view = (View *)store;
    Arena scratch = {0};
    const char *mapped = view_map(view, folder, &scratch);
    bool ok = store_list(view->inner, mapped, visit, context, err);
    if (!ok && mapped != folder) explain_mapping(view, err);
    arena_free(&scratch);
    return ok;
}

static bool view_list_tree(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err) {
    const View *view = (View *)store;
    Arena scratch = {0};
    bool ok = store_list_tree(view->inner, view_map(view, folder, &scratch), visit, context, err);
    arena_free(&scratch);
    return ok;
}

static void view_stat_many(Store *store, StoreItem *items, size_t count, Arena *arena) {
    const View *view = (View *)store;
    StoreItem *mapped = ARENA_NEW(arena, StoreItem, count);
    for (size_t i = 0; i < count; i++)
        mapped[i] = (StoreItem){view_map(view, items[i].path, arena), .must_be_file = items[i].must_be_file};
    store_stat_many(view->inner, mapped, count, arena);
    for (size_t i = 0; i < count; i++) {
        items[i].info = mapped[i].info;
        items[i].info.name = path_name(items[i].path);
        items[i].failure = mapped[i].failure;
    }
}

static bool view_now_ms(Store *store, const char *location, int64_t *now_ms, Error *err) {
    const View *view = (View *)store;
    Arena scratch = {0};
    bool ok = store_now_ms(view->inner, view_map(view, location, &scratch), now_ms, err);
    arena_free(&scratch);
    return ok;
}

static bool view_grant(Store *store, const StoreGrant *grant, Error *err) {
    return store_grant(((View *)store)->inner, grant, err);
}

static const char *view_resolve(Store *store, const char *path, Arena *arena) {
    const View *view = (View *)store;
    return store_resolve(view->inner, view_map(view, path, arena), arena);
}

static bool check_writable(const View *view, const char *path, Error *err) {
    return view->is_lifted ||
           error_set(err, CAUSE_REFUSED, "cannot change %s: the table is open for reading only", path);
}

static bool view_create(Store *store, const char *path, StoreWriter **out, Error *err) {
    const View *view = (View *)store;
    return check_writable(view, path, err) && view->inner->ops->create(view->inner, path, out, err);
}

static CommitOutcome view_put(Store *store, const char *path, Slice bytes, PutMode mode, Error *err) {
    const View *view = (View *)store;
    return check_writable(view, path, err) ? store_put(view->inner, path, bytes, mode, err) : COMMIT_REJECTED;
}

static CommitOutcome view_publish(Store *store, const char *draft, const char *path, Error *err) {
    const View *view = (View *)store;
    return check_writable(view, path, err) ? store_publish(view->inner, draft, path, err) : COMMIT_REJECTED;
}

static bool view_remove(Store *store, const char *path, Error *err) {
    const View *view = (View *)store;
    return check_writable(view, path, err) && view->inner->ops->remove(view->inner, path, err);
}

static void view_remove_many(Store *store, StoreItem *items, size_t count, Arena *arena) {
    const View *view = (View *)store;
    if (view->is_lifted) {
        store_remove_many(view->inner, items, count, arena);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        Error refusal;
        check_writable(view, items[i].path, &refusal);
        store_item_fail(&items[i], &refusal, arena);
    }
}

static bool view_check_exclusive(Store *store, const char *folder, Error *err) {
    const View *view = (View *)store;
    return check_writable(view, folder, err) && store_check_exclusive(view->inner, folder, err);
}

static void view_close(Store *store) {
    arena_free(&((View *)store)->arena);
    free(store);
}

Store *store_read_only_new(Store *inner) {
    static const StoreOps ops = {
        .read_submit = view_read_submit,
        .read_wait = view_read_wait,
        .stat = view_stat,
        .list = view_list,
        .create = view_create,
        .put = view_put,
        .publish = view_publish,
        .remove = view_remove,
        .resolve = view_resolve,
        .close = view_close,
        .stat_many = view_stat_many,
        .remove_many = view_remove_many,
        .list_tree = view_list_tree,
        .check_exclusive = view_check_exclusive,
        .now_ms = view_now_ms,
        .grant = view_grant,
    };
    View *view = heap_alloc(sizeof(View));
    view->base.ops = &ops;
    view->inner = inner;
    return &view->base;
}

void store_read_only_lift(Store *store) {
    View *view = (View *)store;
    assert(store->ops->close == view_close && !view->from);
    view->is_lifted = true;
}

Store *store_prefix_map_new(Store *inner, const char *from, const char *to) {
    View *view = (View *)store_read_only_new(inner);
    view->from = arena_strdup(&view->arena, from);
    view->to = arena_strdup(&view->arena, to);
    return &view->base;
}
