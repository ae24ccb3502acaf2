#include "policy/profile.h"

#include "base/calendar.h"

#define WEEKDAY_OF_EPOCH 3  // 1970-01-01 was a Thursday.

static const char *const ACTION_NAMES[ACTION_COUNT] = {
    "compact", "rewrite-manifests", "checkpoint", "expire", "clean-metadata", "orphans mark", "orphans sweep",
};

const char *action_name(Action action) {
    return ACTION_NAMES[action];
}

bool action_find(const char *name, Action *out) {
    for (Action action = 0; action < ACTION_COUNT; action++) {
        if (strcmp(ACTION_NAMES[action], name) != 0) continue;
        *out = action;
        return true;
    }
    return false;
}

bool action_destroys(Action action) {
    return action == ACTION_EXPIRE || action == ACTION_CLEAN_METADATA || action == ACTION_ORPHANS_SWEEP;
}

#define IN_EVERY_TIER                                                                                        \
    .attainment_window_ms = 30 * DAY_MS, .active_within_ms = 7 * DAY_MS, .longest_job_ms = DAY_MS,           \
    .orphan_grace_ms = ORPHAN_GRACE_MIN_MS, .marker_retention_ms = 14 * DAY_MS,                              \
    .modes = {MODE_AUTO, MODE_AUTO, MODE_AUTO, MODE_APPROVE, MODE_APPROVE, MODE_AUTO, MODE_APPROVE},         \
    .auto_below_share = 1, .trigger_new_bytes = 10 * GIB, .run_bytes_max = 20 * GIB,                         \
    .run_partitions_max = 500, .run_time_max_ms = HOUR_MS,                                                   \
    .spark = {.min_bytes = SPARK_MIN_BYTES_DEFAULT,                                                          \
              .worker_memory_bytes = SPARK_WORKER_MEMORY_DEFAULT,                                            \
              .wait_ms = SPARK_WAIT_MS_DEFAULT}

static const Profile BUILT_IN[] = {
    {"p1", .priority = 1, .debt_within_ms = 6 * HOUR_MS, .snapshot_retention_ms = 7 * DAY_MS,
     .min_snapshots = 20, .orphans_within_ms = 72 * HOUR_MS, .planning_time_factor = 1.25,
     .attainment_target = 0.99, .trigger_commits = 50, .trigger_new_files = 200, .trigger_delete_files = 20,
     .trigger_manifests = 50, .max_interval_ms = 6 * HOUR_MS, IN_EVERY_TIER},
    {"p2", .priority = 2, .debt_within_ms = DAY_MS, .snapshot_retention_ms = 7 * DAY_MS, .min_snapshots = 10,
     .orphans_within_ms = 7 * DAY_MS, .planning_time_factor = 1.5, .attainment_target = 0.95,
     .trigger_commits = 200, .trigger_new_files = 1000, .trigger_delete_files = 100, .trigger_manifests = 100,
     .max_interval_ms = DAY_MS, IN_EVERY_TIER},
    {"p3", .priority = 3, .debt_within_ms = 7 * DAY_MS, .snapshot_retention_ms = 3 * DAY_MS,
     .min_snapshots = 5, .orphans_within_ms = 30 * DAY_MS, .planning_time_factor = 2,
     .attainment_target = 0.9, .trigger_commits = 1000, .trigger_new_files = 5000,
     .trigger_delete_files = 500, .trigger_manifests = 500, .max_interval_ms = 7 * DAY_MS, IN_EVERY_TIER},
};

const Profile *profile_built_in(const char *tier) {
    for (size_t i = 0; i < COUNT_OF(BUILT_IN); i++)
        if (strcmp(BUILT_IN[i].tier, tier) == 0) return &BUILT_IN[i];
    return NULL;
}

int64_t profile_orphan_grace_ms(const Profile *profile) {
    return MAX(profile ? profile->orphan_grace_ms : 0, ORPHAN_GRACE_MIN_MS);
}

// The window's first stretch that ends after `now_ms`.
static bool next_stretch(const Window *window, int64_t now_ms, int64_t *start_ms, int64_t *end_ms) {
    int64_t length_ms = window->minutes * MINUTE_MS, from_ms = window->from_minute * MINUTE_MS;
    int64_t first_day = floor_divide(now_ms - from_ms - length_ms, DAY_MS) + 1;
    for (int64_t day = first_day; length_ms > 0 && day < first_day + 7; day++) {
        if (!(window->days >> floor_remainder(day + WEEKDAY_OF_EPOCH, 7) & 1)) continue;
        *start_ms = day * DAY_MS + from_ms;
        *end_ms = *start_ms + length_ms;
        return true;
    }
    return false;
}

int64_t windows_open_at(const Windows *windows, int64_t now_ms) {
    int64_t open_ms = windows->count ? INT64_MAX : now_ms, start_ms, end_ms;
    for (size_t i = 0; i < windows->count; i++)
        if (next_stretch(&windows->items[i], now_ms, &start_ms, &end_ms)) open_ms = MIN(open_ms, start_ms);
    return MAX(open_ms, now_ms);
}

// Stretches that touch or overlap are one, and one that lasts a week never ends.
int64_t windows_close_at(const Windows *windows, int64_t now_ms) {
    int64_t open_ms = windows_open_at(windows, now_ms);
    if (!windows->count || open_ms == INT64_MAX) return INT64_MAX;
    for (int64_t close_ms = open_ms; close_ms - open_ms < 7 * DAY_MS;) {
        int64_t reached_ms = close_ms, start_ms, end_ms;
        for (size_t i = 0; i < windows->count; i++)
            if (next_stretch(&windows->items[i], close_ms, &start_ms, &end_ms) && start_ms <= close_ms)
                reached_ms = MAX(reached_ms, end_ms);
        if (reached_ms == close_ms) return close_ms;
        close_ms = reached_ms;
    }
    return INT64_MAX;
}
