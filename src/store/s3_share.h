// s3_share.h: telling a dredge on another machine how to reach a location on S3.
#pragma once

#include "store/store.h"

typedef struct {
    const char *prefix;  // Of the grant that it comes from; NULL for the store's own.
    Properties properties;
} SharedAccess;
typedef LIST(SharedAccess) SharedAccesses;

// Adds the router's way to the location, unless the list has it or the location is not on S3. It holds the
// store's settings and, if `with_keys`, the keys now in use: never a catalog's secret, or what made the keys.
MUST_USE bool s3_share(Store *router, const char *location, bool with_keys, Arena *arena,
                       SharedAccesses *list, Error *err);
// A router that goes those ways. Where they have no keys, it looks for this machine's. Close it also after a
// failure.
MUST_USE bool s3_share_open(Env *env, const SharedAccesses *list, Store **out, Error *err);
