#include "service/ending.h"

Ending ending_of(Cause cause) {
    switch (cause) {
    case CAUSE_STORAGE:
    case CAUSE_PERMISSION:
    case CAUSE_NOT_FOUND:
    case CAUSE_CORRUPT:
    case CAUSE_UNPROVEN: break;
    case CAUSE_CANCELLED: return (Ending){STATUS_FAILED, "cancelled"};
    case CAUSE_INVALID: return (Ending){STATUS_INVALID, "invalid"};
    case CAUSE_UNSUPPORTED:
    case CAUSE_REFUSED:
    case CAUSE_LIMIT: return (Ending){STATUS_REFUSED, "refused"};
    case CAUSE_PAUSED: return (Ending){STATUS_REFUSED, "paused"};
    case CAUSE_CONFLICT: return (Ending){STATUS_CONFLICT, "conflict"};
    case CAUSE_UNAPPROVED: return (Ending){STATUS_UNAPPROVED, "awaiting_approval"};
    case CAUSE_COMMIT_UNKNOWN: return (Ending){STATUS_UNKNOWN, "unknown"};
    }
    return (Ending){STATUS_FAILED, "failed"};
}
