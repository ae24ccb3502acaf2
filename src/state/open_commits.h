// open_commits.h: commits whose run is over, and did not learn their outcome or did not check them.
#pragma once

#include "state/journal.h"

typedef struct {
    int64_t run, number;  // Its row.
    const char *id, *action;
    int64_t sent_ms;
} OpenCommit;
typedef LIST(OpenCommit) OpenCommits;

MUST_USE bool open_commits_list(State *state, TableId table, Arena *arena, OpenCommits *out, Error *err);
// `outcome` is as LedgerCommit has it. `version` may be NULL.
MUST_USE bool open_commit_close(State *state, const OpenCommit *commit, const char *outcome,
                                const char *version, Error *err);

// One that has landed.
typedef struct {
    int64_t run, number;
    const char *version;
    TotalsChange expected;
} UncheckedCommit;
typedef LIST(UncheckedCommit) UncheckedCommits;

MUST_USE bool unchecked_commits_list(State *state, TableId table, Arena *arena, UncheckedCommits *out,
                                     Error *err);
MUST_USE bool unchecked_commit_close(State *state, const UncheckedCommit *commit, Error *err);
