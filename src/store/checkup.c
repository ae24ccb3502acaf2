#include "store/checkup.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/units.h"
#include "store/s3.h"
#include "store/temporary.h"

// A clock that is off by the first may stop cleanups with a short retention; by the second, it stops all.
enum { SKEW_WARNING_MS = 10 * 1000, SKEW_FAILURE_MS = 5 * 60 * 1000 };
#define SCRATCH_TEXT "dredge doctor\n"

void checkup_add(Checkup *checkup, const char *name, CheckStatus status, const char *format, ...) {
    char detail[sizeof(Error)];
    va_list values;
    va_start(values, format);
    (void)vsnprintf(detail, sizeof detail, format, values);
    va_end(values);
    LIST_PUSH(checkup->arena, &checkup->checks,
              (Check){name, checkup->subject, status, arena_strdup(checkup->arena, detail), NULL, 0});
}

void checkup_add_error(Checkup *checkup, const char *name, CheckStatus status, const Error *err) {
    const char *detail = arena_strdup(checkup->arena, err->message);
    LIST_PUSH(checkup->arena, &checkup->checks,
              (Check){name, checkup->subject, status, detail, err->hint, err->cause});
}

bool checkup_note(Checkup *checkup, const char *name, bool ok, const char *detail, const Error *err) {
    if (ok) {
        checkup_add(checkup, name, CHECK_OK, "%s", detail);
    } else {
        checkup_add_error(checkup, name, CHECK_FAILED, err);
    }
    return ok;
}

typedef struct {
    Checkup *checkup;
    Env *env;
    Store *store;
    Store *s3;  // NULL on the local disk.
    const char *folder;
    const char *sample;   // A file that was there before, or NULL.
    const char *scratch;  // NULL unless it was written.
} Visit;

static const char *scratch_path(const Visit *visit) {
    return temporary_path(visit->env, visit->folder, visit->checkup->arena);
}

static bool check_store(Visit *visit) {
    Error err;
    if (s3_takes(visit->folder)) {
        visit->s3 = store_router_s3(visit->store, &err);
        return visit->s3 ? checkup_s3_access(visit->checkup, visit->s3, visit->folder)
                         : checkup_note(visit->checkup, "store", false, NULL, &err);
    }
    FileInfo info;
    bool ok = store_stat(visit->store, visit->folder, &info, &err) &&
              (info.is_folder || error_set(&err, CAUSE_NOT_FOUND, "%s is not a folder", visit->folder));
    return checkup_note(visit->checkup, "store", ok, "a local folder", &err);
}

static bool take_sample(void *context, const FileInfo *file, Error *err) {
    Visit *visit = context;
    if (file->is_folder || file->is_special || file->is_link) return true;
    visit->sample = path_join(visit->checkup->arena, visit->folder, file->name);
    return error_set(err, CAUSE_CANCELLED, "one is enough");
}

static void check_list(Visit *visit) {
    Error err;
    bool ok =
        (visit->s3 ? store_list_tree : store_list)(visit->store, visit->folder, take_sample, visit, &err);
    bool is_empty = !ok && err.cause == CAUSE_NOT_FOUND;
    checkup_note(visit->checkup, "list", ok || visit->sample || is_empty,
                 is_empty ? "there is nothing here yet" : "listed the folder", &err);
}

static void check_write(Visit *visit) {
    Error err;
    CreatedFiles created = {.arena = visit->checkup->arena};
    const char *path = scratch_path(visit);
    bool ok = store_write_new(visit->store, path, slice_of_text(SCRATCH_TEXT), &created, &err);
    if (checkup_note(visit->checkup, "write", ok, "wrote a scratch file", &err)) {
        visit->scratch = path;
    } else if (created.paths.count && !visit->s3) {
        (void)visit->store->ops->remove(visit->store, path, &err);  // On a disk, part of it may be there.
    }
}

static bool can_read(const Visit *visit, const char *path, Error *err) {
    uint8_t bytes[sizeof SCRATCH_TEXT];
    StoreRead read = {.path = path, .size = sizeof bytes, .into = bytes};
    return !path || (store_read(visit->store, &read, 1, err) &&
                     (path != visit->scratch || slice_is(slice_of(bytes, read.got), SCRATCH_TEXT) ||
                      error_set(err, CAUSE_CORRUPT, "%s does not read back as it was written", path)));
}

// Another's file may be encrypted with another key, so both are tried.
static void check_read(const Visit *visit) {
    if (!visit->sample && !visit->scratch) {
        checkup_add(visit->checkup, "read", CHECK_SKIPPED, "no file was found to read");
        return;
    }
    Error err;
    bool ok = (can_read(visit, visit->sample, &err) || err.cause == CAUSE_NOT_FOUND) &&
              can_read(visit, visit->scratch, &err);
    checkup_note(visit->checkup, "read", ok, visit->sample ? "read a file" : "read the scratch file", &err);
}

static void check_conditional_put(const Visit *visit) {
    if (!visit->scratch) {
        checkup_add(visit->checkup, "conditional_put", CHECK_SKIPPED, "no file could be written");
        return;
    }
    Error err;
    if (store_put(visit->store, visit->scratch, slice_of_text("2"), PUT_IF_ABSENT, &err) == COMMIT_LANDED)
        error_set(&err, CAUSE_REFUSED, "%s was overwritten by a conditional put", visit->scratch);
    checkup_note(visit->checkup, "conditional_put", err.cause == CAUSE_CONFLICT, "a taken name is refused",
                 &err);
}

// With a second name, so that they go in bulk as a cleanup's do. S3 judges the permission for any name.
static void check_delete(const Visit *visit) {
    if (!visit->scratch && !visit->s3) {
        checkup_add(visit->checkup, "delete", CHECK_SKIPPED, "no file could be written");
        return;
    }
    StoreItem items[] = {{.path = visit->scratch ? visit->scratch : scratch_path(visit)},
                         {.path = scratch_path(visit)}};
    store_remove_many(visit->store, items, COUNT_OF(items), visit->checkup->arena);
    Error err = items[0].failure ? *items[0].failure : (Error){0};
    if (items[0].failure && visit->scratch) error_wrap(&err, "scratch files named .dredge-*.tmp are left");
    checkup_note(visit->checkup, "delete", !items[0].failure, "deleted a scratch file", &err);
}

// A mounted file system dates files by its server's clock, which only a new file shows.
static bool read_clock(const Visit *visit, int64_t *now_ms, Error *err) {
    if (visit->s3) return store_now_ms(visit->store, visit->folder, now_ms, err);
    FileInfo info;
    if (!visit->scratch) return error_set(err, CAUSE_STORAGE, "no file was written to tell the time by");
    if (!store_stat(visit->store, visit->scratch, &info, err)) return false;
    *now_ms = info.modified_ms;
    return true;
}

static void check_clock(const Visit *visit) {
    int64_t now_ms = 0;
    Error err;
    if (!read_clock(visit, &now_ms, &err)) {
        checkup_add_error(visit->checkup, "clock", CHECK_SKIPPED, &err);
        return;
    }
    int64_t ahead_ms = env_now_ms(visit->env) - now_ms, skew_ms = llabs(ahead_ms);
    if (skew_ms < SKEW_WARNING_MS) {
        checkup_add(visit->checkup, "clock", CHECK_OK, "within %" PRId64 " s of the store's",
                    skew_ms / 1000 + 1);
        return;
    }
    error_set(&err, CAUSE_REFUSED, "this machine's clock is %s %s the store's", duration_format(skew_ms).text,
              ahead_ms > 0 ? "ahead of" : "behind");
    error_hint(&err, "keep both set by NTP: the ages of files and versions decide what is deleted");
    checkup_add_error(visit->checkup, "clock", skew_ms < SKEW_FAILURE_MS ? CHECK_WARNING : CHECK_FAILED,
                      &err);
}

static void skip_writes(const Visit *visit) {
    static const char *const names[] = {"write", "conditional_put", "delete", "multipart"};
    for (size_t i = 0; i < COUNT_OF(names) - !visit->s3; i++)
        checkup_add(visit->checkup, names[i], CHECK_SKIPPED, "a dry run writes nothing");
}

bool checkup_folder(Checkup *checkup, Env *env, Store *router, const char *folder, bool may_write) {
    Visit visit = {.checkup = checkup, .env = env, .store = router, .folder = folder};
    if (!check_store(&visit)) return false;
    check_list(&visit);
    if (may_write) check_write(&visit);
    check_read(&visit);
    check_clock(&visit);
    if (may_write) {
        check_conditional_put(&visit);
        check_delete(&visit);
        if (visit.s3) checkup_s3_multipart(checkup, visit.s3, scratch_path(&visit));
    } else {
        skip_writes(&visit);
    }
    if (visit.s3) checkup_s3_lifecycle(checkup, visit.s3, folder);
    return true;
}
