#include "store/s3_share.h"

#include "store/s3.h"
#include "store/s3_access.h"

// Those of s3_settings.c that name no identity and no local file.
static const char *const SHARED_KEYS[] = {
    "s3.anonymous",
    "s3.proxy-uri",
    "http-client.proxy-endpoint",
    "s3.connect-timeout",
    "http-client.apache.connection-timeout-ms",
    "s3.request-timeout",
    "http-client.apache.socket-timeout-ms",
    "s3.max-connections",
    "http-client.apache.max-connections",
    "s3.retry.num-retries",
    "s3.multipart.part-size-bytes",
    "s3.sse.type",
    "s3.sse.key",
    "s3.sse.md5",
    "s3.acl",
    "s3.write.storage-class",
};

static void set_if_there(Properties *properties, const char *key, const char *value, Arena *arena) {
    if (value) properties_set(properties, key, value, arena);
}

// The address may have come from this machine's environment or profile.
static void share_settings(const S3Access *access, Arena *arena, Properties *out) {
    const S3Settings *settings = &access->settings;
    for (size_t i = 0; i < COUNT_OF(SHARED_KEYS); i++)
        set_if_there(out, SHARED_KEYS[i], properties_get(&access->properties, SHARED_KEYS[i]), arena);
    properties_set(out, "s3.region", settings->region, arena);
    properties_set(out, "s3.path-style-access", settings->is_path_style ? "true" : "false", arena);
    if (settings->host)
        properties_set(out, "s3.endpoint", arena_printf(arena, "%s://%s", settings->scheme, settings->host),
                       arena);
}

static bool share_keys(const S3Access *access, Arena *arena, Properties *out, Error *err) {
    AwsKeys keys;
    if (access->settings.is_anonymous) return true;
    if (!aws_keys_get(access->credentials, arena, &keys, err)) return false;
    properties_set(out, "s3.access-key-id", keys.id, arena);
    properties_set(out, "s3.secret-access-key", keys.secret, arena);
    set_if_there(out, "s3.session-token", keys.session_token, arena);
    return true;
}

static bool has_prefix(const SharedAccesses *list, const char *prefix) {
    for (size_t i = 0; i < list->count; i++) {
        const char *known = list->items[i].prefix;
        if (known && prefix ? strcmp(known, prefix) == 0 : known == prefix) return true;
    }
    return false;
}

bool s3_share(Store *router, const char *location, bool with_keys, Arena *arena, SharedAccesses *list,
              Error *err) {
    if (!s3_takes(location)) return true;
    Store *s3 = store_router_s3(router, err);
    S3Target target;
    if (!s3 || !s3_target_find(s3, location, &target, err)) return false;
    const char *prefix = target.access->grant.prefix;
    bool ok = true;
    if (!has_prefix(list, prefix)) {
        SharedAccess shared = {.prefix = arena_strdup_or_null(arena, prefix)};
        share_settings(target.access, arena, &shared.properties);
        ok = !with_keys || share_keys(target.access, arena, &shared.properties, err);
        if (ok) LIST_PUSH(arena, list, shared);
    }
    s3_target_release(&target);
    return ok;
}

bool s3_share_open(Env *env, const SharedAccesses *list, Store **out, Error *err) {
    const Properties *own = NULL;
    for (size_t i = 0; i < list->count; i++)
        if (!list->items[i].prefix) own = &list->items[i].properties;
    *out = store_router_new(env, own);
    for (size_t i = 0; i < list->count; i++) {
        const SharedAccess *access = &list->items[i];
        StoreGrant grant = {.prefix = access->prefix, .properties = &access->properties};
        if (access->prefix && !store_grant(*out, &grant, err)) return false;
    }
    return true;
}
