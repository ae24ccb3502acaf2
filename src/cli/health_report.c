#include "cli/health_report.h"

#include <ctype.h>

#include "action/settle.h"
#include "base/units.h"
#include "cli/grid.h"
#include "service/ending.h"
#include "state/review.h"

const Profile *health_profile(const Session *session) {
    return session->profile ? session->profile : profile_built_in(DEFAULT_TIER);
}

static bool wants_record(const Arguments *arguments) {
    return arguments->record || arguments->reset_baseline;
}

// The state's records are about the newest version of the main branch.
static bool is_current(const Session *session) {
    return !session->arguments.branch && (!session->arguments.table || !session_table_is_read_only(session));
}

bool health_prepare(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    if (wants_record(arguments) && !is_current(session))
        return error_set(err, CAUSE_INVALID,
                         "only the newest version of a table's main branch can be recorded");
    if (wants_record(arguments) && !arguments->dry_run) return session_open_state(session, err);
    return !is_current(session) || session_open_state_if_there(session, err);
}

bool health_of_session(Session *session, Arena *arena, Health *out, Error *err) {
    const Arguments *arguments = &session->arguments;
    HealthRequest request = {
        .profile = health_profile(session),
        .target_bytes = arguments->target_bytes,
        .min_input_files = arguments->min_input_files,
        .worst_partitions = arguments->max_partitions,
        .retention = {.profile = session->profile},
        .may_plan = is_current(session),
        .state = session->state,
        .key = session_table_key(session),
        .records = wants_record(arguments) && !arguments->dry_run,
        .resets_baseline = arguments->reset_baseline && !arguments->dry_run,
    };
    TableId id;
    return health_measure(session->table, &request, arena, out, err) &&
           (!request.records || (state_find_table(session->state, &request.key, &id, err) &&
                                 settle_commits(session->table, session->state, id, err)));
}

void health_fail_check(Session *session, const char *what) {
    (void)fflush(session->out.file);
    screen_line(&session->log, STYLE_PLAIN, "dredge: breached: %s", what);
    session->exit_status = STATUS_BREACHED;
}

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

static void write_value(Document *json, const char *key, json_object *value) {
    if (json_object_is_type(value, json_type_object)) {
        document_open_object(json, key);
        document_take_members(json, json_object_get(value));
        document_close(json);
    } else if (json_object_is_type(value, json_type_array)) {
        document_open_array(json, key);
        for (size_t i = 0; i < json_length(value); i++)
            write_value(json, NULL, json_object_array_get_idx(value, i));
        document_close(json);
    } else if (json_object_is_type(value, json_type_int)) {
        document_integer(json, key, json_object_get_int64(value));
    } else if (json_object_is_type(value, json_type_boolean)) {
        document_flag(json, key, json_object_get_boolean(value));
    } else {
        document_text(json, key, json_object_get_string(value));
    }
}

void document_take_members(Document *json, json_object *object) {
    json_object_object_foreach(object, key, value) write_value(json, key, value);
    json_object_put(object);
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
