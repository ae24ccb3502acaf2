// references.h: the files that a table and its neighbours need, under whatever name they are met.
//
// A needed file is known by its path. If that lies outside the table's folders or passes a link, it is known
// by its name too. On a disk it is also known by its identity, which no link or second mount disguises.
#pragma once

#include "action/lease.h"
#include "action/territory.h"

typedef struct References References;

// Borrows the territory of the table that is being cleaned. The intent, unless NULL, is kept up during walks.
References *references_new(Territory *territory, Intent *intent);
void references_free(References *references);  // Accepts NULL.

// Adds what a table needs. It fails if a file of the territory's own table must exist and does not: that
// table is damaged, or its paths are not understood. The table stays open, for `references_update`.
MUST_USE bool references_add(References *references, Table *table, Cleanup cleanup,
                             const Retention *retention, Error *err);
// Adds what was committed to those tables since. If it fails, it has still added all that it could read.
MUST_USE bool references_update(References *references, Error *err);
void references_drop_intent(References *references);  // Later walks do not keep it up.

// `reason` is a literal that says why the file is needed, or NULL if it is not.
MUST_USE bool references_find(References *references, const char *path, uint64_t identity,
                              const char **reason, Error *err);
// The same by the path alone, without the names and identities that only may be that file's.
MUST_USE bool references_find_path(References *references, const char *path, const char **reason, Error *err);
