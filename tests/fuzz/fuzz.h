// fuzz.h: what a fuzz target is given. It may crash only on a fault of dredge's, and opens no file or socket.
#pragma once

#include "base/env.h"
#include "store/store.h"
#include "table/format.h"

#define FUZZ_NOW_MS ((int64_t)1767398400000)  // 2026-01-03
#define FUZZ_ROWS_MAX 20000                   // A few bytes can stand for billions of valid rows.

// An input is a row of files, each after a line break, this mark and its path on a line of their own.
#define FILE_MARK "\n@@@ "

typedef struct {
    const char *path;
    Slice bytes;
} InputFile;
typedef LIST(InputFile) InputFiles;

// Each file's bytes get an allocation of their own, so that the sanitizer sees a read past them.
InputFiles input_split(Slice input, Arena *arena);
// Holds the files, and whatever is written to it, in the arena.
Store *memory_store_new(InputFiles files, Arena *arena);

typedef struct {
    Env *env;
    Store *store;
    Arena *arena;
    InputFiles files;
    Error *err;
} Trial;

// Checks that a failure has a cause and a message, and is not that of a proof. Returns `ok`.
bool survived(const Trial *trial, bool ok);
// Checks that every byte may be read.
void touch(Slice bytes);
// Digests and rewrites the sources, if they are short. Either task may be NULL. True if there is a result.
bool exercise_engine(const Trial *trial, const RewriteTask *reading, RewriteTask *rewriting,
                     RewriteResult *out);
// Asks an open table all that actions do, and closes it.
void exercise_table(const Trial *trial, Table *table);
// For seeds: on each line a name, and a message in hexadecimal.
void print_spark_messages(const RewriteTask *task, const RewriteResult *result);
// A partition with a field of each type.
Partition sample_partition(Arena *arena);

void fuzz_parquet_footers(const Trial *trial);
void fuzz_parquet_pages(const Trial *trial);
void fuzz_avro(const Trial *trial);
void fuzz_manifests(const Trial *trial);
void fuzz_delta_commits(const Trial *trial);
void fuzz_delta_checkpoints(const Trial *trial);
void fuzz_deletion_vectors(const Trial *trial);
void fuzz_filters(const Trial *trial);
void fuzz_configuration(const Trial *trial);
void fuzz_api_bodies(const Trial *trial);
void fuzz_spark_messages(const Trial *trial);
