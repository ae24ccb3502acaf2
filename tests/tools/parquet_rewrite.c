// Runs the rewrite engine on loose Parquet files: a task as JSON on standard input, the result on standard
// output.
#include <stdio.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/positions.h"
#include "rewrite/rewrite.h"

static uint64_t number_or(json_object *object, const char *key, uint64_t fallback) {
    int64_t value;
    return json_integer(object, key, &value) ? (uint64_t)value : fallback;
}

static Type type_named(const char *name) {
    static const char *const NAMES[] = {
        "boolean",   "int8",   "int16",  "int32", "int64", "float",  "double", "decimal", "date",   "time",
        "timestamp", "string", "binary", "fixed", "uuid",  "struct", "list",   "map",     "variant"};
    for (size_t type = 0; type < COUNT_OF(NAMES); type++)
        if (strcmp(name, NAMES[type]) == 0) return (Type)type;
    abort();
}

static bool read_field(json_object *json, Arena *arena, Field *field, Error *err) {
    json_object *children = json_member(json, "children");
    *field = (Field){.name = json_text(json, "name"),
                     .id = (int32_t)number_or(json, "id", (uint64_t)FIELD_NO_ID),
                     .type = type_named(json_text(json, "type")),
                     .required = json_flag(json, "required"),
                     .precision = (int32_t)number_or(json, "precision", 0),
                     .scale = (int32_t)number_or(json, "scale", 0),
                     .fixed_size = (int32_t)number_or(json, "size", 0),
                     .is_utc = json_flag(json, "utc"),
                     .is_nanos = json_flag(json, "nanos"),
                     .children = ARENA_NEW(arena, Field, json_length(children)),
                     .child_count = json_length(children),
                     .fill = json_flag(json, "partition") ? FILL_PARTITION : FILL_DEFAULT,
                     .bloom_false_positive_rate = json_flag(json, "bloom") ? 0.01 : 0};
    for (size_t i = 0; i < field->child_count; i++)
        if (!read_field(json_object_array_get_idx(children, i), arena, &field->children[i], err))
            return false;
    if (json_text(json, "mapped_name"))
        LIST_PUSH(arena, &field->mapped_names, json_text(json, "mapped_name"));
    const char *fill = json_text(json, "default");
    return !fill || scalar_parse(field, slice_of_text(fill), arena, &field->fill_value, err);
}

static bool read_source(json_object *json, Store *store, Arena *arena, Source *source, Error *err) {
    FileInfo info;
    if (!store_stat(store, json_text(json, "path"), &info, err)) return false;
    *source = (Source){.path = json_text(json, "path"), .size_bytes = info.size_bytes, .rows = -1};
    json_object *deleted = json_member(json, "deleted");
    Positions *positions = positions_new();
    for (size_t i = 0; i < json_length(deleted); i++)
        positions_add(positions, (uint32_t)json_object_get_int64(json_object_array_get_idx(deleted, i)));
    source->deleted_count = positions_count(positions);
    if (source->deleted_count) source->deleted = positions_encode(positions, arena);
    positions_free(positions);
    return true;
}

static Order read_order(json_object *json, const Field *schema, Arena *arena) {
    json_object *listed = json_member(json, "order");
    SortKey *keys = ARENA_NEW(arena, SortKey, json_length(listed));
    for (size_t i = 0; i < json_length(listed); i++) {
        json_object *key = json_object_array_get_idx(listed, i);
        keys[i] = (SortKey){.field = field_by_path(schema, json_text(key, "path")),
                            .descending = json_flag(key, "descending"),
                            .nulls_last = json_flag(key, "nulls_last")};
    }
    return (Order){keys, json_length(listed), json_flag(json, "zorder")};
}

static bool read_task(json_object *json, Store *store, Arena *arena, RewriteTask *task, Error *err) {
    json_object *listed = json_member(json, "sources");
    Source *sources = ARENA_NEW(arena, Source, json_length(listed));
    *task = (RewriteTask){.match = json_flag(json, "by_id") ? MATCH_ID : MATCH_NAME,
                          .sources = sources,
                          .source_count = json_length(listed),
                          .writer = {.target_bytes = number_or(json, "target_bytes", 512 * MIB),
                                     .has_codec = json_text(json, "codec"),
                                     .codec_level = (int)number_or(json, "codec_level", 0),
                                     .row_group_rows = number_or(json, "row_group_rows", 0),
                                     .page_bytes = number_or(json, "page_bytes", 0),
                                     .page_rows = number_or(json, "page_rows", 0),
                                     .dictionary_bytes = number_or(json, "dictionary_bytes", 0)},
                          .output_folder = json_text(json, "folder"),
                          .output_stem = "out"};
    for (size_t i = 0; i < task->source_count; i++)
        if (!read_source(json_object_array_get_idx(listed, i), store, arena, &sources[i], err)) return false;
    if (task->writer.has_codec && !codec_parse(json_text(json, "codec"), &task->writer.codec, err))
        return false;
    if (!json_member(json, "schema")) return true;
    Field *schema = ARENA_NEW(arena, Field, 1);
    task->schema = schema;
    if (!read_field(json_member(json, "schema"), arena, schema, err)) return false;
    task->order = read_order(json, schema, arena);
    return true;
}

static void describe_result(const RewriteResult *result, json_object *report) {
    json_object *outputs = json_set_array(report, "outputs"), *routes = json_set_object(report, "routes");
    for (size_t i = 0; i < result->output_count; i++)
        json_object_array_add(outputs, json_object_new_string(result->outputs[i].path));
    json_set_integer(routes, "copied", (int64_t)result->routes.copied_bytes);
    json_set_integer(routes, "spliced", (int64_t)result->routes.spliced_bytes);
    json_set_integer(routes, "remapped", (int64_t)result->routes.remapped_bytes);
    json_set_integer(routes, "transcoded", (int64_t)result->routes.transcoded_bytes);
}

static bool rewrite(json_object *json, Env *env, Store *store, Arena *arena, json_object *report,
                    Error *err) {
    CreatedFiles created = {.arena = arena};
    RewriteRun run = {.env = env, .store = store, .created = &created};
    RewriteTask task;
    RewriteResult result;
    RowDigest digest = {0};
    if (!read_task(json, store, arena, &task, err) || !rewrite_run(&run, &task, arena, &result, err) ||
        !rewrite_digest(&run, &task, &digest, err))
        return false;
    describe_result(&result, report);
    json_set_text(report, "digest",
                  arena_printf(arena, "%" PRIu64 ":%016" PRIx64, digest.rows, digest.sum[0]));
    return true;
}

int main(void) {
    json_object *json = json_object_from_fd(0), *report = json_object_new_object();
    Budget budget = {.limit_bytes = number_or(json, "memory_bytes", GIB)};
    Env env = {.clock = system_clock(),
               .random = system_random(),
               .budget = &budget,
               .pool = pool_new(number_or(json, "threads", 2)),
               .spill_dir = json_text(json, "spill_dir")};
    Store *store = store_local_new();
    Arena arena = {0};
    Error err = {0};
    bool ok = rewrite(json, &env, store, &arena, report, &err);
    if (!ok) {
        json_set_text(report, "cause", cause_name(err.cause));
        json_set_text(report, "message", err.message);
    }
    puts(json_object_to_json_string(report));
    json_object_put(report);
    json_object_put(json);
    arena_free(&arena);
    store_close(store);
    pool_free(env.pool);
    return !ok;
}
