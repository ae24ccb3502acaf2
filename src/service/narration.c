// Telling the log of decisions and diagnoses, each when it changes.
#include <ctype.h>

#include "base/hash.h"
#include "base/units.h"
#include "service/parts.h"

// Figures change all the time, and alone are no news.
static uint32_t gist_of(const Decision *decision) {
    char text[sizeof decision->reason.text];
    size_t size = 0;
    for (const char *c = decision->reason.text; *c; c++)
        if (isalpha((unsigned char)*c)) text[size++] = *c;
    return (uint32_t)(hash_bytes(slice_of(text, size)) + decision->stage) | 1;
}

static void tell(Board *board, const Tended *table, const char *action, const Decision *decision) {
    board_say(board, (LogLine){.level = decision->stage == STAGE_BLOCKED ? LOG_WARNING_LEVEL : LOG_INFO_LEVEL,
                               "decision",
                               decision->reason.text,
                               table->id,
                               action,
                               .stage = stage_name(decision->stage)});
}

// The start of a job gives its reason, so only one that stays queued is told of.
static bool is_news(const Decision *decision, bool with_queued, uint32_t *told) {
    if (decision->stage == STAGE_RUNNING || (decision->stage == STAGE_QUEUED && !with_queued)) return false;
    uint32_t before = *told;
    *told = gist_of(decision);
    return *told != before;
}

static void tell_actions(Board *board, Tended *table, const TableStatus *status, bool with_queued) {
    bool are_news[ACTION_COUNT], are_alike = true;
    for (Action action = 0; action < ACTION_COUNT; action++) {
        are_news[action] = is_news(&status->actions[action], with_queued, &table->told[action]);
        are_alike &= are_news[action] && table->told[action] == table->told[0];
    }
    if (are_alike) tell(board, table, NULL, status->actions);
    for (Action action = 0; !are_alike && action < ACTION_COUNT; action++)
        if (are_news[action]) tell(board, table, action_name(action), &status->actions[action]);
}

void narrate_table(Board *board, Tended *table, bool with_queued) {
    TableStatus status;
    if (board->setup.kind == SCHEDULE_ONE_PASS || board->is_stopping ||
        !scheduler_status(board->scheduler, table->id, board_now(board), &status))
        return;
    if (status.is_degraded != table->told_degraded)
        board_log(board, status.is_degraded ? LOG_ERROR_LEVEL : LOG_INFO_LEVEL,
                  status.is_degraded ? "degraded" : "recovered", table->id,
                  status.is_degraded ? status_worst(&status, &(const char *){NULL})->reason.text
                                     : "it is no longer degraded");
    table->told_degraded = status.is_degraded;
    // The sample that is due is about to settle the rest.
    if (status.sampling.stage == STAGE_QUEUED || status.sampling.stage == STAGE_RUNNING) return;
    if (is_news(&status.sampling, false, &table->told[ACTION_COUNT]))
        tell(board, table, "sample", &status.sampling);
    tell_actions(board, table, &status, with_queued);
}

Diagnoses narration_diagnoses(Board *board, const Tended *table, Arena *arena) {
    TableStatus status;
    if (!scheduler_status(board->scheduler, table->id, board_now(board), &status) || !status.sample)
        return (Diagnoses){0};
    Promises promises = promises_of(table->profile);
    return diagnose(status.sample, &promises, arena);
}

void narrate_diagnoses(Board *board, Tended *table) {
    if (board->setup.kind == SCHEDULE_ONE_PASS) return;
    Arena arena = {0};
    Diagnoses diagnoses = narration_diagnoses(board, table, &arena);
    uint32_t gist = 0;
    for (size_t i = 0; i < diagnoses.count; i++)
        gist += (uint32_t)hash_bytes(slice_of_text(diagnoses.items[i].kind));
    for (size_t i = 0; gist != table->told_diagnoses && i < diagnoses.count; i++)
        board_log(board, LOG_WARNING_LEVEL, "diagnosis", table->id,
                  arena_printf(&arena, "%s: %s", diagnoses.items[i].kind, diagnoses.items[i].text));
    table->told_diagnoses = gist;
    arena_free(&arena);
}

static const char *capacity_problem(const SchedulerLoad *load, Arena *arena) {
    if (!load->is_over_capacity) return NULL;
    return arena_printf(
        arena,
        "Debt arrives faster than the budgets can pay it: %s a second to rewrite, against %s. "
        "Raise the budgets, or have the writers make larger files.",
        size_format((uint64_t)load->arriving_bytes_per_second).text,
        size_format((uint64_t)load->payable_bytes_per_second).text);
}

void narrate_capacity(Board *board) {
    SchedulerLoad load = scheduler_load(board->scheduler, board_now(board));
    if (load.is_over_capacity == board->told_over_capacity) return;
    board->told_over_capacity = load.is_over_capacity;
    Arena arena = {0};
    const char *problem = capacity_problem(&load, &arena);
    board_log(board, problem ? LOG_WARNING_LEVEL : LOG_INFO_LEVEL, "capacity", NULL,
              problem ? problem : "The budgets can pay the debt again.");
    arena_free(&arena);
}
