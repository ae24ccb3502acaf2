// Tables without a catalog: version N is metadata/vN.metadata.json, and a commit is the creation of the next
// such file. version-hint.text only says where to start looking.
#include "catalog/version_hint.h"

#include "base/text.h"
#include "catalog/metadata_file.h"
#include "store/hadoop_checksum.h"
#include "table/stat_queue.h"

#define HINT_BYTES_MAX 1024
#define NO_VERSION (-1)

static const char *const SUFFIXES[] = {METADATA_SUFFIX, METADATA_GZIP_SUFFIX, METADATA_OLD_GZIP_SUFFIX};

typedef struct {
    Store *store;
    Arena *arena;
    const char *path;  // Of the metadata folder.
} Folder;

typedef struct {
    int64_t newest;
    bool has_metadata;       // Metadata files under any name.
    bool has_catalog_files;  // Some under the names that catalogs give.
} Listing;

static Folder folder_of(Store *store, const char *table, Arena *arena) {
    return (Folder){store, arena, path_join(arena, table, "metadata")};
}

static int64_t parse_version(Slice digits) {
    int64_t version;
    return text_to_int64(digits, &version) && version >= 0 && version < INT32_MAX ? version : NO_VERSION;
}

// NO_VERSION if the name is not that of a version's file.
static int64_t version_of(const char *name) {
    const char *dot = strchr(name, '.');
    if (name[0] != 'v' || !dot) return NO_VERSION;
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        if (strcmp(dot, SUFFIXES[i]) == 0) return parse_version(slice_of(name + 1, (size_t)(dot - name) - 1));
    return NO_VERSION;
}

static const char *version_path(const Folder *folder, int64_t version, const char *suffix) {
    return arena_printf(folder->arena, "%s/v%" PRId64 "%s", folder->path, version, suffix);
}

static bool note_file(void *context, const FileInfo *file, Error *err) {
    (void)err;
    Listing *listing = context;
    int64_t version = version_of(file->name);
    listing->newest = MAX(listing->newest, version);
    listing->has_metadata |= catalog_is_metadata_file(file->name);
    listing->has_catalog_files |= file->name[0] != 'v' && metadata_file_number(file->name) >= 0;
    return true;
}

static bool list_versions(const Folder *folder, Listing *out, Error *err) {
    *out = (Listing){.newest = NO_VERSION};
    return store_list(folder->store, folder->path, note_file, out, err) || err->cause == CAUSE_NOT_FOUND;
}

// Gives NULL if the version has no file under any spelling.
static bool find_version(const Folder *folder, int64_t version, const char **path, Error *err) {
    *path = NULL;
    if (version == NO_VERSION) return true;
    StoreItem spellings[COUNT_OF(SUFFIXES)];
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        spellings[i] = (StoreItem){.path = version_path(folder, version, SUFFIXES[i])};
    Arena scratch = {0};
    store_stat_many(folder->store, spellings, COUNT_OF(spellings), &scratch);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(spellings) && !*path; i++) {
        bool exists;
        ok = stat_exists(&spellings[i], &exists, err);
        if (exists) *path = spellings[i].path;
    }
    arena_free(&scratch);
    return ok;
}

// A hint that is half written or cannot be read gives NO_VERSION.
static bool read_hint(const Folder *folder, int64_t *version, Error *err) {
    Slice text;
    *version = NO_VERSION;
    if (!store_read_all(folder->store, path_join(folder->arena, folder->path, VERSION_HINT_NAME),
                        HINT_BYTES_MAX, folder->arena, &text, err))
        return false;
    while (text.size && text.data[text.size - 1] <= ' ') text.size--;
    *version = parse_version(text);
    return true;
}

// Gives the newest version's file, or NULL. `listing` is filled only if the hint led nowhere. `trail` gains
// the files on the way, and may be NULL.
static bool find_newest(const Folder *folder, Listing *listing, TextList *trail, const char **path,
                        Error *err) {
    int64_t version;
    Error ignored;  // The listing tells as much.
    read_hint(folder, &version, &ignored);
    if (!find_version(folder, version, path, err)) return false;
    if (!*path) {
        if (!list_versions(folder, listing, err)) return false;
        version = listing->newest;
        if (!find_version(folder, version, path, err)) return false;
    }
    for (const char *next = *path; next;) {
        *path = next;
        if (!find_version(folder, ++version, &next, err)) return false;
        if (next && trail) LIST_PUSH(folder->arena, trail, *path);
    }
    return true;
}

bool catalog_folder_kind(Store *store, const char *folder, FolderKind *out, Error *err) {
    Arena arena = {0};
    Folder metadata = folder_of(store, folder, &arena);
    Listing listing = {0};
    const char *path = NULL;
    bool ok = find_newest(&metadata, &listing, NULL, &path, err);
    *out = path ? FOLDER_VERSION_HINT : listing.has_metadata ? FOLDER_OF_CATALOG : FOLDER_NOT_ICEBERG;
    arena_free(&arena);
    return ok;
}

bool version_hint_find_newest(Store *store, const char *folder, Arena *arena, const char **path, Error *err) {
    Folder metadata = folder_of(store, folder, arena);
    return find_newest(&metadata, &(Listing){0}, NULL, path, err);
}

static bool refuse_catalog_table(const char *name, const char *reason, Error *err) {
    error_set(err, CAUSE_REFUSED, "%s: %s", name, reason);
    return error_hint(err, "name the table with --catalog, or give the path of one metadata file to read it");
}

static bool load(Catalog *catalog, const char *name, Arena *arena, TableHead *out, Error *err) {
    Folder folder = folder_of(catalog->store, name, arena);
    Listing listing = {0};
    const char *path;
    TextList trail = {0};
    if (!find_newest(&folder, &listing, &trail, &path, err)) return false;
    if (path) {
        bool ok = metadata_file_read(catalog->store, path, arena, out, err);
        out->is_found_by_counting = true;
        out->hint_trail = trail;
        return ok;
    }
    if (listing.has_metadata)
        return refuse_catalog_table(
            name, "this Iceberg table belongs to a catalog, which alone knows its current version", err);
    return error_set(err, CAUSE_NOT_FOUND, "%s: no Iceberg table here", name);
}

// A copied table still names its old location. New files would go there, and its commits would name them.
static bool check_not_moved(const Folder *folder, const TableHead *head, const char *metadata_folder,
                            Error *err) {
    FileInfo opened, recorded;
    if (!store_stat(folder->store, head->location, &opened, err)) return false;
    const char *path = path_join(folder->arena, metadata_folder, path_name(head->location));
    bool is_seen = store_stat(folder->store, path, &recorded, err);
    if (is_seen && recorded.identity == opened.identity) return true;
    if (!is_seen && err->cause == CAUSE_STORAGE) return false;
    error_set(err, CAUSE_REFUSED, "the table was opened at %s, but says that its metadata is in %s",
              folder->path, metadata_folder);
    return error_hint(err, "a copied or moved Iceberg table can only be read, with --map-prefix");
}

static bool check_folder(const Folder *folder, const char *name, const TableHead *head,
                         const char *metadata_folder, Error *err) {
    Listing listing;
    const char *reached;
    if (!check_not_moved(folder, head, metadata_folder, err) || !list_versions(folder, &listing, err))
        return false;
    if (listing.has_catalog_files)
        return refuse_catalog_table(
            name, "a catalog has committed to this table too, so its hint may be stale", err);
    // Looked for after the listing, so that commits made meanwhile do not look like a gap.
    if (!find_newest(folder, &(Listing){0}, NULL, &reached, err)) return false;
    if (!reached || version_of(path_name(reached)) >= listing.newest) return true;
    error_set(err, CAUSE_REFUSED, "%s: the hint leads to %s, but after a gap there is version %" PRId64, name,
              path_name(reached), listing.newest);
    return error_hint(err, "write the newest version's number into " VERSION_HINT_NAME);
}

static bool check_commit(Catalog *catalog, const char *name, const TableHead *head,
                         const char *metadata_folder, Error *err) {
    Arena arena = {0};
    Folder folder = folder_of(catalog->store, name, &arena);
    bool ok = check_folder(&folder, name, head, metadata_folder, err);
    arena_free(&arena);
    return ok;
}

// If another commit has followed, this hint may have replaced a newer one, so it is moved on.
static bool write_hint(const Folder *folder, int64_t version, Error *err) {
    const char *path = path_join(folder->arena, folder->path, VERSION_HINT_NAME), *next;
    bool ok;
    do {
        Slice hint = slice_of_text(arena_printf(folder->arena, "%" PRId64, version));
        ok = store_put(folder->store, path, hint, PUT_REPLACE, err) == COMMIT_LANDED &&
             hadoop_checksum_refresh(folder->store, path, hint, err) &&
             find_version(folder, ++version, &next, err);
    } while (ok && next);
    if (!ok && err->cause == CAUSE_COMMIT_UNKNOWN) err->cause = CAUSE_STORAGE;  // No commit is in doubt.
    return ok;
}

bool version_hint_catch_up(Store *store, const char *metadata_file, Error *err) {
    const char *name = path_name(metadata_file), *next = NULL;
    if (version_of(name) == NO_VERSION || name == metadata_file) return true;
    Arena arena = {0};
    Folder folder = {store, &arena,
                     arena_text(&arena, slice_of(metadata_file, (size_t)(name - metadata_file) - 1))};
    int64_t hinted;
    bool ok = (read_hint(&folder, &hinted, err) || err->cause != CAUSE_STORAGE) &&
              (hinted == NO_VERSION || find_version(&folder, hinted + 1, &next, err)) &&
              (!next || write_hint(&folder, MAX(hinted + 1, version_of(name)), err));
    arena_free(&arena);
    return ok || error_wrap(err, "cannot bring " VERSION_HINT_NAME " up to date");
}

// The next name is also free once other writers have deleted their old versions, oldest first, or have made
// the table anew. A commit there would hide all of theirs.
static bool check_base(const Folder *folder, const TableHead *base, Error *err) {
    TableHead now;
    bool exists = metadata_file_read(folder->store, base->location, folder->arena, &now, err);
    if (!exists && err->cause != CAUSE_NOT_FOUND) return false;
    return (exists && slice_equal(now.metadata, base->metadata)) ||
           error_set(err, CAUSE_CONFLICT, "another writer %s %s", exists ? "replaced" : "deleted",
                     base->location);
}

static bool holds_bytes(const Folder *folder, const char *path, Slice bytes) {
    Slice stored;
    Error ignored;
    return store_read_all(folder->store, path, bytes.size, folder->arena, &stored, &ignored) &&
           slice_equal(stored, bytes);
}

static CommitOutcome publish(const Folder *folder, const TableHead *base, const CatalogChange *change,
                             Error *err) {
    int64_t version = version_of(path_name(base->location)) + 1;
    const char *suffix, *taken;
    Slice bytes = metadata_file_encode(change, folder->arena, &suffix);
    // The put excludes only its own spelling of the name.
    if (!find_version(folder, version, &taken, err)) return COMMIT_REJECTED;
    if (taken) {
        error_set(err, CAUSE_CONFLICT, "another writer committed %s first", taken);
        return COMMIT_REJECTED;
    }
    if (!check_base(folder, base, err)) return COMMIT_REJECTED;
    const char *path = version_path(folder, version, suffix);
    CommitOutcome outcome = store_put(folder->store, path, bytes, PUT_IF_ABSENT, err);
    // The caller would find a commit that was sent twice or lost its reply, but readers of the hint would
    // not.
    bool may_be_ours =
        outcome == COMMIT_UNKNOWN || (outcome == COMMIT_REJECTED && err->cause == CAUSE_CONFLICT);
    if (may_be_ours && holds_bytes(folder, path, bytes)) outcome = COMMIT_LANDED;
    Error ignored;  // The commit has landed all the same.
    if (outcome == COMMIT_LANDED) write_hint(folder, version, &ignored);
    return outcome;
}

static CommitOutcome commit(Catalog *catalog, const char *name, const TableHead *base,
                            const CatalogChange *change, CreatedFiles *created, Error *err) {
    (void)created;
    Arena arena = {.budget = catalog->env->budget};
    Folder folder = folder_of(catalog->store, name, &arena);
    CommitOutcome outcome = publish(&folder, base, change, err);
    arena_free(&arena);
    return outcome;
}

Catalog *catalog_version_hint_new(Env *env, Store *store, Arena *arena) {
    static const CatalogOps OPS = {.load = load, .check_commit = check_commit, .commit = commit};
    Catalog *catalog = ARENA_NEW(arena, Catalog, 1);
    *catalog = (Catalog){.ops = &OPS, .env = env, .store = store};
    return catalog;
}
