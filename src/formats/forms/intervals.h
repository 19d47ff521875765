/* Intervals in place of probabilities. In arrays, `upper` is read as the probabilities of any form
 * would be, and `lower` has the same shape. */
#ifndef FORMATS_FORMS_INTERVALS_H
#define FORMATS_FORMS_INTERVALS_H

#include "formats/forms/form.h"

/* Before the form assembles its draft, and after. Both do nothing without those arrays. */
bool intervals_check_arrays(assembly *work);
bool intervals_take_arrays(assembly *work);

/* Beside an estimate, the columns lower and upper count only in a request that names `nature`. */
bool intervals_are_beside_the_point(const document *request, further_role role);

#endif
