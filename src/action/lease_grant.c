#include "action/lease_grant.h"

#include "base/text.h"
#include "base/units.h"
#include "store/location.h"

enum { HOLDER_BYTES_MAX = 200, PREFIX_BYTES_MAX = 1024, ID_BYTES_MAX = 64 };
#define WAIT_STEP_MS ((int64_t)200)
#define KEEP_INTERVAL_MAX_MS ((int64_t)1000)

bool lease_check_ttl(int64_t ttl_ms, Error *err) {
    return (ttl_ms >= LEASE_TTL_MIN_MS && ttl_ms <= LEASE_TTL_MAX_MS) ||
           error_set(err, CAUSE_INVALID, "--ttl must be from 1s to 90d");
}

bool lease_check_id(const char *id, Error *err) {
    size_t size = strspn(id, "0123456789abcdefghijklmnopqrstuvwxyz-");
    if (size && size <= ID_BYTES_MAX && !id[size]) return true;
    error_set(err, CAUSE_INVALID, "\"%s\" is not the id of a lease", id);
    return error_hint(err, "dredge lease list shows the ids");
}

// A lease that cannot be read back would stop every deletion.
static bool check_text(const char *option, const char *text, size_t bytes_max, Error *err) {
    return (strlen(text) <= bytes_max && utf8_is_valid(slice_of_text(text))) ||
           error_set(err, CAUSE_INVALID, "%s must be UTF-8 of at most %zu bytes", option, bytes_max);
}

static bool resolve_prefix(const Table *table, const char *given, Arena *arena, const char **out,
                           Error *err) {
    const char *root = table->info.location, *local = path_local(given);
    const char *location = local && *local != '/' ? path_join(arena, root, given) : given;
    if (location_equal(location, root)) return true;
    *out = location_below(location, root, arena);
    if (*out) return check_text("--prefix", *out, PREFIX_BYTES_MAX, err);
    error_set(err, CAUSE_INVALID, "--prefix %s is not below the table's folder, %s", given, root);
    return error_hint(err, "give it relative to that folder");
}

static bool resolve_version(Table *table, const char *at, Arena *arena, const char **out, Error *err) {
    const char *newest = table->info.version;
    if (!at || (newest && strcmp(at, newest) == 0)) {
        *out = arena_strdup_or_null(arena, newest);
        return true;
    }
    Table *past;
    if (!table->ops->reopen(table, at, &past, err)) {
        // It may have expired a moment ago, which is a refusal if it happens a moment later.
        if (err->cause == CAUSE_NOT_FOUND) err->cause = CAUSE_REFUSED;
        return error_wrap(err, "cannot lease %s", at);
    }
    *out = arena_strdup(arena, past->info.version);
    past->ops->close(past);
    return true;
}

bool lease_plan(Table *table, const LeaseRequest *request, Arena *arena, Claim *out, Error *err) {
    *out = (Claim){.kind = CLAIM_LEASE,
                   .purpose = request->kind == LEASE_WRITER ? "writer" : "reader",
                   .holder = request->holder,
                   .table_format = arena_strdup(arena, table->info.format),
                   .table_uuid = arena_strdup(arena, table->info.uuid),
                   .ttl_ms = request->ttl_ms};
    return lease_check_ttl(request->ttl_ms, err) &&
           check_text("--holder", request->holder, HOLDER_BYTES_MAX, err) &&
           (!request->prefix || resolve_prefix(table, request->prefix, arena, &out->prefix, err)) &&
           resolve_version(table, request->at, arena, &out->version, err);
}

static bool check_in_history(const History *history, const char *wanted, Error *err) {
    for (size_t i = 0; i < history->versions.count; i++) {
        const Version *version = &history->versions.items[i];
        if (strcmp(version->version, wanted) != 0) continue;
        if (version->state == VERSION_READABLE) return true;
        error_set(err, CAUSE_REFUSED, "version %s can no longer be read: %s", wanted,
                  version->obstacle ? version->obstacle : "some of its files are gone");
        return error_hint(err, "dredge history shows which versions can");
    }
    return error_set(err, CAUSE_REFUSED, "version %s is no longer in the table's history", wanted);
}

bool lease_check_readable(Table *table, const Claim *lease, Error *err) {
    // No cleanup takes a file of the newest version.
    if (!lease->version || (table->info.version && strcmp(lease->version, table->info.version) == 0))
        return true;
    Arena arena = {.budget = table->env->budget};
    History history = {0};
    bool ok =
        table->ops->history(table, &arena, &history, err) && check_in_history(&history, lease->version, err);
    arena_free(&arena);
    return ok;
}

static bool check_afresh(Table *table, const Claim *lease, Error *err) {
    Table *fresh;
    if (!table->ops->reopen(table, NULL, &fresh, err)) return false;
    bool is_same =
        lease_is_on_table(lease, &fresh->info) && location_equal(fresh->info.location, table->info.location);
    bool ok = is_same ? lease_check_readable(fresh, lease, err)
                      : error_set(err, CAUSE_REFUSED, "the table was replaced or moved meanwhile");
    fresh->ops->close(fresh);
    return ok;
}

int64_t lease_keep_interval_ms(const Claim *lease) {
    return MIN(lease->ttl_ms / 10, KEEP_INTERVAL_MAX_MS);
}

bool lease_keep(const ClaimFolder *folder, Claim *lease, Error *err) {
    bool is_due = lease->expires_ms - env_now_ms(folder->env) <= lease->ttl_ms * 2 / 3;
    return is_due ? claim_renew(folder, lease, lease->ttl_ms, err) : claim_check(folder, lease, err);
}

static bool refuse_for(const Claim *intent, int64_t now_ms, Error *err) {
    error_set(err, CAUSE_REFUSED,
              "%s is deleting files of this table (run %s); if that has crashed, its intent lapses in %s",
              intent->purpose, intent->holder,
              duration_format(MAX(claim_honoured_until_ms(intent) - now_ms, 0)).text);
    return error_hint(err, "try again, or give a longer --wait");
}

static bool wait_for_deleters(const ClaimFolder *folder, Claim *lease, int64_t wait_ms, Arena *scratch,
                              Error *err) {
    Env *env = folder->env;
    for (;; arena_reset(scratch)) {
        ClaimList intents;
        if (!intents_list(folder, scratch, &intents, err)) return false;
        if (!intents.count) return true;
        int64_t now_ms = env_now_ms(env), waited_ms = MAX(now_ms - lease->acquired_ms, 0);
        if (waited_ms >= wait_ms) return refuse_for(&intents.items[0], now_ms, err);
        env->clock->sleep_ms(env->clock, MIN(wait_ms - waited_ms, WAIT_STEP_MS));
        if (!env_check_cancelled(env, err) || !lease_keep(folder, lease, err)) return false;
    }
}

bool lease_acquire(Table *table, Claim *lease, int64_t wait_ms, Arena *arena, Error *err) {
    ClaimFolder folder = lease_folder(table, arena);
    if (!claims_tidy(&folder, err) || !claim_check_clock(&folder, lease, err) ||
        !claim_publish(&folder, lease, arena, err))
        return false;
    Arena scratch = {.budget = table->env->budget};
    bool ok = wait_for_deleters(&folder, lease, wait_ms, &scratch, err) && check_afresh(table, lease, err) &&
              lease_keep(&folder, lease, err) && env_check_cancelled(table->env, err);
    arena_free(&scratch);
    if (!ok) claim_withdraw(&folder, lease);
    return ok;
}
