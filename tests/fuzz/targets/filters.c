// filters.c: one text, as every small language that users type: filters, orders, values, units and options.
#include "../fuzz.h"
#include "base/units.h"
#include "cli/arguments.h"
#include "table/filter.h"
#include "table/ordering.h"

static void read_as_filter(const Trial *trial, const char *text, const Partition *partition) {
    TextList fields = {0};
    for (size_t i = 0; i < partition->value_count; i++)
        LIST_PUSH(trial->arena, &fields, partition->values[i].name);
    Filter filter;
    survived(trial, filter_parse(text, trial->arena, &filter, trial->err) &&
                        filter_check_fields(&filter, &fields, trial->arena, trial->err) &&
                        filter_match(&filter, partition, trial->arena, &(bool){false}, trial->err));
}

// A value must read back from its own text, and the filter that is made for its partition must pick that.
static void read_as_value(const Trial *trial, Slice text, const Field *type) {
    Scalar value, again;
    if (!survived(trial, scalar_parse(type, text, trial->arena, &value, trial->err))) return;
    const char *formatted = scalar_format(type, value, trial->arena);
    if (type->type != TYPE_STRING) {
        assert(scalar_parse(type, slice_of_text(formatted), trial->arena, &again, trial->err));
        assert(scalar_compare(value, again) == 0);
    }
    Partition partition = {.values = &(PartitionValue){type->name, type, .value = value}, .value_count = 1};
    const char *own = filter_for_partition(&partition, trial->arena);
    Filter filter;
    bool matches = false;
    assert(!own || (filter_parse(own, trial->arena, &filter, trial->err) &&
                    filter_match(&filter, &partition, trial->arena, &matches, trial->err) && matches));
}

static void read_as_order(const Trial *trial, const char *text, bool is_zorder) {
    Field leaves[] = {{"id", 1, .type = TYPE_INT64}, {"shop name", 2, .type = TYPE_STRING}};
    Field columns[] = {leaves[0], {"a", 3, TYPE_STRUCT, .children = leaves, .child_count = COUNT_OF(leaves)}};
    Field schema = {"table", 0, TYPE_STRUCT, .children = columns, .child_count = COUNT_OF(columns)};
    Ordering ordering;
    survived(trial, ordering_parse(text, is_zorder, trial->arena, &ordering, trial->err) &&
                        ordering_bind(&ordering, &schema, trial->arena, &(Order){0}, trial->err));
}

static void read_as_units(const Trial *trial, const char *text) {
    uint64_t size_bytes;
    int64_t duration_ms;
    if (survived(trial, size_parse(text, &size_bytes, trial->err))) size_format(size_bytes);
    if (survived(trial, duration_parse(text, &duration_ms, trial->err))) duration_format(duration_ms);
}

static void read_as_arguments(const Trial *trial, const char *text) {
    TextList words = {0};
    for (char *rest = arena_strdup(trial->arena, text); rest;)
        LIST_PUSH(trial->arena, &words, strsep(&rest, "\n"));
    survived(trial, arguments_parse(words.items, words.count, trial->arena, &(Arguments){0}, trial->err));
}

void fuzz_filters(const Trial *trial) {
    if (!trial->files.count) return;
    Slice bytes = trial->files.items->bytes;
    const char *text = arena_text(trial->arena, bytes);
    Partition partition = sample_partition(trial->arena);
    read_as_filter(trial, text, &partition);
    for (size_t i = 0; i < partition.value_count; i++) read_as_value(trial, bytes, partition.values[i].type);
    read_as_order(trial, text, false);
    read_as_order(trial, text, true);
    read_as_units(trial, text);
    read_as_arguments(trial, text);
}
