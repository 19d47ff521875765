#include "formats/forms/property.h"

#include "base/memory.h"
#include "formats/options.h"
#include "formats/values.h"
#include "language/prism/prism.h"

#include <math.h>

/* ---- Within network_compile. */

span network_source(network *net, const json_t *members, const char *key) {
    const json_t *given = member(members, key);
    if (json_is_string(given))
        return value_span(given);
    buffer text = {0};
    bool ok = join_lines(given, key, &text, net->error);
    span kept = {ok ? arena_text(&net->graph.pool, text.data ? text.data : "", text.length) : NULL,
                 text.length};
    buffer_free(&text);
    if (!kept.data)
        (ok ? network_run_out : network_leave)(net);
    return kept;
}

static bool read_setting(const char *name, const json_t *value, network_setting *setting,
                         mdpd_error *error) {
    span text = value_span(value);
    bool is_true = json_is_true(value) || span_is_any_case(text, "true");
    *setting = (network_setting){
        name, is_true, is_true || json_is_false(value) || span_is_any_case(text, "false"), false};
    return setting->is_truth || read_number(value, PATH_KEY(PATH("parameters"), span_of(name)),
                                            -LIMIT_VALUE, LIMIT_VALUE, &setting->value, error);
}

void network_read_settings(network *net, const json_t *members) {
    json_t *parameters = (json_t *)member(members, "parameters"), *value;
    if (parameters && !json_is_object(parameters)) {
        refuse_value(parameters, PATH("parameters"), "an object, such as {\"N\": 5}", net->error);
        network_leave(net);
    }
    const char *name;
    json_object_foreach (parameters, name, value) {
        network_setting setting;
        if (json_is_null(value))
            continue;
        if (!read_setting(name, value, &setting, net->error))
            network_leave(net);
        list_add(net, net->settings, setting);
    }
}

static bool has_own_criterion(const json_t *members) {
    static const char *const keys[] = {"gamma",   "discount_rate", "gammas",
                                       "horizon", "criterion",     "goal"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (member(members, keys[i]))
            return true;
    return false;
}

/* Such as `"a", "b"`. */
static const char *list_names(network *net, const json_t *names) {
    const char *listed = "";
    for (size_t i = 0; i < json_array_size(names) && strlen(listed) < sizeof net->error->detail;
         i++)
        listed = network_text(net, "%s%s%s", listed, i ? ", " : "",
                              span_quoted(value_span(json_array_get(names, i))).text);
    return listed;
}

static void add_names(network *net, const name_table *offered, json_t *names) {
    FOR_EACH (name, offered->names)
        if (json_array_append_new(names, json_string_nocheck(*name)) != 0)
            network_run_out(net);
}

/* The property's name or text. NULL if the request asks none. */
static const char *read_property(network *net, const json_t *members, const model_need *need,
                                 const json_t *offered) {
    const json_t *given = member(members, "property");
    if (json_is_integer(given))
        return network_text(net, "%lld", (long long)json_integer_value(given));
    if (json_is_string(given))
        return json_string_value(given);
    if (given) {
        refuse_value(given, PATH("property"), "one property, or its name", net->error);
        network_leave(net);
    }
    bool only_describes = need->counts_exactly;
    if (has_own_criterion(members) || (only_describes && json_array_size(offered) != 1))
        return NULL;
    if (json_array_size(offered) != 1)
        refuse(net, (source_place){.source = "property"},
               "say what to compute: a \"property\" such as Pmax=? [F \"done\"], or a \"gamma\" "
               "for the "
               "model's first reward structure%s%s",
               json_array_size(offered) ? "; the properties that have come with it are " : "",
               list_names(net, offered));
    return json_string_value(json_array_get(offered, 0));
}

question property_choose(network *net, jani_model *jani, const json_t *members,
                         const model_need *need, definition_extras *extras) {
    span text = network_source(net, members, "properties");
    property_file *file = properties_read(net, text.data, text.length);
    const name_table *in_file = properties_names(file);
    const name_table *in_model = jani ? jani_property_names(jani) : &(name_table){0};
    if (!(extras->properties = json_array()))
        network_run_out(net);
    add_names(net, in_file, extras->properties);
    add_names(net, in_model, extras->properties);

    const char *wanted = read_property(net, members, need, extras->properties);
    if (!wanted)
        return (question){.reward = net->rewards.count ? net->rewards.items[0]
                                                       : reward_of_state(EXPR_ZERO)};
    if (names_find(in_file, wanted) != LABEL_MISSING)
        return properties_compile(file, names_find(in_file, wanted));
    if (names_find(in_model, wanted) != LABEL_MISSING)
        return jani_compile_property(jani, names_find(in_model, wanted));
    if (!strpbrk(wanted, "[(="))
        refuse(net, (source_place){.source = "property"}, "there is no property named %s; %s%s",
               span_quoted(span_of(wanted)).text,
               json_array_size(extras->properties) ? "there are "
                                                   : "send the file of properties too",
               list_names(net, extras->properties));
    return properties_compile_text(file, wanted, strlen(wanted));
}

/* ---- Afterwards. */

static bool set_option(definition_extras *extras, const char *key, json_t *value,
                       mdpd_error *error) {
    return json_object_set_new(extras->options, key, value) == 0 || fail_memory(error);
}

bool property_set_options(const question *asked, const json_t *members, definition_extras *extras,
                          mdpd_error *error) {
    if (!asked->kind)
        return true;
    static const char *const settled[] = {"criterion", "objective",    "gamma", "discount_rate",
                                          "horizon",   "final_values", "goal",  "avoid"};
    for (size_t i = 0; i < sizeof settled / sizeof *settled; i++)
        if (member(members, settled[i]))
            return fail_in(
                error, PATH(settled[i]),
                "the property settles the criterion and the objective, so \"%s\" does not "
                "go with it; leave one out",
                settled[i]);
    extras->asked = (verdict){
        0, NULL, asked->filter, asked->compared, asked->threshold, asked->kind == QUESTION_REACH};
    const char *criterion = asked->kind == QUESTION_REACH     ? "reach"
                            : asked->steps                    ? "finite_horizon"
                            : asked->kind == QUESTION_AVERAGE ? "average"
                                                              : "total";
    return set_option(extras, "criterion", json_string(criterion), error) &&
           (!question_has_goal(asked) ||
            set_option(extras, "goal", json_string(PROPERTY_GOAL), error)) &&
           set_option(extras, "objective",
                      json_string(asked->wanted == DIRECTION_MIN ? "minimize" : "maximize"),
                      error) &&
           (!asked->steps || set_option(extras, "horizon", json_integer(asked->steps), error));
}

bool property_impose_options(document *request, const definition_extras *extras) {
    json_t *both = options_overlay(request->members, extras->options);
    if (!both)
        return fail_memory(request->job.error);
    json_decref(request->members);
    request->members = both;
    return true;
}
