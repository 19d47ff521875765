/* Which requests a factored model can answer. A key that is not listed here gets the rows. */
#include "formats/forms/formulas.h"
#include "formats/values.h"

static bool is_among(span word, const char *const *words) {
    while (*words && !span_is_any_case(word, *words))
        words++;
    return *words;
}

static bool are_among(const json_t *given, const char *const *words) {
    for (size_t i = 0; given && i < list_size(given); i++)
        if (!is_among(value_span(list_at(given, i)), words))
            return false;
    return true;
}

/* Within `depth` lists or objects, an entry is an action: one value, or one for each variable. */
static bool may_draw(const json_t *policy, int depth, size_t n_variables) {
    if (!json_is_array(policy) && !json_is_object(policy))
        return json_is_string(policy) && span_is(value_span(policy), "uniform");
    if (depth == 0)
        return n_variables < 2 || json_array_size(policy) != n_variables;
    bool draws = false;
    for (size_t i = 0; i < json_array_size(policy) && !draws; i++)
        draws = may_draw(json_array_get(policy, i), depth - 1, n_variables);
    const char *key;
    json_t *entry;
    json_object_foreach ((json_t *)policy, key, entry)
        draws = draws || may_draw(entry, depth - 1, n_variables);
    return draws;
}

static bool holds_infinity(const json_t *values) {
    double number;
    bool found = false;
    for (size_t i = 0; values && i < list_size(values); i++)
        found |= read_infinity(list_at(values, i), &number);
    const char *key;
    json_t *entry;
    json_object_foreach ((json_t *)values, key, entry)
        found |= read_infinity(entry, &number);
    return found;
}

bool request_needs_rows(const json_t *members, const program *model) {
    static const char *const keys[] = {"formulas",
                                       "parameters",
                                       "only_reachable",
                                       "model",
                                       "operation",
                                       "title",
                                       "description",
                                       "criterion",
                                       "objective",
                                       "gamma",
                                       "discount_rate",
                                       "horizon",
                                       "final_values",
                                       "algorithm",
                                       "tolerance",
                                       "max_iterations",
                                       "time_limit",
                                       "initial_values",
                                       "include",
                                       "track",
                                       "seed",
                                       "start",
                                       "at",
                                       "policy",
                                       "policy_by_stage",
                                       "policy_formula",
                                       "regret",
                                       "episodes",
                                       "steps",
                                       "trajectories",
                                       "level",
                                       "weights",
                                       "measures",
                                       "list_up_to",
                                       NULL};
    static const char *const algorithms[] = {"auto", "value_iteration", NULL};
    static const char *const included[] = {
        "values_by_stage", "measures", "occupancy", "stationary", "distribution_by_stage", NULL};
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)members, key, value)
        if (!json_is_null(value) && !is_among(span_of(key), keys))
            return true;
    size_t n_variables = model->first_draw - model->first_action;
    return model->clock.kind || /* which is reduced row by row */
           holds_infinity(member(members, "final_values")) ||
           !are_among(member(members, "algorithm"), algorithms) ||
           !are_among(member(members, "include"), included) ||
           may_draw(member(members, "policy"), 1, n_variables) ||
           may_draw(member(members, "policy_by_stage"), 2, n_variables);
}
