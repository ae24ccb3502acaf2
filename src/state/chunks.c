#include "state/chunks.h"

#include <zstd.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "state/sql.h"
#include "store/store.h"

#define CHUNK_BYTES (64 * KIB)
#define UNPACKED_BYTES_MAX (16 * MIB)
#define NAMES_PER_WORD 4

// A name sets six bits of one word, which lets about one chunk in 250 be unpacked in vain.
static uint64_t bits_of(uint64_t hash) {
    uint64_t bits = 0;
    for (int i = 0; i < 6; i++, hash >>= 6) bits |= (uint64_t)1 << (hash & 63);
    return bits;
}

static size_t word_of(uint64_t hash, size_t words) {
    return (size_t)((hash >> 36) * words >> 28);
}

static uint64_t hash_name(const char *path) {
    return hash_bytes(slice_of_text(path_name(path)));
}

static bool may_hold(Slice names, uint64_t hash) {
    size_t words = names.size / sizeof(uint64_t);
    if (!words) return true;
    return (~load_u64(names.data + word_of(hash, words) * sizeof(uint64_t)) & bits_of(hash)) == 0;
}

typedef struct {
    Query insert;
    ChunkKey key;
    ZSTD_CCtx *compressor;
    Buffer records, hashes, previous_path;
    Buffer names, packed;
} Writer;

static Slice build_filter(Writer *writer) {
    size_t count = writer->hashes.size / sizeof(uint64_t), words = count / NAMES_PER_WORD + 1;
    uint64_t *filter = buffer_reuse(&writer->names, words * sizeof(uint64_t));
    memset(filter, 0, writer->names.size);
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = load_u64(writer->hashes.data + i * sizeof hash);
        filter[word_of(hash, words)] |= bits_of(hash);
    }
    return buffer_slice(&writer->names);
}

static bool flush_chunk(Writer *writer, Error *err) {
    if (!writer->records.size) return true;
    size_t room = ZSTD_compressBound(writer->records.size);
    size_t size = ZSTD_compress2(writer->compressor, buffer_reuse(&writer->packed, room), room,
                                 writer->records.data, writer->records.size);
    if (ZSTD_isError(size)) {
        error_set(err, CAUSE_STORAGE, "state file %s: cannot compress a list of files: %s",
                  writer->insert.state->path, ZSTD_getErrorName(size));
        return sql_blame_state(err);
    }
    const ChunkKey *key = &writer->key;
    Slice names = build_filter(writer);
    writer->records.size = writer->hashes.size = writer->previous_path.size = 0;
    return query_run(&writer->insert,
                     ARGS(sql_optional(key->run), sql_optional(key->plan), sql_int(key->list),
                          sql_int(key->number), sql_blob(names),
                          sql_blob(slice_of(writer->packed.data, size))),
                     err);
}

static size_t shared_size(Slice a, Slice b) {
    size_t size = 0, limit = MIN(a.size, b.size);
    while (size + 8 <= limit && load_u64(a.data + size) == load_u64(b.data + size)) size += 8;
    while (size < limit && a.data[size] == b.data[size]) size++;
    return size;
}

// A record: how much of the previous path starts this one, the rest of the path, the figures, the note. Texts
// have their size in front, and end in NUL; a note of size 0 is none.
static bool write_file(void *context, const ListedFile *file, Error *err) {
    Writer *writer = context;
    Buffer *out = &writer->records;
    Slice path = slice_of(file->path, strlen(file->path) + 1);
    Slice note = slice_of(file->note, file->note ? strlen(file->note) + 1 : 0);
    size_t shared = shared_size(path, buffer_slice(&writer->previous_path));
    buffer_varint(out, shared);
    buffer_varint(out, path.size - shared);
    buffer_append(out, slice_of(path.data + shared, path.size - shared));
    buffer_varint(out, file->kind);
    buffer_zigzag(out, file->size_bytes);
    buffer_zigzag(out, file->modified_ms);
    buffer_varint(out, file->identity);
    buffer_varint(out, note.size);
    buffer_append(out, note);
    memcpy(buffer_reuse(&writer->previous_path, path.size - 1), path.data, path.size - 1);
    buffer_u64(&writer->hashes, hash_name(file->path));
    return out->size < CHUNK_BYTES || flush_chunk(writer, err);
}

bool chunks_write(State *state, ChunkKey key, FileSource files, Error *err) {
    Writer writer = {
        .insert = query_start(
            state, "INSERT INTO chunks (run, plan, list, number, names, records) VALUES (?, ?, ?, ?, ?, ?)",
            NULL),
        .key = key,
        .compressor = heap_checked(ZSTD_createCCtx()),
    };
    ZSTD_CCtx_setParameter(writer.compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(writer.compressor, ZSTD_c_checksumFlag, 1);
    bool ok = files.each(files.source, write_file, &writer, err) && flush_chunk(&writer, err);
    ok = query_end(&writer.insert, ok, err);
    ZSTD_freeCCtx(writer.compressor);
    Buffer *buffers[] = {&writer.records, &writer.hashes, &writer.previous_path, &writer.names,
                         &writer.packed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buffer_free(buffers[i]);
    return ok;
}

static bool is_text(Slice bytes) {
    return bytes.size > 0 && bytes.data[bytes.size - 1] == '\0';
}

// `path` holds the previous record's.
static bool decode_file(Cursor *in, Buffer *path, ListedFile *out) {
    uint64_t shared = cursor_varint(in);
    Slice rest = cursor_take(in, cursor_varint(in));
    uint64_t kind = cursor_varint(in);
    out->size_bytes = cursor_zigzag(in);
    out->modified_ms = cursor_zigzag(in);
    out->identity = cursor_varint(in);
    Slice note = cursor_take(in, cursor_varint(in));
    if (in->failed || shared > path->size || kind >= FILE_KIND_COUNT || !is_text(rest) ||
        (note.size && !is_text(note)))
        return false;
    path->size = shared;
    buffer_append(path, rest);
    out->path = (const char *)path->data;
    out->kind = (FileKind)kind;
    out->note = (const char *)note.data;
    return true;
}

static bool unpack(Slice packed, Buffer *out) {
    unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.size);
    return size <= UNPACKED_BYTES_MAX &&
           ZSTD_decompress(buffer_reuse(out, size), size, packed.data, packed.size) == size;
}

bool chunks_read(State *state, ChunkKey key, const char *name, ListedFileVisitor *visit, void *context,
                 Error *err) {
    Query query = query_start(
        state,
        "SELECT names, records FROM chunks WHERE run IS ? AND plan IS ? AND list = ? AND number = ?"
        " ORDER BY id",
        ARGS(sql_optional(key.run), sql_optional(key.plan), sql_int(key.list), sql_int(key.number)));
    Buffer records = {0}, path = {0};
    bool ok = true, is_sound = true;
    while (ok && is_sound && query_next(&query)) {
        Slice names = query_blob(&query);
        if (name && !may_hold(names, hash_name(name))) continue;
        is_sound = unpack(query_blob(&query), &records);
        for (Cursor in = cursor_of(buffer_slice(&records)); ok && is_sound && cursor_left(&in);) {
            ListedFile file;
            is_sound = decode_file(&in, &path, &file);
            if (is_sound && (!name || strcmp(path_name(file.path), name) == 0))
                ok = visit(context, &file, err);
        }
    }
    buffer_free(&records);
    buffer_free(&path);
    return query_end(&query, ok, err) && (is_sound || sql_damaged(state, "a list of files is damaged", err));
}

bool chunks_search(State *state, const char *name, Arena *arena, ChunkKeys *out, Error *err) {
    *out = (ChunkKeys){0};
    uint64_t hash = hash_name(name);
    Query query = query_start(
        state,
        "SELECT run, list, number, names FROM chunks WHERE run IS NOT NULL ORDER BY run, plan, list, number",
        NULL);
    while (query_next(&query)) {
        ChunkKey key = {.run = query_int(&query)};
        key.list = (ChunkList)query_int(&query);
        key.number = query_int(&query);
        const ChunkKey *last = out->count ? &out->items[out->count - 1] : NULL;
        if (last && last->run == key.run && last->list == key.list && last->number == key.number) continue;
        if (may_hold(query_blob(&query), hash)) LIST_PUSH(arena, out, key);
    }
    return query_end(&query, true, err);
}
