// xml.h: the small XML documents that S3 and STS answer with.
#pragma once

#include "base/arena.h"

typedef struct XmlNode XmlNode;
struct XmlNode {
    const char *name, *text;  // Without a namespace prefix; never NULL.
    XmlNode *first_child, *next;
};

// Gives the root element. A document that is cut short, or that declares entities, fails with CAUSE_CORRUPT;
// one with too many levels or elements with CAUSE_LIMIT.
MUST_USE bool xml_parse(Slice text, Arena *arena, const XmlNode **out, Error *err);
// The first child of that name, and its text. NULL if there is none, or `node` is NULL.
const XmlNode *xml_child(const XmlNode *node, const char *name);
const char *xml_text(const XmlNode *node, const char *name);
char *xml_escape(const char *text, Arena *arena);
