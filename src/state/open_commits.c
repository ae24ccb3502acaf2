#include "state/open_commits.h"

#include "state/presence.h"
#include "state/sql.h"

// Takes the columns ended_ms and run_id.
static bool run_is_over(State *state, Query *query) {
    bool has_ended = query_int(query);
    return has_ended || !presence_is_alive(state, query_text(query));
}

bool open_commits_list(State *state, TableId table, Arena *arena, OpenCommits *out, Error *err) {
    *out = (OpenCommits){0};
    Query query = query_start(state,
                              "SELECT run, number, commit_id, action, sent_ms, ended_ms, run_id"
                              " FROM commits INDEXED BY commits_unknown CROSS JOIN runs ON runs.id = run"
                              " WHERE commits.outcome = 'unknown' AND table_id = ?",
                              ARGS(sql_int(table)));
    while (query_next(&query)) {
        OpenCommit commit = {.run = query_int(&query)};
        commit.number = query_int(&query);
        commit.id = query_copy(&query, arena);
        commit.action = query_copy(&query, arena);
        commit.sent_ms = query_int(&query);
        if (run_is_over(state, &query)) LIST_PUSH(arena, out, commit);
    }
    return query_end(&query, true, err);
}

bool open_commit_close(State *state, const OpenCommit *commit, const char *outcome, const char *version,
                       Error *err) {
    bool ok =
        sql_begin(state, WRITE_LAZY, err) &&
        sql_run(state,
                "UPDATE commits SET outcome = ?1, version = ?2,"
                " expected_files = iif(?1 = 'landed', expected_files, NULL)"
                " WHERE run = ?3 AND number = ?4 AND outcome = 'unknown'",
                ARGS(sql_text(outcome), sql_text(version), sql_int(commit->run), sql_int(commit->number)),
                err);
    return sql_finish(state, ok, err);
}

bool unchecked_commits_list(State *state, TableId table, Arena *arena, UncheckedCommits *out, Error *err) {
    *out = (UncheckedCommits){0};
    Query query = query_start(
        state,
        "SELECT run, number, version, expected_files, expected_rows, expected_deleted_rows, ended_ms, run_id"
        " FROM commits INDEXED BY commits_unchecked CROSS JOIN runs ON runs.id = run"
        " WHERE expected_files IS NOT NULL AND commits.outcome = 'landed' AND table_id = ?",
        ARGS(sql_int(table)));
    while (query_next(&query)) {
        UncheckedCommit commit = {.run = query_int(&query)};
        commit.number = query_int(&query);
        commit.version = query_copy(&query, arena);
        commit.expected.data_files = query_int(&query);
        commit.expected.rows = query_int(&query);
        commit.expected.deleted_rows = query_int(&query);
        if (run_is_over(state, &query)) LIST_PUSH(arena, out, commit);
    }
    return query_end(&query, true, err);
}

bool unchecked_commit_close(State *state, const UncheckedCommit *commit, Error *err) {
    bool ok = sql_begin(state, WRITE_LAZY, err) &&
              sql_run(state, "UPDATE commits SET expected_files = NULL WHERE run = ? AND number = ?",
                      ARGS(sql_int(commit->run), sql_int(commit->number)), err);
    return sql_finish(state, ok, err);
}
