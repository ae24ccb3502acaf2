// message.h: what `dredge worker` reads and writes.
//
// It reads its accesses and then its order, and writes a reply. Each is sealed: its size, its bytes, and
// their hash. The accesses go apart because they hold keys, and take another way through Spark.
#pragma once

#include "base/buffer.h"
#include "rewrite/attempt.h"
#include "store/s3_share.h"

typedef struct {
    RewriteTask task;
    bool checks_values;   // As attempt_run takes it.
    int64_t deadline_ms;  // It is not started from then on; 0 if there is none.
} WorkOrder;

typedef struct {
    const char *host;
    bool is_late;  // Then there is no attempt.
    Attempt attempt;
    uint64_t leftover_files;  // Written in vain, and impossible to delete.
    uint64_t read_bytes, written_bytes;
    uint64_t requests[REQUEST_KIND_COUNT];
} WorkReply;

void message_seal(Slice content, Buffer *out);
// Takes one from the cursor. The content is borrowed.
MUST_USE bool message_unseal(Cursor *sealed, Slice *content, Error *err);

// These deal in contents. All bytes are untrusted, and what is decoded lives in `arena`.
void accesses_encode(const SharedAccesses *accesses, Buffer *out);
MUST_USE bool accesses_decode(Slice bytes, Arena *arena, SharedAccesses *out, Error *err);
void work_order_encode(const WorkOrder *order, Buffer *out);
MUST_USE bool work_order_decode(Slice bytes, Arena *arena, WorkOrder *out, Error *err);
void work_reply_encode(const RewriteTask *task, const WorkReply *reply, Buffer *out);
MUST_USE bool work_reply_decode(Slice bytes, const RewriteTask *task, Arena *arena, WorkReply *out,
                                Error *err);
