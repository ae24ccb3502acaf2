#include "cli/sampling.h"

#include "action/settle.h"
#include "service/ending.h"

static bool wants_record(const Arguments *arguments) {
    return arguments->record || arguments->reset_baseline;
}

// The state's records are about the newest version of the main branch.
static bool is_current(const Session *session) {
    return !session->arguments.branch && (!session->arguments.table || !session_table_is_read_only(session));
}

bool sampling_prepare(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    if (wants_record(arguments) && !is_current(session))
        return error_set(err, CAUSE_INVALID,
                         "only the newest version of a table's main branch can be recorded");
    if (wants_record(arguments) && !arguments->dry_run) return session_open_state(session, err);
    return !is_current(session) || session_open_state_if_there(session, err);
}

bool sampling_take(Session *session, Arena *arena, Health *out, Error *err) {
    const Arguments *arguments = &session->arguments;
    HealthRequest request = {
        .profile = session_profile_or_default(session),
        .target_bytes = arguments->target_bytes,
        .min_input_files = arguments->min_input_files,
        .worst_partitions = arguments->max_partitions,
        .retention = {.profile = session->profile},
        .may_plan = is_current(session),
        .state = session->state,
        .key = session_table_key(session),
        .records = wants_record(arguments) && !arguments->dry_run,
        .resets_baseline = arguments->reset_baseline && !arguments->dry_run,
    };
    TableId id;
    return health_measure(session->table, &request, arena, out, err) &&
           (!request.records || (state_find_table(session->state, &request.key, &id, err) &&
                                 settle_commits(session->table, session->state, id, err)));
}

void sampling_fail_check(Session *session, const char *what) {
    (void)fflush(session->out.file);
    screen_line(&session->log, STYLE_PLAIN, "dredge: breached: %s", what);
    session->exit_status = STATUS_BREACHED;
}
