#include "iceberg/metadata.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"

#define FORMAT_VERSION_MAX 3
// Far above any real table, and far enough below the end of int64_t that adding to a counter cannot overflow.
#define COUNTER_MAX ((int64_t)1 << 62)

const char *const STATISTICS_KEYS[2] = {"statistics", "partition-statistics"};

const Snapshot *metadata_snapshot(const Metadata *metadata, int64_t id) {
    const MapEntry *entry = map_find(&metadata->snapshot_indices, slice_of(&id, sizeof id));
    return entry ? &metadata->snapshots.items[entry->number] : NULL;
}

const Snapshot *metadata_snapshot_of(const Metadata *metadata, json_object *entry) {
    int64_t id;
    return json_integer(entry, "snapshot-id", &id) ? metadata_snapshot(metadata, id) : NULL;
}

// Some writers list snapshots in no order.
static int compare_ages(const void *a, const void *b) {
    const Snapshot *left = *(const Snapshot *const *)a, *right = *(const Snapshot *const *)b;
    if (left->sequence != right->sequence) return left->sequence < right->sequence ? -1 : 1;
    if (left->timestamp_ms != right->timestamp_ms) return left->timestamp_ms < right->timestamp_ms ? -1 : 1;
    return (left > right) - (left < right);
}

SnapshotList metadata_snapshots_by_age(const Metadata *metadata, Arena *arena) {
    SnapshotList list = {0};
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        LIST_PUSH(arena, &list, &metadata->snapshots.items[i]);
    if (list.count) qsort((void *)list.items, list.count, sizeof(const Snapshot *), compare_ages);
    return list;
}

SnapshotList metadata_ancestry(const Metadata *metadata, const Snapshot *tip, size_t limit, Arena *arena) {
    SnapshotList line = {0};
    // In damaged metadata the parents may form a ring.
    for (; tip && line.count < MIN(limit, metadata->snapshots.count);
         tip = metadata_snapshot(metadata, tip->parent_id))
        LIST_PUSH(arena, &line, tip);
    return line;
}

const Ref *metadata_ref(const Metadata *metadata, const char *name) {
    for (size_t i = 0; i < metadata->refs.count; i++)
        if (strcmp(metadata->refs.items[i].name, name) == 0) return &metadata->refs.items[i];
    return NULL;
}

const Spec *metadata_spec(const Metadata *metadata, int64_t id) {
    for (size_t i = 0; i < metadata->specs.count; i++)
        if (metadata->specs.items[i].id == id) return &metadata->specs.items[i];
    return NULL;
}

const char *metadata_setting(const Metadata *metadata, const char *key) {
    return json_text(json_member(metadata->json, "properties"), key);
}

bool metadata_same_setting(const Metadata *a, const Metadata *b, const char *key) {
    const char *left = metadata_setting(a, key), *right = metadata_setting(b, key);
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool metadata_find_version(const Metadata *metadata, const char *version, const Snapshot **out, Error *err) {
    const Ref *ref = metadata_ref(metadata, version);
    int64_t id = ref ? ref->snapshot_id : UNSET;
    *out = ref || text_to_int64(slice_of_text(version), &id) ? metadata_snapshot(metadata, id) : NULL;
    if (*out) return true;
    error_set(err, CAUSE_NOT_FOUND, "the table has no snapshot, branch or tag %s", version);
    return error_hint(err, "`dredge history` lists them");
}

const char *ref_label(const Ref *ref, Arena *arena) {
    if (strcmp(ref->name, MAIN_BRANCH) == 0) return MAIN_BRANCH;
    return arena_printf(arena, "%s %s", ref->is_branch ? "branch" : "tag", ref->name);
}

int64_t snapshot_figure(const Snapshot *snapshot, const char *key) {
    const char *text = json_text(snapshot->summary, key);
    int64_t figure;
    return text && text_to_int64(slice_of_text(text), &figure) && figure >= 0 ? figure : UNSET;
}

static int64_t integer_or(json_object *object, const char *key, int64_t absent) {
    int64_t value;
    return json_integer(object, key, &value) ? value : absent;
}

static bool missing(const char *key, Error *err) {
    return error_set(err, CAUSE_CORRUPT, "\"%s\" is missing or invalid", key);
}

static bool read_counter(json_object *object, const char *key, bool is_required, int64_t *out, Error *err) {
    *out = integer_or(object, key, is_required || json_member(object, key) ? -1 : 0);
    return (*out >= 0 && *out < COUNTER_MAX) || missing(key, err);
}

static bool refuse_encryption(Error *err) {
    return error_set(err, CAUSE_UNSUPPORTED, "the table uses encryption, which is not supported");
}

// As Java does. Passing over "gc.enabled": false would put the default in its place.
static bool check_properties(json_object *properties, Error *err) {
    if (!properties) return true;
    if (!json_object_is_type(properties, json_type_object)) return missing("properties", err);
    json_object_iter member;
    json_object_object_foreachC (properties, member) {
        if (member.val && !json_object_is_type(member.val, json_type_string))
            return error_set(err, CAUSE_CORRUPT, "the table property %s is not a string", member.key);
    }
    return true;
}

static bool decode_header(Metadata *metadata, Error *err) {
    json_object *json = metadata->json;
    int64_t version = integer_or(json, "format-version", 0);
    if (version < 1) return missing("format-version", err);
    if (version > FORMAT_VERSION_MAX)
        return error_set(err, CAUSE_UNSUPPORTED, "Iceberg format version %" PRId64 " is not supported",
                         version);
    if (!check_properties(json_member(json, "properties"), err)) return false;
    if (metadata_setting(metadata, "encryption.key-id") || json_length(json_member(json, "encryption-keys")))
        return refuse_encryption(err);
    metadata->format_version = (int)version;
    const char *uuid = json_text(json, "table-uuid");
    metadata->uuid = uuid ? uuid : "";
    metadata->location = json_text(json, "location");
    if (!metadata->location || !metadata->location[0]) return missing("location", err);
    return read_counter(json, "last-sequence-number", version >= 2, &metadata->last_sequence, err) &&
           read_counter(json, "last-updated-ms", true, &metadata->last_updated_ms, err) &&
           read_counter(json, "next-row-id", false, &metadata->next_row_id, err);
}

static bool add_schema(Metadata *metadata, json_object *json, const Map *names_by_id, Error *err) {
    Schema schema;
    if (!iceberg_schema_decode(json, names_by_id, &metadata->arena, &schema, err)) return false;
    LIST_PUSH(&metadata->arena, &metadata->schemas, schema);
    return true;
}

static bool decode_schemas(Metadata *metadata, Error *err) {
    Map names_by_id = {.arena = &metadata->arena};
    const char *mapping = metadata_setting(metadata, NAME_MAPPING_KEY);
    if (mapping && !name_mapping_decode(mapping, &names_by_id, err)) return error_wrap(err, NAME_MAPPING_KEY);

    json_object *all = json_member(metadata->json, "schemas");
    json_object *current = json_length(all) ? NULL : json_member(metadata->json, "schema");
    int64_t current_id = integer_or(metadata->json, "current-schema-id", 0);
    for (size_t i = 0; i < json_length(all); i++)
        if (integer_or(json_object_array_get_idx(all, i), "schema-id", 0) == current_id)
            current = json_object_array_get_idx(all, i);
    if (!current) return error_set(err, CAUSE_CORRUPT, "the current schema is missing");
    if (!add_schema(metadata, current, &names_by_id, err)) return false;
    for (size_t i = json_length(all); i-- > 0;) {
        json_object *json = json_object_array_get_idx(all, i);
        if (json != current && !add_schema(metadata, json, &names_by_id, err)) return false;
    }
    return true;
}

static bool add_spec(Metadata *metadata, int64_t id, json_object *fields, Error *err) {
    if (id != (int32_t)id) return missing("spec-id", err);
    Spec spec;
    if (!spec_decode((int32_t)id, fields, metadata->schemas.items, metadata->schemas.count, &metadata->arena,
                     &spec, err))
        return false;
    LIST_PUSH(&metadata->arena, &metadata->specs, spec);
    return true;
}

static bool decode_specs(Metadata *metadata, Error *err) {
    json_object *all = json_member(metadata->json, "partition-specs");
    if (!json_length(all)) return add_spec(metadata, 0, json_member(metadata->json, "partition-spec"), err);
    for (size_t i = 0; i < json_length(all); i++) {
        json_object *json = json_object_array_get_idx(all, i);
        if (!add_spec(metadata, integer_or(json, "spec-id", UNSET), json_member(json, "fields"), err))
            return false;
    }
    return true;
}

static void find_sort_order(Metadata *metadata) {
    json_object *all = json_member(metadata->json, "sort-orders");
    metadata->sort_order_id = integer_or(metadata->json, "default-sort-order-id", 0);
    for (size_t i = 0; i < json_length(all); i++) {
        json_object *order = json_object_array_get_idx(all, i);
        if (integer_or(order, "order-id", UNSET) == metadata->sort_order_id &&
            json_length(json_member(order, "fields")))
            metadata->sort_order = order;
    }
}

static bool decode_snapshots(Metadata *metadata, Error *err) {
    json_object *all = json_member(metadata->json, "snapshots");
    metadata->snapshot_indices.arena = &metadata->arena;
    for (size_t i = 0; i < json_length(all); i++) {
        json_object *json = json_object_array_get_idx(all, i);
        Snapshot snapshot = {.id = integer_or(json, "snapshot-id", UNSET),
                             .parent_id = integer_or(json, "parent-snapshot-id", UNSET),
                             .json = json,
                             .summary = json_member(json, "summary")};
        if (snapshot.id == UNSET) return missing("snapshot-id", err);
        if (json_member(json, "key-id")) return refuse_encryption(err);
        if (!read_counter(json, "sequence-number", false, &snapshot.sequence, err) ||
            !read_counter(json, "timestamp-ms", true, &snapshot.timestamp_ms, err))
            return false;
        map_insert(&metadata->snapshot_indices, slice_of(&snapshot.id, sizeof snapshot.id), NULL)->number = i;
        LIST_PUSH(&metadata->arena, &metadata->snapshots, snapshot);
    }
    return true;
}

static bool add_ref(Metadata *metadata, Ref ref, Error *err) {
    if (!metadata_snapshot(metadata, ref.snapshot_id))
        return error_set(err, CAUSE_CORRUPT, "%s names a snapshot that is not listed", ref.name);
    LIST_PUSH(&metadata->arena, &metadata->refs, ref);
    return true;
}

static bool decode_refs(Metadata *metadata, Error *err) {
    json_object *all = json_member(metadata->json, "refs");
    if (all && !json_object_is_type(all, json_type_object)) return missing("refs", err);
    json_object_iter member;
    if (all)
        json_object_object_foreachC (all, member) {
            const char *type = json_text(member.val, "type");
            Ref ref = {member.key, integer_or(member.val, "snapshot-id", UNSET),
                       type && text_is_any_case(slice_of_text(type), "branch"), member.val};
            if (!add_ref(metadata, ref, err)) return false;
        }
    int64_t current = integer_or(metadata->json, "current-snapshot-id", -1);
    const Ref *main_ref = metadata_ref(metadata, MAIN_BRANCH);
    if (!main_ref) return current == -1 || add_ref(metadata, (Ref){MAIN_BRANCH, current, true, NULL}, err);
    return main_ref->snapshot_id == current ||
           error_set(err, CAUSE_CORRUPT, "the main branch is not at the current snapshot");
}

static bool decode(Metadata *metadata, Error *err) {
    if (!json_parse(metadata->head.metadata, &metadata->json, err) || !decode_header(metadata, err) ||
        !decode_schemas(metadata, err) || !decode_specs(metadata, err) || !decode_snapshots(metadata, err) ||
        !decode_refs(metadata, err))
        return error_wrap(err, "%s", *metadata->head.location ? metadata->head.location : "the metadata");
    find_sort_order(metadata);
    return true;
}

uint64_t metadata_head_hash(const TableHead *head) {
    return (hash_bytes(slice_of_text(head->location)) ^ hash_bytes(head->metadata)) | 1;
}

bool metadata_load_if_changed(Catalog *catalog, const char *name, uint64_t known_hash, Metadata **out,
                              Error *err) {
    Metadata *metadata = heap_alloc(sizeof *metadata);
    metadata->arena.budget = catalog->env->budget;
    bool ok = catalog->ops->load(catalog, name, &metadata->arena, &metadata->head, err);
    bool is_known = ok && known_hash && known_hash == metadata_head_hash(&metadata->head);
    ok = ok && (is_known || decode(metadata, err));
    *out = ok && !is_known ? metadata : NULL;
    if (!*out) metadata_free(metadata);
    return ok;
}

bool metadata_load(Catalog *catalog, const char *name, Metadata **out, Error *err) {
    return metadata_load_if_changed(catalog, name, 0, out, err);
}

void metadata_free(Metadata *metadata) {
    if (!metadata) return;
    json_object_put(metadata->json);
    arena_free(&metadata->arena);
    free(metadata);
}
