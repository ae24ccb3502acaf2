#include "cli/remote.h"

#include <unistd.h>

#include "cli/command.h"
#include "cli/gate.h"
#include "cli/remote_call.h"

const char *remote_url(const Arguments *arguments) {
    if (!arguments->command || !(arguments->command->option_sets & OPTIONS_SERVER)) return NULL;
    // A service's child would hand its work back.
    if (arguments->server || arguments->config_fd) return arguments->server;
    return system_variable("DREDGE_SERVER");
}

// The outcome, the run's id and a failure go the way of every command's, so that they agree with the status.
static void relay_report(Session *session, json_object *report) {
    const char *outcome = json_text(report, "outcome"), *run_id = json_text(report, "run_id");
    if (session->arguments.command->is_action) {
        if (outcome) session->outcome = arena_strdup(&session->arena, outcome);
        if (run_id) (void)snprintf(session->run_id.text, sizeof session->run_id.text, "%s", run_id);
        json_object_object_del(report, "outcome");
        json_object_object_del(report, "run_id");
    }
    json_object_object_del(report, "error");
    document_take_members(session->json, json_object_get(report));
}

// In a file, a cell keeps every byte.
static void relay_csv(Session *session, const char *text) {
    if (!isatty(fileno(session->out.file))) {
        fputs(text, session->out.file);
        return;
    }
    for (const char *end; *text; text = *end ? end + strlen("\r\n") : end) {
        end = strstr(text, "\r\n");
        if (!end) end = text + strlen(text);
        screen_line(&session->out, STYLE_PLAIN, "%.*s", (int)(end - text), text);
    }
}

static void relay_transcript(Session *session, json_object *transcript) {
    const char *text = json_text(transcript, "text"), *notices = json_text(transcript, "notices");
    if (text && session->arguments.csv)
        relay_csv(session, text);
    else if (text)
        screen_relay(&session->out, text);
    (void)fflush(session->out.file);
    if (notices) screen_relay(&session->log, notices);
}

static bool relay(Session *session, const Arguments *arguments, Error *err) {
    json_object *reply;
    bool ok = remote_call(session->remote, arguments, session->json ? NULL : &session->out, &reply, err);
    if (reply) (session->json ? relay_report : relay_transcript)(session, reply);
    json_object_put(reply);
    return ok;
}

static bool asks_first(const Arguments *arguments) {
    return (arguments->command == &COMMAND_APPROVALS_APPROVE ||
            arguments->command == &COMMAND_APPROVALS_REJECT) &&
           !arguments->operands.count && !arguments->yes && !arguments->dry_run && gate_can_ask();
}

static bool list_choice(Session *session, TextList *ids, Error *err) {
    Arguments trial = session->arguments;
    trial.dry_run = true;
    json_object *report;
    bool ok = remote_call(session->remote, &trial, NULL, &report, err);
    json_object *plans = json_member(report, "plans");
    for (size_t i = 0; ok && i < json_length(plans); i++) {
        const char *id = json_text(json_object_array_get_idx(plans, i), "id");
        if (id) LIST_PUSH(&session->arena, ids, arena_strdup(&session->arena, id));
    }
    json_object_put(report);
    return ok;
}

static bool show_choice(Session *session, const void *transcript, Error *err) {
    (void)err;
    relay_transcript(session, (json_object *)transcript);
    return true;
}

// The plans are named by their ids from here on, so that only those that were shown are decided.
static bool decide_after_asking(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    Arguments chosen = {arguments->command, .reason = arguments->reason, .dry_run = true};
    if (!list_choice(session, &chosen.operands, err)) return false;
    if (!chosen.operands.count) return relay(session, arguments, err);
    json_object *transcript;
    bool ok = remote_call(session->remote, &chosen, &session->log, &transcript, err) &&
              gate_ask(session, show_choice, transcript, err);
    json_object_put(transcript);
    chosen.dry_run = false;
    return ok && relay(session, &chosen, err);
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    if (arguments->command->runs_program) return arguments->command->run(session, err);

    return asks_first(arguments) ? decide_after_asking(session, err) : relay(session, arguments, err);
}

bool remote_run(Session *session, Error *err) {
    Remote remote;
    if (!remote_open(session, remote_url(&session->arguments), &remote, err)) return false;
    session->remote = &remote;
    bool ok = run(session, err);
    session->remote = NULL;
    remote_close(&remote);
    return ok;
}
