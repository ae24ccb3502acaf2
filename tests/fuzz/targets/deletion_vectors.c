// deletion_vectors.c: Roaring bitmaps in Delta's frames and in Puffin's, and Iceberg's position delete files.
#include <libdeflate.h>

#include "../fuzz.h"
#include "base/positions.h"
#include "delta/vector.h"
#include "iceberg/position_reader.h"

#define DATA_PATH "/t/data.parquet"
#define VECTOR_PATH "/t/vector"
#define SOURCE_ROWS ((int64_t)1 << 33)

static void check_ascending(void *context, uint32_t position) {
    int64_t *previous = context;
    assert(position > *previous);
    *previous = position;
}

// As the engine uses it.
static void check_encoded(const Trial *trial, Slice encoded, uint64_t count) {
    Positions *positions = positions_new();
    Cursor bytes = cursor_of(encoded);
    assert(positions_decode(positions, &bytes, trial->err) && positions_count(positions) == count);
    uint64_t end = positions_end(positions);
    positions_each(positions, end - MIN(end, 1000), end, check_ascending, &(int64_t){-1});
    positions_free(positions);
}

static void read_as_delta(const Trial *trial, const char *type, Slice place, size_t size, uint64_t count) {
    VectorDescriptor vector = {slice_of_text(type), place, NOT_GIVEN, (int64_t)size, (int64_t)count};
    Slice encoded;
    if (survived(trial,
                 vector_read(trial->store, "/t", &vector, NOT_GIVEN, trial->arena, &encoded, trial->err)))
        check_encoded(trial, encoded, count);
}

static void read_as_iceberg(const Trial *trial, const DeleteFile *file) {
    FileDeletes deletes = {.own = {&file, 1, 1}, .vector = file->kind == DELETES_BY_VECTOR ? file : NULL};
    Source source = {DATA_PATH, .rows = SOURCE_ROWS};
    PositionReader reader;
    position_reader_init(&reader, trial->env, trial->store);
    bool ok = position_reader_apply(&reader, &deletes, &(DataRecord){.path_hash = path_hash(DATA_PATH)},
                                    &source, 1, trial->arena, trial->err);
    if (survived(trial, ok) && source.deleted_count)
        check_encoded(trial, source.deleted, source.deleted_count);
    position_reader_free(&reader);
}

// What a descriptor must say for the bitmap to be accepted.
static uint64_t count_positions(Slice bitmap) {
    enum { MAGIC_BYTES = 4, NATIVE_HEADER_BYTES = 12 };
    Positions *positions = positions_new();
    Cursor wide = cursor_of(bitmap), native = wide;
    cursor_take(&wide, MAGIC_BYTES);
    cursor_take(&native, NATIVE_HEADER_BYTES);
    bool ok = positions_decode_wide(positions, &wide, &(Error){0}) ||
              positions_decode(positions, &native, &(Error){0});
    uint64_t count = ok ? positions_count(positions) : 0;
    positions_free(positions);
    return count;
}

// Both formats frame a bitmap with its length and checksum, and Delta's files start with a version.
static void read_stored(const Trial *trial, Slice file, uint64_t count) {
    enum { FRAME_BYTES = 9 };
    if (file.size < FRAME_BYTES) return;
    assert(store_put(trial->store, VECTOR_PATH, file, PUT_REPLACE, trial->err) == COMMIT_LANDED);
    read_as_delta(trial, "p", slice_of_text(VECTOR_PATH), file.size - FRAME_BYTES, count);
    read_as_iceberg(trial, &(DeleteFile){DELETES_BY_VECTOR, VECTOR_PATH, DATA_PATH, .offset = 1,
                                         .size_bytes = file.size - 1, .rows = count});
}

static void frame_and_read(const Trial *trial, Slice bitmap) {
    Buffer file = {0};
    buffer_u8(&file, 1);
    buffer_u32(&file, __builtin_bswap32((uint32_t)bitmap.size));
    buffer_append(&file, bitmap);
    buffer_u32(&file, __builtin_bswap32(libdeflate_crc32(0, bitmap.data, bitmap.size)));
    read_stored(trial, buffer_slice(&file), count_positions(bitmap));
    buffer_free(&file);
}

void fuzz_deletion_vectors(const Trial *trial) {
    const InputFile *input = trial->files.items;
    ParquetFile file;
    if (!input) return;
    Slice bytes = input->bytes;
    if (strcmp(input->path, "bitmap") == 0)
        frame_and_read(trial, bytes);
    else if (strcmp(input->path, "framed") == 0)
        read_stored(trial, bytes, 3);
    else if (strlen(input->path) == 1)
        read_as_delta(trial, input->path, bytes, bytes.size / 5 * 4, 3);
    else if (parquet_open_resident("", bytes, NULL, trial->arena, &file, trial->err) &&
             file.rows <= FUZZ_ROWS_MAX)
        read_as_iceberg(trial, &(DeleteFile){DELETES_BY_POSITION, input->path, .size_bytes = bytes.size});
}
