// compact_worker.h: the far end of compact_dispatch.h: one order in, one reply out.
//
// W1. Its outputs have names that no other attempt at the task has.
// W2. It deletes what it wrote unless a whole reply has named it, and nothing else. It never commits.
#pragma once

#include "base/env.h"

// Reads `input` to its end. Whatever comes of the task is in the reply; it fails only if the order is
// unusable, if it is stopped, or if the reply cannot be written.
MUST_USE bool compact_work(Env *env, int input, int output, Error *err);
