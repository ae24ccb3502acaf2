// metadata.h: one version of a table's metadata JSON. Read-only once loaded, until a commit edits `json`.
#pragma once

#include "catalog/catalog.h"
#include "iceberg/spec.h"

// An id, count or sequence number that is absent.
#define UNSET INT64_MIN
#define MAIN_BRANCH "main"
#define NAME_MAPPING_KEY "schema.name-mapping.default"

// The arrays that list statistics files.
extern const char *const STATISTICS_KEYS[2];

typedef struct {
    int64_t id, parent_id;
    int64_t sequence, timestamp_ms;
    json_object *json, *summary;  // The summary may be NULL.
} Snapshot;
typedef LIST(const Snapshot *) SnapshotList;

typedef struct {
    const char *name;
    int64_t snapshot_id;
    bool is_branch;
    json_object *json;  // NULL where the file leaves main implied.
} Ref;

typedef struct {
    Arena arena;
    TableHead head;
    json_object *json;
    int format_version;
    const char *uuid;  // Empty in some v1 tables.
    const char *location;
    int64_t last_sequence, last_updated_ms, next_row_id;
    LIST(Schema) schemas;  // The current one, and then the others from the newest.
    LIST(Spec) specs;
    json_object *sort_order;  // The default one; NULL if it has no fields.
    int64_t sort_order_id;
    LIST(Snapshot) snapshots;  // As the file lists them.
    Map snapshot_indices;
    LIST(Ref) refs;  // With main, even where the file leaves it implied.
} Metadata;

// Refuses format versions above 3 and encrypted tables.
MUST_USE bool metadata_load(Catalog *catalog, const char *name, Metadata **out, Error *err);
// Gives NULL, without parsing, if the newest version is still the one with this hash.
MUST_USE bool metadata_load_if_changed(Catalog *catalog, const char *name, uint64_t known_hash,
                                       Metadata **out, Error *err);
uint64_t metadata_head_hash(const TableHead *head);  // Never 0.
void metadata_free(Metadata *metadata);              // Accepts NULL.

// Each gives NULL if there is none.
const Snapshot *metadata_snapshot(const Metadata *metadata, int64_t id);
const Snapshot *metadata_snapshot_of(const Metadata *metadata, json_object *entry);  // By its "snapshot-id".
const Ref *metadata_ref(const Metadata *metadata, const char *name);
const Spec *metadata_spec(const Metadata *metadata, int64_t id);
const char *metadata_setting(const Metadata *metadata, const char *key);
// Whether both have the same value for the property, or neither has any.
bool metadata_same_setting(const Metadata *a, const Metadata *b, const char *key);

// All of them, the oldest first.
SnapshotList metadata_snapshots_by_age(const Metadata *metadata, Arena *arena);
// The snapshot and its ancestors, up to the first that is not listed, or `limit` in all.
SnapshotList metadata_ancestry(const Metadata *metadata, const Snapshot *tip, size_t limit, Arena *arena);

// By a ref's name or a snapshot's id. Fails with CAUSE_NOT_FOUND.
MUST_USE bool metadata_find_version(const Metadata *metadata, const char *version, const Snapshot **out,
                                    Error *err);
// "main", "branch staging" or "tag audit".
const char *ref_label(const Ref *ref, Arena *arena);
// A count from the summary, or UNSET.
int64_t snapshot_figure(const Snapshot *snapshot, const char *key);

static inline const char *number_text(Arena *arena, int64_t number) {
    return arena_printf(arena, "%" PRId64, number);
}
