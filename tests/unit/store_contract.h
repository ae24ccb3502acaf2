// store_contract.h: what every writable Store promises.
//
// To hold a store to it, list STORE_CONTRACT(setup, teardown) among a program's tests. `setup` must leave
// in cmocka's state a StoreFixture whose root is an empty folder.
#pragma once

#include <stdlib.h>

#include "base/pool.h"
#include "expect.h"
#include "store/store.h"

typedef struct {
    Store *store;
    Arena *arena;
    const char *root;
} StoreFixture;

static const char *at(const StoreFixture *f, const char *name) {
    return path_join(f->arena, f->root, name);
}

static bool put(const StoreFixture *f, const char *name, const char *text, PutMode mode, Error *err) {
    return store_put(f->store, at(f, name), slice_of_text(text), mode, err) == COMMIT_LANDED;
}

static void expect_contents(const StoreFixture *f, const char *name, const char *text) {
    Slice bytes = {0};
    EXPECT_OK(store_read_all(f->store, at(f, name), GIB, f->arena, &bytes, &err));
    assert_true(slice_is(bytes, text));
}

typedef struct {
    Arena *arena;
    TextList lines;
} Listing;

static bool note_entry(void *context, const FileInfo *file, Error *err) {
    (void)err;
    Listing *listing = context;
    const char *kind = file->is_folder ? "/" : arena_printf(listing->arena, ":%" PRIu64, file->size_bytes);
    LIST_PUSH(listing->arena, &listing->lines,
              arena_printf(listing->arena, "%s%s%s", file->name, file->is_link ? "@" : "", kind));
    return true;
}

static int compare_lines(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// `wanted` is sorted, and reads "file:size folder/ link@:size ".
static void expect_lines(const StoreFixture *f, Listing listing, const char *wanted) {
    if (listing.lines.count) qsort(listing.lines.items, listing.lines.count, sizeof(char *), compare_lines);
    const char *seen = "";
    for (size_t i = 0; i < listing.lines.count; i++)
        seen = arena_printf(f->arena, "%s%s ", seen, listing.lines.items[i]);
    assert_string_equal(seen, wanted);
}

static void expect_listing(const StoreFixture *f, const char *folder, const char *wanted) {
    Listing listing = {.arena = f->arena};
    EXPECT_OK(store_list(f->store, at(f, folder), note_entry, &listing, &err));
    expect_lines(f, listing, wanted);
}

TEST(a_created_file_gets_its_folders_and_its_literal_name) {
    const StoreFixture *f = *state;
    CreatedFiles created = {.arena = f->arena};
    StoreWriter *writer;
    EXPECT_OK(store_create(f->store, at(f, "a/b=%2F/c d"), &created, &writer, &err));
    assert_int_equal(created.paths.count, 1);
    assert_string_equal(created.paths.items[0], at(f, "a/b=%2F/c d"));
    EXPECT_OK(writer->append(writer, slice_of_text("one "), &err) &&
              writer->append(writer, (Slice){0}, &err) &&
              writer->append(writer, slice_of_text("two"), &err) && writer->finish(writer, &err));
    expect_contents(f, "a/b=%2F/c d", "one two");
    expect_listing(f, "a", "b=%2F/ ");
}

TEST(creating_never_overwrites_nor_claims_another_s_file) {
    const StoreFixture *f = *state;
    EXPECT_OK(put(f, "taken", "theirs", PUT_IF_ABSENT, &err));
    CreatedFiles created = {.arena = f->arena};
    EXPECT_FAILURE(store_write_new(f->store, at(f, "taken"), slice_of_text("ours"), &created, &err),
                   CAUSE_CONFLICT, at(f, "taken"));
    assert_int_equal(created.paths.count, 0);
    expect_contents(f, "taken", "theirs");
}

TEST(reads_are_short_only_at_the_end_of_the_file) {
    const StoreFixture *f = *state;
    EXPECT_OK(put(f, "a", "0123456789", PUT_IF_ABSENT, &err) && put(f, "b", "xyz", PUT_IF_ABSENT, &err));
    uint8_t into[5][4];
    StoreRead reads[] = {
        {.path = at(f, "a"), .offset = 2},
        {.path = at(f, "a"), .offset = 8},
        {.path = at(f, "b")},
        {.path = at(f, "a"), .offset = 10},
        {.path = at(f, "a"), .offset = UINT64_MAX - 1},
    };
    const char *wanted[] = {"2345", "89", "xyz", "", ""};
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        reads[i].into = into[i];
        reads[i].size = sizeof into[i];
    }
    EXPECT_OK(store_read(f->store, reads, COUNT_OF(reads), &err));
    for (size_t i = 0; i < COUNT_OF(reads); i++) {
        assert_true(slice_is(slice_of(into[i], reads[i].got), wanted[i]));
        assert_int_equal(reads[i].file_size, i == 2 ? 3 : 10);
    }
}

TEST(a_whole_file_is_read_up_to_the_limit) {
    const StoreFixture *f = *state;
    const char *large = arena_printf(f->arena, "%0100000d", 7);
    EXPECT_OK(put(f, "large", large, PUT_IF_ABSENT, &err) && put(f, "empty", "", PUT_IF_ABSENT, &err));
    expect_contents(f, "large", large);
    expect_contents(f, "empty", "");
    Slice bytes;
    EXPECT_OK(store_read_all(f->store, at(f, "large"), 100000, f->arena, &bytes, &err));
    EXPECT_FAILURE(store_read_all(f->store, at(f, "large"), 99999, f->arena, &bytes, &err), CAUSE_LIMIT,
                   "large");
}

TEST(what_is_missing_is_not_found_by_name) {
    const StoreFixture *f = *state;
    const char *path = at(f, "missing");
    Slice bytes;
    FileInfo info;
    EXPECT_FAILURE(store_read_all(f->store, path, GIB, f->arena, &bytes, &err), CAUSE_NOT_FOUND, path);
    EXPECT_FAILURE(store_stat(f->store, path, &info, &err), CAUSE_NOT_FOUND, path);
    EXPECT_FAILURE(store_list(f->store, path, note_entry, NULL, &err), CAUSE_NOT_FOUND, path);
}

TEST(put_replaces_only_when_asked_and_then_changes_the_identity) {
    const StoreFixture *f = *state;
    FileInfo before = {0};
    FileInfo after = {0};
    EXPECT_OK(put(f, "log/0", "old", PUT_IF_ABSENT, &err) &&
              store_stat(f->store, at(f, "log/0"), &before, &err));
    EXPECT_FAILURE(put(f, "log/0", "new", PUT_IF_ABSENT, &err), CAUSE_CONFLICT, at(f, "log/0"));
    expect_contents(f, "log/0", "old");
    EXPECT_OK(store_stat(f->store, at(f, "log/0"), &after, &err));
    assert_int_equal(before.identity, after.identity);

    EXPECT_OK(put(f, "log/0", "new", PUT_REPLACE, &err) &&
              store_stat(f->store, at(f, "log/0"), &after, &err));
    expect_contents(f, "log/0", "new");
    assert_int_not_equal(before.identity, after.identity);
    expect_listing(f, "log", "0:3 ");
}

static bool publish(const StoreFixture *f, const char *draft, const char *name, Error *err) {
    return store_publish(f->store, at(f, draft), at(f, name), err) == COMMIT_LANDED;
}

TEST(a_draft_is_published_only_under_a_free_name_and_may_then_be_deleted) {
    const StoreFixture *f = *state;
    CreatedFiles created = {.arena = f->arena};
    EXPECT_OK(store_write_new(f->store, at(f, "log/.a"), slice_of_text("first"), &created, &err) &&
              store_write_new(f->store, at(f, "log/.b"), slice_of_text("second"), &created, &err));
    EXPECT_OK(publish(f, "log/.a", "log/0", &err));
    EXPECT_FAILURE(publish(f, "log/.b", "log/0", &err), CAUSE_CONFLICT, at(f, "log/0"));
    EXPECT_FAILURE(publish(f, "log/.c", "log/1", &err), CAUSE_NOT_FOUND, at(f, "log/1"));
    for (size_t i = 0; i < created.paths.count; i++)
        EXPECT_OK(f->store->ops->remove(f->store, created.paths.items[i], &err));
    expect_contents(f, "log/0", "first");
    expect_listing(f, "log", "0:5 ");
}

typedef struct {
    Store *store;
    const char *path;
    atomic_size_t winners, winner;
} Race;

static bool race_to_put(void *context, size_t index, Error *err) {
    Race *race = context;
    CommitOutcome outcome = store_put(race->store, race->path, slice_of(&index, 1), PUT_IF_ABSENT, err);
    if (outcome != COMMIT_LANDED) return outcome == COMMIT_REJECTED && err->cause == CAUSE_CONFLICT;
    race->winners++;
    race->winner = index;
    return true;
}

TEST(of_racing_puts_exactly_one_lands) {
    const StoreFixture *f = *state;
    Race race = {.store = f->store, .path = at(f, "new/folder/1")};
    Pool *pool = pool_new(8);
    EXPECT_OK(pool_for(pool, 16, race_to_put, &race, &err));
    pool_free(pool);
    assert_int_equal(race.winners, 1);
    Slice bytes = {0};
    EXPECT_OK(store_read_all(f->store, race.path, 1, f->arena, &bytes, &err));
    assert_true(slice_equal(bytes, slice_of(&(uint8_t){(uint8_t)race.winner}, 1)));
    expect_listing(f, "new/folder", "1:1 ");
}

static bool stop_listing(void *context, const FileInfo *file, Error *err) {
    (void)file;
    (*(int *)context)++;
    return error_set(err, CAUSE_CANCELLED, "enough");
}

TEST(a_listing_has_the_direct_children_and_stops_with_its_visitor) {
    const StoreFixture *f = *state;
    EXPECT_OK(put(f, "t/.hidden", "1", PUT_IF_ABSENT, &err) && put(f, "t/a", "22", PUT_IF_ABSENT, &err) &&
              put(f, "t/sub/b", "", PUT_IF_ABSENT, &err) && put(f, "t2/c", "", PUT_IF_ABSENT, &err));
    expect_listing(f, "t", ".hidden:1 a:2 sub/ ");
    expect_listing(f, "t/", ".hidden:1 a:2 sub/ ");
    int visits = 0;
    EXPECT_FAILURE(store_list(f->store, at(f, "t"), stop_listing, &visits, &err), CAUSE_CANCELLED, "enough");
    assert_int_equal(visits, 1);
}

TEST(removing_twice_is_success) {
    const StoreFixture *f = *state;
    bool exists = false;
    EXPECT_OK(put(f, "a", "", PUT_IF_ABSENT, &err) && store_exists(f->store, at(f, "a"), &exists, &err));
    assert_true(exists);
    for (int i = 0; i < 2; i++) EXPECT_OK(f->store->ops->remove(f->store, at(f, "a"), &err));
    EXPECT_OK(store_exists(f->store, at(f, "a"), &exists, &err));
    assert_false(exists);
}

// S15: files with odd names were taken for orphans.
TEST(odd_names_are_kept_apart_and_come_back_as_they_went) {
    const StoreFixture *f = *state;
    const char *names[] = {"#x", "%20", "%2F", "&<'\">", "?a=b", "a b", "a%20b", "a+b", "é=日本"};
    StoreItem items[COUNT_OF(names)];
    const char *wanted = "";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = path_join(f->arena, "p= +%", names[i]);
        EXPECT_OK(put(f, name, names[i], PUT_IF_ABSENT, &err));
        expect_contents(f, name, names[i]);
        wanted = arena_printf(f->arena, "%s%s:%zu ", wanted, names[i], strlen(names[i]));
        items[i] = (StoreItem){.path = at(f, name)};
    }
    expect_listing(f, "", "p= +%/ ");
    expect_listing(f, "p= +%", wanted);
    items[5] = items[0];
    store_remove_many(f->store, items, COUNT_OF(items), f->arena);
    for (size_t i = 0; i < COUNT_OF(items); i++) assert_null(items[i].failure);
    expect_listing(f, "p= +%", "a b:3 ");
}

static bool keep_entry(void *context, const FileInfo *file, Error *err) {
    (void)err;
    *(FileInfo *)context = *file;
    return true;
}

TEST(a_listing_and_a_look_agree_and_tell_a_copy_from_the_original) {
    const StoreFixture *f = *state;
    EXPECT_OK(put(f, "one/a", "same", PUT_IF_ABSENT, &err) && put(f, "two/a", "same", PUT_IF_ABSENT, &err));
    FileInfo listed = {0};
    int64_t now_ms = 0;
    StoreItem items[] = {{.path = at(f, "one/a")},
                         {.path = at(f, "two/a")},
                         {.path = at(f, "on")},
                         {.path = at(f, "one")},
                         {.path = at(f, "one/")}};
    store_stat_many(f->store, items, COUNT_OF(items), f->arena);
    EXPECT_OK(store_list(f->store, at(f, "one"), keep_entry, &listed, &err) &&
              store_now_ms(f->store, f->root, &now_ms, &err));
    assert_false(items[0].failure || items[1].failure || items[3].failure || items[4].failure);
    assert_int_equal(items[0].info.size_bytes, 4);
    assert_int_equal(items[0].info.identity, listed.identity);
    assert_int_equal(items[0].info.modified_ms, listed.modified_ms);
    assert_in_range(listed.modified_ms, now_ms - 600000, now_ms + 2000);
    assert_int_not_equal(items[0].info.identity, items[1].info.identity);
    assert_true(items[2].failure && items[2].failure->cause == CAUSE_NOT_FOUND);
    assert_true(!items[0].info.is_folder && items[3].info.is_folder && items[4].info.is_folder);
}

TEST(a_read_of_nothing_tells_the_size) {
    const StoreFixture *f = *state;
    EXPECT_OK(put(f, "a", "abc", PUT_IF_ABSENT, &err) && put(f, "empty", "", PUT_IF_ABSENT, &err));
    uint8_t byte;
    StoreRead reads[] = {{.path = at(f, "a"), .into = &byte},
                         {.path = at(f, "empty"), .offset = 5, .size = 1, .into = &byte}};
    EXPECT_OK(store_read(f->store, reads, COUNT_OF(reads), &err));
    assert_true(!reads[0].got && reads[0].file_size == 3 && !reads[1].got && !reads[1].file_size);
}

TEST(a_large_file_is_written_published_and_read_whole) {
    const StoreFixture *f = *state;
    size_t count = 33 * MIB / sizeof(uint32_t) + 1;
    uint32_t *numbers = ARENA_NEW(f->arena, uint32_t, count);
    for (size_t i = 0; i < count; i++) numbers[i] = (uint32_t)i;
    Slice bytes = slice_of(numbers, count * sizeof *numbers), back = {0};
    CreatedFiles created = {.arena = f->arena};
    EXPECT_OK(store_write_new(f->store, at(f, ".draft"), bytes, &created, &err) &&
              publish(f, ".draft", "large", &err));
    EXPECT_FAILURE(store_write_new(f->store, at(f, "large"), slice_of(numbers + 1, 9 * MIB), &created, &err),
                   CAUSE_CONFLICT, at(f, "large"));
    assert_int_equal(created.paths.count, 1);
    EXPECT_OK(store_read_all(f->store, at(f, "large"), GIB, f->arena, &back, &err));
    assert_true(slice_equal(back, bytes));
}

TEST(a_tree_has_every_file_and_no_folder_nor_a_trace_of_the_probe) {
    const StoreFixture *f = *state;
    EXPECT_OK(store_check_exclusive(f->store, at(f, "t"), &err) && put(f, "t/a", "1", PUT_IF_ABSENT, &err) &&
              put(f, "t/b/c/d", "22", PUT_IF_ABSENT, &err) && put(f, "t2/e", "", PUT_IF_ABSENT, &err));
    Listing listing = {.arena = f->arena};
    if (path_is_remote(f->root)) {
        EXPECT_OK(store_list_tree(f->store, at(f, "t"), note_entry, &listing, &err));
        expect_lines(f, listing, "a:1 b/c/d:2 ");
    } else {
        EXPECT_FAILURE(store_list_tree(f->store, at(f, "t"), note_entry, &listing, &err), CAUSE_UNSUPPORTED,
                       "folder by folder");
    }
}

#define STORE_CONTRACT(setup, teardown)                                                                      \
    cmocka_unit_test_setup_teardown(a_created_file_gets_its_folders_and_its_literal_name, setup, teardown),  \
        cmocka_unit_test_setup_teardown(creating_never_overwrites_nor_claims_another_s_file, setup,          \
                                        teardown),                                                           \
        cmocka_unit_test_setup_teardown(reads_are_short_only_at_the_end_of_the_file, setup, teardown),       \
        cmocka_unit_test_setup_teardown(a_whole_file_is_read_up_to_the_limit, setup, teardown),              \
        cmocka_unit_test_setup_teardown(what_is_missing_is_not_found_by_name, setup, teardown),              \
        cmocka_unit_test_setup_teardown(put_replaces_only_when_asked_and_then_changes_the_identity, setup,   \
                                        teardown),                                                           \
        cmocka_unit_test_setup_teardown(a_draft_is_published_only_under_a_free_name_and_may_then_be_deleted, \
                                        setup, teardown),                                                    \
        cmocka_unit_test_setup_teardown(of_racing_puts_exactly_one_lands, setup, teardown),                  \
        cmocka_unit_test_setup_teardown(a_listing_has_the_direct_children_and_stops_with_its_visitor, setup, \
                                        teardown),                                                           \
        cmocka_unit_test_setup_teardown(removing_twice_is_success, setup, teardown),                         \
        cmocka_unit_test_setup_teardown(odd_names_are_kept_apart_and_come_back_as_they_went, setup,          \
                                        teardown),                                                           \
        cmocka_unit_test_setup_teardown(a_listing_and_a_look_agree_and_tell_a_copy_from_the_original, setup, \
                                        teardown),                                                           \
        cmocka_unit_test_setup_teardown(a_read_of_nothing_tells_the_size, setup, teardown),                  \
        cmocka_unit_test_setup_teardown(a_large_file_is_written_published_and_read_whole, setup, teardown),  \
        cmocka_unit_test_setup_teardown(a_tree_has_every_file_and_no_folder_nor_a_trace_of_the_probe, setup, \
                                        teardown)
