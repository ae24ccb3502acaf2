#include "faults.h"

#include <signal.h>
#include <stdio.h>

#define CALLS_LISTED_AFTER 12

static const char *const LAYER_NAMES[] = {"store", "catalog", "disk", "state"};

static struct {
    const char *layer, *kind;
    long call;
    int list;
    void (*await_rival)(void);
    atomic_long counts[LAYER_COUNT];
} plan;

void faults_arm(const char *layer, const char *kind, long call, int list, void (*await_rival)(void)) {
    plan.layer = layer;
    plan.kind = kind;
    plan.call = call;
    plan.list = list;
    plan.await_rival = await_rival;
}

static bool is_kind(const char *kind) {
    return strcmp(plan.kind, kind) == 0;
}

Fate faults_meet(Layer layer, const char *name, const char *path) {
    long number = ++plan.counts[layer];
    bool is_reached = plan.call && strcmp(plan.layer, LAYER_NAMES[layer]) == 0 && number >= plan.call;
    bool is_listed = !plan.call || (is_reached && number - plan.call <= CALLS_LISTED_AFTER);
    if (is_listed) (void)dprintf(plan.list, "%s\t%s\t%s\n", LAYER_NAMES[layer], name, path);
    if (!is_reached) return FATE_PASS;
    if (is_kind("outage")) return FATE_FAIL;
    if (is_kind("silence")) return FATE_LOSE;
    if (number > plan.call) return FATE_PASS;
    if (is_kind("fail")) return FATE_FAIL;
    if (is_kind("lost")) return FATE_LOSE;
    if (is_kind("late")) return FATE_LATE;
    if (is_kind("resent")) return FATE_RESEND;
    if (is_kind("crash")) (void)raise(SIGKILL);
    plan.await_rival();
    return FATE_PASS;
}

bool faults_reply(Fate fate, const char *path, Error *err) {
    return fate == FATE_PASS || error_set(err, CAUSE_STORAGE, "%s: injected fault", path);
}

CommitOutcome faults_commit_reply(Fate fate, CommitOutcome outcome, const char *path, Error *err) {
    if (faults_reply(fate, path, err)) return outcome;
    if (fate == FATE_FAIL) return COMMIT_REJECTED;
    err->cause = fate == FATE_RESEND ? CAUSE_CONFLICT : CAUSE_COMMIT_UNKNOWN;
    return fate == FATE_RESEND ? COMMIT_REJECTED : COMMIT_UNKNOWN;
}
