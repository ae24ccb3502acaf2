#include "parquet/encoding.h"

#include "base/units.h"
#include "parquet/rle.h"

static void decode_booleans(ValueBuffer *into, int32_t encoding, Cursor *c, size_t count) {
    uint8_t *bytes = buffer_reuse(&into->data, count + RLE_SLACK);
    bool ok = encoding == ENCODING_PLAIN ? bits_unpack(cursor_take(c, (count + 7) / 8), 1, bytes, count)
                                         : rle_decode_levels(cursor_take(c, cursor_u32(c)), 1, bytes, count);
    uint8_t any = 0;
    for (size_t i = 0; ok && i < count; i++) any |= bytes[i];
    if (!ok || any > 1) c->failed = true;
}

// Finding each value after the one before is slow, and ids and codes are all of one length.
static bool index_equal_lengths(const uint8_t *data, size_t size, size_t count, uint32_t *offsets) {
    uint32_t length = count ? load_u32(data) : 0, differ = 0;
    size_t stride = VALUE_LENGTH_BYTES + (size_t)length;
    if (stride * count != size) return false;
    for (size_t i = 0; i < count; i++) {
        offsets[i] = (uint32_t)(i * stride);
        differ |= load_u32(data + i * stride) ^ length;
    }
    return !differ;
}

static void index_byte_arrays(Cursor *c, size_t count, Buffer *offset_buffer, Values *out) {
    if (count > cursor_left(c) / VALUE_LENGTH_BYTES) c->failed = true;
    if (c->failed) return;
    uint32_t *offsets = buffer_reuse(offset_buffer, (count + 1) * sizeof *offsets);
    const uint8_t *data = c->bytes.data + c->offset;
    size_t end = 0, size = cursor_left(c), i = 0;
    if (index_equal_lengths(data, size, count, offsets)) {
        i = count;
        end = size;
    }
    for (; i < count && end + VALUE_LENGTH_BYTES <= size; i++) {
        offsets[i] = (uint32_t)end;
        end += VALUE_LENGTH_BYTES + (size_t)load_u32(data + end);
    }
    offsets[count] = (uint32_t)end;
    if (i < count) c->failed = true;
    out->data = cursor_take(c, end).data;
    out->offsets = offsets;
}

// `width` bits, up to 64, from bit `position` on.
static uint64_t read_bits(Slice bytes, size_t position, unsigned width) {
    if (width == 0 || bytes.size == 0) return 0;
    Uint128 window = 0;
    size_t first = position / 8;
    if (bytes.size - first >= sizeof window)
        memcpy(&window, bytes.data + first, sizeof window);
    else
        memcpy(&window, bytes.data + first, bytes.size - first);
    return (uint64_t)(window >> position % 8) & (UINT64_MAX >> (64 - width));
}

static void store_integer(uint8_t *into, size_t index, uint64_t value, size_t size) {
    if (size == 4)
        memcpy(into + index * 4, &value, 4);
    else
        memcpy(into + index * 8, &value, 8);
}

// DELTA_BINARY_PACKED integers of `size` bytes. The arithmetic wraps, as the format says.
static void decode_deltas(Cursor *c, size_t count, size_t size, Buffer *out) {
    uint64_t block_values = cursor_varint(c), miniblocks = cursor_varint(c), total = cursor_varint(c);
    uint64_t value = (uint64_t)cursor_zigzag(c);
    if (total != count || !miniblocks || block_values > INT32_MAX || block_values < miniblocks ||
        block_values % miniblocks || block_values / miniblocks % 8)
        c->failed = true;
    if (c->failed) return;
    uint8_t *into = buffer_reuse(out, count * size);
    size_t miniblock_values = block_values / miniblocks, done = 1;
    store_integer(into, 0, value, size);
    while (done < count && !c->failed) {
        uint64_t min_delta = (uint64_t)cursor_zigzag(c);
        Slice widths = cursor_take(c, miniblocks);
        for (size_t m = 0; m < widths.size && done < count; m++) {
            unsigned width = widths.data[m];
            size_t length = MIN(miniblock_values, count - done);
            // Some writers leave the last miniblock's padding out.
            Slice packed = cursor_take(c, MIN(cursor_left(c), miniblock_values * width / 8));
            if (width > 64 || packed.size * 8 < length * width) c->failed = true;
            if (c->failed) return;
            for (size_t i = 0; i < length; i++) {
                value += min_delta + read_bits(packed, i * width, width);
                store_integer(into, done++, value, size);
            }
        }
    }
}

// Both DELTA_LENGTH_BYTE_ARRAY and, with a prefix shared with the value before, DELTA_BYTE_ARRAY.
static bool decode_delta_arrays(ValueDecoder *d, bool has_prefixes, Cursor *c, size_t count, Error *err) {
    if (has_prefixes) decode_deltas(c, count, sizeof(uint32_t), &d->prefixes);
    decode_deltas(c, count, sizeof(uint32_t), &d->lengths);
    ValueBuffer *values = &d->values;
    size_t previous_start = 0, previous_size = 0;
    for (size_t i = 0; i < count && !c->failed; i++) {
        size_t shared = has_prefixes ? load_u32(d->prefixes.data + i * sizeof(uint32_t)) : 0;
        Slice suffix = cursor_take(c, load_u32(d->lengths.data + i * sizeof(uint32_t)));
        size_t size = shared + suffix.size;
        if (shared > previous_size || (values->value_size && size != values->value_size)) c->failed = true;
        if (c->failed) break;
        if (values->data.size + size > MIN(d->limit_bytes, INT32_MAX)) {
            error_set(err, CAUSE_LIMIT, "a page's values need more than the limit of %s",
                      size_format(MIN(d->limit_bytes, INT32_MAX)).text);
            return error_hint(err, "raise --memory or lower --threads");
        }
        if (!values->value_size) {
            buffer_u32(&values->offsets, (uint32_t)values->data.size);
            buffer_u32(&values->data, (uint32_t)size);
        }
        uint8_t *into = buffer_extend(&values->data, shared);
        memcpy(into, values->data.data + previous_start, shared);
        buffer_append(&values->data, suffix);
        previous_start = values->data.size - size;
        previous_size = size;
    }
    buffer_u32(&values->offsets, (uint32_t)values->data.size);
    return true;
}

static void decode_byte_streams(Cursor *c, size_t count, size_t size, Buffer *out) {
    Slice streams = cursor_take(c, count * size);
    if (cursor_left(c)) c->failed = true;
    if (c->failed || streams.size == 0) return;
    uint8_t *into = buffer_reuse(out, streams.size);
    for (size_t byte = 0; byte < size; byte++)
        for (size_t i = 0; i < count; i++) into[i * size + byte] = streams.data[byte * count + i];
}

static bool encoding_fits(int32_t encoding, Physical physical) {
    switch (encoding) {
    case ENCODING_PLAIN: return true;
    case ENCODING_RLE: return physical == PHYSICAL_BOOLEAN;
    case ENCODING_DELTA_BINARY_PACKED: return physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64;
    case ENCODING_DELTA_LENGTH_BYTE_ARRAY: return physical == PHYSICAL_BYTE_ARRAY;
    case ENCODING_DELTA_BYTE_ARRAY: return physical == PHYSICAL_BYTE_ARRAY || physical == PHYSICAL_FIXED;
    case ENCODING_BYTE_STREAM_SPLIT: return physical != PHYSICAL_BOOLEAN && physical != PHYSICAL_BYTE_ARRAY;
    default: return false;
    }
}

bool values_decode(ValueDecoder *decoder, const ParquetNode *leaf, int32_t encoding, Cursor *bytes,
                   size_t count, Values *out, Error *err) {
    if (!encoding_fits(encoding, leaf->physical))
        return error_set(err, CAUSE_UNSUPPORTED, "encoding number %d is not supported for this type",
                         encoding);
    size_t size = parquet_value_size(leaf);
    ValueBuffer *buffer = &decoder->values;
    buffer->data.size = buffer->offsets.size = 0;
    buffer->value_size = size;
    buffer->count = count;
    *out = (Values){.count = count, .value_size = size};
    if (count == 0) return true;

    bool in_place = encoding == ENCODING_PLAIN && leaf->physical != PHYSICAL_BOOLEAN;
    if (in_place && size)
        out->data = cursor_take(bytes, count * size).data;
    else if (in_place)
        index_byte_arrays(bytes, count, &buffer->offsets, out);
    else if (leaf->physical == PHYSICAL_BOOLEAN)
        decode_booleans(buffer, encoding, bytes, count);
    else if (encoding == ENCODING_DELTA_BINARY_PACKED)
        decode_deltas(bytes, count, size, &buffer->data);
    else if (encoding == ENCODING_BYTE_STREAM_SPLIT)
        decode_byte_streams(bytes, count, size, &buffer->data);
    else if (!decode_delta_arrays(decoder, encoding == ENCODING_DELTA_BYTE_ARRAY, bytes, count, err))
        return false;
    if (!in_place) *out = value_buffer_view(buffer);
    return !bytes->failed || error_set(err, CAUSE_CORRUPT, "a page's values are damaged or end early");
}

void value_decoder_free(ValueDecoder *decoder) {
    value_buffer_free(&decoder->values);
    buffer_free(&decoder->lengths);
    buffer_free(&decoder->prefixes);
}
