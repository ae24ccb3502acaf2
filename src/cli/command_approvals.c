// dredge approvals: list, show and decide the plans that runs without a terminal have stored.

#include "base/map.h"
#include "cli/approval_report.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/records.h"

static bool select_plans(Session *session, bool with_closed, ApprovalList *out, Error *err) {
    Selection selection;
    return records_selection(&session->arguments, &selection, err) && session_open_state(session, err) &&
           approvals_list(session->state, selection, with_closed, &session->arena, out, err);
}

// An empty id, as an unset shell variable gives, would be the start of every plan's.
static bool find_plan(Session *session, const char *id, Approval **out, Error *err) {
    if (!*id) {
        error_set(err, CAUSE_INVALID, "the plan's id is empty");
        return false;
    }
    return session_open_state(session, err) && approval_find(session->state, id, &session->arena, out, err);
}

static bool run_list(Session *session, Error *err) {
    ApprovalList plans;
    if (!select_plans(session, session->arguments.all, &plans, err)) return false;
    ApprovalList page = {0};
    for (size_t i = 0; i < plans.count; i++)
        if (records_page_has(&session->arguments, i)) LIST_PUSH(&session->arena, &page, plans.items[i]);
    approvals_show_list(session, page);
    if (session->json)
        document_count(session->json, "total_plans", plans.count);
    else if (page.count < plans.count)
        screen_line(&session->out, STYLE_FAINT, "These are %zu of %s.", page.count,
                    display_count(plans.count, "plan", &session->arena));
    else if (plans.count)
        screen_line(&session->out, STYLE_FAINT, "dredge approvals show PLAN says what one would delete.");
    else
        screen_line(&session->out, STYLE_PLAIN, "No plan %s.",
                    session->arguments.all ? "is on record" : "is open");
    return true;
}

static bool run_show(Session *session, Error *err) {
    Approval *plan;
    return find_plan(session, session->arguments.operands.items[0], &plan, err) &&
           approval_show(session, plan, err);
}

// An approval can be withdrawn until it is applied.
static bool is_decidable(const Approval *plan, ApprovalStatus status) {
    return plan->status == APPROVAL_PENDING ||
           (plan->status == APPROVAL_APPROVED && status == APPROVAL_REJECTED);
}

static bool choose_by_id(Session *session, ApprovalStatus status, ApprovalList *out, Error *err) {
    const TextList *ids = &session->arguments.operands;
    Map chosen = {.arena = &session->arena};
    for (size_t i = 0; i < ids->count; i++) {
        Approval *plan;
        bool is_new;
        if (!find_plan(session, ids->items[i], &plan, err)) return false;
        map_insert(&chosen, slice_of_text(plan->id), &is_new);
        if (!is_new || plan->status == status) continue;
        if (!is_decidable(plan, status)) {
            error_set(err, CAUSE_REFUSED, "plan %s is %s, and can no longer be %s", plan->id,
                      approval_status_name(plan->status), approval_status_name(status));
            return error_hint(err, "run the action again for a new plan");
        }
        LIST_PUSH(&session->arena, out, *plan);
    }
    return true;
}

static bool choose_in_bulk(Session *session, ApprovalStatus status, ApprovalList *out, Error *err) {
    if (!select_plans(session, false, out, err)) return false;
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++)
        if (is_decidable(&out->items[i], status)) out->items[kept++] = out->items[i];
    out->count = kept;
    return true;
}

typedef struct {
    ApprovalStatus status;
    ApprovalList plans;
} Choice;

static const char *describe_choice(const Choice *choice, Arena *arena) {
    FileTotal total = {0};
    bool all_delete = true;
    for (size_t i = 0; i < choice->plans.count; i++) {
        Action action;
        all_delete &= action_find(choice->plans.items[i].proposal.action, &action) && action_destroys(action);
        total.files += choice->plans.items[i].total.files;
        total.bytes += choice->plans.items[i].total.bytes;
    }
    return arena_printf(arena, "%s %s %s", display_count(choice->plans.count, "plan", arena),
                        all_delete ? "to delete" : "for", display_total(total, arena));
}

static bool show_choice(Session *session, const void *context, Error *err) {
    (void)err;
    const Choice *choice = context;
    approvals_show_list(session, choice->plans);
    if (!session->json)
        screen_line(&session->out, STYLE_PLAIN, "Would %s %s.",
                    choice->status == APPROVAL_APPROVED ? "approve" : "reject",
                    describe_choice(choice, &session->arena));
    return true;
}

static bool confirm(Session *session, const Choice *choice, Error *err) {
    if (session->arguments.yes) return true;
    if (gate_can_ask()) return gate_ask(session, show_choice, choice, err);
    if (!show_choice(session, choice, err)) return false;
    error_set(err, CAUSE_UNAPPROVED,
              "nothing was decided: with no terminal to ask at, a decision in bulk needs --yes");
    return error_hint(err, "or decide each plan by its id");
}

static void show_decision(Session *session, const Choice *choice) {
    const Screen *out = &session->out;
    approvals_show_list(session, choice->plans);
    if (session->json) return;
    if (!choice->plans.count && session->arguments.operands.count) {
        screen_line(out, STYLE_PLAIN, "Nothing to do: the plan is already %s.",
                    approval_status_name(choice->status));
    } else if (!choice->plans.count) {
        screen_line(out, STYLE_PLAIN, "Nothing to do: no plan that matches waits for a decision.");
    } else if (choice->status == APPROVAL_REJECTED) {
        screen_line(out, STYLE_GOOD, "Rejected %s.", describe_choice(choice, &session->arena));
        screen_line(out, STYLE_PLAIN, "The same command, run again, proposes a new plan.");
    } else {
        screen_line(out, STYLE_GOOD, "Approved %s.", describe_choice(choice, &session->arena));
        screen_line(out, STYLE_PLAIN, "Nothing is deleted yet: the same command, run again, applies %s.",
                    choice->plans.count == 1 ? "it" : "each");
    }
}

// Only the plans that were shown are decided, whatever is proposed while the question stands.
static bool decide(Session *session, ApprovalStatus status, Error *err) {
    const Arguments *arguments = &session->arguments;
    bool is_bulk = records_selects(arguments) || arguments->all;
    if (is_bulk == (arguments->operands.count > 0))
        return error_set(err, CAUSE_INVALID,
                         "%s needs either a plan's id, or --match, --tier, --owner, --action or --all",
                         arguments->command->name);
    Choice choice = {.status = status};
    if (!(is_bulk ? choose_in_bulk : choose_by_id)(session, status, &choice.plans, err)) return false;
    if (choice.plans.count && arguments->dry_run) return show_choice(session, &choice, err);
    Ruling ruling = {status, records_decider(session), arguments->reason};
    if (choice.plans.count && ((is_bulk && !confirm(session, &choice, err)) ||
                               !approvals_decide(session->state, choice.plans, &ruling, err)))
        return false;
    show_decision(session, &choice);
    return true;
}

static bool run_approve(Session *session, Error *err) {
    return decide(session, APPROVAL_APPROVED, err);
}

static bool run_reject(Session *session, Error *err) {
    return decide(session, APPROVAL_REJECTED, err);
}

const Command COMMAND_APPROVALS_LIST = {
    .name = "approvals list",
    .summary = "list the stored plans that wait for a decision or a run",
    .description =
        (const char *const[]){
            "A command that deletes, run without a terminal and without --yes, stores its plan",
            "and ends with status 8. This lists the open plans; with --all, the closed ones too.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge approvals list",
            "dredge approvals list --match \"shop.*\" --action vacuum --all",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_SELECT | OPTIONS_PAGE | OPTIONS_SERVER,
    .run = run_list,
};

const Command COMMAND_APPROVALS_SHOW = {
    .name = "approvals show",
    .summary = "show what a stored plan would delete",
    .description =
        (const char *const[]){
            "Shows a plan, given its id or the start of it: its policy, the versions that go,",
            "the totals by kind of file, and a sample of the files. --json lists all.",
            NULL,
        },
    .examples = (const char *const[]){"dredge approvals show 7c2e41d0", NULL},
    .option_sets = OPTIONS_GENERAL | OPTIONS_PAGE | OPTIONS_SERVER,
    .operands = "PLAN",
    .operands_min = 1,
    .operands_max = 1,
    .run = run_show,
};

const Command COMMAND_APPROVALS_APPROVE = {
    .name = "approvals approve",
    .summary = "let the next run apply a stored plan",
    .description =
        (const char *const[]){
            "Approves plans by their ids, or the pending ones that the options",
            "select; those are shown first, and need an answer or --yes. Nothing is deleted",
            "until the command that proposed the plan is run again, within 7 days of proposing.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge approvals approve 7c2e41d0 --reason \"checked with the owners\"",
            "dredge approvals approve --match \"/lake/staging/*\" --action expire --yes",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_SELECT | OPTIONS_DECIDE | OPTIONS_SERVER,
    .operands = "[PLAN...]",
    .operands_max = SIZE_MAX,
    .run = run_approve,
};

const Command COMMAND_APPROVALS_REJECT = {
    .name = "approvals reject",
    .summary = "close a stored plan without applying it",
    .description =
        (const char *const[]){
            "Rejects plans by their ids, or the open ones that the options",
            "select; those are shown first, and need an answer or --yes. A plan that was",
            "approved can be rejected until a run starts to apply it.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge approvals reject 7c2e41d0 --reason \"the audit is not over\"",
            "dredge approvals reject --all --yes",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_SELECT | OPTIONS_DECIDE | OPTIONS_SERVER,
    .operands = "[PLAN...]",
    .operands_max = SIZE_MAX,
    .run = run_reject,
};
