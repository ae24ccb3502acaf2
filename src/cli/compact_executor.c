#include "cli/compact_executor.h"

static bool check_words(const char *option, TextList words, bool (*check)(const char *, Error *),
                        Error *err) {
    for (size_t i = 0; i < words.count; i++)
        if (!check(words.items[i], err))
            return error_set(err, err->cause, "%s \"%s\" %s", option, words.items[i], err->message);
    return true;
}

bool compact_executor_check(const Arguments *arguments, Error *err) {
    const char *executor = arguments->executor;
    const SparkSettings *spark = &arguments->spark;
    if (executor && strcmp(executor, "local") != 0 && strcmp(executor, "spark") != 0)
        return error_set(err, CAUSE_INVALID, "--executor: \"%s\" is not an executor; use local or spark",
                         executor);
    if (spark->worker_memory_bytes && spark->worker_memory_bytes < SPARK_WORKER_MEMORY_MIN)
        return error_set(err, CAUSE_INVALID, "--spark-worker-memory must be at least 32MiB");
    if (arguments->spark_wait.is_given && !arguments->spark_wait.ms)
        return error_set(err, CAUSE_INVALID, "--spark-wait must be above zero");
    return check_words("--spark-conf", spark->conf, spark_check_conf, err) &&
           check_words("--spark-arg", spark->args, spark_check_word, err);
}

static bool has_spark_options(const Arguments *arguments) {
    const SparkSettings *given = &arguments->spark;
    return given->submit || given->master || given->log || given->conf.count || given->args.count ||
           given->min_bytes || given->worker_memory_bytes || given->uses_own_credentials ||
           arguments->spark_wait.is_given;
}

static TextList joined(TextList first, TextList second, Arena *arena) {
    TextList both = {0};
    for (size_t i = 0; i < first.count; i++) LIST_PUSH(arena, &both, first.items[i]);
    for (size_t i = 0; i < second.count; i++) LIST_PUSH(arena, &both, second.items[i]);
    return both;
}

// Whoever types --executor spark wants a job, however small.
static SparkSettings merged(const Arguments *arguments, SparkSettings settings, Arena *arena) {
    const SparkSettings *given = &arguments->spark;
    if (given->submit) settings.submit = given->submit;
    if (given->master) settings.master = given->master;
    if (given->log) settings.log = given->log;
    if (given->min_bytes || arguments->executor) settings.min_bytes = given->min_bytes;
    if (given->worker_memory_bytes) settings.worker_memory_bytes = given->worker_memory_bytes;
    if (arguments->spark_wait.is_given) settings.wait_ms = arguments->spark_wait.ms;
    settings.uses_own_credentials |= given->uses_own_credentials;
    settings.conf = joined(settings.conf, given->conf, arena);
    settings.args = joined(settings.args, given->args, arena);
    return settings;
}

bool compact_executor_choose(Session *session, const SparkRun **out, Error *err) {
    const Arguments *arguments = &session->arguments;
    const Profile *profile = session_profile_or_default(session);
    *out = NULL;
    if (arguments->executor ? strcmp(arguments->executor, "local") == 0 : profile->executor == EXECUTOR_LOCAL)
        return arguments->executor || !has_spark_options(arguments) ||
               error_set(err, CAUSE_INVALID, "the options for Spark need --executor spark");
    SparkRun *run = ARENA_NEW(&session->arena, SparkRun, 1);
    *run = (SparkRun){merged(arguments, profile->spark, &session->arena), session->stores.items[0],
                      &session->address.properties};
    *out = run;
    return true;
}
