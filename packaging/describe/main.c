// describe TEMPLATE OUTPUT: copies a template, with generated text in place of each line that has a marker.
#include <stdlib.h>

#include "describe.h"

static void write_title(FILE *out, Arena *arena) {
    (void)arena;
    fputs(".TH DREDGE 1 " BUILD_DATE " \"dredge " DREDGE_VERSION "\" \"User Commands\"\n", out);
}

static const struct {
    const char *marker;
    void (*write)(FILE *out, Arena *arena);
} PARTS[] = {
    {"@MANUAL_TITLE@", write_title},
    {"@MANUAL_COMMANDS@", manual_write_commands},
    {"@MANUAL_OPTIONS@", manual_write_options},
    {"@BASH_COMMANDS@", bash_write_commands},
    {"@BASH_VALUES@", bash_write_values},
    {"@ZSH_COMMANDS@", zsh_write_commands},
    {"@ZSH_VALUED@", zsh_write_valued},
};

static _Noreturn void fail(const char *path) {
    perror(path);
    exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: describe TEMPLATE OUTPUT\n", stderr);
        return 2;
    }
    FILE *template = fopen(argv[1], "re");
    if (!template) fail(argv[1]);
    FILE *out = fopen(argv[2], "we");
    if (!out) fail(argv[2]);
    Arena arena = {0};
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, template) > 0;) {
        size_t part = 0;
        while (part < COUNT_OF(PARTS) && !strstr(line, PARTS[part].marker)) part++;
        if (part < COUNT_OF(PARTS))
            PARTS[part].write(out, &arena);
        else
            fputs(line, out);
    }
    free(line);
    arena_free(&arena);
    if (ferror(template) || fclose(template) != 0) fail(argv[1]);
    if (ferror(out) || fclose(out) != 0) fail(argv[2]);
    return EXIT_SUCCESS;
}
