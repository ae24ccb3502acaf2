// version_hint.h: what can be done for a table without a catalog, without loading it.
#pragma once

#include "store/store.h"

// The metadata file of the newest version of the table in `folder`, or NULL if there is none.
MUST_USE bool version_hint_find_newest(Store *store, const char *folder, Arena *arena, const char **path,
                                       Error *err);
// Moves a hint that lags, as after a crash, on to the newest version. `metadata_file` is one of the table's;
// unless it is named like a version-hint table's, nothing is done.
MUST_USE bool version_hint_catch_up(Store *store, const char *metadata_file, Error *err);
