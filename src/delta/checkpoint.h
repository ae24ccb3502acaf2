// checkpoint.h: the actions of a checkpoint of any kind: classic, multi-part, or V2 with its sidecars.
#pragma once

#include "delta/action_rows.h"
#include "delta/log.h"

#define SIDECAR_FOLDER "_sidecars"

typedef struct {
    const char *path;
    uint64_t size_bytes;
} SizedPath;
typedef LIST(SizedPath) SizedPathList;

// The sidecars that it names, which are not opened. The list lives in `arena`.
MUST_USE bool checkpoint_sidecars(const Env *env, const Log *log, const Checkpoint *checkpoint, Arena *arena,
                                  SizedPathList *out, Error *err);

// Streams the actions; sidecars are followed, not visited. After a failure, what was visited is worthless.
// `files` receives every file that was read, and lives in `arena`.
MUST_USE bool checkpoint_read(const Env *env, const Log *log, const Checkpoint *checkpoint,
                              ActionVisitor *visit, void *context, Arena *arena, SizedPathList *files,
                              Error *err);
// The same to any depth, where that reads to DEPTH_FILES.
MUST_USE bool checkpoint_read_to_depth(const Env *env, const Log *log, const Checkpoint *checkpoint,
                                       Depth depth, ActionVisitor *visit, void *context, Arena *arena,
                                       SizedPathList *files, Error *err);
// Reads one that dredge wrote, to DEPTH_ALL and in no order. The contexts are visited side by side, and each
// action comes to one of them.
MUST_USE bool checkpoint_read_back(const Env *env, const Log *log, const Checkpoint *checkpoint,
                                   ActionVisitor *visit, void *const *contexts, size_t context_count,
                                   Error *err);
