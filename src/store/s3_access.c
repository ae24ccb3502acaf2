#include "store/s3_access.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "store/s3.h"

// Clients

static bool same_text(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_options(const HttpOptions *a, const HttpOptions *b) {
    return same_text(a->ca_file, b->ca_file) && same_text(a->proxy, b->proxy) &&
           a->connect_timeout_ms == b->connect_timeout_ms && a->stall_timeout_ms == b->stall_timeout_ms &&
           a->connections_max == b->connections_max;
}

static HttpClient *client_for(S3Store *store, HttpOptions options) {
    HttpClient *client = NULL;
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < store->clients.count; i++)
        if (same_options(&store->clients.items[i].options, &options)) client = store->clients.items[i].client;
    if (!client) {
        if (options.ca_file) options.ca_file = arena_strdup(&store->arena, options.ca_file);
        if (options.proxy) options.proxy = arena_strdup(&store->arena, options.proxy);
        client = http_client_new(store->env, &options);
        LIST_PUSH(&store->arena, &store->clients, (S3Client){options, client});
    }
    pthread_mutex_unlock(&store->lock);
    return client;
}

// Accesses

static void access_release(S3Access *access) {
    if (!access || atomic_fetch_sub(&access->users, 1) > 1) return;
    if (access->owns_credentials) aws_credentials_free(access->credentials);
    pthread_mutex_destroy(&access->grant_lock);
    arena_free(&access->arena);
    free(access);
}

// Without credentials as yet. NULL on failure.
static S3Access *access_new(S3Store *store, const Properties *properties, Error *err) {
    S3Access *access = heap_alloc(sizeof(S3Access));
    access->users = 1;
    pthread_mutex_init(&access->grant_lock, NULL);
    if (!s3_settings_parse(properties, &access->arena, &access->settings, err)) {
        access_release(access);
        return NULL;
    }
    properties_merge(&access->properties, properties, &access->arena);
    access->http = client_for(store, access->settings.http);
    return access;
}

// Waits for a refresh that is under way, so that the grant's context may be freed afterwards.
static void access_retire(S3Access *access) {
    if (!access) return;
    pthread_mutex_lock(&access->grant_lock);
    access->grant.refresh = NULL;
    pthread_mutex_unlock(&access->grant_lock);
    access_release(access);
}

bool s3_access_open(S3Store *store, Error *err) {
    pthread_mutex_init(&store->lock, NULL);
    store->grants.arena = store->buckets.arena = &store->arena;
    store->own = access_new(store, &store->properties, err);
    if (!store->own) return false;
    store->own->credentials = aws_credentials_new(store->env, &store->properties, "s3");
    store->own->owns_credentials = true;
    return true;
}

void s3_access_close(S3Store *store) {
    for (size_t i = 0; i < store->grants.entries.count; i++)
        access_release(store->grants.entries.items[i].pointer);
    access_release(store->own);
    for (size_t i = 0; i < store->clients.count; i++) http_client_free(store->clients.items[i].client);
    pthread_mutex_destroy(&store->lock);
}

// Grants

static bool keys_of(const Properties *properties, AwsKeys *out) {
    *out = (AwsKeys){.id = properties_get(properties, "s3.access-key-id"),
                     .secret = properties_get(properties, "s3.secret-access-key"),
                     .session_token = properties_get(properties, "s3.session-token")};
    const char *expiry = PROPERTY(properties, "s3.session-token-expires-at-ms", "expiration-time");
    if (expiry && !text_to_int64(slice_of_text(expiry), &out->expires_ms)) out->expires_ms = 0;
    return out->id && out->secret;
}

static bool refresh_keys(void *context, Arena *arena, AwsKeys *out, Error *err) {
    S3Access *access = context;
    const StoreGrant *grant = &access->grant;
    Properties fresh = {0};
    pthread_mutex_lock(&access->grant_lock);
    bool ok = grant->refresh ? grant->refresh(grant->context, grant->prefix, arena, &fresh, err)
                             : error_set(err, CAUSE_PERMISSION, "the catalog has withdrawn them");
    pthread_mutex_unlock(&access->grant_lock);
    if (ok && !keys_of(&fresh, out)) ok = error_set(err, CAUSE_PERMISSION, "the catalog gave none");
    if (!ok && err->cause == CAUSE_NOT_FOUND) err->cause = CAUSE_PERMISSION;  // The table, not a file.
    return ok || error_wrap(err, "cannot renew the keys for %s", grant->prefix);
}

static S3Access *access_of_grant(S3Store *store, const StoreGrant *grant, Error *err) {
    Arena scratch = {0};
    Properties merged = {0};
    properties_merge(&merged, &store->properties, &scratch);
    properties_merge(&merged, grant->properties, &scratch);
    S3Access *access = access_new(store, &merged, err);
    if (access) {
        access->grant = (StoreGrant){.prefix = arena_strdup(&access->arena, grant->prefix),
                                     .refresh = grant->refresh,
                                     .context = grant->context};
        AwsKeys keys;
        access->owns_credentials = keys_of(grant->properties, &keys);
        AwsKeySource *source = grant->refresh ? refresh_keys : NULL;
        access->credentials = access->owns_credentials
                                  ? aws_credentials_of(&keys, source, access, "the catalog")
                                  : store->own->credentials;
    }
    arena_free(&scratch);
    return access;
}

static void withdraw(S3Store *store, const void *context) {
    Arena scratch = {0};
    LIST(void *) withdrawn = {0};
    pthread_mutex_lock(&store->lock);
    for (size_t i = 0; i < store->grants.entries.count; i++) {
        MapEntry *entry = &store->grants.entries.items[i];
        if (!entry->pointer || ((S3Access *)entry->pointer)->grant.context != context) continue;
        LIST_PUSH(&scratch, &withdrawn, entry->pointer);
        entry->pointer = NULL;
    }
    pthread_mutex_unlock(&store->lock);
    for (size_t i = 0; i < withdrawn.count; i++) access_retire(withdrawn.items[i]);
    arena_free(&scratch);
}

bool s3_grant(Store *base, const StoreGrant *grant, Error *err) {
    S3Store *store = (S3Store *)base;
    if (!grant->properties) {
        withdraw(store, grant->context);
        return true;
    }
    const char *name = s3_prefix_reach(grant->prefix);
    if (!name) return true;
    Slice prefix = slice_of_text(name);
    while (prefix.size && name[prefix.size - 1] == '/') prefix.size--;
    S3Access *access = access_of_grant(store, grant, err);
    if (!access) return error_wrap(err, "the catalog's settings for %s", grant->prefix);
    pthread_mutex_lock(&store->lock);
    MapEntry *entry = map_insert(&store->grants, prefix, NULL);
    S3Access *replaced = entry->pointer;
    entry->pointer = access;
    pthread_mutex_unlock(&store->lock);
    access_retire(replaced);
    return true;
}

// Targets. These two run under the lock.

static S3Access *access_for(const S3Store *store, const char *name) {
    for (size_t size = strlen(name); store->grants.entries.count;) {
        const MapEntry *entry = map_find(&store->grants, slice_of(name, size));
        if (entry && entry->pointer) return entry->pointer;
        if (size == 0) break;
        const char *slash = memrchr(name, '/', size);
        size = slash ? (size_t)(slash - name) : 0;
    }
    return store->own;
}

static S3Bucket *bucket_for(S3Store *store, const S3Access *access, const char *name) {
    Buffer key = {0};
    buffer_printf(&key, "%s %s", access->settings.host ? access->settings.host : "", name);
    MapEntry *entry = map_insert(&store->buckets, buffer_slice(&key), NULL);
    buffer_free(&key);
    if (!entry->pointer) {
        S3Bucket *bucket = entry->pointer = ARENA_NEW(&store->arena, S3Bucket, 1);
        bucket->name = arena_strdup(&store->arena, name);
        pthread_mutex_init(&bucket->probe_lock, NULL);
    }
    return entry->pointer;
}

bool s3_target_find(Store *base, const char *location, S3Target *out, Error *err) {
    S3Store *store = (S3Store *)base;
    *out = (S3Target){.store = store, .location = location};
    const char *name = s3_bucket_and_key(location);
    if (!name) return error_set(err, CAUSE_UNSUPPORTED, "%s is not on S3", location);
    char bucket[300];
    size_t size = strcspn(name, "/");
    (void)snprintf(bucket, sizeof bucket, "%.*s", (int)MIN(size, sizeof bucket - 1), name);
    if (!s3_is_plain_name(bucket))
        return error_set(err, CAUSE_INVALID, "%s does not begin with the name of a bucket", location);
    out->key = name + size + (name[size] == '/');
    pthread_mutex_lock(&store->lock);
    out->access = access_for(store, name);
    out->access->users++;
    out->bucket = bucket_for(store, out->access, bucket);
    pthread_mutex_unlock(&store->lock);
    return true;
}

bool s3_target_find_file(Store *base, const char *location, S3Target *out, Error *err) {
    if (!s3_target_find(base, location, out, err)) return false;
    if (out->key[strspn(out->key, "/")]) return true;
    s3_target_release(out);
    return error_set(err, CAUSE_STORAGE, "%s is a bucket, not a file", location);
}

void s3_target_release(S3Target *target) {
    access_release(target->access);
    target->access = NULL;
}

void s3_bucket_move(const S3Target *target, const char *region) {
    pthread_mutex_lock(&target->store->lock);
    if (!same_text(target->bucket->region, region))
        target->bucket->region = arena_strdup(&target->store->arena, region);
    pthread_mutex_unlock(&target->store->lock);
}
