// claim.h: the files of a table's _dredge/leases/. A claim is a lease or an intent.
//
// lease-ID.json and intent-ID.json are written once, and the claim stands only while that file does. A later
// expiry goes to renewal-ID.json, so a renewal that races a removal cannot bring the claim back. Files under
// other names are passed over.
#pragma once

#include "base/env.h"
#include "store/store.h"

#define DREDGE_FOLDER "_dredge"
#define CLAIM_PAUSE_NAME "pause.json"  // See pause.h.

typedef struct {
    Env *env;
    Store *store;
    const char *path;
} ClaimFolder;

typedef enum { CLAIM_LEASE, CLAIM_INTENT } ClaimKind;

typedef struct {
    ClaimKind kind;
    const char *id;
    const char *purpose;  // "reader", "writer", or a deleter's action.
    const char *holder;   // Of an intent, the run's id.
    const char *table_format, *table_uuid;
    const char *version, *prefix;  // Of a lease; may be NULL.
    const char *process_space;     // Of an intent; may be NULL.
    int64_t process_id;
    int64_t acquired_ms, expires_ms, ttl_ms;
} Claim;
typedef LIST(Claim) ClaimList;

ClaimFolder claim_folder(Env *env, Store *store, const char *table_location, Arena *arena);

// When others stop honouring it: its expiry, and a margin in case their clocks are ahead of its holder's.
int64_t claim_honoured_until_ms(const Claim *claim);
// Whether it is honoured at that time. An intent ends with its process.
bool claim_stands(const Claim *claim, int64_t at_ms);

// How far this machine's clock is ahead of an object store's, or up to a second more; 0 on a disk.
MUST_USE bool claim_folder_lead_ms(const ClaimFolder *folder, int64_t *lead_ms, Error *err);
// Fails with CAUSE_REFUSED if this clock is so far behind that others would see the claim lapse while its
// holder counts on it.
MUST_USE bool claim_check_clock(const ClaimFolder *folder, const Claim *claim, Error *err);

// Gives the claim its id and its times, and writes it. After a failure it is taken back.
MUST_USE bool claim_publish(const ClaimFolder *folder, Claim *claim, Arena *arena, Error *err);
// Fails with CAUSE_NOT_FOUND only if there is no such claim.
MUST_USE bool claim_read(const ClaimFolder *folder, ClaimKind kind, const char *id, Arena *arena, Claim *out,
                         Error *err);
// Oldest first, lapsed ones too. One that cannot be read fails the listing.
MUST_USE bool claims_list(const ClaimFolder *folder, ClaimKind kind, Arena *arena, ClaimList *out,
                          Error *err);
// Fails with CAUSE_REFUSED if the claim has lapsed or was removed.
MUST_USE bool claim_check(const ClaimFolder *folder, const Claim *claim, Error *err);
// Makes it last until `ttl_ms` from now, unless it lasts longer already. Fails as claim_check does, also if
// that comes about during the renewal, and as claim_check_clock does. After any other failure the old expiry
// holds.
MUST_USE bool claim_renew(const ClaimFolder *folder, Claim *claim, int64_t ttl_ms, Error *err);
MUST_USE bool claim_remove(const ClaimFolder *folder, ClaimKind kind, const char *id, Error *err);
MUST_USE bool claim_remove_pause(const ClaimFolder *folder, Error *err);
// For a caller that has nobody to tell: a claim that stays lapses by itself.
void claim_withdraw(const ClaimFolder *folder, const Claim *claim);
// Removes claims that lapsed a day ago, intents of dead processes, and what crashes left. Only a failed
// listing fails it.
MUST_USE bool claims_tidy(const ClaimFolder *folder, Error *err);
