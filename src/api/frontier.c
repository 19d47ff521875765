#include "analysis/budget/frontier.h"
#include "api/operation.h"
#include "base/clock.h"
#include "base/limits.h"
#include "formats/measures.h"

static const char *own_name(const api_call *call) {
    return call->options.criterion == MDPD_REACH ? "chance" : "reward";
}

static const char *amount_name(const api_call *call, signed_amount of) {
    return of.measure == OWN_REWARD ? own_name(call) : model_measure_name(call->model, of.measure);
}

static bool read_amount(const api_call *call, const json_t *name, const path *place,
                        signed_amount *of, mdpd_error *error) {
    const mdpd_model *model = call->model;
    const char *own = own_name(call);
    bool is_own = json_is_string(name) && span_is_any_case(value_span(name), own) &&
                  model_find_measure(model, own, strlen(own)) == LABEL_MISSING &&
                  (call->options.criterion == MDPD_REACH || member(call->members, "weights") ||
                   !call->loaded->without_weights);
    of->measure = OWN_REWARD;
    return is_own || read_measure(model, name, place, &of->measure, error);
}

static bool read_amounts(const api_call *call, signed_amount *amounts, mdpd_error *error) {
    static const char *const keys[] = {"minimize", "maximize"};
    if (list_size(member(call->members, keys[0])) + list_size(member(call->members, keys[1])) != 2)
        return fail_at(error, member(call->members, keys[0]) ? "/maximize" : "/minimize",
                       "a frontier is between two measures; name them under minimize and maximize, "
                       "as in {\"minimize\": \"cost\", \"maximize\": \"qaly\"} or "
                       "{\"minimize\": [\"waste\", \"shortage\"]}");
    signed_amount *next = amounts;
    for (int side = 0; side < 2; side++) {
        const json_t *names = member(call->members, keys[side]);
        for (size_t i = 0; i < list_size(names); i++, next++) {
            const path *key = PATH(keys[side]);
            const path *place = json_is_array(names) ? PATH_INDEX(key, i) : key;
            next->sign = side ? 1 : -1;
            if (!read_amount(call, list_at(names, i), place, next, error))
                return false;
            if (next > amounts && next->measure == amounts->measure)
                return fail_in(error, place, "a frontier is between two different measures");
        }
    }
    return true;
}

static void write_corner(api_call *call, const trade_off *asked, const corner *one) {
    answer_parts *whole = &call->answer;
    writer *out = &whole->outline;
    answer_open_result(whole);
    answer_add_scalar(whole, MEMBER_PRICE, one->price);
    write_open(write_key(out, "start_measures"), '{');
    for (int i = 0; i < 2; i++)
        answer_add(whole, (member_data){MEMBER_START_MEASURES,
                                        .name = amount_name(call, asked->amounts[i]),
                                        .scalar = asked->amounts[i].sign * one->earned[i] + 0.0});
    write_close(out, '}');
    answer_add(whole, (member_data){MEMBER_POLICY, .array = one->actions});
    if (call->options.horizon)
        answer_add(whole, (member_data){MEMBER_POLICY_BY_STAGE, .array = one->actions,
                                        .stages = call->options.horizon});
    answer_close_result(whole);
}

static void write_frontier(api_call *call, const trade_off *asked, const frontier *found) {
    writer *out = &call->answer.outline;
    write_string(write_key(out, "status"), mdpd_status_names[found->status]);
    write_bool(write_key(out, "converged"), found->status == MDPD_OPTIMAL);
    write_string(write_key(out, "criterion"), mdpd_criterion_names[found->criterion]);
    write_open(write_key(out, "trade_off"), '[');
    for (int i = 0; i < 2; i++)
        write_string(out, amount_name(call, asked->amounts[i]));
    write_close(out, ']');
    write_bool(write_key(out, "complete"), found->is_complete);
    write_bound(write_key(out, "error_bound"), found->error_bound);
    write_integer(write_key(out, "iterations"), (int64_t)found->solves);
    write_integer(write_key(out, "n_states"), call->model->n_states);
    answer_open_results(&call->answer);
    for (uint32_t i = 0; i < found->n_corners; i++)
        write_corner(call, asked, &found->corners[i]);
    write_close(out, ']');
}

static bool trace(api_call *call, mdpd_error *error) {
    uint64_t most = DEFAULT_CORNERS;
    trade_off asked = {.keeps_policies = answer_state_count(&call->answer) > 0};
    if (!read_amounts(call, asked.amounts, error) ||
        !read_count(member(call->members, "max_corners"), PATH("max_corners"), 2, LIMIT_CORNERS,
                    &most, error) ||
        !call_expect(call, 2.0 * answer_state_count(&call->answer) * (1 + call->options.horizon),
                     error))
        return false;
    if (call->only_checks)
        return true;
    asked.most_corners = most;
    double began = clock_seconds();
    frontier found;
    bool ok = trace_frontier(call->model, &call->options, call->start, &asked, &found, error);
    if (ok) {
        call->solve_seconds = clock_seconds() - began;
        write_frontier(call, &asked, &found);
        ok = call_finish(call, found.status, error);
    }
    frontier_free(&found);
    return ok;
}

const api_operation frontier_operation = {
    .name = "frontier",
    .keys = (const char *const[]){"minimize", "maximize", "max_corners", NULL},
    .is_about_measures = true,
    .has_table = true,
    .run = trace};
