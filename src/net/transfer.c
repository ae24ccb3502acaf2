#include "net/transfer.h"

#include <fcntl.h>
#include <strings.h>

#include "base/secrets.h"
#include "base/units.h"
#include "net/authorities.h"

#define DEFAULT_REPLY_BYTES_MAX (16 * MIB)
#define HEADERS_BYTES_MAX (256 * KIB)
#define SOCKET_STEP_BYTES (128L * 1024)

static size_t take_header(char *line, size_t one, size_t size, void *context) {
    (void)one;
    HttpTransfer *transfer = context;
    HttpCall *call = transfer->call;
    if (size > 5 && memcmp(line, "HTTP/", 5) == 0) {
        long status = 0;
        curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
        call->status = (int)status;
        call->reply_headers.size = 0;
        return size;
    }
    size_t kept = strnlen(line, size);
    while (kept && strchr("\r\n \t", line[kept - 1])) kept--;
    buffer_append(&call->reply_headers, slice_of(line, kept));
    buffer_u8(&call->reply_headers, 0);
    transfer->is_too_long = call->reply_headers.size > HEADERS_BYTES_MAX;
    return transfer->is_too_long ? 0 : size;
}

static size_t body_bytes_max(const HttpCall *call) {
    if (call->into && call->status / 100 == 2) return call->into_size;
    return call->reply_bytes_max ? call->reply_bytes_max : DEFAULT_REPLY_BYTES_MAX;
}

static bool is_announced_too_long(const HttpTransfer *transfer) {
    curl_off_t size = -1;
    curl_easy_getinfo(transfer->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
    return size > 0 && (uint64_t)size > body_bytes_max(transfer->call);
}

static size_t take_body(char *bytes, size_t one, size_t size, void *context) {
    (void)one;
    HttpTransfer *transfer = context;
    HttpCall *call = transfer->call;
    if (call->into && call->status / 100 == 2) {
        size_t fitting = MIN(size, call->into_size - call->got);
        memcpy(call->into + call->got, bytes, fitting);
        call->got += fitting;
        transfer->is_too_long = fitting < size;
    } else {
        transfer->is_too_long =
            size > body_bytes_max(call) - call->reply.size || is_announced_too_long(transfer);
        if (!transfer->is_too_long) buffer_append(&call->reply, slice_of(bytes, size));
    }
    return transfer->is_too_long ? 0 : size;
}

// NOLINTNEXTLINE(readability-non-const-parameter): libcurl sets the signature.
static int note_sending(void *context, char *peer, char *own, int peer_port, int own_port) {
    (void)peer, (void)own, (void)peer_port, (void)own_port;
    ((HttpTransfer *)context)->may_be_sent = true;
    return CURL_PREREQFUNC_OK;
}

static int keep_from_children(void *context, curl_socket_t socket, curlsocktype purpose) {
    (void)context, (void)purpose;
    return fcntl(socket, F_SETFD, FD_CLOEXEC) == 0 ? CURL_SOCKOPT_OK : CURL_SOCKOPT_ERROR;
}

static void add_header(HttpTransfer *transfer, const char *line) {
    transfer->headers = heap_checked(curl_slist_append(transfer->headers, line));
}

// A name with no value keeps libcurl from adding that header of its own.
static void list_headers(HttpTransfer *transfer) {
    const TextList *headers = &transfer->call->headers;
    bool has_type = false;
    for (size_t i = 0; i < headers->count; i++) {
        transfer->has_bad_header |= strpbrk(headers->items[i], "\r\n") != NULL;
        has_type |= strncasecmp(headers->items[i], "Content-Type:", strlen("Content-Type:")) == 0;
        add_header(transfer, headers->items[i]);
    }
    add_header(transfer, "Expect:");
    if (!has_type) add_header(transfer, "Content-Type:");
}

static void set_connection(CURL *handle, const HttpOptions *options) {
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    // Object stores give each connection a limited rate, so many connections beat one that is multiplexed.
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, keep_from_children);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)options->connect_timeout_ms);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)((options->stall_timeout_ms + 999) / 1000));
    if (options->proxy) curl_easy_setopt(handle, CURLOPT_PROXY, options->proxy);
    if (options->ca_file) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    } else if (authorities_file()) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, authorities_file());
    }
    if (options->certificate_file) curl_easy_setopt(handle, CURLOPT_SSLCERT, options->certificate_file);
    if (options->key_file) curl_easy_setopt(handle, CURLOPT_SSLKEY, options->key_file);
}

static void set_request(CURL *handle, const HttpCall *call) {
    curl_easy_setopt(handle, CURLOPT_URL, call->url);
    curl_easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "dredge/" DREDGE_VERSION);
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, (long)call->is_sent_once);
    if (strcmp(call->method, "HEAD") == 0) curl_easy_setopt(handle, CURLOPT_NOBODY, 1L);
    if (call->body.size || strcmp(call->method, "PUT") == 0 || strcmp(call->method, "POST") == 0) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.size);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, call->body.size ? (const char *)call->body.data : "");
    }
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, call->method);
    if (call->into_size > SOCKET_STEP_BYTES) curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, SOCKET_STEP_BYTES);
    if (call->body.size > SOCKET_STEP_BYTES)
        curl_easy_setopt(handle, CURLOPT_UPLOAD_BUFFERSIZE, 2 * SOCKET_STEP_BYTES);
}

bool transfer_start(HttpTransfer *transfer, const HttpOptions *options) {
    list_headers(transfer);
    if (transfer->has_bad_header) return false;
    CURL *handle = transfer->handle = heap_checked(curl_easy_init());
    set_connection(handle, options);
    set_request(handle, transfer->call);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, note_sending);
    curl_easy_setopt(handle, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    return true;
}

static bool is_certificate_problem(CURLcode result) {
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE ||
           result == CURLE_SSL_CERTPROBLEM;
}

static bool is_bad_url(CURLcode result) {
    return result == CURLE_URL_MALFORMAT || result == CURLE_UNSUPPORTED_PROTOCOL;
}

void transfer_end(HttpTransfer *transfer, CURLcode result) {
    HttpCall *call = transfer->call;
    long system_error = 0;
    if (transfer->handle) curl_easy_getinfo(transfer->handle, CURLINFO_OS_ERRNO, &system_error);
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->headers);
    transfer->system_error = (int)system_error;
    transfer->result = result;
    call->ending = result == CURLE_OK ? HTTP_ANSWERED : transfer->may_be_sent ? HTTP_BROKEN : HTTP_UNSENT;
    call->is_hopeless = transfer->is_too_long || transfer->has_bad_header || transfer->is_cancelled ||
                        is_certificate_problem(result) || is_bad_url(result);
    call->has_timed_out = result == CURLE_OPERATION_TIMEDOUT;
    *buffer_room(&call->reply, 1) = '\0';
}

// Scheme, host and port, without a user or password.
static const char *origin_of(const char *url, Arena *arena) {
    const char *scheme_end = strstr(url, "://"), *host = scheme_end ? scheme_end + 3 : url;
    size_t size = (size_t)(host - url) + strcspn(host, "/?#");
    return uri_redacted(arena_text(arena, slice_of(url, size)), arena);
}

static bool explain_network(const HttpTransfer *transfer, const char *origin, Error *err) {
    char reason[128];
    const char *detail = *transfer->detail ? transfer->detail : curl_easy_strerror(transfer->result);
    if (transfer->result == CURLE_COULDNT_CONNECT && transfer->system_error && !strstr(detail, "proxy"))
        detail = strerror_r(transfer->system_error, reason, sizeof reason);
    if (is_certificate_problem(transfer->result))
        return error_set(err, CAUSE_PERMISSION, "cannot set up TLS with %s: %s", origin, detail);
    if (is_bad_url(transfer->result) && !transfer->may_be_sent)
        return error_set(err, CAUSE_INVALID, "%s is not a usable http or https address: %s", origin, detail);
    if (transfer->may_be_sent)
        return error_set(err, CAUSE_STORAGE, "%s did not answer in full: %s", origin, detail);
    error_set(err, CAUSE_STORAGE, "cannot reach %s: %s", origin, detail);
    return error_hint(err, "check the address, the proxy settings, and that the server is up");
}

bool transfer_explain(const HttpTransfer *transfer, Error *err) {
    Arena arena = {0};
    const char *origin = origin_of(transfer->call->url, &arena);
    if (transfer->is_cancelled)
        error_set(err, CAUSE_CANCELLED, "stopped by a signal");
    else if (transfer->has_bad_header)
        error_set(err, CAUSE_INVALID, "a header of the request to %s holds a line break", origin);
    else if (transfer->call->reply_headers.size > HEADERS_BYTES_MAX)
        error_set(err, CAUSE_LIMIT, "the headers from %s are longer than the limit of %s", origin,
                  size_format(HEADERS_BYTES_MAX).text);
    else if (transfer->is_too_long)
        error_set(err, CAUSE_LIMIT, "the reply from %s is longer than the limit of %s", origin,
                  size_format(body_bytes_max(transfer->call)).text);
    else
        explain_network(transfer, origin, err);
    arena_free(&arena);
    return false;
}
