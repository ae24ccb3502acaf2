#include "action/claim.h"

#include <stdlib.h>

#include "action/claim_text.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "store/temporary.h"

#define FILE_BYTES_MAX (32 * KIB)
#define MARGIN_MAX_MS ((int64_t)5 * 60 * 1000)
#define TIDY_AFTER_MS ((int64_t)24 * 60 * 60 * 1000)
#define RENEWAL "renewal"
#define SUFFIX ".json"

static const char *const KIND_NAMES[] = {[CLAIM_LEASE] = "lease", [CLAIM_INTENT] = "intent"};

ClaimFolder claim_folder(Env *env, Store *store, const char *table_location, Arena *arena) {
    return (ClaimFolder){env, store, path_join(arena, table_location, DREDGE_FOLDER "/leases")};
}

int64_t claim_honoured_until_ms(const Claim *claim) {
    return claim->expires_ms + MIN(claim->ttl_ms / 10, MARGIN_MAX_MS);
}

bool claim_stands(const Claim *claim, int64_t at_ms) {
    return at_ms < claim_honoured_until_ms(claim) &&
           !(claim->kind == CLAIM_INTENT && process_is_gone(claim->process_space, claim->process_id));
}

bool claim_folder_lead_ms(const ClaimFolder *folder, int64_t *lead_ms, Error *err) {
    *lead_ms = 0;
    if (!path_is_remote(folder->path)) return true;
    int64_t store_ms;
    if (!store_now_ms(folder->store, folder->path, &store_ms, err)) return false;
    *lead_ms = env_now_ms(folder->env) - store_ms;
    return true;
}

bool claim_check_clock(const ClaimFolder *folder, const Claim *claim, Error *err) {
    int64_t lead_ms;
    if (!claim_folder_lead_ms(folder, &lead_ms, err)) return false;
    if (-lead_ms <= claim_honoured_until_ms(claim) - claim->expires_ms) return true;
    error_set(err, CAUSE_REFUSED, "this machine's clock is %s behind the store's, so the %s would end early",
              duration_format(-lead_ms).text, KIND_NAMES[claim->kind]);
    return error_hint(err, "set the clock that is wrong");
}

// Names

static const char *file_path(const ClaimFolder *folder, const char *kind, const char *id, Arena *arena) {
    assert(!strchr(id, '/'));
    return arena_printf(arena, "%s/%s-%s" SUFFIX, folder->path, kind, id);
}

// NULL if the file is not of that kind.
static const char *id_in_name(const char *name, const char *kind, Arena *arena) {
    size_t start = strlen(kind) + 1;
    if (!text_starts_with(name, kind) || name[start - 1] != '-' || !text_ends_with(name, SUFFIX)) return NULL;
    return arena_text(arena, slice_of(name + start, strlen(name) - start - strlen(SUFFIX)));
}

static bool file_exists(const ClaimFolder *folder, const char *kind, const char *id, bool *exists,
                        Error *err) {
    Arena scratch = {0};
    bool ok = store_exists(folder->store, file_path(folder, kind, id, &scratch), exists, err);
    arena_free(&scratch);
    return ok;
}

// Reading

static bool unreadable(ClaimKind kind, const char *path, Error *err) {
    error_wrap(err, "the %s file %s cannot be understood", KIND_NAMES[kind], path);
    return error_hint(err, kind == CLAIM_LEASE ? "if nobody relies on it, dredge lease release removes it"
                                               : "if no deletion is running, remove the file");
}

bool claim_read(const ClaimFolder *folder, ClaimKind kind, const char *id, Arena *arena, Claim *out,
                Error *err) {
    *out = (Claim){.kind = kind, .id = id};
    const char *path = file_path(folder, KIND_NAMES[kind], id, arena);
    Slice text;
    if (!store_read_all(folder->store, path, FILE_BYTES_MAX, arena, &text, err)) return false;
    if (!claim_decode(text, arena, out, err)) return unreadable(kind, path, err);
    // By name, since a listing can miss a file that is being replaced.
    path = file_path(folder, RENEWAL, id, arena);
    if (!store_read_all(folder->store, path, FILE_BYTES_MAX, arena, &text, err))
        return err->cause == CAUSE_NOT_FOUND;
    return claim_decode_renewal(text, out, err) || unreadable(kind, path, err);
}

typedef struct {
    Arena *arena;
    LIST(FileInfo) files;
} Listing;

static bool add_file(void *context, const FileInfo *file, Error *err) {
    Listing *listing = context;
    FileInfo copy = *file;
    copy.name = arena_strdup(listing->arena, file->name);
    LIST_PUSH(listing->arena, &listing->files, copy);
    return budget_check(listing->arena->budget, err);
}

static bool list_folder(const ClaimFolder *folder, Listing *listing, Error *err) {
    if (store_list(folder->store, folder->path, add_file, listing, err)) return true;
    if (err->cause != CAUSE_NOT_FOUND) return false;
    if (path_is_remote(folder->path)) return true;  // No object is in the way of a prefix.
    FileInfo info;
    if (!store_stat(folder->store, folder->path, &info, err)) return err->cause == CAUSE_NOT_FOUND;
    return info.is_folder || error_set(err, CAUSE_CORRUPT, "%s is not a folder", folder->path);
}

static int compare_ages(const void *a, const void *b) {
    const Claim *left = a, *right = b;
    if (left->acquired_ms != right->acquired_ms) return left->acquired_ms < right->acquired_ms ? -1 : 1;
    return strcmp(left->id, right->id);
}

bool claims_list(const ClaimFolder *folder, ClaimKind kind, Arena *arena, ClaimList *out, Error *err) {
    *out = (ClaimList){0};
    Listing listing = {.arena = arena};
    if (!list_folder(folder, &listing, err)) return false;
    for (size_t i = 0; i < listing.files.count; i++) {
        const FileInfo *file = &listing.files.items[i];
        const char *id = id_in_name(file->name, KIND_NAMES[kind], arena);
        if (!id) continue;
        Claim claim;
        if (claim_read(folder, kind, id, arena, &claim, err))
            LIST_PUSH(arena, out, claim);
        else if (err->cause != CAUSE_NOT_FOUND || file->is_link)  // Else it was removed since the listing.
            return false;
    }
    if (out->count) qsort(out->items, out->count, sizeof *out->items, compare_ages);
    return true;
}

// Writing

static bool remove_file(const ClaimFolder *folder, const char *kind, const char *id, Error *err) {
    Arena scratch = {0};
    const char *path = file_path(folder, kind, id, &scratch);
    bool exists = false;
    bool ok = store_exists(folder->store, path, &exists, err) &&
              (!exists || folder->store->ops->remove(folder->store, path, err));
    arena_free(&scratch);
    return ok;
}

bool claim_remove(const ClaimFolder *folder, ClaimKind kind, const char *id, Error *err) {
    if (!remove_file(folder, KIND_NAMES[kind], id, err)) return false;
    Error ignored;  // A renewal alone means nothing, and is tidied away.
    (void)remove_file(folder, RENEWAL, id, &ignored);
    return true;
}

bool claim_remove_pause(const ClaimFolder *folder, Error *err) {
    Arena scratch = {0};
    bool ok =
        folder->store->ops->remove(folder->store, path_join(&scratch, folder->path, CLAIM_PAUSE_NAME), err);
    arena_free(&scratch);
    return ok;
}

void claim_withdraw(const ClaimFolder *folder, const Claim *claim) {
    Error ignored;
    if (!claim_remove(folder, claim->kind, claim->id, &ignored)) return;
}

// No commit is in doubt when the outcome is unknown: the caller goes on as if nothing had been written.
static bool write_file(const ClaimFolder *folder, const char *path, Slice text, PutMode mode, Error *err) {
    if (store_put(folder->store, path, text, mode, err) == COMMIT_LANDED) return true;
    if (err->cause != CAUSE_PERMISSION && err->cause != CAUSE_REFUSED) err->cause = CAUSE_STORAGE;
    return false;
}

bool claim_publish(const ClaimFolder *folder, Claim *claim, Arena *arena, Error *err) {
    claim->id = arena_strdup(arena, env_uuid(folder->env).text);
    claim->acquired_ms = env_now_ms(folder->env);
    claim->expires_ms = claim->acquired_ms + claim->ttl_ms;
    const char *path = file_path(folder, KIND_NAMES[claim->kind], claim->id, arena);
    if (write_file(folder, path, claim_encode(claim, arena), PUT_IF_ABSENT, err)) return true;
    claim_withdraw(folder, claim);
    return false;
}

static bool check_not_lapsed(const ClaimFolder *folder, const Claim *claim, Error *err) {
    int64_t late_ms = env_now_ms(folder->env) - claim->expires_ms;
    return late_ms < 0 || error_set(err, CAUSE_REFUSED, "the %s %s lapsed %s ago", KIND_NAMES[claim->kind],
                                    claim->id, duration_format(late_ms).text);
}

bool claim_check(const ClaimFolder *folder, const Claim *claim, Error *err) {
    const char *kind = KIND_NAMES[claim->kind];
    bool exists = false;
    if (!check_not_lapsed(folder, claim, err) || !file_exists(folder, kind, claim->id, &exists, err))
        return false;
    return exists || error_set(err, CAUSE_REFUSED, "the %s %s was released", kind, claim->id);
}

bool claim_renew(const ClaimFolder *folder, Claim *claim, int64_t ttl_ms, Error *err) {
    if (!claim_check(folder, claim, err)) return false;
    Claim renewed = *claim;
    renewed.ttl_ms = ttl_ms;
    renewed.expires_ms = env_now_ms(folder->env) + ttl_ms;
    // By the shorter ttl: the old claim must not have lapsed unnoticed, nor the new one do so later.
    if (!claim_check_clock(folder, claim->ttl_ms < ttl_ms ? claim : &renewed, err)) return false;
    if (renewed.expires_ms <= claim->expires_ms) return true;

    Arena scratch = {0};
    bool written = write_file(folder, file_path(folder, RENEWAL, claim->id, &scratch),
                              claim_encode_renewal(&renewed, &scratch), PUT_REPLACE, err);
    arena_free(&scratch);
    // If the renewal came late, the claim was ignored for a while, and must not look as if it never was.
    if (!claim_check(folder, claim, err)) {
        if (err->cause == CAUSE_REFUSED) claim_withdraw(folder, claim);
        return false;
    }
    if (written) *claim = renewed;
    return written;
}

// Tidying

static void tidy_claim(const ClaimFolder *folder, ClaimKind kind, const char *id, Arena *arena) {
    Claim claim;
    Error ignored;
    if (claim_read(folder, kind, id, arena, &claim, &ignored) &&
        !claim_stands(&claim, env_now_ms(folder->env) - TIDY_AFTER_MS))
        claim_withdraw(folder, &claim);
}

// A renewal whose claim is gone, or the temporary file of a write that was cut short.
static bool is_leftover(const ClaimFolder *folder, const FileInfo *file, Arena *arena) {
    const char *id = id_in_name(file->name, RENEWAL, arena);
    if (!id)
        return temporary_is_name(file->name) && file->modified_ms < env_now_ms(folder->env) - TIDY_AFTER_MS;
    for (size_t kind = 0; kind < COUNT_OF(KIND_NAMES); kind++) {
        bool exists = false;
        Error ignored;
        if (!file_exists(folder, KIND_NAMES[kind], id, &exists, &ignored) || exists) return false;
    }
    return true;
}

bool claims_tidy(const ClaimFolder *folder, Error *err) {
    Arena arena = {.budget = folder->env->budget};
    Listing listing = {.arena = &arena};
    bool ok = list_folder(folder, &listing, err);
    for (size_t i = 0; ok && i < listing.files.count; i++) {
        const FileInfo *file = &listing.files.items[i];
        for (size_t kind = 0; kind < COUNT_OF(KIND_NAMES); kind++) {
            const char *id = id_in_name(file->name, KIND_NAMES[kind], &arena);
            if (id) tidy_claim(folder, (ClaimKind)kind, id, &arena);
        }
        Error ignored;
        if (is_leftover(folder, file, &arena))
            (void)folder->store->ops->remove(folder->store, path_join(&arena, folder->path, file->name),
                                             &ignored);
    }
    arena_free(&arena);
    return ok;
}
