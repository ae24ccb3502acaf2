// field.h: a table's columns and single values, in terms that belong to no table format.
#pragma once

#include "base/arena.h"
#include "parquet/schema.h"

#define FIELD_NO_ID PARQUET_NO_ID
#define DECIMAL_PRECISION_MAX 38

typedef enum {
    TYPE_BOOLEAN,
    TYPE_INT8,
    TYPE_INT16,
    TYPE_INT32,
    TYPE_INT64,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,       // Days.
    TYPE_TIME,       // Microseconds of the day.
    TYPE_TIMESTAMP,  // Microseconds, or nanoseconds with `is_nanos`.
    TYPE_STRING,
    TYPE_BINARY,
    TYPE_FIXED,
    TYPE_UUID,
    TYPE_STRUCT,
    TYPE_LIST,     // One child: the element.
    TYPE_MAP,      // Two children: the key and the value.
    TYPE_VARIANT,  // Two required binary children without ids: "metadata" and "value".
} Type;

typedef enum { SCALAR_NULL, SCALAR_INTEGER, SCALAR_REAL, SCALAR_BYTES } ScalarKind;

// Booleans, integers, dates, times, timestamps and unscaled decimals are integers. A float is widened.
typedef struct {
    ScalarKind kind;
    union {
        Int128 integer;
        double real;
        Slice bytes;
    };
} Scalar;

// Where a field's values come from when a file does not simply store them.
typedef enum {
    FILL_DEFAULT,      // If the file lacks the field: `fill_value`. For a struct, any non-null `fill_value`
                       // means that it is present and each child takes its own default.
    FILL_PARTITION,    // The same, and a file that stores another value is refused.
    FILL_CONSTANT,     // Always `fill_value`, whatever the file stores.
    FILL_ROW_ID,       // If missing or null: the source's first_row_id plus the row's physical position.
    FILL_ROW_VERSION,  // If missing or null: the source's row_version.
    FILL_REFUSE,       // A default that a Scalar cannot hold: a file that lacks the field is refused.
} Fill;

// A schema is a Field of TYPE_STRUCT.
typedef struct Field Field;
struct Field {
    const char *name;  // As data files spell it.
    int32_t id;
    Type type;
    bool required;
    int32_t precision, scale;  // Decimals.
    int32_t fixed_size;
    bool is_utc, is_nanos;  // Timestamps.
    Field *children;
    size_t child_count;

    const char *display_name;  // As the table's users spell it, where that differs from `name`.
    TextList mapped_names;     // What files without field ids call it.
    Fill fill;
    Scalar fill_value;

    bool no_dictionary, no_statistics, no_annotation;  // For the Parquet writer.
    double bloom_false_positive_rate;                  // Above zero: write a bloom filter.
};

static inline bool field_is_leaf(const Field *field) {
    return field->type < TYPE_STRUCT;
}

// A deep copy of the tree; names and fill values stay shared.
Field *field_copy(const Field *field, Arena *arena);
// Searches the whole tree. NULL if there is none.
Field *field_by_id(const Field *schema, int32_t id);
// A dotted path of display names through structs. A name that itself holds dots matches too, and exact
// letter case is preferred. NULL if there is none.
const Field *field_by_path(const Field *schema, const char *path);
const char *field_display_name(const Field *field);
// "long", "decimal(9,2)", "timestamptz": for messages.
const char *field_type_name(const Field *field, Arena *arena);
// Whether two's complement holds the value in that many bytes, one or more.
static inline bool integer_fits(Int128 value, size_t size_bytes) {
    return size_bytes >= sizeof value || value >> (8 * size_bytes - 1) == (value < 0 ? -1 : 0);
}
// The fewest bytes that hold any decimal of this precision.
int32_t decimal_size(int32_t precision);

// Reads a value of the field's type from its usual text: "true", "-12", "1.5E3", "NaN", "-Infinity", "3.14"
// (exact at the field's scale), ISO dates, times and timestamps, a hyphenated UUID. Strings and binary are
// the text's own bytes, copied. A value that the type cannot hold exactly fails with CAUSE_INVALID; floats
// round.
MUST_USE bool scalar_parse(const Field *field, Slice text, Arena *arena, Scalar *out, Error *err);
// The inverse: floats with the fewest digits that read back exactly, binary as hex, a null as "null".
// Times and timestamps have every digit of their unit, and a timestamp in UTC ends in "Z".
const char *scalar_format(const Field *field, Scalar value, Arena *arena);
// Orders two values of one kind; null first, then -0.0 before 0.0, NaN last, bytes as unsigned.
int scalar_compare(Scalar a, Scalar b);
// A decimal from at most 16 significant bytes of big-endian two's complement. False if it is empty or wider.
bool decimal_decode(Slice bytes, Int128 *out);
// Big-endian two's complement in exactly `size` bytes, 1 to 16.
void decimal_encode(Int128 value, size_t size, uint8_t *out);
