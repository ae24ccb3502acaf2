// Changing a local disk. A new file counts as written only once it and its name are durable.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "store/local_ops.h"

// Making files durable. These helpers leave errno set when they fail.

static void parent_of(const char *path, char parent[PATH_MAX]) {
    size_t size = (size_t)(path_name(path) - path);
    while (size > 1 && path[size - 1] == '/') size--;
    (void)snprintf(parent, PATH_MAX, "%.*s", size ? (int)size : 1, size ? path : ".");
}

// Closes the descriptor in any case. `ok` says whether all went well so far.
static bool close_after(bool ok, int descriptor) {
    int earlier = errno;
    bool closed = close(descriptor) == 0;
    if (!ok) errno = earlier;
    return ok && closed;
}

static bool sync_parent(const char *path) {
    char parent[PATH_MAX];
    parent_of(path, parent);
    int descriptor = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    // EINVAL: this file system has no way to sync a folder.
    return descriptor >= 0 && close_after(fsync(descriptor) == 0 || errno == EINVAL, descriptor);
}

static bool make_folder(const char *folder) {
    return (mkdir(folder, 0777) == 0 || errno == EEXIST) && sync_parent(folder);
}

static bool make_parents(const char *path) {
    char folder[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        if (slash > path && access(folder, F_OK) != 0 && !make_folder(folder)) return false;
    }
    return true;
}

static int open_new(const char *path) {
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    int descriptor = open(path, flags, 0666);
    if (descriptor < 0 && errno == ENOENT && make_parents(path)) descriptor = open(path, flags, 0666);
    return descriptor;
}

// Writing a new file

#define WRITEBACK_BYTES (4 * MIB)

typedef struct {
    StoreWriter base;
    int descriptor;
    uint64_t size_bytes, flushing_bytes;
    char location[];
} LocalWriter;

// The disk then works while the rest of the file is made, and the last fsync has little left to wait for.
// This waits for nothing, so any failure is still that fsync's to report.
static void start_writeback(LocalWriter *writer) {
    uint64_t end = writer->size_bytes / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (end == writer->flushing_bytes) return;
    (void)sync_file_range(writer->descriptor, (off_t)writer->flushing_bytes,
                          (off_t)(end - writer->flushing_bytes), SYNC_FILE_RANGE_WRITE);
    writer->flushing_bytes = end;
}

static bool writer_append(StoreWriter *base, Slice bytes, Error *err) {
    LocalWriter *writer = (LocalWriter *)base;
    if (!descriptor_write(writer->descriptor, writer->size_bytes, bytes))
        return error_from_errno(err, errno, "cannot write %s", writer->location);
    writer->size_bytes += bytes.size;
    start_writeback(writer);
    return true;
}

static bool writer_finish(StoreWriter *base, Error *err) {
    LocalWriter *writer = (LocalWriter *)base;
    bool ok = close_after(fsync(writer->descriptor) == 0, writer->descriptor) &&
              sync_parent(path_local(writer->location));
    if (!ok) error_from_errno(err, errno, "cannot write %s", writer->location);
    free(writer);
    return ok;
}

static void writer_abort(StoreWriter *base) {
    LocalWriter *writer = (LocalWriter *)base;
    close(writer->descriptor);
    free(writer);
}

bool local_create(Store *store, const char *location, StoreWriter **out, Error *err) {
    (void)store;
    const char *path = local_path_of(location, err);
    if (!path) return false;
    int descriptor = open_new(path);
    if (descriptor < 0) return error_from_errno(err, errno, "cannot create %s", location);
    size_t location_size = strlen(location) + 1;
    LocalWriter *writer = heap_alloc(sizeof(LocalWriter) + location_size);
    writer->base = (StoreWriter){.append = writer_append, .finish = writer_finish, .abort = writer_abort};
    writer->descriptor = descriptor;
    memcpy(writer->location, location, location_size);
    *out = &writer->base;
    return true;
}

// Publishing

#define TEMPORARY_SIZE (PATH_MAX + 64)

// The leading dot hides the file from every engine's listing. A name that is taken, by a crashed run or by a
// process with the same id on another host, is passed over.
static int open_temporary(const char *path, char temporary[TEMPORARY_SIZE]) {
    static atomic_uint serial;
    int descriptor;
    do {
        (void)snprintf(temporary, TEMPORARY_SIZE, "%.*s.dredge-%d-%u.tmp", (int)(path_name(path) - path),
                       path, getpid(), atomic_fetch_add(&serial, 1));
        descriptor = open_new(temporary);
    } while (descriptor < 0 && errno == EEXIST);
    return descriptor;
}

static bool same_file(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return lstat(a, &first) == 0 && lstat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

// Gives the temporary file its name and takes away its old one. Returns 0 or an errno value.
static int publish(const char *temporary, const char *path, PutMode mode) {
    if (mode == PUT_REPLACE) return rename(temporary, path) == 0 ? 0 : errno;
    int number = link(temporary, path) == 0 ? 0 : errno;
    // Over NFS, a link whose reply was lost is sent again and then reports a failure.
    if (number == 0 || same_file(temporary, path)) {
        unlink(temporary);
        return 0;
    }
    if (number != EPERM && number != EOPNOTSUPP && number != ENOSYS) return number;
    // This file system has no hard links.
    if (renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) == 0) return 0;
    return errno == EINVAL ? EOPNOTSUPP : errno;
}

static CommitOutcome put_rejected(int number, const char *location, Error *err) {
    error_from_errno(err, number, "cannot write %s", location);
    return COMMIT_REJECTED;
}

static CommitOutcome put_unknown(int number, const char *location, Error *err) {
    error_from_errno(err, number, "cannot tell whether %s was written for good", location);
    err->cause = CAUSE_COMMIT_UNKNOWN;
    return COMMIT_UNKNOWN;
}

// `number` is what `publish` returned.
static CommitOutcome outcome_of_publishing(int number, const char *location, Error *err) {
    if (number == 0)
        return sync_parent(path_local(location)) ? COMMIT_LANDED : put_unknown(errno, location, err);
    // A network file system may have done what it could not confirm.
    bool unconfirmed = number == EIO || number == ETIMEDOUT || number == ESTALE;
    return unconfirmed ? put_unknown(number, location, err) : put_rejected(number, location, err);
}

CommitOutcome local_put(Store *store, const char *location, Slice bytes, PutMode mode, Error *err) {
    (void)store;
    const char *path = local_path_of(location, err);
    if (!path) return COMMIT_REJECTED;
    char temporary[TEMPORARY_SIZE];
    int descriptor = open_temporary(path, temporary);
    if (descriptor < 0) return put_rejected(errno, location, err);

    bool written = close_after(descriptor_write(descriptor, 0, bytes) && fsync(descriptor) == 0, descriptor);
    int number = written ? publish(temporary, path, mode) : errno;
    if (number) unlink(temporary);
    return written ? outcome_of_publishing(number, location, err) : put_rejected(number, location, err);
}

CommitOutcome local_publish(Store *store, const char *draft, const char *location, Error *err) {
    (void)store;
    const char *from = local_path_of(draft, err), *path = from ? local_path_of(location, err) : NULL;
    return path ? outcome_of_publishing(publish(from, path, PUT_IF_ABSENT), location, err) : COMMIT_REJECTED;
}

bool local_remove(Store *store, const char *location, Error *err) {
    (void)store;
    const char *path = local_path_of(location, err);
    if (!path) return false;
    return unlink(path) == 0 || errno == ENOENT || errno == ENOTDIR ||
           error_from_errno(err, errno, "cannot delete %s", location);
}
