// s3_access.h: how each location on S3 is reached: through which endpoint, and with whose keys.
//
// The store's own properties make one access, and each grant makes another. All calls may run in parallel.
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "net/aws.h"
#include "store/store.h"

#define S3_PART_BYTES_MIN (5 * MIB)
#define S3_PUT_BYTES_MAX (5 * GIB)  // Of a part, or of an object that is sent whole.

typedef struct {
    const char *scheme;
    const char *host;  // With any port and path. NULL: Amazon's for the bucket's region.
    const char *region;
    bool is_path_style, is_anonymous;
    unsigned retries_max;
    size_t part_bytes;
    HttpOptions http;
    Properties object_headers;  // For each request that starts an object.
    Properties key_headers;     // The customer's key, for each request that reads or writes contents.
} S3Settings;

MUST_USE bool s3_settings_parse(const Properties *properties, Arena *arena, S3Settings *out, Error *err);
bool s3_is_plain_name(const char *name);  // Of a bucket or region: it cannot change what a URL means.
const char *s3_md5_base64(Slice bytes, Arena *arena);

typedef enum { CONDITIONS_UNTRIED, CONDITIONS_ENFORCED, CONDITIONS_IGNORED } S3Conditions;

// What has been learnt of a bucket. It lives as long as the store.
typedef struct {
    const char *name;
    const char *_Atomic region;  // Where a redirect led, or NULL.
    atomic_bool has_answered, refuses_conditions;
    // The server's clock less monotonic_us, in milliseconds, and when that was seen; 0 if never.
    atomic_int_fast64_t clock_offset_ms, clock_seen_us;
    pthread_mutex_t probe_lock;
    S3Conditions conditions;  // Under probe_lock.
} S3Bucket;

typedef struct {
    Arena arena;
    atomic_size_t users;
    Properties properties;  // That the settings come from.
    S3Settings settings;
    HttpClient *http;  // The store's.
    AwsCredentials *credentials;
    bool owns_credentials;
    pthread_mutex_t grant_lock;
    StoreGrant grant;  // Its `refresh` is under grant_lock.
} S3Access;

typedef struct {
    HttpOptions options;
    HttpClient *client;
} S3Client;

typedef struct {
    Store base;
    Env *env;
    Properties properties;
    S3Access *own;
    pthread_mutex_t lock;  // For all below.
    Arena arena;
    Map grants;   // "bucket/prefix" to S3Access, or to NULL once withdrawn.
    Map buckets;  // "host bucket" to S3Bucket.
    LIST(S3Client) clients;
} S3Store;

typedef struct {
    S3Store *store;
    S3Access *access;
    S3Bucket *bucket;
    const char *location, *key;  // Borrowed from the caller. The key is empty for the bucket itself.
} S3Target;

MUST_USE bool s3_access_open(S3Store *store, Error *err);
void s3_access_close(S3Store *store);
bool s3_grant(Store *base, const StoreGrant *grant, Error *err);

// A target holds on to its access, though the grant be withdrawn, until it is released.
MUST_USE bool s3_target_find(Store *base, const char *location, S3Target *out, Error *err);
// Also refuses an empty key, with which a request would act on the bucket.
MUST_USE bool s3_target_find_file(Store *base, const char *location, S3Target *out, Error *err);
void s3_target_release(S3Target *target);  // Accepts a zeroed one.

void s3_bucket_move(const S3Target *target, const char *region);
