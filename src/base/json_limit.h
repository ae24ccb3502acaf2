// json_limit.h: json-c allocates outside the budget, and its trees can take 300 times the size of their text.
#pragma once

#include "base/common.h"

// From now on json_parse fails with CAUSE_LIMIT, before it builds anything, if a text and its tree would take
// more than that. The default is 1 GiB. Call it before threads start.
void json_limit_memory(uint64_t memory_bytes);
