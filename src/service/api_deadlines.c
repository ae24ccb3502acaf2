#include "service/api_deadlines.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/budget.h"
#include "service/waiting.h"

#define NEVER INT64_MAX
#define SECOND_US ((int64_t)1000 * 1000)

struct Deadline {
    bool is_used;
    int socket;
    int64_t at_us;
};

struct Deadlines {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_stopping;
    int64_t wakes_at_us;
    Deadline all[2 * API_CONNECTIONS_MAX];  // Those that have ended are removed a little later.
};

// Returns the next deadline.
static int64_t cut_late_ones(Deadlines *deadlines) {
    int64_t now_us = monotonic_us(), next_us = NEVER;
    for (Deadline *each = deadlines->all; each < deadlines->all + COUNT_OF(deadlines->all); each++) {
        if (!each->is_used) continue;
        if (each->at_us <= now_us) {
            shutdown(each->socket, SHUT_RDWR);
            each->at_us = NEVER;
        }
        next_us = MIN(next_us, each->at_us);
    }
    return next_us;
}

static void *watch(void *context) {
    Deadlines *deadlines = context;
    pthread_mutex_lock(&deadlines->lock);
    while (!deadlines->is_stopping) {
        int64_t at_us = deadlines->wakes_at_us = cut_late_ones(deadlines);

        if (at_us == NEVER)
            pthread_cond_wait(&deadlines->changed, &deadlines->lock);
        else
            condition_wait_until(&deadlines->changed, &deadlines->lock, at_us);
    }
    pthread_mutex_unlock(&deadlines->lock);
    return NULL;
}

bool deadlines_start(Deadlines **out, Error *err) {
    Deadlines *deadlines = heap_alloc(sizeof *deadlines);
    pthread_mutex_init(&deadlines->lock, NULL);
    pthread_cond_init(&deadlines->changed, NULL);
    int failure = pthread_create(&deadlines->thread, NULL, watch, deadlines);
    if (failure) {
        free(deadlines);
        return error_from_errno(err, failure, "cannot start a thread");
    }
    *out = deadlines;
    return true;
}

void deadlines_stop(Deadlines *deadlines) {
    if (!deadlines) return;
    pthread_mutex_lock(&deadlines->lock);
    deadlines->is_stopping = true;
    pthread_cond_signal(&deadlines->changed);
    pthread_mutex_unlock(&deadlines->lock);
    pthread_join(deadlines->thread, NULL);
    pthread_cond_destroy(&deadlines->changed);
    pthread_mutex_destroy(&deadlines->lock);
    free(deadlines);
}

Deadline *deadlines_add(Deadlines *deadlines, int socket) {
    Deadline *found = NULL;
    pthread_mutex_lock(&deadlines->lock);
    for (size_t i = 0; !found && i < COUNT_OF(deadlines->all); i++)
        if (!deadlines->all[i].is_used) found = &deadlines->all[i];
    if (found)
        *found = (Deadline){true, socket, NEVER};
    else
        shutdown(socket, SHUT_RDWR);
    pthread_mutex_unlock(&deadlines->lock);
    return found;
}

void deadlines_remove(Deadlines *deadlines, Deadline *deadline) {
    if (!deadline) return;
    pthread_mutex_lock(&deadlines->lock);
    deadline->is_used = false;
    pthread_mutex_unlock(&deadlines->lock);
}

void deadlines_set(Deadlines *deadlines, Deadline *deadline, int seconds) {
    if (!deadline) return;
    pthread_mutex_lock(&deadlines->lock);
    deadline->at_us = seconds ? monotonic_us() + seconds * SECOND_US : NEVER;
    if (deadline->at_us < deadlines->wakes_at_us) pthread_cond_signal(&deadlines->changed);
    pthread_mutex_unlock(&deadlines->lock);
}
