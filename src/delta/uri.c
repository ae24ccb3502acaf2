#include "delta/uri.h"

#include <ctype.h>

#include "base/text.h"
#include "store/location.h"
#include "store/store.h"

static bool is_absolute(const char *uri) {
    if (uri[0] == '/') return true;
    if (!isalpha((unsigned char)uri[0])) return false;
    while (isalnum((unsigned char)*uri) || *uri == '+' || *uri == '-' || *uri == '.') uri++;
    return text_starts_with(uri, ":/");
}

// A "%" that starts no escape stands for itself, as early writers left it.
static void decode_in_place(char *text) {
    text = strchrnul(text, '%');
    char *out = text;
    for (; *text; text++, out++) {
        int high = *text == '%' ? hex_digit_value((uint8_t)text[1]) : -1;
        int low = high >= 0 ? hex_digit_value((uint8_t)text[2]) : -1;
        *out = *text;
        if (low < 0) continue;
        *out = (char)(high << 4 | low);
        text += 2;
    }
    *out = '\0';
}

bool uri_is_valid(Slice uri) {
    if (!uri.size || memchr(uri.data, '\0', uri.size)) return false;
    // Few paths hold any escape, and a search for one byte is many times faster.
    return !memchr(uri.data, '%', uri.size) || !memmem(uri.data, uri.size, "%00", 3);
}

bool uri_is_plain(Slice uri) {
    typedef int8_t Block __attribute__((vector_size(16)));
    if (uri.size < sizeof(Block)) return false;
    Block odd = {0}, block;
    for (size_t at = 0; at < uri.size; at += sizeof block) {
        memcpy(&block, uri.data + MIN(at, uri.size - sizeof block), sizeof block);
        odd |= (block <= 0) | (block == '%');
    }
    return !(load_u64(&odd) | load_u64((const uint8_t *)&odd + sizeof(uint64_t)));
}

// As in Spark, "/x" and "//bucket/x" take what they lack from the folder's URL.
static char *complete(char *path, const char *folder, Arena *arena) {
    const char *slashes = path[0] == '/' && path_is_remote(folder) ? strstr(folder, "//") : NULL;
    if (!slashes) return path;
    const char *end = path[1] == '/' ? slashes : strchrnul(slashes + 2, '/');
    return arena_printf(arena, "%.*s%s", (int)(end - folder), folder, path);
}

const char *uri_resolve(const char *folder, Slice uri, Arena *arena) {
    // Nearly every path is relative and has no escape.
    size_t size = strlen(folder);
    if (size && folder[size - 1] != '/' && uri_is_plain(uri) && uri.data[0] != '/' &&
        !memchr(uri.data, ':', uri.size)) {
        char *joined = ARENA_NEW(arena, char, size + 1 + uri.size + 1),
             *slash = mempcpy(joined, folder, size);
        *slash = '/';
        memcpy(slash + 1, uri.data, uri.size);
        return joined;
    }
    char *path = arena_text(arena, uri);
    bool stands_alone = is_absolute(path);
    decode_in_place(path);
    if (!stands_alone) return path_join(arena, folder, path);
    path = complete(path, folder, arena);
    const char *local = path_local(path);
    if (local) return local;
    // Writers differ in s3, s3a and s3n, and a file must have one spelling for conflicts to be seen.
    const char *rest = location_key_below(path, folder);
    return rest && *rest != '/' ? path_join(arena, folder, rest) : path;
}

static bool starts_with(Slice text, const char *prefix) {
    return text.size >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

Slice uri_identity(Slice uri) {
    size_t scheme_size = 0;
    if (starts_with(uri, "file:///"))
        scheme_size = strlen("file://");
    else if (starts_with(uri, "file:/"))
        scheme_size = strlen("file:");
    return slice_of(uri.data + scheme_size, uri.size - scheme_size);
}
