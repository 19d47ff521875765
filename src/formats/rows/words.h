/* The words of a column's name, however they are joined: state_to, stateTo, "State to", s'. */
#ifndef FORMATS_ROWS_WORDS_H
#define FORMATS_ROWS_WORDS_H

#include "formats/text.h"

#define MOST_WORDS 8

typedef struct name_words {
    int count;                 /* 0 for a name with too many, or with too long a one */
    char word[MOST_WORDS][24]; /* in lower case; a prime is the word "'" */
} name_words;

name_words words_of(span name);

/* Brackets may hold a unit or arguments, as in "Cost (EUR)" and "P(s'|s,a)". */
span before_brackets(span name);
/* Whether they differ only in letter case and in how their words are joined. */
bool names_agree(span one, span other);

/* `list` has a space before and after each word. */
bool word_is_among(const char *word, size_t length, const char *list);
bool word_starts_with_any(const char *word, const char *list);

#endif
