#include "store/s3.h"

#include <stdlib.h>
#include <strings.h>

#include "store/s3_ops.h"

bool s3_takes(const char *location) {
    static const char *const schemes[] = {"s3://", "s3a://", "s3n://"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (strncasecmp(location, schemes[i], strlen(schemes[i])) == 0) return true;
    return false;
}

const char *s3_bucket_and_key(const char *location) {
    return s3_takes(location) ? strstr(location, "://") + strlen("://") : NULL;
}

const char *s3_prefix_reach(const char *prefix) {
    return strcmp(prefix, "s3") == 0 ? "" : s3_bucket_and_key(prefix);
}

static void s3_close(Store *base) {
    S3Store *store = (S3Store *)base;
    s3_access_close(store);
    arena_free(&store->arena);
    free(store);
}

bool store_s3_open(Env *env, const Properties *properties, Store **out, Error *err) {
    static const StoreOps ops = {
        .read_submit = s3_read_submit,
        .read_wait = s3_read_wait,
        .stat = s3_stat,
        .list = s3_list,
        .create = s3_create,
        .put = s3_put,
        .publish = s3_publish,
        .remove = s3_remove,
        .close = s3_close,
        .stat_many = s3_stat_many,
        .remove_many = s3_remove_many,
        .list_tree = s3_list_tree,
        .check_exclusive = s3_check_exclusive,
        .now_ms = s3_now_ms,
        .grant = s3_grant,
    };
    S3Store *store = heap_alloc(sizeof(S3Store));
    store->base.ops = &ops;
    store->env = env;
    if (properties) properties_merge(&store->properties, properties, &store->arena);
    if (!s3_access_open(store, err)) {
        s3_close(&store->base);
        return false;
    }
    *out = &store->base;
    return true;
}
