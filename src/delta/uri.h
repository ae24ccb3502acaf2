// uri.h: the log names files by URI, relative to a folder or absolute.
#pragma once

#include "base/arena.h"

// False for an empty URI and for one that holds a NUL, escaped or not.
bool uri_is_valid(Slice uri);
// Whether it is ASCII without an escape, and so valid as a URI and as UTF-8. Quicker to tell than either.
bool uri_is_plain(Slice uri);
// The location for the store: percent-decoded exactly once, and under `folder` unless it is absolute.
// One without a scheme lies in the store of `folder`.
const char *uri_resolve(const char *folder, Slice uri, Arena *arena);
// The text by which replay tells files apart. As in Spark, "file:/x", "file:///x" and "/x" are one file, and
// nothing is decoded.
Slice uri_identity(Slice uri);
