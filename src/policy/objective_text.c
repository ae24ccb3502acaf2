// objective_text.c: objectives in words, and as JSON.
#include "base/units.h"
#include "policy/objective.h"

static UnitText age_of(const Sample *sample, int64_t time_ms) {
    return duration_format(MAX(sample->at_ms - time_ms, 0));
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

const char *objective_promise(Objective objective, const Promises *promises, Arena *arena) {
    if (objective == OBJECTIVE_DEBT)
        return arena_printf(arena, "paid within %s", duration_format(promises->debt_within_ms).text);
    if (objective == OBJECTIVE_HISTORY)
        return arena_printf(arena, "%s and %" PRId64 " version%s", duration_format(promises->history_ms).text,
                            promises->history_versions, plural(promises->history_versions));
    if (objective == OBJECTIVE_PLANNING)
        return arena_printf(arena, "within %g times its baseline", promises->planning_factor);
    return arena_printf(arena, "cleaned within %s", duration_format(promises->orphans_within_ms).text);
}

static const char *debt_finding(const Sample *sample, Arena *arena) {
    if (!sample->debt_since_ms) return sample->due_partitions ? "only cold partitions are due" : "no debt";
    return arena_printf(arena, "%s active partition%s due, the first for %s",
                        count_format((uint64_t)sample->active_due_partitions).text,
                        plural(sample->active_due_partitions), age_of(sample, sample->debt_since_ms).text);
}

static const char *history_finding(const Sample *sample, const Promises *promises, Arena *arena) {
    if (!sample->history_versions) return "no version was found";
    const char *reach =
        arena_printf(arena, "%s version%s over %s", count_format((uint64_t)sample->history_versions).text,
                     plural(sample->history_versions), age_of(sample, sample->history_since_ms).text);
    if (!sample->is_history_cut) return arena_printf(arena, "%s, from the table's start", reach);
    if (objective_verdict(OBJECTIVE_HISTORY, sample, promises) == VERDICT_MET) return reach;
    if (sample->history_cut_ms)
        return arena_printf(arena, "%s; dredge dropped the rest %s ago, under a shorter retention", reach,
                            age_of(sample, sample->history_cut_ms).text);
    return arena_printf(arena, "%s; the rest went by no run in this ledger, so look for another cleaner",
                        reach);
}

static const char *planning_finding(const Sample *sample, Arena *arena) {
    UnitText typical = duration_format(sample->planning_typical_us / 1000);
    if (!sample->planning_baseline_us)
        return arena_printf(arena, "%s; a baseline takes a healthy week of samples", typical.text);
    return arena_printf(arena, "%s against %s", typical.text,
                        duration_format(sample->planning_baseline_us / 1000).text);
}

static const char *orphans_finding(const Sample *sample, Arena *arena) {
    if (!sample->candidate_files) return sample->last_mark_ms ? "no candidates" : "no search is on record";
    const char *found =
        arena_printf(arena, "%s candidate%s (%s)", count_format((uint64_t)sample->candidate_files).text,
                     plural(sample->candidate_files), size_format((uint64_t)sample->candidate_bytes).text);
    if (sample->candidates_due_ms > sample->at_ms)
        return arena_printf(arena, "%s, within the safety window", found);
    return arena_printf(arena, "%s, the first %s past its safety window", found,
                        age_of(sample, sample->candidates_due_ms).text);
}

const char *objective_finding(Objective objective, const Sample *sample, const Promises *promises,
                              Arena *arena) {
    if (objective == OBJECTIVE_DEBT) return debt_finding(sample, arena);
    if (objective == OBJECTIVE_HISTORY) return history_finding(sample, promises, arena);
    return objective == OBJECTIVE_PLANNING ? planning_finding(sample, arena) : orphans_finding(sample, arena);
}

static void set_known(json_object *object, const char *key, int64_t number) {
    if (number < 0)
        json_set_text(object, key, NULL);
    else
        json_set_integer(object, key, number);
}

void attainment_encode(const Attainment *attainment, json_object *object) {
    set_known(object, "attainment_ppm", attainment_ppm(attainment));
    json_set_integer(object, "met_ms", attainment->spent.met_ms);
    json_set_integer(object, "breached_ms", attainment->spent.breached_ms);
    json_set_integer(object, "unknown_ms", attainment->spent.unknown_ms);
    json_set_integer(object, "budget_ms", attainment->budget_ms);
    json_set_integer(object, "budget_left_ms", attainment_budget_left_ms(attainment));
}

json_object *objectives_encode(const Sample *sample, const Promises *promises, const Attainment *attainment,
                               Arena *arena) {
    json_object *all = json_object_new_object();
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
        json_object *object = json_set_object(all, objective_name(objective));
        int64_t breach_ms = objective_breach_ms(objective, sample, promises);
        json_set_text(object, "verdict", verdict_name(objective_verdict(objective, sample, promises)));
        json_set_text(object, "promise", objective_promise(objective, promises, arena));
        json_set_text(object, "finding", objective_finding(objective, sample, promises, arena));
        set_known(object, "breach_ms", breach_ms ? breach_ms : -1);
        if (attainment) attainment_encode(&attainment[objective], object);
    }
    return all;
}
