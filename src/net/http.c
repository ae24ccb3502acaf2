// http.c: the queue of requests, and the thread that moves them.
#include <signal.h>
#include <stdlib.h>

#include "base/secrets.h"
#include "net/transfer.h"

enum { DEFAULT_CONNECT_TIMEOUT_MS = 3000, DEFAULT_STALL_TIMEOUT_MS = 30000, DEFAULT_CONNECTIONS_MAX = 64 };
// A signal handler cannot wake the thread, so it looks for a stop this often while it has work.
enum { BUSY_POLL_MS = 100, IDLE_POLL_MS = 60000 };

struct HttpClient {
    Env *env;
    Arena arena;
    HttpOptions options;
    CURLM *multi;  // NULL until the thread runs.
    pthread_t thread;
    HttpTransfer *flying;  // The thread's own.
    size_t flying_count;

    pthread_mutex_t lock;  // Guards the rest, and each transfer's `is_done`.
    HttpTransfer *queue, **queue_end;
    bool is_closing;
};

static void complete(HttpClient *client, HttpTransfer *transfer, CURLcode result) {
    transfer_end(transfer, result);
    pthread_mutex_lock(&client->lock);
    transfer->is_done = true;
    pthread_cond_signal(&transfer->done);
    pthread_mutex_unlock(&client->lock);
}

static bool is_called_off(const HttpClient *client, const HttpTransfer *transfer) {
    return transfer->call->is_cancellable && client->env->cancelled && atomic_load(client->env->cancelled);
}

// Takes from the queue what may start now, in order, and says how long until more may.
static HttpTransfer *take_due(HttpClient *client, int *wait_ms) {
    HttpTransfer *taken = NULL, **taken_end = &taken;
    size_t room = client->options.connections_max - client->flying_count;
    int64_t now_us = monotonic_us();
    for (HttpTransfer **link = &client->queue; *link && room;) {
        HttpTransfer *transfer = *link;
        if (transfer->due_us > now_us && !is_called_off(client, transfer)) {
            *wait_ms = (int)MIN(MIN(*wait_ms, BUSY_POLL_MS), (transfer->due_us - now_us + 999) / 1000);
            link = &transfer->next;
            continue;
        }
        *link = transfer->next;
        if (!*link) client->queue_end = link;
        transfer->next = NULL;
        *taken_end = transfer;
        taken_end = &transfer->next;
        room--;
    }
    return taken;
}

static void launch(HttpClient *client, HttpTransfer *transfer) {
    transfer->is_cancelled = is_called_off(client, transfer);
    if (transfer->is_cancelled || !transfer_start(transfer, &client->options) ||
        curl_multi_add_handle(client->multi, transfer->handle) != CURLM_OK) {
        complete(client, transfer, CURLE_FAILED_INIT);
        return;
    }
    traffic_count(client->env->traffic, transfer->call->kind);
    transfer->next = client->flying;
    client->flying = transfer;
    client->flying_count++;
}

static void land(HttpClient *client, HttpTransfer *transfer, CURLcode result) {
    HttpTransfer **link = &client->flying;
    while (*link != transfer) link = &(*link)->next;
    *link = transfer->next;
    client->flying_count--;
    curl_multi_remove_handle(client->multi, transfer->handle);
    complete(client, transfer, result);
}

// Returns whether any request ended.
static bool move_requests(HttpClient *client) {
    int count;
    size_t before = client->flying_count;
    curl_multi_perform(client->multi, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(client->multi, &count));) {
        char *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        land(client, (HttpTransfer *)transfer, message->data.result);
    }
    for (HttpTransfer *transfer = client->flying, *next; transfer; transfer = next) {
        next = transfer->next;
        transfer->is_cancelled = is_called_off(client, transfer);
        if (transfer->is_cancelled) land(client, transfer, CURLE_ABORTED_BY_CALLBACK);
    }
    return client->flying_count < before;
}

static void *drive(void *context) {
    HttpClient *client = context;
    for (;;) {
        int wait_ms = IDLE_POLL_MS;
        pthread_mutex_lock(&client->lock);
        bool is_closing = client->is_closing;
        HttpTransfer *due = take_due(client, &wait_ms);
        pthread_mutex_unlock(&client->lock);
        if (is_closing) return NULL;
        bool has_moved = due != NULL;
        for (HttpTransfer *next; due; due = next) {
            next = due->next;
            launch(client, due);
        }
        if (move_requests(client) || has_moved) continue;
        curl_multi_poll(client->multi, NULL, 0, client->flying ? MIN(wait_ms, BUSY_POLL_MS) : wait_ms, NULL);
    }
}

static void start_library(void) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void start_thread(HttpClient *client) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
    client->multi = heap_checked(curl_multi_init());
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, (long)client->options.connections_max);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    heap_checked(pthread_create(&client->thread, NULL, drive, client) == 0 ? client : NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

HttpClient *http_client_new(Env *env, const HttpOptions *options) {
    HttpClient *client = heap_alloc(sizeof *client);
    Arena *arena = &client->arena;
    client->env = env;
    client->options = (HttpOptions){
        .ca_file = arena_strdup_or_null(arena, options->ca_file),
        .certificate_file = arena_strdup_or_null(arena, options->certificate_file),
        .key_file = arena_strdup_or_null(arena, options->key_file),
        .proxy = arena_strdup_or_null(arena, options->proxy),
        .connect_timeout_ms =
            options->connect_timeout_ms ? options->connect_timeout_ms : DEFAULT_CONNECT_TIMEOUT_MS,
        .stall_timeout_ms = options->stall_timeout_ms ? options->stall_timeout_ms : DEFAULT_STALL_TIMEOUT_MS,
        .connections_max = options->connections_max ? options->connections_max : DEFAULT_CONNECTIONS_MAX,
    };
    if (options->proxy) uri_redacted(options->proxy, arena);  // Notes its password.
    client->queue_end = &client->queue;
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

void http_client_free(HttpClient *client) {
    if (!client) return;
    if (client->multi) {
        pthread_mutex_lock(&client->lock);
        assert(!client->queue);
        client->is_closing = true;
        pthread_mutex_unlock(&client->lock);
        curl_multi_wakeup(client->multi);
        pthread_join(client->thread, NULL);
        curl_multi_cleanup(client->multi);
    }
    pthread_mutex_destroy(&client->lock);
    arena_free(&client->arena);
    free(client);
}

void http_submit(HttpClient *client, HttpCall *call) {
    assert(!call->transfer);
    call->status = 0;
    call->got = call->reply.size = call->reply_headers.size = 0;
    HttpTransfer *transfer = call->transfer = heap_alloc(sizeof *transfer);
    Traffic *traffic = client->env->traffic;
    int64_t paced_us = traffic ? pace_book(&traffic->request_pace, 1) : 0;
    transfer->call = call;
    transfer->due_us = monotonic_us() + MAX(call->delay_ms * 1000, paced_us);
    pthread_cond_init(&transfer->done, NULL);

    pthread_mutex_lock(&client->lock);
    if (!client->multi) start_thread(client);
    *client->queue_end = transfer;
    client->queue_end = &transfer->next;
    pthread_mutex_unlock(&client->lock);
    curl_multi_wakeup(client->multi);
}

bool http_wait(HttpClient *client, HttpCall *call, Error *err) {
    HttpTransfer *transfer = call->transfer;
    pthread_mutex_lock(&client->lock);
    while (!transfer->is_done) pthread_cond_wait(&transfer->done, &client->lock);
    pthread_mutex_unlock(&client->lock);
    bool ok = call->ending == HTTP_ANSWERED || transfer_explain(transfer, err);
    pthread_cond_destroy(&transfer->done);
    free(transfer);
    call->transfer = NULL;
    return ok;
}

bool http_call(HttpClient *client, HttpCall *call, Error *err) {
    http_submit(client, call);
    return http_wait(client, call, err);
}

void http_call_free(HttpCall *call) {
    assert(!call->transfer);
    buffer_free(&call->reply);
    buffer_free(&call->reply_headers);
}
