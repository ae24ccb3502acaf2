#include "policy/query_report.h"

#include "policy/scan_filter.h"

#define PLANNING_MAX_US 86400e6
#define AMOUNT_MAX 1e18

// Absent is -1.
static bool read_figure(json_object *object, const char *key, double scale, double limit, int64_t *out,
                        Error *err) {
    json_object *value = json_member(object, key);
    *out = -1;
    if (!value) return true;
    bool is_number =
        json_object_is_type(value, json_type_int) || json_object_is_type(value, json_type_double);
    double figure = is_number ? json_object_get_double(value) * scale : -1;
    if (!(figure >= 0 && figure <= limit))
        return error_set(err, CAUSE_INVALID, "%s must be a number from 0 to %.0f", key, limit / scale);
    *out = (int64_t)figure;
    return true;
}

static bool read_partitions(json_object *labels, Arena *arena, QueryMarks *out, Error *err) {
    if (labels && !json_object_is_type(labels, json_type_array))
        return error_set(err, CAUSE_INVALID, "partitions must be a list of texts");
    for (size_t i = 0; i < MIN(json_length(labels), QUERY_MARKS_MAX); i++) {
        json_object *label = json_object_array_get_idx(labels, i);
        const char *text =
            json_object_is_type(label, json_type_string) ? json_object_get_string(label) : NULL;
        if (!text || strlen(text) != (size_t)json_object_get_string_len(label) ||
            strlen(text) > QUERY_MARK_BYTES_MAX)
            return error_set(err, CAUSE_INVALID, "partition %zu must be a text of at most %d bytes", i + 1,
                             QUERY_MARK_BYTES_MAX);
        LIST_PUSH(arena, out, (QueryMark){.text = arena_strdup(arena, text)});
    }
    return true;
}

static bool decode_plain(json_object *json, Arena *arena, QueryReport *out, Error *err) {
    return read_figure(json, "planning_ms", 1000, PLANNING_MAX_US, &out->planning_us, err) &&
           read_figure(json, "opened_files", 1, AMOUNT_MAX, &out->opened_files, err) &&
           read_figure(json, "scanned_files", 1, AMOUNT_MAX, &out->scanned_files, err) &&
           read_figure(json, "scanned_bytes", 1, AMOUNT_MAX, &out->scanned_bytes, err) &&
           read_partitions(json_member(json, "partitions"), arena, &out->marks, err) &&
           (out->marks.count || out->planning_us >= 0 || out->opened_files >= 0 || out->scanned_files >= 0 ||
            out->scanned_bytes >= 0 ||
            error_set(
                err, CAUSE_INVALID,
                "it has none of planning_ms, opened_files, scanned_files, scanned_bytes and partitions"));
}

static bool read_timer(json_object *timer, int64_t *duration_us, Error *err) {
    static const struct {
        const char *name;
        double us;
    } UNITS[] = {{"nanoseconds", 1e-3}, {"microseconds", 1}, {"milliseconds", 1e3}, {"seconds", 1e6},
                 {"minutes", 60e6},     {"hours", 3600e6},   {"days", 86400e6}};
    *duration_us = -1;
    if (!timer) return true;
    const char *unit = json_text(timer, "time-unit");
    for (size_t i = 0; unit && i < COUNT_OF(UNITS); i++)
        if (strcmp(unit, UNITS[i].name) == 0)
            return read_figure(timer, "total-duration", UNITS[i].us, PLANNING_MAX_US, duration_us, err);
    return error_set(err, CAUSE_INVALID, "total-planning-duration has no known time-unit");
}

// The sum of the counters that are there, or -1. The names end with NULL.
static bool sum_counters(json_object *metrics, const char *const *names, int64_t *out, Error *err) {
    for (*out = -1; *names; names++) {
        int64_t value;
        if (!read_figure(json_member(metrics, *names), "value", 1, AMOUNT_MAX, &value, err))
            return error_wrap(err, "%s", *names);
        if (value >= 0) *out = MAX(*out, 0) + value;
    }
    return true;
}

static bool decode_scan(json_object *json, int64_t now_ms, Arena *arena, QueryReport *out, Error *err) {
    static const char *const OPENED[] = {"result-data-files", "result-delete-files", "scanned-data-manifests",
                                         "scanned-delete-manifests", NULL};
    static const char *const SCANNED[] = {"result-data-files", "result-delete-files", NULL};
    static const char *const BYTES[] = {"total-file-size-in-bytes", "total-delete-file-size-in-bytes", NULL};
    const char *type = json_text(json, "report-type");
    if ((type && strcmp(type, "scan-report") != 0) || json_member(json, "operation"))
        return error_set(err, CAUSE_UNSUPPORTED, "it is not the report of a scan");
    json_object *metrics = json_member(json, "metrics");
    if (!json_object_is_type(metrics, json_type_object))
        return error_set(err, CAUSE_INVALID, "a ScanReport needs an object of metrics");
    out->marks = scan_filter_marks(json_member(json, "filter"), now_ms, arena);
    return read_timer(json_member(metrics, "total-planning-duration"), &out->planning_us, err) &&
           sum_counters(metrics, OPENED, &out->opened_files, err) &&
           sum_counters(metrics, SCANNED, &out->scanned_files, err) &&
           sum_counters(metrics, BYTES, &out->scanned_bytes, err);
}

static bool decode_object(json_object *json, int64_t now_ms, Arena *arena, QueryReport *out, Error *err) {
    if (!json_object_is_type(json, json_type_object))
        return error_set(err, CAUSE_INVALID, "it is not a JSON object");
    bool is_scan = json_member(json, "table-name") || json_member(json, "metrics");
    const char *table = json_text(json, is_scan ? "table-name" : "table");
    out->table = arena_strdup_or_null(arena, table);
    return is_scan ? decode_scan(json, now_ms, arena, out, err) : decode_plain(json, arena, out, err);
}

bool query_report_decode(Slice text, int64_t now_ms, Arena *arena, QueryReport *out, Error *err) {
    *out = (QueryReport){0};
    if (text.size > QUERY_REPORT_BYTES_MAX)
        return error_set(err, CAUSE_LIMIT, "a query report may have 1 MiB at most");
    json_object *json = NULL;
    bool ok = json_parse(text, &json, err) && decode_object(json, now_ms, arena, out, err);
    json_object_put(json);
    if (!ok && err->cause == CAUSE_CORRUPT) err->cause = CAUSE_INVALID;
    return ok || error_wrap(err, "query report");
}
