#include "formats/measures.h"

#include "base/limits.h"
#include "formats/rows/words.h"

#include <stdio.h>

/* A request may write `life_years` for "Life years (discounted)". */
static bool matches(span name, span given) {
    return given.data &&
           (!name.data || names_agree(name, given) || names_agree(before_brackets(name), given));
}

/* The name as it is spelt comes first. One that fits several as loosely finds none. */
static uint32_t measure_called(const mdpd_model *model, span given) {
    uint32_t found = model_find_measure(model, given.data, given.length), own = LABEL_MISSING;
    if (found != LABEL_MISSING)
        return found;
    for (uint32_t i = 0; i < model_count_measures(model); i++) {
        const model_measure *each = &model->measures->list[i];
        if (each->is_reward && span_is_any_case(given, each->is_cost ? "cost" : "reward"))
            own = i;
        if (!matches(span_of(each->name), given))
            continue;
        if (found != LABEL_MISSING)
            return LABEL_MISSING;
        found = i;
    }
    return found != LABEL_MISSING ? found : own;
}

static span name_in(const json_t *item) {
    const json_t *name = json_is_object(item) ? member(item, "measure") : item;
    return json_is_string(name) ? value_span(name) : (span){0};
}

static bool list_names(const json_t *list, span name) {
    for (size_t i = 0; i < list_size(list); i++)
        if (matches(name, name_in(list_at(list, i))))
            return true;
    return false;
}

bool request_includes(const json_t *members, const char *word) {
    return list_names(member(members, "include"), span_of(word));
}

/* The query's constraints.cost.at_most has the key "cost.at_most". */
static bool keys_name(const json_t *object, span name) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        const char *side = strstr(key, ".at_");
        if (matches(name, (span){key, side ? (size_t)(side - key) : strlen(key)}))
            return true;
    }
    return false;
}

static bool names_beside_weights(const json_t *members, span name) {
    static const char *const keys[] = {"measures", "constraints", "minimize", "maximize"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (list_names(member(members, keys[i]), name) || keys_name(member(members, keys[i]), name))
            return true;
    return false;
}

bool request_names_measure(const json_t *members, span name) {
    return keys_name(member(members, "weights"), name) || names_beside_weights(members, name);
}

bool request_needs_amounts(const json_t *members, span name, bool with_a_start) {
    return names_beside_weights(members, name) ||
           (!member(members, "measures") &&
            (request_includes(members, "measures") || (with_a_start && member(members, "start"))));
}

bool request_uses_measures(const json_t *members) {
    return request_names_measure(members, (span){0}) || request_includes(members, "measures");
}

static bool is_further(const mdpd_model *model, uint32_t measure) {
    const model_measure *each = &model->measures->list[measure];
    return !model_measure_is_own(model, measure) && !each->is_incidental &&
           model_measure_is_usable(model, measure);
}

/* The reward is reported as a measure only beside others, or on request. */
bool request_reports_measure(const json_t *members, const mdpd_model *model, uint32_t measure) {
    span name = span_of(model_measure_name(model, measure));
    const json_t *listed = member(members, "measures");
    for (size_t i = 0; i < list_size(listed); i++) {
        span given = name_in(list_at(listed, i));
        if (given.data && measure_called(model, given) == measure)
            return true;
    }
    if (listed)
        return false;
    if (!member(members, "start") && !request_uses_measures(members))
        return false;
    if (!model_measure_is_own(model, measure))
        return request_names_measure(members, name) || is_further(model, measure);
    bool has_others = false;
    for (uint32_t other = 0; other < model_count_measures(model) && !has_others; other++)
        has_others = is_further(model, other);
    return has_others || request_uses_measures(members);
}

bool find_measure(const mdpd_model *model, span name, const path *place, uint32_t *measure,
                  mdpd_error *error) {
    if ((*measure = measure_called(model, name)) != LABEL_MISSING)
        return true;
    const char *names[LIMIT_MEASURES + 2] = {0};
    char known[160] = "";
    for (uint32_t i = 0; i < model_count_measures(model); i++) {
        label_text quoted = span_quoted(span_of(names[i] = model_measure_name(model, i)));
        if (strlen(known) + strlen(quoted.text) + strlen("; it has ") < sizeof known)
            snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s",
                     *known ? ", " : "; it has ", quoted.text);
    }
    hint nearest = hint_among(name, names);
    return fail_in(
        error, place, "the model has no measure %s%s", span_quoted(name).text,
        *nearest.text ? nearest.text
        : *known
            ? known
            : "; a measure is a further column of numbers, an array in \"amounts\", a line such as "
              "\"measure waste = ...\", or a reward structure");
}

bool read_measure(const mdpd_model *model, const json_t *name, const path *place, uint32_t *measure,
                  mdpd_error *error) {
    return json_is_string(name) ? find_measure(model, value_span(name), place, measure, error)
                                : refuse_value(name, place, "the name of a measure", error);
}

bool check_measures_to_report(const json_t *members, const mdpd_model *model, mdpd_error *error) {
    const json_t *list = member(members, "measures");
    const path *place = PATH("measures");
    for (size_t i = 0; i < list_size(list); i++)
        if (!read_measure(model, list_at(list, i),
                          json_is_array(list) ? PATH_INDEX(place, i) : place, &(uint32_t){0},
                          error))
            return false;
    return true;
}

bool read_weights(const json_t *members, const mdpd_model *model, double *weights,
                  mdpd_error *error) {
    const json_t *given = member(members, "weights");
    if (!json_object_size(given))
        return refuse_value(
            given, PATH("weights"),
            "a number for each measure that counts, such as {\"qaly\": 50000, \"cost\": -1}",
            error);
    bool is_given[LIMIT_MEASURES + 1] = {0};
    const char *name;
    json_t *weight;
    json_object_foreach ((json_t *)given, name, weight) {
        const path *place = PATH_KEY(PATH("weights"), span_of(name));
        uint32_t measure;
        if (!find_measure(model, span_of(name), place, &measure, error) ||
            !read_number(member(given, name), place, -LIMIT_VALUE, LIMIT_VALUE, &weights[measure],
                         error))
            return false;
        if (is_given[measure])
            return fail_in(error, place, "the measure %s has two weights; give one",
                           span_quoted(span_of(name)).text);
        is_given[measure] = true;
    }
    return true;
}
