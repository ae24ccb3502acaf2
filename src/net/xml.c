#include "net/xml.h"

#include <expat.h>
#include <limits.h>

#include "base/buffer.h"

enum { DEPTH_MAX = 32, ELEMENTS_MAX = 200000 };  // A page of 1,000 keys has about 10,000.

typedef struct {
    XML_Parser parser;
    Arena *arena;
    // The open elements, below a root of our own, and the last child of each.
    XmlNode *open[DEPTH_MAX + 1], *last[DEPTH_MAX + 1];
    size_t depth, elements;
    Buffer text;
    bool is_refused;
} Builder;

static void refuse(Builder *b) {
    b->is_refused = true;
    XML_StopParser(b->parser, XML_FALSE);
}

static void start_element(void *context, const char *name, const char **attributes) {
    (void)attributes;
    Builder *b = context;
    if (b->depth == DEPTH_MAX || ++b->elements > ELEMENTS_MAX) refuse(b);
    if (b->is_refused) return;
    const char *colon = strchr(name, ':');
    XmlNode *node = ARENA_NEW(b->arena, XmlNode, 1);
    *node = (XmlNode){.name = arena_strdup(b->arena, colon ? colon + 1 : name), .text = ""};
    *(b->last[b->depth] ? &b->last[b->depth]->next : &b->open[b->depth]->first_child) = node;
    b->last[b->depth++] = node;
    b->open[b->depth] = node;
    b->last[b->depth] = NULL;
    b->text.size = 0;
}

static void end_element(void *context, const char *name) {
    (void)name;
    Builder *b = context;
    if (b->is_refused) return;
    XmlNode *node = b->open[b->depth--];
    if (!node->first_child) node->text = arena_text(b->arena, buffer_slice(&b->text));
}

static void add_text(void *context, const char *text, int size) {
    buffer_append(&((Builder *)context)->text, slice_of(text, (size_t)size));
}

static void start_doctype(void *context, const char *name, const char *system, const char *id, int subset) {
    (void)name, (void)system, (void)id, (void)subset;
    refuse(context);
}

bool xml_parse(Slice text, Arena *arena, const XmlNode **out, Error *err) {
    // S3 sends spaces ahead of a slow reply, which XML does not allow before its declaration.
    while (text.size && text.data[0] <= ' ') text = slice_of(text.data + 1, text.size - 1);
    XmlNode top = {0};
    Builder b = {.parser = heap_checked(XML_ParserCreate(NULL)), .arena = arena, .open = {&top}};
    XML_SetUserData(b.parser, &b);
    XML_SetElementHandler(b.parser, start_element, end_element);
    XML_SetCharacterDataHandler(b.parser, add_text);
    XML_SetStartDoctypeDeclHandler(b.parser, start_doctype);
    bool ok =
        XML_Parse(b.parser, (const char *)text.data, (int)MIN(text.size, INT_MAX), XML_TRUE) == XML_STATUS_OK;
    if (b.depth == DEPTH_MAX && b.is_refused)
        error_set(err, CAUSE_LIMIT, "the reply's XML is nested deeper than %d levels", DEPTH_MAX);
    else if (b.elements > ELEMENTS_MAX)
        error_set(err, CAUSE_LIMIT, "the reply's XML has more than %d elements", ELEMENTS_MAX);
    else if (!ok)
        error_set(err, CAUSE_CORRUPT, "the reply is not the XML that was expected: %s",
                  b.is_refused ? "it has a document type" : XML_ErrorString(XML_GetErrorCode(b.parser)));
    XML_ParserFree(b.parser);
    buffer_free(&b.text);
    *out = ok ? top.first_child : NULL;
    return ok;
}

const XmlNode *xml_child(const XmlNode *node, const char *name) {
    const XmlNode *child = node ? node->first_child : NULL;
    while (child && strcmp(child->name, name) != 0) child = child->next;
    return child;
}

const char *xml_text(const XmlNode *node, const char *name) {
    const XmlNode *child = xml_child(node, name);
    return child ? child->text : NULL;
}

char *xml_escape(const char *text, Arena *arena) {
    Buffer out = {0};
    for (; *text; text++) {
        if (strchr("&<>\"'\t\n\r", *text))
            buffer_printf(&out, "&#%d;", *text);
        else
            buffer_u8(&out, (uint8_t)*text);
    }
    char *escaped = arena_text(arena, buffer_slice(&out));
    buffer_free(&out);
    return escaped;
}
