// The arms of the two `case` statements in templates/completion.bash.
#include "describe.h"

static void write_arm(FILE *out, const char *name, Offer offer, TextList choices, unsigned sets) {
    fprintf(out, "    '%s') offer=%s choices='", name, OFFER_NAMES[offer]);
    for (size_t i = 0; i < choices.count; i++) fprintf(out, " %s", choices.items[i]);
    fputs("' options='", out);
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++)
        if (option_is_shown(option, sets)) fprintf(out, " --%s", option->name);
    fputs("' ;;\n", out);
}

void bash_write_commands(FILE *out, Arena *arena) {
    TextList names = families(arena);
    for (size_t i = 0; i < names.count; i++) {
        const char *family = names.items[i];
        write_arm(out, family, OFFER_CHOICES, family_members(family, arena), family_option_sets(family));
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        write_arm(out, COMMANDS[i]->name, operand_offer(COMMANDS[i]), (TextList){0},
                  COMMANDS[i]->option_sets);
}

void bash_write_values(FILE *out, Arena *arena) {
    for (const Option *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (!option->help || option->kind == VALUE_NONE) continue;
        const char *choices = option_choices(option, arena);
        fprintf(out, "    --%s) offer=%s choices='%s' ;;\n", option->name,
                OFFER_NAMES[option_offer(option, arena)], choices ? choices : "");
    }
}
