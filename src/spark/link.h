// link.h: frames to and from the driver, over a Unix socket that never blocks.
//
// A frame is a letter, a number and a size of 8 bytes each, and that many bytes. spark/driver.py lists them.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct {
    uint8_t kind;
    uint64_t number;
    Slice bytes;
} Frame;

typedef struct {
    int listener, socket;  // -1 while there is none.
    bool has_ended;        // The driver has hung up. Frames may be left to take.
    Buffer in, out;
    size_t taken, sent;
} Link;

// Listens at `folder`/link. Close it also after a failure.
MUST_USE bool link_open(const char *folder, Link *out, Error *err);
void link_close(Link *link);  // Once is enough.
void link_send(Link *link, Frame frame);
// Moves what bytes it can, and waits at most that long for there to be some. Returns whether any came.
bool link_pump(Link *link, int wait_ms);
// `out->kind` is 0 if no whole frame has come. Its bytes hold until the next link_pump.
MUST_USE bool link_take(Link *link, uint64_t limit_bytes, Frame *out, Error *err);
