#include "catalog/glue.h"

#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "catalog/glue_client.h"
#include "catalog/metadata_file.h"

#define PAGES_MAX 100000

typedef struct {
    Catalog catalog;
    Arena arena;
    GlueClient client;
    bool skips_archive;
    bool has_lock_manager;
} GlueCatalog;

// A TableHead's token.
typedef struct {
    const char *database, *version_id;
    Slice definition;  // GetTable's "Table".
    bool is_borrowed;  // From another catalog, by a link or by federation.
} Entry;

// NULL if it is no Iceberg table.
static const char *location_of(json_object *table) {
    json_object *parameters = json_member(table, "Parameters");
    const char *type = json_text(parameters, "table_type"),
               *location = json_text(parameters, "metadata_location");
    return type && strcasecmp(type, "iceberg") == 0 && location && *location ? location : NULL;
}

static bool read_entry(json_object *table, const char *name, Arena *arena, Entry *entry, TableHead *out,
                       Error *err) {
    if (!table) return error_set(err, CAUSE_STORAGE, "Glue's answer for %s holds no table", name);
    if (!location_of(table))
        return error_set(err, CAUSE_NOT_FOUND, "%s is in Glue, but is not an Iceberg table", name);
    const char *version_id = json_text(table, "VersionId");
    const char *previous = json_text(json_member(table, "Parameters"), "previous_metadata_location");
    entry->version_id = version_id && *version_id ? arena_strdup(arena, version_id) : NULL;
    entry->definition = json_encode(table, arena);
    entry->is_borrowed = json_member(table, "TargetTable") || json_member(table, "FederatedTable");
    *out = (TableHead){.location = arena_strdup(arena, location_of(table)),
                       .previous_location = previous && *previous ? arena_strdup(arena, previous) : NULL,
                       .token = entry};
    return true;
}

// All of the head but its metadata.
static bool get_table(GlueCatalog *self, const char *name, Arena *arena, TableHead *out, Error *err) {
    const char *dot = strrchr(name, '.');
    if (!dot || dot == name || !dot[1])
        return error_set(err, CAUSE_INVALID, "\"%s\" is not of the form database.table", name);
    Entry *entry = ARENA_NEW(arena, Entry, 1);
    entry->database = arena_text(arena, slice_of(name, (size_t)(dot - name)));
    json_object *request = json_object_new_object(), *reply;
    json_set_text(request, "DatabaseName", entry->database);
    json_set_text(request, "Name", dot + 1);
    if (!glue_read(&self->client, "GetTable", request, &reply, err))
        return err->cause == CAUSE_NOT_FOUND && error_wrap(err, "no table %s", name);
    bool ok = read_entry(json_member(reply, "Table"), name, arena, entry, out, err);
    json_object_put(reply);
    return ok;
}

static bool load(Catalog *catalog, const char *name, Arena *arena, TableHead *out, Error *err) {
    TableHead pointer = {0};
    if (!get_table((GlueCatalog *)catalog, name, arena, &pointer, err) ||
        !metadata_file_read(catalog->store, pointer.location, arena, out, err))
        return false;
    out->previous_location = pointer.previous_location;
    out->token = pointer.token;
    return true;
}

static bool peek(Catalog *catalog, const char *name, uint64_t *mark, Error *err) {
    Arena scratch = {0};
    TableHead pointer = {.location = ""};
    bool ok = get_table((GlueCatalog *)catalog, name, &scratch, &pointer, err);
    if (ok) *mark = hash_bytes(slice_of_text(pointer.location));
    arena_free(&scratch);
    return ok;
}

static bool check_commit(Catalog *catalog, const char *name, const TableHead *head,
                         const char *metadata_folder, Error *err) {
    (void)metadata_folder;
    const Entry *entry = head->token;
    if (((const GlueCatalog *)catalog)->has_lock_manager) {
        error_set(err, CAUSE_REFUSED, "writers that use a lock manager could overwrite a commit to %s", name);
        return error_hint(err,
                          "take lock-impl and lock.table from every writer: they then commit by VersionId");
    }
    if (entry->is_borrowed) {
        error_set(err, CAUSE_REFUSED, "%s is a resource link or a federated table", name);
        return error_hint(err, "name it in the catalog that owns it");
    }
    return entry->version_id ||
           error_set(err, CAUSE_REFUSED,
                     "Glue gives no VersionId for %s, so a commit could overwrite another", name);
}

// UpdateTable replaces the definition, so all that it takes of the old one is sent back.
static void fill_input(json_object *input, json_object *table, const char *previous, const char *location) {
    static const char *const FIELDS[] = {
        "Name",      "Description",       "Owner",         "LastAccessTime",   "LastAnalyzedTime",
        "Retention", "StorageDescriptor", "PartitionKeys", "ViewOriginalText", "ViewExpandedText",
        "TableType", "Parameters",        "ViewDefinition"};
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        json_object *value = json_member(table, FIELDS[i]);
        if (value) json_object_object_add(input, FIELDS[i], json_object_get(value));
    }
    json_set_text(json_member(input, "Parameters"), "metadata_location", location);
    json_set_text(json_member(input, "Parameters"), "previous_metadata_location", previous);
}

static CommitOutcome commit(Catalog *catalog, const char *name, const TableHead *base,
                            const CatalogChange *change, CreatedFiles *created, Error *err) {
    GlueCatalog *self = (GlueCatalog *)catalog;
    const Entry *entry = base->token;
    const char *location;
    json_object *table;
    if (!check_commit(catalog, name, base, change->metadata_folder, err) ||
        !metadata_file_write_next(catalog, base, change, created, &location, err))
        return COMMIT_REJECTED;
    // A table that is dropped and made again counts its versions anew, so the VersionId alone could match it.
    TableHead now = {.location = ""};
    if (!get_table(self, name, created->arena, &now, err)) return COMMIT_REJECTED;
    if (strcmp(now.location, base->location) != 0) {
        error_set(err, CAUSE_CONFLICT, "another writer committed to %s first", name);
        return COMMIT_REJECTED;
    }
    if (!json_parse(entry->definition, &table, err)) return COMMIT_REJECTED;
    json_object *request = json_object_new_object();
    json_set_text(request, "DatabaseName", entry->database);
    json_set_text(request, "VersionId", entry->version_id);
    json_set_flag(request, "SkipArchive", self->skips_archive);
    fill_input(json_set_object(request, "TableInput"), table, base->location, location);
    json_object_put(table);
    return glue_write(&self->client, "UpdateTable", request, err);
}

typedef struct {
    GlueCatalog *self;
    const char *database;  // NULL while the databases are listed.
    const char *except;
    Arena *arena;
    TextList databases;
    CatalogEntries tables;
} Listing;

// A link to a database of this same catalog would show each of its tables twice.
static bool is_alias(json_object *database) {
    json_object *target = json_member(database, "TargetDatabase");
    const char *own = json_text(database, "CatalogId"), *other = json_text(target, "CatalogId");
    return own && other && strcmp(own, other) == 0 && !json_text(target, "Region");
}

static bool add_page(Listing *listing, json_object *items, Error *err) {
    if (!json_object_is_type(items, json_type_array))
        return error_set(err, CAUSE_STORAGE, "a page of Glue's listing holds no list");
    for (size_t i = 0; i < json_length(items); i++) {
        json_object *item = json_object_array_get_idx(items, i);
        const char *name = json_text(item, "Name");
        if (!name) return error_set(err, CAUSE_STORAGE, "an entry of Glue's listing has no name");
        if (!listing->database && !is_alias(item))
            LIST_PUSH(listing->arena, &listing->databases, arena_strdup(listing->arena, name));
        if (!listing->database || !location_of(item)) continue;
        name = arena_printf(listing->arena, "%s.%s", listing->database, name);
        if (listing->except && strcasecmp(name, listing->except) == 0) continue;  // Glue ignores the case.
        LIST_PUSH(listing->arena, &listing->tables,
                  (CatalogEntry){name, arena_strdup(listing->arena, location_of(item))});
    }
    return true;
}

static bool list_pages(Listing *listing, const char *database, Error *err) {
    const Env *env = listing->self->catalog.env;
    const char *token = "";
    listing->database = database;
    for (size_t pages = 0; pages < PAGES_MAX; pages++) {
        if (!env_check_cancelled(env, err) || !budget_check(env->budget, err)) return false;
        json_object *request = json_object_new_object(), *reply;
        if (database) json_set_text(request, "DatabaseName", database);
        if (*token) json_set_text(request, "NextToken", token);
        if (!glue_read(&listing->self->client, database ? "GetTables" : "GetDatabases", request, &reply, err))
            return database && pages == 0 && err->cause == CAUSE_NOT_FOUND;  // It was dropped just now.
        bool ok = add_page(listing, json_member(reply, database ? "TableList" : "DatabaseList"), err);
        const char *next = json_text(reply, "NextToken"), *last = token;
        token = arena_strdup(listing->arena, next ? next : "");
        json_object_put(reply);
        if (!ok || !*token) return ok;
        if (strcmp(token, last) == 0) break;
    }
    return error_set(err, CAUSE_STORAGE, "Glue's listing does not end");
}

static bool list_tables(Listing *listing, const char *database, Error *err) {
    return list_pages(listing, database, err) || error_wrap(err, "database %s", database);
}

static bool list(Catalog *catalog, const char *except, Arena *arena, CatalogEntries *out, Error *err) {
    Listing listing = {.self = (GlueCatalog *)catalog, .except = except, .arena = arena};
    bool ok = list_pages(&listing, NULL, err);
    for (size_t i = 0; ok && i < listing.databases.count; i++)
        ok = list_tables(&listing, listing.databases.items[i], err);
    *out = listing.tables;
    return ok;
}

static bool search(Catalog *catalog, const char *prefix, Arena *arena, TextList *names, TextList *problems,
                   Error *err) {
    Listing listing = {.self = (GlueCatalog *)catalog, .arena = arena};
    if (!list_pages(&listing, NULL, err)) return false;
    for (size_t i = 0; i < listing.databases.count; i++) {
        const char *start = arena_printf(arena, "%s.", listing.databases.items[i]);
        if (strncmp(start, prefix, MIN(strlen(start), strlen(prefix))) != 0 ||
            list_tables(&listing, listing.databases.items[i], err))
            continue;
        if (err->cause == CAUSE_CANCELLED) return false;
        LIST_PUSH(arena, problems, arena_strdup(arena, err->message));
    }
    for (size_t i = 0; i < listing.tables.count; i++) LIST_PUSH(arena, names, listing.tables.items[i].name);
    return true;
}

static void close_catalog(Catalog *catalog) {
    GlueCatalog *self = (GlueCatalog *)catalog;
    glue_client_close(&self->client);
    arena_free(&self->arena);
    free(self);
}

bool catalog_glue_open(Env *env, Store *store, const CatalogAddress *address, Catalog **out, Error *err) {
    static const CatalogOps OPS = {.load = load,
                                   .check_commit = check_commit,
                                   .commit = commit,
                                   .may_get_copies = true,
                                   .list = list,
                                   .close = close_catalog,
                                   .peek = peek,
                                   .search = search};
    GlueCatalog *self = heap_alloc(sizeof *self);
    self->catalog = (Catalog){.ops = &OPS, .env = env, .store = store};
    self->skips_archive = true;
    self->has_lock_manager = PROPERTY(&address->properties, "lock-impl", "lock.table");
    if (!properties_flag(&address->properties, "glue.skip-archive", &self->skips_archive, err) ||
        !glue_client_open(env, address, &self->arena, &self->client, err)) {
        close_catalog(&self->catalog);
        return false;
    }
    *out = &self->catalog;
    return true;
}
