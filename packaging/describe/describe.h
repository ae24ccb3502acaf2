// describe.h: the program's tables of commands and options, spelled for man, bash and zsh.
#pragma once

#include <stdio.h>

#include "cli/command.h"

typedef enum { OFFER_NOTHING, OFFER_FILES, OFFER_FOLDERS, OFFER_CHOICES, OFFER_PROGRAM } Offer;
extern const char *const OFFER_NAMES[];  // As the templates spell them.

// Whether help lists it for a command with these sets.
bool option_is_shown(const Option *option, unsigned sets);
// The values that it takes, with spaces between, if its help or its value's name lists them. Otherwise NULL.
const char *option_choices(const Option *option, Arena *arena);
Offer option_offer(const Option *option, Arena *arena);
Offer operand_offer(const Command *command);
// The words that may follow `family`, or start a command if that is empty.
TextList family_members(const char *family, Arena *arena);
// The first words of commands that have two, after the empty one.
TextList families(Arena *arena);
unsigned family_option_sets(const char *family);

void manual_write_commands(FILE *out, Arena *arena);
void manual_write_options(FILE *out, Arena *arena);
void bash_write_commands(FILE *out, Arena *arena);
void bash_write_values(FILE *out, Arena *arena);
void zsh_write_commands(FILE *out, Arena *arena);
void zsh_write_valued(FILE *out, Arena *arena);
