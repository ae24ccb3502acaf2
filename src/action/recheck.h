// recheck.h: reading back commits whose own run did not, because it was killed or could not reach the store.
#pragma once

#include "state/journal.h"
#include "table/format.h"

// Holds each to the totals that were recorded before it was sent. One that is wrong pauses the table, as in
// its own run; only then is the table's store, which must be a read-only view, allowed to write. After a
// failure the commit waits for the next call. Reads the table only if there is such a commit.
MUST_USE bool recheck_commits(Table *table, const Journal *journal, Error *err);
