// api.c: libmicrohttpd, with a thread for each connection, since a request may wait for a child process.
#include "service/api.h"

#include <microhttpd.h>
#include <stdlib.h>

#include "base/text.h"
#include "service/api_address.h"
#include "service/api_deadlines.h"
#include "service/api_guard.h"

#define DEFAULT_LISTEN "127.0.0.1:8417"
#define HEAD_BYTES_MAX (16 * KIB)
// Of a body that is refused, this much is still read: a client that is cut off may never see the reply.
#define DISCARDED_BYTES_MAX (8 * MIB)
enum { CONNECTIONS_OF_ADDRESS_MAX = 128, IDLE_SECONDS = 10, REQUEST_SECONDS = 10, REPLY_SECONDS = 60 };

struct Api {
    ApiShared shared;
    Arena arena;
    ListenAddress address;
    const char *url;
    Deadlines *deadlines;
    struct MHD_Daemon *daemon;

    pthread_mutex_t lock;
    pthread_cond_t request_ended;
    size_t requests_under_way;
    bool is_stopping;
};

typedef struct {
    ApiRequest request;
    uint64_t body_bytes;
    bool is_under_way;
} Exchange;

static void set_deadline(Api *api, struct MHD_Connection *connection, int seconds) {
    deadlines_set(api->deadlines,
                  MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
                  seconds);
}

static void note_connection(void *context, struct MHD_Connection *connection, void **deadline,
                            enum MHD_ConnectionNotificationCode code) {
    Api *api = context;
    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        deadlines_remove(api->deadlines, *deadline);
        return;
    }
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *deadline = deadlines_add(api->deadlines, socket);
    deadlines_set(api->deadlines, *deadline, IDLE_SECONDS);
}

static void *note_request_line(void *context, const char *target, struct MHD_Connection *connection) {
    (void)target;
    set_deadline(context, connection, REQUEST_SECONDS);
    return NULL;
}

// A table's id has slashes, so a path is split before it is decoded.
// NOLINTNEXTLINE(readability-non-const-parameter): the library's signature
static size_t keep_escapes(void *context, struct MHD_Connection *connection, char *text) {
    (void)context, (void)connection;
    return strlen(text);
}

static enum MHD_Result take_value(void *context, enum MHD_ValueKind kind, const char *key,
                                  const char *value) {
    ApiRequest *request = context;
    Arena *arena = &request->arena;
    Properties *list = kind == MHD_HEADER_KIND ? &request->headers : &request->query;
    if (*key || value)
        LIST_PUSH(arena, list, (Property){arena_strdup(arena, key), arena_strdup(arena, value ? value : "")});
    return MHD_YES;
}

static bool refuse_body(ApiRequest *request, Error *err) {
    error_set(err, CAUSE_LIMIT, "a body may have 1 MiB at most");
    return request_refuse(request, 413);
}

static int64_t declared_bytes(const ApiRequest *request) {
    const char *length = request_header(request, "Content-Length");
    int64_t size = 0;
    return !length || text_to_int64(slice_of_text(length), &size) ? size : INT64_MAX;
}

static bool check_sizes(ApiRequest *request, struct MHD_Connection *connection, Error *err) {
    if (MHD_get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
        HEAD_BYTES_MAX) {
        error_set(err, CAUSE_LIMIT, "a request's line and headers may have 16 KiB at most");
        return request_refuse(request, 431);
    }
    return declared_bytes(request) <= (int64_t)API_BODY_BYTES_MAX || refuse_body(request, err);
}

static Exchange *begin_exchange(Api *api, struct MHD_Connection *connection, const char *method,
                                const char *path) {
    Exchange *exchange = heap_alloc(sizeof *exchange);
    ApiRequest *request = &exchange->request;
    request->shared = &api->shared;
    request->method = arena_strdup(&request->arena, method);
    request->path = arena_strdup(&request->arena, path);
    request->peer =
        address_of_peer(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
                        &request->arena);
    MHD_get_connection_values(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, take_value, request);
    Error err;
    if (!guard_admit(request, &err) || !check_sizes(request, connection, &err))
        request_reply_failure(request, &err);
    return exchange;
}

static void end_exchange(void *context, struct MHD_Connection *connection, void **own,
                         enum MHD_RequestTerminationCode code) {
    (void)code;
    Api *api = context;
    Exchange *exchange = *own;
    if (!exchange) return;
    *own = NULL;
    set_deadline(api, connection, IDLE_SECONDS);
    pthread_mutex_lock(&api->lock);
    api->requests_under_way -= exchange->is_under_way;
    pthread_cond_signal(&api->request_ended);
    pthread_mutex_unlock(&api->lock);
    json_object_put(exchange->request.parameters);
    buffer_free(&exchange->request.body);
    buffer_free(&exchange->request.reply);
    arena_free(&exchange->request.arena);
    free(exchange);
}

static bool take_body(Exchange *exchange, Slice bytes) {
    ApiRequest *request = &exchange->request;
    Error err;
    exchange->body_bytes += bytes.size;
    if (!request->status && exchange->body_bytes > API_BODY_BYTES_MAX && !refuse_body(request, &err))
        request_reply_failure(request, &err);
    if (!request->status) buffer_append(&request->body, bytes);
    return exchange->body_bytes <= DISCARDED_BYTES_MAX;
}

static bool begin_work(Api *api, Exchange *exchange, Error *err) {
    pthread_mutex_lock(&api->lock);
    exchange->is_under_way = !api->is_stopping;
    api->requests_under_way += exchange->is_under_way;
    pthread_mutex_unlock(&api->lock);
    if (exchange->is_under_way) return true;
    error_set(err, CAUSE_CANCELLED, "the service is stopping");
    return request_put_off(&exchange->request, 503, 1000);
}

static Lane lane_of(const ApiRequest *request) {
    const Route *route = request->route;
    if (route->role == TOKEN_READ)
        return !route->command ? LANE_LOOKING : request->segments.table ? LANE_OPENING : LANE_READING;
    if (route->role == TOKEN_ADMIN) return LANE_DECIDING;
    return !route->command ? LANE_REPORTING : request_holds_lease(request) ? LANE_HOLDING : LANE_ACQUIRING;
}

static bool answer(ApiRequest *request, Error *err) {
    return request_read_parameters(request, err) && request->route->handle(request, err);
}

static bool answer_in_turn(ApiRequest *request, Error *err) {
    ApiLimits *limits = request->shared->limits;
    if (!limits_enter(limits, lane_of(request))) {
        error_set(err, CAUSE_LIMIT, "the service is busy with %d requests of this kind", LANE_SLOTS);
        return request_put_off(request, 503, 1000);
    }
    bool ok = answer(request, err);
    limits_leave(limits, lane_of(request));
    return ok;
}

static void handle(Api *api, Exchange *exchange) {
    ApiRequest *request = &exchange->request;
    Error err;
    if (!begin_work(api, exchange, &err) ||
        !(request->route->is_open ? answer : answer_in_turn)(request, &err))
        request_reply_failure(request, &err);
    if (!request->status) request->status = 200;
}

static enum MHD_Result send_reply(Api *api, struct MHD_Connection *connection, ApiRequest *request) {
    set_deadline(api, connection, REPLY_SECONDS);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(request->reply.size, request->reply.data, MHD_RESPMEM_MUST_COPY);
    buffer_free(&request->reply);
    if (!response) return MHD_NO;
    if (request->reply_type) request_add_reply_header(request, "Content-Type", request->reply_type);
    request_add_reply_header(request, "Cache-Control", "no-store");
    request_add_reply_header(request, "Vary", "Origin");
    request_add_reply_header(request, "X-Content-Type-Options", "nosniff");
    request_add_reply_header(request, "Content-Security-Policy",
                             request->reply_policy ? request->reply_policy
                                                   : "default-src 'none'; frame-ancestors 'none'");
    for (size_t i = 0; i < request->reply_headers.count; i++)
        MHD_add_response_header(response, request->reply_headers.items[i].key,
                                request->reply_headers.items[i].value);
    enum MHD_Result result = MHD_queue_response(connection, (unsigned)request->status, response);
    MHD_destroy_response(response);
    return result;
}

// It is called with the headers, then with each piece of the body, and then once more.
static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *piece, size_t *piece_size,
                             void **own) {
    (void)version;
    Api *api = context;
    Exchange *exchange = *own;
    if (!exchange) {
        *own = exchange = begin_exchange(api, connection, method, path);
        ApiRequest *request = &exchange->request;
        bool skips_body =
            request_header(request, "Expect") || declared_bytes(request) > (int64_t)DISCARDED_BYTES_MAX;
        return request->status && skips_body ? send_reply(api, connection, request) : MHD_YES;
    }
    if (*piece_size) {
        Slice bytes = slice_of(piece, *piece_size);
        *piece_size = 0;
        return take_body(exchange, bytes) ? MHD_YES : MHD_NO;
    }
    set_deadline(api, connection, 0);
    if (!exchange->request.status) handle(api, exchange);
    return send_reply(api, connection, &exchange->request);
}

bool api_check_config(const Api *api, const Config *config, Error *err) {
    if (api->address.is_loopback || config->service.tokens.count) return true;
    error_set(err, CAUSE_INVALID, "%s is beyond loopback, and so needs tokens", api->address.text);
    return error_hint(err, "add tokens to the configuration, or listen on 127.0.0.1");
}

static bool start_daemon(Api *api, Error *err) {
    int socket;
    if (!deadlines_start(&api->deadlines, err) ||
        !address_listen(&api->address, &api->arena, &socket, &api->url, err))
        return false;
    // clang-format off
    api->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, serve, api,
        MHD_OPTION_LISTEN_SOCKET, socket,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)API_CONNECTIONS_MAX,
        MHD_OPTION_PER_IP_CONNECTION_LIMIT, (unsigned)CONNECTIONS_OF_ADDRESS_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)(4 * HEAD_BYTES_MAX),
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)MIB,
        MHD_OPTION_NOTIFY_CONNECTION, note_connection, api,
        MHD_OPTION_URI_LOG_CALLBACK, note_request_line, api,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_NOTIFY_COMPLETED, end_exchange, api,
        MHD_OPTION_END);
    // clang-format on
    return api->daemon || error_set(err, CAUSE_STORAGE, "cannot serve HTTP on %s", api->address.text);
}

bool api_start(Env *env, Board *board, const char *listen, Api **out, Error *err) {
    Api *api = heap_alloc(sizeof *api);
    pthread_mutex_init(&api->lock, NULL);
    pthread_cond_init(&api->request_ended, NULL);
    const Config *config = board_hold_config(board);
    bool ok = address_resolve(listen ? listen : DEFAULT_LISTEN, &api->arena, &api->address, err) &&
              api_check_config(api, config, err);
    board_release_config(board, config);
    api->shared =
        (ApiShared){env, board, limits_new(), api->address.host, .is_loopback = api->address.is_loopback};
    pthread_mutex_init(&api->shared.state_lock, NULL);
    if (!ok || !start_daemon(api, err)) {
        api_stop(api);
        return false;
    }
    *out = api;
    return true;
}

const char *api_url(const Api *api) {
    return api->url;
}

void api_stop(Api *api) {
    if (!api) return;
    pthread_mutex_lock(&api->lock);
    api->is_stopping = true;
    while (api->requests_under_way) pthread_cond_wait(&api->request_ended, &api->lock);
    pthread_mutex_unlock(&api->lock);
    if (api->daemon) MHD_stop_daemon(api->daemon);
    deadlines_stop(api->deadlines);
    state_close(api->shared.state);
    limits_free(api->shared.limits);
    pthread_mutex_destroy(&api->shared.state_lock);
    pthread_cond_destroy(&api->request_ended);
    pthread_mutex_destroy(&api->lock);
    arena_free(&api->arena);
    free(api);
}
