// Whether a table may be cleaned up at all, and by which of its own rules.
#include "iceberg/cleanup.h"

#include "base/text.h"
#include "iceberg/attempts.h"
#include "store/location.h"

TextList cleanup_metadata_folders(const Metadata *metadata, Arena *arena) {
    TextList folders = {0};
    const char *standard = path_join(arena, metadata->location, "metadata");
    LIST_PUSH(arena, &folders, settings_metadata_folder(metadata, arena));
    if (!location_equal(folders.items[0], standard)) LIST_PUSH(arena, &folders, standard);
    return folders;
}

static bool check_owns_files(const Metadata *metadata, Error *err) {
    const char *enabled = metadata_setting(metadata, "gc.enabled");
    if (!enabled || text_is_any_case(slice_of_text(enabled), "true")) return true;
    error_set(err, CAUSE_REFUSED, "the table has gc.enabled=%s, so its files may belong to other tables too",
              enabled);
    return error_hint(err, "set the property to true only if no other table or catalog branch shares them");
}

// A link may lead there. Files would not tell, since a copy may be made of hard links.
static bool compare_folders(Store *store, const char *a, const char *b, bool *is_same, Error *err) {
    FileInfo first, second;
    *is_same = location_equal(a, b);
    if (*is_same) return true;
    if (!store_stat(store, a, &first, err) || !store_stat(store, b, &second, err))
        return err->cause != CAUSE_STORAGE;
    *is_same = first.identity && first.identity == second.identity;
    return true;
}

// A copy names the files of the original, and a cleanup would delete those.
static bool check_not_copied(const IcebergTable *table, Arena *arena, Error *err) {
    const char *file = table->metadata->head.location;
    if (!*file)
        return error_set(err, CAUSE_REFUSED,
                         "the catalog does not say which metadata file is the current one");
    const char *folder = arena_text(arena, slice_of(file, (size_t)(path_name(file) - file)));
    TextList own = cleanup_metadata_folders(table->metadata, arena);
    for (size_t i = 0; i < own.count; i++) {
        bool is_same;
        if (!compare_folders(table->table.store, folder, own.items[i], &is_same, err)) return false;
        if (is_same) return true;
    }
    error_set(err, CAUSE_REFUSED, "the table was opened at %s, but says that its metadata is in %s", file,
              own.items[0]);
    return error_hint(err, "a copied or moved Iceberg table can only be read, with --map-prefix");
}

static bool check(Table *base, Cleanup cleanup, Error *err) {
    const IcebergTable *table = iceberg_of(base);
    const Metadata *metadata = table->metadata;
    Catalog *catalog = table->catalog;
    Arena arena = {0};
    // Where a commit could do harm, the loaded version may not be the newest. So that stops every cleanup.
    bool ok = check_owns_files(metadata, err) &&
              catalog->ops->check_commit(catalog, table->name, &metadata->head,
                                         settings_metadata_folder(metadata, &arena), err) &&
              check_not_copied(table, &arena, err);
    if (ok && cleanup == CLEANUP_VERSIONS)
        ok = settings_load_for_metadata(metadata, &arena, &(Settings){0}, err) &&
             iceberg_check_clock(base->env, metadata, err);
    arena_free(&arena);
    return ok;
}

bool cleanup_check_unchanged(const IcebergTable *table, const Metadata *newest, Error *err) {
    static const char *const KEYS[] = {"gc.enabled",
                                       "history.expire.max-snapshot-age-ms",
                                       "history.expire.min-snapshots-to-keep",
                                       ENABLED_PROPERTY,
                                       "dredge.audit-window",
                                       "dredge.rollback-window",
                                       "dredge.writer-marker-retention",
                                       "write.data.path",
                                       "write.metadata.path"};
    if (!iceberg_check_same_table(table, newest, err)) return false;
    if (!location_equal(table->metadata->location, newest->location))
        return error_set(err, CAUSE_CONFLICT, "another writer moved the table to %s", newest->location);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        if (metadata_same_setting(table->metadata, newest, KEYS[i])) continue;
        error_set(err, CAUSE_CONFLICT, "another writer changed the table property %s", KEYS[i]);
        return error_hint(err, "run again, to plan by the new value");
    }
    return true;
}

static bool own_retention(Table *base, Cleanup cleanup, Retention *out, Error *err) {
    if (cleanup == CLEANUP_ORPHANS)
        out->age_ms = 0;
    else if (!retention_of_table(iceberg_of(base)->metadata, out, err))
        return false;
    if (cleanup != CLEANUP_VERSIONS) out->keep_last = 1;
    return true;
}

static bool plan(Table *base, Cleanup cleanup, const Retention *retention, const Allowance *allowed,
                 Arena *arena, CleanupPlan *out, Error *err) {
    assert(cleanup != CLEANUP_ORPHANS);
    IcebergTable *table = iceberg_of(base);
    *out = (CleanupPlan){.files = out->files, .spared = out->spared, .modified_before_ms = INT64_MAX};
    if (!retention_check_pins(table->metadata, &retention->pins, err)) return false;
    return cleanup == CLEANUP_VERSIONS ? expiry_plan(table, retention, allowed, arena, out, err)
                                       : old_metadata_plan(table, retention, arena, out, err);
}

static bool is_partition_folder(const Metadata *metadata, const char *name) {
    for (size_t s = 0; s < metadata->specs.count; s++) {
        const Spec *spec = &metadata->specs.items[s];
        for (size_t i = 0; i < spec->field_count; i++)
            if (text_starts_with(name, spec->fields[i].name) && name[strlen(spec->fields[i].name)] == '=')
                return true;
    }
    return false;
}

static bool is_hidden(Table *base, const char *relative_path, bool is_folder) {
    for (const char *name = relative_path; *name; name += strspn(name, "/")) {
        const char *end = name + strcspn(name, "/");
        if ((*name == '_' || *name == '.') &&
            !((is_folder || *end) && is_partition_folder(iceberg_of(base)->metadata, name)))
            return true;
        name = end;
    }
    return false;
}

const CleanupOps ICEBERG_CLEANUP = {.check = check,
                                    .own_retention = own_retention,
                                    .plan = plan,
                                    .commit = expiry_commit,
                                    .check_refs_kept = iceberg_check_refs_kept,
                                    .needed = iceberg_needed,
                                    .newly_needed = iceberg_newly_needed,
                                    .is_hidden = is_hidden,
                                    .holders = iceberg_holders};
