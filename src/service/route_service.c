// route_service.c: the routes that tell of the service as a whole.
#include <math.h>

#include "service/metrics.h"
#include "service/route_control.h"
#include "service/route_tables.h"

// docs/openapi.yaml, as the build has spelled it out.
static const uint8_t DESCRIPTION[] = {
#include <openapi.inc>
};

enum { DIAGNOSES_LISTED_MAX = 100 };

static bool reply_to_probe(ApiRequest *request, bool is_well, const char *otherwise, Error *err) {
    if (!is_well) {
        error_set(err, CAUSE_REFUSED, "%s", otherwise);
        return request_refuse(request, 503);
    }
    json_object *body = json_object_new_object();
    json_set_text(body, "status", "ok");
    return request_reply_json(request, body);
}

bool route_health(ApiRequest *request, Error *err) {
    return reply_to_probe(request, board_status(request->shared->board, &request->arena).is_live,
                          "the service's loop is stuck", err);
}

bool route_readiness(ApiRequest *request, Error *err) {
    return reply_to_probe(request, board_status(request->shared->board, &request->arena).is_ready,
                          "the service is starting or stopping, or cannot write its state", err);
}

bool route_metrics(ApiRequest *request, Error *err) {
    (void)err;
    metrics_write(request->shared->board, &request->reply);
    request->reply_type = METRICS_CONTENT_TYPE;
    return true;
}

bool route_description(ApiRequest *request, Error *err) {
    (void)err;
    buffer_append(&request->reply, slice_of(DESCRIPTION, sizeof DESCRIPTION));
    request->reply_type = "application/yaml";
    return true;
}

bool route_index(ApiRequest *request, Error *err) {
    (void)err;
    json_object *body = json_object_new_object(), *routes = json_set_array(body, "routes");
    for (const Route *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        json_object *entry = json_push_object(routes);
        json_set_text(entry, "method", route->method);
        json_set_text(entry, "path", route->path);
        json_set_text(entry, "role", route->is_open ? NULL : route_role_name(route->role));
        json_object *names = json_set_array(entry, "parameters");
        for (const RouteParameter *each = route->parameters; each && each->name; each++)
            json_object_array_add(names, json_object_new_string(each->name));
    }
    return request_reply_json(request, body);
}

static void set_budgets(json_object *body, const char *key, const Budgets *budgets) {
    json_object *object = json_set_object(body, key);
    json_set_integer(object, "threads", (int64_t)budgets->threads);
    json_set_integer(object, "memory_bytes", (int64_t)budgets->memory_bytes);
    json_set_integer(object, "io_bytes_per_second", (int64_t)budgets->io_bytes_per_second);
    json_set_integer(object, "requests_per_second", (int64_t)budgets->requests_per_second);
    json_set_integer(object, "commits_per_minute", (int64_t)budgets->commits_per_minute);
    json_set_integer(object, "extra_storage_bytes", (int64_t)budgets->extra_storage_bytes);
}

static void set_rate(json_object *object, const char *key, double per_second) {
    if (per_second < (double)((int64_t)1 << 53))
        json_set_integer(object, key, (int64_t)per_second);
    else
        json_set_text(object, key, NULL);
}

static void set_load(json_object *body, const SchedulerLoad *load) {
    json_object *jobs = json_set_object(body, "load");
    json_set_integer(jobs, "running_jobs", (int64_t)load->running_jobs);
    json_set_integer(jobs, "queued_jobs", (int64_t)load->queued_jobs);
    json_set_integer(jobs, "started_jobs", (int64_t)load->started_jobs);
    json_set_integer(jobs, "outages", (int64_t)load->outages);
    set_budgets(body, "budgets", &load->budgets);
    set_budgets(body, "in_use", &load->in_use);
    json_object *capacity = json_set_object(body, "capacity");
    json_set_integer(capacity, "backlog_bytes", (int64_t)load->backlog_bytes);
    set_rate(capacity, "arriving_bytes_per_second", load->arriving_bytes_per_second);
    set_rate(capacity, "paid_bytes_per_second", load->paid_bytes_per_second);
    set_rate(capacity, "payable_bytes_per_second", load->payable_bytes_per_second);
    json_set_flag(capacity, "exceeded", load->is_over_capacity);
}

typedef struct {
    const char *name;  // Of a tier.
    double target;     // The highest among its tables.
    int64_t tables, degraded, paused, breached, breaches[OBJECTIVE_COUNT];
    int64_t debt_files, data_bytes;
} Tally;

typedef struct {
    Arena *arena;
    Tally all;
    LIST(Tally) tiers;  // By name.
    int64_t total_diagnoses;
    json_object *diagnoses;
} FleetCount;

static Tally *tally_of_tier(FleetCount *count, const char *tier) {
    size_t i = 0;
    while (i < count->tiers.count && strcmp(count->tiers.items[i].name, tier) < 0) i++;
    if (i == count->tiers.count || strcmp(count->tiers.items[i].name, tier) != 0) {
        LIST_PUSH(count->arena, &count->tiers, (Tally){0});
        Tally *place = &count->tiers.items[i];
        memmove(place + 1, place, (count->tiers.count - 1 - i) * sizeof *place);
        *place = (Tally){.name = arena_strdup(count->arena, tier)};
    }
    return &count->tiers.items[i];
}

static void add_to_tally(Tally *tally, const BoardTable *table, const Promises *promises) {
    const Sample *sample = table->aged;
    tally->tables++;
    tally->degraded += table->status.is_degraded;
    tally->paused += table->status.is_paused;
    tally->target = MAX(tally->target, promises->target);
    if (!sample) return;
    tally->breached += objectives_are_breached(sample, promises);
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        tally->breaches[objective] += objective_verdict(objective, sample, promises) == VERDICT_BREACHED;
    tally->debt_files += MIN(sample->debt_files, INT64_MAX - tally->debt_files);
    tally->data_bytes += MIN(sample->data_bytes, INT64_MAX - tally->data_bytes);
}

static void count_table(void *context, const BoardTable *table, const Config *config, Arena *scratch) {
    FleetCount *count = context;
    Promises promises = promises_of(tables_profile(table, config));
    add_to_tally(&count->all, table, &promises);
    add_to_tally(tally_of_tier(count, table->tier), table, &promises);
    if (!table->status.sample) return;
    Diagnoses found = diagnose(table->status.sample, &promises, scratch);
    for (size_t i = 0; i < found.count; i++) {
        if (count->total_diagnoses++ >= DIAGNOSES_LISTED_MAX) continue;
        json_object *entry = json_push_object(count->diagnoses);
        json_set_text(entry, "table", table->id);
        json_set_text(entry, "kind", found.items[i].kind);
        json_set_text(entry, "text", found.items[i].text);
    }
}

static void set_tally(json_object *object, const Tally *tally) {
    json_set_integer(object, "tables", tally->tables);
    json_set_integer(object, "degraded_tables", tally->degraded);
    json_set_integer(object, "paused_tables", tally->paused);
    json_set_integer(object, "breached_tables", tally->breached);
    json_set_integer(object, "debt_files", tally->debt_files);
    json_set_integer(object, "data_bytes", tally->data_bytes);
    json_object *breaches = json_set_object(object, "breaches");
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        json_set_integer(breaches, objective_name(objective), tally->breaches[objective]);
}

static void set_fleet(json_object *body, Board *board, Arena *arena) {
    FleetCount count = {arena, .diagnoses = json_set_array(body, "diagnoses")};
    tables_each(board, count_table, &count);
    json_set_integer(body, "total_diagnoses", count.total_diagnoses);
    set_tally(json_set_object(body, "fleet"), &count.all);
    json_object *tiers = json_set_array(body, "tiers");
    for (size_t i = 0; i < count.tiers.count; i++) {
        json_object *entry = json_push_object(tiers);
        json_set_text(entry, "name", count.tiers.items[i].name);
        json_set_integer(entry, "target_ppm", llround(count.tiers.items[i].target * 1e6));
        set_tally(entry, &count.tiers.items[i]);
    }
}

bool route_status(ApiRequest *request, Error *err) {
    (void)err;
    Board *board = request->shared->board;
    BoardStatus status = board_status(board, &request->arena);
    json_object *body = json_object_new_object();
    json_set_text(body, "version", DREDGE_VERSION);
    json_set_text(body, "caller", request->caller);
    json_set_text(body, "role", route_role_name(request->role));
    json_set_flag(body, "live", status.is_live);
    json_set_flag(body, "ready", status.is_ready);
    json_set_integer(body, "now_ms", env_now_ms(request->shared->env));
    json_set_integer(body, "started_ms", status.started_ms);
    json_set_text(body, "config", status.config_fingerprint);
    json_set_integer(body, "config_loaded_ms", status.config_loaded_ms);
    json_set_text(body, "reload_failure", status.reload_failure);
    json_object *problems = json_set_array(body, "discovery_problems");
    for (size_t i = 0; i < status.discovery_problems.count; i++)
        json_object_array_add(problems, json_object_new_string(status.discovery_problems.items[i]));
    set_load(body, &status.load);
    set_fleet(body, board, &request->arena);
    control_encode(request, NULL, body);
    return request_reply_json(request, body);
}
