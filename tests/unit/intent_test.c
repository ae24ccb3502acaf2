// A deleter's intent over a long run, on a clock that the test moves.
#include "action/lease.h"
#include "expect.h"
#include "scratch.h"

typedef struct {
    Clock clock;
    int64_t now_ms;
    Env env;
    Table table;
    ClaimFolder folder;
    Intent *intent;
} World;

static int64_t world_now_ms(Clock *clock) {
    return ((World *)clock)->now_ms;
}

static World *world_new(Scratch *scratch) {
    World *world = ARENA_NEW(&scratch->arena, World, 1);
    world->clock.now_ms = world_now_ms;
    world->env = (Env){.clock = &world->clock, .random = system_random()};
    world->table = (Table){.env = &world->env,
                           .store = store_local_new(),
                           .info = {.format = "delta", .uuid = "", .location = scratch->folder}};
    world->folder = lease_folder(&world->table, &scratch->arena);
    EXPECT_OK(intent_publish(&world->table, "run", "expire", &world->intent, &err));
    return world;
}

static ClaimList standing(World *world, Scratch *scratch) {
    ClaimList intents = {0};
    EXPECT_OK(intents_list(&world->folder, &scratch->arena, &intents, &err));
    return intents;
}

static void world_end(World *world, Scratch *scratch) {
    intent_withdraw(world->intent);
    assert_int_equal(standing(world, scratch).count, 0);
    store_close(world->table.store);
}

TEST(an_intent_that_is_kept_stands_for_as_long_as_the_run) {
    World *world = world_new(*state);
    for (int round = 0; round < 5; round++) {
        world->now_ms += 15 * MINUTE_MS - 1;
        EXPECT_OK(intent_keep(world->intent, &err));
        assert_int_equal(standing(world, *state).count, 1);
    }
    world_end(world, *state);
}

TEST(a_deleter_gives_up_before_acquirers_stop_waiting_for_it) {
    World *world = world_new(*state);
    world->now_ms = 15 * MINUTE_MS;
    EXPECT_FAILURE(intent_keep(world->intent, &err), CAUSE_CONFLICT, "lapsed");
    world->now_ms += 3 * MINUTE_MS / 2 - 1;
    assert_int_equal(standing(world, *state).count, 1);
    world->now_ms++;
    assert_int_equal(standing(world, *state).count, 0);
    world_end(world, *state);
}

TEST(a_deleter_whose_intent_was_removed_gives_up_at_its_renewal) {
    World *world = world_new(*state);
    ClaimList intents = standing(world, *state);
    for (size_t i = 0; i < intents.count; i++) claim_withdraw(&world->folder, &intents.items[i]);
    world->now_ms = MINUTE_MS;
    EXPECT_FAILURE(intent_keep(world->intent, &err), CAUSE_CONFLICT, "released");
    world_end(world, *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(an_intent_that_is_kept_stands_for_as_long_as_the_run),
        SCRATCH_TEST(a_deleter_gives_up_before_acquirers_stop_waiting_for_it),
        SCRATCH_TEST(a_deleter_whose_intent_was_removed_gives_up_at_its_renewal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
