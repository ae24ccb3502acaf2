#include "rewrite/task_wire.h"

#include "rewrite/wire.h"

#define MAGIC "DRGT"

// Above Parquet's limit, so that the engine refuses a deep schema in its own words.
enum { DEPTH_MAX = 4 * PARQUET_DEPTH_MAX };
// The least that each takes.
enum { FIELD_BYTES = 24, SOURCE_BYTES = 11, EQUALITY_FILE_BYTES = 6, SORT_KEY_BYTES = 5 };

static_assert(sizeof(Field) == 144 && sizeof(Source) == 96 && sizeof(EqualityFile) == 40 &&
                  sizeof(SortKey) == 24 && sizeof(WriterOptions) == 88 && sizeof(RewriteTask) == 176,
              "a new member must be encoded, decoded, and added to tests/unit/wire_test.c");

typedef LIST(const Field *) Fields;

// Sort keys name their fields by a place in this list.
static void list_sortable(const Field *field, Arena *arena, Fields *out) {
    if (field_is_leaf(field)) LIST_PUSH(arena, out, field);
    bool is_repeated = field->type == TYPE_LIST || field->type == TYPE_MAP;
    for (size_t i = 0; !is_repeated && i < field->child_count; i++)
        list_sortable(&field->children[i], arena, out);
}

static size_t place_of(const Fields *fields, const Field *field) {
    size_t place = 0;
    while (place < fields->count && fields->items[place] != field) place++;
    return place;
}

static void put_field(Buffer *out, const Field *field) {
    wire_put_text(out, field->name);
    buffer_zigzag(out, field->id);
    buffer_varint(out, field->type);
    buffer_u8(out, field->required);
    buffer_zigzag(out, field->precision);
    buffer_zigzag(out, field->scale);
    buffer_zigzag(out, field->fixed_size);
    buffer_u8(out, field->is_utc);
    buffer_u8(out, field->is_nanos);
    wire_put_text(out, field->display_name);
    buffer_varint(out, field->mapped_names.count);
    for (size_t i = 0; i < field->mapped_names.count; i++) wire_put_text(out, field->mapped_names.items[i]);
    buffer_varint(out, field->fill);
    wire_put_scalar(out, field->fill_value);
    buffer_u8(out, field->no_dictionary);
    buffer_u8(out, field->no_statistics);
    buffer_u8(out, field->no_annotation);
    wire_put_real(out, field->bloom_false_positive_rate);
    buffer_varint(out, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) put_field(out, &field->children[i]);
}

static bool fits_its_type(const Field *field) {
    switch (field->type) {
    case TYPE_STRUCT: return true;
    case TYPE_LIST: return field->child_count == 1;
    case TYPE_MAP:
    case TYPE_VARIANT: return field->child_count == 2;
    case TYPE_DECIMAL:
        return !field->child_count && field->precision >= 1 && field->precision <= DECIMAL_PRECISION_MAX &&
               field->scale >= 0 && field->scale <= DECIMAL_PRECISION_MAX;
    default: return !field->child_count && field->fixed_size >= 0;
    }
}

static void take_field(WireReader *in, int depth, Field *field) {
    field->name = depth ? wire_text(in) : wire_optional_text(in);
    field->id = wire_int32(in);
    field->type = (Type)wire_number(in, TYPE_VARIANT);
    field->required = wire_flag(in);
    field->precision = wire_int32(in);
    field->scale = wire_int32(in);
    field->fixed_size = wire_int32(in);
    field->is_utc = wire_flag(in);
    field->is_nanos = wire_flag(in);
    field->display_name = wire_optional_text(in);
    for (size_t left = wire_count(in, 2); left && !in->bytes.failed; left--)
        LIST_PUSH(in->arena, &field->mapped_names, wire_text(in));
    field->fill = (Fill)wire_number(in, FILL_REFUSE);
    field->fill_value = wire_scalar(in);
    field->no_dictionary = wire_flag(in);
    field->no_statistics = wire_flag(in);
    field->no_annotation = wire_flag(in);
    field->bloom_false_positive_rate = wire_real(in);
    field->child_count = wire_count(in, FIELD_BYTES);
    field->children = ARENA_NEW(in->arena, Field, field->child_count);
    wire_require(in, fits_its_type(field), "has a field that does not fit its type");
    wire_require(in, depth < DEPTH_MAX, "has fields that are nested too deeply");
    for (size_t i = 0; i < field->child_count && !in->bytes.failed; i++)
        take_field(in, depth + 1, &field->children[i]);
}

static void take_schema(WireReader *in, Field *schema) {
    take_field(in, 0, schema);
    wire_require(in, schema->type == TYPE_STRUCT, "has a schema that is no struct");
}

// Each key goes once, since the engine tells keys apart by their pointers.
static void put_equality_files(Buffer *out, const RewriteTask *task, Arena *scratch) {
    Fields keys = {0};
    for (size_t i = 0; i < task->equality_file_count; i++)
        if (place_of(&keys, task->equality_files[i].key) == keys.count)
            LIST_PUSH(scratch, &keys, task->equality_files[i].key);
    buffer_varint(out, keys.count);
    for (size_t i = 0; i < keys.count; i++) put_field(out, keys.items[i]);
    buffer_varint(out, task->equality_file_count);
    for (size_t i = 0; i < task->equality_file_count; i++) {
        const EqualityFile *file = &task->equality_files[i];
        wire_put_text(out, file->path);
        buffer_varint(out, file->size_bytes);
        buffer_varint(out, file->rows);
        buffer_zigzag(out, file->sequence);
        buffer_varint(out, place_of(&keys, file->key));
    }
}

static size_t take_index(WireReader *in, size_t count) {
    uint64_t index = cursor_varint(&in->bytes);
    wire_require(in, index < count, "refers to an item that it lacks");
    return index < count ? index : 0;
}

static void take_equality_files(WireReader *in, RewriteTask *task) {
    size_t key_count = wire_count(in, FIELD_BYTES);
    Field *keys = ARENA_NEW(in->arena, Field, key_count);
    for (size_t i = 0; i < key_count && !in->bytes.failed; i++) take_schema(in, &keys[i]);
    task->equality_file_count = wire_count(in, EQUALITY_FILE_BYTES);
    EqualityFile *files = ARENA_NEW(in->arena, EqualityFile, task->equality_file_count);
    task->equality_files = files;
    for (size_t i = 0; i < task->equality_file_count && !in->bytes.failed; i++) {
        files[i].path = wire_text(in);
        files[i].size_bytes = wire_size(in);
        files[i].rows = wire_size(in);
        files[i].sequence = cursor_zigzag(&in->bytes);
        files[i].key = keys + take_index(in, key_count);
    }
}

static void put_source(Buffer *out, const Source *source) {
    wire_put_text(out, source->path);
    buffer_varint(out, source->size_bytes);
    buffer_zigzag(out, source->rows);
    wire_put_bytes(out, source->deleted);
    buffer_varint(out, source->deleted_count);
    buffer_zigzag(out, source->sequence);
    buffer_u8(out, source->has_lineage);
    buffer_zigzag(out, source->first_row_id);
    buffer_zigzag(out, source->row_version);
    buffer_varint(out, source->equality_count);
    for (size_t i = 0; i < source->equality_count; i++) buffer_varint(out, source->equality[i]);
}

// The engine checks the deleted positions when it decodes them.
static void take_source(WireReader *in, size_t equality_file_count, Source *source) {
    source->path = wire_text(in);
    source->size_bytes = wire_size(in);
    source->rows = cursor_zigzag(&in->bytes);
    source->deleted = wire_bytes(in);
    source->deleted_count = wire_size(in);
    source->sequence = cursor_zigzag(&in->bytes);
    source->has_lineage = wire_flag(in);
    source->first_row_id = cursor_zigzag(&in->bytes);
    source->row_version = cursor_zigzag(&in->bytes);
    source->equality_count = wire_count(in, 1);
    uint32_t *equality = ARENA_NEW(in->arena, uint32_t, source->equality_count);
    source->equality = equality;
    for (size_t i = 0; i < source->equality_count && !in->bytes.failed; i++)
        equality[i] = (uint32_t)take_index(in, MIN(equality_file_count, UINT32_MAX));
}

static void put_order(Buffer *out, const RewriteTask *task, Arena *scratch) {
    Fields sortable = {0};
    if (task->schema) list_sortable(task->schema, scratch, &sortable);
    buffer_u8(out, task->order.is_zorder);
    buffer_varint(out, task->order.key_count);
    for (size_t i = 0; i < task->order.key_count; i++) {
        const SortKey *key = &task->order.keys[i];
        buffer_varint(out, place_of(&sortable, key->field));
        buffer_varint(out, key->transform);
        buffer_zigzag(out, key->parameter);
        buffer_u8(out, key->descending);
        buffer_u8(out, key->nulls_last);
    }
}

static void take_order(WireReader *in, const Field *schema, Order *order) {
    Fields sortable = {0};
    if (schema && !in->bytes.failed) list_sortable(schema, in->arena, &sortable);
    order->is_zorder = wire_flag(in);
    order->key_count = wire_count(in, SORT_KEY_BYTES);
    SortKey *keys = ARENA_NEW(in->arena, SortKey, order->key_count);
    order->keys = keys;
    for (SortKey *key = keys; key < keys + order->key_count && !in->bytes.failed; key++) {
        size_t place = take_index(in, sortable.count);
        key->field = sortable.count ? sortable.items[place] : NULL;
        key->transform = (Transform)wire_number(in, TRANSFORM_VOID);
        key->parameter = wire_int32(in);
        key->descending = wire_flag(in);
        key->nulls_last = wire_flag(in);
        bool divides = key->transform == TRANSFORM_BUCKET || key->transform == TRANSFORM_TRUNCATE;
        wire_require(in, !divides || key->parameter > 0, "has a transform without its parameter");
    }
}

static void put_writer(Buffer *out, const WriterOptions *writer) {
    buffer_varint(out, writer->target_bytes);
    buffer_u8(out, writer->has_codec);
    buffer_varint(out, writer->codec);
    buffer_zigzag(out, writer->codec_level);
    buffer_varint(out, writer->row_group_bytes);
    buffer_varint(out, writer->row_group_rows);
    buffer_varint(out, writer->page_bytes);
    buffer_varint(out, writer->page_rows);
    buffer_varint(out, writer->dictionary_bytes);
    buffer_varint(out, writer->bloom_bytes_max);
    buffer_varint(out, writer->property_count);
    for (size_t i = 0; i < writer->property_count; i++) {
        wire_put_bytes(out, writer->properties[i].key);
        wire_put_bytes(out, writer->properties[i].value);
    }
}

static void take_writer(WireReader *in, WriterOptions *writer) {
    writer->target_bytes = cursor_varint(&in->bytes);
    wire_require(in, writer->target_bytes, "has no target size");
    writer->has_codec = wire_flag(in);
    writer->codec = (Codec)wire_number(in, CODEC_COUNT - 1);
    writer->codec_level = wire_int32(in);
    writer->row_group_bytes = cursor_varint(&in->bytes);
    writer->row_group_rows = cursor_varint(&in->bytes);
    writer->page_bytes = cursor_varint(&in->bytes);
    writer->page_rows = cursor_varint(&in->bytes);
    writer->dictionary_bytes = cursor_varint(&in->bytes);
    writer->bloom_bytes_max = cursor_varint(&in->bytes);
    writer->property_count = wire_count(in, 2);
    KeyValue *properties = ARENA_NEW(in->arena, KeyValue, writer->property_count);
    writer->properties = properties;
    for (size_t i = 0; i < writer->property_count && !in->bytes.failed; i++) {
        properties[i].key = wire_bytes(in);
        properties[i].value = wire_bytes(in);
    }
}

void task_encode(const RewriteTask *task, Buffer *out) {
    Arena scratch = {0};
    wire_put_header(out, MAGIC);
    wire_put_text(out, task->output_folder);
    wire_put_text(out, task->output_stem);
    buffer_u8(out, task->schema != NULL);
    if (task->schema) put_field(out, task->schema);
    buffer_varint(out, task->match);
    put_equality_files(out, task, &scratch);
    buffer_varint(out, task->source_count);
    for (size_t i = 0; i < task->source_count; i++) put_source(out, &task->sources[i]);
    put_order(out, task, &scratch);
    put_writer(out, &task->writer);
    arena_free(&scratch);
}

bool task_decode(Slice bytes, Arena *arena, RewriteTask *out, Error *err) {
    *out = (RewriteTask){0};
    WireReader in = wire_open(bytes, MAGIC, "the task", arena);
    out->output_folder = wire_text(&in);
    out->output_stem = wire_text(&in);
    wire_require(&in, *out->output_folder && *out->output_stem && !strchr(out->output_stem, '/'),
                 "has no proper name for its outputs");
    Field *schema = wire_flag(&in) ? ARENA_NEW(arena, Field, 1) : NULL;
    if (schema) take_schema(&in, schema);
    out->schema = schema;
    out->match = (Match)wire_number(&in, MATCH_ID_OR_MAPPING);
    take_equality_files(&in, out);
    out->source_count = wire_count(&in, SOURCE_BYTES);
    wire_require(&in, out->source_count, "has no sources");
    Source *sources = ARENA_NEW(arena, Source, out->source_count);
    out->sources = sources;
    for (size_t i = 0; i < out->source_count && !in.bytes.failed; i++)
        take_source(&in, out->equality_file_count, &sources[i]);
    take_order(&in, schema, &out->order);
    take_writer(&in, &out->writer);
    return wire_close(&in, err);
}
