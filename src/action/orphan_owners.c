#include "action/orphan_owners.h"

#include "catalog/metadata_file.h"
#include "iceberg/glance.h"
#include "store/location.h"
#include "store/read_ahead.h"

#define WAITING_MAX 1024

typedef struct {
    const TableList *tables;
    Glance *heads;  // One for each table. Those of Delta tables are zero.
    OrphanReferences *references;
    PathSet *unreadable;
    LIST(ListedFile) waiting;  // Metadata files that no table names, and that are yet to be read.
    Arena arena, scratch, waiting_arena;
} Inquiry;

static bool glance_at(Inquiry *inquiry, Store *store, const char *path, Arena *arena, Glance *out,
                      Error *err) {
    TableHead head;
    return metadata_file_read(store, path, &inquiry->scratch, &head, err) &&
           (iceberg_glance(head.metadata, arena, out, err) || error_wrap(err, "%s", path));
}

// Versions under a hint and those of a catalog are numbered apart.
static bool has_higher_number(const char *path, const char *current) {
    const char *name = path_name(path), *current_name = path_name(current);
    int64_t current_number = metadata_file_number(current_name);
    return (*name == 'v') == (*current_name == 'v') && current_number >= 0 &&
           metadata_file_number(name) > current_number;
}

static bool same_table(const Glance *a, const Glance *b) {
    if (!b->location) return false;
    return *a->uuid && *b->uuid ? strcmp(a->uuid, b->uuid) == 0 : location_equal(a->location, b->location);
}

// Without it, a later search that was not told of that table would take its live files for orphans.
static bool keep_as_trace(Inquiry *inquiry, const char *path, Error *err) {
    Slice key = slice_of_text(location_path(path, &inquiry->scratch));
    map_insert(&inquiry->references->kept_for, key, NULL)->pointer =
        (void *)"it shows that a table which has moved may have files here";
    return budget_check(inquiry->references->arena->budget, err);
}

// A table that is registered twice has two heads, and a file is accounted for if it is behind either.
static bool check_owner(Inquiry *inquiry, const char *path, const Glance *glance, Error *err) {
    const char *current = NULL;
    for (size_t i = 0; i < inquiry->tables->count; i++) {
        if (!same_table(glance, &inquiry->heads[i])) continue;
        current = inquiry->tables->items[i]->info.metadata_file;
        if (glance->updated_ms <= inquiry->heads[i].updated_ms && !has_higher_number(path, current))
            return i == 0 || location_equal(glance->location, inquiry->heads[i].location) ||
                   keep_as_trace(inquiry, path, err);
    }
    if (current) {
        error_set(err, CAUSE_REFUSED, "%s is newer than the version that was loaded, %s", path, current);
        return error_hint(err, "another catalog may own the table; if a failed commit left that file, later "
                               "commits will overtake it");
    }
    error_set(err, CAUSE_REFUSED, "%s belongs to another table, with the table-uuid \"%s\"", path,
              glance->uuid);
    return error_hint(err, "name that table with --shared-with, or remove its metadata if it was dropped");
}

static bool is_in_nested_delta_table(Inquiry *inquiry, const char *path) {
    const OrphanListing *listing = inquiry->references->listing;
    for (size_t i = 0; i < listing->delta_tables.count; i++)
        if (location_below(path, listing->delta_tables.items[i], &inquiry->scratch)) return true;
    return false;
}

static bool check_unnamed(Inquiry *inquiry, Store *store, const char *path, Error *err) {
    arena_reset(&inquiry->scratch);
    Glance glance;
    if (glance_at(inquiry, store, path, &inquiry->scratch, &glance, err))
        return check_owner(inquiry, path, &glance, err) &&
               env_check_cancelled(inquiry->tables->items[0]->env, err);
    // A writer may have deleted it since the listing, or have died while writing it.
    return (err->cause == CAUSE_NOT_FOUND || err->cause == CAUSE_CORRUPT) &&
           path_set_add(inquiry->unreadable, path, NULL, err);
}

static StoreRead foresee_file(const void *context, size_t index, Arena *arena) {
    (void)arena;
    const ListedFile *file = &((const Inquiry *)context)->waiting.items[index];
    return read_ahead_file(file->path, file->size_bytes);
}

static bool check_waiting(Inquiry *inquiry, Error *err) {
    const Table *table = inquiry->tables->items[0];
    size_t count = inquiry->waiting.count;
    ReadAhead ahead =
        read_ahead_start(table->env, table->store, table->info.location, count, foresee_file, inquiry);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = check_unnamed(inquiry, read_ahead_advance(&ahead, i, 1), inquiry->waiting.items[i].path, err);
    read_ahead_end(&ahead);
    inquiry->waiting.count = 0;
    arena_reset(&inquiry->waiting_arena);
    return ok;
}

static bool check_file(void *context, const ListedFile *file, Error *err) {
    Inquiry *inquiry = context;
    if (!catalog_is_metadata_file(file->path)) return true;
    arena_reset(&inquiry->scratch);
    const Table *table = inquiry->tables->items[0];
    bool is_named;
    if (!path_set_has(inquiry->references->found, file->path, &is_named, err)) return false;
    if (is_named || (!table->info.metadata_file && is_in_nested_delta_table(inquiry, file->path)))
        return true;
    ListedFile copy = {.path = arena_strdup(&inquiry->waiting_arena, file->path),
                       .size_bytes = file->size_bytes};
    LIST_PUSH(&inquiry->arena, &inquiry->waiting, copy);
    return inquiry->waiting.count < WAITING_MAX || check_waiting(inquiry, err);
}

static bool check_delta_table(Inquiry *inquiry, const char *folder, Error *err) {
    Store *store = inquiry->tables->items[0]->store;
    arena_reset(&inquiry->scratch);
    const char *real = store_resolve(store, folder, &inquiry->scratch);
    for (size_t i = 0; i < inquiry->tables->count; i++) {
        const TableInfo *info = &inquiry->tables->items[i]->info;
        if (!info->metadata_file &&
            location_equal(store_resolve(store, info->location, &inquiry->scratch), real))
            return true;
    }
    error_set(err, CAUSE_REFUSED, "the Delta table %s lies in this table's folder", folder);
    return error_hint(err, "name it with --shared-with, so that its references count");
}

bool owners_check(const TableList *tables, OrphanReferences *references, PathSet *unreadable, Error *err) {
    const Table *table = tables->items[0];
    Inquiry inquiry = {tables, NULL, references, unreadable, .scratch.budget = table->env->budget};
    inquiry.heads = ARENA_NEW(&inquiry.arena, Glance, tables->count);
    bool ok = true;
    for (size_t i = 0; ok && i < tables->count; i++) {
        const char *current = tables->items[i]->info.metadata_file;
        ok = !current || glance_at(&inquiry, table->store, current, &inquiry.arena, &inquiry.heads[i], err);
    }
    const TextList *nested = &references->listing->delta_tables;
    for (size_t i = 0; ok && table->info.metadata_file && i < nested->count; i++)
        ok = check_delta_table(&inquiry, nested->items[i], err);
    ok = ok && file_list_each(references->listing->files, check_file, &inquiry, err) &&
         check_waiting(&inquiry, err);
    arena_free(&inquiry.waiting_arena);
    arena_free(&inquiry.scratch);
    arena_free(&inquiry.arena);
    return ok;
}
