#include "catalog/sql.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "catalog/metadata_file.h"

#define ROW_IS_THE_TABLE "catalog_name = $1 AND table_namespace = $2 AND table_name = $3"
#define NAMES_SHOWN_MAX 10

enum { KEY_CATALOG, KEY_NAMESPACE, KEY_TABLE, KEY_SIZE };

typedef struct {
    const char *key[KEY_SIZE];
    const char *location, *previous_location;
} Row;

typedef struct {
    Catalog catalog;
    SqlDriver *driver;
    Arena arena, scratch;
    const char *wanted_name;
    const char *catalog_name;  // NULL while the database holds no table at all.
    TextList catalog_names;
    const char *find_sql, *list_sql, *swap_sql;
} SqlCatalog;

static bool select_all(SqlCatalog *self, const char *sql, Arena *arena, TextList *cells, Error *err) {
    return self->driver->select(self->driver, (SqlQuery){.text = sql}, arena, cells, err);
}

static void note_catalog_name(SqlCatalog *self, const char *name) {
    for (size_t i = self->catalog_names.count; i-- > 0;)
        if (strcmp(self->catalog_names.items[i], name) == 0) return;
    LIST_PUSH(&self->arena, &self->catalog_names, arena_strdup(&self->arena, name));
}

// A database that was empty when it was opened is asked again at each use.
static bool choose_catalog(SqlCatalog *self, Arena *arena, Error *err) {
    if (self->catalog_name) return true;
    TextList names = {0};
    if (!select_all(self, "SELECT DISTINCT catalog_name FROM iceberg_tables ORDER BY 1", arena, &names, err))
        return false;
    const char *wanted = self->wanted_name, *label = self->driver->label, *listed = "";
    for (size_t i = 0; i < names.count; i++) {
        note_catalog_name(self, names.items[i]);
        if (wanted ? strcmp(wanted, names.items[i]) == 0 : names.count == 1)
            self->catalog_name = arena_strdup(&self->arena, names.items[i]);
        if (i < NAMES_SHOWN_MAX)
            listed = arena_printf(arena, "%s%s%s", listed, i ? ", " : "", names.items[i]);
    }
    if (self->catalog_name || names.count == 0) return true;
    if (wanted)
        error_set(err, CAUSE_NOT_FOUND, "%s has no catalog named %s, only %s", label, wanted, listed);
    else
        error_set(err, CAUSE_INVALID, "%s holds several catalogs: %s", label, listed);
    return error_hint(err, "choose one with --catalog-name");
}

// The catalog that a name starts with, as in "staging:shop.events", or NULL.
static const char *catalog_named_in(const SqlCatalog *self, const char *name) {
    for (size_t i = 0; i < self->catalog_names.count; i++) {
        const char *candidate = self->catalog_names.items[i];
        if (text_starts_with(name, candidate) && name[strlen(candidate)] == ':') return candidate;
    }
    return NULL;
}

// The levels of a namespace are stored joined by dots. A table's own name may hold dots too, so each one is
// tried as the border, the last first.
static bool find_row(SqlCatalog *self, const char *name, Arena *arena, Row *out, Error *err) {
    if (!choose_catalog(self, arena, err)) return false;
    const char *catalog_name = catalog_named_in(self, name);
    const char *path = catalog_name ? name + strlen(catalog_name) + 1 : name, *dot = strrchr(path, '.');
    if (!dot || !dot[1])
        return error_set(err, CAUSE_INVALID, "\"%s\" is not of the form namespace.table", name);
    for (; dot; dot = memrchr(path, '.', (size_t)(dot - path))) {
        *out = (Row){.key = {catalog_name ? catalog_name : self->catalog_name,
                             arena_text(arena, slice_of(path, (size_t)(dot - path))),
                             arena_strdup(arena, dot + 1)}};
        TextList cells = {0};
        SqlQuery query = {self->find_sql, out->key, KEY_SIZE, .is_frequent = true};
        if (!self->driver->select(self->driver, query, arena, &cells, err)) return false;
        if (cells.count < 2) continue;
        out->location = cells.items[0];
        out->previous_location = cells.items[1][0] ? cells.items[1] : NULL;
        return true;
    }
    return error_set(err, CAUSE_NOT_FOUND, "catalog %s has no table %s", self->driver->label, name);
}

static bool load(Catalog *catalog, const char *name, Arena *arena, TableHead *out, Error *err) {
    Row *row = ARENA_NEW(arena, Row, 1);
    if (!find_row((SqlCatalog *)catalog, name, arena, row, err) ||
        !metadata_file_read(catalog->store, row->location, arena, out, err))
        return false;
    out->previous_location = row->previous_location;
    out->token = row;
    return true;
}

static bool peek(Catalog *catalog, const char *name, uint64_t *mark, Error *err) {
    SqlCatalog *self = (SqlCatalog *)catalog;
    Row row = {.location = ""};
    arena_reset(&self->scratch);
    if (!find_row(self, name, &self->scratch, &row, err)) return false;
    *mark = hash_bytes(slice_of_text(row.location));
    return true;
}

static bool check_commit(Catalog *catalog, const char *name, const TableHead *head,
                         const char *metadata_folder, Error *err) {
    (void)name, (void)head, (void)metadata_folder;
    SqlDriver *driver = ((SqlCatalog *)catalog)->driver;
    return driver->check_writable(driver, err);
}

static CommitOutcome commit(Catalog *catalog, const char *name, const TableHead *base,
                            const CatalogChange *change, CreatedFiles *created, Error *err) {
    SqlCatalog *self = (SqlCatalog *)catalog;
    const Row *row = base->token;
    const char *location;
    if (!metadata_file_write_next(catalog, base, change, created, &location, err)) return COMMIT_REJECTED;
    const char *parameters[] = {
        row->key[KEY_CATALOG], row->key[KEY_NAMESPACE], row->key[KEY_TABLE], base->location, location,
        base->location};
    uint64_t rows = 0;
    SqlQuery swap = {self->swap_sql, parameters, .parameter_count = COUNT_OF(parameters)};
    CommitOutcome outcome = self->driver->update(self->driver, swap, &rows, err);
    if (outcome != COMMIT_LANDED || rows) return outcome;
    error_set(err, CAUSE_CONFLICT, "another writer committed to %s first", name);
    return COMMIT_REJECTED;
}

// Gives each table's key, and then its location.
static bool select_tables(SqlCatalog *self, Arena *arena, TextList *cells, Error *err) {
    if (!select_all(self, self->list_sql, arena, cells, err)) return false;
    for (size_t i = 0; i < cells->count; i += KEY_SIZE + 1) note_catalog_name(self, cells->items[i]);
    return choose_catalog(self, arena, err);
}

static bool is_own(const SqlCatalog *self, const char *const *key) {
    return self->catalog_name && strcmp(key[KEY_CATALOG], self->catalog_name) == 0;
}

static const char *name_of(const SqlCatalog *self, const char *const *key, Arena *arena) {
    const char *name = arena_printf(arena, "%s.%s", key[KEY_NAMESPACE], key[KEY_TABLE]);
    if (is_own(self, key) && !catalog_named_in(self, name)) return name;
    return arena_printf(arena, "%s:%s", key[KEY_CATALOG], name);
}

static bool has_key(const Row *row, const char *const *key) {
    for (size_t i = 0; i < KEY_SIZE; i++)
        if (!row->location || strcmp(row->key[i], key[i]) != 0) return false;
    return true;
}

static bool list(Catalog *catalog, const char *except, Arena *arena, CatalogEntries *out, Error *err) {
    SqlCatalog *self = (SqlCatalog *)catalog;
    Row excepted = {0};
    TextList cells = {0};
    if (except && !find_row(self, except, arena, &excepted, err) && err->cause != CAUSE_NOT_FOUND)
        return false;
    if (!select_tables(self, arena, &cells, err)) return false;
    *out = (CatalogEntries){0};
    for (size_t i = 0; i + KEY_SIZE < cells.count; i += KEY_SIZE + 1)
        if (!has_key(&excepted, &cells.items[i]))
            LIST_PUSH(arena, out,
                      (CatalogEntry){name_of(self, &cells.items[i], arena), cells.items[i + KEY_SIZE]});
    return true;
}

static bool search(Catalog *catalog, const char *prefix, Arena *arena, TextList *names, TextList *problems,
                   Error *err) {
    (void)prefix, (void)problems;
    SqlCatalog *self = (SqlCatalog *)catalog;
    TextList cells = {0};
    if (!select_tables(self, arena, &cells, err)) return false;
    for (size_t i = 0; i + KEY_SIZE < cells.count; i += KEY_SIZE + 1)
        if (is_own(self, &cells.items[i])) LIST_PUSH(arena, names, name_of(self, &cells.items[i], arena));
    return true;
}

static void close_catalog(Catalog *catalog) {
    SqlCatalog *self = (SqlCatalog *)catalog;
    self->driver->close(self->driver);
    arena_free(&self->arena);
    arena_free(&self->scratch);
    free(self);
}

// The newer layout also holds views, and tells them apart by iceberg_type.
static bool write_statements(SqlCatalog *self, Error *err) {
    TextList columns = {0};
    if (!select_all(self, self->driver->columns_query, &self->scratch, &columns, err)) return false;
    if (columns.count == 0) {
        error_set(err, CAUSE_INVALID, "%s is not an Iceberg catalog: it has no iceberg_tables",
                  self->driver->label);
        return error_hint(err, self->driver->file ? NULL
                                                  : "check the database's name, and the user's search path");
    }
    const char *is_table = "metadata_location IS NOT NULL";
    for (size_t i = 0; i < columns.count; i++)
        if (strcmp(columns.items[i], "iceberg_type") == 0)
            is_table = "metadata_location IS NOT NULL AND (iceberg_type = 'TABLE' OR iceberg_type IS NULL)";
    self->find_sql = arena_printf(&self->arena,
                                  "SELECT metadata_location, previous_metadata_location FROM iceberg_tables "
                                  "WHERE " ROW_IS_THE_TABLE " AND %s",
                                  is_table);
    self->list_sql = arena_printf(&self->arena,
                                  "SELECT catalog_name, table_namespace, table_name, metadata_location "
                                  "FROM iceberg_tables WHERE %s ORDER BY 1, 2, 3",
                                  is_table);
    self->swap_sql =
        arena_printf(&self->arena,
                     "UPDATE iceberg_tables SET metadata_location = $5, previous_metadata_location = $6 "
                     "WHERE " ROW_IS_THE_TABLE " AND metadata_location = $4 AND %s",
                     is_table);
    return true;
}

bool catalog_sql_open(Env *env, Store *store, SqlDriver *driver, const char *catalog_name, Catalog **out,
                      Error *err) {
    static const CatalogOps OPS = {.load = load,
                                   .check_commit = check_commit,
                                   .commit = commit,
                                   .list = list,
                                   .close = close_catalog,
                                   .peek = peek,
                                   .search = search};
    SqlCatalog *self = heap_alloc(sizeof *self);
    self->catalog = (Catalog){.ops = &OPS, .env = env, .store = store, .database_file = driver->file};
    self->driver = driver;
    self->wanted_name = arena_strdup_or_null(&self->arena, catalog_name);
    if (!write_statements(self, err) || !choose_catalog(self, &self->scratch, err)) {
        close_catalog(&self->catalog);
        return false;
    }
    *out = &self->catalog;
    return true;
}
