// compression.h: the codecs of Avro blocks.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef enum {
    AVRO_CODEC_NULL,
    AVRO_CODEC_DEFLATE,
    AVRO_CODEC_SNAPPY,
    AVRO_CODEC_ZSTANDARD,
    AVRO_CODEC_BZIP2,
    AVRO_CODEC_COUNT,
} AvroCodec;

// As file headers spell them.
const char *avro_codec_name(AvroCodec codec);
MUST_USE bool avro_codec_parse(Slice name, AvroCodec *out, Error *err);

// The result borrows from `block` or from `scratch`.
MUST_USE bool avro_block_expand(AvroCodec codec, Slice block, size_t limit_bytes, Buffer *scratch, Slice *out,
                                Error *err);
// Appends to `out`.
void avro_block_compress(AvroCodec codec, Slice plain, Buffer *out);
