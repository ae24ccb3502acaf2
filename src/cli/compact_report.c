#include "cli/compact_report.h"

#include "base/units.h"
#include "cli/grid.h"

enum { ROWS_SHOWN_MAX = 20 };

static void write_version(Session *session, const char *key, const char *version, const Census *census) {
    document_open_object(session->json, key);
    document_text(session->json, "version", version);
    session_write_census(session, census);
    document_close(session->json);
}

static void write_plan(Session *session, const CompactPlan *plan, FileTotal left, const SkipList *skips) {
    Document *json = session->json;
    write_version(session, "before", session->table->info.version, &plan->before);
    document_text(json, "executor", compact_uses_spark(plan) ? "spark" : "local");
    document_count(json, "target_bytes", plan->thresholds.target_bytes);
    document_count(json, "planned_files", plan->work.files);
    document_count(json, "planned_bytes", plan->work.bytes);
    document_count(json, "left_files", left.files);
    document_count(json, "left_bytes", left.bytes);
    document_count(json, "extra_storage_bytes", plan->work.bytes);
    document_open_array(json, "groups");
    for (size_t i = 0; i < plan->groups.count; i++) {
        const CompactGroup *group = &plan->groups.items[i];
        document_open_object(json, NULL);
        document_text(json, "partition", group->files.partition->label);
        document_count(json, "data_files", group->files.count);
        document_count(json, "data_bytes", group->size_bytes);
        document_close(json);
    }
    document_close(json);
    document_open_array(json, "skipped");
    for (size_t i = 0; i < skips->count; i++) {
        const Skip *skip = &skips->items[i];
        document_open_object(json, NULL);
        document_text(json, "partition", skip->partition);
        document_text(json, "path", skip->path);
        document_count(json, "data_files", skip->sources.files);
        document_count(json, "data_bytes", skip->sources.bytes);
        document_text(json, "cause", cause_name(skip->cause));
        document_text(json, "message", skip->message);
        document_close(json);
    }
    document_close(json);
    document_integer(json, "elapsed_ms", session_elapsed_ms(session));
}

static void write_result(Session *session, const CompactReport *report) {
    Document *json = session->json;
    document_count(json, "removed_files", report->removed.files);
    document_count(json, "removed_bytes", report->removed.bytes);
    document_count(json, "added_files", report->added.files);
    document_count(json, "added_bytes", report->added.bytes);
    document_count(json, "removed_delete_files", report->removed_delete_files);
    document_count(json, "written_rows", report->written_rows);
    document_count(json, "deleted_rows", report->deleted_rows);
    document_open_object(json, "routes");
    document_count(json, "copied_bytes", report->routes.copied_bytes);
    document_count(json, "spliced_bytes", report->routes.spliced_bytes);
    document_count(json, "remapped_bytes", report->routes.remapped_bytes);
    document_count(json, "transcoded_bytes", report->routes.transcoded_bytes);
    document_close(json);
    document_open_array(json, "commits");
    for (size_t i = 0; i < report->commits.count; i++) {
        const CompactCommit *commit = &report->commits.items[i];
        document_open_object(json, NULL);
        document_text(json, "version", commit->version);
        document_text(json, "previous_version", commit->previous_version);
        document_count(json, "groups", commit->groups);
        document_count(json, "attempts", commit->attempts);
        document_close(json);
    }
    document_close(json);
    document_text(json, "unknown_commit_id", report->unknown_commit);
    document_count(json, "leftover_files", report->leftover_files);
}

static void write_spark(Document *json, const CompactReport *report) {
    document_open_object(json, "spark");
    document_text(json, "application_id", report->spark.application_id);
    document_text(json, "master", report->spark.master);
    document_count(json, "tasks", report->spark.tasks);
    document_count(json, "ignored_replies", report->spark.ignored_replies);
    document_close(json);
}

static void print_skips(Session *session, const SkipList *skips) {
    const Screen *out = &session->out;
    if (skips->count) screen_heading(out, "Skipped");
    for (size_t i = 0; i < MIN(skips->count, ROWS_SHOWN_MAX); i++) {
        const Skip *skip = &skips->items[i];
        screen_print(out, STYLE_PLAIN, "  %s, %s: ", partition_title(skip->partition),
                     display_total(skip->sources, &session->arena));
        screen_print(out, STYLE_WARNING, "%s", cause_name(skip->cause));
        screen_line(out, STYLE_PLAIN, ": %s", skip->message);
    }
    if (skips->count > ROWS_SHOWN_MAX) screen_more(out, skips->count - ROWS_SHOWN_MAX);
}

static void print_left(Session *session, const CompactPlan *plan, FileTotal left) {
    if (!left.files) return;
    const CompactOptions *options = &plan->options;
    const char *cap = left.files > plan->left.files ? "--max-time leaves"
                      : !options->max_partitions    ? "--max-bytes leaves"
                      : options->max_bytes          ? "--max-bytes and --max-partitions leave"
                                                    : "--max-partitions leaves";
    screen_line(&session->out, STYLE_PLAIN, "%s %s for %s.", cap, display_total(left, &session->arena),
                plan->groups.count ? "the next run" : "a run with a higher limit");
}

static void print_executor(Session *session, const CompactPlan *plan) {
    if (!plan->options.spark || !plan->groups.count) return;
    if (!compact_uses_spark(plan))
        screen_line(&session->out, STYLE_PLAIN, "No Spark job: work below %s is done on this machine.",
                    size_format(plan->options.spark->settings.min_bytes).text);
    else if (session->arguments.dry_run)
        screen_line(&session->out, STYLE_PLAIN, "Spark would run a task for each group.");
}

static void print_nothing_done(Session *session, const CompactPlan *plan, const SkipList *skips) {
    if (skips->count || plan->left.files || plan->groups.count)
        screen_line(&session->out, STYLE_PLAIN, "Nothing %s committed.",
                    session->arguments.dry_run ? "would be" : "was");
    else
        screen_line(&session->out, STYLE_GOOD, "Nothing to do: no %spartition%s is due for compaction.",
                    plan->options.is_active_only ? "active " : "",
                    plan->options.where.text ? " that matches --where" : "");
}

static void print_groups(Session *session, const CompactPlan *plan) {
    Grid grid = grid_new(&session->arena, "err");
    GRID_HEADER(&grid, "partition", "files", "size");
    for (size_t i = 0; i < MIN(plan->groups.count, ROWS_SHOWN_MAX); i++) {
        const CompactGroup *group = &plan->groups.items[i];
        GRID_ROW(&grid, partition_title(group->files.partition->label), count_format(group->files.count).text,
                 size_format(group->size_bytes).text);
    }
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
    if (plan->groups.count > ROWS_SHOWN_MAX) screen_more(&session->out, plan->groups.count - ROWS_SHOWN_MAX);
}

void compact_plan_show(Session *session, const CompactPlan *plan) {
    const Screen *out = &session->out;
    Arena *arena = &session->arena;
    session_introduce_table(session, session->table->info.version);
    if (session->json) {
        write_plan(session, plan, plan->left, &plan->skips);
        return;
    }
    if (plan->groups.count) print_groups(session, plan);
    print_skips(session, &plan->skips);
    screen_newline(out);
    if (plan->groups.count) {
        screen_line(out, STYLE_PLAIN, "Would rewrite %s in %s, into files of up to %s.",
                    display_total(plan->work, arena), display_count(plan->groups.count, "group", arena),
                    size_format(plan->thresholds.target_bytes).text);
        screen_line(out, STYLE_PLAIN, "That takes about %s more storage until older versions expire.",
                    size_format(plan->work.bytes).text);
    }
    print_executor(session, plan);
    if (plan->dangling_delete_files)
        screen_line(out, STYLE_PLAIN, "Would drop %s.",
                    display_count(plan->dangling_delete_files, "dangling delete file", arena));
    if (!plan->groups.count && !plan->dangling_delete_files) print_nothing_done(session, plan, &plan->skips);
    print_left(session, plan, plan->left);
}

static void print_change(Session *session, const Census *before, const Census *after) {
    Grid grid = grid_new(&session->arena, "lrr");
    GRID_HEADER(&grid, "", "before", "after");
    GRID_ROW(&grid, "Data files", count_format(before->data_files).text,
             count_format(after->data_files).text);
    GRID_ROW(&grid, "Data size", size_format(before->data_bytes).text, size_format(after->data_bytes).text);
    GRID_ROW(&grid, "Mean file", size_format(before->data_bytes / MAX(before->data_files, 1)).text,
             size_format(after->data_bytes / MAX(after->data_files, 1)).text);
    if (before->delete_files || after->delete_files)
        GRID_ROW(&grid, "Delete files", count_format(before->delete_files).text,
                 count_format(after->delete_files).text);
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

static const char *describe_routes(const Routes *routes, Arena *arena) {
    const char *const names[] = {"copied", "spliced", "remapped", "transcoded"};
    const uint64_t sizes[] = {routes->copied_bytes, routes->spliced_bytes, routes->remapped_bytes,
                              routes->transcoded_bytes};
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (sizes[i])
            text = arena_printf(arena, "%s%s%s %s", text, *text ? ", " : "", size_format(sizes[i]).text,
                                names[i]);
    return text;
}

static void print_work(Session *session, const CompactReport *report) {
    Arena *arena = &session->arena;
    Grid grid = grid_new(arena, "ll");
    if (report->removed.files) {
        GRID_ROW(&grid, "Rewrote",
                 arena_printf(arena, "%s into %s", display_total(report->removed, arena),
                              display_total(report->added, arena)));
        GRID_ROW(&grid, "Proved",
                 arena_printf(arena, "%s equal to their sources",
                              display_count(report->written_rows, "row", arena)));
    }
    if (report->deleted_rows || report->removed_delete_files)
        GRID_ROW(&grid, "Dropped",
                 arena_printf(arena, "%s and %s", display_count(report->deleted_rows, "deleted row", arena),
                              display_count(report->removed_delete_files, "delete file", arena)));
    if (report->removed.files)
        GRID_ROW(&grid, "Holds",
                 arena_printf(arena, "%s of replaced files until older versions expire",
                              size_format(report->removed.bytes).text));
    const char *routes = describe_routes(&report->routes, arena);
    if (*routes) GRID_ROW(&grid, "Routes", routes);
    if (report->spark.application_id)
        GRID_ROW(&grid, "Spark",
                 arena_printf(arena, "%s in %s on %s", display_count(report->spark.tasks, "task", arena),
                              report->spark.application_id, report->spark.master));
    GRID_ROW(&grid, "Run", session->run_id.text);
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

void compact_report_show(Session *session, const CompactPlan *plan, const CompactReport *report) {
    const Screen *out = &session->out;
    Arena *arena = &session->arena;
    size_t commits = report->commits.count;
    const char *version = commits ? report->commits.items[commits - 1].version : session->table->info.version;
    session_introduce_table(session, version);
    if (session->json) {
        write_plan(session, plan, report->left, &report->skips);
        write_version(session, "after", report->after_version, &report->after);
        write_result(session, report);
        if (compact_uses_spark(plan)) write_spark(session->json, report);
        return;
    }
    if (commits && !report->is_suspect) print_change(session, &plan->before, &report->after);
    if (commits) print_work(session, report);
    print_skips(session, &report->skips);
    screen_newline(out);
    print_executor(session, plan);
    bool is_clean = !report->skips.count && !report->is_suspect && !report->unknown_commit;
    if (commits)
        screen_line(out, is_clean ? STYLE_GOOD : STYLE_WARNING, "%s %s in %s.",
                    is_clean ? "Done:" : "Not all done:", display_count(commits, "commit", arena),
                    duration_format(session_elapsed_ms(session)).text);
    if (report->unknown_commit)
        screen_line(out, STYLE_WARNING, "Commit %s may or may not have landed.", report->unknown_commit);
    else if (!commits)
        print_nothing_done(session, plan, &report->skips);
    print_left(session, plan, report->left);
    if (report->leftover_files && !report->unknown_commit)
        screen_line(out, STYLE_WARNING, "%s could not be deleted.",
                    display_count(report->leftover_files, "uncommitted file", arena));
}
