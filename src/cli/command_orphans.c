// dredge orphans mark and sweep: from options to a plan, through the gate, to an ending.
#include "action/pause.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/orphans_report.h"
#include "cli/progress_bar.h"
#include "policy/values.h"

static bool parse_share(const char *text, uint64_t *percent, Error *err) {
    int64_t number = ORPHAN_SHARE_DEFAULT_PERCENT;
    if (text && (!text_to_int64(slice_of(text, strlen(text) - text_ends_with(text, "%")), &number) ||
                 number < 0 || number > 100))
        return error_set(err, CAUSE_INVALID, "--max-share: \"%s\" is not a whole percentage from 0 to 100",
                         text);
    *percent = (uint64_t)number;
    return true;
}

static bool choose_grace(Session *session, int64_t *grace_ms, Error *err) {
    const Arguments *arguments = &session->arguments;
    int64_t own_ms = profile_orphan_grace_ms(session->profile);
    *grace_ms = arguments->grace.is_given ? arguments->grace.ms : own_ms;
    if (*grace_ms >= own_ms || arguments->allow_short_retention) return true;
    error_set(err, CAUSE_REFUSED, "--grace is shorter than the table's grace of %s",
              value_duration_text(own_ms, &session->arena));
    return error_hint(err,
                      "a slow writer may yet commit a marked file; --allow-short-retention accepts the risk");
}

static const Profile *neighbour_profile(void *context, const char *name, const Table *other) {
    Session *session = context;
    Assignment found = session->config && strchr(name, '/')
                           ? config_find(session->config, (TableName){NULL, name, other->info.location})
                           : session_assignment(session, name, other->info.location);
    return found.entry ? &found.terms->profile : NULL;
}

static bool begin(Session *session, OrphanRequest *out, Error *err) {
    const Arguments *arguments = &session->arguments;
    *out = (OrphanRequest){
        .name = arguments->table,
        .age = {.has_age = arguments->min_age.is_given,
                .age_ms = arguments->min_age.ms,
                .allow_short = arguments->allow_short_retention},
        .profile_of = neighbour_profile,
        .context = session,
    };
    if (!parse_share(arguments->max_share, &out->max_share_percent, err) ||
        !session_open_table(session, (OpenOptions){0}, err) || !choose_grace(session, &out->grace_ms, err) ||
        !session_begin_run(session, arguments->command->name, true, err))
        return false;
    out->declared = arguments->shared_with;
    out->age.profile = session->profile;
    out->catalog = session->catalog;
    out->journal = session->journal;
    return true;
}

static bool show_marks(Session *session, const void *plan, Error *err) {
    return orphans_marks_show(session, plan, -1, err);
}

static bool may_mark(Session *session, const OrphanPlan *plan, Error *err) {
    if (!gate_wants_approval(session) || !file_list_total(plan->files).files) return true;
    Proposal proposal = {.policy = plan->policy, .files = plan->files};
    return gate_pass_harmless(session, &proposal, show_marks, plan, NULL, err);
}

static bool mark(Session *session, const OrphanPlan *plan, Error *err) {
    if (session->arguments.dry_run) {
        session->outcome = file_list_total(plan->files).files ? "planned" : "nothing_to_do";
        return show_marks(session, plan, err);
    }
    uint64_t new_marks;
    if (!may_mark(session, plan, err) || !orphans_mark(plan, &new_marks, err)) return false;
    session->outcome = new_marks ? "done" : "nothing_to_do";
    return orphans_marks_show(session, plan, (int64_t)new_marks, err);
}

static bool run_mark(Session *session, Error *err) {
    OrphanRequest request;
    if (!begin(session, &request, err)) return false;
    OrphanPlan plan;
    bool ok = orphans_plan_marks(session->table, &request, &plan, err) && mark(session, &plan, err);
    orphan_plan_free(&plan);
    return ok;
}

static bool show_plan(Session *session, const void *plan, Error *err) {
    return orphans_plan_show(session, plan, err);
}

static bool seek_permit(Session *session, const OrphanPlan *plan, Permit *out, Error *err) {
    Proposal proposal = {
        .action = session->journal->action,
        .policy = plan->policy,
        .table_version = session->table->info.version,
        .summary = orphans_plan_summary(session, plan),
        .files = plan->files,
    };
    return gate_pass(session, &proposal, show_plan, plan, out, err);
}

static bool apply(Session *session, const OrphanPlan *plan, const Permit *permit, Error *err) {
    if (permit) session_allow_writes(session);
    ProgressBar bar;
    Progress progress = progress_bar_start(&bar, &session->log, &session->env, "Deleting");
    DeletionReport report;
    bool ok = orphans_sweep(plan, permit, progress, &report, err);
    progress_bar_stop(&bar);

    bool has_deleted = file_list_total(report.deleted).files;
    session->outcome = has_deleted ? "done" : "nothing_to_do";
    session->is_partial = !ok && has_deleted;
    // When nothing changed for one reason, the line on standard error says it all.
    bool one_line_suffices = !ok && !has_deleted && file_list_total(report.failed).files <= 1;
    Error later;
    if (session->json || !one_line_suffices)
        ok &= orphans_sweep_show(session, plan, &report, ok, ok ? err : &later);
    deletion_report_free(&report);
    return ok;
}

static bool lets_more_pass_unasked(const Profile *own, const Profile *other) {
    return own->auto_below_bytes > other->auto_below_bytes ||
           (own->auto_below_bytes && own->auto_below_share > other->auto_below_share);
}

static bool asks_for_more(const Profile *other, const Session *session, const OrphanPlan *plan) {
    Mode mode = other->modes[ACTION_ORPHANS_SWEEP];
    return mode < session->mode ||
           (mode == MODE_APPROVE && session->mode == MODE_APPROVE &&
            lets_more_pass_unasked(session->profile, other)) ||
           ((profile_orphan_age_ms(other) > plan->own_age_ms ||
             other->orphan_grace_ms > plan->request.grace_ms) &&
            !session->arguments.allow_short_retention);
}

// A neighbour's orphans go with ours, so its pause and its profile count too.
static bool check_neighbours(Session *session, const OrphanPlan *plan, Error *err) {
    for (size_t i = 0; i < plan->request.declared.count; i++) {
        const char *name = plan->request.declared.items[i];
        Table *other = plan->grounds.neighbours.items[i];
        const Profile *profile = neighbour_profile(session, name, other);
        if (!pause_check(other, NULL, err) ||
            (profile && !pause_check_tier(session->state, profile->tier, err)))
            return error_wrap(err, "the other table, %s", name);
        if (!profile || !asks_for_more(profile, session, plan)) continue;
        error_set(err, CAUSE_REFUSED, "the other table, %s, has stricter terms for orphans in tier %s", name,
                  profile->tier);
        return error_hint(
            err, "give tables that share a folder the same longest-job, orphan-grace, mode and auto-below");
    }
    return true;
}

static bool sweep(Session *session, const OrphanPlan *plan, Error *err) {
    bool has_work = file_list_total(plan->files).files;
    if (session->arguments.dry_run) {
        session->outcome = has_work ? "planned" : "nothing_to_do";
        return orphans_plan_show(session, plan, err);
    }
    if (!has_work) return apply(session, plan, NULL, err);
    if (!check_neighbours(session, plan, err)) return false;
    Permit permit;
    bool ok = seek_permit(session, plan, &permit, err) && apply(session, plan, &permit, err);
    permit_free(&permit);
    return ok;
}

static bool run_sweep(Session *session, Error *err) {
    OrphanRequest request;
    if (!begin(session, &request, err)) return false;
    OrphanPlan plan;
    bool ok = orphans_plan_sweep(session->table, &request, &plan, err) && sweep(session, &plan, err);
    orphan_plan_free(&plan);
    return ok;
}

enum { OPTION_SETS = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_SHORT | OPTIONS_SHARED | OPTIONS_MAX_SHARE };

const Command COMMAND_ORPHANS_MARK = {
    .name = "orphans mark",
    .summary = "record old files that no metadata names, as candidates",
    .description =
        (const char *const[]){
            "Lists the table's folder, and records in the state file the old files that no metadata",
            "names. It changes nothing in the table. A file that is marked already keeps its time.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge orphans mark /lake/events",
            "dredge orphans mark /lake/events --min-age 14d --dry-run",
            "dredge orphans mark --catalog sqlite:////lake/catalog.db shop.events --shared-with shop.clicks",
            NULL,
        },
    .option_sets = OPTION_SETS | OPTIONS_MARK,
    .is_action = true,
    .run = run_mark,
};

const Command COMMAND_ORPHANS_SWEEP = {
    .name = "orphans sweep",
    .summary = "delete marked files that are still unreferenced after the grace",
    .description =
        (const char *const[]){
            "Searches the folder again, and deletes the marked files that are past their grace,",
            "unchanged, still unreferenced and under no writer's lease.",
            "",
            "It shows the plan and asks. With no terminal it stores the plan for approval and exits 8.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge orphans sweep /lake/events",
            "dredge orphans sweep /lake/events --grace 7d --dry-run",
            "dredge orphans sweep --catalog sqlite:////lake/catalog.db shop.events --yes",
            NULL,
        },
    .option_sets = OPTION_SETS | OPTIONS_SWEEP,
    .is_action = true,
    .run = run_sweep,
};
