// faults.h: which call of a run is disturbed, and how.
//
// Each layer counts its own calls from 1. The run's list of calls has a line for each: layer, name and path.
#pragma once

#include "store/store.h"

typedef enum { LAYER_STORE, LAYER_CATALOG, LAYER_DISK, LAYER_STATE, LAYER_COUNT } Layer;

typedef enum {
    FATE_PASS,
    FATE_FAIL,    // It is not carried out.
    FATE_LOSE,    // It is carried out, and reports a failure.
    FATE_LATE,    // A commit times out, and lands when the run is over.
    FATE_RESEND,  // A commit lands, and the reply is that of a second try: a conflict.
} Fate;

// `kind` is as tests/sweep/cases.py names it. With call 0 nothing is disturbed, and every call is listed;
// otherwise only the disturbed one and the next few of its layer are. `await_rival` returns when the rival is
// done.
void faults_arm(const char *layer, const char *kind, long call, int list, void (*await_rival)(void));
// Counts a call. A crash does not return.
Fate faults_meet(Layer layer, const char *name, const char *path);
// Whether a call with this fate is answered truly; if not, sets the error.
bool faults_reply(Fate fate, const char *path, Error *err);
// The same for a commit, given what it really came to.
CommitOutcome faults_commit_reply(Fate fate, CommitOutcome outcome, const char *path, Error *err);

Store *faulty_store_new(Store *inner);
void faulty_state_install(const char *folder);  // For the databases in that folder.
void defect_choose(const char *name);
int defect_status(int status);
