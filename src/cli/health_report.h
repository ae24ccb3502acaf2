// health_report.h: a table's indicators, objectives and diagnoses, as text or JSON.
#pragma once

#include "action/health.h"
#include "cli/session.h"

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
