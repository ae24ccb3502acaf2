// temporary.h: the files that dredge writes under a passing name, and that a crash leaves behind.
#pragma once

#include "base/text.h"

// Takes a file's name. The leading dot hides it from every engine's listing.
static inline bool temporary_is_name(const char *name) {
    return text_starts_with(name, ".dredge-") && strstr(name, ".tmp");
}
