// task_wire.h: a whole task as bytes.
#pragma once

#include "base/buffer.h"
#include "rewrite/task.h"

void task_encode(const RewriteTask *task, Buffer *out);
// The bytes are untrusted. What comes out lives in `arena`, and is a task that rewrite_run can be given.
MUST_USE bool task_decode(Slice bytes, Arena *arena, RewriteTask *out, Error *err);
