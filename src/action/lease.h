// lease.h: leases, and the intents of those who delete. Both are small files in the table's _dredge/leases/.
//
// L1. A deleter publishes its intent and then lists the leases. An acquirer writes its lease and then looks
//     for an intent. So one always sees the other, and a lease is either honoured or refused.
// L2. Both have a bounded life, so a crash blocks nobody for long.
// L3. A lease that cannot be read or understood fails the listing: it may be protecting anything.
#pragma once

#include "action/claim.h"
#include "table/format.h"

typedef enum { LEASE_READER, LEASE_WRITER } LeaseKind;

typedef struct {
    const char *id, *holder;
    LeaseKind kind;
    const char *version;  // That it pins; NULL if the table had none, or the lease is another table's.
    const char *prefix;   // A writer's folder, relative to the table's. NULL: all of the table.
    int64_t acquired_ms, expires_ms, ttl_ms;
    bool writes_manifests;  // They lie with the metadata, whatever the prefix.
    bool is_foreign;        // It is on another table in the folder.
} Lease;
typedef LIST(Lease) LeaseList;

ClaimFolder lease_folder(Table *table, Arena *arena);
Lease lease_of_claim(const Claim *claim);
// Tables that share a folder share its leases.
bool lease_is_on_table(const Claim *claim, const TableInfo *table);

// The table's leases that a deleter must honour at `as_of_ms` or later, with a margin for clocks, and those
// of the writers of any other table in its folder. Writes nothing.
MUST_USE bool leases_list(Table *table, int64_t as_of_ms, Arena *arena, LeaseList *out, Error *err);
// "reader lease nightly-export".
const char *lease_label(const Lease *lease, Arena *arena);
PinList leases_pins(const LeaseList *leases, Arena *arena);
// The writer's lease that covers a file, or NULL. The file may lie outside `folder`, which is that of the
// leases' table. Give both with their links resolved.
const Lease *leases_covering(const LeaseList *leases, const char *folder, const char *path, Arena *scratch);

typedef struct Intent Intent;

// List the leases after this, never before. It lasts for 15 minutes from the last intent_keep, so call that
// during long walks too. The table may be closed meanwhile; its store must stay open.
MUST_USE bool intent_publish(Table *table, const char *run_id, const char *action, Intent **out, Error *err);
// Call it just before each commit and each deletion; it is cheap unless a renewal is due. Fails with
// CAUSE_CONFLICT if the intent may have lapsed, since a lease may have been granted meanwhile.
MUST_USE bool intent_keep(Intent *intent, Error *err);
// Accepts NULL. A failure does no harm beyond L2.
void intent_withdraw(Intent *intent);
// Frees it and leaves its file to lapse, for a commit that may still be on its way.
void intent_abandon(Intent *intent);
// The intents that stand now by this clock or by the store's, of any table in the folder.
MUST_USE bool intents_list(const ClaimFolder *folder, Arena *arena, ClaimList *out, Error *err);
