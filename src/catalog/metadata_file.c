#include "catalog/metadata_file.h"

#include "base/deflate.h"
#include "base/text.h"

#define METADATA_BYTES_MAX (512 * MIB)

bool catalog_is_metadata_file(const char *path) {
    return text_ends_with(path, METADATA_SUFFIX) || text_ends_with(path, METADATA_OLD_GZIP_SUFFIX);
}

int64_t metadata_file_number(const char *name) {
    const char *digits = name + (name[0] == 'v');
    size_t count = strspn(digits, "0123456789");
    // Java's temporary files are named by a UUID alone, whose first eight characters may all be digits.
    bool has_form = digits > name ? digits[count] == '.' : digits[count] == '-' && count < 8;
    int64_t number;
    return has_form && catalog_is_metadata_file(name) && text_to_int64(slice_of(digits, count), &number)
               ? number
               : -1;
}

bool metadata_file_read(Store *store, const char *location, Arena *arena, TableHead *out, Error *err) {
    *out = (TableHead){.location = arena_strdup(arena, location)};
    Slice *text = &out->metadata;
    if (!store_read_all(store, location, METADATA_BYTES_MAX, arena, text, err)) return false;
    bool is_gzip = text->size >= 2 && text->data[0] == 0x1F && text->data[1] == 0x8B;
    if (!is_gzip) return true;
    Buffer plain = {0};
    // It is held twice for a moment.
    uint64_t limit_bytes =
        MIN(METADATA_BYTES_MAX, arena->budget ? arena->budget->limit_bytes / 2 : UINT64_MAX);
    bool ok = deflate_expand(DEFLATE_GZIP, *text, limit_bytes, &plain, err);
    if (!ok && err->cause == CAUSE_LIMIT && limit_bytes < METADATA_BYTES_MAX)
        error_hint(err, "raise --memory");
    if (ok) *text = arena_copy(arena, buffer_slice(&plain));
    buffer_free(&plain);
    return ok || error_wrap(err, "%s", location);
}

Slice metadata_file_encode(const CatalogChange *change, Arena *arena, const char **suffix) {
    *suffix = change->gzip ? METADATA_GZIP_SUFFIX : METADATA_SUFFIX;
    if (!change->gzip) return change->metadata;
    Buffer compressed = {0};
    deflate_compress(DEFLATE_GZIP, change->metadata, &compressed);
    Slice bytes = arena_copy(arena, buffer_slice(&compressed));
    buffer_free(&compressed);
    return bytes;
}

bool metadata_file_write_next(Catalog *catalog, const TableHead *base, const CatalogChange *change,
                              CreatedFiles *created, const char **location, Error *err) {
    const char *name = path_name(base->location);
    int64_t number;
    if (!text_to_int64(slice_of(name, strcspn(name, "-")), &number) || number >= INT32_MAX) number = -1;
    Arena scratch = {.budget = catalog->env->budget};
    const char *suffix;
    Slice bytes = metadata_file_encode(change, &scratch, &suffix);
    name = arena_printf(&scratch, "%05" PRId64 "-%s%s", number + 1, env_uuid(catalog->env).text, suffix);
    *location = path_join(created->arena, change->metadata_folder, name);
    bool ok = store_write_new(catalog->store, *location, bytes, created, err);
    arena_free(&scratch);
    return ok;
}

static bool load(Catalog *catalog, const char *name, Arena *arena, TableHead *out, Error *err) {
    return metadata_file_read(catalog->store, name, arena, out, err);
}

static bool refuse(const char *name, Error *err) {
    error_set(err, CAUSE_REFUSED, "%s: a table opened by its metadata file is read-only", name);
    return error_hint(err, "name the table with --catalog, or by its folder if it has a version hint");
}

static bool check_commit(Catalog *catalog, const char *name, const TableHead *head,
                         const char *metadata_folder, Error *err) {
    (void)catalog, (void)head, (void)metadata_folder;
    return refuse(name, err);
}

static CommitOutcome commit(Catalog *catalog, const char *name, const TableHead *base,
                            const CatalogChange *change, CreatedFiles *created, Error *err) {
    (void)catalog, (void)base, (void)change, (void)created;
    refuse(name, err);
    return COMMIT_REJECTED;
}

Catalog *catalog_metadata_file_new(Env *env, Store *store, Arena *arena) {
    static const CatalogOps OPS = {.load = load, .check_commit = check_commit, .commit = commit};
    Catalog *catalog = ARENA_NEW(arena, Catalog, 1);
    *catalog = (Catalog){.ops = &OPS, .env = env, .store = store};
    return catalog;
}
