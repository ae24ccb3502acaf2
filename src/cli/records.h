// records.h: what the commands that read the state file have in common.
#pragma once

#include "cli/grid.h"
#include "cli/session.h"

// From --match, --tier, --owner and --action. A name that is no action fails with CAUSE_INVALID.
MUST_USE bool records_selection(const Arguments *arguments, Selection *out, Error *err);
bool records_selects(const Arguments *arguments);  // Whether any of those is given.
// Whether --offset and --limit take the item at this place, which counts from 0.
bool records_page_has(const Arguments *arguments, uint64_t index);
const char *records_decider(Session *session);  // The user, or for whom the service runs the command.
// The start of an id that lists show.
const char *records_short_id(const char *id, Arena *arena);

// A long list of files in JSON, of which --offset and --limit take a part.
typedef struct {
    Session *session;
    uint64_t seen;
} FilePage;

// As keys of the open object.
void records_write_table(Document *json, const TableKey *table);
void records_write_file(Document *json, const ListedFile *file);
void records_write_time(Document *json, const char *key, int64_t time_ms);  // 0 is null.
