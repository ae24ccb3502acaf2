// health_report.h: a table's indicators, objectives and diagnoses, as `inspect` asks for them and shows them.
#pragma once

#include "action/health.h"
#include "cli/session.h"

// The open table's or, without a configuration, that of the default tier.
const Profile *health_profile(const Session *session);
// Checks the options, and opens the state if the sample is to be recorded or there is a state file already.
MUST_USE bool health_prepare(Session *session, Error *err);
// For the session's table, as its arguments and profile ask. The result lives in `arena`.
MUST_USE bool health_of_session(Session *session, Arena *arena, Health *out, Error *err);
// For --check: says on standard error what is breached, and sets the exit status.
void health_fail_check(Session *session, const char *what);
// "small-file debt, history"; NULL if none is breached.
const char *health_breaches(const Sample *sample, const Promises *promises, Arena *arena);

// As the keys "indicators", "objectives" and "diagnoses" of the open object.
void health_write(Document *json, const Health *health, Arena *arena);
void health_write_diagnoses(Document *json, Diagnoses diagnoses);
void health_print_indicators(Session *session, const Sample *sample);
void health_print_objectives(Session *session, const Health *health);

// "99.95%" and "1h 12m", or "-" for both if no time was observed.
const char *attainment_text(const Attainment *attainment, Arena *arena);
const char *budget_left_text(const Attainment *attainment, Arena *arena);
// The members of a JSON object that has no fractions, as keys of the open one. Puts `object`.
void document_take_members(Document *json, json_object *object);
