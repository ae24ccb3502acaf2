// file_report.h: lists of files in reports. They are streamed, so a million files take no memory.
#pragma once

#include "cli/session.h"
#include "table/file_list.h"

// A NULL list is empty throughout.

// The array `key` of {path, kind, size_bytes, reason}. The reason is the note, else `reason`, which may be
// NULL.
MUST_USE bool file_report_write(Session *session, const char *key, const FileList *files, const char *reason,
                                Error *err);
// The keys `stem`_files and `stem`_bytes.
void file_report_write_total(Session *session, const char *stem, FileTotal total);

// Under a heading, a line for each of the first `limit` files: size, path and note. Nothing if there is none.
MUST_USE bool file_report_print(Session *session, const char *title, const FileList *files, uint64_t limit,
                                Error *err);
// Under a heading, files and bytes by kind. Nothing if there is none.
void file_report_print_kinds(Session *session, const char *title, const FileList *files);
// "12 files (3.4 MiB)".
const char *file_report_describe(const FileList *files, Arena *arena);
