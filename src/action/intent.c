// The notice that a deleter gives to those who would take a lease.
#include <stdlib.h>
#include <unistd.h>

#include "action/lease.h"
#include "base/process.h"

#define LIFE_MS ((int64_t)15 * 60 * 1000)
// Early, so that whatever follows intent_keep has most of the life to finish in.
#define RENEW_AFTER_MS ((int64_t)60 * 1000)

struct Intent {
    Arena arena;
    ClaimFolder folder;
    Claim claim;
};

void intent_abandon(Intent *intent) {
    arena_free(&intent->arena);
    free(intent);
}

bool intent_publish(Table *table, const char *run_id, const char *action, Intent **out, Error *err) {
    Intent *intent = heap_alloc(sizeof *intent);
    Arena *arena = &intent->arena;
    intent->folder = lease_folder(table, arena);
    intent->claim = (Claim){.kind = CLAIM_INTENT,
                            .purpose = arena_strdup(arena, action),
                            .holder = arena_strdup(arena, run_id),
                            .table_format = arena_strdup(arena, table->info.format),
                            .table_uuid = arena_strdup(arena, table->info.uuid),
                            .process_space = process_space(arena),
                            .process_id = getpid(),
                            .ttl_ms = LIFE_MS};
    if (!claims_tidy(&intent->folder, err) || !claim_check_clock(&intent->folder, &intent->claim, err) ||
        !claim_publish(&intent->folder, &intent->claim, arena, err)) {
        intent_abandon(intent);
        return error_wrap(err, "cannot announce the deletion to holders of leases");
    }
    *out = intent;
    return true;
}

bool intent_keep(Intent *intent, Error *err) {
    int64_t left_ms = intent->claim.expires_ms - env_now_ms(intent->folder.env);
    if (left_ms > LIFE_MS - RENEW_AFTER_MS || claim_renew(&intent->folder, &intent->claim, LIFE_MS, err))
        return true;
    if (err->cause != CAUSE_REFUSED) return error_wrap(err, "cannot renew the intent to delete");
    err->cause = CAUSE_CONFLICT;
    error_wrap(err, "a lease may have been granted meanwhile");
    return error_hint(err, "run it again");
}

void intent_withdraw(Intent *intent) {
    if (!intent) return;
    claim_withdraw(&intent->folder, &intent->claim);
    intent_abandon(intent);
}

bool intents_list(const ClaimFolder *folder, Arena *arena, ClaimList *out, Error *err) {
    // Before the reads: an intent that was renewed just after it was read must not be judged later than that.
    int64_t now_ms = env_now_ms(folder->env), lead_ms = 0;
    if (!claims_list(folder, CLAIM_INTENT, arena, out, err) ||
        (out->count && !claim_folder_lead_ms(folder, &lead_ms, err)))
        return false;
    now_ms -= MAX(lead_ms, 0);
    size_t standing = 0;
    for (size_t i = 0; i < out->count; i++)
        if (claim_stands(&out->items[i], now_ms)) out->items[standing++] = out->items[i];
    out->count = standing;
    return true;
}
