#include "service/route_control.h"

static void set_job(json_object *object, const BoardJob *job) {
    json_set_text(object, "id", job->id);
    json_set_text(object, "table", job->table);
    json_set_text(object, "action", job->action);
    json_set_text(object, "reason", job->reason);
    json_set_integer(object, "started_ms", job->started_ms);
    json_set_flag(object, "stoppable", job->is_action);
    json_set_flag(object, "stopping", job->is_stopping);
}

static void set_pause(json_object *object, const PauseChange *pause) {
    json_set_text(object, "scope", pause_scope_name(pause->scope));
    json_set_text(object, "name", pause->scope == PAUSE_ALL ? NULL : pause->name);
    json_set_text(object, "by", pause->by);
    json_set_text(object, "reason", pause->reason);
    json_set_time(object, "since_ms", pause->changed_ms);
    json_set_flag(object, "alarm", pause->is_alarm);
}

static void set_last_jobs(json_object *list, Board *board, const char *table) {
    for (Action action = 0; action < ACTION_COUNT; action++) {
        LastJob last = board_last_job(board, table, action);
        if (!last.ended_ms) continue;
        json_object *entry = json_push_object(list);
        json_set_text(entry, "action", action_name(action));
        json_set_text(entry, "reason", last.reason.text);
        json_set_text(entry, "outcome", last.outcome);
        json_set_integer(entry, "ended_ms", last.ended_ms);
    }
}

void control_encode(ApiRequest *request, const char *table, json_object *body) {
    if (table) set_last_jobs(json_set_array(body, "last_jobs"), request->shared->board, table);
    BoardJobs jobs = board_jobs(request->shared->board, &request->arena);
    json_object *list = json_set_array(body, "jobs");
    for (size_t i = 0; i < jobs.count; i++)
        if (!table || strcmp(jobs.items[i].table, table) == 0)
            set_job(json_push_object(list), &jobs.items[i]);
    PauseChanges pauses = board_pauses(request->shared->board, table, &request->arena);
    list = json_set_array(body, "pauses");
    for (size_t i = 0; i < pauses.count; i++) set_pause(json_push_object(list), &pauses.items[i]);
}

// With `job`, one that started after the caller looked is left alone.
static BoardJob *find_action(ApiRequest *request, const char *table) {
    const char *wanted = json_text(request->parameters, "job");
    BoardJobs jobs = board_jobs(request->shared->board, &request->arena);
    for (size_t i = 0; i < jobs.count; i++) {
        BoardJob *job = &jobs.items[i];
        if (job->is_action && strcmp(job->table, table) == 0 && (!wanted || strcmp(job->id, wanted) == 0))
            return job;
    }
    return NULL;
}

static bool stop(ApiRequest *request, BoardJob *job) {
    Board *board = request->shared->board;
    Arena *arena = &request->arena;
    const char *by = request_decider(request), *reason = json_text(request->parameters, "reason");
    if (!board_stop_job(board, job->id, arena_printf(arena, "it was stopped by %s", by))) return false;
    job->is_stopping = true;
    board_log(board, LOG_INFO_LEVEL, "api_change", job->table,
              arena_printf(arena, "stop %s, by %s at %s%s%s", job->action, by, request->peer,
                           reason ? ": " : "", reason ? reason : ""));
    return true;
}

bool route_stop(ApiRequest *request, Error *err) {
    BoardTable table;
    if (!request_find_table(request, request->segments.table, &table, err)) return false;
    bool is_dry_run = json_flag(request->parameters, "dry_run");
    BoardJob *job = find_action(request, table.id);
    json_object *body = json_object_new_object();
    json_set_flag(body, "dry_run", is_dry_run);
    if (job && (is_dry_run || stop(request, job)))
        set_job(json_set_object(body, "job"), job);
    else
        json_set_text(body, "job", NULL);
    return request_reply_json(request, body);
}
