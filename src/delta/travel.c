#include "delta/travel.h"

#include "base/hash.h"
#include "delta/commit_time.h"
#include "delta/commit_walk.h"
#include "delta/uri.h"
#include "delta/vector.h"

// A data file with one vector or none, of which a reader cannot have both or soon will not.
typedef struct {
    const char *obstacle;
    Fate fate;
    bool is_live;
} Snag;

typedef struct {
    Arena arena;
    Map by_key;
    LIST(Snag *) lost;  // Every live one that is missing or out of reach, and some that are no longer live.
    uint64_t doomed_count;
} Snags;

typedef struct {
    const Snapshot *snapshot;
    const Traveller *traveller;
    Snags snags;
    int64_t known_version;  // The version that `snags` describes. -1 is the empty table.
    const char *why_unknown;
    bool is_applied;  // Whether the actions being read build on a known state.
    CommitInfo info;
    size_t next_checkpoint;
    Timeline timeline;
    Arena arena, commit_arena, scratch;
} Journey;

static void forget_snags(Journey *journey) {
    Snags *snags = &journey->snags;
    arena_free(&snags->arena);
    *snags = (Snags){.arena = {.budget = journey->arena.budget}, .by_key = {.arena = &snags->arena}};
}

static XXH128_hash_t key_of(const char *path, const FileAction *file) {
    uint64_t vector = hash_bytes(file->vector.path_or_bytes) + (uint64_t)file->vector.offset;
    return XXH3_128bits_withSeed(path, strlen(path), vector);
}

static void set_live(Snags *snags, Snag *snag, bool is_live) {
    if (snag->is_live == is_live) return;
    snag->is_live = is_live;
    if (snag->fate == FATE_DOOMED)
        snags->doomed_count = is_live ? snags->doomed_count + 1 : snags->doomed_count - 1;
    else if (is_live)
        LIST_PUSH(&snags->arena, &snags->lost, snag);
}

// Gives the worse fate of the data file at `*path` and its vector, and leaves `*path` at the one that has it.
static bool judge(Journey *journey, const FileAction *file, const char **path, Fate *fate, Error *err) {
    const Traveller *traveller = journey->traveller;
    if (!traveller->fate_of(traveller->context, *path, fate, err)) return false;
    if (!file->vector_json.size) return true;
    const char *root = journey->snapshot->table.info.location, *vector_path = NULL;
    Fate vector_fate = FATE_PRESENT;
    if (!vector_location(root, &file->vector, &journey->scratch, &vector_path, err)) {
        vector_path = arena_printf(&journey->scratch, "the deletion vector of %s", *path);
        vector_fate = FATE_OUT_OF_REACH;
    } else if (vector_path && !traveller->fate_of(traveller->context, vector_path, &vector_fate, err)) {
        return false;
    }
    if (vector_fate > *fate) {
        *fate = vector_fate;
        *path = vector_path;
    }
    return true;
}

static bool apply_file(Journey *journey, const FileAction *file, bool is_add, Error *err) {
    Snags *snags = &journey->snags;
    arena_reset(&journey->scratch);
    const char *path = uri_resolve(journey->snapshot->table.info.location, file->path, &journey->scratch);
    XXH128_hash_t key = key_of(path, file);
    const MapEntry *known = map_find(&snags->by_key, slice_of(&key, sizeof key));
    if (known) set_live(snags, known->pointer, is_add);
    if (known || !is_add) return true;

    Fate fate = FATE_PRESENT;
    if (!judge(journey, file, &path, &fate, err)) return false;
    if (fate == FATE_PRESENT) return true;
    Snag *snag = ARENA_NEW(&snags->arena, Snag, 1);
    snag->fate = fate;
    if (journey->traveller->wants_obstacles)
        snag->obstacle =
            arena_printf(&snags->arena, "%s is %s", path, fate == FATE_MISSING ? "missing" : "out of reach");
    map_insert(&snags->by_key, slice_of(&key, sizeof key), NULL)->pointer = snag;
    set_live(snags, snag, true);
    return budget_check(snags->arena.budget, err);
}

static bool apply_checkpoint_action(void *context, const Action *action, Error *err) {
    return action->kind != ACTION_ADD || apply_file(context, &action->file, true, err);
}

static bool apply_commit_action(void *context, const Action *action, Error *err) {
    Journey *journey = context;
    const Traveller *traveller = journey->traveller;
    if (traveller->observe && !traveller->observe(traveller->context, action, err)) return false;
    if (action->kind == ACTION_COMMIT_INFO)
        return commit_info_decode(action->body, &journey->commit_arena, &journey->info, err);
    if (!journey->is_applied || (action->kind != ACTION_ADD && action->kind != ACTION_REMOVE)) return true;
    return apply_file(journey, &action->file, action->kind == ACTION_ADD, err);
}

static bool start_from_checkpoint(Journey *journey, int64_t version, Error *err) {
    const Log *log = &journey->snapshot->log;
    for (; journey->known_version != version && journey->next_checkpoint < log->checkpoints.count;
         journey->next_checkpoint++) {
        const Checkpoint *checkpoint = &log->checkpoints.items[journey->next_checkpoint];
        if (checkpoint->version > version) break;
        if (checkpoint->version < version) continue;
        forget_snags(journey);
        SizedPathList files;
        // The snapshot's own is known to decode.
        Depth depth = checkpoint == journey->snapshot->segment.checkpoint ? DEPTH_PATHS : DEPTH_FILES;
        if (checkpoint_read_to_depth(journey->snapshot->table.env, log, checkpoint, depth,
                                     apply_checkpoint_action, journey, &journey->commit_arena, &files, err))
            journey->known_version = version;
        else if (err->cause == CAUSE_LIMIT || err->cause == CAUSE_CANCELLED || err->cause == CAUSE_STORAGE)
            return false;
        else
            journey->why_unknown = arena_strdup(&journey->arena, err->message);
    }
    return true;
}

static const Snag *live_loss(Snags *snags) {
    while (snags->lost.count && !snags->lost.items[snags->lost.count - 1]->is_live) snags->lost.count--;
    return snags->lost.count ? snags->lost.items[snags->lost.count - 1] : NULL;
}

static bool arrive(Journey *journey, const LogFile *commit, Error *err) {
    Stop stop = {.version = commit->version,
                 .time_ms = timeline_travel_time(&journey->timeline, commit, journey->info),
                 .operation = journey->info.operation,
                 .state = VERSION_LISTED,
                 .obstacle = journey->why_unknown};
    if (journey->known_version == commit->version) {
        const Snag *loss = live_loss(&journey->snags);
        stop.state = loss ? VERSION_REBUILDABLE : VERSION_READABLE;
        stop.obstacle = loss ? loss->obstacle : NULL;
        stop.is_doomed = journey->snags.doomed_count > 0;
    }
    return journey->traveller->arrive(journey->traveller->context, &stop, err);
}

static bool begin_commit(void *context, const LogFile *commit, Error *err) {
    Journey *journey = context;
    const Log *log = &journey->snapshot->log;
    int64_t before = commit->version - 1;
    arena_reset(&journey->commit_arena);
    if (before >= 0 && (commit == log->commits.items || commit[-1].version != before))
        journey->why_unknown = arena_printf(&journey->arena, "%s is gone, and no checkpoint covers it",
                                            log_commit_path(log, before, &journey->commit_arena));
    if (!start_from_checkpoint(journey, before, err)) return false;
    journey->is_applied = journey->known_version == before;
    journey->info = (CommitInfo){.timestamp_ms = NOT_GIVEN};
    return true;
}

static bool end_commit(void *context, const LogFile *commit, Error *err) {
    Journey *journey = context;
    if (journey->is_applied) journey->known_version = commit->version;
    return start_from_checkpoint(journey, commit->version, err) && arrive(journey, commit, err) &&
           env_check_cancelled(journey->snapshot->table.env, err);
}

bool travel_forward(const Snapshot *snapshot, const Traveller *traveller, Error *err) {
    const LogFiles *commits = &snapshot->log.commits;
    Journey journey = {snapshot, traveller, .known_version = -1, .arena = {.budget = snapshot->arena.budget}};
    forget_snags(&journey);
    CommitWalk walk = {commits->items, .begin = begin_commit, .end = end_commit, .visit = apply_commit_action,
                       .context = &journey};
    while (walk.count < commits->count && commits->items[walk.count].version <= snapshot->version)
        walk.count++;
    bool ok = timeline_make(snapshot, &journey.arena, &journey.timeline, err) &&
              commit_walk(snapshot->table.env, &snapshot->log, &walk, err);
    arena_free(&journey.snags.arena);
    arena_free(&journey.scratch);
    arena_free(&journey.commit_arena);
    arena_free(&journey.arena);
    return ok;
}
