#include "solver/linear/substitution.h"

#include "solver/kernel.h"
#include "solver/linear/krylov.h"

enum {
    LOOK_AHEAD = 8,
    MOST_PASSES = 50
};

typedef struct pass {
    const equation *e;
    const uint32_t *order;
} pass;

/* A link that goes back sees x as it was. `in` may be NULL for zeros. */
ALWAYS_INLINE void substitute(const pass *job, const double *in, double *x) {
    const chain c = *job->e->chain;
    const uint32_t *order = job->order;
    double discount = job->e->discount;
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
    const pass *job = context;
    memset(out, 0, (job->e->chain->problem->n_states + (size_t)1) * sizeof *out);
    substitute(job, in, out);
}

/* What a pass leaves of an error of 1 in every state: a lap hardly shrinks it, near gamma 1. False
 * if it leaves too little to matter. */
static bool find_slow_mode(const pass *job, double *x) {
    uint32_t n = job->e->chain->problem->n_states;
    for (uint32_t state = 0; state <= n; state++)
        x[state] = state < n;
    substitute(job, NULL, x);
    double most = 0;
    for (uint32_t state = 0; state < n; state++)
        most = larger(most, x[state]);
    return most > 0.1;
}

bool substitution_solve(equation *e, const uint32_t *order) {
    pass job = {e, order};
    scratch arrays = {0};
    double *slow = scratch_new(&arrays, double, (size_t)e->chain->problem->n_states + 1);
    preconditioner guide = {apply, &job, 3.0 * (double)chain_work(e->chain), true,
                            slow && find_slow_mode(&job, slow) ? slow : NULL};
    e->work_limit = 2 * MOST_PASSES * guide.work;
    bool solved = slow && krylov_solve(e, guide);
    scratch_free(&arrays);
    return solved;
}
