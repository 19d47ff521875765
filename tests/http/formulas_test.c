/* Formulas through each interface. tests/cases and tests/formulas check the numbers. */
#include "support/bodies.h"
#include "support/service.h"

#include <math.h>

#define HEAD "option gamma = 0.5\nstate x in 0..3\naction a in 0..1\n"

/* Worth 2 price in its one state. */
#define PRICED "option gamma = 0.5\nparam price = 3\nstate x in 0..0\nreward = price\n"

/* Hours of expanding, in little memory. */
#define SLOW                                                                                       \
    "option gamma = 0.5\nstate x in 0..99999\nd ~ uniform(0..999999)\nreward = sin(x + d)\n"

static json_t *answer_to(const service *mdpd, const char *path, const char *body) {
    response reply = send_request(mdpd, path, .body = body);
    assert_status(reply, 200);
    return reply.json;
}

Test(formulas, a_fault_says_where_it_is_and_what_to_do) {
    const struct {
        const char *text, *words;
    } faults[] = {
        {"d ~ poisson(2)\ne ~ bernoulli(0.3)\nx' = x + 9 * e * (d == 7)\nreward = x",
         "line 6, column 1: x' is 9, which is not in its domain 0..3, when x = 0, a = 0, d = 7, e "
         "= 1; keep"},
        {"y = 1 / x if x else 0\nreward = y + 1 / x",
         "line 5, column 16: division of 1 by zero, when x = 0"},
        {"x' = x / 2\nreward = 0", "x' is 0.5"},
        {"f = [1, 2, 3]\nreward = f[x - 1]", "the index -1 is outside f, whose indices are 0..2"},
        {"d ~ categorical([0.5, 0.4])\nreward = d",
         "line 4, column 5: the probabilities of categorical sum to 0.9"},
        {"require a > x\nreward = 0", "no value of a is allowed, when x = 1"},
        {"reward = -inf", "use require"},
        {"reward = (x + 1\ncost = 3", "line 4, column 10: this ( is not closed"},
        {"reward = x ^ 2", "write a power as **"},
        {"reward = 2x", "to multiply, write *"},
        {"reward = y\ny = 1", "before its definition, on line 5"},
        {"reward = 1 if true else stpe", "unknown name \\\"stpe\\\""},
        {"x = x + 1\nreward = 0", "write x' for its next value"},
        {"d = poisson(3)\nreward = d", "poisson is a law"},
        {"d ~ poison(3)\nreward = d", "did you mean \\\"poisson\\\"?"},
        {"state s in ['wet', 'dry']\nreward = s == 'wett'", "did you mean \\\"wet\\\"?"},
        {"state s in ['wet', 'dry']\nreward = s + 1", "must be a number, but this is a name"},
        {"reward = x'", "no line gives x'"},
        {"next_x = 0\nreward = x", "x never changes"},
        {"terminal = x == 3\nreward = x", "write: terminal CONDITION"},
        {"option tolerance = -1\nreward = 0", "line 4, column 1: tolerance must be"},
        {"option gama = 1\nreward = 0", "did you mean \\\"gamma\\\"?"},
        {"param n\nreward = n", "parameters.n="},
        {"reward = stage", "option horizon"},
        {"d ~ race([1, -2])\nreward = d", "a rate of the race is negative"},
        {"duration = -2\nreward = 0", "the duration must be 0, or between"},
        {"reward_rate = 2\nreward = 0", "needs a race or a duration"},
    };
    service *mdpd = start_service();
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        response reply =
            send_request(mdpd, "/solve", .body = scratch_format(HEAD "%s", faults[i].text));
        assert_status(reply, 422);
        assert_contains(reply.body, faults[i].words);
        cr_assert_geq(number_at(reply.json, "line"), 3);
        cr_assert_str_eq(string_at(reply.json, "pointer"), "/formulas");
    }
    assert_problem(
        send_request(mdpd, "/solve", .body = "# Stock.option gamma = 0.5state x in 0..1reward = x"),
        422, "--data-binary");
    assert_problem(send_request(mdpd, "/solve", .body = "state x in 0..1\nreward = x"), 422,
                   "option gamma");
    service_stop(mdpd);
}

Test(formulas, what_is_too_large_is_refused_with_its_size_but_can_be_validated) {
    service *mdpd = start_service(.args = LIST("--memory", "256MiB"));
    const char *wide = HEAD "state y in 0..99999\ny' ~ uniform(0..999)\nreward = y";
    assert_problem(send_request(mdpd, "/solve?algorithm=gauss_seidel", .body = wide), 413,
                   "8e+08 transitions");
    json_t *counted = answer_to(mdpd, "/validate", wide);
    cr_assert_eq(number_at(counted, "n_states"), 4e5);
    cr_assert_eq(number_at(counted, "n_transitions"), 8e8);
    cr_assert_null(json_at(counted, "estimated"));

    json_t *sampled =
        answer_to(mdpd, "/validate", HEAD "state y[8] in 0..9\ny'[0] ~ uniform(0..9)\nreward = 0");
    cr_assert_eq(number_at(sampled, "n_transitions"), 8e9);
    cr_assert(json_is_true(json_at(sampled, "estimated")));

    assert_problem(send_request(mdpd, "/validate", .body = HEAD "state y[40] in 0..9\nreward = 0"),
                   413, "4e+40 states");
    assert_problem(send_request(mdpd, "/solve", .body = HEAD "d ~ geometric(1e-9)\nreward = d"),
                   413, "geometric would have");
    assert_problem(send_request(mdpd, "/solve", .body = HEAD "action b in 0..1e8\nreward = b"), 413,
                   "actions in one state");
    assert_problem(send_request(mdpd, "/validate", .body = HEAD "x' = x + a\nreward = 0"), 422,
                   "x = 3, a = 1");
    cr_assert_eq(number_at(answer_to(mdpd, "/validate?list_up_to=8", HEAD "reward = 5 * a"),
                           "pairs/1/reward"),
                 5);
    service_stop(mdpd);
}

Test(formulas, an_expansion_stops_at_the_time_limit_and_a_job_shows_it_and_is_cancelled) {
    service *mdpd = start_service();
    assert_problem(send_request(mdpd, "/solve?time_limit=0.2&algorithm=gauss_seidel", .body = SLOW),
                   413, "time limit of 0.2 s");
    response accepted = send_request(mdpd, "/jobs?algorithm=gauss_seidel", .body = SLOW);
    assert_status(accepted, 202);
    const char *job = scratch_format("/jobs/%s", string_at(accepted.json, "id"));
    WAIT_UNTIL(json_number_value(json_at(send_request(mdpd, job).json, "progress/expanded")) > 0);
    cr_assert_lt(send_request(mdpd, scratch_format("%s/cancel", job), .method = "POST").status,
                 300);
    WAIT_UNTIL(strcmp(string_at(send_request(mdpd, job).json, "state"), "cancelled") == 0);
    assert_problem(send_request(mdpd, "/jobs", .body = HEAD "reward = 1 / x"), 422, "line 4");
    service_stop(mdpd);
}

Test(formulas, parameters_come_from_the_query_the_body_or_an_array_beside_them) {
    service *mdpd = start_service();
    cr_assert_float_eq(number_at(answer_to(mdpd, "/solve?parameters.price=5", PRICED), "values/0"),
                       10, 1e-6);
    const char *listed = "{\"formulas\": [\"param p\", \"param on = false\", \"param kind = '1'\", "
                         "\"state x in 0..1\","
                         "\"reward = p[x][1] * on * (kind == '2')\"], \"gamma\": 0, "
                         "\"parameters\": {\"p\": [[0, 4], [0, 6]]}}";
    cr_assert_eq(number_at(answer_to(mdpd, "/solve?parameters.on=true&parameters.kind=2", listed),
                           "values/1"),
                 6);
    assert_problem(send_request(mdpd, "/solve?parameters.prize=5", .body = PRICED), 422, "price");
    service_stop(mdpd);

    /* P is also a key of a request. */
    const char text[] = "option gamma = 0\nparam P\nstate x in 0..1\nreward = P[x]\n";
    span file = npz_body((npz_entry[]){{"P.npy", npy_body("|u1", "(2,)", "\7\11", 2)}, {0}}, false);
    program run = run_mdpd("solve", scratch_file("model.mdpd", text, sizeof text - 1),
                           scratch_file("data.npz", file.data, file.length));
    cr_assert_eq(run.status, 0, "%s", run.err);
    cr_assert_eq(number_at(run.json, "values/1"), 9);
}

Test(formulas, a_stored_model_is_expanded_for_each_request) {
    service *mdpd = start_service();
    response stored =
        send_request(mdpd, "/models",
                     .body = HEAD "param top = 3\nx' = min(x + a, top)\nreward = x\nfinal = 100\n");
    const char *id = string_at(stored.json, "id");
    const struct {
        const char *query;
        double first_value;
        size_t states;
    } asked[] = {{"", 1.75, 4},
                 {"&horizon=1", 50, 4},
                 {"&start=2&only_reachable=true", 5, 2},
                 {"&parameters.top=1", 1, 4}};
    for (size_t i = 0; i < sizeof asked / sizeof *asked; i++) {
        json_t *answer =
            answer_to(mdpd, scratch_format("/solve?model=%s%s", id, asked[i].query), "");
        cr_assert_float_eq(number_at(answer, "values/0"), asked[i].first_value, 1e-6, "%s",
                           asked[i].query);
        cr_assert_eq(json_array_size(json_at(answer, "values")), asked[i].states);
    }
    service_stop(mdpd);
}

Test(formulas, the_bound_covers_what_large_terms_of_a_reward_lose_by_cancelling) {
    const char text[] = "option gamma = 0.9\nstate x in 0..1\nd ~ uniform(1..7)\nclock = 1e13 + x\n"
                        "reward = max(clock + d * d, 0) - clock\n";
    program run = run_mdpd("solve", scratch_file("clock.mdpd", text, sizeof text - 1));
    cr_assert_float_eq(number_at(run.json, "values/0"), 200, number_at(run.json, "error_bound"));
}

Test(formulas, a_simulation_draws_each_outcome_with_its_own_reward) {
    service *mdpd = start_service();
    const char *model = HEAD "d ~ bernoulli(0.5)\ne ~ uniform([0, 10])\nx' = x + 9 * d\ndone = "
                             "d\nreward = a * (d + e)\n";
    json_t *answer =
        answer_to(mdpd, "/simulate?policy_formula=1&steps=1&episodes=40000&trajectories=50", model);
    cr_assert_float_eq(number_at(answer, "mean"), 5.5, 0.1);
    cr_assert_float_eq(number_at(answer, "standard_deviation"), sqrt(25.25), 0.05);
    size_t i;
    json_t *episode;
    json_array_foreach (json_at(answer, "trajectories"), i, episode) {
        bool has_ended = !json_is_true(json_at(episode, "cut_short"));
        cr_assert_eq(fmod(number_at(episode, "rewards/0"), 10), has_ended);
    }
    service_stop(mdpd);
}

Test(formulas, a_policy_formula_may_use_the_stage_and_is_checked) {
    service *mdpd = start_service();
    const char *model =
        HEAD "action b in ['no', 'yes']\nrequire a <= x\nreward = a + 10 * (b == 'yes')\n";
    json_t *answer = answer_to(
        mdpd, "/evaluate?horizon=2&policy_formula=[min(x,1),'yes'%20if%20stage%20else%20'no']",
        model);
    cr_assert_float_eq(number_at(answer, "values/0"), 5, 1e-9);
    cr_assert_float_eq(number_at(answer, "values/2"), 6.5, 1e-9);
    assert_problem(send_request(mdpd, "/evaluate?policy_formula=[x,'no']", .body = model), 422,
                   "policy_formula, line 1, column 1: a is 2");
    assert_problem(send_request(mdpd, "/evaluate?policy_formula=[1,'no']", .body = model), 422,
                   "not available");
    assert_problem(send_request(mdpd, "/evaluate?policy_formula=0", .body = model), 422,
                   "2 action variables");
    assert_problem(send_request(mdpd, "/evaluate?policy_formula=[a,b]", .body = model), 422,
                   "cannot depend on the action");
    assert_problem(send_request(mdpd, "/evaluate?policy_formula=0", .body = TINY_REQUEST), 422,
                   "needs a model given as formulas");
    service_stop(mdpd);
}

Test(formulas, the_command_line_places_a_fault_as_a_compiler_does) {
    program run = run_mdpd("solve", scratch_file("shop.mdpd", PRICED, strlen(PRICED)),
                           "--parameters.price", "4");
    cr_assert_float_eq(number_at(run.json, "values/0"), 8, 1e-6);
    const char faulty[] = HEAD "reward = 1 / x\n";
    run = run_mdpd("solve", scratch_file("shop.mdpd", faulty, sizeof faulty - 1));
    cr_assert_neq(run.status, 0);
    assert_contains(run.err, "shop.mdpd:4:12: division of 1 by zero, when x = 0, a = 0\n");
}
