#include "cli/review_report.h"

#include "base/units.h"
#include "cli/csv.h"
#include "cli/grid.h"
#include "cli/health_report.h"

typedef void RowWriter(Grid *grid, const char *name, const ReviewRow *row);

static UnitText count_of(const ReviewRow *row, ReviewFigure figure) {
    return count_format((uint64_t)row->figures[figure]);
}

static UnitText size_of(const ReviewRow *row, ReviewFigure figure) {
    return size_format((uint64_t)row->figures[figure]);
}

static void add_attainment(Grid *grid, const char *name, const ReviewRow *row) {
    const Attainment *all = row->attainment;
    Arena *arena = grid->arena;
    GRID_ROW(grid, name, count_of(row, REVIEW_TABLES).text, count_of(row, REVIEW_BREACHED_TABLES).text,
             attainment_text(&all[0], arena), attainment_text(&all[1], arena),
             attainment_text(&all[2], arena), attainment_text(&all[3], arena));
}

static void add_budget(Grid *grid, const char *name, const ReviewRow *row) {
    const Attainment *all = row->attainment;
    Arena *arena = grid->arena;
    int64_t unknown_ms = all[OBJECTIVE_DEBT].spent.unknown_ms;
    GRID_ROW(grid, name, budget_left_text(&all[0], arena), budget_left_text(&all[1], arena),
             budget_left_text(&all[2], arena), budget_left_text(&all[3], arena),
             unknown_ms ? duration_format(unknown_ms).text : NULL);
}

static void add_benefit(Grid *grid, const char *name, const ReviewRow *row) {
    int64_t planning_us = review_planning_us(row);
    GRID_ROW(grid, name, size_of(row, REVIEW_RECLAIMED_BYTES).text, size_of(row, REVIEW_PINNED_BYTES).text,
             count_of(row, REVIEW_DEBT_FILES).text,
             planning_us < 0 ? "-" : duration_format(planning_us / 1000).text);
}

static void add_cost(Grid *grid, const char *name, const ReviewRow *row) {
    GRID_ROW(grid, name, count_of(row, REVIEW_RUNS).text, count_of(row, REVIEW_FAILED_RUNS).text,
             count_of(row, REVIEW_COMMITS).text, count_of(row, REVIEW_CONFLICTS).text,
             size_of(row, REVIEW_REWRITTEN_BYTES).text, count_of(row, REVIEW_REQUESTS).text,
             duration_format(row->figures[REVIEW_CPU_MS]).text,
             duration_format(row->figures[REVIEW_ELAPSED_MS]).text);
}

static void print_diagnoses(const Review *review, const Screen *out) {
    size_t shown = 0;
    for (size_t i = 0; i < review->rows.count; i++) {
        const ReviewRow *row = &review->rows.items[i];
        for (size_t d = 0; d < row->diagnoses.count; d++) {
            if (!shown++) screen_heading(out, "Diagnoses");
            screen_line(out, STYLE_PLAIN, "  %s: %s", row->diagnoses.items[d].table,
                        row->diagnoses.items[d].diagnosis.text);
        }
    }
}

void review_print(const Review *review, const Screen *out, Arena *arena) {
    static const struct {
        const char *title, *layout;
        GridRow header;
        RowWriter *add;
    } SECTIONS[] = {
        {"Attainment",
         "errrrrr",
         {.cells = {"", "tables", "in breach", "debt", "history", "planning", "orphans"}},
         add_attainment},
        {"Error budget left",
         "errrrr",
         {.cells = {"", "debt", "history", "planning", "orphans", "not sampled"}},
         add_budget},
        {"Storage and planning",
         "errrr",
         {.cells = {"", "reclaimed", "pinned", "debt", "planning"}},
         add_benefit},
        {"Cost",
         "errrrrroo",
         {.cells = {"", "runs", "failed", "commits", "conflicts", "rewritten", "requests", "CPU", "time"}},
         add_cost},
    };
    if (!review->rows.count) {
        screen_newline(out);
        screen_line(out, STYLE_PLAIN,
                    "No table has a run or a sample in that time. dredge inspect --record takes one.");
        return;
    }
    for (size_t s = 0; s < COUNT_OF(SECTIONS); s++) {
        Grid grid = grid_new(arena, SECTIONS[s].layout);
        GridRow header = SECTIONS[s].header;
        header.cells[0] = grouping_name(review->grouping);
        header.is_header = true;
        grid_add(&grid, header);
        for (const ReviewRow *row = review->rows.items; row < review->rows.items + review->rows.count; row++)
            SECTIONS[s].add(&grid, row->name ? row->name : "(none)", row);
        if (review->rows.count > 1) SECTIONS[s].add(&grid, "total", &review->total);
        screen_heading(out, SECTIONS[s].title);
        grid_print(&grid, out);
    }
    print_diagnoses(review, out);
}

static void write_known(Csv *csv, bool is_known, int64_t number) {
    if (is_known)
        csv_integer(csv, number);
    else
        csv_text(csv, "");
}

static void write_header(Csv *csv, Grouping grouping, Arena *arena) {
    static const char *const PER_OBJECTIVE[] = {"attainment_ppm", "breached_ms", "unknown_ms",
                                                "budget_left_ms"};
    csv_text(csv, grouping_name(grouping));
    csv_text(csv, "from");
    csv_text(csv, "to");
    for (ReviewFigure figure = 0; figure < REVIEW_FIGURE_COUNT; figure++)
        csv_text(csv, review_figure_key(figure));
    csv_text(csv, "planning_us");
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        for (size_t i = 0; i < COUNT_OF(PER_OBJECTIVE); i++)
            csv_text(csv, arena_printf(arena, "%s_%s", objective_name(objective), PER_OBJECTIVE[i]));
    csv_text(csv, "diagnoses");
    csv_end_row(csv);
}

// Each kind once, since a tier's tables could fill more than a cell holds.
static const char *diagnosis_kinds(const ReviewRow *row, Arena *arena) {
    const char *kinds = "";
    for (size_t d = 0; d < row->diagnoses.count; d++) {
        const char *kind = row->diagnoses.items[d].diagnosis.kind;
        if (!strstr(kinds, kind)) kinds = arena_printf(arena, "%s%s%s", kinds, *kinds ? " " : "", kind);
    }
    return kinds;
}

void review_write_csv(const Review *review, FILE *file, Arena *arena) {
    Csv csv = csv_begin(file);
    write_header(&csv, review->grouping, arena);
    for (size_t i = 0; i < review->rows.count; i++) {
        const ReviewRow *row = &review->rows.items[i];
        csv_text(&csv, row->name ? row->name : "");
        csv_time(&csv, review->from_ms);
        csv_time(&csv, review->to_ms);
        for (ReviewFigure figure = 0; figure < REVIEW_FIGURE_COUNT; figure++)
            csv_integer(&csv, row->figures[figure]);
        write_known(&csv, row->planned_tables, review_planning_us(row));
        for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
            const Attainment *attainment = &row->attainment[objective];
            bool is_observed = attainment_observed_ms(attainment) > 0;
            write_known(&csv, is_observed, attainment_ppm(attainment));
            write_known(&csv, is_observed, attainment->spent.breached_ms);
            write_known(&csv, is_observed, attainment->spent.unknown_ms);
            write_known(&csv, is_observed, attainment_budget_left_ms(attainment));
        }
        csv_text(&csv, diagnosis_kinds(row, arena));
        csv_end_row(&csv);
    }
}
