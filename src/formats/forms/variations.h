/* A run of scenarios that give one small model of formulas other numbers as parameters.
 *
 * The formulas are compiled once, with each such parameter as data that varies by stage, a stage
 * standing for a scenario. The reader of stages then redoes only what a scenario changes. Whatever
 * does not fit this, faults included, is left to the ordinary expansion. */
#ifndef FORMATS_FORMS_VARIATIONS_H
#define FORMATS_FORMS_VARIATIONS_H

#include "formats/forms/form.h"
#include "language/formulas/formulas.h"

typedef struct variations variations;

/* As model_factors.flat_work, of about 130,000 transitions. Up to there, renewing a model's rows is
 * quicker than factoring it for each scenario. */
#define VARIATIONS_ROWS_WORTH 3e6

/* Whether the request has no key that would keep its model from being varied. */
bool variations_allow(const json_t *members);

/* Whether its numbers can be renewed. */
bool variations_suit(const loaded_model *loaded);

/* `members` and `loaded` are the first scenario's, and the latter must outlast the result. NULL if
 * they differ in more than numbers, or in nothing. */
variations *variations_open(const parsed_model *parsed, const json_t *members,
                            formulas_scenarios scenarios, loaded_model *loaded);
/* Accepts NULL. */
void variations_close(variations *run);

/* Makes the loaded model that of a scenario, for a discount or a horizon. After false it is of no
 * use. */
bool variations_load(variations *run, uint32_t scenario);

#endif
