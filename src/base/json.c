#include "base/json.h"

#include <limits.h>

#include "base/buffer.h"
#include "base/json_limit.h"
#include "base/text.h"
#include "base/units.h"

#define DEPTH_MAX 200

// json-c clamps an integer that is too wide, but keeps the text of a double. So a wide integer gets this
// exponent before parsing, and loses it again afterwards.
#define WIDE_MARK "E+000"

static uint64_t document_bytes_max = GIB;

void json_limit_memory(uint64_t memory_bytes) {
    document_bytes_max = memory_bytes;
}

static bool is_number_part(uint8_t c) {
    return (c >= '0' && c <= '9') || c == '-' || c == '+' || c == '.' || c == 'e' || c == 'E';
}

static bool is_wide_integer(Slice number) {
    int64_t value;
    if (number.size < 19 || text_to_int64(number, &value)) return false;
    for (size_t i = number.data[0] == '-'; i < number.size; i++)
        if (number.data[i] < '0' || number.data[i] > '9') return false;
    return true;
}

// Where the string, number or single character at `start` ends.
static size_t token_end(Slice text, size_t start) {
    size_t end = start + 1;
    if (text.data[start] == '"') {
        while (end < text.size && text.data[end] != '"') end += text.data[end] == '\\' ? 2 : 1;
        return MIN(end + 1, text.size);
    }
    if (is_number_part(text.data[start]))
        while (end < text.size && is_number_part(text.data[end])) end++;
    return end;
}

// About what json-c allocates for a token. Each object starts with a table of 16 members.
static size_t tree_bytes(Slice token) {
    switch (token.data[0]) {
    case '{': return 768;
    case '[': return 128;
    case ':': return 32;
    case ',': return 16;
    case 't':
    case 'f': return 48;
    default: return token.data[0] == '"' || is_number_part(token.data[0]) ? 56 + token.size : 0;
    }
}

static bool check_memory(Slice text, Error *err) {
    enum { TREE_BYTES_PER_BYTE_MAX = 1024 };
    if (text.size <= document_bytes_max / TREE_BYTES_PER_BYTE_MAX) return true;
    uint64_t need = text.size;
    for (size_t start = 0, end; start < text.size; start = end) {
        end = token_end(text, start);
        need += tree_bytes(slice_of(text.data + start, end - start));
    }
    if (need <= document_bytes_max) return true;
    error_set(err, CAUSE_LIMIT, "its JSON needs about %s once parsed, more than the memory limit of %s",
              size_format(need).text, size_format(document_bytes_max).text);
    return error_hint(err, "raise --memory");
}

// Leaves `marked` empty if no integer is too wide. Also rejects single quotes, which json-c allows for keys.
static bool mark_wide_integers(Slice text, Buffer *marked, Error *err) {
    size_t copied = 0;
    for (size_t start = 0, end; start < text.size; start = end) {
        if (text.data[start] == '\'')
            return error_set(err, CAUSE_CORRUPT, "invalid JSON at byte %zu: unexpected character", start);
        end = token_end(text, start);
        if (!is_wide_integer(slice_of(text.data + start, end - start))) continue;
        buffer_append(marked, slice_of(text.data + copied, end - copied));
        buffer_append(marked, slice_of_text(WIDE_MARK));
        copied = end;
    }
    if (copied > 0) buffer_append(marked, slice_of(text.data + copied, text.size - copied));
    return true;
}

static void unmark_wide_integers(json_object *value) {
    if (json_object_is_type(value, json_type_object)) {
        json_object_iter member;
        json_object_object_foreachC (value, member) unmark_wide_integers(member.val);
    }
    for (size_t i = 0; i < json_length(value); i++) unmark_wide_integers(json_object_array_get_idx(value, i));
    char *text = json_object_is_type(value, json_type_double) ? json_object_get_userdata(value) : NULL;
    if (!text || !text_ends_with(text, WIDE_MARK)) return;
    size_t size = strlen(text) - strlen(WIDE_MARK);
    if (is_wide_integer(slice_of(text, size))) text[size] = '\0';
}

static bool parse_document(Slice text, json_object **out, Error *err) {
    if (text.size == 0) return error_set(err, CAUSE_CORRUPT, "the JSON document is empty");
    if (text.size >= INT_MAX) return error_set(err, CAUSE_LIMIT, "the JSON document is larger than 2 GiB");
    json_tokener *tokener = heap_checked(json_tokener_new_ex(DEPTH_MAX));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    json_object *value = json_tokener_parse_ex(tokener, (const char *)text.data, (int)text.size);
    size_t end = json_tokener_get_parse_end(tokener);
    // Only what follows a bare number or word shows that it is complete.
    if (json_tokener_get_error(tokener) == json_tokener_continue)
        value = json_tokener_parse_ex(tokener, " ", 1);
    enum json_tokener_error status = json_tokener_get_error(tokener);
    json_tokener_free(tokener);

    if (status == json_tokener_success && end == text.size) {
        *out = value;
        return value || error_set(err, CAUSE_CORRUPT, "the JSON document is null");
    }
    json_object_put(value);
    if (status == json_tokener_error_depth)
        return error_set(err, CAUSE_LIMIT, "JSON is nested deeper than %d levels", DEPTH_MAX);
    if (status == json_tokener_continue) status = json_tokener_error_parse_eof;
    if (status == json_tokener_success) status = json_tokener_error_parse_unexpected;
    return error_set(err, CAUSE_CORRUPT, "invalid JSON at byte %zu: %s", end,
                     json_tokener_error_desc(status));
}

bool json_parse(Slice text, json_object **out, Error *err) {
    *out = NULL;
    Buffer marked = {0};
    bool ok = check_memory(text, err) && mark_wide_integers(text, &marked, err) &&
              parse_document(marked.size ? buffer_slice(&marked) : text, out, err);
    if (ok && marked.size) unmark_wide_integers(*out);
    buffer_free(&marked);
    return ok;
}

Slice json_encode(json_object *value, Arena *arena) {
    size_t size = 0;
    int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    const char *text = heap_checked((char *)json_object_to_json_string_length(value, flags, &size));
    return slice_of(arena_text(arena, slice_of(text, size)), size);
}

json_object *json_member(json_object *object, const char *key) {
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key) : NULL;
}

static json_object *typed_member(json_object *object, const char *key, json_type type) {
    json_object *member = json_member(object, key);
    return json_object_is_type(member, type) ? member : NULL;
}

const char *json_text(json_object *object, const char *key) {
    json_object *member = typed_member(object, key, json_type_string);
    if (!member) return NULL;
    const char *text = json_object_get_string(member);
    return strlen(text) == (size_t)json_object_get_string_len(member) ? text : NULL;
}

const char *json_copy_text(json_object *object, const char *key, Arena *arena) {
    return arena_strdup_or_null(arena, json_text(object, key));
}

bool json_integer(json_object *object, const char *key, int64_t *out) {
    json_object *member = typed_member(object, key, json_type_int);
    if (!member || json_object_get_uint64(member) > INT64_MAX) return false;
    *out = json_object_get_int64(member);
    return true;
}

bool json_flag(json_object *object, const char *key) {
    return json_object_get_boolean(typed_member(object, key, json_type_boolean));
}

size_t json_length(json_object *array) {
    return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

// json-c fails to add only when memory runs out.
static json_object *set_member(json_object *object, const char *key, json_object *value) {
    if (json_object_object_add(object, key, value) != 0) heap_checked(NULL);
    return value;
}

void json_set_text(json_object *object, const char *key, const char *text) {
    set_member(object, key, text ? heap_checked(json_object_new_string(text)) : NULL);
}

void json_set_integer(json_object *object, const char *key, int64_t number) {
    set_member(object, key, heap_checked(json_object_new_int64(number)));
}

void json_set_flag(json_object *object, const char *key, bool flag) {
    set_member(object, key, heap_checked(json_object_new_boolean(flag)));
}

json_object *json_set_object(json_object *object, const char *key) {
    return set_member(object, key, heap_checked(json_object_new_object()));
}

json_object *json_set_array(json_object *object, const char *key) {
    return set_member(object, key, heap_checked(json_object_new_array()));
}

json_object *json_push_object(json_object *array) {
    json_object *object = heap_checked(json_object_new_object());
    if (json_object_array_add(array, object) != 0) heap_checked(NULL);
    return object;
}
