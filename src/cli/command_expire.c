// dredge expire, vacuum and clean-metadata: from options to a plan, through the gate, to an ending.
#include "action/neighbours.h"
#include "cli/command.h"
#include "cli/expire_report.h"
#include "cli/gate.h"
#include "cli/progress_bar.h"

static bool show_plan(Session *session, const void *plan, Error *err) {
    return expire_plan_show(session, plan, err);
}

static bool seek_permit(Session *session, const ExpirePlan *plan, Permit *out, Error *err) {
    Proposal proposal = {
        .action = session->journal->action,
        .policy = plan->policy,
        .table_version = plan->table->info.version,
        .summary = expire_plan_summary(session, plan),
        .versions = expire_plan_allowance(plan, &session->arena),
        .files = plan->going,
    };
    return gate_pass(session, &proposal, show_plan, plan, out, err);
}

static bool apply(Session *session, const ExpirePlan *plan, const Permit *permit, Error *err) {
    if (permit) session_allow_writes(session);
    ProgressBar bar;
    Progress progress = progress_bar_start(&bar, &session->log, &session->env, "Deleting");
    ExpireReport report;
    bool ok = expire_apply(plan, permit, progress, &session->arena, &report, err);
    progress_bar_stop(&bar);

    bool has_changed = report.has_committed || file_list_total(report.files.deleted).files;
    session->outcome = has_changed ? "done" : "nothing_to_do";
    session->is_partial = !ok && has_changed && !report.is_suspect;
    // When nothing changed for one reason, the line on standard error says it all.
    bool one_line_suffices = !ok && !has_changed && file_list_total(report.files.failed).files <= 1;
    Error later;
    if (session->json || !one_line_suffices)
        ok &= expire_report_show(session, &report, ok, ok ? err : &later);
    expire_report_free(&report);
    return ok;
}

static bool follow_plan(Session *session, const ExpirePlan *plan, Error *err) {
    if (session->arguments.dry_run) {
        session->outcome = expire_plan_has_work(plan) ? "planned" : "nothing_to_do";
        return expire_plan_show(session, plan, err);
    }
    if (!expire_plan_has_work(plan)) return apply(session, plan, NULL, err);
    Permit permit;
    bool ok = seek_permit(session, plan, &permit, err) && apply(session, plan, &permit, err);
    permit_free(&permit);
    return ok;
}

static RetentionOptions retention_options(const Session *session) {
    const Arguments *arguments = &session->arguments;
    return (RetentionOptions){
        .has_age = arguments->older_than.is_given,
        .age_ms = arguments->older_than.ms,
        .has_marker_age = arguments->marker_retention.is_given,
        .marker_age_ms = arguments->marker_retention.ms,
        .keep_last = (int64_t)arguments->retain_last,
        .allow_short = arguments->allow_short_retention,
        .profile = session->profile,
    };
}

static bool run(Session *session, Cleanup cleanup, const char *action, Error *err) {
    const Arguments *arguments = &session->arguments;
    if (!session_open_table(session, (OpenOptions){0}, err) || !session_begin_run(session, action, true, err))
        return false;
    ExpireRequest request = {cleanup, retention_options(session), .journal = session->journal};
    ExpirePlan plan = {0};
    bool ok = neighbours_open(session->table, session->catalog, arguments->table, cleanup,
                              arguments->shared_with, &session->arena, &request.neighbours, err) &&
              expire_plan(session->table, &request, &session->arena, &plan, err) &&
              follow_plan(session, &plan, err);
    expire_plan_free(&plan);
    neighbours_close(&request.neighbours);
    return ok;
}

// One action under two names, so that they share a lock, a backlog and their approvals.
static bool run_expire(Session *session, Error *err) {
    return run(session, CLEANUP_VERSIONS, "expire", err);
}

static bool run_clean_metadata(Session *session, Error *err) {
    return run(session, CLEANUP_METADATA, "clean-metadata", err);
}

enum { OPTION_SETS = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_RETENTION | OPTIONS_SHORT | OPTIONS_SHARED };

static const char *const EXPIRE_DESCRIPTION[] = {
    "Deletes the files that only versions past the retention need; an Iceberg table also",
    "loses those snapshots. Branches, tags, leases and streaming writers keep theirs.",
    "Delta's log is never touched: that is clean-metadata. expire and vacuum are one action.",
    "",
    "It shows the plan and asks. With no terminal it stores the plan for approval and exits 8.",
    NULL,
};

const Command COMMAND_EXPIRE = {
    .name = "expire",
    .summary = "drop old versions, and delete the files that only they need",
    .description = EXPIRE_DESCRIPTION,
    .examples =
        (const char *const[]){
            "dredge expire --catalog sqlite:////lake/catalog.db shop.events --dry-run",
            "dredge expire /lake/events --older-than 30d --retain-last 20",
            "dredge expire /lake/events --yes --json",
            NULL,
        },
    .option_sets = OPTION_SETS,
    .is_action = true,
    .run = run_expire,
};

const Command COMMAND_VACUUM = {
    .name = "vacuum",
    .summary = "the same as expire, by its name in Delta Lake",
    .description = EXPIRE_DESCRIPTION,
    .examples =
        (const char *const[]){
            "dredge vacuum /lake/events",
            "dredge vacuum /lake/events --older-than \"168 HOURS\" --dry-run",
            "dredge vacuum /lake/events --older-than 1h --allow-short-retention --yes",
            NULL,
        },
    .option_sets = OPTION_SETS,
    .is_action = true,
    .run = run_expire,
};

const Command COMMAND_CLEAN_METADATA = {
    .name = "clean-metadata",
    .summary = "delete old Iceberg metadata JSON, or the old part of a Delta log",
    .description =
        (const char *const[]){
            "Iceberg: deletes old metadata JSON that the metadata log no longer names.",
            "Delta: deletes the commits and checkpoints before the newest checkpoint that is past",
            "the log's retention. Data files are never touched: that is expire or vacuum.",
            "",
            "It shows the plan and asks. With no terminal it stores the plan for approval and exits 8.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge clean-metadata /lake/events",
            "dredge clean-metadata /lake/events --older-than 90d --dry-run",
            "dredge clean-metadata --catalog sqlite:////lake/catalog.db shop.events --yes",
            NULL,
        },
    .option_sets = OPTION_SETS,
    .is_action = true,
    .run = run_clean_metadata,
};
