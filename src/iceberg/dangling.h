// dangling.h: which delete files apply to no live data file.
#pragma once

#include "iceberg/position_reader.h"

typedef struct {
    const DeleteIndex *index;
    PositionReader *positions;
    const Metadata *metadata;
    const Partitions *partitions;
    int64_t *oldest_by_partition, oldest;  // Sequence numbers of live data.
    Map is_live;  // By the hash of each path that position deletes are known to name.
} Survivors;

// Position delete files that may name any file of their partition are judged by what they do name if
// `positions` has read them, and otherwise by their sequence number.
void survivors_start(Survivors *survivors, const DeleteIndex *index, PositionReader *positions,
                     const Metadata *metadata, const Partitions *partitions, Arena *arena);
// Every live data file must be added before any delete file is judged.
void survivors_add(Survivors *survivors, const DataRecord *record);
// Whether the delete file can be dropped.
bool delete_is_dangling(const Survivors *survivors, const DeleteFile *file);
