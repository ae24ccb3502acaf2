// api_request.h: one HTTP request and its reply, as guards and handlers see them. One thread uses it.
#pragma once

#include <pthread.h>

#include "service/api_limits.h"
#include "service/board.h"
#include "service/route.h"

#define API_BODY_BYTES_MAX MIB
#define API_JSON_TYPE "application/json"

// What all requests share.
typedef struct {
    Env *env;
    Board *board;
    ApiLimits *limits;
    const char *host;  // That it listens on, as it was given.
    bool is_loopback;
    pthread_mutex_t state_lock;
    State *state;  // Opened when it is first needed.
} ApiShared;

struct ApiRequest {
    ApiShared *shared;
    Arena arena;
    const char *method, *path;  // The path has its escapes, as has the query.
    Properties headers, query;
    const char *peer;  // Its address.
    Buffer body;

    // Known once the guards have passed it.
    const Route *route;
    RouteSegments segments;
    const char *caller;       // The token's name, or NULL.
    TokenRole role;           // The token's. Without tokens, every caller is an admin.
    json_object *parameters;  // Those that were given, of the right types.

    int status;  // 0 until it is set: then 200, or what a failure's cause means.
    const char *reply_type;
    const char *reply_policy;  // Its Content-Security-Policy; NULL allows nothing.
    Properties reply_headers;
    Buffer reply;
};

const char *request_header(const ApiRequest *request, const char *name);  // NULL if there is none.
void request_add_reply_header(ApiRequest *request, const char *name, const char *value);
const char *request_decider(const ApiRequest *request);  // The caller, as decisions record it.
bool request_holds_lease(const ApiRequest *request);     // It renews or releases one.
// Whether a header's value is this media type, with any parameters.
bool media_type_is(const char *value, const char *type);

// Sets `parameters`. One that the route does not take is a failure.
MUST_USE bool request_read_parameters(ApiRequest *request, Error *err);
// Only the service's own tables are found.
MUST_USE bool request_find_table(ApiRequest *request, const char *id, BoardTable *out, Error *err);
// Calls `use` with the state file, which one request has at a time.
MUST_USE bool request_use_state(ApiRequest *request, bool (*use)(State *state, void *context, Error *err),
                                void *context, Error *err);

// Puts `body`, and returns true.
bool request_reply_json(ApiRequest *request, json_object *body);
void request_reply_failure(ApiRequest *request, const Error *failure);
int http_status_of(Cause cause);
// For a failure whose status does not follow from its cause. Both return false.
bool request_refuse(ApiRequest *request, int status);
bool request_put_off(ApiRequest *request, int status, int64_t wait_ms);  // Adds Retry-After.

void json_set_time(json_object *object, const char *key, int64_t time_ms);  // 0 is null.
