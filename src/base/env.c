#include "base/env.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

#include "base/text.h"

static int64_t system_now_ms(Clock *clock) {
    (void)clock;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

// A signal ends the sleep early, so that the caller can see a cancellation.
static void system_sleep_ms(Clock *clock, int64_t duration_ms) {
    (void)clock;
    if (duration_ms <= 0) return;
    nanosleep(&(struct timespec){.tv_sec = duration_ms / 1000, .tv_nsec = duration_ms % 1000 * 1000000},
              NULL);
}

Clock *system_clock(void) {
    static Clock clock = {.now_ms = system_now_ms, .sleep_ms = system_sleep_ms};
    return &clock;
}

static void system_fill(Random *random, void *bytes, size_t size) {
    (void)random;
    for (size_t done = 0; done < size;) {
        ssize_t got = getrandom((uint8_t *)bytes + done, size - done, 0);
        if (got >= 0) {
            done += (size_t)got;
        } else if (errno != EINTR) {
            perror("dredge: the system gives no random numbers");  // File names would not be unique.
            _Exit(1);
        }
    }
}

Random *system_random(void) {
    static Random random = {.fill = system_fill};
    return &random;
}

const char *system_variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int64_t env_now_ms(const Env *env) {
    return env->clock->now_ms(env->clock);
}

uint64_t env_random_u64(const Env *env) {
    uint64_t value;
    env->random->fill(env->random, &value, sizeof value);
    return value;
}

UuidText env_uuid(const Env *env) {
    uint8_t bytes[16];
    env->random->fill(env->random, bytes, sizeof bytes);
    bytes[6] = (bytes[6] & 0x0F) | 0x40;  // The version and the variant, RFC 4122 section 4.4.
    bytes[8] = (bytes[8] & 0x3F) | 0x80;
    UuidText uuid;
    text_from_uuid(bytes, uuid.text);
    return uuid;
}

bool env_check_cancelled(const Env *env, Error *err) {
    if (env->cancelled && atomic_load(env->cancelled))
        return error_set(err, CAUSE_CANCELLED, "stopped by a signal");
    return true;
}

uint64_t env_memory_share(const Env *env) {
    return budget_left(env->budget) / pool_threads(env->pool);
}

void env_pace_commit(const Env *env) {
    if (env->traffic) pace_wait(&env->traffic->commit_pace, 1, env->cancelled);
}
