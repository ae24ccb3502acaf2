#include "service/alerts.h"

#include <stdlib.h>

#include "base/units.h"
#include "policy/diagnosis.h"
#include "service/alert_courier.h"
#include "service/alert_text.h"
#include "state/pauses.h"

#define ALARMS_EVERY_MS 1000
#define DISCOVERY_WAIT_MS 30000  // Until its table is known, an alarm would lack the tier and owner.
#define REVIEW_EVERY_MS 60000
#define STATE_RETRY_MS 10000
#define CAPACITY_CALM_MS ((int64_t)60 * 60 * 1000)  // So that a load at the limit does not flap.
#define BACKLOG_GROWTH 1.25

// What was last said of a table, or of the service, and what is firing for it.
typedef struct {
    const char *id, *tier, *owner;
    bool is_listed, is_removed;
    bool is_degraded;
    ReasonText trouble;
    bool has_sample, awaits_sample;
    Sample sample;
    Promises promises;

    int64_t started_ms[ALERT_KIND_END];  // 0 unless it is firing.
    int64_t degraded_debt_files;         // The figure of ALERT_DEGRADED.
} Watch;

struct Alerts {
    Env *env;
    Board *board;
    State *state;
    Courier *courier;
    Arena arena, scratch;
    const char *config_path;
    bool has_webhook;
    Map watches;        // By id.
    Map catalog_names;  // By key.
    Map texts;          // One copy of each tier, owner and catalog name.
    bool has_all_tables;
    int64_t pause_serial;
    int64_t alarms_at_ms, review_at_ms, state_retry_at_ms, over_capacity_ms;
};

static const char *kept_text(Alerts *alerts, const char *text) {
    return text ? (const char *)map_insert(&alerts->texts, slice_of_text(text), NULL)->key.data : NULL;
}

static Watch *watch_of(Alerts *alerts, const char *id) {
    MapEntry *entry = map_insert(&alerts->watches, slice_of_text(id), NULL);
    if (!entry->pointer) {
        Watch *watch = entry->pointer = ARENA_NEW(&alerts->arena, Watch, 1);
        watch->id = (const char *)entry->key.data;
    }
    return entry->pointer;
}

static void remember(Watch *watch, const FiringAlert *alert) {
    watch->started_ms[alert->kind] = alert->started_ms;
    if (alert->kind == ALERT_DEGRADED) watch->degraded_debt_files = alert->figure;
}

// Nothing is remembered of what could not be recorded, so a later review makes the change again.
static bool announce(Alerts *alerts, Watch *watch, AlertNotice notice) {
    if (env_now_ms(alerts->env) < alerts->state_retry_at_ms) return false;
    Arena *scratch = &alerts->scratch;
    notice.tier = watch->tier;
    notice.owner = watch->owner;
    const char *table = *watch->id ? watch->id : NULL, *line = alert_line(&notice, scratch);
    const char *message = alerts->has_webhook ? alert_json(&notice, scratch) : NULL;
    bool is_firing = !notice.ended_ms, is_news;
    Error err;
    if (!firing_change(alerts->state, alerts->config_path, &notice.alert, is_firing, message, &is_news,
                       &err)) {
        board_log(alerts->board, LOG_ERROR_LEVEL, "alert_unrecorded", table,
                  arena_printf(scratch, "%s; %s", line, err.message));
        alerts->review_at_ms = alerts->state_retry_at_ms = env_now_ms(alerts->env) + STATE_RETRY_MS;
        return false;
    }
    remember(watch, is_firing ? &notice.alert : &(FiringAlert){.kind = notice.alert.kind});
    if (!is_news) return true;
    board_log(alerts->board, is_firing ? LOG_WARNING_LEVEL : LOG_INFO_LEVEL,
              is_firing ? "alert_firing" : "alert_resolved", table, line);
    if (message) courier_wake(alerts->courier);
    return true;
}

static bool fire(Alerts *alerts, Watch *watch, AlertKind kind, int64_t figure, const char *summary) {
    FiringAlert alert = {kind, watch->id, env_now_ms(alerts->env), figure};
    return announce(alerts, watch, (AlertNotice){alert, .summary = summary});
}

static bool resolve(Alerts *alerts, Watch *watch, AlertKind kind, const char *summary) {
    FiringAlert alert = {kind, watch->id, watch->started_ms[kind], 0};
    return !alert.started_ms ||
           announce(alerts, watch, (AlertNotice){alert, env_now_ms(alerts->env), .summary = summary});
}

static void judge_degradation(Alerts *alerts, Watch *watch) {
    int64_t debt_files = watch->sample.debt_files;
    if (!watch->is_degraded) {
        resolve(alerts, watch, ALERT_GROWING_BACKLOG, "maintenance works again");
        resolve(alerts, watch, ALERT_DEGRADED, "maintenance works again");
    } else if (!watch->started_ms[ALERT_DEGRADED]) {
        fire(alerts, watch, ALERT_DEGRADED, debt_files, watch->trouble.text);
    } else if (watch->has_sample && debt_files <= watch->degraded_debt_files) {
        resolve(alerts, watch, ALERT_GROWING_BACKLOG, "the debt has fallen back");
    } else if (!watch->started_ms[ALERT_GROWING_BACKLOG] &&
               (double)debt_files > (double)watch->degraded_debt_files * BACKLOG_GROWTH) {
        fire(alerts, watch, ALERT_GROWING_BACKLOG, 0,
             arena_printf(&alerts->scratch,
                          "the debt has grown from %s to %s files since the table was degraded",
                          count_format((uint64_t)watch->degraded_debt_files).text,
                          count_format((uint64_t)debt_files).text));
    }
}

static void judge_log(Alerts *alerts, Watch *watch) {
    bool is_large = watch->sample.log_bytes >= LOG_ALERT_BYTES;
    if (is_large == (watch->started_ms[ALERT_LARGE_LOG] != 0)) return;
    const char *summary = arena_printf(&alerts->scratch, "the Delta log holds %s",
                                       size_format((uint64_t)watch->sample.log_bytes).text);
    if (is_large)
        fire(alerts, watch, ALERT_LARGE_LOG, 0, summary);
    else
        resolve(alerts, watch, ALERT_LARGE_LOG, summary);
}

static void judge_objectives(Alerts *alerts, Watch *watch, int64_t now_ms) {
    Sample sample = sample_as_of(&watch->sample, now_ms);
    Arena *scratch = &alerts->scratch;
    for (Objective objective = 0; objective < OBJECTIVE_COUNT; objective++) {
        AlertKind kind = (AlertKind)(ALERT_OBJECTIVE + objective);
        int64_t breach_ms = objective_breach_ms(objective, &sample, &watch->promises);
        if (breach_ms > now_ms) alerts->review_at_ms = MIN(alerts->review_at_ms, breach_ms);
        bool is_breached = objective_verdict(objective, &sample, &watch->promises) == VERDICT_BREACHED;
        if (is_breached == (watch->started_ms[kind] != 0)) continue;
        const char *summary = arena_printf(scratch, "%s (promised: %s)",
                                           objective_finding(objective, &sample, &watch->promises, scratch),
                                           objective_promise(objective, &watch->promises, scratch));
        if (is_breached)
            fire(alerts, watch, kind, 0, summary);
        else
            resolve(alerts, watch, kind, summary);
    }
}

static void judge(Alerts *alerts, Watch *watch, int64_t now_ms) {
    if (!watch->is_listed && !watch->is_removed && !alerts->has_all_tables) return;
    if (!watch->is_listed || watch->sample.is_opted_out) {
        // The alarm of a failed check stands until the table is resumed.
        for (AlertKind kind = ALERT_DEGRADED; kind < ALERT_KIND_END; kind++)
            resolve(alerts, watch, kind, "the table is no longer looked after");
    } else {
        int64_t alarm_ms = watch->started_ms[ALERT_FAILED_CHECK];
        if (alarm_ms && watch->sample.at_ms > alarm_ms && !watch->sample.is_paused)
            resolve(alerts, watch, ALERT_FAILED_CHECK, "the table is not paused");
        judge_degradation(alerts, watch);
        if (watch->has_sample && !watch->awaits_sample) {
            judge_log(alerts, watch);
            judge_objectives(alerts, watch, now_ms);
        }
    }
    arena_reset(&alerts->scratch);
}

static ReasonText trouble_of(const TableStatus *status, Arena *arena) {
    const char *name;
    const Decision *worst = status_worst(status, &name);
    ReasonText trouble = {""};
    Slice text = slice_of_text(arena_printf(arena, "%s: %s", name, worst->reason.text));
    memcpy(trouble.text, text.data, MIN(text.size, sizeof trouble.text - 1));
    return trouble;
}

void alerts_note_table(Alerts *alerts, const char *id, const Profile *profile, const TableStatus *status) {
    Watch *watch = watch_of(alerts, id);
    watch->is_listed = status != NULL;
    watch->is_removed = !status;
    if (status) {
        watch->tier = kept_text(alerts, profile->tier);
        watch->owner = kept_text(alerts, profile->owner);
        watch->promises = promises_of(profile);
        watch->is_degraded = status->is_degraded;
        if (status->is_degraded) watch->trouble = trouble_of(status, &alerts->scratch);
        watch->has_sample = status->sample != NULL;
        watch->sample = status->sample ? *status->sample : (Sample){0};
        watch->awaits_sample =
            status->sampling.stage == STAGE_QUEUED || status->sampling.stage == STAGE_RUNNING;
    }
    judge(alerts, watch, env_now_ms(alerts->env));
}

// The state has a table as a command named it: by its catalog's key, or by any spelling of its folder.
static Watch *watch_of_pause(Alerts *alerts, const PauseChange *change) {
    Arena *scratch = &alerts->scratch;
    const MapEntry *catalog = map_find(&alerts->catalog_names, slice_of_text(change->catalog));
    const char *id =
        catalog ? arena_printf(scratch, "%s:%s", (const char *)catalog->pointer, change->name) : change->name;
    const char *place = !catalog && strchr(id, '/') ? match_place(id, scratch) : NULL;
    for (size_t i = 0; i < alerts->watches.entries.count; i++) {
        Watch *watch = alerts->watches.entries.items[i].pointer;
        if (!watch->started_ms[ALERT_FAILED_CHECK] && !(change->is_alarm && watch->is_listed)) continue;
        if (strcmp(watch->id, id) == 0 ||
            (place && strchr(watch->id, '/') && strcmp(match_place(watch->id, scratch), place) == 0))
            return watch;
    }
    return change->is_alarm ? watch_of(alerts, id) : NULL;
}

// An alarm's record stays if another host resumes the table, and must not be told again after a restart.
static bool raise_alarm(Alerts *alerts, Watch *watch, const PauseChange *alarm) {
    FiringAlert bookmark = {ALERT_BOOKMARK, "", .figure = alarm->serial};
    bool is_news;
    Error err;
    return fire(alerts, watch, ALERT_FAILED_CHECK, alarm->serial, alarm->reason ? alarm->reason : "") &&
           firing_change(alerts->state, alerts->config_path, &bookmark, true, NULL, &is_news, &err);
}

static bool note_pause(Alerts *alerts, const PauseChange *change) {
    if (change->scope != PAUSE_TABLE || (change->is_paused && !change->is_alarm)) return true;
    Watch *watch = watch_of_pause(alerts, change);
    return !watch || (change->is_alarm ? raise_alarm(alerts, watch, change)
                                       : resolve(alerts, watch, ALERT_FAILED_CHECK, "the table was resumed"));
}

static void find_alarms(Alerts *alerts) {
    PauseChanges changes;
    Error err;
    if (!pauses_since(alerts->state, alerts->pause_serial, &alerts->scratch, &changes, &err)) {
        board_log(alerts->board, LOG_ERROR_LEVEL, "alert_unrecorded", NULL, err.message);
        alerts->alarms_at_ms += REVIEW_EVERY_MS;
        return;
    }
    for (size_t i = 0; i < changes.count && note_pause(alerts, &changes.items[i]); i++)
        alerts->pause_serial = changes.items[i].serial;
}

static void judge_service(Alerts *alerts, const ServiceNews *news, int64_t now_ms) {
    Watch *service = watch_of(alerts, "");
    if (!news->reload_failure)
        resolve(alerts, service, ALERT_RELOAD_FAILED, "the configuration on disk is in force");
    else if (!service->started_ms[ALERT_RELOAD_FAILED])
        fire(alerts, service, ALERT_RELOAD_FAILED, 0, news->reload_failure);

    const SchedulerLoad *load = &news->load;
    if (load->is_over_capacity) alerts->over_capacity_ms = now_ms;
    if (load->is_over_capacity && !service->started_ms[ALERT_OVER_CAPACITY])
        fire(alerts, service, ALERT_OVER_CAPACITY, 0,
             arena_printf(&alerts->scratch, "debt arrives at %s a second, and the budgets can pay %s",
                          size_format((uint64_t)load->arriving_bytes_per_second).text,
                          size_format((uint64_t)load->payable_bytes_per_second).text));
    else if (now_ms - alerts->over_capacity_ms >= CAPACITY_CALM_MS)
        resolve(alerts, service, ALERT_OVER_CAPACITY, "the budgets can pay the debt that arrives");
}

void alerts_note_service(Alerts *alerts, const ServiceNews *news) {
    int64_t now_ms = env_now_ms(alerts->env);
    judge_service(alerts, news, now_ms);
    bool is_newly_complete = news->has_all_tables && !alerts->has_all_tables;
    alerts->has_all_tables = news->has_all_tables;
    if (is_newly_complete || now_ms >= alerts->alarms_at_ms) {
        alerts->alarms_at_ms = now_ms + ALARMS_EVERY_MS;
        find_alarms(alerts);
    }
    if (is_newly_complete || now_ms >= alerts->review_at_ms) {
        alerts->review_at_ms = now_ms + REVIEW_EVERY_MS;
        for (size_t i = 0; i < alerts->watches.entries.count; i++)
            judge(alerts, alerts->watches.entries.items[i].pointer, now_ms);
    }
    arena_reset(&alerts->scratch);
}

void alerts_reconfigure(Alerts *alerts, const Config *config) {
    alerts->has_webhook = config->service.webhook_url != NULL;
    // Backwards, so that of two names for one catalog the first counts.
    for (size_t i = config->catalogs.count; i-- > 0;) {
        const ConfigCatalog *catalog = &config->catalogs.items[i];
        map_insert(&alerts->catalog_names, slice_of_text(catalog->key), NULL)->pointer =
            (void *)kept_text(alerts, catalog->name);
    }
    courier_address(alerts->courier, &config->service);
}

bool alerts_start(Env *env, Board *board, const char *state_path, const Config *config, Alerts **out,
                  Error *err) {
    *out = NULL;
    Alerts *alerts = heap_alloc(sizeof *alerts);
    Map empty = {.arena = &alerts->arena};
    *alerts = (Alerts){env, board, .watches = empty, .catalog_names = empty, .texts = empty};
    alerts->config_path = arena_strdup(&alerts->arena, config->path);
    FiringAlerts firing;
    if (!state_open(env, state_path, &alerts->state, err) ||
        !firing_list(alerts->state, config->path, &alerts->scratch, &firing, err) ||
        !courier_start(env, board, state_path, alerts->config_path, &alerts->courier, err)) {
        alerts_stop(alerts);
        return false;
    }
    for (size_t i = 0; i < firing.count; i++) {
        const FiringAlert *alert = &firing.items[i];
        if (alert->kind == ALERT_BOOKMARK)
            alerts->pause_serial = alert->figure;
        else
            remember(watch_of(alerts, alert->table), alert);
    }
    alerts->alarms_at_ms = env_now_ms(env) + DISCOVERY_WAIT_MS;
    alerts_reconfigure(alerts, config);
    *out = alerts;
    return true;
}

void alerts_drain(Alerts *alerts, int64_t time_max_ms) {
    find_alarms(alerts);
    courier_drain(alerts->courier, time_max_ms);
}

void alerts_stop(Alerts *alerts) {
    if (!alerts) return;
    courier_stop(alerts->courier);
    state_close(alerts->state);
    arena_free(&alerts->scratch);
    arena_free(&alerts->arena);
    free(alerts);
}

AlertCounts alerts_counts(const Alerts *alerts) {
    return courier_counts(alerts->courier);
}
