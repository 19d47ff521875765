/* Answers as CSV and npz, what they do about a run that stops, and `start` and `at`. */
#include "support/service.h"

#define CSV LIST("Accept: text/csv")

/* From a, x pays 1 and stays; y pays nothing and leads to b, which pays 4 for ever. */
#define CHOICE                                                                                     \
    "\"transitions\":[[\"a\",\"x\",\"a\",1,1],[\"a\",\"y\",\"b\",1,0],[\"b\",\"x\",\"b\",1,4]]"
#define CHOICE_MODEL "{" CHOICE "}"
#define ONE_BACKUP "gamma=0.9&algorithm=value_iteration&max_iterations=1"

static const char *table_of(const service *mdpd, const char *path, const char *body) {
    response reply = send_request(mdpd, path, .body = body, .headers = CSV);
    assert_status(reply, 200);
    cr_assert_str_eq(response_header(reply, "Content-Type"), "text/csv; charset=utf-8");
    return reply.body;
}

/* The path of the result, once there is one. */
static const char *run_job(const service *mdpd, const char *query, const char *body) {
    response job = send_request(mdpd, scratch_format("/jobs?%s", query), .body = body);
    assert_status(job, 202);
    const char *result = string_at(job.json, "result_url");
    WAIT_UNTIL(send_request(mdpd, result).status != 409);
    return result;
}

Test(tables, tell_of_a_stop_that_was_asked_for) {
    service *mdpd = start_service();
    const char *table = table_of(mdpd, "/solve?" ONE_BACKUP, CHOICE_MODEL);
    assert_contains(table, "state,value,action,status,error_bound\r\na,1,x,iteration_limit,36.0");
    cr_assert_str_eq(table_of(mdpd, run_job(mdpd, ONE_BACKUP, CHOICE_MODEL), NULL), table);
    assert_contains(table_of(mdpd, "/solve?time_limit=0.05", SLOW_REQUEST), ",time_limit,");
    assert_contains(table_of(mdpd, "/evaluate?policy=x&" ONE_BACKUP, CHOICE_MODEL),
                    "regret,status,error_bound\r\n");
    assert_contains(table_of(mdpd, "/sweep?gammas=0.9&" ONE_BACKUP, CHOICE_MODEL),
                    "gamma,state,value,action,status,error_bound\r\n0.9,a,1,x,iteration_limit,");
    assert_contains(table_of(mdpd, "/solve?at=[]&" ONE_BACKUP, CHOICE_MODEL),
                    "\r\n,,,iteration_limit,36.0");
    cr_assert_str_eq(table_of(mdpd, "/solve?gamma=0&max_iterations=9&time_limit=60", CHOICE_MODEL),
                     "state,value,action\r\na,1,x\r\nb,4,x\r\n");
    service_stop(mdpd);
}

Test(tables, refuse_a_stop_that_was_not_asked_for) {
    service *mdpd = start_service(.args = LIST("--max-solve-time", "0.2"));
    const struct {
        const char *query, *body, *status;
    } stops[] = {
        {"gamma=0.9&tolerance=1e-30", CHOICE_MODEL, "precision_limit"},
        {"operation=solve", SLOW_REQUEST, "time_limit"},
        {"time_limit=1000&max_iterations=1000000000000", SLOW_REQUEST, "time_limit"},
    };
    for (size_t i = 0; i < sizeof stops / sizeof *stops; i++) {
        const char *path = scratch_format("/solve?%s", stops[i].query);
        assert_problem(send_request(mdpd, path, .body = stops[i].body, .headers = CSV), 406,
                       stops[i].status);
        assert_problem(
            send_request(mdpd, run_job(mdpd, stops[i].query, stops[i].body), .headers = CSV), 406,
            stops[i].status);
        response second_best = send_request(mdpd, path, .body = stops[i].body,
                                            .headers = LIST("Accept: text/csv, */*;q=0.1"));
        cr_assert_str_eq(string_at(second_best.json, "status"), stops[i].status);
        cr_assert(json_is_false(json_at(second_best.json, "stop_requested")));
    }
    service_stop(mdpd);
}

Test(tables, hold_every_stage_and_every_include) {
    service *mdpd = start_service();
    cr_assert_str_eq(table_of(mdpd, "/solve?horizon=2", CHOICE_MODEL),
                     "stage,state,value,action\r\n0,a,4,y\r\n0,b,8,x\r\n1,a,,x\r\n1,b,,x\r\n");
    const char *query = "horizon=2&include=values_by_stage,q_values,optimal_actions&start=b";
    const char *table = table_of(mdpd, scratch_format("/solve?%s", query), CHOICE_MODEL);
    cr_assert_str_eq(table, "stage,state,value,action,q_x,q_y,optimal_actions,start_value\r\n"
                            "0,a,4,y,2,4,\"[\"\"y\"\"]\",8\r\n0,b,8,x,8,,\"[\"\"x\"\"]\",8\r\n"
                            "1,a,1,x,,,,8\r\n1,b,4,x,,,,8\r\n2,a,0,,,,,8\r\n2,b,0,,,,,8\r\n");
    cr_assert_str_eq(table_of(mdpd, run_job(mdpd, query, CHOICE_MODEL), NULL), table);
    assert_contains(table_of(mdpd, "/solve?horizon=9&max_iterations=2", CHOICE_MODEL),
                    "\r\n7,a,4,y,iteration_limit,\r\n7,b,8,x,iteration_limit,\r\n8,a,,x,");
    service_stop(mdpd);
}

Test(tables, suit_a_spreadsheet) {
    service *mdpd = start_service();
    cr_assert_str_eq(table_of(mdpd, "/solve?gamma=0&include=q_values,optimal_actions",
                              "{\"transitions\":[[\"usé\",\"=A1\",[-1,\"b\"],1,2],"
                              "[[-1,\"b\"],-0.5,\"usé\",1,3]]}"),
                     "\xEF\xBB\xBFstate,value,action,q_=A1,q_-0.5,optimal_actions\r\n"
                     "usé,2,'=A1,2,,\"[\"\"=A1\"\"]\"\r\n\"[-1,\"\"b\"\"]\",3,-0.5,,3,[-0.5]\r\n");
    service_stop(mdpd);
}

Test(tables, have_a_column_for_each_variable) {
    service *mdpd = start_service();
    const char *formulas = "state status in [\"=up\", \"down\"]\nstate age in 5..5\n"
                           "action fix[2] in 0..1\nrequire fix[0]\n"
                           "terminal status == \"down\"\nreward = 1 + fix[1]\n";
    const char *table = table_of(mdpd, "/solve?gamma=0&include=q_values", formulas);
    cr_assert_str_eq(table, "state.status,age,value,fix[0],fix[1],q_0_0,q_0_1,q_1_0,q_1_1\r\n"
                            "'=up,5,2,1,1,,,1,2\r\ndown,5,0,,,,,,\r\n");
    cr_assert_str_eq(table_of(mdpd, run_job(mdpd, "gamma=0&include=q_values", formulas), NULL),
                     table);
    service_stop(mdpd);
}

Test(accept, picks_the_best_type_or_refuses) {
    service *mdpd = start_service();
    static const char *const choices[][2] = {
        {"*/*", "application/json"},
        {"text/html, *; q=.2, */*; q=.2", "application/json"},
        {"text/csv, application/json", "application/json"},
        {"TEXT/CSV;charset=utf-8, */*", "text/csv"},
        {"text/*", "text/csv"},
        {"application/json;q=0, application/*", "application/x-npz"},
        {"application/x-npz, text/csv;q=0.9", "application/x-npz"},
        {"application/xml", "application/problem+json"},
        {"*/*;q=0", "application/problem+json"},
    };
    const char *result = run_job(mdpd, "operation=solve", TINY_REQUEST);
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        const char *const *accept = LIST(scratch_format("Accept: %s", choices[i][0]));
        response replies[] = {send_request(mdpd, "/solve", .body = TINY_REQUEST, .headers = accept),
                              send_request(mdpd, result, .headers = accept)};
        for (int j = 0; j < 2; j++) {
            assert_status(replies[j], strstr(choices[i][1], "problem") ? 406 : 200);
            assert_contains(response_header(replies[j], "Content-Type"), choices[i][1]);
        }
    }
    for (const char *const *path = LIST("/validate", "/simulate"); *path; path++)
        assert_problem(send_request(mdpd, *path, .body = SLOW_REQUEST, .headers = CSV), 406,
                       "no values by state");
    assert_problem(
        send_request(mdpd, run_job(mdpd, "operation=simulate", TINY_REQUEST), .headers = CSV), 406,
        "no values by state");
    assert_problem(send_request(mdpd, "/sweep?gammas=0.1,0.9&resolution=0.01", .body = CHOICE_MODEL,
                                .headers = CSV),
                   406, "switches");
    service_stop(mdpd);
}

Test(accept, npz_holds_the_values_as_doubles) {
    service *mdpd = start_service();
    response reply = send_request(mdpd, "/solve?gamma=0&at=b,a,b", .body = CHOICE_MODEL,
                                  .headers = LIST("Accept: application/x-npz"));
    cr_assert_eq(memcmp(reply.body, "PK\3\4", 4), 0);
    const char *member = memmem(reply.body, reply.length, "values.npy", strlen("values.npy"));
    const char *header = memmem(member, 200, "\x93NUMPY\1", 7);
    assert_contains(header + 10, "'descr': '<f8', 'fortran_order': False, 'shape': (3,)");
    double values[3];
    memcpy(values, strchr(header + 10, '\n') + 1, sizeof values);
    cr_assert(values[0] == 4 && values[1] == 1 && values[2] == 4);
    service_stop(mdpd);
}

Test(at, picks_states_from_a_job) {
    service *mdpd = start_service();
    const char *result = run_job(mdpd, "horizon=2&include=q_values", CHOICE_MODEL);
    response some = send_request(mdpd, scratch_format("%s?at=b", result));
    assert_contains(some.body, "\"values\":[8],\"policy\":[\"x\"],\"q_values\":[[8,null]],"
                               "\"policy_by_stage\":[[\"x\"],[\"x\"]]");
    assert_contains(some.body, "\"states\":[\"b\"],\"actions\":[\"x\",\"y\"]");
    assert_contains(send_request(mdpd, scratch_format("%s?at=[]", result)).body,
                    "\"values\":[],\"policy\":[]");
    assert_problem(send_request(mdpd, scratch_format("%s?at=c", result)), 422, "no state");
    result = run_job(mdpd, "at=7,2,7", open_grid_request(3));
    assert_contains(send_request(mdpd, scratch_format("%s?at=2", result)).body, "\"states\":[2]");
    assert_problem(send_request(mdpd, scratch_format("%s?at=0", result)), 422, "no state 0");
    service_stop(mdpd);
}

Test(at, takes_a_slice_by_some_variables) {
    service *mdpd = start_service();
    const char *model = "option gamma = 0\nstate x in 0..2\nstate y in 0..2\nrequire x != y\n"
                        "reward = 10 * x + y";
    const char *result = run_job(mdpd, "", model);
    response slices[] = {send_request(mdpd, "/solve?at.y=1", .body = model),
                         send_request(mdpd, scratch_format("%s?at.y=1", result))};
    for (size_t i = 0; i < 2; i++) {
        assert_contains(slices[i].body, "\"values\":[1,21]");
        assert_contains(slices[i].body, "\"states\":[[0,1],[2,1]]");
    }
    const char *sample = "at=%7B%22x%22:%7B%22every%22:2%7D,%22y%22:%7B%22from%22:1%7D%7D";
    assert_contains(send_request(mdpd, scratch_format("%s?%s", result, sample)).body,
                    "\"values\":[1,2,21]");
    assert_problem(send_request(mdpd, "/solve?at.x=%7B%22every%22:0%7D", .body = model), 422,
                   "from 1");
    assert_problem(send_request(mdpd, "/solve?at.x=1&at.y=1", .body = model), 422, "no state");
    assert_problem(send_request(mdpd, "/solve?at.z=1", .body = model), 422, "no state variable");
    service_stop(mdpd);
}

Test(at, brings_a_large_answer_under_the_limit) {
    service *mdpd = start_service(.args = LIST("--max-answer", "16KiB"));
    assert_problem(send_request(mdpd, "/solve", .body = open_grid_request(100)), 413, "answer");
    response one = send_request(mdpd, "/solve?at=9999", .body = open_grid_request(100));
    cr_assert_float_eq(number_at(one.json, "values/0"), -2, 1e-6);
    service_stop(mdpd);
}

Test(exit_status, is_3_for_a_stop_that_was_not_asked_for) {
    const char *file = scratch_file("choice.json", CHOICE_MODEL, strlen(CHOICE_MODEL));
    for (const char *const *format = LIST("json", "csv", "npz"); *format; format++) {
        program run =
            run_mdpd("solve", file, "--gamma", "0.9", "--tolerance", "1e-30", "--format", *format);
        cr_assert_eq(run.status, 3);
        assert_contains(run.err, "precision_limit");
        cr_assert_eq(*run.out, strcmp(*format, "csv") == 0 ? 0 : **format == 'j' ? '{' : 'P');
        run =
            run_mdpd("solve", file, "--gamma", "0.9", "--max-iterations", "1", "--format", *format);
        cr_assert_eq(run.status, 0);
        assert_contains(run.err, "iteration_limit");
    }
    const char *slow = scratch_file("slow.json", SLOW_REQUEST, strlen(SLOW_REQUEST));
    cr_assert_eq(run_mdpd("simulate", slow, "--max-solve-time", "0.05").status, 3);
    cr_assert_eq(run_mdpd("simulate", slow, "--time-limit", "0.05").status, 0);
    cr_assert_eq(run_mdpd("validate", file, "--format", "csv").status, 1);
}

/* Runs and single actions of unequal lengths, on both sides of where the list is cut. */
Test(answers, a_long_policy_has_each_action_in_its_place) {
    service *mdpd = start_service();
    const char *model = "state s in 0..8199\naction a in [\"x\", \"much longer\"]\ns' = s\n"
                        "terminal s % 1000 == 999\n"
                        "wanted = s % 7 == 0 if s % 4096 < 40 else s > 5000 + stage\n"
                        "reward = (a == \"x\") == wanted\n";
    json_t *all = send_request(mdpd, "/solve?horizon=3", .body = model).json;
    for (size_t stage = 0; stage < 3; stage++) {
        json_t *policy = json_array_get(json_at(all, "policy_by_stage"), stage);
        cr_assert_eq(json_array_size(policy), 8200);
        for (size_t s = 0; s < 8200; s++) {
            const char *found = json_string_value(json_array_get(policy, s));
            bool wanted = s % 4096 < 40 ? s % 7 == 0 : s > 5000 + stage;
            if (s % 1000 == 999 ? !!found : strcmp(found, wanted ? "x" : "much longer") != 0)
                cr_assert_fail("stage %zu, state %zu", stage, s);
        }
    }
    json_t *some = send_request(mdpd, "/solve?horizon=30&at=5010,999", .body = model).json;
    cr_assert_str_eq(string_at(some, "policy_by_stage/9/0"), "x");
    cr_assert_str_eq(string_at(some, "policy_by_stage/10/0"), "much longer");
    cr_assert(json_is_null(json_at(some, "policy_by_stage/29/1")));
    service_stop(mdpd);
}
