#include "catalog/glue_client.h"

#include "catalog/glue.h"

#define ATTEMPTS 8
#define ATTEMPTS_UNREACHED 2
#define KEYS_HINT "check the AWS credentials and this host's clock"

typedef enum { RETRY_NEVER, RETRY_LATER, RETRY_WITH_NEW_KEYS } Retry;

typedef struct {
    const char *code;
    Cause cause;
    Retry retry;
    const char *hint;
} Refusal;

// After these Glue has certainly changed nothing. The status does not tell: a timeout comes as 400 too.
static const Refusal REFUSALS[] = {
    {"ConcurrentModificationException", CAUSE_CONFLICT, RETRY_NEVER, NULL},
    {"EntityNotFoundException", CAUSE_NOT_FOUND, RETRY_NEVER, NULL},
    {"InvalidInputException", CAUSE_INVALID, RETRY_NEVER, NULL},
    {"ValidationException", CAUSE_INVALID, RETRY_NEVER, NULL},
    {"ResourceNumberLimitExceededException", CAUSE_LIMIT, RETRY_NEVER,
     "delete old versions of the table in Glue, and leave glue.skip-archive true"},
    {"AccessDeniedException", CAUSE_PERMISSION, RETRY_NEVER,
     "allow the action in IAM, and in Lake Formation if that is used"},
    {"ThrottlingException", CAUSE_STORAGE, RETRY_LATER, "lower --requests-per-second"},
    {"ExpiredTokenException", CAUSE_PERMISSION, RETRY_WITH_NEW_KEYS, KEYS_HINT},
    {"UnrecognizedClientException", CAUSE_PERMISSION, RETRY_WITH_NEW_KEYS, KEYS_HINT},
    {"InvalidSignatureException", CAUSE_PERMISSION, RETRY_WITH_NEW_KEYS, KEYS_HINT},
};

typedef struct {
    GlueClient *client;
    const char *action;
    Arena arena;
    HttpCall call;
    AwsKeys keys;
    json_object *reply;
    const Refusal *refusal;  // NULL unless the last answer was one.
    bool may_have_acted;
} Exchange;

// Codes come as "Code", "namespace#Code" or "Code:details".
static const char *code_of(Exchange *exchange) {
    const char *code = json_text(exchange->reply, "__type");
    if (!code) code = http_header(&exchange->call, "x-amzn-ErrorType");
    if (!code) return NULL;
    code = arena_text(&exchange->arena, slice_of(code, strcspn(code, ":")));
    return strchr(code, '#') ? strrchr(code, '#') + 1 : code;
}

static const Refusal *refusal_of(int status, const char *code) {
    static const Refusal TOO_MANY = {.cause = CAUSE_STORAGE, .retry = RETRY_LATER};
    static const Refusal FORBIDDEN = {
        .cause = CAUSE_PERMISSION, .retry = RETRY_WITH_NEW_KEYS, .hint = KEYS_HINT};
    if (status / 100 != 4) return NULL;
    for (size_t i = 0; code && i < COUNT_OF(REFUSALS); i++)
        if (strcmp(code, REFUSALS[i].code) == 0) return &REFUSALS[i];
    if (status == 429) return &TOO_MANY;
    return status == 401 || status == 403 ? &FORBIDDEN : NULL;
}

static bool read_answer(Exchange *exchange, Error *err) {
    HttpCall *call = &exchange->call;
    if (!json_parse(buffer_slice(&call->reply), &exchange->reply, err)) {
        exchange->reply = NULL;
        call->is_hopeless = call->status == 200 && err->cause == CAUSE_LIMIT;
        if (call->is_hopeless) return error_wrap(err, "the answer");
    }
    const char *code = code_of(exchange), *message = json_text(exchange->reply, "Message");
    if (call->status == 200 && !code)
        return exchange->reply || call->reply.size == 0 ||
               error_set(err, CAUSE_STORAGE, "the answer is not JSON");
    if (!message) message = json_text(exchange->reply, "message");
    const Refusal *refusal = exchange->refusal = refusal_of(call->status, code);
    error_set(err, refusal ? refusal->cause : CAUSE_STORAGE, "%s",
              aws_refusal_text(call->status, code, message, &exchange->arena));
    if (err->cause == CAUSE_PERMISSION)
        error_wrap(err, "with keys from %s",
                   aws_credentials_origin(exchange->client->credentials, &exchange->arena));
    return error_hint(err, refusal ? refusal->hint : NULL);
}

static bool send_once(Exchange *exchange, Error *err) {
    const GlueClient *client = exchange->client;
    json_object_put(exchange->reply);
    exchange->reply = NULL;
    exchange->refusal = NULL;
    AwsScope scope = {.region = client->region, .service = "glue"};
    aws_sign(&exchange->call, &exchange->keys, scope, aws_now_ms(), &exchange->arena);
    bool ok = http_call(client->http, &exchange->call, err) && read_answer(exchange, err);
    exchange->may_have_acted = exchange->call.ending != HTTP_UNSENT && !exchange->refusal;
    if (!ok && exchange->call.ending == HTTP_UNSENT && err->cause != CAUSE_CANCELLED)
        error_hint(err, "check the network, the region and glue.endpoint");
    return ok;
}

static bool should_try_again(Exchange *exchange, unsigned failures) {
    const HttpCall *call = &exchange->call;
    if (failures >= ATTEMPTS || call->is_hopeless || !env_check_cancelled(exchange->client->env, &(Error){0}))
        return false;
    if (call->ending == HTTP_UNSENT) return failures < ATTEMPTS_UNREACHED;
    if (!exchange->refusal) return !call->is_sent_once && failures < ATTEMPTS / 2;
    if (exchange->refusal->retry != RETRY_WITH_NEW_KEYS) return exchange->refusal->retry == RETRY_LATER;
    return failures < ATTEMPTS / 2 && aws_keys_renew(exchange->client->credentials, &exchange->keys);
}

static bool run(Exchange *exchange, json_object *request, Error *err) {
    GlueClient *client = exchange->client;
    Arena *arena = &exchange->arena;
    HttpCall *call = &exchange->call;
    if (client->catalog_id) json_set_text(request, "CatalogId", client->catalog_id);
    call->method = "POST";
    call->url = client->url;
    call->kind = REQUEST_CATALOG;
    call->body = json_encode(request, arena);
    json_object_put(request);
    http_add_header(call, "Content-Type", "application/x-amz-json-1.1", arena);
    http_add_header(call, "X-Amz-Target", arena_printf(arena, "AWSGlue.%s", exchange->action), arena);
    bool ok = false;
    for (unsigned failures = 1; aws_keys_get(client->credentials, arena, &exchange->keys, err); failures++) {
        ok = send_once(exchange, err);
        if (ok || !should_try_again(exchange, failures)) break;
        call->delay_ms = http_backoff_ms(client->env, call, failures);
        traffic_count_retry(client->env->traffic);
    }
    http_call_free(call);
    arena_free(arena);
    return ok || error_wrap(err, "glue:%s in %s", exchange->action, client->region);
}

// Reads are not cancellable: after a stop, one may have to tell whether a commit landed.
bool glue_read(GlueClient *client, const char *action, json_object *request, json_object **reply,
               Error *err) {
    Exchange exchange = {.client = client, .action = action, .call = {.reply_bytes_max = 64 * MIB}};
    bool ok = run(&exchange, request, err);
    *reply = ok ? exchange.reply : NULL;
    if (!ok) json_object_put(exchange.reply);
    return ok;
}

CommitOutcome glue_write(GlueClient *client, const char *action, json_object *request, Error *err) {
    Exchange exchange = {.client = client, .action = action, .call = {.is_sent_once = true}};
    bool ok = run(&exchange, request, err);
    json_object_put(exchange.reply);
    if (ok) return COMMIT_LANDED;
    return exchange.may_have_acted ? COMMIT_UNKNOWN : COMMIT_REJECTED;
}

static const char *copy_unless_empty(const char *text, Arena *arena) {
    return text && *text ? arena_strdup(arena, text) : NULL;
}

bool glue_client_open(Env *env, const CatalogAddress *address, Arena *arena, GlueClient *out, Error *err) {
    const Properties *properties = &address->properties;
    char *id = arena_strdup(arena, address->uri + strlen(GLUE_PREFIX));
    const char *region = strsep(&id, "/"), *public_url;
    *out = (GlueClient){
        .env = env,
        .url = copy_unless_empty(aws_endpoint(properties, "glue", arena), arena),
        .region = copy_unless_empty(*region ? region : aws_region(properties, "glue", arena), arena),
        .catalog_id = copy_unless_empty(id && *id ? id : properties_get(properties, "glue.id"), arena),
    };
    if (!out->region || strpbrk(region, "@:?")) {
        error_set(err, CAUSE_INVALID, "the Glue catalog has no region");
        return error_hint(
            err, "spell it glue://REGION or glue://REGION/CATALOG_ID, or set glue.region or AWS_REGION");
    }
    if (!aws_public_url("glue", out->region, arena, &public_url, err)) return false;
    if (!out->url) out->url = public_url;
    out->http = http_client_new(env, &(HttpOptions){.ca_file = aws_ca_file(properties, "glue", arena)});
    // A role is assumed in the catalog's region, wherever that was named.
    Properties regional = {0};
    properties_merge(&regional, properties, arena);
    properties_set(&regional, "glue.region", out->region, arena);
    out->credentials = aws_credentials_new(env, &regional, "glue");
    return true;
}

void glue_client_close(GlueClient *client) {
    aws_credentials_free(client->credentials);
    http_client_free(client->http);
}
