// The functions of field.h that handle single values.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/text.h"
#include "rewrite/field.h"

enum { EXPONENT_MAX = 100000, SHOWN_CHARACTERS_MAX = 80 };

static int64_t ticks_per_second(const Field *field) {
    return field->is_nanos ? 1000000000 : 1000000;
}

static int64_t nanos_per_tick(const Field *field) {
    return field->is_nanos ? 1 : 1000;
}

// Parsing

// A number in decimal notation: its value is the digits, read without their point, times 10^exponent.
typedef struct {
    bool negative;
    Slice digits;
    int64_t digit_count, exponent;
} Notation;

static bool notation_parse(Slice text, Notation *out) {
    if (text.size == 0) return false;
    *out = (Notation){.negative = text.data[0] == '-'};
    size_t first = out->negative || text.data[0] == '+';
    size_t end = first;
    bool after_point = false;
    for (; end < text.size && text.data[end] != 'e' && text.data[end] != 'E'; end++) {
        if (text.data[end] == '.' && !after_point) {
            after_point = true;
            continue;
        }
        if (text.data[end] < '0' || text.data[end] > '9') return false;
        out->digit_count++;
        out->exponent -= after_point;
    }
    out->digits = slice_of(text.data + first, end - first);
    int64_t exponent = 0;
    if (end < text.size && !text_to_int64(slice_of(text.data + end + 1, text.size - end - 1), &exponent))
        return false;
    if (exponent < -EXPONENT_MAX || exponent > EXPONENT_MAX) return false;
    out->exponent += exponent;
    return out->digit_count > 0;
}

static bool parse_decimal(const Field *field, Slice text, Int128 *out) {
    Notation number;
    if (!notation_parse(text, &number)) return false;
    Int128 last_to_grow = 1;  // From here on, one more digit would pass the precision.
    for (int32_t i = 1; i < MIN(field->precision, DECIMAL_PRECISION_MAX); i++) last_to_grow *= 10;

    int64_t digits_wanted = number.digit_count + number.exponent + field->scale;
    Int128 value = 0;
    for (size_t i = 0; i < number.digits.size || (digits_wanted > 0 && value != 0); i++) {
        uint8_t c = i < number.digits.size ? number.digits.data[i] : '0';
        if (c == '.') continue;
        bool wanted = digits_wanted-- > 0;
        if (wanted ? value >= last_to_grow : c != '0') return false;
        if (wanted) value = value * 10 + (c - '0');
    }
    *out = number.negative ? -value : value;
    return true;
}

static bool parse_real(const Field *field, Slice text, double *out) {
    if (text.size == 0) return false;
    size_t sign_size = text.data[0] == '-' || text.data[0] == '+';
    Slice word = slice_of(text.data + sign_size, text.size - sign_size);
    bool is_word =
        text_is_any_case(word, "nan") || text_is_any_case(word, "inf") || text_is_any_case(word, "infinity");
    Notation number;
    if (!is_word && !notation_parse(text, &number)) return false;  // strtod takes more, such as hexadecimal.

    Buffer terminated = {0};
    buffer_append(&terminated, text);
    buffer_u8(&terminated, '\0');
    const char *digits = (const char *)terminated.data;
    *out = field->type == TYPE_FLOAT ? strtof(digits, NULL) : strtod(digits, NULL);
    buffer_free(&terminated);
    return is_word || isfinite(*out);
}

static bool parse_signed(Slice text, size_t size_bytes, Int128 *out) {
    int64_t value;
    if (!text_to_int64(text, &value)) return false;
    *out = value;
    return integer_fits(value, size_bytes);
}

static bool parse_temporal(const Field *field, Slice text, Int128 *out) {
    int64_t whole = 0;
    if (field->type == TYPE_DATE) {
        if (!calendar_parse_date(text, &whole)) return false;
        *out = whole;
        return integer_fits(whole, sizeof(int32_t));
    }
    if (field->type == TYPE_TIME) {
        if (!calendar_parse_time(text, &whole)) return false;
        *out = whole / 1000;
        return whole % 1000 == 0;
    }
    int32_t nanos;
    if (!calendar_parse_timestamp(text, &whole, &nanos)) return false;
    *out = (Int128)whole * ticks_per_second(field) + nanos / nanos_per_tick(field);
    return nanos % nanos_per_tick(field) == 0 && integer_fits(*out, sizeof(int64_t));
}

static bool parse_bytes(const Field *field, Slice text, Arena *arena, Slice *out) {
    uint8_t uuid[16];
    if (field->type == TYPE_UUID) {
        if (!text_to_uuid(text, uuid)) return false;
        text = slice_of(uuid, sizeof uuid);
    }
    *out = slice_of(arena_text(arena, text), text.size);
    return field->type != TYPE_FIXED || text.size == (size_t)field->fixed_size;
}

static bool parse_value(const Field *field, Slice text, Arena *arena, Scalar *out) {
    *out = (Scalar){.kind = SCALAR_INTEGER};
    switch (field->type) {
    case TYPE_BOOLEAN:
        out->integer = text_is_any_case(text, "true");
        return out->integer || text_is_any_case(text, "false");
    case TYPE_INT8: return parse_signed(text, sizeof(int8_t), &out->integer);
    case TYPE_INT16: return parse_signed(text, sizeof(int16_t), &out->integer);
    case TYPE_INT32: return parse_signed(text, sizeof(int32_t), &out->integer);
    case TYPE_INT64: return parse_signed(text, sizeof(int64_t), &out->integer);
    case TYPE_DECIMAL: return parse_decimal(field, text, &out->integer);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP: return parse_temporal(field, text, &out->integer);
    case TYPE_FLOAT:
    case TYPE_DOUBLE: out->kind = SCALAR_REAL; return parse_real(field, text, &out->real);
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_FIXED:
    case TYPE_UUID: out->kind = SCALAR_BYTES; return parse_bytes(field, text, arena, &out->bytes);
    default: return false;
    }
}

bool scalar_parse(const Field *field, Slice text, Arena *arena, Scalar *out, Error *err) {
    if (parse_value(field, text, arena, out)) return true;
    *out = (Scalar){.kind = SCALAR_NULL};
    Slice shown = utf8_prefix(text, SHOWN_CHARACTERS_MAX);
    return error_set(err, CAUSE_INVALID, "\"%.*s%s\" is not a value of type %s", SLICE_ARGS(shown),
                     shown.size < text.size ? "..." : "", field_type_name(field, arena));
}

// Formatting

static const char *format_decimal(Int128 value, int32_t scale, Arena *arena) {
    char text[DECIMAL_PRECISION_MAX + 4] = {0};  // With a 39th digit, a sign, a point and the NUL.
    char *at = text + sizeof text - 1;
    bool is_plain = scale >= 0 && scale <= DECIMAL_PRECISION_MAX;
    int32_t fraction_digits = is_plain ? scale : 0;
    Uint128 rest = value < 0 ? 0 - (Uint128)value : (Uint128)value;
    for (int32_t written = 0; rest > 0 || written <= fraction_digits; written++, rest /= 10) {
        if (written > 0 && written == fraction_digits) *--at = '.';
        *--at = (char)('0' + (int)(rest % 10));
    }
    if (value < 0) *--at = '-';
    return is_plain ? arena_strdup(arena, at) : arena_printf(arena, "%sE%" PRId64, at, -(int64_t)scale);
}

static const char *format_integer(const Field *field, Int128 value, Arena *arena) {
    int64_t ticks = (int64_t)value;
    if (field->type == TYPE_BOOLEAN) return value ? "true" : "false";
    if (field->type == TYPE_DATE) return arena_strdup(arena, calendar_format_date(ticks).text);
    if (field->type != TYPE_TIME && field->type != TYPE_TIMESTAMP)
        return format_decimal(value, field->type == TYPE_DECIMAL ? field->scale : 0, arena);

    int64_t nanos = floor_remainder(ticks, ticks_per_second(field)) * nanos_per_tick(field);
    TimeText moment = calendar_format_timestamp(floor_divide(ticks, ticks_per_second(field)), (int32_t)nanos,
                                                field->is_nanos ? 9 : 6);
    if (field->type == TYPE_TIME) return arena_strdup(arena, strchr(moment.text, 'T') + 1);
    return arena_printf(arena, "%s%s", moment.text, field->is_utc ? "Z" : "");
}

static const char *format_real(const Field *field, double value, Arena *arena) {
    if (isnan(value)) return "NaN";
    if (isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
    bool is_float = field->type == TYPE_FLOAT;
    // A whole number is spelled out while all its digits count: "100", not "1e+02".
    if (value == trunc(value) && fabs(value) < (is_float ? 1e7 : 1e15))
        return arena_printf(arena, "%.0f", value);
    char text[32];
    for (int digits = 1; digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (is_float ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value) break;
    }
    return arena_strdup(arena, text);
}

static const char *format_bytes(const Field *field, Slice bytes, Arena *arena) {
    if (field->type == TYPE_STRING) return arena_text(arena, bytes);
    char *text = ARENA_NEW(arena, char, 2 * bytes.size + sizeof "----");
    if (field->type == TYPE_UUID && bytes.size == 16)
        text_from_uuid(bytes.data, text);
    else
        text_hex(bytes, text);
    return text;
}

const char *scalar_format(const Field *field, Scalar value, Arena *arena) {
    switch (value.kind) {
    case SCALAR_INTEGER: return format_integer(field, value.integer, arena);
    case SCALAR_REAL: return format_real(field, value.real, arena);
    case SCALAR_BYTES: return format_bytes(field, value.bytes, arena);
    default: return "null";
    }
}

// Comparing and encoding

static int compare_reals(double a, double b) {
    if (isnan(a) || isnan(b)) return !isnan(b) - !isnan(a);
    if (a == b) return !signbit(a) - !signbit(b);
    return a < b ? -1 : 1;
}

int scalar_compare(Scalar a, Scalar b) {
    if (a.kind != b.kind) return a.kind < b.kind ? -1 : 1;
    switch (a.kind) {
    case SCALAR_INTEGER: return (a.integer > b.integer) - (a.integer < b.integer);
    case SCALAR_REAL: return compare_reals(a.real, b.real);
    case SCALAR_BYTES: return slice_compare(a.bytes, b.bytes);
    default: return 0;
    }
}

bool decimal_decode(Slice bytes, Int128 *out) {
    if (bytes.size == 0) return false;
    size_t first = bytes.size > 16 ? bytes.size - 16 : 0;
    bool negative = bytes.data[first] >= 0x80;
    for (size_t i = 0; i < first; i++)
        if (bytes.data[i] != (negative ? 0xFF : 0)) return false;
    Uint128 value = negative ? ~(Uint128)0 : 0;
    for (size_t i = first; i < bytes.size; i++) value = value << 8 | bytes.data[i];
    *out = (Int128)value;
    return true;
}

void decimal_encode(Int128 value, size_t size, uint8_t *out) {
    assert(size >= 1 && size <= 16);
    for (size_t i = 0; i < size; i++) out[size - 1 - i] = (uint8_t)((Uint128)value >> (8 * i));
}
