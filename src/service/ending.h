// ending.h: how a command ends, for the command itself and for the service that reads its child's end.
#pragma once

#include "base/error.h"

typedef enum {
    STATUS_FAILED = 1,
    STATUS_INVALID = 2,
    STATUS_REFUSED = 3,
    STATUS_CONFLICT = 4,
    STATUS_UNKNOWN = 5,
    STATUS_BREACHED = 6,
    STATUS_PARTIAL = 7,
    STATUS_UNAPPROVED = 8,
    STATUS_MAX = STATUS_UNAPPROVED,
} ExitStatus;

typedef struct {
    int status;
    const char *outcome;
} Ending;

// Of a command that fails so, with none of its work committed.
Ending ending_of(Cause cause);
