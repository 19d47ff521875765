/* Evaluation, simulation and sweeps through the real binary. tests/cases has more. */
#include "support/service.h"

#include <unistd.h>

/* With gamma 0.5: always resting earns 2 in "home"; going to work for good earns 3. */
#define COMMUTE                                                                                    \
    "\"transitions\":[[\"home\",\"rest\",\"home\",1,1],[\"home\",\"go\",\"work\",1,0],"            \
    "[\"work\",\"toil\",\"work\",1,3]]"
#define COMMUTE_WITH(options) "{" COMMUTE ",\"gamma\":0.5," options "}"

static json_t *answer_to(const service *mdpd, const char *path, const char *body) {
    response reply = send_request(mdpd, path, .body = body);
    assert_status(reply, 200);
    return reply.json;
}

#define assert_near(answer, path, truth)                                                           \
    cr_assert_float_eq(number_at(answer, path), truth, 1e-6, "%s is %g", path,                     \
                       number_at(answer, path))

Test(analysis, a_policy_may_be_written_in_any_way) {
    service *mdpd = start_service();
    const struct {
        const char *body;
        double value;
    } ways[] = {
        {COMMUTE_WITH("\"policy\":[\"rest\",\"toil\"]"), 2},
        {COMMUTE_WITH("\"policy\":[\"go\",null]"), 3},
        {COMMUTE_WITH("\"policy\":{\"home\":\"rest\"}"), 2},
        {COMMUTE_WITH("\"policy\":{\"home\":{\"go\":0.5,\"rest\":0.5}}"), 8.0 / 3},
        {COMMUTE_WITH("\"policy\":[[0.5,0.5,0],\"toil\"]"), 8.0 / 3},
        {COMMUTE_WITH("\"policy\":\"uniform\""), 8.0 / 3},
    };
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        json_t *answer = answer_to(mdpd, "/evaluate", ways[i].body);
        assert_near(answer, "values/0", ways[i].value);
        assert_near(answer, "regret/0", 3 - ways[i].value);
        cr_assert_lt(number_at(answer, "regret_bound"), 1e-6);
        cr_assert_str_eq(string_at(answer, "optimal_policy/0"), "go");
    }
    cr_assert_null(json_at(answer_to(mdpd, "/evaluate?regret=false", ways[0].body), "regret"));
    json_t *staged = answer_to(mdpd, "/evaluate?horizon=3",
                               COMMUTE_WITH("\"policy_by_stage\":[{\"home\":\"rest\"},{\"home\":"
                                            "\"go\"},\"uniform\"],\"include\":\"q_values\""));
    assert_near(staged, "values/0", 1.75);
    assert_near(staged, "q_values/0/1", 2.25);
    service_stop(mdpd);
}

Test(analysis, faults_are_refused_at_their_place) {
    service *mdpd = start_service();
    const struct {
        const char *path, *body;
        long status;
        const char *words;
    } faults[] = {
        {"/evaluate", TINY_REQUEST, 422, "policy is missing"},
        {"/evaluate?policy=0,0", TINY_REQUEST, 422, "2 entries"},
        {"/evaluate", COMMUTE_WITH("\"policy\":{\"home\":\"toil\"}"), 422, "/policy/home"},
        {"/evaluate", COMMUTE_WITH("\"policy\":{\"work\":\"toil\"}"), 422, "no action for state"},
        {"/evaluate", COMMUTE_WITH("\"policy\":[[0.5,0.4,0],null]"), 422, "sum to 0.9"},
        {"/evaluate", COMMUTE_WITH("\"policy\":[[0.5,0,0.5],null]"), 422, "/policy/0/2"},
        {"/evaluate?policy_by_stage=0,1", TINY_REQUEST, 422, "horizon"},
        {"/evaluate?policy_by_stage=0,1&horizon=3", TINY_REQUEST, 422, "2 stages"},
        {"/evaluate?policy=0&regret=maybe", TINY_REQUEST, 422, "/regret"},
        {"/simulate?start=hom", COMMUTE_WITH("\"seed\":1"), 422, "did you mean"},
        {"/simulate?start=0.5,0.4", COMMUTE_WITH("\"seed\":1"), 422, "sum to 0.9"},
        {"/simulate?episodes=0", TINY_REQUEST, 422, "/episodes"},
        {"/simulate?episodes=1e12", TINY_REQUEST, 413, "limit"},
        {"/simulate?episodes=1e6&steps=1e6", TINY_REQUEST, 413, "steps in all"},
        {"/sweep", TINY_REQUEST, 422, "/gammas"},
        {"/sweep?gammas=0.5,1.5", TINY_REQUEST, 422, "/gammas/1"},
        {"/sweep?gammas=0.5&criterion=average", TINY_REQUEST, 422, "no gamma to sweep"},
        {"/sweep?gammas=1,0.5", "{\"transitions\":[[0,0,1,1,1],[1,0,0,1,-1]]}", 422, "/gammas/0"},
        {"/solve?algorithm=q_learning&horizon=3", TINY_REQUEST, 422, "/algorithm"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        assert_problem(send_request(mdpd, faults[i].path, .body = faults[i].body), faults[i].status,
                       faults[i].words);
    service_stop(mdpd);
}

Test(analysis, a_grid_starts_on_its_s) {
    service *mdpd = start_service();
    json_t *answer = answer_to(mdpd, "/simulate?gamma=0.5&episodes=10",
                               "{\"grid\":{\"map\":[\"HHH\",\"GFS\"],\"success_rate\":1}}");
    assert_near(answer, "mean", 0.5);
    assert_near(answer, "quantiles/0.05", 0.5);
    assert_near(answer, "histogram/counts/0", 10);
    assert_near(answer, "trajectories/0/states/0", 5);
    assert_near(answer, "trajectories/0/states/-1", 3);
    service_stop(mdpd);
}

Test(analysis, returns_are_compared_with_a_level) {
    service *mdpd = start_service();
    json_t *answer = answer_to(mdpd, "/simulate?horizon=1&level=1",
                               "state s in 0..0\nx ~ categorical([0.2, 0.3, 0.5])\nreward = x");
    cr_assert_float_eq(json_number_value(json_object_get(answer, "share_below")), 0.2, 0.02);
    cr_assert_float_eq(json_number_value(json_object_get(answer, "share_above")), 0.5, 0.02);
    service_stop(mdpd);
}

static json_t *run_as_job(const service *mdpd, const char *body) {
    response accepted = send_request(mdpd, "/jobs", .body = body);
    assert_status(accepted, 202);
    response result;
    WAIT_UNTIL((result = send_request(mdpd, string_at(accepted.json, "result_url"))).status != 409);
    assert_status(result, 200);
    return result.json;
}

Test(analysis, a_stored_model_serves_each_as_a_job) {
    service *mdpd = start_service();
    const char *coin =
        "{\"P\":[[[[0.5,0,10,true],[0.5,0,-8,true]],[[1,0,0.5,false]]]],\"gamma\":0.25}";
    const char *id = string_at(send_request(mdpd, "/models", .body = coin).json, "id");
#define JOB(members) run_as_job(mdpd, scratch_format("{\"model\":\"%s\",%s}", id, members))
    assert_near(JOB("\"operation\":\"evaluate\",\"policy\":[1]"), "regret/0", 1.0 / 3);
    json_t *simulated = JOB("\"operation\":\"simulate\"");
    assert_near(simulated, "min", -8);
    assert_near(simulated, "max", 10);
    assert_near(simulated, "mean", number_at(answer_to(mdpd, "/simulate", coin), "mean"));
    assert_near(JOB("\"operation\":\"sweep\",\"gammas\":[0.1,0.8]"), "switches/0/high", 0.5);
    service_stop(mdpd);
}

Test(analysis, long_work_stops_for_the_clock_or_a_client_that_leaves) {
    service *mdpd = start_service(.args = LIST("--workers", "1"));
    const char *paths[] = {"/evaluate?policy=0", "/sweep?gammas=0.9999999999,0.5",
                           "/simulate?policy=0&episodes=20&steps=4e9"};
    for (int i = 0; i < 3; i++) {
        json_t *answer =
            answer_to(mdpd, scratch_format("%s&time_limit=0.1", paths[i]), SLOW_REQUEST);
        cr_assert_str_eq(string_at(answer, "status"), "time_limit");
        WAIT_UNTIL(service_metric(mdpd, "mdpd_workers_busy") == 0);
        int client = begin_request(mdpd, paths[i], .body = SLOW_REQUEST);
        WAIT_UNTIL(service_metric(mdpd, "mdpd_workers_busy") == 1);
        close(client);
        WAIT_UNTIL(service_metric(mdpd, "mdpd_workers_busy") == 0);
    }
    service_stop(mdpd);
}

/* State 1 takes the -50 once gamma x the value of state 2 repays it. With V1 = 0 at that point,
 * V0 = 7 / (1 - 0.7 g) and V2 = (32 + 0.8 g V0) / (1 - 0.1 g). */
static double gain_from_accepting(double gamma) {
    return -50 + gamma * (32 + 0.8 * gamma * 7 / (1 - 0.7 * gamma)) / (1 - 0.1 * gamma);
}

Test(analysis, the_command_line_finds_where_state_1_accepts_the_loss) {
    json_t *swept =
        run_mdpd("sweep", "docs/examples/three-state.json", "--gammas", "0.9,0.95").json;
    double low = number_at(swept, "switches/0/low"), high = number_at(swept, "switches/0/high");
    cr_assert(gain_from_accepting(low) < 0 && gain_from_accepting(high) > 0 && high - low <= 1e-6);
    cr_assert_null(json_at(swept, "switches/1"));
    assert_near(swept, "switches/0/changes/0/state", 1);
    assert_near(swept, "switches/0/changes/0/to", 2);
}

Test(analysis, the_command_line_evaluates_and_simulates_a_table) {
    const char *rows = "state,action,next,probability,reward\na,x,a,1,1\na,y,a,1,2\n";
    const char *file = scratch_file("rows.csv", rows, strlen(rows));
    program table = run_mdpd("evaluate", file, "--gamma", "0", "--policy", "x", "--format", "csv");
    cr_assert_str_eq(table.out, "state,value,action,regret\r\na,1,x,1\r\n");
    assert_near(run_mdpd("simulate", file, "--horizon", "4", "--start", "a").json, "mean", 8);
}
