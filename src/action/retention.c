#include "action/retention.h"

#include "base/calendar.h"
#include "base/units.h"
#include "policy/values.h"

#define DEFAULT_MARKER_AGE_MS (14 * DAY_MS)
#define MARKER_PROPERTY "dredge.writer-marker-retention"
#define SHORT_HINT "readers and writers may rely on it; --allow-short-retention accepts the risk"

static bool read_duration(Table *table, const char *key, int64_t default_ms, int64_t *out, Error *err) {
    const char *text = table->ops->property(table, key);
    *out = default_ms;
    return !text || duration_parse(text, out, err) || error_wrap(err, "the table property %s", key);
}

static bool read_own(Table *table, Cleanup cleanup, Retention *out, Error *err) {
    if (!table->ops->cleanup)
        return error_set(err, CAUSE_UNSUPPORTED, "dredge cannot clean up %s tables", table->info.format);
    return table->ops->cleanup->own_retention(table, cleanup, out, err) &&
           read_duration(table, "dredge.audit-window", 0, &out->audit_window_ms, err) &&
           read_duration(table, "dredge.rollback-window", 0, &out->rollback_window_ms, err) &&
           read_duration(table, MARKER_PROPERTY, DEFAULT_MARKER_AGE_MS, &out->marker_age_ms, err);
}

// Iceberg's old metadata files are no snapshots, so no count of those applies to them.
static void raise_to_profile(Table *table, Cleanup cleanup, const Profile *profile, Retention *own) {
    bool states_markers = table->ops->property(table, MARKER_PROPERTY);
    own->marker_age_ms = MAX(states_markers ? own->marker_age_ms : 0, profile->marker_retention_ms);
    own->audit_window_ms = MAX(own->audit_window_ms, profile->audit_window_ms);
    own->rollback_window_ms = MAX(own->rollback_window_ms, profile->rollback_window_ms);
    if (cleanup == CLEANUP_ORPHANS) return;
    own->age_ms = MAX(own->age_ms, profile->snapshot_retention_ms);
    if (cleanup == CLEANUP_VERSIONS || !table->info.metadata_file)
        own->keep_last = MAX(own->keep_last, profile->min_snapshots);
}

static bool take_duration(const char *option, int64_t given_ms, bool allow_short, int64_t *own_ms,
                          Error *err) {
    if (allow_short || given_ms >= *own_ms) {
        *own_ms = given_ms;
        return true;
    }
    Arena arena = {0};
    error_set(err, CAUSE_REFUSED, "%s %s is shorter than the table's own %s", option,
              value_duration_text(given_ms, &arena), value_duration_text(*own_ms, &arena));
    arena_free(&arena);
    return error_hint(err, SHORT_HINT);
}

static bool take_count(int64_t given, bool allow_short, int64_t *own, Error *err) {
    if (given < *own && !allow_short) {
        error_set(err, CAUSE_REFUSED, "--retain-last %" PRId64 " is fewer than the table's own %" PRId64,
                  given, *own);
        return error_hint(err, SHORT_HINT);
    }
    *own = given;
    return true;
}

bool retention_build(Table *table, Cleanup cleanup, const RetentionOptions *options, int64_t now_ms,
                     Retention *out, Error *err) {
    *out = (Retention){0};
    if (!read_own(table, cleanup, out, err)) return false;
    out->now_ms = now_ms;
    out->age_ms = MAX(out->age_ms, options->own_age_ms_min);
    out->keep_last = MAX(out->keep_last, 1);
    const Profile *profile = options->profile;
    if (profile) raise_to_profile(table, cleanup, profile, out);
    const char *age_option = cleanup == CLEANUP_ORPHANS ? "--min-age" : "--older-than";
    bool allowed = options->allow_short;
    bool ok = (!options->has_age || take_duration(age_option, options->age_ms, allowed, &out->age_ms, err)) &&
              (!options->keep_last || take_count(options->keep_last, allowed, &out->keep_last, err)) &&
              (!options->has_marker_age || take_duration("--writer-marker-retention", options->marker_age_ms,
                                                         allowed, &out->marker_age_ms, err));
    out->branch_age_ms_min = profile ? MIN(out->age_ms, profile->snapshot_retention_ms) : 0;
    out->branch_keep_last_min = profile ? MIN(out->keep_last, profile->min_snapshots) : 0;
    return ok;
}

bool retention_grew(const Retention *earlier, const Retention *later) {
    return later->age_ms > earlier->age_ms || later->keep_last > earlier->keep_last ||
           later->audit_window_ms > earlier->audit_window_ms ||
           later->rollback_window_ms > earlier->rollback_window_ms ||
           later->marker_age_ms > earlier->marker_age_ms;
}

static const char *add_duration(const char *text, const char *label, int64_t ms, int64_t default_ms,
                                Arena *arena) {
    return ms == default_ms ? text
                            : arena_printf(arena, "%s, %s %s", text, label, value_duration_text(ms, arena));
}

const char *retention_describe(const Retention *retention, Cleanup cleanup, Arena *arena) {
    const char *text = arena_printf(arena, "older than %s", value_duration_text(retention->age_ms, arena));
    if (cleanup != CLEANUP_ORPHANS || retention->keep_last > 1)
        text = arena_printf(arena, "%s, keeping the last %" PRId64, text, retention->keep_last);
    text = add_duration(text, "audit window", retention->audit_window_ms, 0, arena);
    text = add_duration(text, "rollback window", retention->rollback_window_ms, 0, arena);
    return add_duration(text, "writer markers", retention->marker_age_ms, DEFAULT_MARKER_AGE_MS, arena);
}
