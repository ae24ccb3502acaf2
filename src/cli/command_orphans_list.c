// dredge orphans list: the marks, streamed as a table, JSON or CSV.
#include "action/orphans.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/csv.h"
#include "cli/records.h"
#include "store/location.h"

#define ROW_FORMAT "  %10s  %-19s  %-19s  %s"

typedef struct {
    Session *session;
    int64_t grace_ms;
    FileTotal total;
    uint64_t past_grace;
    Csv csv;
    Arena scratch;
} Listing;

static void write_mark(Document *json, const Mark *mark, int64_t due_ms) {
    document_open_object(json, NULL);
    records_write_file(json, &mark->file);
    document_text(json, "reason", ORPHAN_REASON);
    document_integer(json, "modified_ms", mark->file.modified_ms);
    document_integer(json, "marked_ms", mark->marked_ms);
    document_integer(json, "grace_ends_ms", due_ms);
    document_close(json);
}

static void write_csv_row(Csv *csv, const Mark *mark, int64_t due_ms) {
    csv_text(csv, mark->file.path);
    csv_integer(csv, mark->file.size_bytes);
    csv_time(csv, mark->file.modified_ms);
    csv_time(csv, mark->marked_ms);
    csv_time(csv, due_ms);
    csv_end_row(csv);
}

// The path comes last, so that the columns align without being measured.
static void print_mark(Listing *listing, const Mark *mark, int64_t due_ms) {
    const Screen *out = &listing->session->out;
    if (!listing->total.files) {
        screen_newline(out);
        screen_line(out, STYLE_FAINT, ROW_FORMAT, "size", "marked (UTC)", "grace ends", "path");
    }
    arena_reset(&listing->scratch);
    const char *rest =
        location_below(mark->file.path, listing->session->table->info.location, &listing->scratch);
    screen_line(out, STYLE_PLAIN, ROW_FORMAT, size_format((uint64_t)mark->file.size_bytes).text,
                display_time(mark->marked_ms, &listing->scratch), display_time(due_ms, &listing->scratch),
                rest ? rest : mark->file.path);
}

static bool show_mark(void *context, const Mark *mark, Error *err) {
    Listing *listing = context;
    Session *session = listing->session;
    int64_t due_ms = mark_due_ms(mark, listing->grace_ms);
    if (session->json)
        write_mark(session->json, mark, due_ms);
    else if (session->arguments.csv)
        write_csv_row(&listing->csv, mark, due_ms);
    else
        print_mark(listing, mark, due_ms);
    listing->total.files++;
    listing->total.bytes += (uint64_t)mark->file.size_bytes;
    listing->past_grace += due_ms <= session->started_ms;
    return env_check_cancelled(&session->env, err);
}

static void begin(Listing *listing) {
    static const char *const COLUMNS[] = {"path", "size_bytes", "modified", "marked", "grace_ends"};
    Session *session = listing->session;
    if (session->arguments.csv) {
        for (size_t i = 0; i < COUNT_OF(COLUMNS); i++) csv_text(&listing->csv, COLUMNS[i]);
        csv_end_row(&listing->csv);
        return;
    }
    session_introduce_table(session, session->table->info.version);
    if (session->json) document_open_array(session->json, "files");
}

static void end(const Listing *listing) {
    Session *session = listing->session;
    if (session->json) {
        document_close(session->json);
        document_integer(session->json, "grace_ms", listing->grace_ms);
        document_count(session->json, "marked_files", listing->total.files);
        document_count(session->json, "marked_bytes", listing->total.bytes);
        document_count(session->json, "past_grace_files", listing->past_grace);
    }
    if (session->json || session->arguments.csv) return;
    screen_newline(&session->out);
    if (listing->total.files)
        screen_line(&session->out, STYLE_PLAIN, "%s (%s), %s past the grace. A sweep checks each one again.",
                    display_count(listing->total.files, "candidate", &session->arena),
                    size_format(listing->total.bytes).text, count_format(listing->past_grace).text);
    else
        screen_line(&session->out, STYLE_PLAIN,
                    "No file is marked. `dredge orphans mark` looks for candidates.");
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;

    if (!session_open_table(session, (OpenOptions){0}, err) || !session_open_state(session, err))
        return false;
    TableId table;
    TableKey key = session_table_key(session);
    if (!state_find_table(session->state, &key, &table, err)) return false;
    Listing listing = {
        session, arguments->grace.is_given ? arguments->grace.ms : profile_orphan_grace_ms(session->profile),
        .csv = csv_begin(session->out.file)};
    begin(&listing);
    bool ok = marks_each(session->state, table, show_mark, &listing, err);
    if (ok) end(&listing);
    arena_free(&listing.scratch);
    return ok;
}

const Command COMMAND_ORPHANS_LIST = {
    .name = "orphans list",
    .summary = "show the marked candidates, and when their grace ends",
    .description =
        (const char *const[]){
            "Shows what `orphans mark` recorded, without looking at the files again. These are",
            "candidates, not a list to delete: a writer may have committed any of them since.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge orphans list /lake/events",
            "dredge orphans list --catalog sqlite:////lake/catalog.db shop.events --grace 7d",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_SWEEP | OPTIONS_CSV,
    .run = run,
};
