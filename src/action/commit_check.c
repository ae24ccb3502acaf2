#include "action/commit_check.h"

#include "base/map.h"
#include "base/traffic.h"

typedef struct {
    Map sources;  // By path.
    Map outputs;  // By name, which is unique, to the Output; NULL once it was seen.
    size_t output_count, seen_outputs;
} Expectation;

static void expect_group(Expectation *expectation, const Replacement *group) {
    for (size_t i = 0; i < group->source_count; i++)
        map_insert(&expectation->sources, slice_of_text(group->sources[i].path), NULL);
    for (size_t i = 0; i < group->result.output_count; i++) {
        const Output *output = &group->result.outputs[i];
        map_insert(&expectation->outputs, slice_of_text(path_name(output->path)), NULL)->pointer =
            (void *)output;
    }
    expectation->output_count += group->result.output_count;
}

TotalsChange commit_expected_change(const CommitRequest *request) {
    Census removed = {0}, added = {0};
    for (size_t g = 0; g < request->group_count; g++) {
        const Replacement *group = &request->groups[g];
        if (group->conflict) continue;
        for (size_t i = 0; i < group->source_count; i++) census_add(&removed, &group->sources[i]);
        for (size_t i = 0; i < group->result.output_count; i++)
            census_add(&added, &(DataFile){.rows = (int64_t)group->result.outputs[i].rows});
    }
    return (TotalsChange){(int64_t)(added.data_files - removed.data_files),
                          (int64_t)(added.rows - removed.rows), -(int64_t)removed.deleted_rows};
}

static bool check_file(void *context, const DataFile *file, Error *err) {
    Expectation *expectation = context;
    if (map_find(&expectation->sources, slice_of_text(file->path)))
        return error_set(err, CAUSE_UNPROVEN, "the source %s is still live", file->path);
    MapEntry *entry = map_find(&expectation->outputs, slice_of_text(path_name(file->path)));
    if (!entry) return true;
    const Output *output = entry->pointer;
    if (!output) return error_set(err, CAUSE_UNPROVEN, "the output %s is live twice", file->path);
    if (file->size_bytes != output->size_bytes || file->rows != (int64_t)output->rows)
        return error_set(err, CAUSE_UNPROVEN, "the output %s is recorded with a wrong size or row count",
                         file->path);
    entry->pointer = NULL;
    expectation->seen_outputs++;
    return true;
}

static bool ignore_file(void *context, const DataFile *file, Error *err) {
    (void)context, (void)file, (void)err;
    return true;
}

static bool census_at(Table *table, const char *version, DataFileVisitor *visit, void *context, Census *out,
                      Error *err) {
    Table *reloaded;
    int64_t started_us = monotonic_us();
    if (!table->ops->reopen(table, version, &reloaded, err)) return false;
    reloaded->load_us = monotonic_us() - started_us;
    bool ok = census_take(reloaded, visit, context, out, err);
    reloaded->ops->close(reloaded);
    return ok;
}

static bool check_total(const char *what, uint64_t found, uint64_t expected, Error *err) {
    return found == expected ||
           error_set(err, CAUSE_UNPROVEN, "it has %" PRIu64 " %s where %" PRIu64 " were expected", found,
                     what, expected);
}

static bool check_totals(TotalsChange change, const Census *before, const Census *after, Error *err) {
    return check_total("data files", after->data_files, before->data_files + (uint64_t)change.data_files,
                       err) &&
           check_total("stored rows", after->rows, before->rows + (uint64_t)change.rows, err) &&
           check_total("deleted rows", after->deleted_rows,
                       before->deleted_rows + (uint64_t)change.deleted_rows, err);
}

bool commit_check_totals(Table *table, const char *previous_version, const char *version,
                         TotalsChange expected, Error *err) {
    Census before, after;
    return census_at(table, previous_version, ignore_file, NULL, &before, err) &&
           census_at(table, version, ignore_file, NULL, &after, err) &&
           check_totals(expected, &before, &after, err);
}

bool commit_check(Table *table, const CommitRequest *request, const CommitResult *result, KnownVersion *known,
                  Error *err) {
    Arena arena = {.budget = table->env->budget};
    Expectation expectation = {.sources = {.arena = &arena}, .outputs = {.arena = &arena}};
    for (size_t i = 0; i < request->group_count; i++)
        if (!request->groups[i].conflict) expect_group(&expectation, &request->groups[i]);

    Census before = known->census, after;
    bool ok = (strcmp(known->version, result->previous_version) == 0 ||
               census_at(table, result->previous_version, ignore_file, NULL, &before, err)) &&
              census_at(table, result->version, check_file, &expectation, &after, err) &&
              check_total("of the outputs", expectation.seen_outputs, expectation.output_count, err) &&
              check_totals(commit_expected_change(request), &before, &after, err);
    if (ok) *known = (KnownVersion){result->version, after};
    arena_free(&arena);
    return ok;
}

bool commit_check_was_prevented(const Error *failure) {
    return failure->cause == CAUSE_STORAGE || failure->cause == CAUSE_PERMISSION;
}

bool commit_check_explain(const char *previous_version, const char *version, Error *err) {
    bool was_prevented = commit_check_was_prevented(err);
    error_wrap(err, "version %s was committed on top of %s, but %s", version, previous_version,
               was_prevented ? "could not be checked" : "its check failed");
    return error_hint(
        err, was_prevented ? "the next action on this table checks it"
                           : "the earlier version is intact: compare the two with dredge verify --at, and "
                             "expire nothing until they agree");
}
