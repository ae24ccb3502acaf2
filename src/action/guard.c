#include "action/guard.h"

#include <stdlib.h>

#include "action/neighbours.h"
#include "action/references.h"
#include "action/retention.h"
#include "base/units.h"
#include "store/hadoop_checksum.h"
#include "store/location.h"

// An object store tells the time to the second, and a listing and a look may round it differently.
#define STORE_TIME_STEP_MS 1000
#define CLOCK_LEAD_MIN_MS ((int64_t)10 * 1000)
#define CLOCK_LEAD_MAX_MS ((int64_t)5 * 60 * 1000)

typedef struct {
    Table *table;
    LeaseList leases;
} Member;

struct Guard {
    const Grounds *grounds;
    Arena arena, scratch;
    TableList reopened;
    LIST(Member) members;  // The table, then its neighbours.
    Territory territory;
    References *references;
};

static bool reopen(Guard *guard, Table **table, Error *err) {
    Table *fresh;
    if (!table_refresh(*table, &fresh, err)) return false;
    LIST_PUSH(&guard->arena, &guard->reopened, fresh);
    *table = fresh;
    return true;
}

static bool check_same_table(const Table *planned, const Table *fresh, Error *err) {
    if (strcmp(planned->info.uuid, fresh->info.uuid) != 0 ||
        !location_equal(planned->info.location, fresh->info.location))
        return error_set(err, CAUSE_CONFLICT, "the table was replaced or moved since the plan was made");
    return true;
}

static bool fail_for_retention(Error *err) {
    error_set(err, CAUSE_CONFLICT, "the table's retention was raised since the plan was made");
    return error_hint(err, "run the command again for a new plan");
}

bool guard_check_unchanged(Table *planned, Table *fresh, Cleanup cleanup, Error *err) {
    if (!check_same_table(planned, fresh, err)) return false;
    if (fresh->info.opted_out)
        return error_set(err, CAUSE_CONFLICT, "dredge.enabled was set to false since the plan was made");
    Retention earlier, later;
    if (!fresh->ops->cleanup->check(fresh, cleanup, err) ||
        !retention_build(planned, cleanup, &(RetentionOptions){0}, 0, &earlier, err) ||
        !retention_build(fresh, cleanup, &(RetentionOptions){0}, 0, &later, err))
        return false;
    return !retention_grew(&earlier, &later) || fail_for_retention(err);
}

// A sweep takes a neighbour's orphans too, on the terms that the plan found there.
static bool check_sweep_terms(Table *planned, Table *fresh, Error *err) {
    Retention earlier = {0}, later = {0};
    return neighbours_check_consent(fresh, err) &&
           planned->ops->cleanup->own_retention(planned, CLEANUP_ORPHANS, &earlier, err) &&
           fresh->ops->cleanup->own_retention(fresh, CLEANUP_ORPHANS, &later, err) &&
           (later.age_ms <= earlier.age_ms || fail_for_retention(err));
}

static bool reopen_neighbour(Guard *guard, Table **neighbour, Error *err) {
    Table *planned = *neighbour;
    bool ok = reopen(guard, neighbour, err) && check_same_table(planned, *neighbour, err) &&
              (guard->grounds->cleanup != CLEANUP_ORPHANS || check_sweep_terms(planned, *neighbour, err));
    return ok || error_wrap(err, "the other table, at %s", planned->info.location);
}

static bool add_member(Guard *guard, Table *table, Cleanup cleanup, Error *err) {
    Member member = {.table = table};
    Retention retention = guard->grounds->retention;
    if (!leases_list(table, retention.now_ms, &guard->arena, &member.leases, err)) return false;
    LIST_PUSH(&guard->arena, &guard->members, member);
    retention.pins = leases_pins(&member.leases, &guard->arena);
    return references_add(guard->references, table, cleanup, &retention, err);
}

// Every file would look older than it is, and every lease closer to its end.
static bool check_clock(Table *table, int64_t age_ms, Error *err) {
    if (!path_is_remote(table->info.location)) return true;
    int64_t own_ms = env_now_ms(table->env), store_ms;
    if (!store_now_ms(table->store, table->info.location, &store_ms, err)) return false;
    int64_t margin_ms = MAX(MIN(age_ms / 10, CLOCK_LEAD_MAX_MS), CLOCK_LEAD_MIN_MS);
    if (own_ms - store_ms <= margin_ms) return true;
    error_set(err, CAUSE_REFUSED,
              "this machine's clock is %s ahead of the store's, so files look older than they are",
              duration_format(own_ms - store_ms).text);
    return error_hint(err, "set the clock that is wrong");
}

bool guard_open(Table *table, const Grounds *grounds, bool afresh, Intent *intent, Guard **out, Error *err) {
    Guard *guard = *out = heap_alloc(sizeof *guard);
    *guard = (Guard){.grounds = grounds, .arena = {.budget = table->env->budget}};
    if (!check_clock(table, grounds->retention.age_ms, err)) return false;
    Table *planned = table;
    if (afresh &&
        !(reopen(guard, &table, err) && guard_check_unchanged(planned, table, grounds->cleanup, err)))
        return false;
    territory_init(&guard->territory, table);
    guard->references = references_new(&guard->territory, intent);
    if (!add_member(guard, table, grounds->cleanup, err)) return false;
    // A neighbour's retention is its own affair, so it keeps whatever its metadata names.
    for (size_t i = 0; i < grounds->neighbours.count; i++) {
        Table *neighbour = grounds->neighbours.items[i];
        if ((afresh && !reopen_neighbour(guard, &neighbour, err)) ||
            !add_member(guard, neighbour, CLEANUP_ORPHANS, err))
            return false;
    }
    return true;
}

void guard_close(Guard *guard) {
    if (!guard) return;
    references_free(guard->references);
    territory_free(&guard->territory);
    for (size_t i = 0; i < guard->reopened.count; i++)
        guard->reopened.items[i]->ops->close(guard->reopened.items[i]);
    arena_free(&guard->arena);
    arena_free(&guard->scratch);
    free(guard);
}

bool guard_update(Guard *guard, Error *err) {
    territory_forget(&guard->territory);
    return references_update(guard->references, err);
}

bool guard_update_last(Guard *guard, Error *err) {
    references_drop_intent(guard->references);
    return guard_update(guard, err);
}

typedef struct {
    Guard *guard;
    bool were_deleted;  // What counts if the store cannot say.
} LossCheck;

static bool check_not_lost(void *context, const ListedFile *file, Error *err) {
    const LossCheck *check = context;
    const char *reason;
    if (!references_find_path(check->guard->references, file->path, &reason, err)) return false;
    if (!reason) return true;
    bool is_there;
    if (!store_exists(check->guard->territory.table->store, file->path, &is_there, err))
        is_there = !check->were_deleted;
    if (is_there) return true;
    error_set(err, CAUSE_CORRUPT, "%s was deleted just as a commit named it again, and %s", file->path,
              reason);
    return error_hint(err, "dredge verify --files lists what is missing; put it back, or undo that commit");
}

bool guard_check_none_lost(Guard *guard, const FileList *deleted, const FileList *failed, Error *err) {
    return file_list_each(deleted, check_not_lost, &(LossCheck){guard, true}, err) &&
           file_list_each(failed, check_not_lost, &(LossCheck){guard, false}, err);
}

static const char *why_misplaced(Place place) {
    switch (place) {
    case PLACE_INSIDE: break;
    case PLACE_OUTSIDE: return "it lies outside the table's folders";
    case PLACE_LINKED: return "it is reached through a link";
    case PLACE_RESERVED: return "it lies in " DREDGE_FOLDER;
    }
    return NULL;
}

static const char *why_leased(Guard *guard, const char *path) {
    if (guard->grounds->cleanup != CLEANUP_ORPHANS) return NULL;
    for (size_t i = 0; i < guard->members.count; i++) {
        const Member *member = &guard->members.items[i];
        if (!member->leases.count) continue;
        Store *store = member->table->store;
        const char *folder = store_resolve(store, member->table->info.location, &guard->scratch);
        const char *real = store_resolve(store, path, &guard->scratch);
        const Lease *lease = leases_covering(&member->leases, folder, real, &guard->scratch);
        if (lease)
            return arena_printf(&guard->scratch, "the %s covers it", lease_label(lease, &guard->scratch));
    }
    return NULL;
}

// An object that is written again with the same bytes keeps its identity, though its writer may need it.
static bool has_changed(const ListedFile *file, const FileInfo *info) {
    if (!file->identity) return false;
    return file->identity != info->identity ||
           (path_is_remote(file->path) && info->modified_ms > file->modified_ms + STORE_TIME_STEP_MS);
}

static const char *why_unfit(const Guard *guard, const ListedFile *file, const FileInfo *info) {
    if (info->is_link) return "it is a link";
    if (info->is_folder || info->is_special) return "it is not a regular file";
    if (has_changed(file, info)) return "it has changed since it was planned";
    int64_t limit_ms = guard->grounds->modified_before_ms;
    bool is_recent =
        limit_ms && limit_ms != INT64_MAX && (!info->modified_ms || info->modified_ms >= limit_ms);
    return is_recent && !hadoop_checksum_is_path(file->path) ? "it was modified too recently" : NULL;
}

static bool find_reason(Guard *guard, ListedFile *file, const FileInfo *info, bool follows_its_file,
                        Error *err) {
    if (!references_find(guard->references, file->path, info->identity, &file->note, err)) return false;
    const char *unfit = why_unfit(guard, file, info);
    if (!file->note) file->note = unfit ? unfit : why_leased(guard, file->path);
    if (file->note || follows_its_file || !hadoop_checksum_is_path(file->path)) return true;
    bool exists;
    if (!store_exists(guard->territory.table->store, hadoop_checksum_subject(file->path, &guard->scratch),
                      &exists, err))
        return false;
    if (exists) file->note = "it is the checksum of a file that stays";
    return true;
}

bool guard_judge(Guard *guard, ListedFile *file, const StoreItem *seen, bool follows_its_file, Verdict *out,
                 Error *err) {
    arena_reset(&guard->scratch);
    *out = VERDICT_SPARED;
    Place place;
    if (!territory_place(&guard->territory, file->path, &place, err)) return false;
    file->note = why_misplaced(place);
    if (file->note) return true;
    FileInfo info = seen ? seen->info : (FileInfo){0};
    if (seen && seen->failure) *err = *seen->failure;
    if (seen ? seen->failure != NULL : !store_stat(guard->territory.table->store, file->path, &info, err)) {
        *out = VERDICT_GONE;
        return err->cause == CAUSE_NOT_FOUND;
    }
    if (!find_reason(guard, file, &info, follows_its_file, err)) return false;
    file->size_bytes = (int64_t)info.size_bytes;
    file->modified_ms = info.modified_ms;
    file->identity = info.identity;
    if (!file->note) *out = VERDICT_GOES;
    return true;
}
