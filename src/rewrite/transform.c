#include "rewrite/transform.h"

#include "base/calendar.h"
#include "base/text.h"

#define EPOCH_YEAR 1970

static bool is_defined(const SortKey *key) {
    Type type = key->field->type;
    bool is_integer = type >= TYPE_INT8 && type <= TYPE_INT64;
    switch (key->transform) {
    case TRANSFORM_BUCKET:
        return key->parameter > 0 && type != TYPE_BOOLEAN && type != TYPE_FLOAT && type != TYPE_DOUBLE;
    case TRANSFORM_TRUNCATE:
        return key->parameter > 0 &&
               (is_integer || type == TYPE_DECIMAL || type == TYPE_STRING || type == TYPE_BINARY);
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_DAY: return type == TYPE_DATE || type == TYPE_TIMESTAMP;
    case TRANSFORM_HOUR: return type == TYPE_TIMESTAMP;
    default: return true;
    }
}

bool transform_check(const SortKey *key, Error *err) {
    return is_defined(key) || error_set(err, CAUSE_UNSUPPORTED,
                                        "the sort order's transform of \"%s\" is not defined for its type",
                                        field_display_name(key->field));
}

static uint32_t rotate_left(uint32_t value, unsigned bits) {
    return value << bits | value >> (32 - bits);
}

static uint32_t murmur3_scramble(uint32_t block) {
    return rotate_left(block * 0xCC9E2D51U, 15) * 0x1B873593U;
}

static int32_t murmur3(Slice bytes) {
    uint32_t hash = 0, tail = 0;
    size_t whole = bytes.size / 4 * 4;
    for (size_t i = 0; i < whole; i += 4)
        hash = rotate_left(hash ^ murmur3_scramble(load_u32(bytes.data + i)), 13) * 5 + 0xE6546B64U;
    for (size_t i = bytes.size; i > whole; i--) tail = tail << 8 | bytes.data[i - 1];
    hash ^= murmur3_scramble(tail) ^ (uint32_t)bytes.size;
    hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
    return (int32_t)(hash ^ hash >> 16);
}

// Big-endian two's complement in the fewest bytes.
static int32_t hash_decimal(Int128 unscaled) {
    uint8_t bytes[sizeof unscaled];
    size_t size = 1;
    while (!integer_fits(unscaled, size)) size++;
    decimal_encode(unscaled, size, bytes);
    return murmur3(slice_of(bytes, size));
}

static int64_t without_nanos(const Field *field, Scalar value) {
    bool is_nanos = field->type == TYPE_TIMESTAMP && field->is_nanos;
    return is_nanos ? floor_divide((int64_t)value.integer, 1000) : (int64_t)value.integer;
}

int32_t transform_hash(const Field *field, Scalar value) {
    if (value.kind == SCALAR_BYTES) return murmur3(value.bytes);
    if (field->type == TYPE_DECIMAL) return hash_decimal(value.integer);
    int64_t number = without_nanos(field, value);
    return murmur3(slice_of(&number, sizeof number));
}

static Scalar integer(Int128 value) {
    return (Scalar){.kind = SCALAR_INTEGER, .integer = value};
}

static Scalar truncated(const Field *field, Scalar value, int32_t width) {
    if (value.kind == SCALAR_BYTES) {
        value.bytes = field->type == TYPE_STRING
                          ? utf8_prefix(value.bytes, (size_t)width)
                          : slice_of(value.bytes.data, MIN(value.bytes.size, (size_t)width));
        return value;
    }
    Int128 remainder = value.integer % width;
    Uint128 floor = (Uint128)value.integer - (Uint128)(remainder < 0 ? remainder + width : remainder);
    // Just above a type's lowest value the result wraps around, as it does in Java.
    if (field->type == TYPE_DECIMAL && field->precision > 18) return integer((Int128)floor);
    return integer(field->type == TYPE_INT32 ? (int32_t)floor : (int64_t)floor);
}

static int64_t time_units(const SortKey *key, Scalar value) {
    int64_t days = without_nanos(key->field, value);
    if (key->field->type == TYPE_TIMESTAMP) {
        int64_t hours = floor_divide(days, (int64_t)3600 * 1000000);
        if (key->transform == TRANSFORM_HOUR) return hours;
        days = floor_divide(hours, 24);
    }
    if (key->transform == TRANSFORM_DAY) return days;
    CivilDate date = calendar_date(days);
    int64_t years = date.year - EPOCH_YEAR;
    return key->transform == TRANSFORM_YEAR ? years : years * 12 + date.month - 1;
}

Scalar transform_apply(const SortKey *key, Scalar value) {
    if (value.kind == SCALAR_NULL) return value;
    switch (key->transform) {
    case TRANSFORM_IDENTITY: return value;
    case TRANSFORM_VOID: return (Scalar){0};
    case TRANSFORM_BUCKET: return integer((transform_hash(key->field, value) & INT32_MAX) % key->parameter);
    case TRANSFORM_TRUNCATE: return truncated(key->field, value, key->parameter);
    default: return integer(time_units(key, value));
    }
}
