// attempt_wire.h: what came of a task, as bytes.
#pragma once

#include "base/buffer.h"
#include "rewrite/attempt.h"

// The outputs' names must go on from the task's stem with a "-".
void attempt_encode(const RewriteTask *task, const Attempt *attempt, Buffer *out);
// The bytes are untrusted. They must answer this very task: its stem, its columns and their types, and its
// rows. Outputs can lie only in its folder, under its stem. `out` lives in `arena` and points into the task.
MUST_USE bool attempt_decode(Slice bytes, const RewriteTask *task, Arena *arena, Attempt *out, Error *err);
