#include "cli/approval_report.h"

#include "base/units.h"
#include "cli/records.h"

enum { NAMES_SHOWN_MAX = 10, FILES_SHOWN_MAX = 10 };

static void write_summary(Document *json, const Approval *plan) {
    document_text(json, "id", plan->id);
    document_text(json, "status", approval_status_name(plan->status));
    document_text(json, "action", plan->proposal.action);
    records_write_table(json, &plan->table);
    document_text(json, "version", plan->proposal.table_version);
    document_text(json, "policy", plan->proposal.policy);
    document_count(json, "planned_files", plan->total.files);
    document_count(json, "planned_bytes", plan->total.bytes);
    document_text(json, "run_id", plan->run_id);
    records_write_time(json, "created_ms", plan->created_ms);
    records_write_time(json, "expires_ms", plan->expires_ms);
    records_write_time(json, "decided_ms", plan->decided_ms);
    document_text(json, "decided_by", plan->decided_by);
    document_text(json, "reason", plan->reason);
    document_text(json, "closing_run_id", plan->closed_by);
}

static void print_list(const Screen *screen, ApprovalList plans, Arena *arena) {
    Grid grid = grid_new(arena, "lllerrl");
    GRID_HEADER(&grid, "plan", "status", "action", "table", "files", "size", "expires (UTC)");
    for (size_t i = 0; i < plans.count; i++) {
        const Approval *plan = &plans.items[i];
        GRID_ROW(&grid, records_short_id(plan->id, arena), approval_status_name(plan->status),
                 plan->proposal.action, plan->table.name, count_format(plan->total.files).text,
                 size_format(plan->total.bytes).text,
                 plan->status <= APPROVAL_APPROVED ? display_time(plan->expires_ms, arena) : NULL);
    }
    screen_newline(screen);
    if (!plans.count) return;
    grid_print(&grid, screen);
    screen_newline(screen);
}

void approvals_show_list(Session *session, ApprovalList plans) {
    if (!session->json) {
        session_print_state(session);
        print_list(&session->out, plans, &session->arena);
        return;
    }
    document_open_array(session->json, "plans");
    for (size_t i = 0; i < plans.count; i++) {
        document_open_object(session->json, NULL);
        write_summary(session->json, &plans.items[i]);
        document_close(session->json);
    }
    document_close(session->json);
}

static bool write_file(void *context, const ListedFile *file, Error *err) {
    (void)err;
    FilePage *page = context;
    Document *json = page->session->json;
    if (!records_page_has(&page->session->arguments, page->seen++)) return true;
    document_open_object(json, NULL);
    records_write_file(json, file);
    document_close(json);
    return true;
}

// Evenly spread, since a plan lists its files kind by kind.
typedef struct {
    Arena *arena;
    LIST(ListedFile) files;
    uint64_t seen, total;
} FileSample;

static bool sample_file(void *context, const ListedFile *file, Error *err) {
    (void)err;
    FileSample *sample = context;
    size_t count = sample->files.count;
    if (sample->seen++ * FILES_SHOWN_MAX < count * sample->total || count == FILES_SHOWN_MAX) return true;
    LIST_PUSH(sample->arena, &sample->files, *file);
    sample->files.items[count].path = arena_strdup(sample->arena, file->path);
    return true;
}

static bool take_sample(Session *session, const Approval *plan, FileSample *out, Error *err) {
    *out = (FileSample){&session->arena, .total = plan->total.files};
    return !plan->has_files || approval_files(session->state, plan->id, sample_file, out, err);
}

static bool write_sample(Session *session, const Approval *plan, Error *err) {
    FileSample sample;
    if (!take_sample(session, plan, &sample, err)) return false;
    document_open_array(session->json, "file_sample");
    for (size_t i = 0; i < sample.files.count; i++) {
        document_open_object(session->json, NULL);
        records_write_file(session->json, &sample.files.items[i]);
        document_close(session->json);
    }
    document_close(session->json);
    return true;
}

static bool write_plan(Session *session, const Approval *plan, Error *err) {
    Document *json = session->json;
    const Allowance *dropped = &plan->proposal.versions;
    write_summary(json, plan);
    document_texts(json, "summary", plan->proposal.summary.items, plan->proposal.summary.count);
    document_texts(json, "versions", dropped->versions.items, dropped->versions.count);
    document_texts(json, "refs", dropped->refs.items, dropped->refs.count);
    document_open_array(json, "kinds");
    for (FileKind kind = 0; kind < FILE_KIND_COUNT; kind++) {
        if (!plan->totals[kind].files) continue;
        document_open_object(json, NULL);
        document_text(json, "kind", file_kind_name(kind));
        document_count(json, "files", plan->totals[kind].files);
        document_count(json, "bytes", plan->totals[kind].bytes);
        document_close(json);
    }
    document_close(json);
    if (!write_sample(session, plan, err)) return false;
    if (!plan->has_files) {
        document_text(json, "files", NULL);
        return true;
    }
    document_open_array(json, "files");
    if (!approval_files(session->state, plan->id, write_file, &(FilePage){session, 0}, err)) return false;
    document_close(json);
    return true;
}

// A long list loses its middle.
static void add_names(Grid *grid, const char *label, TextList names) {
    const char *text = "";
    size_t hidden = names.count - MIN(names.count, NAMES_SHOWN_MAX);
    for (size_t i = 0; i < names.count; i++) {
        if (hidden && i == NAMES_SHOWN_MAX / 2) {
            text = arena_printf(grid->arena, "%s, (%s more)", text, count_format(hidden).text);
            i += hidden;
        }
        text = arena_printf(grid->arena, "%s%s%s", text, i ? ", " : "", names.items[i]);
    }
    if (names.count) GRID_ROW(grid, label, text);
}

static void print_facts(Session *session, const Approval *plan) {
    Arena *arena = &session->arena;
    Grid grid = grid_new(arena, "ll");
    const char *status = approval_status_name(plan->status);
    GRID_ROW(&grid, "Plan", plan->id);
    GRID_ROW(&grid, "Status",
             plan->closed_by ? arena_printf(arena, "%s, by run %s", status, plan->closed_by) : status);
    GRID_ROW(&grid, "Proposed",
             arena_printf(arena, "%s UTC, by run %s", display_time(plan->created_ms, arena), plan->run_id));
    if (plan->status <= APPROVAL_APPROVED)
        GRID_ROW(&grid, "Expires", arena_printf(arena, "%s UTC", display_time(plan->expires_ms, arena)));
    if (plan->decided_by)
        GRID_ROW(
            &grid, "Decided",
            arena_printf(arena, "%s UTC, by %s", display_time(plan->decided_ms, arena), plan->decided_by));
    if (plan->reason) GRID_ROW(&grid, "Reason", plan->reason);
    GRID_ROW(&grid, "Policy", plan->proposal.policy);
    add_names(&grid, "Versions", plan->proposal.versions.versions);
    add_names(&grid, "Refs", plan->proposal.versions.refs);
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

static void print_kinds(Session *session, const Approval *plan) {
    Grid grid = grid_new(&session->arena, "lrr");
    GRID_HEADER(&grid, "kind", "files", "size");
    for (FileKind kind = 0; kind < FILE_KIND_COUNT; kind++)
        if (plan->totals[kind].files)
            GRID_ROW(&grid, file_kind_name(kind), count_format(plan->totals[kind].files).text,
                     size_format(plan->totals[kind].bytes).text);
    if (grid.rows.count > 2)
        GRID_ROW(&grid, "all", count_format(plan->total.files).text, size_format(plan->total.bytes).text);
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

static bool print_files(Session *session, const Approval *plan, Error *err) {
    const Screen *out = &session->out;
    FileSample sample;
    if (!take_sample(session, plan, &sample, err)) return false;
    Grid grid = grid_new(&session->arena, "re");
    for (size_t i = 0; i < sample.files.count; i++) {
        const ListedFile *file = &sample.files.items[i];
        GRID_ROW(&grid, file->size_bytes < 0 ? NULL : size_format((uint64_t)file->size_bytes).text,
                 file->path);
    }
    screen_heading(out, "Files");
    grid_print(&grid, out);
    if (!plan->has_files)
        screen_line(out, STYLE_FAINT,
                    "  The list is no longer kept; dredge ledger has those that were deleted.");
    else
        screen_more(out, sample.seen - sample.files.count);
    return true;
}

bool approval_show(Session *session, const Approval *plan, Error *err) {
    if (session->json) return write_plan(session, plan, err);
    const Screen *out = &session->out;
    screen_line(out, STYLE_HEADING, "%s %s", plan->proposal.action, plan->table.name);
    session_print_state(session);
    print_facts(session, plan);
    if (plan->proposal.summary.count) screen_newline(out);
    for (size_t i = 0; i < plan->proposal.summary.count; i++)
        screen_line(out, STYLE_PLAIN, "%s", plan->proposal.summary.items[i]);
    if (!plan->total.files) return true;
    print_kinds(session, plan);
    return print_files(session, plan, err);
}
