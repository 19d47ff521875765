#include "formats/constraints.h"

#include "formats/measures.h"

#include <math.h>
#include <stdio.h>

#define EXAMPLE "{\"measure\": \"cost\", \"at_most\": 100}"

static const char *const sides[] = {"at_least", "at_most", NULL};

typedef struct constraint_reader {
    const mdpd_model *model;
    constraint_list *list;
    uint32_t n_sides;
    mdpd_error *error;
} constraint_reader;

bool request_has_constraints(const json_t *members) {
    const json_t *given = member(members, "constraints");
    return json_is_object(given) ? json_object_size(given) : list_size(given);
}

bool constraints_are_listed(const json_t *given) {
    return json_is_array(given) || json_object_get(given, "measure") ||
           json_object_get(given, "at_most") || json_object_get(given, "at_least");
}

static bool read_side(constraint_reader *job, constraint one, bool is_most, const json_t *level,
                      const path *place, uint32_t index) {
    constraint_list *list = job->list;
    if (!level)
        return true;
    if (++job->n_sides > LIMIT_CONSTRAINTS) {
        error_set(job->error, MDPD_TOO_LARGE, "/constraints",
                  "constraints has more than %u limits, which is the most", LIMIT_CONSTRAINTS);
        return false;
    }
    if (index == list->count)
        list->items[list->count++] = one;
    constraint *kept = &list->items[index];
    return read_number(level, place, -LIMIT_VALUE, LIMIT_VALUE,
                       is_most ? &kept->at_most : &kept->at_least, job->error);
}

static bool read_sides(constraint_reader *job, uint32_t measure, const json_t *item,
                       const path *place, uint32_t index) {
    if (!member(item, sides[0]) && !member(item, sides[1]))
        return fail_in(job->error, place, "a constraint needs at_most or at_least, as in " EXAMPLE);
    for (int i = 0; sides[i]; i++)
        if (!read_side(job, (constraint){measure, -INFINITY, INFINITY}, i, member(item, sides[i]),
                       PATH_KEY(place, span_of(sides[i])), index))
            return false;
    return true;
}

static bool read_item(constraint_reader *job, const json_t *item, const path *place) {
    uint32_t measure;
    if (!json_is_object(item))
        return refuse_value(item, place, "an object such as " EXAMPLE, job->error);
    if (!check_keys(item, place, (const char *const[]){"measure", "at_most", "at_least", NULL},
                    job->error))
        return false;
    if (!member(item, "measure"))
        return fail_in(job->error, place, "a constraint needs a measure, as in " EXAMPLE);
    return read_measure(job->model, member(item, "measure"), PATH_KEY(place, span_of("measure")),
                        &measure, job->error) &&
           read_sides(job, measure, item, place, job->list->count);
}

static uint32_t index_of(const constraint_list *list, uint32_t measure) {
    uint32_t index = 0;
    while (index < list->count && list->items[index].measure != measure)
        index++;
    return index;
}

/* "cost.at_most": 100, or "cost": {"at_most": 100}. */
static bool read_setting(constraint_reader *job, const char *key, const json_t *value) {
    const path *place = PATH_KEY(PATH("constraints"), span_of(key));
    const char *dot = json_is_object(value) ? key + strlen(key) : strrchr(key, '.');
    bool is_most = dot && strcmp(dot, ".at_most") == 0;
    uint32_t measure;
    if (!dot || (*dot && !is_most && strcmp(dot, ".at_least") != 0))
        return fail_in(job->error, place,
                       "write a limit as constraints.cost.at_most=100, or in a list as " EXAMPLE);
    if (!find_measure(job->model, (span){key, dot - key}, place, &measure, job->error))
        return false;
    uint32_t index = index_of(job->list, measure);
    return *dot ? read_side(job, (constraint){measure, -INFINITY, INFINITY}, is_most, value, place,
                            index)
                : check_keys(value, place, sides, job->error) &&
                      read_sides(job, measure, value, place, index);
}

bool read_constraints(const json_t *members, const mdpd_model *model, constraint_list *list,
                      mdpd_error *error) {
    const json_t *given = member(members, "constraints");
    constraint_reader job = {model, list, 0, error};
    list->count = 0;
    if (json_is_object(given) && !constraints_are_listed(given)) {
        const char *key;
        json_t *value;
        json_object_foreach ((json_t *)given, key, value)
            if (!json_is_null(value) && !read_setting(&job, key, value))
                return false;
        return true;
    }
    for (size_t i = 0; i < list_size(given); i++)
        if (!read_item(&job, list_at(given, i),
                       json_is_array(given) ? PATH_INDEX(PATH("constraints"), i)
                                            : PATH("constraints")))
            return false;
    return true;
}

/* An item that is not well formed stays as it is, to be refused. Of two on one side, the stricter
 * counts. */
static bool add_settings(const json_t *item, size_t index, json_t *settings) {
    const char *name = json_string_value(member(item, "measure")), *side;
    char key[LIMIT_LABEL_BYTES];
    json_t *level;
    if (!name) {
        snprintf(key, sizeof key, "%zu", index);
        return json_object_set(settings, key, (json_t *)item) == 0;
    }
    json_object_foreach ((json_t *)item, side, level) {
        snprintf(key, sizeof key, "%s.%s", name, side);
        const json_t *other = member(settings, key);
        bool is_looser = other && (json_number_value(level) > json_number_value(other)) ==
                                      (strcmp(side, "at_most") == 0);
        if (strcmp(side, "measure") != 0 && !is_looser &&
            json_object_set_nocheck(settings, key, level) != 0)
            return false;
    }
    return true;
}

bool constraints_to_settings(const json_t *list, json_t *settings) {
    for (size_t i = 0; i < list_size(list); i++)
        if (!add_settings(list_at(list, i), i, settings))
            return false;
    return true;
}
