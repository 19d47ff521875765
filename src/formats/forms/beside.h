/* An array that stands beside a model of arrays, in any shape that the form's rewards could have.
 */
#ifndef FORMATS_FORMS_BESIDE_H
#define FORMATS_FORMS_BESIDE_H

#include "formats/forms/form.h"

/* For messages. */
typedef struct array_name {
    const char *key;
    const path *place;
} array_name;

static inline bool form_holds_arrays(const model_form *form) {
    return form == &dense_form || form == &toolbox_form || form == &pairs_form ||
           form == &chain_form;
}

/* Whether it gives a number for each next state, rather than one for a pair or a state. */
static inline bool array_is_by_next(const model_form *form, const table *numbers) {
    return numbers->rank == 3 || (form == &chain_form && numbers->shape[1] > 1);
}

/* These follow the form's `assemble`. The first sets a number for each row of the draft. */
bool beside_by_row(const assembly *work, const model_form *form, const table *numbers,
                   array_name name, double *values);
/* Fills a column that has just been added to the draft. */
bool beside_fill_column(const assembly *work, const model_form *form, table *numbers,
                        array_name name, further_column *column);

#endif
