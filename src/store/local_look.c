// Looking at local files and listing folders, on all of the pool's threads.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "store/local_ops.h"

#define LOOKS_PER_JOB 128
#define ENTRIES_PER_BATCH 4096

static FileInfo describe(const char *name, const struct stat *status) {
    // Inode numbers are reused at once, so the identity takes in the time and the size too.
    uint64_t identity[] = {status->st_ino, (uint64_t)status->st_mtim.tv_sec,
                           (uint64_t)status->st_mtim.tv_nsec, (uint64_t)status->st_size};
    bool is_folder = S_ISDIR(status->st_mode);
    return (FileInfo){
        .name = name,
        .size_bytes = is_folder ? 0 : (uint64_t)status->st_size,
        .modified_ms = status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1000000,
        .identity = hash_bytes(slice_of(identity, sizeof identity)),
        .is_folder = is_folder,
        .is_special = !is_folder && !S_ISREG(status->st_mode),
    };
}

// Returns 0 or an errno value. With `is_listed`, a link that leads nowhere describes itself.
static int look_at(int folder, const char *path, const char *name, bool is_listed, FileInfo *out) {
    struct stat status;
    struct stat target;
    if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) != 0) return errno;
    bool is_link = S_ISLNK(status.st_mode), has_target = is_link && fstatat(folder, path, &target, 0) == 0;
    if (is_link && !has_target && !is_listed) return errno;
    *out = describe(name, has_target ? &target : &status);
    out->is_link = is_link;
    return 0;
}

bool local_stat(Store *store, const char *location, FileInfo *out, Error *err) {
    (void)store;
    const char *path = local_path_of(location, err);
    if (!path) return false;
    int number = look_at(AT_FDCWD, path, path_name(location), false, out);
    return !number || error_from_errno(err, number, "%s", location);
}

// The jobs cannot fail.
static void run_jobs(Store *store, size_t count, PoolJob *job, void *context) {
    Pool *pool = ((LocalStore *)store)->pool;
    Error unused;
    bool ok = !pool || pool_for(pool, count, job, context, &unused);
    for (size_t i = 0; !pool && ok && i < count; i++) ok = job(context, i, &unused);
    assert(ok);
}

static size_t jobs_for(size_t looks) {
    return (looks + LOOKS_PER_JOB - 1) / LOOKS_PER_JOB;
}

typedef struct {
    StoreItem *items;
    const char **paths;  // NULL for an item that has failed already.
    int *numbers;
    size_t count;
} Looks;

// The size of the deepest folder that all paths begin with, with its slash, and that none goes on from with
// another slash or nothing.
static size_t shared_folder_size(const char *const *paths, size_t count) {
    if (count < 2 || !paths[0]) return 0;
    size_t size = (size_t)(path_name(paths[0]) - paths[0]);
    for (size_t i = 0; size && i < count; i++) {
        if (!paths[i]) return 0;
        while (size && (paths[0][size - 1] != '/' || strncmp(paths[0], paths[i], size) != 0 ||
                        paths[i][size] == '/' || !paths[i][size]))
            size--;
    }
    return size;
}

// Most of a look is the way down to the file, so that is gone only once as far as it is shared.
static bool look_at_some(void *context, size_t job, Error *err) {
    (void)err;
    const Looks *looks = context;
    size_t first = job * LOOKS_PER_JOB, count = MIN(looks->count - first, LOOKS_PER_JOB);
    size_t shared = shared_folder_size(looks->paths + first, count);
    int folder = -1;
    if (shared && shared < PATH_MAX) {
        char text[PATH_MAX];
        (void)snprintf(text, sizeof text, "%.*s", (int)shared, looks->paths[first]);
        folder = open(text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    for (size_t i = first; i < first + count; i++) {
        StoreItem *item = &looks->items[i];
        const char *path = looks->paths[i], *name = path_name(item->path);
        if (!path) continue;
        looks->numbers[i] = folder >= 0 ? look_at(folder, path + shared, name, false, &item->info)
                                        : look_at(AT_FDCWD, path, name, false, &item->info);
    }
    if (folder >= 0) close(folder);
    return true;
}

void local_stat_many(Store *store, StoreItem *items, size_t count, Arena *arena) {
    Looks looks = {items, ARENA_NEW(arena, const char *, count), ARENA_NEW(arena, int, count), count};
    Error err;
    for (size_t i = 0; i < count; i++) {
        items[i].failure = NULL;
        looks.paths[i] = local_path_of(items[i].path, &err);
        if (!looks.paths[i]) store_item_fail(&items[i], &err, arena);
    }
    run_jobs(store, jobs_for(count), look_at_some, &looks);
    for (size_t i = 0; i < count; i++) {
        if (!looks.numbers[i]) continue;
        error_from_errno(&err, looks.numbers[i], "%s", items[i].path);
        store_item_fail(&items[i], &err, arena);
    }
}

// Never CAUSE_NOT_FOUND, which callers take to mean that the folder holds nothing.
static bool listing_broke(int number, const char *location, Error *err) {
    error_from_errno(err, number, "cannot list all of %s", location);
    if (err->cause == CAUSE_NOT_FOUND) err->cause = CAUSE_STORAGE;
    return false;
}

typedef struct {
    FileInfo info;
    int number;  // Of errno, if it could not be looked at.
} Entry;

typedef struct {
    DIR *folder;
    Arena arena, names;
    LIST(Entry) batch;
    bool has_ended;
} Listing;

static bool read_names(Listing *listing, const char *location, Error *err) {
    listing->batch.count = 0;
    arena_reset(&listing->names);
    while (listing->batch.count < ENTRIES_PER_BATCH) {
        errno = 0;
        const struct dirent *entry = readdir(listing->folder);
        listing->has_ended = !entry;
        if (!entry) return errno == 0 || listing_broke(errno, location, err);
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        LIST_PUSH(&listing->arena, &listing->batch,
                  (Entry){.info.name = arena_strdup(&listing->names, entry->d_name)});
    }
    return true;
}

static bool describe_some(void *context, size_t job, Error *err) {
    (void)err;
    const Listing *listing = context;
    for (size_t i = job * LOOKS_PER_JOB; i < MIN(listing->batch.count, (job + 1) * LOOKS_PER_JOB); i++) {
        Entry *entry = &listing->batch.items[i];
        entry->number =
            look_at(dirfd(listing->folder), entry->info.name, entry->info.name, true, &entry->info);
    }
    return true;
}

bool local_list(Store *store, const char *location, FileVisitor *visit, void *context, Error *err) {
    const char *path = local_path_of(location, err);
    if (!path) return false;
    Listing listing = {.folder = opendir(path)};
    if (!listing.folder) return error_from_errno(err, errno, "cannot list %s", location);
    bool ok = true;
    while (ok && !listing.has_ended) {
        ok = read_names(&listing, location, err);
        if (ok) run_jobs(store, jobs_for(listing.batch.count), describe_some, &listing);
        for (size_t i = 0; ok && i < listing.batch.count; i++) {
            const Entry *entry = &listing.batch.items[i];
            if (entry->number == ENOENT) continue;  // An entry may vanish once it has been read.
            ok = entry->number ? listing_broke(entry->number, location, err)
                               : visit(context, &entry->info, err);
        }
    }
    closedir(listing.folder);
    arena_free(&listing.arena);
    arena_free(&listing.names);
    return ok;
}
