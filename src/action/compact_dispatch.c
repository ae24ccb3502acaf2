#include "action/compact_dispatch.h"

#include "action/compact_reply.h"
#include "base/hash.h"
#include "net/aws.h"
#include "spark/application.h"

// How often a group is sent again because its keys had lapsed.
#define RENEWALS_MAX 3

// A group that was started and has not been handed back.
typedef struct {
    GroupJob *job;
    bool is_ready;    // Its task is built, and waits to be sent.
    uint64_t number;  // Of the order that awaits a reply, or 0. With neither, the group is finished.
    int64_t deadline_ms;
    uint64_t accesses_hash;
    unsigned renewals;
} Flight;

struct Dispatcher {
    GroupContext *context;
    const SparkRun *spark;
    Arena *arena;
    CompactReport *report;
    Application *application;
    LIST(Flight) flights;
    size_t first_new;  // Of the flights that are being prepared.
    uint64_t room_bytes;
    bool has_lost_cluster;
};

bool dispatcher_start(GroupContext *context, Arena *arena, CompactReport *report, Dispatcher **out,
                      Error *err) {
    Table *table = context->table;
    const SparkRun *spark = context->plan->options.spark;
    Dispatcher *dispatcher = *out = ARENA_NEW(arena, Dispatcher, 1);
    *dispatcher =
        (Dispatcher){context, spark, arena, report, .room_bytes = budget_left(table->env->budget) / 4};
    ApplicationSetup setup = {&spark->settings,
                              arena_printf(arena, "dredge compact %s", table->info.location),
                              aws_ca_file(spark->properties, "s3", arena), context->plan->groups.count};
    return application_start(table->env, &setup, arena, &dispatcher->application, err);
}

static bool seal_accesses(const Dispatcher *dispatcher, const RewriteTask *task, Buffer *out, Error *err) {
    Store *router = dispatcher->spark->router;
    bool with_keys = !dispatcher->spark->settings.uses_own_credentials;
    Arena scratch = {0};
    SharedAccesses accesses = {0};
    bool ok = s3_share(router, task->output_folder, with_keys, &scratch, &accesses, err);
    for (size_t i = 0; ok && i < task->source_count; i++)
        ok = s3_share(router, task->sources[i].path, with_keys, &scratch, &accesses, err);
    for (size_t i = 0; ok && i < task->equality_file_count; i++)
        ok = s3_share(router, task->equality_files[i].path, with_keys, &scratch, &accesses, err);
    Buffer content = {0};
    accesses_encode(&accesses, &content);
    message_seal(buffer_slice(&content), out);
    buffer_free(&content);
    arena_free(&scratch);
    return ok;
}

static bool send_order(Dispatcher *dispatcher, Flight *flight, Error *err) {
    Buffer accesses = {0}, content = {0}, sealed = {0};
    bool ok = seal_accesses(dispatcher, &flight->job->task, &accesses, err);
    if (ok) {
        WorkOrder order = {flight->job->task, group_job_checks_values(flight->job), flight->deadline_ms};
        work_order_encode(&order, &content);
        message_seal(buffer_slice(&content), &sealed);
        flight->is_ready = false;
        flight->number = ++dispatcher->report->spark.tasks;
        flight->accesses_hash = hash_bytes(buffer_slice(&accesses));
        application_order(dispatcher->application, flight->number, buffer_slice(&accesses),
                          buffer_slice(&sealed));
    }
    buffer_free(&accesses);
    buffer_free(&content);
    buffer_free(&sealed);
    return ok;
}

static bool send_ready(Dispatcher *dispatcher, Error *err) {
    uint64_t before = dispatcher->report->spark.tasks;
    for (size_t i = 0; i < dispatcher->flights.count; i++)
        if (dispatcher->flights.items[i].is_ready &&
            !send_order(dispatcher, &dispatcher->flights.items[i], err))
            return false;
    if (dispatcher->report->spark.tasks > before) application_flush(dispatcher->application);
    return true;
}

static bool prepare_flight(void *context, size_t index, Error *err) {
    Dispatcher *dispatcher = context;
    Flight *flight = &dispatcher->flights.items[dispatcher->first_new + index];
    return group_job_prepare(flight->job, dispatcher->context, &flight->is_ready, err);
}

static bool may_start_group(const Dispatcher *dispatcher, size_t wanted) {
    const GroupContext *context = dispatcher->context;
    return dispatcher->flights.count < wanted && context->next_group < context->plan->groups.count &&
           !group_is_out_of_time(context);
}

static bool has_room(const Dispatcher *dispatcher) {
    uint64_t held_bytes = 0;
    for (size_t i = 0; i < dispatcher->flights.count; i++)
        held_bytes += group_job_memory(dispatcher->flights.items[i].job);
    return held_bytes <= dispatcher->room_bytes;
}

// Up to twice as many groups are out as the cluster has slots, so that it has work while dredge commits and
// reason to grow if it can. They go in waves, since Spark speculates only among the tasks of one stage.
static bool start_groups(Dispatcher *dispatcher, Error *err) {
    GroupContext *context = dispatcher->context;
    Pool *pool = context->table->env->pool;
    size_t slots = application_status(dispatcher->application).slots;
    if (dispatcher->flights.count > slots) return true;
    while (may_start_group(dispatcher, 2 * slots) && has_room(dispatcher)) {
        size_t first = dispatcher->first_new = dispatcher->flights.count;
        while (may_start_group(dispatcher, MIN(2 * slots, first + pool_threads(pool)))) {
            int64_t deadline_ms = context->next_group ? context->plan->options.deadline_ms : 0;
            LIST_PUSH(dispatcher->arena, &dispatcher->flights,
                      (Flight){group_job_start(context), .deadline_ms = deadline_ms});
        }
        if (!pool_for(pool, dispatcher->flights.count - first, prepare_flight, dispatcher, err)) return false;
    }
    return true;
}

static GroupJob *land(Dispatcher *dispatcher, Flight *flight) {
    GroupJob *job = flight->job;
    *flight = dispatcher->flights.items[--dispatcher->flights.count];
    return job;
}

// dredge looks at a source first, so that it too learns of keys that lapsed before their time.
static bool has_newer_keys(const Dispatcher *dispatcher, const Flight *flight) {
    const RewriteTask *task = &flight->job->task;
    Buffer accesses = {0};
    Error ignored;
    bool has_newer =
        store_stat(dispatcher->context->table->store, task->sources->path, &(FileInfo){0}, &ignored) &&
        seal_accesses(dispatcher, task, &accesses, &ignored) &&
        hash_bytes(buffer_slice(&accesses)) != flight->accesses_hash;
    buffer_free(&accesses);
    return has_newer;
}

static void count_costs(Dispatcher *dispatcher, const WorkReply *reply) {
    Traffic *traffic = dispatcher->context->table->env->traffic;
    dispatcher->report->leftover_files += reply->leftover_files;
    if (!traffic) return;
    traffic->read_bytes += reply->read_bytes;
    traffic->written_bytes += reply->written_bytes;
    for (size_t i = 0; i < REQUEST_KIND_COUNT; i++) traffic->requests[i] += reply->requests[i];
}

static void leave_for_next_run(Dispatcher *dispatcher, GroupJob *job) {
    dispatcher->report->left.files += job->files.count;
    dispatcher->report->left.bytes += file_run_bytes(job->files);
    job->files.count = 0;
}

static bool take_reply(Dispatcher *dispatcher, Flight *flight, Slice sealed, Error *err) {
    GroupJob *job = flight->job;
    WorkReply reply;
    flight->number = 0;
    if (!compact_reply_accept(job, dispatcher->context->table->store, sealed, &reply, err)) return false;
    count_costs(dispatcher, &reply);
    if (reply.is_late) {
        leave_for_next_run(dispatcher, job);
        return true;
    }
    flight->deadline_ms = 0;  // A group that has started is finished.
    if (reply.attempt.failure.cause == CAUSE_PERMISSION && flight->renewals < RENEWALS_MAX &&
        has_newer_keys(dispatcher, flight)) {
        flight->renewals++;
    } else if (!group_job_take(job, &reply.attempt, err)) {
        if (err->hint) err->hint = arena_strdup(dispatcher->arena, err->hint);
        return error_wrap(err, "the worker on %s", reply.host);
    }
    return group_job_prepare(job, dispatcher->context, &flight->is_ready, err);
}

static bool await_reply(Dispatcher *dispatcher, int wait_ms, Error *err) {
    uint64_t number;
    Slice sealed;
    if (!application_await(dispatcher->application, wait_ms, &number, &sealed, err)) {
        dispatcher->has_lost_cluster = err->cause == CAUSE_STORAGE;
        return false;
    }
    if (!sealed.data) return true;
    for (size_t i = 0; number && i < dispatcher->flights.count; i++)
        if (dispatcher->flights.items[i].number == number)
            return take_reply(dispatcher, &dispatcher->flights.items[i], sealed, err);
    dispatcher->report->spark.ignored_replies++;
    return true;
}

static GroupJob *land_finished(Dispatcher *dispatcher) {
    for (size_t i = 0; i < dispatcher->flights.count; i++) {
        Flight *flight = &dispatcher->flights.items[i];
        if (!flight->number && !flight->is_ready) return land(dispatcher, flight);
    }
    return NULL;
}

bool dispatcher_step(Dispatcher *dispatcher, int wait_ms, GroupJob **finished, Error *err) {
    *finished = NULL;
    if (!start_groups(dispatcher, err) || !send_ready(dispatcher, err)) return false;
    *finished = land_finished(dispatcher);
    if (*finished) return true;
    if (!await_reply(dispatcher, wait_ms, err)) return false;
    *finished = land_finished(dispatcher);
    return true;
}

size_t dispatcher_busy(const Dispatcher *dispatcher) {
    return dispatcher ? dispatcher->flights.count : 0;
}

bool dispatcher_has_lost_cluster(const Dispatcher *dispatcher) {
    return dispatcher && dispatcher->has_lost_cluster;
}

GroupJob *dispatcher_abandon(Dispatcher *dispatcher) {
    return dispatcher_busy(dispatcher) ? land(dispatcher, dispatcher->flights.items) : NULL;
}

void dispatcher_end(Dispatcher *dispatcher, bool is_in_haste) {
    if (!dispatcher) return;
    ApplicationStatus status = application_status(dispatcher->application);
    dispatcher->report->spark.application_id = status.id;
    dispatcher->report->spark.master = status.master;
    application_end(dispatcher->application, is_in_haste);
}
