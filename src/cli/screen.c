#include "cli/screen.h"

#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/calendar.h"
#include "base/env.h"
#include "base/text.h"
#include "base/units.h"

static const char *const STYLE_CODES[] = {
    [STYLE_HEADING] = "1", [STYLE_FAINT] = "2",    [STYLE_ACCENT] = "36",
    [STYLE_GOOD] = "32",   [STYLE_WARNING] = "33",
};

static bool locale_is_utf8(void) {
    const char *name = system_variable("LC_ALL");
    if (!name) name = system_variable("LC_CTYPE");
    if (!name) name = system_variable("LANG");
    return name && (strcasestr(name, "utf-8") || strcasestr(name, "utf8"));
}

Screen screen_of(FILE *file) {
    Screen screen = {.file = file, .has_unicode = locale_is_utf8()};
    const char *terminal = system_variable("TERM");
    if (!isatty(fileno(file)) || (terminal && strcmp(terminal, "dumb") == 0)) return screen;
    struct winsize size;
    screen.columns = ioctl(fileno(file), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
    screen.has_colour = !system_variable("NO_COLOR");
    return screen;
}

PRINTF_LIKE(4, 0)
static void print_styled(const Screen *screen, Style style, const char *end, const char *format,
                         va_list args) {
    char *text;
    if (vasprintf(&text, format, args) < 0) return;
    Arena arena = {0};
    const char *escaped = display_escape(text, &arena);
    if (screen->has_colour && style != STYLE_PLAIN && *escaped)
        fprintf(screen->file, "\033[%sm%s\033[0m%s", STYLE_CODES[style], escaped, end);
    else
        fprintf(screen->file, "%s%s", escaped, end);
    arena_free(&arena);
    free(text);
}

void screen_print(const Screen *screen, Style style, const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_styled(screen, style, "", format, args);
    va_end(args);
}

void screen_line(const Screen *screen, Style style, const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_styled(screen, style, "\n", format, args);
    va_end(args);
}

// Moves past the code that starts a style or ends one, if the text begins with one.
static bool take_style(const char **text, Style *out) {
    for (Style style = STYLE_PLAIN; style <= STYLE_WARNING; style++) {
        char code[8];
        int size = snprintf(code, sizeof code, "\033[%sm", style == STYLE_PLAIN ? "0" : STYLE_CODES[style]);
        if (!text_starts_with(*text, code)) continue;
        *text += size;
        *out = style;
        return true;
    }
    return false;
}

void screen_relay(const Screen *screen, const char *text) {
    for (Style style = STYLE_PLAIN; *text;) {
        if (take_style(&text, &style)) continue;
        size_t size = *text == '\n' ? 1 : 1 + strcspn(text + 1, "\033\n");
        if (*text == '\n')
            screen_newline(screen);
        else
            screen_print(screen, style, "%.*s", (int)size, text);
        text += size;
    }
}

void screen_newline(const Screen *screen) {
    fputc('\n', screen->file);
}

void screen_heading(const Screen *screen, const char *title) {
    screen_newline(screen);
    screen_line(screen, STYLE_HEADING, "%s", title);
}

void screen_more(const Screen *screen, uint64_t left_out) {
    if (left_out)
        screen_line(screen, STYLE_FAINT, "  and %s more; --json lists all", count_format(left_out).text);
}

static const char *finish_text(Buffer *buffer, Arena *arena) {
    const char *text = arena_text(arena, buffer_slice(buffer));
    buffer_free(buffer);
    return text;
}

const char *screen_bar(const Screen *screen, uint64_t part, uint64_t whole, size_t width, Arena *arena) {
    static const char *const EIGHTHS[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    size_t eighths = part ? MAX((size_t)((Uint128)part * width * 8 / MAX(whole, part)), 1) : 0;
    Buffer bar = {0};
    for (; eighths; eighths -= MIN(eighths, 8))
        buffer_append(&bar, slice_of_text(screen->has_unicode ? EIGHTHS[MIN(eighths, 8)] : "#"));
    return finish_text(&bar, arena);
}

// The length of the first character if it is safe to show, and otherwise 0.
static size_t printable_length(const char *text, uint32_t *code_point) {
    size_t length = utf8_decode(slice_of(text, strnlen(text, 4)), code_point);
    if (!length) return 0;
    uint32_t c = *code_point;
    bool is_control = c < 0x20 || (c >= 0x7F && c < 0xA0);
    bool reorders = (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return is_control || reorders ? 0 : length;
}

// Puts a backslash before each of the `special` characters.
static void append_escaped(Buffer *out, const char *text, const char *special) {
    while (*text) {
        uint32_t code_point;
        size_t length = printable_length(text, &code_point);
        if (strchr(special, *text)) buffer_u8(out, '\\');
        if (length)
            buffer_append(out, slice_of(text, length));
        else
            buffer_printf(out, "\\x%02x", (unsigned char)*text);
        text += MAX(length, 1);
    }
}

const char *display_escape(const char *text, Arena *arena) {
    Buffer out = {0};
    append_escaped(&out, text, "");
    return finish_text(&out, arena);
}

// Widths must not depend on the user's locale being installed, and nothing else may depend on a locale.
static locale_t utf8_locale;

static void load_utf8_locale(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

// Moves past one character and returns its width.
static size_t take_character(const char **text) {
    uint32_t code_point = 0;
    size_t length = printable_length(*text, &code_point);
    *text += MAX(length, 1);
    if (length <= 1) return 1;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    int width = wcwidth((wchar_t)code_point);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

size_t display_width(const char *text) {
    size_t width = 0;
    while (*text) width += take_character(&text);
    return width;
}

const char *display_shorten(const char *text, size_t width, Arena *arena) {
    size_t whole = display_width(text), rest = whole;
    if (whole <= width) return text;
    size_t room = width - 3, head_width = 0;
    const char *head_end = text, *tail = text;
    while (head_width + rest > room) {
        size_t taken = take_character(&tail);
        rest -= taken;
        if (whole - rest > room / 2) continue;
        head_width += taken;
        head_end = tail;
    }
    return arena_printf(arena, "%.*s...%s", (int)(head_end - text), text, tail);
}

const char *display_shell_word(const char *text, Arena *arena) {
    static const char *const BARE = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";
    if (*text && !text[strspn(text, BARE)]) return text;
    bool is_printable = strcmp(display_escape(text, arena), text) == 0;
    if (is_printable && !strchr(text, '\'')) return arena_printf(arena, "'%s'", text);
    if (is_printable && !strpbrk(text, "\"$`\\!")) return arena_printf(arena, "\"%s\"", text);
    Buffer out = {0};
    buffer_printf(&out, "$'");
    append_escaped(&out, text, "'\\");
    buffer_u8(&out, '\'');
    return finish_text(&out, arena);
}

const char *display_count(uint64_t count, const char *noun, Arena *arena) {
    return arena_printf(arena, "%s %s%s", count_format(count).text, noun, count == 1 ? "" : "s");
}

const char *display_total(FileTotal total, Arena *arena) {
    return arena_printf(arena, "%s (%s)", display_count(total.files, "file", arena),
                        size_format(total.bytes).text);
}

const char *display_time(int64_t time_ms, Arena *arena) {
    char *text = arena_strdup(arena, calendar_format_timestamp(floor_divide(time_ms, 1000), 0, 0).text);
    char *separator = strchr(text, 'T');
    if (separator) *separator = ' ';
    return text;
}

char *display_words(const char *key, Arena *arena) {
    char *words = arena_strdup(arena, key);
    for (char *gap = words; (gap = strchr(gap, '_'));) *gap = ' ';
    return words;
}
