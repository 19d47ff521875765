/* What a model knows of how uncertain its probabilities are. The rows of a model with intervals are
 * one member of each set, in which all that is possible has some chance. */
#ifndef MODEL_UNCERTAINTY_H
#define MODEL_UNCERTAINTY_H

#include "model/model.h"

struct model_uncertainty {
    const mdpd_model *owner; /* whose pairs and outcomes these are by; a derived model may have
                                fewer pairs, but has the same outcomes in each */
    double *lower, *upper;   /* one an outcome, which the model then always keeps; or NULL */
    double *observations;    /* one a pair, where the model was counted; or NULL */
};

void uncertainty_free(model_uncertainty *uncertainty);
size_t uncertainty_bytes(const model_uncertainty *uncertainty);

static inline bool has_intervals(const mdpd_model *model) {
    return model->uncertainty && model->uncertainty->lower;
}

static inline bool was_counted(const mdpd_model *model) {
    return model->uncertainty && model->uncertainty->observations;
}

#endif
