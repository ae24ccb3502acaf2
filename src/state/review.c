#include "state/review.h"

#include <stdlib.h>

#include "base/map.h"
#include "state/days.h"

static const char *const GROUPINGS[] = {"tier", "owner", "table"};

const char *grouping_name(Grouping grouping) {
    return GROUPINGS[grouping];
}

bool grouping_find(const char *name, Grouping *out) {
    for (*out = REVIEW_BY_TIER; *out < REVIEW_BY_TABLE; ++*out)
        if (strcmp(name, GROUPINGS[*out]) == 0) return true;
    return strcmp(name, GROUPINGS[*out]) == 0;
}

const char *review_figure_key(ReviewFigure figure) {
    static const char *const KEYS[REVIEW_FIGURE_COUNT] = {
        "tables",   "breached_tables", "pinned_bytes", "debt_files", "reclaimed_bytes",
        "runs",     "failed_runs",     "commits",      "conflicts",  "rewritten_bytes",
        "requests", "cpu_ms",          "elapsed_ms",
    };
    return KEYS[figure];
}

int64_t review_planning_us(const ReviewRow *row) {
    return row->planned_tables ? row->planning_sum_us / row->planned_tables : -1;
}

#define FIGURE(key)                                                                                          \
    "ifnull((SELECT max(value_after, 0) FROM figures WHERE run = runs.id AND key = '" key "'), 0)"
#define COMMITS(outcome) "(SELECT count(*) FROM commits WHERE run = runs.id AND outcome = '" outcome "')"

// A run's conflicts are the attempts that it lost or the groups that it gave up, which may be the same
// events.
static bool sum_runs(State *state, TableId table, int64_t from_ms, ReviewRow *row, Error *err) {
    // clang-format off
    const char *sql =
        "SELECT total((SELECT total(bytes - kept_bytes) FROM batches WHERE run = runs.id)),"
        " count(*), total(" RUN_FAILED "), total(" COMMITS("landed") "),"
        " total(max(" COMMITS("rejected") ", " FIGURE("conflicts") ")),"
        " total(" FIGURE("rewritten_bytes") "), total(" FIGURE("requests") "),"
        " total(cpu_ms), total(ended_ms - started_ms) "
        "FROM runs WHERE table_id = ? AND started_ms >= ? AND NOT is_dry_run";
    // clang-format on
    Query query = query_start(state, sql, ARGS(sql_int(table), sql_int(from_ms)));
    if (query_next(&query))
        for (ReviewFigure figure = REVIEW_RECLAIMED_BYTES; figure < REVIEW_FIGURE_COUNT; figure++)
            row->figures[figure] = query_int(&query);
    return query_end(&query, true, err);
}

static bool weigh_samples(State *state, const KnownTable *table, int64_t from_ms, Arena *arena,
                          ReviewRow *row, Error *err) {
    LatestSample latest;
    if (!samples_latest(state, table->id, &latest, err)) return false;
    if (!latest.table) return true;
    if (!samples_attainment(state, table->id, from_ms, NULL, row->attainment, err) ||
        !sql_number(
            state, "SELECT max(sum(planning_us) / sum(samples), 1) FROM days WHERE table_id = ? AND day >= ?",
            ARGS(sql_int(table->id), sql_int(day_of(from_ms))), &row->planning_sum_us, err))
        return false;
    row->planned_tables = row->planning_sum_us > 0;
    if (latest.retired_ms) return true;
    int64_t speaks_until_ms = latest.sample.at_ms + latest.promises.speaks_for_ms;
    Sample aged = sample_as_of(&latest.sample, MIN(env_now_ms(state->env), speaks_until_ms));
    row->figures[REVIEW_BREACHED_TABLES] = objectives_are_breached(&aged, &latest.promises);
    row->figures[REVIEW_PINNED_BYTES] = latest.sample.pinned_bytes;
    row->figures[REVIEW_DEBT_FILES] = latest.sample.debt_files;
    Diagnoses found = diagnose(&latest.sample, &latest.promises, arena);
    for (size_t i = 0; i < found.count; i++)
        LIST_PUSH(arena, &row->diagnoses, (TableDiagnosis){table->key.name, found.items[i]});
    return true;
}

static void add_row(ReviewRow *total, const ReviewRow *part) {
    for (ReviewFigure figure = 0; figure < REVIEW_FIGURE_COUNT; figure++)
        if (__builtin_add_overflow(total->figures[figure], part->figures[figure], &total->figures[figure]))
            total->figures[figure] = INT64_MAX;
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        attainment_add(&total->attainment[objective], &part->attainment[objective]);
    total->planning_sum_us += part->planning_sum_us;
    total->planned_tables += part->planned_tables;
}

static ReviewRow *row_of(Review *review, const TableKey *table, Map *indices) {
    const char *const names[] = {table->tier, table->owner, table->name};
    const char *name = names[review->grouping];
    bool is_new;
    MapEntry *entry = map_insert(indices, slice_of_text(name ? name : ""), &is_new);
    if (is_new) {
        entry->number = review->rows.count;
        LIST_PUSH(indices->arena, &review->rows, (ReviewRow){.name = name});
    }
    return &review->rows.items[entry->number];
}

static int by_name(const void *left, const void *right) {
    const ReviewRow *a = left, *b = right;
    return a->name && b->name ? strcmp(a->name, b->name) : !a->name - !b->name;
}

bool review_gather(State *state, Selection selection, Grouping grouping, int64_t since_ms, Arena *arena,
                   Review *out, Error *err) {
    *out = (Review){grouping, samples_period_start(since_ms), .to_ms = env_now_ms(state->env)};
    KnownTables tables;
    if (!samples_tables(state, selection, arena, &tables, err)) return false;
    Map indices = {.arena = arena};
    for (size_t i = 0; i < tables.count; i++) {
        ReviewRow own = {.figures[REVIEW_TABLES] = 1};
        if (!env_check_cancelled(state->env, err) ||
            !sum_runs(state, tables.items[i].id, out->from_ms, &own, err) ||
            !weigh_samples(state, &tables.items[i], out->from_ms, arena, &own, err))
            return false;
        if (!own.figures[REVIEW_RUNS] && !own.planned_tables &&
            !attainment_observed_ms(&own.attainment[OBJECTIVE_DEBT]))
            continue;
        ReviewRow *row = row_of(out, &tables.items[i].key, &indices);
        add_row(row, &own);
        add_row(&out->total, &own);
        for (size_t d = 0; d < own.diagnoses.count; d++)
            LIST_PUSH(arena, &row->diagnoses, own.diagnoses.items[d]);
    }
    if (out->rows.count) qsort(out->rows.items, out->rows.count, sizeof(ReviewRow), by_name);
    return true;
}

static void encode_totals(const ReviewRow *row, json_object *object) {
    for (ReviewFigure figure = 0; figure < REVIEW_FIGURE_COUNT; figure++)
        json_set_integer(object, review_figure_key(figure), row->figures[figure]);
    json_object_object_add(object, "planning_us",
                           row->planned_tables ? json_object_new_int64(review_planning_us(row)) : NULL);
    json_object *objectives = json_set_object(object, "objectives");
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        attainment_encode(&row->attainment[objective],
                          json_set_object(objectives, objective_name(objective)));
}

json_object *review_encode(const Review *review) {
    json_object *document = json_object_new_object();
    json_set_text(document, "by", grouping_name(review->grouping));
    json_set_integer(document, "from_ms", review->from_ms);
    json_set_integer(document, "to_ms", review->to_ms);
    json_object *rows = json_set_array(document, "rows");
    for (size_t i = 0; i < review->rows.count; i++) {
        const ReviewRow *row = &review->rows.items[i];
        json_object *object = json_push_object(rows);
        json_set_text(object, "name", row->name);
        encode_totals(row, object);
        json_object *diagnoses = json_set_array(object, "diagnoses");
        for (size_t d = 0; d < row->diagnoses.count; d++) {
            json_object *diagnosis = json_push_object(diagnoses);
            json_set_text(diagnosis, "table", row->diagnoses.items[d].table);
            json_set_text(diagnosis, "kind", row->diagnoses.items[d].diagnosis.kind);
            json_set_text(diagnosis, "text", row->diagnoses.items[d].diagnosis.text);
        }
    }
    encode_totals(&review->total, json_set_object(document, "total"));
    return document;
}
