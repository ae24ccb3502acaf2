// memory_store.c: an input's files, and a store that holds them.
#include "base/buffer.h"
#include "base/map.h"
#include "base/text.h"
#include "fuzz.h"

#define MODIFIED_MS (FUZZ_NOW_MS / 2)

static Slice take_until(Cursor *c, const char *mark) {
    Cursor ahead = *c;
    Slice rest = cursor_rest(&ahead);
    const uint8_t *found = rest.size ? memmem(rest.data, rest.size, mark, strlen(mark)) : NULL;
    Slice taken = cursor_take(c, found ? (size_t)(found - rest.data) : rest.size);
    cursor_take(c, found ? strlen(mark) : 0);
    return taken;
}

InputFiles input_split(Slice input, Arena *arena) {
    InputFiles files = {0};
    Cursor c = cursor_of(input);
    for (take_until(&c, FILE_MARK); cursor_left(&c);) {
        const char *path = arena_text(arena, take_until(&c, "\n"));
        LIST_PUSH(arena, &files, (InputFile){path, arena_copy(arena, take_until(&c, FILE_MARK))});
    }
    return files;
}

typedef struct {
    Store base;
    Arena *arena;
    InputFiles files;
} MemoryStore;

typedef struct {
    StoreWriter base;
    Store *store;
    const char *path;
    Buffer bytes;
} MemoryWriter;

static InputFile *find(Store *base, const char *path) {
    const InputFiles *files = &((MemoryStore *)base)->files;
    for (size_t i = 0; i < files->count; i++)
        if (strcmp(files->items[i].path, path) == 0) return &files->items[i];
    return NULL;
}

static bool absent(const char *path, Error *err) {
    return error_set(err, CAUSE_NOT_FOUND, "%s: no such file", path);
}

// What follows the folder and its slash, or NULL.
static const char *name_below(const InputFile *file, const char *folder) {
    return text_starts_with(file->path, folder) && file->path[strlen(folder)] == '/'
               ? file->path + strlen(folder) + 1
               : NULL;
}

static void read_submit(Store *store, ReadBatch *batch) {
    (void)store, (void)batch;
}

static bool read_wait(Store *store, ReadBatch *batch, Error *err) {
    for (StoreRead *read = batch->reads; read < batch->reads + batch->count; read++) {
        const InputFile *file = find(store, read->path);
        if (!file) return absent(read->path, err);
        read->file_size = file->bytes.size;
        read->got = read->offset < read->file_size ? MIN(read->size, read->file_size - read->offset) : 0;
        if (read->got) memcpy(read->into, file->bytes.data + read->offset, read->got);
    }
    return true;
}

static bool look(Store *base, const char *path, FileInfo *out, Error *err) {
    const InputFiles *files = &((MemoryStore *)base)->files;
    const InputFile *file = find(base, path);
    *out = (FileInfo){path_name(path), file ? file->bytes.size : 0, MODIFIED_MS, .identity = 1};
    for (size_t i = 0; !file && i < files->count; i++)
        out->is_folder |= name_below(&files->items[i], path) != NULL;
    return file || out->is_folder || absent(path, err);
}

static bool list(Store *base, const char *folder, FileVisitor *visit, void *context, Error *err) {
    const MemoryStore *store = (MemoryStore *)base;
    Map seen = {.arena = store->arena};
    for (size_t i = 0; i < store->files.count; i++) {
        const InputFile *file = &store->files.items[i];
        const char *rest = name_below(file, folder);
        if (!rest || !*rest || *rest == '/') continue;
        Slice name = slice_of(rest, strcspn(rest, "/"));
        FileInfo info = {arena_text(store->arena, name), file->bytes.size, MODIFIED_MS, .identity = 1,
                         .is_folder = rest[name.size] == '/'};
        bool is_new;
        map_insert(&seen, name, &is_new);
        if (is_new && !visit(context, &info, err)) return false;
    }
    return seen.entries.count || absent(folder, err);
}

static CommitOutcome put(Store *base, const char *path, Slice bytes, PutMode mode, Error *err) {
    MemoryStore *store = (MemoryStore *)base;
    InputFile *taken = find(base, path);
    if (taken && mode == PUT_IF_ABSENT) {
        error_set(err, CAUSE_CONFLICT, "%s exists", path);
        return COMMIT_REJECTED;
    }
    InputFile file = {arena_strdup(store->arena, path), arena_copy(store->arena, bytes)};
    if (taken)
        *taken = file;
    else
        LIST_PUSH(store->arena, &store->files, file);
    return COMMIT_LANDED;
}

static CommitOutcome publish(Store *store, const char *draft, const char *path, Error *err) {
    const InputFile *file = find(store, draft);
    assert(file);
    return put(store, path, file->bytes, PUT_IF_ABSENT, err);
}

static bool append(StoreWriter *writer, Slice bytes, Error *err) {
    (void)err;
    buffer_append(&((MemoryWriter *)writer)->bytes, bytes);
    return true;
}

static void abandon(StoreWriter *writer) {
    buffer_free(&((MemoryWriter *)writer)->bytes);
}

static bool finish(StoreWriter *base, Error *err) {
    MemoryWriter *writer = (MemoryWriter *)base;
    CommitOutcome outcome =
        put(writer->store, writer->path, buffer_slice(&writer->bytes), PUT_IF_ABSENT, err);
    abandon(base);
    return outcome == COMMIT_LANDED;
}

static bool create(Store *store, const char *path, StoreWriter **out, Error *err) {
    (void)err;
    Arena *arena = ((MemoryStore *)store)->arena;
    MemoryWriter *writer = ARENA_NEW(arena, MemoryWriter, 1);
    *writer = (MemoryWriter){{append, finish, abandon}, store, .path = arena_strdup(arena, path)};
    *out = &writer->base;
    return true;
}

Store *memory_store_new(InputFiles files, Arena *arena) {
    static const StoreOps OPS = {read_submit, read_wait, look, list, create, put, .publish = publish};
    MemoryStore *store = ARENA_NEW(arena, MemoryStore, 1);
    *store = (MemoryStore){{&OPS}, .arena = arena};
    for (size_t i = 0; i < files.count; i++) LIST_PUSH(arena, &store->files, files.items[i]);
    return &store->base;
}
