// action.h: the entries of a Delta log, decoded from lines of JSON.
//
// File actions come by the million and are decoded field by field. The others are rare and stay as text.
// Unknown actions and fields are skipped; a line that is not JSON, or a known field of the wrong type, fails.
#pragma once

#include "base/buffer.h"
#include "store/store.h"

#define NOT_GIVEN (-1)
#define FORESEEN_ACTIONS 8

typedef enum {
    ACTION_ADD,
    ACTION_REMOVE,
    ACTION_CHANGE_DATA,
    ACTION_SIDECAR,  // The last of the file actions.
    ACTION_METADATA,
    ACTION_PROTOCOL,
    ACTION_TRANSACTION,
    ACTION_DOMAIN,
    ACTION_COMMIT_INFO,
    ACTION_CHECKPOINT_METADATA,
    ACTION_UNKNOWN,
} ActionKind;

// Where a deletion vector is kept.
typedef struct {
    Slice storage_type, path_or_bytes;
    int64_t offset;  // NOT_GIVEN differs from 0.
    int64_t size_bytes, cardinality;
} VectorDescriptor;

// Numbers may be NOT_GIVEN, except an add's size.
typedef struct {
    Slice path;  // A URI, byte for byte as the log has it.
    // JSON objects as the log has them, so that a remove can echo them; empty if absent.
    Slice partition_values, tags, vector_json;
    VectorDescriptor vector;  // If there is a `vector_json`.
    int64_t size_bytes;
    int64_t rows;     // Physical rows.
    int64_t time_ms;  // When it was written or, for a remove, deleted.
    int64_t base_row_id, row_version;
    bool data_change;
    bool is_clustered;  // It names a clustering provider.
} FileAction;

// What only a writer of checkpoints needs of a file action. A text that is absent has no data at all.
typedef struct {
    Slice stats;  // A string token until action_unquote_stats, if `stats_are_quoted`.
    Slice clustering_provider;
    Slice stats_parsed, partition_values_parsed;  // A checkpoint's typed columns, as JSON objects.
    bool stats_are_quoted;
    bool has_extended_flag, extended_flag;  // A remove's extendedFileMetadata.
} FileExtras;

typedef struct {
    ActionKind kind;
    Slice body;  // The JSON object. Empty for a file action from a Parquet file.
    FileAction file;
    FileExtras extras;
    Slice coming_path;  // Of an action a little further on, so that its lookup can start early. May be empty.
} Action;

typedef bool ActionVisitor(void *context, const Action *action, Error *err);
bool action_ignore(void *context, const Action *action, Error *err);

// By the key that the log uses, such as "metaData".
ActionKind action_kind(Slice key);
const char *action_key(ActionKind kind);
// Visits the actions of whole lines. They borrow from `lines` and from the arena.
MUST_USE bool actions_decode(Slice lines, Arena *arena, ActionVisitor *visit, void *context, Error *err);
// Streams a file of any size. Actions are valid during the visit. Errors name the path.
MUST_USE bool actions_read(Store *store, const char *path, uint64_t size_bytes, ActionVisitor *visit,
                           void *context, Error *err);

// Leaves the text of the statistics in `extras.stats`.
void action_unquote_stats(Action *action, Arena *arena);

// A part at a time, because the compiler clears a struct of this size with an instruction that is slow to
// start.
static inline void action_clear(Action *action, ActionKind kind) {
    static const Action BLANK = {.file = {.size_bytes = NOT_GIVEN,
                                          .rows = NOT_GIVEN,
                                          .time_ms = NOT_GIVEN,
                                          .base_row_id = NOT_GIVEN,
                                          .row_version = NOT_GIVEN}};
    action->kind = kind;
    action->body = action->coming_path = (Slice){0};
    action->file = BLANK.file;
    action->extras = BLANK.extras;
}

// The steps of decoding a file action, for those that come from columns.
bool file_action_set_vector(FileAction *file, Slice object, Arena *arena);
// The count in the text of statistics, or NOT_GIVEN.
int64_t file_action_rows_in(Slice statistics, Arena *arena);
MUST_USE bool file_action_check_complete(const Action *action, Error *err);

// The flat form in which a snapshot holds a file action. Unpacking borrows from the cursor's bytes.
void file_action_pack(const FileAction *file, Buffer *out);
FileAction file_action_unpack(Cursor *packed);
