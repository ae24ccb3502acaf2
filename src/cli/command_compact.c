// dredge compact: from options to a plan, and from its report to an ending.
#include "action/commit_check.h"
#include "action/compact_record.h"
#include "action/health.h"
#include "cli/command.h"
#include "cli/compact_executor.h"
#include "cli/compact_gate.h"
#include "cli/compact_report.h"
#include "cli/progress_bar.h"
#include "rewrite/attempt.h"

static bool parse_options(const Arguments *arguments, Arena *arena, CompactOptions *out, Error *err) {
    *out = (CompactOptions){
        .max_bytes = arguments->max_bytes,
        .max_partitions = arguments->max_partitions,
        .is_active_only = arguments->active_only,
        .has_codec = arguments->codec != NULL,
    };
    if (arguments->sort && arguments->zorder)
        return error_set(err, CAUSE_INVALID, "--sort and --zorder cannot be used together");
    if (arguments->sort && !ordering_parse(arguments->sort, false, arena, &out->ordering, err))
        return error_wrap(err, "--sort");
    if (arguments->zorder && !ordering_parse(arguments->zorder, true, arena, &out->ordering, err))
        return error_wrap(err, "--zorder");
    if (arguments->where && !filter_parse(arguments->where, arena, &out->where, err))
        return error_wrap(err, "--where");
    if (arguments->codec && !codec_parse(arguments->codec, &out->codec, err))
        return error_wrap(err, "--codec");
    if (out->codec == CODEC_LZO) return error_set(err, CAUSE_UNSUPPORTED, "--codec: dredge cannot write LZO");
    return compact_executor_check(arguments, err);
}

// Damage matters more than a refusal, and that more than a lost race.
static int severity(Cause cause) {
    if (cause == CAUSE_CONFLICT) return 0;
    return cause_is_refusal(cause) ? 1 : 2;
}

static bool fail_for_skips(const SkipList *skips, Error *err) {
    const Skip *worst = &skips->items[0];
    for (size_t i = 1; i < skips->count; i++)
        if (severity(skips->items[i].cause) > severity(worst->cause)) worst = &skips->items[i];
    error_set(err, worst->cause, "%s", worst->message);
    if (skips->count > 1)
        error_set(err, worst->cause, "%s; %zu more skipped", worst->message, skips->count - 1);
    return error_hint(err, worst->hint);
}

static bool apply(Session *session, const CompactPlan *plan, Error *err) {
    session_allow_writes(session);
    ProgressBar bar;
    Progress progress = progress_bar_start(&bar, &session->log, &session->env, "Compacting");
    CompactReport report;
    bool ok = compact_apply(session->table, plan, session->run_id.text, session->journal, progress,
                            &session->arena, &report, err);
    progress_bar_stop(&bar);
    if (report.unrecorded)
        screen_line(&session->log, STYLE_PLAIN, "dredge: a commit's files are not in the ledger: %s",
                    report.unrecorded);

    if (ok && report.skips.count) ok = fail_for_skips(&report.skips, err);
    session->outcome = report.commits.count ? "done" : "nothing_to_do";
    bool is_wrong = report.is_suspect && !commit_check_was_prevented(err);
    session->is_partial = !ok && report.commits.count && !is_wrong && err->cause != CAUSE_COMMIT_UNKNOWN;
    // When nothing changed for one reason, the line on standard error says it all.
    bool never_began = compact_uses_spark(plan) && !report.spark.application_id;
    bool one_line_suffices = !ok && !report.commits.count && (report.skips.count <= 1 || never_began);
    if (session->json || !one_line_suffices) compact_report_show(session, plan, &report);
    return ok;
}

typedef struct {
    Session *session;
    const CompactOptions *options;
    CompactPlan *plan;
} Planning;

static bool make_plan(void *context, Error *err) {
    const Planning *planning = context;
    Session *session = planning->session;
    return compact_plan(session->table, planning->options, &session->arena, planning->plan, err);
}

// Under a cap the plan depends on the queries that the state knows of, so it cannot be made while that opens.
static bool begin_and_plan(Session *session, CompactOptions *options, CompactPlan *plan, Error *err) {
    const GivenDuration *max_time = &session->arguments.max_time;
    if (max_time->is_given) options->deadline_ms = session->started_ms + MIN(max_time->ms, INT64_MAX / 2);
    Planning planning = {session, options, plan};
    if (!compact_is_capped(options))
        return session_begin_run_while(session, "compact", make_plan, &planning, err);
    return session_begin_run(session, "compact", false, err) &&
           health_find_heat(session->table, session_profile_or_default(session), session->state,
                            session->journal ? session->journal->table : 0, &session->arena, &options->heat,
                            err) &&
           make_plan(&planning, err);
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    CompactOptions options;
    if (!parse_options(arguments, &session->arena, &options, err) ||
        !session_open_table(session, (OpenOptions){.branch = arguments->branch}, err) ||
        !compact_executor_choose(session, &options.spark, err))
        return false;
    options.target_bytes = arguments->target_bytes;
    options.min_input_files = arguments->min_input_files;
    CompactPlan plan = {0};
    bool ok = begin_and_plan(session, &options, &plan, err);
    if (ok && arguments->dry_run) {
        session->outcome = plan.groups.count || plan.dangling_delete_files ? "planned" : "nothing_to_do";
        compact_record_figures(session->journal, &plan, NULL);
        compact_plan_show(session, &plan);
    } else if (ok) {
        ok = compact_gate_pass(session, &plan, err) && apply(session, &plan, err);
    }
    compact_plan_free(&plan);
    return ok;
}

const Command COMMAND_COMPACT = {
    .name = "compact",
    .summary = "merge small files, apply deletes and sort, without changing a row",
    .description =
        (const char *const[]){
            "Merges small files, splits oversized ones and applies deletes. Every new file is",
            "read back and compared with its sources before it is committed. Other writers may",
            "go on; the replaced files stay on disk for older versions.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge compact /lake/events",
            "dredge compact /lake/events --where \"day >= '2026-01-03'\" --dry-run",
            "dredge compact /lake/events --target-size 256MiB --max-bytes 50GiB",
            "dredge compact /lake/events --sort \"country, ts desc\" --memory 4GiB",
            "dredge compact s3://lake/events --assume-safe-writers --executor spark --spark-master yarn",
            "dredge compact --catalog sqlite:////lake/catalog.db shop.events --zorder user_id,ts",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_TARGET | OPTIONS_COMPACT,
    .is_action = true,
    .run = run,
};
