#include "solver/search/nature_search.h"

#include "solver/certify/certify.h"
#include "solver/tuning.h"

#include <float.h>

static void hold_never_states(const nature_search *s) {
    double *values = s->at->values;
    for (uint32_t state = 0; s->never && state < s->at->op->n_states; state++)
        values[state] = s->never[state] ? 0 : s->prize * larger(s->prize * values[state], DBL_MIN);
}

/* A `tolerance` of 0 stands for the caller's own. */
static bool solve_rows(const nature_search *s, double tolerance, bool is_warm) {
    control inner = *s->control;
    inner.n_tracked = 0;
    inner.status = MDPD_OPTIMAL;
    inner.tolerance = tolerance ? tolerance : inner.tolerance;
    settings how = silently(is_warm ? s->at->improved : NULL, tolerance ? 1 : s->how.share);
    problem fixed;
    bool solved = fix_rows(&fixed, s->t->robust.sets, s->t->robust.chosen) &&
                  s->solve(s, &inner, &fixed, how, s->found);
    problem_free(&fixed);
    s->control->methods = inner.methods;
    s->control->direct_work = inner.direct_work;
    control_interrupted(s->control);
    if (solved)
        iterate_restart(s->at, s->found->values);
    return solved;
}

/* Without a discount, a change of row that only error calls for could close a loop and lose all
 * value. With one, it could only keep the search from seeing that it is over. */
static indifference doubt_after(const nature_search *s, double tolerance) {
    double error = s->at->op->gamma < 1 ? 8 * ROUNDOFF * s->at->last.magnitude : s->found->bound;
    bool each_state = !tolerance && settles_each_state(s->control);
    return (indifference){2 * error, each_state ? 10 * STATE_ACCURACY : 2};
}

bool search_for_nature(const nature_search *s) {
    control *c = s->control;
    iterate *at = s->at;
    double tolerance = INFINITY, lowest = INFINITY;
    uint64_t idle = 0, fine_rounds = 0;
    s->t->robust.doubt = (indifference){0};
    for (bool is_first = true;; is_first = false) {
        hold_never_states(s);
        if (!iterate_back_up(at))
            return false;
        double gamma = at->op->gamma, residual = residual_of(&at->last);
        double bound = gamma < 1 ? discounted_bound(&at->last, gamma) : INFINITY;
        double target = control_target(c, at->last.magnitude), fine = s->how.share * target;
        if (!s->how.silent)
            control_record(c, &at->last, at->improved, NULL, s->how.partial ? INFINITY : bound,
                           target);
        idle = residual < lowest ? 0 : idle + 1;
        lowest = smaller(lowest, residual);
        bool steady = !is_first && !s->t->robust.rows_changed;
        bool is_noise = residual <= NEAR_FLOOR * noise_of(&at->last);
        bool is_proven = bound <= target && (fine_rounds > 1 || !settles_each_state(c));
        if ((steady && fine_rounds) || is_proven ||
            idle > (is_noise ? LEAST_PATIENCE : 200 + 2 * (uint64_t)at->op->n_states) ||
            ((!is_first || gamma < 1) &&
             (s->how.silent ? control_interrupted(c) : control_must_stop(c))))
            return true;
        double rough = ROUGH_ROWS * smaller(tolerance * 10, gamma < 1 ? bound : residual);
        /* Without a discount, most of a warm solve goes on its graph, at any tolerance. */
        bool is_warm = !is_first || s->how.initial;
        bool is_fine = steady || is_noise || (gamma == 1 && is_warm);
        tolerance = is_fine || !(rough > fine && rough < INFINITY) ? 0 : rough;
        fine_rounds += !tolerance;
        if (!solve_rows(s, tolerance, is_warm))
            return false;
        s->t->robust.doubt = doubt_after(s, tolerance);
    }
}
