#include "base/deflate.h"

#include <libdeflate.h>

#include "base/budget.h"
#include "base/units.h"

// Metadata is compressed on the way to a commit, where time decides races; higher levels save little on it.
#define LEVEL 1

bool deflate_expand(DeflateFraming framing, Slice compressed, size_t limit_bytes, Buffer *out, Error *err) {
    struct libdeflate_decompressor *decompressor = heap_checked(libdeflate_alloc_decompressor());
    enum libdeflate_result result;
    size_t room = MIN(limit_bytes, MAX(out->capacity / 2, compressed.size * 8 + 4 * KIB));
    for (;; room = MIN(limit_bytes, room * 4)) {
        uint8_t *into = buffer_reuse(out, room);
        result = (framing == DEFLATE_GZIP ? libdeflate_gzip_decompress : libdeflate_deflate_decompress)(
            decompressor, compressed.data, compressed.size, into, room, &out->size);
        if (result != LIBDEFLATE_INSUFFICIENT_SPACE || room == limit_bytes) break;
    }
    libdeflate_free_decompressor(decompressor);
    if (result == LIBDEFLATE_SUCCESS) return true;
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return error_set(err, CAUSE_LIMIT, "it expands past the limit of %s", size_format(limit_bytes).text);
    return error_set(err, CAUSE_CORRUPT, "the %s data is damaged or cut short",
                     framing == DEFLATE_GZIP ? "gzip" : "deflate");
}

void deflate_compress(DeflateFraming framing, Slice plain, Buffer *out) {
    struct libdeflate_compressor *compressor = heap_checked(libdeflate_alloc_compressor(LEVEL));
    size_t room = libdeflate_gzip_compress_bound(compressor, plain.size);
    uint8_t *into = buffer_room(out, room);
    out->size += (framing == DEFLATE_GZIP ? libdeflate_gzip_compress : libdeflate_deflate_compress)(
        compressor, plain.data, plain.size, into, room);
    libdeflate_free_compressor(compressor);
}
