#ifndef FORMATS_ANSWER_NATURE_ROWS_H
#define FORMATS_ANSWER_NATURE_ROWS_H

#include "formats/answer/answer.h"

/* Adds `nature_rows`: the outcomes of `chosen` in the answer's states, as rows of `transitions`. */
void answer_add_nature_rows(answer_parts *whole, const mdpd_model *chosen, bool has_costs);

#endif
