// application.h: one Spark application that runs `dredge worker` on whatever orders it is given.
//
// spark-submit runs under a warden, so neither it nor anything that it started outlives dredge. Orders, keys
// and replies pass between dredge and the driver over a socket in a private folder. One thread calls at a
// time, and it is the process's first.
#pragma once

#include "base/env.h"
#include "spark/settings.h"

typedef struct Application Application;

// The texts are NULL, and there are no slots, until the driver is ready.
typedef struct {
    const char *id, *master;
    size_t slots;  // How many orders the cluster can work on at once.
} ApplicationStatus;

typedef struct {
    const SparkSettings *settings;
    const char *name;
    const char *ca_file;  // The store's private authorities, or NULL.
    size_t order_count;   // At most. The workers at work share the environment's rates.
} ApplicationSetup;

// The status and its texts live in `arena`. Call application_end also after a failure.
MUST_USE bool application_start(Env *env, const ApplicationSetup *setup, Arena *arena, Application **out,
                                Error *err);
void application_end(Application *application, bool is_in_haste);  // Accepts NULL.
ApplicationStatus application_status(const Application *application);

// Both messages are sealed. The orders given before a flush become one stage, so that Spark can speculate.
void application_order(Application *application, uint64_t number, Slice accesses, Slice order);
void application_flush(Application *application);

// Waits at most that long. `reply->data` is NULL if none came; else it is untrusted, may repeat a number, and
// holds until the next call. Fails if the application has, or has run nothing for the settings' wait.
MUST_USE bool application_await(Application *application, int wait_ms, uint64_t *number, Slice *reply,
                                Error *err);
