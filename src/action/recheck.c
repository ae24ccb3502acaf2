#include "action/recheck.h"

#include "action/commit_check.h"
#include "action/pause.h"
#include "state/open_commits.h"

static const Version *find_version(const History *history, const char *wanted) {
    for (size_t i = 0; wanted && i < history->versions.count; i++)
        if (strcmp(history->versions.items[i].version, wanted) == 0) return &history->versions.items[i];
    return NULL;
}

// What the commit was put on top of, or NULL if that can no longer be compared. A Delta commit's parent is
// the version that it was planned on, and others may lie between.
static const char *find_base(const Table *table, const History *history, const char *committed) {
    const Version *version = find_version(history, committed), *base = NULL;
    if (version && table->info.metadata_file)
        base = find_version(history, version->parent);
    else if (version && version > history->versions.items)
        base = version - 1;
    return base && base->state >= VERSION_REBUILDABLE ? base->version : NULL;
}

static bool recheck(Table *table, const Journal *journal, const History *history,
                    const UncheckedCommit *commit, Error *err) {
    const char *base = find_base(table, history, commit->version);
    if (base && !commit_check_totals(table, base, commit->version, commit->expected, err)) {
        commit_check_explain(base, commit->version, err);
        if (!pause_is_called_for(err)) return false;
        store_read_only_lift(table->store);
        pause_for_failed_check(table, journal, base, err);
        Error ignored;  // It is then found wrong once more.
        (void)!unchecked_commit_close(journal->state, commit, &ignored);
        return false;
    }
    return unchecked_commit_close(journal->state, commit, err);
}

bool recheck_commits(Table *table, const Journal *journal, Error *err) {
    Arena arena = {.budget = table->env->budget};
    UncheckedCommits commits;
    Table *fresh = NULL;
    History history = {0};
    bool ok = unchecked_commits_list(journal->state, journal->table, &arena, &commits, err) &&
              (!commits.count || (table->ops->reopen(table, NULL, &fresh, err) &&
                                  fresh->ops->history(fresh, &arena, &history, err)));
    for (size_t i = 0; ok && i < commits.count; i++)
        ok = recheck(table, journal, &history, &commits.items[i], err);
    if (fresh) fresh->ops->close(fresh);
    arena_free(&arena);
    return ok || error_wrap(err, "reading back an earlier run's commit");
}
