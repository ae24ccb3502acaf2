// guard.h: the verdict on one file, by the rules of deletion.h. A plan and its run ask the same guard.
#pragma once

#include "action/deletion.h"
#include "table/stat_queue.h"

typedef struct Guard Guard;

typedef enum { VERDICT_GOES, VERDICT_SPARED, VERDICT_GONE } Verdict;

// Lists the leases and reads what is needed. With `afresh` it loads the tables again first, and fails with
// CAUSE_CONFLICT if `table` was replaced or now asks to keep more. `intent` may be NULL. Close it also after
// a failure. It refuses if dredge's clock is ahead of the one that dates the table's files.
MUST_USE bool guard_open(Table *table, const Grounds *grounds, bool afresh, Intent *intent, Guard **out,
                         Error *err);
void guard_close(Guard *guard);  // Accepts NULL.
// Catches up with commits and with the folders.
MUST_USE bool guard_update(Guard *guard, Error *err);
// The same once nothing more will be deleted, so that an intent that has lapsed is no obstacle.
MUST_USE bool guard_update_last(Guard *guard, Error *err);
// Fails with CAUSE_CORRUPT if one of these files is needed by now, and gone. A deletion that failed may have
// lost only its reply. Either list may be NULL.
MUST_USE bool guard_check_none_lost(Guard *guard, const FileList *deleted, const FileList *failed,
                                    Error *err);

// Gives the file the size, time and identity that it has now, and as its note the reason to spare it, which
// is valid until the next call. A .NAME.crc is spared while its file exists, unless `follows_its_file`.
// `seen` is a look at the file that was just taken, or NULL.
MUST_USE bool guard_judge(Guard *guard, ListedFile *file, const StoreItem *seen, bool follows_its_file,
                          Verdict *out, Error *err);

// Fails unless what allowed a cleanup of `planned` still holds for `fresh`, a later load of the same table.
MUST_USE bool guard_check_unchanged(Table *planned, Table *fresh, Cleanup cleanup, Error *err);

#define GUARD_SEQUENCE_NOTE "an earlier file stays, and these may go only in order"
