#include "analysis/lockstep.h"

#include "base/random.h"
#include "model/clock.h"

static lane start_lane(const episode_plan *plan, uint32_t episode) {
    lane fresh = {.stream = stream_open(plan->seed, episode), .episode = episode, .discount = 1};
    fresh.drawn =
        alias_draw_begin(plan->tables.slots, plan->tables.start, stream_next(&fresh.stream));
    fresh.state = alias_draw_result(fresh.drawn)->target;
    return fresh;
}

static inline void draw_for_lane(lane *runner, const alias_slot *slots, alias_table which) {
    runner->drawn = alias_draw_begin(slots, which, stream_next(&runner->stream));
    __builtin_prefetch(runner->drawn.landed);
}

/* One that ends early idles for the rest of the steps, at the pace that it had. */
static double span_of_episode(const episode_plan *plan, const lane *over, uint32_t length) {
    return plan->clock && over->time > 0 ? over->time * ((double)plan->steps / length)
                                         : plan->steps;
}

/* The last active lane takes the place of the one that is over. */
static void finish_lane(lane_group *group, const episode_plan *plan, lane *over) {
    bool ended = over->state & TARGET_ENDS, cut_short = !ended && group->step != plan->horizon;
    const double *last = over->state & TARGET_TERMINAL ? plan->worth
                         : ended || cut_short          ? NULL
                                                       : plan->final_values;
    double discount = plan->clock ? over->discount : group->discount;
    plan->returns[over->episode] =
        over->earned + (last ? discounted(discount, last[over->state & ~TARGET_ENDS]) : 0);
    if (plan->clock)
        plan->times[over->episode] = over->time;
    if (plan->is_average)
        plan->returns[over->episode] /= span_of_episode(plan, over, group->step);
    bool arrives =
        plan->goal && (over->state & TARGET_TERMINAL) && plan->goal[over->state & ~TARGET_ENDS];
    if (plan->only_arrival_pays)
        plan->returns[over->episode] = arrives;
    else if (plan->goal && ended && !arrives)
        plan->returns[over->episode] = plan->miss;
    if (over->episode < plan->n_trajectories) {
        plan->trajectories[over->episode].length = group->step;
        plan->trajectories[over->episode].cut_short = cut_short;
    }
    group->cut_short += cut_short;
    group->total_length += group->step;
    *over = group->lanes[--group->active];
}

static void finish_lanes(lane_group *group, const episode_plan *plan) {
    for (uint32_t i = group->active; i-- > 0;)
        if ((group->lanes[i].state & TARGET_ENDS) || group->step == plan->steps ||
            group->lanes[i].discount < plan->last_discount)
            finish_lane(group, plan, &group->lanes[i]);
}

void group_start(lane_group *group, const episode_plan *plan, uint32_t first_episode,
                 uint32_t count) {
    group->active = count;
    group->step = group->cut_short = group->total_length = 0;
    group->discount = 1;
    for (uint32_t i = 0; i < count; i++)
        group->lanes[i] = start_lane(plan, first_episode + i);
    finish_lanes(group, plan);
}

/* Returns the flags of all the states that were reached. */
static inline uint32_t move_lanes(lane_group *group, const alias_tables *tables) {
    const alias_slot *slots = tables->slots;
    const alias_table *of_state = tables->of_state + group->step * tables->stride;
    lane *end = group->lanes + group->active;
    double discount = group->discount;
    uint32_t reached = 0;
    for (lane *runner = group->lanes; runner < end; runner++)
        draw_for_lane(runner, slots, of_state[runner->state]);
    for (lane *runner = group->lanes; tables->draws && runner < end; runner++)
        draw_for_lane(runner, slots, tables->of_pair[alias_draw_result(runner->drawn)->target]);
    for (lane *runner = group->lanes; runner < end; runner++) {
        const alias_slot *outcome = alias_draw_result(runner->drawn);
        runner->earned += discount * outcome->reward;
        reached |= runner->state = outcome->target;
        __builtin_prefetch(of_state + (outcome->target & ~TARGET_ENDS));
    }
    return reached;
}

/* Moves the lane to the outcome that it has drawn, and its clock to the time of that. Returns what
 * the step pays, with no discount. */
static double pass_time(const episode_plan *plan, lane *runner, uint32_t pair) {
    const model_clock *clock = plan->clock;
    const alias_slot *outcome = alias_draw_result(runner->drawn);
    const double *durations = plan->tables.durations;
    double time = clock->rate ? -log(1 - stream_next_unit(&runner->stream)) / clock->rate[pair]
                  : durations ? durations[outcome - plan->tables.slots]
                              : clock->duration[pair];
    bool discounts = plan->discount_rate > 0 && time > 0;
    double ending = discounts ? -expm1(-plan->discount_rate * time) : 0;
    double flow = reward_rate_of(clock, pair);
    runner->earned += runner->discount * (outcome->reward * (clock->rate ? 1 - ending : 1) +
                                          flow * (discounts ? ending / plan->discount_rate : time));
    runner->discount = discount_after(runner->discount, 1 - ending);
    runner->time += time;
    runner->state = outcome->target;
    return outcome->reward + flow * time;
}

/* Returns the pair that the policy takes. `at` is the lane's state, and its stage. */
static uint32_t draw_step(const alias_tables *tables, lane *runner, size_t at) {
    uint32_t pair = tables->pair[at];
    if (tables->draws) {
        draw_for_lane(runner, tables->slots, tables->of_state[at]);
        pair = alias_draw_result(runner->drawn)->target;
    }
    draw_for_lane(runner, tables->slots, tables->of_pair[pair]);
    return pair;
}

static void advance_in_time(lane_group *group, const episode_plan *plan) {
    uint32_t pairs[GROUP_LANES], active = group->active;
    for (uint32_t i = 0; i < active; i++)
        pairs[i] = draw_step(&plan->tables, &group->lanes[i], group->lanes[i].state);
    for (uint32_t i = 0; i < active; i++)
        pass_time(plan, &group->lanes[i], pairs[i]);
    group->step++;
    finish_lanes(group, plan);
}

void group_advance(lane_group *group, const episode_plan *plan, uint32_t steps) {
    for (; plan->clock && steps && group->active; steps--)
        advance_in_time(group, plan);
    for (; steps && group->active; steps--) {
        uint32_t reached = move_lanes(group, &plan->tables);
        group->step++;
        group->discount = discount_after(group->discount, plan->gamma);
        if ((reached & TARGET_ENDS) || group->step == plan->steps)
            finish_lanes(group, plan);
    }
}

void replay_episode(const episode_plan *plan, const mdpd_model *model, uint32_t episode,
                    mdpd_trajectory *out) {
    const alias_tables *tables = &plan->tables;
    lane runner = start_lane(plan, episode);
    out->states[0] = runner.state & ~TARGET_ENDS;
    if (plan->clock)
        out->times[0] = 0;
    for (uint32_t step = 0; step < out->n_moves; step++) {
        uint32_t pair = draw_step(tables, &runner, step * tables->stride + out->states[step]);
        const alias_slot *outcome = alias_draw_result(runner.drawn);
        out->actions[step] = model->action[pair];
        out->rewards[step] = plan->clock ? pass_time(plan, &runner, pair) : outcome->reward;
        out->states[step + 1] = outcome->target & ~TARGET_ENDS;
        if (plan->clock)
            out->times[step + 1] = runner.time;
    }
}
