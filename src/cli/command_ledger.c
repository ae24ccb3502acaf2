// dredge ledger: the runs on record, one of them, or those that touched a file.
#include "base/units.h"
#include "cli/command.h"
#include "cli/config_report.h"
#include "cli/ledger_report.h"
#include "cli/records.h"

enum { RUNS_SHOWN_MAX = 20 };

typedef struct {
    Session *session;
    Grid grid;
    uint64_t rows;
} Listing;

// The first figure stands for the run, unless there is graver news.
static const char *describe_result(const LedgerRun *run, Arena *arena) {
    if (run->unknown_commit && strcmp(run->outcome, "running") != 0)
        return arena_printf(arena, "commit %s in doubt", run->unknown_commit);
    if (strcmp(run->outcome, "awaiting_approval") == 0) return NULL;
    if (run->deleted.files) return arena_printf(arena, "deleted %s", display_total(run->deleted, arena));
    const Figure *first = run->figures.count ? &run->figures.items[0] : NULL;
    if (!first || first->before < 0 || first->after < 0 || first->before == first->after)
        return run->error_cause;
    return arena_printf(arena, "%s to %s %s", count_format((uint64_t)first->before).text,
                        count_format((uint64_t)first->after).text, display_words(first->key, arena));
}

static bool list_run(void *context, const LedgerRun *run, Error *err) {
    Listing *listing = context;
    Session *session = listing->session;
    Arena *arena = &session->arena;
    listing->rows++;
    if (session->json) {
        document_open_object(session->json, NULL);
        ledger_write_summary(session->json, run);
        document_close(session->json);
        return true;
    }
    GRID_ROW(&listing->grid, records_short_id(run->id, arena), display_time(run->started_ms, arena),
             run->is_dry_run ? arena_printf(arena, "%s (dry)", run->action) : run->action, run->table.name,
             run->outcome, run->ended_ms ? duration_format(run->ended_ms - run->started_ms).text : NULL,
             run->config, describe_result(run, arena));
    return budget_check(&session->budget, err);
}

static void print_listing(const Listing *listing, const char *if_empty) {
    const Screen *out = &listing->session->out;
    session_print_state(listing->session);
    screen_newline(out);
    if (listing->rows)
        grid_print(&listing->grid, out);
    else
        screen_line(out, STYLE_PLAIN, "%s", if_empty);
}

static bool list_runs(Session *session, Selection selection, Error *err) {
    Listing listing = {session, .grid = grid_new(&session->arena, "lllelooe")};
    GRID_HEADER(&listing.grid, "run", "started (UTC)", "action", "table", "outcome", "took", "config", "");
    const Arguments *arguments = &session->arguments;
    uint64_t limit = arguments->limit ? arguments->limit
                     : arguments->all ? UINT64_MAX
                                      : RUNS_SHOWN_MAX,
             total;
    if (session->json) document_open_array(session->json, "runs");
    if (!ledger_each(session->state, selection, arguments->offset, limit, list_run, &listing, &total, err))
        return false;
    if (session->json) {
        document_close(session->json);
        document_count(session->json, "total_runs", total);
        return true;
    }
    print_listing(&listing,
                  records_selects(&session->arguments) ? "No run matches." : "No run is on record.");
    if (total > arguments->offset + listing.rows)
        screen_line(&session->out, STYLE_FAINT, "  and %s; --all lists all",
                    display_count(total - arguments->offset - listing.rows, "older run", &session->arena));
    return true;
}

static const char *describe_event(const FileEvent *event, Arena *arena) {
    if (event->file.note) return event->file.note;
    if (event->batch) return arena_printf(arena, "approved by %s", event->batch->approved_by);
    if (!event->commit) return NULL;
    if (event->commit->version) return arena_printf(arena, "version %s", event->commit->version);
    return arena_printf(arena, "commit %s", event->commit->outcome);
}

static bool list_event(void *context, const FileEvent *event, Error *err) {
    Listing *listing = context;
    Document *json = listing->session->json;
    Arena *arena = &listing->session->arena;
    const LedgerRun *run = event->run;
    int64_t time_ms = event->batch    ? event->batch->started_ms
                      : event->commit ? event->commit->sent_ms
                                      : run->started_ms;
    listing->rows++;
    if (!json) {
        GRID_ROW(&listing->grid, records_short_id(run->id, arena), display_time(time_ms, arena), run->action,
                 event->event, describe_event(event, arena), event->file.path);
        return budget_check(arena->budget, err);
    }
    document_open_object(json, NULL);
    document_text(json, "run_id", run->id);
    document_text(json, "action", run->action);
    records_write_table(json, &run->table);
    records_write_time(json, "time_ms", time_ms);
    ledger_write_event(json, event);
    document_text(json, "approved_by", event->batch ? event->batch->approved_by : NULL);
    document_close(json);
    return true;
}

static bool list_events(Session *session, Selection selection, Error *err) {
    const char *path = session->arguments.file;
    Listing listing = {session, .grid = grid_new(&session->arena, "llllee")};
    GRID_HEADER(&listing.grid, "run", "time (UTC)", "action", "event", "", "path");
    if (session->json) document_open_array(session->json, "events");
    if (!ledger_search(session->state, path, selection, list_event, &listing, err)) return false;
    if (session->json)
        document_close(session->json);
    else
        print_listing(&listing,
                      arena_printf(&session->arena, "No run on record wrote, replaced or deleted %s.", path));
    return true;
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    const char *id = arguments->operands.count ? arguments->operands.items[0] : NULL;
    if (id && (!*id || arguments->file || records_selects(arguments) || arguments->all))
        return error_set(err, CAUSE_INVALID,
                         "give either a run's id, or --file, --match, --tier, --owner, --action and --all");
    if (arguments->changes && (id || arguments->file))
        return error_set(err, CAUSE_INVALID, "--changes takes neither a run's id nor --file");
    if ((arguments->limit || arguments->offset) && (arguments->changes || arguments->file))
        return error_set(err, CAUSE_INVALID, "--limit and --offset go with neither --changes nor --file");
    Selection selection;
    if (!records_selection(arguments, &selection, err) || !session_open_state(session, err)) return false;
    if (arguments->changes) return config_show_history(session, selection, err);
    if (arguments->file) return list_events(session, selection, err);
    if (!id) return list_runs(session, selection, err);
    LedgerRun found;
    return ledger_find(session->state, id, &session->arena, &found, err) &&
           ledger_show_run(session, &found, err);
}

const Command COMMAND_LEDGER = {
    .name = "ledger",
    .summary = "show what runs did and cost, or which one wrote or deleted a file",
    .description =
        (const char *const[]){
            "Lists the newest 20 runs in the state file. With a run's id, or the start of it,",
            "shows that run: before and after, cost, commits, and every file that it wrote,",
            "replaced or deleted.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge ledger",
            "dredge ledger --match \"shop.*\" --action expire --all",
            "dredge ledger --changes --tier p1",
            "dredge ledger 5f1c09ab",
            "dredge ledger --file part-00007-3b1e.parquet",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_SELECT | OPTIONS_LEDGER | OPTIONS_PAGE | OPTIONS_SERVER,
    .operands = "[RUN]",
    .operands_max = 1,
    .run = run,
};
