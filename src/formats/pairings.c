#include "formats/pairings.h"

#include "base/extremes.h"
#include "formats/constraints.h"
#include "formats/measures.h"
#include "model/uncertainty.h"

#include <math.h>

#define WITH(name) (1u << FEATURE_##name)
#define WITHOUT_OUTLOOK (WITH(SIMULATE) | WITH(SWEEP) | WITH(FRONTIER))
#define SOLVE_FIRST "solve with them, and give that answer's policy_probabilities as the \"policy\""
#define ASK_ELSEWHERE "ask it of /solve or /evaluate, or of a /batch of those"

typedef enum rule_kind {
    ANY,  /* of the others */
    ALL,  /* of them together */
    IDLE, /* as ANY; but it would only go unused, so a model's own default is let pass */
} rule_kind;

static const struct refusal {
    feature asked;
    unsigned others;
    const char *advice;
    rule_kind kind;
} refusals[] = {
    {FEATURE_WEIGHTS, WITH(REACH), "a chance of arriving has no reward, so leave them out", IDLE},
    {FEATURE_WEIGHTS, WITH(FRONTIER), "it tries every weight itself, so leave them out", IDLE},
    {FEATURE_NATURE_ROWS, WITH(SIMULATE), ASK_ELSEWHERE, IDLE},
    {FEATURE_MEASURES, WITHOUT_OUTLOOK, ASK_ELSEWHERE, IDLE},
    {FEATURE_OCCUPANCY, WITHOUT_OUTLOOK, ASK_ELSEWHERE, IDLE},
    {FEATURE_STATIONARY, WITHOUT_OUTLOOK, ASK_ELSEWHERE, IDLE},
    {FEATURE_DISTRIBUTION, WITHOUT_OUTLOOK, ASK_ELSEWHERE, IDLE},
    {FEATURE_MEASURES, WITH(UNCERTAINTY),
     "evaluate the policy with \"weights\" for one measure at a time", ANY},
    {FEATURE_MEASURES, WITH(STAGES) | WITH(GOAL), "make the goal terminal, and leave it out", ALL},
    {FEATURE_OCCUPANCY, WITH(UNCERTAINTY), "evaluate the policy on \"nature_rows\"", ANY},
    {FEATURE_OCCUPANCY, WITH(NO_START), "give a state or their probabilities as \"start\"", ANY},
    {FEATURE_STATIONARY, WITH(UNCERTAINTY), "evaluate the policy on \"nature_rows\"", ANY},
    {FEATURE_STATIONARY, WITH(HORIZON), "include distribution_by_stage or occupancy", ANY},
    {FEATURE_DISTRIBUTION, WITH(UNCERTAINTY),
     "put the stage in the state, and ask for occupancy on \"nature_rows\"", ANY},
    {FEATURE_DISTRIBUTION, WITH(NO_HORIZON),
     "give a \"horizon\", or include stationary or occupancy", ANY},
    {FEATURE_DISTRIBUTION, WITH(NO_START), "give a state or their probabilities as \"start\"", ANY},
    {FEATURE_TEMPERATURE, WITH(TOTAL) | WITH(AVERAGE) | WITH(REACH) | WITH(CLOCK),
     "use a gamma below 1 or a horizon, in steps of equal length", ANY},
    {FEATURE_UNCERTAINTY, WITH(TOTAL) | WITH(AVERAGE),
     "use a gamma below 1, a horizon, or the criterion \"reach\"", ANY},
    {FEATURE_UNCERTAINTY, WITH(CLOCK) | WITH(STAGES),
     "give the model in steps of equal length, with any stage as a part of the state", ANY},
    {FEATURE_SIMULATE, WITH(UNCERTAINTY) | WITH(HORIZON),
     "nature picks other rows at each stage, so use a gamma below 1, or put the stage in the state",
     ALL},
    {FEATURE_CONSTRAINTS, WITH(TEMPERATURE) | WITH(UNCERTAINTY),
     "put a price on each measure with \"weights\"", ANY},
    {FEATURE_CONSTRAINTS, WITH(STAGES) | WITH(GOAL), "make the goal terminal, and leave it out",
     ALL},
    {FEATURE_CONSTRAINTS, WITH(EVALUATE), SOLVE_FIRST, IDLE},
    {FEATURE_CONSTRAINTS, WITH(SIMULATE), SOLVE_FIRST ", with \"constraints\": []", ANY},
    {FEATURE_CONSTRAINTS, WITH(SWEEP), "use /batch, with a scenario for each gamma", ANY},
    {FEATURE_CONSTRAINTS, WITH(FRONTIER), "use /batch, with a scenario for each limit", IDLE},
    {FEATURE_OPTIMAL_ACTIONS, WITH(CONSTRAINTS) | WITH(FRONTIER),
     "solve with the prices as \"weights\" for the actions that are as good at those", IDLE},
    {FEATURE_Q_BY_STAGE, WITH(CONSTRAINTS) | WITH(EVALUATE) | WITHOUT_OUTLOOK,
     "include q_values for stage 0, or ask /solve with no constraints", IDLE},
    {FEATURE_MORE_VALUES, WITH(FRONTIER), "ask them of /evaluate, with a corner's policy", IDLE},
    {FEATURE_LEARNING, WITH(CONSTRAINTS) | WITH(FRONTIER), "leave \"algorithm\" out", ANY},
    {FEATURE_FRONTIER, WITH(TEMPERATURE) | WITH(UNCERTAINTY),
     "use /batch, with a scenario for each of several \"weights\"", ANY},
    {FEATURE_FRONTIER, WITH(STAGES) | WITH(GOAL), "make the goal terminal, and leave it out", ALL},
    {FEATURE_CLOCK, WITH(HORIZON) | WITH(STAGES),
     "those count steps, not time, so use a discount, gamma 1 or the criterion \"average\", or "
     "keep the time in the state",
     ANY},
    {FEATURE_INFINITE_END, WITH(TEMPERATURE) | WITH(UNCERTAINTY) | WITH(SWEEP),
     "give a large finite penalty", ANY},
};

/* As a message calls each, and the key to point to where it is the one that is refused. */
static const struct {
    const char *name, *pointer;
} features[FEATURE_COUNT] = {
    [FEATURE_WEIGHTS] = {"weights", "/weights"},
    [FEATURE_MEASURES] = {"the values of measures", "/include"},
    [FEATURE_OCCUPANCY] = {"occupancy", "/include"},
    [FEATURE_STATIONARY] = {"stationary", "/include"},
    [FEATURE_DISTRIBUTION] = {"distribution_by_stage", "/include"},
    [FEATURE_OPTIMAL_ACTIONS] = {"optimal_actions", "/include"},
    [FEATURE_MORE_VALUES] = {"q_values and values_by_stage", "/include"},
    [FEATURE_Q_BY_STAGE] = {"q_values_by_stage", "/include"},
    [FEATURE_LEARNING] = {"q_learning", "/algorithm"},
    [FEATURE_NATURE_ROWS] = {"nature_rows", "/include"},
    [FEATURE_CONSTRAINTS] = {"constraints", "/constraints"},
    [FEATURE_TEMPERATURE] = {"temperature", "/temperature"},
    [FEATURE_UNCERTAINTY] = {"uncertain probabilities", "/nature"},
    [FEATURE_CLOCK] = {"rates or durations", "/transitions"},
    [FEATURE_STAGES] = {"data that varies by stage", "/transitions"},
    [FEATURE_INFINITE_END] = {"infinite final values", "/final_values"},
    [FEATURE_DISCOUNTED] = {"the criterion \"discounted\"", "/criterion"},
    [FEATURE_TOTAL] = {"the criterion \"total\" (gamma 1)", "/criterion"},
    [FEATURE_AVERAGE] = {"the criterion \"average\"", "/criterion"},
    [FEATURE_REACH] = {"the criterion \"reach\"", "/criterion"},
    [FEATURE_GOAL] = {"a goal", "/goal"},
    [FEATURE_HORIZON] = {"a horizon", "/horizon"},
    [FEATURE_NO_HORIZON] = {"an endless horizon", "/horizon"},
    [FEATURE_NO_START] = {"no start", "/start"},
    [FEATURE_EVALUATE] = {"/evaluate", "/operation"},
    [FEATURE_SIMULATE] = {"/simulate", "/operation"},
    [FEATURE_SWEEP] = {"/sweep", "/operation"},
    [FEATURE_FRONTIER] = {"/frontier", "/operation"},
};

static bool is_operation(const pairing_facts *facts, const char *name) {
    return facts->operation && strcmp(facts->operation, name) == 0;
}

static bool is_present(feature which, const pairing_facts *facts) {
    const json_t *members = facts->members;
    const mdpd_options *options = facts->options;
    bool is_total = options->criterion == MDPD_TOTAL ||
                    (options->criterion == MDPD_DISCOUNTED && options->gamma == 1);
    double temperature = 0;
    switch (which) {
    case FEATURE_WEIGHTS:
        return member(members, "weights");
    case FEATURE_MEASURES:
        return request_includes(members, "measures") || list_size(member(members, "measures"));
    case FEATURE_OCCUPANCY:
    case FEATURE_STATIONARY:
    case FEATURE_DISTRIBUTION:
    case FEATURE_NATURE_ROWS:
        return request_includes(members, features[which].name);
    case FEATURE_OPTIMAL_ACTIONS:
        return options->optimal_actions;
    case FEATURE_MORE_VALUES:
        return options->q_values || options->values_by_stage;
    case FEATURE_Q_BY_STAGE:
        return options->q_values_by_stage;
    case FEATURE_LEARNING:
        return options->algorithm == MDPD_Q_LEARNING;
    case FEATURE_CONSTRAINTS:
        return request_has_constraints(members);
    case FEATURE_TEMPERATURE:
        return read_number(member(members, "temperature"), PATH("temperature"), 0, INFINITY,
                           &temperature, &(mdpd_error){0}) &&
               temperature > 0;
    case FEATURE_UNCERTAINTY:
        return member(members, "l1_radius") || member(members, "confidence") ||
               has_intervals(facts->model);
    case FEATURE_CLOCK:
        return facts->model->clock.rate || facts->model->clock.duration;
    case FEATURE_STAGES:
        return facts->model->stages;
    case FEATURE_INFINITE_END:
        return any_is_infinite(options->final_values, facts->model->n_states);
    case FEATURE_DISCOUNTED:
        return options->criterion == MDPD_DISCOUNTED && !is_total;
    case FEATURE_TOTAL:
        return is_total;
    case FEATURE_AVERAGE:
    case FEATURE_REACH:
        return options->criterion == (which == FEATURE_REACH ? MDPD_REACH : MDPD_AVERAGE);
    case FEATURE_GOAL:
        return member(members, "goal");
    case FEATURE_HORIZON:
    case FEATURE_NO_HORIZON:
        return !options->horizon == (which == FEATURE_NO_HORIZON);
    case FEATURE_NO_START:
        return !member(members, "start");
    default:
        return is_operation(facts, features[which].name + 1);
    }
}

/* The feature to name, or FEATURE_COUNT where the refusal does not apply. */
static feature find_clash(const struct refusal *rule, const pairing_facts *facts) {
    feature found = FEATURE_COUNT;
    for (unsigned left = rule->others; left; left &= left - 1) {
        if (is_present(__builtin_ctz(left), facts))
            found = __builtin_ctz(left);
        else if (rule->kind == ALL)
            return FEATURE_COUNT;
    }
    return found;
}

static const struct refusal *const refusals_end = refusals + sizeof refusals / sizeof *refusals;

static bool is_given_anew(const pairing_facts *facts, const char *key) {
    const json_t *value = member(facts->members, key);
    return value && value != member(facts->defaults[0], key) &&
           value != member(facts->defaults[1], key);
}

static bool is_asked(const struct refusal *rule, const pairing_facts *facts) {
    return is_present(rule->asked, facts) &&
           (rule->kind != IDLE || is_given_anew(facts, features[rule->asked].pointer + 1) ||
            (rule->asked == FEATURE_MEASURES && is_given_anew(facts, "measures")));
}

bool check_pairings(const pairing_facts *facts, mdpd_error *error) {
    for (const struct refusal *rule = refusals; rule < refusals_end; rule++) {
        feature other = is_asked(rule, facts) ? find_clash(rule, facts) : FEATURE_COUNT;
        if (other == FEATURE_COUNT)
            continue;
        const char *also = rule->kind == ALL ? features[__builtin_ctz(rule->others)].name : NULL;
        return fail_at(error, features[other == FEATURE_NO_START ? other : rule->asked].pointer,
                       "%s cannot go with %s%s%s; %s", features[rule->asked].name, also ? also : "",
                       also ? " and " : "", features[other].name, rule->advice);
    }
    return true;
}

bool pairing_is_allowed(feature added, const pairing_facts *facts) {
    for (const struct refusal *rule = refusals; rule < refusals_end; rule++)
        if (rule->asked == added && find_clash(rule, facts) != FEATURE_COUNT)
            return false;
    return true;
}
