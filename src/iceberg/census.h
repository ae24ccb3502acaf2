// census.h: the little that must be remembered of a manifest's live entries to validate a commit.
//
// Manifests never change, so each is counted once. An attempt to commit then reads only what other writers
// have added, which keeps it short enough to win against a busy one.
#pragma once

#include "base/hash.h"
#include "iceberg/manifest.h"
#include "iceberg/partitions.h"

// A live data file. It is also the payload of a DataFile.
typedef struct {
    uint64_t path_hash;
    int64_t sequence, file_sequence, first_row_id;
    uint64_t partition;
} DataRecord;

typedef enum { DELETES_BY_POSITION, DELETES_BY_VECTOR, DELETES_BY_EQUALITY } DeleteKind;

// A live delete file or deletion vector.
typedef struct {
    DeleteKind kind;
    const char *path;
    const char *target;           // The one data file that it can name, or NULL.
    const char *foreign_format;   // Its format, if dredge cannot read that.
    uint64_t offset, size_bytes;  // For a vector: where it lies in its file.
    uint64_t rows;
    int64_t sequence;
    uint32_t partition;
    bool is_global;          // Equality deletes of an unpartitioned spec apply to every partition.
    const int32_t *key_ids;  // Ascending.
    size_t key_count;
    uint64_t fingerprint;  // Of its path, offset and sequence number.
} DeleteFile;

// What snapshot summaries add up.
typedef enum {
    TALLY_DATA_FILES,
    TALLY_RECORDS,
    TALLY_BYTES,
    TALLY_DELETE_FILES,  // The sum of the next three.
    TALLY_POSITION_FILES,
    TALLY_VECTORS,
    TALLY_EQUALITY_FILES,
    TALLY_POSITION_DELETES,
    TALLY_EQUALITY_DELETES,
    TALLY_COUNT,
} TallyKind;

typedef struct {
    uint64_t of[TALLY_COUNT];
} Tally;

void tally_entry(Tally *tally, const ManifestEntry *entry);
void tally_add(Tally *tally, const Tally *other);

typedef struct {
    ManifestFile file;
    size_t count;  // Of the live entries, which one of the two arrays holds in the manifest's order.
    DataRecord *data;
    DeleteFile *deletes;
    Tally live;
    int64_t least_next_row_id;  // Past the first id of each live file that has rows.
} Census;
typedef LIST(const Census *) CensusList;

// Censuses by manifest. They live in the map's arena.
typedef struct Censuses Censuses;
struct Censuses {
    Map by_manifest;
    Partitions *partitions;
    const Censuses *older;  // Consulted first; may be NULL.
};

static inline uint64_t path_hash(const char *path) {
    return hash_bytes(slice_of_text(path));
}

// Counts a manifest that has been read, with its arrays if it holds deletes.
MUST_USE bool census_of_manifest(Censuses *censuses, const Manifest *manifest, const Census **out,
                                 Error *err);
// Adds the censuses of the list's data manifests, or of its delete manifests, reading those not yet counted.
MUST_USE bool census_collect(Censuses *censuses, const ManifestReader *reader, const ManifestList *manifests,
                             bool of_deletes, Arena *arena, CensusList *out, Error *err);
