// route_console.c: the console's page and files. They hold no data, so they need no token.
#include "base/text.h"
#include "service/api_request.h"

#define PAGE "index.html"
// Trusted types, with no policy to make any, turn every way from text to markup or script into an error.
#define PAGE_POLICY                                                                                          \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "          \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; "      \
    "trusted-types 'none'"

// web/ and Chart.js, as the build has spelled them out. Each ends with a NUL.
static const struct {
    const char *name;
    const uint8_t *text;
} FILES[] = {
#include <console_files.inc>
};

static const char *type_of(const char *name) {
    if (text_ends_with(name, ".js")) return "text/javascript; charset=utf-8";
    if (text_ends_with(name, ".css")) return "text/css; charset=utf-8";
    return text_ends_with(name, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

bool route_console(ApiRequest *request, Error *err) {
    bool is_page = !request->segments.operand;
    const char *name = is_page ? PAGE : request->segments.operand;
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        // The page names its files from the root, and so works nowhere else.
        if (strcmp(FILES[i].name, name) != 0 || is_page != (strcmp(name, PAGE) == 0)) continue;
        buffer_append(&request->reply, slice_of_text((const char *)FILES[i].text));
        request->reply_type = type_of(name);
        if (!is_page) return true;
        request->reply_policy = PAGE_POLICY;
        request_add_reply_header(request, "X-Frame-Options", "DENY");
        request_add_reply_header(request, "Cross-Origin-Opener-Policy", "same-origin");
        request_add_reply_header(request, "Referrer-Policy", "same-origin");
        return true;
    }
    return error_set(err, CAUSE_NOT_FOUND, "the console has no file %.200s", name);
}
