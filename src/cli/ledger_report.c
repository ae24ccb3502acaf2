#include "cli/ledger_report.h"

#include <ctype.h>

#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/records.h"

enum { ROWS_SHOWN_MAX = 20 };

static void write_side(Document *json, const LedgerRun *run, bool is_after) {
    document_open_object(json, is_after ? "after" : "before");
    document_text(json, "version", is_after ? run->version_after : run->version_before);
    for (size_t i = 0; i < run->figures.count; i++) {
        const Figure *figure = &run->figures.items[i];
        document_known_count(json, figure->key, is_after ? figure->after : figure->before);
    }
    document_close(json);
}

void ledger_write_summary(Document *json, const LedgerRun *run) {
    document_text(json, "run_id", run->id);
    document_text(json, "action", run->action);
    records_write_table(json, &run->table);
    document_flag(json, "dry_run", run->is_dry_run);
    document_text(json, "outcome", run->outcome);
    document_text(json, "error_cause", run->error_cause);
    document_text(json, "error_message", run->error_message);
    document_text(json, "unknown_commit_id", run->unknown_commit);
    document_text(json, "policy", run->policy);
    document_text(json, "config", run->config);
    document_known_count(json, "config_change", run->config_change ? run->config_change : -1);
    document_flag(json, "canary", run->is_canary);
    records_write_time(json, "started_ms", run->started_ms);
    records_write_time(json, "ended_ms", run->ended_ms);
    document_known_count(json, "elapsed_ms", run->ended_ms ? run->ended_ms - run->started_ms : -1);
    document_known_count(json, "cpu_ms", run->ended_ms ? run->cpu_ms : -1);
    document_known_count(json, "peak_memory_bytes", run->ended_ms ? run->peak_memory_bytes : -1);
    write_side(json, run, false);
    write_side(json, run, true);
    document_count(json, "deleted_files", run->deleted.files);
    document_count(json, "deleted_bytes", run->deleted.bytes);
}

void ledger_write_event(Document *json, const FileEvent *event) {
    records_write_file(json, &event->file);
    document_text(json, "event", event->event);
    document_text(json, "reason", event->file.note);
    document_text(json, "commit_id", event->commit ? event->commit->id : NULL);
    document_text(json, "version", event->commit ? event->commit->version : NULL);
}

static bool write_file(void *context, const FileEvent *event, Error *err) {
    (void)err;
    FilePage *page = context;
    Document *json = page->session->json;
    if (!records_page_has(&page->session->arguments, page->seen++)) return true;
    document_open_object(json, NULL);
    ledger_write_event(json, event);
    document_close(json);
    return true;
}

static void write_commits(Document *json, const LedgerRun *run) {
    document_open_array(json, "commits");
    for (size_t i = 0; i < run->commits.count; i++) {
        const LedgerCommit *commit = &run->commits.items[i];
        document_open_object(json, NULL);
        document_text(json, "commit_id", commit->id);
        records_write_time(json, "sent_ms", commit->sent_ms);
        document_text(json, "outcome", commit->outcome);
        document_text(json, "version", commit->version);
        document_close(json);
    }
    document_close(json);
}

static bool write_batch(FilePage *page, const LedgerRun *run, const LedgerBatch *batch, Error *err) {
    Session *session = page->session;
    Document *json = session->json;
    document_open_object(json, NULL);
    document_text(json, "approved_by", batch->approved_by);
    records_write_time(json, "started_ms", batch->started_ms);
    records_write_time(json, "ended_ms", batch->ended_ms);
    document_count(json, "planned_files", batch->planned.files);
    document_count(json, "planned_bytes", batch->planned.bytes);
    document_known_count(json, "deleted_files", batch->ended_ms ? (int64_t)batch->deleted.files : -1);
    document_known_count(json, "deleted_bytes", batch->ended_ms ? (int64_t)batch->deleted.bytes : -1);
    document_open_array(json, "files");
    if (!ledger_batch_files(session->state, run, batch, write_file, page, err)) return false;
    document_close(json);
    document_close(json);
    return true;
}

static bool write_run(Session *session, const LedgerRun *run, Error *err) {
    Document *json = session->json;
    FilePage page = {session, 0};
    ledger_write_summary(json, run);
    write_commits(json, run);
    document_open_array(json, "files");
    if (!ledger_commit_files(session->state, run, write_file, &page, err)) return false;
    document_close(json);
    document_open_array(json, "batches");
    for (size_t i = 0; i < run->batches.count; i++)
        if (!write_batch(&page, run, &run->batches.items[i], err)) return false;
    document_close(json);
    document_count(json, "total_files", page.seen);
    return true;
}

static void print_facts(Session *session, const LedgerRun *run) {
    Arena *arena = &session->arena;
    Grid grid = grid_new(arena, "ll");
    GRID_ROW(&grid, "Run", run->id);
    GRID_ROW(&grid, "Started", arena_printf(arena, "%s UTC", display_time(run->started_ms, arena)));
    GRID_ROW(&grid, "Outcome", run->outcome);
    if (run->error_cause)
        GRID_ROW(&grid, "Error", arena_printf(arena, "%s: %s", run->error_cause, run->error_message));
    if (run->policy) GRID_ROW(&grid, "Policy", run->policy);
    if (run->config)
        GRID_ROW(&grid, "Configuration",
                 arena_printf(arena, "%s%s", run->config, run->is_canary ? ", as a canary" : ""));
    if (run->ended_ms)
        GRID_ROW(&grid, "Cost",
                 arena_printf(arena, "%s, %s of CPU, %s of memory",
                              duration_format(run->ended_ms - run->started_ms).text,
                              duration_format(run->cpu_ms).text,
                              size_format((uint64_t)run->peak_memory_bytes).text));
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

// "data_bytes" is "Data size".
static const char *figure_label(const char *key, Arena *arena) {
    char *label = display_words(key, arena);
    bool is_size = text_ends_with(key, "_bytes");
    if (is_size || text_ends_with(key, "_ms")) *strrchr(label, ' ') = '\0';
    if (is_size) label = arena_printf(arena, "%s size", label);
    *label = (char)toupper((unsigned char)*label);
    return label;
}

static UnitText figure_value(const char *key, int64_t value) {
    if (value < 0) return (UnitText){""};
    if (text_ends_with(key, "_ms")) return duration_format(value);
    return text_ends_with(key, "_bytes") ? size_format((uint64_t)value) : count_format((uint64_t)value);
}

static void print_figures(Session *session, const LedgerRun *run) {
    Grid grid = grid_new(&session->arena, "lrr");
    GRID_HEADER(&grid, "", "before", "after");
    GRID_ROW(&grid, "Version", run->version_before ? run->version_before : "none", run->version_after);
    for (size_t i = 0; i < run->figures.count; i++) {
        const Figure *figure = &run->figures.items[i];
        if (figure->before <= 0 && figure->after <= 0) continue;
        GRID_ROW(&grid, figure_label(figure->key, &session->arena),
                 figure_value(figure->key, figure->before).text,
                 figure_value(figure->key, figure->after).text);
    }
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

static void print_grid(Session *session, const char *title, const Grid *grid, uint64_t rows) {
    if (!rows) return;
    screen_heading(&session->out, title);
    grid_print(grid, &session->out);
    screen_more(&session->out, rows - (grid->rows.count - 1));
}

// The last ones, since only those can be in doubt.
static void print_commits(Session *session, const LedgerRun *run) {
    Grid grid = grid_new(&session->arena, "ellr");
    GRID_HEADER(&grid, "id", "sent (UTC)", "outcome", "version");
    for (size_t i = run->commits.count - MIN(run->commits.count, ROWS_SHOWN_MAX); i < run->commits.count;
         i++) {
        const LedgerCommit *commit = &run->commits.items[i];
        GRID_ROW(&grid, commit->id, display_time(commit->sent_ms, &session->arena), commit->outcome,
                 commit->version);
    }
    print_grid(session, "Commits", &grid, run->commits.count);
}

static void print_batches(Session *session, const LedgerRun *run) {
    Arena *arena = &session->arena;
    Grid grid = grid_new(arena, "rlrrl");
    GRID_HEADER(&grid, "batch", "started (UTC)", "planned", "deleted", "approved by");
    for (size_t i = run->batches.count - MIN(run->batches.count, ROWS_SHOWN_MAX); i < run->batches.count;
         i++) {
        const LedgerBatch *batch = &run->batches.items[i];
        GRID_ROW(&grid, count_format((uint64_t)batch->number).text, display_time(batch->started_ms, arena),
                 display_total(batch->planned, arena),
                 batch->ended_ms ? display_total(batch->deleted, arena) : "unknown", batch->approved_by);
    }
    print_grid(session, "Delete batches", &grid, run->batches.count);
}

// Each kind of event has its own share of the rows, so that one file that was kept shows among thousands.
typedef struct {
    Grid grid;
    Map shown;  // By event.
    uint64_t files;
} FileSample;

static bool sample_file(void *context, const FileEvent *event, Error *err) {
    (void)err;
    FileSample *sample = context;
    const ListedFile *file = &event->file;
    sample->files++;
    if (map_insert(&sample->shown, slice_of_text(event->event), NULL)->number++ >= ROWS_SHOWN_MAX / 2)
        return true;
    GRID_ROW(&sample->grid, event->event, file_kind_name(file->kind),
             figure_value("size_bytes", file->size_bytes).text, file->path, file->note);
    return true;
}

static bool print_files(Session *session, const LedgerRun *run, Error *err) {
    FileSample sample = {grid_new(&session->arena, "llree"), .shown = {.arena = &session->arena}};
    GRID_HEADER(&sample.grid, "event", "kind", "size", "path", "reason");
    if (!ledger_commit_files(session->state, run, sample_file, &sample, err)) return false;
    for (size_t i = 0; i < run->batches.count; i++)
        if (!ledger_batch_files(session->state, run, &run->batches.items[i], sample_file, &sample, err))
            return false;
    print_grid(session, "Files", &sample.grid, sample.files);
    return true;
}

bool ledger_show_run(Session *session, const LedgerRun *run, Error *err) {
    if (session->json) return write_run(session, run, err);
    screen_line(&session->out, STYLE_HEADING, "%s %s%s", run->action, run->table.name,
                run->is_dry_run ? " (dry run)" : "");
    session_print_state(session);
    print_facts(session, run);
    print_figures(session, run);
    print_commits(session, run);
    print_batches(session, run);
    if (!print_files(session, run, err)) return false;
    if (!run->unknown_commit || strcmp(run->outcome, "running") == 0) return true;
    screen_newline(&session->out);
    screen_line(&session->out, STYLE_WARNING,
                "Commit %s may or may not have landed. dredge history shows what the table has.",
                run->unknown_commit);
    return true;
}
