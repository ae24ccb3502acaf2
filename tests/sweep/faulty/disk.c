// The system calls within one call of the local store, so that a crash can fall inside a put.
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "faults.h"
#include "wrap.h"

static int reply(Fate fate, int result) {
    if (fate == FATE_PASS) return result;
    errno = EIO;
    return -1;
}

// A failed write has stored half of its bytes.
WRAP(descriptor_write);
bool wrapped_descriptor_write(int descriptor, uint64_t offset, Slice bytes) {
    Fate fate = faults_meet(LAYER_DISK, "write", "");
    if (fate == FATE_FAIL) bytes.size /= 2;
    return reply(fate, real_descriptor_write(descriptor, offset, bytes) ? 0 : -1) == 0;
}

// No power is cut, so the wait would buy nothing.
WRAP(fsync);
int wrapped_fsync(int descriptor) {
    (void)descriptor;
    return reply(faults_meet(LAYER_DISK, "sync", ""), 0);
}

WRAP(mkdir);
int wrapped_mkdir(const char *path, mode_t mode) {
    Fate fate = faults_meet(LAYER_DISK, "mkdir", path);
    return reply(fate, fate == FATE_FAIL ? -1 : real_mkdir(path, mode));
}

WRAP(link);
int wrapped_link(const char *from, const char *to) {
    Fate fate = faults_meet(LAYER_DISK, "link", to);
    return reply(fate, fate == FATE_FAIL ? -1 : real_link(from, to));
}

WRAP(rename);
int wrapped_rename(const char *from, const char *to) {
    Fate fate = faults_meet(LAYER_DISK, "rename", to);
    return reply(fate, fate == FATE_FAIL ? -1 : real_rename(from, to));
}

WRAP(unlink);
int wrapped_unlink(const char *path) {
    Fate fate = faults_meet(LAYER_DISK, "unlink", path);
    return reply(fate, fate == FATE_FAIL ? -1 : real_unlink(path));
}
