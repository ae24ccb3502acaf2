// wire.h: the parts of the messages that carry tasks to other machines, and their results back.
//
// Numbers are varints. A reader keeps its first flaw and then yields zeroes, so a message is read straight
// through and checked once. What it allocates is proportional to the message's size.
#pragma once

#include "base/buffer.h"
#include "rewrite/field.h"

// Raise it with any change to any message. dredge ships itself to its workers, so it reads no other.
#define WIRE_VERSION 1

void wire_put_header(Buffer *out, const char *magic);
void wire_put_bytes(Buffer *out, Slice bytes);
void wire_put_text(Buffer *out, const char *text);  // May be NULL.
void wire_put_real(Buffer *out, double value);
void wire_put_scalar(Buffer *out, Scalar value);

typedef struct {
    Cursor bytes;
    Arena *arena;  // Gets copies of all bytes and texts.
    const char *name;
    uint64_t version;
    uint64_t claimed_bytes;  // By the items of all counts so far.
    const char *flaw;
} WireReader;

// `name` is for messages: "the task".
WireReader wire_open(Slice bytes, const char *magic, const char *name, Arena *arena);
// Fails with CAUSE_CORRUPT after a flaw or if bytes are left, and CAUSE_UNSUPPORTED for another version.
MUST_USE bool wire_close(WireReader *in, Error *err);
// Records the flaw, which goes on from the name ("has no sources"), unless the condition holds.
void wire_require(WireReader *in, bool holds, const char *flaw);

uint64_t wire_number(WireReader *in, uint64_t most);
uint64_t wire_size(WireReader *in);  // One that an int64_t holds.
int32_t wire_int32(WireReader *in);
bool wire_flag(WireReader *in);
double wire_real(WireReader *in);
// Of items that each take at least `item_bytes`, not counting the items of their own counts.
size_t wire_count(WireReader *in, size_t item_bytes);
Slice wire_bytes(WireReader *in);
const char *wire_text(WireReader *in);  // Never NULL.
const char *wire_optional_text(WireReader *in);
Scalar wire_scalar(WireReader *in);
