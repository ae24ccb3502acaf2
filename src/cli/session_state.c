// session_state.c: a session's state file, and its run's line in the ledger.
#include <pwd.h>
#include <unistd.h>

#include "action/lease.h"
#include "action/pause.h"
#include "action/recheck.h"
#include "action/settle.h"
#include "action/writers.h"
#include "base/aside.h"
#include "cli/session.h"
#include "store/place.h"

static const char *named_path(const Session *session) {
    const char *path = session->arguments.state ? session->arguments.state : system_variable("DREDGE_STATE");
    return path || !session->config ? path : session->config->state_path;
}

// The XDG base directory specification has a relative folder ignored.
static const char *default_path(Arena *arena) {
    const char *folder = system_variable("XDG_STATE_HOME"), *home = system_variable("HOME");
    if (folder && *folder == '/') return path_join(arena, folder, "dredge/state.db");
    const struct passwd *user = home ? NULL : getpwuid(geteuid());
    if (user) home = user->pw_dir;
    return home && *home == '/' ? path_join(arena, home, ".local/state/dredge/state.db") : NULL;
}

static const char *choose_path(Session *session) {
    const char *path = named_path(session);
    return path ? path : default_path(&session->arena);
}

static bool open_at(Session *session, const char *path, Error *err) {
    if (session->state) return true;
    if (path) return state_open(&session->env, path, &session->state, err);
    error_set(err, CAUSE_INVALID, "there is no home folder to keep a state file in");
    return error_hint(err, "name one with --state");
}

bool session_open_state(Session *session, Error *err) {
    return open_at(session, choose_path(session), err);
}

bool session_open_state_if_there(Session *session, Error *err) {
    const char *path = choose_path(session);
    if (!path || access(path, F_OK) != 0) return true;
    if (open_at(session, path, err)) {
        state_leave_log(session->state);
        return true;
    }
    if (named_path(session)) return false;
    screen_line(&session->log, STYLE_PLAIN, "dredge: going on without dredge's own records: %s",
                err->message);
    return true;
}

TableKey session_table_key(Session *session) {
    const TableInfo *info = &session->table->info;
    const Arguments *arguments = &session->arguments;
    Arena *arena = &session->arena;
    const char *name = arguments->catalog
                           ? arguments->table
                           : place_absolute(info->location, place_working_folder(arena), arena);
    TableKey key = {info->uuid, info->location, info->format, .name = name};
    session_label_table(session, &key);
    return key;
}

// Marking changes nothing in the table, and the sweep looks at every file again.
static bool check_writers(Session *session, const char *action, Error *err) {
    const Arguments *arguments = &session->arguments;
    Table *table = session->table;
    if (arguments->catalog || session_table_is_read_only(session) || strcmp(action, "orphans mark") == 0)
        return true;
    // What a crash leaves of the probe among the leases is tidied away with them.
    if (writers_check(table, arguments->assume_safe_writers, err))
        return arguments->dry_run || !path_is_remote(table->info.location) ||
               store_check_exclusive(session->stores.items[0], lease_folder(table, &session->arena).path,
                                     err);
    if (!arguments->dry_run || err->cause != CAUSE_REFUSED) return false;
    screen_line(&session->log, STYLE_PLAIN, "dredge: a real run would be refused: %s; %s", err->message,
                err->hint);
    return true;
}

static bool check_table(Session *session, const char *action, Error *err) {
    if (!session_check_writable(session, err)) return false;
    // Since a service found the table, a link may have been pointed at one that is excluded.
    if (session->arguments.config_fd && !session->assignment.entry)
        return error_set(err, CAUSE_REFUSED, "no entry of the configuration has this table any more");
    if (!session->table->info.opted_out) return check_writers(session, action, err);
    error_set(err, CAUSE_REFUSED, "the table property dredge.enabled is %s",
              session->table->ops->property(session->table, "dredge.enabled"));
    return error_hint(err, "remove the property, or set it to true, to let dredge maintain this table");
}

typedef struct {
    Session *session;
    const char *path;
    RunStart start;
    bool needs_state;
} Opening;

static Opening opening_of(Session *session, const char *action, bool needs_state) {
    RunStart start = {
        .table = session_table_key(session),
        .run_id = session->run_id.text,
        .action = action,
        .table_version = session->table->info.version,
        .started_ms = session->started_ms,
        .is_dry_run = session->arguments.dry_run,
    };
    session_take_mode(session, action, &start);
    return (Opening){session, choose_path(session), start, needs_state};
}

// It leaves the session's arena and table alone, so that it can run beside their use.
static bool open_journal(void *context, Error *err) {
    const Opening *opening = context;
    Session *session = opening->session;
    if (open_at(session, opening->path, err) &&
        journal_begin(session->state, &opening->start, &session->journal, err)) {
        if (!opening->needs_state) state_leave_log(session->state);
        return true;
    }
    session->is_locked_out = err->cause == CAUSE_REFUSED;
    if (opening->needs_state || session->config || named_path(session) || session->is_locked_out)
        return false;
    screen_line(&session->log, STYLE_PLAIN, "dredge: this run takes no lock and is not recorded: %s",
                err->message);
    state_close(session->state);
    session->state = NULL;
    return true;
}

static bool take_up_run(Session *session, Error *err) {
    bool is_dry_run = session->arguments.dry_run;
    if (session->journal && !is_dry_run &&
        !(settle_commits(session->table, session->state, session->journal->table, err) &&
          recheck_commits(session->table, session->journal, err)))
        screen_line(&session->log, STYLE_PLAIN, "dredge: %s", err->message);
    const char *unusable = session->journal ? NULL : choose_path(session);
    if (pause_check(session->table, session->journal, err) &&
        (!unusable || pause_check_without_state(unusable, err)))
        return true;
    if (is_dry_run)
        screen_line(&session->log, STYLE_PLAIN, "dredge: a real run would be refused: %s", err->message);
    return is_dry_run;
}

bool session_begin_run(Session *session, const char *action, bool needs_state, Error *err) {
    Opening opening = opening_of(session, action, needs_state);
    return check_table(session, action, err) && open_journal(&opening, err) && take_up_run(session, err);
}

bool session_begin_run_while(Session *session, const char *action, bool (*plan)(void *context, Error *err),
                             void *context, Error *err) {
    Opening opening = opening_of(session, action, false);
    if (!check_table(session, action, err)) return false;
    Aside aside;
    aside_start(&aside, open_journal, &opening);
    bool is_planned = plan(context, err);
    return aside_finish(&aside, err) && is_planned && take_up_run(session, err);
}

void session_end_run(Session *session, const char *outcome, const Error *failure) {
    Error err;
    if (!journal_end(session->journal, outcome, failure, &err))
        screen_line(&session->log, STYLE_PLAIN, "dredge: the end of this run is not in the ledger: %s",
                    err.message);
    session->journal = NULL;
}

void session_print_state(const Session *session) {
    if (session->state && !session->json)
        screen_line(&session->out, STYLE_FAINT, "State file %s", state_path(session->state));
}
