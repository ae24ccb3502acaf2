#include "cli/health_report.h"

#include <ctype.h>

#include "base/units.h"
#include "cli/grid.h"

const char *health_breaches(const Sample *sample, const Promises *promises, Arena *arena) {
    const char *list = NULL;
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
        if (objective_verdict(objective, sample, promises) != VERDICT_BREACHED) continue;
        const char *title = objective_title(objective);
        list = arena_printf(arena, "%s%s%c%s", list ? list : "", list ? ", " : "",
                            tolower((unsigned char)*title), title + 1);
    }
    return list;
}

void health_write(Document *json, const Health *health, Arena *arena) {
    json_object *members = json_object_new_object();
    json_set_text(members, "tier", health->tier);
    json_object_object_add(members, "indicators", sample_encode(&health->sample));
    json_object_object_add(members, "objectives",
                           objectives_encode(&health->sample, &health->promises, health->attainment, arena));
    document_take_members(json, members);
    health_write_diagnoses(json, health->diagnoses);
}

void health_write_diagnoses(Document *json, Diagnoses diagnoses) {
    json_object *members = json_object_new_object();
    json_object_object_add(members, "diagnoses", diagnoses_encode(diagnoses));
    document_take_members(json, members);
}

static UnitText age_of(const Sample *sample, int64_t time_ms) {
    return duration_format(MAX(sample->at_ms - time_ms, 0));
}

static void add_cleanup_rows(Grid *grid, const Sample *sample, Arena *arena) {
    if (sample->compaction_held_bytes)
        GRID_ROW(grid, "Compactions hold",
                 arena_printf(arena, "%s until expiry",
                              size_format((uint64_t)sample->compaction_held_bytes).text));
    if (sample->expirable_versions)
        GRID_ROW(grid, "Past retention",
                 arena_printf(arena, "%s, the oldest made %s ago",
                              display_count((uint64_t)sample->expirable_versions, "version", arena),
                              age_of(sample, sample->oldest_expirable_ms).text));
    if (sample->undeleted_files)
        GRID_ROW(grid, "Expired, not deleted",
                 display_count((uint64_t)sample->undeleted_files, "file", arena));
    if (sample->last_cleanup_ms)
        GRID_ROW(grid, "Last cleanup",
                 arena_printf(arena, "%s ago", age_of(sample, sample->last_cleanup_ms).text));
    if (sample->cleanup_failures)
        GRID_ROW(grid, "Failed cleanups",
                 arena_printf(arena, "%" PRId64 " in a row", sample->cleanup_failures));
}

void health_print_indicators(Session *session, const Sample *sample) {
    Arena *arena = &session->arena;
    Grid grid = grid_new(arena, "ll");
    if (sample->last_write_ms)
        GRID_ROW(&grid, "Last write",
                 arena_printf(arena, "%s ago; recent commits add %.1f files each",
                              age_of(sample, sample->last_write_ms).text,
                              (double)sample->files_per_100_commits / 100));
    if (sample->last_compaction_ms)
        GRID_ROW(&grid, "Last compaction",
                 arena_printf(arena, "%s ago; %s since", age_of(sample, sample->last_compaction_ms).text,
                              display_count((uint64_t)sample->new_commits, "commit", arena)));
    if (sample->queries)
        GRID_ROW(&grid, "Queries in 7d",
                 arena_printf(arena, "%s, each planned in %s, opening %s and scanning %s",
                              count_format((uint64_t)sample->queries).text,
                              duration_format(sample->query_planning_us / 1000).text,
                              display_count((uint64_t)sample->query_opened_files, "file", arena),
                              size_format((uint64_t)sample->query_scanned_bytes).text));
    add_cleanup_rows(&grid, sample, arena);
    if (grid.rows.count) screen_heading(&session->out, "Activity");
    grid_print(&grid, &session->out);
}

const char *attainment_text(const Attainment *attainment, Arena *arena) {
    int64_t ppm = attainment_ppm(attainment);
    return ppm < 0 ? "-" : arena_printf(arena, "%" PRId64 ".%02" PRId64 "%%", ppm / 10000, ppm / 100 % 100);
}

const char *budget_left_text(const Attainment *attainment, Arena *arena) {
    int64_t left_ms = attainment_budget_left_ms(attainment);
    if (!attainment_observed_ms(attainment)) return "-";
    return arena_printf(arena, left_ms < 0 ? "%s over" : "%s", duration_format(MAX(left_ms, -left_ms)).text);
}

static void print_attainment(Session *session, const Health *health) {
    Arena *arena = &session->arena;
    Grid grid = grid_new(arena, "lrrrr");
    GRID_HEADER(&grid, "objective", "met", "breached", "unknown", "error budget left");
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
        const Attainment *attainment = &health->attainment[objective];
        const TimeSpent *spent = &attainment->spent;
        if (attainment_observed_ms(attainment))
            GRID_ROW(&grid, objective_title(objective), attainment_text(attainment, arena),
                     spent->breached_ms ? duration_format(spent->breached_ms).text : "-",
                     spent->unknown_ms ? duration_format(spent->unknown_ms).text : "-",
                     budget_left_text(attainment, arena));
    }
    if (grid.rows.count == 1) return;
    screen_heading(&session->out, arena_printf(arena, "Attainment over %s, against %g%%",
                                               duration_format(health->promises.window_ms).text,
                                               health->promises.target * 100));
    grid_print(&grid, &session->out);
}

void health_print_objectives(Session *session, const Health *health) {
    static const char *const WORDS[] = {"met", "BREACHED", "-"};
    Arena *arena = &session->arena;
    const Sample *sample = &health->sample;
    Grid grid = grid_new(arena, "llll");
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++)
        GRID_ROW(&grid, objective_title(objective),
                 WORDS[objective_verdict(objective, sample, &health->promises)],
                 objective_promise(objective, &health->promises, arena),
                 objective_finding(objective, sample, &health->promises, arena));
    screen_heading(&session->out, arena_printf(arena, "Objectives of tier %s", health->tier));
    grid_print(&grid, &session->out);
    print_attainment(session, health);
    if (health->diagnoses.count) screen_heading(&session->out, "Diagnoses");
    for (size_t i = 0; i < health->diagnoses.count; i++)
        screen_line(&session->out, STYLE_WARNING, "  %s", health->diagnoses.items[i].text);
}
