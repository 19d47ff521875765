#include "analysis/returns.h"

#include "base/memory.h"
#include "base/sort.h"

#include <math.h>
#include <string.h>

static bool sort_returns(mdpd_simulation *result) {
    uint64_t *keys = mem_new(uint64_t, result->episodes);
    for (uint32_t i = 0; keys && i < result->episodes; i++)
        keys[i] = key_of_number(result->returns[i]);
    uint32_t *order = keys ? sort_order(keys, result->episodes) : NULL;
    mem_free(keys);
    result->sorted = order ? mem_new(double, result->episodes) : NULL;
    for (uint32_t i = 0; result->sorted && i < result->episodes; i++)
        result->sorted[i] = result->returns[order[i]];
    mem_free(order);
    return result->sorted;
}

/* About the median and in units of the range, so that equal returns give their own value with no
 * spread, and huge ones do not overflow. */
static void find_moments(mdpd_simulation *result) {
    uint32_t n = result->episodes;
    if (isinf(result->sorted[0]) || isinf(result->sorted[n - 1])) { /* some missed their goal */
        result->mean = result->sorted[isinf(result->sorted[0]) ? 0 : n - 1];
        return;
    }
    double median = result->sorted[n / 2], width = result->sorted[n - 1] - result->sorted[0];
    double unit = width > 0 ? width : 1, sum = 0, squares = 0;
    for (uint32_t i = 0; i < n; i++) {
        double distance = (result->sorted[i] - median) / unit;
        sum += distance;
        squares += distance * distance;
    }
    result->mean = median + unit * (sum / n);
    result->standard_deviation = n > 1 ? unit * sqrt((squares - sum * sum / n) / (n - 1)) : NAN;
    result->standard_error = result->standard_deviation / sqrt(n);
}

bool summarize_returns(mdpd_simulation *result) {
    if (!sort_returns(result))
        return false;
    find_moments(result);
    return true;
}

double mdpd_simulation_quantile(const mdpd_simulation *simulation, double share) {
    /* 0.07 x 100 comes out just above 7. */
    double rank = ceil(share * simulation->episodes * (1 - 1e-15));
    return simulation->episodes
               ? simulation->sorted[(size_t)fmin(fmax(rank, 1), simulation->episodes) - 1]
               : NAN;
}
