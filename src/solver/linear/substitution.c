/* For chains that mostly flow forward in a known order. It needs no preparation: its preconditioner
 * is one back substitution that ignores every link against that order. That is exact on a chain
 * without cycles, and on a periodic one does the work of a whole period. */
#include "solver/kernel.h"
#include "solver/linear/krylov.h"
#include "solver/tuning.h"

enum {
    LOOK_AHEAD = 8
};

/* A link that goes back sees x as it was. `in` may be NULL for zeros. */
ALWAYS_INLINE void substitute(const equation *e, const double *in, double *x) {
    const chain c = *e->chain;
    const uint32_t *order = e->order;
    double discount = e->discount;
    for (uint32_t place = c.problem->n_states; place-- > 0;) {
        if (place >= 2 * LOOK_AHEAD) {
            uint32_t far = order[place - 2 * LOOK_AHEAD];
            __builtin_prefetch(c.start + far);
            __builtin_prefetch(c.length + far);
            __builtin_prefetch(c.links + c.start[order[place - LOOK_AHEAD]]);
        }
        uint32_t state = order[place];
        const chain_link *link = c.links + c.start[state], *end = link + c.length[state];
        double later = 0, leaving = link == end;
        for (; link < end; link++) {
            double probability = link->next != state ? link->probability : 0;
            later += probability * x[link->next];
            leaving += probability;
        }
        x[state] = ((in ? in[state] : 0) + discount * later) / (1 - discount + discount * leaving);
    }
}

static void apply(const void *context, const double *in, double *out) {
    const equation *e = context;
    memset(out, 0, (e->chain->problem->n_states + (size_t)1) * sizeof *out);
    substitute(e, in, out);
}

/* What a pass leaves of an error of 1 in every state: near gamma 1, a period hardly shrinks it.
 * False if it leaves too little to matter. */
static bool find_slow_mode(const equation *e, double *x) {
    uint32_t n = e->chain->problem->n_states;
    for (uint32_t state = 0; state <= n; state++)
        x[state] = state < n;
    substitute(e, NULL, x);
    double most = 0;
    for (uint32_t state = 0; state < n; state++)
        most = larger(most, x[state]);
    return most > 0.1;
}

static bool solve(linear_solver *self, equation *e) {
    (void)self;
    scratch arrays = {0};
    double *slow = scratch_new(&arrays, double, (size_t)e->chain->problem->n_states + 1);
    preconditioner inverse = {.apply = apply,
                              .context = e,
                              .work = 3.0 * (double)chain_work(e->chain),
                              .exact_but_on_a_cut = true,
                              .slow_mode = slow && find_slow_mode(e, slow) ? slow : NULL};
    e->work_limit = MOST_SUBSTITUTIONS * inverse.work;
    bool solved = slow && krylov_solve(e, inverse);
    scratch_free(&arrays);
    return solved;
}

linear_solver substitution_solver(void) {
    return (linear_solver){.name = MDPD_METHOD_SUBSTITUTION, .solve = solve};
}
