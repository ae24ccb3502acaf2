#include "cli/config_report.h"

#include "base/units.h"
#include "cli/records.h"
#include "state/configs.h"

enum { CHANGES_SHOWN_MAX = 10, DIFFERENCES_SHOWN_MAX = 20 };

static void write_differences(Document *json, FormChanges changes) {
    document_open_array(json, "differences");
    for (size_t i = 0; i < changes.count; i++) {
        const FormChange *change = &changes.items[i];
        document_open_object(json, NULL);
        document_text(json, "tables", change->scope);
        document_flag(json, "canary", change->is_canary);
        document_text(json, "key", change->key);
        document_text(json, "before", change->before);
        document_text(json, "after", change->after);
        document_flag(json, "looser", change->is_looser);
        document_close(json);
    }
    document_close(json);
}

void config_show_differences(Session *session, FormChanges changes, size_t limit) {
    if (session->json) {
        write_differences(session->json, changes);
        return;
    }
    Grid grid = grid_new(&session->arena, "eleel");
    GRID_HEADER(&grid, "tables", "key", "before", "after", "");
    for (size_t i = 0; i < MIN(changes.count, limit); i++) {
        const FormChange *change = &changes.items[i];
        GRID_ROW(&grid,
                 change->is_canary ? arena_printf(&session->arena, "canaries of %s", change->scope)
                                   : change->scope,
                 change->key, change->before ? change->before : "-", change->after ? change->after : "-",
                 change->is_looser ? "looser" : NULL);
    }
    if (changes.count) grid_print(&grid, &session->out);
    if (changes.count > limit) screen_more(&session->out, changes.count - limit);
}

static void write_effect(Document *json, const ChangeEffect *effect) {
    document_open_object(json, NULL);
    document_text(json, "tier", effect->tier);
    document_text(json, "action", effect->action);
    document_flag(json, "canary", effect->is_canary);
    document_integer(json, "tables", effect->tables);
    document_integer(json, "runs", effect->runs);
    document_integer(json, "gaining_runs", effect->gaining_runs);
    document_integer(json, "failed_runs", effect->failed_runs);
    document_integer(json, "cpu_ms", effect->cpu_ms);
    document_text(json, "figure", effect->figure);
    document_known_count(json, "before", effect->figure ? effect->before : -1);
    document_known_count(json, "after", effect->figure ? effect->after : -1);
    document_close(json);
}

static const char *describe_gain(const ChangeEffect *effect, Arena *arena) {
    if (!effect->figure || !effect->before) return NULL;
    return arena_printf(arena, "%.0f%%: %s to %s %s",
                        100.0 * (double)(effect->before - effect->after) / (double)effect->before,
                        count_format((uint64_t)effect->before).text,
                        count_format((uint64_t)effect->after).text, display_words(effect->figure, arena));
}

static void print_effects(Session *session, ChangeEffects effects) {
    Arena *arena = &session->arena;
    Grid grid = grid_new(arena, "llrrrroe");
    GRID_HEADER(&grid, "tier", "action", "tables", "runs", "gained", "failed", "CPU", "gain");
    for (size_t i = 0; i < effects.count; i++) {
        const ChangeEffect *effect = &effects.items[i];
        GRID_ROW(&grid, effect->is_canary ? arena_printf(arena, "%s canary", effect->tier) : effect->tier,
                 effect->action, count_format((uint64_t)effect->tables).text,
                 count_format((uint64_t)effect->runs).text, count_format((uint64_t)effect->gaining_runs).text,
                 count_format((uint64_t)effect->failed_runs).text, duration_format(effect->cpu_ms).text,
                 describe_gain(effect, arena));
    }
    screen_newline(&session->out);
    if (effects.count)
        grid_print(&grid, &session->out);
    else
        screen_line(&session->out, STYLE_FAINT, "  No run followed it.");
}

static bool find_differences(Session *session, const ConfigChange *change, Arena *arena, FormChanges *out,
                             Error *err) {
    const char *before, *after;
    *out = (FormChanges){0};
    return !change->previous || (configs_form(session->state, change->previous, arena, &before, err) &&
                                 configs_form(session->state, change->config, arena, &after, err) &&
                                 config_form_diff(before, after, arena, out, err));
}

typedef struct {
    const char *tier;
    CanaryJudgement judgement;
    const char *advice;  // NULL once the file has changed again.
} Trial;
typedef LIST(Trial) Trials;

// A verdict rests on all of its tier's runs, whichever of them are selected.
static bool judge_canaries(Session *session, const ConfigChange *change, bool is_in_force,
                           const char *only_tier, Arena *arena, Trials *out, Error *err) {
    *out = (Trials){0};
    const char *form;
    TextList tiers;
    if (!configs_form(session->state, change->config, arena, &form, err) ||
        !config_form_canaries(form, arena, &tiers, err))
        return false;
    for (size_t i = 0; i < tiers.count; i++) {
        if (only_tier && strcmp(only_tier, tiers.items[i]) != 0) continue;
        TrialDays days;
        if (!configs_trial(session->state, change->number, tiers.items[i], arena, &days, err)) return false;
        CanaryJudgement judgement = canary_judge(days, arena);
        LIST_PUSH(arena, out,
                  (Trial){tiers.items[i], judgement, is_in_force ? canary_advice(judgement.verdict) : NULL});
    }
    return true;
}

static void write_trials(Document *json, Trials trials) {
    document_open_array(json, "canaries");
    for (size_t i = 0; i < trials.count; i++) {
        const Trial *trial = &trials.items[i];
        document_open_object(json, NULL);
        document_text(json, "tier", trial->tier);
        document_text(json, "verdict", canary_verdict_name(trial->judgement.verdict));
        document_text(json, "finding", trial->judgement.finding);
        document_text(json, "advice", trial->advice);
        document_close(json);
    }
    document_close(json);
}

static void print_trials(const Screen *out, Trials trials) {
    for (size_t i = 0; i < trials.count; i++) {
        const Trial *trial = &trials.items[i];
        CanaryVerdict verdict = trial->judgement.verdict;
        screen_newline(out);
        screen_line(out,
                    verdict == CANARY_STEADY_GAIN ? STYLE_GOOD
                    : verdict == CANARY_NO_GAIN   ? STYLE_WARNING
                                                  : STYLE_PLAIN,
                    "  Canary of %s: %s", trial->tier, canary_verdict_title(verdict));
        screen_line(out, STYLE_PLAIN, "    %s", trial->judgement.finding);
        if (trial->advice) screen_line(out, STYLE_PLAIN, "    %s", trial->advice);
    }
}

static void write_change(Session *session, const ConfigChange *change, FormChanges differences,
                         ChangeEffects effects, Trials trials) {
    Document *json = session->json;
    document_open_object(json, NULL);
    document_integer(json, "config_change", change->number);
    records_write_time(json, "seen_ms", change->seen_ms);
    document_text(json, "path", change->path);
    document_text(json, "config", change->config);
    document_text(json, "previous_config", change->previous);
    write_differences(json, differences);
    document_open_array(json, "runs");
    for (size_t i = 0; i < effects.count; i++) write_effect(json, &effects.items[i]);
    document_close(json);
    write_trials(json, trials);
    document_close(json);
}

static void print_change(Session *session, const ConfigChange *change, FormChanges differences,
                         ChangeEffects effects, Trials trials) {
    Arena *arena = &session->arena;
    screen_heading(&session->out,
                   arena_printf(arena, "%s UTC: %s %s %s", display_time(change->seen_ms, arena), change->path,
                                change->previous ? "became" : "was first seen, as", change->config));
    config_show_differences(session, differences, DIFFERENCES_SHOWN_MAX);
    print_effects(session, effects);
    print_trials(&session->out, trials);
}

static bool is_last_at_its_path(ConfigChanges changes, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (strcmp(changes.items[i].path, changes.items[index].path) == 0) return false;
    return true;
}

static bool show_change(Session *session, ConfigChanges changes, size_t index, Selection selection,
                        Error *err) {
    const ConfigChange *change = &changes.items[index];
    Arena scratch = {.budget = &session->budget};
    FormChanges differences;
    ChangeEffects effects;
    Trials trials;
    bool ok = find_differences(session, change, &scratch, &differences, err) &&
              configs_effects(session->state, change->number, selection, &scratch, &effects, err) &&
              judge_canaries(session, change, is_last_at_its_path(changes, index), selection.tier, &scratch,
                             &trials, err);
    if (ok) (session->json ? write_change : print_change)(session, change, differences, effects, trials);
    arena_free(&scratch);
    return ok;
}

bool config_show_history(Session *session, Selection selection, Error *err) {
    ConfigChanges changes;
    if (!configs_changes(session->state, &session->arena, &changes, err)) return false;
    size_t shown = session->arguments.all ? changes.count : MIN(changes.count, CHANGES_SHOWN_MAX);
    session_print_state(session);
    if (session->json) document_open_array(session->json, "changes");
    for (size_t i = 0; i < shown; i++)
        if (!show_change(session, changes, i, selection, err)) return false;
    if (session->json) {
        document_close(session->json);
        document_count(session->json, "total_changes", changes.count);
    } else if (!changes.count) {
        screen_line(&session->out, STYLE_PLAIN, "No configuration is on record.");
    } else if (shown < changes.count) {
        screen_line(&session->out, STYLE_FAINT, "and %s; --all lists all",
                    display_count(changes.count - shown, "older change", &session->arena));
    }
    return true;
}
