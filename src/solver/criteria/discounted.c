/* Discounted reward. */
#include "solver/certify/certify.h"
#include "solver/criteria/shortest_path.h"
#include "solver/criteria/ties.h"
#include "solver/search/witness.h"
#include "solver/tuning.h"

static bool prove(iteration *it, void *context) {
    const problem *p = it->problem;
    it->bound = it->base_high
                    ? rounded_up(discounted_bound_at(p, iteration_vector(it), it->at.choice) +
                                 2 * ROUNDOFF * it->magnitude)
                    : discounted_bound(&it->at.last, p->gamma);
    prefer_first_of_equals(it, 1 / (1 - p->gamma), context);
    return true;
}

/* Where episodes end long before the discount would end them, 1 / (1 - gamma) overstates the steps
 * over which rounding adds up. The proof for shortest paths counts them. */
static bool count_steps(control *c, const problem *p, settings how, result *out) {
    scratch arrays = {0};
    result counted = result_new(&arrays, p->n_states);
    bool going = !arrays.failed && solve_shortest_path(c, p, silently(out->values, 0.25), &counted);
    bool keeps_values = is_textbook(how.algorithm);
    double apart =
        going && keeps_values ? largest_difference(out->values, counted.values, p->n_states) : 0;
    if (going && rounded_up(apart + counted.bound) < out->bound) {
        out->bound = rounded_up(apart + counted.bound);
        memcpy(out->choice, counted.choice, p->n_states * sizeof *out->choice);
        if (!keeps_values)
            memcpy(out->values, counted.values, p->n_states * sizeof *out->values);
        q_values_of(p, out->values, out->q_values);
    }
    scratch_free(&arrays);
    return going;
}

/* The limits are rounded too, so a value that is moved onto one may be off by that much. */
static void clamp_values(const problem *p, result *out) {
    for (uint32_t state = 0; state < p->n_states; state++) {
        double value = clamped(out->values[state], p->possible);
        if (value != out->values[state])
            out->bound = larger(out->bound,
                                4 * data_error(p) * fabs(value) + p->reward_slack / (1 - p->gamma));
        out->values[state] = value;
    }
}

bool solve_discounted(control *c, const problem *p, settings how, result *out) {
    iteration it;
    tie_breaker ties = {0};
    bool solved = iteration_open(&it, c, p, how) && tie_breaker_open(&ties, p);
    it.expected_steps = 1 / (1 - p->gamma);
    if (solved && (solved = iteration_converge(&it, (prover){.prove = prove, .context = &ties}))) {
        iteration_take_result(&it, out);
        tie_breaker_take_choice(&ties, p, out->choice);
        if (!only_sweeps(how.algorithm))
            clamp_values(p, out);
        /* Those of the backup, where it has the whole values: their best is then each value. */
        q_values_of(p, it.base_high ? out->values : it.at.values, out->q_values);
    }
    bool far_off =
        it.bound >
        larger(it.target,
               (c->tolerance > 0 ? 1e4 * ROUNDOFF : DEFAULT_RELATIVE_TOLERANCE) * it.magnitude);
    scratch_free(&ties.owned);
    iteration_close(&it);
    return solved && (!far_off || c->status != MDPD_OPTIMAL || count_steps(c, p, how, out));
}
