#include "spark/settings.h"

#include <ctype.h>

#include "base/properties.h"
#include "base/secrets.h"
#include "base/text.h"

// Spark spells keys in three ways: "fs.s3a.secret.key", "AWS_SESSION_TOKEN" and "s3.secret-access-key".
static bool names_a_secret(char *key) {
    for (char *c = key; *c; c++) *c = (char)(*c == '.' || *c == '_' ? '-' : tolower((uint8_t)*c));
    bool is_reference = strstr(key, "-secretkeyref-") || strstr(key, "-secrets-");  // To one of Kubernetes.
    return !is_reference && (property_is_secret(key) || text_ends_with(key, "secret-key"));
}

bool spark_check_word(const char *word, Error *err) {
    if (text_starts_with(word, "--conf=")) word += strlen("--conf=");
    const char *equals = strchr(word, '=');
    if (!equals || !equals[1]) return true;
    Arena scratch = {0};
    bool is_secret = names_a_secret(arena_text(&scratch, slice_of(word, (size_t)(equals - word))));
    arena_free(&scratch);
    if (!is_secret) return true;
    secret_note(equals + 1);
    return error_set(err, CAUSE_INVALID,
                     "sets a secret, which every user of the host would see in spark-submit's command line: "
                     "put it in a --properties-file");
}

bool spark_check_conf(const char *word, Error *err) {
    if (*word == '=' || !strchr(word, '=')) return error_set(err, CAUSE_INVALID, "is not KEY=VALUE");
    return spark_check_word(word, err);
}
