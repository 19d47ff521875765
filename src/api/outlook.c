#include "api/outlook.h"

#include "base/clock.h"
#include "base/memory.h"
#include "formats/measures.h"
#include "formats/pairings.h"
#include "model/column.h"

static const struct {
    member_id member;
    const char *bound;
} flow_members[FLOW_KINDS] = {
    [FLOW_OCCUPANCY] = {MEMBER_OCCUPANCY, "occupancy_bound"},
    [FLOW_STATIONARY] = {MEMBER_STATIONARY, "stationary_bound"},
    [FLOW_BY_STAGE] = {MEMBER_DISTRIBUTION_BY_STAGE, "distribution_bound"}};

static bool wants_flow(const api_call *call, flow_kind kind) {
    return request_includes(call->members, member_kinds[flow_members[kind].member].key);
}

/* Measures that are named, with no start to value them from, are given so too. */
static bool wants_each_state(const api_call *call) {
    return request_includes(call->members, "measures") ||
           (!call->start->is_given && member(call->members, "measures"));
}

bool outlook_reports(const api_call *call, uint32_t measure) {
    return (call->start->is_given || wants_each_state(call)) &&
           request_reports_measure(call->members, call->model, measure) &&
           pairing_is_allowed(FEATURE_MEASURES, &(pairing_facts){call->members, call->model,
                                                                 .options = &call->options,
                                                                 .operation = call->operation});
}

static uint32_t count_wanted_measures(const api_call *call) {
    uint32_t count = 0;
    for (uint32_t measure = 0; measure < model_count_measures(call->model); measure++)
        count += outlook_reports(call, measure);
    return count;
}

bool outlook_is_wanted(const api_call *call) {
    return wants_flow(call, FLOW_OCCUPANCY) || wants_flow(call, FLOW_STATIONARY) ||
           wants_flow(call, FLOW_BY_STAGE) || count_wanted_measures(call);
}

double outlook_bytes(const api_call *call) {
    double lists = wants_flow(call, FLOW_OCCUPANCY) + wants_flow(call, FLOW_STATIONARY) +
                   (wants_flow(call, FLOW_BY_STAGE) ? call->options.horizon + 1.0 : 0) +
                   (wants_each_state(call) ? count_wanted_measures(call) : 0);
    return lists * answer_state_count(&call->answer) * sizeof "0.0,";
}

/* ---- Finding it. */

typedef struct looking {
    const api_call *call;
    const mdpd_policy *policy;
    const mdpd_solution *result;
    allowance left;
    mdpd_status status;
    mdpd_error *error;
} looking;

/* Whether the call's own values are the measure's too, within its tolerance. */
static bool is_the_objective(const looking *job, const outlook *found, uint32_t measure) {
    const api_call *call = job->call;
    return call->model->measures->list[measure].is_reward && !call->model->unweighted &&
           !call->model->clock.reward_rate && !found->known && call->options.temperature == 0 &&
           call->options.criterion != MDPD_REACH && job->result->status == MDPD_OPTIMAL;
}

/* One that only comes along with a start may be without a value, as an endless sum is. */
static bool find_measures(looking *job, outlook *found) {
    const api_call *call = job->call;
    uint32_t count = count_wanted_measures(call);
    if (count && !(found->measures = mem_new(struct reported_measure, count)))
        return fail_memory(job->error);
    for (uint32_t measure = 0; found->n_measures < count; measure++) {
        if (!outlook_reports(call, measure))
            continue;
        const char *name = model_measure_name(call->model, measure);
        if (is_the_objective(job, found, measure)) {
            found->measures[found->n_measures++] =
                (struct reported_measure){name, job->result, NULL};
            continue;
        }
        mdpd_solution *earned = found->known && found->known[measure]
                                    ? take(found->known[measure])
                                    : policy_measure(&job->left, call->model, &call->options,
                                                     job->policy, measure, NULL, job->error);
        found->measures[found->n_measures++] = (struct reported_measure){name, earned, earned};
        if (earned)
            job->status = status_of_both(job->status, earned->status);
        else if (job->error->code != MDPD_INVALID || job->error->line || wants_each_state(call) ||
                 member(call->members, "measures"))
            return false;
    }
    return true;
}

static bool find_flow(looking *job, flow_kind kind, flow *found) {
    const api_call *call = job->call;
    double *start = start_weights(call->start, call->model->n_states);
    bool ok = (start || fail_memory(job->error)) &&
              policy_flow(&job->left, call->model, &call->options, job->policy, start, kind, found,
                          job->error);
    mem_free(start);
    job->status = status_of_both(job->status, found->status);
    return ok && (call->start->is_given || !found->has_several_ends ||
                  fail_at(job->error, "/start",
                          "under this policy the long-run shares depend on where a run begins; "
                          "give a \"start\""));
}

bool outlook_find(api_call *call, const mdpd_policy *policy, mdpd_solution *result, outlook *found,
                  mdpd_error *error) {
    *found = (outlook){.known = found->known};
    if (is_interruption(result->status) || !outlook_is_wanted(call))
        return true;
    double began = clock_seconds();
    looking job = {call, policy, result, allowance_of(&call->options), result->status, error};
    job.left.deadline -= call->solve_seconds;
    bool ok = find_measures(&job, found);
    for (flow_kind kind = 0; ok && kind < FLOW_KINDS; kind++)
        ok = !wants_flow(call, kind) || find_flow(&job, kind, &found->flows[kind]);
    result->status = job.status;
    call->solve_seconds += clock_seconds() - began;
    return ok;
}

void outlook_free(outlook *found) {
    for (uint32_t i = 0; i < found->n_measures; i++)
        mdpd_solution_free(found->measures[i].owned);
    mem_free(found->measures);
    for (flow_kind kind = 0; kind < FLOW_KINDS; kind++)
        mem_free(found->flows[kind].shares);
}

/* ---- Writing it. */

static const double *values_of(const mdpd_solution *earned) {
    return earned->gain ? earned->gain : earned->values;
}

static start_mean at_start(const api_call *call, const mdpd_solution *earned) {
    return earned && call->start->is_given ? start_mean_of(call->start, values_of(earned))
                                           : (start_mean){NAN, 0};
}

static void add_measures(api_call *call, const outlook *found, member_id id) {
    write_open(write_key(&call->answer.outline, member_kinds[id].key), '{');
    for (uint32_t i = 0; i < found->n_measures; i++) {
        const mdpd_solution *earned = found->measures[i].earned;
        answer_add(&call->answer, (member_data){id, .name = found->measures[i].name,
                                                .scalar = at_start(call, earned).value,
                                                .array = earned ? values_of(earned) : NULL});
    }
    write_close(&call->answer.outline, '}');
}

static void write_measure_bounds(api_call *call, const outlook *found) {
    writer *out = &call->answer.outline;
    write_open(write_key(out, "measure_bounds"), '{');
    for (uint32_t i = 0; i < found->n_measures; i++) {
        const mdpd_solution *earned = found->measures[i].earned;
        double bound = earned ? earned->error_bound : INFINITY,
               rounding = at_start(call, earned).rounding;
        write_bound(write_any_key(out, span_of(found->measures[i].name)),
                    rounding ? nextafter(bound + rounding, INFINITY) : bound);
    }
    write_close(out, '}');
}

void outlook_add(api_call *call, const outlook *found) {
    if (found->n_measures && call->start->is_given)
        add_measures(call, found, MEMBER_START_MEASURES);
    if (found->n_measures && wants_each_state(call))
        add_measures(call, found, MEMBER_MEASURES);
    if (found->n_measures)
        write_measure_bounds(call, found);
    for (flow_kind kind = 0; kind < FLOW_KINDS; kind++) {
        if (!found->flows[kind].shares)
            continue;
        answer_add(&call->answer,
                   (member_data){flow_members[kind].member, .array = found->flows[kind].shares,
                                 .stages = kind == FLOW_BY_STAGE ? call->options.horizon + 1 : 0});
        write_bound(write_key(&call->answer.outline, flow_members[kind].bound),
                    found->flows[kind].error_bound);
    }
}
