#include "formats/start.h"

#include "base/limits.h"
#include "base/memory.h"
#include "formats/values.h"

#include <math.h>

static bool store_weight(void *weights, uint32_t state, const json_t *item, const path *place,
                         mdpd_error *error) {
    return read_number(item, place, 0, 1 + LIMIT_PROBABILITY_SUM_ERROR, (double *)weights + state,
                       error);
}

bool read_start(label_space states, const json_t *value, start_states *start, mdpd_error *error) {
    *start = (start_states){.is_given = value != NULL, .count = states.count};
    if (!value || is_one_label(states, value))
        return !value || read_label(states, value, PATH("start"), &start->state, error);
    if (!(start->weights = mem_new_zero(double, states.count)))
        return fail_memory(error);
    if (!read_by_label(states, value, PATH("start"), store_weight, start->weights, error))
        return false;
    double sum = start_total_weight(start);
    return fabs(sum - 1) <= LIMIT_PROBABILITY_SUM_ERROR ||
           fail_at(error, "/start", "the probabilities of start sum to %.9g, not 1", sum);
}
