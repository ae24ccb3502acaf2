// equality.h: equality deletes, resolved to row positions before anything is rewritten.
//
// A row goes if a delete file that its source lists holds an equal key and has a strictly higher sequence, so
// a key that was inserted again survives. Keys are compared in the key's own types, after promotion. Null
// equals null, a null struct makes its leaves null, all NaNs are equal, and -0.0 differs from 0.0. A key
// column that a source lacks takes its fill; one that a delete file lacks is an error.
//
// The positions are found twice, by code that shares only the opening of files and the page decoder:
// equality_join.h for the engine and equality_proof.h for the proof. Each stays within one memory share, and
// spills only what does not fit. A delete file that cannot be read fails the job and blames no source.
#pragma once

#include "rewrite/job.h"

// Adds to both of the job's sets, which deletions_decode has started. If they then differ, it fails with
// CAUSE_UNPROVEN and names the source.
MUST_USE bool equality_resolve(Job *job, Error *err);
// Adds to the job's proof_deletions alone.
MUST_USE bool equality_resolve_for_proof(Job *job, Error *err);
