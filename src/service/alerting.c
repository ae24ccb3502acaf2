// Keeping the alerts abreast of the scheduler. They write to the state file, so they are given copies.
#include "service/parts.h"

#define DRAIN_MS 10000

void alerting_stop(Board *board, bool drains) {
    Alerts *alerts = board->alerts;
    if (!alerts) return;
    if (drains) alerts_drain(alerts, DRAIN_MS);
    pthread_mutex_lock(&board->mutex);
    board->earlier_alerts = alerting_counts(board);
    board->alerts = NULL;
    pthread_mutex_unlock(&board->mutex);
    alerts_stop(alerts);
}

bool alerting_start(Board *board, Error *err) {
    if (board->alerts || board->setup.is_dry_run) return true;
    Alerts *alerts;
    if (!alerts_start(&board->env, board, board->setup.state_path, board->edition->config, &alerts, err))
        return false;
    pthread_mutex_lock(&board->mutex);
    board->alerts = alerts;
    for (size_t i = 0; i < board->tables.count; i++) alerting_touch(board, board->tables.items[i]);
    pthread_mutex_unlock(&board->mutex);
    return true;
}

AlertCounts alerting_counts(const Board *board) {
    AlertCounts now = board->alerts ? alerts_counts(board->alerts) : (AlertCounts){0};
    return (AlertCounts){board->earlier_alerts.sent + now.sent, board->earlier_alerts.failed + now.failed};
}

void alerting_touch(Board *board, Tended *table) {
    if (table->is_unnoted) return;
    table->is_unnoted = true;
    LIST_PUSH(&board->arena, &board->unnoted, table);
}

// A profile lives in its edition, which only the loop replaces. So it outlasts the mutex here.
static void note_table(Board *board, Tended *table) {
    TableStatus status;
    Sample sample;
    bool is_known = scheduler_status(board->scheduler, table->id, board_now(board), &status);
    if (!is_known && table->search) return;
    if (is_known && status.sample) {
        sample = *status.sample;
        status.sample = &sample;
    }
    const Profile *profile = table->profile;
    pthread_mutex_unlock(&board->mutex);
    alerts_note_table(board->alerts, table->id, profile, is_known ? &status : NULL);
    pthread_mutex_lock(&board->mutex);
}

void alerting_keep_up(Board *board) {
    if (!board->alerts) return;
    pthread_mutex_lock(&board->mutex);
    while (board->unnoted.count) {
        Tended *table = board->unnoted.items[--board->unnoted.count];
        table->is_unnoted = false;
        note_table(board, table);
    }
    ServiceNews news = {scheduler_load(board->scheduler, board_now(board)), board->reload_failure,
                        .has_all_tables = !board->unadmitted && tended_are_all_known(board)};
    pthread_mutex_unlock(&board->mutex);
    alerts_note_service(board->alerts, &news);
}
