#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "cli/command.h"
#include "cli/remote.h"
#include "cli/traffic_report.h"
#include "cli/transcript.h"
#include "service/ending.h"

static const Ending PARTIAL = {STATUS_PARTIAL, "partial"};
enum { STATUS_BESIDE_PROGRAM = 125 };

static atomic_bool cancelled;

static void cancel(int number) {
    (void)number;
    atomic_store(&cancelled, true);
}

static void take_over_signals(void) {
    // A closed pipe or a file size limit must be an error that can be cleaned up after, not sudden death.
    struct sigaction action = {.sa_handler = SIG_IGN};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
    action = (struct sigaction){.sa_handler = cancel, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    // A second Ctrl-C ends the process at once, which is as safe as any crash.
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

static void print_help(Session *session) {
    if (!session->json) {
        command_print_help(&session->arguments, &session->out, &session->arena);
        return;
    }
    char *text = NULL;
    size_t size;
    Screen memory = {.file = open_memstream(&text, &size)};
    if (memory.file) {
        command_print_help(&session->arguments, &memory, &session->arena);
        fclose(memory.file);
    }
    document_text(session->json, "help", text);
    free(text);
}

static bool dispatch(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    if (arguments->help)
        print_help(session);
    else if (arguments->csv && arguments->json)
        return error_set(err, CAUSE_INVALID, "--csv and --json cannot be used together");
    else if (remote_url(arguments))
        return remote_run(session, err);
    else if (arguments->command)
        return session_start(session, err) && arguments->command->run(session, err);
    else if (session->json)
        document_text(session->json, "version", DREDGE_VERSION);
    else
        screen_line(&session->out, STYLE_PLAIN, "dredge %s", DREDGE_VERSION);
    return true;
}

static void finish_document(Session *session, const char *outcome, const Error *err) {
    Document *json = session->json;
    const Arguments *arguments = &session->arguments;
    document_unwind(json);
    if (session->state) document_text(json, "state", state_path(session->state));
    if (session->stores.count) traffic_write(json, &session->traffic);
    if (outcome && arguments->command && arguments->command->is_action) {
        document_text(json, "outcome", outcome);
        document_text(json, "run_id", session->run_id.text);
        session_write_mode(session);
        if (session->is_locked_out) document_flag(json, "lock_held", true);
    }
    if (err && session->lacks_branch) document_flag(json, "branch_missing", true);
    if (err && err->is_of_state) document_flag(json, "state_failed", true);
    if (err) document_failure(json, err);
    document_end(json);
}

static void print_failure(const Session *session, const Error *err) {
    screen_line(&session->log, STYLE_PLAIN, "dredge: %s: %s%s%s%s", cause_name(err->cause), err->message,
                err->hint ? " (" : "", err->hint ? err->hint : "", err->hint ? ")" : "");
}

// A reader that has left, as `head` does, is no failure; a report lost to a full disk is.
static bool flush_report(Error *err) {
    bool flushed = fflush(stdout) == 0;
    if ((flushed && !ferror(stdout)) || errno == EPIPE) return true;
    return error_from_errno(err, flushed ? EIO : errno, "cannot write the report to standard output");
}

static bool runs_program(const Arguments *arguments) {
    return arguments->command && arguments->command->runs_program && !arguments->help;
}

static int report_ending(Session *session, bool ok, Error *err) {
    Ending ending = {0, session->outcome};
    if (!ok) ending = session->is_partial ? PARTIAL : ending_of(err->cause);
    session_end_run(session, ending.outcome, ok ? NULL : err);
    if (session->json) finish_document(session, ending.outcome, ok ? NULL : err);
    if (!session->json && !runs_program(&session->arguments))
        traffic_print(&session->log, &session->traffic, &session->arena);
    if (session->transcript) transcript_end(session, ok ? NULL : err);
    Error unwritten;
    if (!flush_report(&unwritten) && ok) {
        *err = unwritten;
        ending = ending_of(CAUSE_STORAGE);
    }
    if (ending.status) print_failure(session, err);
    if (!runs_program(&session->arguments)) return ending.status ? ending.status : session->exit_status;
    return ending.status && !session->exit_status ? STATUS_BESIDE_PROGRAM : session->exit_status;
}

int cli_main(int argc, char **argv, Wiring wiring) {
    take_over_signals();
    Session session = {.out = screen_of(stdout), .log = screen_of(stderr)};
    session.env = (Env){wiring.clock, wiring.random, &session.budget, .cancelled = &cancelled,
                        .traffic = &session.traffic};
    session.arena.budget = &session.budget;
    session.run_id = env_uuid(&session.env);
    session.started_ms = env_now_ms(&session.env);
    session.wrap_store = wiring.wrap_store;

    Error err = {0};
    size_t word_count = (size_t)MAX(argc, 1) - 1;
    bool ok =
        arguments_parse((const char *const *)argv + 1, word_count, &session.arena, &session.arguments, &err);
    // A service starts its children as /proc/self/exe, and ps would call them "exe".
    if (session.arguments.config_fd) (void)prctl(PR_SET_NAME, "dredge");
    if (ok && session.arguments.transcript) ok = transcript_begin(&session, &err);
    Document document;
    if (session.arguments.json && !runs_program(&session.arguments)) {
        document = document_begin(stdout);
        session.json = &document;
    }
    if (!word_count) command_print_help(&session.arguments, &session.out, &session.arena);
    int status = report_ending(&session, ok && dispatch(&session, &err), &err);
    session_end(&session);
    return status;
}
