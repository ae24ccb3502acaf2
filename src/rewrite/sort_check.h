// sort_check.h: the part of a sorted rewrite's proof that is about order.
#pragma once

#include "rewrite/job.h"
#include "rewrite/sort_key.h"

// Reads the keys back from the store, and fails with CAUSE_UNPROVEN unless each output's rows follow them.
MUST_USE bool sort_check(Job *job, OrderKeyList keys, const RewriteResult *result, Error *err);
