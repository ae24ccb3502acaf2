// dredge pause and resume: a table, a tier or everything.
#include "action/pause.h"
#include "cli/command.h"
#include "cli/records.h"
#include "state/samples.h"

static bool choose_scope(const Arguments *arguments, PauseChange *change, Error *err) {
    if (!!arguments->table + !!arguments->tier + arguments->all != 1)
        return error_set(err, CAUSE_INVALID, "%s takes one of a table, --tier NAME and --all",
                         arguments->command->name);
    change->scope = arguments->table ? PAUSE_TABLE : arguments->tier ? PAUSE_TIER : PAUSE_ALL;
    change->name = arguments->table ? arguments->table : arguments->tier;
    return true;
}

// The table's own file is what counts. The record only tells a service sooner than it would find out.
static bool change_table(Session *session, const PauseChange *change, PauseChanges *wider, Error *err) {
    if (!session_open_table(session, (OpenOptions){0}, err) || !session_check_writable(session, err))
        return false;
    if (session->arguments.dry_run) return true;
    session_allow_writes(session);
    if (!pause_write(session->table, change, err)) return false;
    TableKey key = session_table_key(session);
    TableId id;
    Error unrecorded;
    // A service goes by the last record, so a later pause would hide an alarm that still stands.
    PauseChange standing;
    if (change->is_paused && pause_read(session->table, &session->arena, &standing, &unrecorded) &&
        standing.is_alarm)
        change = &standing;
    if (!session_open_state(session, &unrecorded) || !state_table(session->state, &key, &id, &unrecorded) ||
        !pauses_record_for(session->state, id, change, &unrecorded) ||
        !pauses_over(session->state, id, &session->arena, wider, &unrecorded))
        screen_line(&session->log, STYLE_PLAIN, "dredge: a running service was not told: %s",
                    unrecorded.message);
    return true;
}

// A pause in another state file than the service's stops nothing, while its operator believes otherwise.
static bool warn_if_idle(Session *session, const PauseChange *change, Error *err) {
    KnownTables tables;
    if (!samples_tables(session->state, (Selection){.tier = change->name}, &session->arena, &tables, err))
        return false;
    if (change->is_paused && !tables.count)
        screen_line(
            &session->log, STYLE_PLAIN,
            "dredge: %s knows no table that this pauses; it does not hold for runs on another state file",
            state_path(session->state));
    return true;
}

static bool change_many(Session *session, const PauseChange *change, PauseChanges *wider, Error *err) {
    return session_check_tier(session, change->name, err) && session_open_state(session, err) &&
           warn_if_idle(session, change, err) &&
           (session->arguments.dry_run || (pauses_record(session->state, change, err) &&
                                           pauses_over(session->state, 0, &session->arena, wider, err)));
}

static void show(Session *session, const PauseChange *change, const PauseChange *wider) {
    Arena *arena = &session->arena;
    bool is_dry_run = session->arguments.dry_run;
    const char *remaining = wider ? pause_describe(wider, arena) : NULL;
    if (session->json) {
        document_text(session->json, "scope", pause_scope_name(change->scope));
        document_text(session->json, "name", change->name);
        document_flag(session->json, "paused", change->is_paused);
        document_flag(session->json, "dry_run", is_dry_run);
        document_text(session->json, "still_paused", remaining);
        return;
    }
    const char *verb = change->is_paused ? (is_dry_run ? "Would pause" : "Paused")
                                         : (is_dry_run ? "Would resume" : "Resumed");
    screen_line(&session->out, STYLE_PLAIN, "%s %s%s.%s", verb, change->scope == PAUSE_TIER ? "tier " : "",
                change->name ? change->name : "everything",
                change->is_paused && !is_dry_run ? " Running work stops at its next batch." : "");
    if (remaining) screen_line(&session->out, STYLE_WARNING, "Even so, %s.", remaining);
    session_print_state(session);
}

static bool change(Session *session, bool is_paused, Error *err) {
    PauseChange wanted = {
        .is_paused = is_paused, .by = records_decider(session), .reason = session->arguments.reason};
    PauseChanges wider = {0};
    if (!choose_scope(&session->arguments, &wanted, err) ||
        !(wanted.scope == PAUSE_TABLE ? change_table : change_many)(session, &wanted, &wider, err))
        return false;
    show(session, &wanted, !is_paused && wider.count ? wider.items : NULL);
    return true;
}

static bool run_pause(Session *session, Error *err) {
    return change(session, true, err);
}

static bool run_resume(Session *session, Error *err) {
    return change(session, false, err);
}

const Command COMMAND_PAUSE = {
    .name = "pause",
    .summary = "stop all maintenance of a table, a tier or everything",
    .description =
        (const char *const[]){
            "No action starts, and running work stops at its next batch. A table's pause is kept",
            "with the table, so every host obeys it; a wider one holds for this state file.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge pause /lake/events --reason \"moving to a new bucket\"",
            "dredge pause --tier p3",
            "dredge pause --all",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_PAUSE | OPTIONS_DECIDE | OPTIONS_SERVER,
    .may_lack_table = true,
    .run = run_pause,
};

const Command COMMAND_RESUME = {
    .name = "resume",
    .summary = "lift a pause, and let a service retry what it gave up on",
    .description =
        (const char *const[]){
            "Lifts the pause of a table, of a tier, or of everything and all tiers. A service also",
            "forgets the failures of the tables concerned, and tries them again.",
            NULL,
        },
    .examples = (const char *const[]){"dredge resume /lake/events", "dredge resume --all", NULL},
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_PAUSE | OPTIONS_DECIDE | OPTIONS_SERVER,
    .may_lack_table = true,
    .run = run_resume,
};
