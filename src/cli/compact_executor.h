// compact_executor.h: where a compaction runs, by its options and its table's profile.
#pragma once

#include "action/compact.h"
#include "cli/session.h"

MUST_USE bool compact_executor_check(const Arguments *arguments, Error *err);
// Once the table is open. `*out` is NULL for this machine.
MUST_USE bool compact_executor_choose(Session *session, const SparkRun **out, Error *err);
