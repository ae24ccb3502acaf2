// arguments.h: the options of every command, and their parser.
//
// Options may stand anywhere, as `--name value` or `--name=value`. `--` ends them. Of a repeated option the
// last counts, unless it is a list.
#pragma once

#include "spark/settings.h"

typedef struct Command Command;

// A command takes whole sets of options.
typedef enum {
    OPTIONS_GENERAL = 1 << 0,
    OPTIONS_TABLE = 1 << 1,
    OPTIONS_COPY = 1 << 2,
    OPTIONS_AT = 1 << 3,
    OPTIONS_FILES = 1 << 4,
    OPTIONS_TARGET = 1 << 5,
    OPTIONS_COMPACT = 1 << 6,
    OPTIONS_ALONE = 1 << 7,  // Without a command.
    OPTIONS_MANIFESTS = 1 << 8,
    OPTIONS_CHECKPOINT = 1 << 9,
    OPTIONS_RETENTION = 1 << 10,
    OPTIONS_SHORT = 1 << 11,
    OPTIONS_SHARED = 1 << 12,
    OPTIONS_MARK = 1 << 13,
    OPTIONS_SWEEP = 1 << 14,
    OPTIONS_CSV = 1 << 15,
    OPTIONS_ACQUIRE = 1 << 16,
    OPTIONS_TTL = 1 << 17,
    OPTIONS_SELECT = 1 << 18,
    OPTIONS_DECIDE = 1 << 19,
    OPTIONS_LEDGER = 1 << 20,
    OPTIONS_MAX_SHARE = 1 << 21,
    OPTIONS_PAGE = 1 << 24,
    OPTIONS_SERVER = 1 << 25,
    OPTIONS_RUN = 1 << 26,
    OPTIONS_SERVE = 1 << 27,
    OPTIONS_PAUSE = 1 << 28,
    OPTIONS_INSPECT = 1 << 29,
    OPTIONS_REPORT = 1 << 30,
} OptionSet;

// Zero is a duration like any other.
typedef struct {
    bool is_given;
    int64_t ms;
} GivenDuration;

// What was not given is zero.
typedef struct {
    const Command *command;  // NULL only with `help` or `version`.
    const char *family;      // With `help` and no command: the first word of several commands, or NULL.
    const char *table;
    TextList operands;  // Those after the command's name and the table.
    size_t words_after_dashes;

    bool help, version, json, dry_run, yes, assume_safe_writers;
    uint64_t threads, memory_bytes;
    uint64_t io_bytes_per_second, requests_per_second, commits_per_minute;
    const char *spill_dir, *state, *config;
    uint64_t config_fd;

    const char *catalog, *catalog_name;
    TextList properties, prefix_maps;  // Each holds a "=".
    const char *at, *branch;
    bool files;

    bool check, record, reset_baseline;
    GivenDuration since;
    const char *by, *listen;

    uint64_t target_bytes, max_bytes, max_partitions, min_input_files;
    GivenDuration max_time;
    bool active_only;
    const char *where, *codec, *sort, *zorder, *executor;
    SparkSettings spark;  // But for its wait.
    GivenDuration spark_wait;

    bool compact_log, force;

    GivenDuration older_than, marker_retention;
    uint64_t retain_last;
    bool allow_short_retention;
    TextList shared_with;

    GivenDuration min_age, grace;
    const char *max_share;
    bool csv;

    bool reader, writer;
    const char *holder, *prefix;
    GivenDuration ttl, wait;

    const char *match, *tier, *owner, *action, *reason, *file;
    bool all, changes;
    uint64_t limit, offset;

    const char *server, *decided_by;
    bool transcript;
    uint64_t transcript_columns;
} Arguments;

typedef enum {
    VALUE_NONE,      // Sets a bool.
    VALUE_TEXT,      // A const char *.
    VALUE_PAIR,      // Adds to a TextList.
    VALUE_SIZE,      // A uint64_t above zero.
    VALUE_COUNT,     // The same, without a unit.
    VALUE_TEXTS,     // Adds to a TextList.
    VALUE_DURATION,  // A GivenDuration.
} ValueKind;

typedef struct {
    const char *name;  // Without its dashes.
    OptionSet set;
    ValueKind kind;
    size_t offset;  // In Arguments.
    const char *value_name;
    const char *help;  // NULL for one that only the service gives, to the commands that it runs.
} Option;

extern const Option OPTIONS[];
extern const size_t OPTION_COUNT;

// `words` excludes the program's name, and is borrowed. Even after a failure, `json` is right and `command`
// is set if one was named. What dredge does not implement fails with CAUSE_UNSUPPORTED, the rest with
// CAUSE_INVALID.
MUST_USE bool arguments_parse(const char *const *words, size_t count, Arena *arena, Arguments *out,
                              Error *err);
