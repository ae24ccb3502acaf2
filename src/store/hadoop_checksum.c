#include "store/hadoop_checksum.h"

#include <libdeflate.h>

#include "base/text.h"

#define BYTES_PER_CHECKSUM 512
#define CHECKSUM_BYTES_MAX MIB

const char *hadoop_checksum_path(const char *path, Arena *arena) {
    const char *name = path_name(path);
    return arena_printf(arena, "%.*s.%s.crc", (int)(name - path), path, name);
}

bool hadoop_checksum_is_path(const char *path) {
    const char *name = path_name(path);
    return name[0] == '.' && strlen(name) > strlen("..crc") && text_ends_with(name, ".crc");
}

const char *hadoop_checksum_subject(const char *checksum_path, Arena *arena) {
    const char *name = path_name(checksum_path);
    return arena_printf(arena, "%.*s%.*s", (int)(name - checksum_path), checksum_path,
                        (int)(strlen(name) - strlen("..crc")), name + 1);
}

// A magic, the bytes per checksum, and the checksums.
static Slice encode(Slice contents, Arena *arena) {
    size_t count = 2 + (contents.size + BYTES_PER_CHECKSUM - 1) / BYTES_PER_CHECKSUM;
    uint32_t *words = ARENA_NEW(arena, uint32_t, count);
    words[0] = load_u32("crc");
    words[1] = __builtin_bswap32(BYTES_PER_CHECKSUM);
    Cursor in = cursor_of(contents);
    for (size_t i = 2; i < count; i++) {
        Slice part = cursor_take(&in, MIN(cursor_left(&in), BYTES_PER_CHECKSUM));
        words[i] = __builtin_bswap32(libdeflate_crc32(0, part.data, part.size));
    }
    return slice_of(words, count * sizeof *words);
}

bool hadoop_checksum_is_stale(Store *store, const char *path, Slice contents, bool *is_stale, Error *err) {
    *is_stale = false;
    if (path_is_remote(path)) return true;  // Only Hadoop's local file system reads them.
    Arena arena = {0};
    Slice stored = {0};
    bool ok =
        store_read_all(store, hadoop_checksum_path(path, &arena), CHECKSUM_BYTES_MAX, &arena, &stored, err) ||
        err->cause == CAUSE_NOT_FOUND;
    *is_stale = stored.size && !slice_equal(stored, encode(contents, &arena));
    arena_free(&arena);
    return ok;
}

static bool replace(Store *store, const char *path, const Slice *contents, Error *err) {
    if (path_is_remote(path)) return true;
    Arena arena = {0};
    const char *checksum = hadoop_checksum_path(path, &arena);
    Slice bytes = contents ? encode(*contents, &arena) : slice_of_text("");
    bool exists = false;
    bool ok = store_exists(store, checksum, &exists, err) &&
              (!exists || store_put(store, checksum, bytes, PUT_REPLACE, err) == COMMIT_LANDED);
    arena_free(&arena);
    return ok;
}

bool hadoop_checksum_refresh(Store *store, const char *path, Slice contents, Error *err) {
    return replace(store, path, &contents, err);
}

bool hadoop_checksum_void(Store *store, const char *path, Error *err) {
    return replace(store, path, NULL, err);
}
