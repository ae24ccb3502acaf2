// partition_limit.h: what both formats hold a table's partitioning to.
#pragma once

// Each file costs work that grows faster than the count.
#define PARTITION_FIELDS_MAX 256
