#include "parquet/claims.h"

#include "parquet/bloom.h"
#include "parquet/page_header.h"
#include "parquet/thrift.h"

typedef struct {
    ByteRange offset_index, column_index, bloom_filter;
} Places;

static void decode_statistics(Cursor *c, StatedStatistics *s) {
    int bounds = 0;
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        if (f.id == 3) {
            s->has_null_count = true;
            s->null_count = thrift_size(c, f);
        } else if (f.id == 5 || f.id == 6) {
            *(f.id == 5 ? &s->max : &s->min) = thrift_binary(c, f);
            bounds++;
        } else {
            thrift_skip(c, f);
        }
    }
    s->has_bounds = bounds > 0;
}

static void decode_page_count(Cursor *c, ChunkClaims *claims) {
    uint64_t type = 0, encoding = 0, count = 0;
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        switch (f.id) {
        case 1: type = thrift_size(c, f); break;
        case 2: encoding = thrift_size(c, f); break;
        case 3: count = thrift_size(c, f); break;
        default: thrift_skip(c, f);
        }
    }
    if (type != PAGE_DATA && type != PAGE_DATA_V2) return;
    bool is_indexed = encoding == ENCODING_RLE_DICTIONARY || encoding == ENCODING_PLAIN_DICTIONARY;
    *(is_indexed ? &claims->indexed_pages : &claims->plain_pages) += count;
}

static void decode_page_counts(Cursor *c, ChunkClaims *claims) {
    ThriftField element;
    for (size_t left = thrift_list(c, &element); left; left--) decode_page_count(c, claims);
}

static void decode_metadata(Cursor *c, ChunkClaims *claims, Places *places) {
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        if (f.id == 12 && thrift_expect(c, f, THRIFT_STRUCT))
            decode_statistics(c, &claims->statistics);
        else if (f.id == 13 && thrift_expect(c, f, THRIFT_LIST))
            decode_page_counts(c, claims);
        else if (f.id == 14)
            places->bloom_filter.offset = thrift_size(c, f);
        else if (f.id == 15)
            places->bloom_filter.size = thrift_size(c, f);
        else
            thrift_skip(c, f);
    }
}

static bool decode_chunk(Slice encoded, ChunkClaims *claims, Places *places) {
    Cursor c = cursor_of(encoded);
    for (ThriftField f = {0}; thrift_next(&c, &f);) {
        switch (f.id) {
        case 3: decode_metadata(&c, claims, places); break;
        case 4: places->offset_index.offset = thrift_size(&c, f); break;
        case 5: places->offset_index.size = thrift_size(&c, f); break;
        case 6: places->column_index.offset = thrift_size(&c, f); break;
        case 7: places->column_index.size = thrift_size(&c, f); break;
        default: thrift_skip(&c, f);
        }
    }
    return !c.failed;
}

static void decode_location(Cursor *c, PageClaims *page) {
    for (ThriftField f = {0}; thrift_next(c, &f);) {
        switch (f.id) {
        case 1: page->bytes.offset = thrift_size(c, f); break;
        case 2: page->bytes.size = thrift_size(c, f); break;
        case 3: page->first_row = thrift_size(c, f); break;
        default: thrift_skip(c, f);
        }
    }
}

static bool decode_offset_index(Slice bytes, Arena *arena, ChunkClaims *claims) {
    Cursor c = cursor_of(bytes);
    for (ThriftField f = {0}, element; thrift_next(&c, &f);) {
        if (f.id != 1 || !thrift_expect(&c, f, THRIFT_LIST)) {
            thrift_skip(&c, f);
            continue;
        }
        claims->page_count = thrift_list(&c, &element);
        claims->pages = ARENA_NEW(arena, PageClaims, claims->page_count);
        for (size_t i = 0; i < claims->page_count; i++) decode_location(&c, &claims->pages[i]);
    }
    return !c.failed;
}

static void decode_page_claim(Cursor *c, int32_t list_id, ThriftField element, PageClaims *page) {
    StatedStatistics *s = &page->statistics;
    if (list_id == 1) {
        page->is_all_null = cursor_u8(c) == THRIFT_TRUE;
        s->has_bounds = !page->is_all_null;
    } else if (list_id == 5) {
        s->has_null_count = true;
        s->null_count = thrift_size(c, element);
    } else {
        *(list_id == 2 ? &s->min : &s->max) = thrift_binary(c, element);
    }
}

static bool decode_column_index(Slice bytes, ChunkClaims *claims) {
    Cursor c = cursor_of(bytes);
    for (ThriftField f = {0}, element; thrift_next(&c, &f);) {
        if (f.id == 4) {
            claims->has_ordered_bounds = thrift_integer(&c, f) != 0;
            continue;
        }
        if (f.type != THRIFT_LIST || f.id < 1 || f.id > 5) {
            thrift_skip(&c, f);
            continue;
        }
        if (thrift_list(&c, &element) != claims->page_count) return false;
        for (size_t i = 0; i < claims->page_count; i++)
            decode_page_claim(&c, f.id, element, &claims->pages[i]);
    }
    return !c.failed;
}

static bool read_place(const ParquetFile *file, ByteRange place, Arena *arena, Slice *out, Error *err) {
    *out = (Slice){0};
    if (place.size == 0) return true;
    Buffer scratch = {0};
    bool ok = parquet_read_range(file, place, &scratch, out, err);
    if (ok) *out = arena_copy(arena, *out);
    buffer_free(&scratch);
    return ok;
}

bool claims_read(const ParquetFile *file, const ParquetChunk *chunk, Arena *arena, ChunkClaims *out,
                 Error *err) {
    *out = (ChunkClaims){0};
    Places places = {0};
    Slice offsets, columns, bloom;
    bool is_whole = decode_chunk(chunk->encoded, out, &places);
    if (!read_place(file, places.offset_index, arena, &offsets, err) ||
        !read_place(file, places.column_index, arena, &columns, err) ||
        !read_place(file, places.bloom_filter, arena, &bloom, err))
        return false;
    if (is_whole && (!offsets.size || decode_offset_index(offsets, arena, out)) &&
        (!columns.size || decode_column_index(columns, out)) &&
        (!bloom.size || bloom_decode(bloom, &out->bloom_bits)))
        return true;
    return error_set(err, CAUSE_CORRUPT, "%s: a page index or bloom filter is damaged", file->path);
}
