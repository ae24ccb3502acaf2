// catalog.h: what says which metadata file is an Iceberg table's current one, and moves that pointer.
//
// A catalog only carries a change: it knows nothing of snapshots, and validates nothing but its own pointer.
// One thread calls at a time.
#pragma once

#include "base/env.h"
#include "base/json.h"
#include "store/store.h"

#define VERSION_HINT_NAME "version-hint.text"

typedef struct Catalog Catalog;

// One version of a table.
typedef struct {
    // Of the metadata file, byte for byte as the catalog holds it. Empty if a REST catalog does not say.
    const char *location;
    Slice metadata;                 // The JSON text, uncompressed.
    const char *previous_location;  // If the catalog remembers one; otherwise NULL.
    const void *token;              // The catalog's own: what it needs to swap from this version.
    // Without a catalog, programs count upward from the hint until a version is missing. The trail is the
    // files that they pass before this one.
    bool is_found_by_counting;
    TextList hint_trail;
    // The catalog applies a change to whatever version is newest by then, if the requirements hold for that.
    bool is_built_by_catalog;
} TableHead;

// One change in both of the forms that catalogs take.
typedef struct {
    // For catalogs that build the metadata themselves: arrays as the REST protocol spells them.
    json_object *requirements, *updates;
    // For catalogs that hold a pointer: the new JSON text, and where and how to store it.
    Slice metadata;
    const char *metadata_folder;
    bool gzip;
} CatalogChange;

typedef struct {
    const char *name;               // As `load` takes it.
    const char *metadata_location;  // NULL if only `load` can tell.
} CatalogEntry;
typedef LIST(CatalogEntry) CatalogEntries;

typedef struct {
    Slice metadata;        // It may lack old snapshots.
    const Error *failure;  // NULL, or why there is none.
} CatalogOutline;

typedef struct {
    // The newest version. A table that does not exist fails with CAUSE_NOT_FOUND.
    bool (*load)(Catalog *catalog, const char *name, Arena *arena, TableHead *out, Error *err);
    // Fails, naming the reason, if a commit on `head` is bound to fail or to do harm. `metadata_folder` is
    // where the table says that its metadata goes.
    bool (*check_commit)(Catalog *catalog, const char *name, const TableHead *head,
                         const char *metadata_folder, Error *err);
    // Makes the change the table's next version if `base` is still the newest, and otherwise gives
    // COMMIT_REJECTED with CAUSE_CONFLICT. Never resends. Files that it writes and that may stay unreferenced
    // are recorded in `created`.
    CommitOutcome (*commit)(Catalog *catalog, const char *name, const TableHead *base,
                            const CatalogChange *change, CreatedFiles *created, Error *err);
    // Every table but the one named `except`, which may be NULL. NULL where tables are named by their paths.
    bool (*list)(Catalog *catalog, const char *except, Arena *arena, CatalogEntries *out, Error *err);
    // Enough of each table to tell where its files are, many at once. NULL if `list` gives locations.
    void (*outline)(Catalog *catalog, const CatalogEntry *entries, size_t count, Arena *arena,
                    CatalogOutline *out);
    void (*close)(Catalog *catalog);  // May be NULL.
    // A number that differs whenever the table has changed, for as little work as the catalog allows. NULL
    // where tables are named by their paths.
    bool (*peek)(Catalog *catalog, const char *name, uint64_t *mark, Error *err);
    // Adds the names of the catalog's own tables: at least those that start with `prefix`. Unlike `list`, it
    // goes on past a namespace that it cannot read, and adds the cause to `problems`. NULL: `list` serves.
    bool (*search)(Catalog *catalog, const char *prefix, Arena *arena, TextList *names, TextList *problems,
                   Error *err);
    // A proxy may send a commit twice, so a refusal may be the answer to the copy of one that landed.
    bool may_get_copies;
} CatalogOps;

// The first member of each implementation. The environment and the store are borrowed.
struct Catalog {
    const CatalogOps *ops;
    Env *env;
    Store *store;
    const char *database_file;  // If it is kept in a local file; otherwise NULL.
};

// Its tables are named by their folder, and keep metadata/vN.metadata.json and metadata/version-hint.text.
Catalog *catalog_version_hint_new(Env *env, Store *store, Arena *arena);
// Its tables are named by the path of one metadata file. Read-only.
Catalog *catalog_metadata_file_new(Env *env, Store *store, Arena *arena);
void catalog_close(Catalog *catalog);  // Accepts NULL.

// Whether the path is spelled like a metadata file, compressed or not.
bool catalog_is_metadata_file(const char *path);

typedef enum {
    FOLDER_NOT_ICEBERG,
    FOLDER_VERSION_HINT,
    // It has metadata files, but only a catalog knows which is current. The version-hint catalog refuses to
    // load it, and says what to do instead.
    FOLDER_OF_CATALOG,
} FolderKind;

MUST_USE bool catalog_folder_kind(Store *store, const char *folder, FolderKind *out, Error *err);
