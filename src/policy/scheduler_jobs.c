// Starting jobs, and taking in their results.
#include <stdio.h>

#include "policy/scheduler_parts.h"

#define START_GAP_MS 50
#define DOUBLINGS_MAX 6

static void wake_parked(Scheduler *scheduler, Domain *domain, int64_t now_ms) {
    outage_end(&scheduler->domains, domain, now_ms);
    for (size_t i = 0; i < domain->parked.count; i++) {
        if (scheduler->is_one_pass) domain->parked.items[i]->not_before_ms = 0;
        scheduler_review(scheduler, domain->parked.items[i], now_ms);
    }
    domain->parked.count = 0;
}

static void launch(Scheduler *scheduler, RunningJob run, int64_t now_ms, ScheduledJob *job) {
    Occasion occasion = scheduler_occasion(scheduler, now_ms);
    shares_take(&scheduler->shares, run.chore, run.lane, &occasion, job);
    run.id = job->id = ++scheduler->started_jobs;
    run.share = job->share;
    run.bytes_max = job->bytes_max;
    run.started_ms = now_ms;
    run.ends_with_window =
        run.chore && job->kind == JOB_ACTION &&
        windows_close_at(&run.chore->ward->profile.windows, now_ms) - now_ms == job->time_max_ms;
    LIST_PUSH(&scheduler->arena, &scheduler->running, run);
    scheduler->next_start_ms = scheduler->is_one_pass ? 0 : now_ms + START_GAP_MS;
}

static bool probe_lane(const Scheduler *scheduler, LaneKind *out) {
    *out = shares_has_room(&scheduler->shares, LANE_QUICK, false) ? LANE_QUICK : LANE_BULK;
    return shares_has_room(&scheduler->shares, *out, false);
}

static bool start_probe(Scheduler *scheduler, int64_t now_ms, ScheduledJob *out) {
    LaneKind lane;
    Domain *domain;
    while ((domain = outage_next_probe(&scheduler->domains, scheduler->is_one_pass)) &&
           domain->probe_at_ms <= now_ms && probe_lane(scheduler, &lane)) {
        Ward *witness = outage_pick_witness(domain);
        if (!witness) {
            wake_parked(scheduler, domain, now_ms);
            continue;
        }
        *out = (ScheduledJob){.kind = domain->kind == DOMAIN_STORE ? JOB_PROBE_STORE : JOB_PROBE_CATALOG,
                              .table = witness->name};
        (void)snprintf(out->reason.text, sizeof out->reason.text, "to learn whether %.200s answers",
                       domain->name);
        domain->is_probing = true;
        launch(scheduler, (RunningJob){.domain = domain, .lane = lane}, now_ms, out);
        return true;
    }
    return false;
}

static void start_chore(Scheduler *scheduler, Pick pick, int64_t now_ms, ScheduledJob *out) {
    Chore *chore = pick.chore;
    Ward *ward = chore->ward;
    *out = (ScheduledJob){.kind = JOB_SAMPLE, .table = ward->name, .reason = verdict_text(&chore->verdict)};
    if (chore->kind == CHORE_SAMPLE) {
        ward->record.wants_sample = false;
    } else {
        out->kind = JOB_ACTION;
        out->action = (Action)chore->kind;
    }
    RunningJob run = {.chore = chore,
                      .lane = pick.lane,
                      .verdict = chore->verdict,
                      .is_dry = out->kind == JOB_ACTION && ward->profile.modes[out->action] == MODE_OBSERVE,
                      .changes = ward->record.changes,
                      .revision = ward->record.revision};
    launch(scheduler, run, now_ms, out);
    ranking_charge(&scheduler->ranking, pick);
    ward->running = chore;
    chore->has_run = true;
    chore->due_since_ms = 0;
    scheduler_review(scheduler, ward, now_ms);
}

bool scheduler_next(Scheduler *scheduler, int64_t now_ms, ScheduledJob *out) {
    scheduler->now_ms = now_ms;
    shares_advance(&scheduler->shares, now_ms);
    for (OrderedNode *timer; (timer = ordered_first(&scheduler->timers)) && timer->major <= now_ms;)
        scheduler_review(scheduler, timer->owner, now_ms);
    if (now_ms < scheduler->next_start_ms) return false;
    if (start_probe(scheduler, now_ms, out)) return true;
    for (Pick pick; (pick = ranking_pick(&scheduler->ranking, &scheduler->shares, now_ms)).chore;) {
        // Tables leave the queues for an outage only when their turn comes.
        if (outage_of(pick.chore->ward)) {
            scheduler_review(scheduler, pick.chore->ward, now_ms);
            continue;
        }
        start_chore(scheduler, pick, now_ms, out);
        return true;
    }
    return false;
}

// A refusal is an answer too.
static void finish_probe(Scheduler *scheduler, Domain *domain, const JobResult *result, int64_t now_ms) {
    bool is_silent =
        result->end == END_TIMED_OUT || result->end == END_CRASHED ||
        (result->end == END_FAILED && (result->cause == CAUSE_STORAGE || result->cause == CAUSE_CANCELLED));
    domain->is_probing = false;
    if (is_silent)
        outage_confirm(domain, now_ms);
    else
        wake_parked(scheduler, domain, now_ms);
}

static void finish_sample(Scheduler *scheduler, const RunningJob *run, const JobResult *result,
                          int64_t now_ms) {
    Ward *ward = run->chore->ward;
    WardRecord *record = &ward->record;
    if (result->end != END_DONE) {
        record->wants_sample = true;
        return;
    }
    // A first sample finds a backlog, which did not arrive just now.
    double before = ward->has_sample ? (double)ward->sample.due_bytes - (double)record->paid_bytes : 0;
    bool is_first = !ward->has_sample;
    scheduler_keep_sample(scheduler, ward, result->sample);
    if (!is_first) fading_add(&scheduler->arrived_bytes, (double)ward->sample.due_bytes - before, now_ms);
    scheduler_set_held(scheduler, ward, ward->sample.compaction_held_bytes);
    record->changes = MAX(record->changes - run->changes, 0);
    record->first_change_ms = record->changes ? run->started_ms : 0;
    record->paid_bytes = record->is_unsettled = 0;
    run->chore->record.started_ms = run->started_ms;
    for (int kind = 0; kind < ACTION_COUNT; kind++) ward->chores[kind].record.is_spent = false;
    if (!ward->sample.active_debt_files) ward->chores[ACTION_COMPACT].record.has_backlog = false;
}

static bool may_have_committed_unseen(const RunningJob *run, const JobResult *result) {
    return !run->is_dry && (result->end == END_CRASHED || result->end == END_TIMED_OUT ||
                            (result->end == END_FAILED && result->cause == CAUSE_COMMIT_UNKNOWN));
}

static void finish_compaction(Scheduler *scheduler, const RunningJob *run, const JobResult *result,
                              int64_t now_ms) {
    Ward *ward = run->chore->ward;
    ChoreRecord *record = &run->chore->record;
    uint64_t rewritten_bytes = MIN(result->rewritten_bytes, (uint64_t)INT64_MAX);
    uint64_t held_bytes = may_have_committed_unseen(run, result)
                              ? MAX(rewritten_bytes, run->share.extra_storage_bytes)
                              : rewritten_bytes;
    scheduler_set_held(scheduler, ward, sum_capped(ward->record.held_bytes, (int64_t)held_bytes));
    ward->record.paid_bytes = sum_capped(ward->record.paid_bytes, (int64_t)rewritten_bytes);
    fading_add(&scheduler->paid_bytes, (double)rewritten_bytes, now_ms);
    if (run->lane == LANE_BULK && result->end == END_DONE)
        shares_measure(&scheduler->shares, rewritten_bytes, now_ms - run->started_ms);
    bool was_capped = run->bytes_max < run->verdict.rewrite_bytes;
    record->has_backlog = result->gain && (was_capped || result->end != END_DONE);
    // A partition that must be rewritten whole may not have fitted.
    if (result->end == END_DONE && was_capped && !result->gain)
        record->doublings = MIN(record->doublings + 1, DOUBLINGS_MAX);
    else if (result->end == END_DONE && !was_capped)
        record->doublings = 0;
}

static void finish_action(Scheduler *scheduler, const RunningJob *run, const JobResult *result,
                          int64_t now_ms) {
    Ward *ward = run->chore->ward;
    ChoreRecord *record = &run->chore->record;
    if (result->end == END_PAUSED) ward->sample.is_paused = true;
    if (result->end == END_DONE || result->end == END_AWAITING_APPROVAL) record->is_approved = false;
    if (result->end == END_DONE) record->started_ms = run->started_ms;
    if (run->is_dry) {
        if (result->end == END_DONE && run->revision == ward->record.revision)
            record->observed = sum_capped(run->verdict.benefit, 1);
        return;
    }
    record->observed = 0;
    if (run->chore->kind == ACTION_COMPACT) finish_compaction(scheduler, run, result, now_ms);
    if (may_have_committed_unseen(run, result)) ward->record.is_unsettled = true;
    if (result->gain) ward->record.wants_sample = true;
    if (result->gain || result->end == END_DONE) {
        record->is_spent = true;
        record->idle_runs = result->gain ? 0 : record->idle_runs + 1;
    }
}

static void finish_chore(Scheduler *scheduler, const RunningJob *run, JobResult result, int64_t now_ms) {
    Chore *chore = run->chore;
    chore->ward->running = NULL;
    if (chore->ward->is_removed) return;
    if (chore->kind == CHORE_SAMPLE && result.end == END_DONE && !result.sample) result.end = END_CRASHED;
    if (result.end == END_DONE || result.end == END_TIMED_OUT) chore->took_ms = now_ms - run->started_ms;
    if (chore->kind == CHORE_SAMPLE)
        finish_sample(scheduler, run, &result, now_ms);
    else
        finish_action(scheduler, run, &result, now_ms);

    // Neither the window's end nor a profile that has since been replaced is held against the table.
    bool is_excused = (result.end == END_TIMED_OUT && run->ends_with_window) ||
                      (result.end != END_DONE && run->revision != chore->ward->record.revision);
    if (is_excused) result = (JobResult){END_FAILED, .cause = CAUSE_CANCELLED};
    scheduler_record_end(scheduler, chore, &result, now_ms);
    scheduler_review(scheduler, chore->ward, now_ms);
}

void scheduler_finish(Scheduler *scheduler, uint64_t job_id, const JobResult *result, int64_t now_ms) {
    for (size_t i = 0; i < scheduler->running.count; i++) {
        RunningJob run = scheduler->running.items[i];
        if (run.id != job_id) continue;
        scheduler->running.items[i] = scheduler->running.items[--scheduler->running.count];
        shares_return(&scheduler->shares, run.lane, &run.share, now_ms, &scheduler->arena);
        if (run.chore)
            finish_chore(scheduler, &run, *result, now_ms);
        else
            finish_probe(scheduler, run.domain, result, now_ms);
        return;
    }
}

int64_t scheduler_wake_at(const Scheduler *scheduler) {
    const OrderedNode *timer = ordered_first(&scheduler->timers);
    const Domain *domain = outage_next_probe(&scheduler->domains, scheduler->is_one_pass);
    int64_t wake_ms = timer ? timer->major : NEVER_MS;
    if (scheduler->ranking.count) wake_ms = MIN(wake_ms, shares_cooled_at(&scheduler->shares));
    if ((scheduler->ranking.count || domain) && scheduler->next_start_ms > scheduler->now_ms)
        wake_ms = MIN(wake_ms, scheduler->next_start_ms);
    // A probe that is overdue waits for a job's end.
    if (domain && domain->probe_at_ms > scheduler->now_ms) wake_ms = MIN(wake_ms, domain->probe_at_ms);
    return wake_ms;
}

bool scheduler_is_done(const Scheduler *scheduler) {
    return scheduler->is_one_pass && !scheduler->running.count &&
           !ranking_has_work(&scheduler->ranking, &scheduler->shares);
}
