// warden_watch.h: the warden's own process, and what dredge tells it.
#pragma once

#include "base/warden.h"

typedef enum {
    ORDER_EXTEND,  // `value` is the new deadline.
    ORDER_STOP,
    ORDER_SIGNAL,           // `value` is its number.
    ORDER_KEYBOARD_SIGNAL,  // The same, for one that a terminal sent to the whole process group.
} WardenOrderKind;

typedef struct {
    int64_t kind, value;
} WardenOrder;

// Call it in a new process, with all signals blocked. It takes orders from the socket and sends back a
// WardEnd; of several, the first counts.
_Noreturn void warden_watch(const Env *env, const Ward *ward, int socket);
