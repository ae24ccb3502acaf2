// dredge rewrite-manifests: the plan, the run and their reports.
#include <math.h>

#include "action/commit_check.h"
#include "action/manifests.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/grid.h"

enum { SPARED_SHOWN_MAX = 20 };

static uint64_t rounded(double mean) {
    return (uint64_t)llround(mean);
}

static FileTotal total_of(const ManifestFiles *files) {
    FileTotal total = {0};
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].kind != FILE_MANIFEST) continue;
        total.files++;
        total.bytes += (uint64_t)files->items[i].size_bytes;
    }
    return total;
}

static void write_cost(Document *json, const char *key, const char *version, const PlanningCost *cost,
                       int64_t planning_ms) {
    document_open_object(json, key);
    document_text(json, "version", version);
    document_count(json, "manifests", cost->manifests);
    document_count(json, "manifest_bytes", cost->manifest_bytes);
    document_count(json, "full_plan_manifests", cost->full_plan_manifests);
    document_count(json, "partition_manifests", rounded(cost->partition_manifests));
    document_count(json, "partition_bytes", rounded(cost->partition_bytes));
    document_known_count(json, "planning_ms", planning_ms);
    document_close(json);
}

static void write_plan(Session *session, const ManifestPlan *plan) {
    Document *json = session->json;
    write_cost(json, "before", session->table->info.version, &plan->before, plan->planning_ms);
    write_cost(json, "expected", NULL, &plan->expected, -1);
    document_count(json, "target_bytes", plan->target_bytes);
    document_count(json, "planned_manifests", plan->sources.count);
    document_count(json, "planned_bytes", total_of(&plan->sources).bytes);
    document_count(json, "planned_entries", plan->entries);
    document_open_array(json, "spared");
    for (size_t i = 0; i < plan->spared.count; i++) {
        document_open_object(json, NULL);
        document_text(json, "path", plan->spared.items[i].path);
        document_text(json, "reason", plan->spared.items[i].note);
        document_close(json);
    }
    document_close(json);
    document_integer(json, "elapsed_ms", session_elapsed_ms(session));
}

static void write_result(Session *session, const ManifestPlan *plan, const ManifestReport *report) {
    Document *json = session->json;
    if (report->is_checked)
        write_cost(json, "after", report->version, &report->after, report->planning_ms);
    else if (!report->version && !report->unknown_commit)
        write_cost(json, "after", session->table->info.version, &plan->before, plan->planning_ms);
    document_count(json, "removed_manifests", report->version ? plan->sources.count : 0);
    document_count(json, "added_manifests", report->version ? total_of(&report->commit.written).files : 0);
    document_open_array(json, "commits");
    if (report->version) {
        document_open_object(json, NULL);
        document_text(json, "version", report->version);
        document_text(json, "previous_version", report->commit.previous_version);
        document_count(json, "attempts", report->commit.attempts);
        document_close(json);
    }
    document_close(json);
    document_text(json, "unknown_commit_id", report->unknown_commit);
    document_count(json, "leftover_files", report->leftover_files);
}

static Grid compare_costs(Session *session, const PlanningCost *before, const PlanningCost *after,
                          const char *title) {
    Grid grid = grid_new(&session->arena, "lrr");
    GRID_HEADER(&grid, "", "before", title);
    GRID_ROW(&grid, "Manifests", count_format(before->manifests).text, count_format(after->manifests).text);
    GRID_ROW(&grid, "Their size", size_format(before->manifest_bytes).text,
             size_format(after->manifest_bytes).text);
    if (!session->table->info.partition_fields.count) return grid;
    GRID_ROW(&grid, "Opened for one partition", count_format(rounded(before->partition_manifests)).text,
             count_format(rounded(after->partition_manifests)).text);
    GRID_ROW(&grid, "Read for one partition", size_format(rounded(before->partition_bytes)).text,
             size_format(rounded(after->partition_bytes)).text);
    return grid;
}

static void print_grid(Session *session, const Grid *grid) {
    screen_newline(&session->out);
    grid_print(grid, &session->out);
}

static const char *describe_files(const ManifestFiles *files, Arena *arena) {
    FileTotal total = total_of(files);
    return arena_printf(arena, "%s (%s)", display_count(total.files, "manifest", arena),
                        size_format(total.bytes).text);
}

static void print_spared(const Screen *out, const ManifestFiles *spared) {
    if (spared->count) screen_heading(out, "Left alone");
    for (size_t i = 0; i < MIN(spared->count, SPARED_SHOWN_MAX); i++)
        screen_line(out, STYLE_PLAIN, "  %s: %s", spared->items[i].path, spared->items[i].note);
    if (spared->count > SPARED_SHOWN_MAX) screen_more(out, spared->count - SPARED_SHOWN_MAX);
    screen_newline(out);
}

static void print_nothing_to_do(Session *session, const ManifestPlan *plan) {
    print_spared(&session->out, &plan->spared);
    screen_line(&session->out, STYLE_GOOD, "Nothing to do: planning would not gain from rewriting the %s.",
                display_count(plan->before.manifests, "manifest", &session->arena));
}

static void print_plan(Session *session, const ManifestPlan *plan) {
    Grid grid = compare_costs(session, &plan->before, &plan->expected, "expected");
    print_grid(session, &grid);
    print_spared(&session->out, &plan->spared);
    screen_line(&session->out, STYLE_PLAIN, "Would rewrite %s by partition, into manifests of up to %s.",
                describe_files(&plan->sources, &session->arena), size_format(plan->target_bytes).text);
}

static void print_result(Session *session, const ManifestPlan *plan, const ManifestReport *report) {
    Arena *arena = &session->arena;
    Grid grid = compare_costs(session, &plan->before, &report->after, "after");
    GRID_ROW(&grid, "Time to read all", duration_format(plan->planning_ms).text,
             report->planning_ms < 0 ? "-" : duration_format(report->planning_ms).text);
    print_grid(session, &grid);
    grid = grid_new(arena, "ll");
    GRID_ROW(&grid, "Rewrote",
             arena_printf(arena, "%s into %s", describe_files(&plan->sources, arena),
                          describe_files(&report->commit.written, arena)));
    GRID_ROW(&grid, "Proved",
             arena_printf(arena, "the entries of %s unchanged", display_count(plan->entries, "file", arena)));
    GRID_ROW(&grid, "Run", session->run_id.text);
    print_grid(session, &grid);
    print_spared(&session->out, &plan->spared);
    screen_line(&session->out, STYLE_GOOD, "Done: 1 commit in %s.",
                duration_format(session_elapsed_ms(session)).text);
    if (report->leftover_files)
        screen_line(&session->out, STYLE_WARNING, "%s could not be deleted.",
                    display_count(report->leftover_files, "uncommitted file", arena));
}

static void show_plan(Session *session, const ManifestPlan *plan) {
    session->outcome = plan->sources.count ? "planned" : "nothing_to_do";
    session_introduce_table(session, session->table->info.version);
    if (session->json)
        write_plan(session, plan);
    else if (plan->sources.count)
        print_plan(session, plan);
    else
        print_nothing_to_do(session, plan);
}

static bool apply(Session *session, const ManifestPlan *plan, Error *err) {
    session_allow_writes(session);
    ManifestReport report;
    bool ok = manifests_apply(session->table, plan, session->run_id.text, session->journal, &session->arena,
                              &report, err);
    session->outcome = report.version ? "done" : "nothing_to_do";
    session->is_partial = !ok && report.version && commit_check_was_prevented(err);
    if (report.unrecorded)
        screen_line(&session->log, STYLE_PLAIN, "dredge: the commit's files are not in the ledger: %s",
                    report.unrecorded);
    if (!ok && !session->json) return false;
    session_introduce_table(session, report.version ? report.version : session->table->info.version);
    if (session->json) {
        write_plan(session, plan);
        write_result(session, plan, &report);
    } else if (report.version) {
        print_result(session, plan, &report);
    } else {
        print_nothing_to_do(session, plan);
    }
    return ok;
}

static bool show_proposal(Session *session, const void *plan, Error *err) {
    (void)err;
    show_plan(session, plan);
    return true;
}

// Every commit brings other manifests, so an approval is of one run, whichever it finds.
static bool pass_gate(Session *session, const ManifestPlan *plan, Error *err) {
    if (!gate_wants_approval(session) || !plan->sources.count) return true;
    Proposal proposal = {
        .policy =
            arena_printf(&session->arena, "manifests of up to %s", size_format(plan->target_bytes).text),
        .files = file_list_new(&session->env),
    };

    bool ok = true;
    for (size_t i = 0; ok && i < plan->sources.count; i++)
        ok = file_list_add(proposal.files, &plan->sources.items[i], err);
    ok = ok && gate_pass_harmless(session, &proposal, show_proposal, plan, NULL, err);
    file_list_free(proposal.files);
    return ok;
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    ManifestPlan plan;
    if (!session_open_table(session, (OpenOptions){.branch = arguments->branch}, err) ||
        !session_begin_run(session, COMMAND_REWRITE_MANIFESTS.name, false, err) ||
        !manifests_plan(session->table, arguments->target_bytes, &session->arena, &plan, err))
        return false;
    if (!arguments->dry_run) return pass_gate(session, &plan, err) && apply(session, &plan, err);
    show_plan(session, &plan);
    return true;
}

const Command COMMAND_REWRITE_MANIFESTS = {
    .name = "rewrite-manifests",
    .summary = "regroup Iceberg manifests by partition, so that queries plan faster",
    .description =
        (const char *const[]){
            "Merges an Iceberg table's small manifests, and sorts their entries by partition so",
            "that a filtered query opens few of them. No data file is read or changed. The new",
            "manifests are read back and compared with the old before they are committed, and",
            "nothing is committed unless planning gains.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge rewrite-manifests /lake/events --dry-run",
            "dredge rewrite-manifests /lake/events --branch staging --target-size 2MiB",
            "dredge rewrite-manifests --catalog sqlite:////lake/catalog.db shop.events",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_MANIFESTS,
    .is_action = true,
    .run = run,
};
