// A table's standing as JSON, for the next process.
#include "policy/backoff.h"
#include "policy/scheduler_parts.h"

#define COUNT_MAX 1000000000
#define TIME_MAX_MS ((int64_t)1 << 52)

typedef struct {
    const char *key;
    size_t offset;
    int64_t max;
} StoredField;

#define OF_WARD(name, max)                                                                                   \
    { #name, offsetof(WardRecord, name), max }
#define OF_CHORE(name, max)                                                                                  \
    { #name, offsetof(ChoreRecord, name), max }

static const StoredField WARD_FIELDS[] = {
    OF_WARD(revision, INT64_MAX),
    OF_WARD(pointer, INT64_MAX),
    OF_WARD(changes, COUNT_MAX),
    OF_WARD(first_change_ms, TIME_MAX_MS),
    OF_WARD(last_change_ms, TIME_MAX_MS),
    OF_WARD(queried_ms, TIME_MAX_MS),
    OF_WARD(wants_sample, 1),
    OF_WARD(is_unsettled, 1),
    OF_WARD(is_paused, 1),
    OF_WARD(held_bytes, INT64_MAX),
    OF_WARD(paid_bytes, INT64_MAX),
    {0},
};

static const StoredField CHORE_FIELDS[] = {
    OF_CHORE(started_ms, TIME_MAX_MS), OF_CHORE(success_ms, TIME_MAX_MS),
    OF_CHORE(failures, COUNT_MAX),     OF_CHORE(conflicts, COUNT_MAX),
    OF_CHORE(idle_runs, COUNT_MAX),    OF_CHORE(halvings, 16),
    OF_CHORE(doublings, 16),           OF_CHORE(hold, HOLD_COUNT - 1),
    OF_CHORE(held_ms, TIME_MAX_MS),    OF_CHORE(hold_until_ms, INT64_MAX),
    OF_CHORE(cause, CAUSE_PAUSED),     OF_CHORE(is_spent, 1),
    OF_CHORE(is_approved, 1),          OF_CHORE(observed, INT64_MAX),
    OF_CHORE(has_backlog, 1),          {0},
};

static const char *chore_name(int kind) {
    return kind == CHORE_SAMPLE ? "sampling" : action_name((Action)kind);
}

static void fields_encode(const StoredField *fields, const void *record, json_object *out) {
    for (const StoredField *field = fields; field->key; field++) {
        int64_t value = (int64_t)load_u64((const char *)record + field->offset);
        if (value) json_set_integer(out, field->key, value);
    }
}

static bool fields_decode(const StoredField *fields, json_object *object, void *record, Error *err) {
    if (!json_object_is_type(object, json_type_object))
        return error_set(err, CAUSE_CORRUPT, "a part of the standing is missing");
    for (const StoredField *field = fields; field->key; field++) {
        int64_t value = 0;
        if (json_member(object, field->key) &&
            (!json_integer(object, field->key, &value) || value < 0 || value > field->max))
            return error_set(err, CAUSE_CORRUPT, "the standing's %s is out of range", field->key);
        memcpy((char *)record + field->offset, &value, sizeof value);
    }
    return true;
}

// As it would be if the process ended now.
static WardRecord lasting_record(const Scheduler *scheduler, const Ward *ward) {
    WardRecord record = ward->record;
    for (size_t i = 0; i < scheduler->running.count; i++) {
        const RunningJob *run = &scheduler->running.items[i];
        if (!run->chore || run->chore->ward != ward || run->is_dry) continue;
        record.wants_sample = true;
        if (run->chore->kind != CHORE_SAMPLE) record.is_unsettled = true;
        record.held_bytes += (int64_t)run->share.extra_storage_bytes;
    }
    return record;
}

json_object *scheduler_standing(const Scheduler *scheduler, const char *table) {
    const Ward *ward = scheduler_find(scheduler, table);
    if (!ward) return NULL;
    json_object *standing = heap_checked(json_object_new_object());
    WardRecord record = lasting_record(scheduler, ward);
    fields_encode(WARD_FIELDS, &record, standing);
    json_set_integer(standing, "added_ms", ward->added_ms);
    json_set_integer(standing, "poll_cause", ward->poll_cause);
    if (ward->has_sample) json_object_object_add(standing, "sample", sample_encode(&ward->sample));
    for (const Chore *chore = ward->chores; chore < ward->chores + CHORE_COUNT; chore++) {
        json_object *part = json_set_object(standing, chore_name(chore->kind));
        fields_encode(CHORE_FIELDS, &chore->record, part);
        if (chore->took_ms) json_set_integer(part, "took_ms", chore->took_ms);
        if (chore->message) json_set_text(part, "message", chore->message);
    }
    return standing;
}

static int64_t integer_within(json_object *object, const char *key, int64_t max, int64_t otherwise) {
    int64_t value;
    return json_integer(object, key, &value) && value >= 0 && value <= max ? value : otherwise;
}

bool scheduler_restore(Scheduler *scheduler, const char *table, json_object *standing, int64_t now_ms,
                       Error *err) {
    Ward *ward = scheduler_find(scheduler, table);
    if (!ward || ward->running) return true;
    WardRecord record;
    ChoreRecord chores[CHORE_COUNT];
    Sample sample;
    json_object *sampled = json_member(standing, "sample");
    if (!fields_decode(WARD_FIELDS, standing, &record, err) ||
        (sampled && !sample_decode(sampled, &sample, err)))
        return false;
    for (int kind = 0; kind < CHORE_COUNT; kind++)
        if (!fields_decode(CHORE_FIELDS, json_member(standing, chore_name(kind)), &chores[kind], err))
            return false;

    int64_t revision = ward->record.revision;
    scheduler_set_held(scheduler, ward, record.held_bytes);
    record.held_bytes = ward->record.held_bytes;
    ward->record = record;
    ward->added_ms = integer_within(standing, "added_ms", now_ms, now_ms);
    ward->poll_cause = (Cause)integer_within(standing, "poll_cause", CAUSE_PAUSED, 0);
    scheduler_keep_sample(scheduler, ward, sampled ? &sample : NULL);
    for (Chore *chore = ward->chores; chore < ward->chores + CHORE_COUNT; chore++) {
        json_object *part = json_member(standing, chore_name(chore->kind));
        chore->record = chores[chore->kind];
        chore->took_ms = integer_within(part, "took_ms", TIME_MAX_MS, 0);
        backoff_set_message(chore, json_text(part, "message"));
    }
    scheduler_revise(ward, revision);
    scheduler_review(scheduler, ward, now_ms);
    return true;
}
