#include "delta/checkpoint_settings.h"

#include <strings.h>

#define INTERVAL_DEFAULT 10
#define JSON_STATS_PROPERTY "delta.checkpoint.writeStatsAsJson"
#define TYPED_STATS_PROPERTY "delta.checkpoint.writeStatsAsStruct"

// Sets `is_first` to whether the property has the first of two values, and leaves it alone if it is not set.
static bool read_choice(const Metadata *metadata, const char *key, const char *first, const char *second,
                        bool *is_first, Error *err) {
    const char *text = metadata_property(metadata, key);
    if (!text) return true;
    *is_first = strcasecmp(text, first) == 0;
    return *is_first || strcasecmp(text, second) == 0 ||
           error_set(err, CAUSE_UNSUPPORTED, "the table property %s must be %s or %s, not \"%s\"", key, first,
                     second, text);
}

static bool read_stats_forms(const Metadata *metadata, CheckpointSettings *out, Error *err) {
    out->has_json_stats = true;
    if (!read_choice(metadata, JSON_STATS_PROPERTY, "true", "false", &out->has_json_stats, err)) return false;
    // The protocol's default is no typed statistics, and Spark's is to write them. Only a table that would
    // otherwise lose its statistics follows Spark.
    out->has_typed_stats = !out->has_json_stats;
    return read_choice(metadata, TYPED_STATS_PROPERTY, "true", "false", &out->has_typed_stats, err);
}

static const char *why_refused(const Metadata *metadata, const CheckpointSettings *settings) {
    const Protocol *protocol = &metadata->protocol;
    if (metadata_is_set(metadata, COORDINATOR_PROPERTY))
        return COORDINATOR_PROPERTY " is set, so the log may not show all commits";
    if (settings->has_typed_stats && metadata->schema.unreadable) return metadata->schema.unreadable;
    if (settings->has_json_stats) return NULL;
    if (protocol_lists(protocol, "variantShredding"))
        return JSON_STATS_PROPERTY
            " is false, and dredge cannot store the bounds of variantShredding in any other form";
    if (!settings->has_typed_stats && protocol_lists(protocol, "deletionVectors"))
        return JSON_STATS_PROPERTY " and " TYPED_STATS_PROPERTY
                                   " are both false, but deletionVectors need each file's row count";
    return NULL;
}

bool checkpoint_settings_read(const Metadata *metadata, CheckpointSettings *out, Error *err) {
    *out = (CheckpointSettings){.interval_commits = INTERVAL_DEFAULT, .transaction_age_ms = FOREVER};
    WriterOptions writer = {0};
    if (!protocol_check_upkeep(&metadata->protocol, "checkpoint", err) ||
        !read_choice(metadata, "delta.checkpointPolicy", "v2", "classic", &out->is_v2, err) ||
        !read_stats_forms(metadata, out, err) || !metadata_codec(metadata, &writer, err) ||
        !metadata_integer(metadata, "delta.checkpointInterval", 1, &out->interval_commits, err) ||
        !metadata_file_retention(metadata, &out->tombstone_age_ms, err) ||
        !metadata_duration(metadata, "delta.setTransactionRetentionDuration", &out->transaction_age_ms, err))
        return false;
    // A classic checkpoint is always legal, and a V2 one only with the feature.
    out->is_v2 = out->is_v2 && protocol_lists(&metadata->protocol, "v2Checkpoint");
    out->codec = writer.has_codec ? writer.codec : CODEC_SNAPPY;
    const char *reason = why_refused(metadata, out);
    return !reason || error_set(err, CAUSE_UNSUPPORTED, "cannot checkpoint this table: %s", reason);
}

bool checkpoint_check_protection(const Metadata *newest, int64_t version, Error *err) {
    int64_t first_free = 0;
    if (!protocol_lists(&newest->protocol, "checkpointProtection")) return true;
    return metadata_integer(newest, PROTECTION_PROPERTY, 0, &first_free, err) &&
           (version >= first_free ||
            error_set(err, CAUSE_REFUSED,
                      "cannot checkpoint version %" PRId64 ": " PROTECTION_PROPERTY " is %" PRId64, version,
                      first_free));
}
