#include "spark/application.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/scratch_folder.h"
#include "base/units.h"
#include "base/warden.h"
#include "spark/bundle.h"
#include "spark/link.h"
#include "spark/submit.h"
#include "store/store.h"

// spark/driver.py, as the build has spelled it out.
static const uint8_t DRIVER[] = {
#include <spark_driver.inc>
};

#define LOG_HINT "--spark-log FILE keeps all that Spark prints"
// In haste these add up to less than the 10 s that the service grants a run which it stops.
enum { PARTING_MS = 20000, HASTY_PARTING_MS = 3000, GRACE_MS = 3000, STEP_MS = 100, SLOTS_MAX = 100000 };
enum { FRAME_JOB = 'J', FRAME_ACCESSES = 'K', FRAME_ORDER = 'O', FRAME_FLUSH = 'G' };
enum { FRAME_STATUS = 'S', FRAME_REPLY = 'R', FRAME_FAILURE = 'F', FRAME_UNFIT = 'U' };

struct Application {
    Env *env;
    Arena *arena;
    const SparkSettings *settings;
    const char *program;
    Link link;
    int log;
    uint64_t log_offset;
    Warden warden;
    bool is_running;  // Else, if it was started, `end` says how it ended.
    WardEnd end;
    ApplicationStatus status;
    int64_t busy_us;  // When it last had a task under way.
};

static bool write_driver(const char *path, Error *err) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool ok = (file >= 0 && descriptor_write(file, 0, slice_of(DRIVER, sizeof DRIVER))) ||
              error_from_errno(err, errno, "cannot write %s", path);
    if (file >= 0) close(file);
    return ok;
}

static bool open_log(Application *application, const char *folder, Error *err) {
    const char *given = application->settings->log;
    const char *path = given ? given : path_join(application->arena, folder, "spark.log");
    application->log = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (application->log < 0) {
        error_from_errno(err, errno, "cannot write Spark's log to %s", path);
        if (given) err->cause = CAUSE_INVALID;
        return false;
    }
    off_t size = lseek(application->log, 0, SEEK_END);
    application->log_offset = (uint64_t)MAX(size, 0);
    return true;
}

static void send_job(Application *application, const ApplicationSetup *setup) {
    const Traffic *traffic = application->env->traffic;
    struct utsname system = {0};
    (void)uname(&system);
    json_object *job = json_object_new_object();
    bundle_list(setup->ca_file, json_set_object(job, "files"), application->arena);
    json_set_text(job, "platform", arena_printf(application->arena, "%s %s", system.sysname, system.machine));
    json_set_integer(job, "memory_bytes", (int64_t)setup->settings->worker_memory_bytes);
    json_set_integer(job, "order_count", (int64_t)setup->order_count);
    json_object *rates = json_set_object(job, "rates");
    json_set_integer(rates, "io-per-second", traffic ? (int64_t)traffic->byte_pace.per_second : 0);
    json_set_integer(rates, "requests-per-second", traffic ? (int64_t)traffic->request_pace.per_second : 0);
    link_send(&application->link, (Frame){FRAME_JOB, .bytes = json_encode(job, application->arena)});
    json_object_put(job);
}

static bool submit(Application *application, const char *name, const char *folder, Error *err) {
    const char *driver_path = path_join(application->arena, folder, "dredge_driver.py");
    Submission submission;
    if (!submit_prepare(application->settings, name, driver_path, application->arena, &submission, err) ||
        !write_driver(driver_path, err) || !open_log(application, folder, err) ||
        !link_open(folder, &application->link, err))
        return false;
    application->program = submission.words[0];
    Helper helper = {submission.environment, application->log, folder};
    Ward ward = {submission.words, INT64_MAX, GRACE_MS, &helper};
    application->is_running = warden_start(application->env, &ward, &application->warden, err);
    return application->is_running;
}

bool application_start(Env *env, const ApplicationSetup *setup, Arena *arena, Application **out, Error *err) {
    Application *application = *out = ARENA_NEW(arena, Application, 1);
    *application = (Application){env,
                                 arena,
                                 setup->settings,
                                 .link = {.listener = -1, .socket = -1},
                                 .log = -1,
                                 .busy_us = monotonic_us()};
    const char *folder;
    if (!scratch_folder_make(env->spill_dir, "dredge-spark", arena, &folder, err)) return false;
    if (!submit(application, setup->name, folder, err)) {
        scratch_folder_remove(folder);
        return false;
    }
    send_job(application, setup);
    return true;
}

static void await_end(Application *application, int64_t wait_ms) {
    int64_t until_us = monotonic_us() + wait_ms * 1000;
    while (application->is_running && monotonic_us() < until_us &&
           (wait_ms <= HASTY_PARTING_MS || env_check_cancelled(application->env, &(Error){0})))
        application->is_running = !warden_wait(&application->warden, STEP_MS, &application->end);
}

// A driver that sees the link close stops Spark in good order, which frees the cluster at once.
void application_end(Application *application, bool is_in_haste) {
    if (!application) return;
    link_close(&application->link);
    if (application->status.slots) await_end(application, is_in_haste ? HASTY_PARTING_MS : PARTING_MS);
    if (application->is_running) warden_stop(&application->warden);
    while (application->is_running) await_end(application, STEP_MS);
    if (application->log >= 0) close(application->log);
}

ApplicationStatus application_status(const Application *application) {
    return application->status;
}

void application_order(Application *application, uint64_t number, Slice accesses, Slice order) {
    link_send(&application->link, (Frame){FRAME_ACCESSES, number, accesses});
    link_send(&application->link, (Frame){FRAME_ORDER, number, order});
}

void application_flush(Application *application) {
    application->busy_us = monotonic_us();  // It may have been idle for want of orders.
    link_send(&application->link, (Frame){.kind = FRAME_FLUSH});
}

static const char *kept_text(json_object *object, const char *key, Arena *arena) {
    const char *text = json_text(object, key);
    return arena_strdup(arena, text ? text : "");
}

static bool take_status(Application *application, Slice text, Error *err) {
    json_object *report;
    if (!json_parse(text, &report, err)) return error_wrap(err, "the status from Spark's driver");
    ApplicationStatus *status = &application->status;
    if (!status->id || json_flag(report, "is_busy")) application->busy_us = monotonic_us();
    if (!status->id) {
        status->id = kept_text(report, "id", application->arena);
        status->master = kept_text(report, "master", application->arena);
    }
    int64_t slots = 0;
    (void)json_integer(report, "slots", &slots);
    status->slots = (size_t)MIN(MAX(slots, 1), SLOTS_MAX);
    json_object_put(report);
    return true;
}

static bool take_news(Application *application, Frame frame, Error *err) {
    switch (frame.kind) {
    case FRAME_STATUS: return take_status(application, frame.bytes, err);
    case FRAME_UNFIT: return error_set(err, CAUSE_UNSUPPORTED, "%.*s", SLICE_ARGS(frame.bytes));
    case FRAME_FAILURE:
        error_set(err, CAUSE_STORAGE, "the Spark job failed: %.*s", SLICE_ARGS(frame.bytes));
        return error_hint(err, application->settings->log ? NULL : LOG_HINT);
    default: return error_set(err, CAUSE_CORRUPT, "Spark's driver sends a message of kind %d", frame.kind);
    }
}

static bool explain_end(Application *application, Error *err) {
    await_end(application, HASTY_PARTING_MS);
    if (!env_check_cancelled(application->env, err)) return false;  // A terminal's signal reaches both.
    WardEnd end = application->end;
    if (!application->is_running && end.fate == WARD_NOT_STARTED) {
        error_set(err, CAUSE_INVALID, "cannot run %s: %s", application->program, strerror(end.number));
        return error_hint(err, "name Spark's spark-submit with --spark-submit, spark.submit or $SPARK_HOME");
    }
    const char *words = submit_last_words(application->log, application->log_offset, application->arena);
    const char *how = !application->is_running && end.fate == WARD_ENDED
                          ? arena_printf(application->arena, "ended with status %d", end.number)
                          : "lost its driver";
    error_set(err, CAUSE_STORAGE, "%s %s before the work was done%s%s", application->program, how,
              *words ? ": " : "", words);
    return error_hint(err, application->settings->log ? NULL : LOG_HINT);
}

static bool check_alive(Application *application, Error *err) {
    if (application->is_running)
        application->is_running = !warden_wait(&application->warden, 0, &application->end);
    // While the link stands, the driver's last frames may still be in it.
    if (application->link.has_ended || (!application->is_running && application->link.socket < 0))
        return explain_end(application, err);
    int64_t wait_ms = application->settings->wait_ms;
    if ((monotonic_us() - application->busy_us) / 1000 < wait_ms) return true;
    error_set(err, CAUSE_STORAGE, "Spark has %s for %s",
              application->status.id ? "run no task" : "not started the application",
              duration_format(wait_ms).text);
    return error_hint(err, "see that the cluster has room for the executors, or raise --spark-wait");
}

bool application_await(Application *application, int wait_ms, uint64_t *number, Slice *reply, Error *err) {
    *reply = (Slice){0};
    for (;;) {
        Frame frame;
        if (!link_take(&application->link, application->env->budget->limit_bytes / 2, &frame, err))
            return false;
        if (frame.kind == FRAME_REPLY) {
            application->busy_us = monotonic_us();
            *number = frame.number;
            *reply = frame.bytes.size ? frame.bytes : slice_of_text("");
            return true;
        }
        if (frame.kind && !take_news(application, frame, err)) return false;
        if (frame.kind) continue;
        if (!link_pump(&application->link, wait_ms)) return check_alive(application, err);
        wait_ms = 0;
    }
}
