#include "parquet/file.h"

#include "base/units.h"
#include "parquet/thrift.h"

enum { MAGIC_BYTES = 4, TAIL_BYTES = 8 };
enum { CHUNK_ENTRY_BYTES_MIN = 8 };
// Rows cost time even where no column of them is read, and then no page bears the count out.
#define FILE_ROWS_MAX ((uint64_t)1 << 36)

typedef struct {
    Cursor bytes;
    Arena *arena;
    ParquetFile *file;
    uint64_t data_end;    // Where the footer starts.
    const char *refusal;  // Valid, but not supported.
    bool exceeds_memory;
} FooterDecoder;

static void decode_column_metadata(FooterDecoder *d, const ParquetNode *leaf, ParquetChunk *chunk) {
    Cursor *c = &d->bytes;
    int64_t physical = -1, data_offset = 0, dictionary_offset = 0;
    uint64_t codec = 0;
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        switch (f.id) {
        case 1: physical = thrift_integer(c, f); break;
        case 4: codec = thrift_size(c, f); break;
        case 5: chunk->level_count = thrift_size(c, f); break;
        case 6: chunk->uncompressed_bytes = thrift_size(c, f); break;
        case 7: chunk->bytes.size = thrift_size(c, f); break;
        case 9: data_offset = thrift_integer(c, f); break;
        case 11: dictionary_offset = thrift_integer(c, f); break;
        default: thrift_skip(c, f);
        }
    }
    if (codec >= CODEC_COUNT) d->refusal = "a compression codec that dredge does not know";
    chunk->codec = codec < CODEC_COUNT ? (Codec)codec : CODEC_NONE;
    // Some writers record an offset of 0 for a page that they did not write.
    bool has_dictionary = dictionary_offset > 0 && (dictionary_offset < data_offset || data_offset == 0);
    chunk->bytes.offset = (uint64_t)(has_dictionary ? dictionary_offset : data_offset);
    if (chunk->level_count == 0) chunk->bytes = (ByteRange){0};
    if (physical != leaf->physical || chunk->bytes.offset > d->data_end ||
        chunk->bytes.size > d->data_end - chunk->bytes.offset)
        c->failed = true;
}

static void decode_chunk(FooterDecoder *d, const ParquetNode *leaf, ParquetChunk *chunk) {
    Cursor *c = &d->bytes;
    size_t start = c->offset;
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        if (f.id == 8 || f.id == 9) d->refusal = "encrypted columns";
        if (f.id == 1) {
            if (thrift_binary(c, f).size) d->refusal = "columns stored in other files";
        } else if (f.id == 3 && thrift_expect(c, f, THRIFT_STRUCT)) {
            decode_column_metadata(d, leaf, chunk);
        } else {
            thrift_skip(c, f);
        }
    }
    if (!c->failed) chunk->encoded = slice_of(c->bytes.data + start, c->offset - start);
}

// Every real entry of the footer's lists takes several bytes, which bounds what a damaged count can allocate.
static size_t decode_struct_list(Cursor *c, ThriftField field, size_t entry_bytes_min) {
    ThriftField element;
    size_t count = thrift_expect(c, field, THRIFT_LIST) ? thrift_list(c, &element) : 0;
    if (count && (element.type != THRIFT_STRUCT || count > cursor_left(c) / entry_bytes_min))
        c->failed = true;
    return c->failed ? 0 : count;
}

// An entry can take ten times as much as its bytes. Small lists are left to the caller's look at the budget.
static size_t count_within_memory(FooterDecoder *d, size_t count, size_t item_bytes) {
    if (count * item_bytes <= MAX(budget_left(d->arena->budget), MIB)) return count;
    d->exceeds_memory = d->bytes.failed = true;
    return 0;
}

static size_t count_row_groups(FooterDecoder *d, ThriftField field) {
    size_t leaves = d->file->schema.leaf_count;
    size_t count = decode_struct_list(&d->bytes, field, MAX(4, leaves * CHUNK_ENTRY_BYTES_MIN));
    return count_within_memory(d, count, sizeof(ParquetRowGroup) + leaves * sizeof(ParquetChunk));
}

static void decode_row_group(FooterDecoder *d, ParquetRowGroup *group) {
    Cursor *c = &d->bytes;
    const ParquetSchema *schema = &d->file->schema;
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        if (f.id == 1 && !group->chunks) {
            if (decode_struct_list(c, f, CHUNK_ENTRY_BYTES_MIN) != schema->leaf_count) c->failed = true;
            if (c->failed) return;
            group->chunks = ARENA_NEW(d->arena, ParquetChunk, schema->leaf_count);
            for (size_t i = 0; i < schema->leaf_count; i++)
                decode_chunk(d, schema->leaves[i], &group->chunks[i]);
        } else if (f.id == 3) {
            group->rows = thrift_size(c, f);
        } else {
            thrift_skip(c, f);
        }
    }
    group->first_row = d->file->rows;
    d->file->rows += group->rows;
    if (!group->chunks || d->file->rows > INT64_MAX) c->failed = true;
    for (size_t i = 0; i < schema->leaf_count && !c->failed; i++) {
        uint64_t levels = group->chunks[i].level_count;
        if (levels < group->rows || (levels > group->rows && !schema->leaves[i]->max_rep)) c->failed = true;
    }
}

static void decode_property(Cursor *c, KeyValue *property) {
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        if (f.id == 1)
            property->key = thrift_binary(c, f);
        else if (f.id == 2)
            property->value = thrift_binary(c, f);
        else
            thrift_skip(c, f);
    }
}

static bool decode_schema(Cursor *c, const ParquetSchema *likely, Arena *arena, ParquetSchema *out,
                          Error *err) {
    Cursor after = *c;
    if (!likely || !slice_equal(cursor_take(&after, likely->encoded.size), likely->encoded))
        return parquet_schema_decode(c, arena, out, err);
    *c = after;
    *out = *likely;
    return true;
}

static bool decode_footer(Slice footer, const ParquetSchema *likely, Arena *arena, ParquetFile *file,
                          Error *err) {
    FooterDecoder d = {
        cursor_of(footer), arena, file, file->size_bytes - TAIL_BYTES - footer.size, NULL, false};
    Cursor *c = &d.bytes;
    file->footer_bytes = footer.size;
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        if (f.id == 2 && !file->schema.root && thrift_expect(c, f, THRIFT_LIST)) {
            if (!decode_schema(c, likely, arena, &file->schema, err)) return false;
        } else if (f.id == 3 && f.type == THRIFT_I64) {
            file->stated_rows = (uint64_t)cursor_zigzag(c);
        } else if (f.id == 4 && file->schema.root && !file->row_groups) {
            file->row_group_count = count_row_groups(&d, f);
            file->row_groups = ARENA_NEW(arena, ParquetRowGroup, file->row_group_count);
            for (size_t i = 0; i < file->row_group_count && !c->failed; i++)
                decode_row_group(&d, &file->row_groups[i]);
        } else if (f.id == 5) {
            file->property_count = count_within_memory(&d, decode_struct_list(c, f, 3), sizeof(KeyValue));
            file->properties = ARENA_NEW(arena, KeyValue, file->property_count);
            for (size_t i = 0; i < file->property_count; i++) decode_property(c, &file->properties[i]);
        } else {
            if (f.id == 8) d.refusal = "encrypted columns";
            thrift_skip(c, f);
        }
    }
    if (d.exceeds_memory) {
        error_set(err, CAUSE_LIMIT, "its footer needs more than is left of the memory limit of %s",
                  size_format(arena->budget->limit_bytes).text);
        return error_hint(err, "raise --memory");
    }
    if (d.refusal) return error_set(err, CAUSE_UNSUPPORTED, "the file has %s", d.refusal);
    if (c->failed || !file->row_groups)
        return error_set(err, CAUSE_CORRUPT, "the Parquet footer is damaged at its byte %zu", c->offset);
    return file->rows <= FILE_ROWS_MAX || error_set(err, CAUSE_LIMIT, "the file has more than 2^36 rows");
}

// `tail` is any end of the file.
static bool decode_footer_size(Slice tail, uint64_t file_size, size_t *footer_size, Error *err) {
    if (file_size < MAGIC_BYTES + TAIL_BYTES)
        return error_set(err, CAUSE_CORRUPT, "%" PRIu64 " bytes are too few for a Parquet file", file_size);
    assert(tail.data && tail.size >= TAIL_BYTES);
    Cursor c = {.bytes = tail, .offset = tail.size - TAIL_BYTES};
    *footer_size = cursor_u32(&c);
    Slice magic = cursor_rest(&c);
    if (slice_is(magic, "PARE")) return error_set(err, CAUSE_UNSUPPORTED, "the Parquet file is encrypted");
    if (!slice_is(magic, "PAR1"))
        return error_set(err, CAUSE_CORRUPT, "no Parquet footer: the file is truncated, or of another kind");
    if (*footer_size > file_size - MAGIC_BYTES - TAIL_BYTES)
        return error_set(err, CAUSE_CORRUPT, "the Parquet footer claims to be longer than the file");
    if (*footer_size > PARQUET_FOOTER_BYTES_MAX)
        return error_set(err, CAUSE_LIMIT, "the Parquet footer is over %" PRIu64 " MiB",
                         PARQUET_FOOTER_BYTES_MAX / MIB);
    return true;
}

static Slice footer_of(Slice tail, size_t footer_size) {
    return slice_of(tail.data + tail.size - TAIL_BYTES - footer_size, footer_size);
}

bool parquet_check_read(const StoreRead *read, uint64_t size_bytes, Error *err) {
    if (read->file_size == size_bytes && read->got == read->size) return true;
    return error_set(err, CAUSE_CORRUPT, "%s: the file has %" PRIu64 " bytes instead of %" PRIu64 "%s",
                     read->path, read->file_size, size_bytes,
                     read->file_size < size_bytes ? ": it is truncated" : "");
}

static bool read_into(const ParquetFile *file, ByteRange range, uint8_t *into, Slice *out, Error *err) {
    StoreRead read = {.path = file->path, .offset = range.offset, .size = range.size, .into = into};
    *out = slice_of(into, range.size);
    return store_read(file->store, &read, 1, err) && parquet_check_read(&read, file->size_bytes, err);
}

static bool read_long_footer(const ParquetFile *file, size_t size, Arena *arena, Slice *footer, Error *err) {
    if (size > budget_left(arena->budget) / 2) {  // Decoding it takes about as much again.
        error_set(err, CAUSE_LIMIT, "%s: its footer of %s does not fit in the memory limit of %s", file->path,
                  size_format(size).text, size_format(arena->budget->limit_bytes).text);
        return error_hint(err, "raise --memory");
    }
    ByteRange range = {file->size_bytes - TAIL_BYTES - size, size};
    return read_into(file, range, arena_alloc(arena, size, 1), footer, err);
}

static bool read_footer(ParquetFile *file, Arena *arena, Buffer *scratch, Slice *footer, Error *err) {
    ByteRange range = {.size = MIN(file->size_bytes, PARQUET_TAIL_BYTES)};
    range.offset = file->size_bytes - range.size;
    Slice tail = {0};
    size_t size = 0;
    if (!parquet_read_range(file, range, scratch, &tail, err)) return false;
    if (!decode_footer_size(tail, file->size_bytes, &size, err)) return error_wrap(err, "%s", file->path);
    if (range.offset == 0) {
        file->resident = arena_copy(arena, tail);
        *footer = footer_of(file->resident, size);
    } else if (size + TAIL_BYTES <= tail.size) {
        *footer = arena_copy(arena, footer_of(tail, size));
    } else {
        return read_long_footer(file, size, arena, footer, err);
    }
    return true;
}

bool parquet_open(Store *store, const char *path, uint64_t size_bytes, Arena *arena, ParquetFile *out,
                  Error *err) {
    return parquet_open_whole(store, path, size_bytes, 0, arena, out, err);
}

bool parquet_open_whole(Store *store, const char *path, uint64_t size_bytes, uint64_t whole_bytes_max,
                        Arena *arena, ParquetFile *out, Error *err) {
    if (size_bytes == PARQUET_SIZE_UNKNOWN) {
        FileInfo info;
        if (!store_stat(store, path, &info, err)) return false;
        size_bytes = info.size_bytes;
    }
    *out = (ParquetFile){.store = store, .path = path, .size_bytes = size_bytes};
    if (size_bytes && size_bytes <= whole_bytes_max && path_is_remote(path)) {
        Slice bytes;
        return read_into(out, (ByteRange){0, size_bytes}, arena_alloc(arena, size_bytes, 1), &bytes, err) &&
               parquet_open_resident(path, bytes, NULL, arena, out, err);
    }
    Buffer scratch = {0};
    Slice footer = {0};
    bool ok = read_footer(out, arena, &scratch, &footer, err);
    buffer_free(&scratch);
    return ok && (decode_footer(footer, NULL, arena, out, err) || error_wrap(err, "%s", path));
}

bool parquet_open_resident(const char *path, Slice bytes, const ParquetSchema *likely, Arena *arena,
                           ParquetFile *out, Error *err) {
    *out = (ParquetFile){.path = path, .size_bytes = bytes.size, .resident = bytes};
    size_t size = 0;
    if (!decode_footer_size(bytes, bytes.size, &size, err) ||
        !decode_footer(footer_of(bytes, size), likely, arena, out, err))
        return error_wrap(err, "%s", path);
    return true;
}

uint64_t parquet_footer_memory(const ParquetFile *file) {
    size_t leaves = file->schema.leaf_count;
    return (file->resident.size ? 0 : file->footer_bytes) + leaves * sizeof(ParquetNode) +
           file->row_group_count * (sizeof(ParquetRowGroup) + leaves * sizeof(ParquetChunk));
}

static bool check_range(const ParquetFile *file, ByteRange range, Error *err) {
    return (range.offset <= file->size_bytes && range.size <= file->size_bytes - range.offset) ||
           error_set(err, CAUSE_CORRUPT, "%s: the footer points past the end of the file", file->path);
}

bool parquet_append_range(const ParquetFile *file, ByteRange range, Buffer *buffer, Error *err) {
    return check_range(file, range, err) &&
           read_into(file, range, buffer_extend(buffer, range.size), &(Slice){0}, err);
}

bool parquet_read_range(const ParquetFile *file, ByteRange range, Buffer *scratch, Slice *out, Error *err) {
    if (!check_range(file, range, err)) return false;
    if (!file->resident.size) return read_into(file, range, buffer_reuse(scratch, range.size), out, err);
    *out = slice_of(file->resident.data + range.offset, range.size);
    return true;
}

const KeyValue *parquet_property(const ParquetFile *file, const char *key) {
    for (size_t i = 0; i < file->property_count; i++)
        if (slice_is(file->properties[i].key, key)) return &file->properties[i];
    return NULL;
}
