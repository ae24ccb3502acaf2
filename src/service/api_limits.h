// api_limits.h: how often callers may ask, and how many requests are worked on at once.
//
// Its memory is fixed: past a few thousand callers, those that were seen longest ago are forgotten. Safe to
// use from any thread.
#pragma once

#include "base/common.h"

typedef struct ApiLimits ApiLimits;

ApiLimits *limits_new(void);
void limits_free(ApiLimits *limits);

// `burst` uses at once, and then one in each interval.
typedef struct {
    int64_t burst, interval_us;
} Rate;

// How long until `key` has a use left; 0 if it has one now.
int64_t limits_wait_ms(ApiLimits *limits, const char *key, Rate rate);
// The same, and it takes that use if there is one.
int64_t limits_take(ApiLimits *limits, const char *key, Rate rate);
bool limits_remember(ApiLimits *limits, const char *key);  // Whether it has taken any.

// Each has slots of its own, so that neither readers nor those who wait for a lease hold up a renewal.
typedef enum {
    LANE_LOOKING,    // At the tables, the status or the metrics.
    LANE_REPORTING,  // Queries.
    LANE_READING,    // This one and the rest take a child process.
    LANE_OPENING,    // A table, to read it. That may take long.
    LANE_ACQUIRING,
    LANE_HOLDING,
    LANE_DECIDING,
    LANE_COUNT,
} Lane;
enum { LANE_SLOTS = 4 };

// False if no slot came free in time.
bool limits_enter(ApiLimits *limits, Lane lane);
void limits_leave(ApiLimits *limits, Lane lane);
