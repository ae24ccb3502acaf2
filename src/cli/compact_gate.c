#include "cli/compact_gate.h"

#include "base/units.h"
#include "cli/compact_report.h"
#include "cli/gate.h"

static bool show_plan(Session *session, const void *plan, Error *err) {
    (void)err;
    compact_plan_show(session, plan);
    return true;
}

static bool list_sources(const CompactPlan *plan, Budget *budget, FileList *out, Error *err) {
    Arena scratch = {.budget = budget};
    bool ok = true;
    for (size_t g = 0; ok && g < plan->groups.count; g++) {
        FileRun run = plan->groups.items[g].files;
        DataFile *files;
        arena_reset(&scratch);
        ok = file_set_load(plan->files, run, &scratch, &files, err);
        for (size_t i = 0; ok && i < run.count; i++)
            ok = file_list_add(
                out, &(ListedFile){files[i].path, FILE_DATA, .size_bytes = (int64_t)files[i].size_bytes},
                err);
    }
    arena_free(&scratch);
    return ok;
}

static const char *add_choice(const char *text, const char *label, const char *value, Arena *arena) {
    return value ? arena_printf(arena, "%s, %s %s", text, label, value) : text;
}

// --where and --max-bytes only choose files, and the plan names those.
static const char *describe_policy(Session *session, const CompactPlan *plan) {
    const Arguments *arguments = &session->arguments;
    Arena *arena = &session->arena;
    const char *text =
        arena_printf(arena, "files of up to %s", size_format(plan->thresholds.target_bytes).text);
    text = add_choice(text, "sorted by", arguments->sort, arena);
    text = add_choice(text, "z-ordered by", arguments->zorder, arena);
    return add_choice(text, "codec", arguments->codec, arena);
}

static bool plan_within(Session *session, PathSet *permitted, CompactPlan *plan, Error *err) {
    CompactOptions options = plan->options;
    options.only_files = permitted;
    compact_plan_free(plan);
    bool ok = compact_plan(session->table, &options, &session->arena, plan, err);
    plan->options.only_files = NULL;
    return ok;
}

bool compact_gate_pass(Session *session, CompactPlan *plan, Error *err) {
    if (!gate_wants_approval(session) || (!plan->groups.count && !plan->dangling_delete_files)) return true;
    Proposal proposal = {.policy = describe_policy(session, plan), .files = file_list_new(&session->env)};
    Permit permit = {0};
    bool ok = list_sources(plan, &session->budget, proposal.files, err) &&
              gate_pass_harmless(session, &proposal, show_plan, plan, &permit, err) &&
              (permit.is_immediate || plan_within(session, permit.files, plan, err));
    permit_free(&permit);
    file_list_free(proposal.files);
    return ok;
}
