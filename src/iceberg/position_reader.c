#include "iceberg/position_reader.h"

#include <libdeflate.h>

#include "base/positions.h"
#include "base/units.h"
#include "parquet/rows.h"
#include "store/read_ahead.h"

#define VECTOR_MAGIC 0xD1D33964U
// A vector of every second row of the largest file that dredge takes.
#define VECTOR_BYTES_MAX (513 * MIB)

// A delete file to read.
typedef struct {
    const DeleteFile *file;
    size_t source;  // The first that may need it.
    bool is_vector;
} Errand;

// The sources whose deleted positions are being gathered.
typedef struct {
    const FileDeletes *deletes;
    const DataRecord *records;
    const Source *sources;
    Positions **positions;
    Map by_hash;  // Indices of the sources without a vector.
    LIST(Errand) errands;
    size_t next;
    ReadAhead ahead;
} Gathering;

void position_reader_init(PositionReader *reader, Env *env, Store *store) {
    *reader = (PositionReader){
        .env = env, .store = store, .arena.budget = env->budget, .named_by_path.arena = &reader->arena};
    pthread_mutex_init(&reader->lock, NULL);
}

void position_reader_free(PositionReader *reader) {
    pthread_mutex_destroy(&reader->lock);
    arena_free(&reader->arena);
}

const NamedFiles *position_reader_known(PositionReader *reader, const DeleteFile *file) {
    pthread_mutex_lock(&reader->lock);
    const MapEntry *entry = map_find(&reader->named_by_path, slice_of_text(file->path));
    const NamedFiles *named = entry ? entry->pointer : NULL;
    pthread_mutex_unlock(&reader->lock);
    return named;
}

static void remember(PositionReader *reader, const DeleteFile *file, const Map *hashes) {
    pthread_mutex_lock(&reader->lock);
    MapEntry *entry = map_insert(&reader->named_by_path, slice_of_text(file->path), NULL);
    if (!entry->pointer) {
        NamedFiles *named = ARENA_NEW(&reader->arena, NamedFiles, 1);
        named->count = named->capacity = hashes->entries.count;
        named->items = ARENA_NEW(&reader->arena, uint64_t, named->count);
        for (size_t i = 0; i < named->count; i++)
            named->items[i] = load_u64(hashes->entries.items[i].key.data);
        entry->pointer = named;
    }
    pthread_mutex_unlock(&reader->lock);
}

// The index of the source with this path hash, if the delete file applies to it; otherwise SIZE_MAX.
static size_t source_named(const Gathering *gathering, const DeleteFile *file, uint64_t hash) {
    const MapEntry *entry = gathering ? map_find(&gathering->by_hash, slice_of(&hash, sizeof hash)) : NULL;
    if (!entry || file->sequence < gathering->records[entry->number].sequence) return SIZE_MAX;
    if (file->target && strcmp(file->target, gathering->sources[entry->number].path) != 0) return SIZE_MAX;
    return entry->number;
}

static Positions *positions_of(Gathering *gathering, size_t source) {
    if (!gathering->positions[source]) gathering->positions[source] = positions_new();
    return gathering->positions[source];
}

static const ParquetNode *find_column(const ParquetFile *file, int32_t id, const char *name,
                                      Physical physical) {
    const ParquetNode *root = file->schema.root;
    const ParquetNode *node =
        file->schema.has_ids ? parquet_child_by_id(root, id) : parquet_child(root, name);
    return node && node->physical == physical && node->max_rep == 0 ? node : NULL;
}

static bool beyond_the_end(const DeleteFile *file, const Source *source, int64_t position, Error *err) {
    return error_set(err, CAUSE_CORRUPT, "%s deletes row %" PRId64 " of %s, which has %" PRId64 " rows",
                     file->path, position, source->path, source->rows);
}

typedef struct {
    RowReader *paths, *positions;
    Buffer path;    // Of the previous row.
    size_t source;  // That it names.
    Map hashes;
} Scan;

static bool scan_row(Scan *scan, const DeleteFile *file, Gathering *gathering, Error *err) {
    ParquetRow path_row, position_row;
    if (!row_reader_next(scan->paths, &path_row, err) ||
        !row_reader_next(scan->positions, &position_row, err))
        return false;
    if (path_row.entries->is_null || position_row.entries->is_null)
        return error_set(err, CAUSE_CORRUPT, "%s: a position delete holds a null", file->path);
    Slice path = path_row.entries->value;
    if (!slice_equal(path, buffer_slice(&scan->path))) {
        scan->path.size = 0;
        buffer_append(&scan->path, path);
        uint64_t hash = hash_bytes(path);
        map_insert(&scan->hashes, slice_of(&hash, sizeof hash), NULL);
        if (!budget_check(scan->hashes.arena->budget, err)) return error_wrap(err, "%s", file->path);
        scan->source = source_named(gathering, file, hash);
        if (scan->source != SIZE_MAX && !slice_is(path, gathering->sources[scan->source].path))
            scan->source = SIZE_MAX;
    }
    if (!gathering || scan->source == SIZE_MAX) return true;
    int64_t position = parquet_integer(position_row.entries->value);
    const Source *source = &gathering->sources[scan->source];
    if (position < 0 || position >= source->rows) return beyond_the_end(file, source, position, err);
    if (position > UINT32_MAX)
        return error_set(err, CAUSE_LIMIT, "%s has deletes past row 2^32", source->path);
    positions_add(positions_of(gathering, scan->source), (uint32_t)position);
    return true;
}

static bool scan_rows(PositionReader *reader, const ParquetFile *parquet, const DeleteFile *file,
                      Gathering *gathering, Arena *arena, Error *err) {
    const ParquetNode *paths = find_column(parquet, DELETED_PATH_FIELD, "file_path", PHYSICAL_BYTE_ARRAY);
    const ParquetNode *positions = find_column(parquet, DELETED_POSITION_FIELD, "pos", PHYSICAL_INT64);
    if (!paths || !positions)
        return error_set(err, CAUSE_CORRUPT, "%s lacks the columns of position deletes", file->path);
    uint64_t memory_bytes = env_memory_share(reader->env) / 2;
    Scan scan = {.paths = row_reader_new(parquet, paths, memory_bytes),
                 .positions = row_reader_new(parquet, positions, memory_bytes),
                 .source = SIZE_MAX,
                 .hashes.arena = arena};
    bool ok = true;
    for (uint64_t row = 0; ok && row < parquet->rows; row++) ok = scan_row(&scan, file, gathering, err);
    if (ok && !file->target) remember(reader, file, &scan.hashes);
    row_reader_free(scan.paths);
    row_reader_free(scan.positions);
    buffer_free(&scan.path);
    return ok;
}

// `gathering` may be NULL.
static bool read_position_file(PositionReader *reader, Store *store, const DeleteFile *file,
                               Gathering *gathering, Error *err) {
    if (file->foreign_format)
        return error_set(err, CAUSE_UNSUPPORTED, "%s is in the %s format", file->path, file->foreign_format);
    Arena arena = {.budget = reader->env->budget};
    ParquetFile parquet;
    bool ok = parquet_open(store, file->path, PARQUET_SIZE_UNKNOWN, &arena, &parquet, err) &&
              scan_rows(reader, &parquet, file, gathering, &arena, err);
    arena_free(&arena);
    return ok;
}

bool position_reader_names(PositionReader *reader, const DeleteFile *file, const NamedFiles **out,
                           Error *err) {
    assert(!file->target);
    if (!position_reader_known(reader, file) && !read_position_file(reader, reader->store, file, NULL, err))
        return false;
    *out = position_reader_known(reader, file);
    return true;
}

// A big-endian length, that many bytes of a magic and a 64-bit Roaring bitmap, and their big-endian CRC-32.
static bool decode_vector(Slice bytes, uint64_t rows, Positions *positions, Error *err) {
    Cursor outer = cursor_of(bytes);
    Cursor inner = cursor_of(cursor_take(&outer, cursor_u32_big_endian(&outer)));
    uint32_t checksum = cursor_u32_big_endian(&outer);
    if (outer.failed || cursor_left(&outer)) return error_set(err, CAUSE_CORRUPT, "its length is wrong");
    if (cursor_u32_big_endian(&inner) != VECTOR_MAGIC)
        return error_set(err, CAUSE_CORRUPT, "its magic is wrong");
    if (checksum != libdeflate_crc32(0, inner.bytes.data, inner.bytes.size))
        return error_set(err, CAUSE_CORRUPT, "its checksum is wrong");
    if (!positions_decode_wide(positions, &inner, err)) return false;
    return positions_count(positions) == rows ||
           error_set(err, CAUSE_CORRUPT, "it holds %" PRIu64 " positions, but the manifest says %" PRIu64,
                     positions_count(positions), rows);
}

static bool read_vector(PositionReader *reader, Store *store, const DeleteFile *file, const Source *source,
                        Positions *positions, Error *err) {
    uint64_t limit_bytes = MIN(VECTOR_BYTES_MAX, env_memory_share(reader->env));
    if (file->size_bytes > limit_bytes) {
        error_set(err, CAUSE_LIMIT, "a deletion vector in %s takes %s, more than the limit of %s", file->path,
                  size_format(file->size_bytes).text, size_format(limit_bytes).text);
        return error_hint(err,
                          file->size_bytes > VECTOR_BYTES_MAX ? NULL : "raise --memory or lower --threads");
    }
    Buffer bytes = {0};
    StoreRead read = {.path = file->path, .offset = file->offset, .size = file->size_bytes};
    read.into = buffer_reuse(&bytes, read.size);
    bool ok = store_read(store, &read, 1, err) &&
              (decode_vector(slice_of(read.into, read.got), file->rows, positions, err) ||
               error_wrap(err, "the deletion vector at byte %" PRIu64 " of %s", file->offset, file->path));
    buffer_free(&bytes);
    if (!ok || positions_end(positions) <= (uint64_t)source->rows) return ok;
    return beyond_the_end(file, source, (int64_t)positions_end(positions) - 1, err);
}

static void list_own(Gathering *gathering, size_t source, Arena *arena) {
    const FileDeletes *deletes = &gathering->deletes[source];
    if (deletes->vector) LIST_PUSH(arena, &gathering->errands, (Errand){deletes->vector, source, true});
    for (size_t i = 0; !deletes->vector && i < deletes->own.count; i++)
        if (own_deletes_apply(deletes, deletes->own.items[i], &gathering->records[source]))
            LIST_PUSH(arena, &gathering->errands, (Errand){deletes->own.items[i], source, false});
}

static void list_shared(PositionReader *reader, Gathering *gathering, const DeleteFile *file, Arena *arena) {
    const NamedFiles *named = position_reader_known(reader, file);
    bool is_needed = !named;
    for (size_t i = 0; !is_needed && i < named->count; i++)
        is_needed = source_named(gathering, file, named->items[i]) != SIZE_MAX;
    if (is_needed) LIST_PUSH(arena, &gathering->errands, (Errand){file, 0, false});
}

static StoreRead foresee_errand(const void *context, size_t index, Arena *arena) {
    (void)arena;
    const Errand *errand = &((const Gathering *)context)->errands.items[index];
    const DeleteFile *file = errand->file;
    return (StoreRead){
        .path = file->path, .offset = errand->is_vector ? file->offset : 0, .size = file->size_bytes};
}

// Runs the errands up to the last one for `source`.
static bool gather(PositionReader *reader, Gathering *gathering, size_t source, Error *err) {
    for (; gathering->next < gathering->errands.count; gathering->next++) {
        const Errand *errand = &gathering->errands.items[gathering->next];
        if (errand->source > source) break;
        Store *store = read_ahead_advance(&gathering->ahead, gathering->next, 1);
        if (errand->is_vector ? !read_vector(reader, store, errand->file, &gathering->sources[source],
                                             positions_of(gathering, source), err)
                              : !read_position_file(reader, store, errand->file, gathering, err))
            return false;
    }
    return true;
}

bool position_reader_apply(PositionReader *reader, const FileDeletes *deletes, const DataRecord *records,
                           Source *sources, size_t count, Arena *arena, Error *err) {
    Arena scratch = {.budget = reader->env->budget};
    Gathering gathering = {deletes, records, sources, ARENA_NEW(&scratch, Positions *, count),
                           .by_hash.arena = &scratch};
    DeleteSpan shared = {0};
    for (size_t i = 0; i < count; i++) {
        if (deletes[i].vector || (!deletes[i].own.count && !deletes[i].positions.count)) continue;
        map_insert(&gathering.by_hash, slice_of(&records[i].path_hash, sizeof(uint64_t)), NULL)->number = i;
        if (deletes[i].positions.count > shared.count) shared = deletes[i].positions;
    }
    for (size_t i = 0; i < shared.count; i++) list_shared(reader, &gathering, shared.files[i], &scratch);
    for (size_t i = 0; i < count; i++) list_own(&gathering, i, &scratch);
    gathering.ahead = read_ahead_start(reader->env, reader->store, sources[0].path, gathering.errands.count,
                                       foresee_errand, &gathering);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok = ok && gather(reader, &gathering, i, err) && budget_check(arena->budget, err);
        Positions *positions = gathering.positions[i];
        sources[i].deleted_count = ok && positions ? positions_count(positions) : 0;
        if (sources[i].deleted_count) sources[i].deleted = positions_encode(positions, arena);
        positions_free(positions);
    }
    read_ahead_end(&gathering.ahead);
    arena_free(&scratch);
    return ok;
}
