// env.h: what a run takes from the outside world. Only `main` builds the real clock and randomness.
#pragma once

#include "base/budget.h"
#include "base/pool.h"
#include "base/traffic.h"

typedef struct Clock Clock;
struct Clock {
    int64_t (*now_ms)(Clock *clock);  // Since the Unix epoch.
    void (*sleep_ms)(Clock *clock, int64_t duration_ms);
};

typedef struct Random Random;
struct Random {
    void (*fill)(Random *random, void *bytes, size_t size);  // Called from any thread.
};

typedef struct {
    Clock *clock;
    Random *random;
    Budget *budget;
    Pool *pool;
    atomic_bool *cancelled;  // Set by a signal handler; may be NULL.
    const char *spill_dir;   // A local folder for work that exceeds the budget.
    Traffic *traffic;        // May be NULL.
} Env;

Clock *system_clock(void);
Random *system_random(void);
const char *system_variable(const char *name);  // Of the environment; NULL if it is unset or empty.

typedef struct {
    char text[37];
} UuidText;

int64_t env_now_ms(const Env *env);
uint64_t env_random_u64(const Env *env);
UuidText env_uuid(const Env *env);  // Version 4, lower case.
// Fails with CAUSE_CANCELLED once a stop was asked for.
MUST_USE bool env_check_cancelled(const Env *env, Error *err);
// Waits until the budget of commits has room for another attempt.
void env_pace_commit(const Env *env);
// What one thread may hold for data: the uncharged part of the budget, divided by the threads.
uint64_t env_memory_share(const Env *env);
