// Reading local files, straight into the caller's buffers.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "store/local_ops.h"

typedef struct {
    const char *location;  // NULL while closed.
    int descriptor;
    uint64_t size_bytes;
    // Finding a path costs more than reading a small file, so the files of one folder are opened through it.
    const char *last_path;
    Slice folder;
    int folder_descriptor;  // Valid if `folder` is not empty.
} OpenFile;

static void file_close(OpenFile *file) {
    if (file->location) close(file->descriptor);
    file->location = NULL;
}

static void folder_close(OpenFile *file) {
    if (file->folder.size) close(file->folder_descriptor);
    file->folder = (Slice){0};
}

static int open_for_reading(OpenFile *file, const char *path) {
    // Without O_NONBLOCK, opening a pipe would wait for ever.
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    const char *name = path_name(path), *last = file->last_path;
    Slice folder = slice_of(path, (size_t)(name - path));
    file->last_path = path;
    if (!slice_equal(folder, file->folder) && last && folder.size && strncmp(last, path, folder.size) == 0) {
        char text[PATH_MAX];
        (void)snprintf(text, sizeof text, "%.*s", SLICE_ARGS(folder));
        folder_close(file);
        file->folder_descriptor = open(text, O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (file->folder_descriptor >= 0) file->folder = folder;
    }
    bool is_in_folder = folder.size && *name && slice_equal(folder, file->folder);
    return is_in_folder ? openat(file->folder_descriptor, name, flags) : open(path, flags);
}

static bool file_open(OpenFile *file, const char *location, Error *err) {
    if (file->location && strcmp(file->location, location) == 0) return true;
    file_close(file);
    const char *path = local_path_of(location, err);
    if (!path) return false;
    file->descriptor = open_for_reading(file, path);
    if (file->descriptor < 0) return error_from_errno(err, errno, "cannot read %s", location);
    file->location = location;
    struct stat status;
    if (fstat(file->descriptor, &status) != 0)
        return error_from_errno(err, errno, "cannot read %s", location);
    if (!S_ISREG(status.st_mode))
        return error_set(err, CAUSE_STORAGE, "cannot read %s: it is %s", location,
                         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    file->size_bytes = (uint64_t)status.st_size;
    return true;
}

static bool file_read(const OpenFile *file, StoreRead *read, Error *err) {
    read->file_size = file->size_bytes;
    size_t size = read->offset < file->size_bytes ? MIN(read->size, file->size_bytes - read->offset) : 0;
    return descriptor_read(file->descriptor, read->offset, read->into, size, &read->got) ||
           error_from_errno(err, errno, "cannot read %s", read->path);
}

// There is no latency to hide, so the reads happen when they are waited for.
void local_read_submit(Store *store, ReadBatch *batch) {
    (void)store;
    (void)batch;
}

bool local_read_wait(Store *store, ReadBatch *batch, Error *err) {
    (void)store;
    OpenFile file = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < batch->count; i++)
        ok = file_open(&file, batch->reads[i].path, err) && file_read(&file, &batch->reads[i], err);
    file_close(&file);
    folder_close(&file);
    return ok;
}
