// diagnosis.h: what a table's indicators mean, beyond its objectives. Pure.
#pragma once

#include "policy/objective.h"

#define LOG_ALERT_BYTES ((int64_t)10 * 1000 * 1000 * 1000)
#define CHECKPOINT_ALERT_BYTES ((int64_t)GIB)
#define CLEANUP_ALERT_FAILURES 3

typedef struct {
    // Alerts: "large_log", "large_checkpoint", "failing_cleanup". Diagnoses: "strict_thresholds",
    // "slow_queries", "capacity", "small_compactions", "frequent_commits".
    const char *kind;
    const char *text;  // Whole sentences.
} Diagnosis;
typedef LIST(Diagnosis) Diagnoses;

// The alerts come first.
Diagnoses diagnose(const Sample *sample, const Promises *promises, Arena *arena);

json_object *diagnoses_encode(Diagnoses diagnoses);  // The caller puts it.
// Whether the sample may go into a planning baseline: debt is within its time, and nothing alerts.
bool sample_is_healthy(const Sample *sample, const Promises *promises);
// The --min-input-files at which compactions would save more metadata than they add. 0 if they do already, or
// too few have run to say.
int64_t recommend_min_input_files(const Sample *sample);
