#include "base/units.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"

typedef struct {
    const char *names[5];
    uint64_t factor;
} Unit;

// A lone letter is binary, as in Spark's and Java's sizes.
static const Unit size_units[] = {
    {{"", "b", "byte", "bytes"}, 1},
    {{"kib", "k"}, KIB},
    {{"mib", "m"}, MIB},
    {{"gib", "g"}, GIB},
    {{"tib", "t"}, KIB *GIB},
    {{"pib", "p"}, MIB *GIB},
    {{"kb"}, 1000},
    {{"mb"}, 1000000},
    {{"gb"}, 1000000000},
    {{"tb"}, 1000000000000},
    {{"pb"}, 1000000000000000},
    {{NULL}, 0},
};

static const Unit duration_units[] = {
    {{"ms", "millisecond", "milliseconds"}, 1},
    {{"s", "sec", "secs", "second", "seconds"}, SECOND_MS},
    {{"m", "min", "mins", "minute", "minutes"}, MINUTE_MS},
    {{"h", "hr", "hrs", "hour", "hours"}, HOUR_MS},
    {{"d", "day", "days"}, DAY_MS},
    {{"w", "week", "weeks"}, 7 * DAY_MS},
    {{NULL}, 0},
};

static const char *skip_spaces(const char *text) {
    while (isspace((uint8_t)*text)) text++;
    return text;
}

// Takes the letters at `*at`, with the spaces around them.
static Slice take_word(const char **at) {
    const char *start = skip_spaces(*at);
    size_t size = 0;
    while (isalpha((uint8_t)start[size])) size++;
    *at = skip_spaces(start + size);
    return slice_of(start, size);
}

static const Unit *find_unit(const Unit *units, Slice word) {
    for (const Unit *unit = units; unit->factor; unit++)
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i]; i++)
            if (text_is_any_case(word, unit->names[i])) return unit;
    return NULL;
}

// Takes a number such as "12" or "1.5" and its unit, and adds their product, rounded down, to `total`.
static bool add_quantity(const char **at, const Unit *units, Uint128 *total) {
    enum { DIGITS_MAX = 20 };  // Times any factor, this fits 128 bits.
    Uint128 digits = 0;
    Uint128 divisor = 1;
    int digit_count = 0;
    bool in_fraction = false;
    for (; isdigit((uint8_t) * *at) || (**at == '.' && !in_fraction); (*at)++) {
        if (**at == '.') {
            in_fraction = true;
            continue;
        }
        if (++digit_count > DIGITS_MAX) return false;
        digits = digits * 10 + (unsigned)(**at - '0');
        if (in_fraction) divisor *= 10;
    }
    const Unit *unit = find_unit(units, take_word(at));
    if (digit_count == 0 || !unit) return false;
    *total += digits * unit->factor / divisor;
    return *total <= INT64_MAX;
}

bool size_parse(const char *text, uint64_t *size_bytes, Error *err) {
    const char *at = skip_spaces(text);
    Uint128 total = 0;
    if (!add_quantity(&at, size_units, &total) || *at) {
        error_set(err, CAUSE_INVALID, "\"%s\" is not a size", text);
        return error_hint(err, "write a size like 512MiB, 2 GB or 536870912");
    }
    *size_bytes = (uint64_t)total;
    return true;
}

bool duration_parse(const char *text, int64_t *duration_ms, Error *err) {
    const char *at = text;
    if (!text_is_any_case(take_word(&at), "interval")) at = skip_spaces(text);
    Uint128 total = 0;
    do {
        if (!add_quantity(&at, duration_units, &total)) {
            error_set(err, CAUSE_INVALID, "\"%s\" is not a duration", text);
            return error_hint(err,
                              "write a number and a unit from milliseconds to weeks, like 90s, 6h or 7d");
        }
    } while (*at);
    *duration_ms = (int64_t)total;
    return true;
}

UnitText size_format(uint64_t size_bytes) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double value = (double)size_bytes;
    size_t unit = 0;
    for (; value >= 1023.95; unit++) value /= 1024;  // From there it would print as 1024.0.
    UnitText out;
    (void)snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, value, names[unit]);
    return out;
}

UnitText count_format(uint64_t count) {
    char digits[21];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    UnitText out = {{0}};
    char *at = out.text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0) *at++ = ',';
        *at++ = digits[i];
    }
    return out;
}

// The largest unit that fits, and the next smaller one unless that is zero.
static void format_two_units(uint64_t duration_ms, char *out, size_t size) {
    static const uint64_t factors[] = {DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS};
    static const char letters[] = "dhms";
    size_t unit = (size_t)(duration_ms < DAY_MS) + (duration_ms < HOUR_MS);
    int length = snprintf(out, size, "%" PRIu64 "%c", duration_ms / factors[unit], letters[unit]);
    uint64_t rest = duration_ms % factors[unit] / factors[unit + 1];
    if (rest) (void)snprintf(out + length, size - (size_t)length, " %" PRIu64 "%c", rest, letters[unit + 1]);
}

UnitText duration_format(int64_t duration_ms) {
    UnitText out = {"-"};
    char *text = out.text + (duration_ms < 0);
    size_t size = sizeof out.text - 1;
    uint64_t ms = duration_ms < 0 ? 0 - (uint64_t)duration_ms : (uint64_t)duration_ms;
    if (ms < SECOND_MS)
        (void)snprintf(text, size, "%" PRIu64 " ms", ms);
    else if (ms < MINUTE_MS)
        (void)snprintf(text, size, "%" PRIu64 ".%" PRIu64 " s", ms / 1000, ms % 1000 / 100);
    else
        format_two_units(ms, text, size);
    return out;
}
