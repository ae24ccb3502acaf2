#include "service/alert_courier.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "base/units.h"
#include "net/http.h"
#include "service/waiting.h"
#include "state/alerts.h"

#define BATCH_MAX 100
#define FIRST_RETRY_MS 1000
#define RETRY_MAX_MS ((int64_t)5 * 60 * 1000)
#define GIVE_UP_MS ((int64_t)24 * 60 * 60 * 1000)
#define STALL_MS 10000
#define REPLY_BYTES_MAX (64 * KIB)

struct Courier {
    Env env;
    Board *board;
    const char *config_path;
    State *state;  // The thread's own, as is the client.
    HttpClient *client;
    pthread_t thread;
    atomic_bool is_stopping;
    atomic_uint_fast64_t sent, failed;

    pthread_mutex_t lock;  // Guards the rest.
    pthread_cond_t changed;
    Arena address_arena;
    const char *url;
    Properties headers;
    bool has_work, is_busy;
    int64_t retry_ms, retry_at_us;  // Both are 0 unless the last round failed.
    uint64_t failed_rounds;
};

// False if there is no webhook.
static bool address_call(Courier *courier, HttpCall *call, Arena *arena) {
    pthread_mutex_lock(&courier->lock);
    call->url = arena_strdup_or_null(arena, courier->url);
    bool has_type = false;
    for (size_t i = 0; i < courier->headers.count; i++) {
        const Property *header = &courier->headers.items[i];
        has_type |= strcasecmp(header->key, "Content-Type") == 0;
        http_add_header(call, header->key, header->value, arena);
    }
    pthread_mutex_unlock(&courier->lock);
    if (!has_type) http_add_header(call, "Content-Type", "application/json", arena);
    return call->url != NULL;
}

// The client's own message names the host, which may be the secret.
static bool explain(const HttpCall *call, Error *err) {
    if (call->status)
        return error_set(err, CAUSE_STORAGE, "the webhook answered with status %d", call->status);
    const char *why = call->ending == HTTP_BROKEN      ? "did not answer"
                      : err->cause == CAUSE_PERMISSION ? "has a certificate that is not trusted"
                      : err->cause == CAUSE_INVALID    ? "has no usable address"
                                                       : "cannot be reached";
    return error_set(err, CAUSE_STORAGE, "the webhook %s", why);
}

static bool post(Courier *courier, HttpCall *call, const TextList *messages, Error *err) {
    Buffer body = {0};
    for (size_t i = 0; i < messages->count; i++)
        buffer_printf(&body, "%s%s", i ? "," : "{\"alerts\":[", messages->items[i]);
    buffer_printf(&body, "]}");
    call->body = buffer_slice(&body);
    // The status says that it was taken, whatever becomes of the rest of the reply.
    bool is_whole = http_call(courier->client, call, err);
    (void)is_whole;
    bool ok = call->status / 100 == 2 || explain(call, err);
    atomic_fetch_add(ok ? &courier->sent : &courier->failed, messages->count);
    http_call_free(call);
    buffer_free(&body);
    return ok;
}

static bool deliver_all(Courier *courier, Arena *arena, Error *err) {
    for (; !atomic_load(&courier->is_stopping); arena_reset(arena)) {
        HttpCall call = {.method = "POST",
                         .kind = REQUEST_OTHER,
                         .is_cancellable = true,
                         .reply_bytes_max = REPLY_BYTES_MAX};
        OutboxBatch batch;
        if (!address_call(courier, &call, arena)) break;
        if (!outbox_peek(courier->state, courier->config_path, BATCH_MAX, arena, &batch, err)) return false;
        if (!batch.messages.count) break;
        if (!post(courier, &call, &batch.messages, err) ||
            !outbox_remove(courier->state, courier->config_path, &batch, err))
            return false;
    }
    return true;
}

// Old alerts go only after a failure, so each gets an attempt however seldom dredge runs.
static void report_failure(Courier *courier, const Error *failure, Arena *arena) {
    int64_t dropped = 0;
    Error ignored;
    const char *message = failure->message;
    if (outbox_expire(courier->state, courier->config_path, env_now_ms(&courier->env) - GIVE_UP_MS, &dropped,
                      &ignored) &&
        dropped)
        message = arena_printf(arena, "%s; alerts given up after %s: %" PRId64, message,
                               duration_format(GIVE_UP_MS).text, dropped);
    board_log(courier->board, LOG_WARNING_LEVEL, "alert_undelivered", NULL, message);
}

static bool make_round(Courier *courier) {
    Arena arena = {0};
    Error err;
    bool ok = deliver_all(courier, &arena, &err);
    if (!ok && !atomic_load(&courier->is_stopping)) report_failure(courier, &err, &arena);
    arena_free(&arena);
    return ok;
}

static void *carry(void *context) {
    Courier *courier = context;
    pthread_mutex_lock(&courier->lock);
    while (!atomic_load(&courier->is_stopping)) {
        if (!courier->has_work) {
            pthread_cond_wait(&courier->changed, &courier->lock);
            continue;
        }
        if (monotonic_us() < courier->retry_at_us) {
            condition_wait_until(&courier->changed, &courier->lock, courier->retry_at_us);
            continue;
        }
        courier->has_work = false;
        courier->is_busy = true;
        pthread_mutex_unlock(&courier->lock);
        bool ok = make_round(courier);
        pthread_mutex_lock(&courier->lock);
        courier->is_busy = false;
        courier->has_work |= !ok;
        courier->failed_rounds += !ok;
        courier->retry_ms = ok ? 0 : MIN(MAX(2 * courier->retry_ms, FIRST_RETRY_MS), RETRY_MAX_MS);
        courier->retry_at_us = ok ? 0 : monotonic_us() + courier->retry_ms * 1000;
        pthread_cond_broadcast(&courier->changed);
    }
    pthread_mutex_unlock(&courier->lock);
    return NULL;
}

static void start_thread(Courier *courier) {
    pthread_cond_init(&courier->changed, NULL);
    pthread_mutex_init(&courier->lock, NULL);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    heap_checked(pthread_create(&courier->thread, NULL, carry, courier) == 0 ? courier : NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool courier_start(const Env *env, Board *board, const char *state_path, const char *config_path,
                   Courier **out, Error *err) {
    Courier *courier = heap_alloc(sizeof *courier);
    // Alerts count against no budget of requests, and a signal leaves time to drain them.
    courier->env = (Env){.clock = env->clock, .random = env->random, .cancelled = &courier->is_stopping};
    courier->board = board;
    courier->config_path = config_path;
    if (!state_open(&courier->env, state_path, &courier->state, err)) {
        free(courier);
        return false;
    }
    courier->client = http_client_new(&courier->env, &(HttpOptions){.stall_timeout_ms = STALL_MS});
    start_thread(courier);
    *out = courier;
    return true;
}

void courier_address(Courier *courier, const ServiceSettings *settings) {
    pthread_mutex_lock(&courier->lock);
    Arena *arena = &courier->address_arena;
    arena_reset(arena);
    courier->url = arena_strdup_or_null(arena, settings->webhook_url);
    courier->headers = (Properties){0};
    properties_merge(&courier->headers, &settings->webhook_headers, arena);
    courier->retry_ms = courier->retry_at_us = 0;
    pthread_mutex_unlock(&courier->lock);
    courier_wake(courier);
}

void courier_wake(Courier *courier) {
    pthread_mutex_lock(&courier->lock);
    courier->has_work = true;
    pthread_cond_broadcast(&courier->changed);
    pthread_mutex_unlock(&courier->lock);
}

void courier_drain(Courier *courier, int64_t time_max_ms) {
    int64_t until_us = monotonic_us() + time_max_ms * 1000;
    pthread_mutex_lock(&courier->lock);
    uint64_t failed_rounds = courier->failed_rounds;
    courier->retry_at_us = 0;
    pthread_cond_broadcast(&courier->changed);
    while ((courier->has_work || courier->is_busy) && courier->failed_rounds == failed_rounds)
        if (!condition_wait_until(&courier->changed, &courier->lock, until_us)) break;
    pthread_mutex_unlock(&courier->lock);
}

void courier_stop(Courier *courier) {
    if (!courier) return;
    atomic_store(&courier->is_stopping, true);
    courier_wake(courier);
    pthread_join(courier->thread, NULL);
    http_client_free(courier->client);
    state_close(courier->state);
    pthread_cond_destroy(&courier->changed);
    pthread_mutex_destroy(&courier->lock);
    arena_free(&courier->address_arena);
    free(courier);
}

AlertCounts courier_counts(const Courier *courier) {
    return (AlertCounts){atomic_load(&courier->sent), atomic_load(&courier->failed)};
}
