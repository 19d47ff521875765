#ifndef SOLVER_CRITERIA_TOTAL_H
#define SOLVER_CRITERIA_TOTAL_H

#include "solver/run.h"

/* The proven answer under the total criterion. */
typedef struct total_answer {
    double *values;   /* one a state, then 0 for the sink; as maximised */
    uint32_t *choice; /* one a state */
    double bound, target;
    double reach;    /* about how many steps the longest good policy takes */
    problem cleaned; /* the problem, with rewards that are within rounding of zero made zero */
    scratch owned;
} total_answer;

/* With `silent`, as the yardstick for another algorithm. False with the run's error set. */
bool total_answer_find(total_answer *answer, run *r, const problem *p, bool silent);
void total_answer_free(total_answer *answer);

#endif
