// Uses only calls that CRoaring has kept from 0.2 on; its iterators were renamed.
#include "base/positions.h"

#include <roaring/roaring.h>
#include <stdlib.h>

// From the RoaringFormatSpec.
enum {
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    OFFSETS_MIN_CONTAINERS = 4,  // With runs, fewer containers than this have no offset table.
    CONTAINER_VALUES = 65536,
    ARRAY_VALUES_MAX = 4096,
};

struct Positions {
    roaring_bitmap_t *bitmap;
};

Positions *positions_new(void) {
    Positions *positions = heap_alloc(sizeof(Positions));
    positions->bitmap = heap_checked(roaring_bitmap_create());
    return positions;
}

void positions_free(Positions *positions) {
    if (!positions) return;
    roaring_bitmap_free(positions->bitmap);
    free(positions);
}

void positions_add(Positions *positions, uint32_t position) {
    roaring_bitmap_add(positions->bitmap, position);
}

uint64_t positions_count(const Positions *positions) {
    return roaring_bitmap_get_cardinality(positions->bitmap);
}

uint64_t positions_end(const Positions *positions) {
    if (roaring_bitmap_is_empty(positions->bitmap)) return 0;
    return (uint64_t)roaring_bitmap_maximum(positions->bitmap) + 1;
}

bool positions_equal(const Positions *a, const Positions *b) {
    return roaring_bitmap_equals(a->bitmap, b->bitmap);
}

typedef struct {
    void (*visit)(void *context, uint32_t position);
    void *context;
} Visitor;

static bool visit_and_go_on(uint32_t position, void *argument) {
    const Visitor *visitor = argument;
    visitor->visit(visitor->context, position);
    return true;
}

void positions_each(const Positions *positions, uint64_t first, uint64_t end,
                    void (*visit)(void *context, uint32_t position), void *context) {
    uint64_t set_end = positions_end(positions);
    end = MIN(end, set_end);
    if (first >= end) return;
    roaring_bitmap_t *window = heap_checked(roaring_bitmap_create());
    roaring_bitmap_add_range_closed(window, (uint32_t)first, (uint32_t)(end - 1));
    roaring_bitmap_t *inside = heap_checked(roaring_bitmap_and(positions->bitmap, window));
    roaring_iterate(inside, visit_and_go_on, &(Visitor){visit, context});
    roaring_bitmap_free(inside);
    roaring_bitmap_free(window);
}

// CRoaring checks only that a bitmap's bytes are all there, and corrupts memory later if values are out of
// order or miscounted. So every container is checked before CRoaring sees it.

static int32_t take_u16(Cursor *c) {
    int32_t low = cursor_u8(c);
    return low | cursor_u8(c) << 8;
}

static bool array_is_valid(Cursor *c, int32_t count) {
    for (int32_t previous = -1; count > 0; count--) {
        int32_t value = take_u16(c);
        if (value <= previous) return false;
        previous = value;
    }
    return true;
}

static bool bitset_is_valid(Cursor *c, int32_t count) {
    for (int word = 0; word < CONTAINER_VALUES / 64; word++) count -= __builtin_popcountll(cursor_u64(c));
    return count == 0;
}

static bool runs_are_valid(Cursor *c, int32_t count) {
    int32_t end = -1;
    for (int32_t runs = take_u16(c); runs > 0; runs--) {
        int32_t start = take_u16(c);
        int32_t length = take_u16(c) + 1;
        if (start <= end || start + length > CONTAINER_VALUES) return false;  // Runs may not even touch.
        end = start + length;
        count -= length;
    }
    return count == 0;
}

static bool container_is_valid(Cursor *c, bool has_runs, int32_t count) {
    if (has_runs) return runs_are_valid(c, count);
    return count <= ARRAY_VALUES_MAX ? array_is_valid(c, count) : bitset_is_valid(c, count);
}

// Moves past one bitmap, and returns what is wrong with it, or NULL. A failed cursor is the caller's to see.
static const char *find_flaw(Cursor *c) {
    uint32_t cookie = cursor_u32(c);
    bool with_runs = (cookie & 0xFFFF) == COOKIE_WITH_RUNS;
    if (!with_runs && cookie != COOKIE_WITHOUT_RUNS) return "has an unknown cookie";
    uint64_t container_count = with_runs ? (cookie >> 16) + 1 : cursor_u32(c);
    Slice run_flags = cursor_take(c, with_runs ? (container_count + 7) / 8 : 0);
    Cursor headers = cursor_of(cursor_take(c, container_count * 4));
    if (!with_runs || container_count >= OFFSETS_MIN_CONTAINERS) cursor_take(c, container_count * 4);

    int32_t previous_key = -1;
    for (size_t i = 0; i < container_count && !c->failed; i++) {
        int32_t key = take_u16(&headers);
        if (key <= previous_key) return "has containers out of order";
        previous_key = key;
        bool has_runs = run_flags.size && (run_flags.data[i / 8] >> (i % 8) & 1);
        if (!container_is_valid(c, has_runs, take_u16(&headers) + 1))
            return "has values that are out of order or miscounted";
    }
    return NULL;
}

static bool add_bitmap(Positions *positions, uint32_t high_key, Cursor *bytes, Error *err) {
    size_t start = bytes->offset;
    const char *flaw = find_flaw(bytes);
    if (bytes->failed) flaw = "ends early";
    if (flaw) return error_set(err, CAUSE_CORRUPT, "the Roaring bitmap at byte %zu %s", start, flaw);

    roaring_bitmap_t *bitmap = heap_checked(roaring_bitmap_portable_deserialize_safe(
        (const char *)bytes->bytes.data + start, bytes->offset - start));
    bool fits = high_key == 0 || roaring_bitmap_is_empty(bitmap);
    if (fits) roaring_bitmap_or_inplace(positions->bitmap, bitmap);
    roaring_bitmap_free(bitmap);
    return fits || error_set(err, CAUSE_LIMIT, "a row position is 2^32 or more");
}

bool positions_decode(Positions *positions, Cursor *bytes, Error *err) {
    return add_bitmap(positions, 0, bytes, err);
}

bool positions_decode_wide(Positions *positions, Cursor *bytes, Error *err) {
    int64_t previous_key = -1;
    for (uint64_t buckets = cursor_u64(bytes); buckets > 0; buckets--) {
        uint32_t key = cursor_u32(bytes);
        if (bytes->failed) break;
        if (key <= previous_key)
            return error_set(err, CAUSE_CORRUPT, "the 64-bit Roaring bitmap has buckets out of order");
        previous_key = key;
        if (!add_bitmap(positions, key, bytes, err)) return false;
    }
    return !bytes->failed || error_set(err, CAUSE_CORRUPT, "the 64-bit Roaring bitmap ends early");
}

Slice positions_encode(const Positions *positions, Arena *arena) {
    char *bytes = ARENA_NEW(arena, char, roaring_bitmap_portable_size_in_bytes(positions->bitmap));
    return slice_of(bytes, roaring_bitmap_portable_serialize(positions->bitmap, bytes));
}
