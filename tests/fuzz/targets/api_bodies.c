// api_bodies.c: requests to the service, the replies of servers, and the lease files that other hosts write.
#include "../fuzz.h"
#include "action/claim_text.h"
#include "base/text.h"
#include "catalog/rest_reply.h"
#include "net/xml.h"
#include "policy/query_report.h"
#include "service/api_request.h"
#include "service/skim.h"

static void split_query(char *query, ApiRequest *request) {
    while (query) {
        char *value = strsep(&query, "&");
        const char *key = strsep(&value, "=");
        LIST_PUSH(&request->arena, &request->query, (Property){key, value ? value : ""});
    }
}

// The file's name is the path and the query. No handler runs.
static void read_request(const Trial *trial, const InputFile *input) {
    for (const Route *route = ROUTES; route < ROUTES + ROUTE_COUNT; route++) {
        ApiRequest request = {.route = route};
        char *query = arena_strdup(trial->arena, input->path);
        if (route_matches(route, strsep(&query, "?"), &request.arena, &request.segments)) {
            split_query(query, &request);
            buffer_append(&request.body, input->bytes);
            if (!request_read_parameters(&request, trial->err)) {
                request_reply_failure(&request, trial->err);
                assert(request.status / 100 == 4 && utf8_is_valid(buffer_slice(&request.reply)));
            }
        }
        json_object_put(request.parameters);
        buffer_free(&request.body);
        buffer_free(&request.reply);
        arena_free(&request.arena);
    }
}

static void read_query_report(const Trial *trial, Slice body) {
    QueryReport report;
    Heat heat;
    if (!survived(trial, query_report_decode(body, FUZZ_NOW_MS, trial->arena, &report, trial->err))) return;
    assert(heat_start(&(Profile){0}, FUZZ_NOW_MS, trial->arena, &heat, trial->err));
    for (size_t i = 0; i < report.marks.count; i++) heat_add_mark(&heat, report.marks.items[i]);
    Partition partition = sample_partition(trial->arena);
    heat_of(&heat, &partition, 0, trial->arena);
}

static void read_reply(const Trial *trial, Slice body) {
    const XmlNode *root;
    if (survived(trial, xml_parse(body, trial->arena, &root, trial->err))) xml_text(root, "Code");
    HttpCall call = {.status = 403};
    buffer_append(&call.reply, body);
    survived(trial, rest_reply_fail(&call, trial->err));
    call.reply.size = 0;
    skim_feed(&(Skim){0}, body, &call.reply);
    buffer_free(&call.reply);
}

static void read_lease(const Trial *trial, Slice text) {
    for (ClaimKind kind = CLAIM_LEASE; kind <= CLAIM_INTENT; kind++) {
        Claim claim = {.kind = kind};
        if (survived(trial, claim_decode(text, trial->arena, &claim, trial->err) &&
                                claim_decode_renewal(text, &claim, trial->err)))
            claim_honoured_until_ms(&claim);
    }
}

void fuzz_api_bodies(const Trial *trial) {
    const InputFile *input = trial->files.items;
    if (!input) return;
    if (strcmp(input->path, "report") == 0)
        read_query_report(trial, input->bytes);
    else if (strcmp(input->path, "reply") == 0)
        read_reply(trial, input->bytes);
    else if (strcmp(input->path, "lease") == 0)
        read_lease(trial, input->bytes);
    else if (strcmp(input->path, "target") == 0)
        read_request(trial, &(InputFile){.path = arena_text(trial->arena, input->bytes)});
    else
        read_request(trial, input);
}
