#include "avro/compression.h"

#include <bzlib.h>
#include <libdeflate.h>
#include <snappy-c.h>
#include <zstd.h>

#include "base/budget.h"
#include "base/deflate.h"
#include "base/units.h"

#define STEP_BYTES (64 * KIB)

static const char *const NAMES[AVRO_CODEC_COUNT] = {"null", "deflate", "snappy", "zstandard", "bzip2"};

const char *avro_codec_name(AvroCodec codec) {
    return NAMES[codec];
}

bool avro_codec_parse(Slice name, AvroCodec *out, Error *err) {
    for (*out = 0; *out < AVRO_CODEC_COUNT; (*out)++)
        if (slice_is(name, NAMES[*out])) return true;
    return error_set(err, CAUSE_UNSUPPORTED, "the Avro codec \"%.*s\" is not supported", SLICE_ARGS(name));
}

static bool damaged(AvroCodec codec, Error *err) {
    return error_set(err, CAUSE_CORRUPT, "the %s data is damaged or cut short", NAMES[codec]);
}

static bool too_large(size_t limit_bytes, Error *err) {
    return error_set(err, CAUSE_LIMIT, "it expands past the limit of %s", size_format(limit_bytes).text);
}

// The snappy stream is followed by the big-endian CRC-32 of the plain bytes.
static bool expand_snappy(Slice block, size_t limit_bytes, Buffer *out, Error *err) {
    const char *stream = (const char *)block.data;
    size_t size;
    if (block.size <= 4 || snappy_uncompressed_length(stream, block.size - 4, &size) != SNAPPY_OK)
        return damaged(AVRO_CODEC_SNAPPY, err);
    if (size > limit_bytes) return too_large(limit_bytes, err);
    if (snappy_uncompress(stream, block.size - 4, buffer_reuse(out, size), &size) != SNAPPY_OK ||
        libdeflate_crc32(0, out->data, size) != __builtin_bswap32(load_u32(stream + block.size - 4)))
        return damaged(AVRO_CODEC_SNAPPY, err);
    return true;
}

static bool expand_zstandard(Slice block, size_t limit_bytes, Buffer *out, Error *err) {
    ZSTD_DCtx *context = heap_checked(ZSTD_createDCtx());
    ZSTD_inBuffer input = {block.data, block.size, 0};
    size_t result;
    bool has_more;
    do {
        ZSTD_outBuffer output = {buffer_room(out, STEP_BYTES), STEP_BYTES, 0};
        result = ZSTD_decompressStream(context, &output, &input);
        out->size += output.pos;
        has_more = !ZSTD_isError(result) && (input.pos < input.size || (result && output.pos == output.size));
    } while (has_more && out->size <= limit_bytes);
    ZSTD_freeDCtx(context);
    if (has_more) return too_large(limit_bytes, err);
    return result == 0 || damaged(AVRO_CODEC_ZSTANDARD, err);
}

static bool expand_bzip2(Slice block, size_t limit_bytes, Buffer *out, Error *err) {
    assert(block.size <= UINT32_MAX);
    bz_stream stream = {.next_in = (char *)block.data, .avail_in = (unsigned)block.size};
    if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) return error_set(err, CAUSE_LIMIT, "out of memory");
    int result;
    bool has_more;
    do {
        stream.next_out = (char *)buffer_room(out, STEP_BYTES);
        stream.avail_out = STEP_BYTES;
        result = BZ2_bzDecompress(&stream);
        out->size += STEP_BYTES - stream.avail_out;
        has_more = result == BZ_OK && stream.avail_out == 0;
    } while (has_more && out->size <= limit_bytes);
    BZ2_bzDecompressEnd(&stream);
    if (has_more) return too_large(limit_bytes, err);
    return result == BZ_STREAM_END || damaged(AVRO_CODEC_BZIP2, err);
}

bool avro_block_expand(AvroCodec codec, Slice block, size_t limit_bytes, Buffer *scratch, Slice *out,
                       Error *err) {
    if (block.size > limit_bytes) return too_large(limit_bytes, err);
    scratch->size = 0;
    bool ok;
    switch (codec) {
    case AVRO_CODEC_DEFLATE: ok = deflate_expand(DEFLATE_RAW, block, limit_bytes, scratch, err); break;
    case AVRO_CODEC_SNAPPY: ok = expand_snappy(block, limit_bytes, scratch, err); break;
    case AVRO_CODEC_ZSTANDARD: ok = expand_zstandard(block, limit_bytes, scratch, err); break;
    case AVRO_CODEC_BZIP2: ok = expand_bzip2(block, limit_bytes, scratch, err); break;
    default: *out = block; return true;
    }
    *out = buffer_slice(scratch);
    return ok;
}

// Each gets room for its worst case, so that only a lack of memory can fail it.
void avro_block_compress(AvroCodec codec, Slice plain, Buffer *out) {
    char *from = (char *)plain.data;
    bool ok = true;
    if (codec == AVRO_CODEC_DEFLATE) {
        deflate_compress(DEFLATE_RAW, plain, out);
    } else if (codec == AVRO_CODEC_SNAPPY) {
        size_t size = snappy_max_compressed_length(plain.size);
        ok = snappy_compress(from, plain.size, (char *)buffer_room(out, size), &size) == SNAPPY_OK;
        out->size += size;
        buffer_u32(out, __builtin_bswap32(libdeflate_crc32(0, from, plain.size)));
    } else if (codec == AVRO_CODEC_ZSTANDARD) {
        size_t room = ZSTD_compressBound(plain.size);
        size_t size = ZSTD_compress(buffer_room(out, room), room, from, plain.size, 1);
        ok = !ZSTD_isError(size);
        out->size += size;
    } else if (codec == AVRO_CODEC_BZIP2) {
        unsigned size = (unsigned)(plain.size + plain.size / 100 + 600);
        char *into = (char *)buffer_room(out, size);
        ok = BZ2_bzBuffToBuffCompress(into, &size, from, (unsigned)plain.size, 9, 0, 0) == BZ_OK;
        out->size += size;
    } else {
        buffer_append(out, plain);
    }
    assert(ok);
}
