#include "action/settle.h"

#include "base/text.h"
#include "state/open_commits.h"

// No request stays on its way for longer: S3 and Glue refuse a signature of that age.
#define FLIGHT_MS_MAX ((int64_t)15 * 60 * 1000)

static bool is_commit(const Version *version, const char *id) {
    if (strcmp(version->version, id) == 0) return true;
    for (size_t i = 0; i < version->details.count; i++)
        if (strcmp(version->details.items[i].key, "txn_id") == 0 &&
            strcmp(version->details.items[i].value, id) == 0)
            return true;
    return false;
}

// NULL while it may yet land. An expiry makes no version; it is known by the metadata file that it was to
// follow.
static const char *judge(const Table *table, const History *history, const OpenCommit *commit,
                         const char **version) {
    for (size_t i = 0; i < history->versions.count; i++) {
        *version = history->versions.items[i].version;
        if (is_commit(&history->versions.items[i], commit->id)) return "landed";
    }
    *version = NULL;
    if (env_now_ms(table->env) - commit->sent_ms < FLIGHT_MS_MAX) return NULL;
    bool would_show = strcmp(commit->action, "expire") == 0
                          ? table->info.metadata_file && text_ends_with(commit->id, table->info.metadata_file)
                          : history->versions.count && history->versions.items->time_ms < commit->sent_ms;
    return would_show ? "rejected" : "untraceable";
}

bool settle_commits(Table *table, State *state, TableId id, Error *err) {
    Arena arena = {.budget = table->env->budget};
    OpenCommits open;
    Table *fresh = NULL;
    History history = {0};
    bool ok = open_commits_list(state, id, &arena, &open, err) &&
              (!open.count || (table->ops->reopen(table, NULL, &fresh, err) &&
                               fresh->ops->history(fresh, &arena, &history, err)));
    for (size_t i = 0; ok && fresh && i < open.count; i++) {
        const char *version, *outcome = judge(fresh, &history, &open.items[i], &version);
        ok = !outcome || open_commit_close(state, &open.items[i], outcome, version, err);
    }
    if (fresh) fresh->ops->close(fresh);
    arena_free(&arena);
    return ok || error_wrap(err, "an earlier commit's outcome stays unknown");
}
