#include "action/compact_reply.h"

static bool blame_unshared(const char *path, Error *err) {
    err->cause = CAUSE_INVALID;
    return error_hint(err, path_is_remote(path)
                               ? "dredge and its workers must reach the same store: check s3.endpoint"
                               : "a table on a disk must be mounted at the same path on every worker; "
                                 "else use --executor local");
}

static bool check_output(const Output *output, const StoreItem *seen, const char *host, Error *err) {
    if (seen->failure && seen->failure->cause == CAUSE_NOT_FOUND) {
        error_set(err, CAUSE_NOT_FOUND, "the worker on %s wrote %s, but dredge finds no such file", host,
                  output->path);
        return blame_unshared(output->path, err);
    }
    if (seen->failure) *err = *seen->failure;
    return !seen->failure &&
           (seen->info.size_bytes == output->size_bytes ||
            error_set(err, CAUSE_UNPROVEN,
                      "%s has %" PRIu64 " bytes, where the worker on %s proved a file of %" PRIu64,
                      output->path, seen->info.size_bytes, host, output->size_bytes));
}

static bool check_outputs(GroupJob *job, Store *store, const WorkReply *reply, Arena *scratch, Error *err) {
    const RewriteResult *result = &reply->attempt.result;
    StoreItem *items = ARENA_NEW(scratch, StoreItem, result->output_count);
    for (size_t i = 0; i < result->output_count; i++) {
        items[i] = (StoreItem){arena_strdup(&job->arena, result->outputs[i].path), .must_be_file = true};
        LIST_PUSH(&job->arena, &job->created.paths, items[i].path);
    }
    store_stat_many(store, items, result->output_count, scratch);
    for (size_t i = 0; i < result->output_count; i++)
        if (!check_output(&result->outputs[i], &items[i], reply->host, err)) return false;
    return true;
}

// A file that is missing for dredge too is the table's trouble, and costs only its group.
static bool check_really_missing(const RewriteTask *task, Store *store, const WorkReply *reply,
                                 Arena *scratch, Error *err) {
    size_t count = task->source_count + task->equality_file_count;
    StoreItem *items = ARENA_NEW(scratch, StoreItem, count);
    for (size_t i = 0; i < count; i++) {
        const char *path = i < task->source_count ? task->sources[i].path
                                                  : task->equality_files[i - task->source_count].path;
        items[i] = (StoreItem){path, .must_be_file = true};
    }
    store_stat_many(store, items, count, scratch);
    for (size_t i = 0; i < count; i++)
        if (items[i].failure) return true;
    error_set(err, CAUSE_NOT_FOUND, "the worker on %s does not see the files that dredge sees: %s",
              reply->host, reply->attempt.failure.message);
    return blame_unshared(task->sources->path, err);
}

bool compact_reply_accept(GroupJob *job, Store *store, Slice sealed, WorkReply *out, Error *err) {
    Cursor bytes = cursor_of(sealed);
    Slice content;
    if (!message_unseal(&bytes, &content, err) ||
        !work_reply_decode(content, &job->task, &job->attempt, out, err)) {
        err->cause = CAUSE_UNPROVEN;
        return error_wrap(err, "a worker's answer for %s", job->task.output_folder);
    }
    Arena scratch = {.budget = job->arena.budget};
    bool ok = out->attempt.is_proven ? check_outputs(job, store, out, &scratch, err)
                                     : out->attempt.failure.cause != CAUSE_NOT_FOUND ||
                                           check_really_missing(&job->task, store, out, &scratch, err);
    arena_free(&scratch);
    return ok;
}
