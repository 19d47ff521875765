/* What the forms of arrays take about time: rates, durations, amounts by unit of time, and arrays
 * with a first axis for the stage. */
#ifndef FORMATS_FORMS_TIMED_ARRAYS_H
#define FORMATS_FORMS_TIMED_ARRAYS_H

#include "formats/forms/form.h"

/* Refuses those arrays beside a model of any other form. */
bool timed_arrays_check_form(const document *request, const model_form *form);

/* In place of the form's own `assemble`, which it calls. */
bool timed_arrays_assemble(assembly *work, const model_form *form);

/* Whether the array gives a number for each outcome, rather than one for a pair or a state. */
bool array_is_by_next(const model_form *form, const table *numbers);
/* One for each row of the draft, from an array that is shaped as its rewards could be. */
bool array_by_row(const assembly *work, const model_form *form, const table *numbers, double *out);
/* Assembles the draft with zeros for its rewards. */
bool assemble_without_rewards(assembly *work, const model_form *form);

/* ---- staged_arrays.c */

bool staged_arrays_assemble(assembly *work, const model_form *form);
/* False if the fault is not in an array by stage. */
bool staged_arrays_locate(const assembly *work, const draft_place *place);

#endif
