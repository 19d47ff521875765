#include "api/job_policy.h"

#include "analysis/policy.h"
#include "api/input.h"
#include "base/memory.h"
#include "formats/answer/stored.h"
#include "formats/values.h"

#include <string.h>

enum {
    ID_DIGITS = 32
};

static bool is_id(const json_t *value) {
    return json_string_length(value) == ID_DIGITS &&
           strspn(json_string_value(value), "0123456789abcdef") == ID_DIGITS;
}

const char *key_naming_a_job(const json_t *members) {
    const json_t *one = member(members, "policy"), *stages = member(members, "policy_by_stage");
    return is_id(one) && !stages ? "policy" : is_id(stages) && !one ? "policy_by_stage" : NULL;
}

static bool fetch(const api_library *library, const json_t *id, buffer *text, mdpd_error *error) {
    return library ? library->read_answer(library->context, json_string_value(id), text, error)
                   : fail(error, MDPD_INVALID, "there are no jobs here; give the policy itself");
}

bool job_policy_draws(const api_library *library, const json_t *members) {
    static const char mark[] = "\"policy_probabilities\"";
    const char *key = key_naming_a_job(members);
    buffer text = {0};
    bool draws = key && fetch(library, member(members, key), &text, &(mdpd_error){0}) &&
                 memmem(text.data, text.length, mark, strlen(mark));
    buffer_free(&text);
    return draws;
}

/* ---- From the job's labels to the model's. */

static bool are_equal(datum a, datum b) {
    if (a.kind != b.kind)
        return false;
    if (a.kind == DATUM_TEXT || a.kind == DATUM_TUPLE)
        return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
    return a.kind == DATUM_NUMBER ? a.number == b.number : a.integer == b.integer;
}

static bool is_in_same_place(label_space from, label_space to, uint32_t index) {
    uint32_t parts = label_part_count(from.set);
    bool same = index < to.count && parts == label_part_count(to.set);
    for (uint32_t part = 0; same && part < parts; part++)
        same = are_equal(label_part(from.set, index, part), label_part(to.set, index, part));
    return same;
}

/* Mostly it has the same index. Otherwise it is read as if the caller had written it. */
static bool translate(label_space from, label_space to, uint32_t index, uint32_t *found,
                      mdpd_error *error) {
    *found = index;
    if (is_in_same_place(from, to, index))
        return true;
    writer text = {.limit = SIZE_MAX - 1};
    write_label_at(&text, from.set, index);
    json_t *value = text.out_of_memory ? NULL
                                       : json_loadb(text.bytes.data, text.bytes.length,
                                                    JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    bool ok = value ? read_label(to, value, PATH("policy"), found, error) : fail_memory(error);
    json_decref(value);
    buffer_free(&text.bytes);
    return ok;
}

typedef struct transfer {
    const mdpd_model *model;
    const answer_parts *answer;
    const member_data *source;
    uint32_t *action_for; /* by the job's actions; MDPD_NO_ACTION until one is needed */
    uint32_t *actions;
    double *weights; /* NULL unless the source has probabilities */
    mdpd_error *error;
} transfer;

/* `at` gets the place of its weight. */
static bool find_action(const transfer *job, uint32_t state, uint32_t theirs, size_t *at) {
    uint32_t *action = &job->action_for[theirs];
    return (*action != MDPD_NO_ACTION ||
            translate(job->answer->actions, actions_of(job->model), theirs, action, job->error)) &&
           policy_find_weight(job->model, state, *action, at, job->error);
}

static bool copy_choice(const transfer *job, size_t stage, uint32_t theirs, uint32_t state) {
    const mdpd_model *model = job->model;
    size_t at;
    if (!job->weights) {
        uint32_t action = member_action(job->answer, job->source, stage, theirs);
        if (action == MDPD_NO_ACTION)
            return true;
        bool ok = find_action(job, state, action, &at);
        job->actions[stage * model->n_states + state] = job->action_for[action];
        return ok;
    }
    pair_cursor pairs = pairs_of(job->answer, job->source, stage, theirs);
    for (uint32_t action = 0; action < job->answer->actions.count; action++) {
        double chance = pairs_next_number(&pairs, action);
        if (!(chance > 0))
            continue;
        if (!find_action(job, state, action, &at))
            return false;
        job->weights[stage * first_weight_of(model, model->n_states) + at] = chance;
    }
    return true;
}

static bool copy_choices(const transfer *job) {
    const mdpd_model *model = job->model;
    for (uint32_t theirs = 0, state; theirs < job->answer->states.count; theirs++) {
        if (!translate(job->answer->states, states_of(model), theirs, &state, job->error))
            return false;
        bool chooses = pairs_vary(model) || has_actions(model, state);
        for (uint32_t stage = 0; chooses && stage < job->source->stages; stage++)
            if (!copy_choice(job, stage, theirs, state))
                return false;
    }
    return true;
}

/* ---- The policy. */

static const member_data *find_member(const answer_parts *answer, member_id id) {
    for (size_t i = 0; i < answer_member_count(answer); i++)
        if (answer_member(answer, i)->id == id && !answer_member(answer, i)->result)
            return answer_member(answer, i);
    return NULL;
}

/* Under a horizon, `policy` is only that of stage 0. */
static bool choose_source(transfer *job, uint32_t horizon) {
    bool by_stage = find_member(job->answer, MEMBER_HORIZON);
    job->source = find_member(job->answer, by_stage ? MEMBER_POLICY_PROBABILITIES_BY_STAGE
                                                    : MEMBER_POLICY_PROBABILITIES);
    if (!job->source)
        job->source = find_member(job->answer, by_stage ? MEMBER_POLICY_BY_STAGE : MEMBER_POLICY);
    if (!job->source || !answer_state_count(job->answer))
        return fail(job->error, MDPD_INVALID,
                    "that job's answer holds no whole policy; name a solve that ran to its end, "
                    "without \"at\"");
    return !by_stage || job->source->stages == horizon ||
           fail(job->error, MDPD_INVALID,
                "that job's policy has %u stages; give the same \"horizon\", or the policy itself",
                job->source->stages);
}

static bool copy_policy(transfer *job, mdpd_policy *policy) {
    const mdpd_model *model = job->model;
    const member_kind *kind = &member_kinds[job->source->id];
    size_t stages = job->source->stages, cells = stages * model->n_states;
    size_t n_actions = job->answer->actions.count;
    if (kind->is_probability && model->factors) /* job_policy_draws could not read it yet */
        return fail(job->error, MDPD_CONFLICT, "that job has only just finished: try again");
    job->action_for = mem_new(uint32_t, n_actions);
    job->actions = mem_new(uint32_t, cells);
    if (kind->is_probability)
        job->weights = mem_zalloc(first_weight_of(model, model->n_states), stages * sizeof(double));
    *policy = (mdpd_policy){job->actions, job->weights, kind->by_stage};
    if (!job->action_for || !job->actions || (kind->is_probability && !job->weights))
        return fail_memory(job->error);
    memset(job->action_for, 0xff, n_actions * sizeof(uint32_t)); /* MDPD_NO_ACTION */
    memset(job->actions, 0xff, cells * sizeof(uint32_t));
    return copy_choices(job);
}

bool read_job_policy(const api_call *call, const char *key, mdpd_policy *policy,
                     mdpd_error *error) {
    buffer text = {0};
    stored_answer stored = {0};
    transfer job = {call->model, &stored.whole, .error = error};
    bool ok = fetch(call->input->request->library, member(call->members, key), &text, error) &&
              stored_answer_read(&stored, &text, SIZE_MAX - 1, NULL, error) &&
              writer_check(&stored.whole.outline, error) &&
              choose_source(&job, call->options.horizon) && copy_policy(&job, policy);
    if (!ok && error->code != MDPD_BUSY && error->code != MDPD_TOO_LARGE)
        error_point_to(error, PATH(key));
    mem_free(job.action_for);
    stored_answer_free(&stored);
    buffer_free(&text);
    return ok;
}
