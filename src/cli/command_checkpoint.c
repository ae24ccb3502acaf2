// dredge checkpoint: from options to a plan, and its report.
#include "action/checkpoint.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/gate.h"
#include "cli/grid.h"

static const struct {
    const char *key, *title;
} KINDS[] = {
    [CHECKPOINT_CLASSIC] = {"classic", "a classic checkpoint"},
    [CHECKPOINT_V2] = {"v2", "a V2 checkpoint"},
    [CHECKPOINT_COMPACTED_LOG] = {"compacted_log", "a compacted log"},
};

static void write_plan(Document *json, const CheckpointPlan *plan) {
    document_text(json, "kind", KINDS[plan->kind].key);
    document_text(json, "previous_checkpoint_version", plan->lag.checkpoint_version);
    document_text(json, "first_version", plan->first_version);
    document_integer(json, "checkpoint_lag_commits", plan->lag.commits);
    document_integer(json, "interval_commits", plan->lag.interval_commits);
    document_integer(json, "due_in_commits", MAX(plan->lag.interval_commits - plan->lag.commits, 0));
    document_flag(json, "writes", plan->writes);
    document_flag(json, "moves_last_checkpoint", plan->moves_hint);
    document_texts(json, "warnings", plan->warnings.items, plan->warnings.count);
}

static void write_result(Document *json, const CheckpointResult *result) {
    document_open_array(json, "files");
    for (size_t i = 0; i < result->files.count; i++) {
        const ListedFile *file = &result->files.items[i];
        document_open_object(json, NULL);
        document_text(json, "path", file->path);
        document_text(json, "kind", file_kind_name(file->kind));
        document_integer(json, "size_bytes", file->size_bytes);
        document_close(json);
    }
    document_close(json);
    document_flag(json, "moved_last_checkpoint", result->moved_hint);
    if (!result->files.count) return;
    const CheckpointContents *contents = &result->contents;
    document_open_object(json, "contents");
    document_count(json, "data_files", contents->live_files);
    document_count(json, "tombstones", contents->tombstones);
    document_count(json, "transactions", contents->transactions);
    document_count(json, "domains", contents->domains);
    document_count(json, "expired_tombstones", contents->expired_tombstones);
    document_count(json, "expired_transactions", contents->expired_transactions);
    document_close(json);
}

// "12 commits since the checkpoint at version 10".
static const char *describe_lag(const CheckpointLag *lag, Arena *arena) {
    const char *commits = display_count((uint64_t)lag->commits, "commit", arena);
    return lag->checkpoint_version ? arena_printf(arena, "%s since the checkpoint at version %s", commits,
                                                  lag->checkpoint_version)
                                   : arena_printf(arena, "%s and no checkpoint", commits);
}

static const char *describe_work(Session *session, const CheckpointPlan *plan) {
    const char *title = KINDS[plan->kind].title, *version = session->table->info.version;
    return plan->kind == CHECKPOINT_COMPACTED_LOG
               ? arena_printf(&session->arena, "%s of versions %s to %s", title, plan->first_version, version)
               : arena_printf(&session->arena, "%s of version %s", title, version);
}

static void print_idle(Session *session, const CheckpointPlan *plan) {
    const Screen *out = &session->out;
    const char *lag = describe_lag(&plan->lag, &session->arena);
    const char *opening = plan->moves_hint ? "Nothing to write" : "Nothing to do";
    if (plan->kind == CHECKPOINT_COMPACTED_LOG && plan->exists) {
        screen_line(out, STYLE_GOOD, "%s: there is %s.", opening, describe_work(session, plan));
    } else if (plan->kind == CHECKPOINT_COMPACTED_LOG) {
        screen_line(out, STYLE_GOOD, "%s: %s, and a compacted log takes two.", opening, lag);
    } else if (plan->exists) {
        screen_line(out, STYLE_GOOD, "%s: the newest version has a checkpoint.", opening);
    } else {
        uint64_t left = (uint64_t)(plan->lag.interval_commits - plan->lag.commits);
        screen_line(out, STYLE_GOOD, "%s: %s.", opening, lag);
        screen_line(out, STYLE_PLAIN, "A checkpoint is due after %s; --force writes one now.",
                    display_count(left, "more commit", &session->arena));
    }
}

static void print_count(Grid *grid, const char *label, uint64_t kept, uint64_t expired) {
    if (!kept && !expired) return;
    GRID_ROW(grid, label, count_format(kept).text,
             expired ? arena_printf(grid->arena, "%s expired and left out", count_format(expired).text)
                     : NULL);
}

static void print_written(Session *session, const CheckpointPlan *plan, const CheckpointResult *result) {
    const CheckpointContents *contents = &result->contents;
    uint64_t size_bytes = 0;
    for (size_t i = 0; i < result->files.count; i++)
        size_bytes += (uint64_t)result->files.items[i].size_bytes;
    screen_line(&session->out, STYLE_GOOD, "Wrote and verified %s in %s.", describe_work(session, plan),
                duration_format(session_elapsed_ms(session)).text);
    Grid grid = grid_new(&session->arena, "lrl");
    GRID_ROW(&grid, "Commits covered", count_format((uint64_t)plan->lag.commits).text);
    GRID_ROW(&grid, "Data files", count_format(contents->live_files).text);
    print_count(&grid, "Tombstones", contents->tombstones, contents->expired_tombstones);
    print_count(&grid, "Transactions", contents->transactions, contents->expired_transactions);
    print_count(&grid, "Domains", contents->domains, 0);
    GRID_ROW(&grid, "Size", size_format(size_bytes).text,
             path_name(result->files.items[result->files.count - 1].path));
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

// `result` is NULL for a dry run.
static void show(Session *session, const CheckpointPlan *plan, const CheckpointResult *result) {
    const Screen *out = &session->out;
    session_introduce_table(session, session->table->info.version);
    if (session->json) {
        write_plan(session->json, plan);
        if (result) write_result(session->json, result);
        return;
    }
    screen_newline(out);
    if (!plan->writes)
        print_idle(session, plan);
    else if (!result)
        screen_line(out, STYLE_PLAIN, "Would write %s: the log has %s.", describe_work(session, plan),
                    describe_lag(&plan->lag, &session->arena));
    else if (result->files.count)
        print_written(session, plan, result);
    else
        screen_line(out, STYLE_GOOD, "Another writer was first to publish %s.", describe_work(session, plan));
    if (!plan->writes && (result ? result->moved_hint : plan->moves_hint))
        screen_line(out, STYLE_PLAIN, "%s _last_checkpoint, which was missing or stale.",
                    result ? "Repaired" : "Would repair");
    for (size_t i = 0; i < plan->warnings.count; i++)
        screen_line(out, STYLE_WARNING, "Warning: %s.", plan->warnings.items[i]);
}

static bool show_plan(Session *session, const void *plan, Error *err) {
    (void)err;
    show(session, plan, NULL);
    return true;
}

static bool pass_gate(Session *session, const CheckpointPlan *plan, Error *err) {
    if (!gate_wants_approval(session) || (!plan->writes && !plan->moves_hint)) return true;
    Proposal proposal = {.policy = KINDS[plan->kind].title};
    return gate_pass_harmless(session, &proposal, show_plan, plan, NULL, err);
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    CheckpointOptions options = {.compact_log = arguments->compact_log, .force = arguments->force};
    CheckpointPlan plan;
    if (!session_open_table(session, (OpenOptions){0}, err) ||
        !session_begin_run(session, "checkpoint", false, err) ||
        !checkpoint_plan(session->table, options, &session->arena, &plan, err))
        return false;
    if (arguments->dry_run) {
        session->outcome = plan.writes || plan.moves_hint ? "planned" : "nothing_to_do";
        show(session, &plan, NULL);
        return true;
    }
    if (!pass_gate(session, &plan, err)) return false;
    session_allow_writes(session);
    CheckpointResult result;
    bool ok = checkpoint_apply(session->table, &plan, session->journal, &session->arena, &result, err);
    session->outcome = result.files.count || result.moved_hint ? "done" : "nothing_to_do";
    session->is_partial = !ok && result.files.count;
    if (ok || session->is_partial) show(session, &plan, &result);
    return ok;
}

const Command COMMAND_CHECKPOINT = {
    .name = "checkpoint",
    .summary = "write a Delta checkpoint, so that readers replay fewer commits",
    .description =
        (const char *const[]){
            "Writes a checkpoint of a Delta table's newest version, once delta.checkpointInterval",
            "commits have passed since the last. It is read back and compared with the log before",
            "it is published. Other writers may go on, and nothing is committed or deleted.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge checkpoint /lake/events",
            "dredge checkpoint /lake/events --force --dry-run",
            "dredge checkpoint /lake/events --compact-log",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_CHECKPOINT,
    .is_action = true,
    .run = run,
};
