// attempt.h: one try at a task, here or on another machine, and what to change if it is to be tried again.
#pragma once

#include "rewrite/rewrite.h"

// An Error that lives in an arena.
typedef struct {
    Cause cause;  // 0 if there is none.
    const char *message;
    const char *hint;  // May be NULL.
} Fault;

// A source that is sound, but beyond the engine.
typedef struct {
    size_t source;
    Fault why;
} SourceRefusal;

// One that is not proven has a failure, refusals, or both.
typedef struct {
    bool is_proven;
    RewriteResult result;
    LIST(SourceRefusal) refusals;  // Each source once. Without them the task may succeed.
    Fault failure;
    uint64_t smaller_row_group_bytes;  // With a failure: if not 0, row groups of this size may avoid it.
} Attempt;

bool fault_raise(const Fault *fault, Error *err);  // Returns false.
// Whether it speaks of something sound that dredge cannot do.
bool cause_is_refusal(Cause cause);

// After one refusal it looks for the other sources that would each fail a further attempt: in their footers,
// which is cheap, or with `checks_values` in their values.
void attempt_run(RewriteRun run, const RewriteTask *task, bool checks_values, Arena *arena, Attempt *out);
