#include "delta/replay.h"

#include "base/json.h"
#include "delta/commit_walk.h"
#include "delta/hashed_map.h"
#include "delta/scanner.h"
#include "delta/uri.h"

// The newest action of a kind and a name.
typedef struct {
    ActionKind kind;
    Slice body;
    uint64_t step;
} Newest;

typedef struct {
    const Log *log;
    ActionVisitor *visit;
    void *context;
    Arena *arena;
    LogState *state;
    bool is_whole;

    Map newest;         // Of the actions that name no file.
    HashedMap decided;  // By key: the step that first named it, doubled, plus one if that was an add.
    Buffer key;
    Arena scratch;
    uint64_t step;  // Counts the commits, and then the checkpoint.
    bool in_checkpoint;
} Replay;

LogState log_state_copy(const LogState *state, Arena *arena) {
    LogState copy = {arena_copy(arena, state->protocol), arena_copy(arena, state->metadata),
                     .domains = {.arena = arena}};
    for (size_t i = 0; i < state->domains.entries.count; i++) {
        const MapEntry *domain = &state->domains.entries.items[i];
        map_insert(&copy.domains, domain->key, NULL)->pointer =
            domain->pointer ? arena_strdup(arena, domain->pointer) : NULL;
    }
    for (size_t i = 0; i < state->checkpoint_files.count; i++) {
        const SizedPath *file = &state->checkpoint_files.items[i];
        LIST_PUSH(arena, &copy.checkpoint_files,
                  (SizedPath){arena_strdup(arena, file->path), file->size_bytes});
    }
    return copy;
}

bool domain_decode(Slice body, Arena *arena, const char **name, const char **configuration, Error *err) {
    json_object *domain = NULL;
    if (!json_parse(body, &domain, err)) return false;
    const char *given_name = json_text(domain, "domain");
    const char *text = json_text(domain, "configuration");
    *name = arena_strdup_or_null(arena, given_name);
    *configuration = json_flag(domain, "removed") ? NULL : arena_strdup(arena, text ? text : "");
    json_object_put(domain);
    if (!*name) error_set(err, CAUSE_CORRUPT, "domainMetadata action without a domain");
    return *name != NULL;
}

// A logical file is a path and the identity of its deletion vector, in which no offset differs from 0.
static KeyHash file_key(const FileAction *file, Buffer *key) {
    if (!file->vector_json.size) return key_hash(uri_identity(file->path));
    key->size = 0;
    buffer_append(key, uri_identity(file->path));
    buffer_u8(key, '\0');
    buffer_append(key, file->vector.storage_type);
    buffer_append(key, file->vector.path_or_bytes);
    buffer_u64(key, (uint64_t)file->vector.offset);
    return key_hash(buffer_slice(key));
}

static bool visit_undecided(Replay *replay, const Action *action, Error *err) {
    if (!replay->is_whole || !action->extras.stats_are_quoted)
        return replay->visit(replay->context, action, err);
    Action unquoted = *action;
    arena_reset(&replay->scratch);
    action_unquote_stats(&unquoted, &replay->scratch);
    return replay->visit(replay->context, &unquoted, err);
}

static bool reconcile_file(Replay *replay, const Action *action, Error *err) {
    if (action->coming_path.size) hashed_map_foresee(&replay->decided, key_hash(action->coming_path));
    KeyHash key = file_key(&action->file, &replay->key);
    if (replay->in_checkpoint)
        return hashed_map_find(&replay->decided, key) || visit_undecided(replay, action, err);

    uint64_t decision = replay->step * 2 + (action->kind == ACTION_ADD);
    bool is_new = false;
    uint64_t *decided = hashed_map_insert(&replay->decided, key, &is_new);
    if (is_new) {
        *decided = decision;
        return budget_check(replay->decided.budget, err) && visit_undecided(replay, action, err);
    }
    // The protocol forbids this, and engines disagree on whether the file is then live.
    if (*decided == (decision ^ 1))
        return error_set(err, CAUSE_CORRUPT, "one commit both adds and removes %.*s",
                         SLICE_ARGS(action->file.path));
    return true;
}

// `name_key` is the member that tells actions of this kind apart, or NULL if only one counts.
static bool reconcile_named(Replay *replay, const Action *action, const char *name_key, Error *err) {
    arena_reset(&replay->scratch);
    Scanner scanner = scanner_of(action->body, &replay->scratch);
    Slice key, name = {0};
    if (name_key && scanner_enter(&scanner))
        while (scanner_key(&scanner, &key)) {
            Slice token = scanner_token(&scanner), text;
            if (slice_is(key, name_key) && token_scalar(token, &replay->scratch, &text)) name = text;
        }
    if (name_key && !name.data)
        return error_set(err, CAUSE_CORRUPT, "%s action without its %s", action_key(action->kind), name_key);
    replay->key.size = 0;
    buffer_u8(&replay->key, (uint8_t)action->kind);
    buffer_append(&replay->key, name);

    Arena *arena = replay->newest.arena;
    MapEntry *entry = map_insert(&replay->newest, buffer_slice(&replay->key), NULL);
    Newest *newest = entry->pointer;
    // Within one file the last one counts, as it does for Spark.
    if (newest && newest->step != replay->step) return true;
    if (!newest) entry->pointer = newest = ARENA_NEW(arena, Newest, 1);
    *newest = (Newest){action->kind, arena_copy(arena, action->body), replay->step};
    return budget_check(arena->budget, err);
}

static bool reconcile(void *context, const Action *action, Error *err) {
    Replay *replay = context;
    switch (action->kind) {
    case ACTION_ADD:
    case ACTION_REMOVE: return reconcile_file(replay, action, err);
    case ACTION_PROTOCOL:
    case ACTION_METADATA: return reconcile_named(replay, action, NULL, err);
    case ACTION_DOMAIN: return reconcile_named(replay, action, "domain", err);
    case ACTION_TRANSACTION: return !replay->is_whole || reconcile_named(replay, action, "appId", err);
    default: return true;
    }
}

static bool conclude(Replay *replay, const Newest *newest, Error *err) {
    if (replay->is_whole)
        return replay->visit(replay->context, &(Action){.kind = newest->kind, .body = newest->body}, err);
    LogState *state = replay->state;
    if (newest->kind == ACTION_PROTOCOL) state->protocol = arena_copy(replay->arena, newest->body);
    if (newest->kind == ACTION_METADATA) state->metadata = arena_copy(replay->arena, newest->body);
    if (newest->kind != ACTION_DOMAIN) return true;
    const char *name = NULL, *configuration = NULL;
    if (!domain_decode(newest->body, replay->arena, &name, &configuration, err))
        return error_wrap(err, "%s", replay->log->folder);
    map_insert(&state->domains, slice_of_text(name), NULL)->pointer = (void *)configuration;
    return true;
}

static bool end_commit(void *context, const LogFile *commit, Error *err) {
    (void)commit, (void)err;
    ((Replay *)context)->step++;
    return true;
}

static bool run_replay(const Env *env, Replay *replay, Segment segment, Error *err) {
    LogState *state = replay->state;
    *state = (LogState){.domains = {.arena = replay->arena}};
    Arena keys = {.budget = env->budget};
    replay->newest = (Map){.arena = &keys};
    replay->decided = (HashedMap){.budget = env->budget};
    CommitWalk walk = {
        segment.commits,   segment.commit_count, .is_newest_first = true, .unquotes_stats = replay->is_whole,
        .end = end_commit, .visit = reconcile,   .context = replay};
    bool ok = commit_walk(env, replay->log, &walk, err);
    if (ok && segment.checkpoint) {
        replay->in_checkpoint = true;
        hashed_map_seal(&replay->decided);
        ok = checkpoint_read_to_depth(env, replay->log, segment.checkpoint,
                                      replay->is_whole ? DEPTH_EXTRAS : DEPTH_FILES, reconcile, replay,
                                      replay->arena, &state->checkpoint_files, err);
        state->checkpoint_failed = !ok;
    }
    for (size_t i = 0; ok && i < replay->newest.entries.count; i++)
        ok = conclude(replay, replay->newest.entries.items[i].pointer, err);
    hashed_map_free(&replay->decided);
    buffer_free(&replay->key);
    arena_free(&replay->scratch);
    arena_free(&keys);
    return ok;
}

bool replay_segment(const Env *env, const Log *log, Segment segment, ActionVisitor *visit, void *context,
                    Arena *arena, LogState *out, Error *err) {
    Replay replay = {.log = log, .visit = visit, .context = context, .arena = arena, .state = out};
    return run_replay(env, &replay, segment, err);
}

bool replay_whole(const Env *env, const Log *log, Segment segment, ActionVisitor *visit, void *context,
                  Error *err) {
    Arena arena = {.budget = env->budget};
    LogState state;
    Replay replay = {
        .log = log, .visit = visit, .context = context, .arena = &arena, .state = &state, .is_whole = true};
    bool ok = run_replay(env, &replay, segment, err);
    arena_free(&arena);
    return ok;
}
