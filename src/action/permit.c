// permit.c: what a fresh plan has in common with the one that was approved.
#include "action/guard.h"
#include "store/hadoop_checksum.h"

typedef struct {
    const Permit *permit;
    FileList *permitted, *spared;
    bool is_sequence, is_cut;
} Sieve;

static bool sift_file(void *context, const ListedFile *planned, Error *err) {
    Sieve *sieve = context;
    bool is_permitted;
    if (!path_set_has(sieve->permit->files, planned->path, &is_permitted, err)) return false;
    if (is_permitted && !sieve->is_cut) return file_list_add(sieve->permitted, planned, err);
    sieve->is_cut |= sieve->is_sequence && !hadoop_checksum_is_path(planned->path);
    ListedFile file = *planned;
    file.note = is_permitted ? GUARD_SEQUENCE_NOTE : "it is not in the plan that was approved";
    return file_list_add(sieve->spared, &file, err);
}

bool permit_sift(const Permit *permit, const FileList *files, bool is_sequence, FileList *permitted,
                 FileList *spared, Error *err) {
    Sieve sieve = {permit, permitted, spared, .is_sequence = is_sequence};
    return file_list_each(files, sift_file, &sieve, err);
}
