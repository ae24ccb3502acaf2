// waiting.h: waiting on a condition by the monotonic clock.
#pragma once

#include <errno.h>
#include <pthread.h>

#include "base/traffic.h"

// `until_us` is a time of monotonic_us. False once it has passed.
static inline bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t until_us) {
    struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &until) != ETIMEDOUT;
}
