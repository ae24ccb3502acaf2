// Deleting: a thousand keys in a request where that is safe, and otherwise one.
#include <stdlib.h>

#include "base/text.h"
#include "store/s3_ops.h"

enum { BULK_KEYS_MAX = 1000, SINGLES_IN_FLIGHT_MAX = 64 };

typedef struct {
    StoreItem *item;
    S3Target target;
    bool is_settled;
} Removal;

static bool is_gone(const S3Request *request) {
    return !request->failure || request->failure->cause == CAUSE_NOT_FOUND;
}

bool s3_remove(Store *base, const char *path, Error *err) {
    S3Target target;
    if (!s3_target_find_file(base, path, &target, err)) return false;
    S3Request request = {.operation = S3_DELETE, .target = &target};
    bool ok = s3_call(&request, err) || is_gone(&request);
    s3_request_free(&request);
    s3_target_release(&target);
    return ok;
}

// XML cannot carry every key. Some servers also tidy those in it, and would then delete another file.
static bool suits_bulk(const char *key) {
    Slice text = slice_of_text(key);
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] < ' ') return false;
    return utf8_is_valid(text) && !strstr(key, "\xEF\xBF\xBE") && !strstr(key, "\xEF\xBF\xBF") &&
           !strchr(" /", *key) && !strchr(" /.", key[text.size - 1]) && !strstr(key, "//") &&
           !strstr(key, "./");
}

static void settle(Removal *removal, const Error *failure, Arena *arena) {
    removal->is_settled = true;
    if (failure) store_item_fail(removal->item, failure, arena);
}

// A key that failed is left to a request of its own, which is tried again or explained like any other.
static void settle_by_reply(const S3Request *request, const Map *keys, Arena *arena) {
    for (const XmlNode *result = request->document->first_child; result; result = result->next) {
        const char *key = xml_text(result, "Key");
        const MapEntry *entry = key ? map_find(keys, slice_of_text(key)) : NULL;
        if (entry && strcmp(result->name, "Deleted") == 0) settle(entry->pointer, NULL, arena);
    }
}

// If the store is failing, a thousand more requests would not help.
static void settle_by_failure(const S3Request *request, const Map *keys, Arena *arena) {
    int status = request->call.ending == HTTP_ANSWERED ? request->call.status : 0;
    if (status == 400 || status == 403 || status == 405 || status == 501) return;
    for (size_t i = 0; i < keys->entries.count; i++) {
        Removal *removal = keys->entries.items[i].pointer;
        Error err = *request->failure;
        if (&removal->target != request->target) error_wrap(&err, "%s is among others", removal->item->path);
        settle(removal, &err, arena);
    }
}

// Takes a run of removals that share a bucket and keys, and returns its length.
static size_t remove_in_bulk(Removal *removals, size_t count, Arena *arena) {
    const S3Target *first = &removals[0].target;
    S3Request request = {.operation = S3_DELETE_MANY, .target = first, .query = "delete="};
    Map keys = {.arena = &request.arena};
    Buffer body = {0};
    buffer_printf(&body, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    size_t taken = 0;
    for (; taken < count; taken++) {
        const S3Target *target = &removals[taken].target;
        if (target->bucket != first->bucket || target->access != first->access) break;
        if (!target->access || !suits_bulk(target->key)) continue;
        bool is_new;
        map_insert(&keys, slice_of_text(target->key), &is_new)->pointer = &removals[taken];
        if (is_new)
            buffer_printf(&body, "<Object><Key>%s</Key></Object>", xml_escape(target->key, &request.arena));
    }
    buffer_printf(&body, "</Delete>");
    if (keys.entries.count > 1) {
        request.call.body = buffer_slice(&body);
        s3_add_header(&request, "Content-MD5", s3_md5_base64(request.call.body, &request.arena));
        s3_add_header(&request, "Content-Type", "application/xml");
        Error err;
        (s3_call(&request, &err) ? settle_by_reply : settle_by_failure)(&request, &keys, arena);
    }
    s3_request_free(&request);
    buffer_free(&body);
    return taken;
}

// Takes as many as may be in flight, and returns how far it got.
static size_t remove_singly(Removal *removals, size_t count, Arena *arena) {
    S3Request *requests = heap_alloc(SINGLES_IN_FLIGHT_MAX * sizeof(S3Request));
    Removal *chosen[SINGLES_IN_FLIGHT_MAX];
    size_t taken = 0, sent = 0;
    for (; taken < count && sent < SINGLES_IN_FLIGHT_MAX; taken++) {
        if (removals[taken].is_settled) continue;
        chosen[sent] = &removals[taken];
        requests[sent] = (S3Request){.operation = S3_DELETE, .target = &removals[taken].target};
        s3_submit(&requests[sent++]);
    }
    for (size_t ended = 0; ended < sent;) {
        ended = 0;
        for (size_t i = 0; i < sent; i++) ended += s3_advance(&requests[i]);
    }
    for (size_t i = 0; i < sent; i++) {
        settle(chosen[i], is_gone(&requests[i]) ? NULL : requests[i].failure, arena);
        s3_request_free(&requests[i]);
    }
    free(requests);
    return taken;
}

static void remove_some(Store *base, StoreItem *items, size_t count, Arena *arena) {
    Removal *removals = heap_alloc(count * sizeof(Removal));
    for (size_t i = 0; i < count; i++) {
        Error err;
        removals[i].item = &items[i];
        items[i].failure = NULL;
        if (!s3_target_find_file(base, items[i].path, &removals[i].target, &err))
            settle(&removals[i], &err, arena);
    }
    for (size_t done = 0; done < count;) done += remove_in_bulk(removals + done, count - done, arena);
    for (size_t done = 0; done < count;) done += remove_singly(removals + done, count - done, arena);
    for (size_t i = 0; i < count; i++) s3_target_release(&removals[i].target);
    free(removals);
}

// In turn: S3 counts each key against the 3,500 writes a second that a prefix may have.
void s3_remove_many(Store *base, StoreItem *items, size_t count, Arena *arena) {
    for (size_t done = 0; done < count; done += BULK_KEYS_MAX)
        remove_some(base, items + done, MIN(count - done, BULK_KEYS_MAX), arena);
}
