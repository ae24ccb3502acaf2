// scratch_folder.h: a private local folder, for plain files that another program must find by name.
#pragma once

#include "base/arena.h"

// Makes `parent`/`prefix`-XXXXXX, which only this user can enter. The result is absolute.
MUST_USE bool scratch_folder_make(const char *parent, const char *prefix, Arena *arena, const char **out,
                                  Error *err);
// With the files directly in it, as far as it can.
void scratch_folder_remove(const char *folder);
