/* What the forms of arrays take about time: rates, durations, amounts by unit of time, and arrays
 * with a first axis for the stage. */
#ifndef FORMATS_FORMS_TIMED_ARRAYS_H
#define FORMATS_FORMS_TIMED_ARRAYS_H

#include "formats/forms/beside.h"

/* Refuses those arrays beside a model of any other form. */
bool timed_arrays_check_form(const document *request, const model_form *form);

static inline bool arrays_pay_by_time(const document *request) {
    return request->tables[TABLE_REWARD_RATES].key || request->tables[TABLE_COST_RATES].key;
}

/* In place of the form's own `assemble`, which it calls. */
bool timed_arrays_assemble(assembly *work, const model_form *form);

/* Assembles the draft with zeros for its rewards. */
bool assemble_without_rewards(assembly *work, const model_form *form);

/* ---- staged_arrays.c */

bool staged_arrays_assemble(assembly *work, const model_form *form);
/* False if the fault is not in an array by stage. */
bool staged_arrays_locate(const assembly *work, const draft_place *place);

#endif
