#include "rewrite/wire.h"

void wire_put_header(Buffer *out, const char *magic) {
    buffer_append(out, slice_of_text(magic));
    buffer_varint(out, WIRE_VERSION);
}

void wire_put_bytes(Buffer *out, Slice bytes) {
    buffer_varint(out, bytes.size);
    buffer_append(out, bytes);
}

void wire_put_text(Buffer *out, const char *text) {
    buffer_u8(out, text != NULL);
    if (text) wire_put_bytes(out, slice_of_text(text));
}

void wire_put_real(Buffer *out, double value) {
    buffer_u64(out, load_u64(&value));
}

void wire_put_scalar(Buffer *out, Scalar value) {
    buffer_varint(out, value.kind);
    if (value.kind == SCALAR_REAL) wire_put_real(out, value.real);
    if (value.kind == SCALAR_BYTES) wire_put_bytes(out, value.bytes);
    if (value.kind != SCALAR_INTEGER) return;
    buffer_zigzag(out, (int64_t)(value.integer >> 64));
    buffer_zigzag(out, (int64_t)value.integer);
}

void wire_require(WireReader *in, bool holds, const char *flaw) {
    if (holds || in->bytes.failed) return;
    in->flaw = flaw;
    in->bytes.failed = true;
}

WireReader wire_open(Slice bytes, const char *magic, const char *name, Arena *arena) {
    WireReader in = {cursor_of(bytes), arena, name, .version = WIRE_VERSION};
    wire_require(&in, slice_is(cursor_take(&in.bytes, strlen(magic)), magic), "is some other kind of data");
    uint64_t version = cursor_varint(&in.bytes);
    if (!in.bytes.failed) in.version = version;
    in.bytes.failed |= in.version != WIRE_VERSION;
    return in;
}

bool wire_close(WireReader *in, Error *err) {
    if (in->version != WIRE_VERSION)
        return error_set(err, CAUSE_UNSUPPORTED,
                         "%s is of version %" PRIu64 ", and this dredge reads only %d", in->name, in->version,
                         WIRE_VERSION);
    wire_require(in, !cursor_left(&in->bytes), "goes on past its end");
    return !in->bytes.failed || error_set(err, CAUSE_CORRUPT, "%s %s, at byte %zu", in->name,
                                          in->flaw ? in->flaw : "ends early", in->bytes.offset);
}

uint64_t wire_number(WireReader *in, uint64_t most) {
    uint64_t number = cursor_varint(&in->bytes);
    wire_require(in, number <= most, "has a number out of range");
    return number <= most ? number : 0;
}

uint64_t wire_size(WireReader *in) {
    return wire_number(in, INT64_MAX);
}

int32_t wire_int32(WireReader *in) {
    int64_t number = cursor_zigzag(&in->bytes);
    wire_require(in, number >= INT32_MIN && number <= INT32_MAX, "has a number out of range");
    return in->bytes.failed ? 0 : (int32_t)number;
}

bool wire_flag(WireReader *in) {
    return wire_number(in, 1);
}

double wire_real(WireReader *in) {
    uint64_t bits = cursor_u64(&in->bytes);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Nested counts could each claim all that is left, so they are held to the size together.
size_t wire_count(WireReader *in, size_t item_bytes) {
    uint64_t count = cursor_varint(&in->bytes);
    wire_require(in, count <= (in->bytes.bytes.size - in->claimed_bytes) / item_bytes,
                 "counts more items than it has room for");
    if (in->bytes.failed) return 0;
    in->claimed_bytes += count * item_bytes;
    return count;
}

static Slice borrow_bytes(WireReader *in) {
    return cursor_take(&in->bytes, cursor_varint(&in->bytes));
}

Slice wire_bytes(WireReader *in) {
    Slice bytes = borrow_bytes(in);
    return bytes.size ? arena_copy(in->arena, bytes) : bytes;
}

const char *wire_optional_text(WireReader *in) {
    if (!wire_flag(in)) return NULL;
    Slice text = borrow_bytes(in);
    if (!text.size) return "";
    wire_require(in, !memchr(text.data, 0, text.size), "has a text with a NUL in it");
    return arena_text(in->arena, text);
}

const char *wire_text(WireReader *in) {
    const char *text = wire_optional_text(in);
    wire_require(in, text, "lacks a text");
    return text ? text : "";
}

Scalar wire_scalar(WireReader *in) {
    Scalar value = {.kind = (ScalarKind)wire_number(in, SCALAR_BYTES)};
    if (value.kind == SCALAR_REAL) value.real = wire_real(in);
    if (value.kind == SCALAR_BYTES) value.bytes = wire_bytes(in);
    if (value.kind != SCALAR_INTEGER) return value;
    Uint128 high = (uint64_t)cursor_zigzag(&in->bytes);
    value.integer = (Int128)(high << 64 | (uint64_t)cursor_zigzag(&in->bytes));
    return value;
}
