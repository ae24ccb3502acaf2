// router.c: sends each location to the store that has it, and counts and paces the bytes.
#include <pthread.h>
#include <stdlib.h>

#include "base/turns.h"
#include "store/s3.h"

typedef struct {
    Store base;
    Env *env;
    Arena arena;
    Properties properties;
    Store *local;
    pthread_mutex_t lock;
    Store *_Atomic s3;  // Opened when first needed, so that its settings cannot fail local work.
} Router;

// The reads of one batch that go to one store.
typedef struct {
    Store *store;
    ReadBatch batch;
} Leg;

typedef struct {
    Arena arena;
    LIST(Leg) legs;
    Error *failure;  // Of a read that has no store.
} Journey;

typedef struct {
    StoreWriter base;
    StoreWriter *inner;
    const Router *router;
} PacedWriter;

static Store *open_s3(Router *router, Error *err) {
    if (router->s3) return router->s3;
    Store *opened = NULL;
    pthread_mutex_lock(&router->lock);
    if (!router->s3 && store_s3_open(router->env, &router->properties, &opened, err)) router->s3 = opened;
    pthread_mutex_unlock(&router->lock);
    return router->s3;
}

Store *store_router_s3(Store *router, Error *err) {
    return open_s3((Router *)router, err);
}

// NULL if no store takes the location. A store stays open as long as the router.
static Store *route(Store *store, const char *location, Error *err) {
    if (path_local(location)) return ((Router *)store)->local;
    if (s3_takes(location)) return open_s3((Router *)store, err);
    error_set(err, CAUSE_UNSUPPORTED, "%s is not on a local file system or on S3", location);
    return NULL;
}

static void pass_bytes(const Router *router, uint64_t size_bytes, bool is_written) {
    Traffic *traffic = router->env->traffic;
    if (!traffic) return;
    *(is_written ? &traffic->written_bytes : &traffic->read_bytes) += size_bytes;
    pace_wait(&traffic->byte_pace, size_bytes, router->env->cancelled);
}

static void router_read_submit(Store *store, ReadBatch *batch) {
    Journey *journey = batch->pending = heap_alloc(sizeof(Journey));
    Error err;
    for (size_t i = 0; i < batch->count; i++) {
        Store *to = route(store, batch->reads[i].path, &err);
        if (!to) {
            journey->failure = memcpy(ARENA_NEW(&journey->arena, Error, 1), &err, sizeof err);
            journey->legs.count = 0;
            return;
        }
        if (!journey->legs.count || journey->legs.items[journey->legs.count - 1].store != to)
            LIST_PUSH(&journey->arena, &journey->legs, (Leg){to, {.reads = &batch->reads[i]}});
        journey->legs.items[journey->legs.count - 1].batch.count++;
    }
    for (size_t i = 0; i < journey->legs.count; i++) {
        Leg *leg = &journey->legs.items[i];
        leg->store->ops->read_submit(leg->store, &leg->batch);
    }
}

// Bytes are paid for once they have come, since a read may ask for more than the file has.
static bool router_read_wait(Store *store, ReadBatch *batch, Error *err) {
    Journey *journey = batch->pending;
    bool ok = !journey->failure;
    if (!ok) *err = *journey->failure;
    Turns *turns = turn_give();
    for (size_t i = 0; i < journey->legs.count; i++) {
        Leg *leg = &journey->legs.items[i];
        Error later;
        leg->batch.is_unwanted = batch->is_unwanted || !ok;
        ok = leg->store->ops->read_wait(leg->store, &leg->batch, ok ? err : &later) && ok;
    }
    turn_take(turns);
    arena_free(&journey->arena);
    free(journey);
    batch->pending = NULL;
    uint64_t size_bytes = 0;
    for (size_t i = 0; ok && i < batch->count; i++) size_bytes += batch->reads[i].got;
    pass_bytes((Router *)store, size_bytes, false);
    return ok;
}

static bool router_stat(Store *store, const char *path, FileInfo *out, Error *err) {
    Store *to = route(store, path, err);
    return to && store_stat(to, path, out, err);
}

static bool router_list(Store *store, const char *folder, FileVisitor *visit, void *context, Error *err) {
    Store *to = route(store, folder, err);
    return to && store_list(to, folder, visit, context, err);
}

static bool router_list_tree(Store *store, const char *folder, FileVisitor *visit, void *context,
                             Error *err) {
    Store *to = route(store, folder, err);
    return to && store_list_tree(to, folder, visit, context, err);
}

static bool paced_append(StoreWriter *base, Slice bytes, Error *err) {
    PacedWriter *writer = (PacedWriter *)base;
    pass_bytes(writer->router, bytes.size, true);
    return writer->inner->append(writer->inner, bytes, err);
}

static bool paced_finish(StoreWriter *base, Error *err) {
    StoreWriter *inner = ((PacedWriter *)base)->inner;
    free(base);
    Turns *turns = turn_give();
    bool ok = inner->finish(inner, err);
    turn_take(turns);
    return ok;
}

static void paced_abort(StoreWriter *base) {
    StoreWriter *inner = ((PacedWriter *)base)->inner;
    free(base);
    inner->abort(inner);
}

static bool router_create(Store *store, const char *path, StoreWriter **out, Error *err) {
    Store *to = route(store, path, err);
    StoreWriter *inner;
    if (!to || !to->ops->create(to, path, &inner, err)) return false;
    PacedWriter *writer = heap_alloc(sizeof *writer);
    *writer = (PacedWriter){{paced_append, paced_finish, paced_abort}, inner, (Router *)store};
    *out = &writer->base;
    return true;
}

static CommitOutcome router_put(Store *store, const char *path, Slice bytes, PutMode mode, Error *err) {
    Store *to = route(store, path, err);
    if (!to) return COMMIT_REJECTED;
    pass_bytes((Router *)store, bytes.size, true);
    return store_put(to, path, bytes, mode, err);
}

static CommitOutcome router_publish(Store *store, const char *draft, const char *path, Error *err) {
    Store *to = route(store, path, err);
    return to ? store_publish(to, draft, path, err) : COMMIT_REJECTED;
}

static bool router_remove(Store *store, const char *path, Error *err) {
    Store *to = route(store, path, err);
    return to && to->ops->remove(to, path, err);
}

typedef void BatchCall(Store *store, StoreItem *items, size_t count, Arena *arena);

// Hands each run of items that share a store to that store.
static void route_items(Store *store, BatchCall *call, StoreItem *items, size_t count, Arena *arena) {
    for (size_t first = 0, end; first < count; first = end) {
        Error err;
        Store *to = route(store, items[first].path, &err);
        for (end = first + 1; to && end < count && route(store, items[end].path, &err) == to;) end++;
        if (to)
            call(to, items + first, end - first, arena);
        else
            store_item_fail(&items[first], &err, arena);
    }
}

static void router_stat_many(Store *store, StoreItem *items, size_t count, Arena *arena) {
    route_items(store, store_stat_many, items, count, arena);
}

static void router_remove_many(Store *store, StoreItem *items, size_t count, Arena *arena) {
    route_items(store, store_remove_many, items, count, arena);
}

static const char *router_resolve(Store *store, const char *path, Arena *arena) {
    return path_local(path) ? store_resolve(((Router *)store)->local, path, arena) : path;
}

static bool router_check_exclusive(Store *store, const char *folder, Error *err) {
    Store *to = route(store, folder, err);
    return to && store_check_exclusive(to, folder, err);
}

static bool router_now_ms(Store *store, const char *location, int64_t *now_ms, Error *err) {
    Store *to = route(store, location, err);
    return to && store_now_ms(to, location, now_ms, err);
}

static bool router_grant(Store *store, const StoreGrant *grant, Error *err) {
    Router *router = (Router *)store;
    if (!grant->properties) return !router->s3 || store_grant(router->s3, grant, err);
    if (!s3_prefix_reach(grant->prefix)) return true;
    return open_s3(router, err) && store_grant(router->s3, grant, err);
}

static void router_close(Store *store) {
    Router *router = (Router *)store;
    store_close(router->local);
    store_close(router->s3);
    pthread_mutex_destroy(&router->lock);
    arena_free(&router->arena);
    free(router);
}

Store *store_router_new(Env *env, const Properties *properties) {
    static const StoreOps ops = {
        .read_submit = router_read_submit,
        .read_wait = router_read_wait,
        .stat = router_stat,
        .list = router_list,
        .create = router_create,
        .put = router_put,
        .publish = router_publish,
        .remove = router_remove,
        .resolve = router_resolve,
        .close = router_close,
        .stat_many = router_stat_many,
        .remove_many = router_remove_many,
        .list_tree = router_list_tree,
        .check_exclusive = router_check_exclusive,
        .now_ms = router_now_ms,
        .grant = router_grant,
    };
    Router *router = heap_alloc(sizeof *router);
    *router = (Router){.base = {&ops}, .env = env, .local = store_local_new_parallel(env->pool)};
    pthread_mutex_init(&router->lock, NULL);
    properties_merge(&router->properties, properties, &router->arena);
    return &router->base;
}
