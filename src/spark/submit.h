// submit.h: how spark-submit is run, and what its output says.
#pragma once

#include "spark/settings.h"

// Both end with NULL.
typedef struct {
    const char *const *words;
    const char *const *environment;  // dredge's own, less its secrets.
} Submission;

// `name` is the application's, unless the settings give another.
MUST_USE bool submit_prepare(const SparkSettings *settings, const char *name, const char *driver_path,
                             Arena *arena, Submission *out, Error *err);
// The line of the log, from `offset` on, that best says why it ended. Empty if there is none.
const char *submit_last_words(int log, uint64_t offset, Arena *arena);
