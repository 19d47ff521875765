/* A model in one of the explicit files (docs/explicit.md). */
#ifndef FORMATS_FORMS_EXPLICIT_H
#define FORMATS_FORMS_EXPLICIT_H

#include "formats/forms/form.h"

extern const model_form drn_form, umb_form, tra_form, cassandra_form;

/* Whether a body of no stated type is one. */
bool drn_recognises(const document *request, buffer *bytes);
bool umb_recognises(const document *request, buffer *bytes);
bool cassandra_recognises(const document *request, buffer *bytes);

#endif
