#include "state/approvals.h"

#include "base/buffer.h"
#include "state/chunks.h"
#include "state/prune.h"

// ?1 is the time in all of these. A plan is expired from that moment on, whatever its row says.
#define STORED_OPEN "status IN ('pending', 'approved')"
#define IS_OPEN STORED_OPEN " AND expires_ms > ?1"
#define STATUS "iif(" STORED_OPEN " AND expires_ms <= ?1, 'expired', status)"
#define SELECT_PLANS(details)                                                                                \
    "SELECT plan_id, " STATUS ", " TABLE_COLUMNS ", run_id, action, policy, table_version, created_ms,"      \
    " expires_ms, decided_ms, decided_by, reason, closed_by, has_files, profile, totals, " details           \
    " FROM plans JOIN tables ON tables.id = table_id WHERE "
#define SELECT_WHOLE SELECT_PLANS("summary, versions, refs")
#define SELECT_BRIEF SELECT_PLANS("NULL, NULL, NULL")

static const char *const STATUS_NAMES[] = {"pending", "approved", "rejected", "applied", "expired", "void"};

const char *approval_status_name(ApprovalStatus status) {
    return STATUS_NAMES[status];
}

static ApprovalStatus parse_status(const char *name) {
    ApprovalStatus status = APPROVAL_PENDING;
    while (status < APPROVAL_VOID && strcmp(STATUS_NAMES[status], name) != 0) status++;
    return status;
}

static SqlValue now_of(const State *state) {
    return sql_int(env_now_ms(state->env));
}

static SqlValue keep_blob(Buffer *buffer, Arena *arena) {
    Slice bytes = arena_copy(arena, buffer_slice(buffer));
    buffer_free(buffer);
    return sql_blob(bytes);
}

static SqlValue encode_texts(TextList texts, Arena *arena) {
    Buffer out = {0};
    for (size_t i = 0; i < texts.count; i++)
        buffer_append(&out, slice_of(texts.items[i], strlen(texts.items[i]) + 1));
    return keep_blob(&out, arena);
}

static TextList decode_texts(Slice bytes, Arena *arena) {
    TextList texts = {0};
    const char *all = arena_text(arena, bytes);
    for (size_t at = 0; at < bytes.size; at += strlen(all + at) + 1) LIST_PUSH(arena, &texts, all + at);
    return texts;
}

static SqlValue encode_totals(const FileList *files, Arena *arena) {
    Buffer out = {0};
    for (FileKind kind = 0; kind < FILE_KIND_COUNT; kind++) {
        buffer_varint(&out, file_list_total_of(files, kind).files);
        buffer_varint(&out, file_list_total_of(files, kind).bytes);
    }
    return keep_blob(&out, arena);
}

// Kinds that are newer than the plan read as zero.
static void decode_totals(Slice bytes, Approval *plan) {
    Cursor in = cursor_of(bytes);
    for (FileKind kind = 0; kind < FILE_KIND_COUNT; kind++) {
        plan->total.files += plan->totals[kind].files = cursor_varint(&in);
        plan->total.bytes += plan->totals[kind].bytes = cursor_varint(&in);
    }
}

static Approval take_plan(Query *query, Arena *arena) {
    Approval plan = {.id = query_copy(query, arena)};
    plan.status = parse_status(query_text(query));
    plan.table = query_table(query, arena);
    plan.run_id = query_copy(query, arena);
    plan.proposal.action = query_copy(query, arena);
    plan.proposal.policy = query_copy(query, arena);
    plan.proposal.table_version = query_copy(query, arena);
    plan.created_ms = query_int(query);
    plan.expires_ms = query_int(query);
    plan.decided_ms = query_int(query);
    plan.decided_by = query_copy(query, arena);
    plan.reason = query_copy(query, arena);
    plan.closed_by = query_copy(query, arena);
    plan.has_files = query_int(query);
    plan.proposal.profile = query_copy(query, arena);
    decode_totals(query_blob(query), &plan);
    plan.proposal.summary = decode_texts(query_blob(query), arena);
    plan.proposal.versions.versions = decode_texts(query_blob(query), arena);
    plan.proposal.versions.refs = decode_texts(query_blob(query), arena);
    return plan;
}

static bool select_plans(State *state, const char *sql, const SqlValue *arguments, Arena *arena,
                         ApprovalList *out, Error *err) {
    *out = (ApprovalList){0};
    Query query = query_start(state, sql, arguments);
    bool ok = true;
    while (ok && query_next(&query)) {
        LIST_PUSH(arena, out, take_plan(&query, arena));
        ok = budget_check(arena->budget, err);
    }
    return query_end(&query, ok, err);
}

bool approval_find_open(State *state, TableId table, const char *action, Arena *arena, Approval **out,
                        Error *err) {
    ApprovalList found = {0};
    const SqlValue *arguments = ARGS(now_of(state), sql_int(table), sql_text(action));
    // Once a run has seen it expired, no clock that is set back revives it.
    bool ok =
        sql_run(state,
                "UPDATE plans SET status = " STATUS " WHERE table_id = ?2 AND action = ?3 AND " STORED_OPEN,
                arguments, err) &&
        select_plans(state, SELECT_WHOLE "table_id = ?2 AND action = ?3 AND " IS_OPEN, arguments, arena,
                     &found, err);
    *out = found.items;
    return ok;
}

bool approval_find(State *state, const char *prefix, Arena *arena, Approval **out, Error *err) {
    ApprovalList found;
    if (!select_plans(state, SELECT_WHOLE STARTS_WITH("plan_id", "?2") " LIMIT 2",
                      ARGS(now_of(state), sql_text(prefix)), arena, &found, err))
        return false;
    *out = found.items;
    if (found.count == 1) return true;
    if (found.count)
        return error_set(err, CAUSE_INVALID, "more than one plan starts with \"%s\": %s and %s", prefix,
                         found.items[0].id, found.items[1].id);
    error_set(err, CAUSE_NOT_FOUND, "the state file %s has no plan \"%s\"", state->path, prefix);
    return error_hint(err, "dredge approvals list --all shows its plans");
}

bool approvals_list(State *state, Selection selection, bool with_closed, Arena *arena, ApprovalList *out,
                    Error *err) {
    const char *sql = SELECT_BRIEF "(?6 OR " IS_OPEN ") AND " IS_SELECTED " ORDER BY plans.id DESC";
    return select_plans(state, sql, ARGS(now_of(state), SELECTION_ARGS(selection), sql_int(with_closed)),
                        arena, out, err);
}

static bool insert_plan(State *state, const char *id, TableId table, const char *run_id,
                        const Proposal *proposal, Error *err) {
    Arena scratch = {.budget = state->env->budget};
    int64_t now_ms = env_now_ms(state->env), row;
    bool ok = sql_number(
        state,
        "INSERT INTO plans (plan_id, table_id, action, status, run_id, policy, table_version, created_ms,"
        " expires_ms, has_files, kept_until_ms, totals, summary, versions, refs, profile) "
        "VALUES (?, ?, ?, 'pending', ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?) RETURNING id",
        ARGS(sql_text(id), sql_int(table), sql_text(proposal->action), sql_text(run_id),
             sql_text(proposal->policy), sql_text(proposal->table_version), sql_int(now_ms),
             sql_int(now_ms + PLAN_LIFE_MS), sql_int(now_ms + PLAN_LIFE_MS + PLAN_FILES_KEPT_MS),
             encode_totals(proposal->files, &scratch), encode_texts(proposal->summary, &scratch),
             encode_texts(proposal->versions.versions, &scratch),
             encode_texts(proposal->versions.refs, &scratch), sql_text(proposal->profile)),
        &row, err);
    arena_free(&scratch);
    return ok && chunks_write(state, (ChunkKey){.plan = row, .list = CHUNKS_PLANNED},
                              file_list_source(proposal->files), err);
}

bool approval_propose(State *state, TableId table, const char *run_id, const Proposal *proposal, Arena *arena,
                      Approval **out, Error *err) {
    UuidText id = env_uuid(state->env);
    bool ok = sql_begin(state, WRITE_DURABLE, err) &&
              sql_run(state,
                      "UPDATE plans SET status = 'void', closed_by = ?2, kept_until_ms = ?1 + ?3 "
                      "WHERE table_id = ?4 AND action = ?5 AND " IS_OPEN,
                      ARGS(now_of(state), sql_text(run_id), sql_int(PLAN_FILES_KEPT_MS), sql_int(table),
                           sql_text(proposal->action)),
                      err) &&
              insert_plan(state, id.text, table, run_id, proposal, err) &&
              approval_find(state, id.text, arena, out, err);
    return sql_finish(state, ok, err);
}

bool approval_files(State *state, const char *id, ListedFileVisitor *visit, void *context, Error *err) {
    int64_t row;
    if (!sql_number(state, "SELECT id FROM plans WHERE plan_id = ? AND has_files", ARGS(sql_text(id)), &row,
                    err))
        return false;
    if (!row)
        return error_set(err, CAUSE_NOT_FOUND, "the state file %s has no files of plan %s", state->path, id);
    return chunks_read(state, (ChunkKey){.plan = row, .list = CHUNKS_PLANNED}, NULL, visit, context, err);
}

static bool fail_for_status(State *state, const char *id, Error *err) {
    Arena scratch = {0};
    Approval *plan = NULL;
    if (approval_find(state, id, &scratch, &plan, err) && plan)
        error_set(err, CAUSE_CONFLICT, "plan %s in the state file %s is now %s", id, state->path,
                  approval_status_name(plan->status));
    arena_free(&scratch);
    return false;
}

bool approval_close(State *state, const char *id, ApprovalStatus status, const char *run_id, Error *err) {
    assert(status == APPROVAL_APPLIED || status == APPROVAL_VOID);
    bool ok =
        sql_begin(state, WRITE_DURABLE, err) &&
        sql_run(state,
                "UPDATE plans SET status = ?2, closed_by = ?3, kept_until_ms = ?1 + ?4 "
                "WHERE plan_id = ?5 AND " IS_OPEN " AND (?2 = 'void' OR status = 'approved')",
                ARGS(now_of(state), sql_text(approval_status_name(status)), sql_text(run_id),
                     sql_int(PLAN_FILES_KEPT_MS), sql_text(id)),
                err) &&
        (status == APPROVAL_VOID || sqlite3_changes(state->database) || fail_for_status(state, id, err));
    return sql_finish(state, ok, err);
}

bool approvals_void_outdated(State *state, TableId table, const char *profile, const char *run_id,
                             Error *err) {
    return sql_run(
        state,
        "UPDATE plans SET status = 'void', closed_by = ?2, kept_until_ms = ?1 + ?3 "
        "WHERE table_id = ?4 AND profile IS NOT ?5 AND " IS_OPEN,
        ARGS(now_of(state), sql_text(run_id), sql_int(PLAN_FILES_KEPT_MS), sql_int(table), sql_text(profile)),
        err);
}

bool approvals_decide(State *state, ApprovalList plans, const Ruling *ruling, Error *err) {
    assert(ruling->status == APPROVAL_APPROVED || ruling->status == APPROVAL_REJECTED);
    int64_t now_ms = env_now_ms(state->env);
    bool ok = sql_begin(state, WRITE_DURABLE, err);
    for (size_t i = 0; ok && i < plans.count; i++)
        ok = sql_run(state,
                     "UPDATE plans SET status = ?2, decided_ms = ?1, decided_by = ?3, reason = ?4,"
                     " kept_until_ms = iif(?2 = 'rejected', ?1 + ?5, kept_until_ms) WHERE plan_id = ?6 "
                     "AND " IS_OPEN,
                     ARGS(sql_int(now_ms), sql_text(approval_status_name(ruling->status)),
                          sql_text(ruling->by), sql_text(ruling->reason), sql_int(PLAN_FILES_KEPT_MS),
                          sql_text(plans.items[i].id)),
                     err) &&
             (sqlite3_changes(state->database) || fail_for_status(state, plans.items[i].id, err));
    if (!sql_finish(state, ok, err)) return false;
    for (Approval *plan = plans.items; plan && plan < plans.items + plans.count; plan++) {
        plan->status = ruling->status;
        plan->decided_ms = now_ms;
        plan->decided_by = ruling->by;
        plan->reason = ruling->reason;
    }
    return true;
}
