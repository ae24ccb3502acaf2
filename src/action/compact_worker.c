#include "action/compact_worker.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "action/discard.h"
#include "spark/message.h"

#define STEP_BYTES (256 * KIB)

static bool read_to_end(int input, uint64_t limit_bytes, Buffer *out, Error *err) {
    for (ssize_t got = 1; got;) {
        got = read(input, buffer_room(out, STEP_BYTES), STEP_BYTES);
        if (got < 0 && errno != EINTR) return error_from_errno(err, errno, "cannot read it");
        out->size += (size_t)MAX(got, 0);
        if (out->size <= limit_bytes) continue;
        error_set(err, CAUSE_LIMIT, "the order takes more than half of the worker's memory");
        return error_hint(err, "raise --spark-worker-memory");
    }
    return true;
}

static bool read_order(int input, Arena *arena, SharedAccesses *accesses, WorkOrder *order, Error *err) {
    Buffer bytes = {0};
    bool ok = read_to_end(input, arena->budget->limit_bytes / 2, &bytes, err);
    Cursor messages = cursor_of(buffer_slice(&bytes));
    Slice content;
    ok = ok && message_unseal(&messages, &content, err) && accesses_decode(content, arena, accesses, err) &&
         message_unseal(&messages, &content, err) && work_order_decode(content, arena, order, err);
    buffer_free(&bytes);
    return ok || error_wrap(err, "standard input");
}

static bool write_reply(int output, const RewriteTask *task, const WorkReply *reply, Error *err) {
    Buffer content = {0}, sealed = {0};
    work_reply_encode(task, reply, &content);
    message_seal(buffer_slice(&content), &sealed);
    bool ok = true;
    for (size_t done = 0; ok && done < sealed.size;) {
        ssize_t count = write(output, sealed.data + done, sealed.size - done);
        done += (size_t)MAX(count, 0);
        ok = count >= 0 || errno == EINTR || error_from_errno(err, errno, "cannot write the reply");
    }
    buffer_free(&content);
    buffer_free(&sealed);
    return ok;
}

static void count_traffic(const Traffic *traffic, WorkReply *reply) {
    if (!traffic) return;
    reply->read_bytes = traffic->read_bytes;
    reply->written_bytes = traffic->written_bytes;
    for (size_t i = 0; i < REQUEST_KIND_COUNT; i++) reply->requests[i] = traffic->requests[i];
}

static bool carry_out(Env *env, Store *store, const WorkOrder *order, int output, Arena *arena, Error *err) {
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    WorkReply reply = {host, .is_late = order->deadline_ms && env_now_ms(env) >= order->deadline_ms};
    RewriteTask task = order->task;
    task.output_stem = arena_printf(arena, "%s-%016" PRIx64, task.output_stem, env_random_u64(env));
    Arena names = {.budget = env->budget};
    CreatedFiles created = {.arena = &names};
    if (!reply.is_late)
        attempt_run((RewriteRun){.env = env, .store = store, .created = &created}, &task,
                    order->checks_values, arena, &reply.attempt);
    if (!reply.attempt.is_proven)
        reply.leftover_files = discard_uncommitted(store, &created.paths, COMMIT_REJECTED, NULL);
    count_traffic(env->traffic, &reply);
    bool ok = env_check_cancelled(env, err) && write_reply(output, &order->task, &reply, err);
    // A reply that is cut short fails its checksum, so its files cannot be committed.
    if (!ok && reply.attempt.is_proven)
        (void)discard_uncommitted(store, &created.paths, COMMIT_REJECTED, NULL);
    arena_free(&names);
    return ok;
}

bool compact_work(Env *env, int input, int output, Error *err) {
    Arena arena = {.budget = env->budget};
    SharedAccesses accesses = {0};
    WorkOrder order = {0};
    Store *store = NULL;
    bool ok = read_order(input, &arena, &accesses, &order, err) &&
              s3_share_open(env, &accesses, &store, err) &&
              carry_out(env, store, &order, output, &arena, err);
    store_close(store);
    arena_free(&arena);
    return ok;
}
