// The commands and options of the man page, in roff.
#include "describe.h"

// These are described once, and not under each command.
static const unsigned SHARED_SETS = OPTIONS_GENERAL | OPTIONS_TABLE;

// Formatters may turn the plain forms into typographic ones, which a shell would not understand.
static void write_text(FILE *out, const char *text) {
    if (*text == '.') fputs("\\&", out);
    for (; *text; text++) {
        switch (*text) {
        case '\\': fputs("\\e", out); break;
        case '-': fputs("\\-", out); break;
        case '\'': fputs("\\(aq", out); break;
        case '"': fputs("\\(dq", out); break;
        case '`': fputs("\\(ga", out); break;
        case '~': fputs("\\(ti", out); break;
        case '^': fputs("\\(ha", out); break;
        default: fputc(*text, out);
        }
    }
}

static void write_line(FILE *out, const char *text) {
    write_text(out, text);
    fputc('\n', out);
}

static void write_options(FILE *out, unsigned sets) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (!option_is_shown(option, sets)) continue;
        fputs(".TP\n\\fB\\-\\-", out);
        write_text(out, option->name);
        if (option->value_name) {
            fputs("\\fR \\fI", out);
            write_text(out, option->value_name);
        }
        fputs("\\fR\n", out);
        write_line(out, option->help);
    }
}

static void write_command(FILE *out, const Command *command, Arena *arena) {
    fputs(".SS ", out);
    write_line(out, command_usage(command, arena));
    for (const char *const *line = command->description; *line; line++) {
        if (!**line) fputs(".PP", out);
        write_line(out, *line);
    }
    write_options(out, command->option_sets & ~SHARED_SETS);
    fputs(".PP\nExamples:\n.RS 4\n.EX\n", out);
    for (const char *const *line = command->examples; *line; line++) write_line(out, *line);
    fputs(".EE\n.RE\n", out);
}

void manual_write_commands(FILE *out, Arena *arena) {
    for (size_t i = 0; i < COMMAND_COUNT; i++) write_command(out, COMMANDS[i], arena);
}

void manual_write_options(FILE *out, Arena *arena) {
    (void)arena;
    fputs(".SS Finding the table\n", out);
    write_options(out, OPTIONS_TABLE);
    fputs(".SS General options\n", out);
    write_options(out, family_option_sets(""));
}
