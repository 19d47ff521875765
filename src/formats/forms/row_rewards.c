/* Rewards that come apart from the rows: a list by state, or a table keyed by any of state, action
 * and next state. What it leaves out pays 0. Its further columns are measures. */
#include "base/limits.h"
#include "base/memory.h"
#include "formats/forms/labelled.h"
#include "formats/values.h"

#include <math.h>
#include <stdio.h>

/* Indices of the model, by role; 0 for a role that the rewards do not depend on. */
typedef struct reward_key {
    uint32_t index[COLUMN_NEXT + 1];
} reward_key;

typedef struct reward_map {
    unsigned roles;     /* of the keys, as bits */
    uint32_t n_columns; /* of amounts */
    labels *keys;       /* the bytes of each reward_key */
    buffer entries;     /* uint32_t, by key: the first outcome of the table that has it */
} reward_map;

static reward_key masked(reward_key key, unsigned roles) {
    for (column_role role = 0; role <= COLUMN_NEXT; role++)
        key.index[role] = roles & COLUMN_BIT(role) ? key.index[role] & ~OUTCOME_DONE : 0;
    return key;
}

/* `amounts` is a column of the table. */
static double look_up(const reward_map *map, const double *amounts, reward_key key) {
    key = masked(key, map->roles);
    uint32_t at = labels_find(map->keys, UINT32_MAX, label_of_name((const char *)&key, sizeof key));
    return at == LABEL_MISSING ? 0 : amounts[indices_in(&map->entries)[at]];
}

static const char *key_of_rewards(const assembly *work) {
    return key_as_given(work->request->keys_given, "rewards");
}

static bool resolve_labels(document *given, mdpd_error *error) {
    model_draft *draft = &given->draft;
    unsigned roles = given->rows.filled;
    const code_column states[] = {
        {draft->state, roles & COLUMN_BIT(COLUMN_STATE) ? draft->n_rows : 0},
        {draft->next, roles & COLUMN_BIT(COLUMN_NEXT) ? draft->n_outcomes : 0}};
    const code_column actions = {draft->action,
                                 roles & COLUMN_BIT(COLUMN_ACTION) ? draft->n_rows : 0};
    return coder_resolve(&given->rows.states, states, 2, "states", &draft->state_labels,
                         &draft->n_states, error) &&
           coder_resolve(&given->rows.actions, &actions, 1, "actions", &draft->action_labels,
                         &draft->n_actions, error);
}

/* From the rewards' own index of a label to the model's. LABEL_MISSING if the model
 * has no such label. */
static uint32_t translate(const assembly *work, column_role role, uint32_t index) {
    const model_draft *model = work->draft, *given = &work->request->rewards->draft;
    bool is_action = role == COLUMN_ACTION;
    label_space space = is_action ? (label_space){model->action_labels, model->n_actions, "action"}
                                  : draft_states(model);
    label item = labels_at(is_action ? given->action_labels : given->state_labels, index);
    uint32_t found = label_search(space, item);
    if (found == LABEL_MISSING && listing_coder(&work->request->rows, role)->named_by_list)
        found = labels_find(NULL, space.count, item);
    return found;
}

static bool refuse_label(const assembly *work, column_role role, uint32_t index) {
    const model_draft *given = &work->request->rewards->draft;
    bool is_action = role == COLUMN_ACTION;
    const labels *known = is_action ? work->draft->action_labels : work->draft->state_labels;
    label item = labels_at(is_action ? given->action_labels : given->state_labels, index);
    uint32_t meant = labels_nearest(known, item, NULL);
    return fail_in(work->error, PATH(key_of_rewards(work)),
                   "the rewards name the %s %s, which the transitions do not have%s",
                   is_action ? "action" : "state", label_to_text(item).text,
                   meant == LABEL_MISSING ? "" : hint_of(labels_at(known, meant)).text);
}

/* Of the table: 0 is the reward, and the measures follow. */
static const double *column_of(const model_draft *given, uint32_t index) {
    return index ? given->further[index - 1].values : given->reward;
}

static bool check_same(const assembly *work, const reward_map *map, reward_key key, uint32_t column,
                       uint32_t earlier, uint32_t entry) {
    const model_draft *given = &work->request->rewards->draft;
    double first = column_of(given, column)[earlier], second = column_of(given, column)[entry];
    if (first == second || (isnan(first) && isnan(second)))
        return true;
    char place[3 * (sizeof(label_text) + 16)] = "";
    for (column_role role = 0; role <= COLUMN_NEXT; role++) {
        const labels *set =
            role == COLUMN_ACTION ? work->draft->action_labels : work->draft->state_labels;
        if (map->roles & COLUMN_BIT(role))
            snprintf(place + strlen(place), sizeof place - strlen(place), "%s%s %s",
                     *place ? ", " : "", column_names[role],
                     labels_text(set, key.index[role]).text);
    }
    return fail_in(work->error, PATH(key_of_rewards(work)), "%s has two %s%s, %g and %g; give one",
                   place, column ? "values of " : "rewards",
                   column ? span_quoted(span_of(given->further[column - 1].name)).text : "", first,
                   second);
}

/* A wall may be listed with no reward, though the model does not have it. */
static bool add_entry(const assembly *work, reward_map *map, reward_key given, uint32_t entry) {
    bool pays = false;
    for (uint32_t column = 0; column < map->n_columns; column++)
        pays |= fabs(column_of(&work->request->rewards->draft, column)[entry]) > 0;
    reward_key key = {0};
    for (column_role role = 0; role <= COLUMN_NEXT; role++)
        if ((map->roles & COLUMN_BIT(role)) &&
            (key.index[role] = translate(work, role, given.index[role])) == LABEL_MISSING)
            return !pays || refuse_label(work, role, given.index[role]);
    uint32_t count = labels_count(map->keys);
    uint32_t at = labels_add(map->keys, label_of_name((const char *)&key, sizeof key));
    for (uint32_t column = 0; at < count && column < map->n_columns; column++)
        if (!check_same(work, map, key, column, indices_in(&map->entries)[at], entry))
            return false;
    return at < count ||
           (at != LABEL_MISSING && buffer_append(&map->entries, &entry, sizeof entry)) ||
           fail_memory(work->error);
}

/* Rows of bare numbers, as many as the states and as wide as the actions, may be a matrix. */
static bool check_not_a_matrix(const assembly *work) {
    const document *given = work->request->rewards;
    const listing *rows = &given->rows;
    uint32_t width = __builtin_popcount(rows->filled) + 1;
    return !rows->has_lists || rows->states.others || rows->actions.others ||
           given->draft.n_outcomes != work->draft->n_states || width != work->draft->n_actions ||
           fail_in(
               work->error, PATH(key_of_rewards(work)),
               "the rewards could be rows, or a matrix of %u states by %u actions; give them as "
               "an object by state and action, or with the names of their columns",
               work->draft->n_states, width);
}

static bool fill_map(const assembly *work, bool with_measures, reward_map *map) {
    document *given = work->request->rewards;
    const model_draft *draft = &given->draft;
    *map = (reward_map){.roles = given->rows.filled,
                        .n_columns = 1 + (with_measures ? draft->n_further : 0),
                        .keys = labels_new()};
    if (!draft->n_outcomes)
        return fail_in(work->error, PATH(key_of_rewards(work)), "the table of rewards is empty");
    if (!(map->keys || fail_memory(work->error)) || !check_not_a_matrix(work) ||
        !resolve_labels(given, work->error))
        return false;
    for (uint32_t row = 0; row < draft->n_rows; row++)
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
            if (!add_entry(work, map,
                           (reward_key){{draft->state[row], draft->action[row], draft->next[i]}},
                           i))
                return false;
    return true;
}

/* The row of a terminal state takes no step, so it has no reward for one. */
static void pay_by_map(model_draft *draft, const reward_map *map, const double *amounts,
                       const ending_kind *endings, double *paid) {
    bool by_next = map->roles & COLUMN_BIT(COLUMN_NEXT);
    for (uint32_t row = 0; row < draft->n_rows; row++) {
        double amount = 0;
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++) {
            if ((by_next || i == draft->first[row]) && !(endings && endings[row]))
                amount =
                    look_up(map, amounts,
                            (reward_key){{draft->state[row], draft->action[row], draft->next[i]}});
            paid[i] = amount;
        }
    }
}

static bool list_by_state(const assembly *work, const reward_map *map) {
    table *list = &work->request->tables[TABLE_REWARDS];
    const double *amounts = work->request->rewards->draft.reward;
    list->key = key_of_rewards(work);
    bool ok = table_start(list, 1, work->error);
    for (uint32_t state = 0; ok && state < work->draft->n_states; state++)
        ok = table_add(list, &(double){look_up(map, amounts, (reward_key){{state}})}, 1,
                       work->error);
    return ok;
}

static bool pay_by_state(const assembly *work) {
    model_draft *draft = work->draft;
    const table *list = work->rewards;
    if (list->rank != 1 || list->shape[0] != draft->n_states)
        return fail_in(work->error, PATH(list->key),
                       "\"%s\" has the shape %s; beside rows, give one for each of the %u states, "
                       "or a table of state, action and reward",
                       list->key, table_shape_text(list).text, draft->n_states);
    bool *pays = mem_new_zero(bool, draft->n_states), ok = pays || fail_memory(work->error);
    for (uint32_t row = 0; ok && row < draft->n_rows; row++) {
        pays[draft->state[row]] = true;
        for (uint32_t i = draft->first[row]; i < draft->first[row + 1]; i++)
            draft->reward[i] = numbers_in(&list->value)[draft->state[row]];
    }
    const json_t *terminal = member(work->request->members, "terminal");
    for (uint32_t state = 0; ok && !json_is_object(terminal) && state < draft->n_states; state++)
        ok = pays[state] || assembly_check_no_lost_reward(work, state, PATH(list->key));
    mem_free(pays);
    return ok;
}

static bool check_rows_have_none(const assembly *work) {
    const model_draft *draft = work->draft;
    for (uint32_t i = 0; i < draft->n_outcomes; i++)
        if (draft->reward[i] > 0 || draft->reward[i] < 0)
            return fail_in(
                work->error, PATH(key_of_rewards(work)),
                "the rows have rewards of their own beside \"%s\"; give them in one place",
                key_of_rewards(work));
    return true;
}

/* A state's amount is its worth only where it has a terminal row, as with its reward. */
static bool check_none_is_lost(const assembly *work, const reward_map *map,
                               const further_column *given) {
    const model_draft *draft = work->draft;
    bool *pays = mem_new_zero(bool, draft->n_states), ok = pays || fail_memory(work->error);
    for (uint32_t row = 0; ok && row < draft->n_rows; row++)
        pays[draft->state[row]] = true;
    for (uint32_t state = 0; ok && state < draft->n_states; state++)
        ok = pays[state] || !(fabs(look_up(map, given->values, (reward_key){{state}})) > 0) ||
             fail_in(work->error, PATH(key_of_rewards(work)),
                     "state %s has some %s, which it would never pay, since it has no row; to make "
                     "it worth that, give it a row with no action among the transitions",
                     labels_text(draft->state_labels, state).text,
                     span_quoted(span_of(given->name)).text);
    mem_free(pays);
    return ok;
}

static bool take_measure(const assembly *work, const reward_map *map, const further_column *given,
                         const ending_kind *endings) {
    model_draft *draft = work->draft;
    span name = span_of(given->name);
    for (uint32_t i = 0; i < draft->n_further; i++)
        if (span_is_any_case(name, draft->further[i].name))
            return given->is_incidental ||
                   fail_in(work->error, PATH(key_of_rewards(work)),
                           "the column %s is among both the transitions and the rewards; keep one",
                           span_quoted(name).text);
    if (draft->n_further >= LIMIT_MEASURES)
        return fail(work->error, MDPD_TOO_LARGE,
                    "the tables have more than %d further columns of numbers; remove some",
                    LIMIT_MEASURES);
    further_column *column = draft_add_further(draft, FURTHER_MEASURE,
                                               label_of_name(name.data, name.length), work->error);
    if (!column || !further_set_length(column, draft->n_outcomes, work->error))
        return false;
    column->is_incidental = given->is_incidental;
    bool by_state = map->roles == COLUMN_BIT(COLUMN_STATE);
    pay_by_map(draft, map, given->values, by_state ? NULL : endings, column->values);
    return !by_state || given->is_incidental || check_none_is_lost(work, map, given);
}

bool row_rewards_apply(assembly *work, const ending_kind *endings, bool with_measures) {
    if (!check_rows_have_none(work))
        return false;
    if (!work->request->rewards)
        return pay_by_state(work);
    reward_map map;
    const model_draft *given = &work->request->rewards->draft;
    bool ok = fill_map(work, with_measures, &map);
    if (ok && map.roles == COLUMN_BIT(COLUMN_STATE))
        ok = list_by_state(work, &map) && pay_by_state(work);
    else if (ok)
        pay_by_map(work->draft, &map, given->reward, endings, work->draft->reward);
    for (uint32_t column = 1; ok && column < map.n_columns; column++)
        ok = take_measure(work, &map, &given->further[column - 1], endings);
    labels_free(map.keys);
    buffer_free(&map.entries);
    return ok;
}
