#include "catalog/rest_auth.h"

#include <openssl/evp.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/secrets.h"
#include "base/text.h"
#include "catalog/rest_reply.h"
#include "catalog/rest_url.h"

#define RENEWAL_LEAD_MAX_MS ((int64_t)5 * 60 * 1000)
#define LIFETIME_MAX_SECONDS ((int64_t)365 * 86400)

// How to ask for a token.
typedef struct {
    const char *url, *form;
    const char *authorization;  // NULL if the form holds the secret.
    int64_t lifetime_seconds;   // If the reply states none; 0: until it is refused.
    bool is_at_catalog;
} TokenSource;

struct RestAuth {
    Env *env;
    HttpClient *http;
    Arena arena;
    const Properties *properties;
    TextList secrets;
    TokenSource source;  // Without a URL, tokens cannot be renewed.
    AwsCredentials *signer;
    AwsScope scope;

    pthread_mutex_t lock;  // Of what follows. Held while a token is fetched, so that one thread does it.
    Arena token_arena;
    const char *authorization;  // "Bearer ..." or "Basic ...", or NULL.
    int64_t renew_us;           // 0: never.
};

static const char *keep_secret(RestAuth *auth, const char *secret) {
    secret_note(secret);
    LIST_PUSH(&auth->arena, &auth->secrets, secret);
    return secret;
}

static void set_token(RestAuth *auth, const char *token, int64_t lifetime_seconds) {
    secret_note(token);
    arena_reset(&auth->token_arena);
    auth->authorization = arena_printf(&auth->token_arena, "Bearer %s", token);
    int64_t lifetime_ms = MIN(MAX(lifetime_seconds, 0), LIFETIME_MAX_SECONDS) * 1000;
    int64_t use_ms = lifetime_ms - MIN(lifetime_ms / 10, RENEWAL_LEAD_MAX_MS);
    auth->renew_us = lifetime_ms ? monotonic_us() + use_ms * 1000 : 0;
}

// The properties

static const char *basic(RestAuth *auth, const char *user, const char *password) {
    const char *pair = arena_printf(&auth->arena, "%s:%s", user, keep_secret(auth, password));
    uint8_t *base64 = ARENA_NEW(&auth->arena, uint8_t, 4 * (strlen(pair) / 3 + 1) + 1);
    EVP_EncodeBlock(base64, (const uint8_t *)pair, (int)strlen(pair));
    return arena_printf(&auth->arena, "Basic %s", keep_secret(auth, (const char *)base64));
}

static void add_field(RestAuth *auth, const char *key, const char *value) {
    if (!value) return;
    auth->source.form =
        arena_printf(&auth->arena, "%s&%s=%s", auth->source.form, key, url_encode(value, "", &auth->arena));
}

// "id:secret", or a secret alone.
static void use_credential(RestAuth *auth, const char *credential) {
    const Properties *properties = auth->properties;
    const char *colon = strchr(credential, ':'), *secret = colon ? colon + 1 : credential;
    const char *url = properties_get(properties, "oauth2-server-uri");
    const char *scope = properties_get(properties, "scope");
    auth->source.url = url ? url : "v1/oauth/tokens";
    keep_secret(auth, url_encode(keep_secret(auth, secret), "", &auth->arena));
    if (colon)
        add_field(auth, "client_id",
                  arena_text(&auth->arena, slice_of(credential, (size_t)(colon - credential))));
    add_field(auth, "client_secret", secret);
    add_field(auth, "scope", scope ? scope : "catalog");
    add_field(auth, "audience", properties_get(properties, "audience"));
    add_field(auth, "resource", properties_get(properties, "resource"));
}

static void use_token_or_credential(RestAuth *auth) {
    const char *token = properties_get(auth->properties, "token");
    const char *credential = properties_get(auth->properties, "credential");
    if (token) set_token(auth, token, 0);
    if (credential) use_credential(auth, credential);
}

// PyIceberg's environment variables spell these keys with hyphens.
static bool use_oauth2_section(RestAuth *auth, Error *err) {
    const Properties *properties = auth->properties;
    const char *id = PROPERTY(properties, "auth.oauth2.client_id", "auth.oauth2.client-id");
    const char *secret = PROPERTY(properties, "auth.oauth2.client_secret", "auth.oauth2.client-secret");
    const char *lifetime = PROPERTY(properties, "auth.oauth2.expires_in", "auth.oauth2.expires-in");
    auth->source.url = PROPERTY(properties, "auth.oauth2.token_url", "auth.oauth2.token-url");
    if (!id || !secret || !auth->source.url)
        return error_set(err, CAUSE_INVALID,
                         "auth.type oauth2 needs auth.oauth2.client_id, client_secret and token_url");
    if (lifetime && !text_to_int64(slice_of_text(lifetime), &auth->source.lifetime_seconds))
        return error_set(err, CAUSE_INVALID, "auth.oauth2.expires_in is not a number of seconds");
    auth->source.authorization = basic(auth, id, secret);
    add_field(auth, "scope", properties_get(properties, "auth.oauth2.scope"));
    return true;
}

static bool use_password(RestAuth *auth, Error *err) {
    const char *user = PROPERTY(auth->properties, "auth.basic.username", "rest.auth.basic.username");
    const char *password = PROPERTY(auth->properties, "auth.basic.password", "rest.auth.basic.password");
    if (!user || !password)
        return error_set(err, CAUSE_INVALID, "basic authentication needs auth.basic.username and password");
    auth->authorization = basic(auth, user, password);
    return true;
}

static bool use_signer(RestAuth *auth, Error *err) {
    const char *region = properties_get(auth->properties, "rest.signing-region");
    const char *service = properties_get(auth->properties, "rest.signing-name");
    auth->scope = (AwsScope){.region = region ? region : aws_region(auth->properties, "rest", &auth->arena),
                             .service = service ? service : "execute-api"};
    if (!auth->scope.region) return error_set(err, CAUSE_INVALID, "SigV4 needs rest.signing-region");
    auth->signer = aws_credentials_new(auth->env, auth->properties, "rest");
    return true;
}

static bool is_type(const char *type, const char *word) {
    return type && text_is_any_case(slice_of_text(type), word);
}

static bool read_properties(RestAuth *auth, Error *err) {
    const Properties *properties = auth->properties;
    const char *type = PROPERTY(properties, "auth.type", "rest.auth.type");
    bool signs = is_type(type, "sigv4");
    if (signs) type = properties_get(properties, "rest.auth.sigv4.delegate-auth-type");
    if ((!signs && !properties_flag(properties, "rest.sigv4-enabled", &signs, err)) ||
        (signs && !use_signer(auth, err)))
        return false;
    if (is_type(type, "none") || is_type(type, "noop")) return true;
    if (is_type(type, "basic")) return use_password(auth, err);
    if (is_type(properties_get(properties, "auth.type"), "oauth2")) return use_oauth2_section(auth, err);
    if (type && !is_type(type, "oauth2")) {
        error_set(err, CAUSE_UNSUPPORTED, "authentication of type %s is not supported", type);
        return error_hint(err, "use oauth2, basic or sigv4, or give a token");
    }
    use_token_or_credential(auth);
    return true;
}

bool rest_auth_new(Env *env, HttpClient *http, const char *uri, const Properties *properties, RestAuth **out,
                   Error *err) {
    RestAuth *auth = *out = heap_alloc(sizeof *auth);
    *auth = (RestAuth){env, http, .properties = properties, .source.form = "grant_type=client_credentials"};
    pthread_mutex_init(&auth->lock, NULL);
    if (!read_properties(auth, err)) return false;
    TokenSource *source = &auth->source;
    const char *header = rest_header_property(properties, "Authorization");
    if (!auth->authorization && header && *header) auth->authorization = header;
    if (!source->url) return true;
    source->url = rest_url_resolve(uri, source->url, &auth->arena);
    source->is_at_catalog = rest_url_same_origin(uri, source->url);
    return true;
}

void rest_auth_free(RestAuth *auth) {
    if (!auth) return;
    aws_credentials_free(auth->signer);
    pthread_mutex_destroy(&auth->lock);
    arena_free(&auth->token_arena);
    arena_free(&auth->arena);
    free(auth);
}

// Requests

// A signature takes the usual header, so that anything else moves to the one that Java's client uses.
static bool authorize(const RestAuth *auth, bool signs, HttpCall *call, Arena *arena, RestProof *proof,
                      Error *err) {
    if (proof->authorization)
        http_add_header(call, signs ? "Original-Authorization" : "Authorization", proof->authorization,
                        arena);
    if (!signs) return true;
    if (!aws_keys_get(auth->signer, arena, &proof->keys, err)) return false;
    aws_sign(call, &proof->keys, auth->scope, aws_now_ms(), arena);
    return true;
}

static bool post_form(RestAuth *auth, HttpCall *call, Arena *arena, Error *err) {
    const TokenSource *source = &auth->source;
    *call = (HttpCall){"POST", source->url, .body = slice_of_text(source->form), .kind = REQUEST_CREDENTIALS};
    http_add_header(call, "Content-Type", "application/x-www-form-urlencoded", arena);
    if (source->is_at_catalog) rest_add_headers(auth->properties, call, arena);
    RestProof proof = {.authorization = source->authorization};
    if (!authorize(auth, auth->signer && source->is_at_catalog, call, arena, &proof, err)) return false;
    int64_t started_us = monotonic_us();
    for (unsigned failures = 1;; failures++) {
        bool is_answered = http_call(auth->http, call, err);
        if (is_answered && call->status == 200) return true;
        if (!rest_reply_is_transient(call, failures, started_us))
            return is_answered && rest_reply_fail(call, err);
        call->delay_ms = http_backoff_ms(auth->env, call, failures);
        traffic_count_retry(auth->env->traffic);
    }
}

static bool take_token(RestAuth *auth, json_object *reply, Error *err) {
    const char *token = json_text(reply, "access_token");
    if (!token || !*token) return error_set(err, CAUSE_CORRUPT, "the reply holds no access_token");
    // Some servers quote the number.
    int64_t seconds = json_object_get_int64(json_member(reply, "expires_in"));
    set_token(auth, token, seconds > 0 ? seconds : auth->source.lifetime_seconds);
    return true;
}

static void note_secrets(const RestAuth *auth) {
    for (size_t i = 0; i < auth->secrets.count; i++) secret_note(auth->secrets.items[i]);
    const char *space = auth->authorization ? strchr(auth->authorization, ' ') : NULL;
    secret_note(space ? space + 1 : auth->authorization);
}

static bool fetch_token(RestAuth *auth, Error *err) {
    Arena arena = {0};
    HttpCall call;
    json_object *reply = NULL;
    note_secrets(auth);
    bool ok = post_form(auth, &call, &arena, err) && rest_reply_parse(&call, &reply, err) &&
              take_token(auth, reply, err);
    if (!ok) {
        if (call.status == 400) err->cause = CAUSE_PERMISSION;
        // To callers, a missing token route must not pass for a missing table.
        if (err->cause == CAUSE_NOT_FOUND || err->cause == CAUSE_CONFLICT) err->cause = CAUSE_INVALID;
        error_wrap(err, "getting a token from %s", uri_redacted(auth->source.url, &arena));
        error_hint(err, "check the catalog's credential, scope and oauth2-server-uri");
    }
    json_object_put(reply);
    http_call_free(&call);
    arena_free(&arena);
    return ok;
}

static bool current_authorization(RestAuth *auth, Arena *arena, const char **out, Error *err) {
    pthread_mutex_lock(&auth->lock);
    bool is_due = !auth->authorization || (auth->renew_us && monotonic_us() >= auth->renew_us);
    bool ok = !is_due || !auth->source.url || fetch_token(auth, err);
    *out = arena_strdup_or_null(arena, auth->authorization);
    pthread_mutex_unlock(&auth->lock);
    return ok;
}

bool rest_auth_apply(RestAuth *auth, const char *table_token, HttpCall *call, Arena *arena, RestProof *out,
                     Error *err) {
    *out = (RestProof){.authorization = table_token ? arena_printf(arena, "Bearer %s", table_token) : NULL};
    return (table_token || current_authorization(auth, arena, &out->authorization, err)) &&
           authorize(auth, auth->signer != NULL, call, arena, out, err);
}

bool rest_auth_renew(RestAuth *auth, const RestProof *used, int status) {
    bool has_new_keys = auth->signer && aws_keys_renew(auth->signer, &used->keys);
    if (status == 403 || !auth->source.url || !used->authorization) return has_new_keys;
    pthread_mutex_lock(&auth->lock);
    // Another thread may have renewed it already.
    if (auth->authorization && strcmp(auth->authorization, used->authorization) == 0)
        auth->authorization = NULL;
    pthread_mutex_unlock(&auth->lock);
    return true;
}

bool rest_auth_is_anonymous(RestAuth *auth) {
    return !auth->source.url && !auth->authorization && !auth->signer;
}

void rest_auth_adopt_token(RestAuth *auth, const char *token) {
    pthread_mutex_lock(&auth->lock);
    set_token(auth, token, 0);
    pthread_mutex_unlock(&auth->lock);
}

void rest_auth_note_secrets(RestAuth *auth) {
    pthread_mutex_lock(&auth->lock);
    note_secrets(auth);
    pthread_mutex_unlock(&auth->lock);
}
