#include "solver/criteria/toll.h"

#include "solver/kernel.h"

#include <math.h>

double largest_difference(const double *a, const double *b, uint32_t count) {
    double most = 0;
    for (uint32_t i = 0; i < count; i++)
        most = larger(most, fabs(a[i] - b[i]));
    return most;
}

bool search_with_toll(search *s, const double *before, effort most, double *moved) {
    bellman *b = s->b;
    double half = fabs(b->toll) / 2, lowest = INFINITY;
    search_request request = {.goal = half / 2};
    *moved = INFINITY;
    for (int round = 0; round < most.rounds && !run_interrupted(s->run); round++) {
        bellman_backup(b);
        double spent = b->toll < 0 ? b->last.high + b->last.rounding
                                   : noise_of(&b->last) + residual_of(&b->last);
        double distance = largest_difference(b->values, before, b->problem->n_states);
        if (spent <= half)
            *moved = distance;
        if (spent <= half || distance > most.steps * half)
            break;
        request.residual = residual_of(&b->last);
        request.idle = request.residual < lowest ? 0 : request.idle + 1;
        lowest = smaller(lowest, request.residual);
        if (request.residual <= request.goal / 2)
            break; /* only rounding is in the way */
        if (!search_step(s, request))
            return false;
    }
    return true;
}
