// avro.c: container files in every codec, and a schema with bare records.
#include "../fuzz.h"
#include "avro/container.h"

#define FIELD_COUNT 16

typedef struct {
    const AvroType *schema, *other_schema;
    AvroValue values[FIELD_COUNT];
    AvroFields fields;
    size_t count;
} Records;

// What is written back must read whole.
static void write_back(const Records *records, const AvroType *schema) {
    Buffer written = {0};
    if (avro_fields_write(&written, schema, &records->fields)) {
        Cursor bytes = cursor_of(buffer_slice(&written));
        avro_value_read(&bytes, schema);
        assert(!bytes.failed && !cursor_left(&bytes));
    }
    buffer_free(&written);
}

static bool visit_record(void *context, Error *err) {
    Records *records = context;
    write_back(records, records->schema);
    if (records->other_schema) write_back(records, records->other_schema);
    return ++records->count < 100 || error_set(err, CAUSE_CANCELLED, "that is enough");
}

static bool parse_record_type(const Trial *trial, Slice text, const AvroType **out) {
    return survived(trial, avro_schema_parse(text, trial->arena, out, trial->err)) &&
           (*out)->kind == AVRO_RECORD;
}

// One file is a container. Three are a schema, a schema to convert to, and records.
void fuzz_avro(const Trial *trial) {
    const InputFile *inputs = trial->files.items;
    Records records = {.fields = {records.values, 0, FIELD_COUNT, .flattened_id = 2}};
    if (trial->files.count == 1) {
        AvroSchemas schemas;
        avro_schemas_init(&schemas, trial->env->budget);
        AvroFile file;
        if (survived(trial, avro_file_open(inputs->bytes, &schemas, &file, trial->err))) {
            records.schema = file.schema;
            survived(trial, avro_file_each(&file, &records.fields, visit_record, &records, trial->err));
        }
        avro_schemas_free(&schemas);
    } else if (trial->files.count == 3 && parse_record_type(trial, inputs[0].bytes, &records.schema) &&
               parse_record_type(trial, inputs[1].bytes, &records.other_schema)) {
        Cursor bytes = cursor_of(inputs[2].bytes);
        do avro_fields_read(&bytes, records.schema, &records.fields);
        while (!bytes.failed && visit_record(&records, trial->err));
    }
}
