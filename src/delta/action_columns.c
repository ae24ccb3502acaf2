#include "delta/action_columns.h"

#include <stdlib.h>

#include "base/text.h"
#include "delta/scanner.h"

#define SHOWN_CHARACTERS_MAX 80

// The members of an add or a remove; NULL for those that it does not have.
typedef struct {
    const ParquetNode *path, *partition_values, *size, *time, *data_change, *tags, *vector;
    const ParquetNode *base_row_id, *row_version, *provider, *extended_flag;
    const ParquetNode *stats, *stats_parsed, *partition_values_parsed;
} FileMembers;

struct ActionColumns {
    const Layout *layout;
    RowWriter *writer;
    const ParquetNode *columns[ACTION_UNKNOWN];
    FileMembers members[ACTION_REMOVE + 1];
    Arena row_arena;
    ValueBuffer stored;
};

typedef enum {
    JSON_ACTION,
    JSON_PARTITION,  // Keys match in any letter case, and an empty text is a null unless the type can be
                     // empty.
    JSON_BOUNDS,     // What does not fit is a null.
} JsonRole;

static FileMembers members_of(const ParquetNode *column, const char *time_name) {
    return (FileMembers){
        .path = parquet_child(column, "path"),
        .partition_values = parquet_child(column, "partitionValues"),
        .size = parquet_child(column, "size"),
        .time = parquet_child(column, time_name),
        .data_change = parquet_child(column, "dataChange"),
        .tags = parquet_child(column, "tags"),
        .vector = parquet_child(column, "deletionVector"),
        .base_row_id = parquet_child(column, "baseRowId"),
        .row_version = parquet_child(column, "defaultRowCommitVersion"),
        .provider = parquet_child(column, "clusteringProvider"),
        .extended_flag = parquet_child(column, "extendedFileMetadata"),
        .stats = parquet_child(column, "stats"),
        .stats_parsed = parquet_child(column, "stats_parsed"),
        .partition_values_parsed = parquet_child(column, "partitionValues_parsed"),
    };
}

ActionColumns *action_columns_new(const Layout *layout, RowWriter *writer) {
    ActionColumns *columns = heap_alloc(sizeof *columns);
    *columns = (ActionColumns){.layout = layout, .writer = writer};
    for (ActionKind kind = 0; kind < ACTION_UNKNOWN; kind++)
        columns->columns[kind] = parquet_child(layout->schema.root, action_key(kind));
    columns->members[ACTION_ADD] = members_of(columns->columns[ACTION_ADD], "modificationTime");
    columns->members[ACTION_REMOVE] = members_of(columns->columns[ACTION_REMOVE], "deletionTimestamp");
    return columns;
}

void action_columns_free(ActionColumns *columns) {
    if (!columns) return;
    arena_free(&columns->row_arena);
    value_buffer_free(&columns->stored);
    free(columns);
}

static bool misfit(const ParquetNode *node, Slice token, Error *err) {
    Slice shown = utf8_prefix(token, SHOWN_CHARACTERS_MAX);
    return error_set(err, CAUSE_UNSUPPORTED, "a checkpoint's column %s cannot hold %.*s",
                     parquet_column_name(node).text, SLICE_ARGS(shown));
}

static bool is_plain_integer(Slice text) {
    int64_t value;
    if (!text_to_int64(text, &value) || text.data[0] == '+') return false;
    return text.size == 1 || text.data[text.data[0] == '-'] != '0';
}

// Whether a reader finds the same value in the commit and in a column. They disagree on "007" or "TRUE" for a
// number or a flag, and on the text of a number such as -0.
static bool has_one_reading(const ParquetNode *leaf, Slice token, Slice text) {
    if (leaf->physical == PHYSICAL_BOOLEAN) return slice_is(text, "true") || slice_is(text, "false");
    if (leaf->physical != PHYSICAL_BYTE_ARRAY) return is_plain_integer(text);
    for (size_t i = 0; i < token.size; i++)
        if (token.data[i] != '-' && (token.data[i] < '0' || token.data[i] > '9')) return true;
    return is_plain_integer(token);
}

static bool put_element(ActionColumns *columns, const ParquetNode *leaf, uint8_t rep, Slice token,
                        Error *err) {
    Slice text;
    if (token_scalar(token, &columns->row_arena, &text) && has_one_reading(leaf, token, text))
        row_writer_value(columns->writer, leaf, rep, text);
    else if (slice_is(token, "null"))
        row_writer_null(columns->writer, leaf, rep);
    else
        return misfit(leaf, token, err);
    return true;
}

static bool put_map(ActionColumns *columns, const ParquetNode *entries, Scanner *scanner, Error *err) {
    Slice key;
    uint8_t rep = 0;
    for (; scanner_key(scanner, &key); rep = 1) {
        row_writer_value(columns->writer, &entries->children[0], rep, key);
        if (!put_element(columns, &entries->children[1], rep, scanner_token(scanner), err)) return false;
    }
    if (!rep) row_writer_null(columns->writer, entries, 0);
    return true;
}

static bool put_list(ActionColumns *columns, const ParquetNode *entries, Scanner *scanner, Error *err) {
    uint8_t rep = 0;
    for (; scanner_element(scanner); rep = 1)
        if (!put_element(columns, entries->children, rep, scanner_token(scanner), err)) return false;
    if (!rep) row_writer_null(columns->writer, entries, 0);
    return true;
}

// Members mostly come in the columns' order, so the search starts at `likely`. The count of children if
// there is none.
static size_t find_child(const ParquetNode *group, Slice key, size_t likely, JsonRole role) {
    for (size_t i = 0; i < group->child_count; i++) {
        size_t index = (likely + i) % group->child_count;
        const char *name = group->children[index].name;
        if (role == JSON_PARTITION ? text_is_any_case(key, name) : slice_is(key, name)) return index;
    }
    return group->child_count;
}

static bool put_json(ActionColumns *columns, const ParquetNode *node, Slice token, JsonRole role, Error *err);

static bool put_struct(ActionColumns *columns, const ParquetNode *group, Scanner *scanner, JsonRole role,
                       Error *err) {
    Slice *tokens = ARENA_NEW(&columns->row_arena, Slice, group->child_count + 1), key;
    for (size_t index = 0; scanner_key(scanner, &key); index++) {
        index = find_child(group, key, index, role);
        tokens[index] = scanner_token(scanner);
    }
    for (size_t i = 0; i < group->child_count; i++)
        if (!put_json(columns, &group->children[i], tokens[i], role, err)) return false;
    return true;
}

// Returns whether the leaf got its entry.
static bool try_leaf(ActionColumns *columns, const ParquetNode *leaf, Slice token, JsonRole role) {
    Slice text;
    if (!token_scalar(token, &columns->row_arena, &text)) return false;
    if (role == JSON_ACTION && !has_one_reading(leaf, token, text)) return false;
    if (leaf->physical == PHYSICAL_BYTE_ARRAY) {
        row_writer_value(columns->writer, leaf, 0, text);
        return true;
    }
    if (role == JSON_PARTITION && !text.size) {
        row_writer_null(columns->writer, leaf, 0);
        return true;
    }
    ValueBuffer *stored = &columns->stored;
    value_buffer_truncate(stored, 0);
    stored->value_size = parquet_value_size(leaf);
    Scalar value;
    Error ignored;
    if (!scalar_parse(columns->layout->columns[leaf->leaf].field, text, &columns->row_arena, &value,
                      &ignored) ||
        !scalar_store(leaf, value, stored))
        return false;
    row_writer_value(columns->writer, leaf, 0, buffer_slice(&stored->data));
    return true;
}

static bool put_json(ActionColumns *columns, const ParquetNode *node, Slice token, JsonRole role,
                     Error *err) {
    if (!node) return true;
    if (token.size && !slice_is(token, "null")) {
        Scanner scanner = scanner_of(token, &columns->row_arena);
        if (node->physical != PHYSICAL_GROUP) {
            if (try_leaf(columns, node, token, role)) return true;
        } else if (node->annotation.kind == LOGICAL_LIST) {
            if (scanner_enter_array(&scanner)) return put_list(columns, node->children, &scanner, err);
        } else if (scanner_enter(&scanner)) {
            return node->annotation.kind == LOGICAL_MAP ? put_map(columns, node->children, &scanner, err)
                                                        : put_struct(columns, node, &scanner, role, err);
        }
        if (role != JSON_BOUNDS) return misfit(node, token, err);
    }
    row_writer_null(columns->writer, node, 0);
    return true;
}

static void put_plain(ActionColumns *columns, const ParquetNode *leaf, bool is_given, Slice value) {
    if (leaf && is_given)
        row_writer_value(columns->writer, leaf, 0, value);
    else if (leaf)
        row_writer_null(columns->writer, leaf, 0);
}

static void put_text(ActionColumns *columns, const ParquetNode *leaf, Slice text) {
    put_plain(columns, leaf, text.data != NULL, text);
}

static void put_number(ActionColumns *columns, const ParquetNode *leaf, int64_t number) {
    put_plain(columns, leaf, number != NOT_GIVEN, slice_of(&number, sizeof number));
}

static inline bool put_member(ActionColumns *columns, const ParquetNode *node, Slice object, JsonRole role,
                              Error *err) {
    if (node && object.size) return put_json(columns, node, object, role, err);
    if (node) row_writer_null(columns->writer, node, 0);
    return true;
}

static bool put_file(ActionColumns *columns, const Action *action, Error *err) {
    const FileMembers *members = &columns->members[action->kind];
    const FileAction *file = &action->file;
    const FileExtras *extras = &action->extras;
    put_text(columns, members->path, file->path);
    put_number(columns, members->size, file->size_bytes);
    // Readers insist that an add has a time, whatever it is.
    put_plain(columns, members->time, action->kind == ACTION_ADD || file->time_ms != NOT_GIVEN,
              slice_of(&file->time_ms, sizeof file->time_ms));
    put_plain(columns, members->data_change, true, slice_of(&file->data_change, 1));
    put_plain(columns, members->extended_flag, extras->has_extended_flag,
              slice_of(&extras->extended_flag, 1));
    put_number(columns, members->base_row_id, file->base_row_id);
    put_number(columns, members->row_version, file->row_version);
    put_text(columns, members->provider, extras->clustering_provider);
    put_text(columns, members->stats, extras->stats);
    return (put_member(columns, members->partition_values, file->partition_values, JSON_ACTION, err) &&
            put_member(columns, members->tags, file->tags, JSON_ACTION, err) &&
            put_member(columns, members->vector, file->vector_json, JSON_ACTION, err) &&
            put_member(columns, members->stats_parsed, extras->stats_parsed, JSON_BOUNDS, err) &&
            put_member(columns, members->partition_values_parsed, extras->partition_values_parsed,
                       JSON_PARTITION, err)) ||
           error_wrap(err, "%.*s", SLICE_ARGS(file->path));
}

bool action_columns_add(ActionColumns *columns, const Action *action, Error *err) {
    const ParquetNode *column = columns->columns[action->kind];
    assert(column && !action->extras.stats_are_quoted);
    arena_reset(&columns->row_arena);
    row_writer_begin_row(columns->writer, column);
    return (action->kind <= ACTION_REMOVE ? put_file(columns, action, err)
                                          : put_json(columns, column, action->body, JSON_ACTION, err)) &&
           row_writer_end_row(columns->writer, err);
}
