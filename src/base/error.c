#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/secrets.h"

enum { MESSAGE_SIZE = sizeof(((Error *)0)->message) };

bool error_set(Error *err, Cause cause, const char *format, ...) {
    char message[MESSAGE_SIZE];  // An argument may point into the old message.
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    secrets_scrub(message);
    memcpy(err->message, message, strlen(message) + 1);
    err->cause = cause;
    err->hint = NULL;
    err->is_of_state = false;
    return false;
}

static void prepend(Error *err, char *context) {
    secrets_scrub(context);
    size_t inner_size = strlen(err->message) + 1;
    if (inner_size + 2 >= MESSAGE_SIZE) return;
    size_t kept = MIN(strlen(context), MESSAGE_SIZE - inner_size - 2);
    while (kept > 0 && (context[kept] & 0xC0) == 0x80) kept--;  // Cut between UTF-8 characters.
    memmove(err->message + kept + 2, err->message, inner_size);
    memcpy(err->message, context, kept);
    err->message[kept] = ':';
    err->message[kept + 1] = ' ';
}

bool error_wrap(Error *err, const char *format, ...) {
    char context[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    prepend(err, context);
    return false;
}

static Cause cause_of_errno(int number) {
    switch (number) {
    case ENOENT:
    case ENOTDIR: return CAUSE_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS: return CAUSE_PERMISSION;
    case EEXIST: return CAUSE_CONFLICT;
    default: return CAUSE_STORAGE;
    }
}

bool error_from_errno(Error *err, int number, const char *format, ...) {
    char context[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    char reason[128];
    error_set(err, cause_of_errno(number), "%s", strerror_r(number, reason, sizeof reason));
    prepend(err, context);
    if (number == ENOSPC || number == EDQUOT) error_hint(err, "free some space, then run the command again");
    return false;
}

bool error_hint(Error *err, const char *hint) {
    err->hint = hint;
    return false;
}

const char *cause_name(Cause cause) {
    switch (cause) {
    case CAUSE_CONFLICT: return "conflict";
    case CAUSE_STORAGE: return "storage";
    case CAUSE_PERMISSION: return "permission";
    case CAUSE_NOT_FOUND: return "not_found";
    case CAUSE_CORRUPT: return "corrupt";
    case CAUSE_UNSUPPORTED: return "unsupported";
    case CAUSE_REFUSED: return "refused";
    case CAUSE_LIMIT: return "limit";
    case CAUSE_CANCELLED: return "cancelled";
    case CAUSE_INVALID: return "invalid";
    case CAUSE_UNPROVEN: return "unproven";
    case CAUSE_COMMIT_UNKNOWN: return "commit_unknown";
    case CAUSE_UNAPPROVED: return "unapproved";
    case CAUSE_PAUSED: return "paused";
    }
    return "unknown";
}

Cause cause_of_name(const char *name) {
    for (Cause cause = CAUSE_CONFLICT; name && cause <= CAUSE_PAUSED; cause++)
        if (strcmp(cause_name(cause), name) == 0) return cause;
    return 0;
}
