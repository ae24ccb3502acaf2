#include "rewrite/attempt_wire.h"

#include "base/map.h"
#include "base/text.h"
#include "rewrite/layout.h"
#include "rewrite/wire.h"

#define MAGIC "DRGA"

// The least that each takes.
enum { OUTPUT_BYTES = 6, COLUMN_BYTES = 7, REFUSAL_BYTES = 5 };

static_assert(sizeof(ColumnStats) == 112 && sizeof(Output) == 56 && sizeof(RewriteResult) == 64 &&
                  sizeof(Attempt) == 128,
              "a new member must be encoded, decoded, and added to tests/unit/wire_test.c");

static void put_column(Buffer *out, const ColumnStats *column) {
    buffer_u8(out, column->is_repeated);
    buffer_varint(out, column->size_bytes);
    buffer_varint(out, column->value_count);
    buffer_varint(out, column->null_count);
    buffer_varint(out, column->nan_count);
    wire_put_scalar(out, column->min);
    wire_put_scalar(out, column->max);
}

static bool is_integer_of(Scalar value, size_t size_bytes) {
    return value.kind == SCALAR_INTEGER && integer_fits(value.integer, size_bytes);
}

static bool can_bound(const Field *field, Scalar value) {
    if (value.kind == SCALAR_NULL) return true;
    switch (field->type) {
    case TYPE_BOOLEAN: return value.kind == SCALAR_INTEGER && (value.integer == 0 || value.integer == 1);
    case TYPE_INT8:
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_DATE: return is_integer_of(value, sizeof(int32_t));
    case TYPE_INT64:
    case TYPE_TIME:
    case TYPE_TIMESTAMP: return is_integer_of(value, sizeof(int64_t));
    case TYPE_DECIMAL: return value.kind == SCALAR_INTEGER;
    case TYPE_FLOAT:
    case TYPE_DOUBLE: return value.kind == SCALAR_REAL;
    case TYPE_UUID: return value.kind == SCALAR_BYTES && value.bytes.size == 16;
    default: return value.kind == SCALAR_BYTES;
    }
}

// `expected` is NULL if the task has no schema.
static void take_column(WireReader *in, const Column *expected, uint64_t rows, ColumnStats *column) {
    column->is_repeated = wire_flag(in);
    column->size_bytes = wire_size(in);
    column->value_count = wire_size(in);
    column->null_count = wire_size(in);
    column->nan_count = wire_size(in);
    column->min = wire_scalar(in);
    column->max = wire_scalar(in);
    wire_require(in,
                 column->null_count + column->nan_count <= column->value_count &&
                     (column->is_repeated || column->value_count == rows),
                 "has counts of values that do not fit its rows");
    if (!expected) return;
    column->field = expected->field;
    wire_require(in,
                 column->is_repeated == (expected->leaf->max_rep > 0) &&
                     can_bound(column->field, column->min) && can_bound(column->field, column->max),
                 "has statistics of another type than the task's column");
}

static void put_output(Buffer *out, const Output *output) {
    wire_put_text(out, path_name(output->path));
    buffer_varint(out, output->size_bytes);
    buffer_varint(out, output->rows);
    buffer_varint(out, output->row_group_count);
    for (size_t i = 0; i < output->row_group_count; i++) buffer_varint(out, output->row_group_offsets[i]);
    buffer_varint(out, output->column_count);
    for (size_t i = 0; i < output->column_count; i++) put_column(out, &output->columns[i]);
}

static bool has_stem(const char *name, const char *stem) {
    if (!text_starts_with(name, stem)) return false;
    const char *rest = name + strlen(stem);
    return *rest == '-' && strcmp(rest + strspn(rest, "-0123456789abcdef"), ".parquet") == 0;
}

static void take_output(WireReader *in, const RewriteTask *task, const Layout *layout, Map *names,
                        Output *output) {
    const char *name = wire_text(in);
    bool is_new;
    map_insert(names, slice_of_text(name), &is_new);
    wire_require(in, has_stem(name, task->output_stem), "names a file that is not the task's");
    wire_require(in, is_new, "names a file twice");
    output->path = path_join(in->arena, task->output_folder, name);
    output->size_bytes = wire_size(in);
    output->rows = wire_size(in);
    output->row_group_count = wire_count(in, 1);
    uint64_t *offsets = ARENA_NEW(in->arena, uint64_t, output->row_group_count);
    output->row_group_offsets = offsets;
    for (size_t i = 0; i < output->row_group_count && !in->bytes.failed; i++) {
        offsets[i] = wire_number(in, output->size_bytes);
        wire_require(in, !i || offsets[i] >= offsets[i - 1], "has row groups out of order");
    }
    output->column_count = wire_count(in, COLUMN_BYTES);
    wire_require(in, !task->schema || output->column_count == layout->column_count,
                 "has other columns than the task");
    ColumnStats *columns = ARENA_NEW(in->arena, ColumnStats, output->column_count);
    output->columns = columns;
    for (size_t i = 0; i < output->column_count && !in->bytes.failed; i++)
        take_column(in, layout->columns ? &layout->columns[i] : NULL, output->rows, &columns[i]);
}

static void put_result(Buffer *out, const RewriteResult *result) {
    buffer_varint(out, result->source_rows);
    buffer_varint(out, result->deleted_rows);
    buffer_varint(out, result->routes.copied_bytes);
    buffer_varint(out, result->routes.spliced_bytes);
    buffer_varint(out, result->routes.remapped_bytes);
    buffer_varint(out, result->routes.transcoded_bytes);
    buffer_varint(out, result->output_count);
    for (size_t i = 0; i < result->output_count; i++) put_output(out, &result->outputs[i]);
}

// Only the worker can count the rows that equality deletes take, or those that the metadata leaves open.
static bool rows_agree(const RewriteTask *task, const RewriteResult *result) {
    Uint128 known = 0, deleted = 0, written = 0;
    bool are_all_known = true;
    for (const Source *source = task->sources; source < task->sources + task->source_count; source++) {
        are_all_known &= source->rows >= 0;
        known += (uint64_t)MAX(source->rows, 0);
        deleted += source->deleted_count;
    }
    for (size_t i = 0; i < result->output_count; i++) written += result->outputs[i].rows;
    return (are_all_known ? result->source_rows == known : result->source_rows >= known) &&
           (task->equality_file_count ? result->deleted_rows >= deleted : result->deleted_rows == deleted) &&
           written + result->deleted_rows == result->source_rows;
}

static void take_result(WireReader *in, const RewriteTask *task, RewriteResult *result) {
    result->source_rows = wire_size(in);
    result->deleted_rows = wire_size(in);
    result->routes.copied_bytes = wire_size(in);
    result->routes.spliced_bytes = wire_size(in);
    result->routes.remapped_bytes = wire_size(in);
    result->routes.transcoded_bytes = wire_size(in);
    Arena scratch = {.budget = in->arena->budget};
    Layout layout = {0};
    Map names = {.arena = &scratch};
    wire_require(in, !task->schema || layout_of_fields(task->schema, &scratch, &layout, &(Error){0}),
                 "claims to have written a schema that Parquet cannot store");
    result->output_count = wire_count(in, OUTPUT_BYTES);
    Output *outputs = ARENA_NEW(in->arena, Output, result->output_count);
    result->outputs = outputs;
    for (size_t i = 0; i < result->output_count && !in->bytes.failed; i++)
        take_output(in, task, &layout, &names, &outputs[i]);
    wire_require(in, rows_agree(task, result), "does not account for the task's rows");
    arena_free(&scratch);
}

static void put_fault(Buffer *out, const Fault *fault) {
    buffer_varint(out, fault->cause);
    wire_put_text(out, fault->message);
    wire_put_text(out, fault->hint);
}

// The later causes are those of commits and operators, of which a task knows nothing.
static Fault take_fault(WireReader *in) {
    Fault fault = {.cause = (Cause)wire_number(in, CAUSE_UNPROVEN)};
    fault.message = fault.cause ? wire_text(in) : wire_optional_text(in);
    fault.hint = wire_optional_text(in);
    return fault;
}

static void take_setbacks(WireReader *in, const RewriteTask *task, Attempt *attempt) {
    attempt->failure = take_fault(in);
    attempt->smaller_row_group_bytes = wire_size(in);
    bool *is_refused = ARENA_NEW(in->arena, bool, task->source_count);
    for (size_t left = wire_count(in, REFUSAL_BYTES); left && !in->bytes.failed; left--) {
        SourceRefusal refusal = {.source = wire_number(in, task->source_count - 1)};
        refusal.why = take_fault(in);
        wire_require(in, cause_is_refusal(refusal.why.cause) && !is_refused[refusal.source],
                     "refuses a source twice, or for a cause that is no refusal");
        is_refused[refusal.source] = true;
        LIST_PUSH(in->arena, &attempt->refusals, refusal);
    }
    wire_require(in, attempt->failure.cause || attempt->refusals.count, "has neither a proof nor a cause");
}

void attempt_encode(const RewriteTask *task, const Attempt *attempt, Buffer *out) {
    wire_put_header(out, MAGIC);
    wire_put_text(out, task->output_stem);
    buffer_u8(out, attempt->is_proven);
    if (attempt->is_proven) {
        put_result(out, &attempt->result);
        return;
    }
    put_fault(out, &attempt->failure);
    buffer_varint(out, attempt->smaller_row_group_bytes);
    buffer_varint(out, attempt->refusals.count);
    for (size_t i = 0; i < attempt->refusals.count; i++) {
        buffer_varint(out, attempt->refusals.items[i].source);
        put_fault(out, &attempt->refusals.items[i].why);
    }
}

bool attempt_decode(Slice bytes, const RewriteTask *task, Arena *arena, Attempt *out, Error *err) {
    assert(task->source_count > 0);
    *out = (Attempt){0};
    WireReader in = wire_open(bytes, MAGIC, "the result", arena);
    wire_require(&in, strcmp(wire_text(&in), task->output_stem) == 0, "is that of another task");
    out->is_proven = wire_flag(&in);
    if (out->is_proven)
        take_result(&in, task, &out->result);
    else
        take_setbacks(&in, task, out);
    return wire_close(&in, err);
}
