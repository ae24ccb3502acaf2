// Delta commits through a store that misbehaves as object stores do (S32), and commits in batches.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "delta/delta.h"
#include "expect.h"
#include "scratch.h"

#define FILE_COUNT 2

typedef enum {
    FAULT_NONE,
    FAULT_LANDS_BUT_SAYS_TAKEN,  // The store sent the request twice.
    FAULT_LANDS_WITHOUT_REPLY,
    FAULT_VANISHES,
    FAULT_RIVAL_WINS_WITHOUT_REPLY,
    FAULT_RIVAL_WINS,
} Fault;

// A local store whose next `fault_count` puts go wrong.
static struct World {
    const StoreOps *real;
    StoreOps faulty;
    Fault fault;
    int fault_count, intents;
    Clock clock;
    Budget budget;
    Env env;
    Store *store;
    Scratch *scratch;
    Table *table;
    DataFile files[FILE_COUNT];
    size_t file_count;
} world;

static CommitOutcome faulty_put(Store *store, const char *path, Slice bytes, PutMode mode, Error *err) {
    Fault fault = world.fault_count-- > 0 ? world.fault : FAULT_NONE;
    if (fault == FAULT_NONE) return world.real->put(store, path, bytes, mode, err);
    if (fault >= FAULT_RIVAL_WINS_WITHOUT_REPLY) bytes = slice_of_text("{\"commitInfo\":{}}\n");
    if (fault != FAULT_VANISHES)
        assert_int_equal(world.real->put(store, path, bytes, mode, err), COMMIT_LANDED);
    bool is_taken = fault == FAULT_LANDS_BUT_SAYS_TAKEN || fault == FAULT_RIVAL_WINS;
    error_set(err, is_taken ? CAUSE_CONFLICT : CAUSE_STORAGE, "%s: injected", path);
    return is_taken ? COMMIT_REJECTED : COMMIT_UNKNOWN;
}

static void skip_sleep(Clock *clock, int64_t duration_ms) {
    (void)clock;
    (void)duration_ms;
}

static bool keep_file(void *context, const DataFile *file, Error *err) {
    (void)context;
    (void)err;
    DataFile *kept = &world.files[world.file_count++];
    *kept = *file;
    kept->path = arena_strdup(&world.scratch->arena, file->path);
    kept->payload = arena_copy(&world.scratch->arena, file->payload);
    return true;
}

static int setup(void **state) {
    static const char FIRST_COMMIT[] =
        "{\"protocol\":{\"minReaderVersion\":1,\"minWriterVersion\":2}}\n"
        "{\"metaData\":{\"id\":\"t\",\"schemaString\":"
        "\"{\\\"fields\\\":[{\\\"name\\\":\\\"id\\\",\\\"type\\\":\\\"long\\\"}]}\"}}\n"
        "{\"add\":{\"path\":\"a\",\"size\":1}}\n"
        "{\"add\":{\"path\":\"b\",\"size\":1}}\n";
    if (scratch_setup(state) != 0) return -1;
    world = (struct World){.scratch = *state, .store = store_local_new(), .budget = {.limit_bytes = GIB}};
    world.clock = (Clock){.now_ms = system_clock()->now_ms, .sleep_ms = skip_sleep};
    world.env =
        (Env){.clock = &world.clock, .random = system_random(), .budget = &world.budget, .pool = pool_new(1)};
    world.real = world.store->ops;
    world.faulty = *world.real;
    world.faulty.put = faulty_put;
    world.store->ops = &world.faulty;
    const char *root = world.scratch->folder;
    const char *path = path_join(&world.scratch->arena, root, "_delta_log/00000000000000000000.json");
    EXPECT_OK(store_put(world.store, path, slice_of_text(FIRST_COMMIT), PUT_IF_ABSENT, &err) ==
                  COMMIT_LANDED &&
              delta_open(&world.env, world.store, root, (OpenOptions){0}, &world.table, &err) &&
              world.table->ops->files(world.table, keep_file, NULL, &err));
    return 0;
}

static int teardown(void **state) {
    world.table->ops->close(world.table);
    assert_int_equal(budget_left(&world.budget), GIB);
    store_close(world.store);
    pool_free(world.env.pool);
    return scratch_teardown(state);
}

static bool count_intent(void *context, const char *commit_id, Error *err) {
    (void)commit_id;
    world.intents++;
    return !context || error_set(err, CAUSE_STORAGE, "the ledger is full");
}

// Drops one file, as if all its rows had been deleted.
static CommitOutcome drop_file(size_t index, bool fail_intent, CommitResult *result, Error *err) {
    Replacement group = {.sources = &world.files[index], .source_count = 1};
    CommitRequest request = {.groups = &group,
                             .group_count = 1,
                             .run_id = "run",
                             .record_intent = count_intent,
                             .context = fail_intent ? &world : NULL};
    return world.table->ops->commit(world.table, &request, &world.scratch->arena, result, err);
}

static void expect_table(const char *version, size_t file_count) {
    Table *table = NULL;
    world.file_count = 0;
    EXPECT_OK(world.table->ops->reopen(world.table, NULL, &table, &err) &&
              table->ops->files(table, keep_file, NULL, &err));
    assert_string_equal(table->info.version, version);
    assert_int_equal(world.file_count, file_count);
    table->ops->close(table);
}

static void expect_landing(Fault fault, const char *version, uint32_t attempts) {
    world.fault = fault;
    world.fault_count = 1;
    CommitResult result;
    EXPECT_OK(drop_file(0, false, &result, &err) == COMMIT_LANDED);
    assert_string_equal(result.version, version);
    assert_int_equal(result.attempts, attempts);
    assert_int_equal(world.intents, attempts);
    expect_table(version, 1);
}

TEST(a_name_taken_by_its_own_request_is_a_landing) {
    expect_landing(FAULT_LANDS_BUT_SAYS_TAKEN, "1", 1);
}

TEST(a_commit_whose_reply_was_lost_is_found) {
    expect_landing(FAULT_LANDS_WITHOUT_REPLY, "1", 1);
}

TEST(a_lost_reply_with_a_rival_in_the_place_is_a_lost_race) {
    expect_landing(FAULT_RIVAL_WINS_WITHOUT_REPLY, "2", 2);
}

static void expect_outcome(Fault fault, bool fail_intent, CommitOutcome outcome, Cause cause) {
    world.fault = fault;
    world.fault_count = 1000;
    CommitResult result;
    Error err;
    assert_int_equal(drop_file(0, fail_intent, &result, &err), outcome);
    assert_int_equal(err.cause, cause);
    assert_null(result.version);
}

TEST(a_request_that_may_still_arrive_is_unknown_and_not_sent_again) {
    expect_outcome(FAULT_VANISHES, false, COMMIT_UNKNOWN, CAUSE_COMMIT_UNKNOWN);
    assert_int_equal(world.intents, 1);
}

TEST(retries_end) {
    expect_outcome(FAULT_RIVAL_WINS, false, COMMIT_REJECTED, CAUSE_CONFLICT);
    expect_table("20", 2);
}

TEST(nothing_is_sent_unless_the_intent_is_recorded) {
    expect_outcome(FAULT_NONE, true, COMMIT_REJECTED, CAUSE_STORAGE);
    expect_table("0", 2);
}

TEST(batches_follow_each_other_and_none_commits_twice) {
    CommitResult result;
    EXPECT_OK(drop_file(0, false, &result, &err) == COMMIT_LANDED);
    EXPECT_OK(drop_file(1, false, &result, &err) == COMMIT_LANDED);
    assert_string_equal(result.previous_version, "1");
    EXPECT_FAILURE(drop_file(0, false, &result, &err) != COMMIT_REJECTED, CAUSE_CONFLICT,
                   "version 1 removed");
    expect_table("2", 0);
}

static void refresh(void) {
    Table *fresh = NULL;
    EXPECT_OK(table_refresh(world.table, &fresh, &err));
    world.table->ops->close(world.table);
    world.table = fresh;
    world.file_count = 0;
    EXPECT_OK(fresh->ops->files(fresh, keep_file, NULL, &err));
}

TEST(a_refresh_reads_the_log_again_only_if_it_has_changed) {
    world.faulty.read_submit = NULL;  // Any read would crash.
    refresh();
    assert_int_equal(world.file_count, 2);
    assert_string_equal(world.table->info.uuid, "t");
    world.faulty.read_submit = world.real->read_submit;

    CommitResult result;
    EXPECT_OK(drop_file(0, false, &result, &err) == COMMIT_LANDED);
    refresh();
    assert_int_equal(world.file_count, 1);

    const char *path =
        path_join(&world.scratch->arena, world.scratch->folder, "_delta_log/00000000000000000001.json");
    EXPECT_OK(store_put(world.store, path, slice_of_text("{\"commitInfo\":{}}\n"), PUT_REPLACE, &err) ==
              COMMIT_LANDED);
    refresh();
    assert_int_equal(world.file_count, 2);
}

TEST(a_refresh_sees_a_commit_replaced_by_one_of_the_same_size_and_time) {
    const char *path =
        path_join(&world.scratch->arena, world.scratch->folder, "_delta_log/00000000000000000001.json");
    const char *commits[] = {"{\"remove\":{\"path\":\"a\"}}\n", "{\"remove\":{\"path\":\"b\"}}\n"};
    const char *left[] = {"b", "a"};
    const struct timespec times[] = {{.tv_sec = 1}, {.tv_sec = 1}};
    for (size_t i = 0; i < COUNT_OF(commits); i++) {
        EXPECT_OK(store_put(world.store, path, slice_of_text(commits[i]), PUT_REPLACE, &err) ==
                  COMMIT_LANDED);
        assert_int_equal(utimensat(AT_FDCWD, path, times, 0), 0);
        refresh();
        assert_int_equal(world.file_count, 1);
        assert_string_equal(path_name(world.files[0].path), left[i]);
    }
}

static void put_log_file(const char *name, Slice bytes) {
    Arena *arena = &world.scratch->arena;
    const char *path = arena_printf(arena, "%s/_delta_log/%s", world.scratch->folder, name);
    EXPECT_OK(store_put(world.store, path, bytes, PUT_REPLACE, &err) == COMMIT_LANDED);
}

// Gives the path of the sidecar.
static const char *write_v2_checkpoint(void) {
    put_log_file(
        "00000000000000000001.json",
        slice_of_text("{\"protocol\":{\"minReaderVersion\":3,\"minWriterVersion\":7,"
                      "\"readerFeatures\":[\"v2Checkpoint\"],\"writerFeatures\":[\"v2Checkpoint\"]}}\n"
                      "{\"metaData\":{\"configuration\":{\"delta.checkpointPolicy\":\"v2\"},"
                      "\"schemaString\":\"{\\\"fields\\\":[]}\"}}\n"));
    refresh();
    Arena *arena = &world.scratch->arena;
    const CheckpointOps *ops = world.table->ops->checkpoints;
    CheckpointPlan plan;
    CheckpointResult result = {0};
    EXPECT_OK(ops->plan(world.table, &(CheckpointRequest){.force = true}, arena, &plan, &err) &&
              ops->write(world.table, &plan, arena, &result, &err));
    assert_int_equal(result.files.count, 2);
    return result.files.count ? result.files.items[0].path : "";
}

// The listing of the log is the same throughout, since it does not show sidecars.
TEST(a_refresh_reads_a_checkpoint_with_sidecars_again) {
    const char *sidecar = write_v2_checkpoint();
    put_log_file("00000000000000000000.json", slice_of_text("torn"));
    refresh();
    assert_int_equal(world.file_count, 2);

    assert_int_equal(unlink(sidecar), 0);
    Table *fresh = NULL;
    EXPECT_FAILURE(table_refresh(world.table, &fresh, &err), CAUSE_CORRUPT, "00000000000000000000.json");
}

#define WORLD_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        WORLD_TEST(a_name_taken_by_its_own_request_is_a_landing),
        WORLD_TEST(a_commit_whose_reply_was_lost_is_found),
        WORLD_TEST(a_lost_reply_with_a_rival_in_the_place_is_a_lost_race),
        WORLD_TEST(a_request_that_may_still_arrive_is_unknown_and_not_sent_again),
        WORLD_TEST(retries_end),
        WORLD_TEST(a_refresh_reads_the_log_again_only_if_it_has_changed),
        WORLD_TEST(a_refresh_sees_a_commit_replaced_by_one_of_the_same_size_and_time),
        WORLD_TEST(a_refresh_reads_a_checkpoint_with_sidecars_again),
        WORLD_TEST(nothing_is_sent_unless_the_intent_is_recorded),
        WORLD_TEST(batches_follow_each_other_and_none_commits_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
