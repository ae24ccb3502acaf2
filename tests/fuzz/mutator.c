#include "mutator.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/small_file.h"
#include "fuzz.h"

#define GROWTH_BYTES 256

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed);

static const char *const ODD_VALUES[] = {"0",
                                         "1",
                                         "2",
                                         "3",
                                         "-1",
                                         "2147483647",
                                         "-2147483648",
                                         "4294967296",
                                         "4611686018427387903",
                                         "9223372036854775807",
                                         "-9223372036854775808",
                                         "99999999999999999999",
                                         "1e308",
                                         "0.5",
                                         "true",
                                         "false",
                                         "\"\"",
                                         "[]",
                                         "{}",
                                         "[null]",
                                         "null"};

static Arena words_arena;
static TextList words;

typedef struct {
    uint64_t state;
    Arena arena;
} Mutator;

// A member of an object or, without a key, an element of an array.
typedef struct {
    json_object *parent, *value;
    const char *key;
    size_t index;
} Place;
typedef LIST(Place) Places;

void mutator_read_words(const char *path) {
    Slice text;
    if (!small_file_read(path, MIB, &words_arena, &text, &(Error){0})) return;  // libFuzzer says why.
    for (char *rest = (char *)text.data; strsep(&rest, "\"") && rest;)
        LIST_PUSH(&words_arena, &words, strsep(&rest, "\""));
}

static size_t below(Mutator *m, size_t count) {
    return hash_mix(++m->state) % count;
}

static const char *any_word(Mutator *m) {
    return words.count ? words.items[below(m, words.count)] : "word";
}

static Slice mutate_bytes(Mutator *m, Slice bytes, bool may_grow) {
    size_t room = MAX(bytes.size + (may_grow ? GROWTH_BYTES : 0), 1);
    uint8_t *copy = ARENA_NEW(&m->arena, uint8_t, room);
    if (bytes.size) memcpy(copy, bytes.data, bytes.size);
    return slice_of(copy, LLVMFuzzerMutate(copy, bytes.size, room));
}

static void gather(Mutator *m, json_object *parent, Places *places) {
    json_object_iter member;
    if (json_object_is_type(parent, json_type_object))
        json_object_object_foreachC (parent, member) {
            LIST_PUSH(&m->arena, places, (Place){parent, member.val, .key = member.key});
            gather(m, member.val, places);
        }
    for (size_t i = 0; i < json_length(parent); i++) {
        LIST_PUSH(&m->arena, places, (Place){parent, json_object_array_get_idx(parent, i), .index = i});
        gather(m, json_object_array_get_idx(parent, i), places);
    }
}

static bool mutate_json(Mutator *m, Slice text, Slice *out);

static json_object *copy_of(json_object *value) {
    json_object *copy = NULL;
    return value && json_object_deep_copy(value, &copy, NULL) == 0 ? copy : NULL;
}

static json_object *another_value(Mutator *m, json_object *old, const Places *places) {
    const char *odd = ODD_VALUES[below(m, COUNT_OF(ODD_VALUES))];
    bool is_text = json_object_is_type(old, json_type_string);
    Slice text = slice_of_text(is_text ? json_object_get_string(old) : "");
    // Schemas and statistics are JSON inside a string.
    if (below(m, 8) && mutate_json(m, text, &text))
        return json_object_new_string_len((const char *)text.data, (int)text.size);
    switch (below(m, is_text ? 6 : 4)) {
    case 0: return copy_of(places->items[below(m, places->count)].value);
    case 1: return json_object_new_string(any_word(m));
    case 2:
    case 3: return is_text && below(m, 4) ? json_object_new_string(odd) : json_tokener_parse(odd);
    default:
        text = mutate_bytes(m, text, true);
        return json_object_new_string_len((const char *)text.data, (int)text.size);
    }
}

static void change(Mutator *m, Place place, const Places *places) {
    enum { REMOVE, ADD, WAYS = 6 };
    size_t way = below(m, WAYS);
    if (way == REMOVE && place.key)
        json_object_object_del(place.parent, place.key);
    else if (way == REMOVE)
        json_object_array_del_idx(place.parent, place.index, 1);
    else if (place.key)
        json_object_object_add(place.parent, way == ADD ? any_word(m) : place.key,
                               another_value(m, place.value, places));
    else if (way == ADD)
        json_object_array_add(place.parent,
                              below(m, 2) ? copy_of(place.value) : another_value(m, place.value, places));
    else
        json_object_array_put_idx(place.parent, place.index, another_value(m, place.value, places));
}

static bool mutate_json(Mutator *m, Slice text, Slice *out) {
    json_object *root;
    if (!text.size || !strchr("{[", text.data[0]) || !json_parse(text, &root, &(Error){0})) return false;
    Places places = {0};
    gather(m, root, &places);
    if (places.count) {
        change(m, places.items[below(m, places.count)], &places);
        *out = json_encode(root, &m->arena);
    }
    json_object_put(root);
    return places.count;
}

// The line around a random byte, if that is JSON.
static bool mutate_line(Mutator *m, Slice text, Buffer *out) {
    if (!text.size) return false;
    size_t start = below(m, text.size), end = start;
    while (start && text.data[start - 1] != '\n') start--;
    while (end < text.size && text.data[end] != '\n') end++;
    Slice line;
    if (!mutate_json(m, slice_of(text.data + start, end - start), &line)) return false;
    buffer_append(out, slice_of(text.data, start));
    buffer_append(out, line);
    buffer_append(out, slice_of(text.data + end, text.size - end));
    return true;
}

static void mutate_file(Mutator *m, Slice bytes, Buffer *out) {
    if (below(m, 8) && mutate_line(m, bytes, out)) return;
    // Offsets and lengths make most changes of size to a binary file its undoing.
    bool keeps_size = memchr(bytes.data, 0, bytes.size) && below(m, 3);
    Slice changed = mutate_bytes(m, bytes, !keeps_size);
    for (int tries = 0; keeps_size && changed.size != bytes.size && tries < 4; tries++)
        changed = mutate_bytes(m, bytes, false);
    buffer_append(out, changed);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed) {
    Mutator m = {.state = (uint64_t)seed << 32};
    InputFiles files = input_split(slice_of(data, size), &m.arena);
    Buffer out = {0};
    size_t chosen = files.count && below(&m, 32) ? below(&m, files.count) : SIZE_MAX;
    for (size_t i = 0; chosen != SIZE_MAX && i < files.count; i++) {
        buffer_printf(&out, FILE_MARK "%s\n", files.items[i].path);
        if (i == chosen)
            mutate_file(&m, files.items[i].bytes, &out);
        else
            buffer_append(&out, files.items[i].bytes);
    }
    if (out.size && out.size <= size_max)
        memcpy(data, out.data, size = out.size);
    else
        size = LLVMFuzzerMutate(data, size, size_max);
    buffer_free(&out);
    arena_free(&m.arena);
    return size;
}
