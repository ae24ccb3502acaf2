// neighbours.h: other tables whose files may lie in this one's folders. A location does not prove ownership.
//
// A neighbour is a table with a folder that is ours or lies in ours, the same table under another name, a log
// of the other format in our folder, or a table around ours that names files in ours.
#pragma once

#include "action/deletion.h"
#include "catalog/catalog.h"

// `catalog` is NULL for Delta. `declared` are the tables that the operator named, by folder, metadata file or
// name in the catalog.
//
// Opens those first, in order, and looks for undeclared ones without walking the folder: the catalog's other
// tables, and the logs in our folder and above it. For CLEANUP_ORPHANS any such table fails with
// CAUSE_REFUSED, naming it, and so does a table of the catalog that cannot be read. For the rest a neighbour
// is added if it can be opened, and fails likewise if not; an unreadable table with its metadata elsewhere is
// passed over. The checks of pointer.h apply too. Close the list also after a failure, and before the arena.
MUST_USE bool neighbours_open(Table *table, Catalog *catalog, const char *name, Cleanup cleanup,
                              TextList declared, Arena *arena, TableList *out, Error *err);
void neighbours_close(TableList *neighbours);

// Fails if the neighbour forbids a sweep, which would take its unreferenced files with ours.
MUST_USE bool neighbours_check_consent(Table *neighbour, Error *err);

// Whether the Iceberg metadata in this Delta table's folder is derived from its log.
bool neighbours_is_uniform(Table *table);
