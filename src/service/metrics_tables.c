#include "service/metrics_tables.h"

#include <math.h>
#include <stdlib.h>

#include "service/metrics_text.h"

#define PAGE_TABLES 64  // Copied from the board at a time.
#define ABSENT ((double)NAN)

typedef struct {
    const char *label, *description;  // The `table` label, and the others of dredge_table_info.
    bool is_degraded, is_paused;
    int64_t failures, pending_approvals, last_success_ms;
    const Sample *sample;               // May be NULL.
    const TableAttainment *attainment;  // Likewise.
} Row;

typedef struct {
    Arena arena;
    LIST(Row) rows;
    int64_t now_ms;
    Buffer *out;
} Sheet;

typedef enum { AS_IS, FROM_MICROSECONDS, AS_TIME, AS_AGE } Unit;
typedef enum { OF_ALL, OF_ICEBERG, OF_DELTA, OF_QUERIED } Scope;

typedef struct {
    const char *name, *help;
    size_t offset;  // In a Sample.
    Unit unit;
    Scope scope;
} Indicator;

#define INDICATOR(name, field, unit, scope, help)                                                            \
    { "dredge_table_" name, help, offsetof(Sample, field), unit, scope }

static const Indicator INDICATORS[] = {
    INDICATOR("last_sample_timestamp_seconds", at_ms, AS_TIME, OF_ALL, "When the indicators were taken."),
    INDICATOR("data_files", data_files, AS_IS, OF_ALL, "Live data files."),
    INDICATOR("data_bytes", data_bytes, AS_IS, OF_ALL, "Size of the live data files."),
    INDICATOR("delete_files", delete_files, AS_IS, OF_ALL, "Live delete files and deletion vectors."),
    INDICATOR("debt_files", debt_files, AS_IS, OF_ALL, "Files that a compaction would remove."),
    INDICATOR("debt_bytes", due_bytes, AS_IS, OF_ALL, "What a compaction would rewrite."),
    INDICATOR("debt_age_seconds", debt_since_ms, AS_AGE, OF_ALL,
              "How long an active partition has been due."),
    INDICATOR("snapshots", snapshots, AS_IS, OF_ALL, "Snapshots, or commits in the log."),
    INDICATOR("planning_seconds", planning_typical_us, FROM_MICROSECONDS, OF_ALL,
              "Typical time that dredge takes to load the table and list its files."),
    INDICATOR("manifests", manifests, AS_IS, OF_ICEBERG, "Manifests of the current snapshot."),
    INDICATOR("manifest_bytes", manifest_bytes, AS_IS, OF_ICEBERG, "Size of those manifests."),
    INDICATOR("metadata_files", metadata_files, AS_IS, OF_ICEBERG, "Metadata JSON files."),
    INDICATOR("log_files", log_files, AS_IS, OF_DELTA, "Files in the Delta log."),
    INDICATOR("log_bytes", log_bytes, AS_IS, OF_DELTA, "Size of the Delta log."),
    INDICATOR("commits_since_checkpoint", commits_since_checkpoint, AS_IS, OF_DELTA,
              "Commits after the last checkpoint."),
    INDICATOR("checkpoint_bytes", checkpoint_bytes, AS_IS, OF_DELTA, "Size of the last checkpoint."),
    INDICATOR("pinned_bytes", pinned_bytes, AS_IS, OF_ALL, "Storage held beyond the current version."),
    INDICATOR("expirable_bytes", expirable_bytes, AS_IS, OF_ALL, "What an expiry would free."),
    INDICATOR("expirable_age_seconds", oldest_expirable_ms, AS_AGE, OF_ALL,
              "Age of the oldest version that may expire."),
    INDICATOR("undeleted_files", undeleted_files, AS_IS, OF_ALL, "Files that expired and are still there."),
    INDICATOR("orphan_candidate_bytes", candidate_bytes, AS_IS, OF_ALL, "Size of the orphan candidates."),
    INDICATOR("orphan_candidate_age_seconds", oldest_candidate_ms, AS_AGE, OF_ALL,
              "Time since the oldest orphan candidate was marked."),
    INDICATOR("last_cleanup_timestamp_seconds", last_cleanup_ms, AS_TIME, OF_ALL,
              "When a cleanup last succeeded."),
    INDICATOR("query_planning_seconds", query_planning_us, FROM_MICROSECONDS, OF_QUERIED,
              "Mean planning time of the queries reported in 7 days."),
    INDICATOR("query_opened_files", query_opened_files, AS_IS, OF_QUERIED,
              "Mean of the files that they opened."),
    INDICATOR("query_scanned_files", query_scanned_files, AS_IS, OF_QUERIED,
              "Mean of the files that they scanned."),
    INDICATOR("query_scanned_bytes", query_scanned_bytes, AS_IS, OF_QUERIED,
              "Mean of the bytes that they scanned."),
};

static int compare_attainment(const void *key, const void *item) {
    TableId wanted = *(const TableId *)key, found = ((const TableAttainment *)item)->table;
    return (wanted > found) - (wanted < found);
}

static Row condense(const BoardTable *table, const Records *records, Arena *scratch, Arena *arena) {
    const TableStatus *status = &table->status;
    Row row = {.is_degraded = status->is_degraded,
               .is_paused = status->is_paused,
               .failures = status->sampling.failures};
    row.description = arena_printf(arena, "%s,%s,%s", metrics_label("tier", table->tier, scratch),
                                   metrics_label("owner", table->owner, scratch),
                                   metrics_label("format", table->format, scratch));
    for (Action action = 0; action < ACTION_COUNT; action++) {
        const Decision *decision = &status->actions[action];
        row.failures = MAX(row.failures, decision->failures);
        row.pending_approvals += decision->stage == STAGE_AWAITING_APPROVAL;
        row.last_success_ms = MAX(row.last_success_ms, decision->last_success_ms);
    }
    if (!status->sample || status->sample->is_opted_out) return row;
    row.sample = memcpy(ARENA_NEW(arena, Sample, 1), status->sample, sizeof(Sample));
    if (records->attainments.count)
        row.attainment = bsearch(&table->state_id, records->attainments.items, records->attainments.count,
                                 sizeof(TableAttainment), compare_attainment);
    return row;
}

static void gather(Sheet *sheet, Board *board, const Records *records) {
    Arena page_arena = {0};
    Map labels = {.arena = &sheet->arena};
    for (size_t first = 0, total = 1; first < total; first += PAGE_TABLES, arena_reset(&page_arena)) {
        BoardTables page = {0};
        total = board_tables(board, first, PAGE_TABLES, &page_arena, &page);
        for (size_t i = 0; i < page.count; i++) {
            // A discovery between two pages can show a table twice, and a series must not repeat.
            bool is_new;
            const char *label = metrics_label("table", page.items[i].id, &page_arena);
            const MapEntry *entry = map_insert(&labels, slice_of_text(label), &is_new);
            if (!is_new) continue;
            Row row = condense(&page.items[i], records, &page_arena, &sheet->arena);
            row.label = (const char *)entry->key.data;
            LIST_PUSH(&sheet->arena, &sheet->rows, row);
        }
    }
    arena_free(&page_arena);
}

static void write_value(const Sheet *sheet, const char *name, const Row *row, const char *more,
                        double value) {
    if (!isnan(value)) metrics_line(sheet->out, name, row->label, more, value);
}

static double timestamp(int64_t time_ms) {
    return time_ms ? floor((double)time_ms / 1000) : ABSENT;
}

static double indicator_value(const Indicator *indicator, const Sample *sample, int64_t now_ms) {
    if (!sample || (indicator->scope == OF_QUERIED && !sample->queries) ||
        indicator->scope == (sample->is_delta ? OF_ICEBERG : OF_DELTA))
        return ABSENT;
    int64_t value;
    memcpy(&value, (const char *)sample + indicator->offset, sizeof value);
    switch (indicator->unit) {
    case FROM_MICROSECONDS: return (double)value / 1e6;
    case AS_TIME: return timestamp(value);
    case AS_AGE: return value && value < now_ms ? floor(((double)now_ms - (double)value) / 1000) : 0;
    default: return (double)value;
    }
}

static void write_indicator(const Sheet *sheet, const Indicator *indicator) {
    metrics_heading(sheet->out, indicator->name, indicator->help);
    for (size_t i = 0; i < sheet->rows.count; i++) {
        const Row *row = &sheet->rows.items[i];
        write_value(sheet, indicator->name, row, NULL,
                    indicator_value(indicator, row->sample, sheet->now_ms));
    }
}

static double degraded(const Row *row) {
    return row->is_degraded;
}

static double paused(const Row *row) {
    return row->is_paused;
}

static double failures(const Row *row) {
    return (double)row->failures;
}

static double pending_approvals(const Row *row) {
    return (double)row->pending_approvals;
}

static double last_success(const Row *row) {
    return timestamp(row->last_success_ms);
}

static void write_standing(const Sheet *sheet, const char *name, double (*value)(const Row *),
                           const char *help) {
    metrics_heading(sheet->out, name, help);
    for (size_t i = 0; i < sheet->rows.count; i++)
        write_value(sheet, name, &sheet->rows.items[i], NULL, value(&sheet->rows.items[i]));
}

static double breached(const Row *row, Objective objective, int64_t now_ms) {
    Sample sample = sample_as_of(row->sample, now_ms);
    ObjectiveVerdict verdict = objective_verdict(objective, &sample, &row->attainment->promises);
    return verdict == VERDICT_UNMEASURED ? ABSENT : verdict == VERDICT_BREACHED;
}

static double attained(const Row *row, Objective objective, int64_t now_ms) {
    (void)now_ms;
    int64_t ppm = attainment_ppm(&row->attainment->objectives[objective]);
    return ppm < 0 ? ABSENT : (double)ppm / 1e6;
}

static double remaining(const Row *row, Objective objective, int64_t now_ms) {
    (void)now_ms;
    const Attainment *attainment = &row->attainment->objectives[objective];
    return attainment_observed_ms(attainment) ? floor((double)attainment_budget_left_ms(attainment) / 1000)
                                              : ABSENT;
}

static void write_objectives(Sheet *sheet, const char *name, double (*value)(const Row *, Objective, int64_t),
                             const char *help) {
    metrics_heading(sheet->out, name, help);
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
        const char *label = metrics_label("objective", objective_name(objective), &sheet->arena);
        for (size_t i = 0; i < sheet->rows.count; i++) {
            const Row *row = &sheet->rows.items[i];
            if (row->attainment) write_value(sheet, name, row, label, value(row, objective, sheet->now_ms));
        }
    }
}

static void write_descriptions(const Sheet *sheet) {
    const char *name = "dredge_table_info";
    metrics_heading(sheet->out, name, "The table's tier, owner and format.");
    for (size_t i = 0; i < sheet->rows.count; i++)
        write_value(sheet, name, &sheet->rows.items[i], sheet->rows.items[i].description, 1);
}

// Also of tables that the service does not look after: any command on its state file can raise one.
static void write_alarms(Sheet *sheet, const FiringAlerts *firing) {
    const char *name = "dredge_table_failed_check";
    metrics_heading(sheet->out, name,
                    "Present from a commit or deletion that failed its check until the table is resumed.");
    for (size_t i = 0; i < firing->count; i++)
        if (firing->items[i].kind == ALERT_FAILED_CHECK)
            metrics_line(sheet->out, name, metrics_label("table", firing->items[i].table, &sheet->arena),
                         NULL, 1);
}

void metrics_write_tables(Board *board, const Records *records, int64_t now_ms, Buffer *out) {
    Sheet sheet = {.now_ms = now_ms, .out = out};
    gather(&sheet, board, records);
    write_descriptions(&sheet);
    write_alarms(&sheet, &records->firing);
    write_standing(&sheet, "dredge_table_degraded", degraded, "Whether its maintenance keeps failing.");
    write_standing(&sheet, "dredge_table_paused", paused, "Whether it is paused.");
    write_standing(&sheet, "dredge_table_consecutive_failures", failures,
                   "The longest current run of failures of one action.");
    write_standing(&sheet, "dredge_table_pending_approvals", pending_approvals,
                   "Plans that wait for approval.");
    write_standing(&sheet, "dredge_table_last_success_timestamp_seconds", last_success,
                   "When a scheduled action last succeeded.");
    write_objectives(&sheet, "dredge_table_objective_breached", breached,
                     "Whether the objective is breached.");
    write_objectives(&sheet, "dredge_table_objective_attainment_ratio", attained,
                     "The share of the tier's window in which the objective was met.");
    write_objectives(&sheet, "dredge_table_error_budget_remaining_seconds", remaining,
                     "How much longer it may go unmet in that window.");
    for (size_t i = 0; i < COUNT_OF(INDICATORS); i++) write_indicator(&sheet, &INDICATORS[i]);
    arena_free(&sheet.arena);
}
