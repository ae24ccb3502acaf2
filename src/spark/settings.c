#include "spark/settings.h"

#include <ctype.h>

#include "base/properties.h"
#include "base/secrets.h"
#include "base/text.h"

// Spark spells keys in three ways: "fs.s3a.secret.key", "AWS_SESSION_TOKEN" and "s3.secret-access-key".
static bool names_a_secret(char *key) {
    for (char *c = key; *c; c++) *c = (char)(*c == '.' || *c == '_' ? '-' : tolower((uint8_t)*c));
    bool is_reference = strstr(key, "-secretkeyref-") || strstr(key, "-secrets-");  // To one of Kubernetes.
    return !is_reference && (property_is_secret(key) || text_ends_with(key, "secret-key") ||
                             text_ends_with(key, "sse-key") || text_ends_with(key, "encryption-key"));
}

// A value may hold settings of its own, as Java's options and a URL's parameters do.
static bool note_secrets(const char *word) {
    Arena scratch = {0};
    bool has_secret = false;
    for (const char *key = word, *end; *key; key = end + (*end != 0)) {
        end = key + strcspn(key, "= ");
        if (*end != '=' || !end[1] ||
            !names_a_secret(arena_text(&scratch, slice_of(key, (size_t)(end - key)))))
            continue;
        secret_note(end + 1);
        has_secret = true;
    }
    arena_free(&scratch);
    return has_secret;
}

bool spark_check_word(const char *word, Error *err) {
    if (!note_secrets(word)) return true;
    return error_set(err, CAUSE_INVALID,
                     "sets a secret, which every user of the host would see in spark-submit's command line: "
                     "put it in a --properties-file");
}

bool spark_check_conf(const char *word, Error *err) {
    if (*word == '=' || !strchr(word, '=')) return error_set(err, CAUSE_INVALID, "is not KEY=VALUE");
    return spark_check_word(word, err);
}
