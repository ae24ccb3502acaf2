// What the scheduler tells of its decisions and its load.
#include <math.h>

#include "base/units.h"
#include "policy/scheduler_parts.h"

#define FADING_MS HOURS_MS(24)
#define CAPACITY_EVIDENCE_MS HOURS_MS(6)  // Less than this may be a burst.

const char *stage_name(Stage stage) {
    static const char *const NAMES[] = {"idle",    "queued", "running",  "waiting", "awaiting_approval",
                                        "blocked", "paused", "opted_out"};
    return NAMES[stage];
}

// What does not fit is cut between code points.
static void append(ReasonText *reason, const char *separator, const char *text) {
    size_t used = strlen(reason->text), size = strlen(text);
    if (used + strlen(separator) >= sizeof reason->text) return;
    char *end = stpcpy(reason->text + used, separator);
    size_t kept = MIN(size, sizeof reason->text - 1 - (size_t)(end - reason->text));
    while (kept && kept < size && ((uint8_t)text[kept] & 0xC0) == 0x80) kept--;
    memcpy(end, text, kept);
    end[kept] = 0;
}

ReasonText verdict_text(const Verdict *verdict) {
    ReasonText reason = {""};
    uint64_t figure = (uint64_t)verdict->figure;
    append(&reason, "", verdict->why);
    if (figure)
        append(&reason, ": ", (verdict->figure_is_bytes ? size_format(figure) : count_format(figure)).text);
    return reason;
}

static const char *queued_for(const Scheduler *scheduler, const Chore *chore) {
    const Shares *shares = &scheduler->shares;
    if (chore->ward->running) return "it waits for the table's other job";
    if (!shares_has_storage(shares, chore)) return "it waits for expiry to free extra storage";
    if (shares_has_room(shares, LANE_BULK, false) &&
        !shares_has_room(shares, LANE_BULK, chore_commits(chore)))
        return "it waits for the budget of commits";
    return "it waits for its turn";
}

static Decision decide(const Scheduler *scheduler, const Chore *chore, int64_t now_ms) {
    const Ward *ward = chore->ward;
    Chore judged = *chore;
    if (ward->running != chore) judged.verdict = scheduler_judge(scheduler, chore, now_ms);
    Decision decision = {judged.verdict.stage, verdict_text(&judged.verdict), judged.verdict.next_ms,
                         (int)MIN(chore->record.failures + chore->record.conflicts, INT32_MAX),
                         chore->record.success_ms};
    if (ward->running == chore) {
        decision.stage = STAGE_RUNNING;
        decision.next_ms = 0;
    } else if (decision.stage == STAGE_QUEUED) {
        append(&decision.reason, "; ", queued_for(scheduler, &judged));
        decision.next_ms = now_ms;
    } else if (decision.stage == STAGE_WAITING || decision.stage == STAGE_BLOCKED) {
        const Chore *failed = decision.failures ? chore : &ward->chores[CHORE_SAMPLE];
        if (failed->record.cause) append(&decision.reason, "; ", cause_name((Cause)failed->record.cause));
        if (failed->message) append(&decision.reason, failed->record.cause ? ": " : "; ", failed->message);
        const Domain *domain = outage_of(ward);
        if (domain && !decision.next_ms && decision.stage == STAGE_WAITING)
            decision.next_ms = domain->probe_at_ms;
    }
    return decision;
}

bool scheduler_status(const Scheduler *scheduler, const char *table, int64_t now_ms, TableStatus *out) {
    const Ward *ward = scheduler_find(scheduler, table);
    if (!ward) return false;
    out->is_degraded = ward->is_degraded;
    out->is_paused = ward->record.is_paused || ward->sample.is_paused;
    out->sample = ward->has_sample ? &ward->sample : NULL;
    out->sampling = decide(scheduler, &ward->chores[CHORE_SAMPLE], now_ms);
    for (int kind = 0; kind < ACTION_COUNT; kind++)
        out->actions[kind] = decide(scheduler, &ward->chores[kind], now_ms);
    return true;
}

static int64_t gravity(const Decision *decision) {
    return decision->failures + (decision->stage == STAGE_BLOCKED && decision->failures ? INT32_MAX : 0L);
}

const Decision *status_worst(const TableStatus *status, const char **name) {
    const Decision *worst = &status->sampling;
    *name = "sample";
    for (Action action = 0; action < ACTION_COUNT; action++) {
        if (gravity(&status->actions[action]) <= gravity(worst)) continue;
        worst = &status->actions[action];
        *name = action_name(action);
    }
    return worst;
}

static double faded(int64_t span_ms) {
    return exp(-(double)MAX(span_ms, 0) / (double)FADING_MS);
}

void fading_add(Fading *fading, double amount, int64_t now_ms) {
    fading->sum = fading->sum * faded(now_ms - fading->at_ms) + amount;
    fading->at_ms = now_ms;
}

static double per_second(const Scheduler *scheduler, Fading fading, int64_t now_ms) {
    double seconds = (1 - faded(now_ms - scheduler->created_ms)) * (double)FADING_MS / 1000;
    fading_add(&fading, 0, now_ms);
    return seconds > 0 ? MAX(fading.sum, 0) / seconds : 0;
}

SchedulerLoad scheduler_load(const Scheduler *scheduler, int64_t now_ms) {
    const Shares *shares = &scheduler->shares;
    SchedulerLoad load = {
        .budgets = shares->budgets,
        .in_use = shares->in_use,
        .tables = scheduler->tables,
        .degraded_tables = scheduler->degraded_tables,
        .running_jobs = scheduler->running.count,
        .queued_jobs = scheduler->ranking.count,
        .started_jobs = scheduler->started_jobs,
        .backlog_bytes = scheduler->backlog_bytes,
        .arriving_bytes_per_second = per_second(scheduler, scheduler->arrived_bytes, now_ms),
        .paid_bytes_per_second = per_second(scheduler, scheduler->paid_bytes, now_ms),
        .payable_bytes_per_second = shares_payable_bytes_per_second(shares),
    };
    load.in_use.extra_storage_bytes += shares->held_bytes;
    for (size_t i = 0; i < shares->cooling.count; i++)
        if (shares->cooling.items[i].until_ms <= now_ms)
            load.in_use.commits_per_minute -= shares->cooling.items[i].commits_per_minute;
    for (size_t i = 0; i < scheduler->domains.in_doubt.count; i++)
        load.outages += scheduler->domains.in_doubt.items[i]->failed_probes > 0;
    load.is_over_capacity =
        now_ms - scheduler->created_ms >= CAPACITY_EVIDENCE_MS &&
        load.arriving_bytes_per_second > MAX(load.payable_bytes_per_second, load.paid_bytes_per_second);
    return load;
}
