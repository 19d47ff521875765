/* New rewards for a model that is built already. They come in any shape that its form takes. */
#include "base/memory.h"
#include "formats/forms/labelled.h"
#include "formats/options.h"
#include "model/column.h"
#include "model/rewards.h"

#include <math.h>

typedef struct given_pair {
    uint32_t state, action;
} given_pair;

/* ---- What to remember of a draft. */

static bool has_infinite_reward(const model_draft *draft, uint32_t row) {
    bool found = draft->row_reward && isinf(draft->row_reward[row]);
    for (uint32_t i = draft->first[row]; draft->reward && i < draft->first[row + 1]; i++)
        found |= isinf(draft->reward[i]) && draft->probability[i] != 0;
    return found;
}

static bool is_terminal(const model_draft *draft, uint32_t state) {
    return draft->terminal && draft->terminal[state];
}

static bool note_pair(const model_draft *draft, uint32_t row, buffer *list) {
    return buffer_append(list, &(given_pair){draft->state[row], draft->action[row]},
                         sizeof(given_pair));
}

static bool comes_in_order(const model_draft *draft, uint32_t row) {
    return row == 0 || draft->state[row - 1] < draft->state[row] ||
           (draft->state[row - 1] == draft->state[row] &&
            draft->action[row - 1] < draft->action[row]);
}

bool reward_origin_note(const assembly *work, const model_form *form, reward_origin *origin) {
    const model_draft *draft = work->draft;
    bool are_the_models = true, ok = true;
    origin->layout = work->layout;
    for (uint32_t row = 0; ok && row < draft->n_rows; row++) {
        bool is_forbidden = has_infinite_reward(draft, row);
        bool has_ended = is_terminal(draft, draft->state[row]);
        are_the_models &= !is_forbidden && !has_ended && comes_in_order(draft, row);
        if (is_forbidden && !has_ended && draft->first[row] < draft->first[row + 1] &&
            !(draft->unavailable && draft->unavailable[row]))
            ok = note_pair(draft, row, &origin->forbidden);
    }
    for (uint32_t row = 0; ok && form == &pairs_form && !are_the_models && row < draft->n_rows;
         row++)
        ok = note_pair(draft, row, &origin->pairs);
    return ok || fail_memory(work->error);
}

void reward_origin_free(reward_origin *origin) {
    buffer_free(&origin->pairs);
    buffer_free(&origin->forbidden);
}

/* ---- Reading new ones. */

typedef struct repaying {
    const loaded_model *base;
    const mdpd_model *model;
    document *request;
    table *numbers;
    new_rewards found;
    mdpd_error *error;
} repaying;

static bool is_of(const repaying *work, const model_form *form) {
    return strcmp(work->base->form, form->name) == 0;
}

static bool is_action_first(const repaying *work) {
    return work->base->origin.layout == ACTION_STATE_NEXT;
}

static bool refuse_shape(const repaying *work) {
    const mdpd_model *model = work->model;
    const table *numbers = work->numbers;
    size_t given = work->base->origin.pairs.length / sizeof(given_pair);
    char advice[160] = "give one for each state, or objects with state, action and reward";
    if (is_of(work, &pairs_form))
        snprintf(advice, sizeof advice, "give one for each of the model's %zu s_indices",
                 given ? given : model->n_pairs);
    else if (!is_of(work, &rows_form))
        snprintf(advice, sizeof advice,
                 "give %u x %u by state and action, %u by state, or one for each probability",
                 model->n_states, model->n_actions, model->n_states);
    return fail_in(work->error, PATH(numbers->key), "\"%s\" has the shape %s; %s", numbers->key,
                   table_shape_text(numbers).text, advice);
}

/* The model has not kept the transitions of such a pair. */
static bool refuse_revival(const repaying *work, given_pair pair) {
    return fail_in(work->error, PATH(work->numbers->key),
                   "state %s, action %s: the model's own infinite reward made this action "
                   "unavailable; keep it infinite here, or make it finite in the model",
                   model_state_text(work->model, pair.state).text,
                   model_action_text(work->model, pair.action).text);
}

/* The row of the table that holds a pair's rewards by next state. */
static uint32_t row_by_next(const repaying *work, given_pair pair) {
    return work->numbers->rank == 2 ? pair.state
           : is_action_first(work)  ? table_row(work->numbers, pair.action, pair.state)
                                    : table_row(work->numbers, pair.state, pair.action);
}

static bool stays_unavailable(const repaying *work, given_pair pair) {
    const table *numbers = work->numbers;
    if (work->found.by_pair)
        return !isfinite(table_at(numbers, pair.state, pair.action));
    bool stays = false;
    for (uint32_t next = 0; !stays && next < work->model->n_states; next++)
        stays = !isfinite(table_at(numbers, row_by_next(work, pair), next));
    return stays;
}

static bool check_forbidden(const repaying *work) {
    const buffer *list = &work->base->origin.forbidden;
    const given_pair *pairs = (const given_pair *)list->data;
    for (size_t i = 0; i < list->length / sizeof *pairs; i++)
        if (!stays_unavailable(work, pairs[i]))
            return refuse_revival(work, pairs[i]);
    return true;
}

static bool pay_given_pairs(repaying *work) {
    const mdpd_model *model = work->model;
    const buffer *list = &work->base->origin.pairs;
    const given_pair *pairs = (const given_pair *)list->data;
    size_t count = pairs ? list->length / sizeof *pairs : model->n_pairs;
    if (work->numbers->shape[0] != count)
        return refuse_shape(work);
    if (!(work->found.by_pair =
              pairs ? mem_new(double, model->n_pairs) : take_column(&work->numbers->value)))
        return fail_memory(work->error);
    for (size_t i = 0; pairs && i < count; i++) {
        double reward = numbers_in(&work->numbers->value)[i];
        uint32_t state = pairs[i].state, pair = model_find_pair(model, state, pairs[i].action);
        if (pair != MODEL_NO_PAIR)
            work->found.by_pair[pair] = reward;
        else if (isfinite(reward) && model->first_pair[state] < model->first_pair[state + 1])
            return refuse_revival(work, pairs[i]);
    }
    return true;
}

static bool pay_by_action(repaying *work) {
    const mdpd_model *model = work->model;
    if (work->numbers->shape[0] != model->n_states || work->numbers->shape[1] > model->n_actions)
        return refuse_shape(work);
    if (!(work->found.by_pair = mem_new(double, model->n_pairs)))
        return fail_memory(work->error);
    for (uint32_t state = 0; state < model->n_states; state++)
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            work->found.by_pair[pair] = table_at(work->numbers, state, model->action[pair]);
    return check_forbidden(work);
}

static bool check_shape_by_next(repaying *work) {
    table *numbers = work->numbers;
    const uint32_t *shape = numbers->shape, states = work->model->n_states;
    if (numbers->rank == 3 && work->base->origin.layout == STATE_NEXT_ACTION &&
        !(table_check_rows(numbers, shape[2], true, work->error) &&
          table_swap_inner_axes(numbers, work->error)))
        return false;
    bool fits = shape[numbers->rank - 1] == states && shape[is_action_first(work)] == states &&
                (numbers->rank == 2 || shape[!is_action_first(work)] <= work->model->n_actions);
    return fits ? table_check_rows(numbers, states, false, work->error) : refuse_shape(work);
}

static bool pay_by_next(repaying *work) {
    const mdpd_model *model = work->model;
    model_outcomes outcomes = model_outcomes_of(model);
    if (!check_shape_by_next(work))
        return false;
    if (!(work->found.by_outcome = mem_new(double, outcomes.first[model->n_pairs])))
        return fail_memory(work->error);
    for (uint32_t state = 0; state < model->n_states; state++) {
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1];
             pair++) {
            uint32_t row = row_by_next(work, (given_pair){state, model->action[pair]});
            for (uint32_t i = outcomes.first[pair]; i < outcomes.first[pair + 1]; i++)
                work->found.by_outcome[i] =
                    table_at(work->numbers, row, outcomes.next[i] & ~OUTCOME_DONE);
        }
    }
    return check_forbidden(work);
}

/* By state or by label, as beside rows: the model poses as their draft. */
static bool pay_as_rows(repaying *work) {
    const mdpd_model *model = work->model;
    const document *labelled = work->request->rewards;
    if (!labelled && work->numbers->shape[0] != model->n_states)
        return refuse_shape(work);
    unsigned amounts = document_has_costs(work->request) ? NAMED_COST : COLUMN_BIT(COLUMN_REWARD);
    if (labelled && labelled->draft.n_outcomes &&
        !(listing_check_extras(&labelled->rows, labelled->draft.n_outcomes, amounts, NULL, false,
                               work->error) &&
          listing_check_amounts(&labelled->rows, amounts, NULL, work->error)))
        return false;
    model_outcomes outcomes = model_outcomes_of(model);
    model_draft rows = {.n_states = model->n_states,
                        .n_actions = model->n_actions,
                        .n_rows = model->n_pairs,
                        .n_outcomes = outcomes.first[model->n_pairs],
                        .state = mem_new(uint32_t, model->n_pairs),
                        .action = model->action,
                        .first = outcomes.first,
                        .next = outcomes.next,
                        .state_labels = model->state_labels,
                        .action_labels = model->action_labels};
    rows.reward = work->found.by_outcome = mem_new_zero(double, rows.n_outcomes);
    bool ok = (rows.state && rows.reward) || fail_memory(work->error);
    for (uint32_t state = 0; ok && state < model->n_states; state++)
        for (uint32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++)
            rows.state[pair] = state;
    ok = ok &&
         row_rewards_apply(&(assembly){work->request, &rows, work->numbers, .error = work->error},
                           NULL, false);
    mem_free(rows.state);
    return ok;
}

static bool pay(repaying *work) {
    int rank = work->numbers->rank;
    if (work->model->stages || work->numbers->by_stage)
        return fail(work->error, MDPD_INVALID,
                    "new rewards do not go with data that varies by stage; give the model its "
                    "amounts as measures and vary \"weights\", or send it again");
    if (work->model->clock.reward_rate &&
        document_has_costs(work->request) != work->base->has_costs)
        return fail(work->error, MDPD_INVALID,
                    "what the model pays by unit of time stays, and counts as a %s; give %ss too",
                    work->base->has_costs ? "cost" : "reward",
                    work->base->has_costs ? "cost" : "reward");
    if (rank == 1 && is_of(work, &pairs_form))
        return pay_given_pairs(work);
    if (rank <= 1)
        return pay_as_rows(work);
    if (is_of(work, &rows_form)) /* where a list of lists would be rows, not a matrix */
        return refuse_shape(work);
    bool is_by_next = rank == 3 || (is_of(work, &chain_form) && work->numbers->shape[1] > 1);
    return is_by_next ? pay_by_next(work) : pay_by_action(work);
}

bool document_replace_rewards(document *request, const loaded_model *base, loaded_model *loaded) {
    base = base->lender ? base->lender : base;
    repaying work = {base, base->model, request, &request->tables[TABLE_REWARDS],
                     .error = request->job.error};
    *loaded = *base;
    loaded->lender = base;
    loaded->model = NULL;
    loaded->lacks_rewards = false;
    loaded->without_weights = NULL;
    loaded->has_costs = document_has_costs(request);
    if (read_penalty(request->members, loaded->has_costs, &work.found.minimize, work.error) &&
        pay(&work)) {
        loaded->model = model_with_rewards(base->model, work.found, work.error);
    } else {
        mem_free(work.found.by_pair);
        mem_free(work.found.by_outcome);
    }
    if (!loaded->model && work.error->code == MDPD_INVALID && !*work.error->pointer)
        error_point_to(work.error, PATH(key_as_given(request->keys_given, "rewards")));
    document_free_model(request);
    if (loaded->model)
        loaded->size = (model_size){loaded->model->n_pairs, loaded->model->n_transitions, false};
    return loaded->model;
}
