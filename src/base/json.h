// json.h: strict parsing and typed look-ups on top of json-c.
#pragma once

#include <json-c/json.h>

#include "base/arena.h"

// Parses exactly one document, with integers exact to 64 bits. The caller puts the result.
// An integer outside int64_t becomes a double that keeps its digits for json_object_get_string and
// json_encode. Nesting deeper than 200 fails with CAUSE_LIMIT; bad syntax or a bare null with CAUSE_CORRUPT.
MUST_USE bool json_parse(Slice text, json_object **out, Error *err);
// Compact text, with "/" unescaped.
Slice json_encode(json_object *value, Arena *arena);

// Each gives NULL, zero or false if `object` is NULL or no object, or the member is absent, null or of
// another type. Results are borrowed from `object`. A string that holds a NUL is no text: it would be cut
// short.
json_object *json_member(json_object *object, const char *key);
const char *json_text(json_object *object, const char *key);
const char *json_copy_text(json_object *object, const char *key, Arena *arena);
bool json_integer(json_object *object, const char *key, int64_t *out);
bool json_flag(json_object *object, const char *key);
size_t json_length(json_object *array);

// Add or replace a member. A NULL text is written as null.
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_integer(json_object *object, const char *key, int64_t number);
void json_set_flag(json_object *object, const char *key, bool flag);
// Add or replace an empty member, and return it borrowed.
json_object *json_set_object(json_object *object, const char *key);
json_object *json_set_array(json_object *object, const char *key);
json_object *json_push_object(json_object *array);
