/* Fills a draft, a wave of states at a time: evaluate on all cores, give each batch its place, and
 * write on all cores. So the only large memory is the model's own. */
#include "base/error.h"
#include "base/team.h"
#include "language/flat/step.h"
#include "model/draft.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* An estimate this near a limit is made again from more states, and must then pass it by this. */
#define DOUBTFUL_SHARE 0.5
#define CLOSER_SAMPLE 2048
#define ESTIMATE_MARGIN 1.1

typedef struct batch_place {
    size_t pair, entry;
} batch_place;

typedef struct expansion {
    crew team;
    model_draft draft;
    flat_size expected;
    size_t pair_room, entry_room;
    batch_place *places;
    double reward_slack;
    buffer noisy;       /* uint32_t: the pairs whose reward is noise */
    const bool *wanted; /* for outcomes, with the model's `first_pair` */
    const uint32_t *first_pair;

    /* The parts of the clock that are wanted: by pair, but durations that are drawn by outcome. */
    bool keeps_times, keeps_reward_rates;
    double *times, *reward_rates;
} expansion;

static bool times_outcomes(const expansion *work) {
    return work->keeps_times && work->draft.keep_outcomes;
}

static double bytes_for(const expansion *work, flat_size size) {
    size_t index = sizeof(uint32_t), real = sizeof(double);
    /* A simulation makes a table of about the same size from the outcomes. */
    size_t entry = work->draft.keep_outcomes ? 2 * (index + 2 * real) : index + real;
    return (double)work->draft.n_states * (index + 2 * real) + size.pairs * (3 * index + real) +
           size.transitions * entry;
}

/* As a share of the nearer limit. */
static double load_of(const expansion *work, flat_size size) {
    return fmax(size.transitions / LIMIT_TRANSITIONS, bytes_for(work, size) / (double)mem_budget());
}

bool flat_may_fit(const flat_space *space, flat_size size) {
    return load_of(&(expansion){.draft.n_states = space->n_states}, size) <= 1;
}

static bool refuse_size(const expansion *work, flat_size size, mdpd_error *error) {
    const char *counted = times_outcomes(work)        ? "outcomes with a duration each"
                          : work->draft.keep_outcomes ? "outcomes to simulate"
                                                      : "transitions";
    if (size.transitions > LIMIT_TRANSITIONS)
        return fail(error, MDPD_TOO_LARGE,
                    "the formulas make %u states, about %.3g pairs of a state and an action, and "
                    "about %.3g %s; the limit is %.3g %s",
                    work->draft.n_states, size.pairs, size.transitions, counted,
                    (double)LIMIT_TRANSITIONS, counted);
    return fail(error, MDPD_TOO_LARGE,
                "the formulas make %u states, about %.3g pairs of a state and an action, and about "
                "%.3g %s, which need %.0f MiB; the memory limit (--memory) leaves %.0f MiB",
                work->draft.n_states, size.pairs, size.transitions, counted,
                bytes_for(work, size) / (1 << 20), (double)mem_budget() / (1 << 20));
}

static bool check_size(expansion *work, uint32_t stage, mdpd_error *error) {
    if (!crew_estimate(&work->team, stage, 0, &work->expected, error))
        return false;
    double load = load_of(work, work->expected);
    if (load > DOUBTFUL_SHARE && load < 1e3 &&
        !crew_estimate(&work->team, stage, CLOSER_SAMPLE, &work->expected, error))
        return false;
    return load_of(work, work->expected) <= ESTIMATE_MARGIN ||
           refuse_size(work, work->expected, error);
}

static bool resize_pairs(expansion *work, size_t room) {
    model_draft *draft = &work->draft;
    return resize_column(draft->state, room) && resize_column(draft->action, room) &&
           resize_column(draft->first, room + 1) &&
           (draft->keep_outcomes || resize_column(draft->row_reward, room)) &&
           (!work->keeps_times || times_outcomes(work) || resize_column(work->times, room)) &&
           (!work->keeps_reward_rates || resize_column(work->reward_rates, room));
}

static bool resize_entries(expansion *work, size_t room) {
    model_draft *draft = &work->draft;
    room += MODEL_ENTRY_PADDING;
    return resize_column(draft->next, room) && resize_column(draft->probability, room) &&
           (!draft->keep_outcomes || resize_column(draft->reward, room)) &&
           (!times_outcomes(work) || resize_column(work->times, room));
}

/* To the size that is hoped to be the last; or, if that does not fit, to what is needed now. */
static bool make_room(expansion *work, bool (*resize)(expansion *, size_t), size_t *room,
                      double needed, double expected, bool is_last) {
    if (needed <= *room && *room)
        return true;
    *room =
        is_last ? needed : fmin(fmax(ESTIMATE_MARGIN * expected, 1.25 * needed), LIMIT_TRANSITIONS);
    return resize(work, *room) || resize(work, *room = needed);
}

static bool list_noise(expansion *work, const step_batch *batch, uint32_t first_pair) {
    const pair_head *heads = (const pair_head *)batch->heads.data;
    for (uint32_t i = 0; batch->has_noise && !batch->result && i < batch->n_pairs; i++)
        if (heads[i].is_noise &&
            !buffer_append(&work->noisy, &(uint32_t){first_pair + i}, sizeof(uint32_t)))
            return false;
    return true;
}

/* `share` of the states is done with this wave. */
static bool place_batches(expansion *work, double share, mdpd_error *error) {
    model_draft *draft = &work->draft;
    double pairs = draft->n_rows, entries = draft->n_outcomes;
    for (size_t i = 0; i < work->team.n_batches; i++) {
        const step_batch *batch = &work->team.batches[i];
        work->places[i] = (batch_place){pairs, fmin(entries, LIMIT_TRANSITIONS)};
        work->reward_slack = fmax(work->reward_slack, batch->reward_slack);
        if (!list_noise(work, batch, work->places[i].pair))
            return fail_memory(error);
        pairs += batch->result ? 0 : batch->n_pairs;
        entries += batch->result ? 0 : batch->n_entries;
    }
    if (load_of(work, (flat_size){.pairs = pairs, .transitions = entries}) > 1)
        return refuse_size(
            work, (flat_size){.pairs = pairs / share, .transitions = entries / share}, error);
    if (!make_room(work, resize_pairs, &work->pair_room, pairs, work->expected.pairs, share == 1) ||
        !make_room(work, resize_entries, &work->entry_room, entries, work->expected.transitions,
                   share == 1))
        return fail_memory(error);
    draft->n_rows = pairs;
    draft->n_outcomes = entries;
    return true;
}

static void write_clocks(const expansion *work, const step_batch *batch, size_t first_pair) {
    const pair_clock *clocks = (const pair_clock *)batch->clocks.data;
    for (size_t i = 0; work->keeps_times && !times_outcomes(work) && i < batch->n_pairs; i++)
        work->times[first_pair + i] = clocks[i].time;
    for (size_t i = 0; work->keeps_reward_rates && i < batch->n_pairs; i++)
        work->reward_rates[first_pair + i] = clocks[i].reward_rate;
}

static void write_batch(void *context, size_t index) {
    expansion *work = context;
    model_draft *draft = &work->draft;
    step_batch *batch = &work->team.batches[index];
    if (batch->result)
        return;
    size_t first_state = batch->states.first, pair = work->places[index].pair;
    size_t first_entry = work->places[index].entry, entry = first_entry;
    write_clocks(work, batch, pair);
    const pair_head *heads = (const pair_head *)batch->heads.data;
    for (const pair_head *head = heads; head < heads + batch->n_pairs; head++, pair++) {
        draft->state[pair] = first_state + head->state;
        draft->action[pair] = head->action;
        draft->first[pair] = entry;
        entry += (int64_t)head->length;
        if (draft->row_reward)
            draft->row_reward[pair] = head->reward;
    }
    for (size_t i = 0; draft->terminal && i < batch->states.count; i++) {
        draft->terminal[first_state + i] = batch->terminal.data[i];
        draft->worth[first_state + i] =
            batch->terminal.data[i] ? ((double *)batch->worth.data)[i] : 0;
    }
    batch->result = batch_write_rows(
        batch, (entry_columns){draft->next + first_entry, draft->probability + first_entry,
                               draft->reward ? draft->reward + first_entry : NULL,
                               times_outcomes(work) ? work->times + first_entry : NULL});
}

static bool fill_draft(expansion *work, uint32_t stage, mdpd_error *error) {
    const flat_space *space = work->team.plan.space;
    model_draft *draft = &work->draft;
    bool can_end = space->model->terminal != EXPR_FALSE;
    if (!(work->places = mem_new(batch_place, work->team.most_batches)) ||
        (can_end && !((draft->terminal = mem_new(bool, draft->n_states)) &&
                      (draft->worth = mem_new(double, draft->n_states)))))
        return fail_memory(error);
    state_run states = all_states(space);
    for (size_t first = 0; first < states.count;) {
        first += crew_evaluate(&work->team, run_part(states, first, states.count), stage);
        if (!place_batches(work, (double)first / states.count, error))
            return false;
        team_run(work->team.n_batches, write_batch, work);
        if (!crew_goes_on(&work->team, error))
            return false;
        watch_tell(work->team.stop.limits, (double)first / states.count);
    }
    draft->first[draft->n_rows] = draft->n_outcomes;
    return true;
}

static bool run_expansion(expansion *work, const flat_space *space, uint32_t stage,
                          const watch *limits, mdpd_error *error) {
    work->draft.n_states = space->n_states;
    work->draft.n_actions = space->n_actions;
    bool ok = crew_start(&work->team, space, work->draft.keep_outcomes ? STEP_OUTCOMES : STEP_ROWS,
                         limits, error);
    work->team.plan.wanted = work->wanted;
    work->team.plan.first_pair = work->first_pair;
    ok = ok && (work->expected.is_exact || check_size(work, stage, error)) &&
         fill_draft(work, stage, error);
    crew_free(&work->team);
    mem_free(work->places);
    return ok;
}

static bool note_cancelling(mdpd_model *model, const expansion *work, mdpd_error *error) {
    const uint32_t *noisy = (const uint32_t *)work->noisy.data;
    size_t count = work->noisy.length / sizeof *noisy;
    model->reward_slack = work->reward_slack;
    mem_free(take(model->reward_is_noise));
    if (count && !(model->reward_is_noise = mem_new_zero(bool, model->n_pairs)))
        return fail_memory(error);
    for (size_t i = 0; i < count; i++)
        model->reward_is_noise[noisy[i]] = true;
    return true;
}

/* A discount needs each next state together with its duration, as a table would give them. */
static bool add_drawn_durations(expansion *work, mdpd_error *error) {
    further_column *column = draft_add_further(
        &work->draft, FURTHER_DURATION, label_of_name("duration", strlen("duration")), error);
    if (column) {
        column->values = take(work->times);
        column->length = column->capacity = work->draft.n_outcomes;
    }
    return column;
}

static void hand_over_clock(expansion *work, clock_kind kind, model_clock *clock) {
    if (work->times)
        *(kind == CLOCK_RACE ? &clock->rate : &clock->duration) = take(work->times);
    clock->reward_rate = take(work->reward_rates);
}

mdpd_model *flat_expand(const flat_space *space, uint32_t stage, const watch *limits,
                        mdpd_error *error) {
    const program_clock *clock = &space->model->clock;
    bool by_outcome = program_draws_duration(space->model);
    expansion work = {.draft = {.unique_rows = true, .keep_outcomes = by_outcome},
                      .keeps_times = clock->kind != CLOCK_STEPS,
                      .keeps_reward_rates = clock->reward_rate != EXPR_ZERO};
    draft_place place;
    bool ok = run_expansion(&work, space, stage, limits, error) &&
              (!by_outcome || add_drawn_durations(&work, error)) &&
              flat_labels(space, &work.draft.state_labels, &work.draft.action_labels, error);
    mdpd_model *model = ok ? draft_build(&work.draft, &place, error) : NULL;
    if (model)
        hand_over_clock(&work, clock->kind, &model->clock);
    if (model && !by_outcome && !note_cancelling(model, &work, error))
        mdpd_model_free(take(model));
    mem_free(work.times);
    mem_free(work.reward_rates);
    buffer_free(&work.noisy);
    draft_free(&work.draft);
    return model;
}

/* Were every step the last, the pairs would pay the same, and there would be no rows to work out.
 */
bool flat_renew_rewards(mdpd_model *expanded, program *model, const flat_space *space,
                        const watch *limits, mdpd_error *error) {
    model->done = EXPR_TRUE;
    for (uint32_t i = model->first_state; i < model->first_action; i++)
        model->variables[i].next = EXPR_ZERO;
    expansion work = {.expected = {expanded->n_pairs, expanded->n_pairs, .is_exact = true}};
    bool ok =
        run_expansion(&work, space, 0, limits, error) && note_cancelling(expanded, &work, error);
    for (uint32_t pair = 0; ok && pair < expanded->n_pairs; pair++) {
        double reward = expanded->reward[pair] = work.draft.row_reward[pair];
        expanded->reward_min = pair ? MIN(expanded->reward_min, reward) : reward;
        expanded->reward_max = pair ? MAX(expanded->reward_max, reward) : reward;
    }
    buffer_free(&work.noisy);
    draft_free(&work.draft);
    return ok;
}

/* ---- Outcomes. With a reward each they can be a hundred times as many as the transitions, so only
 * those of the pairs that a policy takes are listed. */

typedef struct program_outcomes {
    outcome_source source;
    program *model;
    flat_space *space;
    watch limits;
} program_outcomes;

static bool list_outcomes(const outcome_source *source, const mdpd_model *model, const bool *wanted,
                          model_outcomes *outcomes, mdpd_error *error) {
    const program_outcomes *self = (const program_outcomes *)source;
    expansion work = {
        .draft.keep_outcomes = true, .wanted = wanted, .first_pair = model->first_pair};
    model_draft *draft = &work.draft;
    bool ok = run_expansion(&work, self->space, 0, &self->limits, error) &&
              ((outcomes->first = mem_new(uint32_t, model->n_pairs + 1)) || fail_memory(error));
    for (uint32_t pair = 0, row = 0; ok && pair <= model->n_pairs; pair++) {
        outcomes->first[pair] = draft->first[row];
        row += pair < model->n_pairs && wanted[pair];
    }
    outcomes->next = take(draft->next);
    outcomes->probability = take(draft->probability);
    outcomes->reward = take(draft->reward);
    draft_free(draft);
    return ok;
}

static void free_outcomes(outcome_source *source) {
    program_outcomes *self = (program_outcomes *)source;
    flat_space_free(self->space);
    program_free(self->model);
    mem_free(self);
}

bool flat_offer_outcomes(mdpd_model *expanded, program **model, flat_space **space,
                         const watch *limits, mdpd_error *error) {
    const program *source = *model;
    if (source->done == EXPR_FALSE &&
        !sets_meet(expr_at(&source->graph, source->reward)->uses, source->draws))
        return true; /* the rows say it all */
    if (program_draws_duration(source))
        return true; /* it was built from its outcomes, and has kept them */
    program_outcomes *self = mem_new(program_outcomes, 1);
    if (!self)
        return fail_memory(error);
    *self = (program_outcomes){{list_outcomes, free_outcomes}, take(*model), take(*space), *limits};
    /* A simulation that is out of time says so by itself, with the solve's own status. */
    self->limits.time_limit = INFINITY;
    self->limits.listener = NULL;
    expanded->outcome_source = &self->source;
    return true;
}
