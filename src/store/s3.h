// s3.h: Amazon S3 and the stores that speak its protocol. docs/s3.md lists the properties.
#pragma once

#include "store/store.h"

bool s3_takes(const char *location);  // s3, s3a and s3n.
// What follows the scheme; NULL if it is not on S3.
const char *s3_bucket_and_key(const char *location);
// The same for the prefix of a catalog's keys, where a bare "s3" stands for all of S3, and gives "".
const char *s3_prefix_reach(const char *prefix);

// Copies the properties, and fails with CAUSE_INVALID on one that does not parse. Sends nothing yet.
MUST_USE bool store_s3_open(Env *env, const Properties *properties, Store **out, Error *err);
// The one that a router sends to, which knows its grants and stays the router's. NULL if it cannot be opened.
Store *store_router_s3(Store *router, Error *err);
