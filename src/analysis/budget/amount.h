/* What a budget or a frontier counts. */
#ifndef ANALYSIS_BUDGET_AMOUNT_H
#define ANALYSIS_BUDGET_AMOUNT_H

#include "analysis/measures.h"
#include "model/measures.h"

/* In place of a measure's index: the model's own reward, with its worths and final values. */
#define OWN_REWARD UINT32_MAX

/* A measure from the start, with the sign that makes more of it better. */
typedef struct signed_amount {
    uint32_t measure;
    double sign;
} signed_amount;

/* One a state, or NULL. */
static inline const double *amount_final_values(const mdpd_model *model,
                                                const mdpd_options *options, signed_amount of) {
    return of.measure == OWN_REWARD ? options->final_values
                                    : measure_final_values(model, options, of.measure);
}

#endif
