// codec.h: page compression. Each thread keeps its own library contexts.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_GZIP,
    CODEC_LZO,  // Recognised, to be refused by name.
    CODEC_BROTLI,
    CODEC_LZ4,  // Written with Hadoop's framing; read with or without.
    CODEC_ZSTD,
    CODEC_LZ4_RAW,
    CODEC_COUNT,
} Codec;

// Levels of dredge's own, below any that a library has.
enum {
    LEVEL_STORE = INT32_MIN,  // zstd and snappy: the bytes as they are.
    LEVEL_ENTROPY_ONLY,       // zstd: next to no search for matches.
    LEVEL_SKIPPING,           // zstd: a search in steps, which suits values of a fixed size.
    SNAPPY_LEVEL_JSON,        // The values are JSON objects, much alike.
};

// Takes the enum's names without CODEC_, "uncompressed" and "lz4raw", in any letter case. Fails with
// CAUSE_INVALID.
MUST_USE bool codec_parse(const char *name, Codec *out, Error *err);

// Fails unless exactly `size` bytes come out.
MUST_USE bool codec_decompress(Codec codec, Slice compressed, uint8_t *into, size_t size, Error *err);
// Appends to `out`. Level 0 is dredge's default for the codec.
MUST_USE bool codec_compress(Codec codec, int level, Slice plain, Buffer *out, Error *err);
// Appends one standard stream that decompresses to `prefix` and then the `plain_size` bytes that `compressed`
// holds, without recompressing them. Returns false, with `out` unchanged, where the codec does not allow it.
bool codec_prepend(Codec codec, Slice prefix, Slice compressed, size_t plain_size, Buffer *out);
// The same for a stream that holds nothing but `plain`, uncompressed.
bool codec_store(Codec codec, Slice plain, Buffer *out);
