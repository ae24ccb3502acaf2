#include "service/api_guard.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <strings.h>

#include "base/text.h"
#include "service/api_address.h"

#define BEARER "Bearer "

static const Rate REQUESTS = {.burst = 500, .interval_us = 10 * 1000};
static const Rate FAILED_LOGINS = {.burst = 10, .interval_us = 6 * 1000 * 1000};
static const Rate TOLD_LOGINS = {.burst = 1, .interval_us = 6 * 1000 * 1000};  // Of one wrong token.

static bool is_listed(TextList list, const char *text) {
    for (size_t i = 0; i < list.count; i++)
        if (strcasecmp(list.items[i], text) == 0) return true;
    return false;
}

// Whoever points a name of their own at this host still sends that name. An address cannot be pointed.
static bool check_host(ApiRequest *request, const ServiceSettings *settings, Error *err) {
    const char *authority = request_header(request, "Host");
    if (!authority) return true;  // No browser leaves it out.
    const char *host = address_host(authority, &request->arena);
    if (address_is_numeric(host) || strcasecmp(host, "localhost") == 0 ||
        strcasecmp(host, request->shared->host) == 0 || is_listed(settings->allowed_hosts, host) ||
        is_listed(settings->allowed_hosts, authority))
        return true;
    error_set(err, CAUSE_PERMISSION, "the service does not go by the name %.200s", authority);
    error_hint(err, "add the name to allowed-hosts in its configuration");
    return request_refuse(request, 403);
}

// Behind a proxy, the scheme may be https.
static bool is_own_origin(const ApiRequest *request, const char *origin) {
    const char *authority = request_header(request, "Host");
    return authority && (text_starts_with(origin, "http://") || text_starts_with(origin, "https://")) &&
           strcasecmp(strchr(origin, '/') + 2, authority) == 0;
}

static bool has_header(const ApiRequest *request, const char *name, const char *value) {
    const char *given = request_header(request, name);
    return given && strcmp(given, value) == 0;
}

// As when a link in an alert is followed. The page holds no data, and changes nothing until it is told to.
static bool opens_console(const ApiRequest *request) {
    return strcmp(request->method, "GET") == 0 && strcmp(request->path, "/") == 0 &&
           has_header(request, "Sec-Fetch-Mode", "navigate") &&
           has_header(request, "Sec-Fetch-Dest", "document");
}

static bool check_origin(ApiRequest *request, const ServiceSettings *settings, Error *err) {
    const char *origin = request_header(request, "Origin"), *site = request_header(request, "Sec-Fetch-Site");
    if (origin && is_listed(settings->allowed_origins, origin)) {
        request_add_reply_header(request, "Access-Control-Allow-Origin", origin);
        request_add_reply_header(request, "Access-Control-Expose-Headers", "Retry-After");
        return true;
    }
    if ((!origin || is_own_origin(request, origin)) &&
        (!site || strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0 || opens_console(request)))
        return true;
    error_set(err, CAUSE_PERMISSION, "pages of %.200s may not call the service",
              origin ? origin : "other origins");
    error_hint(err, "add the origin to allowed-origins in its configuration");
    return request_refuse(request, 403);
}

static void answer_preflight(ApiRequest *request) {
    request_add_reply_header(request, "Access-Control-Allow-Methods", "GET, POST");
    request_add_reply_header(request, "Access-Control-Allow-Headers", "Accept, Authorization, Content-Type");
    request_add_reply_header(request, "Access-Control-Max-Age", "600");
    request->status = 204;
}

static bool find_route(ApiRequest *request, Error *err) {
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    bool takes_get = false, takes_post = false;
    for (const Route *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        if (!route_matches(route, request->path, &request->arena, &request->segments)) continue;
        if (strcmp(route->method, method) == 0) {
            request->route = route;
            return true;
        }
        *(strcmp(route->method, "GET") == 0 ? &takes_get : &takes_post) = true;
    }
    if (!takes_get && !takes_post) {
        error_set(err, CAUSE_NOT_FOUND, "there is no route %.200s", request->path);
        return error_hint(err, "/api/v1 lists the routes; in a table's id, write each / as %2F");
    }
    const char *allowed = !takes_post ? "GET, HEAD" : takes_get ? "GET, HEAD, POST" : "POST";
    request_add_reply_header(request, "Allow", allowed);
    error_set(err, CAUSE_INVALID, "%.200s takes %s, not %.20s", request->path, allowed, request->method);
    return request_refuse(request, 405);
}

// Digests are compared, with all tokens', so that the time tells of neither a secret's bytes nor its length.
static const AccessToken *find_token(const ServiceSettings *settings, const char *secret) {
    uint8_t given[SHA256_DIGEST_LENGTH], known[SHA256_DIGEST_LENGTH];
    const AccessToken *found = NULL;
    if (!SHA256((const uint8_t *)secret, strlen(secret), given)) return NULL;
    for (size_t i = 0; i < settings->tokens.count; i++) {
        const AccessToken *token = &settings->tokens.items[i];
        if (SHA256((const uint8_t *)token->secret, strlen(token->secret), known) &&
            CRYPTO_memcmp(given, known, sizeof known) == 0)
            found = token;
    }
    return found;
}

// An engine's query reports go with the token of its leases, and must not crowd out their renewals.
static const char *rate_key(ApiRequest *request) {
    return arena_printf(&request->arena, "%s %s %s", request_holds_lease(request) ? "renewals" : "requests",
                        request->peer, request->caller ? request->caller : "");
}

static bool ask_for_token(ApiRequest *request, const char *message, Error *err) {
    error_set(err, CAUSE_PERMISSION, "%s", message);
    error_hint(err, "send a secret from the tokens of its configuration, as Authorization: Bearer SECRET");
    request_add_reply_header(request, "WWW-Authenticate", "Bearer realm=\"dredge\"");
    return request_refuse(request, 401);
}

// An address that is shut out gets one answer to every token, or it could go on guessing. To repeat a wrong
// token is no guess: else one stale client behind a proxy could keep all others from renewing their leases.
static bool log_in(ApiRequest *request, const ServiceSettings *settings, const AccessToken **out,
                   Error *err) {
    ApiLimits *limits = request->shared->limits;
    Arena *arena = &request->arena;
    const char *header = request_header(request, "Authorization");
    if (!header || strncasecmp(header, BEARER, strlen(BEARER)) != 0)
        return ask_for_token(request, "the service needs a token", err);
    const char *secret = header + strlen(BEARER);
    secret += strspn(secret, " ");
    *out = find_token(settings, secret);
    const char *failures = arena_printf(arena, "logins %s", request->peer);
    const char *attempt = arena_printf(arena, "wrong %s %s", request->peer, secret);
    bool is_guess = !limits_remember(limits, attempt) && !*out;
    int64_t wait_ms = (is_guess ? limits_take : limits_wait_ms)(limits, failures, FAILED_LOGINS);
    if (wait_ms) {
        error_set(err, CAUSE_PERMISSION, "too many wrong tokens have come from %s", request->peer);
        error_hint(err, "correct or stop the client that sends them, and wait");
        return request_put_off(request, 429, wait_ms);
    }
    if (*out) return true;
    if (!limits_take(limits, attempt, TOLD_LOGINS))
        board_log(request->shared->board, LOG_WARNING_LEVEL, "login_failed", NULL,
                  arena_printf(arena, "a wrong token came from %s", request->peer));
    return ask_for_token(request, "the service does not know this token", err);
}

// A proxy on this host makes every caller seem local.
static bool check_local(ApiRequest *request, Error *err) {
    if (request->shared->is_loopback && !request_header(request, "Forwarded") &&
        !request_header(request, "X-Forwarded-For") && !request_header(request, "X-Real-IP"))
        return true;
    error_set(err, CAUSE_PERMISSION, "without tokens, the service answers only its own host, and no proxy");
    error_hint(err, "add tokens to its configuration");
    return request_refuse(request, 403);
}

static bool check_caller(ApiRequest *request, const ServiceSettings *settings, Error *err) {
    const Route *route = request->route;
    const AccessToken *token = NULL;
    if (!route->is_open &&
        !(settings->tokens.count ? log_in(request, settings, &token, err) : check_local(request, err)))
        return false;
    if (token) request->caller = arena_strdup(&request->arena, token->name);
    if (!route->is_open) request->role = token ? token->role : TOKEN_ADMIN;
    int64_t wait_ms = limits_take(request->shared->limits, rate_key(request), REQUESTS);
    if (wait_ms) {
        error_set(err, CAUSE_LIMIT, "more than 100 requests a second have come from %s", request->peer);
        return request_put_off(request, 429, wait_ms);
    }
    if (!token || token->role >= route->role) return true;
    error_set(err, CAUSE_PERMISSION, "the token \"%s\" has the role %s, and this needs %s", token->name,
              route_role_name(token->role), route_role_name(route->role));
    error_hint(err, "use a token of that role, or raise this one's in the service's configuration");
    return request_refuse(request, 403);
}

// No form can send this type, and no script of another origin without asking first.
static bool check_type(ApiRequest *request, Error *err) {
    if (strcmp(request->route->method, "POST") != 0 ||
        media_type_is(request_header(request, "Content-Type"), API_JSON_TYPE))
        return true;
    error_set(err, CAUSE_INVALID, "a POST needs Content-Type: " API_JSON_TYPE ", even with no body");
    return request_refuse(request, 415);
}

bool guard_admit(ApiRequest *request, Error *err) {
    Board *board = request->shared->board;
    const Config *config = board_hold_config(board);
    const ServiceSettings *settings = &config->service;
    bool ok = check_host(request, settings, err) && check_origin(request, settings, err);
    if (ok && strcmp(request->method, "OPTIONS") == 0 && request_header(request, "Origin"))
        answer_preflight(request);
    else if (ok)
        ok = find_route(request, err) && check_caller(request, settings, err) && check_type(request, err);
    board_release_config(board, config);
    return ok;
}
