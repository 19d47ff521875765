/* The measures of a model that is expanded from a program. */
#ifndef FORMATS_FORMS_PROGRAM_MEASURES_H
#define FORMATS_FORMS_PROGRAM_MEASURES_H

#include "formats/forms/form.h"
#include "language/factored/factored.h"

/* Makes the request's weighted sum the program's reward, or refuses a program that has none. */
bool program_take_weights(program *model, const json_t *members, const model_need *need,
                          mdpd_error *error);

/* Expands a program, with no rows if it can. It may take both, leaving NULL. */
typedef mdpd_model *program_expander(program **model, flat_space **space, factoring_request *how,
                                     mdpd_error *error);

typedef struct program_expansion {
    program *model;
    const flat_space *space;
    flat_scope scope;
    factoring_request how;
    program_expander *expand;
    const model_need *need;
} program_expansion;

/* Gives `expanded` the program's measures, in place of any that it has. With rows, it gets the
 * amounts that `members` needs. Without, it must own the program, which is
 * expanded again for each weighted sum. */
bool program_add_measures(const program_expansion *from, const json_t *members,
                          mdpd_model *expanded, mdpd_error *error);

#endif
