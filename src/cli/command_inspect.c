// dredge inspect: a table's health, and what to do about it.
#include "base/units.h"
#include "cli/advice.h"
#include "cli/command.h"
#include "cli/fleet.h"
#include "cli/grid.h"
#include "cli/health_report.h"
#include "cli/sampling.h"

enum { HISTOGRAM_WIDTH = 32 };

static void write_sizes(Document *json, const Inspection *inspection) {
    document_open_object(json, "file_sizes");
    document_count(json, "min_bytes", inspection->census.sizes.min);
    document_count(json, "p10_bytes", inspection->census.sizes.p10);
    document_count(json, "p50_bytes", inspection->census.sizes.p50);
    document_count(json, "p90_bytes", inspection->census.sizes.p90);
    document_count(json, "p99_bytes", inspection->census.sizes.p99);
    document_count(json, "max_bytes", inspection->census.sizes.max);
    document_close(json);
    document_open_array(json, "histogram");
    for (size_t i = 0; i < inspection->histogram.count; i++) {
        const SizeBucket *bucket = &inspection->histogram.items[i];
        document_open_object(json, NULL);
        document_count(json, "from_bytes", bucket->from_bytes);
        document_count(json, "to_bytes", bucket->to_bytes);
        document_count(json, "data_files", bucket->amount.files);
        document_count(json, "data_bytes", bucket->amount.bytes);
        document_close(json);
    }
    document_close(json);
}

static void write_worst(Document *json, const Inspection *inspection) {
    document_open_array(json, "worst_partitions");
    for (size_t i = 0; i < inspection->worst.count; i++) {
        const PartitionHealth *health = &inspection->worst.items[i];
        document_open_object(json, NULL);
        document_text(json, "partition", health->partition->label);
        document_count(json, "data_files", health->data.files);
        document_count(json, "data_bytes", health->data.bytes);
        document_count(json, "small_files", health->small_files);
        document_count(json, "p10_bytes", health->sizes.p10);
        document_count(json, "p50_bytes", health->sizes.p50);
        document_count(json, "p90_bytes", health->sizes.p90);
        document_count(json, "delete_files", health->partition->delete_files);
        document_count(json, "debt_files", health->debt_files);
        document_known_count(json, "due_since_ms", health->due_since_ms ? health->due_since_ms : -1);
        document_flag(json, "is_active", health->is_active);
        document_close(json);
    }
    document_close(json);
}

static void write_metadata(Document *json, const TableInfo *info, const HolderList *holders) {
    document_open_object(json, "metadata");
    for (size_t i = 0; i < info->indicators.count; i++)
        document_integer(json, info->indicators.items[i].key, info->indicators.items[i].value);
    document_close(json);
    document_open_array(json, "holders");
    for (size_t i = 0; i < holders->count; i++) {
        document_open_object(json, NULL);
        document_text(json, "name", holders->items[i].name);
        document_count(json, "pinned_bytes", holders->items[i].pinned_bytes);
        document_count(json, "sole_bytes", holders->items[i].sole_bytes);
        document_close(json);
    }
    document_close(json);
}

static void write_inspection(Session *session, const Inspection *inspection, const Holdings *holdings,
                             AdviceList advice) {
    Document *json = session->json;
    const TableInfo *info = &session->table->info;
    session_write_census(session, &inspection->census);
    document_count(json, "partitions", inspection->partitions);
    document_texts(json, "partition_fields", info->partition_fields.items, info->partition_fields.count);
    document_count(json, "target_bytes", inspection->thresholds.target_bytes);
    document_count(json, "small_files", inspection->small_files);
    document_count(json, "debt_files", inspection->debt_files);
    document_count(json, "due_partitions", inspection->due_partitions);
    document_count(json, "due_bytes", inspection->work.bytes);
    document_count(json, "refused_files", inspection->refused_files);
    write_sizes(json, inspection);
    write_worst(json, inspection);
    document_texts(json, "file_sample", inspection->file_sample.items, inspection->file_sample.count);
    write_metadata(json, info, &holdings->holders);
    document_count(json, "expired_bytes", holdings->versions.files.bytes);
    document_count(json, "expired_metadata_bytes", holdings->metadata.files.bytes);
    document_open_array(json, "next");
    for (size_t i = 0; i < advice.count; i++) {
        document_open_object(json, NULL);
        document_text(json, "reason", advice.items[i].reason);
        document_text(json, "command", advice.items[i].command);
        document_close(json);
    }
    document_close(json);
    document_texts(json, "warnings", inspection->warnings.items, inspection->warnings.count);
}

static void print_totals(Session *session, const Inspection *inspection) {
    Arena *arena = &session->arena;
    const Census *census = &inspection->census;
    const TextList *fields = &session->table->info.partition_fields;
    const char *data = arena_strdup(arena, size_format(census->data_bytes).text);
    if (!census->files_without_rows)
        data = arena_printf(arena, "%s, %s", data, display_count(census->rows, "stored row", arena));
    const char *deletes =
        census->delete_files ? arena_strdup(arena, size_format(census->delete_bytes).text) : "";
    if (census->dangling_delete_files)
        deletes =
            arena_printf(arena, "%s, %s dangling", deletes, count_format(census->dangling_delete_files).text);
    const char *layout = "not partitioned";
    for (size_t i = 0; i < fields->count; i++)
        layout = arena_printf(arena, "%s%s %s", i ? layout : "by", i ? "," : "", fields->items[i]);

    Grid grid = grid_new(arena, "lrl");
    GRID_ROW(&grid, "Data files", count_format(census->data_files).text, data);
    GRID_ROW(&grid, "Delete files", count_format(census->delete_files).text, deletes);
    GRID_ROW(&grid, "Partitions", count_format(inspection->partitions).text, layout);
    GRID_ROW(&grid, "Small files", count_format(inspection->small_files).text,
             arena_printf(arena, "under 75%% of the %s target",
                          size_format(inspection->thresholds.target_bytes).text));
    GRID_ROW(&grid, "Debt", count_format(inspection->debt_files).text, "files that compaction would remove");
    screen_newline(&session->out);
    grid_print(&grid, &session->out);
}

static void print_sizes(Session *session, const Inspection *inspection) {
    if (!inspection->histogram.count) return;
    Arena *arena = &session->arena;
    const Percentiles *sizes = &inspection->census.sizes;
    screen_heading(&session->out, "File sizes");
    Grid grid = grid_new(arena, "rrrrrr");
    GRID_HEADER(&grid, "smallest", "10%", "median", "90%", "99%", "largest");
    GRID_ROW(&grid, size_format(sizes->min).text, size_format(sizes->p10).text, size_format(sizes->p50).text,
             size_format(sizes->p90).text, size_format(sizes->p99).text, size_format(sizes->max).text);
    grid_print(&grid, &session->out);
    screen_newline(&session->out);

    uint64_t most_files = 0;
    for (size_t i = 0; i < inspection->histogram.count; i++)
        most_files = MAX(most_files, inspection->histogram.items[i].amount.files);
    grid = grid_new(arena, "rrrrb");
    GRID_HEADER(&grid, "from", "below", "files", "size");
    for (size_t i = 0; i < inspection->histogram.count; i++) {
        const SizeBucket *bucket = &inspection->histogram.items[i];
        GRID_ROW(&grid, size_format(bucket->from_bytes).text, size_format(bucket->to_bytes).text,
                 count_format(bucket->amount.files).text, size_format(bucket->amount.bytes).text,
                 screen_bar(&session->out, bucket->amount.files, most_files, HISTOGRAM_WIDTH, arena));
    }
    grid_print(&grid, &session->out);
}

static UnitText due_for(const PartitionHealth *health, int64_t now_ms) {
    if (!health->due_since_ms) return (UnitText){""};
    return health->is_active ? duration_format(MAX(now_ms - health->due_since_ms, 0)) : (UnitText){"cold"};
}

static void print_worst(Session *session, const Inspection *inspection, int64_t now_ms) {
    if (!inspection->worst.count || !session->table->info.partition_fields.count) return;
    screen_heading(&session->out,
                   inspection->due_partitions ? "Worst partitions" : "Partitions with the most files");
    Grid grid = grid_new(&session->arena, "errooorrro");
    GRID_HEADER(&grid, "partition", "files", "size", "10%", "median", "90%", "small", "deletes", "debt",
                "due for");
    for (size_t i = 0; i < inspection->worst.count; i++) {
        const PartitionHealth *health = &inspection->worst.items[i];
        GRID_ROW(&grid, partition_title(health->partition->label), count_format(health->data.files).text,
                 size_format(health->data.bytes).text, size_format(health->sizes.p10).text,
                 size_format(health->sizes.p50).text, size_format(health->sizes.p90).text,
                 count_format(health->small_files).text, count_format(health->partition->delete_files).text,
                 count_format(health->debt_files).text, due_for(health, now_ms).text);
    }
    grid_print(&grid, &session->out);
    if (inspection->partitions > inspection->worst.count)
        screen_line(&session->out, STYLE_FAINT, "  and %s more",
                    count_format(inspection->partitions - inspection->worst.count).text);
}

static UnitText indicator_format(const Indicator *indicator) {
    if (indicator->measure == MEASURE_DURATION_MS) return duration_format(indicator->value);
    if (indicator->value < 0) return (UnitText){"-"};
    uint64_t value = (uint64_t)indicator->value;
    return indicator->measure == MEASURE_BYTES ? size_format(value) : count_format(value);
}

static void print_metadata(Session *session, const HolderList *holders) {
    const TableInfo *info = &session->table->info;
    Grid grid = grid_new(&session->arena, "lr");
    for (size_t i = 0; i < info->indicators.count; i++)
        GRID_ROW(&grid, info->indicators.items[i].label, indicator_format(&info->indicators.items[i]).text);
    if (grid.rows.count) screen_heading(&session->out, "Metadata");
    grid_print(&grid, &session->out);

    if (!holders->count) return;
    grid = grid_new(&session->arena, "err");
    GRID_HEADER(&grid, "holder", "pins", "freed if released");
    for (size_t i = 0; i < holders->count; i++)
        GRID_ROW(&grid, holders->items[i].name, size_format(holders->items[i].pinned_bytes).text,
                 size_format(holders->items[i].sole_bytes).text);
    screen_heading(&session->out, "Storage held beyond this version");
    grid_print(&grid, &session->out);
}

static void print_advice(Session *session, const Inspection *inspection, AdviceList advice) {
    const Screen *out = &session->out;
    if (inspection->warnings.count) screen_heading(out, "Warnings");
    for (size_t i = 0; i < inspection->warnings.count; i++)
        screen_line(out, STYLE_WARNING, "  %s", inspection->warnings.items[i]);
    screen_heading(out, "Next");
    if (!advice.count) screen_line(out, STYLE_GOOD, "  Nothing to do: no compaction or cleanup is due.");
    for (size_t i = 0; i < advice.count; i++) {
        screen_line(out, STYLE_PLAIN, "  %s", advice.items[i].reason);
        if (advice.items[i].command) screen_line(out, STYLE_ACCENT, "    %s", advice.items[i].command);
    }
}

static void print_health(Session *session, const Health *health, AdviceList advice) {
    const Inspection *inspection = &health->inspection;
    print_totals(session, inspection);
    print_sizes(session, inspection);
    print_worst(session, inspection, health->sample.at_ms);
    print_metadata(session, &health->holdings.holders);
    health_print_indicators(session, &health->sample);
    health_print_objectives(session, health);
    print_advice(session, inspection, advice);
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    if (arguments->max_partitions > INSPECT_WORST_MAX)
        return error_set(err, CAUSE_INVALID, "--partitions must be %d at most", INSPECT_WORST_MAX);
    if (!arguments->table) return fleet_inspect_configured(session, err);
    if (!session_connect(session, err) || !sampling_prepare(session, err)) return false;
    if (fleet_is_named(session)) return fleet_inspect(session, err);
    Health health;
    if (!session_open_table(session, (OpenOptions){.branch = arguments->branch}, err) ||
        !sampling_take(session, &session->arena, &health, err))
        return false;
    AdviceList advice = advise(session, &health);
    session_introduce_table(session, session->table->info.version);
    if (session->json) {
        write_inspection(session, &health.inspection, &health.holdings, advice);
        health_write(session->json, &health, &session->arena);
    } else {
        print_health(session, &health, advice);
    }
    const char *breaches = health_breaches(&health.sample, &health.promises, &session->arena);
    if (arguments->check && breaches) sampling_fail_check(session, breaches);
    return true;
}

const Command COMMAND_INSPECT = {
    .name = "inspect",
    .summary = "show a table's health, and what to run next",
    .description =
        (const char *const[]){
            "Shows file sizes, small-file debt, the worst partitions, the size of the metadata,",
            "what holds old files and the objectives, and says what to run next. Reads no data.",
            "With a pattern for TABLE, shows one line for each table that matches, worst first.",
            "With --config and no TABLE, does so for all the tables that it names.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge inspect /lake/events",
            "dredge inspect --catalog sqlite:////lake/catalog.db shop.events --json",
            "dredge inspect --catalog sqlite:////lake/catalog.db 'shop.*'",
            "dredge inspect /lake/events --check --record",
            "dredge inspect /copy/t/metadata/v7.metadata.json --map-prefix s3://lake/t=/copy/t",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_COPY | OPTIONS_TARGET | OPTIONS_INSPECT,
    .may_lack_table = true,
    .run = run,
};
