#include "policy/values.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/units.h"

#define DIGITS "0123456789"
#define DURATION_MAX_MS ((int64_t)36500 * 24 * 3600 * 1000)
#define EXACT_MAX ((uint64_t)1 << 53)  // Bounds are compared as doubles.
enum { DAY_MINUTES = 24 * 60, EVERY_DAY = 0x7f };

static const char *const DAYS[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                   "Friday", "Saturday", "Sunday"};

static bool refuse(Error *err, const char *cause) {
    return error_set(err, CAUSE_INVALID, "%s", cause);
}

static bool check_no_comma(const char *text, Error *err) {
    return !strchr(text, ',') ||
           refuse(err, "has a comma, which may mark decimals or thousands: write 1.5 or 1500");
}

static bool is_bare(const char *text) {
    return *text && !text[strspn(text, DIGITS ".")];
}

bool value_duration(const char *text, int64_t *ms, Error *err) {
    if (!check_no_comma(text, err)) return false;
    if (is_bare(text)) return refuse(err, "has no unit: write 90s, 6h or 7d");
    if (!duration_parse(text, ms, err))
        return refuse(err, "is not a duration: write a number and a unit from ms to weeks, like 6h or 7d");
    return *ms <= DURATION_MAX_MS || refuse(err, "is longer than 100 years");
}

bool value_size(const char *text, uint64_t *bytes, Error *err) {
    if (!check_no_comma(text, err)) return false;
    if (!size_parse(text, bytes, err)) return refuse(err, "is not a size: write 512MiB or 2 GB");
    if (is_bare(text) && *bytes && (*bytes < MIB || strchr(text, '.')))
        return refuse(err, "has no unit: write 512MiB, or 512B if bytes are meant");
    return *bytes <= EXACT_MAX || refuse(err, "is larger than 8PiB");
}

bool value_count(const char *text, uint64_t *count, Error *err) {
    int64_t number;
    if (!check_no_comma(text, err)) return false;
    if (text[strspn(text, DIGITS)] || !text_to_int64(slice_of_text(text), &number) ||
        (uint64_t)number > EXACT_MAX)
        return refuse(err, "is not a whole number in plain digits");
    *count = (uint64_t)number;
    return *text != '0' || !text[1] || refuse(err, "starts with 0, which YAML may read as octal");
}

// Returns what follows the number and its spaces, or NULL if there is no number.
static const char *take_number(const char *text, double *number) {
    char *end;
    *number = strtod(text, &end);
    size_t size = strspn(text, DIGITS ".");
    return size && size < 20 && end == text + size ? end + strspn(end, " ") : NULL;
}

bool value_number(const char *text, double *number, Error *err) {
    const char *rest = take_number(text, number);
    return check_no_comma(text, err) && ((rest && !*rest) || refuse(err, "is not a number like 2 or 1.25"));
}

bool value_share(const char *text, double *share, Error *err) {
    if (!check_no_comma(text, err)) return false;
    if (is_bare(text)) return refuse(err, "may be a fraction or a percentage: write it with %, like 5%");
    const char *rest = take_number(text, share);
    if (!rest || strcmp(rest, "%") != 0 || *share > 100)
        return refuse(err, "is not a percentage from 0% to 100%");
    *share /= 100;
    return true;
}

bool value_flag(const char *text, bool *flag, Error *err) {
    *flag = strcasecmp(text, "true") == 0;
    return *flag || strcasecmp(text, "false") == 0 ||
           refuse(err, "is not true or false; versions of YAML disagree on yes, no, on and off");
}

bool value_choice(const char *text, const char *const *words, int *index, Error *err) {
    char choices[128] = "";
    for (*index = 0; words[*index]; ++*index) {
        if (strcasecmp(text, words[*index]) == 0) return true;
        size_t size = strlen(choices);
        (void)snprintf(choices + size, sizeof choices - size, "%s%s", size ? ", " : "", words[*index]);
    }
    return error_set(err, CAUSE_INVALID, "is not one of: %s", choices);
}

static bool take_sign(const char **at, char sign) {
    const char *next = *at + strspn(*at, " ");
    if (*next == sign) *at = next + 1;
    return *next == sign;
}

static bool take_day(const char **at, int *day) {
    const char *word = *at + strspn(*at, " ");
    size_t size = 0;
    while (isalpha((uint8_t)word[size])) size++;
    *at = word + size;
    for (*day = 0; size >= 3 && *day < 7; ++*day)
        if (strncasecmp(word, DAYS[*day], size) == 0) return true;
    return false;
}

static bool take_days(const char **at, uint8_t *days) {
    *days = 0;
    do {
        int first, last;
        if (!take_day(at, &first)) return false;
        last = first;
        if (take_sign(at, '-') && !take_day(at, &last)) return false;
        for (; first != last; first = (first + 1) % 7) *days |= (uint8_t)(1 << first);
        *days |= (uint8_t)(1 << last);
    } while (take_sign(at, ','));
    return true;
}

static bool take_time(const char **at, int *minute) {
    const char *time = *at + strspn(*at, " ");
    size_t size = strspn(time, DIGITS);
    if (size < 1 || size > 2 || time[size] != ':' || strspn(time + size + 1, DIGITS) != 2) return false;
    long minutes = strtol(time + size + 1, NULL, 10);
    *minute = (int)(strtol(time, NULL, 10) * 60 + minutes);
    *at = time + size + 3;
    return minutes < 60 && *minute <= DAY_MINUTES;
}

bool value_window(const char *text, Window *window, Error *err) {
    *window = (Window){.days = EVERY_DAY};
    int to_minute;
    if ((isalpha((uint8_t)*text) && !take_days(&text, &window->days)) ||
        !take_time(&text, &window->from_minute) || window->from_minute == DAY_MINUTES ||
        !take_sign(&text, '-') || !take_time(&text, &to_minute))
        return refuse(err, "is not a window like \"22:00-06:00\" or \"Mon-Fri,Sun 01:00-05:30\"");
    text += strspn(text, " ");
    if (*text && strcasecmp(text, "UTC") != 0) return refuse(err, "must be in UTC, on the 24-hour clock");
    window->minutes = to_minute - window->from_minute + (to_minute < window->from_minute ? DAY_MINUTES : 0);
    return window->minutes || refuse(err, "may be no time or a whole day: write 00:00-24:00 for a day");
}

const char *value_duration_text(int64_t ms, Arena *arena) {
    static const struct {
        int64_t ms;
        const char *name;
    } UNITS[] = {{DAY_MS, "d"}, {HOUR_MS, "h"}, {MINUTE_MS, "m"}, {SECOND_MS, "s"}, {1, "ms"}};
    const char *text = "";
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        int64_t count = ms / UNITS[i].ms;
        if (count)
            text = arena_printf(arena, "%s%s%" PRId64 "%s", text, *text ? " " : "", count, UNITS[i].name);
        ms %= UNITS[i].ms;
    }
    return *text ? text : "0s";
}

const char *value_size_text(uint64_t bytes, Arena *arena) {
    static const struct {
        uint64_t bytes;
        const char *name;
    } UNITS[] = {{KIB * GIB, "TiB"}, {1000000000000, "TB"}, {GIB, "GiB"},
                 {1000000000, "GB"}, {MIB, "MiB"},          {1000000, "MB"},
                 {KIB, "KiB"},       {1000, "kB"},          {1, "B"}};
    size_t unit = 0;
    while (bytes % UNITS[unit].bytes) unit++;
    return bytes ? arena_printf(arena, "%" PRIu64 "%s", bytes / UNITS[unit].bytes, UNITS[unit].name) : "0";
}

const char *value_window_text(const Window *window, Arena *arena) {
    const char *days = "";
    for (int day = 0; window->days != EVERY_DAY && day < 7; day++) {
        if (!(window->days >> day & 1)) continue;
        days = arena_printf(arena, "%s%s%.3s", days, *days ? "," : "", DAYS[day]);
        int first = day;
        while (window->days >> (day + 1) & 1) day++;
        if (day > first) days = arena_printf(arena, "%s-%.3s", days, DAYS[day]);
    }
    int from = window->from_minute, to = from + window->minutes;
    if (to > DAY_MINUTES) to -= DAY_MINUTES;
    return arena_printf(arena, "%s%s%02d:%02d-%02d:%02d", days, *days ? " " : "", from / 60, from % 60,
                        to / 60, to % 60);
}

const char *value_list_text(TextList texts, Arena *arena) {
    size_t size = 1;
    for (size_t i = 0; i < texts.count; i++) size += strlen(texts.items[i]) + 2;
    char *text = ARENA_NEW(arena, char, size), *end = text;
    for (size_t i = 0; i < texts.count; i++) end = stpcpy(stpcpy(end, i ? ", " : ""), texts.items[i]);
    return text;
}
