// route_command.c: the routes that stand for a command, which a child process runs.
#include "base/text.h"
#include "service/api_request.h"
#include "store/place.h"

#define COMMAND_TIME_MAX_MS ((int64_t)60 * 1000)
#define COLUMNS_PARAMETER "columns="
#define CSV_TYPE "text/csv"
enum { COLUMNS_MAX = 65535 };

typedef enum { VIEW_JSON, VIEW_TEXT, VIEW_CSV } View;

typedef struct {
    ApiRequest *request;
    TextList options, operands;
    View view;
} Call;

#define ADD_OPTION(call, ...)                                                                                \
    LIST_PUSH(&(call)->request->arena, &(call)->options, arena_printf(&(call)->request->arena, __VA_ARGS__))

// A value shares a word with its option, so that none can pass for an option itself.
static void add_parameter(Call *call, const RouteParameter *parameter, json_object *value) {
    const char *option = parameter->option;
    int64_t number = json_object_get_int64(value);
    if (parameter->kind == PARAMETER_OPERANDS) {
        for (size_t i = 0; i < json_length(value); i++)
            LIST_PUSH(&call->request->arena, &call->operands,
                      json_object_get_string(json_object_array_get_idx(value, i)));
    } else if (option && parameter->kind == PARAMETER_TEXT) {
        ADD_OPTION(call, "--%s=%s", option, json_object_get_string(value));
    } else if (option && parameter->kind == PARAMETER_DURATION) {
        ADD_OPTION(call, "--%s=%" PRId64 "ms", option, number);
    } else if (option && parameter->kind == PARAMETER_COUNT && number) {
        ADD_OPTION(call, "--%s=%" PRId64, option, number);
    } else if (option && number) {
        ADD_OPTION(call, "--%s", option);
    }
}

static const char *as_literal_pattern(const char *text, Arena *arena) {
    char *pattern = ARENA_NEW(arena, char, 2 * strlen(text) + 1), *end = pattern;
    for (; *text; *end++ = *text++)
        if (strchr("*?[\\", *text)) *end++ = '\\';
    return pattern;
}

// The location tells a table from its namesakes in other catalogs.
static bool select_table(Call *call, Error *err) {
    ApiRequest *request = call->request;
    Arena *arena = &request->arena;
    const char *id = json_text(request->parameters, "table");
    BoardTable table;
    if (!id) return true;
    if (json_member(request->parameters, "match"))
        return error_set(err, CAUSE_INVALID, "table and match cannot be used together");
    if (!request_find_table(request, id, &table, err)) return false;
    if (!table.location && table.catalog)
        return error_set(err, CAUSE_REFUSED, "the table %s has not been sampled yet", id);
    const char *location = table.location ? table.location : table.name;
    ADD_OPTION(call, "--match=%s", as_literal_pattern(place_resolved(location, arena), arena));
    return true;
}

static bool add_parameters(Call *call, Error *err) {
    ApiRequest *request = call->request;
    const Route *route = request->route;
    const char *key = route->key_option;
    for (const RouteParameter *each = route->parameters; each && each->name; each++) {
        json_object *value = json_member(request->parameters, each->name);
        if (value) add_parameter(call, each, value);
        if (!key || strcmp(key, each->name) != 0) continue;
        if (!value) return error_set(err, CAUSE_INVALID, "%s needs the parameter %s", route->path, key);
        key = NULL;
    }
    if (key) ADD_OPTION(call, "--%s", key);
    if (route->role == TOKEN_ADMIN) ADD_OPTION(call, "--decided-by=%s", request_decider(request));
    if (request->segments.operand) LIST_PUSH(&request->arena, &call->operands, request->segments.operand);
    return select_table(call, err);
}

static bool choose_view(Call *call, Error *err) {
    const char *accept = request_header(call->request, "Accept");
    bool has_csv = call->request->route->has_csv;
    if (has_csv && media_type_is(accept, CSV_TYPE))
        call->view = VIEW_CSV;
    else if (!call->request->route->is_json_only && media_type_is(accept, ROUTE_TEXT_TYPE))
        call->view = VIEW_TEXT;
    else
        return true;
    if (call->view == VIEW_CSV || (has_csv && strstr(accept, "as=csv"))) ADD_OPTION(call, "--csv");
    ADD_OPTION(call, "--transcript");
    const char *given = call->view == VIEW_TEXT ? strstr(accept, COLUMNS_PARAMETER) : NULL;
    int64_t columns;
    if (!given) return true;
    if (!text_to_int64(slice_of_text(given + strlen(COLUMNS_PARAMETER)), &columns) || columns < 1 ||
        columns > COLUMNS_MAX)
        return error_set(err, CAUSE_INVALID, "Accept: columns must be from 1 to %d", COLUMNS_MAX);
    ADD_OPTION(call, "--transcript-columns=%" PRId64, columns);
    return true;
}

static bool run(const Call *call, BoardReply *out, Error *err) {
    ApiRequest *request = call->request;
    int64_t wait_ms = json_object_get_int64(json_member(request->parameters, "wait_ms"));
    if (wait_ms > ROUTE_WAIT_MAX_MS)
        return error_set(err, CAUSE_INVALID, "through the service, a lease is waited for 60s at most");
    if (board_run(request->shared->board, request->route->command, request->segments.table, call->options,
                  call->operands, COMMAND_TIME_MAX_MS + wait_ms, &request->arena, out, err))
        return true;
    // The child failed, and no store.
    return err->cause == CAUSE_STORAGE && request_refuse(request, 500);
}

static void note_change(ApiRequest *request) {
    Board *board = request->shared->board;
    bool is_decision = request->route->role == TOKEN_ADMIN;
    if (is_decision) board_wake(board);
    board_log(board, is_decision ? LOG_INFO_LEVEL : LOG_DEBUG_LEVEL, "api_change", request->segments.table,
              arena_printf(&request->arena, "%s, by %s at %s", request->route->command,
                           request_decider(request), request->peer));
}

// The report is passed on as it was printed: parsed, a long one would take twenty times the memory.
static bool reply(const Call *call, BoardReply *result) {
    ApiRequest *request = call->request;
    json_object *failure = json_member(result->report, "error");
    const char *text = json_text(result->report, "text");
    if (failure) request->status = http_status_of(cause_of_name(json_text(failure, "cause")));
    if (!failure && request->route->role != TOKEN_READ && !json_flag(request->parameters, "dry_run"))
        note_change(request);
    request->reply = result->text;
    request->reply_type = !failure && call->view == VIEW_TEXT ? ROUTE_TEXT_TYPE : API_JSON_TYPE;
    if (!failure && text && call->view == VIEW_CSV) {
        request->reply.size = 0;
        buffer_append(&request->reply, slice_of_text(text));
        request->reply_type = CSV_TYPE "; charset=utf-8";
    }
    json_object_put(result->report);
    return true;
}

bool route_command(ApiRequest *request, Error *err) {
    Call call = {.request = request};
    const char *id = request->segments.table;
    BoardTable table;
    BoardReply result = {0};
    return (!id || request_find_table(request, id, &table, err)) && add_parameters(&call, err) &&
           choose_view(&call, err) && run(&call, &result, err) && reply(&call, &result);
}
