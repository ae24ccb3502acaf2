// deletion_screen.c: what the guard would say to each file of a plan.
#include <limits.h>

#include "action/guard.h"
#include "store/hadoop_checksum.h"

typedef struct {
    Env *env;
    Guard *guard;
    Screening *out;
    PathSet *seen;
    StatQueue looks;
    Arena scratch;
    bool is_sequence, is_cut;
} Sorter;

static bool file_away(const Sorter *sorter, const ListedFile *file, Verdict verdict, Error *err) {
    FileList *const lists[] = {
        [VERDICT_GOES] = sorter->out->going,
        [VERDICT_SPARED] = sorter->out->spared,
        [VERDICT_GONE] = sorter->out->gone,
    };
    return file_list_add(lists[verdict], file, err);
}

static bool add_checksum(Sorter *sorter, const char *path, Error *err) {
    arena_reset(&sorter->scratch);
    ListedFile checksum = {.path = hadoop_checksum_path(path, &sorter->scratch), .kind = FILE_CHECKSUM};
    // Only Hadoop's local file system writes them, and no name is longer than NAME_MAX.
    if (!path_local(path) || strlen(path_name(checksum.path)) > NAME_MAX) return true;
    Verdict verdict;
    if (!guard_judge(sorter->guard, &checksum, NULL, true, &verdict, err)) return false;
    return verdict == VERDICT_GONE || (path_set_add(sorter->seen, checksum.path, NULL, err) &&
                                       file_away(sorter, &checksum, verdict, err));
}

static bool sort_file(void *context, const ListedFile *planned, const StoreItem *seen, Error *err) {
    Sorter *sorter = context;
    ListedFile file = *planned;
    bool is_new;
    if (!env_check_cancelled(sorter->env, err) || !path_set_add(sorter->seen, file.path, &is_new, err))
        return false;
    if (!is_new) return true;
    Verdict verdict;
    if (!guard_judge(sorter->guard, &file, seen, false, &verdict, err)) return false;
    if (hadoop_checksum_is_path(file.path)) return file_away(sorter, &file, verdict, err);
    if (sorter->is_cut && verdict == VERDICT_GOES) {
        verdict = VERDICT_SPARED;
        file.note = GUARD_SEQUENCE_NOTE;
    }
    sorter->is_cut |= sorter->is_sequence && verdict == VERDICT_SPARED;
    return file_away(sorter, &file, verdict, err) &&
           (verdict != VERDICT_GOES || add_checksum(sorter, file.path, err));
}

// On a disk the guard looks for itself, once it knows that no link is on the way.
static bool offer(Sorter *sorter, const ListedFile *file, Error *err) {
    if (path_is_remote(file->path)) return stat_queue_add(&sorter->looks, file, err);
    return stat_queue_flush(&sorter->looks, err) && sort_file(sorter, file, NULL, err);
}

static bool sort_unless_checksum(void *context, const ListedFile *file, Error *err) {
    return hadoop_checksum_is_path(file->path) || offer(context, file, err);
}

static bool sort_if_checksum(void *context, const ListedFile *file, Error *err) {
    return !hadoop_checksum_is_path(file->path) || offer(context, file, err);
}

bool deletion_screen(Table *table, const Grounds *grounds, const FileList *files, bool is_sequence,
                     Screening *out, Error *err) {
    if (!file_list_total(files).files) return true;
    Sorter sorter = {
        .env = table->env, .out = out, .seen = path_set_new(table->env), .is_sequence = is_sequence};
    sorter.looks = (StatQueue){.store = table->store, .visit = sort_file, .context = &sorter};
    // Orphans come from a listing, during which old files may have been imported. Other plans come from the
    // version that is open. Checksums are sorted last, when it is known which went with their files.
    bool ok = guard_open(table, grounds, grounds->cleanup == CLEANUP_ORPHANS, NULL, &sorter.guard, err) &&
              file_list_each(files, sort_unless_checksum, &sorter, err) &&
              file_list_each(files, sort_if_checksum, &sorter, err) && stat_queue_flush(&sorter.looks, err);
    stat_queue_free(&sorter.looks);
    guard_close(sorter.guard);
    path_set_free(sorter.seen);
    arena_free(&sorter.scratch);
    return ok;
}
