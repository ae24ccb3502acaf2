// The properties of an S3 store, under the names that Iceberg, PyIceberg and AWS give them.
#include <openssl/evp.h>
#include <stdlib.h>
#include <strings.h>

#include "base/md5.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"
#include "store/s3_access.h"

enum { RETRIES_DEFAULT = 8, CUSTOMER_KEY_BYTES = 32, CUSTOMER_KEY_CHARACTERS = 44 };
#define PART_BYTES_DEFAULT (8 * MIB)

bool s3_is_plain_name(const char *name) {
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-");
    return size > 0 && size < 256 && !name[size] && *name != '.';
}

const char *s3_md5_base64(Slice bytes, Arena *arena) {
    Md5Text hex = md5_text(bytes);
    uint8_t digest[16], *text = ARENA_NEW(arena, uint8_t, 25);
    for (size_t i = 0; i < sizeof digest; i++)
        digest[i] = (uint8_t)(hex_digit_value((uint8_t)hex.text[2 * i]) * 16 +
                              hex_digit_value((uint8_t)hex.text[2 * i + 1]));
    EVP_EncodeBlock(text, digest, sizeof digest);
    return (const char *)text;
}

// An absent key leaves `out`.
static bool parse_number(const Properties *properties, const char *key, double least, double most,
                         double *out, Error *err) {
    const char *text = properties_get(properties, key);
    if (!text) return true;
    char *end;
    *out = strtod(text, &end);
    return (end != text && !*end && *out >= least && *out <= most) ||
           error_set(err, CAUSE_INVALID, "%s is \"%s\", not a number from %g to %g", key, text, least, most);
}

static bool parse_timeout(const Properties *properties, const char *key_in_seconds, const char *key_in_ms,
                          int64_t *out, Error *err) {
    double seconds = 0, ms = 0;
    if (!parse_number(properties, key_in_seconds, 0.001, 3600, &seconds, err) ||
        !parse_number(properties, key_in_ms, 1, 3600e3, &ms, err))
        return false;
    *out = (int64_t)(seconds > 0 ? seconds * 1000 : ms);
    return true;
}

static bool parse_connections(const Properties *properties, Arena *arena, HttpOptions *out, Error *err) {
    out->ca_file = arena_strdup_or_null(arena, aws_ca_file(properties, "s3", arena));
    out->proxy =
        arena_strdup_or_null(arena, PROPERTY(properties, "s3.proxy-uri", "http-client.proxy-endpoint"));
    if (out->proxy) (void)uri_redacted(out->proxy, arena);  // Notes its password.
    double connections = 0;
    bool ok = parse_timeout(properties, "s3.connect-timeout", "http-client.apache.connection-timeout-ms",
                            &out->connect_timeout_ms, err) &&
              parse_timeout(properties, "s3.request-timeout", "http-client.apache.socket-timeout-ms",
                            &out->stall_timeout_ms, err) &&
              parse_number(properties, "http-client.apache.max-connections", 1, 1000, &connections, err) &&
              parse_number(properties, "s3.max-connections", 1, 1000, &connections, err);
    out->connections_max = (size_t)connections;
    return ok;
}

static bool parse_endpoint(const char *endpoint, Arena *arena, S3Settings *out, Error *err) {
    out->scheme = "https";
    if (!endpoint) return true;
    const char *host = endpoint;
    if (strncasecmp(endpoint, "http://", strlen("http://")) == 0) out->scheme = "http";
    if (strncasecmp(endpoint, out->scheme, strlen(out->scheme)) == 0 &&
        text_starts_with(endpoint + strlen(out->scheme), "://"))
        host += strlen(out->scheme) + strlen("://");
    size_t size = strlen(host);
    while (size && host[size - 1] == '/') size--;
    out->host = arena_text(arena, slice_of(host, size));
    return (size && *host != '/' && !strstr(host, "://") && !strpbrk(host, "@?# \t\r\n")) ||
           error_set(err, CAUSE_INVALID, "the S3 endpoint \"%s\" is not like https://host:port",
                     uri_redacted(endpoint, arena));
}

static bool is_ip_address(const char *host) {
    return *host == '[' || strspn(host, "0123456789.:") == strcspn(host, "/");
}

static bool parse_address(const Properties *properties, Arena *arena, S3Settings *out, Error *err) {
    const char *region = aws_region(properties, "s3", arena);
    out->region = arena_strdup(arena, region ? region : "us-east-1");
    if (!s3_is_plain_name(out->region))
        return error_set(err, CAUSE_INVALID, "\"%s\" is not the name of a region", out->region);
    if (!parse_endpoint(aws_endpoint(properties, "s3", arena), arena, out, err)) return false;
    // Few servers but Amazon's have a host name for each bucket.
    out->is_path_style = out->host != NULL;
    bool forces_hosts = false;
    bool ok = properties_flag(properties, "s3.path-style-access", &out->is_path_style, err) &&
              properties_flag(properties, "s3.force-virtual-addressing", &forces_hosts, err);
    if (forces_hosts) out->is_path_style = false;
    if (out->host && is_ip_address(out->host)) out->is_path_style = true;
    return ok;
}

static void add_header(Properties *headers, const char *name, const char *value, Arena *arena) {
    if (value) LIST_PUSH(arena, headers, (Property){name, arena_strdup(arena, value)});
}

static bool parse_customer_key(const Properties *properties, Arena *arena, Properties *headers, Error *err) {
    const char *key = properties_get(properties, "s3.sse.key");
    const char *md5 = properties_get(properties, "s3.sse.md5");
    secret_note(key);
    uint8_t bytes[CUSTOMER_KEY_BYTES + 1];  // Padding decodes as a byte.
    if (!key || strlen(key) != CUSTOMER_KEY_CHARACTERS || !text_ends_with(key, "=") ||
        EVP_DecodeBlock(bytes, (const uint8_t *)key, CUSTOMER_KEY_CHARACTERS) != sizeof bytes)
        return error_set(err, CAUSE_INVALID, "s3.sse.type=custom needs s3.sse.key: 32 bytes in Base64");
    add_header(headers, "x-amz-server-side-encryption-customer-algorithm", "AES256", arena);
    add_header(headers, "x-amz-server-side-encryption-customer-key", key, arena);
    add_header(headers, "x-amz-server-side-encryption-customer-key-md5",
               md5 ? md5 : s3_md5_base64(slice_of(bytes, CUSTOMER_KEY_BYTES), arena), arena);
    return true;
}

static bool parse_encryption(const Properties *properties, Arena *arena, S3Settings *out, Error *err) {
    const char *text = properties_get(properties, "s3.sse.type");
    const char *key = properties_get(properties, "s3.sse.key");
    if (!text) return !key || error_set(err, CAUSE_INVALID, "s3.sse.key needs s3.sse.type");
    Slice type = slice_of_text(text);
    if (text_is_any_case(type, "none")) return true;
    if (text_is_any_case(type, "custom"))
        return parse_customer_key(properties, arena, &out->key_headers, err);
    const char *method = text_is_any_case(type, "s3")         ? "AES256"
                         : text_is_any_case(type, "kms")      ? "aws:kms"
                         : text_is_any_case(type, "dsse-kms") ? "aws:kms:dsse"
                                                              : NULL;
    if (!method)
        return error_set(err, CAUSE_INVALID, "s3.sse.type is \"%s\", not none, s3, kms, dsse-kms or custom",
                         text);
    add_header(&out->object_headers, "x-amz-server-side-encryption", method, arena);
    if (!text_is_any_case(type, "s3"))
        add_header(&out->object_headers, "x-amz-server-side-encryption-aws-kms-key-id", key, arena);
    return true;
}

static bool parse_uploads(const Properties *properties, Arena *arena, S3Settings *out, Error *err) {
    add_header(&out->object_headers, "x-amz-acl", properties_get(properties, "s3.acl"), arena);
    add_header(&out->object_headers, "x-amz-storage-class",
               properties_get(properties, "s3.write.storage-class"), arena);
    const char *key = "s3.multipart.part-size-bytes", *text = properties_get(properties, key);
    uint64_t part_bytes = PART_BYTES_DEFAULT;
    if (text && !size_parse(text, &part_bytes, err)) return error_wrap(err, "%s", key);
    out->part_bytes = part_bytes;
    return (part_bytes >= S3_PART_BYTES_MIN && part_bytes <= S3_PUT_BYTES_MAX) ||
           error_set(err, CAUSE_INVALID, "%s must be from 5 MiB to 5 GiB", key);
}

bool s3_settings_parse(const Properties *properties, Arena *arena, S3Settings *out, Error *err) {
    *out = (S3Settings){0};
    double retries = RETRIES_DEFAULT;
    bool ok = parse_address(properties, arena, out, err) &&
              parse_connections(properties, arena, &out->http, err) &&
              parse_encryption(properties, arena, out, err) && parse_uploads(properties, arena, out, err) &&
              properties_flag(properties, "s3.anonymous", &out->is_anonymous, err) &&
              parse_number(properties, "s3.retry.num-retries", 0, 100, &retries, err);
    if (ok) out->retries_max = (unsigned)retries;
    return ok;
}
