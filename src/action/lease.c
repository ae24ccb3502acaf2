// Leases as a deleter sees them.
#include "action/lease.h"

#include <strings.h>

#include "base/text.h"
#include "store/location.h"

ClaimFolder lease_folder(Table *table, Arena *arena) {
    return claim_folder(table->env, table->store, table->info.location, arena);
}

Lease lease_of_claim(const Claim *claim) {
    return (Lease){.id = claim->id,
                   .holder = claim->holder,
                   .kind = strcmp(claim->purpose, "writer") == 0 ? LEASE_WRITER : LEASE_READER,
                   .version = claim->version,
                   .prefix = claim->prefix,
                   .acquired_ms = claim->acquired_ms,
                   .expires_ms = claim->expires_ms,
                   .ttl_ms = claim->ttl_ms,
                   .writes_manifests = strcmp(claim->table_format, "iceberg") == 0};
}

bool lease_is_on_table(const Claim *claim, const TableInfo *table) {
    if (strcmp(claim->table_format, table->format) != 0) return false;
    // A folder holds one Delta log, and a REPLACE may change its id while the old versions stay in it.
    if (strcmp(table->format, "delta") == 0) return true;
    // An old table gains its UUID with some later commit.
    return !*claim->table_uuid || !*table->uuid || strcasecmp(claim->table_uuid, table->uuid) == 0;
}

bool leases_list(Table *table, int64_t as_of_ms, Arena *arena, LeaseList *out, Error *err) {
    *out = (LeaseList){0};
    ClaimFolder folder = lease_folder(table, arena);
    ClaimList claims;
    int64_t lead_ms = 0;
    if (!claims_list(&folder, CLAIM_LEASE, arena, &claims, err) ||
        (claims.count && !claim_folder_lead_ms(&folder, &lead_ms, err)))
        return false;
    as_of_ms -= MAX(lead_ms, 0);  // The guard allows a clock more of a lead than a short lease's margin.
    for (size_t i = 0; i < claims.count; i++) {
        const Claim *claim = &claims.items[i];
        if (!claim_stands(claim, as_of_ms)) continue;
        Lease lease = lease_of_claim(claim);
        lease.is_foreign = !lease_is_on_table(claim, &table->info);
        if (lease.is_foreign) lease.version = NULL;
        if (!lease.is_foreign || lease.kind == LEASE_WRITER) LIST_PUSH(arena, out, lease);
    }
    return true;
}

const char *lease_label(const Lease *lease, Arena *arena) {
    return arena_printf(arena, "%s lease %s", lease->kind == LEASE_WRITER ? "writer" : "reader",
                        lease->holder);
}

PinList leases_pins(const LeaseList *leases, Arena *arena) {
    PinList pins = {0};
    for (size_t i = 0; i < leases->count; i++) {
        const Lease *lease = &leases->items[i];
        if (lease->version || (lease->kind == LEASE_WRITER && !lease->is_foreign))
            LIST_PUSH(arena, &pins,
                      (Pin){lease_label(lease, arena), lease->version, lease->kind == LEASE_WRITER});
    }
    return pins;
}

static bool lies_in(const char *path, const char *folder) {
    return text_starts_with(path, folder) && (path[strlen(folder)] == '/' || !path[strlen(folder)]);
}

static bool may_have_written(const Lease *lease, const char *path) {
    if (!lease->prefix || lies_in(path, lease->prefix)) return true;
    return lease->writes_manifests && (lies_in(path, "metadata") || text_ends_with(path, ".avro"));
}

const Lease *leases_covering(const LeaseList *leases, const char *folder, const char *path, Arena *scratch) {
    // A file elsewhere lies in no prefix, but may be a manifest.
    const char *rest = location_below(path, folder, scratch);
    for (size_t i = 0; i < leases->count; i++) {
        const Lease *lease = &leases->items[i];
        if (lease->kind == LEASE_WRITER && may_have_written(lease, rest ? rest : path)) return lease;
    }
    return NULL;
}
