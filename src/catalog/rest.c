#include "catalog/rest.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "catalog/rest_commit.h"
#include "catalog/rest_list.h"

// An ETag is good only for the query that it came with.
#define WHOLE "?snapshots=all"
#define BRIEF "?snapshots=refs"

#define PLANNING_MODE_KEY "scan-planning-mode"

typedef struct {
    RestAccess access;
    char *peek_etag;  // On the heap; may be NULL.
    uint64_t peek_mark;
} RestTable;

// An action loads its table many times, so the last version that was loaded is kept.
typedef struct {
    Arena arena;
    const RestTable *table;  // NULL if nothing is kept.
    const char *etag;
    TableHead head;
} Kept;

typedef struct {
    Catalog catalog;
    RestClient client;
    Arena arena;
    Map tables;  // By name, to the RestTable.
    Kept kept;
} RestCatalog;

static RestCatalog *rest_of(Catalog *catalog) {
    return (RestCatalog *)catalog;
}

static RestTable *find_table(RestCatalog *rest, const char *name, Error *err) {
    const MapEntry *entry = map_find(&rest->tables, slice_of_text(name));
    if (entry) return entry->pointer;
    const char *url;
    if (!rest_table_url(&rest->client, name, &rest->arena, &url, err)) return NULL;
    RestTable *table = ARENA_NEW(&rest->arena, RestTable, 1);
    rest_access_init(&table->access, &rest->client, url);
    map_insert(&rest->tables, slice_of_text(name), NULL)->pointer = table;
    return table;
}

// Leaves `reply` NULL if the ETag holds. The caller puts it, also after a failure.
static bool fetch(RestCatalog *rest, const char *name, RestRequest *request, json_object **reply,
                  Error *err) {
    bool ok = rest_send(&rest->client, request, reply, err) &&
              (!*reply || json_object_is_type(json_member(*reply, "metadata"), json_type_object) ||
               error_set(err, CAUSE_CORRUPT, "the catalog's reply holds no metadata"));
    if (!ok && request->wants_keys && request->call.status == 400)
        error_hint(err,
                   "if the catalog cannot vend credentials, set header.X-Iceberg-Access-Delegation to \"\"");
    return ok || error_wrap(err, "table %s", name);
}

static TableHead head_of(json_object *reply, Arena *arena) {
    const char *location = json_text(reply, "metadata-location");
    return (TableHead){.location = arena_strdup(arena, location ? location : ""),
                       .metadata = json_encode(json_member(reply, "metadata"), arena),
                       .is_built_by_catalog = true};
}

static TableHead copy_head(TableHead head, Arena *arena) {
    head.location = arena_strdup(arena, head.location);
    head.metadata = arena_copy(arena, head.metadata);
    return head;
}

// A table's own token expires, and only a whole reply brings another.
static void keep(Kept *kept, RestTable *table, const char *etag, const TableHead *head) {
    arena_free(&kept->arena);
    kept->table = NULL;
    if (!etag || rest_access_token(&table->access, &kept->arena)) return;
    kept->table = table;
    kept->etag = arena_strdup(&kept->arena, etag);
    kept->head = copy_head(*head, &kept->arena);
}

// Such a catalog may show each client other files than the manifests list.
static bool check_planning_mode(const RestClient *client, json_object *reply, Error *err) {
    const char *mode = json_text(json_member(reply, "config"), PLANNING_MODE_KEY);
    if (!mode) mode = properties_get(&client->served, PLANNING_MODE_KEY);
    return !mode || !text_is_any_case(slice_of_text(mode), "server") ||
           error_set(err, CAUSE_UNSUPPORTED,
                     "the catalog forbids clients to read the manifests (" PLANNING_MODE_KEY " is server)");
}

static bool load(Catalog *catalog, const char *name, Arena *arena, TableHead *out, Error *err) {
    RestCatalog *rest = rest_of(catalog);
    RestTable *table = find_table(rest, name, err);
    if (!table) return false;
    RestRequest request = {.etag = rest->kept.table == table ? rest->kept.etag : NULL, .wants_keys = true};
    request.url = arena_printf(&request.arena, "%s" WHOLE, table->access.url);
    json_object *reply;
    bool ok = fetch(rest, name, &request, &reply, err) &&
              (!reply ||
               (check_planning_mode(&rest->client, reply, err) &&
                rest_access_update(&table->access, catalog->store, reply, err)) ||
               error_wrap(err, "table %s", name));
    if (ok) *out = reply ? head_of(reply, arena) : copy_head(rest->kept.head, arena);
    if (ok && reply) keep(&rest->kept, table, http_header(&request.call, "ETag"), out);
    json_object_put(reply);
    rest_request_free(&request);
    return ok;
}

static void outline(Catalog *catalog, const CatalogEntry *entries, size_t count, Arena *arena,
                    CatalogOutline *out) {
    RestCatalog *rest = rest_of(catalog);
    RestRequest *requests = ARENA_NEW(arena, RestRequest, count);
    Error *failures = ARENA_NEW(arena, Error, count);
    for (size_t i = 0; i < count; i++) {
        const char *url;
        if (!rest_table_url(&rest->client, entries[i].name, arena, &url, &failures[i])) continue;
        requests[i].url = arena_printf(arena, "%s" BRIEF, url);
        rest_start(&rest->client, &requests[i]);
    }
    for (size_t i = 0; i < count; i++) {
        json_object *reply = NULL;
        bool ok = requests[i].url && fetch(rest, entries[i].name, &requests[i], &reply, &failures[i]);
        out[i] = ok ? (CatalogOutline){head_of(reply, arena).metadata, NULL}
                    : (CatalogOutline){.failure = &failures[i]};
        json_object_put(reply);
        rest_request_free(&requests[i]);
    }
}

// Servers need not spell the same metadata alike each time, so its text is the last resort.
static uint64_t mark_of(json_object *reply, Arena *arena) {
    const char *location = json_text(reply, "metadata-location");
    return hash_bytes(location && *location ? slice_of_text(location) : head_of(reply, arena).metadata);
}

static bool peek(Catalog *catalog, const char *name, uint64_t *mark, Error *err) {
    RestCatalog *rest = rest_of(catalog);
    RestTable *table = find_table(rest, name, err);
    if (!table) return false;
    RestRequest request = {.etag = table->peek_etag};
    request.url = arena_printf(&request.arena, "%s" BRIEF, table->access.url);
    json_object *reply;
    bool ok = fetch(rest, name, &request, &reply, err);
    if (ok && reply) {
        const char *etag = http_header(&request.call, "ETag");
        free(table->peek_etag);
        table->peek_etag = etag ? heap_checked(strdup(etag)) : NULL;
        table->peek_mark = mark_of(reply, &request.arena);
    }
    *mark = table->peek_mark;
    json_object_put(reply);
    rest_request_free(&request);
    return ok;
}

static bool check_commit(Catalog *catalog, const char *name, const TableHead *head,
                         const char *metadata_folder, Error *err) {
    (void)name, (void)head, (void)metadata_folder;
    return rest_check_offers(&rest_of(catalog)->client, ROUTE_COMMIT, err);
}

static CommitOutcome commit(Catalog *catalog, const char *name, const TableHead *base,
                            const CatalogChange *change, CreatedFiles *created, Error *err) {
    (void)base, (void)created;
    RestTable *table = find_table(rest_of(catalog), name, err);
    return table ? rest_commit(&table->access, name, change, err) : COMMIT_REJECTED;
}

static bool search(Catalog *catalog, const char *prefix, Arena *arena, TextList *names, TextList *problems,
                   Error *err) {
    return rest_list_tables(&rest_of(catalog)->client, prefix, arena, names, problems, err);
}

// A name can be spelled with more backquotes than it needs, but it has one URL.
static bool list(Catalog *catalog, const char *except, Arena *arena, CatalogEntries *out, Error *err) {
    const RestClient *client = &rest_of(catalog)->client;
    TextList names = {0};
    const char *excepted = "", *url;
    if ((except && !rest_table_url(client, except, arena, &excepted, err)) ||
        !search(catalog, "", arena, &names, NULL, err))
        return false;
    for (size_t i = 0; i < names.count; i++)
        if (!rest_table_url(client, names.items[i], arena, &url, err) || strcmp(url, excepted) != 0)
            LIST_PUSH(arena, out, (CatalogEntry){.name = names.items[i]});
    return true;
}

static void close_catalog(Catalog *catalog) {
    RestCatalog *rest = rest_of(catalog);
    for (size_t i = 0; i < rest->tables.entries.count; i++) {
        RestTable *table = rest->tables.entries.items[i].pointer;
        rest_access_free(&table->access, catalog->store);
        free(table->peek_etag);
    }
    rest_access_withdraw_catalog(&rest->client, catalog->store);
    rest_client_close(&rest->client);
    arena_free(&rest->kept.arena);
    arena_free(&rest->arena);
    free(rest);
}

bool catalog_rest_open(Env *env, Store *store, const char *uri, const Properties *properties, Catalog **out,
                       Error *err) {
    static const CatalogOps OPS = {.load = load,
                                   .check_commit = check_commit,
                                   .commit = commit,
                                   .may_get_copies = true,
                                   .list = list,
                                   .close = close_catalog,
                                   .peek = peek,
                                   .search = search,
                                   .outline = outline};
    RestCatalog *rest = heap_alloc(sizeof *rest);
    *rest = (RestCatalog){.catalog = {.ops = &OPS, .env = env, .store = store},
                          .tables.arena = &rest->arena,
                          .kept.arena.budget = env->budget};
    if (!rest_client_open(env, uri, properties, &rest->client, err) ||
        !rest_access_grant_catalog(&rest->client, store, err)) {
        close_catalog(&rest->catalog);
        return false;
    }
    *out = &rest->catalog;
    return true;
}
