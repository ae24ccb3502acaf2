#include "service/api_limits.h"

#include <stdlib.h>

#include "base/budget.h"
#include "base/hash.h"
#include "service/waiting.h"

#define LANE_WAIT_US ((int64_t)5 * 1000 * 1000)

enum { SET_COUNT = 1024, SET_SIZE = 8 };

typedef struct {
    uint64_t hash;
    int64_t full_at_us;  // When it has its whole burst again.
} Allowed;

struct ApiLimits {
    pthread_mutex_t lock;
    pthread_cond_t slot_freed;
    int busy[LANE_COUNT];
    Allowed sets[SET_COUNT][SET_SIZE];
};

ApiLimits *limits_new(void) {
    ApiLimits *limits = heap_alloc(sizeof *limits);
    pthread_mutex_init(&limits->lock, NULL);
    pthread_cond_init(&limits->slot_freed, NULL);
    return limits;
}

void limits_free(ApiLimits *limits) {
    pthread_cond_destroy(&limits->slot_freed);
    pthread_mutex_destroy(&limits->lock);
    free(limits);
}

// The key's entry or, if it has none, the one to give up for it.
static Allowed *find(ApiLimits *limits, uint64_t hash) {
    Allowed *set = limits->sets[hash % SET_COUNT], *oldest = set;
    for (Allowed *each = set; each < set + SET_SIZE; each++) {
        if (each->hash == hash) return each;
        if (each->full_at_us < oldest->full_at_us) oldest = each;
    }
    return oldest;
}

static int64_t ask(ApiLimits *limits, const char *key, Rate rate, bool takes) {
    uint64_t hash = hash_bytes(slice_of_text(key));
    pthread_mutex_lock(&limits->lock);
    Allowed *entry = find(limits, hash);
    int64_t now_us = monotonic_us();
    int64_t full_at_us = MAX(entry->hash == hash ? entry->full_at_us : 0, now_us) + rate.interval_us;
    int64_t wait_us = full_at_us - now_us - rate.burst * rate.interval_us;
    if (takes && wait_us <= 0) *entry = (Allowed){hash, full_at_us};
    pthread_mutex_unlock(&limits->lock);
    return wait_us > 0 ? (wait_us + 999) / 1000 : 0;
}

int64_t limits_wait_ms(ApiLimits *limits, const char *key, Rate rate) {
    return ask(limits, key, rate, false);
}

int64_t limits_take(ApiLimits *limits, const char *key, Rate rate) {
    return ask(limits, key, rate, true);
}

bool limits_remember(ApiLimits *limits, const char *key) {
    uint64_t hash = hash_bytes(slice_of_text(key));
    pthread_mutex_lock(&limits->lock);
    bool is_known = find(limits, hash)->hash == hash;
    pthread_mutex_unlock(&limits->lock);
    return is_known;
}

bool limits_enter(ApiLimits *limits, Lane lane) {
    int64_t until_us = monotonic_us() + LANE_WAIT_US;
    pthread_mutex_lock(&limits->lock);
    while (limits->busy[lane] == LANE_SLOTS)
        if (!condition_wait_until(&limits->slot_freed, &limits->lock, until_us)) break;
    bool has_slot = limits->busy[lane] < LANE_SLOTS;
    limits->busy[lane] += has_slot;
    pthread_mutex_unlock(&limits->lock);
    return has_slot;
}

void limits_leave(ApiLimits *limits, Lane lane) {
    pthread_mutex_lock(&limits->lock);
    limits->busy[lane]--;
    pthread_cond_broadcast(&limits->slot_freed);
    pthread_mutex_unlock(&limits->lock);
}
