// route.h: the table of the HTTP interface's routes, which the server follows and its client too.
//
// Most routes stand for a command, and their fields for its options. A caller can give a command no other
// option, and no table but by the id of one that the service looks after.
#pragma once

#include "policy/config.h"

#define ROUTE_TABLE_SEGMENT "{table}"
#define ROUTE_OPERAND_SEGMENT "{id}"
// Asks for a command's text in place of its JSON. A parameter `columns=N` asks for it as on a terminal,
// and `as=csv` as with --csv.
#define ROUTE_TEXT_TYPE "application/vnd.dredge.text+json"
#define ROUTE_WAIT_MAX_MS ((int64_t)60 * 1000)

typedef struct ApiRequest ApiRequest;

typedef enum {
    PARAMETER_TEXT,
    PARAMETER_FLAG,
    PARAMETER_COUNT,     // From 0, which a command takes as not given.
    PARAMETER_DURATION,  // In milliseconds.
    PARAMETER_OPERANDS,  // A list of texts.
} ParameterKind;

// Of the body for POST, and otherwise of the query.
typedef struct {
    const char *name;
    ParameterKind kind;
    const char *option;  // The command's, without its dashes; NULL if the handler sees to it.
} RouteParameter;

typedef struct {
    const char *method, *path;
    bool (*handle)(ApiRequest *request, Error *err);
    TokenRole role;
    const char *command;
    const RouteParameter *parameters;  // Ending with a NULL name. May be NULL.
    const char *key_option;            // That tells this route from the command's others. May be NULL.
    bool is_open;                      // It needs no token.
    bool reads_own_body, has_csv;
    bool is_json_only;  // Its command has no --server, which the text is for.
} Route;

extern const Route ROUTES[];
extern const size_t ROUTE_COUNT;

typedef struct {
    const char *table, *operand;  // Decoded. NULL if the route has none.
} RouteSegments;

// `path` is as it was sent, with its escapes.
bool route_matches(const Route *route, const char *path, Arena *arena, RouteSegments *out);
const char *route_path(const Route *route, RouteSegments segments, Arena *arena);  // The inverse.
const char *route_role_name(TokenRole role);

// The handlers. Each sets the request's reply, or fails.
bool route_console(ApiRequest *request, Error *err);
bool route_health(ApiRequest *request, Error *err);
bool route_readiness(ApiRequest *request, Error *err);
bool route_metrics(ApiRequest *request, Error *err);
bool route_index(ApiRequest *request, Error *err);
bool route_description(ApiRequest *request, Error *err);
bool route_status(ApiRequest *request, Error *err);
bool route_tables(ApiRequest *request, Error *err);
bool route_table(ApiRequest *request, Error *err);
bool route_stop(ApiRequest *request, Error *err);
bool route_query(ApiRequest *request, Error *err);
bool route_command(ApiRequest *request, Error *err);
