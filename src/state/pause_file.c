#include "state/pause_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/json.h"
#include "base/small_file.h"
#include "state/beside.h"

#define SUFFIX "-pauses"
#define DRAFT_SUFFIX "-pauses.new"
#define FILE_BYTES_MAX (16 * MIB)

// An entry that names no tier stands for everything.
static PauseChange decode_pause(json_object *entry, Arena *arena) {
    const char *tier = json_copy_text(entry, "tier", arena);
    PauseChange pause = {.scope = tier ? PAUSE_TIER : PAUSE_ALL,
                         .name = tier ? tier : "",
                         .catalog = "",
                         .is_paused = true,
                         .by = json_copy_text(entry, "by", arena),
                         .reason = json_copy_text(entry, "reason", arena)};
    json_integer(entry, "paused_ms", &pause.changed_ms);
    return pause;
}

static bool decode(Slice text, Arena *arena, PauseChanges *out, Error *err) {
    json_object *list;
    if (!json_parse(text, &list, err)) return false;
    bool is_list = json_object_is_type(list, json_type_array);
    for (size_t i = 0; i < json_length(list); i++)
        LIST_PUSH(arena, out, decode_pause(json_object_array_get_idx(list, i), arena));
    json_object_put(list);
    return is_list || error_set(err, CAUSE_CORRUPT, "it is not a list");
}

PauseChanges pause_file_read(const char *state_path, Arena *arena) {
    const char *path = beside_path(state_path, SUFFIX, arena);
    PauseChanges pauses = {0};
    struct stat status;
    Slice text;
    Error err;
    if (lstat(path, &status) != 0 ||
        (small_file_read(path, FILE_BYTES_MAX, arena, &text, &err) &&
         (decode(text, arena, &pauses, &err) || error_wrap(&err, "cannot understand %s", path))))
        return pauses;
    PauseChange all = decode_pause(NULL, arena);
    all.by = "dredge";
    all.reason = arena_strdup(arena, err.message);
    LIST_PUSH(arena, &pauses, all);
    return pauses;
}

static Slice encode(PauseChanges pauses, Arena *arena) {
    json_object *list = heap_checked(json_object_new_array());
    for (size_t i = 0; i < pauses.count; i++) {
        const PauseChange *pause = &pauses.items[i];
        json_object *entry = json_push_object(list);
        json_set_text(entry, "tier", pause->scope == PAUSE_TIER ? pause->name : NULL);
        json_set_text(entry, "by", pause->by);
        json_set_text(entry, "reason", pause->reason);
        json_set_integer(entry, "paused_ms", pause->changed_ms);
    }
    Slice text = json_encode(list, arena);
    json_object_put(list);
    return text;
}

// EINVAL: this file system has no way to sync a folder.
static bool sync_and_close(int descriptor, bool ok) {
    ok = ok && (fsync(descriptor) == 0 || errno == EINVAL);
    int number = errno;
    close(descriptor);
    errno = number;
    return ok;
}

static bool replace(const char *state_path, const char *path, Slice text, Arena *arena) {
    int draft = beside_open(state_path, DRAFT_SUFFIX, O_WRONLY | O_CREAT | O_TRUNC);
    if (draft < 0 || !sync_and_close(draft, descriptor_write(draft, 0, text)) ||
        rename(beside_path(state_path, DRAFT_SUFFIX, arena), path) != 0)
        return false;
    const char *parent = arena_text(arena, slice_of(path, (size_t)(strrchr(path, '/') + 1 - path)));
    int folder = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && sync_and_close(folder, true);
}

bool pause_file_write(const char *state_path, PauseChanges pauses, Error *err) {
    Arena arena = {0};
    const char *path = beside_path(state_path, SUFFIX, &arena);
    bool ok = replace(state_path, path, encode(pauses, &arena), &arena) ||
              error_from_errno(err, errno, "cannot write %s", path);
    arena_free(&arena);
    return ok;
}
