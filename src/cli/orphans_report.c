#include "cli/orphans_report.h"

#include "base/units.h"
#include "cli/file_report.h"
#include "cli/grid.h"

enum { ROWS_SHOWN_MAX = 10 };

// JSON

static bool write_search(Session *session, const OrphanPlan *plan, const FileList *files,
                         const FileList *spared, Error *err) {
    Document *json = session->json;
    document_text(json, "policy", plan->policy);
    document_integer(json, "as_of_ms", plan->grounds.retention.now_ms);
    document_integer(json, "min_age_ms", plan->grounds.retention.age_ms);
    file_report_write_total(session, "listed", plan->listed);
    file_report_write_total(session, "referenced", plan->referenced);
    file_report_write_total(session, "young", plan->young);
    file_report_write_total(session, "spared", file_list_total(spared));
    document_texts(json, "reference_sample", plan->sample.items, plan->sample.count);
    bool ok = file_report_write(session, "files", files, ORPHAN_REASON, err) &&
              file_report_write(session, "spared", spared, NULL, err);
    document_integer(json, "elapsed_ms", session_elapsed_ms(session));
    return ok;
}

static bool write_sweep(Session *session, const OrphanPlan *plan, const FileList *files,
                        const FileList *spared, Error *err) {
    document_integer(session->json, "grace_ms", plan->request.grace_ms);
    file_report_write_total(session, "marked", plan->marked);
    file_report_write_total(session, "waiting", plan->waiting);
    document_known_count(session->json, "next_grace_ends_ms", plan->waiting.files ? plan->next_due_ms : -1);
    document_count(session->json, "void_marks", file_list_total(plan->void_marks).files);
    file_report_write_total(session, "planned", file_list_total(plan->files));
    return write_search(session, plan, files, spared, err);
}

// Text

static void add_row(Grid *grid, const char *label, FileTotal total) {
    GRID_ROW(grid, label, count_format(total.files).text, size_format(total.bytes).text);
}

static void print_totals(Session *session, const OrphanPlan *plan) {
    Grid grid = grid_new(&session->arena, "lrr");
    GRID_HEADER(&grid, "", "files", "size");
    add_row(&grid, "Listed", plan->listed);
    add_row(&grid, "Referenced", plan->referenced);
    add_row(&grid, "Too young to judge", plan->young);
    add_row(&grid, "Spared", file_list_total(plan->spared));
    add_row(&grid, "Candidates", file_list_total(plan->files));
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

typedef struct {
    Arena *arena;
    TextList paths;
    size_t limit;
} FileSample;

static bool take_sample(void *context, const ListedFile *file, Error *err) {
    (void)err;
    FileSample *sample = context;
    if (sample->paths.count < sample->limit)
        LIST_PUSH(sample->arena, &sample->paths, arena_strdup(sample->arena, file->path));
    return true;
}

// Whole paths, one above the other, so that a difference in spelling meets the eye.
static bool compare_spellings(Session *session, const OrphanPlan *plan, TextList *out, Error *err) {
    Arena *arena = &session->arena;
    FileSample sample = {arena, .limit = MAX(plan->sample.count, 1)};
    if (!file_list_each(plan->files, take_sample, &sample, err)) return false;
    for (size_t i = 0; i < sample.paths.count; i++)
        LIST_PUSH(arena, out, arena_printf(arena, "candidate   %s", sample.paths.items[i]));
    for (size_t i = 0; sample.paths.count && i < plan->sample.count; i++)
        LIST_PUSH(arena, out, arena_printf(arena, "referenced  %s", plan->sample.items[i]));
    return true;
}

static bool print_files(Session *session, const OrphanPlan *plan, const char *title, Error *err) {
    uint64_t limit = session->arguments.dry_run ? UINT64_MAX : ROWS_SHOWN_MAX;
    TextList lines = {0};
    if (!file_report_print(session, title, plan->files, limit, err) ||
        !file_report_print(session, "Spared", plan->spared, ROWS_SHOWN_MAX, err) ||
        !compare_spellings(session, plan, &lines, err))
        return false;
    if (lines.count) screen_heading(&session->out, "A sample of both: their paths should look alike");
    for (size_t i = 0; i < lines.count; i++) screen_line(&session->out, STYLE_PLAIN, "  %s", lines.items[i]);
    screen_newline(&session->out);
    return true;
}

static void introduce(Session *session, const OrphanPlan *plan) {
    session_introduce_table(session, session->table->info.version);
    if (!session->json) screen_line(&session->out, STYLE_FAINT, "Policy: %s", plan->policy);
}

bool orphans_marks_show(Session *session, const OrphanPlan *plan, int64_t new_marks, Error *err) {
    const Screen *out = &session->out;
    introduce(session, plan);
    if (session->json) {
        file_report_write_total(session, "candidate", file_list_total(plan->files));
        document_known_count(session->json, "new_marks", new_marks);
        return write_search(session, plan, plan->files, plan->spared, err);
    }
    print_totals(session, plan);
    if (!print_files(session, plan, "Candidates", err)) return false;
    const char *files = file_report_describe(plan->files, &session->arena);
    if (!file_list_total(plan->files).files)
        screen_line(out, STYLE_GOOD, "Nothing to do: there is no candidate.");
    else if (new_marks < 0)
        screen_line(out, STYLE_PLAIN, "Would mark %s.", files);
    else
        screen_line(out, STYLE_PLAIN,
                    "Marked %s, %s newly. After the grace, `dredge orphans sweep` checks each again.", files,
                    count_format((uint64_t)new_marks).text);
    return true;
}

static void print_waiting(Session *session, const OrphanPlan *plan) {
    if (!plan->waiting.files) return;
    screen_line(&session->out, STYLE_PLAIN, "Still in their grace: %s. The first is past it at %s UTC.",
                display_count(plan->waiting.files, "candidate", &session->arena),
                display_time(plan->next_due_ms, &session->arena));
}

static void print_nothing_to_do(Session *session, const OrphanPlan *plan) {
    screen_line(&session->out, STYLE_GOOD, "Nothing to do: %s.",
                plan->marked.files ? "no marked file may go now"
                                   : "no file is marked, and `dredge orphans mark` comes first");
}

static const char *describe_plan(Session *session, const OrphanPlan *plan) {
    return arena_printf(&session->arena, "Would delete %s. Deletion cannot be undone.",
                        file_report_describe(plan->files, &session->arena));
}

TextList orphans_plan_summary(Session *session, const OrphanPlan *plan) {
    TextList lines = {0};
    LIST_PUSH(&session->arena, &lines, describe_plan(session, plan));
    for (size_t i = 0; i < plan->sample.count; i++)
        LIST_PUSH(
            &session->arena, &lines,
            arena_printf(&session->arena, "For comparison, the table refers to %s", plan->sample.items[i]));
    return lines;
}

bool orphans_plan_show(Session *session, const OrphanPlan *plan, Error *err) {
    introduce(session, plan);
    if (session->json) return write_sweep(session, plan, plan->files, plan->spared, err);
    if (!print_files(session, plan, "To delete", err)) return false;
    if (file_list_total(plan->files).files)
        screen_line(&session->out, STYLE_WARNING, "%s", describe_plan(session, plan));
    else
        print_nothing_to_do(session, plan);
    print_waiting(session, plan);
    return true;
}

bool orphans_sweep_show(Session *session, const OrphanPlan *plan, const DeletionReport *report,
                        bool succeeded, Error *err) {
    const Screen *out = &session->out;
    introduce(session, plan);
    if (session->json) {
        file_report_write_total(session, "deleted", file_list_total(report->deleted));
        file_report_write_total(session, "failed", file_list_total(report->failed));
        document_count(session->json, "gone_files", file_list_total(report->gone).files);
        document_count(session->json, "batches", report->batches);
        return file_report_write(session, "failed", report->failed, NULL, err) &&
               write_sweep(session, plan, report->deleted, report->spared, err);
    }
    if (!file_report_print(session, "Deleted", report->deleted, ROWS_SHOWN_MAX, err) ||
        !file_report_print(session, "Spared", report->spared, ROWS_SHOWN_MAX, err) ||
        !file_report_print(session, "Not deleted", report->failed, ROWS_SHOWN_MAX, err))
        return false;
    screen_newline(out);
    if (succeeded && !file_list_total(report->deleted).files) {
        print_nothing_to_do(session, plan);
    } else {
        screen_line(
            out, succeeded ? STYLE_GOOD : STYLE_WARNING, "%s deleted %s in %s.",
            succeeded ? "Done:" : "Not all done:", file_report_describe(report->deleted, &session->arena),
            duration_format(session_elapsed_ms(session)).text);
        screen_line(out, STYLE_FAINT, "dredge ledger %s has the record.", session->run_id.text);
    }
    print_waiting(session, plan);
    return true;
}
