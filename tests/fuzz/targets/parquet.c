// parquet.c: footers with the indexes that they point to, and pages with their codecs and encodings.
#include <snappy-c.h>

#include "../fuzz.h"
#include "base/text.h"
#include "parquet/claims.h"
#include "parquet/codec_snappy.h"
#include "parquet/encoding.h"
#include "parquet/page_reader.h"
#include "parquet/rows.h"

#define PAGE_BYTES MIB

static void read_rows(const Trial *trial, const ParquetFile *file, const ParquetNode *leaf) {
    RowReader *reader = row_reader_new(file, leaf, PAGE_BYTES);
    ParquetRow row;
    for (uint64_t i = 0;
         i < MIN(file->rows, 200) && survived(trial, row_reader_next(reader, &row, trial->err)); i++)
        touch(row.entries[row.count - 1].value);
    row_reader_free(reader);
}

static bool read_pages(const Trial *trial, const ParquetFile *file, size_t group, const ParquetNode *leaf) {
    PageReader *reader = page_reader_new(PAGE_BYTES);
    page_reader_start(reader, file, group, leaf, 0);
    const Page *page;
    bool ok;
    while ((ok = survived(trial, page_reader_next(reader, &page, trial->err))) && page)
        for (size_t i = 0; i < MIN(page->values.count, 64); i++)
            touch(selection_at(page->values, page->values.count - 1 - i));
    page_reader_free(reader);
    return ok;
}

// Twice, so that dictionaries are merged and the second footer borrows the first one's schema.
static void rewrite_twice_over(const Trial *trial, const InputFile *input) {
    Source source = {input->path, input->bytes.size, .rows = -1};
    RewriteTask task = {.sources = (Source[]){source, source}, .source_count = 2, .output_folder = "/out"};
    exercise_engine(trial, NULL, &task, &(RewriteResult){0});
}

static bool open_input(const Trial *trial, const InputFile *input, ParquetFile *file) {
    return survived(trial,
                    parquet_open_resident(input->path, input->bytes, NULL, trial->arena, file, trial->err));
}

void fuzz_parquet_footers(const Trial *trial) {
    const InputFile *input = trial->files.items;
    ParquetFile file;
    if (!input || !open_input(trial, input, &file)) return;
    for (size_t leaf = 0; leaf < file.schema.leaf_count; leaf++) {
        touch(slice_of_text(parquet_column_name(file.schema.leaves[leaf]).text));
        for (size_t group = 0; group < file.row_group_count; group++) {
            const ParquetChunk *chunk = &file.row_groups[group].chunks[leaf];
            survived(trial, claims_read(&file, chunk, trial->arena, &(ChunkClaims){0}, trial->err));
        }
    }
    if (text_ends_with(input->path, ".rewritten")) rewrite_twice_over(trial, input);
}

static void compare_with_the_library(const Trial *trial, Slice stream) {
    Cursor header = cursor_of(stream);
    size_t size = cursor_varint(&header), their_size = size;
    if (size > 64 * KIB) return;
    uint8_t *ours = ARENA_NEW(trial->arena, uint8_t, size);
    char *theirs = ARENA_NEW(trial->arena, char, size);
    if (!snappy_stream_decode(stream, ours, size)) return;
    assert(snappy_uncompress((const char *)stream.data, stream.size, theirs, &their_size) == SNAPPY_OK);
    assert(their_size == size && memcmp(ours, theirs, size) == 0);
}

// A byte each for the type, the encoding and the count, and then values that no length frames.
static void decode_bare_values(const Trial *trial, Slice bytes) {
    Cursor c = cursor_of(bytes);
    ParquetNode leaf = {.physical = cursor_u8(&c) % (PHYSICAL_FIXED + 1), .fixed_size = 5};
    int32_t encoding = cursor_u8(&c);
    size_t count = cursor_u8(&c);
    ValueDecoder decoder = {.limit_bytes = 4 * KIB};
    Values values;
    if (survived(trial, values_decode(&decoder, &leaf, encoding, &c, count, &values, trial->err)))
        for (size_t i = 0; i < count; i++)
            touch(selection_at((Selection){.values = &values, .count = count}, i));
    value_decoder_free(&decoder);
}

void fuzz_parquet_pages(const Trial *trial) {
    const InputFile *input = trial->files.items;
    ParquetFile file;
    if (!input) return;
    if (strcmp(input->path, "snappy") == 0) {
        compare_with_the_library(trial, input->bytes);
    } else if (strcmp(input->path, "values") == 0) {
        decode_bare_values(trial, input->bytes);
    } else if (open_input(trial, input, &file)) {
        if (text_ends_with(input->path, ".windowed")) file.resident = (Slice){0}, file.store = trial->store;
        for (size_t leaf = 0; leaf < file.schema.leaf_count; leaf++) {
            for (size_t group = 0; group < file.row_group_count; group++)
                if (!read_pages(trial, &file, group, file.schema.leaves[leaf])) return;
            read_rows(trial, &file, file.schema.leaves[leaf]);
        }
        if (text_ends_with(input->path, ".rewritten")) rewrite_twice_over(trial, input);
    }
}
