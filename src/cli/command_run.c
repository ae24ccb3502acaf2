// dredge run: one pass of the service, and its exit status.
#include "cli/command.h"
#include "cli/pass_report.h"
#include "cli/service_setup.h"
#include "service/ending.h"

// The gravest first. `cause` stands in for a job's own where that would give another status.
static const struct {
    int status;
    const char *outcome;
    Cause cause;
} ENDINGS[] = {
    {STATUS_UNKNOWN, "unknown", CAUSE_COMMIT_UNKNOWN}, {STATUS_FAILED, "failed", CAUSE_STORAGE},
    {STATUS_REFUSED, "refused", CAUSE_REFUSED},        {STATUS_PARTIAL, "partial", CAUSE_STORAGE},
    {STATUS_CONFLICT, "conflict", CAUSE_CONFLICT},
};

static bool fail_for(Session *session, const JobRecord *job, Cause fallback, size_t failures, Error *err) {
    session->is_partial = job->status == STATUS_PARTIAL;
    bool fits = job->cause && (session->is_partial || ending_of(job->cause).status == job->status);
    error_set(err, fits ? job->cause : fallback, "%s%s%s: %s", job->action, job->table ? " of " : "",
              job->table ? job->table : "", job->summary ? job->summary : job->outcome);
    if (failures > 1) error_set(err, err->cause, "%s; %zu more did not end well", err->message, failures - 1);
    return false;
}

// Sets the outcome, and fails as the gravest job did.
static bool conclude(Session *session, JobRecords jobs, Error *err) {
    size_t failures = 0;
    session->outcome = "nothing_to_do";
    for (size_t i = 0; i < jobs.count; i++) {
        failures += jobs.items[i].status != 0;
        if (jobs.items[i].gain) session->outcome = "done";
        if (session->arguments.dry_run && strcmp(jobs.items[i].outcome, "planned") == 0)
            session->outcome = "planned";
    }
    for (size_t e = 0; e < COUNT_OF(ENDINGS); e++) {
        for (size_t i = 0; i < jobs.count; i++) {
            if (jobs.items[i].status != ENDINGS[e].status) continue;
            session->outcome = ENDINGS[e].outcome;
            return fail_for(session, &jobs.items[i], ENDINGS[e].cause, failures, err);
        }
    }
    return true;
}

static bool run(Session *session, Error *err) {
    Board *board;
    bool ok = service_of_session(session, SCHEDULE_ONE_PASS, &board, err);
    if (ok) {
        Error cut_short;
        bool is_whole = service_run(board, &cut_short);
        ok = conclude(session, service_jobs(board), err);
        if (!is_whole && (ok || err->cause != CAUSE_COMMIT_UNKNOWN)) {
            *err = cut_short;
            session->outcome = err->cause == CAUSE_CANCELLED ? "cancelled" : "failed";
            ok = session->is_partial = false;
        }
        pass_report_show(session, board);
    }
    if (board) service_free(board);
    return ok;
}

const Command COMMAND_RUN = {
    .name = "run",
    .summary = "do once what the configured tables need, as from cron",
    .description =
        (const char *const[]){
            "Samples the tables of --config that have changed, runs each action that is due once",
            "within the budgets, and says for each table what it did and why it did no more. A plan",
            "that needs approval is stored, and the first pass after its approval applies it.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge run --config dredge.yaml",
            "dredge run --config dredge.yaml --tier p1 --dry-run",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_RUN,
    .loads_own_config = true,
    .run = run,
};
