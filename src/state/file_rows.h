// file_rows.h: files that are stored a row each, because they come and go one by one. Only for src/state.
#pragma once

#include "state/sql.h"
#include "table/file_list.h"

// The columns that query_file takes.
#define FILE_COLUMNS "path, kind, size_bytes, modified_ms, identity, note"
// The record is valid until the next row.
MUST_USE bool query_file(Query *query, ListedFile *out, Error *err);

// Runs the statement for each file. Its parameters from ?1 to ?6 are the file's columns.
// `arguments` follow from ?7.
MUST_USE bool file_rows_run(State *state, const char *sql, const SqlValue *arguments, const FileList *files,
                            Error *err);
