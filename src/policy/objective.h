// objective.h: whether a table keeps its tier's promises, now and over time. Pure.
//
// A breach begins when an age passes its limit, not when a sample sees it. A sample speaks for the time until
// the next, but for little longer than the longest interval between looks; the rest is unknown, and is never
// counted as met.
#pragma once

#include "policy/profile.h"
#include "policy/sample.h"

// Planning that takes no more than this beyond its baseline is noise, whatever the factor.
#define PLANNING_NOISE_US 100000

// State stores these by number.
typedef enum {
    OBJECTIVE_DEBT,
    OBJECTIVE_HISTORY,
    OBJECTIVE_PLANNING,
    OBJECTIVE_ORPHANS,
    OBJECTIVE_COUNT,
} Objective;

const char *objective_name(Objective objective);   // As JSON spells it: "small_file_debt".
const char *objective_title(Objective objective);  // "Small-file debt"

// The part of a profile that objectives go by. It is stored with a table's latest sample.
typedef struct {
    int64_t debt_within_ms, history_ms, history_versions, orphans_within_ms;
    double planning_factor;
    double target;  // The share of the time in which each must be met.
    int64_t window_ms;
    int64_t speaks_for_ms;  // A sample, at most.
} Promises;

Promises promises_of(const Profile *profile);

typedef enum {
    VERDICT_MET,
    VERDICT_BREACHED,
    VERDICT_UNMEASURED,  // There is nothing to judge by, such as a baseline. It counts for nothing.
} ObjectiveVerdict;

const char *verdict_name(ObjectiveVerdict verdict);  // "met"

// At the sample's time.
ObjectiveVerdict objective_verdict(Objective objective, const Sample *sample, const Promises *promises);
bool objectives_are_breached(const Sample *sample, const Promises *promises);
// When the breach began, or will if nothing is done. 0 if that cannot be said.
int64_t objective_breach_ms(Objective objective, const Sample *sample, const Promises *promises);
// "within 1d", and what the sample says to that.
const char *objective_promise(Objective objective, const Promises *promises, Arena *arena);
const char *objective_finding(Objective objective, const Sample *sample, const Promises *promises,
                              Arena *arena);

typedef struct {
    int64_t met_ms, breached_ms, unknown_ms;
} TimeSpent;

// How the time from `from_ms` to `to_ms` went, which lies between two successive samples. `later` is NULL
// after the last.
TimeSpent objective_between(Objective objective, const Sample *earlier, const Sample *later,
                            const Promises *promises, int64_t from_ms, int64_t to_ms);

// Of one objective, over a period. Those of several tables can be added.
typedef struct {
    TimeSpent spent;
    int64_t budget_ms;  // The time for which it may be other than met.
} Attainment;

// The budget is that of the whole period, up to the profile's window, even if less of it was observed.
Attainment attainment_of(TimeSpent spent, const Promises *promises, int64_t period_ms);
void attainment_add(Attainment *total, const Attainment *part);
int64_t attainment_observed_ms(const Attainment *attainment);
// The share of the observed time in which it was met, rounded down, in millionths. -1 if there is none.
int64_t attainment_ppm(const Attainment *attainment);
int64_t attainment_budget_left_ms(const Attainment *attainment);  // Negative once it is overspent.

// Sets `attainment_ppm`, the times and the error budget.
void attainment_encode(const Attainment *attainment, json_object *object);
// As `inspect --json` has them. `attainment` is of each objective, or NULL. The caller puts the result.
json_object *objectives_encode(const Sample *sample, const Promises *promises, const Attainment *attainment,
                               Arena *arena);
