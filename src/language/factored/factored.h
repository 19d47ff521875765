/* A program as a chain of factors (model/factors.h), where that is less work than its rows. */
#ifndef LANGUAGE_FACTORED_FACTORED_H
#define LANGUAGE_FACTORED_FACTORED_H

#include "language/flat/flat.h"

typedef struct factoring_request {
    double gamma;     /* these two only say how long a solve will be */
    uint32_t horizon; /* or 0 */
    const watch *limits;
    double least_flat_work; /* it declines a model whose `flat_work` is less */

    /* Out, where it declines for want of room: the variable, or NULL for the states themselves,
     * whose factor would have this many entries. */
    const program_variable *crowded;
    double too_many;
} factoring_request;

/* For a program that does not use `stage`. `*made` is NULL where the flat model is the better, or
 * the only one. Otherwise it borrows the program and its space until factored_take_program, and the
 * caller must look for a fault, if `may_fail` says that it can have one. */
bool factored_model(const program *code, const flat_space *space, factoring_request *request,
                    mdpd_model **made, mdpd_error *error);

void factored_take_program(mdpd_model *made, program *code, flat_space *space);

#endif
