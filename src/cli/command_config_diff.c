// dredge config diff: what a change of the configuration would do.
#include "cli/command.h"
#include "cli/config_report.h"
#include "cli/records.h"
#include "state/approvals.h"
#include "state/configs.h"

typedef struct {
    const char *title;
    const char *fingerprint;  // NULL if nothing is on record.
    const char *form;
} Baseline;

static Baseline baseline_of(Config *config, const char *title, Arena *arena) {
    Baseline baseline = {title, arena_strdup(arena, config->fingerprint.text),
                         arena_strdup(arena, config->form)};
    config_free(config);
    return baseline;
}

static bool read_baseline(Session *session, const char *path, Baseline *out, Error *err) {
    Config *config;
    if (!config_load(path, -1, &config, err)) return false;
    *out = baseline_of(config, path, &session->arena);
    return true;
}

// A draft has a path of its own, at which nothing was ever recorded.
static bool recall_baseline(Session *session, Baseline *out, Error *err) {
    Arena *arena = &session->arena;
    ConfigChanges changes = {0};
    if (session->state && !configs_changes(session->state, arena, &changes, err)) return false;
    if (!changes.count) {
        Config *empty;
        if (!config_parse(slice_of_text("{}"), session->config->path, &empty, err)) return false;
        *out = baseline_of(empty, "the defaults, since no configuration is on record", arena);
        out->fingerprint = NULL;
        return true;
    }
    const ConfigChange *last = changes.items;
    for (size_t i = changes.count; i-- > 0;)
        if (strcmp(changes.items[i].path, session->config->path) == 0) last = &changes.items[i];
    *out = (Baseline){
        arena_printf(arena, "%s as recorded at %s UTC", last->path, display_time(last->seen_ms, arena)),
        .fingerprint = last->config};
    return configs_form(session->state, last->config, arena, &out->form, err);
}

static bool find_voided(Session *session, ApprovalList *out, Error *err) {
    *out = (ApprovalList){0};
    if (session->state && !approvals_list(session->state, (Selection){0}, false, &session->arena, out, err))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        const Approval *plan = &out->items[i];
        Assignment next = config_find(
            session->config, (TableName){plan->table.catalog, plan->table.name, plan->table.location});
        if (!plan->proposal.profile ||
            strcmp(plan->proposal.profile, profile_fingerprint(&next.terms->profile).text) != 0)
            out->items[kept++] = *plan;
    }
    out->count = kept;
    return true;
}

static void write_diff(Session *session, const Baseline *baseline, FormChanges changes, ApprovalList voided) {
    Document *json = session->json;
    document_text(json, "previous_config", baseline->fingerprint);
    document_text(json, "config", session->config->fingerprint.text);
    config_show_differences(session, changes, SIZE_MAX);
    document_open_array(json, "voided_plans");
    for (size_t i = 0; i < voided.count; i++) {
        const Approval *plan = &voided.items[i];
        document_open_object(json, NULL);
        document_text(json, "id", plan->id);
        document_text(json, "status", approval_status_name(plan->status));
        document_text(json, "action", plan->proposal.action);
        records_write_table(json, &plan->table);
        document_close(json);
    }
    document_close(json);
}

static void print_diff(Session *session, const Baseline *baseline, FormChanges changes, ApprovalList voided) {
    const Screen *out = &session->out;
    Arena *arena = &session->arena;
    screen_line(out, STYLE_FAINT, "Compared with %s", baseline->title);
    session_print_state(session);
    screen_newline(out);
    config_show_differences(session, changes, SIZE_MAX);
    Grid grid = grid_new(arena, "llle");
    for (size_t i = 0; i < voided.count; i++) {
        const Approval *plan = &voided.items[i];
        GRID_ROW(&grid, records_short_id(plan->id, arena), approval_status_name(plan->status),
                 plan->proposal.action, plan->table.name);
    }
    if (voided.count) screen_heading(out, "Plans that become void");
    grid_print(&grid, out);
    size_t looser = 0;
    for (size_t i = 0; i < changes.count; i++) looser += changes.items[i].is_looser;
    if (changes.count || voided.count) screen_newline(out);
    screen_line(out, looser ? STYLE_WARNING : STYLE_GOOD, "%s, %zu of them looser; %s voided.",
                display_count(changes.count, "difference", arena), looser,
                display_count(voided.count, "plan", arena));
}

static bool run(Session *session, Error *err) {
    const TextList *files = &session->arguments.operands;
    Baseline baseline;
    FormChanges changes;
    ApprovalList voided;
    if (!config_load(files->items[files->count - 1], -1, &session->config, err) ||
        !session_open_state_if_there(session, err) ||
        !(files->count > 1 ? read_baseline(session, files->items[0], &baseline, err)
                           : recall_baseline(session, &baseline, err)) ||
        !config_form_diff(baseline.form, session->config->form, &session->arena, &changes, err) ||
        !find_voided(session, &voided, err))
        return false;
    (session->json ? write_diff : print_diff)(session, &baseline, changes, voided);
    return true;
}

const Command COMMAND_CONFIG_DIFF = {
    .name = "config diff",
    .summary = "show what a change of the configuration would do",
    .description =
        (const char *const[]){
            "Shows which values change for which tables, which become looser, and which stored",
            "plans become void. Without OLD it compares with what the state file last recorded.",
            NULL,
        },
    .examples = (const char *const[]){"dredge config diff dredge.yaml",
                                      "dredge config diff dredge.yaml draft.yaml --json", NULL},
    .option_sets = OPTIONS_GENERAL,
    .operands = "[OLD] NEW",
    .operands_min = 1,
    .operands_max = 2,
    .loads_own_config = true,
    .run = run,
};
