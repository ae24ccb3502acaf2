#include "catalog/rest_reply.h"

#include "base/secrets.h"
#include "base/text.h"

#define TRIES_MAX 6
#define UNREACHABLE_AFTER_US ((int64_t)2 * 1000 * 1000)
#define SILENT_AFTER_US ((int64_t)45 * 1000 * 1000)
#define QUOTED_CODE_POINTS 400

bool rest_reply_parse(const HttpCall *call, json_object **out, Error *err) {
    if (json_parse(buffer_slice(&call->reply), out, err) && json_object_is_type(*out, json_type_object))
        return true;
    if (!*out && err->cause == CAUSE_LIMIT) return error_wrap(err, "the catalog's reply");
    json_object_put(*out);
    *out = NULL;
    error_set(err, CAUSE_CORRUPT, "the catalog's reply is not a JSON object");
    return error_hint(err, "check that the URI is that of an Iceberg REST catalog");
}

static Cause cause_of(int status) {
    if (status == 401 || status == 403 || status == 419) return CAUSE_PERMISSION;
    if (status == 404) return CAUSE_NOT_FOUND;
    if (status == 405 || status == 406 || status == 501) return CAUSE_UNSUPPORTED;
    return status == 409 ? CAUSE_CONFLICT : CAUSE_STORAGE;
}

static const char *hint_for(int status) {
    if (status == 401 || status == 419)
        return "check the catalog's token or credential; only a credential lets dredge renew a token";
    if (status == 403) return "grant this principal the privilege in the catalog";
    return status / 100 == 3 ? "redirects are not followed: give the catalog's final URI" : NULL;
}

// Iceberg's form, OAuth2's, or that of AWS's gateways.
static char *explanation_of(json_object *body, Arena *arena) {
    json_object *error = json_member(body, "error");
    const char *texts[] = {json_text(error, "type"), json_text(error, "message"), json_text(body, "error"),
                           json_text(body, "error_description"), json_text(body, "message")};
    char *text = arena_strdup(arena, "");
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i] && *texts[i]) text = arena_printf(arena, "%s: %s", text, texts[i]);
    return text;
}

bool rest_reply_fail(const HttpCall *call, Error *err) {
    Arena arena = {0};
    json_object *body;
    char *text = explanation_of(rest_reply_parse(call, &body, err) ? body : NULL, &arena);
    secrets_scrub(text);  // Before it is cut, which could leave half a secret.
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ') *c = ' ';
    Slice quoted = utf8_prefix(slice_of_text(text), QUOTED_CODE_POINTS);
    error_set(err, cause_of(call->status), "the server answered %d%s", call->status,
              arena_text(&arena, quoted));
    json_object_put(body);
    arena_free(&arena);
    return error_hint(err, hint_for(call->status));
}

bool rest_reply_is_transient(const HttpCall *call, unsigned failures, int64_t started_us) {
    if (failures >= TRIES_MAX) return false;
    int status = call->status;
    if (call->ending == HTTP_ANSWERED)
        return status == 408 || status == 429 || (status >= 500 && status != 501);
    return !call->is_hopeless && monotonic_us() - started_us <
                                     (call->ending == HTTP_UNSENT ? UNREACHABLE_AFTER_US : SILENT_AFTER_US);
}

void rest_reply_properties(json_object *object, Properties *out, Arena *arena) {
    if (!json_object_is_type(object, json_type_object)) return;
    json_object_iter member;
    json_object_object_foreachC (object, member) {
        if (member.val) properties_set(out, member.key, json_object_get_string(member.val), arena);
    }
}
