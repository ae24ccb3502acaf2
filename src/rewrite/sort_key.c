#include "rewrite/sort_key.h"

#include <math.h>

#include "rewrite/transform.h"

#define SIGN_BIT ((uint64_t)1 << 63)
// A word holds this many bytes of a string, and then how many were left: one more if the string goes on.
#define WORD_BYTES 7

static const ParquetNode *find_leaf(const Layout *layout, const Field *field) {
    for (size_t i = 0; i < layout->column_count; i++)
        if (layout->columns[i].field == field) return layout->columns[i].leaf;
    return NULL;
}

bool keys_bind(const Order *order, const Layout *layout, Arena *arena, OrderKeyList *out, Error *err) {
    *out = (OrderKeyList){0};
    for (const SortKey *spec = order->keys; spec < order->keys + order->key_count; spec++) {
        if (spec->transform == TRANSFORM_VOID) continue;
        const Field *field = spec->field;
        OrderKey key = {.spec = *spec, .leaf = find_leaf(layout, field)};
        if (!key.leaf || key.leaf->max_rep)
            return error_set(err, CAUSE_UNSUPPORTED, "a row has no single value of \"%s\" to be sorted by",
                             field_display_name(field));
        if (!transform_check(spec, err)) return false;
        if (spec->transform != TRANSFORM_BUCKET) {
            key.is_bytes =
                field->type == TYPE_STRING || field->type == TYPE_BINARY || field->type == TYPE_FIXED;
            key.is_wide = !key.is_bytes && key.leaf->physical == PHYSICAL_FIXED;
        }
        key.is_plain_integer = spec->transform == TRANSFORM_IDENTITY &&
                               (key.leaf->physical == PHYSICAL_INT32 || key.leaf->physical == PHYSICAL_INT64);
        LIST_PUSH(arena, out, key);
    }
    return true;
}

static Int128 uuid_number(Slice bytes) {
    Uint128 high = __builtin_bswap64(load_u64(bytes.data)), low = __builtin_bswap64(load_u64(bytes.data + 8));
    return (Int128)(high << 64 | (low ^ SIGN_BIT));
}

void key_value(const OrderKey *key, Slice stored, Scalar *out) {
    if (key->is_plain_integer) {
        out->kind = SCALAR_INTEGER;
        out->integer = stored.size == 8 ? (int64_t)load_u64(stored.data) : (int32_t)load_u32(stored.data);
        return;
    }
    out->kind = SCALAR_BYTES;
    out->bytes = stored;
    if (!key->is_bytes) scalar_of_stored(key->leaf, stored, out);  // No decimal of a layout is too wide.
    if (key->spec.transform != TRANSFORM_IDENTITY)
        *out = transform_apply(&key->spec, *out);
    else if (key->spec.field->type == TYPE_UUID)
        *out = (Scalar){.kind = SCALAR_INTEGER, .integer = uuid_number(stored)};
}

int key_compare(const OrderKey *key, const Scalar *a, const Scalar *b) {
    int nulls = (b->kind == SCALAR_NULL) - (a->kind == SCALAR_NULL);
    if (nulls) return key->spec.nulls_last ? -nulls : nulls;
    int order = a->kind == SCALAR_INTEGER ? (a->integer > b->integer) - (a->integer < b->integer)
                                          : scalar_compare(*a, *b);
    return key->spec.descending ? (order < 0) - (order > 0) : order;
}

static uint64_t real_word(double real) {
    if (isnan(real)) return UINT64_MAX;
    uint64_t bits = load_u64(&real);
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static uint64_t bytes_word(Slice bytes, size_t offset) {
    size_t left = bytes.size - offset;
    if (left > WORD_BYTES)
        return __builtin_bswap64(load_u64(bytes.data + offset)) >> 8 << 8 | (WORD_BYTES + 1);
    uint64_t word = left;
    for (size_t i = 0; i < left; i++) word |= (uint64_t)bytes.data[offset + i] << (56 - 8 * i);
    return word;
}

static uint64_t ascending_word(const OrderKey *key, const Scalar *value, size_t index) {
    if (value->kind == SCALAR_REAL) return real_word(value->real);
    if (key->is_bytes) return bytes_word(value->bytes, (index - 1) * WORD_BYTES);
    if (index == 2) return (uint64_t)value->integer;
    return (uint64_t)(key->is_wide ? value->integer >> 64 : value->integer) ^ SIGN_BIT;
}

uint64_t key_word(const OrderKey *key, const Scalar *value, size_t index) {
    if (index == 0) return (value->kind == SCALAR_NULL) == key->spec.nulls_last;
    uint64_t word = ascending_word(key, value, index);
    return key->spec.descending ? ~word : word;
}

bool key_continues(const OrderKey *key, uint64_t word, size_t index) {
    if (index == 0) return word != key->spec.nulls_last;
    if (key->is_bytes) return (uint8_t)(key->spec.descending ? ~word : word) > WORD_BYTES;
    return key->is_wide && index == 1;
}
