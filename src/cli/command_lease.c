// dredge lease acquire, renew, release and list.
#include "base/units.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "cli/lease_options.h"

static void write_lease(Document *json, const Claim *lease) {
    document_text(json, "id", lease->id);
    document_text(json, "kind", lease->purpose);
    document_text(json, "holder", lease->holder);
    document_text(json, "prefix", lease->prefix);
    document_integer(json, "ttl_ms", lease->ttl_ms);
    // A dry run's lease has no times yet.
    document_known_count(json, "acquired_ms", lease->id ? lease->acquired_ms : -1);
    document_known_count(json, "expires_ms", lease->id ? lease->expires_ms : -1);
}

static void report_lease(Session *session, const Claim *lease) {
    session_introduce_table(session, lease->version);
    write_lease(session->json, lease);
}

static const char *describe_versions(const Claim *lease, Arena *arena) {
    bool with_later = lease_of_claim(lease).kind == LEASE_WRITER;
    if (!lease->version) return with_later ? "every version" : "no version";
    return arena_printf(arena, "%s%s", lease->version, with_later ? " and later" : "");
}

static const char *describe_lease(const Claim *lease, Arena *arena) {
    Lease view = lease_of_claim(lease);
    return lease_label(&view, arena);
}

static UnitText time_left(const Session *session, int64_t until_ms) {
    int64_t left_ms = until_ms - env_now_ms(&session->env);
    return duration_format((MAX(left_ms, 0) + 999) / 1000 * 1000);
}

static bool acquire(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    Arena *arena = &session->arena;
    if (!arguments->ttl.is_given) {
        error_set(err, CAUSE_INVALID, "lease acquire needs --ttl DURATION");
        return error_hint(err, "dredge lease exec renews a lease for as long as a program runs");
    }
    Claim lease;
    if (!lease_take(session, arguments->ttl.ms, &lease, err)) return false;
    session->outcome = arguments->dry_run ? "planned" : "done";
    if (session->json)
        report_lease(session, &lease);
    else if (arguments->dry_run)
        screen_line(&session->out, STYLE_PLAIN, "Would take %s on %s for %s.", describe_lease(&lease, arena),
                    describe_versions(&lease, arena), duration_format(lease.ttl_ms).text);
    else  // The id alone, for id=$(dredge lease acquire ...).
        screen_line(&session->out, STYLE_PLAIN, "%s", lease.id);
    return true;
}

static bool open_folder(Session *session, ClaimFolder *out, Error *err) {
    if (!lease_check_id(session->arguments.operands.items[0], err) || !lease_open_table(session, err))
        return false;
    if (!session->arguments.dry_run) session_allow_writes(session);
    *out = lease_folder(session->table, &session->arena);
    return true;
}

static bool read_own_lease(Session *session, const ClaimFolder *folder, Claim *out, Error *err) {
    const char *id = session->arguments.operands.items[0];
    if (claim_read(folder, CLAIM_LEASE, id, &session->arena, out, err))
        return lease_is_on_table(out, &session->table->info) ||
               error_set(err, CAUSE_REFUSED, "the lease %s is on another table in the same folder", id);
    if (err->cause != CAUSE_NOT_FOUND) return false;
    return error_set(err, CAUSE_REFUSED, "there is no lease %s: it may have lapsed or been released", id);
}

static bool renew(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    ClaimFolder folder;
    Claim lease;
    if ((arguments->ttl.is_given && !lease_check_ttl(arguments->ttl.ms, err)) ||
        !open_folder(session, &folder, err) || !read_own_lease(session, &folder, &lease, err))
        return false;
    int64_t ttl_ms = arguments->ttl.is_given ? arguments->ttl.ms : lease.ttl_ms;
    if (!(arguments->dry_run ? claim_check(&folder, &lease, err) : claim_renew(&folder, &lease, ttl_ms, err)))
        return error_hint(err, err->cause == CAUSE_REFUSED && !err->hint ? "acquire a new one" : err->hint);
    session->outcome = arguments->dry_run ? "planned" : "done";
    if (session->json)
        report_lease(session, &lease);
    else
        screen_line(&session->out, STYLE_PLAIN, "%s %s; it lapses in %s.",
                    arguments->dry_run ? "Would renew" : "Renewed", describe_lease(&lease, &session->arena),
                    time_left(session, lease.expires_ms).text);
    return true;
}

// This is also the way to be rid of a lease that cannot be read.
static bool release(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    const char *id = arguments->operands.items[0];
    ClaimFolder folder;
    if (!open_folder(session, &folder, err)) return false;
    Claim lease;
    bool is_read = claim_read(&folder, CLAIM_LEASE, id, &session->arena, &lease, err);
    bool exists = is_read || err->cause != CAUSE_NOT_FOUND;
    if (exists && !arguments->dry_run && !claim_remove(&folder, CLAIM_LEASE, id, err)) return false;
    session->outcome = !exists ? "nothing_to_do" : arguments->dry_run ? "planned" : "done";
    if (session->json) {
        session_introduce_table(session, is_read ? lease.version : NULL);
        document_text(session->json, "id", id);
    } else if (exists) {
        screen_line(&session->out, STYLE_PLAIN, "%s %s.", arguments->dry_run ? "Would release" : "Released",
                    is_read ? describe_lease(&lease, &session->arena) : "a lease that could not be read");
    } else {
        screen_line(&session->out, STYLE_PLAIN, "Nothing to do: there is no lease %s.", id);
    }
    return true;
}

static void write_listing(Session *session, const ClaimList *leases, const ClaimList *intents) {
    Document *json = session->json;
    document_open_array(json, "leases");
    for (size_t i = 0; i < leases->count; i++) {
        const Claim *lease = &leases->items[i];
        document_open_object(json, NULL);
        write_lease(json, lease);
        document_text(json, "version", lease->version);
        document_flag(json, "lapsed", env_now_ms(&session->env) >= lease->expires_ms);
        document_flag(json, "other_table", !lease_is_on_table(lease, &session->table->info));
        document_close(json);
    }
    document_close(json);
    document_open_array(json, "deletions");
    for (size_t i = 0; i < intents->count; i++) {
        document_open_object(json, NULL);
        document_text(json, "action", intents->items[i].purpose);
        document_text(json, "run_id", intents->items[i].holder);
        document_integer(json, "started_ms", intents->items[i].acquired_ms);
        document_integer(json, "expires_ms", intents->items[i].expires_ms);
        document_close(json);
    }
    document_close(json);
}

static void add_row(Session *session, const Claim *lease, Grid *grid) {
    Arena *arena = &session->arena;
    bool is_own = lease_is_on_table(lease, &session->table->info);
    const char *folder = lease->prefix ? arena_printf(arena, "%s/", lease->prefix) : "all files";
    UnitText left = env_now_ms(&session->env) < lease->expires_ms ? time_left(session, lease->expires_ms)
                                                                  : (UnitText){"lapsed"};
    GRID_ROW(grid, lease->id, lease->purpose, lease->holder,
             is_own ? describe_versions(lease, arena) : "another table",
             lease_of_claim(lease).kind == LEASE_WRITER ? folder : NULL, left.text);
}

static void print_listing(Session *session, const ClaimList *leases, const ClaimList *intents) {
    const Screen *out = &session->out;
    Grid grid = grid_new(&session->arena, "lleler");
    GRID_HEADER(&grid, "id", "kind", "holder", "pins", "covers", "left");
    for (size_t i = 0; i < leases->count; i++) add_row(session, &leases->items[i], &grid);
    screen_newline(out);
    if (leases->count)
        grid_print(&grid, out);
    else
        screen_line(out, STYLE_PLAIN, "There are no leases.");
    if (intents->count) screen_heading(out, "Deletions in progress");
    for (size_t i = 0; i < intents->count; i++)
        screen_line(out, STYLE_PLAIN, "  %s, run %s", intents->items[i].purpose, intents->items[i].holder);
}

static bool list(Session *session, Error *err) {
    if (!session_open_table(session, (OpenOptions){0}, err)) return false;
    Arena *arena = &session->arena;
    ClaimFolder folder = lease_folder(session->table, arena);
    ClaimList all, leases = {0}, intents;
    int64_t now_ms = env_now_ms(&session->env);
    if (!claims_list(&folder, CLAIM_LEASE, arena, &all, err) || !intents_list(&folder, arena, &intents, err))
        return false;
    for (size_t i = 0; i < all.count; i++)
        if (claim_stands(&all.items[i], now_ms)) LIST_PUSH(arena, &leases, all.items[i]);
    session_introduce_table(session, session->table->info.version);
    (session->json ? write_listing : print_listing)(session, &leases, &intents);
    return true;
}

const Command COMMAND_LEASE_ACQUIRE = {
    .name = "lease acquire",
    .summary = "keep a version readable, or a writer's new files safe, for a time",
    .description =
        (const char *const[]){
            "Takes a lease and prints its id. Until it lapses or is released, dredge deletes",
            "nothing that the version needs. A writer's lease also keeps the versions after it,",
            "and files that are not yet committed. Other engines' cleanups do not see leases.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge lease acquire /lake/events --reader --holder nightly-export --ttl 6h",
            "dredge lease acquire /lake/events --writer --holder backfill --ttl 4d --prefix day=2026-01-03",
            NULL,
        },
    .option_sets =
        OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_AT | OPTIONS_ACQUIRE | OPTIONS_TTL | OPTIONS_SERVER,
    .is_action = true,
    .run = acquire,
};

const Command COMMAND_LEASE_RENEW = {
    .name = "lease renew",
    .summary = "make a lease last longer",
    .description =
        (const char *const[]){
            "Makes a lease last for its ttl from now, or for --ttl. It is never shortened. A lease",
            "that has lapsed cannot be renewed, since its files may be gone.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge lease renew /lake/events 3f2c9a4e-7b1d-4c58-9e06-d41a8b7c5f20 --ttl 12h",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_TTL | OPTIONS_SERVER,
    .operands = "ID",
    .operands_min = 1,
    .operands_max = 1,
    .is_action = true,
    .run = renew,
};

const Command COMMAND_LEASE_RELEASE = {
    .name = "lease release",
    .summary = "end a lease",
    .description =
        (const char *const[]){
            "Ends a lease, whoever holds it. If it was taken by lease exec, the program is stopped.",
            NULL,
        },
    .examples =
        (const char *const[]){
            "dredge lease release /lake/events 3f2c9a4e-7b1d-4c58-9e06-d41a8b7c5f20",
            NULL,
        },
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_SERVER,
    .operands = "ID",
    .operands_min = 1,
    .operands_max = 1,
    .is_action = true,
    .run = release,
};

const Command COMMAND_LEASE_LIST = {
    .name = "lease list",
    .summary = "list a table's leases",
    .description =
        (const char *const[]){
            "Lists the leases that dredge honours now, and the deletions that a new one would wait for.",
            NULL,
        },
    .examples = (const char *const[]){"dredge lease list /lake/events", NULL},
    .option_sets = OPTIONS_GENERAL | OPTIONS_TABLE | OPTIONS_COPY | OPTIONS_SERVER,
    .run = list,
};
