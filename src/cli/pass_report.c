#include "cli/pass_report.h"

#include "base/map.h"
#include "base/units.h"
#include "cli/grid.h"
#include "cli/health_report.h"

typedef struct {
    Session *session;
    Board *board;
    BoardStatus status;
    Map jobs;  // A JobRecords for each table that had any.
    size_t actions, failures;
} Pass;

static Pass pass_of(Session *session, Board *board) {
    Arena *arena = &session->arena;
    Pass pass = {session, board, board_status(board, arena), .jobs.arena = arena};
    JobRecords all = service_jobs(board);
    for (size_t i = 0; i < all.count; i++) {
        const JobRecord *job = &all.items[i];
        pass.actions += action_find(job->action, &(Action){0});
        pass.failures += job->status != 0;
        if (!job->table) continue;
        MapEntry *entry = map_insert(&pass.jobs, slice_of_text(job->table), NULL);
        if (!entry->pointer) entry->pointer = ARENA_NEW(arena, JobRecords, 1);
        JobRecords *jobs = entry->pointer;
        LIST_PUSH(arena, jobs, *job);
    }
    return pass;
}

static JobRecords jobs_of(const Pass *pass, const BoardTable *table) {
    const MapEntry *entry = map_find(&pass->jobs, slice_of_text(table->id));
    return entry ? *(JobRecords *)entry->pointer : (JobRecords){0};
}

static void write_job(Document *json, const JobRecord *job) {
    document_open_object(json, NULL);
    document_text(json, "action", job->action);
    document_text(json, "reason", job->reason);
    document_text(json, "outcome", job->outcome);
    document_text(json, "cause", job->cause ? cause_name(job->cause) : NULL);
    document_text(json, "summary", job->summary);
    document_text(json, "run_id", job->run_id);
    document_text(json, "approval_id", job->approval_id);
    document_integer(json, "elapsed_ms", job->elapsed_ms);
    document_count(json, "rewritten_bytes", job->rewritten_bytes);
    document_count(json, "reclaimed_bytes", job->reclaimed_bytes);
    document_close(json);
}

static void write_decision(Document *json, const char *action, const Decision *decision) {
    document_open_object(json, action);
    document_text(json, "stage", stage_name(decision->stage));
    document_text(json, "reason", decision->reason.text);
    document_known_count(json, "next_ms", decision->next_ms ? decision->next_ms : -1);
    document_integer(json, "failures", decision->failures);
    document_close(json);
}

static void write_table(const Pass *pass, const BoardTable *table, Diagnoses diagnoses) {
    Document *json = pass->session->json;
    document_open_object(json, NULL);
    document_text(json, "id", table->id);
    document_text(json, "format", table->format);
    document_text(json, "tier", table->tier);
    document_text(json, "owner", table->owner);
    document_flag(json, "degraded", table->status.is_degraded);
    document_flag(json, "paused", table->status.is_paused);
    document_open_array(json, "jobs");
    JobRecords jobs = jobs_of(pass, table);
    for (size_t i = 0; i < jobs.count; i++) write_job(json, &jobs.items[i]);
    document_close(json);
    document_open_object(json, "decisions");
    write_decision(json, "sample", &table->status.sampling);
    for (Action action = 0; action < ACTION_COUNT; action++)
        write_decision(json, action_name(action), &table->status.actions[action]);
    document_close(json);
    health_write_diagnoses(json, diagnoses);
    document_close(json);
}

static void write_totals(const Pass *pass) {
    Session *session = pass->session;
    Document *json = session->json;
    const BoardStatus *status = &pass->status;
    document_text(json, "outcome", session->outcome);
    document_flag(json, "dry_run", session->arguments.dry_run);
    document_text(json, "config", status->config_fingerprint);
    document_text(json, "state", board_state_path(pass->board));
    document_texts(json, "discovery_problems", status->discovery_problems.items,
                   status->discovery_problems.count);
    document_count(json, "degraded_tables", status->load.degraded_tables);
    document_count(json, "backlog_bytes", status->load.backlog_bytes);
    document_open_object(json, "requests");
    uint64_t total = 0;
    for (RequestKind kind = 0; kind < REQUEST_KIND_COUNT; kind++) {
        document_count(json, request_kind_name(kind), status->requests[kind]);
        total += status->requests[kind];
    }
    document_count(json, "total", total);
    document_close(json);
    document_integer(json, "elapsed_ms", session_elapsed_ms(session));
}

static bool add_jobs(Grid *grid, JobRecords jobs, const char *action) {
    bool has_any = false;
    for (size_t i = 0; i < jobs.count; i++) {
        const JobRecord *job = &jobs.items[i];
        if (action ? strcmp(job->action, action) != 0
                   : !job->status || action_find(job->action, &(Action){0}))
            continue;
        const char *why = job->reason ? arena_printf(grid->arena, "due: %s", job->reason) : NULL;
        GRID_ROW(grid, job->action, display_words(job->outcome, grid->arena),
                 job->summary ? job->summary : why);
        if (job->summary && why) GRID_ROW(grid, NULL, NULL, why);
        has_any = true;
    }
    return has_any;
}

static bool are_alike(const Decision *decisions) {
    for (Action action = 1; action < ACTION_COUNT; action++)
        if (strcmp(decisions[action].reason.text, decisions->reason.text) != 0) return false;
    return true;
}

static bool is_for_other_format(Action action, const Sample *sample) {
    return sample && action == (sample->is_delta ? ACTION_REWRITE_MANIFESTS : ACTION_CHECKPOINT);
}

static void print_table(const Pass *pass, const BoardTable *table, Diagnoses diagnoses, Arena *arena) {
    const Screen *out = &pass->session->out;
    screen_print(out, STYLE_HEADING, "%s", table->id);
    screen_print(out, STYLE_FAINT, "  tier %s", table->tier);
    screen_line(out, STYLE_WARNING, "%s", table->status.is_degraded ? "  degraded" : "");
    Grid grid = grid_new(arena, "lll");
    JobRecords jobs = jobs_of(pass, table);
    const Decision *decisions = table->status.actions;
    add_jobs(&grid, jobs, NULL);
    bool is_uniform = are_alike(decisions);
    for (Action action = 0; action < ACTION_COUNT; action++) {
        const Decision *decision = &decisions[action];
        bool has_run = add_jobs(&grid, jobs, action_name(action));
        if (is_uniform || is_for_other_format(action, table->status.sample) ||
            (has_run && !decision->failures))
            continue;
        GRID_ROW(&grid, has_run ? NULL : action_name(action),
                 display_words(stage_name(decision->stage), arena), decision->reason.text);
    }
    if (is_uniform)
        GRID_ROW(&grid, "every action", display_words(stage_name(decisions->stage), arena),
                 decisions->reason.text);
    grid_print(&grid, out);
    for (size_t i = 0; i < diagnoses.count; i++)
        screen_line(out, STYLE_WARNING, "  %s", diagnoses.items[i].text);
    screen_newline(out);
}

static void print_totals(const Pass *pass) {
    Session *session = pass->session;
    const Screen *out = &session->out;
    Arena *arena = &session->arena;
    const BoardStatus *status = &pass->status;
    for (size_t i = 0; i < status->discovery_problems.count; i++)
        screen_line(out, STYLE_WARNING, "Not searched: %s", status->discovery_problems.items[i]);
    const char *troubles =
        pass->failures ? arena_printf(arena, ", %s", display_count(pass->failures, "failure", arena)) : "";
    if (status->load.degraded_tables)
        troubles = arena_printf(arena, "%s, %" PRIu64 " degraded", troubles, status->load.degraded_tables);
    screen_line(out, *troubles ? STYLE_WARNING : STYLE_GOOD, "%s: %s, %s%s, in %s.",
                session->arguments.dry_run ? "Dry run" : "Pass",
                display_count(status->load.tables, "table", arena),
                display_count(pass->actions, "action", arena), troubles,
                duration_format(session_elapsed_ms(session)).text);
    if (status->load.backlog_bytes)
        screen_line(out, STYLE_PLAIN, "Debt that is left: %s to rewrite.",
                    size_format(status->load.backlog_bytes).text);
    screen_line(out, STYLE_FAINT, "State file %s", board_state_path(pass->board));
}

void pass_report_show(Session *session, Board *board) {
    Pass pass = pass_of(session, board);
    if (session->json) document_open_array(session->json, "tables");
    Arena scratch = {0};
    for (size_t i = 0; i < pass.status.load.tables; i++) {
        BoardTables one;
        board_tables(board, i, 1, &scratch, &one);
        Diagnoses diagnoses = service_diagnoses(board, one.items->id, &scratch);
        if (session->json)
            write_table(&pass, one.items, diagnoses);
        else
            print_table(&pass, one.items, diagnoses, &scratch);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    if (session->json) document_close(session->json);
    (session->json ? write_totals : print_totals)(&pass);
}
