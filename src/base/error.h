// error.h: a cause for the program, a chain of context for the person.
//
// The cause is set once, where the failure is understood; callers only add context. Errors never allocate.
#pragma once

#include "base/common.h"

typedef enum {
    CAUSE_CONFLICT = 1,    // Lost to a concurrent commit, or the name is taken.
    CAUSE_STORAGE,         // The store failed: full disk, I/O error.
    CAUSE_PERMISSION,      // The store said no: access denied, read-only.
    CAUSE_NOT_FOUND,       // No such file, table or version.
    CAUSE_CORRUPT,         // Bytes that break their format, or metadata that contradicts the files.
    CAUSE_UNSUPPORTED,     // Valid, but dredge does not implement it.
    CAUSE_REFUSED,         // A safety guard said no.
    CAUSE_LIMIT,           // Past the memory budget or a stated limit.
    CAUSE_CANCELLED,       // A signal asked for a stop.
    CAUSE_INVALID,         // Bad usage or configuration.
    CAUSE_UNPROVEN,        // What was written does not read back as what was meant.
    CAUSE_COMMIT_UNKNOWN,  // A commit may or may not have landed.
    CAUSE_UNAPPROVED,      // A plan that deletes waits for someone to approve it.
    CAUSE_PAUSED,          // An operator has stopped maintenance.
} Cause;

typedef struct {
    Cause cause;
    char message[2048];
    const char *hint;  // A string literal that says what to try, or NULL.
    bool is_of_state;  // dredge's own state file failed, so the table is not to blame.
} Error;

// All of these return false, so that a failing function can end with `return error_set(...)`.
bool error_set(Error *err, Cause cause, const char *format, ...) PRINTF_LIKE(3, 4);
// Puts "context: " in front. When space runs out, the innermost message survives.
bool error_wrap(Error *err, const char *format, ...) PRINTF_LIKE(2, 3);
// Sets "message: strerror(number)" with the cause that the errno value means.
bool error_from_errno(Error *err, int number, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_hint(Error *err, const char *hint);

// The cause as JSON reports spell it: "conflict", "not_found".
const char *cause_name(Cause cause);
Cause cause_of_name(const char *name);  // The inverse; 0 for NULL and any other name.
