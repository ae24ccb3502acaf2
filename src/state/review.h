// review.h: what maintenance achieved and cost over a period, for `report` and the API.
#pragma once

#include "policy/diagnosis.h"
#include "state/samples.h"

typedef enum { REVIEW_BY_TIER, REVIEW_BY_OWNER, REVIEW_BY_TABLE } Grouping;

// "tier", "owner" or "table".
const char *grouping_name(Grouping grouping);
bool grouping_find(const char *name, Grouping *out);

// Each is a sum over a row's tables.
typedef enum {
    REVIEW_TABLES,
    REVIEW_BREACHED_TABLES,  // By their latest samples, as are the next two.
    REVIEW_PINNED_BYTES,
    REVIEW_DEBT_FILES,
    REVIEW_RECLAIMED_BYTES,
    REVIEW_RUNS,  // Without dry runs.
    REVIEW_FAILED_RUNS,
    REVIEW_COMMITS,
    REVIEW_CONFLICTS,
    REVIEW_REWRITTEN_BYTES,
    REVIEW_REQUESTS,
    REVIEW_CPU_MS,
    REVIEW_ELAPSED_MS,
    REVIEW_FIGURE_COUNT,
} ReviewFigure;

const char *review_figure_key(ReviewFigure figure);  // "pinned_bytes"

typedef struct {
    const char *table;
    Diagnosis diagnosis;
} TableDiagnosis;

typedef struct {
    const char *name;  // NULL for the tables without an owner, and for the total.
    int64_t figures[REVIEW_FIGURE_COUNT];
    Attainment attainment[OBJECTIVE_COUNT];
    int64_t planning_sum_us, planned_tables;  // Of each table's mean.
    LIST(TableDiagnosis) diagnoses;           // Of the latest samples. The total has none.
} ReviewRow;

typedef struct {
    Grouping grouping;
    int64_t from_ms, to_ms;
    LIST(ReviewRow) rows;  // By name.
    ReviewRow total;
} Review;

// Takes the tables that have a sample or a run in the period, which starts with the day of `since_ms`.
MUST_USE bool review_gather(State *state, Selection selection, Grouping grouping, int64_t since_ms,
                            Arena *arena, Review *out, Error *err);
int64_t review_planning_us(const ReviewRow *row);  // -1 if no table was sampled.

// The document of `report --json`. The caller puts it.
json_object *review_encode(const Review *review);
