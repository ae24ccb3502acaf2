// Looking at names: a HEAD for a file, and failing that a listing for a folder.
//
// The listing also tells a missing file from a missing bucket, which a HEAD does not.
#include <stdlib.h>

#include "base/calendar.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/s3_ops.h"

enum { LOOKS_IN_FLIGHT_MAX = 256 };

typedef struct {
    StoreItem *item;  // NULL while idle.
    S3Target target;
    S3Request request;
} Look;

FileInfo s3_describe(const S3Bucket *bucket, const char *key, const char *etag, uint64_t size_bytes,
                     int64_t modified_ms) {
    modified_ms = floor_divide(modified_ms, 1000) * 1000;
    const char *version = etag ? etag + strspn(etag, "\"") : "";
    // Copies share an ETag, while an equal identity means the very same file.
    uint64_t identity[] = {hash_bytes(slice_of_text(bucket->name)), hash_bytes(slice_of_text(key)),
                           hash_bytes(slice_of(version, strcspn(version, "\""))), size_bytes,
                           *version ? 0 : (uint64_t)modified_ms};
    return (FileInfo){.size_bytes = size_bytes,
                      .modified_ms = modified_ms,
                      .identity = hash_bytes(slice_of(identity, sizeof identity))};
}

bool s3_size_of_head(const S3Request *head, uint64_t *size_bytes, Error *err) {
    const char *text = http_header(&head->call, "Content-Length");
    int64_t size = 0;
    if (!http_header(&head->call, "ETag") || !http_header_time_ms(&head->call, "Last-Modified") || !text ||
        !text_to_int64(slice_of_text(text), &size) || size < 0) {
        error_set(err, CAUSE_STORAGE, "cannot look at %s: the server's reply lacks its size, time or ETag",
                  head->target->location);
        return error_hint(err, "check s3.endpoint (or AWS_ENDPOINT_URL) and any proxy");
    }
    *size_bytes = (uint64_t)size;
    return true;
}

static void look_start(Store *base, Look *look, StoreItem *item, Arena *arena) {
    Error err;
    item->failure = NULL;
    if (!s3_target_find(base, item->path, &look->target, &err)) {
        store_item_fail(item, &err, arena);
        return;
    }
    look->item = item;
    if (!*look->target.key || text_ends_with(look->target.key, "/")) {
        s3_peek_submit(&look->request, &look->target);
    } else {
        look->request = (S3Request){.operation = S3_HEAD, .target = &look->target};
        s3_submit(&look->request);
    }
}

static bool look_describe(Look *look, FileInfo *out, Error *err) {
    S3Request *request = &look->request;
    if (!s3_wait(request, err)) return false;
    const S3Target *target = &look->target;
    if (request->operation == S3_LIST) {
        *out = s3_describe(target->bucket, path_join(&request->arena, target->key, ""), NULL, 0, 0);
        out->is_folder = true;
        return s3_peek_found(request) ||
               error_set(err, CAUSE_NOT_FOUND, "%s: no such file or folder", target->location);
    }
    uint64_t size_bytes = 0;
    if (!s3_size_of_head(request, &size_bytes, err)) return false;
    *out = s3_describe(target->bucket, target->key, http_header(&request->call, "ETag"), size_bytes,
                       http_header_time_ms(&request->call, "Last-Modified"));
    return true;
}

// Keys that are good for one prefix are denied the prefix's own name, and some servers answer for a folder as
// if it were a file, though without an ETag.
static bool may_be_folder(const S3Request *head) {
    if (!head->failure) return !http_header(&head->call, "ETag");
    return head->failure->cause == CAUSE_NOT_FOUND || strcmp(head->code, "AccessDenied") == 0;
}

static void look_advance(Look *look, Arena *arena) {
    S3Request *request = &look->request;
    StoreItem *item = look->item;
    if (!s3_advance(request)) return;
    Error err;
    bool ok = look_describe(look, &item->info, &err);
    bool goes_on = request->operation == S3_HEAD && !item->must_be_file && may_be_folder(request);
    if (ok) {
        item->info.name = path_name(item->path);
        item->failure = NULL;
    } else if (!item->failure && !(goes_on && err.cause == CAUSE_NOT_FOUND)) {
        store_item_fail(item, &err, arena);  // It stands unless a folder is found.
    }
    s3_request_free(request);
    if (goes_on) {
        s3_peek_submit(request, &look->target);
    } else {
        s3_target_release(&look->target);
        look->item = NULL;
    }
}

void s3_stat_many(Store *base, StoreItem *items, size_t count, Arena *arena) {
    size_t look_count = MIN(count, LOOKS_IN_FLIGHT_MAX), started = 0;
    Look *looks = heap_alloc(MAX(look_count, 1) * sizeof(Look));
    for (bool is_busy = true; is_busy;) {
        is_busy = false;
        for (Look *look = looks; look < looks + look_count; look++) {
            if (look->item) look_advance(look, arena);
            while (!look->item && started < count) look_start(base, look, &items[started++], arena);
            is_busy |= look->item != NULL;
        }
    }
    free(looks);
}

bool s3_stat(Store *base, const char *path, FileInfo *out, Error *err) {
    Arena arena = {0};
    StoreItem item = {.path = path};
    s3_stat_many(base, &item, 1, &arena);
    if (item.failure) {
        *err = *item.failure;
    } else {
        *out = item.info;
    }
    arena_free(&arena);
    return !item.failure;
}
