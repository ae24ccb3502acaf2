// scanner.h: a strict pull scanner for JSON, and the one way in which the log's strings are written.
//
// Replay spends its time on lines of which it wants a few fields, so nothing here builds a tree. A token is
// the text of one whole, valid value. As with a cursor, a failed scanner stays failed and is checked once.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

#define SCANNER_NESTING_MAX 100  // Within one token.

typedef struct {
    Cursor in;
    Arena *arena;      // For keys that hold escapes.
    bool just_opened;  // No comma may come next.
} Scanner;

static inline Scanner scanner_of(Slice text, Arena *arena) {
    return (Scanner){.in = cursor_of(text), .arena = arena};
}

// Steps into the next value if it is an object; otherwise consumes nothing.
bool scanner_enter(Scanner *scanner);
// Moves to the next member's value, which the caller must then take or enter. False at the object's end.
bool scanner_key(Scanner *scanner, Slice *key);
// The same pair for an array.
bool scanner_enter_array(Scanner *scanner);
bool scanner_element(Scanner *scanner);
// Takes the next value. Empty after a failure.
Slice scanner_token(Scanner *scanner);
// Whether all was well, and only white space is left.
bool scanner_finish(Scanner *scanner);

// After a failure: whether it came at the limit on nesting.
bool scanner_is_too_deep(const Scanner *scanner);
// Whether the text is one JSON object, and nothing more.
bool text_is_object(Slice text);
// False unless the token is a string. The text borrows from the token if it has no escapes. Half a surrogate
// pair becomes U+FFFD.
bool token_text(Slice token, Arena *arena, Slice *out);
// As Spark reads a value into a string: a bare number or boolean counts as its text. False for a null, an
// object and an array.
bool token_scalar(Slice token, Arena *arena, Slice *out);
// Appends the text as a JSON string.
void token_encode_text(Slice text, Buffer *out);
