#include "solver/linear/substitution.h"

#include "solver/kernel.h"

enum {
    LOOK_AHEAD = 8
};

static void apply(const void *context, const double *in, double *out) {
    const substitution *pass = context;
    const chain c = *pass->e->chain;
    const uint32_t *order = pass->order;
    double discount = pass->e->discount;
    memset(out, 0, (c.problem->n_states + (size_t)1) * sizeof *out);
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
            later += link->probability * out[link->next];
            leaving += link->next != state ? link->probability : 0;
        }
        out[state] = (in[state] + discount * later) / (1 - discount + discount * leaving);
    }
}

preconditioner substitution_as_preconditioner(const substitution *pass) {
    return (preconditioner){apply, pass, 3.0 * (double)chain_work(pass->e->chain)};
}
