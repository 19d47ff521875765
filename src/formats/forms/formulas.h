/* A model as formulas (docs/formulas.md): between a request and src/language. */
#ifndef FORMATS_FORMS_FORMULAS_H
#define FORMATS_FORMS_FORMULAS_H

#include "formats/forms/form.h"
#include "language/formulas/formulas.h"

/* Whether a body of no stated type is formulas. */
bool formulas_recognises(const document *request, buffer *bytes);

/* Whether the request's formulas have a `param` line for this name. */
bool formulas_declare(const json_t *members, span parameter);

/* definition.c: what any compiled program means for its request, whatever its language. */

/* Puts the `option` and `start` lines under the request's members, and notes them in `extras`. */
bool definition_add_defaults(document *request, const compiled_formulas *compiled,
                             const model_need *need, definition_extras *extras);
/* The same, for defaults that are in `extras` already. */
bool definition_lay_defaults(document *request, const definition_extras *extras);
/* What stops the expansion, given the request's own limit. */
watch definition_limits(const model_need *need, double time_limit);
/* Makes the model that the request needs. It may take `*source`, leaving NULL; and so `*alike`,
 * which unless NULL is that model but for its rewards. */
bool definition_expand(document *request, program **source, const model_need *need,
                       mdpd_model **alike, loaded_model *loaded);

/* needs_rows.c */
bool request_needs_rows(const json_t *members, const program *model);

#endif
