#include "service/route.h"

#include "net/http.h"

#define V1 "/api/v1"
#define TABLE V1 "/tables/" ROUTE_TABLE_SEGMENT
#define ID "/" ROUTE_OPERAND_SEGMENT

// clang-format off
#define TAKES(...) .parameters = (const RouteParameter[]){__VA_ARGS__, {0}}
#define OWN(name, kind) {name, PARAMETER_##kind, NULL}
#define TEXT(name) {name, PARAMETER_TEXT, name}
#define FLAG(name) {name, PARAMETER_FLAG, name}
#define DURATION(name) {name "_ms", PARAMETER_DURATION, name}
#define DRY_RUN {"dry_run", PARAMETER_FLAG, "dry-run"}
#define PAGE {"limit", PARAMETER_COUNT, "limit"}, {"offset", PARAMETER_COUNT, "offset"}
#define TABLES OWN("table", TEXT), TEXT("match"), TEXT("tier"), TEXT("owner")
#define SELECTION TABLES, TEXT("action"), FLAG("all")
#define DECISION TEXT("reason"), DRY_RUN
#define IN_BULK OWN("ids", OPERANDS), SELECTION, FLAG("yes"), DECISION
// clang-format on

const Route ROUTES[] = {
    {"GET", "/", route_console, .is_open = true},
    {"GET", "/console" ID, route_console, .is_open = true},
    {"GET", "/healthz", route_health, .is_open = true},
    {"GET", "/readyz", route_readiness, .is_open = true},
    {"GET", "/metrics", route_metrics, .role = TOKEN_READ},
    {"GET", V1, route_index, .is_open = true},
    {"GET", V1 "/openapi.yaml", route_description, .is_open = true},
    {"GET", V1 "/status", route_status, .role = TOKEN_READ},

    {"GET", V1 "/tables", route_tables, TOKEN_READ,
     TAKES(OWN("match", TEXT), OWN("search", TEXT), OWN("tier", TEXT), OWN("owner", TEXT),
           OWN("degraded", FLAG), OWN("paused", FLAG), OWN("breached", FLAG), OWN("sort", TEXT),
           OWN("descending", FLAG), OWN("limit", COUNT), OWN("offset", COUNT))},
    {"GET", TABLE, route_table, TOKEN_READ, TAKES(OWN("since_ms", DURATION))},
    {"GET", TABLE "/inspection", route_command, TOKEN_READ, "inspect",
     TAKES({"partitions", PARAMETER_COUNT, "partitions"}), .is_json_only = true},
    {"GET", TABLE "/history", route_command, TOKEN_READ, "history", TAKES(PAGE), .is_json_only = true},
    {"GET", TABLE "/profile", route_command, TOKEN_READ, "config explain", .is_json_only = true},

    {"GET", V1 "/runs", route_command, TOKEN_READ, "ledger", TAKES(SELECTION, PAGE)},
    {"GET", V1 "/runs" ID, route_command, TOKEN_READ, "ledger", TAKES(PAGE)},
    {"GET", V1 "/file-events", route_command, TOKEN_READ, "ledger", TAKES(TEXT("file"), SELECTION),
     .key_option = "file"},
    {"GET", V1 "/config-changes", route_command, TOKEN_READ, "ledger", TAKES(SELECTION),
     .key_option = "changes"},
    {"GET", V1 "/report", route_command, TOKEN_READ, "report", TAKES(DURATION("since"), TEXT("by"), TABLES),
     .has_csv = true},

    {"GET", V1 "/approvals", route_command, TOKEN_READ, "approvals list", TAKES(SELECTION, PAGE)},
    {"POST", V1 "/approvals/approve", route_command, TOKEN_ADMIN, "approvals approve", TAKES(IN_BULK)},
    {"POST", V1 "/approvals/reject", route_command, TOKEN_ADMIN, "approvals reject", TAKES(IN_BULK)},
    {"GET", V1 "/approvals" ID, route_command, TOKEN_READ, "approvals show", TAKES(PAGE)},
    {"POST", V1 "/approvals" ID "/approve", route_command, TOKEN_ADMIN, "approvals approve", TAKES(DECISION)},
    {"POST", V1 "/approvals" ID "/reject", route_command, TOKEN_ADMIN, "approvals reject", TAKES(DECISION)},

    {"GET", TABLE "/leases", route_command, TOKEN_READ, .command = "lease list"},
    {"POST", TABLE "/leases", route_command, TOKEN_LEASE, "lease acquire",
     TAKES(FLAG("reader"), FLAG("writer"), TEXT("holder"), DURATION("ttl"), TEXT("at"), TEXT("prefix"),
           DURATION("wait"), DRY_RUN)},
    {"POST", TABLE "/leases" ID "/renew", route_command, TOKEN_LEASE, "lease renew",
     TAKES(DURATION("ttl"), DRY_RUN)},
    {"POST", TABLE "/leases" ID "/release", route_command, TOKEN_LEASE, "lease release", TAKES(DRY_RUN)},

    {"POST", V1 "/queries", route_query, TOKEN_LEASE, .reads_own_body = true},
    {"POST", TABLE "/queries", route_query, TOKEN_LEASE, .reads_own_body = true},

    {"POST", V1 "/pause", route_command, TOKEN_ADMIN, "pause", TAKES(TEXT("tier"), FLAG("all"), DECISION)},
    {"POST", V1 "/resume", route_command, TOKEN_ADMIN, "resume", TAKES(TEXT("tier"), FLAG("all"), DECISION)},
    {"POST", TABLE "/pause", route_command, TOKEN_ADMIN, "pause", TAKES(DECISION)},
    {"POST", TABLE "/resume", route_command, TOKEN_ADMIN, "resume", TAKES(DECISION)},
    {"POST", TABLE "/stop", route_stop, TOKEN_ADMIN,
     TAKES(OWN("job", TEXT), OWN("reason", TEXT), OWN("dry_run", FLAG))},
};
const size_t ROUTE_COUNT = COUNT_OF(ROUTES);

// Takes the slash and the segment after it.
static Slice take_segment(const char **path) {
    Slice segment = slice_of(*path + 1, strcspn(*path + 1, "/"));
    *path += 1 + segment.size;
    return segment;
}

static const char **place_of(Slice segment, RouteSegments *segments) {
    if (slice_is(segment, ROUTE_TABLE_SEGMENT)) return &segments->table;
    return slice_is(segment, ROUTE_OPERAND_SEGMENT) ? &segments->operand : NULL;
}

bool route_matches(const Route *route, const char *path, Arena *arena, RouteSegments *out) {
    *out = (RouteSegments){0};
    const char *pattern = route->path;
    while (*pattern && *path == '/') {
        Slice wanted = take_segment(&pattern), given = take_segment(&path);
        const char **place = place_of(wanted, out);
        if (place && given.size) *place = url_decode(given, false, arena);
        if (place ? !*place : !slice_equal(wanted, given)) return false;
    }
    return !*pattern && !*path;
}

const char *route_path(const Route *route, RouteSegments segments, Arena *arena) {
    const char *path = "";
    for (const char *pattern = route->path; *pattern;) {
        Slice segment = take_segment(&pattern);
        const char **place = place_of(segment, &segments);
        path = arena_printf(arena, "%s/%s", path,
                            place ? url_encode(*place, "", arena) : arena_text(arena, segment));
    }
    return path;
}

const char *route_role_name(TokenRole role) {
    static const char *const NAMES[] = {
        [TOKEN_READ] = "read", [TOKEN_LEASE] = "lease", [TOKEN_ADMIN] = "admin"};
    return NAMES[role];
}
