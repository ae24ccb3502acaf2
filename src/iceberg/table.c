#include "iceberg/table.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/units.h"
#include "iceberg/activity.h"
#include "iceberg/cleanup.h"
#include "iceberg/cluster_commit.h"
#include "store/location.h"

#define CLOCK_SKEW_MAX_MS ((int64_t)10 * 60 * 1000)

bool iceberg_check_clock(const Env *env, const Metadata *metadata, Error *err) {
    int64_t ahead_ms = metadata->last_updated_ms - env_now_ms(env);
    if (ahead_ms <= CLOCK_SKEW_MAX_MS) return true;
    error_set(err, CAUSE_REFUSED, "the table was last updated %s from now", duration_format(ahead_ms).text);
    return error_hint(err, "check the clocks of this machine and of the table's writers");
}

bool iceberg_check_rewrite(const IcebergTable *table, Error *err) {
    if (!table->is_writable) {
        *err = table->unwritable;
        return false;
    }
    if (table->is_time_travel)
        return error_set(err, CAUSE_REFUSED, "only the newest snapshot of a branch can be compacted");
    return iceberg_check_files(table, err);
}

// A commit would hand out the same ids again.
static bool check_row_ids(const IcebergTable *table, Error *err) {
    for (size_t i = 0; i < table->data_censuses.count; i++) {
        const Census *census = table->data_censuses.items[i];
        if (census->least_next_row_id > table->metadata->next_row_id)
            return error_set(err, CAUSE_REFUSED,
                             "manifest %s has row ids past the table's next-row-id of %" PRId64,
                             census->file.path, table->metadata->next_row_id);
    }
    return true;
}

bool iceberg_check_files(const IcebergTable *table, Error *err) {
    if (!table->duplicate_path) return check_row_ids(table, err);
    return error_set(err, CAUSE_REFUSED,
                     "the data file %s is live twice, so readers may disagree on the table's rows",
                     table->duplicate_path);
}

static bool check_compaction(Table *base, Error *err) {
    IcebergTable *table = iceberg_of(base);
    Catalog *catalog = table->catalog;
    return iceberg_check_rewrite(table, err) && iceberg_check_clock(base->env, table->metadata, err) &&
           catalog->ops->check_commit(catalog, table->name, &table->metadata->head,
                                      table->settings.metadata_folder, err);
}

static const char *property(Table *base, const char *key) {
    return metadata_setting(iceberg_of(base)->metadata, key);
}

static bool reopen(Table *base, const char *at, Table **out, Error *err) {
    const IcebergTable *table = iceberg_of(base);
    return iceberg_open(base->env, base->store, table->catalog, table->name,
                        (OpenOptions){at, .branch = table->branch}, out, err);
}

static void close_table(Table *base) {
    IcebergTable *table = iceberg_of(base);
    position_reader_free(&table->positions);
    avro_schemas_free(&table->avro_schemas);
    metadata_free(table->metadata);
    path_set_free(table->reported.lists);
    path_set_free(table->reported.manifests);
    path_set_free(table->live_files);
    arena_free(&table->arena);
    free(table);
}

// As in other engines, a branch is read in the table's schema, and a tag or an old snapshot in its own.
static bool travel_to(IcebergTable *table, const char *version, Error *err) {
    const Metadata *metadata = table->metadata;
    if (!metadata_find_version(metadata, version, &table->snapshot, err)) return false;
    table->is_time_travel = true;
    const Ref *ref = metadata_ref(metadata, version);
    int64_t schema_id;
    if ((ref && ref->is_branch) || !json_integer(table->snapshot->json, "schema-id", &schema_id)) return true;
    for (size_t i = 0; i < metadata->schemas.count; i++)
        if (metadata->schemas.items[i].id == schema_id) table->schema = &metadata->schemas.items[i];
    return true;
}

static bool choose_snapshot(IcebergTable *table, OpenOptions options, Error *err) {
    const char *branch = iceberg_branch(table);
    const Ref *ref = metadata_ref(table->metadata, branch);
    table->schema = &table->metadata->schemas.items[0];
    if (ref ? !ref->is_branch : strcmp(branch, MAIN_BRANCH) != 0) {
        if (options.lacks_branch) *options.lacks_branch = true;
        if (ref) return error_set(err, CAUSE_INVALID, "%s is a tag, not a branch", branch);
        error_set(err, CAUSE_NOT_FOUND, "the table has no branch %s", branch);
        return error_hint(err, "`dredge history` lists the branches");
    }
    if (options.at) return travel_to(table, options.at, err);
    table->snapshot = ref ? metadata_snapshot(table->metadata, ref->snapshot_id) : NULL;
    return true;
}

static void list_partition_fields(const Metadata *metadata, Arena *arena, TextList *out) {
    Map seen = {.arena = arena};
    for (size_t s = 0; s < metadata->specs.count; s++) {
        const Spec *spec = &metadata->specs.items[s];
        for (size_t i = 0; i < spec->field_count; i++) {
            bool is_new = false;
            if (spec->fields[i].transform != TRANSFORM_VOID)
                map_insert(&seen, slice_of_text(spec->fields[i].name), &is_new);
            if (is_new) LIST_PUSH(arena, out, spec->fields[i].name);
        }
    }
}

static void list_other_folders(const Metadata *metadata, Arena *arena, TextList *out) {
    static const char *const KEYS[] = {"write.data.path", "write.metadata.path", "write.object-storage.path",
                                       "write.folder-storage.path"};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        const char *folder = metadata_setting(metadata, KEYS[i]);
        if (!folder || !folder[0]) continue;
        bool is_known =
            location_equal(folder, metadata->location) || location_below(folder, metadata->location, arena);
        for (size_t k = 0; k < out->count; k++) is_known |= location_equal(folder, out->items[k]);
        if (!is_known) LIST_PUSH(arena, out, folder);
    }
}

static void describe(IcebergTable *table) {
    const Metadata *metadata = table->metadata;
    table->table.info = (TableInfo){
        .format = "iceberg",
        .format_version = arena_printf(&table->arena, "v%d", metadata->format_version),
        .uuid = metadata->uuid,
        .location = metadata->location,
        .metadata_file = metadata->head.location,
        .version = table->snapshot ? number_text(&table->arena, table->snapshot->id) : NULL,
        .target_file_bytes = table->is_writable ? table->settings.writer.target_bytes : 0,
        .has_sort_order = metadata->sort_order != NULL,
        .opted_out = property_opts_out(metadata_setting(metadata, ENABLED_PROPERTY)),
    };
    list_partition_fields(metadata, &table->arena, &table->table.info.partition_fields);
    list_other_folders(metadata, &table->arena, &table->table.info.other_folders);
}

bool iceberg_open(Env *env, Store *store, Catalog *catalog, const char *name, OpenOptions options,
                  Table **out, Error *err) {
    static const FormatOps OPS = {.files = iceberg_files,
                                  .history = iceberg_history,
                                  .changes = iceberg_changes,
                                  .retained_files = iceberg_retained_files,
                                  .check_compaction = check_compaction,
                                  .task = iceberg_task,
                                  .commit = iceberg_commit,
                                  .cleanup = &ICEBERG_CLEANUP,
                                  .activity = &ICEBERG_ACTIVITY_OPS,
                                  .manifests = &ICEBERG_MANIFEST_OPS,
                                  .property = property,
                                  .reopen = reopen,
                                  .close = close_table};
    IcebergTable *table = heap_alloc(sizeof *table);
    Arena *arena = &table->arena;
    arena->budget = env->budget;
    table->table = (Table){.ops = &OPS, .env = env, .store = store};
    table->catalog = catalog;
    table->name = arena_strdup(arena, name);
    table->branch = arena_strdup_or_null(arena, options.branch);
    table->partitions.by_key.arena = arena;
    table->censuses = (Censuses){.by_manifest.arena = arena, .partitions = &table->partitions};
    avro_schemas_init(&table->avro_schemas, env->budget);
    position_reader_init(&table->positions, env, store);
    if (!metadata_load(catalog, name, &table->metadata, err) || !choose_snapshot(table, options, err)) {
        close_table(&table->table);
        return false;
    }
    table->reader = (ManifestReader){env, store, &table->avro_schemas, table->metadata};
    table->is_writable = settings_load(table->metadata, arena, &table->settings, &table->unwritable);
    describe(table);
    *out = &table->table;
    return true;
}

void iceberg_refs(Table *base, Arena *arena, TextList *branches, TextList *tags) {
    const Metadata *metadata = iceberg_of(base)->metadata;
    for (size_t i = 0; i < metadata->refs.count; i++) {
        const Ref *ref = &metadata->refs.items[i];
        TextList *names = ref->is_branch ? branches : tags;
        if (strcmp(ref->name, MAIN_BRANCH) != 0) LIST_PUSH(arena, names, arena_strdup(arena, ref->name));
    }
}
