#include "catalog/rest_access.h"

#include "base/text.h"
#include "catalog/rest_url.h"
#include "store/s3.h"

#define KEY_ID "s3.access-key-id"
#define ENDPOINT "s3.endpoint"

static const char *const KEYS[] = {KEY_ID, "s3.secret-access-key", "s3.session-token",
                                   "s3.session-token-expires-at-ms"};
// A server may say no more than this: not which local files to read, whom to trust, or what role to assume.
static const char *const SETTINGS[] = {ENDPOINT,
                                       "s3.region",
                                       "client.region",
                                       "s3.path-style-access",
                                       "s3.force-virtual-addressing",
                                       "s3.sse.type",
                                       "s3.sse.key",
                                       "s3.sse.md5",
                                       "s3.acl",
                                       "s3.write.storage-class"};

// The store's properties

static void take_settings(const Properties *from, Properties *out, Arena *arena) {
    // The store would otherwise prefer an "s3.region" of an earlier layer.
    const char *region = properties_get(from, "client.region");
    if (region) properties_set(out, "s3.region", region, arena);
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const char *value = properties_get(from, SETTINGS[i]);
        if (value) properties_set(out, SETTINGS[i], value, arena);
    }
}

// Keys come as a set: a session token from an earlier layer would spoil them.
static void take_layer(const Properties *from, Properties *out, Arena *arena) {
    take_settings(from, out, arena);
    for (size_t i = 0; properties_get(from, KEY_ID) && i < COUNT_OF(KEYS); i++) {
        const char *value = properties_get(from, KEYS[i]);
        properties_set(out, KEYS[i], value ? value : "", arena);
    }
}

// The user's own keys are for the endpoint that the user names.
static void keep_own_endpoint(const RestClient *client, Properties *out, Arena *arena) {
    if (properties_get(out, KEY_ID) || !properties_get(out, ENDPOINT)) return;
    const char *own = aws_endpoint(&client->own, "s3", arena);
    if (own) properties_set(out, ENDPOINT, own, arena);
}

// NULL if the credential is not for S3.
static const char *reach_of(json_object *credential) {
    const char *prefix = json_text(credential, "prefix");
    return prefix ? s3_prefix_reach(prefix) : NULL;
}

static bool covers(json_object *credential, const char *location) {
    const char *reach = reach_of(credential);
    return reach && text_starts_with(s3_prefix_reach(location), reach);
}

static json_object *best_credential(json_object *reply, const char *location) {
    json_object *all = json_member(reply, "storage-credentials"), *best = NULL;
    for (size_t i = 0; i < json_length(all); i++) {
        json_object *credential = json_object_array_get_idx(all, i);
        if (covers(credential, location) && (!best || strlen(reach_of(credential)) > strlen(reach_of(best))))
            best = credential;
    }
    return best;
}

static void take_config(json_object *holder, Properties *out, Arena *arena) {
    Properties config = {0};
    rest_reply_properties(json_member(holder, "config"), &config, arena);
    take_layer(&config, out, arena);
}

static Properties properties_for(const RestClient *client, json_object *reply, const char *location,
                                 Arena *arena) {
    Properties properties = {0};
    take_layer(&client->served, &properties, arena);
    take_config(reply, &properties, arena);
    take_config(best_credential(reply, location), &properties, arena);
    keep_own_endpoint(client, &properties, arena);
    return properties;
}

// Refreshing

const char *rest_access_token(RestAccess *access, Arena *arena) {
    pthread_mutex_lock(&access->lock);
    const char *token = arena_strdup_or_null(arena, access->token);
    pthread_mutex_unlock(&access->lock);
    return token;
}

static bool refresh_by_route(RestAccess *access, const char *prefix, Arena *arena, Properties *out) {
    RestRequest request = {.table_token = rest_access_token(access, arena)};
    pthread_mutex_lock(&access->lock);
    if (access->credentials_url) request.url = arena_strdup(arena, access->credentials_url);
    properties_merge(out, &access->settings, arena);
    pthread_mutex_unlock(&access->lock);
    json_object *reply = NULL;
    Error ignored;  // Loading the table is tried next.
    if (request.url && rest_send(access->client, &request, &reply, &ignored))
        take_config(best_credential(reply, prefix), out, arena);
    json_object_put(reply);
    rest_request_free(&request);
    return properties_get(out, KEY_ID) != NULL;
}

static bool refresh(void *context, const char *prefix, Arena *arena, Properties *out, Error *err) {
    RestAccess *access = context;
    *out = (Properties){0};
    if (refresh_by_route(access, prefix, arena, out)) return true;
    RestRequest request = {.url = arena_printf(arena, "%s?snapshots=refs", access->url), .wants_keys = true};
    json_object *reply;
    bool ok = rest_send(access->client, &request, &reply, err);
    if (ok) *out = properties_for(access->client, reply, prefix, arena);
    json_object_put(reply);
    rest_request_free(&request);
    if (ok && properties_get(out, KEY_ID)) return true;
    if (ok) error_set(err, CAUSE_PERMISSION, "it vends none any more");
    // A table that is gone must not pass for a file that is gone, nor a conflict for a name that is taken.
    if (err->cause != CAUSE_CANCELLED && err->cause != CAUSE_STORAGE) err->cause = CAUSE_PERMISSION;
    return error_wrap(err, "getting fresh keys for %s from the catalog", prefix);
}

// Loading

static const char *credentials_url(const RestAccess *access, const Properties *config, Arena *arena) {
    const RestClient *client = access->client;
    const char *named = properties_get(config, "client.refresh-credentials-endpoint");
    if (named) named = rest_url_resolve(client->uri, named, arena);
    if (named && rest_url_same_origin(client->uri, named)) return arena_strdup(arena, named);
    return rest_offers(client, ROUTE_CREDENTIALS) ? path_join(arena, access->url, "credentials") : NULL;
}

static void remember(RestAccess *access, const Properties *config) {
    Arena *arena = &access->arena;
    const char *token = properties_get(config, "token");
    pthread_mutex_lock(&access->lock);
    arena_reset(arena);
    access->token = arena_strdup_or_null(arena, token);
    access->credentials_url = credentials_url(access, config, arena);
    access->settings = (Properties){0};
    take_settings(&access->client->served, &access->settings, arena);
    take_settings(config, &access->settings, arena);
    pthread_mutex_unlock(&access->lock);
}

static void add_prefix(TextList *prefixes, const char *prefix, Arena *arena) {
    for (size_t i = 0; i < prefixes->count; i++)
        if (strcmp(prefixes->items[i], prefix) == 0) return;
    LIST_PUSH(arena, prefixes, prefix);
}

// The table's folders, and the prefixes of the credentials that are not for any of those as a whole.
static TextList prefixes_of(json_object *reply, Arena *arena) {
    json_object *metadata = json_member(reply, "metadata"), *settings = json_member(metadata, "properties");
    const char *folders[] = {json_text(metadata, "location"), json_text(settings, "write.data.path"),
                             json_text(settings, "write.metadata.path"),
                             json_text(settings, "write.object-storage.path"),
                             json_text(settings, "write.folder-storage.path")};
    TextList prefixes = {0};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i] && s3_takes(folders[i]))
            add_prefix(&prefixes, path_join(arena, folders[i], ""), arena);
    size_t folder_count = prefixes.count;
    json_object *credentials = json_member(reply, "storage-credentials");
    for (size_t i = 0; i < json_length(credentials); i++) {
        json_object *credential = json_object_array_get_idx(credentials, i);
        const char *prefix = json_text(credential, "prefix");
        bool is_extra = prefix && s3_takes(prefix);
        for (size_t f = 0; f < folder_count; f++) is_extra &= !covers(credential, prefixes.items[f]);
        if (is_extra) add_prefix(&prefixes, prefix, arena);
    }
    return prefixes;
}

static bool wants_remote_signing(const RestClient *client, json_object *reply, const Properties *config) {
    const char *flag = properties_get(config, "s3.remote-signing-enabled");
    if (!flag) flag = properties_get(&client->served, "s3.remote-signing-enabled");
    if (flag) return text_is_any_case(slice_of_text(flag), "true");
    return json_member(reply, "remote-signing-config") || properties_get(config, "s3.signer") ||
           properties_get(&client->served, "s3.signer");
}

static bool check_has_own_keys(const RestClient *client, Arena *arena, Error *err) {
    AwsCredentials *own = aws_credentials_new(client->env, &client->own, "s3");
    bool ok = aws_keys_get(own, arena, &(AwsKeys){0}, err);
    aws_credentials_free(own);
    if (ok || err->cause != CAUSE_PERMISSION) return ok;
    error_set(err, CAUSE_UNSUPPORTED, "the catalog offers only remote signing, which is not supported");
    return error_hint(err, "have it vend credentials, or give dredge keys of its own for the table's files");
}

bool rest_access_update(RestAccess *access, Store *store, json_object *reply, Error *err) {
    Arena arena = {0};
    Properties config = {0};
    rest_reply_properties(json_member(reply, "config"), &config, &arena);
    remember(access, &config);
    TextList prefixes = prefixes_of(reply, &arena);
    bool ok = true, lacks_keys = false;
    for (size_t i = 0; ok && i < prefixes.count; i++) {
        Properties properties = properties_for(access->client, reply, prefixes.items[i], &arena);
        bool has_keys = properties_get(&properties, KEY_ID) != NULL;
        lacks_keys |= !has_keys;
        // Even an empty grant takes the place of an earlier one.
        if (!properties.count && !access->has_grants) continue;
        access->has_grants = true;
        ok = store_grant(
            store, &(StoreGrant){prefixes.items[i], &properties, has_keys ? refresh : NULL, access}, err);
    }
    if (ok && lacks_keys && wants_remote_signing(access->client, reply, &config))
        ok = check_has_own_keys(access->client, &arena, err);
    arena_free(&arena);
    return ok;
}

static void withdraw(Store *store, void *context) {
    Error ignored;  // Only granting can fail.
    if (!store_grant(store, &(StoreGrant){.prefix = "s3://", .context = context}, &ignored)) return;
}

void rest_access_init(RestAccess *access, RestClient *client, const char *table_url) {
    *access = (RestAccess){.client = client, .url = table_url};
    pthread_mutex_init(&access->lock, NULL);
}

void rest_access_free(RestAccess *access, Store *store) {
    if (access->has_grants) withdraw(store, access);
    pthread_mutex_destroy(&access->lock);
    arena_free(&access->arena);
}

bool rest_access_grant_catalog(RestClient *client, Store *store, Error *err) {
    Arena arena = {0};
    Properties properties = properties_for(client, NULL, "s3://", &arena);
    bool ok = !properties.count || store_grant(store, &(StoreGrant){"s3://", &properties, NULL, client}, err);
    arena_free(&arena);
    return ok;
}

void rest_access_withdraw_catalog(RestClient *client, Store *store) {
    withdraw(store, client);
}
