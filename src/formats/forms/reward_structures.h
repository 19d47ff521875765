/* A model checker's reward structures are measures. Its models always have a start, so their
 * amounts are worked out only for a request that names or includes them. */
#ifndef FORMATS_FORMS_REWARD_STRUCTURES_H
#define FORMATS_FORMS_REWARD_STRUCTURES_H

#include "formats/forms/form.h"
#include "language/network/network.h"

/* Of the structures that can be measures. */
uint32_t structure_count(const network *net);
bool structure_is_needed(const network *net, uint32_t index, const json_t *members);
/* The draft's column for it, to be filled; NULL on failure. */
further_column *structure_add_column(const network *net, uint32_t index, model_draft *draft,
                                     mdpd_error *error);
/* Gives the model the names of those that were not needed. */
bool structures_add_names(const network *net, const json_t *members, mdpd_model *model,
                          mdpd_error *error);

#endif
