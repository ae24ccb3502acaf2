// temporary.h: the files that dredge writes under a passing name, and that a crash leaves behind.
//
// The leading dot hides them from every engine's listing.
#pragma once

#include "base/text.h"
#include "store/store.h"

static inline const char *temporary_path(const Env *env, const char *folder, Arena *arena) {
    return path_join(arena, folder, arena_printf(arena, ".dredge-%s.tmp", env_uuid(env).text));
}

// Takes a file's name. Some have more after ".tmp".
static inline bool temporary_is_name(const char *name) {
    return text_starts_with(name, ".dredge-") && strstr(name, ".tmp");
}
