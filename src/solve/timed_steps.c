#include "solve/timed_steps.h"

#include "base/memory.h"
#include "base/sort.h"
#include "solver/kernel.h"

#include <float.h>

/* docs/theory.md, "Time", counts these: for rates, for durations, and for each outcome of a pair
 * whose durations differ. */
#define ERROR_OF_RATES (32 * ROUNDOFF)
#define ERROR_OF_DURATIONS (64 * ROUNDOFF)
#define ERROR_AN_OUTCOME (12 * ROUNDOFF)

/* What exp costs, in multiplications. */
#define PAIR_WORK 16

typedef struct finding {
    timed_steps *steps;
    double gamma, rate;
    bool rate_is_exact; /* or else gamma is */
    double *weight;
    double slack[MOST_RANGES];
} finding;

/* Of one time, or the means over a step's times. */
typedef struct waiting {
    double discount, ending; /* gamma^t, and 1 less that */
    double time;             /* the integral of the discount until t */
} waiting;

static bool rate_is_given(const mdpd_options *options) {
    return options->discount_rate > 0 && exp(-options->discount_rate) == options->gamma;
}

double discount_rate_of(const mdpd_options *options) {
    return rate_is_given(options) ? options->discount_rate : fabs(log(options->gamma));
}

/* The smaller of the discount and the ending is computed, so that both are accurate. */
static waiting wait_for(const finding *job, double duration) {
    if (duration == 0 || job->rate == 0)
        return (waiting){1, 0, duration};
    double exponent = job->rate * duration;
    if (exponent < 0.5) {
        double ending = -expm1(-exponent);
        return (waiting){1 - ending, ending, ending / job->rate};
    }
    double discount = job->rate_is_exact
                          ? exp(-exponent) * (1 - smaller(fma(job->rate, duration, -exponent), 1))
                          : pow(job->gamma, duration);
    return (waiting){discount, 1 - discount, (1 - discount) / job->rate};
}

static waiting wait_for_jump(const finding *job, double rate) {
    double both = rate + job->rate;
    return (waiting){rate / both, isinf(both) ? 1 : job->rate / both, 1 / both};
}

/* Each outcome adds its own discount to the weight of its entry. */
static waiting wait_for_outcomes(const finding *job, uint32_t pair) {
    const mdpd_model *model = job->steps->model;
    const model_outcomes *all = &model->outcomes;
    uint32_t first = model->first_entry[pair], length = model->first_entry[pair + 1] - first;
    double *weight = memset(job->weight + first, 0, length * sizeof *weight);
    waiting mean = {.discount = 1};
    for (uint32_t i = all->first[pair]; i < all->first[pair + 1]; i++) {
        double chance = all->probability[i];
        if (chance == 0)
            continue;
        waiting own = wait_for(job, all->duration[i]);
        uint32_t next = all->next[i] & OUTCOME_DONE ? model->n_states : all->next[i];
        weight[first_at_least(model->next + first, length - 1, next)] += chance * own.discount;
        mean.ending += chance * own.ending;
        mean.time += chance * own.time;
    }
    return mean;
}

static void find_steps(void *context, range pairs) {
    finding *job = context;
    timed_steps *steps = job->steps;
    const mdpd_model *model = steps->model;
    const model_clock *clock = &model->clock;
    double slack = 0;
    for (uint32_t pair = pairs.begin; pair < pairs.end; pair++) {
        waiting step = clock->rate   ? wait_for_jump(job, clock->rate[pair])
                       : job->weight ? wait_for_outcomes(job, pair)
                                     : wait_for(job, clock->duration[pair]);
        double once = model->reward[pair] * (clock->rate ? step.discount : 1);
        double flow = reward_rate_of(clock, pair) * step.time, reward = once + flow;
        double cancelled = (once < 0) == (flow < 0) ? 0 : smaller(fabs(once), fabs(flow));
        bool is_lost = fabs(reward) < DBL_MIN &&
                       (model->reward[pair] != 0 || reward_rate_of(clock, pair) != 0);
        steps->reward[pair] = reward;
        steps->discount[pair] = step.discount;
        steps->length[pair] = job->rate > 0 ? step.ending : step.time;
        steps->reward_is_noise[pair] =
            (model->reward_is_noise && model->reward_is_noise[pair] && flow == 0) ||
            (is_lost && reward == 0) ||
            (cancelled > 0 && fabs(reward) <= steps->added_error * cancelled);
        slack = larger(slack, steps->added_error * cancelled + clock->rate_slack * step.time +
                                  (is_lost ? DBL_MIN : 0));
    }
    job->slack[pairs.slot] = slack;
}

static double error_of(const mdpd_model *model) {
    const model_outcomes *all = &model->outcomes;
    uint32_t most = 0;
    for (uint32_t pair = 0; all->duration && pair < model->n_pairs; pair++)
        most = (uint32_t)larger(most, all->first[pair + 1] - all->first[pair]);
    return (model->clock.rate ? ERROR_OF_RATES : ERROR_OF_DURATIONS) + ERROR_AN_OUTCOME * most;
}

bool timed_steps_find(timed_steps *steps, scratch *owner, const mdpd_model *model,
                      const mdpd_options *options) {
    size_t pairs = model->n_pairs;
    finding job; /* not zeroed: most of its slots are never used */
    job.steps = steps;
    job.gamma = options->gamma;
    job.rate = discount_rate_of(options);
    job.rate_is_exact = rate_is_given(options);
    job.weight = model->outcomes.duration && job.rate > 0
                     ? scratch_new(owner, double, model->n_entries)
                     : NULL;
    *steps = (timed_steps){.model = model,
                           .reward = scratch_new(owner, double, pairs),
                           .length = scratch_new(owner, double, pairs),
                           .discount = scratch_new(owner, double, pairs),
                           .weight = job.weight ? job.weight : model->probability,
                           .added_error = error_of(model),
                           .reward_is_noise = scratch_new(owner, bool, pairs)};
    if (owner->failed)
        return false;
    size_t work = PAIR_WORK * (job.weight ? model->outcomes.first[pairs] : pairs);
    double slack = 0;
    for (uint32_t slot = parallel_range(pairs, work, find_steps, &job); slot-- > 0;)
        slack = larger(slack, job.slack[slot]);
    steps->reward_slack = rounded_up(model->reward_slack + slack);
    if (!memchr(steps->reward_is_noise, true, pairs))
        steps->reward_is_noise = NULL;
    return true;
}

double *timed_q_values(const timed_steps *steps, const double *values, const double *gain) {
    const mdpd_model *model = steps->model;
    double *q_values = mem_new(double, model->n_pairs);
    for (uint32_t state = 0; q_values && state < model->n_states; state++)
        FOR_EACH_PAIR (pair, model, state) {
            double after = 0;
            FOR_EACH_ENTRY (entry, model, pair)
                if (model->next[entry] < model->n_states)
                    after += steps->weight[entry] * values[model->next[entry]];
            q_values[pair] = steps->reward[pair] + steps->discount[pair] * after -
                             (gain ? gain[state] * steps->length[pair] : 0);
        }
    return q_values;
}
