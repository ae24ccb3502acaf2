// settings.h: how to start a Spark job, as options or a profile give it. docs/spark.md is its manual.
#pragma once

#include "base/arena.h"

#define SPARK_MIN_BYTES_DEFAULT (8 * GIB)
#define SPARK_WORKER_MEMORY_DEFAULT GIB
#define SPARK_WORKER_MEMORY_MIN (32 * MIB)
#define SPARK_WAIT_MS_DEFAULT ((int64_t)10 * 60 * 1000)

// The texts may be NULL.
typedef struct {
    const char *submit, *master, *log;
    TextList conf, args;
    uint64_t min_bytes;  // A smaller plan is not worth a job.
    uint64_t worker_memory_bytes;
    int64_t wait_ms;  // For which the cluster may run no task.
    bool uses_own_credentials;
} SparkSettings;

// Refuses a word for spark-submit's command line that sets a secret. It fails as policy/values.h does.
MUST_USE bool spark_check_word(const char *word, Error *err);
// The same, and it must read KEY=VALUE.
MUST_USE bool spark_check_conf(const char *word, Error *err);
