// board.h: what a running service shows to its HTTP interface, and what that may ask of it.
//
// Calls come from any thread, and copy what they give. None holds up the scheduler for longer than a copy
// takes. What is in the state file (runs, plans, samples, pauses) is read and changed there, on a connection
// of the caller's own.
#pragma once

#include "policy/config.h"
#include "policy/scheduler.h"
#include "state/pauses.h"

typedef struct Board Board;

typedef struct {
    const char *id;       // Unique in the service: "prod:shop.events", or the table's folder.
    const char *catalog;  // Its configured name; NULL for a table that is named by its path.
    const char *name;     // In the catalog, or the folder.
    const char *tier, *owner;
    // These three are NULL and 0 until it has been sampled.
    const char *format, *location;
    TableId state_id;
    TableStatus status;  // Its sample is a copy too.
    const Sample *aged;  // That sample by sample_as_of, or NULL.
} BoardTable;
typedef LIST(BoardTable) BoardTables;

// A stretch of the tables, in the order of their ids. Returns how many there are in all.
size_t board_tables(Board *board, size_t first, size_t count_max, Arena *arena, BoardTables *out);
bool board_find(Board *board, const char *id, Arena *arena, BoardTable *out);

typedef struct {
    const char *action, *outcome;  // "sample" and "probe" are actions here too.
    uint64_t runs;
    uint64_t elapsed_ms, rewritten_bytes, reclaimed_bytes;
} RunTotal;

typedef struct {
    bool is_live;   // Its loop has turned lately.
    bool is_ready;  // The tables have been discovered once, the state is writable, and it is not stopping.
    int64_t started_ms;
    const char *config_fingerprint;
    int64_t config_loaded_ms;
    const char *reload_failure;  // Why the file on disk is not the one in force, or NULL.
    TextList discovery_problems;
    SchedulerLoad load;
    // Since the start, its children's too.
    LIST(RunTotal) runs;
    uint64_t requests[REQUEST_KIND_COUNT], polls, alerts_sent, alerts_failed;
} BoardStatus;

BoardStatus board_status(Board *board, Arena *arena);
// The pauses in force, as last heard: of everything and of tiers, or with an id all that hold for that table.
PauseChanges board_pauses(Board *board, const char *id, Arena *arena);

typedef struct {
    const char *id;  // No other job has it, not even after a restart.
    const char *table, *action, *reason;
    int64_t started_ms;
    bool is_action;  // Rather than a sample or a probe, which change nothing and cannot be stopped.
    bool is_stopping;
} BoardJob;
typedef LIST(BoardJob) BoardJobs;

typedef struct {
    int64_t ended_ms;  // 0 if the action has not run since the service started.
    ReasonText reason;
    char outcome[24];
} LastJob;

LastJob board_last_job(Board *board, const char *id, Action action);
BoardJobs board_jobs(Board *board, Arena *arena);  // Those that run, oldest first.
// Asks that action to stop as a signal would, and does not wait. False if it has ended.
bool board_stop_job(Board *board, const char *job_id, const char *why);

const char *board_state_path(const Board *board);
// The configuration in force. It outlives a reload until it is released.
const Config *board_hold_config(Board *board);
void board_release_config(Board *board, const Config *config);

// Says that the state file has news, such as a decision or a pause, so that it need not wait to be noticed.
void board_wake(Board *board);
void board_note_query(Board *board, const char *id);

typedef struct {
    int status;           // The exit status.
    json_object *report;  // What --json printed, without its lists (skim.h). The caller puts it.
    Buffer text;          // All of it. The caller frees it.
} BoardReply;

// Runs `dredge COMMAND OPTIONS --json [-- TABLE OPERANDS]` as a child, under the service's configuration and
// state, and waits for it. Whatever opens a table goes this way, so that no table can crash the service.
// `table` is an id or NULL. Each option is one word, "--name=value". Fails if the child gave no report in
// time.
MUST_USE bool board_run(Board *board, const char *command, const char *table, TextList options,
                        TextList operands, int64_t time_max_ms, Arena *arena, BoardReply *out, Error *err);

typedef enum { LOG_DEBUG_LEVEL, LOG_INFO_LEVEL, LOG_WARNING_LEVEL, LOG_ERROR_LEVEL } LogLevel;
// One line of the service's log. `event` is a literal in snake_case; `table` may be NULL.
void board_log(Board *board, LogLevel level, const char *event, const char *table, const char *message);
