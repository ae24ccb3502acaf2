// gate.h: asking whether a plan that deletes may be applied.
#pragma once

#include "action/deletion.h"
#include "cli/session.h"
#include "state/approvals.h"

// Puts a plan before whoever decides. If it fails, nothing is asked or stored.
typedef bool PlanShower(Session *session, const void *plan, Error *err);

// Permits the proposal with --yes, or the stored plan that was approved under the same policy. Otherwise it
// calls `show` and asks; "no" fails with CAUSE_CANCELLED. With no terminal it calls `show`, stores the
// proposal unless one is pending, adds `approval_id` to the JSON report, and fails with CAUSE_UNAPPROVED.
//
// Under a configuration the action's mode decides instead: `auto` permits the proposal, unless a retention
// may have been shortened; `approve` permits one under auto-below, never asks, and heeds no --yes.
//
// When it asks, `show` finds no JSON document in the session, and session->out is the terminal.
MUST_USE bool gate_pass(Session *session, const Proposal *proposal, PlanShower *show, const void *plan,
                        Permit *out, Error *err);
// An action that destroys nothing comes to the gate only if this holds. Its proposal needs only a policy and
// the files that it would replace, if any. `out` may be NULL.
bool gate_wants_approval(const Session *session);
MUST_USE bool gate_pass_harmless(Session *session, const Proposal *proposal, PlanShower *show,
                                 const void *plan, Permit *out, Error *err);
void permit_free(Permit *permit);  // Also after a failure.

// The question alone, as gate_pass asks it, and whether there is a terminal to ask at.
MUST_USE bool gate_ask(Session *session, PlanShower *show, const void *plan, Error *err);
bool gate_can_ask(void);
