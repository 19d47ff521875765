/* Discounted reward. The backup shrinks every difference by gamma, and so does the backup of the
 * chosen policy alone. So if one backup changes no value by more than d, all later ones together
 * change none by more than d gamma / (1 - gamma), under either (Puterman, section 6.6). */
#include "solver/criteria/discounted.h"

#include "base/memory.h"
#include "solver/criteria/criteria.h"
#include "solver/iteration.h"
#include "solver/kernel.h"

double discounted_bound(const backup *last, double gamma) {
    return (gamma * residual_of(last) + noise_of(last)) / (1 - gamma) * (1 + 8 * ROUNDOFF);
}

static bool prove(iteration *it) {
    double adding_base = it->base ? 2 * ROUNDOFF * it->magnitude : 0;
    it->bound = discounted_bound(&it->b.last, it->problem->gamma) + adding_base;
    return true;
}

bool solve_discounted(run *r, const problem *p) {
    iteration it;
    bool solved = iteration_open(&it, r, p, r->options->algorithm, r->options->initial_values);
    it.reach = 1 / (1 - p->gamma);
    it.bound_is_whole = true;
    it.settles = run_settles_each_state(r);
    if (solved && (solved = iteration_converge(&it, (proof){.prove = prove}))) {
        run_take_values(r, it.b.improved, it.base);
        run_conclude(r, it.bound, it.target);
        run_take_policy(r, it.b.choice, r->solution->policy);
        run_take_q_values(r, it.b.problem, it.b.values, it.base);
    }
    iteration_close(&it);
    return solved || fail_memory(r->error);
}
