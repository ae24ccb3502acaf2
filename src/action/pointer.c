#include "action/pointer.h"

#include "catalog/metadata_file.h"
#include "iceberg/glance.h"
#include "store/location.h"

// A failed commit leaves the number after the current one. Only a commit that landed is built upon.
#define TELLING_LEAD 2

static const char *folder_of(const char *file, Arena *arena) {
    size_t size = (size_t)(path_name(file) - file);
    return arena_text(arena, slice_of(file, size ? size - 1 : 0));
}

static bool check_is_no_copy(Store *store, const char *candidate, const char *file, Arena *arena,
                             Error *err) {
    const char *copy = folder_of(candidate, arena), *original = folder_of(file, arena);
    FileInfo first, second;
    // The path is a guess, so one that is missing or denied is no copy. A store that fails has not answered.
    if (!store_stat(store, candidate, &first, err)) return err->cause != CAUSE_STORAGE;
    // A link or a mount may lead to the original itself.
    if (location_equal(store_resolve(store, copy, arena), store_resolve(store, original, arena))) return true;
    if (!store_stat(store, copy, &first, err) || !store_stat(store, original, &second, err)) return false;
    if (first.identity == second.identity) return true;
    error_set(err, CAUSE_REFUSED, "the catalog lies beside a copy of the table, %s, but points at %s", copy,
              original);
    return error_hint(err, "the original's files would be deleted; a copied Iceberg table can only be read");
}

// The copy would lie below the database's folder, under some tail of the original's path.
bool pointer_check_not_copied(const Table *table, const Catalog *catalog, Error *err) {
    const char *file = path_local(table->info.metadata_file);
    if (!file || !catalog->database_file) return true;
    Arena arena = {0};
    file = location_path(file, &arena);
    const char *home = folder_of(store_resolve(table->store, catalog->database_file, &arena), &arena);
    bool ok = true;
    for (const char *tail = strchr(file, '/'); ok && tail && strchr(tail + 1, '/');
         tail = strchr(tail + 1, '/'))
        ok = check_is_no_copy(table->store, arena_printf(&arena, "%s%s", home, tail), file, &arena, err);
    arena_free(&arena);
    return ok;
}

// -1 unless it is named as catalogs name them.
static int64_t number_of(const char *file) {
    return *path_name(file) == 'v' ? -1 : metadata_file_number(path_name(file));
}

typedef struct {
    Table *table;
    const char *folder;
    int64_t known;   // The highest number that a catalog accounts for.
    TextList ahead;  // Files that were well past it when the folder was listed.
    Arena arena;
} Search;

static bool note_file(void *context, const FileInfo *file, Error *err) {
    Search *search = context;
    if (!file->is_folder && number_of(file->name) >= search->known + TELLING_LEAD)
        LIST_PUSH(&search->arena, &search->ahead, path_join(&search->arena, search->folder, file->name));
    return budget_check(search->arena.budget, err);
}

// After the listing, so that commits made meanwhile do not look like another catalog's.
static bool catch_up(Search *search, Table *table, Error *err) {
    if (!table->info.metadata_file || strcmp(table->info.uuid, search->table->info.uuid) != 0) return true;
    Table *fresh;
    if (!table->ops->reopen(table, NULL, &fresh, err)) return false;
    search->known = MAX(search->known, number_of(fresh->info.metadata_file));
    fresh->ops->close(fresh);
    return true;
}

// One number is enough to look at. Other tables in the folder may have thousands of higher ones.
static bool check_file(Search *search, const char *file, Error *err) {
    if (number_of(file) != search->known + TELLING_LEAD) return true;
    const TableInfo *info = &search->table->info;
    TableHead head;
    Glance glance;
    if (!metadata_file_read(search->table->store, file, &search->arena, &head, err) ||
        !iceberg_glance(head.metadata, &search->arena, &glance, err))
        return err->cause == CAUSE_NOT_FOUND || err->cause == CAUSE_CORRUPT;
    if (strcmp(glance.uuid, info->uuid) != 0) return true;
    error_set(err, CAUSE_REFUSED,
              "%s is a later version than the catalog knows, so another may own the table", file);
    return error_hint(err,
                      "use that catalog, or give its newest metadata file with --shared-with; if the later "
                      "versions were abandoned, move them away");
}

bool pointer_check_not_overtaken(Table *table, const TableList *neighbours, Error *err) {
    const char *current = table->info.metadata_file;
    if (!*current) return true;  // The format refuses to clean such a table up.
    Search search = {table, .known = number_of(current), .arena.budget = table->env->budget};
    search.folder = folder_of(current, &search.arena);
    bool ok = store_list(table->store, search.folder, note_file, &search, err) &&
              (!search.ahead.count || catch_up(&search, table, err));
    for (size_t i = 0; ok && search.ahead.count && i < neighbours->count; i++)
        ok = catch_up(&search, neighbours->items[i], err);
    for (size_t i = 0; ok && i < search.ahead.count; i++)
        ok = check_file(&search, search.ahead.items[i], err);
    arena_free(&search.arena);
    return ok;
}
