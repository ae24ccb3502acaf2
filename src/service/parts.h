// parts.h: the inside of a service. Only src/service includes it.
//
// The loop starts jobs and keeps the state file. Each job has a thread that waits for its child, and scouts'
// threads search for tables and read their pointers. One mutex guards the scheduler and all below unless a
// comment says otherwise, and functions expect it held. Nobody holds it while waiting for a store, a child or
// the state file.
#pragma once

#include <pthread.h>

#include "action/discover.h"
#include "base/map.h"
#include "service/alerts.h"
#include "service/api.h"
#include "service/service.h"
#include "state/news.h"

typedef struct Scout Scout;
typedef struct Job Job;
typedef struct Edition Edition;

// An entry of the configuration, and how the search for its tables stands.
typedef struct {
    const TableEntry *entry;
    Scout *scout;
    bool is_wanted, is_running, has_ended, was_empty;
    bool may_mend;  // It failed as a whole, in a way that may pass by itself.
    Arena arena;    // Of the problems.
    TextList problems;
} Search;

// A configuration, for as long as anything uses it.
struct Edition {
    Config *config;
    int descriptor;  // Of config_share.
    int64_t loaded_ms;
    size_t holders;
    atomic_bool is_replaced;
    Arena arena;
    Search *searches;  // One for each entry.
    LIST(Scout *) scouts;
    Map disputed;  // The ids of the tables that the log has told of.
    Edition *older;
};

// What is stored beside the scheduler's standing.
typedef struct {
    const char *format, *location;  // NULL until it has been sampled.
    TableId state_id;
    bool is_held;  // By a pause in the state file.
    // The last news that the scheduler was told.
    int64_t resumed_ms, decided_ms[ACTION_COUNT];
} Particulars;

// A table. It and the texts of its names last as long as the service.
typedef struct Tended Tended;
struct Tended {
    const char *id, *catalog, *name;
    const char *place;  // Its name as pauses are matched to it.
    Search *search;     // Of the edition in force; NULL once it is no longer looked after.
    const Profile *profile;
    uint64_t revision;
    Particulars particulars;
    char *stored;  // Its standing from the state file, until it is admitted.
    // The scheduler has it. That follows its first poll, so that no change seems to follow its first sample.
    bool is_admitted;
    bool is_unstored;  // It is in the board's `unstored`.
    bool is_unnoted;   // Likewise in `unnoted`.
    bool is_found;     // By the search that is being taken in.
    bool is_being_polled, has_poll_failed;
    Tended *next_to_poll;
    Peek peek;
    Job *job;
    LastJob *last_jobs[ACTION_COUNT];  // NULL until that action has run.
    // What the log last said.
    uint32_t told[ACTION_COUNT + 1], told_diagnoses;
    bool told_degraded;
};
typedef LIST(Tended *) TendedList;

// The state file. It has a mutex of its own, which is never taken while the board's is held.
typedef struct {
    pthread_mutex_t mutex;
    State *state;  // NULL after a failure, until it can be opened again.
    uint64_t inode;
    NewsMark mark;
} Archive;

struct Board {
    ServiceSetup setup;  // Down to `bell`, these need no mutex of the board's.
    const char *config_path;
    Env env;
    Traffic traffic;  // The service's own.
    atomic_bool logs_json, is_stopping;
    Archive archive;
    int bell;  // An eventfd that wakes the loop.

    pthread_mutex_t mutex;
    pthread_cond_t changed;  // A thread has ended, or a poll that a job waits for.
    Arena arena;
    Scheduler *scheduler;
    int64_t now_ms, started_ms, turned_us;
    Edition *edition;  // The one in force, then the older ones that are still held.
    char *reload_failure;
    uint64_t poll_requests_per_second;

    Map by_id;          // Of Tended, with those that are not looked after.
    TendedList tables;  // Those that are, in the order of their ids.
    TendedList unstored;
    size_t unadmitted, scout_threads;
    bool is_discovered;

    bool is_state_usable, is_state_doubted, is_config_recorded;
    Arena news_arena;
    Map pauses_by_place, decisions_by_table;
    int64_t told_pause_serial;

    Api *api;  // Only the loop changes these two.
    Alerts *alerts;
    AlertCounts earlier_alerts;
    TendedList unnoted;  // By the alerts.

    LIST(Job *) jobs;
    JobRecords records;  // Of one pass.
    LIST(RunTotal) totals;
    uint64_t child_requests[REQUEST_KIND_COUNT], polls;
    bool told_over_capacity;
};

// board.c
int64_t board_now(Board *board);             // It never goes back.
void board_say(Board *board, LogLine line);  // With or without the mutex, as are the next two.
MUST_USE bool board_start_thread(void *(*run)(void *context), void *context, Error *err);
// Waits on `changed` until a monotonic time. False once that has passed.
bool board_await_change(Board *board, int64_t until_us);
void board_record(Board *board, const JobRecord *record);

// editions.c
// Takes the configuration, also if it fails, and puts it in force.
MUST_USE bool edition_install(Board *board, Config *config, Error *err);
Edition *edition_hold(Board *board);
void edition_release(Board *board, Edition *edition);

// scouts.c
void scouts_plan(Board *board, Edition *edition);
void scouts_search(Board *board, bool only_retries);
void scouts_poll(Board *board, Tended *table, bool is_urgent);
// Sets further threads to work where errands wait.
void scouts_rouse(Board *board);
void scouts_dismiss(Edition *edition);
void scouts_free(Edition *edition);
bool scouts_have_searched(const Board *board);

// tended.c
const char *tended_id(const TableEntry *entry, const char *name, Arena *arena);
Tended *tended_find(const Board *board, const char *id);  // NULL unless it is looked after.
Tended *tended_entry(Board *board, const char *id);       // Finds or adds one.
// The names that a search found for its entry, with each one's place.
void tended_take_search(Board *board, Search *search, TextList names, TextList places);
void tended_reassign(Board *board);             // To the edition in force.
bool tended_are_all_known(const Board *board);  // No search has failed, and no selection narrows them.
void tended_forget_strays(Board *board);
void tended_admit(Board *board, Tended *table);
void tended_identify(Board *board, Tended *table, json_object *report, TableId state_id);
void tended_touch(Board *board, Tended *table);  // Its standing has changed.

// archive.c. These are called without the mutex.
MUST_USE bool archive_open(Board *board, Error *err);
// Takes in the news and stores the standings. It sets `is_state_usable`, and logs a change of that.
MUST_USE bool archive_keep_up(Board *board, Error *err);
TableId archive_find_table(Board *board, json_object *report);
void archive_close(Board *board);

// alerting.c. The loop calls the first three, without the mutex.
MUST_USE bool alerting_start(Board *board, Error *err);  // Unless they run, or are not wanted.
void alerting_keep_up(Board *board);
void alerting_stop(Board *board, bool drains);
void alerting_touch(Board *board, Tended *table);
AlertCounts alerting_counts(const Board *board);

// standing.c
const char *standing_encode(Board *board, const Tended *table, Arena *arena);
// The particulars come before the table is put to the scheduler, the rest after.
void standing_take_particulars(Board *board, Tended *table, json_object *standing);
void standing_restore(Board *board, Tended *table, json_object *standing);

// tidings.c
void tidings_replace(Board *board, News news, Arena arena);
void tidings_apply(Board *board, Tended *table);
// Those of tiers and of everything, as last heard. The loop calls it, without the mutex.
MUST_USE bool tidings_record_wide_pauses(const Board *board, State *state, Error *err);

// jobs.c
// Takes all that the scheduler will start. They wait for jobs_launch, so that their standings can be stored.
void jobs_take(Board *board);
void jobs_launch(Board *board);
void jobs_stop_action(Tended *table, const char *why);
void jobs_stop_all(Board *board);

// narration.c
void narrate_table(Board *board, Tended *table, bool with_queued);
void narrate_diagnoses(Board *board, Tended *table);
void narrate_capacity(Board *board);
Diagnoses narration_diagnoses(Board *board, const Tended *table, Arena *arena);
