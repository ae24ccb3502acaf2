#include "delta/holds.h"

#include "base/calendar.h"
#include "base/text.h"

bool holds_own_age(const Snapshot *snapshot, Cleanup cleanup, int64_t *age_ms, Error *err) {
    const Metadata *metadata = &snapshot->metadata;
    return (cleanup == CLEANUP_METADATA ? metadata_log_retention(metadata, age_ms, err)
                                        : metadata_file_retention(metadata, age_ms, err)) ||
           error_wrap(err, "%s", snapshot->table.info.location);
}

static bool add_period(Holds *holds, const char *name, int64_t since_ms, Arena *arena, Error *err) {
    Hold hold = {name, .with_later = true, .since_ms = since_ms};
    if (!timeline_version_before(&holds->timeline, since_ms, &hold.version, err)) return false;
    LIST_PUSH(arena, &holds->list, hold);
    return true;
}

static bool add_age(Holds *holds, Cleanup cleanup, const Retention *retention, Arena *arena, Error *err) {
    int64_t since_ms = retention->now_ms - retention->age_ms, own_ms = 0;
    if (cleanup != CLEANUP_METADATA) return add_period(holds, "deleted file retention", since_ms, arena, err);
    if (!holds_own_age(holds->timeline.snapshot, cleanup, &own_ms, err)) return false;
    // As in Spark, the log is kept by whole days. A shorter age is an operator's word, and means what it
    // says.
    if (retention->age_ms >= own_ms) since_ms = floor_divide(since_ms, DAY_MS) * DAY_MS;
    return add_period(holds, "log retention", since_ms, arena, err);
}

static bool add_window(Holds *holds, const char *name, int64_t now_ms, int64_t window_ms, Arena *arena,
                       Error *err) {
    return window_ms <= 0 || add_period(holds, name, now_ms - window_ms, arena, err);
}

static bool add_pin(Holds *holds, const Pin *pin, Arena *arena, Error *err) {
    const Snapshot *snapshot = holds->timeline.snapshot;
    Hold hold = {pin->holder, .with_later = pin->with_later, .since_ms = INT64_MAX};
    if (!pin->version) return true;
    if (!text_to_int64(slice_of_text(pin->version), &hold.version) || hold.version < 0)
        return error_set(err, CAUSE_REFUSED, "%s pins \"%s\", which is not a Delta version", pin->holder,
                         pin->version);
    // A later version has only the files that are live now and files that are newer still.
    if (hold.version > snapshot->version) return true;
    Segment segment;
    if (!log_segment(&snapshot->log, hold.version, NULL, &segment, err)) {
        err->cause = CAUSE_REFUSED;
        error_wrap(err, "%s pins a version whose files are unknown", pin->holder);
        return error_hint(err, "release the lease, or wait until it lapses");
    }
    LIST_PUSH(arena, &holds->list, hold);
    return true;
}

bool holds_find(const Snapshot *snapshot, Cleanup cleanup, const Retention *retention, Arena *arena,
                Holds *out, Error *err) {
    *out = (Holds){0};
    if (!timeline_make(snapshot, arena, &out->timeline, err) ||
        !add_age(out, cleanup, retention, arena, err) ||
        !add_window(out, "audit window", retention->now_ms, retention->audit_window_ms, arena, err) ||
        !add_window(out, "rollback window", retention->now_ms, retention->rollback_window_ms, arena, err))
        return false;
    if (retention->keep_last > 1)
        LIST_PUSH(arena, &out->list,
                  (Hold){arena_printf(arena, "the last %" PRId64 " versions", retention->keep_last),
                         MAX(snapshot->version + 1 - retention->keep_last, -1), true, INT64_MAX});
    for (size_t i = 0; i < retention->pins.count; i++)
        if (!add_pin(out, &retention->pins.items[i], arena, err)) return false;
    return true;
}

bool holds_add_unapproved(Holds *holds, const PlannedVersions *dropped, const Allowance *allowed,
                          Arena *arena) {
    if (!allowed) return false;
    Arena scratch = {.budget = arena->budget};
    Map approved = {.arena = &scratch};
    for (size_t i = 0; i < allowed->versions.count; i++)
        map_insert(&approved, slice_of_text(allowed->versions.items[i]), NULL);
    size_t first = 0;
    while (first < dropped->count && map_find(&approved, slice_of_text(dropped->items[first].version)))
        first++;
    arena_free(&scratch);
    Hold hold = {"not in the approved plan", .with_later = true, .since_ms = INT64_MAX};
    if (first == dropped->count ||
        !text_to_int64(slice_of_text(dropped->items[first].version), &hold.version))
        return false;
    LIST_PUSH(arena, &holds->list, hold);
    return true;
}

bool hold_keeps_mention(const Hold *hold, const Mention *mention) {
    return hold->with_later && (mention->commit > hold->version || mention->removed_ms >= hold->since_ms);
}

const Hold *holds_of_mention(const Holds *holds, const Mention *mention) {
    for (size_t i = 0; i < holds->list.count; i++)
        if (hold_keeps_mention(&holds->list.items[i], mention)) return &holds->list.items[i];
    return NULL;
}

const Hold *holds_of_version(const Holds *holds, int64_t version) {
    for (size_t i = 0; i < holds->list.count; i++) {
        const Hold *hold = &holds->list.items[i];
        if (version == hold->version || (hold->with_later && version > hold->version)) return hold;
    }
    return NULL;
}

const Hold *holds_oldest(const Holds *holds) {
    const Hold *oldest = &holds->list.items[0];
    for (size_t i = 1; i < holds->list.count; i++)
        if (holds->list.items[i].version < oldest->version) oldest = &holds->list.items[i];
    return oldest;
}
