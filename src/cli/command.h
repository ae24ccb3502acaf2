// command.h: the table of commands. To add one, define its row in a file of its own and list it in command.c.
#pragma once

#include "cli/session.h"

struct Command {
    const char *name;                // One word, or two for a member of a family: "orphans mark".
    const char *summary;             // One line.
    const char *const *description;  // Lines, ending with NULL.
    const char *const *examples;     // Likewise.
    unsigned option_sets;            // With OPTIONS_TABLE, its first operand is a table.
    const char *operands;  // The others, as its usage spells them: "ID", "[RUN]". NULL if there are none.
    size_t operands_min, operands_max;
    bool is_action;  // It may change a table, and its report has `outcome` and `run_id`.
    // Standard output and the exit status are another program's, and every failure of its own is 125.
    bool runs_program;
    bool may_lack_table;
    bool loads_own_config;  // The session starts without the one that --config names.
    // Prints to session->json or, if that is NULL, to session->out. A failure is reported by the caller.
    bool (*run)(Session *session, Error *err);
};

extern const Command COMMAND_INSPECT, COMMAND_HISTORY, COMMAND_VERIFY, COMMAND_COMPACT;
extern const Command COMMAND_EXPIRE, COMMAND_VACUUM, COMMAND_CLEAN_METADATA;
extern const Command COMMAND_LEASE_ACQUIRE, COMMAND_LEASE_RENEW, COMMAND_LEASE_RELEASE, COMMAND_LEASE_LIST,
    COMMAND_LEASE_EXEC;
extern const Command COMMAND_ORPHANS_MARK, COMMAND_ORPHANS_LIST, COMMAND_ORPHANS_SWEEP;
extern const Command COMMAND_LEDGER, COMMAND_APPROVALS_LIST, COMMAND_APPROVALS_SHOW,
    COMMAND_APPROVALS_APPROVE, COMMAND_APPROVALS_REJECT;
extern const Command COMMAND_CHECKPOINT;
extern const Command COMMAND_REPORT, COMMAND_RUN, COMMAND_SERVE, COMMAND_WORKER;
extern const Command COMMAND_REWRITE_MANIFESTS, COMMAND_DOCTOR, COMMAND_PAUSE, COMMAND_RESUME;
extern const Command COMMAND_CONFIG_CHECK, COMMAND_CONFIG_EXPLAIN, COMMAND_CONFIG_DIFF;
extern const Command *const COMMANDS[];
extern const size_t COMMAND_COUNT;

// A failure suggests the nearest.
MUST_USE bool command_find(TextList words, const Command **out, Error *err);
bool command_is_family(const char *word);
const char *command_usage(const Command *command, Arena *arena);
// The help of the arguments' command or family, or else of the program.
void command_print_help(const Arguments *arguments, const Screen *screen, Arena *arena);
