// bundle.h: the files with which this very program runs on a machine that has none of its libraries.
#pragma once

#include "base/json.h"

// Sets members of `files` from their names there to their paths here: "dredge", "loader" unless the program
// is static, "lib/NAME" for each loaded library, and "ca.pem" unless `ca_file` is NULL. The paths hold while
// this process lives.
void bundle_list(const char *ca_file, json_object *files, Arena *arena);
