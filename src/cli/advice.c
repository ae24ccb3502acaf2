#include "cli/advice.h"

#include "action/checkpoint.h"
#include "base/secrets.h"
#include "base/units.h"
#include "table/filter.h"

static const char *add_option(const char *command, const char *name, const char *value, Arena *arena) {
    return value ? arena_printf(arena, "%s --%s %s", command, name, display_shell_word(value, arena))
                 : command;
}

// Without --set, whose values may be secrets.
static const char *command_for(Session *session, const char *name, const char *options, const char *table) {
    const Arguments *arguments = &session->arguments;
    Arena *arena = &session->arena;
    const char *catalog = arguments->catalog ? uri_redacted(arguments->catalog, arena) : NULL;
    const char *command = add_option(name, "catalog", catalog, arena);
    command = add_option(command, "catalog-name", arguments->catalog_name, arena);
    command = add_option(command, "config", arguments->config, arena);
    command = add_option(command, "branch", arguments->branch, arena);
    return arena_printf(arena, "dredge %s%s %s%s", command, options, table[0] == '-' ? "-- " : "",
                        display_shell_word(table, arena));
}

static const char *table_command(Session *session, const char *name, const char *options) {
    return command_for(session, name, options, session->arguments.table);
}

const char *advice_inspect_command(Session *session, const char *table) {
    const char *options = "";
    for (size_t i = 0; i < session->arguments.prefix_maps.count; i++)
        options = add_option(options, "map-prefix", session->arguments.prefix_maps.items[i], &session->arena);
    return command_for(session, "inspect", options, table);
}

static const char *compact_command(Session *session, const char *where) {
    const Arguments *arguments = &session->arguments;
    Arena *arena = &session->arena;
    const char *target =
        arguments->target_bytes ? arena_printf(arena, "%" PRIu64, arguments->target_bytes) : NULL;
    const char *options = add_option("", "target-size", target, arena);
    return table_command(session, "compact", add_option(options, "where", where, arena));
}

static const char *describe_payment(uint64_t debt_files, FileTotal work, Arena *arena) {
    if (!work.files)
        return arena_printf(arena, "would drop %s and rewrite no data",
                            display_count(debt_files, "dangling delete file", arena));
    const char *cost = arena_printf(arena, "would rewrite %s", display_total(work, arena));
    if (!debt_files) return arena_printf(arena, "%s into files of the target size", cost);
    return arena_printf(arena, "%s and leave about %s fewer to open", cost, count_format(debt_files).text);
}

// Worth a command of its own when it holds most of the debt.
static void advise_worst_partition(Session *session, const Inspection *inspection, AdviceList *advice) {
    Arena *arena = &session->arena;
    const PartitionHealth *worst = &inspection->worst.items[0];
    if (inspection->due_partitions < 2 || worst->debt_files * 2 <= inspection->debt_files) return;
    const char *where = filter_for_partition(worst->partition, arena);
    if (!where) return;
    const char *reason =
        arena_printf(arena, "Most of the debt is in %s. Compacting it alone %s.", worst->partition->label,
                     describe_payment(worst->debt_files, worst->work, arena));
    LIST_PUSH(arena, advice, (Advice){reason, compact_command(session, where)});
}

static void advise_compaction(Session *session, const Inspection *inspection, AdviceList *advice) {
    Arena *arena = &session->arena;
    if (!inspection->due_partitions) return;
    const char *reason = arena_printf(arena, "Compaction %s.",
                                      describe_payment(inspection->debt_files, inspection->work, arena));
    if (inspection->obstacle) {
        reason = arena_printf(arena, "Compaction is due, but would be refused: %s.", inspection->obstacle);
        LIST_PUSH(arena, advice, (Advice){reason, NULL});
    } else if (session_table_is_read_only(session)) {
        reason = arena_printf(arena, "%s Run it on the table's own folder or catalog.", reason);
        LIST_PUSH(arena, advice, (Advice){reason, NULL});
    } else {
        LIST_PUSH(arena, advice, (Advice){reason, compact_command(session, NULL)});
        advise_worst_partition(session, inspection, advice);
    }
}

static void advise_manifests(Session *session, const ManifestPlan *plan, AdviceList *advice) {
    Arena *arena = &session->arena;
    if (session_table_is_read_only(session) || !plan->sources.count) return;
    const char *reason = arena_printf(
        arena, "Queries would plan faster with %s regrouped by partition, leaving about %s.",
        display_count(plan->sources.count, "manifest", arena), count_format(plan->expected.manifests).text);
    LIST_PUSH(arena, advice, (Advice){reason, table_command(session, "rewrite-manifests", "")});
}

static void advise_cleanup(Session *session, const char *name, const char *what, const Reclaim *reclaim,
                           AdviceList *advice) {
    Arena *arena = &session->arena;
    if (!reclaim->files.files) return;
    const char *reason = arena_printf(arena, "Deleting %s would free about %s in %s", what,
                                      size_format(reclaim->files.bytes).text,
                                      display_count(reclaim->files.files, "file", arena));
    if (reclaim->obstacle)
        reason = arena_printf(arena, "%s, but would be refused: %s", reason, reclaim->obstacle);
    LIST_PUSH(arena, advice,
              (Advice){arena_printf(arena, "%s.", reason),
                       reclaim->obstacle ? NULL : table_command(session, name, "")});
}

// It comes last, so that the checkpoint takes in what the other advice commits.
static void advise_checkpoint(Session *session, AdviceList *advice) {
    Arena *arena = &session->arena;
    uint64_t commits = checkpoint_due_commits(session->table, arena);
    if (!commits) return;
    const char *reason = arena_printf(arena, "A checkpoint would spare every reader the replay of %s.",
                                      display_count(commits, "commit", arena));
    const char *command = table_command(session, "checkpoint", "");
    LIST_PUSH(arena, advice, (Advice){reason, session_table_is_read_only(session) ? NULL : command});
}

AdviceList advise(Session *session, const Health *health) {
    const Holdings *holdings = &health->holdings;
    AdviceList advice = {0};
    advise_compaction(session, &health->inspection, &advice);
    advise_manifests(session, &health->manifests, &advice);
    // Data before metadata: Delta finds removed files through its log.
    advise_cleanup(session, session->catalog ? "expire" : "vacuum", "expired data", &holdings->versions,
                   &advice);
    advise_cleanup(session, "clean-metadata", "old metadata", &holdings->metadata, &advice);
    advise_checkpoint(session, &advice);
    return advice;
}
