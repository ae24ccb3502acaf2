// screen.h: text for people. Whatever a table's names hold, none of it reaches a terminal as a control code.
#pragma once

#include <stdio.h>

#include "table/file_list.h"

typedef enum { STYLE_PLAIN, STYLE_HEADING, STYLE_FAINT, STYLE_ACCENT, STYLE_GOOD, STYLE_WARNING } Style;

typedef struct {
    FILE *file;
    size_t columns;  // 0 unless it is a terminal that can redraw a line.
    bool has_colour, has_unicode;
} Screen;

// Honours NO_COLOR, TERM=dumb and the locale's character set.
Screen screen_of(FILE *file);
// Both escape what they print, newlines too.
void screen_print(const Screen *screen, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
void screen_line(const Screen *screen, Style style, const char *format, ...) PRINTF_LIKE(3, 4);
// Lines that were written to another screen. It keeps their styles, and escapes all else.
void screen_relay(const Screen *screen, const char *text);
void screen_newline(const Screen *screen);
// An empty line, then the title.
void screen_heading(const Screen *screen, const char *title);
// Ends a list that leaves out so many items, if it leaves out any.
void screen_more(const Screen *screen, uint64_t left_out);
// A bar for `part` of `whole`, at most `width` columns long. Any part above zero shows.
const char *screen_bar(const Screen *screen, uint64_t part, uint64_t whole, size_t width, Arena *arena);

// Spells control characters, marks that reorder text and invalid UTF-8 as \xNN, byte by byte.
const char *display_escape(const char *text, Arena *arena);
// The terminal columns that escaped text takes.
size_t display_width(const char *text);
// Escaped text, with "..." for as much of its middle as is needed to fit `width`, which is at least 3.
const char *display_shorten(const char *text, size_t width, Arena *arena);
// One word that a shell reads back as `text`, and that display_escape leaves alone.
const char *display_shell_word(const char *text, Arena *arena);
// "1 file", "12,000 files".
const char *display_count(uint64_t count, const char *noun, Arena *arena);
const char *display_total(FileTotal total, Arena *arena);  // "3 files (9.8 KiB)"
const char *display_time(int64_t time_ms, Arena *arena);   // "2026-01-03 04:05:06"
char *display_words(const char *key, Arena *arena);        // "data files", of "data_files".
