// aws.h: AWS credentials, from wherever they are to be had, and Signature Version 4.
//
// Signing and expiry go by the system's clock, since servers judge them. All calls may run in parallel.
#pragma once

#include "net/http.h"

typedef struct {
    const char *id, *secret;
    const char *session_token;  // May be NULL.
    int64_t expires_ms;         // 0: never, as far as is known.
} AwsKeys;

typedef struct AwsCredentials AwsCredentials;

// Gives fresh keys, in the arena. It is called by one thread at a time.
typedef bool AwsKeySource(void *context, Arena *arena, AwsKeys *out, Error *err);

// The usual chain: properties, the environment, web identity, profile files, a container's role and an
// instance's; then a role to assume, if one is named. `service` is the properties' prefix that comes before
// "client.": "s3", "glue" or "rest". Copies the properties, and fetches nothing until keys are asked for.
AwsCredentials *aws_credentials_new(Env *env, const Properties *properties, const char *service);
// Starts with a copy of `first`. `source` may be NULL if there are no others. `origin` is a literal.
AwsCredentials *aws_credentials_of(const AwsKeys *first, AwsKeySource *source, void *context,
                                   const char *origin);
void aws_credentials_free(AwsCredentials *credentials);  // Accepts NULL.

// A copy of the current keys, which are refreshed some minutes before they expire. Cheap otherwise. With none
// to be found it fails with CAUSE_PERMISSION, and says where it looked.
MUST_USE bool aws_keys_get(AwsCredentials *credentials, Arena *arena, AwsKeys *out, Error *err);
// For when a server has refused `used` as expired or unknown. Returns whether aws_keys_get now gives others.
bool aws_keys_renew(AwsCredentials *credentials, const AwsKeys *used);
// Where the keys came from, for messages: "the environment", "profile lake".
const char *aws_credentials_origin(AwsCredentials *credentials, Arena *arena);

// From properties, the environment or the profile; NULL if none says.
const char *aws_region(const Properties *properties, const char *service, Arena *arena);
// From "SERVICE.endpoint", $AWS_ENDPOINT_URL_SERVICE, $AWS_ENDPOINT_URL or the profile; NULL if none says.
const char *aws_endpoint(const Properties *properties, const char *service, Arena *arena);
// From "SERVICE.ca-file", "client.ca-file", $AWS_CA_BUNDLE or the profile; NULL if none says.
const char *aws_ca_file(const Properties *properties, const char *service, Arena *arena);
// "https://glue.eu-west-1.amazonaws.com". A region that could name another host fails with CAUSE_INVALID.
MUST_USE bool aws_public_url(const char *service, const char *region, Arena *arena, const char **out,
                             Error *err);

// "HTTP 400 Code: message", on one short line and without secrets. The code and the message may be NULL.
const char *aws_refusal_text(int status, const char *code, const char *message, Arena *arena);

int64_t aws_now_ms(void);

typedef struct {
    const char *region, *service;  // "s3" signs its path as it is; other services encode theirs once more.
    bool leaves_body_unsigned;     // S3 only.
} AwsScope;

// Signs the call's method, URL, headers and body, replacing the headers of an earlier signature.
void aws_sign(HttpCall *call, const AwsKeys *keys, AwsScope scope, int64_t now_ms, Arena *arena);
