// route_control.h: the jobs that run and the pauses in force, as replies show them.
#pragma once

#include "service/api_request.h"

// Sets `jobs` and `pauses`: those of one table, with its `last_jobs`, or of the service if `table` is NULL.
void control_encode(ApiRequest *request, const char *table, json_object *body);
