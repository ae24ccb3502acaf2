// service.h: looks after the tables of a configuration, for good or for one pass. docs/service.md is its
// manual.
//
// It takes over SIGTERM and SIGINT and, for good, SIGHUP, so a process has one at a time.
#pragma once

#include "policy/diagnosis.h"
#include "service/board.h"
#include "service/ending.h"

typedef struct {
    int64_t time_ms;
    LogLevel level;
    const char *event, *message;
    const char *table, *action;  // These and the rest may be NULL.
    const char *stage, *outcome, *run_id, *url;
} LogLine;

typedef struct {
    ScheduleKind kind;
    Config *config;  // The service frees it.
    const char *state_path;
    Budgets budgets;                 // What is not zero comes before the configuration's.
    const char *listen, *spill_dir;  // May be NULL.
    bool assumes_safe_writers;
    bool is_dry_run;                                 // These two are for one pass.
    Selection selection;                             // Its action is ignored.
    void (*log)(const LogLine *line, bool as_json);  // Called from any thread.
} ServiceSetup;

// What a job came to. A poll or search that failed is one too.
typedef struct {
    const char *table;  // NULL for a search.
    const char *action, *reason;
    const char *outcome;  // As its report had it, or "locked", "timed_out" or "crashed".
    const char *summary;  // May be NULL, as may the ids.
    const char *run_id, *approval_id;
    int status;  // What it means for the exit status of a pass.
    Cause cause;
    int64_t elapsed_ms, gain;
    uint64_t rewritten_bytes, reclaimed_bytes;
} JobRecord;
typedef LIST(JobRecord) JobRecords;

// The setup's texts and the environment's clock and randomness are borrowed. Whether or not this fails, call
// service_free.
MUST_USE bool service_new(const Env *env, const ServiceSetup *setup, Board **out, Error *err);
// Returns when the pass is over, or after a signal once the children have ended. A pass fails if it was cut
// short, and not for its jobs.
MUST_USE bool service_run(Board *board, Error *err);
// After a pass: its jobs, in the order in which they ended.
JobRecords service_jobs(const Board *board);
Diagnoses service_diagnoses(Board *board, const char *table, Arena *arena);
void service_free(Board *board);
