// warden.h: running a program that must not outlive a deadline, or dredge.
//
// A second process, the warden, starts the program and stops it with all that it started. So the deadline
// holds even while dredge hangs on its store, is suspended or has been killed. All stay in dredge's process
// group, so that terminals and job control treat them as one job. One warden may run at a time.
#pragma once

#include <sys/types.h>

#include "base/env.h"

// For a program that works for dredge, rather than in its place. It gets no input and none of dredge's
// signals.
typedef struct {
    const char *const *environment;  // Ending with NULL.
    int output;                      // For both of its streams.
    const char *scratch_folder;      // The warden removes it once all processes are gone.
} Helper;

typedef struct {
    const char *const *words;  // Ending with NULL. The first is looked for in PATH.
    int64_t deadline_ms;       // All of its processes are gone by then.
    int64_t grace_ms;          // Between SIGTERM and SIGKILL.
    const Helper *helper;      // May be NULL.
} Ward;

typedef enum {
    WARD_ENDED,        // By itself or by a signal; `number` is its status as a shell gives it.
    WARD_NOT_STARTED,  // It could not be executed; `number` is the errno value.
    WARD_STOPPED,      // For the deadline, or by warden_stop.
    WARD_FAILED,       // The warden failed; `number` is the errno value, or 0 if it was killed.
} WardFate;

typedef struct {
    WardFate fate;
    int number;
} WardEnd;

typedef struct {
    pid_t id;
    int socket;
} Warden;

// From now until its end, the signals that dredge gets go to the program, unless that is a helper.
MUST_USE bool warden_start(const Env *env, const Ward *ward, Warden *out, Error *err);
void warden_extend(const Warden *warden, int64_t deadline_ms);
void warden_stop(const Warden *warden);
// Returns false if any of the processes still runs after that time, or when a signal comes first.
bool warden_wait(Warden *warden, int64_t wait_ms, WardEnd *out);
