/* Probabilities three deep: the dense form, and the toolbox form in any of its axis orders. */
#include "base/memory.h"
#include "formats/forms/form.h"
#include "formats/values.h"

#include <math.h>

typedef enum axis {
    STATE,
    ACTION,
    NEXT
} axis;

static const char *const layout_names[] = {"state-action-next", "action-state-next",
                                           "state-next-action"};

/* The level at which a layout holds the state, the action and the next state. */
static const int level_of[LAYOUT_COUNT][3] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1}};

static table *probabilities_of(const assembly *work) {
    table *tables = work->request->tables;
    return &tables[tables[TABLE_P].key ? TABLE_P : TABLE_PROBABILITIES];
}

static bool fits(const table *numbers, int layout) {
    return numbers->shape[level_of[layout][STATE]] == numbers->shape[level_of[layout][NEXT]];
}

static bool infer_layout(assembly *work) {
    const table *numbers = probabilities_of(work);
    int fitting = 0;
    for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
        if (fits(numbers, layout)) {
            work->layout = layout;
            fitting++;
        }
    }
    if (fitting == 1 || (fitting > 1 && numbers->shape[0] == 1))
        return true;
    if (fitting == 0)
        return fail_at(work->error, "/P",
                       "P has the shape %s, but two of its axes must count the states",
                       table_shape_text(numbers).text);
    return fail_at(work->error, "/layout",
                   "P has the shape %s, which does not tell states from actions; set \"layout\" to "
                   "\"action-state-next\" (pymdptoolbox), \"state-action-next\" or "
                   "\"state-next-action\" (MATLAB, R)",
                   table_shape_text(numbers).text);
}

static bool check_probabilities(assembly *work) {
    const table *numbers = probabilities_of(work);
    const int *level = level_of[work->layout];
    uint32_t n_states = numbers->shape[level[STATE]];
    bool full = work->layout == STATE_NEXT_ACTION;
    if (!table_check_rows(numbers, numbers->shape[2], full, work->error))
        return false;
    if (!fits(numbers, work->layout))
        return fail_in(work->error, PATH(numbers->key),
                       "\"%s\" has the shape %s, which as %s has %u states but %u next states; "
                       "\"layout\" names another order",
                       numbers->key, table_shape_text(numbers).text, layout_names[work->layout],
                       n_states, numbers->shape[level[NEXT]]);
    return assembly_set_size(work, n_states, numbers->shape[level[ACTION]]);
}

/* A list may stop short, after the last available action: what is missing shows up later. */
static bool check_rewards(const assembly *work) {
    const table *rewards = work->rewards, *numbers = probabilities_of(work);
    const model_draft *draft = work->draft;
    bool full = work->layout == STATE_NEXT_ACTION;
    bool fit = rewards->rank < 3
                   ? rewards->shape[0] == draft->n_states && rewards->shape[1] <= draft->n_actions
                   : rewards->shape[0] == numbers->shape[0] &&
                         (full ? rewards->shape[1] == numbers->shape[1]
                               : rewards->shape[1] <= numbers->shape[1]);
    if (!fit)
        return fail_in(
            work->error, PATH(rewards->key),
            "\"%s\" has the shape %s; give it as %s like \"%s\", as %u x %u by state and "
            "action, or as %u by state",
            rewards->key, table_shape_text(rewards).text, table_shape_text(numbers).text,
            numbers->key, draft->n_states, draft->n_actions, draft->n_states);
    return rewards->rank < 3 || table_check_rows(rewards, numbers->shape[2], full, work->error);
}

/* After the inner axes are swapped, only one layout has the action first. */
static uint32_t row_of(const assembly *work, const table *numbers, uint32_t state,
                       uint32_t action) {
    return work->layout == ACTION_STATE_NEXT ? table_row(numbers, action, state)
                                             : table_row(numbers, state, action);
}

static bool name_rows(assembly *work) {
    model_draft *draft = work->draft;
    const table *numbers = probabilities_of(work);
    if (!(draft->state = mem_new(uint32_t, draft->n_rows)) ||
        !(draft->action = mem_new(uint32_t, draft->n_rows)))
        return fail_memory(work->error);
    bool action_first = work->layout == ACTION_STATE_NEXT;
    for (uint32_t i = 0; i < numbers->shape[0]; i++) {
        for (uint32_t j = 0, row; (row = table_row(numbers, i, j)) != TABLE_NO_ROW; j++) {
            draft->state[row] = action_first ? j : i;
            draft->action[row] = action_first ? i : j;
        }
    }
    return true;
}

static bool fill_row_rewards(assembly *work) {
    model_draft *draft = work->draft;
    if (!(draft->row_reward = mem_new(double, draft->n_rows)))
        return fail_memory(work->error);
    for (uint32_t row = 0; row < draft->n_rows; row++)
        draft->row_reward[row] =
            work->rewards->rank == 1
                ? numbers_in(&work->rewards->value)[draft->state[row]]
                : table_at(work->rewards, draft->state[row], draft->action[row]);
    return true;
}

#define NO_COLUMN UINT32_MAX

/* The first column in a row of rewards that is `wanted`, which may be NaN. */
static uint32_t find_reward(const table *rewards, uint32_t row, double wanted) {
    if (row == TABLE_NO_ROW)
        return NO_COLUMN;
    const double *value = numbers_in(&rewards->value);
    const uint32_t *row_end = indices_in(&rewards->row_end);
    for (uint32_t i = row_end[row]; i < row_end[row + 1]; i++)
        if (value[i] == wanted || (isnan(value[i]) && isnan(wanted)))
            return indices_in(&rewards->index)[i];
    return NO_COLUMN;
}

/* The draft has no outcome where the probability is 0, so the rewards there are looked at here. */
static bool fill_outcome_rewards(assembly *work) {
    model_draft *draft = work->draft;
    double penalty = draft->minimize ? INFINITY : -INFINITY;
    if (!(draft->reward = mem_new(double, draft->n_outcomes)))
        return fail_memory(work->error);
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        uint32_t source = row_of(work, work->rewards, draft->state[row], draft->action[row]);
        uint32_t first = draft->first[row], end = draft->first[row + 1];
        bool has_nan = find_reward(work->rewards, source, NAN) != NO_COLUMN;
        for (uint32_t i = first; i < end; i++) {
            double reward = table_at(work->rewards, source, draft->next[i]);
            draft->reward[i] = has_nan && reward != penalty ? NAN : reward;
        }
        if (first == end && find_reward(work->rewards, source, penalty) != NO_COLUMN &&
            !draft_set_unavailable(draft, row, work->error))
            return false;
    }
    return true;
}

typedef struct restriction {
    const assembly *work;
    bool *left_out; /* by row */
} restriction;

static bool restrict_state(void *context, uint32_t state, const json_t *list, const path *place,
                           mdpd_error *error) {
    const restriction *limits = context;
    const model_draft *draft = limits->work->draft;
    const table *numbers = probabilities_of(limits->work);
    label_space actions = {draft->action_labels, draft->n_actions, "action"};
    for (uint32_t action = 0, row; action < draft->n_actions; action++) {
        if ((row = row_of(limits->work, numbers, state, action)) != TABLE_NO_ROW)
            limits->left_out[row] = true;
        else if (limits->work->layout != ACTION_STATE_NEXT)
            break;
    }
    for (size_t i = 0; !json_is_null(list) && i < list_size(list); i++) {
        uint32_t action;
        if (!read_label(actions, list_at(list, i), PATH_INDEX(place, i), &action, error))
            return false;
        uint32_t row = row_of(limits->work, numbers, state, action);
        if (row == TABLE_NO_ROW)
            return fail_in(error, PATH_INDEX(place, i),
                           "\"%s\" has no list for this state and action; keep each action in its "
                           "own position, with null for one that is not available",
                           numbers->key);
        limits->left_out[row] = false;
    }
    return true;
}

static bool apply_possible_actions(assembly *work) {
    const json_t *possible = member(work->request->members, "possible_actions");
    if (!possible)
        return true;
    restriction limits = {work, mem_new_zero(bool, work->draft->n_rows)};
    bool ok = (limits.left_out || fail_memory(work->error)) &&
              read_by_label(draft_states(work->draft), possible, PATH("possible_actions"),
                            restrict_state, &limits, work->error);
    for (uint32_t row = 0; ok && row < work->draft->n_rows; row++)
        ok = !limits.left_out[row] || draft_set_unavailable(work->draft, row, work->error);
    mem_free(limits.left_out);
    return ok;
}

static bool put_next_last(assembly *work) {
    return work->layout != STATE_NEXT_ACTION ||
           (table_swap_inner_axes(probabilities_of(work), work->error) &&
            (work->rewards->rank < 3 ||
             table_swap_inner_axes(&work->request->tables[TABLE_REWARDS], work->error)));
}

static bool assemble_arrays(assembly *work) {
    table *numbers = probabilities_of(work);
    table_id id = numbers - work->request->tables;
    const json_t *layout = member(work->request->members, "layout");
    return assembly_need(work, id, numbers->key, 3, 3,
                         "a probability for each state, action and next state") &&
           (work->awaits_rewards ||
            assembly_need(work, TABLE_REWARDS, "rewards", 1, 3, "them by state and action")) &&
           read_choice(layout, PATH("layout"), layout_names, LAYOUT_COUNT, &work->layout,
                       work->error) &&
           (layout || id != TABLE_P || infer_layout(work)) && check_probabilities(work) &&
           assembly_stand_in_rewards(work, work->draft->n_states) && check_rewards(work) &&
           put_next_last(work) && assembly_take_rows(work, numbers) && name_rows(work) &&
           apply_possible_actions(work) &&
           (work->rewards->rank == 3 ? fill_outcome_rewards : fill_row_rewards)(work);
}

/* Points `depth` levels into a table whose axes are in the order of `layout`. */
static void point_into(const assembly *work, const table *numbers, int layout, int depth,
                       const uint32_t at[3]) {
    path steps[4] = {*PATH(numbers->key)};
    for (axis which = STATE; which <= NEXT; which++) {
        int level = level_of[layout][which];
        steps[level + 1] = (path){.parent = &steps[level], .index = at[which]};
    }
    error_point_to(work->error, &steps[depth]);
}

static void locate_reward(const assembly *work, uint32_t at[3]) {
    const table *rewards = work->rewards;
    if (rewards->rank < 3) {
        point_into(work, rewards, STATE_ACTION_NEXT, rewards->rank, at);
        return;
    }
    uint32_t row = row_of(work, rewards, at[STATE], at[ACTION]);
    uint32_t column = find_reward(rewards, row, NAN);
    bool has_row = column != NO_COLUMN || !isnan(table_at(rewards, row, 0));
    at[NEXT] = column == NO_COLUMN ? at[NEXT] : column;
    point_into(work, rewards, work->layout, has_row ? 3 : 2, at);
}

static void locate_in_arrays(const assembly *work, const draft_place *place) {
    uint32_t at[3] = {place->state, place->action, place->next};
    int row_depth = work->layout == STATE_NEXT_ACTION ? 1 : 2;
    if (place->field == DRAFT_REWARD)
        locate_reward(work, at);
    else
        point_into(work, probabilities_of(work), work->layout,
                   place->field <= DRAFT_DISTRIBUTION ? row_depth : 3, at);
}

const model_form dense_form = {.name = "dense",
                               .keys = (const char *const[]){"transition_probabilities", "lower",
                                                             "rewards", "possible_actions",
                                                             "layout", NULL},
                               .assemble = assemble_arrays,
                               .locate = locate_in_arrays};

const model_form toolbox_form = {
    .name = "toolbox",
    .keys = (const char *const[]){"P", "rewards", "possible_actions", "layout", NULL},
    .assemble = assemble_arrays,
    .locate = locate_in_arrays};
