#include "solver/certify/robust.h"

#include "solver/operator/nature.h"

#include <stdatomic.h>

typedef struct checking {
    const row_sets *s;
    split_vector w;
    atomic_bool fails, out_of_memory;
} checking;

/* Each difference is rounded up, which can only raise the best row's mean. It stays exactly 0
 * between states of equal value. */
static bool improves(const checking *job, const nature_room *room, uint32_t state, uint32_t pair) {
    const problem *p = &job->s->rows;
    const split_vector w = job->w;
    double *merit = room->merit, sum = 0;
    FOR_EACH_ENTRY (entry, p, pair) {
        double high = w.high[p->next[entry]] - w.high[state];
        double low = w.low[p->next[entry]] - w.low[state];
        sum += *merit++ = (high + low) + 4 * ROUNDOFF * (fabs(high) + fabs(low));
    }
    best_merit best = nature_best_merit(job->s, pair, room);
    bool may_gain = false;
    for (uint32_t i = 0; i < row_length(p, pair); i++)
        may_gain |= room->row[i] > 0 && room->merit[i] > 0;
    double error = (CHOSEN_ROW_ERROR + (row_length(p, pair) + 4) * ROUNDOFF) * best.size;
    return !isfinite(sum) || (may_gain && !(best.mean + error + DBL_MIN <= 0));
}

static void check_states(void *context, range states) {
    checking *job = context;
    const problem *p = &job->s->rows;
    nature_room room;
    if (!nature_room_open(&room, p))
        job->fails = job->out_of_memory = true;
    for (uint32_t state = states.begin; state < states.end && !job->fails; state++)
        FOR_EACH_PAIR (pair, p, state)
            if (improves(job, &room, state, pair))
                job->fails = true;
    nature_room_close(&room);
}

bool check_no_row_improves(const row_sets *s, split_vector w, bool *holds) {
    checking job = {s, w, false, false};
    parallel_states(&s->rows, check_states, &job);
    *holds = !job.fails;
    return !job.out_of_memory;
}
