/* Which pairs have the same row, where the maker of a model knows it. */
#ifndef BASE_SHARING_H
#define BASE_SHARING_H

#include <stdint.h>

typedef struct row_sharing {
    /* The rows that it is about. A copy of a model or problem that has others must ignore it. */
    const uint32_t *first_entry, *next;
    const double *probability;

    uint32_t count;          /* of distinct rows */
    const uint32_t *row_of;  /* one a pair */
    const uint32_t *pair_of; /* one a row: some pair that has it */
} row_sharing;

#endif
