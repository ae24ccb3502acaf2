#include "action/neighbours.h"

#include "action/footprint.h"
#include "action/locate.h"
#include "action/pointer.h"
#include "base/text.h"
#include "delta/log.h"
#include "store/location.h"

#define DECLARE_HINT "name each table that has files here with --shared-with, so that its references count"

typedef struct {
    Table *table;
    Catalog *catalog;
    Cleanup cleanup;
    Footprint footprint;
    TextList declared;  // They are the first of `neighbours`.
    TableList *neighbours;
    Arena *arena;
} Search;

static bool open_table(const Search *search, Catalog *catalog, const char *name, Table **out, Error *err) {
    return locate_open(search->table->env, search->table->store, catalog, name, (OpenOptions){0}, out, err);
}

static bool lists_tables(const Catalog *catalog) {
    return catalog && catalog->ops->list;
}

static bool open_declared(Search *search, const char *name, Error *err) {
    Catalog *catalog = search->catalog;
    bool is_path = !lists_tables(catalog) || strchr(name, '/') || !strchr(name + 1, '.') || *name == '.' ||
                   catalog_is_metadata_file(name);
    Table *table;
    if ((is_path &&
         !locate_catalog(search->table->env, search->table->store, name, search->arena, &catalog, err)) ||
        !open_table(search, catalog, name, &table, err))
        return error_wrap(err, "--shared-with %s", name);
    LIST_PUSH(search->arena, search->neighbours, table);
    return true;
}

// NULL for `uuid` takes any table of that format in the folder.
static bool is_declared(const Search *search, const char *format, const char *uuid, const char *folder) {
    Store *store = search->table->store;
    const char *real = store_resolve(store, folder, search->arena);
    for (size_t i = 0; i < search->declared.count; i++) {
        const TableInfo *info = &search->neighbours->items[i]->info;
        if (strcmp(info->format, format) == 0 && (!uuid || strcmp(info->uuid, uuid) == 0) &&
            location_equal(store_resolve(store, info->location, search->arena), real))
            return true;
    }
    return false;
}

typedef struct {
    const Footprint *footprint;
    Arena scratch;
    const char *folder;  // Of the file before.
    bool is_found;
} Overlap;

static bool note_overlap(void *context, const NeededFile *file, Error *err) {
    (void)err;
    Overlap *overlap = context;
    Slice folder = slice_of(file->path, (size_t)(path_name(file->path) - file->path));
    if (overlap->is_found || (overlap->folder && slice_is(folder, overlap->folder))) return true;
    arena_reset(&overlap->scratch);
    overlap->folder = arena_text(&overlap->scratch, folder);
    overlap->is_found = footprint_tie(overlap->footprint, overlap->folder, &overlap->scratch) == TIE_INSIDE;
    return true;
}

static bool names_our_files(const Search *search, Table *other, bool *out, Error *err) {
    const CleanupOps *ops = other->ops->cleanup;
    Retention retention = {.now_ms = env_now_ms(other->env), .keep_last = 1};
    Overlap overlap = {.footprint = &search->footprint};
    bool ok = ops->own_retention(other, CLEANUP_ORPHANS, &retention, err) &&
              ops->needed(other, CLEANUP_ORPHANS, &retention, note_overlap, &overlap, err);
    arena_free(&overlap.scratch);
    *out = overlap.is_found;
    return ok;
}

static const char *describe_tie(Tie tie) {
    if (tie == TIE_SAME) return "is this table under another name";
    return tie == TIE_INSIDE ? "shares this table's folder" : "lies around this table's folder";
}

static bool refuse_unreadable(const char *label, Tie tie, Error *err) {
    err->cause = err->cause == CAUSE_CANCELLED ? err->cause : CAUSE_REFUSED;
    error_wrap(err, "%s %s, and cannot be read", label, describe_tie(tie));
    return error_hint(err, "repair that table, or drop it");
}

// Adds a table that was found. One that was declared by another name is added too: it may be at a later
// version.
static bool admit(Search *search, Catalog *catalog, const char *name, const char *label, Tie tie,
                  Error *err) {
    Table *other;
    if (!open_table(search, catalog, name, &other, err)) return refuse_unreadable(label, tie, err);
    const TableInfo *info = &other->info;
    bool matters = true;
    bool ok = tie != TIE_AROUND || names_our_files(search, other, &matters, err) ||
              refuse_unreadable(label, tie, err);
    if (!ok || !matters) {
        other->ops->close(other);
        return ok;
    }
    LIST_PUSH(search->arena, search->neighbours, other);
    if (search->cleanup != CLEANUP_ORPHANS || is_declared(search, info->format, info->uuid, info->location))
        return true;
    error_set(err, CAUSE_REFUSED, "%s %s%s", label, describe_tie(tie),
              tie == TIE_AROUND ? " and names files in it" : "");
    return error_hint(err, DECLARE_HINT);
}

static bool search_catalog(Search *search, const char *name, Error *err) {
    ContactList contacts;
    if (!footprint_contacts(&search->footprint, search->catalog, name, search->cleanup == CLEANUP_ORPHANS,
                            search->arena, &contacts, err))
        return false;
    for (size_t c = 0; c < contacts.count; c++) {
        const Contact *contact = &contacts.items[c];
        bool is_open = false;
        for (size_t i = 0; i < search->declared.count; i++)
            is_open |= strcmp(search->declared.items[i], contact->name) == 0;
        const char *label = arena_printf(search->arena, "the table %s", contact->name);
        if (!is_open && !admit(search, search->catalog, contact->name, label, contact->tie, err))
            return false;
    }
    return true;
}

// Credentials often reach one table's folder and nothing above it.
static bool probe(const Search *search, const char *folder, const char *name, Tie tie, bool *exists,
                  Error *err) {
    return store_exists(search->table->store, path_join(search->arena, folder, name), exists, err) ||
           (tie == TIE_AROUND && err->cause == CAUSE_PERMISSION);
}

static bool search_delta_log(Search *search, const char *folder, Tie tie, Error *err) {
    bool exists;
    if (!probe(search, folder, LOG_FOLDER, tie, &exists, err)) return false;
    if (!exists || is_declared(search, "delta", NULL, folder)) return true;
    return admit(search, NULL, folder, arena_printf(search->arena, "the Delta table %s", folder), tie, err);
}

static bool admit_by_hint(Search *search, const char *folder, Tie tie, Error *err) {
    Catalog *catalog = catalog_version_hint_new(search->table->env, search->table->store, search->arena);
    const char *label = arena_printf(search->arena, "the Iceberg table with a version hint in %s", folder);
    return admit(search, catalog, folder, label, tie, err);
}

// Beside a catalog's files, a hint may be a mere convenience for readers, with no versions of its own.
static bool search_version_hint(Search *search, const char *folder, Tie tie, Error *err) {
    bool exists;
    FolderKind kind = FOLDER_NOT_ICEBERG;
    return probe(search, folder, "metadata/" VERSION_HINT_NAME, tie, &exists, err) &&
           (!exists || catalog_folder_kind(search->table->store, folder, &kind, err)) &&
           (kind != FOLDER_VERSION_HINT || admit_by_hint(search, folder, tie, err));
}

bool neighbours_is_uniform(Table *table) {
    const char *formats = table->ops->property(table, "delta.universalFormat.enabledFormats");
    return !table->info.metadata_file && formats && strcasestr(formats, "iceberg");
}

static bool search_beside_delta(Search *search, Error *err) {
    const char *root = search->footprint.root;
    FolderKind kind;
    if (neighbours_is_uniform(search->table) || is_declared(search, "iceberg", NULL, root)) return true;
    if (!catalog_folder_kind(search->table->store, root, &kind, err)) return false;
    if (kind == FOLDER_VERSION_HINT) return admit_by_hint(search, root, TIE_INSIDE, err);
    if (kind == FOLDER_NOT_ICEBERG) return true;
    error_set(err, CAUSE_REFUSED, "%s/metadata holds an Iceberg table that belongs to a catalog", root);
    return error_hint(err, "give its current metadata file with --shared-with, so that its references count");
}

static bool search_own_folder(Search *search, Error *err) {
    const char *root = search->footprint.root;
    if (!search->catalog) return search_beside_delta(search, err);
    return search_delta_log(search, root, TIE_INSIDE, err) &&
           (!lists_tables(search->catalog) || search_version_hint(search, root, TIE_INSIDE, err));
}

static bool search_above(Search *search, Error *err) {
    char *folder = arena_strdup(search->arena, search->footprint.root);
    for (char *slash; strlen(location_path(folder, search->arena)) > 1 && (slash = strrchr(folder, '/'));) {
        slash[slash == folder] = '\0';
        const char *above = arena_strdup(search->arena, folder);
        if (!search_delta_log(search, above, TIE_AROUND, err) ||
            !search_version_hint(search, above, TIE_AROUND, err))
            return false;
    }
    return true;
}

// A search for orphans judges every metadata file in its listing, and old metadata is old in any catalog.
static bool check_pointer(const Search *search, Error *err) {
    return pointer_check_not_copied(search->table, search->catalog, err) &&
           (search->cleanup != CLEANUP_VERSIONS ||
            pointer_check_not_overtaken(search->table, search->neighbours, err));
}

bool neighbours_open(Table *table, Catalog *catalog, const char *name, Cleanup cleanup, TextList declared,
                     Arena *arena, TableList *out, Error *err) {
    *out = (TableList){0};
    Search search = {table, catalog, cleanup, footprint_of(table, cleanup, arena), declared, out, arena};
    for (size_t i = 0; i < declared.count; i++)
        if (!open_declared(&search, declared.items[i], err)) return false;
    return (!lists_tables(catalog) || (search_catalog(&search, name, err) && check_pointer(&search, err))) &&
           search_own_folder(&search, err) && search_above(&search, err);
}

// Iceberg's own check would also ask whether dredge could commit to it, which a table that shares a metadata
// folder or is read-only never allows.
bool neighbours_check_consent(Table *neighbour, Error *err) {
    const char *gc = neighbour->ops->property(neighbour, "gc.enabled");
    if (neighbour->info.opted_out) return error_set(err, CAUSE_REFUSED, "it has dredge.enabled=false");
    if (!neighbour->info.metadata_file)
        return neighbour->ops->cleanup->check(neighbour, CLEANUP_ORPHANS, err);
    return !gc || text_is_any_case(slice_of_text(gc), "true") ||
           error_set(err, CAUSE_REFUSED, "it has gc.enabled=%s", gc);
}

void neighbours_close(TableList *neighbours) {
    for (size_t i = 0; i < neighbours->count; i++) neighbours->items[i]->ops->close(neighbours->items[i]);
    *neighbours = (TableList){0};
}
