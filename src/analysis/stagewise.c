#include "analysis/stagewise.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/team.h"
#include "solve/factored/operator.h"

#include <math.h>
#include <stdatomic.h>
#include <sys/param.h>

/* What a draw costs, in multiplications. */
enum {
    DRAW_WORK = 24,
    SAMPLED_AT_A_TIME = 256
};

typedef struct walker {
    uint64_t stream;
    double earned;
    uint32_t state;
    uint32_t length; /* the steps taken */
    bool is_over;
} walker;

typedef struct walk {
    stagewise_wave *wave;
    stage_reader *reader;
    rule_reader rules;
    walker *walkers;
    const model_stage *stage;
    double discount;
    uint32_t active[MOST_RANGES];

    /* In place of the reader and the stage, for a factored model. */
    step_sampler *samplers[MOST_RANGES];
    uint32_t n_samplers, *actions;
    atomic_bool out_of_memory;
} walk;

static mdpd_trajectory *trajectory_of(const walk *job, uint32_t index) {
    const episode_plan *plan = job->wave->plan;
    uint32_t episode = job->wave->first + index;
    return episode < plan->n_trajectories ? &plan->trajectories[episode] : NULL;
}

static void start_walkers(walk *job) {
    const episode_plan *plan = job->wave->plan;
    for (uint32_t i = 0; i < job->wave->count; i++) {
        uint64_t stream = stream_open(plan->seed, job->wave->first + i);
        alias_draw drawn =
            alias_draw_begin(plan->tables.slots, plan->tables.start, stream_next(&stream));
        job->walkers[i] = (walker){.stream = stream, .state = alias_draw_result(drawn)->target};
        if (trajectory_of(job, i))
            trajectory_of(job, i)->states[0] = job->walkers[i].state;
    }
}

static uint32_t choose_pair(const walk *job, walker *one) {
    const rule *followed = &job->rules.rule;
    if (followed->pair[one->state] != MODEL_NO_PAIR)
        return followed->pair[one->state];
    const uint32_t *first = job->stage->choices.first_pair + one->state;
    const double *weights = followed->weights + first[0];
    uint32_t count = first[1] - first[0];
    double unit = stream_next_unit(&one->stream) * sum_of_weights(weights, count);
    return first[0] + draw_by_inversion(weights, count, unit);
}

/* Adds the edge's reward, and returns its target. */
static uint32_t follow(stage_edges edges, uint32_t edge, double *reward) {
    *reward += edges.reward ? edges.reward[edge] : 0;
    return edges.target[edge];
}

static void note_step(const walk *job, walker *one, mdpd_trajectory *record, uint32_t action,
                      double reward) {
    one->earned += job->discount * reward;
    if (record && one->length < LIMIT_TRAJECTORY_MOVES) {
        record->actions[one->length] = action;
        record->rewards[one->length] = reward;
        record->states[one->length + 1] = one->state;
    }
    one->length++;
}

/* Ends an episode that has come to a terminal state. */
static bool goes_on(const walk *job, const mdpd_model *choices, walker *one) {
    if (!one->is_over && (one->is_over = !has_actions(choices, one->state)))
        one->earned += choices->worth ? job->discount * choices->worth[one->state] : 0;
    return !one->is_over;
}

static void take_step(const walk *job, walker *one, mdpd_trajectory *record) {
    const model_stage *stage = job->stage;
    double reward = 0;
    uint32_t pair = choose_pair(job, one), at = follow(stage->pairs, pair, &reward);
    for (const stage_layer *layer = stage->layers; layer < stage->layers + stage->n_layers;
         layer++) {
        uint32_t first = layer->first_edge[at], count = layer->first_edge[at + 1] - first;
        uint32_t drawn =
            draw_by_inversion(weights_of_node(layer, at), count, stream_next_unit(&one->stream));
        at = follow(layer->edges, first + drawn, &reward);
        reward = stage->outcome_reward ? stage->outcome_reward[first + drawn] : reward;
    }
    uint32_t n = stage->choices.n_states;
    one->is_over = at >= n;
    one->state = at < n ? at : at - n < n ? at - n : one->state;
    note_step(job, one, record, stage->choices.action[pair], reward);
}

static void move_walkers(void *context, range part) {
    walk *job = context;
    const mdpd_model *choices = &job->stage->choices;
    uint32_t active = 0;
    for (uint32_t i = part.begin; i < part.end; i++) {
        walker *one = &job->walkers[i];
        if (goes_on(job, choices, one))
            take_step(job, one, trajectory_of(job, i));
        active += !one->is_over;
    }
    job->active[part.slot] = active;
}

static void sample_walkers(void *context, size_t slot) {
    walk *job = context;
    mdpd_model choices = *job->wave->model;
    choices.worth = (double *)job->wave->plan->worth;
    uint32_t index[SAMPLED_AT_A_TIME] = {0}, state[SAMPLED_AT_A_TIME], action[SAMPLED_AT_A_TIME],
             active = 0;
    uint64_t stream[SAMPLED_AT_A_TIME];
    double reward[SAMPLED_AT_A_TIME];
    bool done[SAMPLED_AT_A_TIME];
    size_t next = job->wave->count * slot / job->n_samplers;
    for (size_t end = job->wave->count * (slot + 1) / job->n_samplers; next < end;) {
        uint32_t count = 0;
        for (; next < end && count < SAMPLED_AT_A_TIME; next++) {
            index[count] = next;
            state[count] = job->walkers[next].state;
            action[count] = job->actions[state[count]];
            stream[count] = job->walkers[next].stream;
            count += goes_on(job, &choices, &job->walkers[next]);
        }
        if (!job->samplers[slot]->sample(
                job->samplers[slot], (sampled_steps){count, action, stream, state, reward, done})) {
            job->out_of_memory = true;
            break;
        }
        for (uint32_t i = 0; i < count; i++) {
            walker *one = &job->walkers[index[i]];
            one->stream = stream[i];
            one->state = state[i];
            active += !(one->is_over = done[i]);
            note_step(job, one, trajectory_of(job, index[i]), action[i], reward[i]);
        }
    }
    job->active[slot] = active;
}

/* These return the number of ranges, or 0 after a failure. */

static uint32_t step_by_sampling(walk *job, uint32_t step, mdpd_error *error) {
    const stagewise_wave *wave = job->wave;
    if ((step == 0 || wave->policy->by_stage) &&
        !complete_rule(wave->model, wave->policy->actions + (size_t)step * wave->model->n_states,
                       job->actions, error))
        return 0;
    team_run(job->n_samplers, sample_walkers, job);
    return job->out_of_memory ? fail_memory(error) : job->n_samplers;
}

static uint32_t step_through_layers(walk *job, uint32_t step, mdpd_error *error) {
    if (!(job->stage = job->reader->load(job->reader, step, error)) ||
        !rule_reader_load(&job->rules, &job->stage->choices, step, error))
        return 0;
    size_t work = (size_t)job->wave->count * (job->stage->n_layers + 1) * DRAW_WORK;
    return parallel_range(job->wave->count, work, move_walkers, job);
}

/* Pays the episodes that are still going after the last step. */
static bool pay_last_values(walk *job, mdpd_error *error) {
    const episode_plan *plan = job->wave->plan;
    uint32_t n = job->wave->model->n_states;
    double *last = mem_new(double, n);
    if (!last)
        return fail_memory(error);
    for (uint32_t state = 0; state < n; state++) /* NaN where an episode is cut short */
        last[state] = job->n_samplers && !has_actions(job->wave->model, state)
                          ? plan->worth ? plan->worth[state] : 0
                      : !plan->horizon || plan->steps < plan->horizon ? NAN
                      : plan->final_values                            ? plan->final_values[state]
                                                                      : 0;
    bool read = !job->reader || job->reader->read_worth(job->reader, plan->steps, last, error);
    for (walker *one = job->walkers; read && one < job->walkers + job->wave->count; one++) {
        if (!one->is_over && !isnan(last[one->state])) {
            one->earned += discounted(job->discount, last[one->state]);
            one->is_over = true;
        }
    }
    mem_free(last);
    return read;
}

static bool walk_stages(walk *job, mdpd_error *error) {
    stagewise_wave *wave = job->wave;
    for (uint32_t step = 0; step < wave->plan->steps; step++) {
        if ((wave->status = allowance_status(wave->left)) != MDPD_OPTIMAL)
            return true;
        uint32_t active = 0,
                 ranges = (job->reader ? step_through_layers : step_by_sampling)(job, step, error);
        if (!ranges)
            return false;
        for (uint32_t slot = 0; slot < ranges; slot++)
            active += job->active[slot];
        if (!active)
            return true;
        job->discount = discount_after(job->discount, wave->plan->gamma);
    }
    return pay_last_values(job, error);
}

static void report_walkers(const walk *job) {
    stagewise_wave *wave = job->wave;
    for (uint32_t i = 0; i < wave->count; i++) {
        const walker *one = &job->walkers[i];
        wave->plan->returns[wave->first + i] =
            wave->plan->is_average ? one->earned / wave->plan->steps : one->earned;
        wave->cut_short += !one->is_over;
        wave->total_length += one->length;
        if (trajectory_of(job, i)) {
            trajectory_of(job, i)->length = one->length;
            trajectory_of(job, i)->cut_short = !one->is_over;
        }
    }
}

static bool open_samplers(walk *job) {
    const factor_source *source = job->wave->model->factors->source;
    uint32_t wanted =
        MIN(MIN(team_cores(), MOST_RANGES), howmany(job->wave->count, SAMPLED_AT_A_TIME));
    while (job->n_samplers < wanted &&
           (job->samplers[job->n_samplers] = source->open_sampler(source)))
        job->n_samplers++;
    return job->n_samplers == wanted &&
           (job->actions = mem_new(uint32_t, job->wave->model->n_states));
}

bool stagewise_run(stagewise_wave *wave, mdpd_error *error) {
    const stage_source *source = wave->model->stages;
    walk job = {.wave = wave, .walkers = mem_new(walker, wave->count), .discount = 1};
    bool ok = ((job.walkers && rule_reader_open(&job.rules, wave->model, wave->policy)) ||
               fail_memory(error)) &&
              (source ? !!(job.reader = source->open(source, error))
                      : open_samplers(&job) || fail_memory(error));
    if (ok) {
        start_walkers(&job);
        ok = walk_stages(&job, error);
        report_walkers(&job);
    }
    while (job.n_samplers--)
        job.samplers[job.n_samplers]->close(job.samplers[job.n_samplers]);
    mem_free(job.actions);
    stage_reader_close(job.reader);
    rule_reader_close(&job.rules);
    mem_free(job.walkers);
    return ok;
}
