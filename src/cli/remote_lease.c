// remote_lease.c: the lease of a program that runs here, on a table that only a service can reach.
//
// The two clocks may differ, so a lease's time counts from when it was asked for.
#include "cli/command.h"
#include "cli/remote.h"
#include "cli/remote_call.h"

static bool read_lease(Session *session, json_object *report, int64_t asked_ms, Claim *lease, Error *err) {
    const char *id = json_text(report, "id"), *version = json_text(report, "version");
    int64_t acquired_ms, expires_ms;
    if (!id || !json_integer(report, "acquired_ms", &acquired_ms) ||
        !json_integer(report, "expires_ms", &expires_ms) || acquired_ms < 0 || expires_ms < acquired_ms)
        return error_set(err, CAUSE_CORRUPT, "%s answered with no lease", session->remote->url);
    lease->id = arena_strdup(&session->arena, id);
    lease->version = arena_strdup_or_null(&session->arena, version);
    // The service renews it while it waits for a deletion to end.
    int64_t waited_ms = env_now_ms(&session->env) - asked_ms;
    lease->expires_ms = asked_ms + MIN(expires_ms - acquired_ms, lease->ttl_ms + waited_ms);
    return true;
}

bool remote_take_lease(Session *session, int64_t ttl_ms, Claim *out, Error *err) {
    Arguments acquire = session->arguments;
    acquire.command = &COMMAND_LEASE_ACQUIRE;
    acquire.operands = (TextList){0};
    acquire.ttl = (GivenDuration){true, ttl_ms};
    *out = (Claim){CLAIM_LEASE, .ttl_ms = ttl_ms};
    int64_t asked_ms = env_now_ms(&session->env);
    json_object *report;
    bool ok = remote_call(session->remote, &acquire, NULL, &report, err) &&
              read_lease(session, report, asked_ms, out, err);
    json_object_put(report);
    return ok;
}

static bool call_on_lease(Session *session, const Command *command, const Claim *lease, bool is_dry_run,
                          Error *err) {
    const char *id = lease->id;
    Arguments arguments = {command, .table = session->arguments.table, .catalog = session->arguments.catalog,
                           .operands = {.items = &id, .count = 1}, .dry_run = is_dry_run};
    json_object *report;
    bool ok = remote_call(session->remote, &arguments, NULL, &report, err);
    json_object_put(report);
    return ok;
}

// A dry run finds out whether the lease still stands.
bool remote_keep_lease(Session *session, Claim *lease, Error *err) {
    int64_t asked_ms = env_now_ms(&session->env);
    bool is_due = lease->expires_ms - asked_ms <= lease->ttl_ms * 2 / 3;
    if (!call_on_lease(session, &COMMAND_LEASE_RENEW, lease, !is_due, err)) return false;
    if (is_due) lease->expires_ms = asked_ms + lease->ttl_ms;
    return true;
}

bool remote_release_lease(Session *session, const Claim *lease, Error *err) {
    return call_on_lease(session, &COMMAND_LEASE_RELEASE, lease, false, err);
}
