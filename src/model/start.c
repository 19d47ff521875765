#include "model/start.h"

#include "base/memory.h"
#include "model/row.h"

#include <float.h>

double start_total_weight(const start_states *start) {
    exact_sum sum = {0};
    for (uint32_t state = 0; state < start->count; state++)
        if (start->weights[state] > 0)
            exact_add(&sum, start->weights[state]);
    return exact_value(sum);
}

double *start_weights(const start_states *start, uint32_t n_states) {
    double *weights = mem_new(double, n_states);
    for (uint32_t state = 0; weights && state < n_states; state++)
        weights[state] =
            start->weights ? start->weights[state] : !start->is_given || state == start->state;
    return weights;
}

/* A dot product of n terms in twice the precision is off by at most u |sum| + (n u)^2 sum |terms|,
 * where u is half of DBL_EPSILON (Ogita, Rump and Oishi 2005, Dot2). The total weight and the
 * division add a u each, and a product that underflows loses less than DBL_MIN. */
start_mean start_mean_of(const start_states *start, const double *values) {
    if (!start->weights)
        return (start_mean){values[start->state], 0};
    exact_sum sum = {0};
    double infinite = 0, size = 0, terms = 0;
    for (uint32_t state = 0; state < start->count; state++) {
        double weight = start->weights[state], term = weight * values[state];
        if (weight == 0 || values[state] == 0)
            continue;
        if (!isfinite(term)) {
            infinite += term;
            continue;
        }
        exact_add(&sum, term);
        sum.low += fma(weight, values[state], -term);
        size += fabs(term);
        terms++;
    }
    if (infinite != 0)
        return (start_mean){infinite, 0};
    double mean = exact_value(sum) / start_total_weight(start), growth = start->count * DBL_EPSILON;
    return (start_mean){mean,
                        2 * DBL_EPSILON * fabs(mean) + growth * growth * size + terms * DBL_MIN};
}
