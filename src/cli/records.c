#include "cli/records.h"

#include "base/process.h"

enum { SHORT_ID_SIZE = 8 };

bool records_selection(const Arguments *arguments, Selection *out, Error *err) {
    *out = (Selection){arguments->match, arguments->action, arguments->tier, arguments->owner};
    if (!out->action) return true;
    if (strcmp(out->action, "vacuum") == 0) out->action = "expire";
    if (strcmp(out->action, "orphans") == 0 || action_find(out->action, &(Action){0})) return true;
    error_set(err, CAUSE_INVALID, "--action: \"%s\" is not an action", out->action);
    return error_hint(
        err, "use compact, rewrite-manifests, checkpoint, expire, vacuum, clean-metadata or orphans");
}

bool records_selects(const Arguments *arguments) {
    return arguments->match || arguments->action || arguments->tier || arguments->owner;
}

bool records_page_has(const Arguments *arguments, uint64_t index) {
    return index >= arguments->offset && (!arguments->limit || index - arguments->offset < arguments->limit);
}

const char *records_decider(Session *session) {
    return session->arguments.decided_by ? session->arguments.decided_by : process_user(&session->arena);
}

const char *records_short_id(const char *id, Arena *arena) {
    return arena_printf(arena, "%.*s", SHORT_ID_SIZE, id);
}

void records_write_table(Document *json, const TableKey *table) {
    document_text(json, "table", table->name);
    document_text(json, "format", table->format);
    document_text(json, "uuid", table->uuid);
    document_text(json, "location", table->location);
    document_text(json, "tier", table->tier);
    document_text(json, "owner", table->owner);
}

void records_write_file(Document *json, const ListedFile *file) {
    document_text(json, "path", file->path);
    document_text(json, "kind", file_kind_name(file->kind));
    document_known_count(json, "size_bytes", file->size_bytes);
}

void records_write_time(Document *json, const char *key, int64_t time_ms) {
    document_known_count(json, key, time_ms ? time_ms : -1);
}
