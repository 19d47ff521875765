/* An answer's members as NumPy arrays. Private to this folder. */
#ifndef FORMATS_ANSWER_ARRAYS_H
#define FORMATS_ANSWER_ARRAYS_H

#include "formats/answer/answer.h"
#include "formats/answer/npy.h"

/* It stands for an array in an outline. No writer of JSON makes this word. */
#define ARRAY_MARK "NaN"

typedef struct member_array {
    const answer_parts *whole;
    member_data data;
    const variable *of; /* unless NULL, the array holds this one's values */
} member_array;

/* Appends the outline with a mark for each array, and a member_array for each to `list`. */
void list_arrays(const answer_parts *whole, writer *outline, buffer *list);

/* For both passes of the builder. */
void put_member_array(npy_builder *array, npy_place *place, const member_array *source);

#endif
