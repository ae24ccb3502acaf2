// session.h: what one run of a command works with, and how it opens its table.
#pragma once

#include "action/census.h"
#include "catalog/address.h"
#include "cli/arguments.h"
#include "cli/document.h"
#include "cli/screen.h"
#include "policy/config.h"
#include "state/journal.h"

typedef struct {
    Arguments arguments;
    Screen out, log;  // Standard output and standard error.
    Document *json;   // NULL without --json.
    Budget budget;
    Traffic traffic;
    Env env;
    Arena arena;
    UuidText run_id;
    int64_t started_ms;

    Config *config;           // NULL without one, and then so is the profile.
    const TableEntry *entry;  // The one that the arguments stand for, while all entries are gone through.
    Assignment assignment;    // Of the open table.
    const Profile *profile;   // Its terms' own. Where the arguments are silent, they have its values.
    bool has_mode;            // An action has begun under a configuration.
    Mode mode;

    // An action sets these.
    const char *outcome;  // Of a run that succeeds.
    bool is_partial;      // It fails, but some of its work was committed and is sound.
    bool is_locked_out;   // Another run holds the lock.
    bool lacks_branch;
    int exit_status;  // That of the program which the command ran, or failed to; or a check's.

    Store *(*wrap_store)(Store *inner);  // The wiring's.
    LIST(Store *) stores;                // The real one, then each wrapper of the one before.
    CatalogAddress address;              // Without --catalog it has only properties.
    Catalog *catalog;
    Table *table;
    State *state;
    Journal *journal;

    struct Remote *remote;          // The service that the command goes through, or NULL.
    struct Transcript *transcript;  // NULL unless a service runs the command for its text.
} Session;

// The threads that `memory_bytes` has room for, of those `wanted` or, with 0, of the `cores`.
size_t session_threads(uint64_t wanted, size_t cores, uint64_t memory_bytes);

// Loads the configuration, and sets up memory and threads as it and the arguments ask.
MUST_USE bool session_start(Session *session, Error *err);
// Opens the store, which refuses to write, and the catalog if the arguments name one. Once is enough.
MUST_USE bool session_connect(Session *session, Error *err);
// Undoes that, also after a failure, so that other arguments can be connected. No table may be open.
void session_disconnect(Session *session);
// A service gives its child one table, whatever that is called.
bool session_may_name_many(const Session *session, const char *name);
Store *session_store(const Session *session);
// Connects, and opens the table that the arguments name.
MUST_USE bool session_open_table(Session *session, OpenOptions options, Error *err);
// Opens --state, else $DREDGE_STATE, the configuration's, or the XDG one. The report says which.
MUST_USE bool session_open_state(Session *session, Error *err);
// The same, but it creates no file, and a default one that cannot be opened costs only a warning.
MUST_USE bool session_open_state_if_there(Session *session, Error *err);
// For an action, once its table is open. It refuses a table that can only be read, has opted out or has
// writers that nobody vouches for (writers.h). Then it begins the journal, settles what earlier runs left
// open, and heeds pauses. Without `needs_state` or a configuration, a default state file that cannot be
// opened costs only a warning, and the journal stays NULL.
MUST_USE bool session_begin_run(Session *session, const char *action, bool needs_state, Error *err);
// The same for an action that does not need the state, while `plan` runs, so that opening the file adds no
// time. `plan` must not use the state, the journal or the screens.
MUST_USE bool session_begin_run_while(Session *session, const char *action,
                                      bool (*plan)(void *context, Error *err), void *context, Error *err);

// Ends the journal, if there is one. A failure to do so costs a warning, and does not change the outcome.
void session_end_run(Session *session, const char *outcome, const Error *failure);
// The open table, as the state knows it.
TableKey session_table_key(Session *session);
// A line that names the state file, for a text report that introduces no table.
void session_print_state(const Session *session);
// For an action, once it has its plan.
void session_allow_writes(Session *session);
void session_end(Session *session);

const char *session_config_path(const Session *session);  // --config, else $DREDGE_CONFIG, else NULL.
// For any table of the session's catalog or store. `location` may be NULL. Zero without a configuration.
Assignment session_assignment(Session *session, const char *name, const char *location);
// Before connecting: has the arguments name the entry's catalog and pattern, with its store's properties.
void session_take_entry(Session *session, const TableEntry *entry);
// The open table's or, without a configuration, that of the default tier.
const Profile *session_profile_or_default(const Session *session);
// A mistyped tier would select nothing, while its operator believes otherwise. Accepts NULL.
MUST_USE bool session_check_tier(const Session *session, const char *tier, Error *err);
// The steps by which the functions above bring in the configuration.
MUST_USE bool session_load_config(Session *session, Error *err);
CatalogAddress session_configured_address(const Session *session);
void session_take_profile(Session *session);
void session_label_table(Session *session, TableKey *key);
void session_take_mode(Session *session, const char *action, RunStart *start);  // To observe is a dry run.
void session_write_mode(Session *session);

// Whether the table was named in a way that no commit can follow.
bool session_table_is_read_only(const Session *session);
// Refuses such a table, except in a dry run.
MUST_USE bool session_check_writable(const Session *session, Error *err);
int64_t session_elapsed_ms(const Session *session);

// Says which table and version a report is about: its first lines, or its first keys.
void session_introduce_table(Session *session, const char *version);
// The totals as keys of the open object.
void session_write_census(Session *session, const Census *census);
// A partition's label, or words for having none.
const char *partition_title(const char *label);
