// document.h: the one JSON object of --json. It is streamed, so a list of a million files takes no memory.
//
// The output is valid UTF-8 whatever goes in: each invalid byte becomes U+FFFD.
#pragma once

#include <stdio.h>

#include "base/json.h"

#define DOCUMENT_DEPTH_MAX 8

typedef struct {
    FILE *file;
    char closers[DOCUMENT_DEPTH_MAX];
    size_t depth;
    bool has_members;  // Of the innermost open object or array.
} Document;

Document document_begin(FILE *file);
// Closes what is open inside the outermost object, so that a failure can still be reported there.
void document_unwind(Document *document);
void document_end(Document *document);

// `key` is NULL inside an array.
void document_open_object(Document *document, const char *key);
void document_open_array(Document *document, const char *key);
void document_close(Document *document);
void document_text(Document *document, const char *key, const char *text);  // NULL is null.
void document_count(Document *document, const char *key, uint64_t count);
void document_integer(Document *document, const char *key, int64_t number);
void document_known_count(Document *document, const char *key, int64_t count);  // Negative is null.
void document_flag(Document *document, const char *key, bool flag);
void document_texts(Document *document, const char *key, const char *const *texts, size_t count);
void document_failure(Document *document, const Error *failure);  // As "error".
// The members of a JSON object that has no fractions, as keys of the open one. Puts `object`.
void document_take_members(Document *document, json_object *object);
