#include "cli/arguments.h"

#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"

#define OPTIONS_HINT "dredge COMMAND --help lists the options"
#define AT(member) offsetof(Arguments, member)

const Option OPTIONS[] = {
    {"at", OPTIONS_AT, VALUE_TEXT, AT(at), "VERSION",
     "a Delta version, or an Iceberg snapshot id, tag or branch"},
    {"files", OPTIONS_FILES, VALUE_NONE, AT(files), NULL, "only check that every retained file exists"},
    {"check", OPTIONS_INSPECT, VALUE_NONE, AT(check), NULL, "exit with status 6 if an objective is breached"},
    {"record", OPTIONS_INSPECT, VALUE_NONE, AT(record), NULL, "store the sample in the state file"},
    {"reset-baseline", OPTIONS_INSPECT, VALUE_NONE, AT(reset_baseline), NULL,
     "record, and learn the planning baseline anew"},
    {"partitions", OPTIONS_INSPECT, VALUE_COUNT, AT(max_partitions), "N",
     "list this many of the worst partitions (default: 10)"},
    {"since", OPTIONS_REPORT, VALUE_DURATION, AT(since), "DURATION",
     "from the start of the day that long ago (default: 30d)"},
    {"by", OPTIONS_REPORT, VALUE_TEXT, AT(by), "WHAT", "tier (the default), owner or table"},
    {"target-size", OPTIONS_TARGET, VALUE_SIZE, AT(target_bytes), "SIZE",
     "of a data file (default: the table's, else 512MiB)"},
    {"branch", OPTIONS_TARGET, VALUE_TEXT, AT(branch), "NAME", "an Iceberg branch other than main"},
    {"where", OPTIONS_COMPACT, VALUE_TEXT, AT(where), "FILTER", "only the partitions that match"},
    {"max-bytes", OPTIONS_COMPACT, VALUE_SIZE, AT(max_bytes), "SIZE",
     "rewrite at most this much in this run"},
    {"max-partitions", OPTIONS_COMPACT, VALUE_COUNT, AT(max_partitions), "N",
     "rewrite at most this many partitions, hot ones first"},
    {"max-time", OPTIONS_COMPACT, VALUE_DURATION, AT(max_time), "DURATION",
     "start no further group after this long"},
    {"active-only", OPTIONS_COMPACT, VALUE_NONE, AT(active_only), NULL,
     "leave out partitions that nobody writes or queries"},
    {"min-input-files", OPTIONS_COMPACT, VALUE_COUNT, AT(min_input_files), "N",
     "small files that make a partition due (default: 5)"},
    {"codec", OPTIONS_COMPACT, VALUE_TEXT, AT(codec), "NAME",
     "snappy, zstd, gzip, lz4, lz4_raw, brotli or none"},
    {"sort", OPTIONS_COMPACT, VALUE_TEXT, AT(sort), "COLUMNS",
     "sort whole partitions: \"a, b desc nulls last\""},
    {"zorder", OPTIONS_COMPACT, VALUE_TEXT, AT(zorder), "COLUMNS", "z-order whole partitions: \"a, b\""},
    {"executor", OPTIONS_COMPACT, VALUE_TEXT, AT(executor), "local|spark",
     "where the rewriting runs (default: the tier's, else local)"},
    {"spark-submit", OPTIONS_COMPACT, VALUE_TEXT, AT(spark.submit), "FILE",
     "default: that of $SPARK_HOME, else of $PATH"},
    {"spark-master", OPTIONS_COMPACT, VALUE_TEXT, AT(spark.master), "URL", "default: Spark's own"},
    {"spark-conf", OPTIONS_COMPACT, VALUE_PAIR, AT(spark.conf), "KEY=VALUE", "a Spark property; repeatable"},
    {"spark-arg", OPTIONS_COMPACT, VALUE_TEXTS, AT(spark.args), "WORD",
     "for spark-submit, as in --spark-arg=--queue=etl; repeatable"},
    {"spark-min-bytes", OPTIONS_COMPACT, VALUE_SIZE, AT(spark.min_bytes), "SIZE",
     "rewrite less than this here, without a job"},
    {"spark-worker-memory", OPTIONS_COMPACT, VALUE_SIZE, AT(spark.worker_memory_bytes), "SIZE",
     "for each task (default: 1GiB)"},
    {"spark-own-credentials", OPTIONS_COMPACT, VALUE_NONE, AT(spark.uses_own_credentials), NULL,
     "send no keys: the workers have their own"},
    {"spark-wait", OPTIONS_COMPACT, VALUE_DURATION, AT(spark_wait), "DURATION",
     "give up if Spark runs no task for this long (default: 10m)"},
    {"spark-log", OPTIONS_COMPACT, VALUE_TEXT, AT(spark.log), "FILE",
     "add what spark-submit prints to this file"},

    // An option may have a further row with other help, for other commands. The first one parses it.
    {"target-size", OPTIONS_MANIFESTS, VALUE_SIZE, AT(target_bytes), "SIZE",
     "of a manifest (default: the table's, else 8MiB)"},
    {"branch", OPTIONS_MANIFESTS, VALUE_TEXT, AT(branch), "NAME", "a branch other than main"},

    {"compact-log", OPTIONS_CHECKPOINT, VALUE_NONE, AT(compact_log), NULL, "write a compacted log instead"},
    {"force", OPTIONS_CHECKPOINT, VALUE_NONE, AT(force), NULL, "even if the table's interval has not passed"},

    {"older-than", OPTIONS_RETENTION, VALUE_DURATION, AT(older_than), "DURATION",
     "keep what is younger (default: the table's retention)"},
    {"retain-last", OPTIONS_RETENTION, VALUE_COUNT, AT(retain_last), "N",
     "keep this many versions, whatever their age"},
    {"writer-marker-retention", OPTIONS_RETENTION, VALUE_DURATION, AT(marker_retention), "DURATION",
     "how long a stopped streaming writer holds history (default: 14d)"},

    {"min-age", OPTIONS_MARK, VALUE_DURATION, AT(min_age), "DURATION",
     "only files at least this old (default: 3d, or Delta's retention)"},
    {"grace", OPTIONS_SWEEP, VALUE_DURATION, AT(grace), "DURATION",
     "only files marked at least this long ago (default: the profile's, 24h)"},
    {"max-share", OPTIONS_MAX_SHARE, VALUE_TEXT, AT(max_share), "PERCENT",
     "refuse if more of the files are candidates (default: 50)"},
    {"csv", OPTIONS_CSV, VALUE_NONE, AT(csv), NULL, "print CSV"},

    {"allow-short-retention", OPTIONS_SHORT, VALUE_NONE, AT(allow_short_retention), NULL,
     "accept an age or count below the table's own"},
    {"shared-with", OPTIONS_SHARED, VALUE_TEXTS, AT(shared_with), "TABLE",
     "another table with files in this one's folder; repeatable"},

    {"reader", OPTIONS_ACQUIRE, VALUE_NONE, AT(reader), NULL, "keep one version readable"},
    {"writer", OPTIONS_ACQUIRE, VALUE_NONE, AT(writer), NULL, "keep uncommitted files from being swept"},
    {"holder", OPTIONS_ACQUIRE, VALUE_TEXT, AT(holder), "NAME", "who holds the lease"},
    {"prefix", OPTIONS_ACQUIRE, VALUE_TEXT, AT(prefix), "FOLDER",
     "the only folder of the table that a writer writes to"},
    {"wait", OPTIONS_ACQUIRE, VALUE_DURATION, AT(wait), "DURATION", "for a deletion to end (default: 10s)"},
    {"ttl", OPTIONS_TTL, VALUE_DURATION, AT(ttl), "DURATION",
     "how long the lease lasts unless renewed: 1s to 90d"},

    {"match", OPTIONS_SELECT | OPTIONS_REPORT | OPTIONS_RUN, VALUE_TEXT, AT(match), "PATTERN",
     "only tables whose name or location matches"},
    {"tier", OPTIONS_SELECT | OPTIONS_REPORT | OPTIONS_RUN, VALUE_TEXT, AT(tier), "NAME",
     "only tables of this tier"},
    {"owner", OPTIONS_SELECT | OPTIONS_REPORT | OPTIONS_RUN, VALUE_TEXT, AT(owner), "NAME",
     "only tables of this owner"},
    {"action", OPTIONS_SELECT, VALUE_TEXT, AT(action), "NAME", "only this action"},
    {"all", OPTIONS_SELECT, VALUE_NONE, AT(all), NULL, "every one"},
    {"tier", OPTIONS_PAUSE, VALUE_TEXT, AT(tier), "NAME", "the tables of this tier"},
    {"all", OPTIONS_PAUSE, VALUE_NONE, AT(all), NULL, "every table"},
    {"listen", OPTIONS_SERVE, VALUE_TEXT, AT(listen), "HOST:PORT",
     "of the API (default: the configuration's, else on loopback)"},
    {"reason", OPTIONS_DECIDE, VALUE_TEXT, AT(reason), "TEXT", "why, for the record"},
    {"changes", OPTIONS_LEDGER, VALUE_NONE, AT(changes), NULL,
     "changes of the configuration, and what the runs after each gained"},
    {"file", OPTIONS_LEDGER, VALUE_TEXT, AT(file), "PATH",
     "the runs that wrote, replaced or deleted this file"},
    {"limit", OPTIONS_PAGE, VALUE_COUNT, AT(limit), "N", "list at most this many"},
    {"offset", OPTIONS_PAGE, VALUE_COUNT, AT(offset), "N", "leave out the first so many"},
    {"server", OPTIONS_SERVER, VALUE_TEXT, AT(server), "URL",
     "go through a running service (default: $DREDGE_SERVER)"},
    {"decided-by", OPTIONS_DECIDE, VALUE_TEXT, AT(decided_by), "NAME", NULL},
    {"transcript", OPTIONS_SERVER, VALUE_NONE, AT(transcript), NULL, NULL},
    {"transcript-columns", OPTIONS_SERVER, VALUE_COUNT, AT(transcript_columns), "N", NULL},

    {"catalog", OPTIONS_TABLE, VALUE_TEXT, AT(catalog), "URI",
     "an Iceberg catalog, or its name in .pyiceberg.yaml"},
    {"catalog-name", OPTIONS_TABLE, VALUE_TEXT, AT(catalog_name), "NAME",
     "if the database holds several catalogs"},
    {"set", OPTIONS_TABLE, VALUE_PAIR, AT(properties), "KEY=VALUE",
     "a catalog or store property; repeatable"},
    {"map-prefix", OPTIONS_COPY, VALUE_PAIR, AT(prefix_maps), "FROM=TO",
     "read a table that was copied elsewhere; repeatable"},

    {"json", OPTIONS_GENERAL, VALUE_NONE, AT(json), NULL, "print one JSON document"},
    {"dry-run", OPTIONS_GENERAL, VALUE_NONE, AT(dry_run), NULL, "print the plan and change nothing"},
    {"threads", OPTIONS_GENERAL, VALUE_COUNT, AT(threads), "N",
     "default: the allowed cores, one per 128MiB at most"},
    {"memory", OPTIONS_GENERAL, VALUE_SIZE, AT(memory_bytes), "SIZE", "default: 1GiB; at least 32MiB"},
    {"io-per-second", OPTIONS_GENERAL, VALUE_SIZE, AT(io_bytes_per_second), "SIZE",
     "read and write no faster"},
    {"requests-per-second", OPTIONS_GENERAL, VALUE_COUNT, AT(requests_per_second), "N",
     "over the network, at most"},
    {"commits-per-minute", OPTIONS_GENERAL, VALUE_COUNT, AT(commits_per_minute), "N",
     "attempts to commit, at most"},
    {"spill-dir", OPTIONS_GENERAL, VALUE_TEXT, AT(spill_dir), "DIR",
     "for work beyond --memory (default: $TMPDIR)"},
    {"config", OPTIONS_GENERAL, VALUE_TEXT, AT(config), "FILE",
     "tiers, catalogs and budgets (default: $DREDGE_CONFIG)"},
    {"config-fd", OPTIONS_GENERAL, VALUE_COUNT, AT(config_fd), "N",
     "take that file's text from this descriptor"},
    {"state", OPTIONS_GENERAL, VALUE_TEXT, AT(state), "FILE",
     "default: $DREDGE_STATE, else ~/.local/state/dredge/state.db"},
    {"yes", OPTIONS_GENERAL, VALUE_NONE, AT(yes), NULL, "approve without being asked"},
    {"assume-safe-writers", OPTIONS_GENERAL, VALUE_NONE, AT(assume_safe_writers), NULL,
     "vouch that other writers commit atomically"},
    {"help", OPTIONS_GENERAL, VALUE_NONE, AT(help), NULL, "print this help"},
    {"version", OPTIONS_ALONE, VALUE_NONE, AT(version), NULL, "print dredge's version"},
};
const size_t OPTION_COUNT = COUNT_OF(OPTIONS);

typedef struct {
    const char *const *words;
    size_t count, next;
    Arena *arena;
    Arguments *arguments;
    TextList operands;
    bool is_given[COUNT_OF(OPTIONS)];
} Parser;

static bool explain_unknown_option(const char *word, const char *name, Error *err) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if (OPTIONS[i].help) suggestion_offer(&suggestion, OPTIONS[i].name);
    int length = (int)strcspn(word, "=");
    if (suggestion.nearest)
        return error_set(err, CAUSE_INVALID, "unknown option %.*s; did you mean --%s?", length, word,
                         suggestion.nearest);
    error_set(err, CAUSE_INVALID, "unknown option %.*s", length, word);
    return error_hint(err, OPTIONS_HINT);
}

static bool parse_number(ValueKind kind, const char *text, uint64_t *out, Error *err) {
    if (kind == VALUE_SIZE)
        return size_parse(text, out, err) && (*out || error_set(err, CAUSE_INVALID, "it must be above zero"));
    int64_t count;
    if (!text_to_int64(slice_of_text(text), &count) || count < 1)
        return error_set(err, CAUSE_INVALID, "\"%s\" is not a whole number above zero", text);
    *out = (uint64_t)count;
    return true;
}

static bool store_value(Parser *parser, const Option *option, const char *value, Error *err) {
    void *member = (char *)parser->arguments + option->offset;
    if (option->kind == VALUE_NONE) {
        *(bool *)member = true;
        return !value || error_set(err, CAUSE_INVALID, "--%s takes no value", option->name);
    }
    if (!value || !*value)
        return error_set(err, CAUSE_INVALID, "--%s needs a value: %s", option->name, option->value_name);
    if (option->kind == VALUE_TEXT) {
        *(const char **)member = value;
        return true;
    }
    if (option->kind == VALUE_DURATION) {
        GivenDuration *duration = member;
        duration->is_given = true;
        return duration_parse(value, &duration->ms, err) || error_wrap(err, "--%s", option->name);
    }
    if (option->kind == VALUE_PAIR || option->kind == VALUE_TEXTS) {
        // The value is not echoed: it may be a secret.
        if (option->kind == VALUE_PAIR && (*value == '=' || !strchr(value, '=')))
            return error_set(err, CAUSE_INVALID, "--%s takes %s", option->name, option->value_name);
        LIST_PUSH(parser->arena, (TextList *)member, value);
        return true;
    }
    return parse_number(option->kind, value, member, err) || error_wrap(err, "--%s", option->name);
}

static bool parse_option(Parser *parser, const char *word, Error *err) {
    if (strcmp(word, "-h") == 0) word = "--help";
    size_t dashes = strspn(word, "-");
    const char *name = arena_text(parser->arena, slice_of(word + dashes, strcspn(word + dashes, "=")));
    size_t index = 0;
    while (index < OPTION_COUNT && strcmp(OPTIONS[index].name, name) != 0) index++;
    if (index == OPTION_COUNT || dashes != 2) return explain_unknown_option(word, name, err);
    parser->is_given[index] = true;

    const char *equals = strchr(word, '='), *value = equals ? equals + 1 : NULL;
    // A value that was forgotten must not swallow --dry-run.
    bool value_follows = parser->next < parser->count && !text_starts_with(parser->words[parser->next], "--");
    if (!value && OPTIONS[index].kind != VALUE_NONE && value_follows) value = parser->words[parser->next++];
    return store_value(parser, &OPTIONS[index], value, err);
}

// Reads on after a bad option, to learn how to report it.
static bool parse_words(Parser *parser, Error *err) {
    bool ok = true, takes_options = true;
    while (parser->next < parser->count) {
        const char *word = parser->words[parser->next++];
        Error later;
        parser->arguments->words_after_dashes += !takes_options;
        if (takes_options && strcmp(word, "--") == 0)
            takes_options = false;
        else if (takes_options && word[0] == '-' && word[1])
            ok &= parse_option(parser, word, ok ? err : &later);
        else
            LIST_PUSH(parser->arena, &parser->operands, word);
    }
    return ok;
}

static const char *hint_for_misplaced(OptionSet set) {
    if (set == OPTIONS_COPY)
        return "a copy is read-only, because its metadata still names the original's files";
    if (set == OPTIONS_SERVER)
        return "only lease, approvals, ledger, report, pause and resume go through one";
    if (set == OPTIONS_ALONE) return "alone it prints dredge's own version; --at names a table's";
    return OPTIONS_HINT;
}

static bool takes_option(const Command *command, const char *name) {
    for (size_t i = 0; i < OPTION_COUNT; i++)
        if ((OPTIONS[i].set & command->option_sets) && strcmp(OPTIONS[i].name, name) == 0) return true;
    return false;
}

static bool check_options_apply(const Parser *parser, Error *err) {
    const Command *command = parser->arguments->command;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        if (!parser->is_given[i] || takes_option(command, OPTIONS[i].name)) continue;
        error_set(err, CAUSE_INVALID, "%s does not take --%s", command->name, OPTIONS[i].name);
        return error_hint(err, hint_for_misplaced(OPTIONS[i].set));
    }
    if (parser->arguments->catalog_name && !parser->arguments->catalog)
        return error_set(err, CAUSE_INVALID, "--catalog-name needs --catalog");
    return true;
}

static TextList without_first(TextList words, size_t count) {
    return (TextList){.items = words.items + count, .count = words.count - count};
}

static bool take_operands(Arguments *arguments, TextList words, Error *err) {
    const Command *command = arguments->command;
    if (command->option_sets & OPTIONS_TABLE && (words.count || !command->may_lack_table)) {
        if (!words.count || !*words.items[0]) {
            error_set(err, CAUSE_INVALID, "%s needs a table", command->name);
            return error_hint(err, "give its folder, or --catalog URI and its name");
        }
        arguments->table = words.items[0];
        words = without_first(words, 1);
    }
    arguments->operands = words;
    if (words.count < command->operands_min)
        return error_set(err, CAUSE_INVALID, "%s needs %s", command->name, command->operands);
    if (words.count <= command->operands_max) return true;
    if (arguments->table && !command->operands_max)
        error_set(err, CAUSE_INVALID, "%s takes one table, but \"%s\" follows \"%s\"", command->name,
                  words.items[0], arguments->table);
    else
        error_set(err, CAUSE_INVALID, "%s does not expect \"%s\"", command->name,
                  words.items[command->operands_max]);
    return error_hint(err, "put quotes around a value that holds spaces");
}

bool arguments_parse(const char *const *words, size_t count, Arena *arena, Arguments *out, Error *err) {
    *out = (Arguments){0};
    Parser parser = {.words = words, .count = count, .arena = arena, .arguments = out};
    bool ok = parse_words(&parser, err);
    TextList *operands = &parser.operands;
    if (operands->count && strcmp(operands->items[0], "help") == 0) {
        out->help = true;
        *operands = without_first(*operands, 1);
    }
    if (!operands->count) {
        if (!ok || out->help || out->version) return ok;
        error_set(err, CAUSE_INVALID, "no command was given");
        return error_hint(err, "dredge --help lists the commands");
    }
    // A bad option is the better message: it may have left its value where the command should be.
    Error unknown;
    if (out->help && operands->count == 1 && command_is_family(operands->items[0])) {
        out->family = operands->items[0];
        return ok;
    }
    if (!command_find(*operands, &out->command, &unknown)) {
        if (ok) *err = unknown;
        return false;
    }
    if (!ok || out->help) return ok;
    size_t name_words = strchr(out->command->name, ' ') ? 2 : 1;
    return check_options_apply(&parser, err) && take_operands(out, without_first(*operands, name_words), err);
}
