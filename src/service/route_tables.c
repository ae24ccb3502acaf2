#include "service/route_tables.h"

#include <stdlib.h>

#include "service/route_control.h"
#include "state/samples.h"

#define HISTORY_DEFAULT_MS ((int64_t)30 * 24 * 3600 * 1000)
enum { STRETCH_TABLES = 128, PAGE_TABLES_DEFAULT = 100, PAGE_TABLES_MAX = 500 };

void tables_each(Board *board, BoardTableVisitor *visit, void *context) {
    const Config *config = board_hold_config(board);
    Arena scratch = {0};
    for (size_t first = 0, total = 1; first < total; first += STRETCH_TABLES) {
        arena_reset(&scratch);
        BoardTables tables = {0};
        total = board_tables(board, first, STRETCH_TABLES, &scratch, &tables);
        for (size_t i = 0; i < tables.count; i++) visit(context, &tables.items[i], config, &scratch);
    }
    arena_free(&scratch);
    board_release_config(board, config);
}

const Profile *tables_profile(const BoardTable *table, const Config *config) {
    const ConfigCatalog *catalog = table->catalog ? config_catalog(config, table->catalog) : NULL;
    TableName name = {catalog ? catalog->key : NULL, table->name, table->location};
    return &config_find(config, name).terms->profile;
}

static json_object *set_stage(json_object *object, const char *key, const Decision *decision) {
    json_object *entry = json_set_object(object, key);
    json_set_text(entry, "stage", stage_name(decision->stage));
    json_set_text(entry, "reason", decision->reason.text);
    json_set_time(entry, "next_ms", decision->next_ms);
    json_set_integer(entry, "failures", decision->failures);
    json_set_time(entry, "last_success_ms", decision->last_success_ms);
    return entry;
}

// `attainment` may be NULL.
static void set_table(json_object *object, const BoardTable *table, const Profile *profile,
                      const Attainment *attainment, Arena *arena) {
    const TableStatus *status = &table->status;
    const Sample *sample = status->sample;
    Promises promises = promises_of(profile);
    json_set_text(object, "id", table->id);
    json_set_text(object, "catalog", table->catalog);
    json_set_text(object, "name", table->name);
    json_set_text(object, "tier", table->tier);
    json_set_text(object, "owner", table->owner);
    json_set_text(object, "format", table->format);
    json_set_text(object, "location", table->location);
    json_set_flag(object, "degraded", status->is_degraded);
    json_set_flag(object, "paused", status->is_paused);
    json_set_flag(object, "breached", sample && objectives_are_breached(table->aged, &promises));
    json_object_object_add(object, "indicators", sample ? sample_encode(sample) : NULL);
    json_object_object_add(object, "objectives",
                           sample ? objectives_encode(table->aged, &promises, attainment, arena) : NULL);
    json_object_object_add(object, "diagnoses",
                           diagnoses_encode(sample ? diagnose(sample, &promises, arena) : (Diagnoses){0}));
    set_stage(object, "sampling", &status->sampling);
    json_object *actions = json_set_object(object, "actions");
    for (Action action = 0; action < ACTION_COUNT; action++) {
        char *key = arena_strdup(arena, action_name(action));
        for (char *gap = key; (gap = strpbrk(gap, "- "));) *gap = '_';
        json_object *entry = set_stage(actions, key, &status->actions[action]);
        json_set_text(entry, "action", action_name(action));
        json_set_text(entry, "mode", mode_name(profile->modes[action]));
    }
}

// Of a table that passes the filters. It is sorted by the one of `text` and `number` that is set.
typedef struct {
    const char *id, *text;
    int64_t number;
} Ranked;

typedef struct {
    json_object *parameters;
    const char *sort;
    Arena *arena;
    LIST(Ranked) tables;
} Search;

static bool sorts_by_text(const char *sort, const BoardTable *table, const char **out) {
    const Property texts[] = {{"id", table->id},
                              {"name", table->name},
                              {"tier", table->tier},
                              {"owner", table->owner},
                              {"format", table->format}};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *out = texts[i].value ? texts[i].value : "";
        if (strcmp(texts[i].key, sort) == 0) return true;
    }
    *out = "";
    return false;
}

static bool sorts_by_indicator(const char *sort, const Sample *sample, int64_t *out) {
    json_object *indicators = sample_encode(sample);
    bool is_known = json_integer(indicators, sort, out);
    json_object_put(indicators);
    return is_known;
}

static bool passes_text(const Search *search, const char *key, const char *text) {
    const char *wanted = json_text(search->parameters, key);
    return !wanted || (text && strcmp(wanted, text) == 0);
}

static bool passes_flag(const Search *search, const char *key, bool flag) {
    return !json_member(search->parameters, key) || json_flag(search->parameters, key) == flag;
}

static bool passes_names(const Search *search, const BoardTable *table) {
    const char *pattern = json_text(search->parameters, "match"),
               *part = json_text(search->parameters, "search");
    const char *const names[] = {table->id, table->name, table->location};
    bool matches = !pattern, holds = !part || (table->owner && strcasestr(table->owner, part));
    for (size_t i = 0; i < COUNT_OF(names) && names[i]; i++) {
        matches = matches || strcmp(pattern, names[i]) == 0 || match_name(pattern, names[i], false);
        holds = holds || strcasestr(names[i], part);
    }
    return matches && holds;
}

static bool passes_objectives(const Search *search, const BoardTable *table, const Config *config) {
    if (!json_member(search->parameters, "breached")) return true;
    Promises promises = promises_of(tables_profile(table, config));
    return passes_flag(search, "breached", table->aged && objectives_are_breached(table->aged, &promises));
}

static void rank_table(void *context, const BoardTable *table, const Config *config, Arena *scratch) {
    (void)scratch;
    Search *search = context;
    if (!passes_text(search, "tier", table->tier) || !passes_text(search, "owner", table->owner) ||
        !passes_flag(search, "degraded", table->status.is_degraded) ||
        !passes_flag(search, "paused", table->status.is_paused) || !passes_names(search, table) ||
        !passes_objectives(search, table, config))
        return;
    Ranked ranked = {arena_strdup(search->arena, table->id), .number = -1};
    if (!sorts_by_text(search->sort, table, &ranked.text) && table->status.sample)
        sorts_by_indicator(search->sort, table->status.sample, &ranked.number);
    ranked.text = arena_strdup(search->arena, ranked.text);
    LIST_PUSH(search->arena, &search->tables, ranked);
}

// Equals stay in the order of their ids, whichever way the rest goes.
static int compare_ranks(const void *left, const void *right, void *is_descending) {
    const Ranked *a = left, *b = right;
    int order =
        a->number != b->number ? (a->number > b->number) - (a->number < b->number) : strcmp(a->text, b->text);
    if (!order) return strcmp(a->id, b->id);
    return (order > 0) == *(bool *)is_descending ? -1 : 1;
}

static bool check_search(const Search *search, int64_t limit, Error *err) {
    const char *text;
    int64_t number;
    if (limit > PAGE_TABLES_MAX)
        return error_set(err, CAUSE_INVALID, "limit must be %d at most", PAGE_TABLES_MAX);
    if (sorts_by_text(search->sort, &(BoardTable){0}, &text) ||
        sorts_by_indicator(search->sort, &(Sample){0}, &number))
        return true;
    error_set(err, CAUSE_INVALID, "cannot sort by \"%.100s\"", search->sort);
    return error_hint(err, "use id, name, tier, owner, format, or a number among the indicators");
}

bool route_tables(ApiRequest *request, Error *err) {
    Board *board = request->shared->board;
    json_object *parameters = request->parameters;
    const char *sort = json_text(parameters, "sort");
    Search search = {parameters, sort ? sort : "id", .arena = &request->arena};
    int64_t limit = json_object_get_int64(json_member(parameters, "limit"));
    size_t offset = (size_t)json_object_get_int64(json_member(parameters, "offset"));
    if (!check_search(&search, limit, err)) return false;
    tables_each(board, rank_table, &search);
    bool is_descending = json_flag(parameters, "descending");
    if (search.tables.count)
        qsort_r(search.tables.items, search.tables.count, sizeof(Ranked), compare_ranks, &is_descending);

    json_object *body = json_object_new_object(), *page = json_set_array(body, "tables");
    json_set_integer(body, "total_tables", (int64_t)search.tables.count);
    const Config *config = board_hold_config(board);
    size_t end = MIN(search.tables.count, offset + (limit ? (size_t)limit : PAGE_TABLES_DEFAULT));
    for (size_t i = offset; i < end; i++) {
        BoardTable table;
        if (board_find(board, search.tables.items[i].id, &request->arena, &table))
            set_table(json_push_object(page), &table, tables_profile(&table, config), NULL, &request->arena);
    }
    board_release_config(board, config);
    return request_reply_json(request, body);
}

typedef struct {
    TableId table;
    int64_t since_ms, window_from_ms;
    Arena *arena;
    Series series;
    Attainment attainment[OBJECTIVE_COUNT];
} Past;

static bool recall_past(State *state, void *context, Error *err) {
    Past *past = context;
    return samples_series(state, past->table, past->since_ms, past->arena, &past->series, err) &&
           samples_attainment(state, past->table, past->window_from_ms, NULL, past->attainment, err);
}

static json_object *encode_in_full(const BoardTable *table, const Profile *profile, const Past *past) {
    json_object *body = json_object_new_object();
    set_table(body, table, profile, past->attainment, past->arena);
    json_set_flag(body, "canary", profile->is_canary);
    json_object *values = json_set_object(body, "profile"), *samples = json_set_array(body, "samples");
    EACH_KEY (key) {
        json_set_text(values, key->name, key_text(key, profile, past->arena));
    }
    for (size_t i = 0; i < past->series.count; i++)
        json_object_array_add(samples, sample_encode(&past->series.items[i]));
    return body;
}

bool route_table(ApiRequest *request, Error *err) {
    Board *board = request->shared->board;
    BoardTable table;
    if (!request_find_table(request, request->segments.table, &table, err)) return false;
    const Config *config = board_hold_config(board);
    const Profile *profile = tables_profile(&table, config);
    int64_t now_ms = env_now_ms(request->shared->env);
    json_object *since = json_member(request->parameters, "since_ms");
    Past past = {table.state_id, now_ms - (since ? json_object_get_int64(since) : HISTORY_DEFAULT_MS),
                 now_ms - profile->attainment_window_ms, .arena = &request->arena};
    bool ok = !table.state_id || request_use_state(request, recall_past, &past, err);
    json_object *body = ok ? encode_in_full(&table, profile, &past) : NULL;
    board_release_config(board, config);
    if (ok) control_encode(request, table.id, body);
    return ok && request_reply_json(request, body);
}
