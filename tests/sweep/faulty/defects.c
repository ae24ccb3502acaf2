// Ways to break the program on purpose, which show that the sweep notices.
#include "action/discard.h"
#include "action/guard.h"
#include "action/lease.h"
#include "delta/tail.h"
#include "faults.h"
#include "state/backlog.h"
#include "state/presence.h"
#include "wrap.h"

static const char *chosen = "";

void defect_choose(const char *name) {
    chosen = name;
}

static bool has(const char *defect) {
    return strcmp(chosen, defect) == 0;
}

int defect_status(int status) {
    return has("always exits 0") ? 0 : status;
}

WRAP(discard_uncommitted);
uint64_t wrapped_discard_uncommitted(Store *store, const TextList *created, CommitOutcome outcome,
                                     const RewriteResult *sent) {
    if (has("takes unknown for rejected") && outcome == COMMIT_UNKNOWN) outcome = COMMIT_REJECTED;
    return real_discard_uncommitted(store, created, outcome, sent);
}

WRAP(tail_conflict);
const char *wrapped_tail_conflict(const Tail *tail, const DataFile *files, size_t count, Arena *arena) {
    return has("sees no conflict") ? NULL : real_tail_conflict(tail, files, count, arena);
}

WRAP(guard_update);
bool wrapped_guard_update(Guard *guard, Error *err) {
    return has("never looks again") || real_guard_update(guard, err);
}

WRAP(intents_list);
bool wrapped_intents_list(const ClaimFolder *folder, Arena *arena, ClaimList *out, Error *err) {
    *out = (ClaimList){0};
    return has("sees no deleter") || real_intents_list(folder, arena, out, err);
}

WRAP(backlog_add);
bool wrapped_backlog_add(State *state, TableId table, const FileList *files, Error *err) {
    return has("forgets expired files") || real_backlog_add(state, table, files, err);
}

WRAP(presence_is_alive);
bool wrapped_presence_is_alive(State *state, const char *run_id) {
    return has("honours dead locks") || real_presence_is_alive(state, run_id);
}
