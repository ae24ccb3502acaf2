// api_guard.h: whether a request may go on, judged from its line and headers alone.
//
// A1. With tokens configured, each route but the open ones needs one of its role. Without, only this host is
//     served.
// A2. A page of another web origin can neither read a reply nor bring about a change, even through a name
//     that it has pointed at this host. It can only send its user to the console.
#pragma once

#include "service/api_request.h"

// Sets the request's route and caller. A browser's preflight gets its reply here, and no route.
MUST_USE bool guard_admit(ApiRequest *request, Error *err);
