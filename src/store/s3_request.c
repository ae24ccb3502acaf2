#include "store/s3_request.h"

#include <stdlib.h>

#include "base/text.h"

// Redirects, new keys and the like, which are no failures; and the retries left once patience is pointless.
enum { DETOURS_MAX = 4, RETRIES_HURRIED = 1 };
// Hashing costs as much as sending. Larger files are data, which is read back before it is committed.
#define SIGNED_BODY_BYTES_MAX MIB
#define SKEW_HARMLESS_MS (5 * 60 * 1000)

static const struct {
    const char *method, *verb;
    const char *document;  // The root element of its reply.
    RequestKind kind;
    bool is_of_bucket, starts_object, touches_contents, gives_etag, is_cancellable;
} OPERATIONS[] = {
    [S3_GET] = {"GET", "read", NULL, REQUEST_GET, .touches_contents = true, .is_cancellable = true},
    [S3_HEAD] = {"HEAD", "look at", NULL, REQUEST_HEAD, .touches_contents = true, .is_cancellable = true},
    [S3_LIST] = {"GET", "list", "ListBucketResult", REQUEST_LIST, .is_of_bucket = true,
                 .is_cancellable = true},
    [S3_PUT] = {"PUT", "write", NULL, REQUEST_PUT, .starts_object = true, .touches_contents = true,
                .gives_etag = true},
    [S3_UPLOAD_START] = {"POST", "write", "InitiateMultipartUploadResult", REQUEST_PUT, .starts_object = true,
                         .touches_contents = true},
    [S3_UPLOAD_PART] = {"PUT", "write", NULL, REQUEST_PUT, .touches_contents = true, .gives_etag = true},
    [S3_UPLOAD_FINISH] = {"POST", "write", "CompleteMultipartUploadResult", REQUEST_PUT,
                          .touches_contents = true},
    [S3_UPLOAD_ABORT] = {"DELETE", "abort the upload of", NULL, REQUEST_DELETE},
    [S3_DELETE] = {"DELETE", "delete", NULL, REQUEST_DELETE},
    [S3_DELETE_MANY] = {"POST", "delete", "DeleteResult", REQUEST_DELETE, .is_of_bucket = true},
    [S3_LIFECYCLE] = {"GET", "read the lifecycle rules for", "LifecycleConfiguration", REQUEST_OTHER,
                      .is_of_bucket = true},
};

void s3_add_header(S3Request *request, const char *name, const char *value) {
    LIST_PUSH(&request->arena, &request->headers, (Property){name, value});
}

bool s3_was_answered(const S3Request *request, int status) {
    return request->call.ending == HTTP_ANSWERED && request->call.status == status;
}

static bool is_stopping(const S3Request *request) {
    const atomic_bool *cancelled = request->target->store->env->cancelled;
    return cancelled && *cancelled;
}

static void fail(S3Request *request, Error *err) {
    error_wrap(err, "cannot %s %s", OPERATIONS[request->operation].verb, request->target->location);
    Error *kept = ARENA_NEW(&request->arena, Error, 1);
    *kept = *err;
    request->failure = kept;
}

// Sending

static const char *url_of(S3Request *request) {
    const S3Settings *settings = &request->target->access->settings;
    Arena *arena = &request->arena;
    const char *bucket = request->target->bucket->name, *host = settings->host;
    if (!host)
        host = arena_printf(arena, "s3.%s.amazonaws.com%s", request->region,
                            text_starts_with(request->region, "cn-") ? ".cn" : "");
    const char *key =
        OPERATIONS[request->operation].is_of_bucket ? "" : url_encode(request->target->key, "/", arena);
    const char *query = request->query ? arena_printf(arena, "?%s", request->query) : "";
    // No certificate covers a name with dots, and the oldest names are no host names at all.
    if (settings->is_path_style || bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return arena_printf(arena, "%s://%s/%s%s%s%s", settings->scheme, host, bucket, *key ? "/" : "", key,
                            query);
    return arena_printf(arena, "%s://%s.%s/%s%s", settings->scheme, bucket, host, key, query);
}

static void add_headers(S3Request *request, const Properties *headers) {
    for (size_t i = 0; i < headers->count; i++)
        http_add_header(&request->call, headers->items[i].key, headers->items[i].value, &request->arena);
}

static bool sign(S3Request *request, Error *err) {
    const S3Access *access = request->target->access;
    if (access->settings.is_anonymous) return true;
    if (!aws_keys_get(access->credentials, &request->arena, &request->keys, err)) {
        if (err->cause == CAUSE_NOT_FOUND) err->cause = CAUSE_PERMISSION;  // What is missing is not the file.
        return false;
    }
    AwsScope scope = {request->region, "s3",
                      !request->is_commit && request->call.body.size > SIGNED_BODY_BYTES_MAX};
    aws_sign(&request->call, &request->keys, scope, aws_now_ms(), &request->arena);
    return true;
}

static void send_attempt(S3Request *request, int64_t delay_ms) {
    const S3Access *access = request->target->access;
    const char *moved_to = request->target->bucket->region;
    request->region = moved_to ? moved_to : access->settings.region;
    request->code = "";
    HttpCall *call = &request->call;
    S3Operation operation = request->asks_why ? S3_GET : request->operation;
    call->method = OPERATIONS[operation].method;
    call->kind = OPERATIONS[operation].kind;
    call->url = url_of(request);
    call->delay_ms = delay_ms;
    call->ending = HTTP_UNSENT;
    call->headers.count = 0;
    add_headers(request, &request->headers);
    if (OPERATIONS[operation].starts_object) add_headers(request, &access->settings.object_headers);
    if (OPERATIONS[operation].touches_contents) add_headers(request, &access->settings.key_headers);
    if (request->asks_why) http_add_header(call, "Range", "bytes=0-0", &request->arena);
    Error err;
    request->is_in_flight = sign(request, &err);
    if (request->is_in_flight) {
        http_submit(access->http, call);
    } else {
        fail(request, &err);
    }
}

void s3_submit(S3Request *request) {
    request->failure = NULL;
    request->failures = request->detours = 0;
    request->asks_why = false;
    request->call.is_sent_once = request->is_commit;
    // What begins after a stop is there to clean up, or to settle a commit.
    request->call.is_cancellable =
        OPERATIONS[request->operation].is_cancellable && !request->is_commit && !is_stopping(request);
    send_attempt(request, 0);
}

// Judging what came back

typedef enum { VERDICT_DONE, VERDICT_FAILED, VERDICT_RETRY, VERDICT_DETOUR } Verdict;

static void note_answer(const S3Request *request) {
    S3Bucket *bucket = request->target->bucket;
    bucket->has_answered = true;
    // Only a reply that is read as soon as it comes tells the time.
    int64_t date_ms = request->operation == S3_LIST ? http_header_time_ms(&request->call, "Date") : 0;
    if (!date_ms) return;
    int64_t now_us = monotonic_us();
    bucket->clock_offset_ms = date_ms - now_us / 1000;
    bucket->clock_seen_us = now_us;
}

static const XmlNode *parse_reply(S3Request *request, Error *why_not) {
    Slice text = buffer_slice(&request->call.reply);
    const XmlNode *root;
    return text.size && xml_parse(text, &request->arena, &root, why_not) ? root : NULL;
}

static bool follows_redirect(S3Request *request, const XmlNode *reply) {
    int status = request->call.status;
    const char *region = http_header(&request->call, "x-amz-bucket-region");
    if (!region) region = xml_text(reply, "Region");
    if ((status != 301 && status != 307 && status != 400) || !region || !s3_is_plain_name(region) ||
        strcmp(region, request->region) == 0)
        return false;
    s3_bucket_move(request->target, region);
    return true;
}

static bool renews_keys(const S3Request *request) {
    const S3Access *access = request->target->access;
    // Some servers deny a token that has expired without saying so.
    bool is_suspect = s3_blames_keys(request->code) || (request->keys.session_token && !request->detours &&
                                                        strcmp(request->code, "AccessDenied") == 0);
    return is_suspect && request->keys.id && aws_keys_renew(access->credentials, &request->keys);
}

// A request that long waited for its turn is refused as if the clock were wrong.
static bool has_gone_stale(const S3Request *request) {
    return strcmp(request->code, "RequestTimeTooSkewed") == 0 &&
           llabs(http_header_time_ms(&request->call, "Date") - aws_now_ms()) < SKEW_HARMLESS_MS;
}

static bool is_passing(const S3Request *request) {
    int status = request->call.status;
    const char *code = request->code;
    return (status >= 500 && status != 501 && status != 507) || status == 408 || status == 409 ||
           status == 429 || strcmp(code, "RequestTimeout") == 0 || strcmp(code, "InternalError") == 0 ||
           strcmp(code, "IncompleteBody") == 0 || text_starts_with(code, "SlowDown");
}

static Verdict judge_refusal(S3Request *request, const XmlNode *reply, Error *err) {
    int status = request->call.status;
    if (reply && strcmp(reply->name, "Error") != 0) reply = NULL;
    const char *code = xml_text(reply, "Code");
    // S3 also turns a request away by sending it to another region, or by not knowing one of its headers.
    if (!http_was_refused(&request->call) && status != 301 && status != 307 && status != 501)
        request->is_in_doubt = true;
    // A HEAD's refusal has no body. Unless it is S3's own 404, a GET finds out the reason.
    bool is_mute = request->operation == S3_HEAD && !request->asks_why;
    if (is_mute && status == 404 && http_header(&request->call, "x-amz-request-id")) code = "NoSuchKey";
    request->code = code ? code : "";
    s3_explain_refusal(request, request->code, reply, err);
    if (follows_redirect(request, reply) || renews_keys(request) || has_gone_stale(request))
        return VERDICT_DETOUR;
    if (is_passing(request) || (status < 300 && !code)) return VERDICT_RETRY;
    if (!is_mute || code) return VERDICT_FAILED;
    request->asks_why = true;
    return VERDICT_DETOUR;
}

static Verdict judge_answer(S3Request *request, Error *err) {
    note_answer(request);
    int status = request->call.status;
    bool is_success =
        status / 100 == 2 || (status == 416 && OPERATIONS[request->operation].kind <= REQUEST_HEAD);
    if (is_success && request->asks_why) {
        request->asks_why = false;
        error_set(err, CAUSE_STORAGE, "the server refuses HEAD where it allows GET");
        return VERDICT_DETOUR;
    }
    // A 200 may hold an error, or come from something that is not S3.
    const char *root = OPERATIONS[request->operation].document;
    Error unparsed;
    unparsed.cause = CAUSE_CORRUPT;
    const XmlNode *reply =
        is_success && request->operation == S3_GET ? NULL : parse_reply(request, &unparsed);
    if (is_success && unparsed.cause == CAUSE_LIMIT) {
        request->is_in_doubt = true;
        *err = unparsed;
        return VERDICT_FAILED;
    }
    if (root && (!reply || strcmp(reply->name, root) != 0)) is_success = false;
    if (!root && reply && request->operation != S3_GET) is_success = false;
    if (OPERATIONS[request->operation].gives_etag && !http_header(&request->call, "ETag")) is_success = false;
    request->document = reply;
    return is_success ? VERDICT_DONE : judge_refusal(request, reply, err);
}

static Verdict judge_silence(S3Request *request, Error *err) {
    if (request->call.ending == HTTP_BROKEN) request->is_in_doubt = true;
    if (err->cause == CAUSE_NOT_FOUND) err->cause = CAUSE_STORAGE;
    bool is_mute = request->call.has_timed_out && !request->target->bucket->has_answered;
    if ((request->call.ending == HTTP_UNSENT || is_mute) && err->cause != CAUSE_CANCELLED)
        error_hint(err, strstr(err->message, "certificate")
                            ? "for a private authority, name its certificate in s3.ca-file or AWS_CA_BUNDLE"
                            : "check s3.endpoint (or AWS_ENDPOINT_URL), s3.region and any proxy");
    return request->call.is_hopeless ? VERDICT_FAILED : VERDICT_RETRY;
}

static unsigned retries_allowed(const S3Request *request) {
    // A server that has never answered is more likely misnamed than down, and likewise one that has never
    // made sense. A reset proves little, and costs little to try again.
    const HttpCall *call = &request->call;
    bool is_stranger = !request->target->bucket->has_answered;
    if (is_stranger && call->ending == HTTP_BROKEN && call->has_timed_out) return 0;
    bool is_hurried = is_stopping(request) || (is_stranger && call->ending == HTTP_UNSENT) ||
                      (s3_was_answered(request, 200) && !*request->code);
    return MIN(request->target->access->settings.retries_max, is_hurried ? RETRIES_HURRIED : UINT32_MAX);
}

bool s3_advance(S3Request *request) {
    if (!request->is_in_flight) return true;
    request->is_in_flight = false;
    const Env *env = request->target->store->env;
    Error err;
    Verdict verdict = http_wait(request->target->access->http, &request->call, &err)
                          ? judge_answer(request, &err)
                          : judge_silence(request, &err);
    if (verdict == VERDICT_DETOUR && request->detours++ < DETOURS_MAX) {
        send_attempt(request, 0);
    } else if (verdict == VERDICT_RETRY && request->failures++ < retries_allowed(request)) {
        traffic_count_retry(env->traffic);
        send_attempt(request, http_backoff_ms(env, &request->call, request->failures));
    } else if (verdict != VERDICT_DONE) {
        if (verdict == VERDICT_RETRY && request->failures > 1)
            error_wrap(&err, "after %u attempts", request->failures);
        fail(request, &err);
    }
    return !request->is_in_flight;
}

bool s3_wait(S3Request *request, Error *err) {
    while (!s3_advance(request)) continue;
    if (request->failure) *err = *request->failure;
    return !request->failure;
}

bool s3_call(S3Request *request, Error *err) {
    s3_submit(request);
    return s3_wait(request, err);
}

// Waits for the attempt in flight, if any, and makes no other.
static void give_up(S3Request *request) {
    if (!request->is_in_flight) return;
    Error err;
    if (http_wait(request->target->access->http, &request->call, &err))
        error_set(&err, CAUSE_CANCELLED, "it is no longer wanted");
    request->is_in_flight = false;
    request->is_in_doubt = true;
    fail(request, &err);
}

void s3_request_free(S3Request *request) {
    give_up(request);
    http_call_free(&request->call);
    arena_free(&request->arena);
}
