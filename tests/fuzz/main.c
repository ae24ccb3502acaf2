// main.c: libFuzzer's way in. `fuzzer --target=NAME [libFuzzer's options]`
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "base/hash.h"
#include "base/json.h"
#include "base/map.h"
#include "base/text.h"
#include "fuzz.h"
#include "mutator.h"

#define MEMORY_BYTES (32 * MIB)
#define CPU_SECONDS_MAX 20  // For one input.

static const struct {
    const char *name;
    void (*run)(const Trial *trial);
} TARGETS[] = {
    {"parquet_footers", fuzz_parquet_footers},
    {"parquet_pages", fuzz_parquet_pages},
    {"avro", fuzz_avro},
    {"manifests", fuzz_manifests},
    {"delta_commits", fuzz_delta_commits},
    {"delta_checkpoints", fuzz_delta_checkpoints},
    {"deletion_vectors", fuzz_deletion_vectors},
    {"filters", fuzz_filters},
    {"configuration", fuzz_configuration},
    {"api_bodies", fuzz_api_bodies},
    {"spark_messages", fuzz_spark_messages},
};

static void (*target)(const Trial *trial);
static Pool *pool;
static uint64_t random_state;

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void *__asan_region_is_poisoned(void *start, size_t size);  // The lint may lack its header.
char *__wrap_realpath(const char *path, char *resolved);
void __wrap_match_find_links(const char *pattern, Map *links);

// A configuration names folders, which are not to be looked at.
char *__wrap_realpath(const char *path, char *resolved) {
    (void)path, (void)resolved;
    errno = ENOENT;
    return NULL;
}

void __wrap_match_find_links(const char *pattern, Map *links) {
    (void)pattern, (void)links;
}

// Stands in for libc's in every library, so that a target that would reach the network fails instead.
int socket(int domain, int type, int protocol) {
    (void)domain, (void)type, (void)protocol;
    abort();
}

// libFuzzer then saves the input, as for any crash.
static void give_up(int signal_number) {
    (void)signal_number;
    abort();
}

static int64_t fixed_now_ms(Clock *clock) {
    (void)clock;
    return FUZZ_NOW_MS;
}

static void skip_sleep(Clock *clock, int64_t duration_ms) {
    (void)clock, (void)duration_ms;
}

static void fill_repeatably(Random *random, void *bytes, size_t size) {
    (void)random;
    for (size_t i = 0; i < size; i++) ((uint8_t *)bytes)[i] = (uint8_t)hash_mix(++random_state);
}

bool survived(const Trial *trial, bool ok) {
    Error *err = trial->err;
    if (ok) return true;
    bool is_sound = err->cause && err->message[0] && err->cause != CAUSE_UNPROVEN;
    if (!is_sound || getenv("FUZZ_SHOW_ERRORS"))
        (void)fprintf(stderr, "%s: %s\n", cause_name(err->cause), err->message);
    assert(is_sound);
    *err = (Error){0};
    return false;
}

void touch(Slice bytes) {
    assert(!__asan_region_is_poisoned((void *)bytes.data, bytes.size));
}

int LLVMFuzzerInitialize(int *count, char ***words) {
    for (int i = 1; i < *count; i++) {
        const char *word = (*words)[i];
        if (text_starts_with(word, "-dict=")) mutator_read_words(word + strlen("-dict="));
        for (size_t t = 0; text_starts_with(word, "--target=") && t < COUNT_OF(TARGETS); t++)
            if (strcmp(word + strlen("--target="), TARGETS[t].name) == 0) target = TARGETS[t].run;
    }
    if (!target) {
        (void)fputs("fuzzer: name a target with --target=NAME\n", stderr);
        exit(2);
    }
    pool = pool_new(1);
    (void)signal(SIGPROF, give_up);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Budget budget = {.limit_bytes = MEMORY_BYTES};
    Env env = {&(Clock){fixed_now_ms, skip_sleep}, &(Random){fill_repeatably}, &budget, pool,
               .spill_dir = "/nonexistent"};
    Arena input_arena = {0}, arena = {.budget = &budget};
    InputFiles files = input_split(slice_of(data, size), &input_arena);
    random_state = 0;
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_MAX}, NULL);
    target(&(Trial){&env, memory_store_new(files, &input_arena), &arena, files, &(Error){0}});
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    arena_free(&arena);
    arena_free(&input_arena);
    assert(budget.charged_bytes == 0);
    return 0;
}
