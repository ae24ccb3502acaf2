#include "cli/file_report.h"

#include "base/units.h"
#include "cli/grid.h"
#include "cli/records.h"
#include "store/location.h"

typedef struct {
    Document *json;
    const char *reason;
} Writing;

static bool write_file(void *context, const ListedFile *file, Error *err) {
    (void)err;
    const Writing *writing = context;
    Document *json = writing->json;
    document_open_object(json, NULL);
    records_write_file(json, file);
    document_text(json, "reason", file->note ? file->note : writing->reason);
    document_close(json);
    return true;
}

bool file_report_write(Session *session, const char *key, const FileList *files, const char *reason,
                       Error *err) {
    document_open_array(session->json, key);
    bool ok = file_list_each(files, write_file, &(Writing){session->json, reason}, err);
    document_close(session->json);
    return ok;
}

void file_report_write_total(Session *session, const char *stem, FileTotal total) {
    document_count(session->json, arena_printf(&session->arena, "%s_files", stem), total.files);
    document_count(session->json, arena_printf(&session->arena, "%s_bytes", stem), total.bytes);
}

typedef struct {
    const Screen *screen;
    const char *folder;
    uint64_t left;
    Arena scratch;
} Printing;

// A path is never shortened to fit the terminal: whoever approves a deletion must see all of it.
static bool print_file(void *context, const ListedFile *file, Error *err) {
    (void)err;
    Printing *printing = context;
    if (!printing->left) return true;
    printing->left--;
    arena_reset(&printing->scratch);
    const char *below =
        printing->folder ? location_below(file->path, printing->folder, &printing->scratch) : NULL;
    UnitText size = file->size_bytes < 0 ? (UnitText){"?"} : size_format((uint64_t)file->size_bytes);
    screen_print(printing->screen, STYLE_PLAIN, "  %10s  %s", size.text, below ? below : file->path);
    if (file->note) screen_print(printing->screen, STYLE_WARNING, ": %s", file->note);
    screen_newline(printing->screen);
    return true;
}

bool file_report_print(Session *session, const char *title, const FileList *files, uint64_t limit,
                       Error *err) {
    uint64_t count = file_list_total(files).files;
    if (!count) return true;
    screen_heading(&session->out, title);
    Printing printing = {&session->out, session->table ? session->table->info.location : NULL, .left = limit};
    bool ok = file_list_each(files, print_file, &printing, err);
    arena_free(&printing.scratch);
    if (count > limit) screen_more(&session->out, count - limit);
    return ok;
}

void file_report_print_kinds(Session *session, const char *title, const FileList *files) {
    static const char *const LABELS[FILE_KIND_COUNT] = {
        [FILE_DATA] = "data",
        [FILE_DELETES] = "deletes and vectors",
        [FILE_CHANGES] = "change data",
        [FILE_MANIFEST] = "manifests",
        [FILE_MANIFEST_LIST] = "manifest lists",
        [FILE_STATISTICS] = "statistics",
        [FILE_METADATA] = "metadata JSON",
        [FILE_COMMIT] = "commits",
        [FILE_CHECKPOINT] = "checkpoints",
        [FILE_SIDECAR] = "sidecars",
        [FILE_COMPACTED_LOG] = "compacted logs",
        [FILE_CHECKSUM] = "checksums",
        [FILE_UNTRACKED] = "untracked",
    };
    if (!file_list_total(files).files) return;
    Grid grid = grid_new(&session->arena, "lrr");
    GRID_HEADER(&grid, "kind", "files", "size");
    for (FileKind kind = 0; kind < FILE_KIND_COUNT; kind++) {
        FileTotal total = file_list_total_of(files, kind);
        if (total.files)
            GRID_ROW(&grid, LABELS[kind], count_format(total.files).text, size_format(total.bytes).text);
    }
    screen_heading(&session->out, title);
    grid_print(&grid, &session->out);
}

const char *file_report_describe(const FileList *files, Arena *arena) {
    return display_total(file_list_total(files), arena);
}
