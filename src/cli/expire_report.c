#include "cli/expire_report.h"

#include "base/units.h"
#include "cli/file_report.h"
#include "cli/grid.h"

enum { ROWS_SHOWN_MAX = 10 };

// What a plan would do, or what a run did.
typedef struct {
    const ExpirePlan *plan;
    PlannedVersions dropped;
    TextList dropped_refs;
    const FileList *files, *spared, *failed;
} Effect;

static Effect effect_of_plan(const ExpirePlan *plan) {
    Effect effect = {plan, .files = plan->going, .spared = plan->spared};
    if (!expire_plan_has_work(plan)) return effect;
    effect.dropped = plan->offer.dropped;
    effect.dropped_refs = plan->offer.dropped_refs;
    return effect;
}

// JSON

static void write_versions(Document *json, const char *key, const PlannedVersions *versions) {
    document_open_array(json, key);
    for (size_t i = 0; i < versions->count; i++) {
        const PlannedVersion *version = &versions->items[i];
        document_open_object(json, NULL);
        document_text(json, "version", version->version);
        document_integer(json, "time_ms", version->time_ms);
        document_text(json, "operation", version->operation);
        document_text(json, "reason", version->reason);
        document_close(json);
    }
    document_close(json);
}

static void write_retention(Document *json, const Retention *retention) {
    document_open_object(json, "retention");
    document_integer(json, "as_of_ms", retention->now_ms);
    document_integer(json, "older_than_ms", retention->age_ms);
    document_integer(json, "retain_last", retention->keep_last);
    document_integer(json, "audit_window_ms", retention->audit_window_ms);
    document_integer(json, "rollback_window_ms", retention->rollback_window_ms);
    document_integer(json, "writer_marker_retention_ms", retention->marker_age_ms);
    document_close(json);
}

static bool write_effect(Session *session, const Effect *effect, Error *err) {
    Document *json = session->json;
    const ExpirePlan *plan = effect->plan;
    const CleanupPlan *offer = &plan->offer;
    document_text(json, "policy", plan->policy);
    write_retention(json, &plan->grounds.retention);
    write_versions(json, "dropped_versions", &effect->dropped);
    document_texts(json, "dropped_refs", effect->dropped_refs.items, effect->dropped_refs.count);
    write_versions(json, "held_versions", &offer->held);
    document_text(json, "oldest_version", offer->oldest_kept.version);
    document_known_count(json, "oldest_version_time_ms",
                         offer->oldest_kept.version ? offer->oldest_kept.time_ms : -1);
    document_texts(json, "warnings", offer->warnings.items, offer->warnings.count);
    file_report_write_total(session, "planned", file_list_total(plan->going));
    file_report_write_total(session, "spared", file_list_total(effect->spared));
    file_report_write_total(session, "failed", file_list_total(effect->failed));
    const char *reason = plan->request.cleanup == CLEANUP_VERSIONS ? "only expired versions need it"
                                                                   : "it is past the metadata's retention";
    bool ok = file_report_write(session, "files", effect->files, reason, err) &&
              file_report_write(session, "spared", effect->spared, NULL, err) &&
              file_report_write(session, "failed", effect->failed, NULL, err);
    document_integer(json, "elapsed_ms", session_elapsed_ms(session));
    return ok;
}

// Text

static const char *version_noun(const Session *session) {
    return session->catalog ? "snapshot" : "version";
}

// Of a long list, the first few and the last few.
static void print_versions(Session *session, const char *title, const PlannedVersions *versions) {
    if (!versions->count) return;
    Grid grid = grid_new(&session->arena, "rlle");
    GRID_HEADER(&grid, version_noun(session), "time (UTC)", "operation", "held by");
    for (size_t i = 0; i < versions->count; i++) {
        if (versions->count > ROWS_SHOWN_MAX + 1 && i == ROWS_SHOWN_MAX / 2) {
            GRID_ROW(&grid, "...",
                     arena_printf(&session->arena, "%s more",
                                  count_format(versions->count - ROWS_SHOWN_MAX).text));
            i = versions->count - ROWS_SHOWN_MAX / 2;
        }
        const PlannedVersion *version = &versions->items[i];
        GRID_ROW(&grid, version->version, display_time(version->time_ms, &session->arena), version->operation,
                 version->reason);
    }
    screen_heading(&session->out, title);
    grid_print(&grid, &session->out);
}

static void print_texts(Session *session, const char *title, Style style, const TextList *texts) {
    if (texts->count) screen_heading(&session->out, title);
    for (size_t i = 0; i < texts->count; i++) screen_line(&session->out, style, "  %s", texts->items[i]);
}

static bool print_effect(Session *session, const Effect *effect, bool is_done, Error *err) {
    const CleanupPlan *offer = &effect->plan->offer;
    screen_line(&session->out, STYLE_FAINT, "Policy: %s", effect->plan->policy);
    uint64_t limit = session->arguments.dry_run ? UINT64_MAX : ROWS_SHOWN_MAX;
    if (!is_done && !file_report_print(session, "Files", effect->files, limit, err)) return false;
    print_versions(session, is_done ? "Expired" : "To expire", &effect->dropped);
    print_texts(session, is_done ? "Expired branches and tags" : "Branches and tags to expire", STYLE_PLAIN,
                &effect->dropped_refs);
    print_versions(session, "Held past their age", &offer->held);
    file_report_print_kinds(session, is_done ? "Deleted" : "To delete", effect->files);
    if (!file_report_print(session, "Spared", effect->spared, ROWS_SHOWN_MAX, err) ||
        !file_report_print(session, "Not deleted", effect->failed, ROWS_SHOWN_MAX, err))
        return false;
    print_texts(session, "Warnings", STYLE_WARNING, &offer->warnings);
    screen_newline(&session->out);
    return true;
}

static const char *describe_effect(Session *session, const Effect *effect, const char *expire,
                                   const char *delete) {
    Arena *arena = &session->arena;
    const char *files = file_report_describe(effect->files, arena);
    if (!effect->dropped.count) return arena_printf(arena, "%s %s", delete, files);
    return arena_printf(arena, "%s %s and %s %s", expire,
                        display_count(effect->dropped.count, version_noun(session), arena), delete, files);
}

// NULL if the plan does not say.
static const char *describe_range(Session *session, const ExpirePlan *plan) {
    const PlannedVersion *oldest = &plan->offer.oldest_kept;
    if (!oldest->version) return NULL;
    return arena_printf(&session->arena, "Time travel remains from %s %s (%s UTC) on.", version_noun(session),
                        oldest->version, display_time(oldest->time_ms, &session->arena));
}

static void print_nothing_to_do(Session *session, const Effect *effect) {
    bool is_held = effect->plan->offer.held.count || file_list_total(effect->spared).files;
    screen_line(&session->out, STYLE_GOOD, "Nothing to do: %s.",
                is_held ? "all that is past its age is held or spared" : "nothing is past the retention");
}

TextList expire_plan_summary(Session *session, const ExpirePlan *plan) {
    Arena *arena = &session->arena;
    Effect effect = effect_of_plan(plan);
    TextList lines = {0};
    LIST_PUSH(arena, &lines,
              arena_printf(arena, "Would %s. Deletion cannot be undone.",
                           describe_effect(session, &effect, "expire", "delete")));
    const char *range = describe_range(session, plan);
    if (range) LIST_PUSH(arena, &lines, range);
    LIST_PUSH(arena, &lines,
              "Without a lease, nothing protects a reader or stream that lags beyond the retention.");
    return lines;
}

bool expire_plan_show(Session *session, const ExpirePlan *plan, Error *err) {
    Effect effect = effect_of_plan(plan);
    session_introduce_table(session, plan->table->info.version);
    if (session->json) return write_effect(session, &effect, err);
    if (!print_effect(session, &effect, false, err)) return false;
    if (!expire_plan_has_work(plan)) {
        print_nothing_to_do(session, &effect);
        return true;
    }
    TextList summary = expire_plan_summary(session, plan);
    for (size_t i = 0; i < summary.count; i++)
        screen_line(&session->out, i ? STYLE_PLAIN : STYLE_WARNING, "%s", summary.items[i]);
    return true;
}

static void print_ending(Session *session, const ExpireReport *report, const Effect *effect, bool succeeded) {
    const Screen *out = &session->out;
    if (succeeded && !report->has_committed && !file_list_total(effect->files).files) {
        print_nothing_to_do(session, effect);
        return;
    }
    screen_line(out, succeeded ? STYLE_GOOD : STYLE_WARNING, "%s %s in %s.",
                succeeded ? "Done:" : "Not all done:", describe_effect(session, effect, "expired", "deleted"),
                duration_format(session_elapsed_ms(session)).text);
    const char *range = describe_range(session, report->plan);
    if (range) screen_line(out, STYLE_PLAIN, "%s", range);
    screen_line(out, STYLE_FAINT, "dredge ledger %s has the record.", session->run_id.text);
}

bool expire_report_show(Session *session, const ExpireReport *report, bool succeeded, Error *err) {
    const DeletionReport *files = &report->files;
    Effect effect = {report->plan,   report->dropped, report->dropped_refs,
                     files->deleted, files->spared,   files->failed};
    session_introduce_table(session, report->plan->table->info.version);
    if (session->json) {
        file_report_write_total(session, "deleted", file_list_total(files->deleted));
        document_count(session->json, "gone_files", file_list_total(files->gone).files);
        document_count(session->json, "batches", files->batches);
        document_text(session->json, "unknown_commit_id", report->unknown_commit);
        return write_effect(session, &effect, err);
    }
    if (!print_effect(session, &effect, true, err)) return false;
    print_ending(session, report, &effect, succeeded);
    return true;
}
