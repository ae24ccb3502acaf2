// The store for local and mounted file systems. It holds no state but its pool.
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "store/local_ops.h"

const char *local_path_of(const char *location, Error *err) {
    const char *path = path_local(location);
    if (!path) {
        error_set(err, CAUSE_UNSUPPORTED, "%s is not on a local file system", location);
    } else if (strlen(path) >= PATH_MAX) {
        error_from_errno(err, ENAMETOOLONG, "%s", location);
        return NULL;
    }
    return path;
}

static const char *local_resolve(Store *store, const char *location, Arena *arena) {
    (void)store;
    const char *path = path_local(location);
    if (!path) return location;
    char real[PATH_MAX], *known = arena_strdup(arena, path);
    size_t size = strlen(known);
    while (!realpath(size ? known : ".", real)) {
        if (!size) return path;
        while (size && known[size - 1] == '/') size--;
        while (size && known[size - 1] != '/') size--;
        known[size] = '\0';
    }
    return path[size] ? path_join(arena, real, path + size) : arena_strdup(arena, real);
}

static void local_close(Store *store) {
    free(store);
}

Store *store_local_new_parallel(Pool *pool) {
    static const StoreOps ops = {
        .read_submit = local_read_submit,
        .read_wait = local_read_wait,
        .stat = local_stat,
        .list = local_list,
        .create = local_create,
        .put = local_put,
        .publish = local_publish,
        .remove = local_remove,
        .resolve = local_resolve,
        .close = local_close,
        .stat_many = local_stat_many,
    };
    LocalStore *store = heap_alloc(sizeof *store);
    *store = (LocalStore){{&ops}, pool};
    return &store->base;
}

Store *store_local_new(void) {
    return store_local_new_parallel(NULL);
}
