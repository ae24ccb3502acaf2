#include "spark/submit.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/secrets.h"
#include "base/text.h"

#define TAIL_BYTES (64 * KIB)
enum { LAST_WORDS_CHARACTERS_MAX = 600 };

static const char *program_of(const SparkSettings *settings, Arena *arena) {
    const char *home = getenv("SPARK_HOME");
    if (settings->submit) return settings->submit;
    return home && *home ? arena_printf(arena, "%s/bin/spark-submit", home) : "spark-submit";
}

// As a value, an option's value or a URL's password. A weak one may also be a part of any name or path.
static bool holds_known_secret(const char *text, Arena *arena) {
    static const char BORDERS[] = "=:@&,; \t\n\"'";  // strchr finds the final NUL too.
    char *scrubbed = arena_strdup(arena, text);
    secrets_scrub(scrubbed);
    if (strcmp(scrubbed, text) == 0) return false;
    for (const char *mask = strstr(scrubbed, "***"); mask; mask = strstr(mask + 1, "***"))
        if ((mask == scrubbed || strchr(BORDERS, mask[-1])) && strchr(BORDERS, mask[strlen("***")]))
            return true;
    return false;
}

// Spark would copy AWS's variables into its Hadoop configuration, and with that to the UI and the cluster.
static bool is_withheld(const char *variable, Arena *arena) {
    static const char *const NAMES[] = {
        "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_SESSION_TOKEN=", "DREDGE_", "PYICEBERG_"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        if (text_starts_with(variable, NAMES[i])) return true;
    const char *equals = strchr(variable, '=');
    return equals && holds_known_secret(equals + 1, arena);
}

static const char *const *environment_without_secrets(Arena *arena) {
    TextList kept = {0};
    for (char **variable = environ; *variable; variable++)
        if (!is_withheld(*variable, arena)) LIST_PUSH(arena, &kept, *variable);
    LIST_PUSH(arena, &kept, NULL);
    return kept.items;
}

static bool check_word(const char *before, const char *word, Arena *arena, Error *err) {
    if (holds_known_secret(word, arena)) {
        error_set(err, CAUSE_INVALID, "%s would put a secret of dredge's in spark-submit's command line",
                  word);
        return error_hint(err, "leave it out: dredge hands its workers their keys");
    }
    if (strcmp(word, "--deploy-mode=cluster") != 0 && !text_ends_with(word, "deployMode=cluster") &&
        (strcmp(before, "--deploy-mode") != 0 || strcmp(word, "cluster") != 0))
        return true;
    error_set(err, CAUSE_INVALID,
              "Spark's driver must run beside dredge, so the deploy mode cannot be cluster");
    return error_hint(err, "leave the deploy mode out");
}

static void add_option(TextList *words, const char *name, const char *value, Arena *arena) {
    LIST_PUSH(arena, words, name);
    LIST_PUSH(arena, words, value);
}

bool submit_prepare(const SparkSettings *settings, const char *name, const char *driver_path, Arena *arena,
                    Submission *out, Error *err) {
    TextList words = {0};
    LIST_PUSH(arena, &words, program_of(settings, arena));
    add_option(&words, "--name", name, arena);
    add_option(&words, "--deploy-mode", "client", arena);
    size_t first_given = words.count;
    for (size_t i = 0; i < settings->args.count; i++) LIST_PUSH(arena, &words, settings->args.items[i]);
    if (settings->master) add_option(&words, "--master", settings->master, arena);
    for (size_t i = 0; i < settings->conf.count; i++)
        add_option(&words, "--conf", settings->conf.items[i], arena);
    for (size_t i = first_given; i < words.count; i++)
        if (!check_word(words.items[i - 1], words.items[i], arena, err)) return false;
    LIST_PUSH(arena, &words, driver_path);
    LIST_PUSH(arena, &words, NULL);
    *out = (Submission){words.items, environment_without_secrets(arena)};
    return true;
}

// The last line that speaks of an error and is no part of a stack or a usage text, or else the very last.
const char *submit_last_words(int log, uint64_t offset, Arena *arena) {
    struct stat file;
    if (fstat(log, &file) == 0 && (uint64_t)file.st_size > offset + TAIL_BYTES)
        offset = (uint64_t)file.st_size - TAIL_BYTES;
    char *tail = ARENA_NEW(arena, char, TAIL_BYTES + 1), *rest = NULL;
    size_t got;
    if (!descriptor_read(log, offset, tail, TAIL_BYTES, &got)) return "";
    secrets_scrub(tail);
    const char *last = "", *telling = NULL;
    for (const char *line = strtok_r(tail, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        if (isspace((uint8_t)*line)) continue;
        last = line;
        if (strstr(line, "Exception") || strcasestr(line, "error")) telling = line;
    }
    return arena_text(arena, utf8_prefix(slice_of_text(telling ? telling : last), LAST_WORDS_CHARACTERS_MAX));
}
