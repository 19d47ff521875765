/* Runs every case in the JSON files of tests/cases against the real server.
 *
 * A case has a `name`; a body, as `request` (JSON), `text` or `base64`; perhaps a `path` and
 * `headers`; and `expect`, which may hold:
 *   http          the status; 200 unless given
 *   values, gain  the truth, which must lie within the answer's own error_bound
 *   bound         the largest error_bound allowed; 1e-6 unless given, null for a run stopped early
 *   policy_in     the actions allowed in each state, or in some states by their position
 *   fields        other members by their path; numbers match to `within`, 1e-7 unless given
 *   mentions      words in an error's `detail` or `pointer` */
#include "support/cases.h"

#include <math.h>

static double number_or(json_t *object, const char *key, double usual) {
    json_t *value = json_object_get(object, key);
    return value ? json_number_value(value) : usual;
}

static const char *text_or(json_t *object, const char *key, const char *usual) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : usual;
}

static bool matches(json_t *got, json_t *want, double within) {
    if (json_is_number(want)) {
        double number = json_number_value(want),
               ulp = nextafter(fabs(number), INFINITY) - fabs(number);
        return json_is_number(got) && fabs(json_number_value(got) - number) <= within + 4 * ulp;
    }
    if (!json_is_array(want))
        return json_equal(got, want);
    bool same = json_is_array(got) && json_array_size(got) == json_array_size(want);
    for (size_t i = 0; same && i < json_array_size(want); i++)
        same = matches(json_array_get(got, i), json_array_get(want, i), within);
    return same;
}

static bool keeps_promise(json_t *answer, json_t *expect, const char *name) {
    json_t *truth = json_object_get(expect, name), *stated = json_object_get(answer, "error_bound");
    double bound = json_is_number(stated) ? json_number_value(stated) : INFINITY;
    bool close_enough =
        json_is_null(json_object_get(expect, "bound")) ||
        (json_is_true(json_at(answer, "converged")) && bound <= number_or(expect, "bound", 1e-6));
    return !truth || (stated && close_enough && matches(json_at(answer, name), truth, bound));
}

static bool is_among(json_t *action, json_t *allowed) {
    for (size_t i = 0; i < json_array_size(allowed); i++)
        if (matches(action, json_array_get(allowed, i), 0))
            return true;
    return false;
}

static bool has_allowed_policy(json_t *policy, json_t *choices) {
    bool allowed = true;
    size_t state;
    const char *position;
    json_t *actions;
    json_array_foreach (choices, state, actions)
        allowed &= is_among(json_array_get(policy, state), actions);
    json_object_foreach (choices, position, actions)
        allowed &= is_among(json_at(policy, position), actions);
    return allowed;
}

/* What is wrong with a reply, or NULL. */
static const char *find_fault(response reply, json_t *expect) {
    json_t *answer = reply.json, *want;
    if (!answer || (double)reply.status != number_or(expect, "http", 200))
        return scratch_format("status %ld", reply.status);
    const char *path, *message = scratch_format("%s %s", text_or(answer, "detail", ""),
                                                text_or(answer, "pointer", ""));
    size_t i;
    json_array_foreach (json_object_get(expect, "mentions"), i, want)
        if (!strcasestr(message, json_string_value(want)))
            return scratch_format("no mention of %s", json_string_value(want));
    if (!keeps_promise(answer, expect, "values") || !keeps_promise(answer, expect, "gain"))
        return "the values or the bound";
    if (!has_allowed_policy(json_at(answer, "policy"), json_at(expect, "policy_in")))
        return "the policy";
    json_object_foreach (json_object_get(expect, "fields"), path, want)
        if (!matches(json_at(answer, path), want, number_or(expect, "within", 1e-7)))
            return path;
    return NULL;
}

Test(cases, all_pass) {
    service *mdpd = start_service();
    json_t *cases = cases_load(), *example;
    size_t i;
    json_array_foreach (cases, i, example) {
        response reply = service_request(mdpd, case_request(example));
        const char *fault = find_fault(reply, json_object_get(example, "expect"));
        cr_expect(!fault, "%s: %s: %.600s", string_at(example, "name"), fault, reply.body);
    }
    service_stop(mdpd);
}
