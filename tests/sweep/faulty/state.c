// The state database's calls to the operating system, through a SQLite VFS in front of the default one.
#include <sqlite3.h>

#include "base/text.h"
#include "faults.h"

typedef struct {
    sqlite3_io_methods faulty;
    const sqlite3_io_methods *real;
    const char *name;
} Methods;

static sqlite3_vfs *real_vfs;
static const char *state_folder;

static const sqlite3_io_methods *real(const sqlite3_file *file) {
    return ((const Methods *)file->pMethods)->real;
}

static Fate meet(const sqlite3_file *file, const char *name) {
    return faults_meet(LAYER_STATE, name, ((const Methods *)file->pMethods)->name);
}

static int read_file(sqlite3_file *file, void *into, int size, sqlite3_int64 offset) {
    return meet(file, "read") == FATE_PASS ? real(file)->xRead(file, into, size, offset) : SQLITE_IOERR_READ;
}

// A write that is not carried out finds the disk full.
static int write_file(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    Fate fate = meet(file, "write");
    int status = fate == FATE_FAIL ? SQLITE_FULL : real(file)->xWrite(file, bytes, size, offset);
    return fate == FATE_LOSE ? SQLITE_IOERR_WRITE : status;
}

static int truncate_file(sqlite3_file *file, sqlite3_int64 size) {
    Fate fate = meet(file, "truncate");
    int status = fate == FATE_FAIL ? SQLITE_OK : real(file)->xTruncate(file, size);
    return fate == FATE_PASS ? status : SQLITE_IOERR_TRUNCATE;
}

// No power is cut, so the wait would buy nothing.
static int sync_file(sqlite3_file *file, int flags) {
    (void)flags;
    return meet(file, "sync") == FATE_PASS ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

static int map_memory(sqlite3_file *file, int region, int size, int extends, void volatile **out) {
    *out = NULL;
    return meet(file, "map") == FATE_PASS ? real(file)->xShmMap(file, region, size, extends, out)
                                          : SQLITE_IOERR_SHMMAP;
}

static bool is_state(const char *path) {
    return path && text_starts_with(path, state_folder);
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *out_flags) {
    (void)vfs;
    if (!is_state(path)) return real_vfs->xOpen(real_vfs, path, file, flags, out_flags);
    static Methods database = {.name = "database"}, log = {.name = "log"};
    Methods *methods = flags & SQLITE_OPEN_MAIN_DB ? &database : &log;
    file->pMethods = NULL;
    if (faults_meet(LAYER_STATE, "open", methods->name) != FATE_PASS) return SQLITE_IOERR;
    int status = real_vfs->xOpen(real_vfs, path, file, flags, out_flags);
    if (!file->pMethods) return status;
    methods->real = file->pMethods;
    methods->faulty = *file->pMethods;
    methods->faulty.xRead = read_file;
    methods->faulty.xWrite = write_file;
    methods->faulty.xTruncate = truncate_file;
    methods->faulty.xSync = sync_file;
    if (methods->real->xShmMap) methods->faulty.xShmMap = map_memory;
    file->pMethods = &methods->faulty;
    return status;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int syncs_folder) {
    (void)vfs, (void)syncs_folder;
    Fate fate = is_state(path) ? faults_meet(LAYER_STATE, "remove", "log") : FATE_PASS;
    int status = fate == FATE_FAIL ? SQLITE_OK : real_vfs->xDelete(real_vfs, path, 0);
    return fate == FATE_PASS ? status : SQLITE_IOERR_DELETE;
}

void faulty_state_install(const char *folder) {
    static sqlite3_vfs vfs;
    state_folder = folder;
    real_vfs = sqlite3_vfs_find(NULL);
    vfs = *real_vfs;
    vfs.zName = "faulty";
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    sqlite3_vfs_register(&vfs, true);
}
