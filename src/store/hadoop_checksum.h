// hadoop_checksum.h: Hadoop's local file system keeps a checksum, .NAME.crc, beside each file that it writes,
// and rejects a file that no longer matches. It reads a file without one, or with an empty one, unchecked.
#pragma once

#include "store/store.h"

const char *hadoop_checksum_path(const char *path, Arena *arena);
bool hadoop_checksum_is_path(const char *path);
// The inverse of hadoop_checksum_path.
const char *hadoop_checksum_subject(const char *checksum_path, Arena *arena);

// Whether the file at `path`, which holds `contents`, has a checksum of something else.
MUST_USE bool hadoop_checksum_is_stale(Store *store, const char *path, Slice contents, bool *is_stale,
                                       Error *err);
// Makes a checksum that is there match `contents`.
MUST_USE bool hadoop_checksum_refresh(Store *store, const char *path, Slice contents, Error *err);
// Empties a checksum that is there, such as one that outlived an earlier file of this name.
MUST_USE bool hadoop_checksum_void(Store *store, const char *path, Error *err);
