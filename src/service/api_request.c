#include "service/api_request.h"

#include <strings.h>

#include "base/text.h"

const char *request_header(const ApiRequest *request, const char *name) {
    for (size_t i = 0; i < request->headers.count; i++)
        if (strcasecmp(request->headers.items[i].key, name) == 0) return request->headers.items[i].value;
    return NULL;
}

void request_add_reply_header(ApiRequest *request, const char *name, const char *value) {
    LIST_PUSH(&request->arena, &request->reply_headers, (Property){name, value});
}

const char *request_decider(const ApiRequest *request) {
    return request->caller ? request->caller : "a local caller";
}

bool request_holds_lease(const ApiRequest *request) {
    return request->route->role == TOKEN_LEASE && request->segments.operand;
}

bool media_type_is(const char *value, const char *type) {
    return value && text_is_any_case(slice_of(value, strcspn(value, "; \t")), type);
}

bool request_find_table(ApiRequest *request, const char *id, BoardTable *out, Error *err) {
    Board *board = request->shared->board;
    if (board_find(board, id, &request->arena, out)) return true;
    if (!board_status(board, &request->arena).is_ready) {
        error_set(err, CAUSE_LIMIT, "the service is not ready, and does not know the table %s", id);
        return request_put_off(request, 503, 1000);
    }
    error_set(err, CAUSE_NOT_FOUND, "the service looks after no table %s", id);
    return error_hint(err, "name it by its folder, or as CATALOG:NAME; /api/v1/tables lists the ids");
}

static void close_state(ApiShared *shared) {
    state_close(shared->state);
    shared->state = NULL;
}

bool request_use_state(ApiRequest *request, bool (*use)(State *state, void *context, Error *err),
                       void *context, Error *err) {
    ApiShared *shared = request->shared;
    pthread_mutex_lock(&shared->state_lock);
    if (shared->state && state_has_moved(shared->state)) close_state(shared);
    bool ok =
        (shared->state || state_open(shared->env, board_state_path(shared->board), &shared->state, err)) &&
        use(shared->state, context, err);
    if (!ok) close_state(shared);
    pthread_mutex_unlock(&shared->state_lock);
    return ok;
}

// Names are bytes, and JSON is UTF-8: each invalid byte becomes U+FFFD, as in the commands' reports.
bool request_reply_json(ApiRequest *request, json_object *body) {
    request->reply_type = API_JSON_TYPE;
    request->reply.size = 0;
    for (Cursor text = cursor_of(json_encode(body, &request->arena)); cursor_left(&text);) {
        Cursor ahead = text;
        uint32_t code_point;
        size_t size = utf8_decode(cursor_rest(&ahead), &code_point);
        Slice character = cursor_take(&text, MAX(size, 1));
        buffer_append(&request->reply, size ? character : slice_of_text("\\ufffd"));
    }
    buffer_u8(&request->reply, '\n');
    json_object_put(body);
    return true;
}

int http_status_of(Cause cause) {
    switch (cause) {
    case CAUSE_INVALID: return 400;
    case CAUSE_NOT_FOUND: return 404;
    case CAUSE_CONFLICT:
    case CAUSE_REFUSED:
    case CAUSE_PAUSED:
    case CAUSE_UNAPPROVED: return 409;
    case CAUSE_UNSUPPORTED:
    case CAUSE_LIMIT: return 422;
    case CAUSE_STORAGE:
    case CAUSE_PERMISSION:  // The service's own, at the store.
    case CAUSE_COMMIT_UNKNOWN: return 502;
    case CAUSE_CANCELLED: return 503;
    case CAUSE_CORRUPT:
    case CAUSE_UNPROVEN: break;
    }
    return 500;
}

void request_reply_failure(ApiRequest *request, const Error *failure) {
    json_object *body = json_object_new_object(), *error = json_set_object(body, "error");
    json_set_text(error, "cause", cause_name(failure->cause));
    json_set_text(error, "message", failure->message);
    json_set_text(error, "hint", failure->hint);
    request_reply_json(request, body);
    if (!request->status) request->status = http_status_of(failure->cause);
}

bool request_refuse(ApiRequest *request, int status) {
    request->status = status;
    return false;
}

bool request_put_off(ApiRequest *request, int status, int64_t wait_ms) {
    request_add_reply_header(request, "Retry-After",
                             arena_printf(&request->arena, "%" PRId64, (wait_ms + 999) / 1000));
    return request_refuse(request, status);
}

void json_set_time(json_object *object, const char *key, int64_t time_ms) {
    if (time_ms)
        json_set_integer(object, key, time_ms);
    else
        json_set_text(object, key, NULL);
}
