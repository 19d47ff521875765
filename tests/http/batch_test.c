/* POST /batch and `mdpd batch`. A scenario must be answered as the same request is alone. */
#include "support/service.h"

#include <math.h>
#include <stdlib.h>

#define CSV LIST("Accept: text/csv")

/* From a, x pays 1 and stays; y pays nothing and leads to b, which pays 4 for ever. */
#define CHOICE "'transitions':[['a','x','a',1,1],['a','y','b',1,0],['b','x','b',1,4]],'gamma':0.5"
#define STOCK                                                                                      \
    "'formulas':['option gamma = 0.9','param capacity = 6','param mean = 2','param price = 8',"    \
    "'state stock in 0..capacity','action order in 0..capacity - stock','demand ~ poisson(mean)'," \
    "'sold = min(stock + order, demand)','stock\\u0027 = stock + order - sold',"                   \
    "'reward = price * sold - 2 * order - (5 if order > 0 else 0) - 0.5 * stock']"

/* JSON that is written with single quotes. */
static char *quoted(const char *text) {
    char *copy = scratch_format("%s", text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    return copy;
}

static json_t *parsed(const char *text) {
    json_t *value = scratch_keep_json(json_loads(quoted(text), 0, NULL));
    cr_assert(value, "%s", text);
    return value;
}

static const char *dumped(const json_t *value) {
    return scratch_keep(json_dumps(value, JSON_COMPACT));
}

static response post(const service *mdpd, const char *path, const char *members) {
    return send_request(mdpd, path, .body = quoted(scratch_format("{%s}", members)));
}

static const char *table_of(const service *mdpd, const char *members) {
    response reply = send_request(mdpd, "/batch", .body = quoted(scratch_format("{%s}", members)),
                                  .headers = CSV);
    assert_status(reply, 200);
    return reply.body;
}

static void assert_close(json_t *got, json_t *want, double within, const char *what) {
    if (json_is_number(want)) {
        cr_assert(json_is_number(got) &&
                      fabs(json_number_value(got) - json_number_value(want)) <= within,
                  "%s: %g, not %g", what, json_number_value(got), json_number_value(want));
    } else if (json_is_array(want)) {
        cr_assert_eq(json_array_size(got), json_array_size(want), "%s", what);
        for (size_t i = 0; i < json_array_size(want); i++)
            assert_close(json_array_get(got, i), json_array_get(want, i), within, what);
    } else {
        cr_assert(got == want || json_equal(got, want), "%s", what);
    }
}

static void assert_same(json_t *got, response alone, const char *what) {
    if (alone.status != 200) {
        cr_assert_eq(json_integer_value(json_at(got, "status")), alone.status, "%s: %s", what,
                     alone.body);
        return;
    }
    cr_assert(json_is_string(json_at(got, "status")), "%s: %s", what, dumped(got));
    double within = json_number_value(json_at(got, "error_bound")) +
                    json_number_value(json_at(alone.json, "error_bound")) + 1e-12;
    for (const char *const *key = LIST("status", "objective", "criterion", "values", "policy",
                                       "gain", "q_values", "start_value", "states", "mean");
         *key; key++)
        assert_close(json_at(got, *key), json_at(alone.json, *key), within,
                     scratch_format("%s of %s", *key, what));
}

/* Tries each scenario in a batch, on the stored model, and alone. Returns how many failed. */
static size_t compare(const service *mdpd, const char *operation, const char *model,
                      const char *own, const char *scenarios) {
    const char *path = scratch_format("/%s", operation);
    response batch = post(
        mdpd, "/batch",
        scratch_format("%s%s,'operation':'%s','scenarios':%s", model, own, operation, scenarios));
    assert_status(batch, 200);
    response stored = post(mdpd, "/models", scratch_format("%s%s", model, own));
    size_t i;
    json_t *changes;
    json_array_foreach (parsed(scenarios), i, changes) {
        bool repays = json_at(changes, "rewards") || json_at(changes, "costs");
        json_t *whole = parsed(scratch_format("{%s%s}", model, repays ? "" : own));
        json_object_update(whole, changes);
        response alone = send_request(mdpd, path, .body = dumped(whole));
        assert_same(json_array_get(json_at(batch.json, "results"), i), alone, dumped(whole));
        if (stored.status == 201)
            assert_same(send_request(
                            mdpd, scratch_format("%s?model=%s", path, string_at(stored.json, "id")),
                            .body = dumped(changes))
                            .json,
                        alone, dumped(whole));
    }
    return (size_t)number_at(batch.json, "n_failed");
}

#define DENSE                                                                                      \
    "'transition_probabilities':[[[0.5,0.5,0],[0,0.25,0.75]],[[0.1,0.2,0.7],[1,0,0]],"             \
    "[[0,0,1],[0.3,0.3,0.4]]],'gamma':0.9"
#define BY_ACTION                                                                                  \
    "{'rewards':[[1,2],[3,-4],[0.5,6]]},{'rewards':[3,1,2]},{'costs':[[1,2],[3,4],[5,0]]},"        \
    "{'rewards':[['-Infinity',2],[3,'-Infinity'],[0.5,6]],'include':'q_values'},"
#define THREE_FAULTS                                                                               \
    "{'rewards':[[1,null],[3,4],[5,6]]},{'rewards':[1,2]},"                                        \
    "{'rewards':[[1,2],[3,4],['-Infinity','-Infinity']]}"

Test(batches, new_rewards_in_every_form_are_as_alone) {
    service *mdpd = start_service();
    const char *dense = "[" BY_ACTION "{'rewards':[[[1,2,3],[4,5,6]],[[-7,8,9],[1,0,0]],"
                        "[[0,0,2],[3,'-Infinity',1]]]}," THREE_FAULTS ",{}]";
    cr_assert_eq(compare(mdpd, "solve", DENSE, ",'rewards':[[0,1],[1,0],[2,2]]", dense), 3);
    cr_assert_eq(compare(mdpd, "solve", DENSE, "", dense), 4);
    cr_assert_eq(compare(mdpd, "solve",
                         "'P':[[[0.5,0.5,0],[0.1,0.2,0.7],[0,0,1]],[[0,0.25,0.75],[1,0,0],"
                         "[0.3,0.3,0.4]]],'gamma':0.9",
                         ",'R':[1,1,1]",
                         "[" BY_ACTION "{'rewards':[[[1,2,3],[4,5,6],[7,8,9]],[[-1,0,2],[3,3,3],"
                         "[0,9,1]]]}," THREE_FAULTS "]"),
                 3);
    cr_assert_eq(compare(mdpd, "solve",
                         "'P':[[[0.5,0,1],[0.5,1,0]],[[0.1,1,0.6],[0.9,0,0.4]]],'gamma':0.9",
                         ",'R':[1,1]",
                         "[{'rewards':[[[1,2,3],[4,5,6]],[[7,-8,9],[1,0,2]]]},"
                         "{'rewards':[[1,2,3],[6,5,4]]}]"),
                 0);
    cr_assert_eq(compare(mdpd, "solve", "'P':[[0.5,0.5],[0.1,0.9]],'gamma':0.9", "",
                         "[{'rewards':[1,2]},{'rewards':[[1,2],[3,4]]},{'rewards':[[1],[5]]}]"),
                 0);
    for (const char *const *order = LIST("'s_indices':[0,0,1],'a_indices':[0,1,0]",
                                         "'s_indices':[1,0,0],'a_indices':[0,1,0]");
         *order; order++)
        cr_assert_eq(
            compare(mdpd, "solve",
                    scratch_format("%s,'Q':[[0.5,0.5],[0,1],[1,0]],'gamma':0.9", *order),
                    ",'R':[1,2,3]",
                    "[{'rewards':[5,-1,2]},{'rewards':[5,'-Infinity',2]},{'rewards':[1,2]}]"),
            1);
    cr_assert_eq(compare(mdpd, "solve",
                         "'transitions':[{'state':'a','action':'x','next':'a','probability':0.5},"
                         "{'state':'a','action':'x','next':'b','probability':0.5,'done':true},"
                         "{'state':'a','action':'y','next':'b','probability':1},"
                         "{'state':'b','action':'x','next':'a','probability':1}],'gamma':0.9",
                         ",'rewards':[1,1]",
                         "[{'rewards':[1,-2]},{'rewards':{'b':3}},{'rewards':{'a':{'x':9,'y':1}}},"
                         "{'rewards':[{'state':'a','action':'x','next':'b','reward':70}]},"
                         "{'rewards':{'c':1}},{'rewards':{'a':{'x':'-Infinity','y':1}}}]"),
                 1);
    service_stop(mdpd);
}

Test(batches, an_action_that_the_models_rewards_forbid_is_not_quietly_left_out) {
    service *mdpd = start_service();
    json_t *answer = post(mdpd, "/batch",
                          DENSE ",'rewards':[[0,'-Infinity'],[1,0],[2,2]],'scenarios':["
                                "{'rewards':[[0,9],[1,0],[2,2]]},"
                                "{'rewards':[[1,'-Infinity'],[1,1],[1,1]]}]")
                         .json;
    assert_contains(string_at(answer, "results/0/detail"), "state 0, action 1");
    cr_assert_str_eq(string_at(answer, "results/0/pointer"), "/scenarios/0/rewards");
    cr_assert_float_eq(number_at(answer, "results/1/values/0"), 10, 1e-6);
    service_stop(mdpd);
}

Test(batches, options_parameters_and_operations_are_as_alone) {
    service *mdpd = start_service();
    cr_assert_eq(compare(mdpd, "solve", STOCK, "",
                         "[{},{'gamma':0.5},{'parameters':{'mean':3}},{'parameters':{'price':3}},"
                         "{'parameters':{'capacity':2},'start':1},{'horizon':3},{'gamma':2},"
                         "{'criterion':'average'},{'parameters':{'mean':-1}},{'at':[1]},"
                         "{'parameters':{'maen':1}},{'rewards':[1]},{'gama':1},"
                         "{'algorithm':'value_iteration','max_iterations':3},{'gamma':0.99},{}]"),
                 5);
    /* Each parameter in turn, among enough scenarios that they share their expansions. */
    json_t *turns = scratch_keep_json(json_array()), *now = scratch_keep_json(json_object());
    const char *const *names = LIST("pay", "noise", "step", "stop", "cap", "exit", "top", "last");
    for (int i = 0; i < 64; i++) {
        json_object_set_new(now, names[i % 8], json_integer(1 + (i / 8 + i) % 3));
        json_array_append_new(turns, json_pack("{so}", "parameters", json_copy(now)));
    }
    cr_assert_eq(
        compare(mdpd, "solve",
                "'formulas':['param pay = 1','param noise = 1','param step = 1','param stop = 1',"
                "'param cap = 1','param exit = 1','param top = 1','param last = 1',"
                "'param rate = step / 4','option horizon = 4','state s in 0..3 + top',"
                "'action a in 0..3','require a <= cap','terminal s == 0 worth exit',"
                "'luck ~ poisson(noise)','up ~ bernoulli(rate)','done ~ bernoulli(stop / 9)',"
                "'s\\u0027 = min(max(s + up * a - 1, 0), 3 + top)','final = last * s',"
                "'reward = pay * s\\u0027 + luck - a * a / 7 - done']",
                "", dumped(turns)),
        0);
    cr_assert_eq(
        compare(mdpd, "solve",
                "'formulas':['param fee = 1','state s in 0..2','up ~ bernoulli(0.5)',"
                "'s\\u0027 = min(s + up, 2)','cost = fee * (1 + up)'],'goal':[2],'gamma':1",
                "",
                "[{},{'parameters':{'fee':2}},{'goal':[1]},{'goal':[1],'parameters':{'fee':3}},"
                "{'goal':null,'gamma':0.5},{'parameters':{'fee':4}}]"),
        0);
    cr_assert_eq(compare(mdpd, "evaluate", DENSE, ",'rewards':[1,2,3]",
                         "[{'policy':[0,1,0]},{'policy':[1,1,0],'rewards':[3,0,1]},{}]"),
                 1);
    cr_assert_eq(compare(mdpd, "simulate", DENSE, ",'rewards':[1,2,3]",
                         "[{'seed':1,'episodes':50},{'episodes':50,'rewards':[[[1,2,3],[4,5,6]],"
                         "[[-7,8,9],[1,0,0]],[[0,0,2],[3,'-Infinity',1]]]}]"),
                 0);
    service_stop(mdpd);
}

static const char *random_scenarios(size_t count) {
    json_t *list = scratch_keep_json(json_array());
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{s{sfsf}sf}", "parameters", "mean",
                                              i % 3 ? 2 : 0.5 + 4 * erand48(seed), "price",
                                              3 + 9 * erand48(seed), "gamma",
                                              1 - pow(10, -3 * erand48(seed))));
    return dumped(list);
}

Test(batches, warm_starts_keep_the_bound_and_do_not_depend_on_the_cores) {
    service *one = start_service(.args = LIST("--cores", "1"));
    service *many = start_service(.args = LIST("--cores", "5"));
    const char *scenarios = random_scenarios(150);
    cr_assert_eq(compare(many, "solve", STOCK, "", scenarios), 0);
    const char *request = scratch_format(STOCK ",'scenarios':%s", scenarios);
    cr_assert_str_eq(table_of(one, request), table_of(many, request));
    cr_assert_eq(service_metric(one, "mdpd_batch_scenarios_total{outcome=\"answered\"}"), 150);
    service_stop(one);
    service_stop(many);
}

/* Enough that each share compiles its formulas once. Each scenario leaves some parameters out. */
static const char *scenarios_of_numbers(void) {
    json_t *list = scratch_keep_json(json_array());
    unsigned short seed[3] = {4, 5, 6};
    for (size_t i = 0; i < 70; i++) {
        json_t *given = json_object();
        for (const char *const *name = LIST("a", "b", "c"); *name; name++)
            if (erand48(seed) < 0.8)
                json_object_set_new(given, *name, json_real(i % 7 ? 3 * erand48(seed) : 0));
        if (i == 42)
            json_object_set_new(given, "b", json_integer(-1));
        json_array_append_new(list, json_pack("{so}", "parameters", given));
    }
    return dumped(list);
}

#define NUMBERS "'formulas':['param a = 1','param b = a / 2','param c = 2','param p = b / 3',"
#define TWO_DRAWS                                                                                  \
    NUMBERS "'state s in 0..6','state t in [0.5, 2]','action u in 0..2','require u <= 6 - s',"     \
            "'terminal s == 0 worth c','luck ~ poisson(a + s / 9)','up ~ binomial(u, p)',"         \
            "'done ~ bernoulli(c / 9)','s\\u0027 = max(s + up - (luck > 1), 0)',"                  \
            "'t\\u0027 ~ between(t * c, [0.5, 2])','final = a * s',"                               \
            "'cost = c * luck - t * s\\u0027 + a * u * u / 7']"

Test(batches, formulas_whose_numbers_vary_are_as_alone) {
    service *mdpd = start_service();
    const char *scenarios = scenarios_of_numbers();
    const char *const *models = LIST(
        TWO_DRAWS ",'gamma':0.9,'include':'q_values'", TWO_DRAWS ",'horizon':3",
        TWO_DRAWS ",'gamma':0.9,'tolerance':1e-13", TWO_DRAWS ",'criterion':'average'",
        NUMBERS "'state s in 0..9','action u in 0..9','s\\u0027 = min(u + floor(a), 9)',"
                "'reward = sqrt(b) * sqrt(s) - c * u * u / 9'],'gamma':0.9",
        NUMBERS "'state s in 0..9','action u in 0..9 - s','luck ~ poisson(b)',"
                "'s\\u0027 = max(s + u - luck, 0)','reward = a * min(s + u, luck) - c * u / 3'],"
                "'gamma':0.99");
    for (; *models; models++)
        cr_assert_eq(compare(mdpd, "solve", *models, "", scenarios), 1, "%s", *models);
    json_t *answer =
        post(mdpd, "/batch", scratch_format(TWO_DRAWS ",'gamma':0.9,'scenarios':%s", scenarios))
            .json;
    for (size_t i = 0; i < 40; i++) {
        json_t *shown = json_at(answer, scratch_format("results/%zu/scenario/parameters", i));
        json_t *b = json_at(parsed(scenarios), scratch_format("%zu/parameters/b", i));
        cr_assert_eq(number_at(shown, "b"), b ? json_number_value(b) : number_at(shown, "a") / 2);
        cr_assert_eq(number_at(shown, "p"), number_at(shown, "b") / 3);
    }
    service_stop(mdpd);
}

Test(batches, a_fault_is_the_scenarios_or_the_requests) {
    service *mdpd = start_service(.args = LIST("--max-answer", "100000"));
    json_t *answer = post(mdpd, "/batch",
                          CHOICE ",'tolerance':-1,'scenarios':[{'tolerance':1,'gamma':7},{},3,"
                                 "{'states':[]},{'gamma':},{'tolerance':1}]")
                         .json;
    const char *const *pointers = LIST("/scenarios/0/gamma", "/tolerance", "/scenarios/2",
                                       "/scenarios/3/states", "/scenarios/4");
    for (size_t i = 0; pointers[i]; i++)
        cr_assert_str_eq(string_at(answer, scratch_format("results/%zu/pointer", i)), pointers[i]);
    cr_assert_str_eq(string_at(answer, "results/5/status"), "optimal");
    assert_problem(post(mdpd, "/batch", CHOICE), 422, "needs \\\"scenarios\\\"");
    assert_problem(post(mdpd, "/solve", CHOICE ",'scenarios':[{}]"), 422, "/batch");
    assert_problem(post(mdpd, "/batch", CHOICE ",'episodes':3,'scenarios':[{}]"), 422, "operation");
    assert_problem(post(mdpd, "/batch", "'formulas':'state x in','scenarios':[{}]"), 422, "line");
    assert_problem(
        post(mdpd, "/batch", scratch_format(STOCK ",'scenarios':%s", random_scenarios(300))), 413,
        "--max-answer");
    char *empty = scratch_format("%3000000s", "");
    for (size_t i = 0; i < 3000000; i++)
        empty[i] = "{},"[i % 3];
    assert_problem(post(mdpd, "/batch", scratch_format(CHOICE ",'scenarios':[%s{}]", empty)), 413,
                   "limit of 1000000");
    service_stop(mdpd);
}

Test(batches, a_table_has_a_row_for_each_scenario_and_state) {
    service *mdpd = start_service();
    cr_assert_str_eq(table_of(mdpd, CHOICE
                              ",'horizon':1,'scenarios':[{'title':'=a,b'},{'gamma':0,'at':['b']},"
                              "{'gamma':7},{'include':'q_values','at':['a']}]"),
                     "scenario,title,gamma,stage,state,value,action,q_x,q_y,status,error\r\n"
                     "0,\"'=a,b\",0.5,0,a,1,x,,,optimal,\r\n0,\"'=a,b\",0.5,0,b,4,x,,,optimal,\r\n"
                     "1,,0,0,b,4,x,,,optimal,\r\n"
                     "2,,7,,,,,,,422,\"gamma must be a number from 0 to 1, not 7\"\r\n"
                     "3,,0.5,0,a,1,x,1,0,optimal,\r\n");
    cr_assert_str_eq(table_of(mdpd, "'formulas':['param value = 1','param n = 0','state s in 0..n',"
                                    "'s\\u0027 = s','reward = value'],'gamma':0,'scenarios':["
                                    "{'parameters':{'value':-3}},{'parameters':{'n':1}}]"),
                     "scenario,parameters.value,n,s,value,action,status\r\n"
                     "0,-3,0,0,-3,0,optimal\r\n1,1,1,0,1,0,optimal\r\n1,1,1,1,1,0,optimal\r\n");
    assert_status(send_request(mdpd, "/batch?operation=simulate",
                               .body = quoted("{" CHOICE ",'scenarios':[{}]}"), .headers = CSV),
                  406);
    service_stop(mdpd);
}

#define SLOW_BATCH "{" SLOW_MODEL "," SLOW_OPTIONS ",'scenarios':[{'gamma':0.5},%s,{'gamma':0.5}]}"

Test(batches, a_time_limit_is_the_batchs_or_a_scenarios) {
    service *mdpd = start_service(.args = LIST("--cores", "1"));
    json_t *answer =
        send_request(mdpd, "/batch?time_limit=1", .body = quoted(scratch_format(SLOW_BATCH, "{}")))
            .json;
    cr_assert_str_eq(string_at(answer, "status"), "time_limit");
    cr_assert(json_is_true(json_at(answer, "stop_requested")));
    cr_assert_str_eq(string_at(answer, "results/0/status"), "optimal");
    cr_assert_str_eq(string_at(answer, "results/1/status"), "time_limit");
    cr_assert_eq(number_at(answer, "results/2/status"), 503);
    answer = send_request(mdpd, "/batch",
                          .body = quoted(scratch_format(SLOW_BATCH, "{'time_limit':0.05}")))
                 .json;
    cr_assert_str_eq(string_at(answer, "results/1/status"), "time_limit");
    cr_assert_str_eq(string_at(answer, "results/2/status"), "optimal");
    service_stop(mdpd);
}

Test(batches, on_the_command_line) {
    const char *model = quoted("{" CHOICE "}"), *scenarios = quoted("[{'gamma':0},{'gamma':7}]");
    const char *file = scratch_file("model.json", model, strlen(model));
    program run =
        run_mdpd("batch", file, "--scenarios", quoted("[{'gamma':0}]"), "--format", "csv");
    cr_assert_eq(run.status, 0, "%s", run.err);
    cr_assert_str_eq(run.out, "scenario,gamma,state,value,action,status\r\n"
                              "0,0,a,1,x,optimal\r\n0,0,b,4,x,optimal\r\n");
    run = run_mdpd("batch", file, scratch_file("draws.json", scenarios, strlen(scenarios)));
    cr_assert_eq(run.status, 1);
    assert_contains(run.err, "1 of the scenarios failed");
    cr_assert_eq(number_at(run.json, "results/0/values/1"), 4);
}
