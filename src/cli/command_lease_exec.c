// dredge lease exec: a program that runs only while its lease stands.
#include <errno.h>
#include <stdlib.h>

#include "base/warden.h"
#include "cli/command.h"
#include "cli/lease_options.h"
#include "cli/remote.h"

#define DEFAULT_TTL_MS ((int64_t)10 * 60 * 1000)
#define GRACE_MAX_MS ((int64_t)10 * 1000)

enum { STATUS_CANNOT_EXECUTE = 126, STATUS_NOT_FOUND = 127 };

typedef struct {
    Session *session;
    ClaimFolder folder;
    Claim lease;
    Error trouble;  // Of the last attempt to keep the lease; its cause is 0 if that went well.
} Holding;

static bool check_usage(const Arguments *arguments, Error *err) {
    if (arguments->json || arguments->dry_run)
        return error_set(err, CAUSE_INVALID, "lease exec does not take --%s",
                         arguments->json ? "json" : "dry-run");
    if (arguments->words_after_dashes >= arguments->operands.count) return true;
    error_set(err, CAUSE_INVALID, "lease exec needs -- before \"%s\"", arguments->operands.items[0]);
    return error_hint(err, "else the command's options would be taken for dredge's");
}

static bool start_program(Holding *holding, Warden *out, Error *err) {
    Session *session = holding->session;
    const Claim *lease = &holding->lease;
    TextList operands = session->arguments.operands;
    const char **words = ARENA_NEW(&session->arena, const char *, operands.count + 1);
    memcpy((void *)words, (const void *)operands.items, operands.count * sizeof *words);
    if (setenv("DREDGE_LEASE_ID", lease->id, 1) != 0 ||
        setenv("DREDGE_LEASE_VERSION", lease->version ? lease->version : "", 1) != 0)
        return error_from_errno(err, errno, "cannot set the environment");
    Ward ward = {words, lease->expires_ms, .grace_ms = MIN(lease->ttl_ms / 5, GRACE_MAX_MS)};
    return warden_start(&session->env, &ward, out, err);
}

static void keep_lease(Holding *holding, const Warden *warden) {
    int64_t expires_ms = holding->lease.expires_ms;
    bool was_failing = holding->trouble.cause != 0;
    if (holding->session->remote ? remote_keep_lease(holding->session, &holding->lease, &holding->trouble)
                                 : lease_keep(&holding->folder, &holding->lease, &holding->trouble)) {
        holding->trouble = (Error){0};
        if (holding->lease.expires_ms != expires_ms) warden_extend(warden, holding->lease.expires_ms);
    } else if (holding->trouble.cause == CAUSE_REFUSED) {
        warden_stop(warden);
    } else if (!was_failing) {
        screen_line(&holding->session->log, STYLE_PLAIN, "dredge: cannot renew the lease, and will retry: %s",
                    holding->trouble.message);
    }
}

static bool pass_on(Holding *holding, WardEnd end, Error *err) {
    Session *session = holding->session;
    const char *name = session->arguments.operands.items[0];
    switch (end.fate) {
    case WARD_ENDED: session->exit_status = end.number; return true;
    case WARD_NOT_STARTED:
        session->exit_status = end.number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
        return error_from_errno(err, end.number, "cannot run %s", name);
    case WARD_STOPPED:
        *err = holding->trouble;
        if (!err->cause) error_set(err, CAUSE_REFUSED, "the lease was not renewed in time");
        return error_wrap(err, "stopped %s", name);
    case WARD_FAILED: break;
    }
    return error_set(err, CAUSE_STORAGE, "cannot watch over %s: %s", name,
                     end.number ? strerror(end.number) : "the process that did so was killed");
}

static bool hold(Holding *holding, Error *err) {
    Warden warden;
    if (!start_program(holding, &warden, err)) return false;
    WardEnd end;
    while (!warden_wait(&warden, lease_keep_interval_ms(&holding->lease), &end))
        if (holding->trouble.cause != CAUSE_REFUSED) keep_lease(holding, &warden);
    return pass_on(holding, end, err);
}

static bool run(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    Holding holding = {.session = session};
    int64_t ttl_ms = arguments->ttl.is_given ? arguments->ttl.ms : DEFAULT_TTL_MS;
    if (!check_usage(arguments, err) || !lease_take(session, ttl_ms, &holding.lease, err)) return false;
    if (!session->remote) {
        holding.folder = lease_folder(session->table, &session->arena);
        // The program may run for days, and the table's metadata is no longer needed.
        session->table->ops->close(session->table);
        session->table = NULL;
    }

    bool ok = hold(&holding, err);
    Error unreleased;
    if (!(session->remote ? remote_release_lease(session, &holding.lease, &unreleased)
                          : claim_remove(&holding.folder, CLAIM_LEASE, holding.lease.id, &unreleased)))
        screen_line(&session->log, STYLE_PLAIN, "dredge: the lease stays until it lapses: %s",
                    unreleased.message);
    return ok;
}

const Command COMMAND_LEASE_EXEC = {
    .name = "lease exec",
    .summary = "run a program under a lease",
    .description =
        (const char *const[]){
            "Takes a lease (--ttl is 10m unless given), renews it while the program runs, and",
            "releases it. If the lease is lost, the program and all that it started are stopped.",
            "The program gets DREDGE_LEASE_ID and DREDGE_LEASE_VERSION.",
            "",
            "Exits with the program's status: 128+N after signal N, 126 if it cannot be run, 127",
            "if it is not found. Every failure of dredge's own is 125.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge lease exec /lake/events --writer --holder backfill -- spark-submit backfill.py",
            "dredge lease exec /lake/events --reader --holder export --at 42 -- ./export.sh",
            NULL,
        },
    .option_sets =
        OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_AT | OPTIONS_ACQUIRE | OPTIONS_TTL | OPTIONS_SERVER,
    .operands = "-- COMMAND...",
    .operands_min = 1,
    .operands_max = SIZE_MAX,
    .runs_program = true,
    .run = run,
};
