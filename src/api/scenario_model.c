/* A scenario's model, with as much as possible kept from the scenario before. */
#include "api/scenario.h"

#include "formats/measures.h"
#include "model/column.h"

/* Fewer do not repay compiling them together. */
#define LEAST_VARIATIONS 4

/* Parameters aside. */
static bool leaves_expansion_alone(const char *key) {
    static const char *const harmless[] = {
        "parameters", "gamma",          "discount_rate", "tolerance",
        "algorithm",  "max_iterations", "time_limit",    "initial_values",
        "at",         "track",          "seed",          "temperature",
        "nature",     "description",    "title",         NULL};
    const char *const *word = harmless;
    while (*word && strcmp(*word, key) != 0)
        word++;
    return *word;
}

/* Whether `one` has nothing that could change an expansion, parameters aside, that `other` lacks.
 */
static bool expands_within(const json_t *one, const json_t *other) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)one, key, value)
        if (!leaves_expansion_alone(key) && !json_equal(value, json_object_get(other, key)))
            return false;
    return !request_includes(one, "measures") || request_includes(other, "measures");
}

void scenario_forget_expansion(scenario_memory *last) {
    variations_close(take(last->varied));
    for (; last->n_ahead; last->n_ahead--)
        json_decref(last->ahead[last->n_ahead - 1].members);
    loaded_model_free(&last->expanded);
    json_decref(take(last->members));
}

/* ---- Variations. */

static bool changes_only_numbers(const json_t *own, key_set keys) {
    const json_t *parameters = json_object_get(own, "parameters");
    return expands_within(own, NULL) && !key_as_given(keys, "rewards") &&
           (!parameters || json_is_object(parameters));
}

/* From the scenario at hand, up to the first that changes more than numbers. */
static void read_ahead(const scenario_base *base, uint32_t index, scenario_memory *last) {
    last->first_ahead = index;
    for (bool fits = true; fits && index < last->end; index++) {
        api_input input;
        mdpd_error unused;
        /* One that holds long lists would keep memory that is no longer counted. */
        fits = scenario_read(base, index, &base->request, &input, &unused) &&
               !input.body.job.reserved &&
               changes_only_numbers(input.body.members, input.body.keys_given);
        if (fits)
            last->ahead[last->n_ahead++] =
                (scenario_changes){take(input.body.members), input.body.keys_given};
        input_close(&input, false);
    }
}

static bool may_vary(const scenario_base *base, uint32_t index, const json_t *members,
                     const scenario_memory *last) {
    return !last->varies_in_vain && last->end - index >= LEAST_VARIATIONS &&
           (base->operation == &solve_operation || base->operation == &evaluate_operation) &&
           variations_allow(members);
}

static void open_variations(const scenario_base *base, uint32_t index, const json_t *members,
                            scenario_memory *last) {
    if (!may_vary(base, index, members, last) ||
        (last->varies_in_vain = !variations_suit(&last->expanded)))
        return;
    read_ahead(base, index, last);
    const json_t *each[LIMIT_SCENARIOS_IN_A_SHARE];
    for (uint32_t i = 0; i < last->n_ahead; i++)
        each[i] = member(last->ahead[i].members, "parameters");
    if (last->n_ahead >= LEAST_VARIATIONS)
        last->varied = variations_open(
            &base->parsed, members,
            (formulas_scenarios){member(base->members, "parameters"), each, last->n_ahead},
            &last->expanded);
    last->varies_in_vain = last->n_ahead >= LEAST_VARIATIONS && !last->varied;
}

const scenario_changes *scenario_read_already(const scenario_memory *last, uint32_t index) {
    uint32_t place = index - last->first_ahead;
    return place < last->n_ahead ? &last->ahead[place] : NULL;
}

/* ---- The model. */

static bool lend_expansion(api_input *input, scenario_memory *last) {
    input->lent = &last->expanded;
    return !json_object_size(last->expanded.extras.options) ||
           input_inherit(input, last->expanded.extras.options);
}

static bool expand(const scenario_base *base, uint32_t index, api_input *input,
                   const expansion_memo *memo, scenario_memory *last) {
    json_t *members = json_incref(input->body.members);
    bool ok = input_make_model(input, base->operation, INPUT_TO_RUN, memo);
    scenario_forget_expansion(last);
    /* One with no rows holds the state of its own solve, and a property may depend on any option.
     */
    if (ok && input->own.model->next && base->parsed.form == &formulas_form) {
        last->members = take(members);
        last->expanded = input->own;
        input->own = (loaded_model){0};
        input->lent = &last->expanded;
        open_variations(base, index, input->body.members, last);
    }
    json_decref(members);
    return ok;
}

bool scenario_find_model(const scenario_base *base, uint32_t index, api_input *input,
                         scenario_memory *last) {
    if ((input->lent = base->model))
        return input_make_model(input, base->operation, INPUT_TO_RUN, NULL);
    if (last->varied && scenario_read_already(last, index)) {
        if (variations_load(last->varied, index - last->first_ahead))
            return lend_expansion(input, last);
        last->varies_in_vain = true;
    }
    if (last->varied)
        scenario_forget_expansion(last);
    const json_t *members = input->body.members, *parameters = member(members, "parameters");
    expansion_memo memo = {.parsed = base->parsed.syntax,
                           .parameters = member(last->members, "parameters")};
    if (last->members && expands_within(members, last->members) &&
        expands_within(last->members, members) && !key_as_given(input->body.keys_given, "rewards"))
        memo.model = &last->expanded.model;
    if (memo.model && (parameters == memo.parameters || json_equal(parameters, memo.parameters)))
        return lend_expansion(input, last);
    memo.rows_worth = may_vary(base, index, members, last) ? VARIATIONS_ROWS_WORTH : 0;
    return expand(base, index, input, &memo, last);
}
