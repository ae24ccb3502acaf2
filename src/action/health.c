#include "action/health.h"

#include <math.h>

#include "action/manifests.h"
#include "action/pause.h"
#include "action/settle.h"
#include "state/queries.h"
#include "state/samples.h"

// Sums of what metadata claims can be anything.
static int64_t figure(uint64_t amount) {
    return (int64_t)MIN(amount, (uint64_t)INT64_MAX / 8);
}

static void take_files(const Inspection *inspection, Sample *sample) {
    const Census *census = &inspection->census;
    sample->data_files = figure(census->data_files);
    sample->data_bytes = figure(census->data_bytes);
    sample->delete_files = figure(census->delete_files);
    sample->delete_files_per_1000 = figure(census->delete_files * 1000 / MAX(census->data_files, 1));
    sample->small_files = figure(inspection->small_files);
    sample->size_p10_bytes = figure(census->sizes.p10);
    sample->size_p50_bytes = figure(census->sizes.p50);
    sample->size_p90_bytes = figure(census->sizes.p90);
    sample->min_input_files = figure(inspection->thresholds.min_input_files);
    sample->debt_files = figure(inspection->debt_files);
    sample->due_partitions = figure(inspection->due_partitions);
    sample->due_bytes = figure(inspection->work.bytes);
    sample->active_debt_files = figure(inspection->active_debt_files);
    sample->active_due_partitions = figure(inspection->active_due_partitions);
    sample->active_due_bytes = figure(inspection->active_due_bytes);
    sample->debt_since_ms = MIN(inspection->debt_since_ms, sample->at_ms);
    sample->planning_us = sample->planning_typical_us = census->planning_us;
}

static void take_activity(const Activity *activity, Sample *sample) {
    sample->last_write_ms = activity->last_write_ms;
    sample->new_commits = activity->new_commits;
    sample->new_files = activity->new_files;
    sample->new_bytes = activity->new_bytes;
    sample->files_per_100_commits = activity->recent_files * 100 / MAX(activity->recent_commits, 1);
    sample->day_commits = activity->day_commits;
    sample->last_compaction_ms = activity->last_compaction_ms;
    sample->snapshots = activity->listed_versions;
    sample->oldest_snapshot_ms = activity->oldest_listed_ms;
    sample->history_versions = (int64_t)activity->line_ms.count;
    sample->history_since_ms = activity->line_ms.count ? MIN(activity->line_ms.items[0], sample->at_ms) : 0;
    sample->is_history_cut = activity->is_cut;
}

static void take_metadata(Table *table, const ManifestPlan *plan, Arena *arena, Sample *sample) {
    const TableInfo *info = &table->info;
    sample->manifests = census_indicator(info, "manifests");
    sample->manifest_bytes = census_indicator(info, "manifest_bytes");
    sample->metadata_files = census_indicator(info, "metadata_files");
    sample->log_files = census_indicator(info, "log_files");
    sample->log_bytes = census_indicator(info, "log_bytes");
    sample->commits_since_checkpoint = census_indicator(info, "checkpoint_lag_commits");
    sample->checkpoint_bytes = census_indicator(info, "checkpoint_bytes");
    // A regrouping can gain without leaving fewer.
    if (plan->sources.count)
        sample->surplus_manifests = MAX(sample->manifests - figure(plan->expected.manifests), 1);
    CheckpointLag lag;
    Error refusal;
    if (table->ops->checkpoints && table->ops->checkpoints->lag(table, arena, &lag, &refusal))
        sample->checkpoint_interval = lag.interval_commits;
}

// Holders overlap, so their sum would be too much: this is the least that they can keep together.
static int64_t pinned_bytes(const HolderList *holders) {
    uint64_t sole_bytes = 0, shared_bytes = 0;
    for (size_t i = 0; i < holders->count; i++) {
        const Holder *holder = &holders->items[i];
        sole_bytes += holder->sole_bytes;
        shared_bytes = MAX(shared_bytes, holder->pinned_bytes - holder->sole_bytes);
    }
    return figure(sole_bytes + shared_bytes);
}

static void take_holdings(const Holdings *holdings, const Activity *activity, Sample *sample) {
    const Reclaim *versions = &holdings->versions;
    sample->pinned_bytes = pinned_bytes(&holdings->holders);
    sample->expirable_metadata_files = figure(holdings->metadata.files.files);
    sample->expirable_metadata_bytes = figure(holdings->metadata.files.bytes);
    sample->expirable_bytes = figure(versions->files.bytes);
    sample->expirable_versions = figure(versions->versions);
    sample->oldest_expirable_ms = versions->oldest_ms;
    if (versions->versions || !versions->files.files || !activity->line_ms.count) return;
    // An estimate names only files. They belong to the versions that had ended by its cutoff.
    size_t ended = 1;
    while (ended + 1 < activity->line_ms.count && activity->line_ms.items[ended + 1] < versions->cutoff_ms)
        ended++;
    sample->expirable_versions = (int64_t)ended;
    sample->oldest_expirable_ms = activity->line_ms.items[0];
}

bool health_find_heat(const Table *table, const Profile *profile, State *state, TableId id, Arena *arena,
                      Heat *out, Error *err) {
    return heat_start(profile, env_now_ms(table->env), arena, out, err) &&
           (!id || queries_add_heat(state, id, out, err));
}

static bool measure_table(Table *table, const HealthRequest *request, TableId id, Arena *arena, Health *out,
                          Error *err) {
    InspectOptions options = {request->target_bytes, .min_input_files = request->min_input_files,
                              .worst_partitions = request->worst_partitions};
    TextList *warnings = &out->inspection.warnings;
    if (!health_find_heat(table, request->profile, request->state, id, arena, &options.heat, err) ||
        !inspect_table(table, &options, arena, &out->inspection, err) ||
        !holdings_find(table, &request->retention, request->may_plan, arena, &out->holdings, warnings, err))
        return false;
    Error failure;
    if (table->info.partition_fields.count &&
        !filter_check_fields(&options.heat.named, &table->info.partition_fields, arena, &failure))
        LIST_PUSH(arena, warnings, arena_printf(arena, "hot-partitions names nothing: %s", failure.message));
    if (!manifests_plan(table, 0, arena, &out->manifests, &failure)) out->manifests = (ManifestPlan){0};

    Sample *sample = &out->sample;
    *sample = (Sample){env_now_ms(table->env), .is_delta = strcmp(table->info.format, "delta") == 0,
                       .is_opted_out = table->info.opted_out};
    PauseChange pause;
    if (!pause_read(table, arena, &pause, &failure))
        LIST_PUSH(arena, warnings, arena_strdup(arena, failure.message));
    if (pause.is_paused) LIST_PUSH(arena, warnings, pause_describe(&pause, arena));
    sample->is_paused = pause.is_paused;
    if (request->records && !settle_commits(table, request->state, id, &failure))
        LIST_PUSH(arena, warnings, arena_strdup(arena, failure.message));
    take_files(&out->inspection, sample);
    take_activity(&out->inspection.activity, sample);
    sample->expected_day_commits = (int64_t)ceil(MIN(24 * request->profile->commits_per_hour, 1e12));
    take_metadata(table, &out->manifests, arena, sample);
    take_holdings(&out->holdings, &out->inspection.activity, sample);
    return true;
}

static bool consult_state(const HealthRequest *request, TableId id, Health *health, Error *err) {
    State *state = request->state;
    Sample *sample = &health->sample;
    return (!request->resets_baseline || samples_reset_baseline(state, id, err)) &&
           samples_recall(state, id, profile_orphan_grace_ms(request->profile), sample, err) &&
           (!request->records || samples_record(state, id, sample, &health->promises, err)) &&
           samples_attainment(state, id, sample->at_ms - health->promises.window_ms, sample,
                              health->attainment, err);
}

bool health_measure(Table *table, const HealthRequest *request, Arena *arena, Health *out, Error *err) {
    *out = (Health){request->profile->tier, .promises = promises_of(request->profile)};
    TableId id = 0;
    if ((request->state &&
         !(request->records ? state_table : state_find_table)(request->state, &request->key, &id, err)) ||
        !measure_table(table, request, id, arena, out, err) || (id && !consult_state(request, id, out, err)))
        return false;
    out->diagnoses = diagnose(&out->sample, &out->promises, arena);
    return true;
}
