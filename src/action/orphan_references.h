// orphan_references.h: which files of a listing are named by metadata, and proof that the two spell alike.
#pragma once

#include "action/orphan_listing.h"

typedef struct {
    const OrphanListing *listing;
    PathSet *found;  // Needed files that the listing has under the same path.
    // Of the other needed files:
    PathSet *names, *identities;
    PathSet *overlooked;  // The identities of those that the listing should have found.
    // From the path of a listed file that is needed though no version names it, to the reason.
    Map kept_for;
    TextList sample;
    Arena *arena, scratch;
} OrphanReferences;

// The sample lives in `arena`.
OrphanReferences orphan_references_new(const OrphanListing *listing, Env *env, Arena *arena);
void orphan_references_free(OrphanReferences *references);  // Accepts a zeroed one.

// Adds what `source` needs, which is `table` or a neighbour. Fails with CAUSE_REFUSED if a live file is
// missing, or if a listed path is named under another scheme or authority.
MUST_USE bool orphan_references_add(OrphanReferences *references, Table *table, Table *source,
                                    const Retention *retention, Error *err);

// For a listed file. `doubt` is why it must stay though it is not named, or NULL. Fails with CAUSE_REFUSED if
// it is a live file that the listing spells in another way.
MUST_USE bool orphan_references_judge(OrphanReferences *references, const ListedFile *file, bool *is_named,
                                      const char **doubt, Error *err);
