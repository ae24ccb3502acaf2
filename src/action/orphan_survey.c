#include "action/orphan_survey.h"

#include "action/neighbours.h"
#include "action/orphan_owners.h"
#include "base/text.h"
#include "base/units.h"
#include "policy/match.h"
#include "policy/profile.h"
#include "store/location.h"

static bool check_root(Table *table, Arena *arena, Error *err) {
    const char *location = table->info.location;
    if (strlen(location_path(store_resolve(table->store, location, arena), arena)) > 1) return true;
    return error_set(err, CAUSE_REFUSED, "the table's location, %s, is the root of a bucket or file system",
                     location);
}

bool survey_check(Table *table, OrphanPlan *plan, Error *err) {
    const OrphanRequest *request = &plan->request;
    TableList *neighbours = &plan->grounds.neighbours;
    neighbours_close(neighbours);
    if (!check_root(table, &plan->arena, err) || !table->ops->cleanup->check(table, CLEANUP_ORPHANS, err) ||
        !neighbours_open(table, request->catalog, request->name, CLEANUP_ORPHANS, request->declared,
                         &plan->arena, neighbours, err))
        return false;
    for (size_t i = 0; i < neighbours->count; i++) {
        if (!neighbours_check_consent(neighbours->items[i], err))
            return error_wrap(err, "the other table, at %s", neighbours->items[i]->info.location);
    }
    return true;
}

static bool reload(Table *table, Survey *survey, Error *err) {
    Table *fresh;
    if (!table_refresh(table, &fresh, err)) return false;
    survey->table = fresh;
    return (strcmp(fresh->info.uuid, table->info.uuid) == 0 &&
            location_equal(fresh->info.location, table->info.location)) ||
           error_set(err, CAUSE_CONFLICT, "the table was replaced or moved while its folder was listed");
}

static bool add_references(Survey *survey, Table *source, OrphanPlan *plan, Error *err) {
    Retention retention = plan->grounds.retention;
    FolderLeases held = {.folder = store_resolve(source->store, source->info.location, &plan->arena)};
    if (!leases_list(source, retention.now_ms, &plan->arena, &held.leases, err)) return false;
    LIST_PUSH(&plan->arena, &survey->leases, held);
    retention.pins = leases_pins(&held.leases, &plan->arena);
    return orphan_references_add(&survey->references, survey->table, source, &retention, err) ||
           (source != survey->table && error_wrap(err, "the other table, at %s", source->info.location));
}

static void add_foreign_paths(Survey *survey, Table *table, const Profile *profile, Arena *arena) {
    for (size_t i = 0; profile && i < profile->foreign_paths.count; i++) {
        const char *pattern = profile->foreign_paths.items[i];
        LIST_PUSH(arena, &survey->foreign_paths,
                  (ForeignPath){store_resolve(table->store, table->info.location, arena),
                                arena_printf(arena, "%s/**", pattern),
                                arena_printf(arena, "foreign-paths names %s", pattern)});
    }
}

static void gather_foreign_paths(Survey *survey, OrphanPlan *plan) {
    const OrphanRequest *request = &plan->request;
    add_foreign_paths(survey, survey->table, request->age.profile, &plan->arena);
    for (size_t i = 0; request->profile_of && i < request->declared.count; i++) {
        Table *other = plan->grounds.neighbours.items[i];
        add_foreign_paths(survey, other,
                          request->profile_of(request->context, request->declared.items[i], other),
                          &plan->arena);
    }
}

// Why the file belongs to something else, or NULL.
static const char *find_foreign(Survey *survey, const ListedFile *file) {
    if (!survey->foreign_paths.count) return NULL;
    const char *relative_path = location_below(file->path, survey->listing.root, &survey->scratch);
    const char *real = relative_path ? path_join(&survey->scratch, survey->real_root, relative_path) : NULL;
    for (size_t i = 0; real && i < survey->foreign_paths.count; i++) {
        const ForeignPath *foreign = &survey->foreign_paths.items[i];
        const char *rest = location_below(real, foreign->folder, &survey->scratch);
        if (rest && match_path(foreign->pattern, rest)) return foreign->reason;
    }
    return NULL;
}

static bool load_references(Survey *survey, OrphanPlan *plan, Error *err) {
    TableList tables = {0};
    LIST_PUSH(&plan->arena, &tables, survey->table);
    for (size_t i = 0; i < plan->grounds.neighbours.count; i++)
        LIST_PUSH(&plan->arena, &tables, plan->grounds.neighbours.items[i]);
    for (size_t i = 0; i < tables.count; i++)
        if (!add_references(survey, tables.items[i], plan, err)) return false;
    plan->sample = survey->references.sample;
    gather_foreign_paths(survey, plan);
    return owners_check(&tables, &survey->references, survey->unreadable, err);
}

static const Lease *find_writer(Survey *survey, const char *relative_path) {
    const char *real = path_join(&survey->scratch, survey->real_root, relative_path);
    for (size_t i = 0; i < survey->leases.count; i++) {
        const FolderLeases *held = &survey->leases.items[i];
        if (!held->leases.count) continue;
        const Lease *lease = leases_covering(&held->leases, held->folder, real, &survey->scratch);
        if (lease) return lease;
    }
    return NULL;
}

static bool find_doubt(Survey *survey, const ListedFile *file, const char *relative_path, const char **doubt,
                       Error *err) {
    bool is_target, is_unreadable;
    if (!path_set_has_key(survey->listing.link_targets, path_key_of_identity(file->identity), &is_target,
                          err) ||
        !path_set_has(survey->unreadable, file->path, &is_unreadable, err))
        return false;
    const char *shield = orphan_listing_shield(&survey->listing, relative_path);
    if (is_unreadable) *doubt = "it is named like Iceberg metadata, but does not say whose it is";
    if (survey->catalog_file && text_starts_with(relative_path, survey->catalog_file))
        *doubt = "it is part of the catalog's database";
    if (is_target) *doubt = "a link leads to it";
    if (shield) *doubt = shield;
    if (file->modified_ms <= 0) *doubt = "it has no modification time";
    if (file->note) *doubt = file->note;
    const char *foreign = find_foreign(survey, file);
    if (foreign) *doubt = foreign;
    return true;
}

bool survey_judge(Survey *survey, const ListedFile *file, Finding *finding, const char **reason, Error *err) {
    arena_reset(&survey->scratch);
    bool is_named;
    if (!orphan_references_judge(&survey->references, file, &is_named, reason, err)) return false;
    if (is_named || file->modified_ms >= survey->cutoff_ms) {
        *finding = is_named ? FINDING_REFERENCED : FINDING_YOUNG;
        *reason = is_named ? "the table refers to it now" : "it is younger than the minimum age";
        return true;
    }
    const char *relative_path = location_below(file->path, survey->listing.root, &survey->scratch);
    if (!relative_path)
        return error_set(err, CAUSE_REFUSED, "%s lies outside the table's folder", file->path);
    if (!find_doubt(survey, file, relative_path, reason, err)) return false;
    const Lease *writer = *reason ? NULL : find_writer(survey, relative_path);
    if (writer) *reason = lease_label(writer, &survey->scratch);
    *finding = writer ? FINDING_LEASED : *reason ? FINDING_DOUBTFUL : FINDING_CANDIDATE;
    return true;
}

// Metadata and data are named by different code, so a fault may hit either alone.
static bool is_metadata(Survey *survey, const ListedFile *file) {
    const char *rest = location_below(file->path, survey->listing.root, &survey->scratch);
    return rest && text_starts_with(rest, "metadata/");
}

void survey_count_candidate(Survey *survey, const ListedFile *file) {
    // Old metadata JSON piles up by design, and each file has been read and found to be this table's.
    if (!catalog_is_metadata_file(file->path)) survey->shares[is_metadata(survey, file)].candidates++;
}

bool survey_check_share(const Survey *survey, uint64_t max_percent, Error *err) {
    for (size_t i = 0; i < COUNT_OF(survey->shares); i++) {
        uint64_t files = survey->shares[i].files, candidates = survey->shares[i].candidates;
        if (candidates <= ORPHAN_SHARE_FLOOR_FILES || candidates * 100 <= files * max_percent) continue;
        error_set(err, CAUSE_REFUSED,
                  "%s of the %s files %s are candidates, which is more than %" PRIu64 "%%",
                  count_format(candidates).text, count_format(files).text,
                  i ? "in the metadata folder" : "among the table's data", max_percent);
        return error_hint(err, "look at them with `orphans mark --dry-run --max-share 100`; if they are "
                               "orphans, raise --max-share");
    }
    return true;
}

typedef struct {
    Survey *survey;
    OrphanPlan *plan;
} Tally;

static void add_to(FileTotal *total, const ListedFile *file) {
    total->files++;
    total->bytes += (uint64_t)file->size_bytes;
}

static bool count_file(void *context, const ListedFile *file, Error *err) {
    const Tally *tally = context;
    Survey *survey = tally->survey;
    bool is_named;
    const char *doubt;
    if (!orphan_references_judge(&survey->references, file, &is_named, &doubt, err)) return false;
    add_to(&tally->plan->listed, file);
    if (is_named) add_to(&tally->plan->referenced, file);
    if (!is_named && file->modified_ms >= survey->cutoff_ms) add_to(&tally->plan->young, file);
    arena_reset(&survey->scratch);
    if (!catalog_is_metadata_file(file->path) && !find_foreign(survey, file))
        survey->shares[is_metadata(survey, file)].files++;
    return is_named || file_list_add(survey->unnamed, file, err);
}

bool survey_take(OrphanPlan *plan, Survey *out, Error *err) {
    Table *table = plan->table;
    const Retention *retention = &plan->grounds.retention;
    *out = (Survey){.real_root = store_resolve(table->store, table->info.location, &plan->arena),
                    .cutoff_ms = MAX(retention->now_ms - retention->age_ms, 1),
                    .unnamed = file_list_new(table->env),
                    .unreadable = path_set_new(table->env)};
    const Catalog *catalog = plan->request.catalog;
    if (catalog && catalog->database_file)
        out->catalog_file = location_below(store_resolve(table->store, catalog->database_file, &plan->arena),
                                           out->real_root, &plan->arena);
    out->references = orphan_references_new(&out->listing, table->env, &plan->arena);
    return orphan_listing_take(table, &out->listing, err) && reload(table, out, err) &&
           survey_check(out->table, plan, err) && load_references(out, plan, err) &&
           file_list_each_against(out->listing.files, out->references.found, count_file, &(Tally){out, plan},
                                  err);
}

void survey_free(Survey *survey) {
    if (survey->table) survey->table->ops->close(survey->table);
    orphan_references_free(&survey->references);
    orphan_listing_free(&survey->listing);
    file_list_free(survey->unnamed);
    path_set_free(survey->unreadable);
    arena_free(&survey->scratch);
}
