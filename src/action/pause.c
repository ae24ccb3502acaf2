#include "action/pause.h"

#include "action/lease_grant.h"
#include "base/calendar.h"
#include "base/json.h"
#include "state/pause_file.h"

#define FILE_BYTES_MAX (32 * KIB)
#define OWN_NAME "dredge"

static const char *pause_path(Table *table, Arena *arena) {
    return path_join(arena, lease_folder(table, arena).path, CLAIM_PAUSE_NAME);
}

bool pause_read(Table *table, Arena *arena, PauseChange *out, Error *err) {
    *out = (PauseChange){.scope = PAUSE_TABLE};
    const char *path = pause_path(table, arena);
    if (!store_exists(table->store, path, &out->is_paused, err))
        return error_wrap(err, "cannot tell whether the table is paused");
    Slice text;
    json_object *object = NULL;
    Error ignored;
    if (out->is_paused && store_read_all(table->store, path, FILE_BYTES_MAX, arena, &text, &ignored) &&
        json_parse(text, &object, &ignored)) {
        out->by = json_copy_text(object, "by", arena);
        out->reason = json_copy_text(object, "reason", arena);
        out->is_alarm = json_flag(object, "alarm");
        json_integer(object, "paused_ms", &out->changed_ms);
        json_object_put(object);
    }
    return true;
}

static Slice encode(const PauseChange *pause, int64_t now_ms, Arena *arena) {
    json_object *object = heap_checked(json_object_new_object());
    json_set_text(object, "by", pause->by);
    json_set_text(object, "reason", pause->reason);
    json_set_flag(object, "alarm", pause->is_alarm);
    json_set_integer(object, "paused_ms", now_ms);
    Slice text = json_encode(object, arena);
    json_object_put(object);
    return text;
}

// A plain put, so that even a store without conditional ones can be paused.
static bool put_pause(Table *table, const PauseChange *pause, Arena *arena, Error *err) {
    const char *path = pause_path(table, arena);
    bool exists;
    return store_exists(table->store, path, &exists, err) &&
           (exists || store_put(table->store, path, encode(pause, env_now_ms(table->env), arena), PUT_REPLACE,
                                err) == COMMIT_LANDED);
}

bool pause_write(Table *table, const PauseChange *change, Error *err) {
    Arena arena = {0};
    ClaimFolder folder = lease_folder(table, &arena);
    bool ok = change->is_paused ? put_pause(table, change, &arena, err) : claim_remove_pause(&folder, err);
    arena_free(&arena);
    return ok;
}

const char *pause_describe(const PauseChange *pause, Arena *arena) {
    const char *text = pause->scope == PAUSE_ALL    ? "everything was paused"
                       : pause->scope == PAUSE_TIER ? arena_printf(arena, "tier %s was paused", pause->name)
                                                    : "the table was paused";
    if (pause->by) text = arena_printf(arena, "%s by %s", text, pause->by);
    if (pause->changed_ms > 0)
        text = arena_printf(arena, "%s at %sZ", text,
                            calendar_format_timestamp(pause->changed_ms / 1000, 0, 0).text);
    return pause->reason ? arena_printf(arena, "%s: %s", text, pause->reason) : text;
}

static bool refuse(const PauseChange *pause, Arena *arena, Error *err) {
    static const char *const hints[] = {[PAUSE_ALL] = "dredge resume --all lifts this",
                                        [PAUSE_TIER] = "dredge resume --tier NAME lifts this",
                                        [PAUSE_TABLE] = "dredge resume TABLE lifts this"};
    error_set(err, CAUSE_PAUSED, "%s", pause_describe(pause, arena));
    return error_hint(err, hints[pause->scope]);
}

bool pause_check(Table *table, const Journal *journal, Error *err) {
    Arena arena = {0};
    PauseChange own;
    PauseChanges wider = {0};
    bool ok = pause_read(table, &arena, &own, err) && (!own.is_paused || refuse(&own, &arena, err)) &&
              (!journal || pauses_over(journal->state, journal->table, &arena, &wider, err)) &&
              (!wider.count || refuse(wider.items, &arena, err));
    arena_free(&arena);
    return ok;
}

bool pause_check_tier(State *state, const char *tier, Error *err) {
    Arena arena = {0};
    PauseChanges wider;
    bool ok = pauses_over_tier(state, tier, &arena, &wider, err) &&
              (!wider.count || refuse(wider.items, &arena, err));
    arena_free(&arena);
    return ok;
}

bool pause_check_without_state(const char *state_path, Error *err) {
    Arena arena = {0};
    PauseChanges wider = pause_file_read(state_path, &arena);
    bool ok = !wider.count || refuse(wider.items, &arena, err);
    arena_free(&arena);
    return ok || error_hint(err, "mend the state file or move it away; dredge resume then lifts this");
}

// Not through lease_acquire, which would read the table that has just been found wrong.
static bool pin(Table *table, const char *version, Arena *arena, Error *err) {
    ClaimFolder folder = lease_folder(table, arena);
    Claim lease = {.kind = CLAIM_LEASE,
                   .purpose = "reader",
                   .holder = "dredge-failed-check",
                   .table_format = table->info.format,
                   .table_uuid = table->info.uuid,
                   .version = version,
                   .ttl_ms = LEASE_TTL_MAX_MS};
    return claim_publish(&folder, &lease, arena, err);
}

bool pause_is_called_for(const Error *failed_check) {
    return failed_check->cause == CAUSE_UNPROVEN || failed_check->cause == CAUSE_CORRUPT;
}

void pause_for_failed_check(Table *table, const Journal *journal, const char *previous_version, Error *err) {
    if (!pause_is_called_for(err)) return;
    Arena arena = {0};
    PauseChange alarm = {
        .is_paused = true, .is_alarm = true, .by = OWN_NAME, .reason = arena_strdup(&arena, err->message)};
    Error failure;
    const char *done = pause_write(table, &alarm, &failure)
                           ? "the table is now paused"
                           : arena_printf(&arena, "the table could not be paused (%s)", failure.message);
    if (previous_version)
        done = pin(table, previous_version, &arena, &failure)
                   ? arena_printf(&arena, "%s, and a lease keeps version %s", done, previous_version)
                   : arena_printf(&arena, "%s, and no lease could be taken (%s)", done, failure.message);
    if (journal && !pauses_record_for(journal->state, journal->table, &alarm, &failure))
        done = arena_printf(&arena, "%s; no alarm could be raised (%s)", done, failure.message);
    const char *hint = err->hint;
    error_set(err, err->cause, "%s; %s", err->message, done);
    error_hint(err, hint);
    arena_free(&arena);
}
