#include "action/orphans.h"

#include "action/neighbours.h"
#include "action/orphan_survey.h"
#include "base/calendar.h"
#include "policy/keys.h"
#include "policy/values.h"

typedef struct {
    Survey survey;
    OrphanPlan *plan;
    // Of a sweep:
    int64_t marks_age_ms, marks_own_age_ms, newest_mark_ms;
    PathSet *unchanged;
    FileList *due;
    Arena scratch;
} Planner;

static OrphanPlan plan_new(Table *table, const OrphanRequest *request) {
    Env *env = table->env;
    return (OrphanPlan){.table = table,
                        .request = *request,
                        .grounds.cleanup = CLEANUP_ORPHANS,
                        .files = file_list_new(env),
                        .spared = file_list_new(env),
                        .void_marks = file_list_new(env),
                        .next_due_ms = INT64_MAX,
                        .arena.budget = env->budget};
}

void orphan_plan_free(OrphanPlan *plan) {
    neighbours_close(&plan->grounds.neighbours);
    file_list_free(plan->files);
    file_list_free(plan->spared);
    file_list_free(plan->void_marks);
    arena_free(&plan->arena);
}

static bool spare(OrphanPlan *plan, const ListedFile *file, const char *reason, Error *err) {
    ListedFile spared = *file;
    spared.note = reason;
    return file_list_add(plan->spared, &spared, err);
}

static const char *describe_policy(OrphanPlan *plan) {
    Arena *arena = &plan->arena;
    const char *text =
        arena_printf(arena, "older than %s", value_duration_text(plan->grounds.retention.age_ms, arena));
    for (size_t i = 0; i < plan->request.declared.count; i++)
        text = arena_printf(arena, "%s, shared with %s", text, plan->request.declared.items[i]);
    return text;
}

static bool raise_own_age(OrphanPlan *plan, Table *table, Error *err) {
    Retention own = {0};
    if (!table->ops->cleanup->own_retention(table, CLEANUP_ORPHANS, &own, err)) return false;
    plan->own_age_ms = MAX(plan->own_age_ms, own.age_ms);
    return true;
}

// The neighbours' writers work in this folder too.
static bool find_own_age(OrphanPlan *plan, Error *err) {
    plan->own_age_ms = MAX(plan->request.age.own_age_ms_min, ORPHAN_AGE_DEFAULT_MS);
    const Profile *profile = plan->request.age.profile;
    if (profile) plan->own_age_ms = MAX(plan->own_age_ms, profile_orphan_age_ms(profile));
    for (size_t i = 0; i < plan->grounds.neighbours.count; i++)
        if (!raise_own_age(plan, plan->grounds.neighbours.items[i], err)) return false;
    return raise_own_age(plan, plan->table, err);
}

// Marking

static bool sort_listed(void *context, const ListedFile *file, Error *err) {
    Planner *planner = context;
    Finding finding;
    const char *reason;
    if (!survey_judge(&planner->survey, file, &finding, &reason, err)) return false;
    if (finding == FINDING_REFERENCED || finding == FINDING_YOUNG) return true;
    if (finding != FINDING_CANDIDATE) return spare(planner->plan, file, reason, err);
    survey_count_candidate(&planner->survey, file);
    return file_list_add(planner->plan->files, file, err);
}

static bool choose_age(Table *table, OrphanPlan *plan, Error *err) {
    if (!find_own_age(plan, err)) return false;
    RetentionOptions options = plan->request.age;
    options.own_age_ms_min = plan->own_age_ms;
    Retention *retention = &plan->grounds.retention;
    if (!retention_build(table, CLEANUP_ORPHANS, &options, env_now_ms(table->env), retention, err))
        return false;
    plan->policy = describe_policy(plan);
    return true;
}

bool orphans_plan_marks(Table *table, const OrphanRequest *request, OrphanPlan *out, Error *err) {
    *out = plan_new(table, request);
    Planner planner = {.plan = out};
    bool ok = survey_check(table, out, err) && choose_age(table, out, err) &&
              survey_take(out, &planner.survey, err) &&
              file_list_each(planner.survey.unnamed, sort_listed, &planner, err) &&
              survey_check_share(&planner.survey, request->max_share_percent, err);
    survey_free(&planner.survey);
    return ok;
}

// Sweeping

int64_t mark_due_ms(const Mark *mark, int64_t grace_ms) {
    int64_t due_ms;
    return __builtin_add_overflow(mark->marked_ms, grace_ms, &due_ms) ? INT64_MAX : due_ms;
}

static bool each_mark(Planner *planner, MarkVisitor *visit, Error *err) {
    const Journal *journal = planner->plan->request.journal;
    return marks_each(journal->state, journal->table, visit, planner, err);
}

static bool count_mark(void *context, const Mark *mark, Error *err) {
    (void)err;
    Planner *planner = context;
    planner->plan->marked.files++;
    planner->plan->marked.bytes += (uint64_t)mark->file.size_bytes;
    planner->marks_age_ms = MAX(planner->marks_age_ms, mark->min_age_ms);
    planner->marks_own_age_ms = MAX(planner->marks_own_age_ms, mark->own_age_ms);
    planner->newest_mark_ms = MAX(planner->newest_mark_ms, mark->marked_ms);
    return true;
}

// An object that is written again with the same bytes keeps its identity, so its time counts too.
static const char *path_and_identity(Planner *planner, const ListedFile *file) {
    arena_reset(&planner->scratch);
    return arena_printf(&planner->scratch, "%s/%" PRIx64 "-%" PRId64, file->path, file->identity,
                        file->modified_ms);
}

static bool note_as_it_is(void *context, const ListedFile *file, Error *err) {
    Planner *planner = context;
    return file->note || path_set_add(planner->unchanged, path_and_identity(planner, file), NULL, err);
}

static bool void_mark(OrphanPlan *plan, const ListedFile *file, const char *reason, Error *err) {
    return file_list_add(plan->void_marks, file, err) && (!reason || spare(plan, file, reason, err));
}

static bool wait_for_grace(Planner *planner, const ListedFile *file, int64_t due_ms, Error *err) {
    OrphanPlan *plan = planner->plan;
    plan->waiting.files++;
    plan->waiting.bytes += (uint64_t)file->size_bytes;
    plan->next_due_ms = MIN(plan->next_due_ms, due_ms);
    TimeText due = calendar_format_timestamp(floor_divide(due_ms, 1000), 0, 0);
    return spare(plan, file, arena_printf(&planner->scratch, "its grace ends at %sZ", due.text), err);
}

static bool sort_mark(void *context, const Mark *mark, Error *err) {
    Planner *planner = context;
    OrphanPlan *plan = planner->plan;
    const ListedFile *file = &mark->file;
    bool is_listed, is_unchanged;
    if (!path_set_has(planner->survey.listing.paths, file->path, &is_listed, err) ||
        !path_set_has(planner->unchanged, path_and_identity(planner, file), &is_unchanged, err))
        return false;
    if (!is_unchanged) return void_mark(plan, file, is_listed ? "it changed after it was marked" : NULL, err);
    Finding finding;
    const char *reason;
    if (!survey_judge(&planner->survey, file, &finding, &reason, err)) return false;
    if (finding == FINDING_LEASED) return spare(plan, file, reason, err);
    if (finding != FINDING_CANDIDATE) return void_mark(plan, file, reason, err);
    int64_t due_ms = mark_due_ms(mark, plan->request.grace_ms);
    if (due_ms > plan->grounds.retention.now_ms) return wait_for_grace(planner, file, due_ms, err);
    survey_count_candidate(&planner->survey, file);
    return file_list_add(planner->due, file, err);
}

static bool find_due(Planner *planner, Error *err) {
    OrphanPlan *plan = planner->plan;
    planner->unchanged = path_set_new(plan->table->env);
    bool ok = survey_take(plan, &planner->survey, err) &&
              file_list_each(planner->survey.listing.files, note_as_it_is, planner, err) &&
              each_mark(planner, sort_mark, err) &&
              survey_check_share(&planner->survey, plan->request.max_share_percent, err);
    path_set_free(planner->unchanged);
    survey_free(&planner->survey);
    return ok;
}

static bool fix_policy(const Planner *planner, Error *err) {
    OrphanPlan *plan = planner->plan;
    Table *table = plan->table;
    Arena *arena = &plan->arena;
    Retention *retention = &plan->grounds.retention;
    if (!find_own_age(plan, err)) return false;
    // A short age was allowed when the marks were made, but not against a retention that was raised since.
    bool was_raised = plan->own_age_ms > planner->marks_own_age_ms;
    RetentionOptions age = {.has_age = plan->marked.files > 0,
                            .age_ms = MAX(planner->marks_age_ms, was_raised ? plan->own_age_ms : 0),
                            .own_age_ms_min = ORPHAN_AGE_DEFAULT_MS,
                            .allow_short = true,
                            .profile = plan->request.age.profile};
    if (!retention_build(table, CLEANUP_ORPHANS, &age, env_now_ms(table->env), retention, err)) return false;
    plan->policy = arena_printf(arena, "%s, marked at least %s ago", describe_policy(plan),
                                value_duration_text(plan->request.grace_ms, arena));
    // A dry run binds the next run only while no file is newly marked.
    const char *binding =
        arena_printf(arena, "%s, marks up to %" PRId64, plan->policy, planner->newest_mark_ms);
    return journal_plan_time(plan->request.journal, binding, &retention->now_ms, err);
}

bool orphans_plan_sweep(Table *table, const OrphanRequest *request, OrphanPlan *out, Error *err) {
    *out = plan_new(table, request);
    Planner planner = {.plan = out, .due = file_list_new(table->env)};
    Screening screening = {out->files, out->spared, out->void_marks};
    bool ok = survey_check(table, out, err) && each_mark(&planner, count_mark, err) &&
              fix_policy(&planner, err) && (!out->marked.files || find_due(&planner, err)) &&
              (!file_list_total(planner.due).files ||
               deletion_screen(table, &out->grounds, planner.due, false, &screening, err));
    file_list_free(planner.due);
    arena_free(&planner.scratch);
    return ok;
}
