#include "iceberg/manifest_proof.h"

#include "base/hash.h"

static uint64_t fold(uint64_t hash, uint64_t value) {
    return hash_mix(hash ^ value) + 1;
}

static uint64_t hash_other(Cursor *bytes, const AvroType *type);

// The same for every encoding of a value. Column metrics are most of an entry, so their kinds take no call.
static ALWAYS_INLINE uint64_t hash_next(Cursor *bytes, const AvroType *type) {
    if (type->kind == AVRO_INT || type->kind == AVRO_LONG) return fold(1, (uint64_t)cursor_zigzag(bytes));
    if (type->kind == AVRO_BYTES) return hash_bytes(cursor_take(bytes, (uint64_t)cursor_zigzag(bytes)));
    return hash_other(bytes, type);
}

// Fields go by id, and a null field is as none.
static ALWAYS_INLINE uint64_t hash_record(Cursor *bytes, const AvroType *type) {
    uint64_t hash = 1;
    for (size_t i = 0; i < type->member_count; i++) {
        uint64_t field = hash_next(bytes, type->members[i].type);
        if (field) hash += fold(field, (uint64_t)type->members[i].id);
    }
    return hash;
}

static uint64_t hash_other(Cursor *bytes, const AvroType *type) {
    AvroValue value = avro_value_read(bytes, type);
    if (value.kind == AVRO_NULL) return 0;
    if (avro_is_bytes(&value)) return hash_bytes(value.bytes);
    if (value.kind != AVRO_RECORD) return fold(1, (uint64_t)value.integer);
    Cursor record = cursor_of(value.bytes);
    return hash_record(&record, value.type);
}

static uint64_t hash_array(const AvroValue *array) {
    if (array->kind == AVRO_NULL) return 0;
    uint64_t hash = 1;
    AvroItems items = {.bytes = cursor_of(array->bytes)};
    while (avro_items_next(&items)) {
        const AvroType *type = array->type->members[0].type;
        hash = fold(hash, type->kind == AVRO_RECORD ? hash_record(&items.bytes, type)
                                                    : hash_next(&items.bytes, type));
    }
    return hash;
}

static uint64_t hash_text(const char *text) {
    return text ? hash_bytes(slice_of_text(text)) : 0;
}

void entry_digest_add(EntryDigest *digest, const ManifestFile *file, const ManifestEntry *entry) {
    int64_t first_row_id = entry->rows ? entry->first_row_id : UNSET;  // An empty file's may be the next one.
    struct {
        int64_t numbers[11];
        uint64_t hashes[4], arrays[ARRAY_COUNT];
    } fields = {
        {file->spec_id, entry->content, entry->rows, entry->size_bytes, entry->snapshot_id, entry->sequence,
         entry->file_sequence, first_row_id, entry->sort_order_id, entry->vector_offset, entry->vector_bytes},
        {hash_text(entry->path), hash_text(entry->format), hash_text(entry->referenced_path),
         hash_bytes(entry->tuple)},
        {0},
    };
    for (EntryArray array = 0; array < ARRAY_COUNT; array++)
        fields.arrays[array] = hash_array(&entry->arrays[array]);
    XXH128_hash_t hash = XXH3_128bits(&fields, sizeof fields);
    entry_digest_merge(digest, &(EntryDigest){1, (Uint128)hash.high64 << 64 | hash.low64});
}

void entry_digest_merge(EntryDigest *digest, const EntryDigest *other) {
    digest->entries += other->entries;
    digest->sum += other->sum;
}

bool proof_blame(Error *err) {
    if (err->cause == CAUSE_CORRUPT || err->cause == CAUSE_UNSUPPORTED || err->cause == CAUSE_NOT_FOUND)
        err->cause = CAUSE_UNPROVEN;
    return false;
}

typedef struct {
    const ManifestFile *file;
    int64_t first_new_row_id;
    EntryDigest digest;
    int64_t rows, min_sequence;
} Reading;

typedef struct {
    const ManifestReader *reader;
    Reading *readings;
} Proof;

static bool take_entry(void *context, const ManifestEntry *entry, Error *err) {
    Reading *reading = context;
    if (entry->status != STATUS_EXISTING)
        return error_set(err, CAUSE_UNPROVEN, "it has %s as added or deleted", entry->path);
    ManifestEntry old = *entry;
    if (old.first_row_id >= reading->first_new_row_id) old.first_row_id = UNSET;
    entry_digest_add(&reading->digest, reading->file, &old);
    reading->rows += entry->rows;
    reading->min_sequence = MIN(reading->min_sequence, entry->sequence);
    return true;
}

static bool read_back(void *context, size_t index, Error *err) {
    const Proof *proof = context;
    Reading *reading = &proof->readings[index];
    const ManifestFile *file = reading->file;
    FileInfo info;
    if (!manifest_stream(proof->reader, file, take_entry, reading, err) ||
        !store_stat(proof->reader->store, file->path, &info, err))
        return proof_blame(err);
    if (info.size_bytes == (uint64_t)file->size_bytes && reading->rows == file->rows[STATUS_EXISTING] &&
        reading->min_sequence == file->min_sequence)
        return true;
    return error_set(err, CAUSE_UNPROVEN, "manifest %s has not the listed size, rows or sequence numbers",
                     file->path);
}

bool manifests_prove(const ManifestReader *reader, const ManifestList *manifests, int64_t first_new_row_id,
                     const EntryDigest *expected, Error *err) {
    Arena arena = {.budget = reader->env->budget};
    Proof proof = {reader, ARENA_NEW(&arena, Reading, manifests->count)};
    for (size_t i = 0; i < manifests->count; i++)
        proof.readings[i] = (Reading){&manifests->items[i], first_new_row_id, .min_sequence = INT64_MAX};
    bool ok = pool_for(reader->env->pool, manifests->count, read_back, &proof, err);
    EntryDigest found = {0};
    for (size_t i = 0; i < manifests->count; i++) entry_digest_merge(&found, &proof.readings[i].digest);
    arena_free(&arena);
    if (!ok || (found.entries == expected->entries && found.sum == expected->sum)) return ok;
    return error_set(err, CAUSE_UNPROVEN,
                     "the %" PRIu64 " entries of the new manifests differ from the %" PRIu64 " of the old",
                     found.entries, expected->entries);
}

static bool is_as_meant(int64_t read, int64_t meant) {
    return meant == UNSET || read == meant;
}

// Of the fields that the specification has. A new list drops any other, as Iceberg's own writer does.
static uint64_t hash_summaries(const AvroValue *array) {
    enum { CONTAINS_NULL = 509, LOWER_BOUND, UPPER_BOUND, CONTAINS_NAN = 518 };
    static const int32_t IDS[] = {CONTAINS_NULL, CONTAINS_NAN, LOWER_BOUND, UPPER_BOUND};
    uint64_t hash = 1;
    AvroItems items = {.bytes = cursor_of(array->bytes)};
    while (avro_items_next(&items)) {
        AvroValue summary = avro_value_read(&items.bytes, array->type->members[0].type);
        for (size_t i = 0; summary.kind == AVRO_RECORD && i < COUNT_OF(IDS); i++) {
            AvroValue field = {0};
            Cursor bytes = cursor_of(summary.bytes);
            avro_fields_read(&bytes, summary.type, &(AvroFields){&field, IDS[i], 1, AVRO_NO_ID});
            uint64_t flag = field.kind == AVRO_NULL ? 2 : field.integer != 0;
            hash = fold(hash, avro_is_bytes(&field) ? hash_bytes(field.bytes) : flag);
        }
    }
    return hash;
}

static bool has_same_summaries(const AvroValue *read, AvroValue meant) {
    if (read->kind != AVRO_ARRAY || meant.kind != AVRO_ARRAY) return meant.kind == read->kind;
    if (!meant.type) meant.type = read->type;
    return hash_summaries(read) == hash_summaries(&meant);
}

static bool is_same_row(const ManifestFile *read, const ManifestFile *meant) {
    return strcmp(read->path, meant->path) == 0 && read->size_bytes == meant->size_bytes &&
           read->spec_id == meant->spec_id && read->holds_deletes == meant->holds_deletes &&
           read->snapshot_id == meant->snapshot_id && read->min_sequence == meant->min_sequence &&
           is_as_meant(read->sequence, meant->sequence) &&
           is_as_meant(read->first_row_id, meant->first_row_id) &&
           memcmp(read->files, meant->files, sizeof read->files) == 0 &&
           memcmp(read->rows, meant->rows, sizeof read->rows) == 0 &&
           has_same_summaries(&read->partition_summaries, meant->partition_summaries);
}

bool manifest_list_prove(const ManifestList *read, const ManifestList *meant, Error *err) {
    if (read->count != meant->count)
        return error_set(err, CAUSE_UNPROVEN, "the new manifest list has %zu rows instead of %zu",
                         read->count, meant->count);
    for (size_t i = 0; i < meant->count; i++)
        if (!is_same_row(&read->items[i], &meant->items[i]))
            return error_set(err, CAUSE_UNPROVEN, "the new manifest list misdescribes %s",
                             meant->items[i].path);
    return true;
}
