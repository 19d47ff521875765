#include "formats/rows/words.h"

#include <ctype.h>

static size_t prime_length(span text) {
    return span_starts_with(text, "'")                                            ? 1
           : span_starts_with(text, "\u2019") || span_starts_with(text, "\u2032") ? 3
                                                                                  : 0;
}

/* The length of the word that starts the text, or 0 at punctuation. A number keeps its minus sign,
 * so that s_t-1 is not taken for s_t+1. */
static size_t word_length(span text) {
    const unsigned char *at = (const unsigned char *)text.data;
    size_t length = text.length > 1 && at[0] == '-' && isdigit(at[1]);
    bool is_number = isdigit(at[length]);
    for (; length < text.length; length++) {
        span rest = span_after(text, length);
        bool is_letter = isalpha(at[length]) || (at[length] >= 0x80 && !prime_length(rest) &&
                                                 !span_starts_with(rest, "\u00A0"));
        bool starts_anew = length && isupper(at[length]) && islower(at[length - 1]);
        if (is_number ? !isdigit(at[length]) : !is_letter || starts_anew)
            break;
    }
    return length;
}

name_words words_of(span name) {
    name_words found = {0};
    bool is_quoted = prime_length(name);
    while (name.length) {
        size_t prime = prime_length(name);
        span word = prime ? (span){"'", !is_quoted} : (span){name.data, word_length(name)};
        if (word.length && (found.count == MOST_WORDS || word.length >= sizeof *found.word))
            return (name_words){0};
        for (size_t i = 0; i < word.length; i++)
            found.word[found.count][i] = (char)tolower((unsigned char)word.data[i]);
        found.count += word.length > 0;
        size_t punctuation = span_starts_with(name, "\u00A0") ? 2 : 1;
        name = span_after(name, prime ? prime : word.length ? word.length : punctuation);
    }
    return found;
}

span before_brackets(span name) {
    size_t length = 0;
    while (length < name.length && name.data[length] != '(' && name.data[length] != '[')
        length++;
    return (span){name.data, length};
}

static span after_joints(span text) {
    while (text.length && strchr(" _-.", *text.data))
        text = span_after(text, 1);
    return text;
}

bool names_agree(span one, span other) {
    for (;; one = span_after(one, 1), other = span_after(other, 1)) {
        one = after_joints(one);
        other = after_joints(other);
        if (!one.length || !other.length)
            return one.length == other.length;
        if (tolower((unsigned char)*one.data) != tolower((unsigned char)*other.data))
            return false;
    }
}

bool word_is_among(const char *word, size_t length, const char *list) {
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (at[1] == *word && strncmp(at + 1, word, length) == 0 && at[1 + length] == ' ')
            return true;
    return false;
}

bool word_starts_with_any(const char *word, const char *list) {
    for (const char *at = list; at[1]; at = strchr(at + 1, ' '))
        if (strncmp(at + 1, word, strcspn(at + 1, " ")) == 0)
            return true;
    return false;
}
