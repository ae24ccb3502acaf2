// compact_dispatch.h: have a Spark cluster rewrite a plan's groups, and hand them back as they finish.
//
// Of all replies to an order only the first counts. It must answer that very task, and dredge must see its
// files at their sizes. A later one is ignored, and none of its files is deleted: they may be the first's.
#pragma once

#include "action/compact_group.h"

typedef struct Dispatcher Dispatcher;

// It lives in `arena`, as do the texts that it puts in the report. End it also after a failure.
MUST_USE bool dispatcher_start(GroupContext *context, Arena *arena, CompactReport *report, Dispatcher **out,
                               Error *err);
// Keeps the cluster supplied, and waits at most that long. `*finished` is the caller's, or NULL.
MUST_USE bool dispatcher_step(Dispatcher *dispatcher, int wait_ms, GroupJob **finished, Error *err);

// The rest accept NULL.
// How many groups were started and have not been handed back.
size_t dispatcher_busy(const Dispatcher *dispatcher);
// After a failure: whether it was the cluster's, and casts no doubt on the groups that were handed back.
bool dispatcher_has_lost_cluster(const Dispatcher *dispatcher);
// After a failure: hands back one of the unfinished groups, or NULL.
GroupJob *dispatcher_abandon(Dispatcher *dispatcher);
void dispatcher_end(Dispatcher *dispatcher, bool is_in_haste);
