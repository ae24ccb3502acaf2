// iceberg.c: a table's hint, metadata JSON, manifest lists and manifests.
#include "iceberg/iceberg.h"

#include "../fuzz.h"
#include "avro/container.h"
#include "base/text.h"
#include "iceberg/glance.h"

#define SYNC "0123456789abcdef"

// NAME.records, a count and then records, becomes the container file NAME with the last schema before it. No
// length then stands in the way of a change.
static void frame_records(const Trial *trial, const InputFile *schema, const InputFile *records) {
    Cursor bytes = cursor_of(records->bytes);
    Buffer file = {0};
    buffer_append(&file, slice_of_text("Obj\x01\x02"));
    avro_bytes_write(&file, slice_of_text("avro.schema"));
    avro_bytes_write(&file, schema->bytes);
    buffer_u8(&file, 0);
    buffer_append(&file, slice_of_text(SYNC));
    buffer_zigzag(&file, cursor_u8(&bytes));
    avro_bytes_write(&file, cursor_rest(&bytes));
    buffer_append(&file, slice_of_text(SYNC));
    const char *path =
        arena_text(trial->arena, slice_of(records->path, strlen(records->path) - strlen(".records")));
    assert(store_put(trial->store, path, buffer_slice(&file), PUT_REPLACE, trial->err) == COMMIT_LANDED);
    buffer_free(&file);
}

void fuzz_manifests(const Trial *trial) {
    const InputFile *schema = NULL;
    for (size_t i = 0; i < trial->files.count; i++) {
        const InputFile *file = &trial->files.items[i];
        if (text_ends_with(file->path, ".schema")) schema = file;
        if (text_ends_with(file->path, ".records") && schema) frame_records(trial, schema, file);
        if (catalog_is_metadata_file(file->path))
            survived(trial, iceberg_glance(file->bytes, trial->arena, &(Glance){0}, trial->err));
    }
    Catalog *catalog = catalog_version_hint_new(trial->env, trial->store, trial->arena);
    Table *table;
    if (survived(trial,
                 iceberg_open(trial->env, trial->store, catalog, "/t", (OpenOptions){0}, &table, trial->err)))
        exercise_table(trial, table);
    catalog_close(catalog);
}
