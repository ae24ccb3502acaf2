// scheduler.h: decides which job runs next, on which table, and with what share of the budgets.
//
// Pure logic: no I/O, no clock, no threads. One thread calls it, with times that never go back. The driver:
//
//     scheduler_put_table(...) for each table, then scheduler_restore(...) with what it stored
//     loop:
//         for each table whose turn it is, if scheduler_wants_poll: scheduler_note_pointer or _poll_failure
//         for each child that ended: scheduler_finish, and poll its table at once
//         while scheduler_next(&job): start a child
//         store scheduler_standing of each table whose job began or ended
//         sleep until scheduler_wake_at, the next poll or a child's end
//
// S1. The shares of the jobs that run never add up to more than a budget, and no minute holds more commits
//     than the budget, if each child keeps to its share. Lowered budgets hold as the older jobs end.
// S2. A table has one sample or action at a time. A probe is no job of the table that it goes through.
// S3. Work that is due and allowed starts in the end, whatever else is due.
// S4. No call looks at all tables, but for scheduler_set_budgets and those that end an outage.
//
// Tables go by name; a call for an unknown name does nothing. Texts that are passed in are copied.
#pragma once

#include "policy/profile.h"
#include "policy/sample.h"

typedef struct Scheduler Scheduler;

typedef enum {
    SCHEDULE_FOR_GOOD,
    SCHEDULE_ONE_PASS,  // Each action that is due runs once; nothing is waited for but the budgets.
} ScheduleKind;

Scheduler *scheduler_new(ScheduleKind kind, const Budgets *budgets, int64_t now_ms);
void scheduler_free(Scheduler *scheduler);

// Configuration. All of it may change while jobs run.

typedef struct {
    const char *name;
    const Profile *profile;  // Copied. Its texts are not read after the call.
    // What fails for many tables at once, under any name: "s3://lake", "prod". The catalog may be NULL.
    const char *store, *catalog;
    // Any text that changes with the table's profile or its means of access. Only a hash is kept. A new one
    // lifts every block and backoff, and voids what was observed or waits for approval.
    const char *revision;
} TableSetup;

void scheduler_set_budgets(Scheduler *scheduler, const Budgets *budgets, int64_t now_ms);
void scheduler_put_table(Scheduler *scheduler, const TableSetup *setup, int64_t now_ms);  // Adds or replaces.
// A job that it has keeps its share until scheduler_finish.
void scheduler_remove_table(Scheduler *scheduler, const char *table, int64_t now_ms);

// What the driver sees.

// False during an outage, and for most of the time while the table cannot be read.
bool scheduler_wants_poll(const Scheduler *scheduler, const char *table, int64_t now_ms);
// `pointer` is any text that changes with each commit. The same one again costs a look-up.
void scheduler_note_pointer(Scheduler *scheduler, const char *table, const char *pointer, int64_t now_ms);
void scheduler_note_poll_failure(Scheduler *scheduler, const char *table, const Error *error, int64_t now_ms);
// An engine reported a query: the table is hot.
void scheduler_note_query(Scheduler *scheduler, const char *table, int64_t now_ms);
// An approved plan is applied at the next chance. After a rejection no new one is made for a while.
void scheduler_note_decision(Scheduler *scheduler, const char *table, Action action, bool is_approved,
                             int64_t now_ms);
// No action starts on a paused table; samples go on. The driver stops a job that runs.
void scheduler_pause(Scheduler *scheduler, const char *table, int64_t now_ms);
// For a change that moves no pointer.
void scheduler_ask_for_sample(Scheduler *scheduler, const char *table, int64_t now_ms);
// Also lifts every block and backoff, whether or not the table was paused.
void scheduler_resume(Scheduler *scheduler, const char *table, int64_t now_ms);

// Jobs. A sample also settles commits whose outcome is unknown, and an action keeps to its profile's mode.

typedef enum { JOB_SAMPLE, JOB_ACTION, JOB_PROBE_STORE, JOB_PROBE_CATALOG } JobKind;

typedef struct {
    char text[256];
} ReasonText;

typedef struct {
    uint64_t id;
    JobKind kind;
    const char *table;  // Lives as long as the scheduler. A probe asks this table's store or catalog.
    Action action;      // Of JOB_ACTION.

    // A rate of 0 is no limit, or a job that makes no commit. The storage is what a compaction may add.
    Budgets share;
    // Of a compaction; 0 is no cap. `is_active_only` leaves out the cold partitions.
    uint64_t bytes_max, partitions_max;
    bool is_active_only;
    int64_t time_max_ms;  // After this the driver stops the child.
    ReasonText reason;
} ScheduledJob;

typedef enum {
    END_DONE,               // Also with nothing to do, and after a dry run.
    END_FAILED,             // By `cause`, in whole or in part. CAUSE_CANCELLED carries no penalty.
    END_AWAITING_APPROVAL,  // Until `plan_expires_ms`.
    END_LOCKED,             // Another process holds the lock.
    END_PAUSED,             // The child found the table paused.
    END_TIMED_OUT,
    END_CRASHED,  // No report.
} JobEnd;

typedef struct {
    JobEnd end;
    Cause cause;
    const char *message;   // Of a failure; may be NULL.
    const Sample *sample;  // Of a sample that is done.
    int64_t plan_expires_ms;
    // What an action achieved, however it ended: files, manifests or versions fewer, files marked or
    // deleted, commits checkpointed. 0 makes it run less often.
    int64_t gain;
    uint64_t rewritten_bytes;  // The sources that a compaction replaced.
} JobResult;

// False if nothing may start now.
bool scheduler_next(Scheduler *scheduler, int64_t now_ms, ScheduledJob *out);
void scheduler_finish(Scheduler *scheduler, uint64_t job_id, const JobResult *result, int64_t now_ms);
// Once scheduler_next has said no: when to ask again, unless another call comes first. INT64_MAX: never.
int64_t scheduler_wake_at(const Scheduler *scheduler);
// Once scheduler_next has said no: whether a single pass is over.
bool scheduler_is_done(const Scheduler *scheduler);

// What users are told.

typedef enum {
    STAGE_IDLE,    // Nothing to do, or not worth doing yet.
    STAGE_QUEUED,  // Due; waits for its turn or a budget.
    STAGE_RUNNING,
    STAGE_WAITING,  // For a time: a window, a backoff, a lock, an outage's end.
    STAGE_AWAITING_APPROVAL,
    STAGE_BLOCKED,  // Until something changes or an operator resumes.
    STAGE_PAUSED,
    STAGE_OPTED_OUT,
} Stage;

const char *stage_name(Stage stage);  // "awaiting_approval"

typedef struct {
    Stage stage;
    ReasonText reason;
    int64_t next_ms;  // When it is next considered; 0 if only an event can bring that about.
    int failures;     // In a row.
    int64_t last_success_ms;
} Decision;

typedef struct {
    bool is_degraded, is_paused;
    const Sample *sample;  // The latest, or NULL. Valid until the next call that changes the scheduler.
    Decision sampling, actions[ACTION_COUNT];
} TableStatus;

// False for an unknown table.
bool scheduler_status(const Scheduler *scheduler, const char *table, int64_t now_ms, TableStatus *out);
// What degrades a table: one that is blocked, else that with the most failures. `name` is its action's.
const Decision *status_worst(const TableStatus *status, const char **name);

typedef struct {
    Budgets budgets, in_use;  // The shares handed out, and the storage held.
    uint64_t tables, degraded_tables, running_jobs, queued_jobs, outages;
    uint64_t started_jobs;  // Ever.
    uint64_t backlog_bytes;
    // In bytes to rewrite. The first two are means over about a day.
    double arriving_bytes_per_second, paid_bytes_per_second, payable_bytes_per_second;
    bool is_over_capacity;  // Debt arrives faster than the budgets can pay it.
} SchedulerLoad;

SchedulerLoad scheduler_load(const Scheduler *scheduler, int64_t now_ms);

// The standing: all that is known of a table, for the next process.

// The caller puts the result. NULL for an unknown table.
json_object *scheduler_standing(const Scheduler *scheduler, const char *table);
// After scheduler_put_table and before the table's first job. A job that was running counts as one whose
// commit is unknown. Fails with CAUSE_CORRUPT, and then the table starts afresh.
MUST_USE bool scheduler_restore(Scheduler *scheduler, const char *table, json_object *standing,
                                int64_t now_ms, Error *err);
