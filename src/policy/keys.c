#include "policy/keys.h"

#include <ctype.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/text.h"
#include "base/units.h"
#include "policy/values.h"
#include "table/filter.h"

#define AT(member) .offset = offsetof(Profile, member)
#define OBJECTIVE LOOSER_IF_HIGHER, LEEWAY_NEAR, 1
#define KEEPS LOOSER_IF_LOWER, LEEWAY_STRICTER
#define PERMITS LOOSER_IF_HIGHER, LEEWAY_STRICTER
#define TUNES LOOSER_NEVER, LEEWAY_NEAR
#define PRIORITY_MAX 100

const Key PROFILE_KEYS[] = {
    {"priority", KEY_PRIORITY, AT(priority), LOOSER_NEVER, LEEWAY_NEAR, 1},
    {"small-file-debt-within", KEY_DURATION, AT(debt_within_ms), OBJECTIVE},
    {"snapshot-retention", KEY_DURATION, AT(snapshot_retention_ms), KEEPS},
    {"min-snapshots", KEY_COUNT, AT(min_snapshots), KEEPS, 1},
    {"orphans-cleaned-within", KEY_DURATION, AT(orphans_within_ms), OBJECTIVE},
    {"planning-time-factor", KEY_NUMBER, AT(planning_time_factor), OBJECTIVE},
    {"attainment-target", KEY_SHARE, AT(attainment_target), KEEPS},
    {"attainment-window", KEY_DURATION, AT(attainment_window_ms), TUNES, 1},

    {"write-pattern", KEY_WRITES, AT(write_pattern)},
    {"commits-per-hour", KEY_NUMBER, AT(commits_per_hour)},
    {"target-file-size", KEY_SIZE, AT(target_file_bytes), LOOSER_NEVER, LEEWAY_FILE_SIZE},
    {"min-input-files", KEY_COUNT, AT(min_input_files), TUNES},
    {"hot-partitions", KEY_FILTER, AT(hot_partitions)},
    {"active-within", KEY_DURATION, AT(active_within_ms), TUNES},
    {"longest-job", KEY_DURATION, AT(longest_job_ms), KEEPS},
    {"orphan-grace", KEY_DURATION, AT(orphan_grace_ms), KEEPS, ORPHAN_GRACE_MIN_MS},
    {"writer-marker-retention", KEY_DURATION, AT(marker_retention_ms), KEEPS},
    {"audit-window", KEY_DURATION, AT(audit_window_ms), KEEPS},
    {"rollback-window", KEY_DURATION, AT(rollback_window_ms), KEEPS},
    {"branches", KEY_NAMES, AT(branches)},
    {"shared-with", KEY_TABLES, AT(shared_with)},
    {"foreign-paths", KEY_PATHS, AT(foreign_paths)},
    {"assume-safe-writers", KEY_FLAG, AT(assumes_safe_writers), LOOSER_IF_HIGHER},

    {"modes.compact", KEY_MODE, AT(modes[ACTION_COMPACT]), PERMITS},
    {"modes.rewrite-manifests", KEY_MODE, AT(modes[ACTION_REWRITE_MANIFESTS]), PERMITS},
    {"modes.checkpoint", KEY_MODE, AT(modes[ACTION_CHECKPOINT]), PERMITS},
    {"modes.expire", KEY_MODE, AT(modes[ACTION_EXPIRE]), PERMITS},
    {"modes.clean-metadata", KEY_MODE, AT(modes[ACTION_CLEAN_METADATA]), PERMITS},
    {"modes.orphans-mark", KEY_MODE, AT(modes[ACTION_ORPHANS_MARK]), PERMITS},
    {"modes.orphans-sweep", KEY_MODE, AT(modes[ACTION_ORPHANS_SWEEP]), PERMITS},
    {"auto-below.bytes", KEY_SIZE, AT(auto_below_bytes), PERMITS},
    {"auto-below.share", KEY_SHARE, AT(auto_below_share), PERMITS},
    {"windows", KEY_WINDOWS, AT(windows)},

    {"triggers.commits", KEY_COUNT, AT(trigger_commits)},
    {"triggers.new-files", KEY_COUNT, AT(trigger_new_files)},
    {"triggers.new-bytes", KEY_SIZE, AT(trigger_new_bytes)},
    {"triggers.delete-files", KEY_COUNT, AT(trigger_delete_files)},
    {"triggers.manifests", KEY_COUNT, AT(trigger_manifests)},
    {"triggers.max-interval", KEY_DURATION, AT(max_interval_ms)},

    {"run-limits.bytes", KEY_SIZE, AT(run_bytes_max), TUNES},
    {"run-limits.partitions", KEY_COUNT, AT(run_partitions_max), TUNES},
    {"run-limits.time", KEY_DURATION, AT(run_time_max_ms), TUNES},

    {"executor", KEY_EXECUTOR, AT(executor)},
    {"spark.submit", KEY_PROGRAM, AT(spark.submit)},
    {"spark.master", KEY_TEXT, AT(spark.master)},
    {"spark.conf", KEY_SPARK_CONF, AT(spark.conf)},
    {"spark.args", KEY_SPARK_ARGS, AT(spark.args)},
    {"spark.min-bytes", KEY_SIZE, AT(spark.min_bytes)},
    {"spark.worker-memory", KEY_SIZE, AT(spark.worker_memory_bytes), TUNES, SPARK_WORKER_MEMORY_MIN},
    {"spark.own-credentials", KEY_FLAG, AT(spark.uses_own_credentials)},
    {"spark.wait", KEY_DURATION, AT(spark.wait_ms), .least = 1},
    {"spark.log", KEY_FILE, AT(spark.log)},
};

static const char *const MODES[] = {"observe", "approve", "auto", NULL};
static const char *const WRITES[] = {"unknown", "streaming", "batch", "upserts", NULL};
static const char *const EXECUTORS[] = {"local", "spark", NULL};
static_assert(sizeof(Mode) == sizeof(int) && sizeof(Executor) == sizeof(int) &&
                  sizeof(WritePattern) == sizeof(int),
              "choices are set as ints");

const Key *key_find(const char *name) {
    EACH_KEY (key)
        if (strcmp(key->name, name) == 0) return key;
    return NULL;
}

// Six minutes of history for six months is too costly. Only seconds after it show that minutes are meant.
static bool check_not_months(const Key *key, const char *text, Error *err) {
    const char *number = text + strcspn(text, "0123456789"), *unit = number + strspn(number, "0123456789. ");
    if (key->looser != LOOSER_IF_LOWER || tolower((uint8_t)*unit) != 'm' || isalpha((uint8_t)unit[1]))
        return true;
    int64_t rest_ms;
    return (duration_parse(unit + 1, &rest_ms, err) && rest_ms < MINUTE_MS) ||
           error_set(err, CAUSE_INVALID, "may be minutes or months: write 30min, or months as days");
}

static bool parse_filter(const char *text, const char **out, Arena *arena, Error *err) {
    Filter filter;
    *out = text;
    return filter_parse(text, arena, &filter, err) || error_wrap(err, "is not a filter");
}

static bool parse_priority(const char *text, int *out, Error *err) {
    uint64_t count;
    if (!value_count(text, &count, err)) return false;
    *out = (int)MIN(count, PRIORITY_MAX);
    return count <= PRIORITY_MAX || error_set(err, CAUSE_INVALID, "is more than %d", PRIORITY_MAX);
}

static bool add_window(const char *text, Windows *windows, Arena *arena, Error *err) {
    Window window;
    if (!value_window(text, &window, err)) return false;
    LIST_PUSH(arena, windows, window);
    return true;
}

// One that could match nothing would leave its files unprotected.
static bool add_inner_path(const char *text, TextList *paths, Arena *arena, Error *err) {
    const char *path = arena_text(arena, slice_of(text, strlen(text) - text_ends_with(text, "/")));
    const char *enclosed = arena_printf(arena, "/%s/", path);
    if (strstr(enclosed, "//") || strstr(enclosed, "/./") || strstr(enclosed, "/../") ||
        text_starts_with(path, "file:/"))
        return error_set(err, CAUSE_INVALID, "is not a path from the table's folder, like checkpoints/job-*");
    LIST_PUSH(arena, paths, path);
    return true;
}

static bool parse_kind(const Key *key, const char *text, void *member, Arena *arena, Error *err) {
    switch (key->kind) {
    case KEY_DURATION: return value_duration(text, member, err) && check_not_months(key, text, err);
    case KEY_SIZE: return value_size(text, member, err);
    case KEY_COUNT: return value_count(text, member, err);
    case KEY_PRIORITY: return parse_priority(text, member, err);
    case KEY_NUMBER: return value_number(text, member, err);
    case KEY_SHARE: return value_share(text, member, err);
    case KEY_FLAG: return value_flag(text, member, err);
    case KEY_MODE: return value_choice(text, MODES, member, err);
    case KEY_WRITES: return value_choice(text, WRITES, member, err);
    case KEY_EXECUTOR: return value_choice(text, EXECUTORS, member, err);
    case KEY_TEXT:
    case KEY_FILE:
    case KEY_PROGRAM: *(const char **)member = text; return true;
    case KEY_FILTER: return parse_filter(text, member, arena, err);
    case KEY_PATHS: return add_inner_path(text, member, arena, err);
    case KEY_WINDOWS: return add_window(text, member, arena, err);
    case KEY_SPARK_CONF:
        if (!spark_check_conf(text, err)) return false;
        break;
    case KEY_SPARK_ARGS:
        if (!spark_check_word(text, err)) return false;
        break;
    case KEY_NAMES:
    case KEY_TABLES: break;
    }
    LIST_PUSH(arena, (TextList *)member, text);
    return true;
}

bool key_parse(const Key *key, const char *text, Profile *profile, Arena *arena, Error *err) {
    if (!parse_kind(key, text, (char *)profile + key->offset, arena, err)) return false;
    return key->kind > KEY_MODE || key_number(key, profile) >= key->least ||
           error_set(err, CAUSE_INVALID, "is less than %s", key_number_text(key, key->least, arena));
}

void key_clear(const Key *key, Profile *profile) {
    void *member = (char *)profile + key->offset;
    if (key->kind == KEY_WINDOWS)
        *(Windows *)member = (Windows){0};
    else if (key->kind >= KEY_NAMES)
        *(TextList *)member = (TextList){0};
}

double key_number(const Key *key, const Profile *profile) {
    assert(key->kind <= KEY_MODE);
    const void *member = (const char *)profile + key->offset;
    if (key->kind <= KEY_COUNT) return (double)*(const int64_t *)member;
    if (key->kind == KEY_NUMBER || key->kind == KEY_SHARE) return *(const double *)member;
    return key->kind == KEY_FLAG ? *(const bool *)member : *(const int *)member;
}

void key_set_number(const Key *key, Profile *profile, double number) {
    assert(key->kind <= KEY_MODE);
    void *member = (char *)profile + key->offset;
    if (key->kind <= KEY_COUNT)
        *(int64_t *)member = (int64_t)number;
    else if (key->kind == KEY_NUMBER || key->kind == KEY_SHARE)
        *(double *)member = number;
    else if (key->kind == KEY_FLAG)
        *(bool *)member = number != 0;
    else
        *(int *)member = (int)number;
}

const char *key_number_text(const Key *key, double number, Arena *arena) {
    switch (key->kind) {
    case KEY_DURATION: return value_duration_text((int64_t)number, arena);
    case KEY_SIZE: return value_size_text((uint64_t)number, arena);
    case KEY_SHARE: return arena_printf(arena, "%.12g%%", number * 100);
    case KEY_FLAG: return number != 0 ? "true" : "false";
    case KEY_MODE: return MODES[(int)number];
    default: return arena_printf(arena, "%.15g", number);
    }
}

static const char *windows_text(const Windows *windows, Arena *arena) {
    TextList texts = {0};
    for (size_t i = 0; i < windows->count; i++)
        LIST_PUSH(arena, &texts, value_window_text(&windows->items[i], arena));
    return value_list_text(texts, arena);
}

const char *key_text(const Key *key, const Profile *profile, Arena *arena) {
    const void *member = (const char *)profile + key->offset;
    switch (key->kind) {
    case KEY_WRITES: return WRITES[*(const int *)member];
    case KEY_EXECUTOR: return EXECUTORS[*(const int *)member];
    case KEY_TEXT:
    case KEY_FILE:
    case KEY_PROGRAM:
    case KEY_FILTER: return *(const char *const *)member ? *(const char *const *)member : "";
    case KEY_NAMES:
    case KEY_PATHS:
    case KEY_SPARK_CONF:
    case KEY_SPARK_ARGS:
    case KEY_TABLES: return value_list_text(*(const TextList *)member, arena);
    case KEY_WINDOWS: return windows_text(member, arena);
    default: return key_number_text(key, key_number(key, profile), arena);
    }
}

bool key_is_looser(const Key *key, double number, double than) {
    return (number - than) * key->looser > 0;
}

static Stamp stamp_of_hash(uint64_t hash) {
    Stamp stamp;
    (void)snprintf(stamp.text, sizeof stamp.text, "%012" PRIx64, hash >> 16);
    return stamp;
}

Stamp stamp_of_text(const char *text) {
    return stamp_of_hash(hash_bytes(slice_of_text(text)));
}

// Spark's keys count only once they are set, so that the plans stored without them stay valid.
static bool is_unset_for_spark(const Key *key, const char *text, Arena *arena) {
    return key->offset >= offsetof(Profile, executor) &&
           strcmp(text, key_text(key, profile_built_in(DEFAULT_TIER), arena)) == 0;
}

Stamp profile_fingerprint(const Profile *profile) {
    Arena scratch = {0};
    uint64_t hash = hash_bytes(slice_of_text(profile->tier));
    EACH_KEY (key) {
        const char *text = key_text(key, profile, &scratch);
        if (is_unset_for_spark(key, text, &scratch)) continue;
        if (key->offset >= offsetof(Profile, executor)) hash ^= hash_bytes(slice_of_text(key->name));
        hash = hash_mix(hash) ^ hash_bytes(slice_of_text(text));
    }
    arena_free(&scratch);
    return stamp_of_hash(hash);
}

const char *mode_name(Mode mode) {
    return MODES[mode];
}

int64_t profile_orphan_age_ms(const Profile *profile) {
    return 2 * profile->longest_job_ms + DAY_MS;
}
