// s3_request.h: one request to S3: addressed, signed, and sent again for as long as that may help.
//
// Only S3's own word that a key is missing gives CAUSE_NOT_FOUND. One thread uses a request at a time.
#pragma once

#include "net/xml.h"
#include "store/s3_access.h"

typedef enum {
    S3_GET,
    S3_HEAD,
    S3_LIST,
    S3_PUT,
    S3_UPLOAD_START,
    S3_UPLOAD_PART,
    S3_UPLOAD_FINISH,
    S3_UPLOAD_ABORT,
    S3_DELETE,
    S3_DELETE_MANY,
    S3_LIFECYCLE,
} S3Operation;

// Fill in the first group, and leave the rest zero. It must not move once it has been submitted.
typedef struct {
    S3Operation operation;
    const S3Target *target;
    const char *query;  // Encoded. May be NULL.
    Properties headers;
    bool is_commit;  // Each attempt is accounted for, and a stop does not cut it short.
    HttpCall call;   // Of which `body`, `into`, `into_size` and `reply_bytes_max` are the caller's.
    Arena arena;

    const Error *failure;     // NULL after a success. A GET's 416 is one.
    const char *code;         // Of the last reply: "NoSuchKey", or "".
    const XmlNode *document;  // The reply, if the operation has one.
    bool is_in_doubt;         // An attempt that did not succeed may have taken effect, or may yet.

    bool is_in_flight, asks_why;
    unsigned failures, detours;
    const char *region;
    AwsKeys keys;
} S3Request;

void s3_add_header(S3Request *request, const char *name, const char *value);  // Borrows both.
// Starts it, or starts it afresh. It must be waited for.
void s3_submit(S3Request *request);
// Waits for one attempt, and starts the next if there is to be one. Returns whether it has ended. Callers
// take turns among their requests, so that the pauses before new attempts overlap.
bool s3_advance(S3Request *request);
MUST_USE bool s3_wait(S3Request *request, Error *err);
MUST_USE bool s3_call(S3Request *request, Error *err);  // Submits and waits.
// Waits for the attempt in flight, if any, and makes no other.
void s3_request_free(S3Request *request);

bool s3_was_answered(const S3Request *request, int status);

// s3_refusal.c
// Says why the server refused, and what to change. `reply` is S3's error document, or NULL.
bool s3_explain_refusal(S3Request *request, const char *code, const XmlNode *reply, Error *err);
bool s3_blames_keys(const char *code);
