/* Each stage is exact but for rounding, and a backup passes on at most gamma times the error that
 * it was given. */
#include "solver/criteria/finite_horizon.h"

#include "solver/kernel.h"

bool solve_finite_horizon(control *c, bellman_operator *op, uint32_t horizon,
                          const double *final_values, stage_consumer *consume, void *context,
                          result *out) {
    iterate at;
    double error = 0, bound = 0; /* of this stage, and of the worst so far */
    bool going = iterate_open(&at, op, final_values);
    note_method(c, MDPD_METHOD_BACKWARD_INDUCTION);
    for (at.stage = horizon - 1; going && (going = iterate_back_up(&at)); at.stage--) {
        error = rounded_up(op->gamma * error + noise_of(&at.last));
        bound = isnan(error) ? INFINITY : larger(bound, error);
        out->target = control_target(c, at.last.magnitude);
        control_record(c, &at.last, at.improved, NULL, INFINITY, out->target);
        bool is_last = at.stage == 0 || control_must_stop(c);
        consume(context, &at, is_last);
        if (is_last)
            break;
        iterate_advance(&at);
    }
    if (!going && c->interrupted && at.stage < horizon - 1) { /* within a backup, which is lost */
        iterate_advance(&at);
        at.stage++;
        going = true;
    }
    if (going) {
        memcpy(out->values, at.improved, op->n_states * sizeof *out->values);
        memcpy(out->choice, at.choice, op->n_states * sizeof *out->choice);
        out->bound = at.stage ? INFINITY : bound;
    }
    iterate_close(&at);
    return going;
}
