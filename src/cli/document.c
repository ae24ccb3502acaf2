#include "cli/document.h"

#include "base/text.h"

static size_t plain_length(const char *text) {
    size_t length = 0;
    while (text[length] >= ' ' && text[length] <= '~' && text[length] != '"' && text[length] != '\\')
        length++;
    return length;
}

static void write_string(FILE *file, const char *text) {
    fputc('"', file);
    while (*text) {
        size_t plain = plain_length(text);
        if (plain) {
            fwrite(text, 1, plain, file);
            text += plain;
            continue;
        }
        uint32_t c = 0;
        size_t length = utf8_decode(slice_of(text, strnlen(text, 4)), &c);
        if (!length)
            fputs("\\ufffd", file);
        else if (c == '"' || c == '\\')
            fprintf(file, "\\%c", (int)c);
        else if (c < 0x20 || (c >= 0x7F && c < 0xA0))
            fprintf(file, "\\u%04" PRIx32, c);
        else
            fwrite(text, 1, length, file);
        text += MAX(length, 1);
    }
    fputc('"', file);
}

static void start_line(const Document *document) {
    fprintf(document->file, "\n%*s", (int)document->depth * 2, "");
}

static void start_member(Document *document, const char *key) {
    assert((key != NULL) == (document->closers[document->depth - 1] == '}'));
    if (document->has_members) fputc(',', document->file);
    document->has_members = true;
    start_line(document);
    if (!key) return;
    write_string(document->file, key);
    fputs(": ", document->file);
}

static void open_nested(Document *document, const char *key, const char *brackets) {
    assert(document->depth < DOCUMENT_DEPTH_MAX);
    if (document->depth) start_member(document, key);
    fputc(brackets[0], document->file);
    document->closers[document->depth++] = brackets[1];
    document->has_members = false;
}

Document document_begin(FILE *file) {
    Document document = {.file = file};
    document_open_object(&document, NULL);
    return document;
}

void document_unwind(Document *document) {
    while (document->depth > 1) document_close(document);
}

void document_end(Document *document) {
    while (document->depth) document_close(document);
    fputc('\n', document->file);
}

void document_open_object(Document *document, const char *key) {
    open_nested(document, key, "{}");
}

void document_open_array(Document *document, const char *key) {
    open_nested(document, key, "[]");
}

void document_close(Document *document) {
    document->depth--;
    if (document->has_members) start_line(document);
    fputc(document->closers[document->depth], document->file);
    document->has_members = true;
}

void document_text(Document *document, const char *key, const char *text) {
    start_member(document, key);
    if (text)
        write_string(document->file, text);
    else
        fputs("null", document->file);
}

void document_count(Document *document, const char *key, uint64_t count) {
    start_member(document, key);
    fprintf(document->file, "%" PRIu64, count);
}

void document_integer(Document *document, const char *key, int64_t number) {
    start_member(document, key);
    fprintf(document->file, "%" PRId64, number);
}

void document_known_count(Document *document, const char *key, int64_t count) {
    if (count < 0)
        document_text(document, key, NULL);
    else
        document_integer(document, key, count);
}

void document_flag(Document *document, const char *key, bool flag) {
    start_member(document, key);
    fputs(flag ? "true" : "false", document->file);
}

void document_texts(Document *document, const char *key, const char *const *texts, size_t count) {
    document_open_array(document, key);
    for (size_t i = 0; i < count; i++) document_text(document, NULL, texts[i]);
    document_close(document);
}

void document_failure(Document *document, const Error *failure) {
    document_open_object(document, "error");
    document_text(document, "cause", cause_name(failure->cause));
    document_text(document, "message", failure->message);
    document_text(document, "hint", failure->hint);
    document_close(document);
}

static void write_value(Document *document, const char *key, json_object *value) {
    if (json_object_is_type(value, json_type_object)) {
        document_open_object(document, key);
        document_take_members(document, json_object_get(value));
        document_close(document);
    } else if (json_object_is_type(value, json_type_array)) {
        document_open_array(document, key);
        for (size_t i = 0; i < json_length(value); i++)
            write_value(document, NULL, json_object_array_get_idx(value, i));
        document_close(document);
    } else if (json_object_is_type(value, json_type_int)) {
        document_integer(document, key, json_object_get_int64(value));
    } else if (json_object_is_type(value, json_type_boolean)) {
        document_flag(document, key, json_object_get_boolean(value));
    } else {
        document_text(document, key, json_object_get_string(value));
    }
}

void document_take_members(Document *document, json_object *object) {
    json_object_object_foreach(object, key, value) write_value(document, key, value);
    json_object_put(object);
}
