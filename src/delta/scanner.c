#include "delta/scanner.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/text.h"

#define REPLACEMENT_CHARACTER 0xFFFD

// The letters that may follow a backslash, other than "u", and what each stands for.
static const char ESCAPE_LETTERS[] = "\"\\/bfnrt";
static const char ESCAPE_MEANINGS[] = "\"\\/\b\f\n\r\t";

// The next byte, or 0 at the end and after a failure.
static uint8_t peek(const Cursor *in) {
    return !in->failed && cursor_left(in) ? in->bytes.data[in->offset] : 0;
}

static bool accept(Cursor *in, char wanted) {
    if (peek(in) != (uint8_t)wanted) return false;
    in->offset++;
    return true;
}

static void skip_space(Cursor *in) {
    for (uint8_t c = peek(in); c == ' ' || c == '\t' || c == '\r' || c == '\n'; c = peek(in)) in->offset++;
}

static inline bool accept_mark(Cursor *in, char mark) {
    if (accept(in, mark)) return true;
    skip_space(in);
    return accept(in, mark);
}

static void expect_mark(Cursor *in, char mark) {
    if (!accept_mark(in, mark)) in->failed = true;
}

static Slice taken_since(const Cursor *in, size_t start) {
    return in->failed ? (Slice){0} : slice_of(in->bytes.data + start, in->offset - start);
}

static uint32_t take_code_unit(Cursor *in) {
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        int digit = hex_digit_value(cursor_u8(in));
        if (digit < 0) in->failed = true;
        unit = unit << 4 | (digit & 0xF);
    }
    return unit;
}

// After the backslash.
static uint32_t take_escape(Cursor *in) {
    uint8_t letter = cursor_u8(in);
    if (letter != 'u') {
        const char *found = memchr(ESCAPE_LETTERS, letter, sizeof ESCAPE_LETTERS - 1);
        if (!found) in->failed = true;
        return found ? (uint8_t)ESCAPE_MEANINGS[found - ESCAPE_LETTERS] : 0;
    }
    uint32_t high = take_code_unit(in);
    if (high < 0xD800 || high > 0xDFFF) return high;
    Cursor ahead = *in;
    if (high > 0xDBFF || !accept(&ahead, '\\') || !accept(&ahead, 'u')) return REPLACEMENT_CHARACTER;
    uint32_t low = take_code_unit(&ahead);
    if (low < 0xDC00 || low > 0xDFFF) return REPLACEMENT_CHARACTER;
    *in = ahead;
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

// The part of plain_length that can be told sixteen bytes at a time.
static inline size_t plain_blocks_length(Slice text) {
    size_t length = 0;
#ifdef __SSE2__
    unsigned after_slash = 0;  // A bit for each byte that follows a backslash.
    for (; text.size - length >= sizeof(__m128i);
         length += sizeof(__m128i), after_slash >>= sizeof(__m128i)) {
        __m128i block = _mm_loadu_si128((const __m128i *)(text.data + length));
        unsigned quotes = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')));
        after_slash |= (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8('\\'))) << 1;
        // The comparison is signed, so it takes in the bytes from 0x80 up.
        unsigned unprintable = (unsigned)_mm_movemask_epi8(_mm_cmplt_epi8(block, _mm_set1_epi8(' ')));
        unsigned stops = (unprintable | (quotes ^ after_slash)) & 0xFFFF;
        if (!stops) continue;
        unsigned first = (unsigned)__builtin_ctz(stops);
        return length + first - (after_slash >> first & 1);
    }
    length -= after_slash;
#endif
    return length;
}

// How many leading bytes are printable ASCII or escaped quotes, of which statistics are full.
static inline size_t plain_length(Slice text) {
    size_t length = plain_blocks_length(text);
    while (length < text.size) {
        uint8_t c = text.data[length];
        if (c == '\\' && length + 1 < text.size && text.data[length + 1] == '"')
            length += 2;
        else if (c >= ' ' && c < 0x80 && c != '"' && c != '\\')
            length++;
        else
            break;
    }
    return length;
}

static Slice unread(Cursor in) {
    return cursor_rest(&in);
}

static void skip_string(Cursor *in) {
    expect_mark(in, '"');
    while (!in->failed) {
        in->offset += plain_length(unread(*in));
        if (accept(in, '"')) return;
        if (accept(in, '\\')) {
            take_escape(in);
            continue;
        }
        uint32_t code_point = 0;
        size_t length = utf8_decode(unread(*in), &code_point);
        if (length < 2) in->failed = true;  // A control character, bad UTF-8 or the end.
        cursor_take(in, length);
    }
}

static void skip_digits(Cursor *in) {
    size_t start = in->offset;
    while (peek(in) >= '0' && peek(in) <= '9') in->offset++;
    if (in->offset == start) in->failed = true;
}

static void skip_number(Cursor *in) {
    accept(in, '-');
    if (!accept(in, '0')) skip_digits(in);
    if (accept(in, '.')) skip_digits(in);
    if (!accept(in, 'e') && !accept(in, 'E')) return;
    if (!accept(in, '+')) accept(in, '-');
    skip_digits(in);
}

static void skip_word(Cursor *in, const char *word) {
    if (!slice_is(cursor_take(in, strlen(word)), word)) in->failed = true;
}

static void skip_value(Cursor *in, int depth);

static void skip_container(Cursor *in, char closer, int depth) {
    in->offset++;
    if (depth >= SCANNER_NESTING_MAX) in->failed = true;
    if (in->failed || accept_mark(in, closer)) return;
    do {
        if (closer == '}') {
            skip_string(in);
            expect_mark(in, ':');
        }
        skip_value(in, depth + 1);
    } while (accept_mark(in, ','));
    expect_mark(in, closer);
}

static void skip_value(Cursor *in, int depth) {
    skip_space(in);
    switch (peek(in)) {
    case '"': skip_string(in); break;
    case '{': skip_container(in, '}', depth); break;
    case '[': skip_container(in, ']', depth); break;
    case 't': skip_word(in, "true"); break;
    case 'f': skip_word(in, "false"); break;
    case 'n': skip_word(in, "null"); break;
    default: skip_number(in);
    }
}

bool scanner_enter(Scanner *scanner) {
    scanner->just_opened = accept_mark(&scanner->in, '{');
    return scanner->just_opened;
}

// Nearly every key is short and plain, and needs no second look for escapes.
static bool take_plain_key(Cursor *in, Slice *key) {
    if (peek(in) != '"') return false;
    const uint8_t *start = in->bytes.data + in->offset + 1;
    size_t size = 0, left = cursor_left(in) - 1;
#ifdef __SSE2__
    if (left >= sizeof(__m128i)) {
        __m128i block = _mm_loadu_si128((const __m128i *)start);
        __m128i marks = _mm_or_si128(_mm_cmpeq_epi8(block, _mm_set1_epi8('"')),
                                     _mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
        unsigned stops =
            (unsigned)_mm_movemask_epi8(_mm_or_si128(marks, _mm_cmplt_epi8(block, _mm_set1_epi8(' '))));
        size = (size_t)__builtin_ctz(stops | 1U << sizeof block);
    }
#endif
    while (size < left && start[size] >= ' ' && start[size] < 0x80 && start[size] != '"' &&
           start[size] != '\\')
        size++;
    if (size == left || start[size] != '"') return false;
    *key = slice_of(start, size);
    in->offset += size + strlen("\"\"");
    return true;
}

bool scanner_key(Scanner *scanner, Slice *key) {
    bool is_first = scanner->just_opened;
    scanner->just_opened = false;
    if (accept_mark(&scanner->in, '}')) return false;
    if (!is_first) expect_mark(&scanner->in, ',');
    if (!take_plain_key(&scanner->in, key) && !token_text(scanner_token(scanner), scanner->arena, key))
        scanner->in.failed = true;
    expect_mark(&scanner->in, ':');
    return !scanner->in.failed;
}

bool scanner_enter_array(Scanner *scanner) {
    scanner->just_opened = accept_mark(&scanner->in, '[');
    return scanner->just_opened;
}

bool scanner_element(Scanner *scanner) {
    bool is_first = scanner->just_opened;
    scanner->just_opened = false;
    if (accept_mark(&scanner->in, ']')) return false;
    if (!is_first) expect_mark(&scanner->in, ',');
    return !scanner->in.failed;
}

Slice scanner_token(Scanner *scanner) {
    skip_space(&scanner->in);
    size_t start = scanner->in.offset;
    skip_value(&scanner->in, 0);
    return taken_since(&scanner->in, start);
}

bool scanner_finish(Scanner *scanner) {
    skip_space(&scanner->in);
    return !scanner->in.failed && !cursor_left(&scanner->in);
}

bool scanner_is_too_deep(const Scanner *scanner) {
    Cursor in = cursor_of(slice_of(scanner->in.bytes.data, scanner->in.offset));
    int depth = 0;
    uint8_t c = 0;
    while (cursor_left(&in) && !in.failed) {
        c = peek(&in);
        depth += (c == '{' || c == '[') - (c == '}' || c == ']');
        if (c == '"')
            skip_string(&in);
        else
            in.offset++;
    }
    return depth > SCANNER_NESTING_MAX && (c == '{' || c == '[');
}

bool text_is_object(Slice text) {
    Scanner scanner = scanner_of(text, NULL);
    Slice token = scanner_token(&scanner);
    return token.size && token.data[0] == '{' && scanner_finish(&scanner);
}

// Copies up to the next escape other than a quote's, which statistics are full of. There is room for all of
// `in`.
static size_t copy_plain(Cursor *in, uint8_t *into) {
    const uint8_t *from = in->bytes.data;
    size_t size = 0, offset = in->offset;
#ifdef __SSE2__
    while (offset + sizeof(__m128i) < in->bytes.size) {
        __m128i block = _mm_loadu_si128((const __m128i *)(from + offset));
        unsigned slashes = (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(block, _mm_set1_epi8('\\')));
        size_t length = (size_t)__builtin_ctz(slashes | 1U << sizeof block);
        _mm_storeu_si128((__m128i *)(into + size), block);
        size += length;
        offset += length;
        if (slashes && from[offset + 1] != '"') break;
        offset += slashes != 0;
    }
#endif
    for (; offset + 1 < in->bytes.size; offset++) {
        bool is_slash = from[offset] == '\\';
        if (is_slash > (from[offset + 1] == '"')) break;
        into[size] = from[offset];
        size += !is_slash;
    }
    in->offset = offset;
    return size;
}

bool token_text(Slice token, Arena *arena, Slice *out) {
    if (token.size < 2 || token.data[0] != '"') return false;
    *out = slice_of(token.data + 1, token.size - 2);
    if (!memchr(out->data, '\\', out->size)) return true;
    Cursor in = cursor_of(*out);
    uint8_t *text = ARENA_NEW(arena, uint8_t, token.size + 4);  // No escape is shorter than its meaning.
    size_t size = 0;
    while (cursor_left(&in) && !in.failed) {
        size += copy_plain(&in, text + size);
        if (accept(&in, '\\'))
            size += utf8_encode(take_escape(&in), text + size);
        else
            text[size++] = cursor_u8(&in);
    }
    *out = slice_of(text, size);
    return !in.failed;
}

bool token_scalar(Slice token, Arena *arena, Slice *out) {
    if (token_text(token, arena, out)) return true;
    *out = token;
    return token.size && token.data[0] != '{' && token.data[0] != '[' && !slice_is(token, "null");
}

void token_encode_text(Slice text, Buffer *out) {
    static const char CONTROL_ESCAPE[] = "\\u00XX";
    char *start = (char *)buffer_room(out, text.size * strlen(CONTROL_ESCAPE) + sizeof "\"\"");
    char *end = start;
    *end++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        uint8_t c = text.data[i];
        if (c < ' ') {
            end = stpcpy(end, CONTROL_ESCAPE);
            text_hex(slice_of(&text.data[i], 1), end - 2);
            continue;
        }
        if (c == '"' || c == '\\') *end++ = '\\';
        *end++ = (char)c;
    }
    *end++ = '"';
    out->size += (size_t)(end - start);
}
