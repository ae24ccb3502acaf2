// keys.h: the keys of a profile. Parsing, bounds, explanations and differences all go by this one table.
#pragma once

#include "base/error.h"
#include "policy/profile.h"

typedef enum {
    KEY_DURATION,
    KEY_SIZE,
    KEY_COUNT,
    KEY_PRIORITY,
    KEY_NUMBER,
    KEY_SHARE,
    KEY_FLAG,
    KEY_MODE,  // The last of those that have an order.
    KEY_WRITES,
    KEY_EXECUTOR,
    KEY_TEXT,
    KEY_FILE,     // A local path.
    KEY_PROGRAM,  // The same, or a bare name.
    KEY_FILTER,
    KEY_NAMES,  // The first of the lists.
    KEY_TABLES,
    KEY_PATHS,  // Patterns for paths within a table's folder.
    KEY_SPARK_CONF,
    KEY_SPARK_ARGS,
    KEY_WINDOWS,
} KeyKind;

// Which way a value goes to promise less or to risk more.
typedef enum { LOOSER_IF_LOWER = -1, LOOSER_NEVER, LOOSER_IF_HIGHER } Looser;

// How far an override may go where the tier states no bounds.
typedef enum {
    LEEWAY_ANY,
    LEEWAY_NEAR,       // From a quarter of the tier's value to four times it.
    LEEWAY_FILE_SIZE,  // From 16MiB to 4GiB.
    LEEWAY_STRICTER,
} Leeway;

typedef struct {
    const char *name;  // "snapshot-retention"; in a group "modes.expire".
    KeyKind kind;
    size_t offset;  // In Profile.
    Looser looser;
    Leeway leeway;
    double least;  // That makes sense at all.
} Key;

enum { PROFILE_KEY_COUNT = 52 };
extern const Key PROFILE_KEYS[PROFILE_KEY_COUNT];
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name that it declares.
#define EACH_KEY(key) for (const Key *key = PROFILE_KEYS; key < PROFILE_KEYS + PROFILE_KEY_COUNT; key++)

const Key *key_find(const char *name);  // NULL if there is none.
static inline size_t key_index(const Key *key) {
    return (size_t)(key - PROFILE_KEYS);
}

// Sets the value or, to a list, adds one. It borrows `text`, and fails as values.h does.
MUST_USE bool key_parse(const Key *key, const char *text, Profile *profile, Arena *arena, Error *err);
void key_clear(const Key *key, Profile *profile);
const char *key_text(const Key *key, const Profile *profile, Arena *arena);  // Empty for no text or list.

// For the kinds that have an order.
double key_number(const Key *key, const Profile *profile);
void key_set_number(const Key *key, Profile *profile, double number);
const char *key_number_text(const Key *key, double number, Arena *arena);
bool key_is_looser(const Key *key, double number, double than);

// A fingerprint, in hexadecimal.
typedef struct {
    char text[13];
} Stamp;

Stamp stamp_of_text(const char *text);
// Of the tier's name and every key's value; not of the owner.
Stamp profile_fingerprint(const Profile *profile);

const char *mode_name(Mode mode);
// The least age of an orphan: the longest job, one retry of it, and a day for approval, recovery and clocks.
int64_t profile_orphan_age_ms(const Profile *profile);
