#include "avro/container.h"

#include "base/units.h"

#define MAGIC "Obj\x01"
#define BLOCK_BYTES_MAX (256 * MIB)  // PyIceberg writes a whole manifest as one block.
#define PLAIN_BYTES_MAX (2 * GIB)    // Of all blocks together.
#define BLOCK_TARGET_BYTES (128 * KIB)
// The most that a block takes besides its records.
#define BLOCK_FRAME_BYTES 48

static const AvroType BYTES = {.kind = AVRO_BYTES};
static const AvroMember PROPERTY = {AVRO_NO_ID, &BYTES};
static const AvroType PROPERTIES = {.kind = AVRO_MAP, .members = &PROPERTY, .member_count = 1};

Slice avro_file_property(const AvroFile *file, const char *key) {
    AvroItems items = {.bytes = cursor_of(file->properties)};
    while (avro_items_next(&items)) {
        Slice name = avro_value_read(&items.bytes, &BYTES).bytes;
        Slice value = avro_value_read(&items.bytes, &BYTES).bytes;
        if (slice_is(name, key)) return value;
    }
    return (Slice){0};
}

bool avro_file_open(Slice bytes, AvroSchemas *schemas, AvroFile *out, Error *err) {
    Cursor cursor = cursor_of(bytes);
    if (!slice_is(cursor_take(&cursor, 4), MAGIC))
        return error_set(err, CAUSE_CORRUPT, bytes.size ? "not an Avro file" : "the Avro file is empty");
    *out = (AvroFile){.properties = avro_value_read(&cursor, &PROPERTIES).bytes};
    out->sync = cursor_take(&cursor, AVRO_SYNC_BYTES);
    out->blocks = cursor;
    const Budget *budget = schemas->arena.budget;
    out->block_bytes_max = budget ? MIN(budget->limit_bytes, BLOCK_BYTES_MAX) : BLOCK_BYTES_MAX;
    if (cursor.failed)
        return error_set(err, CAUSE_CORRUPT, "the Avro header is cut short: the file ends at byte %zu",
                         bytes.size);
    Slice codec = avro_file_property(out, "avro.codec");
    if (codec.size && !avro_codec_parse(codec, &out->codec, err)) return false;
    if (!avro_schemas_get(schemas, avro_file_property(out, "avro.schema"), &out->schema, err)) return false;
    if (out->schema->kind != AVRO_RECORD || out->schema->takes_no_bytes)
        return error_set(err, CAUSE_CORRUPT, "the Avro file does not hold records");
    return true;
}

// Gives the next block's plain bytes, and how many records they hold.
static bool take_block(const AvroFile *file, Cursor *blocks, Buffer *scratch, Slice *plain, uint64_t *count,
                       Error *err) {
    *count = (uint64_t)cursor_zigzag(blocks);
    Slice stored = avro_value_read(blocks, &BYTES).bytes;
    Slice sync = cursor_take(blocks, AVRO_SYNC_BYTES);
    if (blocks->failed)
        return error_set(err, CAUSE_CORRUPT, "it is cut short: the file ends at byte %zu",
                         blocks->bytes.size);
    if (!slice_equal(sync, file->sync)) return error_set(err, CAUSE_CORRUPT, "its sync marker is wrong");
    if (avro_block_expand(file->codec, stored, file->block_bytes_max, scratch, plain, err)) return true;
    return err->cause == CAUSE_LIMIT && file->block_bytes_max < BLOCK_BYTES_MAX &&
           error_hint(err, "raise --memory");
}

bool avro_file_each(const AvroFile *file, const AvroFields *fields, AvroRecordVisitor *visit, void *context,
                    Error *err) {
    Cursor blocks = file->blocks;
    Buffer scratch = {0};
    uint64_t plain_bytes = 0;
    bool ok = true;
    for (size_t block = 1; ok && cursor_left(&blocks); block++) {
        Cursor records = {0};
        uint64_t count;
        ok = take_block(file, &blocks, &scratch, &records.bytes, &count, err) ||
             error_wrap(err, "Avro block %zu", block);
        plain_bytes += records.bytes.size;
        if (ok && plain_bytes > PLAIN_BYTES_MAX)
            ok = error_set(err, CAUSE_LIMIT, "its blocks expand past the limit of %s",
                           size_format(PLAIN_BYTES_MAX).text);
        for (; ok && count && !records.failed; count--) {
            avro_fields_read(&records, file->schema, fields);
            ok = records.failed || visit(context, err);
        }
        if (ok && (records.failed || cursor_left(&records)))
            ok = error_set(err, CAUSE_CORRUPT, "Avro block %zu: its records do not match the schema", block);
    }
    buffer_free(&scratch);
    return ok;
}

static void write_property(Buffer *out, const char *key, const char *value) {
    avro_bytes_write(out, slice_of_text(key));
    avro_bytes_write(out, slice_of_text(value));
}

void avro_writer_start(AvroWriter *writer, const AvroHeader *header, Pool *pool) {
    *writer = (AvroWriter){.schema = header->schema, .codec = header->codec, .pool = pool};
    memcpy(writer->sync, header->sync, AVRO_SYNC_BYTES);
    Buffer *file = &writer->file;
    buffer_append(file, slice_of_text(MAGIC));
    buffer_zigzag(file, (int64_t)header->property_count + 2);
    write_property(file, "avro.schema", header->schema_text);
    // The format lets "null" go unsaid, but PyIceberg needs the key.
    write_property(file, "avro.codec", avro_codec_name(header->codec));
    for (size_t i = 0; i < header->property_count; i++)
        write_property(file, header->properties[i].key, header->properties[i].value);
    buffer_zigzag(file, 0);
    buffer_append(file, slice_of(writer->sync, AVRO_SYNC_BYTES));
}

static bool compress_block(void *context, size_t index, Error *err) {
    (void)err;
    AvroWriter *writer = context;
    AvroBlock *block = &writer->blocks[index];
    avro_block_compress(writer->codec, buffer_slice(&block->plain), &block->stored);
    return true;
}

void avro_writer_catch_up(AvroWriter *writer) {
    Error unused;
    size_t count = writer->full_blocks;
    bool ok = pool_for(writer->pool, count, compress_block, writer, &unused);
    assert(ok);
    for (size_t i = 0; i < count; i++) {
        AvroBlock *block = &writer->blocks[i];
        buffer_zigzag(&writer->file, block->records);
        avro_bytes_write(&writer->file, buffer_slice(&block->stored));
        buffer_append(&writer->file, slice_of(writer->sync, AVRO_SYNC_BYTES));
        writer->stored_records += block->records;
        writer->waiting_bytes -= BLOCK_FRAME_BYTES + block->plain.size;
        block->plain.size = block->stored.size = 0;
        block->records = 0;
    }
    writer->full_blocks = 0;
    if (count == AVRO_WAITING_BLOCKS_MAX) return;
    AvroBlock open = writer->blocks[count];
    writer->blocks[count] = writer->blocks[0];
    writer->blocks[0] = open;
}

bool avro_writer_add(AvroWriter *writer, const AvroFields *fields) {
    AvroBlock *block = &writer->blocks[writer->full_blocks];
    size_t start = block->plain.size;
    if (!avro_fields_write(&block->plain, writer->schema, fields)) {
        block->plain.size = start;
        return false;
    }
    writer->waiting_bytes += block->plain.size - start + (block->records++ ? 0 : BLOCK_FRAME_BYTES);
    if (block->plain.size >= BLOCK_TARGET_BYTES && ++writer->full_blocks == AVRO_WAITING_BLOCKS_MAX)
        avro_writer_catch_up(writer);
    return true;
}

Slice avro_writer_finish(AvroWriter *writer) {
    if (writer->blocks[writer->full_blocks].records) writer->full_blocks++;
    avro_writer_catch_up(writer);
    return buffer_slice(&writer->file);
}

void avro_writer_free(AvroWriter *writer) {
    buffer_free(&writer->file);
    for (size_t i = 0; i < AVRO_WAITING_BLOCKS_MAX; i++) {
        buffer_free(&writer->blocks[i].plain);
        buffer_free(&writer->blocks[i].stored);
    }
}
