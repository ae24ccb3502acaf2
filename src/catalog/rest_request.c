// Sending one request to a REST catalog, and deciding whether to send it again.
#include "base/secrets.h"
#include "catalog/rest_client.h"
#include "catalog/rest_url.h"

#define REPLY_BYTES_MAX (512 * MIB)

static void add_headers(const RestClient *client, RestRequest *request) {
    HttpCall *call = &request->call;
    Arena *arena = &request->arena;
    rest_add_headers(&client->properties, call, arena);
    http_add_header(call, "Accept", "application/json", arena);
    // A cache on the way must not pass an old version off as the newest.
    http_add_header(call, "Cache-Control", "no-cache", arena);
    if (request->body.size) http_add_header(call, "Content-Type", "application/json", arena);
    if (request->etag) http_add_header(call, "If-None-Match", request->etag, arena);
    if (request->idempotency_key) http_add_header(call, "Idempotency-Key", request->idempotency_key, arena);
    if (request->wants_keys && client->delegation)
        http_add_header(call, DELEGATION_HEADER, client->delegation, arena);
}

static bool submit(RestClient *client, RestRequest *request, int64_t delay_ms, Error *err) {
    bool is_post = request->body.size > 0;
    const Budget *budget = client->env->budget;
    http_call_free(&request->call);
    // What is asked after a stop is asked in order to stop well: whether a commit landed, or keys to tidy
    // with.
    request->call =
        (HttpCall){.method = is_post ? "POST" : "GET",
                   .url = request->url,
                   .body = request->body,
                   .kind = REQUEST_CATALOG,
                   .delay_ms = delay_ms,
                   .is_sent_once = is_post,
                   .is_cancellable = !is_post && env_check_cancelled(client->env, err),
                   .reply_bytes_max = budget ? MIN(budget->limit_bytes, REPLY_BYTES_MAX) : REPLY_BYTES_MAX};
    if (!request->started_us) request->started_us = monotonic_us();
    add_headers(client, request);
    request->is_in_flight = rest_auth_apply(client->auth, request->table_token, &request->call,
                                            &request->arena, &request->proof, err);
    if (request->is_in_flight) http_submit(client->http, &request->call);
    return request->is_in_flight;
}

void rest_start(RestClient *client, RestRequest *request) {
    Error ignored;  // rest_send meets it again.
    (void)submit(client, request, 0, &ignored);
}

static bool had_no_effect(const HttpCall *call) {
    if (call->ending == HTTP_UNSENT) return true;
    return http_was_refused(call) &&
           !(call->reply.size && strstr((const char *)call->reply.data, "CommitStateUnknownException"));
}

static bool is_unauthorized(const HttpCall *call) {
    return call->ending == HTTP_ANSWERED &&
           (call->status == 401 || call->status == 403 || call->status == 419);
}

// A table's token cannot be renewed, but the catalog's may do.
static bool renew(RestClient *client, RestRequest *request, bool *has_renewed) {
    if (request->table_token && request->call.status != 403) {
        request->table_token = NULL;
        return true;
    }
    if (*has_renewed) return false;
    *has_renewed = true;
    return rest_auth_renew(client->auth, &request->proof, request->call.status);
}

static bool may_resend(const RestClient *client, const RestRequest *request, int64_t delay_ms) {
    Error ignored;
    if (!env_check_cancelled(client->env, &ignored) && (delay_ms || request->body.size)) return false;
    int64_t age_ms = (monotonic_us() - request->started_us) / 1000 + delay_ms;
    return !request->may_have_landed || (request->idempotency_key && age_ms < client->idempotency_keys_ms);
}

static bool fail(RestClient *client, const RestRequest *request, Error *err) {
    if (request->call.ending != HTTP_ANSWERED) return false;
    rest_auth_note_secrets(client->auth);
    secret_note(request->table_token);
    return rest_reply_fail(&request->call, err);
}

bool rest_send(RestClient *client, RestRequest *request, json_object **out, Error *err) {
    HttpCall *call = &request->call;
    bool has_renewed = false;
    int64_t delay_ms = 0;
    *out = NULL;
    for (unsigned failures = 1; request->is_in_flight || submit(client, request, delay_ms, err); failures++) {
        bool is_answered = http_wait(client->http, call, err);
        request->is_in_flight = false;
        request->may_have_landed |= request->body.size && !had_no_effect(call);
        if (is_answered && call->status == 200) return rest_reply_parse(call, out, err);
        if (is_answered && call->status == 304 && request->etag) return true;
        delay_ms = is_unauthorized(call) ? 0 : http_backoff_ms(client->env, call, failures);
        bool may_differ = is_unauthorized(call)
                              ? renew(client, request, &has_renewed)
                              : rest_reply_is_transient(call, failures, request->started_us);
        if (!may_differ || !may_resend(client, request, delay_ms)) return fail(client, request, err);
        traffic_count_retry(client->env->traffic);
    }
    return false;
}

void rest_request_free(RestRequest *request) {
    http_call_free(&request->call);
    arena_free(&request->arena);
}
