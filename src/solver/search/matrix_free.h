/* Newton's method through an operator that has no rows. */
#ifndef SOLVER_SEARCH_MATRIX_FREE_H
#define SOLVER_SEARCH_MATRIX_FREE_H

#include "solver/control.h"
#include "solver/operator/matrix_free.h"

typedef struct free_search {
    control *control;
    matrix_free *t;
    iterate at;
    /* Where nothing ends, a constant added to the values only shifts the backup. So the search
     * keeps them near 0, where they round least, and `middle` holds what each state gains alike. */
    bool is_relative;
    double middle;
    interval improved; /* the range of the improved values */

    double work;
    double lowest_residual;
    uint32_t idle, window; /* rounds since that residual; sweeps for each direction */
} free_search;

/* The caller sets the first four, the iterate's arrays included. */
void free_search_open(free_search *s);

/* `at.last` is then about the changes less `middle`. */
bool free_search_back_up(free_search *s);

/* Moves the values towards a residual of `goal`. It overwrites the improved values. */
bool free_search_step(free_search *s, double goal);

/* Whether more steps are unlikely to lower the residual. */
bool free_search_has_stalled(const free_search *s);

#endif
