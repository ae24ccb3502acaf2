#include "cli/remote_call.h"

#include <ctype.h>

#include "base/secrets.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/remote_request.h"
#include "service/api_address.h"
#include "service/route.h"

#define SILENCE_MAX_MS ((int64_t)80 * 1000)  // The service gives a command a minute.
#define REPLY_BYTES_MAX (256 * MIB)
enum { ATTEMPTS_MAX = 4 };

static bool is_one_word(const char *text) {
    while (isgraph((uint8_t)*text)) text++;
    return !*text;
}

static bool is_this_host(const char *authority, Arena *arena) {
    const char *host = address_host(arena_text(arena, slice_of(authority, strcspn(authority, "/"))), arena);
    return strcmp(host, "localhost") == 0 || strcmp(host, "::1") == 0 ||
           (address_is_numeric(host) && text_starts_with(host, "127."));
}

bool remote_open(Session *session, const char *url, Remote *out, Error *err) {
    Arena *arena = &session->arena;
    *out = (Remote){session->env, .token = system_variable("DREDGE_TOKEN"), .arena = arena};
    out->env.traffic = NULL;
    secret_note(out->token);
    if (!(text_starts_with(url, "http://") || text_starts_with(url, "https://")) || strpbrk(url, "@?#") ||
        !is_one_word(url)) {
        error_set(err, CAUSE_INVALID, "%s must be like http://127.0.0.1:8417, with no user or query",
                  session->arguments.server ? "--server" : "DREDGE_SERVER");
        return error_hint(err, "a token goes in DREDGE_TOKEN");
    }
    if (out->token && !is_one_word(out->token))
        return error_set(err, CAUSE_INVALID, "DREDGE_TOKEN must be ASCII, with no space or line end");
    out->url = arena_text(arena, slice_of(url, strlen(url) - text_ends_with(url, "/")));
    HttpOptions options = {.ca_file = system_variable("DREDGE_CA_FILE"),
                           .proxy = is_this_host(strchr(url, '/') + 2, arena) ? "" : NULL,
                           .stall_timeout_ms = SILENCE_MAX_MS + session->arguments.wait.ms};
    out->client = http_client_new(&out->env, &options);
    return true;
}

void remote_close(Remote *remote) {
    http_client_free(remote->client);
}

static void add_headers(const Remote *remote, const Screen *screen, bool wants_csv, HttpCall *call,
                        Arena *arena) {
    const char *accepted = screen ? ROUTE_TEXT_TYPE : "application/json";
    if (screen && wants_csv)
        accepted = ROUTE_TEXT_TYPE "; as=csv";
    else if (screen && screen->columns)
        accepted = arena_printf(arena, "%s; columns=%zu", accepted, screen->columns);
    http_add_header(call, "Accept", accepted, arena);
    if (call->body.size) http_add_header(call, "Content-Type", "application/json", arena);
    if (remote->token)
        http_add_header(call, "Authorization", arena_printf(arena, "Bearer %s", remote->token), arena);
}

static bool is_shallow(json_object *value, int levels) {
    bool ok = levels > 0;
    for (size_t i = 0; ok && i < json_length(value); i++)
        ok = is_shallow(json_object_array_get_idx(value, i), levels - 1);
    if (ok && json_object_is_type(value, json_type_object)) {
        json_object_object_foreach(value, key, member) ok = ok && key && is_shallow(member, levels - 1);
    }
    return ok;
}

// Whether the reply is one that a service gives, and that a report has room for.
static bool is_from_service(json_object *reply, int status, bool is_transcript) {
    json_object *failure = json_member(reply, "error");
    return json_object_is_type(reply, json_type_object) && is_shallow(reply, DOCUMENT_DEPTH_MAX) &&
           (status == 200 ? !failure && (!is_transcript || json_text(reply, "text"))
                          : json_text(failure, "message") != NULL);
}

// A lease that is kept for days may fail again and again, with the same hint.
static const char *keep_hint(Remote *remote, const char *hint) {
    if (hint && (!remote->hint || strcmp(remote->hint, hint) != 0))
        remote->hint = arena_strdup(remote->arena, hint);
    return hint ? remote->hint : NULL;
}

static bool take_failure(Remote *remote, const HttpCall *call, json_object *failure, Error *err) {
    Cause cause = cause_of_name(json_text(failure, "cause"));
    error_set(err, cause ? cause : CAUSE_STORAGE, "%s", json_text(failure, "message"));
    error_hint(err, keep_hint(remote, json_text(failure, "hint")));
    if (call->status == 401)
        error_hint(err, "set DREDGE_TOKEN to the secret of one of the tokens in its configuration");
    if (call->status == 401 || call->status == 403) error_wrap(err, "%s", remote->url);
    return false;
}

static bool explain_silence(const HttpCall *call, Error *err) {
    if (err->cause == CAUSE_CANCELLED || err->cause == CAUSE_LIMIT) return false;
    if (call->ending == HTTP_BROKEN && call->body.size)
        error_hint(err, "the change may have been made all the same: look before you repeat it");
    else if (call->is_hopeless)
        error_hint(err, "check the URL; for a private authority, name its certificate in DREDGE_CA_FILE");
    else
        error_hint(err, "check that dredge serve runs there, and the URL in --server or DREDGE_SERVER");
    return error_wrap(err, "the service gave no answer");
}

static bool exchange(Remote *remote, HttpCall *call, bool is_transcript, json_object **out, Error *err) {
    if (!http_call(remote->client, call, err)) return explain_silence(call, err);
    json_object *reply = NULL;
    if (!json_parse(buffer_slice(&call->reply), &reply, err) && err->cause == CAUSE_LIMIT)
        return error_wrap(err, "the reply from %s", remote->url);
    if (is_from_service(reply, call->status, is_transcript)) {
        *out = reply;
        return call->status == 200 || take_failure(remote, call, json_member(reply, "error"), err);
    }
    json_object_put(reply);
    error_set(err, CAUSE_STORAGE, "%s answered with HTTP status %d, but not as dredge serve does",
              remote->url, call->status);
    return error_hint(err, "check the URL, and any proxy in front of the service");
}

bool remote_call(Remote *remote, const Arguments *arguments, const Screen *screen, json_object **out,
                 Error *err) {
    Arena scratch = {0};
    HttpCall call = {.kind = REQUEST_OTHER,
                     .is_sent_once = true,
                     .is_cancellable = arguments->command != &COMMAND_LEASE_RELEASE,
                     .reply_bytes_max = REPLY_BYTES_MAX};
    *out = NULL;
    bool ok = remote_request_fill(arguments, remote->url, &scratch, &call, err);
    if (ok) add_headers(remote, screen, arguments->csv, &call, &scratch);
    // A service that is busy or starting says when to come back, and has done nothing.
    for (unsigned attempt = 1; ok && !exchange(remote, &call, screen != NULL, out, err); attempt++) {
        ok = *out && err->cause == CAUSE_LIMIT && http_header(&call, "Retry-After") && attempt < ATTEMPTS_MAX;
        if (!ok) break;
        call.delay_ms = http_backoff_ms(&remote->env, &call, attempt);
        json_object_put(*out);
        *out = NULL;
    }
    http_call_free(&call);
    arena_free(&scratch);
    return ok;
}
