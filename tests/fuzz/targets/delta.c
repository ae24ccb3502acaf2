// delta.c: a log of commits, with its names and checksums, and one that starts at a checkpoint.
#include "delta/delta.h"

#include "../fuzz.h"
#include "base/json.h"
#include "delta/scanner.h"
#include "parquet/file.h"

static void open_table(const Trial *trial) {
    Table *table;
    if (survived(trial, delta_open(trial->env, trial->store, "/t", (OpenOptions){0}, &table, trial->err)))
        exercise_table(trial, table);
}

// The scanner is the stricter of the two, so json-c must take what it does.
static void compare_with_the_library(const Trial *trial, Slice text) {
    json_object *parsed = NULL;
    assert(!text_is_object(text) || json_parse(text, &parsed, trial->err));
    json_object_put(parsed);
}

void fuzz_delta_commits(const Trial *trial) {
    if (trial->files.count == 1) compare_with_the_library(trial, trial->files.items->bytes);
    open_table(trial);
}

void fuzz_delta_checkpoints(const Trial *trial) {
    for (size_t i = 0; i < trial->files.count; i++) {
        ParquetFile file;
        if (parquet_open_resident("", trial->files.items[i].bytes, NULL, trial->arena, &file, &(Error){0}) &&
            file.rows > FUZZ_ROWS_MAX)
            return;
    }
    open_table(trial);
}
