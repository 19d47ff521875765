/* Labels as they stream past. Each gets a code at once; the order of the labels is known only at
 * the end, when the codes become indices. A small integer is its own code, so a model that is
 * numbered from 0 needs no table at all. */
#ifndef FORMATS_CODER_H
#define FORMATS_CODER_H

#include "formats/text.h"

typedef struct coder {
    uint32_t small_limit; /* integers below this are their own codes */
    uint32_t small_end;   /* above every one that came */
    labels *others;       /* every other label, as it was written */
    bool named_by_list;   /* the codes were positions in a list of names */
} coder;

/* The text's length bounds the number of labels. */
coder coder_start(size_t text_length);
bool coder_add(coder *codes, label item, uint32_t *code, mdpd_error *error);
bool coder_add_text(coder *codes, span text, uint32_t *code, mdpd_error *error);

/* Codes, which may carry OUTCOME_DONE. */
typedef struct code_column {
    uint32_t *codes;
    size_t count;
} code_column;

/* Turns the codes into indices. Integers alone are sorted; others come as first seen, column by
 * column. `*set` may come in as the caller's own list, given under `key`, which then sets the order
 * or names the integers. */
bool coder_resolve(coder *codes, const code_column *columns, int n_columns, const char *key,
                   labels **set, uint32_t *count, mdpd_error *error);

void coder_free(coder *codes);

#endif
