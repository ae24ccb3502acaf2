// sampling.h: the sample that `inspect` takes of a table, as --record and --check ask.
#pragma once

#include "action/health.h"
#include "cli/session.h"

// Checks the options, and opens the state if the sample is to be recorded or there is a state file already.
MUST_USE bool sampling_prepare(Session *session, Error *err);
// For the session's table, as its arguments and profile ask. The result lives in `arena`.
MUST_USE bool sampling_take(Session *session, Arena *arena, Health *out, Error *err);
// For --check: says on standard error what is breached, and sets the exit status.
void sampling_fail_check(Session *session, const char *what);
