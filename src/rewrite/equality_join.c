#include "rewrite/equality_join.h"

#include <stdlib.h>

#include "rewrite/equality_partitions.h"
#include "rewrite/equality_scan.h"
#include "rewrite/equality_table.h"

typedef struct {
    Job *job;
    Arena arena;
    // The newest delete file comes first, so those that apply to a source are the first `reach` of them.
    IndexList deletes, sources;
    LIST(uint32_t) reach;
    KeyTable table;
    KeyPartitions *spilled_keys, *spilled_rows;
    size_t partition;  // The one being joined.
} Join;

// Of the share, batches and pages take a half and keys_read an eighth.
static uint64_t table_memory(const Job *job) {
    return job->share_bytes / 16 * 5;
}

static uint64_t spill_memory(const Job *job) {
    return job->share_bytes / 16;
}

static int newest_first(const void *a, const void *b, void *context) {
    const EqualityFile *files = context;
    int64_t left = files[*(const size_t *)a].sequence, right = files[*(const size_t *)b].sequence;
    return (left < right) - (left > right);
}

static bool applies(const EqualityFile *file, const Field *key, const Source *source) {
    return file->key == key && file->sequence > source->sequence;
}

static void choose_files(Join *j, const Field *key) {
    const RewriteTask *task = j->job->task;
    const EqualityFile *files = task->equality_files;
    uint32_t *ranks = ARENA_NEW(&j->arena, uint32_t, task->equality_file_count);  // From 1; 0 if unused.
    for (const Source *source = task->sources; source < task->sources + task->source_count; source++) {
        for (size_t i = 0; i < source->equality_count; i++) {
            uint32_t file = source->equality[i];
            if (ranks[file] || !applies(&files[file], key, source)) continue;
            ranks[file] = 1;
            LIST_PUSH(&j->arena, &j->deletes, file);
            j->table.expected_keys += files[file].rows;
        }
    }
    if (!j->deletes.count) return;
    qsort_r(j->deletes.items, j->deletes.count, sizeof(size_t), newest_first, (void *)files);
    for (size_t i = 0; i < j->deletes.count; i++) ranks[j->deletes.items[i]] = (uint32_t)i + 1;

    for (size_t s = 0; s < task->source_count; s++) {
        const Source *source = &task->sources[s];
        uint32_t reach = 0;
        for (size_t i = 0; i < source->equality_count; i++)
            if (applies(&files[source->equality[i]], key, source))
                reach = MAX(reach, ranks[source->equality[i]]);
        if (!reach) continue;
        LIST_PUSH(&j->arena, &j->sources, s);
        LIST_PUSH(&j->arena, &j->reach, reach);
    }
}

static bool delete_matches(void *context, const RowKey *rows, size_t count, Error *err) {
    (void)err;
    Join *j = context;
    uint32_t newest[KEY_BLOCK];
    key_table_find(&j->table, rows, count, newest);
    for (size_t i = 0; i < count; i++)
        if (newest[i] < j->reach.items[rows[i].file])
            positions_add(deletions_of(&j->job->engine_deletions, j->sources.items[rows[i].file]),
                          rows[i].position);
    return true;
}

// Keys pass through the table on their way to the disk, so that a key that is often repeated is seldom
// written.
static bool spill_table(Join *j, Error *err) {
    bool ok = (j->spilled_keys ||
               key_partitions_open(j->job->run->env, spill_memory(j->job), &j->spilled_keys, err)) &&
              key_table_each(&j->table, key_partitions_add, j->spilled_keys, err);
    key_table_clear(&j->table);
    return ok;
}

static bool match_partition(Join *j, Error *err) {
    bool ok =
        !j->table.key_count || key_partitions_read(j->spilled_rows, j->partition, delete_matches, j, err);
    key_table_clear(&j->table);
    return ok;
}

static bool hold_keys(void *context, const RowKey *keys, size_t count, Error *err) {
    Join *j = context;
    for (size_t held = 0;;) {
        held += key_table_add(&j->table, keys + held, count - held);
        if (held == count) return true;
        if (!(j->spilled_rows ? match_partition : spill_table)(j, err)) return false;
    }
}

static bool read_deletes(void *context, Job *key_job, const Batch *batch, Error *err) {
    return keys_read(key_job, batch, hold_keys, context, err);
}

static bool read_sources(void *context, Job *key_job, const Batch *batch, Error *err) {
    Join *j = context;
    return j->spilled_rows ? keys_read(key_job, batch, key_partitions_add, j->spilled_rows, err)
                           : keys_read(key_job, batch, delete_matches, j, err);
}

static bool join_on_disk(Join *j, const Field *key, Error *err) {
    if (!spill_table(j, err) || !key_partitions_seal(j->spilled_keys, err) ||
        !key_partitions_open(j->job->run->env, spill_memory(j->job), &j->spilled_rows, err) ||
        !equality_scan_sources(j->job, key, j->sources, read_sources, j, err) ||
        !key_partitions_seal(j->spilled_rows, err))
        return false;
    for (j->partition = 0; j->partition < key_partitions_count(j->spilled_keys); j->partition++) {
        if (!key_partitions_keys(j->spilled_rows, j->partition)) continue;
        j->table.expected_keys = key_partitions_keys(j->spilled_keys, j->partition);
        if (!key_partitions_read(j->spilled_keys, j->partition, hold_keys, j, err) ||
            !match_partition(j, err))
            return false;
    }
    return true;
}

bool equality_join(Job *job, const Field *key, Error *err) {
    Join j = {.job = job, .arena.budget = job->run->env->budget, .table.limit_bytes = table_memory(job)};
    choose_files(&j, key);
    bool ok = equality_scan_deletes(job, key, j.deletes, read_deletes, &j, err) &&
              (j.spilled_keys ? join_on_disk(&j, key, err)
                              : equality_scan_sources(job, key, j.sources, read_sources, &j, err));
    key_table_clear(&j.table);
    key_partitions_free(j.spilled_keys);
    key_partitions_free(j.spilled_rows);
    arena_free(&j.arena);
    return ok;
}
