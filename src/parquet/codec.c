#include "parquet/codec.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <pthread.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <strings.h>
#define ZSTD_STATIC_LINKING_ONLY  // For the name of one parameter; a library without it just refuses it.
#include <zstd.h>

#include "base/budget.h"
#include "parquet/codec_snappy.h"
#include "parquet/codec_snappy_json.h"

// On column data the higher levels cost much time and save few bytes.
enum { ZSTD_LEVEL = 1, GZIP_LEVEL = 4, BROTLI_LEVEL = 4 };
// At a negative level zstd steps over about that many bytes in its search for a match.
enum { ZSTD_SKIPPING_LEVEL = -3, ZSTD_ENTROPY_LEVEL = -1000 };
// Hadoop's LZ4 reader has a fixed buffer of 256 KiB, which a block must fit compressed and not.
#define HADOOP_BLOCK_BYTES (128 * KIB)

static const char *const NAMES[CODEC_COUNT] = {"none",   "snappy", "gzip", "lzo",
                                               "brotli", "lz4",    "zstd", "lz4_raw"};

static const char *codec_name(Codec codec) {
    return NAMES[codec];
}

bool codec_parse(const char *name, Codec *out, Error *err) {
    if (strcasecmp(name, "uncompressed") == 0) name = NAMES[CODEC_NONE];
    if (strcasecmp(name, "lz4raw") == 0) name = NAMES[CODEC_LZ4_RAW];
    for (Codec codec = 0; codec < CODEC_COUNT; codec++) {
        if (codec == CODEC_LZO || strcasecmp(name, NAMES[codec]) != 0) continue;
        *out = codec;
        return true;
    }
    error_set(err, CAUSE_INVALID, "cannot write the codec \"%s\"", name);
    return error_hint(err, "the codecs are zstd, snappy, gzip, brotli, lz4, lz4_raw and none");
}

typedef struct {
    ZSTD_CCtx *zstd_encoder;
    ZSTD_DCtx *zstd_decoder;
    struct libdeflate_compressor *gzip_encoder;
    struct libdeflate_decompressor *gzip_decoder;
    int gzip_level;
} Contexts;

static pthread_key_t contexts_key;

static void contexts_free(void *pointer) {
    Contexts *contexts = pointer;
    ZSTD_freeCCtx(contexts->zstd_encoder);
    ZSTD_freeDCtx(contexts->zstd_decoder);
    libdeflate_free_compressor(contexts->gzip_encoder);
    libdeflate_free_decompressor(contexts->gzip_decoder);
    free(contexts);
}

static void contexts_key_create(void) {
    int failed = pthread_key_create(&contexts_key, contexts_free);
    assert(!failed);
}

static Contexts *thread_contexts(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local Contexts *contexts;
    if (contexts) return contexts;
    pthread_once(&once, contexts_key_create);
    contexts = heap_alloc(sizeof *contexts);
    pthread_setspecific(contexts_key, contexts);
    return contexts;
}

// The pages of small files are often too short to compress, and setting up the decoder is then most of the
// cost.
static bool is_short_stored_frame(Slice in, size_t size) {
    enum { HEADER_BYTES = 9, SINGLE_SEGMENT = 0x20, LAST_RAW_BLOCK = 1 };
    return size <= UINT8_MAX && in.size == HEADER_BYTES + size && load_u32(in.data) == ZSTD_MAGICNUMBER &&
           in.data[4] == SINGLE_SEGMENT &&
           load_u32(in.data + 5) == (size | (size << 3 | LAST_RAW_BLOCK) << 8);
}

static bool zstd_decode(Slice in, uint8_t *into, size_t size) {
    if (is_short_stored_frame(in, size)) {
        memcpy(into, in.data + in.size - size, size);
        return true;
    }
    Contexts *contexts = thread_contexts();
    if (!contexts->zstd_decoder) contexts->zstd_decoder = ZSTD_createDCtx();
    return contexts->zstd_decoder &&
           ZSTD_decompressDCtx(contexts->zstd_decoder, into, size, in.data, in.size) == size;
}

// A page may hold several gzip members. Some old writers used zlib's framing instead.
static bool gzip_decode(Slice in, uint8_t *into, size_t size) {
    Contexts *contexts = thread_contexts();
    if (!contexts->gzip_decoder) contexts->gzip_decoder = libdeflate_alloc_decompressor();
    struct libdeflate_decompressor *decoder = contexts->gzip_decoder;
    if (!decoder) return false;
    if (in.data[0] != 0x1F) return !libdeflate_zlib_decompress(decoder, in.data, in.size, into, size, NULL);
    for (size_t done = 0, used, made; done < size; done += made) {
        if (libdeflate_gzip_decompress_ex(decoder, in.data, in.size, into + done, size - done, &used, &made))
            return false;
        in = slice_of(in.data + used, in.size - used);
    }
    return true;
}

static int lz4_decode_block(Slice in, uint8_t *into, size_t room) {
    return in.size ? LZ4_decompress_safe((const char *)in.data, (char *)into, (int)in.size, (int)room) : -1;
}

// Blocks, each its plain size and then compressed pieces with their sizes, all big-endian.
static bool hadoop_lz4_decode(Slice in, uint8_t *into, size_t size) {
    Cursor c = cursor_of(in);
    size_t done = 0;
    while (cursor_left(&c) && !c.failed) {
        size_t block_end = done + cursor_u32_big_endian(&c);
        if (block_end > size) return false;
        while (done < block_end) {
            int made =
                lz4_decode_block(cursor_take(&c, cursor_u32_big_endian(&c)), into + done, block_end - done);
            if (made <= 0) return false;
            done += (size_t)made;
        }
    }
    return !c.failed && done == size;
}

static bool decode(Codec codec, Slice in, uint8_t *into, size_t size) {
    size_t made = size;
    switch (codec) {
    case CODEC_NONE:
        if (in.size == size) memcpy(into, in.data, size);
        return in.size == size;
    case CODEC_SNAPPY: return snappy_stream_decode(in, into, size);
    case CODEC_GZIP: return gzip_decode(in, into, size);
    case CODEC_BROTLI:
        return BrotliDecoderDecompress(in.size, in.data, &made, into) == BROTLI_DECODER_RESULT_SUCCESS &&
               made == size;
    case CODEC_LZ4: return hadoop_lz4_decode(in, into, size) || lz4_decode_block(in, into, size) == (int)size;
    case CODEC_ZSTD: return zstd_decode(in, into, size);
    case CODEC_LZ4_RAW: return lz4_decode_block(in, into, size) == (int)size;
    default: return false;
    }
}

bool codec_decompress(Codec codec, Slice compressed, uint8_t *into, size_t size, Error *err) {
    if (codec == CODEC_LZO) return error_set(err, CAUSE_UNSUPPORTED, "the LZO codec is not supported");
    assert(size <= INT32_MAX && compressed.size <= INT32_MAX);
    if (size == 0 || (compressed.size && decode(codec, compressed, into, size))) return true;
    return error_set(err, CAUSE_CORRUPT, "a page's %s data is damaged", codec_name(codec));
}

// Each encoder writes past the buffer's size and returns the bytes made, or 0.

static size_t zstd_encode(int level, Slice in, Buffer *out) {
    Contexts *contexts = thread_contexts();
    if (!contexts->zstd_encoder) contexts->zstd_encoder = ZSTD_createCCtx();
    if (!contexts->zstd_encoder) return 0;
    size_t room = ZSTD_compressBound(in.size);
    bool is_own_level = level == LEVEL_ENTROPY_ONLY || level == LEVEL_SKIPPING;
    if (is_own_level) level = level == LEVEL_SKIPPING ? ZSTD_SKIPPING_LEVEL : ZSTD_ENTROPY_LEVEL;
    ZSTD_CCtx_setParameter(contexts->zstd_encoder, ZSTD_c_compressionLevel, level);
    // Negative levels turn the entropy coder off unless told otherwise; 1 is "on" and 0 "automatic".
    ZSTD_CCtx_setParameter(contexts->zstd_encoder, ZSTD_c_literalCompressionMode, is_own_level);
    size_t made = ZSTD_compress2(contexts->zstd_encoder, buffer_room(out, room), room, in.data, in.size);
    return ZSTD_isError(made) ? 0 : made;
}

static size_t gzip_encode(int level, Slice in, Buffer *out) {
    Contexts *contexts = thread_contexts();
    if (contexts->gzip_level != level) {
        libdeflate_free_compressor(contexts->gzip_encoder);
        contexts->gzip_encoder = libdeflate_alloc_compressor(level);
        contexts->gzip_level = level;
    }
    if (!contexts->gzip_encoder) return 0;
    size_t room = libdeflate_gzip_compress_bound(contexts->gzip_encoder, in.size);
    return libdeflate_gzip_compress(contexts->gzip_encoder, in.data, in.size, buffer_room(out, room), room);
}

static size_t snappy_encode(Slice in, Buffer *out) {
    size_t made = snappy_max_compressed_length(in.size);
    char *into = (char *)buffer_room(out, made);
    return snappy_compress((const char *)in.data, in.size, into, &made) == SNAPPY_OK ? made : 0;
}

static size_t snappy_encode_likely_json(Slice in, Buffer *out) {
    size_t made = snappy_json_encode(in, out);
    return made <= in.size / 2 ? made : snappy_encode(in, out);
}

static size_t brotli_encode(int level, Slice in, Buffer *out) {
    size_t made = BrotliEncoderMaxCompressedSize(in.size);
    uint8_t *into = buffer_room(out, made);
    bool ok = BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, in.size, in.data,
                                    &made, into);
    return ok ? made : 0;
}

static size_t lz4_encode_block(Slice in, size_t skip, Buffer *out) {
    int room = LZ4_compressBound((int)in.size);
    char *into = (char *)buffer_room(out, skip + (size_t)room) + skip;
    return (size_t)LZ4_compress_default((const char *)in.data, into, (int)in.size, room);
}

static size_t hadoop_lz4_encode(Slice in, Buffer *out) {
    size_t start = out->size;
    Cursor c = cursor_of(in);
    do {
        Slice block = cursor_take(&c, MIN(cursor_left(&c), HADOOP_BLOCK_BYTES));
        size_t made = lz4_encode_block(block, 8, out);
        buffer_u32(out, __builtin_bswap32((uint32_t)block.size));
        buffer_u32(out, __builtin_bswap32((uint32_t)made));
        out->size += made;
    } while (cursor_left(&c));
    size_t made = out->size - start;
    out->size = start;
    return made;
}

bool codec_compress(Codec codec, int level, Slice plain, Buffer *out, Error *err) {
    if (level == LEVEL_STORE && codec_store(codec, plain, out)) return true;
    size_t made = 0;
    switch (codec) {
    case CODEC_NONE: buffer_append(out, plain); return true;
    case CODEC_SNAPPY:
        made = level == SNAPPY_LEVEL_JSON ? snappy_encode_likely_json(plain, out) : snappy_encode(plain, out);
        break;
    case CODEC_GZIP: made = gzip_encode(level > 0 ? MIN(level, 12) : GZIP_LEVEL, plain, out); break;
    case CODEC_BROTLI: made = brotli_encode(level > 0 ? MIN(level, 11) : BROTLI_LEVEL, plain, out); break;
    case CODEC_LZ4: made = hadoop_lz4_encode(plain, out); break;
    case CODEC_ZSTD: made = zstd_encode(level ? level : ZSTD_LEVEL, plain, out); break;
    case CODEC_LZ4_RAW: made = lz4_encode_block(plain, 0, out); break;
    default: return error_set(err, CAUSE_UNSUPPORTED, "cannot write the %s codec", codec_name(codec));
    }
    out->size += made;
    return made || error_set(err, CAUSE_LIMIT, "%s cannot compress a page of %zu bytes", codec_name(codec),
                             plain.size);
}
