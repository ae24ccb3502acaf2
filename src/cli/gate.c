#include "cli/gate.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/text.h"

#define WAIT_SLICE_MS 200

static bool permit_file(void *context, const ListedFile *file, Error *err) {
    return path_set_add(context, file->path, NULL, err);
}

// A plan that was open is overtaken by this run.
static bool permit_proposal(Session *session, const Proposal *proposal, const Approval *open,
                            const char *approved_by, Permit *out, Error *err) {
    out->approved_by = approved_by;
    out->versions = proposal->versions;
    return file_list_each(proposal->files, permit_file, out->files, err) &&
           (!open || approval_close(session->state, open->id, APPROVAL_VOID, session->run_id.text, err));
}

static bool permit_approved(Session *session, const Approval *approval, Permit *out, Error *err) {
    out->approved_by = approval->id;
    out->versions = approval->proposal.versions;
    return approval_files(session->state, approval->id, permit_file, out->files, err) &&
           approval_close(session->state, approval->id, APPROVAL_APPLIED, session->run_id.text, err);
}

// A signal does not interrupt a read, and the run's lock must not lapse while somebody thinks.
static bool await_input(Session *session, Error *err) {
    for (;;) {
        int ready = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, WAIT_SLICE_MS);
        if (ready < 0 && errno != EINTR) return error_from_errno(err, errno, "cannot read the answer");
        if (!env_check_cancelled(&session->env, err) || !journal_keep_lock(session->journal, err))
            return false;
        if (ready > 0) return true;
    }
}

static bool is_yes(Slice line) {
    while (line.size && strchr(" \t\r\n", line.data[line.size - 1])) line.size--;
    return text_is_any_case(line, "y") || text_is_any_case(line, "yes");
}

bool gate_can_ask(void) {
    return isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

// The plan goes where the question does, wherever the report is sent.
bool gate_ask(Session *session, PlanShower *show, const void *plan, Error *err) {
    Screen out = session->out;
    Document *json = session->json;
    session->out = session->log;
    session->json = NULL;
    bool is_shown = show(session, plan, err);
    session->out = out;
    session->json = json;
    if (!is_shown) return false;

    screen_newline(&session->log);
    screen_print(&session->log, STYLE_HEADING, "Go ahead? [y/N] ");
    fflush(session->log.file);
    char line[256];
    bool has_input = await_input(session, err);
    ssize_t size = has_input ? read(STDIN_FILENO, line, sizeof line) : 0;
    screen_newline(&session->log);
    if (!has_input) return false;
    return (size > 0 && is_yes(slice_of(line, (size_t)size))) ||
           error_set(err, CAUSE_CANCELLED, "the answer was not yes, and nothing was changed");
}

static bool await_approval(Session *session, const Proposal *proposal, Approval *pending, Error *err) {
    bool is_new = !pending;
    if (is_new && !approval_propose(session->state, session->journal->table, session->run_id.text, proposal,
                                    &session->arena, &pending, err))
        return false;
    if (session->json) {
        document_text(session->json, "approval_id", pending->id);
        document_integer(session->json, "approval_expires_ms", pending->expires_ms);
    }
    error_set(err, CAUSE_UNAPPROVED, "nothing was changed: %s %s %swaits for `dredge approvals approve %s`",
              is_new ? "plan" : "the earlier plan", pending->id, is_new ? "" : "still ", pending->id);
    return error_hint(
        err,
        gate_wants_approval(session)
            ? "then run this command again; the configuration asks for this, and --yes does not override it"
            : "then run this command again; or add --yes");
}

bool gate_wants_approval(const Session *session) {
    return session->has_mode && session->mode == MODE_APPROVE;
}

static bool add_size(void *context, const DataFile *file, Error *err) {
    (void)err;
    *(uint64_t *)context += file->size_bytes;
    return true;
}

static bool is_below_limits(Session *session, const Proposal *proposal, bool *out, Error *err) {
    const Profile *profile = session->profile;
    uint64_t bytes = file_list_total(proposal->files).bytes, live_bytes = 0;
    *out = false;
    // A plan that names no file, such as a checkpoint's, has no size to be below.
    if (!file_list_total(proposal->files).files || bytes >= profile->auto_below_bytes) return true;
    if (!session->table->ops->files(session->table, add_size, &live_bytes, err)) return false;
    *out = (double)bytes < profile->auto_below_share * (double)live_bytes;
    return true;
}

// Who permits the proposal without being asked, or NULL. A tier's trust covers only its own retention.
static bool find_standing_leave(Session *session, const Proposal *proposal, const char **out, Error *err) {
    bool is_trusted = session->has_mode && !session->arguments.allow_short_retention, is_below = false;
    if (!gate_wants_approval(session)) {
        *out = is_trusted ? "auto" : session->arguments.yes ? "--yes" : NULL;
        return true;
    }
    bool ok = !is_trusted || is_below_limits(session, proposal, &is_below, err);
    *out = is_below ? "auto-below" : NULL;
    return ok;
}

static bool has_same_policy(const Proposal *a, const Proposal *b) {
    return strcmp(a->policy, b->policy) == 0 &&
           strcmp(a->profile ? a->profile : "", b->profile ? b->profile : "") == 0;
}

bool gate_pass(Session *session, const Proposal *proposal, PlanShower *show, const void *plan, Permit *out,
               Error *err) {
    *out = (Permit){.files = path_set_new(&session->env)};
    Proposal stamped = *proposal;
    if (session->profile)
        stamped.profile = arena_strdup(&session->arena, profile_fingerprint(session->profile).text);
    Approval *open;
    const char *leave;
    if (!approval_find_open(session->state, session->journal->table, stamped.action, &session->arena, &open,
                            err) ||
        !find_standing_leave(session, &stamped, &leave, err))
        return false;
    out->is_immediate = leave != NULL;
    if (leave) return permit_proposal(session, &stamped, open, leave, out, err);
    bool is_same = open && has_same_policy(&open->proposal, &stamped);
    if (is_same && open->status == APPROVAL_APPROVED) return permit_approved(session, open, out, err);
    if (gate_can_ask() && !gate_wants_approval(session))
        return gate_ask(session, show, plan, err) &&
               permit_proposal(session, &stamped, open, "prompt", out, err);
    return show(session, plan, err) && await_approval(session, &stamped, is_same ? open : NULL, err);
}

// Each branch has a plan of its own, or one's would void another's.
bool gate_pass_harmless(Session *session, const Proposal *proposal, PlanShower *show, const void *plan,
                        Permit *out, Error *err) {
    const char *action = session->journal->action, *branch = session->arguments.branch;
    Proposal whole = *proposal;
    whole.action = branch ? arena_printf(&session->arena, "%s on %s", action, branch) : action;
    whole.table_version = session->table->info.version;
    if (!whole.files) whole.files = file_list_new(&session->env);
    LIST_PUSH(&session->arena, &whole.summary, "It deletes nothing.");
    Permit unwanted = {0};
    bool ok = gate_pass(session, &whole, show, plan, out ? out : &unwanted, err);
    permit_free(&unwanted);
    if (!proposal->files) file_list_free(whole.files);
    return ok;
}

void permit_free(Permit *permit) {
    path_set_free(permit->files);
    permit->files = NULL;
}
