/* What the labelled forms share: rows, in any body, and Gym tables. */
#ifndef FORMATS_FORMS_LABELLED_H
#define FORMATS_FORMS_LABELLED_H

#include "formats/forms/form.h"

typedef enum __attribute__((packed)) ending_kind {
    ENDING_NONE,
    ENDING_STATED, /* a row with no action */
    ENDING_IMPLIED /* one with nothing but a state, and perhaps a reward */
} ending_kind;

/* Checks the columns, and turns codes into indices. */
bool labelled_assemble(assembly *work);
/* Once the model is built: refuses one with no reward, and notes what the answer should say. */
bool labelled_finish(assembly *work, loaded_model *loaded);

/* Whether the fault is in rewards that came apart from the rows, to which it then points. */
bool labelled_point_to_rewards(const assembly *work, draft_field field);
/* Points to the cell of `row` that is at fault. `usual` has the roles of a list's cells. */
void labelled_point_to_cell(const assembly *work, const path *row, draft_field field,
                            const column_role *usual);
/* Points to an outcome of rows. */
void rows_locate(const assembly *work, const draft_place *place);

/* endings.c: rows with no action are a Markov chain's, or else mark terminal states. The first
 * step gives them an action's code, and marks the second kind in `*endings`, which stays NULL if
 * there are none. The second step needs indices and rewards. */
bool endings_find(assembly *work, ending_kind **endings);
bool endings_apply(assembly *work, const ending_kind *endings);
bool endings_mend_exits(assembly *work);

/* row_rewards.c: gives the outcomes the rewards that came apart from them, and perhaps the
 * measures of that table too. */
bool row_rewards_apply(assembly *work, const ending_kind *endings, bool with_measures);

#endif
