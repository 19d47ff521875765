/* The measures of a model that is given as arrays: under `amounts`, an array for each, in any shape
 * that the form's rewards could have. */
#ifndef FORMATS_FORMS_AMOUNTS_H
#define FORMATS_FORMS_AMOUNTS_H

#include "formats/forms/form.h"

bool amounts_suit_form(const document *request, const model_form *form);
/* Before the form assembles its draft: a model with amounts may have no rewards. */
bool amounts_prepare(assembly *work);
/* After that, and after its terminal states are known. */
bool amounts_take(assembly *work, const model_form *form);

#endif
