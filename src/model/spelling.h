/* Finding the word that somebody meant. */
#ifndef MODEL_SPELLING_H
#define MODEL_SPELLING_H

#include <stdbool.h>
#include <stddef.h>

typedef struct spelling {
    const char *word;
    size_t length;
    unsigned distance; /* a candidate must be nearer than this */
    size_t effort;     /* what is left; a suggestion is not worth a long wait */
} spelling;

spelling spelling_start(const char *word, size_t length);

/* True if `candidate` is a likely correction, and nearer than every one before it. */
bool spelling_is_nearer(spelling *search, const char *candidate, size_t length);

#endif
