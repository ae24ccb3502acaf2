#include "cli/command.h"

#include <strings.h>

#include "base/suggest.h"
#include "cli/grid.h"

const Command *const COMMANDS[] = {
    &COMMAND_INSPECT,
    &COMMAND_HISTORY,
    &COMMAND_VERIFY,
    &COMMAND_COMPACT,
    &COMMAND_REWRITE_MANIFESTS,
    &COMMAND_CHECKPOINT,
    &COMMAND_EXPIRE,
    &COMMAND_VACUUM,
    &COMMAND_CLEAN_METADATA,
    &COMMAND_ORPHANS_MARK,
    &COMMAND_ORPHANS_LIST,
    &COMMAND_ORPHANS_SWEEP,
    &COMMAND_LEASE_ACQUIRE,
    &COMMAND_LEASE_RENEW,
    &COMMAND_LEASE_RELEASE,
    &COMMAND_LEASE_LIST,
    &COMMAND_LEASE_EXEC,
    &COMMAND_APPROVALS_LIST,
    &COMMAND_APPROVALS_SHOW,
    &COMMAND_APPROVALS_APPROVE,
    &COMMAND_APPROVALS_REJECT,
    &COMMAND_LEDGER,
    &COMMAND_CONFIG_CHECK,
    &COMMAND_CONFIG_EXPLAIN,
    &COMMAND_CONFIG_DIFF,
    &COMMAND_DOCTOR,
    &COMMAND_REPORT,
    &COMMAND_PAUSE,
    &COMMAND_RESUME,
    &COMMAND_RUN,
    &COMMAND_SERVE,
    &COMMAND_WORKER,
};
const size_t COMMAND_COUNT = COUNT_OF(COMMANDS);

// The second word of the command's name, if `family` is the first. Otherwise NULL.
static const char *member_name(const Command *command, const char *family) {
    size_t size = strlen(family);
    return strncmp(command->name, family, size) == 0 && command->name[size] == ' ' ? command->name + size + 1
                                                                                   : NULL;
}

bool command_is_family(const char *word) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (member_name(COMMANDS[i], word)) return true;
    return false;
}

static bool find_member(const char *family, const char *typed, const Command **out, Error *err) {
    char choices[128] = "";
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        const char *member = member_name(COMMANDS[i], family);
        if (!member) continue;
        if (strcmp(member, typed) == 0) {
            *out = COMMANDS[i];
            return true;
        }
        size_t size = strlen(choices);
        (void)snprintf(choices + size, sizeof choices - size, "%s%s", size ? ", " : "", member);
    }
    return error_set(err, CAUSE_INVALID, "%s must be followed by one of: %s", family, choices);
}

bool command_find(TextList words, const Command **out, Error *err) {
    const char *name = words.items[0];
    if (command_is_family(name)) return find_member(name, words.count > 1 ? words.items[1] : "", out, err);
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(name, COMMANDS[i]->name) == 0 && !strchr(name, ' ')) {
            *out = COMMANDS[i];
            return true;
        }
        suggestion_offer(&suggestion, COMMANDS[i]->name);
    }
    if (strcasecmp(name, "optimize") == 0) suggestion.nearest = COMMAND_COMPACT.name;
    if (suggestion.nearest)
        return error_set(err, CAUSE_INVALID, "unknown command \"%s\"; did you mean %s?", name,
                         suggestion.nearest);
    error_set(err, CAUSE_INVALID, "unknown command \"%s\"", name);
    return error_hint(err, "dredge --help lists the commands");
}

static void print_lines(const Screen *screen, Style style, const char *indent, const char *const *lines) {
    for (; *lines; lines++) screen_line(screen, style, "%s%s", **lines ? indent : "", *lines);
}

static void print_options(const char *title, unsigned sets, const Screen *screen, Arena *arena) {
    Grid grid = grid_new(arena, "ll");
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (!(option->set & sets) || !option->help) continue;
        const char *name = arena_printf(arena, "--%s", option->name);
        if (option->value_name) name = arena_printf(arena, "%s %s", name, option->value_name);
        GRID_ROW(&grid, name, option->help);
    }
    if (!grid.rows.count) return;
    screen_heading(screen, title);
    grid_print(&grid, screen);
}

static void print_overview(const Screen *screen, Arena *arena) {
    screen_line(screen, STYLE_PLAIN, "dredge keeps Apache Iceberg and Delta Lake tables healthy.");
    screen_heading(screen, "Usage");
    screen_line(screen, STYLE_PLAIN, "  dredge COMMAND [OPTIONS] TABLE");
    screen_newline(screen);
    screen_line(screen, STYLE_PLAIN,
                "  TABLE is a table's folder, a name in --catalog, or an Iceberg metadata file.");
    screen_line(screen, STYLE_PLAIN,
                "  dredge COMMAND --help gives a command's own options and more examples.");
    screen_heading(screen, "Commands");
    Grid grid = grid_new(arena, "ll");
    for (size_t i = 0; i < COMMAND_COUNT; i++) GRID_ROW(&grid, COMMANDS[i]->name, COMMANDS[i]->summary);
    grid_print(&grid, screen);
    print_options("General options", OPTIONS_GENERAL | OPTIONS_ALONE, screen, arena);
    screen_heading(screen, "Examples");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        screen_line(screen, STYLE_ACCENT, "  %s", COMMANDS[i]->examples[0]);
}

static void print_family(const char *family, const Screen *screen, Arena *arena) {
    screen_line(screen, STYLE_PLAIN, "dredge %s COMMAND --help gives a command's options.", family);
    screen_heading(screen, "Commands");
    Grid grid = grid_new(arena, "ll");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (member_name(COMMANDS[i], family)) GRID_ROW(&grid, COMMANDS[i]->name, COMMANDS[i]->summary);
    grid_print(&grid, screen);
    screen_heading(screen, "Examples");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (member_name(COMMANDS[i], family)) print_lines(screen, STYLE_ACCENT, "  ", COMMANDS[i]->examples);
}

const char *command_usage(const Command *command, Arena *arena) {
    const char *table = command->option_sets & OPTIONS_TABLE ? " TABLE" : "";
    if (command->may_lack_table) table = " [TABLE]";
    return arena_printf(arena, "dredge %s [OPTIONS]%s%s%s", command->name, table,
                        command->operands ? " " : "", command->operands ? command->operands : "");
}

static void print_command(const Command *command, const Screen *screen, Arena *arena) {
    print_lines(screen, STYLE_PLAIN, "", command->description);
    screen_heading(screen, "Usage");
    screen_line(screen, STYLE_PLAIN, "  %s", command_usage(command, arena));
    const unsigned finding = OPTIONS_TABLE | OPTIONS_COPY;
    print_options("Options", command->option_sets & ~(finding | OPTIONS_GENERAL), screen, arena);
    print_options("Finding the table", command->option_sets & finding, screen, arena);
    print_options("General options", OPTIONS_GENERAL, screen, arena);
    screen_heading(screen, "Examples");
    print_lines(screen, STYLE_ACCENT, "  ", command->examples);
}

void command_print_help(const Arguments *arguments, const Screen *screen, Arena *arena) {
    if (arguments->command)
        print_command(arguments->command, screen, arena);
    else if (arguments->family)
        print_family(arguments->family, screen, arena);
    else
        print_overview(screen, arena);
}
