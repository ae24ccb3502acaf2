#include "spark/bundle.h"

#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "store/store.h"

typedef struct {
    json_object *files;
    Arena *arena;
} Listing;

// The program itself and the kernel's vDSO have no path.
static int add_library(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    const Listing *listing = context;
    const char *path = object->dlpi_name;
    if (!strchr(path, '/')) return 0;
    bool is_loader = object->dlpi_addr == _r_debug.r_ldbase;
    json_set_text(listing->files, is_loader ? "loader" : path_join(listing->arena, "lib", path_name(path)),
                  path);
    return 0;
}

void bundle_list(const char *ca_file, json_object *files, Arena *arena) {
    dl_iterate_phdr(add_library, &(Listing){files, arena});
    // /proc has the program even after an upgrade has replaced it, unless the loader was run to start it.
    bool is_loader_run = json_member(files, "loader") && !getauxval(AT_BASE);
    json_set_text(files, "dredge",
                  is_loader_run ? program_invocation_name : arena_printf(arena, "/proc/%d/exe", getpid()));
    if (ca_file && access(ca_file, R_OK) == 0) json_set_text(files, "ca.pem", ca_file);
}
