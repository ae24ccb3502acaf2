#include "iceberg/manifest_writer.h"

#include <math.h>
#include <stdlib.h>

#include "iceberg/manifest_fields.h"
#include "iceberg/manifest_schema.h"
#include "iceberg/metrics.h"

// Required in v1 and never read; this is what Java writes.
#define BLOCK_SIZE_BYTES (64 * MIB)

// The values of one partition field in one manifest.
typedef struct {
    bool has_null, has_nan;
    Scalar min, max;
} Summary;

// The manifest that is being filled for one spec, content and status.
typedef struct {
    const Spec *spec;
    bool holds_deletes;
    EntryStatus status;
    bool is_open;
    AvroWriter avro;
    Summary *summaries;
    int64_t files, rows, min_sequence;
    uint64_t header_bytes, room_bytes;
} Stream;

struct ManifestWriter {
    SnapshotFiles *files;
    ManifestList *out;
    Arena arena;
    LIST(Stream) streams;
    Buffer partition;
    AvroValue values[ENTRY_FIELD_COUNT];
};

static AvroValue number_or_null(int64_t number) {
    return number == UNSET ? (AvroValue){0} : avro_integer(number);
}

static AvroValue text_or_null(const char *text) {
    return text ? avro_bytes(slice_of_text(text)) : (AvroValue){0};
}

static bool start_avro(const SnapshotFiles *files, AvroHeader header, AvroWriter *out, Error *err) {
    Random *random = files->reader.env->random;
    random->fill(random, header.sync, sizeof header.sync);
    header.codec = files->settings->manifest_codec;
    if (!avro_schemas_get(files->reader.schemas, slice_of_text(header.schema_text), &header.schema, err))
        return false;
    avro_writer_start(out, &header, files->reader.env->pool);
    return true;
}

// Java rebuilds a manifest's spec from its header, and needs the source columns there even if they were
// dropped.
static const Schema *schema_with_sources(const Metadata *metadata, const Spec *spec) {
    for (size_t s = 0; s < metadata->schemas.count; s++) {
        size_t found = 0;
        while (found < spec->field_count &&
               field_by_id(metadata->schemas.items[s].root, spec->fields[found].source_id))
            found++;
        if (found == spec->field_count) return &metadata->schemas.items[s];
    }
    return &metadata->schemas.items[0];
}

static bool stream_open(ManifestWriter *writer, Stream *stream, Error *err) {
    Arena *arena = &writer->arena;
    const Metadata *metadata = writer->files->reader.metadata;
    const Spec *spec = stream->spec;
    if (spec->refusal) return error_set(err, CAUSE_UNSUPPORTED, "%s", spec->refusal);
    const Schema *schema = schema_with_sources(metadata, spec);
    const AvroProperty properties[] = {
        {"schema", (const char *)json_encode(schema->json, arena).data},
        {"schema-id", number_text(arena, schema->id)},
        {"partition-spec", (const char *)json_encode(spec->json, arena).data},
        {"partition-spec-id", number_text(arena, spec->id)},
        {"format-version", number_text(arena, metadata->format_version)},
        {"content", stream->holds_deletes ? "deletes" : "data"},
    };
    AvroHeader header = {.schema_text = manifest_schema_text(metadata->format_version, spec, arena),
                         .properties = properties,
                         .property_count = COUNT_OF(properties) - (metadata->format_version == 1)};
    stream->summaries = ARENA_NEW(arena, Summary, spec->field_count);
    stream->files = stream->rows = 0;
    stream->min_sequence = UNSET;
    stream->is_open = start_avro(writer->files, header, &stream->avro, err);
    stream->header_bytes = stream->avro.file.size;
    stream->room_bytes = manifest_room(writer->files->settings->manifest_target_bytes, stream->header_bytes,
                                       writer->files->least_room_bytes);
    return stream->is_open;
}

static void write_optional_bound(const Field *type, Scalar value, Buffer *out) {
    buffer_zigzag(out, value.kind != SCALAR_NULL);
    if (value.kind == SCALAR_NULL) return;
    Buffer bound = {0};
    bound_encode(type, value, &bound);
    avro_bytes_write(out, buffer_slice(&bound));
    buffer_free(&bound);
}

// A summary without bounds means that all values are null, and readers disagree on the order of UUIDs. So a
// spec with a UUID gets no summaries at all, which means that nothing is known.
bool manifest_has_summaries(const Spec *spec) {
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].type.type == TYPE_UUID) return false;
    return true;
}

static AvroValue encode_summaries(const Stream *stream, Arena *arena) {
    const Spec *spec = stream->spec;
    if (!manifest_has_summaries(spec)) return (AvroValue){0};
    Buffer bytes = {0};
    if (spec->field_count) buffer_zigzag(&bytes, (int64_t)spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++) {
        const Summary *summary = &stream->summaries[i];
        buffer_u8(&bytes, summary->has_null);
        buffer_zigzag(&bytes, 1);  // The union's branch that is not null.
        buffer_u8(&bytes, summary->has_nan);
        write_optional_bound(&spec->fields[i].type, summary->min, &bytes);
        write_optional_bound(&spec->fields[i].type, summary->max, &bytes);
    }
    buffer_zigzag(&bytes, 0);
    AvroValue value = avro_encoded(AVRO_ARRAY, arena_copy(arena, buffer_slice(&bytes)));
    buffer_free(&bytes);
    return value;
}

static bool store_file(SnapshotFiles *files, const char *name, Slice bytes, const char **path, Error *err) {
    *path = path_join(files->created.arena, files->settings->metadata_folder, name);
    return store_write_new(files->reader.store, *path, bytes, &files->created, err);
}

static bool stream_close(ManifestWriter *writer, Stream *stream, Error *err) {
    SnapshotFiles *files = writer->files;
    Slice bytes = avro_writer_finish(&stream->avro);
    ManifestFile file = {.size_bytes = (int64_t)bytes.size,
                         .spec_id = stream->spec->id,
                         .holds_deletes = stream->holds_deletes,
                         .snapshot_id = files->snapshot_id,
                         .sequence = UNSET,
                         .min_sequence = stream->min_sequence,
                         .first_row_id = UNSET,
                         .partition_summaries = encode_summaries(stream, files->created.arena)};
    file.files[stream->status] = stream->files;
    file.rows[stream->status] = stream->rows;
    const char *name =
        arena_printf(&writer->arena, "%s-m%" PRIu32 ".avro", files->uuid.text, files->file_count++);
    bool ok = store_file(files, name, bytes, &file.path, err);
    if (ok) LIST_PUSH(files->created.arena, writer->out, file);
    avro_writer_free(&stream->avro);
    stream->is_open = false;
    return ok;
}

static Stream *stream_for(ManifestWriter *writer, const Spec *spec, const ManifestEntry *entry) {
    bool holds_deletes = entry->content != CONTENT_DATA;
    for (size_t i = 0; i < writer->streams.count; i++) {
        Stream *stream = &writer->streams.items[i];
        if (stream->spec == spec && stream->holds_deletes == holds_deletes && stream->status == entry->status)
            return stream;
    }
    LIST_PUSH(&writer->arena, &writer->streams,
              (Stream){.spec = spec, .holds_deletes = holds_deletes, .status = entry->status});
    return &writer->streams.items[writer->streams.count - 1];
}

static Scalar scalar_kept(Scalar value, Arena *arena) {
    if (value.kind == SCALAR_BYTES) value.bytes = arena_copy(arena, value.bytes);
    return value;
}

static void summarise(Summary *summary, Scalar value, Arena *arena) {
    if (value.kind == SCALAR_NULL) {
        summary->has_null = true;
    } else if (value.kind == SCALAR_REAL && isnan(value.real)) {
        summary->has_nan = true;
    } else {
        bool is_first = summary->min.kind == SCALAR_NULL;
        if (is_first || scalar_compare(value, summary->min) < 0) summary->min = scalar_kept(value, arena);
        if (is_first || scalar_compare(value, summary->max) > 0) summary->max = scalar_kept(value, arena);
    }
}

static bool write_partition_value(const Field *type, Scalar scalar, Buffer *out) {
    static const AvroKind KINDS[] = {
        [TYPE_BOOLEAN] = AVRO_BOOLEAN, [TYPE_INT32] = AVRO_INT,      [TYPE_INT64] = AVRO_LONG,
        [TYPE_FLOAT] = AVRO_FLOAT,     [TYPE_DOUBLE] = AVRO_DOUBLE,  [TYPE_DATE] = AVRO_INT,
        [TYPE_TIME] = AVRO_LONG,       [TYPE_TIMESTAMP] = AVRO_LONG, [TYPE_STRING] = AVRO_STRING,
        [TYPE_BINARY] = AVRO_BYTES,    [TYPE_FIXED] = AVRO_FIXED,    [TYPE_UUID] = AVRO_FIXED};
    buffer_zigzag(out, scalar.kind != SCALAR_NULL);  // The union's branch.
    if (scalar.kind == SCALAR_NULL) return true;
    if (type->type == TYPE_DECIMAL) {
        size_t size = (size_t)decimal_size(type->precision);
        decimal_encode(scalar.integer, size, buffer_extend(out, size));
        return true;
    }
    AvroValue value = scalar.kind == SCALAR_INTEGER ? avro_integer((int64_t)scalar.integer)
                      : scalar.kind == SCALAR_REAL  ? (AvroValue){.kind = AVRO_DOUBLE, .real = scalar.real}
                                                    : avro_bytes(scalar.bytes);
    AvroType avro_type = {.kind = KINDS[type->type],
                          .fixed_size = type->type == TYPE_UUID ? 16 : (size_t)type->fixed_size};
    return avro_value_write(out, &avro_type, &value);
}

static bool encode_partition(ManifestWriter *writer, Stream *stream, Slice tuple) {
    Cursor cursor = cursor_of(tuple);
    writer->partition.size = 0;
    for (size_t i = 0; i < stream->spec->field_count; i++) {
        Scalar value = tuple_next(&cursor);
        if (!write_partition_value(&stream->spec->fields[i].type, value, &writer->partition)) return false;
        summarise(&stream->summaries[i], value, &writer->arena);
    }
    writer->values[ENTRY_PARTITION] = avro_encoded(AVRO_RECORD, buffer_slice(&writer->partition));
    return true;
}

static void set_entry_values(AvroValue *values, const ManifestEntry *entry) {
    values[ENTRY_STATUS] = avro_integer(entry->status);
    values[ENTRY_SNAPSHOT_ID] = number_or_null(entry->snapshot_id);
    values[ENTRY_SEQUENCE] = number_or_null(entry->sequence);
    values[ENTRY_FILE_SEQUENCE] = number_or_null(entry->file_sequence);
    values[ENTRY_CONTENT] = avro_integer(entry->content);
    values[ENTRY_PATH] = text_or_null(entry->path);
    values[ENTRY_FORMAT] = text_or_null(entry->format);
    values[ENTRY_ROWS] = avro_integer(entry->rows);
    values[ENTRY_SIZE] = avro_integer(entry->size_bytes);
    values[ENTRY_BLOCK_SIZE] = avro_integer(BLOCK_SIZE_BYTES);
    values[ENTRY_SORT_ORDER_ID] = number_or_null(entry->sort_order_id);
    values[ENTRY_FIRST_ROW_ID] = number_or_null(entry->first_row_id);
    values[ENTRY_REFERENCED_PATH] = text_or_null(entry->referenced_path);
    values[ENTRY_VECTOR_OFFSET] = number_or_null(entry->vector_offset);
    values[ENTRY_VECTOR_SIZE] = number_or_null(entry->vector_bytes);
    for (EntryArray array = 0; array < ARRAY_COUNT; array++)
        values[ENTRY_ARRAY_IDS[array]] = entry->arrays ? entry->arrays[array] : (AvroValue){0};
}

ManifestWriter *manifest_writer_new(SnapshotFiles *files, ManifestList *out) {
    ManifestWriter *writer = heap_alloc(sizeof *writer);
    writer->files = files;
    writer->out = out;
    writer->arena.budget = files->reader.env->budget;
    return writer;
}

// Those of the blocks that have been compressed.
static uint64_t stored_bytes(const Stream *stream) {
    return stream->avro.file.size - stream->header_bytes;
}

// How small a block gets is known only once it is compressed, so blocks shrink as the room does.
static bool is_full(Stream *stream) {
    AvroWriter *avro = &stream->avro;
    uint64_t full_bytes = stream->room_bytes - stream->room_bytes / 16;
    if (avro->full_blocks && stored_bytes(stream) + avro->waiting_bytes >= full_bytes)
        avro_writer_catch_up(avro);
    if (stored_bytes(stream) + avro->waiting_bytes >= stream->room_bytes) (void)avro_writer_finish(avro);
    return stored_bytes(stream) >= full_bytes;
}

// A manifest of an older format version has no place for what a later one brought.
static int version_needed(const ManifestEntry *entry) {
    if (entry->first_row_id != UNSET || entry->vector_offset != UNSET || entry->vector_bytes != UNSET)
        return 3;
    bool has_keys = entry->arrays && entry->arrays[ARRAY_EQUALITY_IDS].kind != AVRO_NULL;
    bool has_sequence = (entry->sequence && entry->sequence != UNSET) ||
                        (entry->file_sequence && entry->file_sequence != UNSET);
    return entry->content != CONTENT_DATA || has_sequence || has_keys || entry->referenced_path ? 2 : 1;
}

static bool check_version(const SnapshotFiles *files, int needed, const char *path, Error *err) {
    int version = files->reader.metadata->format_version;
    return needed <= version ||
           error_set(err, CAUSE_CORRUPT,
                     "%s is described with fields of format version %d, but the table has version %d", path,
                     needed, version);
}

bool manifest_writer_add(ManifestWriter *writer, const Spec *spec, const ManifestEntry *entry, Error *err) {
    if (!check_version(writer->files, version_needed(entry), entry->path, err)) return false;
    Stream *stream = stream_for(writer, spec, entry);
    if (!stream->is_open && !stream_open(writer, stream, err)) return false;
    set_entry_values(writer->values, entry);
    if (!encode_partition(writer, stream, entry->tuple) ||
        !avro_writer_add(&stream->avro, &(AvroFields){writer->values, 0, ENTRY_FIELD_COUNT, ENTRY_DATA_FILE}))
        return error_set(err, CAUSE_CORRUPT, "the manifest entry of %s holds a value of the wrong type",
                         entry->path);
    stream->files++;
    stream->rows += entry->rows;
    if (entry_is_live(entry) && (stream->min_sequence == UNSET || entry->sequence < stream->min_sequence))
        stream->min_sequence = entry->sequence;
    return !is_full(stream) || stream_close(writer, stream, err);
}

// Judges by the entries that have been compressed.
static bool would_overflow(const Stream *stream, uint64_t entries) {
    if (!stream->avro.stored_records) return true;
    uint64_t entry_bytes = stored_bytes(stream) / (uint64_t)stream->avro.stored_records;
    return entry_bytes * ((uint64_t)stream->files + entries) > stream->room_bytes;
}

bool manifest_writer_keep_together(ManifestWriter *writer, uint64_t entries, Error *err) {
    for (size_t i = 0; i < writer->streams.count; i++) {
        Stream *stream = &writer->streams.items[i];
        if (!stream->is_open || !would_overflow(stream, entries)) continue;
        avro_writer_catch_up(&stream->avro);
        if (stored_bytes(stream) * 2 >= stream->room_bytes && would_overflow(stream, entries) &&
            !stream_close(writer, stream, err))
            return false;
    }
    return true;
}

bool manifest_writer_finish(ManifestWriter *writer, Error *err) {
    for (size_t i = 0; i < writer->streams.count; i++)
        if (writer->streams.items[i].is_open && !stream_close(writer, &writer->streams.items[i], err))
            return false;
    return true;
}

void manifest_writer_free(ManifestWriter *writer) {
    for (size_t i = 0; i < writer->streams.count; i++)
        if (writer->streams.items[i].is_open) avro_writer_free(&writer->streams.items[i].avro);
    buffer_free(&writer->partition);
    arena_free(&writer->arena);
    free(writer);
}

static int version_needed_to_list(const ManifestFile *file) {
    if (file->first_row_id != UNSET) return 3;
    return file->holds_deletes || file->sequence || file->min_sequence ? 2 : 1;
}

static bool add_listed(AvroWriter *avro, const ManifestFile *file, Error *err) {
    AvroValue values[LISTED_FIELD_COUNT] = {
        [LISTED_PATH] = text_or_null(file->path),
        [LISTED_SIZE] = number_or_null(file->size_bytes),
        [LISTED_SPEC_ID] = number_or_null(file->spec_id),
        [LISTED_CONTENT] = avro_integer(file->holds_deletes),
        [LISTED_SNAPSHOT_ID] = number_or_null(file->snapshot_id),
        [LISTED_SEQUENCE] = number_or_null(file->sequence),
        [LISTED_MIN_SEQUENCE] = number_or_null(file->min_sequence),
        [LISTED_FIRST_ROW_ID] = number_or_null(file->first_row_id),
        [LISTED_PARTITIONS] = file->partition_summaries,
    };
    for (EntryStatus status = 0; status < STATUS_COUNT; status++) {
        values[LISTED_FILES[status]] = number_or_null(file->files[status]);
        values[LISTED_ROWS[status]] = number_or_null(file->rows[status]);
    }
    return avro_writer_add(avro, &(AvroFields){values, LISTED_FIRST_ID, LISTED_FIELD_COUNT, AVRO_NO_ID}) ||
           error_set(err, CAUSE_CORRUPT, "the manifest list describes %s incompletely", file->path);
}

bool manifest_list_write(SnapshotFiles *files, int64_t parent_id, const ManifestList *manifests,
                         WrittenList *out, Error *err) {
    const Metadata *metadata = files->reader.metadata;
    Arena *arena = files->created.arena;
    int version = metadata->format_version;
    *out = (WrittenList){.sequence = version == 1 ? 0 : metadata->last_sequence + 1};
    const AvroProperty properties[] = {
        {"snapshot-id", number_text(arena, files->snapshot_id)},
        {"parent-snapshot-id", number_text(arena, parent_id)},
        {"format-version", number_text(arena, version)},
        {"sequence-number", number_text(arena, out->sequence)},       // From v2.
        {"first-row-id", number_text(arena, metadata->next_row_id)},  // From v3.
    };
    AvroHeader header = {.schema_text = manifest_list_schema_text(version, arena),
                         .properties = properties,
                         .property_count = 2 + (size_t)version};
    AvroWriter avro;
    if (!start_avro(files, header, &avro, err)) return false;
    bool ok = true;
    for (size_t i = 0; ok && i < manifests->count; i++) {
        ManifestFile file = manifests->items[i];
        if (file.sequence == UNSET) file.sequence = out->sequence;
        if (file.min_sequence == UNSET) file.min_sequence = out->sequence;
        if (version >= 3 && !file.holds_deletes && file.first_row_id == UNSET) {
            file.first_row_id = metadata->next_row_id + out->added_row_ids;
            out->added_row_ids += file.rows[STATUS_ADDED] + file.rows[STATUS_EXISTING];
        }
        ok = (out->added_row_ids <= ROWS_MAX ||
              error_set(err, CAUSE_LIMIT, "the table has run out of row ids")) &&
             check_version(files, version_needed_to_list(&file), file.path, err) &&
             add_listed(&avro, &file, err);
    }
    const char *name = arena_printf(arena, "snap-%" PRId64 "-%" PRIu32 "-%s.avro", files->snapshot_id,
                                    files->file_count++, files->uuid.text);
    ok = ok && store_file(files, name, avro_writer_finish(&avro), &out->path, err);
    avro_writer_free(&avro);
    return ok;
}
