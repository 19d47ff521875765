#include "analysis/stagewise.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <sys/param.h>

/* What a draw costs, in multiplications. */
enum {
    DRAW_WORK = 24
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

/* By inversion, since a stage's weights last too short a time to repay an alias table. `unit` is
 * from 0 up to the sum of the weights, within rounding. */
static uint32_t draw_index(const double *weights, uint32_t count, double unit) {
    uint32_t index = 0;
    for (uint32_t i = 0; i + 1 < count; i++)
        index += (unit -= weights[i]) >= 0;
    while (weights[index] == 0)
        index--;
    return index;
}

static uint32_t choose_pair(const walk *job, walker *one) {
    const rule *followed = &job->rules.rule;
    if (followed->pair[one->state] != MODEL_NO_PAIR)
        return followed->pair[one->state];
    const uint32_t *first = job->stage->choices.first_pair + one->state;
    const double *weights = followed->weights + first[0];
    uint32_t count = first[1] - first[0];
    double unit = stream_next_unit(&one->stream) * sum_of_weights(weights, count);
    return first[0] + draw_index(weights, count, unit);
}

/* Adds the edge's reward, and returns its target. */
static uint32_t follow(stage_edges edges, uint32_t edge, double *reward) {
    *reward += edges.reward ? edges.reward[edge] : 0;
    return edges.target[edge];
}

static void take_step(const walk *job, walker *one, mdpd_trajectory *record) {
    const model_stage *stage = job->stage;
    double reward = 0;
    uint32_t pair = choose_pair(job, one), at = follow(stage->pairs, pair, &reward);
    for (const stage_layer *layer = stage->layers; layer < stage->layers + stage->n_layers;
         layer++) {
        uint32_t first = layer->first_edge[at], count = layer->first_edge[at + 1] - first;
        uint32_t drawn =
            draw_index(weights_of_node(layer, at), count, stream_next_unit(&one->stream));
        at = follow(layer->edges, first + drawn, &reward);
    }
    uint32_t n = stage->choices.n_states;
    one->is_over = at >= n;
    one->state = at < n ? at : at - n < n ? at - n : one->state;
    one->earned += job->discount * reward;
    if (record && one->length < LIMIT_TRAJECTORY_MOVES) {
        record->actions[one->length] = stage->choices.action[pair];
        record->rewards[one->length] = reward;
        record->states[one->length + 1] = one->state;
    }
    one->length++;
}

static void move_walkers(void *context, range part) {
    walk *job = context;
    const mdpd_model *choices = &job->stage->choices;
    uint32_t active = 0;
    for (uint32_t i = part.begin; i < part.end; i++) {
        walker *one = &job->walkers[i];
        if (one->is_over)
            continue;
        if ((one->is_over = !has_actions(choices, one->state)))
            one->earned += choices->worth ? job->discount * choices->worth[one->state] : 0;
        else
            take_step(job, one, trajectory_of(job, i));
        active += !one->is_over;
    }
    job->active[part.slot] = active;
}

/* Pays the episodes that are still going after the last step. */
static bool pay_last_values(walk *job, mdpd_error *error) {
    const episode_plan *plan = job->wave->plan;
    uint32_t n = job->wave->model->n_states;
    double *last = mem_new(double, n);
    if (!last)
        return fail_memory(error);
    for (uint32_t state = 0; state < n; state++) /* NaN where an episode is cut short */
        last[state] = plan->steps < plan->horizon ? NAN
                      : plan->final_values        ? plan->final_values[state]
                                                  : 0;
    bool read = job->reader->read_worth(job->reader, plan->steps, last, error);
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
        if (!(job->stage = job->reader->load(job->reader, step, error)) ||
            !rule_reader_load(&job->rules, &job->stage->choices, step, error))
            return false;
        size_t work = (size_t)wave->count * (job->stage->n_layers + 1) * DRAW_WORK;
        uint32_t active = 0, ranges = parallel_range(wave->count, work, move_walkers, job);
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
        wave->plan->returns[wave->first + i] = one->earned;
        wave->cut_short += !one->is_over;
        wave->total_length += one->length;
        if (trajectory_of(job, i)) {
            trajectory_of(job, i)->length = one->length;
            trajectory_of(job, i)->cut_short = !one->is_over;
        }
    }
}

bool stagewise_run(stagewise_wave *wave, mdpd_error *error) {
    const stage_source *source = wave->model->stages;
    walk job = {.wave = wave, .walkers = mem_new(walker, wave->count), .discount = 1};
    bool ok = ((job.walkers && rule_reader_open(&job.rules, wave->model, wave->policy)) ||
               fail_memory(error)) &&
              (job.reader = source->open(source, error));
    if (ok) {
        start_walkers(&job);
        ok = walk_stages(&job, error);
        report_walkers(&job);
    }
    stage_reader_close(job.reader);
    rule_reader_close(&job.rules);
    mem_free(job.walkers);
    return ok;
}
