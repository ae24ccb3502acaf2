#include "delta/action.h"

#include "base/text.h"
#include "delta/line_reader.h"
#include "delta/scanner.h"
#include "delta/uri.h"

#define BLOCK_BYTES MIB

static const char *const ACTION_KEYS[ACTION_UNKNOWN] = {
    [ACTION_ADD] = "add",
    [ACTION_REMOVE] = "remove",
    [ACTION_CHANGE_DATA] = "cdc",
    [ACTION_SIDECAR] = "sidecar",
    [ACTION_METADATA] = "metaData",
    [ACTION_PROTOCOL] = "protocol",
    [ACTION_TRANSACTION] = "txn",
    [ACTION_DOMAIN] = "domainMetadata",
    [ACTION_COMMIT_INFO] = "commitInfo",
    [ACTION_CHECKPOINT_METADATA] = "checkpointMetadata",
};

ActionKind action_kind(Slice key) {
    ActionKind kind = 0;
    while (kind < ACTION_UNKNOWN && !slice_is(key, ACTION_KEYS[kind])) kind++;
    return kind;
}

const char *action_key(ActionKind kind) {
    return ACTION_KEYS[kind];
}

bool action_ignore(void *context, const Action *action, Error *err) {
    (void)context, (void)action, (void)err;
    return true;
}

static bool decode_count(Slice token, int64_t *out) {
    return text_to_int64(token, out) && *out >= 0;
}

static bool decode_flag(Slice token, bool *out) {
    *out = slice_is(token, "true");
    return *out || slice_is(token, "false");
}

static bool decode_object(Slice token, Slice *out) {
    *out = token;
    return token.data[0] == '{';
}

// The next member that is not null.
static bool next_member(Scanner *scanner, Slice *key, Slice *token) {
    while (scanner_key(scanner, key)) {
        *token = scanner_token(scanner);
        if (token->size && !slice_is(*token, "null")) return true;
    }
    return false;
}

// Most writers put the count first. NOT_GIVEN unless the text is that start, a plain count and a comma.
static inline int64_t count_after(Slice text, const char *start) {
    enum { DIGITS_MAX = 18 };
    size_t first = strlen(start), at = first, end = MIN(text.size, first + DIGITS_MAX);
    if (text.size <= first || memcmp(text.data, start, first) != 0 || text.data[first] == '0')
        return NOT_GIVEN;
    int64_t count = 0;
    for (; at < end && text.data[at] >= '0' && text.data[at] <= '9'; at++)
        count = count * 10 + (text.data[at] - '0');
    return at > first && at < end && text.data[at] == ',' ? count : NOT_GIVEN;
}

// Statistics are advisory: without a readable count, the file's footer has the last word.
int64_t file_action_rows_in(Slice statistics, Arena *arena) {
    int64_t rows = count_after(statistics, "{\"numRecords\":");
    if (rows != NOT_GIVEN) return rows;
    Scanner scanner = scanner_of(statistics, arena);
    Slice key, token;
    if (!scanner_enter(&scanner)) return NOT_GIVEN;
    while (next_member(&scanner, &key, &token))
        if (slice_is(key, "numRecords") && decode_count(token, &rows)) return rows;
    return NOT_GIVEN;
}

static int64_t rows_in_string(Slice token, Arena *arena) {
    int64_t rows = count_after(token, "\"{\\\"numRecords\\\":");
    if (rows != NOT_GIVEN) return rows;
    Slice statistics;
    return token_text(token, arena, &statistics) ? file_action_rows_in(statistics, arena) : NOT_GIVEN;
}

static bool decode_vector_field(Slice key, Slice token, Arena *arena, VectorDescriptor *vector) {
    if (slice_is(key, "storageType")) return token_text(token, arena, &vector->storage_type);
    if (slice_is(key, "pathOrInlineDv")) return token_text(token, arena, &vector->path_or_bytes);
    if (slice_is(key, "offset")) return decode_count(token, &vector->offset);
    if (slice_is(key, "sizeInBytes")) return decode_count(token, &vector->size_bytes);
    if (slice_is(key, "cardinality")) return decode_count(token, &vector->cardinality);
    return true;
}

bool file_action_set_vector(FileAction *file, Slice object, Arena *arena) {
    VectorDescriptor vector = {.offset = NOT_GIVEN, .size_bytes = NOT_GIVEN, .cardinality = NOT_GIVEN};
    Scanner scanner = scanner_of(object, arena);
    Slice key, token;
    if (!scanner_enter(&scanner)) return false;
    while (next_member(&scanner, &key, &token))
        if (!decode_vector_field(key, token, arena, &vector)) return false;
    // Some checkpoint writers spell "no vector" as a struct of empty values.
    if (!vector.storage_type.size && !vector.path_or_bytes.size) return vector.cardinality <= 0;
    file->vector = vector;
    file->vector_json = object;
    return vector.size_bytes != NOT_GIVEN && vector.cardinality != NOT_GIVEN;
}

// No reader needs these to find a table's rows, so one of the wrong type counts as absent.
static void decode_extra_field(Slice key, Slice token, Arena *arena, Action *action) {
    FileAction *file = &action->file;
    FileExtras *extras = &action->extras;
    if (slice_is(key, "stats")) {
        // Spark takes a bare object for its text.
        extras->stats_are_quoted = token.data[0] == '"';
        if (extras->stats_are_quoted || token.data[0] == '{') extras->stats = token;
        file->rows =
            extras->stats_are_quoted ? rows_in_string(token, arena) : file_action_rows_in(token, arena);
    } else if (slice_is(key, "stats_parsed") && token.data[0] == '{') {
        extras->stats_parsed = token;
    } else if (slice_is(key, "clusteringProvider")) {
        file->is_clustered = true;
        token_scalar(token, arena, &extras->clustering_provider);
    } else if (slice_is(key, "extendedFileMetadata")) {
        extras->has_extended_flag = decode_flag(token, &extras->extended_flag);
    }
}

void action_unquote_stats(Action *action, Arena *arena) {
    FileExtras *extras = &action->extras;
    if (extras->stats_are_quoted) token_text(extras->stats, arena, &extras->stats);
    extras->stats_are_quoted = false;
}

static bool decode_file_field(Slice key, Slice token, Arena *arena, Action *action) {
    FileAction *file = &action->file;
    if (slice_is(key, "path")) return token_text(token, arena, &file->path) && uri_is_valid(file->path);
    if (slice_is(key, "partitionValues")) return decode_object(token, &file->partition_values);
    if (slice_is(key, "size")) return decode_count(token, &file->size_bytes);
    if (slice_is(key, action->kind == ACTION_REMOVE ? "deletionTimestamp" : "modificationTime"))
        return text_to_int64(token, &file->time_ms);
    if (slice_is(key, "dataChange")) return decode_flag(token, &file->data_change);
    if (slice_is(key, "tags")) return decode_object(token, &file->tags);
    if (slice_is(key, "deletionVector")) return file_action_set_vector(file, token, arena);
    if (slice_is(key, "baseRowId")) return decode_count(token, &file->base_row_id);
    if (slice_is(key, "defaultRowCommitVersion")) return decode_count(token, &file->row_version);
    decode_extra_field(key, token, arena, action);
    return true;
}

static bool malformed(const Scanner *scanner, Error *err) {
    if (scanner_is_too_deep(scanner))
        return error_set(err, CAUSE_LIMIT, "a line is nested deeper than %d levels", SCANNER_NESTING_MAX);
    return error_set(err, CAUSE_CORRUPT, "a line is not a whole JSON object");
}

bool file_action_check_complete(const Action *action, Error *err) {
    const FileAction *file = &action->file;
    if (!file->path.size)
        return error_set(err, CAUSE_CORRUPT, "%s action without a path", ACTION_KEYS[action->kind]);
    if (action->kind == ACTION_ADD && file->size_bytes == NOT_GIVEN)
        return error_set(err, CAUSE_CORRUPT, "add action without a size for %.*s", SLICE_ARGS(file->path));
    return true;
}

static bool decode_file(Scanner *scanner, Action *action, Error *err) {
    FileAction *file = &action->file;
    const char *name = ACTION_KEYS[action->kind];
    Slice key, token;
    while (next_member(scanner, &key, &token))
        if (!decode_file_field(key, token, scanner->arena, action))
            return error_set(err, CAUSE_CORRUPT, "%s action with an invalid %.*s", name, SLICE_ARGS(key));
    if (scanner->in.failed) return malformed(scanner, err);
    if (file->rows == NOT_GIVEN)
        file->rows = file_action_rows_in(action->extras.stats_parsed, scanner->arena);
    return file_action_check_complete(action, err);
}

// Leaves the kind unknown if there is nothing to visit.
static bool decode_action(Scanner *scanner, Action *action, Error *err) {
    size_t start = scanner->in.offset;
    if (action->kind <= ACTION_SIDECAR && scanner_enter(scanner)) {
        if (!decode_file(scanner, action, err)) return false;
        action->body = slice_of(scanner->in.bytes.data + start, scanner->in.offset - start);
        return true;
    }
    action->body = scanner_token(scanner);
    if (!action->body.size) return malformed(scanner, err);
    if (action->kind == ACTION_UNKNOWN || action->body.data[0] == '{') return true;
    // The protocol lets a commitInfo be any JSON.
    if (action->kind != ACTION_COMMIT_INFO && !slice_is(action->body, "null"))
        return error_set(err, CAUSE_CORRUPT, "%s action that is not an object", ACTION_KEYS[action->kind]);
    action->kind = ACTION_UNKNOWN;
    return true;
}

static bool decode_line(Slice line, Arena *arena, ActionVisitor *visit, void *context, Error *err) {
    Scanner scanner = scanner_of(line, arena);
    Slice key;
    if (scanner_enter(&scanner))
        while (scanner_key(&scanner, &key)) {
            Action action;
            action_clear(&action, action_kind(key));
            if (!decode_action(&scanner, &action, err)) return false;
            if (action.kind != ACTION_UNKNOWN && !visit(context, &action, err)) return false;
        }
    return scanner_finish(&scanner) || malformed(&scanner, err);
}

bool actions_decode(Slice lines, Arena *arena, ActionVisitor *visit, void *context, Error *err) {
    Cursor in = cursor_of(lines);
    while (cursor_left(&in)) {
        const uint8_t *start = lines.data + in.offset;
        const uint8_t *newline = memchr(start, '\n', cursor_left(&in));
        Slice line = cursor_take(&in, newline ? (size_t)(newline - start) + 1 : cursor_left(&in));
        if (!decode_line(line, arena, visit, context, err)) return false;
    }
    return true;
}

bool actions_read(Store *store, const char *path, uint64_t size_bytes, ActionVisitor *visit, void *context,
                  Error *err) {
    LineReader reader = {path, .size_bytes = size_bytes};
    Buffer lines = {0};
    Arena arena = {0};
    bool ok = true;
    for (; ok && !line_reader_is_done(&reader); arena_reset(&arena))
        ok = line_reader_next(&reader, store, BLOCK_BYTES, &lines, err) &&
             (actions_decode(buffer_slice(&lines), &arena, visit, context, err) ||
              error_wrap(err, "%s", path));
    arena_free(&arena);
    buffer_free(&lines);
    line_reader_free(&reader);
    return ok;
}

static inline void pack_bytes(Slice bytes, Buffer *out) {
    buffer_varint(out, bytes.size);
    buffer_append(out, bytes);
}

static inline Slice unpack_bytes(Cursor *packed) {
    return cursor_take(packed, cursor_varint(packed));
}

void file_action_pack(const FileAction *file, Buffer *out) {
    pack_bytes(file->path, out);
    pack_bytes(file->partition_values, out);
    pack_bytes(file->tags, out);
    pack_bytes(file->vector_json, out);
    if (file->vector_json.size) {
        pack_bytes(file->vector.storage_type, out);
        pack_bytes(file->vector.path_or_bytes, out);
        buffer_zigzag(out, file->vector.offset);
        buffer_zigzag(out, file->vector.size_bytes);
        buffer_zigzag(out, file->vector.cardinality);
    }
    buffer_zigzag(out, file->size_bytes);
    buffer_zigzag(out, file->rows);
    buffer_zigzag(out, file->time_ms);
    buffer_zigzag(out, file->base_row_id);
    buffer_zigzag(out, file->row_version);
    buffer_u8(out, file->data_change);
    buffer_u8(out, file->is_clustered);
}

FileAction file_action_unpack(Cursor *packed) {
    Cursor in = *packed;  // Which can stay in registers.
    FileAction file;
    file.path = unpack_bytes(&in);
    file.partition_values = unpack_bytes(&in);
    file.tags = unpack_bytes(&in);
    file.vector_json = unpack_bytes(&in);
    file.vector = (VectorDescriptor){0};
    if (file.vector_json.size) {
        file.vector.storage_type = unpack_bytes(&in);
        file.vector.path_or_bytes = unpack_bytes(&in);
        file.vector.offset = cursor_zigzag(&in);
        file.vector.size_bytes = cursor_zigzag(&in);
        file.vector.cardinality = cursor_zigzag(&in);
    }
    file.size_bytes = cursor_zigzag(&in);
    file.rows = cursor_zigzag(&in);
    file.time_ms = cursor_zigzag(&in);
    file.base_row_id = cursor_zigzag(&in);
    file.row_version = cursor_zigzag(&in);
    file.data_change = cursor_u8(&in);
    file.is_clustered = cursor_u8(&in);
    *packed = in;
    assert(!packed->failed);
    return file;
}
