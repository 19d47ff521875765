/* One solver for each criterion. Each fills the run's solution, or sets its error. */
#ifndef SOLVER_CRITERIA_CRITERIA_H
#define SOLVER_CRITERIA_CRITERIA_H

#include "solver/run.h"

typedef bool criterion_solver(run *r, const problem *p);

criterion_solver solve_discounted, solve_total, solve_total_by_textbook, solve_finite_horizon,
    solve_average;

#endif
