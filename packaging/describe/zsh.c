// The arms of the `case` statement in templates/completion.zsh, and the options that take a value.
#include "describe.h"

// Within single quotes. `special` holds what the completion system wants a backslash before.
static void write_quoted(FILE *out, const char *text, const char *special) {
    for (; *text; text++) {
        if (strchr(special, *text)) fputc('\\', out);
        if (*text == '\'') fputs("'\\'", out);
        fputc(*text, out);
    }
}

static void write_option(FILE *out, const Option *option, Arena *arena) {
    bool repeats = option->kind == VALUE_PAIR || option->kind == VALUE_TEXTS;
    fprintf(out, "        '%s--%s%s[", repeats ? "*" : "", option->name, option->value_name ? "=" : "");
    write_quoted(out, option->help, "\\[]:");
    fputc(']', out);
    if (option->value_name) {
        fputc(':', out);
        write_quoted(out, option->value_name, "\\:");
        Offer offer = option_offer(option, arena);
        if (offer == OFFER_CHOICES)
            fprintf(out, ":(%s)", option_choices(option, arena));
        else
            fputs(offer == OFFER_FILES ? ":_files" : offer == OFFER_FOLDERS ? ":_files -/" : ": ", out);
    }
    fputs("'\n", out);
}

static void end_arm(FILE *out, unsigned sets, Arena *arena) {
    fputs(" specs=(\n", out);
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++)
        if (option_is_shown(option, sets)) write_option(out, option, arena);
    fputs("    ) ;;\n", out);
}

// A family has no summary of its own, so its members stand for one.
static const char *summary_of(const char *name, Arena *arena) {
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(COMMANDS[i]->name, name) == 0) return COMMANDS[i]->summary;
    TextList members = family_members(name, arena);
    const char *summary = "";
    for (size_t i = 0; i < members.count; i++)
        summary = arena_printf(arena, "%s%s%s", summary, i ? ", " : "", members.items[i]);
    return summary;
}

static void write_family(FILE *out, const char *family, Arena *arena) {
    fprintf(out, "    '%s') offer=members members=(\n", family);
    TextList members = family_members(family, arena);
    for (size_t i = 0; i < members.count; i++) {
        const char *name = arena_printf(arena, "%s%s%s", family, *family ? " " : "", members.items[i]);
        fprintf(out, "        '%s:", members.items[i]);
        write_quoted(out, summary_of(name, arena), "\\");
        fputs("'\n", out);
    }
    fputs("    )", out);
    end_arm(out, family_option_sets(family), arena);
}

void zsh_write_commands(FILE *out, Arena *arena) {
    TextList names = families(arena);
    for (size_t i = 0; i < names.count; i++) write_family(out, names.items[i], arena);
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        fprintf(out, "    '%s') offer=%s", COMMANDS[i]->name, OFFER_NAMES[operand_offer(COMMANDS[i])]);
        end_arm(out, COMMANDS[i]->option_sets, arena);
    }
}

void zsh_write_valued(FILE *out, Arena *arena) {
    (void)arena;
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++)
        if (option->help && option->kind != VALUE_NONE) fprintf(out, "        --%s\n", option->name);
}
