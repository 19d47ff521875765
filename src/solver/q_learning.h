#ifndef SOLVER_Q_LEARNING_H
#define SOLVER_Q_LEARNING_H

#include "solver/criteria/criteria.h"

criterion_solver solve_by_q_learning;

#endif
