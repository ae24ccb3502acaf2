#include "iceberg/attempts.h"

#include "base/text.h"
#include "iceberg/change.h"

bool iceberg_check_same_table(const IcebergTable *table, const Metadata *newest, Error *err) {
    // An old v1 table gets its UUID from the next commit by Java.
    if (!table->metadata->uuid[0] || strcmp(table->metadata->uuid, newest->uuid) == 0) return true;
    return error_set(err, CAUSE_CONFLICT, "the table was dropped and created again");
}

CommitOutcome attempts_send(Attempts *attempts, const Metadata *newest, CatalogChange *change,
                            const char *commit_id, const char *description, Error *err) {
    Catalog *catalog = attempts->table->catalog;
    CommitOutcome outcome = COMMIT_REJECTED;
    if (!attempts->record_intent || attempts->record_intent(attempts->intent_context, commit_id, err)) {
        attempts->count++;
        attempts->description = arena_strdup(attempts->created->arena, description);
        outcome = catalog->ops->commit(catalog, attempts->table->name, &newest->head, change,
                                       attempts->created, err);
        attempts->may_retry = outcome == COMMIT_REJECTED && err->cause == CAUSE_CONFLICT;
    }
    change_free(change);
    return outcome;
}

static bool finds_commit(Attempts *attempts, const Metadata *newest) {
    bool is_found = attempts->has_landed(attempts->context, newest);
    attempts->is_any_draft_live = is_found && attempts->drafts > 1;
    return is_found;
}

static bool check_enabled(const Metadata *newest, Error *err) {
    const char *enabled = metadata_setting(newest, ENABLED_PROPERTY);
    return !property_opts_out(enabled) ||
           error_set(err, CAUSE_CONFLICT, "another writer set the table property dredge.enabled to %s",
                     enabled);
}

static CommitOutcome attempt(Attempts *attempts, Error *err) {
    const IcebergTable *table = attempts->table;
    Metadata *newest;
    attempts->may_retry = false;
    // Until the rival has been seen, it may be the attempt before this one.
    if (!metadata_load(table->catalog, table->name, &newest, err))
        return attempts->count ? COMMIT_UNKNOWN : COMMIT_REJECTED;
    CommitOutcome outcome = COMMIT_REJECTED;
    if (attempts->count && finds_commit(attempts, newest)) {
        outcome = COMMIT_LANDED;  // The rival was this commit itself, sent twice somewhere on its way.
    } else if (iceberg_check_same_table(table, newest, err) && check_enabled(newest, err) &&
               iceberg_check_clock(table->table.env, newest, err)) {
        attempts->drafts++;
        outcome = attempts->try_on(attempts->context, newest, err);
    }
    metadata_free(newest);
    return outcome;
}

// Sleeps before try number `tries` + 1. False if there is to be none.
static bool wait_for_next(Env *env, const Patience *patience, uint64_t tries, int64_t started_ms) {
    Error ignored;
    if (tries > patience->retries || (uint64_t)MAX(env_now_ms(env) - started_ms, 0) > patience->total_ms ||
        !env_check_cancelled(env, &ignored))
        return false;
    uint64_t wait_ms = patience->shortest_wait_ms;
    for (uint64_t i = 1; i < MIN(tries, 64) && wait_ms < patience->longest_wait_ms; i++) wait_ms *= 2;
    wait_ms = MIN(wait_ms, patience->longest_wait_ms);
    // Without jitter, the attempts could fall into step with a writer that commits at a steady rate.
    env->clock->sleep_ms(env->clock, (int64_t)(wait_ms - env_random_u64(env) % (wait_ms / 2 + 1)));
    return true;
}

// COMMIT_REJECTED if the commit is not there now.
static CommitOutcome look_for_commit(Attempts *attempts) {
    Metadata *newest;
    Error ignored;
    if (!metadata_load(attempts->table->catalog, attempts->table->name, &newest, &ignored))
        return COMMIT_UNKNOWN;
    bool found = finds_commit(attempts, newest);
    metadata_free(newest);
    return found ? COMMIT_LANDED : COMMIT_REJECTED;
}

// A proxy that sends a commit twice passes on the second answer, which need not be a conflict.
static CommitOutcome confirm_refusal(Attempts *attempts) {
    CommitOutcome seen = look_for_commit(attempts);
    return seen == COMMIT_UNKNOWN && !attempts->table->catalog->ops->may_get_copies ? COMMIT_REJECTED : seen;
}

// Not finding the commit settles nothing: the request may still be on its way.
static CommitOutcome settle(Attempts *attempts, const Patience *patience, Error *err) {
    Env *env = attempts->table->table.env;
    int64_t started_ms = env_now_ms(env);
    uint64_t tries = 0;
    do {
        if (look_for_commit(attempts) == COMMIT_LANDED) return COMMIT_LANDED;
    } while (wait_for_next(env, patience, ++tries, started_ms));
    err->cause = CAUSE_COMMIT_UNKNOWN;
    error_wrap(err, "%s may or may not have been committed, so its files are kept", attempts->description);
    error_hint(err, "look at the table with `dredge history`; running again is safe");
    return COMMIT_UNKNOWN;
}

CommitOutcome attempts_run(Attempts *attempts, Error *err) {
    Env *env = attempts->table->table.env;
    Settings settings;
    if (!settings_load_for_metadata(attempts->table->metadata, attempts->created->arena, &settings, err))
        return COMMIT_REJECTED;
    int64_t started_ms = env_now_ms(env);
    CommitOutcome outcome;
    do {
        env_pace_commit(env);
        outcome = attempt(attempts, err);
    } while (attempts->may_retry && wait_for_next(env, &settings.commit, attempts->count, started_ms));
    if (attempts->may_retry)
        outcome = look_for_commit(attempts);
    else if (outcome == COMMIT_REJECTED && attempts->count)
        outcome = confirm_refusal(attempts);
    if (outcome == COMMIT_UNKNOWN) return settle(attempts, &settings.status_check, err);
    if (!attempts->may_retry || outcome == COMMIT_LANDED) return outcome;
    error_wrap(err, "gave up after %" PRIu32 " attempts", attempts->count);
    error_hint(err, "run again, or raise the table property commit.retry.num-retries");
    return COMMIT_REJECTED;
}
