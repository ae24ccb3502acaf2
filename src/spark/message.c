#include "spark/message.h"

#include "base/hash.h"
#include "rewrite/attempt_wire.h"
#include "rewrite/task_wire.h"
#include "rewrite/wire.h"

#define ACCESSES_MAGIC "DRGK"
#define ORDER_MAGIC "DRGO"
#define REPLY_MAGIC "DRGR"

void message_seal(Slice content, Buffer *out) {
    buffer_u64(out, content.size);
    buffer_append(out, content);
    buffer_u64(out, hash_bytes(content));
}

bool message_unseal(Cursor *sealed, Slice *content, Error *err) {
    *content = cursor_take(sealed, cursor_u64(sealed));
    uint64_t hash = cursor_u64(sealed);
    if (sealed->failed) return error_set(err, CAUSE_CORRUPT, "the message ends early");
    return hash == hash_bytes(*content) ||
           error_set(err, CAUSE_CORRUPT, "the message does not match its checksum");
}

void accesses_encode(const SharedAccesses *accesses, Buffer *out) {
    wire_put_header(out, ACCESSES_MAGIC);
    buffer_varint(out, accesses->count);
    for (size_t a = 0; a < accesses->count; a++) {
        const Properties *properties = &accesses->items[a].properties;
        wire_put_text(out, accesses->items[a].prefix);
        buffer_varint(out, properties->count);
        for (size_t i = 0; i < properties->count; i++) {
            wire_put_text(out, properties->items[i].key);
            wire_put_text(out, properties->items[i].value);
        }
    }
}

bool accesses_decode(Slice bytes, Arena *arena, SharedAccesses *out, Error *err) {
    *out = (SharedAccesses){0};
    WireReader in = wire_open(bytes, ACCESSES_MAGIC, "the list of stores", arena);
    for (size_t accesses = wire_count(&in, 2); accesses && !in.bytes.failed; accesses--) {
        SharedAccess access = {.prefix = wire_optional_text(&in)};
        for (size_t left = wire_count(&in, 4); left && !in.bytes.failed; left--) {
            const char *key = wire_text(&in);
            LIST_PUSH(arena, &access.properties, (Property){key, wire_text(&in)});
        }
        LIST_PUSH(arena, out, access);
    }
    return wire_close(&in, err);
}

void work_order_encode(const WorkOrder *order, Buffer *out) {
    wire_put_header(out, ORDER_MAGIC);
    buffer_u8(out, order->checks_values);
    buffer_zigzag(out, order->deadline_ms);
    task_encode(&order->task, out);
}

bool work_order_decode(Slice bytes, Arena *arena, WorkOrder *out, Error *err) {
    WireReader in = wire_open(bytes, ORDER_MAGIC, "the order", arena);
    *out = (WorkOrder){.checks_values = wire_flag(&in)};
    out->deadline_ms = cursor_zigzag(&in.bytes);
    Slice task = cursor_rest(&in.bytes);
    return wire_close(&in, err) && task_decode(task, arena, &out->task, err);
}

void work_reply_encode(const RewriteTask *task, const WorkReply *reply, Buffer *out) {
    wire_put_header(out, REPLY_MAGIC);
    wire_put_text(out, reply->host);
    buffer_varint(out, reply->leftover_files);
    buffer_varint(out, reply->read_bytes);
    buffer_varint(out, reply->written_bytes);
    for (size_t i = 0; i < REQUEST_KIND_COUNT; i++) buffer_varint(out, reply->requests[i]);
    buffer_u8(out, reply->is_late);
    if (!reply->is_late) attempt_encode(task, &reply->attempt, out);
}

bool work_reply_decode(Slice bytes, const RewriteTask *task, Arena *arena, WorkReply *out, Error *err) {
    WireReader in = wire_open(bytes, REPLY_MAGIC, "the reply", arena);
    *out = (WorkReply){.host = wire_text(&in)};
    out->leftover_files = wire_number(&in, UINT32_MAX);
    out->read_bytes = wire_size(&in);
    out->written_bytes = wire_size(&in);
    for (size_t i = 0; i < REQUEST_KIND_COUNT; i++) out->requests[i] = wire_size(&in);
    out->is_late = wire_flag(&in);
    Slice attempt = out->is_late ? (Slice){0} : cursor_rest(&in.bytes);
    return wire_close(&in, err) && (out->is_late || attempt_decode(attempt, task, arena, &out->attempt, err));
}
