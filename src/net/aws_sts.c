// Keys for a role, from the Security Token Service.
#include "base/secrets.h"
#include "net/aws_chain.h"
#include "net/aws_profile.h"
#include "net/xml.h"

#define ATTEMPTS 4
#define REGION_BY_DEFAULT "us-east-1"

static const char *with_field(const char *form, const char *name, const char *value, Arena *arena) {
    return value ? arena_printf(arena, "%s&%s=%s", form, name, url_encode(value, "", arena)) : form;
}

static const char *role_form(const char *action, const AwsRole *role, Arena *arena) {
    const char *form = arena_printf(arena, "Action=%s&Version=2011-06-15", action);
    form = with_field(form, "RoleArn", role->arn, arena);
    form = with_field(form, "RoleSessionName", role->session_name ? role->session_name : "dredge", arena);
    return with_field(form, "DurationSeconds", role->duration_seconds, arena);
}

static bool read_reply(const HttpCall *call, const char *action, Arena *arena, AwsKeys *out, Error *err) {
    const XmlNode *root = NULL;
    if (!xml_parse(buffer_slice(&call->reply), arena, &root, err)) {
        if (call->status == 200 && err->cause == CAUSE_LIMIT) return false;
        root = NULL;
    }
    if (call->status != 200) {
        const XmlNode *error = xml_child(root, "Error") ? xml_child(root, "Error") : root;
        bool is_refusal = call->status < 500 && call->status != 429;
        error_set(err, is_refusal ? CAUSE_PERMISSION : CAUSE_STORAGE, "STS answered %s",
                  aws_refusal_text(call->status, xml_text(error, "Code"), xml_text(error, "Message"), arena));
        return error_hint(
            err, is_refusal ? "check the role's name, and that its trust policy admits the caller" : NULL);
    }
    const XmlNode *keys = xml_child(xml_child(root, arena_printf(arena, "%sResult", action)), "Credentials");
    AwsKeys fields = {.id = xml_text(keys, "AccessKeyId"),
                      .secret = xml_text(keys, "SecretAccessKey"),
                      .session_token = xml_text(keys, "SessionToken")};
    return aws_keys_from_fields(&fields, xml_text(keys, "Expiration"), arena, out, err);
}

// `caller` is NULL for a request that is not signed.
static bool ask(AwsChain *chain, const char *action, const char *form, const AwsKeys *caller, Arena *arena,
                AwsKeys *out, Error *err) {
    const char *region = properties_get(&chain->properties, "sts.region");
    if (!region) region = aws_region(&chain->properties, chain->service, arena);
    if (!region) region = REGION_BY_DEFAULT;
    // The profile that the service uses also says where its STS is.
    Properties properties = {0};
    properties_merge(&properties, &chain->properties, arena);
    const char *profile = aws_profile_in_properties(&properties, chain->service, arena);
    if (profile) properties_set(&properties, "sts.profile-name", profile, arena);
    HttpCall call = {
        .method = "POST", .url = aws_endpoint(&properties, "sts", arena), .body = slice_of_text(form)};
    if (!call.url && !aws_public_url("sts", region, arena, &call.url, err)) return false;
    if (!chain->sts) {
        HttpOptions options = {.ca_file = aws_ca_file(&properties, "sts", arena), .stall_timeout_ms = 10000};
        chain->sts = http_client_new(chain->env, &options);
    }
    http_add_header(&call, "Content-Type", "application/x-www-form-urlencoded", arena);
    if (caller) aws_sign(&call, caller, (AwsScope){.region = region, .service = "sts"}, aws_now_ms(), arena);
    bool ok = aws_call_patiently(chain->env, chain->sts, &call, ATTEMPTS, err) ||
              error_hint(err, "check the network, or say where STS is with --set sts.endpoint=URL");
    ok = ok && read_reply(&call, action, arena, out, err);
    http_call_free(&call);
    return ok;
}

bool aws_assume_role(AwsChain *chain, const AwsRole *role, Arena *arena, AwsKeys *keys, Error *err) {
    const char *form =
        with_field(role_form("AssumeRole", role, arena), "ExternalId", role->external_id, arena);
    for (size_t i = 0; i < role->tags.count; i++) {
        Property tag = role->tags.items[i];
        form = with_field(form, arena_printf(arena, "Tags.member.%zu.Key", i + 1), tag.key, arena);
        form = with_field(form, arena_printf(arena, "Tags.member.%zu.Value", i + 1), tag.value, arena);
    }
    AwsKeys caller = *keys;
    return ask(chain, "AssumeRole", form, &caller, arena, keys, err) ||
           error_wrap(err, "assuming the role %s", role->arn);
}

bool aws_assume_web_role(AwsChain *chain, const AwsRole *role, const char *token_file, Arena *arena,
                         AwsKeys *out, Error *err) {
    const char *token = NULL, *action = "AssumeRoleWithWebIdentity";
    bool ok = aws_token_read(token_file, arena, &token, err);
    if (ok) {
        secret_note(url_encode(token, "", arena));
        const char *form = with_field(role_form(action, role, arena), "WebIdentityToken", token, arena);
        ok = ask(chain, action, form, NULL, arena, out, err);
    }
    return ok || error_wrap(err, "assuming the role %s", role->arn);
}
