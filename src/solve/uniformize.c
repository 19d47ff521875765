/* Uniformisation makes a slow step several short ones, most of which stay where they are. Under the
 * average criterion that is Schweitzer's transformation. Where some step takes no time it cannot be
 * done, so there a step's own discount becomes a chance of ending. */
#include "solve/uniformize.h"

#include "base/error.h"
#include "base/memory.h"
#include "solve/options.h"
#include "solver/kernel.h"

#include <float.h>

/* A tick is this much shorter than it could be, so that each pair surely has a chance of staying.
 */
#define TICK_MARGIN (1 - 0x1p-20)

/* 1 - gamma of the reduced model. Below the first, gamma has too few digits for it. Above the
 * second, nothing is gained, and gamma could be 0. */
#define LEAST_ENDING 0x1p-44
#define MOST_ENDING 0.5

typedef struct findings {
    double tick;     /* the longest that these pairs allow */
    double shortest; /* of their lengths */
    double reward_min, reward_max;
    uint32_t longest_row;
    bool underflows;
} findings;

typedef struct reduction {
    const mdpd_model *given;
    uniformized *made;
    bool is_average;
    double ending; /* 1 - gamma, exactly */
    findings parts[MOST_RANGES];
} reduction;

static const findings nothing_found = {INFINITY, INFINITY, INFINITY, -INFINITY, 0, false};

static findings for_each_range(reduction *job, range_task *task) {
    const mdpd_model *given = job->given;
    findings all = nothing_found;
    size_t work = 2 * (size_t)given->n_entries + 8 * (size_t)given->n_pairs;
    for (uint32_t slot = parallel_range(given->n_states, work, task, job); slot-- > 0;) {
        findings part = job->parts[slot];
        all = (findings){smaller(all.tick, part.tick),
                         smaller(all.shortest, part.shortest),
                         smaller(all.reward_min, part.reward_min),
                         larger(all.reward_max, part.reward_max),
                         (uint32_t)larger(all.longest_row, part.longest_row),
                         all.underflows || part.underflows};
    }
    return all;
}

/* ---- The tick */

/* A pair that mostly stays needs no short tick. Its chances are then scaled up, and so would be the
 * error of one that has underflowed. This also notes whether a row lacks an entry for staying. */
static void find_tick(void *context, range states) {
    reduction *job = context;
    const mdpd_model *given = job->given;
    const timed_steps *steps = &job->made->steps;
    uint32_t *room = job->made->model.first_entry + 1;
    findings found = nothing_found;
    for (uint32_t state = states.begin; state < states.end; state++)
        FOR_EACH_PAIR (pair, given, state) {
            double moving = 0, least = 1, length = steps->length[pair];
            uint32_t others = 0;
            FOR_EACH_ENTRY (entry, given, pair) {
                bool moves = given->next[entry] != state;
                moving += moves ? steps->weight[entry] : 0;
                least = smaller(least, steps->weight[entry]);
                others += moves;
            }
            double leaving = (job->is_average ? 0 : length) + steps->discount[pair] * moving;
            bool is_tiny = least * steps->discount[pair] < DBL_MIN;
            if (others || !job->is_average)
                found.tick = smaller(found.tick, length / (is_tiny ? 1 : leaving));
            found.shortest = smaller(found.shortest, length);
            room[pair] = others + 1;
        }
    job->parts[states.slot] = found;
}

static bool refuse_instant(const reduction *job, mdpd_error *error) {
    const mdpd_model *given = job->given;
    uint32_t state = 0, pair = 0;
    while (job->made->steps.length[pair] > 0)
        pair++;
    while (given->first_pair[state + 1] <= pair)
        state++;
    return fail_at(error, "/criterion",
                   "state %s, action %s takes no time, but a gain by unit of time needs every "
                   "action to take some; join it to the step that follows, or use a discount",
                   model_state_text(given, state).text,
                   model_action_text(given, given->action[pair]).text);
}

/* The longest that is at most `most`, and leaves an exact gamma. */
static double ending_within(double most) {
    double ending = smaller(most, MOST_ENDING);
    return ending < LEAST_ENDING ? 0 : floor(ending * 0x1p53) * 0x1p-53;
}

/* What is defined step by step needs whole steps. */
static bool keeps_steps(const mdpd_options *options) {
    return options->algorithm == MDPD_VALUE_ITERATION || options->algorithm == MDPD_Q_ITERATION ||
           options->algorithm == MDPD_Q_LEARNING;
}

static bool choose_tick(reduction *job, mdpd_error *error) {
    uniformized *made = job->made;
    findings found = for_each_range(job, find_tick);
    if (job->is_average) {
        made->tick = made->value_unit = isfinite(found.tick) ? TICK_MARGIN * found.tick : 1;
        return found.shortest > 0 || refuse_instant(job, error);
    }
    if (found.shortest > 0 && !keeps_steps(&made->options))
        made->tick = ending_within(TICK_MARGIN * found.tick);
    /* Half of each chance of ending stays in the rows, so that nothing cancels. */
    job->ending = made->tick > 0 ? made->tick : ending_within(found.shortest / 2);
    made->options.gamma = 1 - job->ending;
    return true;
}

/* ---- The rows */

static bool may_end(const mdpd_model *model, uint32_t pair) {
    return model->next[model->first_entry[pair + 1] - 1] == model->n_states;
}

/* What is possible stays possible, though it underflows. */
static inline double keep_possible(double chance, findings *found) {
    found->underflows |= chance < DBL_MIN;
    return larger(chance, DBL_TRUE_MIN);
}

/* The chance of staying is what the others leave. */
static inline void write_short_step(const reduction *job, uint32_t state, uint32_t pair,
                                    double scale, findings *found) {
    const mdpd_model *given = job->given, *model = &job->made->model;
    const double *weight = job->made->steps.weight;
    uint32_t at = model->first_entry[pair], stay = at;
    double high = 1, low = 0;
    FOR_EACH_ENTRY (entry, given, pair) {
        uint32_t next = given->next[entry];
        if (next == state)
            continue;
        double chance = keep_possible(scale * weight[entry], found), left = high - chance;
        low += (high - left) - chance;
        high = left;
        model->next[at + (next > state)] = next;
        model->probability[at++ + (next > state)] = chance;
        stay += next < state;
    }
    model->next[stay] = state;
    model->probability[stay] = high + low;
}

static void write_whole_step(const reduction *job, uint32_t pair, double scale, findings *found) {
    const mdpd_model *given = job->given, *model = &job->made->model;
    const timed_steps *steps = &job->made->steps;
    uint32_t at = model->first_entry[pair], last = model->first_entry[pair + 1] - 1;
    model->next[last] = given->n_states;
    model->probability[last] = 0;
    FOR_EACH_ENTRY (entry, given, pair) {
        model->next[at] = given->next[entry];
        model->probability[at++] = keep_possible(scale * steps->weight[entry], found);
    }
    model->probability[last] += (steps->length[pair] - job->ending) / (1 - job->ending);
}

static void write_rows(void *context, range states) {
    reduction *job = context;
    const timed_steps *steps = &job->made->steps;
    const mdpd_model *model = &job->made->model;
    double tick = job->made->tick, gamma = 1 - job->ending;
    findings found = nothing_found;
    for (uint32_t state = states.begin; state < states.end; state++)
        FOR_EACH_PAIR (pair, model, state) {
            double pace = tick > 0 ? tick / steps->length[pair] : 1;
            double scale = pace * steps->discount[pair] / gamma;
            if (tick > 0)
                write_short_step(job, state, pair, scale, &found);
            else
                write_whole_step(job, pair, scale, &found);
            model->reward[pair] = job->is_average ? steps->reward[pair] / steps->length[pair]
                                                  : steps->reward[pair] * pace;
        }
    job->parts[states.slot] = found;
}

static bool lay_out(reduction *job) {
    const mdpd_model *given = job->given;
    uniformized *made = job->made;
    mdpd_model *model = &made->model;
    size_t entries = model->first_entry[0] = model->longest_row = 0;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++) {
        uint32_t length = model->first_entry[pair + 1];
        if (made->tick == 0)
            length = given->first_entry[pair + 1] - given->first_entry[pair] +
                     (made->steps.length[pair] > 0 && !may_end(given, pair));
        model->first_entry[pair + 1] = entries += length;
        model->longest_row = length > model->longest_row ? length : model->longest_row;
    }
    model->n_entries = entries;
    model->next = scratch_new(&made->owned, uint32_t, entries + MODEL_ENTRY_PADDING);
    model->probability = scratch_new(&made->owned, double, entries + MODEL_ENTRY_PADDING);
    model->reward = scratch_new(&made->owned, double, model->n_pairs);
    if (made->owned.failed)
        return false;
    memset(model->next + entries, 0, MODEL_ENTRY_PADDING * sizeof *model->next);
    memset(model->probability + entries, 0, MODEL_ENTRY_PADDING * sizeof *model->probability);
    model->ends |= entries > given->n_entries && made->tick == 0;
    return true;
}

static bool reduce_rows(reduction *job, mdpd_error *error) {
    uniformized *made = job->made;
    mdpd_model *model = &made->model;
    if (!(model->first_entry = scratch_new(&made->owned, uint32_t, model->n_pairs + (size_t)1)))
        return fail_memory(error);
    if (!choose_tick(job, error))
        return false;
    if (!lay_out(job))
        return fail_memory(error);
    if (for_each_range(job, write_rows).underflows) /* the true chance may be far smaller */
        model->subnormal_error = DBL_MAX / 4;
    return true;
}

/* ---- The rest */

/* The slack is scaled as the rewards were. A reward that has underflowed needs some too. */
static void survey_rewards(const reduction *job) {
    mdpd_model *model = &job->made->model;
    const timed_steps *steps = &job->made->steps;
    double tick = job->made->tick, least = INFINITY, most = -INFINITY, shortest = INFINITY;
    bool underflows = false;
    for (uint32_t pair = 0; pair < model->n_pairs; pair++) {
        double *reward = model->reward + pair;
        if (fabs(*reward) < DBL_MIN && steps->reward[pair] != 0) {
            *reward = copysign(larger(fabs(*reward), DBL_TRUE_MIN), steps->reward[pair]);
            underflows = true;
        }
        least = smaller(least, *reward);
        most = larger(most, *reward);
        shortest = smaller(shortest, steps->length[pair]);
    }
    model->reward_min = model->n_pairs ? least : 0;
    model->reward_max = model->n_pairs ? most : 0;
    model->reward_is_noise = steps->reward_is_noise;
    double scale = job->is_average ? 1 / shortest : tick > 0 ? tick / shortest : 1;
    model->reward_slack = steps->reward_slack * scale * (1 + 0x1p-20) + (underflows ? DBL_MIN : 0);
}

static const double *in_value_units(uniformized *made, const double *values) {
    if (!values || made->value_unit == 1)
        return values;
    double *scaled = scratch_new(&made->owned, double, made->model.n_states);
    for (uint32_t state = 0; scaled && state < made->model.n_states; state++)
        scaled[state] = values[state] / made->value_unit;
    return scaled;
}

static bool reduce(uniformized *made, const mdpd_model *model, mdpd_error *error) {
    reduction job; /* not zeroed: most of `parts` is never used */
    job.given = model;
    job.made = made;
    job.is_average = made->given.criterion == MDPD_AVERAGE;
    job.ending = 0;
    made->model.reward = made->steps.reward;
    made->model.added_error = made->steps.added_error;
    if ((job.is_average || made->given.gamma < 1) && !reduce_rows(&job, error))
        return false;
    survey_rewards(&job);
    made->model.worth = (double *)in_value_units(made, model->worth);
    made->options.initial_values = in_value_units(made, made->given.initial_values);
    made->options.monitor = uniformized_monitor(made);
    return !made->owned.failed || fail_memory(error);
}

bool uniformize(uniformized *made, const mdpd_model *model, const mdpd_options *options,
                mdpd_error *error) {
    *made =
        (uniformized){.model = *model, .given = with_implied_options(*options), .value_unit = 1};
    made->model.clock = (model_clock){0};
    made->model.measures = NULL;
    made->options = made->given;
    made->options.discount_rate = 0;
    if (!check_options(model, &made->given, error))
        return false;
    return (timed_steps_find(&made->steps, &made->owned, model, &made->given) ||
            fail_memory(error)) &&
           reduce(made, model, error);
}
