#include "cli/session.h"

#include "action/discover.h"
#include "action/locate.h"
#include "base/json_limit.h"
#include "base/spill.h"
#include "base/units.h"

#define DEFAULT_MEMORY_BYTES GIB
#define DEFAULT_SHARE_BYTES (128 * MIB)
#define SHARE_BYTES_MIN (32 * MIB)
#define THREADS_MAX 1024

size_t session_threads(uint64_t wanted, size_t cores, uint64_t memory_bytes) {
    uint64_t room = MIN(memory_bytes / (wanted ? SHARE_BYTES_MIN : DEFAULT_SHARE_BYTES), THREADS_MAX);
    return MAX(MIN(wanted ? wanted : cores, room), 1);
}

// A folder that was asked for is tried now, rather than after an hour of work.
static bool choose_spill_dir(Session *session, Error *err) {
    const char *given = session->arguments.spill_dir, *temporary = system_variable("TMPDIR");
    session->env.spill_dir = given ? given : temporary ? temporary : "/tmp";
    Spill *spill = NULL;
    if (given && !spill_open(given, &spill, err)) {
        err->cause = CAUSE_INVALID;
        return error_wrap(err, "--spill-dir");
    }
    spill_close(spill);
    return true;
}

bool session_start(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    if (!session_load_config(session, err)) return false;
    uint64_t memory_bytes = arguments->memory_bytes ? arguments->memory_bytes : DEFAULT_MEMORY_BYTES;
    if (memory_bytes < SHARE_BYTES_MIN)
        return error_set(err, CAUSE_INVALID, "--memory must be at least 32MiB, not %s",
                         size_format(memory_bytes).text);
    if (!choose_spill_dir(session, err)) return false;
    session->budget.limit_bytes = memory_bytes;
    json_limit_memory(memory_bytes);

    size_t threads = session_threads(arguments->threads, pool_allowed_cores(), memory_bytes);
    if (threads < arguments->threads)
        screen_line(&session->log, STYLE_PLAIN, "dredge: using %s, not %" PRIu64 ": %s",
                    display_count(threads, "thread", &session->arena), arguments->threads,
                    threads == THREADS_MAX ? "that is the limit" : "each needs 32MiB of --memory");
    heap_limit_slack(memory_bytes / threads);
    session->env.pool = pool_new(threads);
    session->traffic.request_pace.per_second = (double)arguments->requests_per_second;
    session->traffic.byte_pace.per_second = (double)arguments->io_bytes_per_second;
    session->traffic.commit_pace.per_second = (double)arguments->commits_per_minute / 60;
    return true;
}

Store *session_store(const Session *session) {
    return session->stores.items[session->stores.count - 1];
}

static Store *add_store(Session *session, Store *store) {
    LIST_PUSH(&session->arena, &session->stores, store);
    return store;
}

static bool open_stores(Session *session, Error *err) {
    Store *store = add_store(session, store_router_new(&session->env, &session->address.properties));
    if (session->wrap_store) store = add_store(session, session->wrap_store(store));
    store = add_store(session, store_read_only_new(store));
    // The outermost wrapper maps first, and so the first one given must come last.
    for (size_t i = session->arguments.prefix_maps.count; i-- > 0;) {
        const char *pair = session->arguments.prefix_maps.items[i], *to = strchr(pair, '=') + 1;
        if (!*to) return error_set(err, CAUSE_INVALID, "--map-prefix takes FROM=TO");
        const char *from = arena_text(&session->arena, slice_of(pair, strcspn(pair, "=")));
        store = add_store(session, store_prefix_map_new(store, from, to));
    }
    return true;
}

static bool find_address(Session *session, Error *err) {
    const Arguments *arguments = &session->arguments;
    Arena *arena = &session->arena;
    CatalogAddress configured = session_configured_address(session);
    Properties given = {0};
    properties_merge(&given, &configured.properties, arena);
    for (size_t i = 0; i < arguments->properties.count; i++) {
        const char *pair = arguments->properties.items[i];
        size_t size = strcspn(pair, "=");
        properties_set(&given, arena_text(arena, slice_of(pair, size)), pair + size + 1, arena);
    }
    session->address.properties = given;
    return !arguments->catalog ||
           catalog_resolve(configured.uri, configured.name, &given, arena, &session->address, err);
}

bool session_connect(Session *session, Error *err) {
    if (session->stores.count) return true;
    return find_address(session, err) && open_stores(session, err) &&
           (!session->address.uri || catalog_connect(&session->env, session_store(session), &session->address,
                                                     &session->catalog, err));
}

void session_disconnect(Session *session) {
    catalog_close(session->catalog);
    session->catalog = NULL;
    session->address = (CatalogAddress){0};
    for (; session->stores.count; session->stores.count--) store_close(session_store(session));
}

bool session_may_name_many(const Session *session, const char *name) {
    return discover_is_pattern(name) && !session->arguments.config_fd;
}

bool session_open_table(Session *session, OpenOptions options, Error *err) {
    options.lacks_branch = &session->lacks_branch;
    if (!session_connect(session, err)) return false;
    Env *env = &session->env;
    Store *store = session_store(session);
    const char *name = session->arguments.table;
    if ((!session->catalog && !locate_catalog(env, store, name, &session->arena, &session->catalog, err)) ||
        !locate_open(env, store, session->catalog, name, options, &session->table, err))
        return false;
    session_take_profile(session);
    return true;
}

void session_allow_writes(Session *session) {
    assert(session->arguments.command && !session->arguments.dry_run);
    store_read_only_lift(session_store(session));
}

void session_end(Session *session) {
    if (session->table) session->table->ops->close(session->table);
    state_close(session->state);
    session_disconnect(session);
    if (session->env.pool) pool_free(session->env.pool);
    config_free(session->config);
    arena_free(&session->arena);
}

bool session_table_is_read_only(const Session *session) {
    const Arguments *arguments = &session->arguments;
    return arguments->prefix_maps.count ||
           (!arguments->catalog && catalog_is_metadata_file(arguments->table));
}

bool session_check_writable(const Session *session, Error *err) {
    if (session->arguments.dry_run || !session_table_is_read_only(session)) return true;
    error_set(err, CAUSE_REFUSED, "%s is one version of a table, and is read-only", session->arguments.table);
    return error_hint(err, "name the table by its folder, or with --catalog");
}

int64_t session_elapsed_ms(const Session *session) {
    int64_t elapsed_ms = env_now_ms(&session->env) - session->started_ms;
    return MAX(elapsed_ms, 0);
}

void session_introduce_table(Session *session, const char *version) {
    const TableInfo *info = &session->table->info;
    if (session->json) {
        document_text(session->json, "table", session->arguments.table);
        document_text(session->json, "format", info->format);
        document_text(session->json, "format_version", info->format_version);
        document_text(session->json, "uuid", info->uuid);
        document_text(session->json, "location", info->location);
        document_text(session->json, "version", version);
        return;
    }
    const Screen *out = &session->out;
    bool is_iceberg = session->catalog != NULL;
    screen_line(out, STYLE_HEADING, "%s", session->arguments.table);
    screen_print(out, STYLE_FAINT, "%s (%s), ", is_iceberg ? "Iceberg" : "Delta Lake", info->format_version);
    if (session->arguments.branch) screen_print(out, STYLE_FAINT, "branch %s, ", session->arguments.branch);
    if (session->profile) screen_print(out, STYLE_FAINT, "tier %s, ", session->profile->tier);
    screen_line(out, STYLE_FAINT, "%s %s", is_iceberg ? "snapshot" : "version", version ? version : "none");
    session_print_state(session);
}

void session_write_census(Session *session, const Census *census) {
    Document *json = session->json;
    document_count(json, "data_files", census->data_files);
    document_count(json, "data_bytes", census->data_bytes);
    document_known_count(json, "stored_rows", census->files_without_rows ? -1 : (int64_t)census->rows);
    document_count(json, "delete_files", census->delete_files);
    document_count(json, "delete_bytes", census->delete_bytes);
    document_count(json, "dangling_delete_files", census->dangling_delete_files);
}

const char *partition_title(const char *label) {
    return *label ? label : "(unpartitioned)";
}
