#include "rewrite/attempt.h"

typedef struct {
    Attempt *attempt;
    Arena *arena;
    bool *is_refused;  // By source.
} Search;

static Fault fault_of(const Error *err, Arena *arena) {
    return (Fault){err->cause, arena_strdup(arena, err->message), err->hint};
}

bool fault_raise(const Fault *fault, Error *err) {
    error_set(err, fault->cause, "%s", fault->message);
    return error_hint(err, fault->hint);
}

bool cause_is_refusal(Cause cause) {
    return cause == CAUSE_UNSUPPORTED || cause == CAUSE_LIMIT || cause == CAUSE_REFUSED;
}

static bool refuse_source(void *context, size_t source, const Error *why) {
    Search *search = context;
    if (!cause_is_refusal(why->cause)) return false;
    if (search->is_refused[source]) return true;
    search->is_refused[source] = true;
    LIST_PUSH(search->arena, &search->attempt->refusals,
              (SourceRefusal){source, fault_of(why, search->arena)});
    return true;
}

static bool check_footers(const RewriteRun *run, const RewriteTask *task, Search *search, Error *err) {
    for (size_t i = 0; i < task->source_count; i++)
        if (!search->is_refused[i] && !rewrite_check_source(run, task, i, err) &&
            !refuse_source(search, i, err))
            return false;
    return true;
}

void attempt_run(RewriteRun run, const RewriteTask *task, bool checks_values, Arena *arena, Attempt *out) {
    *out = (Attempt){0};
    size_t blamed = NO_SOURCE;
    uint64_t smaller_bytes = 0;
    run.blamed_source = &blamed;
    run.smaller_row_group_bytes = &smaller_bytes;
    Error err;
    out->is_proven = rewrite_run(&run, task, arena, &out->result, &err);
    if (out->is_proven) return;
    if (blamed == NO_SOURCE && err.cause == CAUSE_LIMIT) out->smaller_row_group_bytes = smaller_bytes;
    Search search = {out, arena, ARENA_NEW(arena, bool, task->source_count)};
    bool may_go_on = blamed != NO_SOURCE && refuse_source(&search, blamed, &err) &&
                     (checks_values ? rewrite_check_values(&run, task, refuse_source, &search, &err)
                                    : check_footers(&run, task, &search, &err));
    if (!may_go_on) out->failure = fault_of(&err, arena);
}
