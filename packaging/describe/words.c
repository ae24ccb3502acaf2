// What may be typed where, as the tables imply it.
#include "base/text.h"
#include "describe.h"

#define DEFAULT_MARK " (the default)"

const char *const OFFER_NAMES[] = {
    [OFFER_NOTHING] = "nothing", [OFFER_FILES] = "files",     [OFFER_FOLDERS] = "folders",
    [OFFER_CHOICES] = "choices", [OFFER_PROGRAM] = "program",
};

bool option_is_shown(const Option *option, unsigned sets) {
    return option->help && (option->set & sets);
}

// Takes "a, b (the default) or c", and nothing else.
static const char *listed_choices(const char *help, Arena *arena) {
    const char *choices = "";
    for (bool is_last = false;;) {
        size_t size = strspn(help, "abcdefghijklmnopqrstuvwxyz0123456789_-");
        choices = arena_printf(arena, "%s%s%.*s", choices, *choices ? " " : "", (int)size, help);
        help += size;
        if (text_starts_with(help, DEFAULT_MARK)) help += strlen(DEFAULT_MARK);
        if (is_last) return *help ? NULL : choices;
        is_last = text_starts_with(help, " or ");
        if (!is_last && !text_starts_with(help, ", ")) return NULL;
        help += strlen(is_last ? " or " : ", ");
    }
}

const char *option_choices(const Option *option, Arena *arena) {
    if (option->kind != VALUE_TEXT) return NULL;
    if (*option->value_name < 'a') return listed_choices(option->help, arena);
    char *choices = arena_strdup(arena, option->value_name);
    for (char *bar; (bar = strchr(choices, '|'));) *bar = ' ';
    return choices;
}

Offer option_offer(const Option *option, Arena *arena) {
    const char *name = option->value_name;
    if (!name) return OFFER_NOTHING;
    if (option_choices(option, arena)) return OFFER_CHOICES;
    if (strstr(name, "FILE") || strstr(name, "PATH") || strstr(name, "TABLE")) return OFFER_FILES;
    return strstr(name, "DIR") || strstr(name, "FOLDER") ? OFFER_FOLDERS : OFFER_NOTHING;
}

Offer operand_offer(const Command *command) {
    if (command->runs_program) return OFFER_PROGRAM;
    bool takes_files = command->option_sets & OPTIONS_TABLE || text_starts_with(command->name, "config ");
    return takes_files ? OFFER_FILES : OFFER_NOTHING;
}

TextList family_members(const char *family, Arena *arena) {
    const char *prefix = *family ? arena_printf(arena, "%s ", family) : "";
    TextList members = {0};
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (!text_starts_with(COMMANDS[i]->name, prefix)) continue;
        const char *rest = COMMANDS[i]->name + strlen(prefix);
        const char *word = arena_text(arena, slice_of(rest, strcspn(rest, " ")));
        size_t seen = 0;
        while (seen < members.count && strcmp(members.items[seen], word) != 0) seen++;
        if (seen == members.count) LIST_PUSH(arena, &members, word);
    }
    return members;
}

TextList families(Arena *arena) {
    TextList words = family_members("", arena), found = {0};
    LIST_PUSH(arena, &found, "");
    for (size_t i = 0; i < words.count; i++)
        if (command_is_family(words.items[i])) LIST_PUSH(arena, &found, words.items[i]);
    return found;
}

unsigned family_option_sets(const char *family) {
    return OPTIONS_GENERAL | (*family ? 0 : OPTIONS_ALONE);
}
