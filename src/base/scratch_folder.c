#include "base/scratch_folder.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

bool scratch_folder_make(const char *parent, const char *prefix, Arena *arena, const char **out, Error *err) {
    char absolute[PATH_MAX];
    *out = realpath(parent, absolute) ? mkdtemp(arena_printf(arena, "%s/%s-XXXXXX", absolute, prefix)) : NULL;
    if (*out) return true;
    error_from_errno(err, errno, "cannot make a folder in %s", parent);
    if (err->cause == CAUSE_NOT_FOUND) err->cause = CAUSE_STORAGE;  // Or it would be taken for a table's.
    return error_hint(err, "choose another --spill-dir");
}

void scratch_folder_remove(const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        (void)unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    (void)rmdir(folder);
}
