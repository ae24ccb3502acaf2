#include "base/traffic.h"

#include <time.h>

enum { NAP_US_MAX = 100 * 1000 };

const char *request_kind_name(RequestKind kind) {
    static const char *const names[REQUEST_KIND_COUNT] = {"get",    "head",    "list",        "put",
                                                          "delete", "catalog", "credentials", "other"};
    return names[kind];
}

int64_t monotonic_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int64_t pace_book(Pace *pace, uint64_t amount) {
    double per_second = pace->per_second;
    if (per_second <= 0) return 0;
    int64_t now_us = monotonic_us(), cost_us = (int64_t)((double)amount * 1e6 / per_second + 0.5);
    int_fast64_t free_at_us = atomic_load(&pace->free_at_us);
    while (!atomic_compare_exchange_weak(&pace->free_at_us, &free_at_us, MAX(free_at_us, now_us) + cost_us)) {
    }
    return MAX(free_at_us - now_us, 0);
}

void pace_wait(Pace *pace, uint64_t amount, const atomic_bool *cancelled) {
    int64_t left_us = pace_book(pace, amount), until_us = left_us ? monotonic_us() + left_us : 0;
    for (; left_us > 0 && !(cancelled && atomic_load(cancelled)); left_us = until_us - monotonic_us())
        nanosleep(&(struct timespec){.tv_nsec = MIN(left_us, NAP_US_MAX) * 1000}, NULL);
}

void traffic_count(Traffic *traffic, RequestKind kind) {
    if (traffic) traffic->requests[kind]++;
}

void traffic_count_retry(Traffic *traffic) {
    if (traffic) traffic->retries++;
}

uint64_t traffic_requests(const Traffic *traffic) {
    uint64_t total = 0;
    for (int kind = 0; traffic && kind < REQUEST_KIND_COUNT; kind++) total += traffic->requests[kind];
    return total;
}
