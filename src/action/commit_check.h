// commit_check.h: read a compaction's commit back from storage.
#pragma once

#include "action/census.h"
#include "state/journal.h"

// A version whose totals are already known.
typedef struct {
    const char *version;
    Census census;
} KnownVersion;

// Loads the committed version afresh, and fails with CAUSE_UNPROVEN unless the sources of the groups that
// were not in conflict are gone, their outputs are live, and the totals differ from the previous version's by
// just that. `known` saves loading the previous version if it is that one, and becomes the committed one.
MUST_USE bool commit_check(Table *table, const CommitRequest *request, const CommitResult *result,
                           KnownVersion *known, Error *err);

// Of the groups that are not in conflict.
TotalsChange commit_expected_change(const CommitRequest *request);
// The part of the check that needs no list of files.
MUST_USE bool commit_check_totals(Table *table, const char *previous_version, const char *version,
                                  TotalsChange expected, Error *err);

// Whether a check that failed so could only not reach the table, and says nothing of the commit.
bool commit_check_was_prevented(const Error *failure);
// Adds to such a failure which commit it is about, and what to do. Returns false.
bool commit_check_explain(const char *previous_version, const char *version, Error *err);
