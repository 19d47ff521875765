/* The labels of the states and actions that were found. */
#include "language/explore/plan.h"
#include "model/column.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* ---- States. An answer lists each variable's values, so a very wide range is narrowed. */

static bool is_wide(const variable *one, const key_table *states) {
    return one->kind == VARIABLE_NUMBER && one->count > MAX(LIMIT_LISTED_RANGE, states->count);
}

static bool add_key(key_table *table, const uint64_t *key) {
    if (!key_table_reserve(table, 1))
        return false;
    key_table_add(table, key, key_hash(key, table->words));
    return true;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static bool add_values_taken(variables *set, const variable *wide, const key_table *states) {
    uint32_t low = UINT32_MAX, high = 0;
    for (uint32_t state = 0; state < states->count; state++) {
        uint32_t position = variable_position_in(wide, key_table_at(states, state));
        low = MIN(low, position);
        high = MAX(high, position);
    }
    if (high - low < states->count)
        return variables_add_range(set, wide->name, (int64_t)variable_number(wide, low),
                                   high - low + 1);
    key_table seen = {.words = 1};
    bool ok = true;
    for (uint32_t state = 0; ok && state < states->count; state++)
        ok = add_key(&seen, &(uint64_t){variable_position_in(wide, key_table_at(states, state))});
    double *values = ok ? mem_new(double, seen.count) : NULL;
    for (uint32_t i = 0; values && i < seen.count; i++)
        values[i] = variable_number(wide, seen.keys[i]);
    if (values)
        qsort(values, seen.count, sizeof *values, by_value);
    ok = values && variables_add_numbers(set, wide->name, values, seen.count);
    mem_free(values);
    key_table_free(&seen);
    return ok;
}

static bool narrow_variables(const network *net, const key_table *states, variables *narrow) {
    uint32_t index = 0;
    FOR_EACH (source, net->variables) {
        if (source->is_transient)
            continue;
        const variable *one = variables_at(net->layout, index++);
        if (!(is_wide(one, states) ? add_values_taken(narrow, one, states)
                                   : add_to_layout(narrow, source)))
            return false;
    }
    return true;
}

static bool repack(const variables *wide, const variables *narrow, key_table *states) {
    key_table packed = {.words = variables_key_words(narrow)};
    bool ok = key_table_reserve(&packed, states->count);
    for (uint32_t state = 0; ok && state < states->count; state++) {
        uint32_t positions[LIMIT_VARIABLES];
        uint64_t key[LIMIT_VARIABLES];
        for (uint32_t i = 0; i < variables_count(wide); i++) {
            const variable *one = variables_at(wide, i);
            positions[i] = variable_position_in(one, key_table_at(states, state));
            if (is_wide(one, states))
                positions[i] =
                    variable_nearest(variables_at(narrow, i), variable_number(one, positions[i]));
        }
        variables_pack(narrow, positions, key);
        key_table_add(&packed, key, key_hash(key, packed.words));
    }
    key_table_free(states);
    *states = packed;
    return ok;
}

bool name_states(const explore_plan *plan, key_table *states, model_draft *draft) {
    const variables *layout = plan->net->layout;
    bool has_wide = false;
    for (uint32_t i = 0; i < variables_count(layout); i++)
        has_wide |= is_wide(variables_at(layout, i), states);
    variables *set = variables_new();
    if (!set || !narrow_variables(plan->net, states, set) ||
        (has_wide && !repack(layout, set, states)) || !variables_keep_table(set, states)) {
        variables_free(set);
        return false;
    }
    return (draft->state_labels = labels_of_variables(set));
}

/* ---- Actions. A state's choices of one name are `send`, `send#2`, and so on. */

/* Calls its second of a name 1, and so on. */
static uint32_t repeat_after(const model_draft *draft, uint32_t row, uint32_t name_before,
                             uint32_t repeat_before) {
    bool is_same =
        row && draft->state[row] == draft->state[row - 1] && draft->action[row] == name_before;
    return is_same ? repeat_before + 1 : 0;
}

/* A name in JANI may itself look like a repeat, so more marks are added until it is new. */
static bool add_action(labels *set, const char *name, uint32_t repeat) {
    size_t length = strlen(name);
    for (uint32_t count = labels_count(set), marks = repeat > 0; labels_count(set) == count;
         marks++) {
        size_t size = length + marks + sizeof "4294967295";
        char *text = mem_new(char, size);
        if (!text)
            return false;
        memset(mempcpy(text, name, length), '#', marks);
        size_t digits =
            marks ? snprintf(text + length + marks, size - length - marks, "%u", repeat + 1) : 0;
        uint32_t index = labels_add(set, label_of_name(text, length + marks + digits));
        mem_free(text);
        if (index == LABEL_MISSING)
            return false;
    }
    return true;
}

bool name_actions(const explore_plan *plan, model_draft *draft) {
    const name_table *names = &plan->net->choice_names;
    draft->n_actions = 1;
    if (plan->net->is_chain || !draft->n_rows) {
        memset(draft->action, 0, draft->n_rows * sizeof *draft->action);
        return true;
    }
    /* First how many actions each name needs, and then where they begin. */
    uint32_t *first = mem_new_zero(uint32_t, names->names.count);
    bool ok = first && (draft->action_labels = labels_new());
    for (uint32_t row = 0, name = 0, repeat = 0; ok && row < draft->n_rows; row++) {
        repeat = repeat_after(draft, row, name, repeat);
        name = draft->action[row];
        first[name] = MAX(first[name], repeat + 1);
    }
    for (uint32_t name = 0; ok && name < names->names.count; name++) {
        uint32_t count = first[name];
        first[name] = labels_count(draft->action_labels);
        for (uint32_t repeat = 0; ok && repeat < count; repeat++)
            ok = add_action(draft->action_labels, names->names.items[name], repeat);
    }
    for (uint32_t row = 0, name = 0, repeat = 0; ok && row < draft->n_rows; row++) {
        repeat = repeat_after(draft, row, name, repeat);
        name = draft->action[row];
        draft->action[row] = first[name] + repeat;
    }
    draft->n_actions = ok ? labels_count(draft->action_labels) : 0;
    mem_free(first);
    return ok;
}
