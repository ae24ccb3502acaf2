// traffic.h: what a run asks of stores and catalogs: counted, and slowed to its budgets.
//
// Safe to use from any thread. Zero has no limits.
#pragma once

#include <stdatomic.h>

#include "base/common.h"

typedef enum {
    REQUEST_GET,
    REQUEST_HEAD,
    REQUEST_LIST,
    REQUEST_PUT,  // Parts, copies and the start and end of an upload too.
    REQUEST_DELETE,
    REQUEST_CATALOG,
    REQUEST_CREDENTIALS,
    REQUEST_OTHER,
    REQUEST_KIND_COUNT,
} RequestKind;

const char *request_kind_name(RequestKind kind);  // "get"

// Spaces out uses of something, so that no stretch of time holds more than its part and one use.
typedef struct {
    _Atomic double per_second;  // 0: no limit. A service changes it while others book.
    atomic_int_fast64_t free_at_us;
} Pace;

// Books `amount`, and returns how many microseconds to wait before using it.
int64_t pace_book(Pace *pace, uint64_t amount);
// Books and waits, in real time. A stop that is asked for cuts the wait short; `cancelled` may be NULL.
void pace_wait(Pace *pace, uint64_t amount, const atomic_bool *cancelled);
int64_t monotonic_us(void);

typedef struct {
    atomic_uint_fast64_t requests[REQUEST_KIND_COUNT];  // Over a network, each attempt counted.
    atomic_uint_fast64_t retries;
    atomic_uint_fast64_t read_bytes, written_bytes;  // On any store.
    Pace request_pace, byte_pace, commit_pace;
} Traffic;

// These take a NULL `traffic`.
void traffic_count(Traffic *traffic, RequestKind kind);
void traffic_count_retry(Traffic *traffic);
uint64_t traffic_requests(const Traffic *traffic);  // Of all kinds.
