// compact_reply.h: whether a worker's reply can be believed.
#pragma once

#include "action/compact_group.h"
#include "spark/message.h"

// Decodes the reply to the job's task, and sees that dredge and the worker have the same files before them.
// The outputs join the job's created files. A failure must stop the run.
MUST_USE bool compact_reply_accept(GroupJob *job, Store *store, Slice sealed, WorkReply *out, Error *err);
