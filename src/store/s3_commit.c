// Commits: a conditional PUT, on a bucket that has been seen to enforce the condition.
//
// A commit is called rejected only if no attempt has landed and none still can.
#include "base/spill.h"
#include "base/units.h"
#include "store/s3_ops.h"
#include "store/temporary.h"

#define BLOCK_BYTES (4 * MIB)

static bool send_put(S3Request *request, const S3Target *target, Slice bytes, PutMode mode, Error *err) {
    *request = (S3Request){.operation = S3_PUT, .target = target, .is_commit = true, .call.body = bytes};
    if (mode == PUT_IF_ABSENT) s3_add_header(request, "If-None-Match", "*");
    return s3_call(request, err);
}

// The probe

// The first put may find the name taken too, by an attempt of its own whose reply was lost.
static bool try_taken_name(const S3Target *scratch, S3Conditions *out, bool *may_exist, Error *err) {
    for (int round = 0; round < 2; round++) {
        S3Request request;
        bool is_written = send_put(&request, scratch, slice_of_text(round ? "2" : "1"), PUT_IF_ABSENT, err);
        bool is_taken = s3_was_answered(&request, 412), is_unknown = s3_was_answered(&request, 501);
        bool is_explained = round > 0 || request.is_in_doubt;
        *may_exist |= is_written || request.is_in_doubt;
        s3_request_free(&request);
        if (!is_written && !is_taken && !is_unknown) return false;
        if (is_written && round == 0) continue;
        *out = is_taken && is_explained ? CONDITIONS_ENFORCED : CONDITIONS_IGNORED;
        break;
    }
    return true;
}

static bool probe(const S3Target *target, const char *folder, Error *err) {
    Arena arena = {0};
    Store *base = &target->store->base;
    const char *path = temporary_path(target->store->env, folder, &arena);
    S3Target scratch;
    bool may_exist = false;
    bool ok = s3_target_find_file(base, path, &scratch, err) &&
              try_taken_name(&scratch, &target->bucket->conditions, &may_exist, err);
    Error ignored;
    if (may_exist) (void)s3_remove(base, scratch.location, &ignored);
    s3_target_release(&scratch);
    arena_free(&arena);
    return ok;
}

static bool check_exclusive(const S3Target *target, const char *folder, Error *err) {
    S3Bucket *bucket = target->bucket;
    pthread_mutex_lock(&bucket->probe_lock);
    bool ok = bucket->conditions != CONDITIONS_UNTRIED || probe(target, folder, err);
    bool is_enforced = bucket->conditions == CONDITIONS_ENFORCED;
    pthread_mutex_unlock(&bucket->probe_lock);
    if (!ok) return error_wrap(err, "trying conditional puts in %s", folder);
    if (is_enforced) return true;
    error_set(err, CAUSE_REFUSED,
              "the store of %s does not enforce conditional puts (If-None-Match), so one commit could "
              "overwrite another",
              folder);
    return error_hint(err, "upgrade the server, or see that no proxy drops the header");
}

bool s3_check_exclusive(Store *base, const char *folder, Error *err) {
    S3Target target;
    bool ok = s3_target_find(base, folder, &target, err) && check_exclusive(&target, folder, err);
    s3_target_release(&target);
    return ok;
}

// Putting

static bool holds_bytes(const S3Target *target, Slice bytes, bool *is_same, Error *err) {
    Buffer block = {0};
    StoreRead read = {.path = target->location, .size = MIN(bytes.size, BLOCK_BYTES)};
    read.into = buffer_extend(&block, read.size);
    bool ok;
    do {
        ok = store_read(&target->store->base, &read, 1, err);
        *is_same = ok && read.file_size == bytes.size &&
                   (!read.got || memcmp(read.into, bytes.data + read.offset, read.got) == 0);
        read.offset += read.got;
    } while (*is_same && read.offset < bytes.size);
    buffer_free(&block);
    return ok;
}

static CommitOutcome outcome_of_failure(const S3Request *request, Error *err) {
    bool is_own, is_taken = s3_was_answered(request, 412);
    if (!request->is_in_doubt) {
        // A proxy that sends a request twice passes on the second answer. Callers look only after a conflict.
        if (is_taken || request->call.ending != HTTP_ANSWERED) return COMMIT_REJECTED;
        Error unseen;
        if (holds_bytes(request->target, request->call.body, &is_own, &unseen))
            return is_own ? COMMIT_LANDED : COMMIT_REJECTED;
        if (unseen.cause == CAUSE_NOT_FOUND) return COMMIT_REJECTED;
    }
    // With the name taken no attempt can land any more, but it may be one of them that took it.
    if (is_taken && holds_bytes(request->target, request->call.body, &is_own, err))
        return is_own ? COMMIT_LANDED : COMMIT_REJECTED;
    error_wrap(err, "cannot tell whether %s was written", request->target->location);
    err->cause = CAUSE_COMMIT_UNKNOWN;
    return COMMIT_UNKNOWN;
}

CommitOutcome s3_put(Store *base, const char *path, Slice bytes, PutMode mode, Error *err) {
    S3Target target;
    if (!s3_target_find_file(base, path, &target, err)) return COMMIT_REJECTED;
    Arena arena = {0};
    const char *folder = arena_text(&arena, slice_of(path, (size_t)(path_name(path) - path)));
    CommitOutcome outcome = COMMIT_REJECTED;
    if (mode == PUT_REPLACE || check_exclusive(&target, folder, err)) {
        S3Request request;
        outcome =
            send_put(&request, &target, bytes, mode, err) ? COMMIT_LANDED : outcome_of_failure(&request, err);
        s3_request_free(&request);
    }
    arena_free(&arena);
    s3_target_release(&target);
    return outcome;
}

// Publishing. Stores that enforce the condition on a PUT often ignore it on a copy, or when they join the
// parts of an upload. So the draft is fetched, and sent again in one PUT.

// `read` holds the draft's first block.
static bool copy_to_disk(Store *base, StoreRead *read, Spill *spill, Error *err) {
    uint64_t size_bytes = read->file_size;
    for (;;) {
        uint64_t offset;
        if (!spill_append(spill, slice_of(read->into, read->got), &offset, err)) return false;
        read->offset += read->got;
        if (read->offset == size_bytes) return true;
        if (!store_read(base, read, 1, err)) return false;
        if (read->file_size != size_bytes)
            return error_set(err, CAUSE_STORAGE, "%s changed while it was read", read->path);
    }
}

static CommitOutcome publish_from_disk(Store *base, StoreRead *read, const char *path, Error *err) {
    size_t size = read->file_size;
    if (size > S3_PUT_BYTES_MAX) {
        error_set(err, CAUSE_LIMIT, "it is %s, and one PUT takes 5 GiB", size_format(size).text);
        error_wrap(err, "cannot write %s", path);
        return COMMIT_REJECTED;
    }
    Spill *spill = NULL;
    Slice bytes;
    CommitOutcome outcome = COMMIT_REJECTED;
    if (spill_open(((S3Store *)base)->env->spill_dir, &spill, err) && copy_to_disk(base, read, spill, err) &&
        spill_map(spill, &bytes, err))
        outcome = s3_put(base, path, bytes, PUT_IF_ABSENT, err);
    spill_close(spill);
    return outcome;
}

CommitOutcome s3_publish(Store *base, const char *draft, const char *path, Error *err) {
    Buffer block = {0};
    StoreRead read = {.path = draft, .size = BLOCK_BYTES, .into = buffer_extend(&block, BLOCK_BYTES)};
    CommitOutcome outcome = COMMIT_REJECTED;
    if (!store_read(base, &read, 1, err)) {
        error_wrap(err, "cannot write %s", path);
    } else if (read.got == read.file_size) {
        outcome = s3_put(base, path, slice_of(read.into, read.got), PUT_IF_ABSENT, err);
    } else {
        outcome = publish_from_disk(base, &read, path, err);
    }
    buffer_free(&block);
    return outcome;
}
