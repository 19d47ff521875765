#include "language/formulas/lexer.h"

#include "language/fault.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#define BYTE_ORDER_MARK 0xFEFF
#define LONGEST_NUMBER 400

/* The longer first. */
static const char *const signs[] = {"**", "//", "..", "<=", ">=", "==", "!=", "+", "-", "*", "/",
                                    "%",  "<",  ">",  "=",  "~",  "(",  ")",  "[", "]", ",", ":"};

/* What people bring from other languages, or paste from a paper. */
static const struct {
    const char *sign, *advice;
} strangers[] = {
    {"^", "write a power as **"},
    {"&", "write \"and\""},
    {"|", "write \"or\""},
    {"!", "write \"not\""},
    {"?", "write a choice as: a if condition else b"},
    {";", "put each statement on a line of its own"},
    {"{", "write a list in [ ], and a range as a..b"},
    {".", "write a range as a..b, and call functions by their plain names, such as exp(x)"},
    {"−", "write -"},
    {"–", "write -"},
    {"×", "write *"},
    {"·", "write *"},
    {"≤", "write <="},
    {"≥", "write >="},
    {"≠", "write !="},
    {"∼", "write ~"},
    {"∈", "write \"in\""},
    {"“", "write a straight \""},
    {"”", "write a straight \""},
    {"‘", "write a straight '"},
};

lexer lexer_start(const char *text, size_t length, const char *source) {
    return (lexer){text, text + length, {1, 1, source}, 0};
}

static bool starts_with(const lexer *from, const char *text) {
    size_t length = strlen(text);
    return (size_t)(from->end - from->at) >= length && memcmp(from->at, text, length) == 0;
}

static char peek(const lexer *from, size_t ahead) {
    return (size_t)(from->end - from->at) > ahead ? from->at[ahead] : '\0';
}

/* The character at hand and its bytes; a byte that is not UTF-8 is the character -1. */
static size_t decode(const lexer *from, int32_t *character) {
    if (from->at < from->end && (*character = (unsigned char)*from->at) < 0x80)
        return 1;
    utf8proc_ssize_t length =
        utf8proc_iterate((const uint8_t *)from->at, from->end - from->at, character);
    return length > 0 ? (size_t)length : 1;
}

static void skip(lexer *from, size_t bytes) {
    for (; bytes; bytes--)
        from->place.column += (*from->at++ & 0xC0) != 0x80;
}

static bool at_line_end(const lexer *from) {
    return from->at == from->end || *from->at == '\n' || *from->at == '\r';
}

static void skip_line_end(lexer *from) {
    from->at += starts_with(from, "\r\n") ? 2 : from->at < from->end;
    from->place.line++;
    from->place.column = 1;
}

static void skip_blanks(lexer *from) {
    while (from->at < from->end) {
        int32_t character;
        size_t length = decode(from, &character);
        if (character == '#') {
            while (!at_line_end(from))
                from->at++;
        } else if (character == '\\' && (peek(from, 1) == '\n' || peek(from, 1) == '\r')) {
            from->at++;
            skip_line_end(from);
        } else if (at_line_end(from) && from->open_brackets) {
            skip_line_end(from);
        } else if (character == BYTE_ORDER_MARK) {
            from->at += length;
        } else if (character == '\t' || utf8proc_category(character) == UTF8PROC_CATEGORY_ZS) {
            skip(from, length);
        } else {
            return;
        }
    }
}

/* Its bytes, or 0 if the character at hand cannot be in a word. */
static size_t word_character(const lexer *from) {
    if (from->at == from->end)
        return 0;
    int32_t character;
    size_t length = decode(from, &character);
    utf8proc_category_t kind = utf8proc_category(character);
    bool is_letter = kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_ND;
    return is_letter || character == '_' ? length : 0;
}

static void read_word(lexer *from, lexeme *next) {
    for (size_t length; (length = word_character(from));)
        skip(from, length);
    next->kind = LEXEME_WORD;
    next->length = from->at - next->text;
    /* Editors and PDF files turn ' into the other two. */
    size_t prime = starts_with(from, "'")                             ? 1
                   : starts_with(from, "’") || starts_with(from, "′") ? 3
                                                                      : 0;
    next->is_primed = prime;
    skip(from, prime);
}

static bool digit_ahead(const lexer *from, size_t ahead) {
    return isdigit((unsigned char)peek(from, ahead));
}

static void skip_digits(lexer *from) {
    while (digit_ahead(from, 0) || (peek(from, 0) == '_' && digit_ahead(from, 1)))
        skip(from, 1);
}

static bool read_number(lexer *from, lexeme *next, mdpd_error *error) {
    skip_digits(from);
    if (peek(from, 0) == '.' && peek(from, 1) != '.') {
        skip(from, 1);
        skip_digits(from);
    }
    size_t exponent = 1 + (peek(from, 1) == '+' || peek(from, 1) == '-');
    if (tolower((unsigned char)peek(from, 0)) == 'e' && digit_ahead(from, exponent)) {
        skip(from, exponent);
        skip_digits(from);
    }
    next->kind = LEXEME_NUMBER;
    next->length = from->at - next->text;
    if (next->length >= LONGEST_NUMBER)
        return fail_in_source(error, next->place, "this number has too many digits");
    char digits[LONGEST_NUMBER], *end = digits;
    for (const char *at = next->text; at < from->at; at++)
        if (*at != '_')
            *end++ = *at;
    *end = '\0';
    next->number = strtod(digits, NULL);
    return isfinite(next->number) ||
           fail_in_source(error, next->place, "%s is too large for a number", digits);
}

static bool read_string(lexer *from, lexeme *next, mdpd_error *error) {
    char quote = *from->at;
    skip(from, 1);
    next->kind = LEXEME_STRING;
    next->text = from->at;
    while (!at_line_end(from) && *from->at != quote && *from->at)
        skip(from, 1);
    if (peek(from, 0) != quote)
        return fail_in_source(error, next->place, "this %c is not closed on its line%s", quote,
                              quote == '\'' ? "; for a next value, put it right after the name, "
                                              "as in stock'[i]"
                                            : "");
    next->length = from->at - next->text;
    skip(from, 1);
    return next->length <= LIMIT_LABEL_BYTES ||
           fail_in_source(error, next->place, "a name may have at most %d bytes",
                          LIMIT_LABEL_BYTES);
}

static bool read_sign(lexer *from, lexeme *next, mdpd_error *error) {
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++) {
        if (*signs[i] != *from->at || !starts_with(from, signs[i]))
            continue;
        next->kind = LEXEME_SIGN;
        next->length = strlen(signs[i]);
        from->open_brackets += strchr("([", *signs[i]) != NULL;
        from->open_brackets -= strchr(")]", *signs[i]) && from->open_brackets;
        skip(from, next->length);
        return true;
    }
    for (size_t i = 0; i < sizeof strangers / sizeof *strangers; i++)
        if (starts_with(from, strangers[i].sign))
            return fail_in_source(error, from->place, "%s has no meaning here; %s",
                                  strangers[i].sign, strangers[i].advice);
    int32_t character;
    decode(from, &character);
    if (character > ' ' && character < 0x7F)
        return fail_in_source(error, from->place, "%c has no meaning here", character);
    if (character < 0)
        return fail_in_source(error, from->place, "this is not UTF-8; save the text as UTF-8");
    return fail_in_source(error, from->place, "the character U+%04X has no meaning here",
                          (unsigned)character);
}

bool lexer_next(lexer *from, lexeme *next, mdpd_error *error) {
    skip_blanks(from);
    *next = (lexeme){.kind = LEXEME_END, .text = from->at, .place = from->place};
    if (from->at == from->end)
        return true;
    if (at_line_end(from)) {
        next->kind = LEXEME_LINE_END;
        skip_line_end(from);
        return true;
    }
    if (digit_ahead(from, *from->at == '.'))
        return read_number(from, next, error);
    if (*from->at == '"' || *from->at == '\'')
        return read_string(from, next, error);
    if (!word_character(from))
        return read_sign(from, next, error);
    read_word(from, next);
    return true;
}

bool lexeme_is(const lexeme *item, const char *text) {
    return item->kind >= LEXEME_WORD && *item->text == *text && !item->is_primed &&
           item->length == strlen(text) && memcmp(item->text, text, item->length) == 0;
}

label_text lexeme_text(const lexeme *item) {
    if (item->kind > LEXEME_LINE_END)
        return label_to_text(label_of_name(item->text, item->length));
    return item->kind == LEXEME_END ? (label_text){"the end of the text"}
                                    : (label_text){"the end of the line"};
}
